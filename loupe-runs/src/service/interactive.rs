//! Opening and closing interactive runs.

use futures_util::TryStreamExt;

use super::{
    Receipt, Runs,
    reports::{Known, counted},
    view::open_runs_of,
};
use crate::{
    Error, Project, Result,
    engine::{control, interactive},
    record::{Bridge, CommandKind, Identity, Run},
    report::InteractiveReport,
    store::{Scan, Table},
    value::{RunId, RunKind, SessionId, SubjectId},
};

impl Runs {
    /// Opens the interactive run of a subject and a session. A repeat takes only the harness fields, and never reopens.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::InteractiveReport, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let card = SubjectId::random();
    /// let launch = InteractiveReport::new(card, 42.try_into()?, "Pair on the design".parse()?);
    /// runs.report_interactive(&project, SessionId::random(), &launch).await?;
    ///
    /// // The card moves on.
    /// assert_eq!(runs.close_interactive_of_card(&project, card).await?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn report_interactive(
        &self,
        project: &Project,
        session: SessionId,
        report: &InteractiveReport,
    ) -> Result<Receipt> {
        let receipt = self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let (mut run, is_new) =
                match tx.find(Identity::interactive(project.id, report.subject.id(), session), &[]).await? {
                    Known::Live(run) => (*run, false),
                    Known::Swept(id) => return Ok(Receipt::repeat(id)),
                    Known::Not => (interactive::create(project, session, report, tx.now), true),
                };
            run.harness.update(&report.harness);
            self.commit_report(tx, project, run, is_new).await
        });
        counted(receipt.await)
    }

    /// Closes an interactive run, and asks the bridges that can hold its transcript for its usage. Returns whether it
    /// was open.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], also for a run of another kind; [`Error::ProjectDeleted`]; or the store failed.
    pub async fn close_interactive(&self, project: &Project, run: RunId) -> Result<bool> {
        let flags = self.flags().await?;
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let run = tx.run_by_id(project.id, run).await?;
            let mut run = run.filter(|run| run.kind == RunKind::Interactive).ok_or(Error::RunNotFound)?;
            if !interactive::close(&mut run, tx.now) {
                return Ok(false);
            }
            self.measure_once(&mut tx, &mut run).await?;
            run.follow_owner(project);
            let mut commands = Vec::new();
            for bridge in
                self.in_order_of_creation::<Bridge>(Scan::new(Table::BRIDGES.key(), [run.owner.into()])).await?
            {
                if interactive::asks_for_usage(&run, &bridge) {
                    commands.push(control::ask(CommandKind::CollectSessionUsage, &mut run, bridge.id, &flags, tx.now));
                }
            }
            tx.put(run);
            commands.into_iter().for_each(|command| tx.send(command));
            tx.commit(true).await
        })
        .await
    }

    /// Closes every open interactive run of a card, as when the card moves, and returns how many there were.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn close_interactive_of_card(&self, project: &Project, card: SubjectId) -> Result<u64> {
        let mut runs = self.walk_sound::<Run>(open_runs_of(project.id));
        let mut count = 0;
        while let Some(run) = runs.try_next().await?.map(|found| found.record) {
            if run.kind == RunKind::Interactive && run.work.subject.id() == card {
                count += match self.close_interactive(project, run.id).await {
                    // The sweep took it meanwhile.
                    Err(Error::RunNotFound) => 0,
                    closed => u64::from(closed?),
                };
            }
        }
        Ok(count)
    }
}
