//! Experiments.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;

use super::Questions;
use crate::service::Runs;
use crate::{
    Project, Result,
    insight::{Board, BoardAnswer, Comparison, ExperimentSummary, Trial, Verdict},
    query::RunFilter,
    record::{Experiment, Pin},
    store::{Key, Scan, Stored, Table},
    value::ExperimentName,
    view::{Field, Selection},
};

impl Questions<'_> {
    /// The project's experiments, by name.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn experiments(self, project: &Project) -> Result<Vec<ExperimentSummary>> {
        self.runs.ensure_not_deleted(project).await?;
        let mut trials = BTreeMap::<ExperimentName, Trial>::new();
        let mut definitions = self.runs.walk::<Experiment>(Scan::new(Table::EXPERIMENTS.key(), [project.id.into()]));
        while let Some(Stored { record, .. }) = definitions.try_next().await? {
            let trial = trials.entry(record.name.clone()).or_default();
            trial.definition = Some(record);
        }
        let mut pins = self.runs.walk::<Pin>(Scan::new(Table::PINS.key(), [project.id.into()]));
        while let Some(Stored { record: pin, .. }) = pins.try_next().await? {
            trials.entry(pin.experiment.clone()).or_default().add_pin(pin);
        }
        let (view, all) = (self.runs.view(project.id, Trial::parts()).await?, Selection::default());
        let mut walk = view.walk(&all, Trial::parts());
        while let Some(matches) = walk.next().await? {
            let names = matches.segment.column(Field::Experiment);
            for &row in matches.rows.iter().filter(|&&row| !names.text(row).is_empty()) {
                if let Some(name) = matches.segment.parse(Field::Experiment, row) {
                    trials.entry(name).or_default().add(&matches.segment, row);
                }
            }
        }
        Ok(trials.into_iter().map(|(name, trial)| trial.summary(name)).collect())
    }
}

impl Runs {
    /// Compares the variants of an experiment; `None` where it has no weights, pin or run.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, record::*, report::StateReport, store::MemoryStore, value::*};
    /// use loupe_runs::insight::Verdict;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let experiment: ExperimentName = "impl-model".parse()?;
    /// for variant in ["opus", "sonnet"] {
    ///     let card = Subject::card(SubjectId::random(), 42.try_into()?);
    ///     let report = StateReport::builder(BridgeId::named("build-1"), card, State::Stopped, runs.now())
    ///         .experiment(Assignment::new(experiment.clone(), variant.parse()?));
    ///     runs.report_state(&project, RunKey::random(), &report.build()?).await?;
    /// }
    ///
    /// let comparison = runs.comparison(&project, &experiment, None).await?.ok_or("no such experiment")?;
    /// let cost = &comparison.metrics[0];
    /// assert_eq!((cost.key.as_str(), cost.verdict), ("cost", Verdict::TooFewCards));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn comparison(
        &self,
        project: &Project,
        experiment: &ExperimentName,
        board: Option<&dyn Board>,
    ) -> Result<Option<Comparison>> {
        self.ensure_not_deleted(project).await?;
        let mut trial = Trial::default();
        trial.definition = self.begin().get(Key::experiment(project.id, experiment)).await?;
        let mut pins = self.walk::<Pin>(Scan::new(Table::PINS.key(), [project.id.into(), experiment.as_str().into()]));
        while let Some(pin) = pins.try_next().await? {
            trial.add_pin(pin.record);
        }
        let of_it = Selection::of(&RunFilter { experiment: Some(experiment.to_string()), ..RunFilter::default() });
        let view = self.view(project.id, Trial::parts()).await?;
        let mut walk = view.walk(&of_it, Trial::parts());
        while let Some(matches) = walk.next().await? {
            for &row in &matches.rows {
                trial.add(&matches.segment, row);
            }
        }
        if trial.is_empty() {
            return Ok(None);
        }
        let answer = if trial.needs_board() { ask(board, project, &trial).await } else { Err(Verdict::NeedsBoard) };
        Ok(Some(trial.compare(experiment.clone(), &answer)))
    }
}

async fn ask(board: Option<&dyn Board>, project: &Project, trial: &Trial) -> BoardAnswer {
    board.ok_or(Verdict::NeedsBoard)?.outcomes(project, &trial.card_ids()).await.map_err(|error| {
        tracing::warn!(project = %project.id, %error, "the board gave no outcomes of cards");
        Verdict::BoardFailed
    })
}
