//! The list of experiments, and the comparison of the variants of one.
//!
//! A *pin* fixes which variant a card runs with, and *weights* are the variants' shares of the cards. An experiment's
//! *ledger* gathers its weights, pins and runs.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;

use super::Questions;
use crate::service::Runs;
use crate::{
    Project, Result,
    insight::{Board, BoardAnswer, Comparison, ExperimentLedger, ExperimentSummary},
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

        let mut ledgers = BTreeMap::<ExperimentName, ExperimentLedger>::new();
        let mut definitions = self.runs.walk::<Experiment>(Scan::new(Table::EXPERIMENTS.key(), [project.id.into()]));
        while let Some(Stored { record, .. }) = definitions.try_next().await? {
            let ledger = ledgers.entry(record.name.clone()).or_default();
            ledger.definition = Some(record);
        }
        let mut pins = self.runs.walk::<Pin>(Scan::new(Table::PINS.key(), [project.id.into()]));
        while let Some(Stored { record: pin, .. }) = pins.try_next().await? {
            ledgers.entry(pin.experiment.clone()).or_default().add_pin(pin);
        }

        let view = self.runs.view(project.id, ExperimentLedger::parts()).await?;
        let all = Selection::default();
        let mut walk = view.walk(&all, ExperimentLedger::parts());
        while let Some(matches) = walk.next().await? {
            let names = matches.segment.column(Field::Experiment);
            for &row in &matches.rows {
                if !names.text(row).is_empty()
                    && let Some(name) = matches.segment.parse(Field::Experiment, row)
                {
                    ledgers.entry(name).or_default().add_run(&matches.segment, row);
                }
            }
        }
        Ok(ledgers.into_iter().map(|(name, ledger)| ledger.summary(name)).collect())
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
        let mut ledger = ExperimentLedger::default();
        ledger.definition = self.begin().get(Key::experiment(project.id, experiment)).await?;
        let mut pins = self.walk::<Pin>(Scan::new(Table::PINS.key(), [project.id.into(), experiment.as_str().into()]));
        while let Some(pin) = pins.try_next().await? {
            ledger.add_pin(pin.record);
        }

        let selection = Selection::of(&RunFilter { experiment: Some(experiment.to_string()), ..RunFilter::default() });
        let view = self.view(project.id, ExperimentLedger::parts()).await?;
        let mut walk = view.walk(&selection, ExperimentLedger::parts());
        while let Some(matches) = walk.next().await? {
            for &row in &matches.rows {
                ledger.add_run(&matches.segment, row);
            }
        }
        if ledger.is_empty() {
            return Ok(None);
        }

        let answer =
            if ledger.needs_board() { ask_board(board, project, &ledger).await } else { BoardAnswer::NotAsked };
        Ok(Some(ledger.compare(experiment.clone(), &answer)))
    }
}

/// Asks the host's board, if there is one, what became of the experiment's cards.
async fn ask_board(board: Option<&dyn Board>, project: &Project, ledger: &ExperimentLedger) -> BoardAnswer {
    let Some(board) = board else { return BoardAnswer::NotAsked };
    match board.outcomes(project, &ledger.card_ids()).await {
        Ok(outcomes) => BoardAnswer::Outcomes(outcomes),
        Err(error) => {
            tracing::warn!(project = %project.id, %error, "the board gave no outcomes of cards");
            BoardAnswer::Failed
        }
    }
}
