//! Spend and experiments.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;

use super::{FactsOf, Runs};
use crate::{
    Project, Result,
    insight::{Board, BoardAnswer, Comparison, ExperimentSummary, Ledger, Spend, SpendQuery, Trial, Verdict},
    record::Experiment,
    store::{Key, Scan, Stored, Table},
    value::Label,
};

impl Runs {
    /// What the project's runs spent, swept ones too. It reads only the runs of the query's time span or subject.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, record::*, report::StateReport, store::MemoryStore, value::*};
    /// use loupe_runs::insight::{GroupBy, SpendQuery};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
    /// # let stopped = StateReport::builder(BridgeId::random(), card, State::Stopped, runs.now());
    /// let tokens = TokenCounts::new(1200, 340);
    /// let usage = Usage::new(UsageSource::Reported)
    ///     .with_model("opus", ModelUsage::new(tokens, Some(MicroUsd::new(432_100))))?
    ///     .with_model("local", ModelUsage::new(tokens, None))?;
    /// runs.report_state(&project, RunKey::random(), &stopped.usage(usage).build()?).await?;
    ///
    /// let last_week = SpendQuery::new(GroupBy::Model).since(runs.now().plus_seconds(-7 * 86_400));
    /// let spend = runs.spend(&project, &last_week).await?;
    /// assert_eq!(spend.groups[0].key.as_deref(), Some("opus"));
    /// assert_eq!(spend.total.cost.to_string(), "0.432100");
    /// assert!(spend.total.is_lower_bound(), "one model has no price");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn spend(&self, project: &Project, query: &SpendQuery) -> Result<Spend> {
        self.ensure_not_deleted(project).await?;
        let mut ledger = Ledger::new(query);
        let mut runs =
            self.facts(project.id, query.subject.map_or(FactsOf::Spend(query.from, query.to), FactsOf::Subject));
        while let Some(run) = runs.try_next().await? {
            ledger.add(run.record, run.sequence);
        }
        Ok(ledger.finish())
    }

    /// The project's experiments, by name. It reads every run that is in one.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn experiments(&self, project: &Project) -> Result<Vec<ExperimentSummary>> {
        self.ensure_not_deleted(project).await?;
        let mut trials = BTreeMap::<Label, Trial>::new();
        let mut definitions = self.walk::<Experiment>(Scan::new(Table::EXPERIMENTS.key(), [project.id.into()]));
        while let Some(Stored { record, .. }) = definitions.try_next().await? {
            let trial = trials.entry(record.name.clone()).or_default();
            trial.definition = Some(record);
        }
        let mut runs = self.facts(project.id, FactsOf::Experiments);
        while let Some(run) = runs.try_next().await? {
            if let Some(assignment) = &run.record.experiment {
                trials.entry(assignment.name.clone()).or_default().add(&run.record, run.sequence);
            }
        }
        Ok(trials.into_iter().map(|(name, trial)| trial.summary(name)).collect())
    }

    /// Compares the variants of an experiment; `None` where it has neither weights nor a run.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, record::*, report::StateReport, store::MemoryStore, value::*};
    /// use loupe_runs::insight::Verdict;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let experiment: Label = "impl-model".parse()?;
    /// for variant in ["opus", "sonnet"] {
    ///     let card = Subject::card(SubjectId::random(), 42.try_into()?);
    ///     let report = StateReport::builder(BridgeId::random(), card, State::Stopped, runs.now())
    ///         .experiment(Assignment::new(experiment.clone(), variant.parse()?));
    ///     runs.report_state(&project, RunKey::random(), &report.build()?).await?;
    /// }
    ///
    /// let comparison = runs.comparison(&project, &experiment, None).await?.ok_or("no such experiment")?;
    /// let cost = &comparison.metrics[0];
    /// assert_eq!((cost.key.as_str(), &cost.verdict), ("cost", &Verdict::TooFewCards));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn comparison(
        &self,
        project: &Project,
        experiment: &Label,
        board: Option<&dyn Board>,
    ) -> Result<Option<Comparison>> {
        self.ensure_not_deleted(project).await?;
        let mut trial = Trial::default();
        trial.definition = self.begin().get(Key::experiment(project.id, experiment)).await?;
        let mut runs = self.facts(project.id, FactsOf::Experiment(experiment));
        while let Some(run) = runs.try_next().await? {
            trial.add(&run.record, run.sequence);
        }
        if trial.is_empty() {
            return Ok(None);
        }
        let answer = ask(board.filter(|_| trial.needs_board()), project, &trial).await;
        Ok(Some(trial.compare(experiment.clone(), &answer)))
    }
}

async fn ask(board: Option<&dyn Board>, project: &Project, trial: &Trial) -> BoardAnswer {
    board.ok_or(Verdict::NeedsBoard)?.outcomes(project, &trial.card_ids()).await.map_err(|error| {
        tracing::warn!(project = %project.id, %error, "the board gave no outcomes of cards");
        Verdict::BoardFailed
    })
}
