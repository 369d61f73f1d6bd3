//! Closing interactive runs.

use futures_util::TryStreamExt;

use super::Controls;
use crate::{
    Error, Project, Result,
    engine::{control, interactive},
    record::{AuditAction, Bridge, Command, CommandKind, Flags, Run},
    service::{Runs, view::open_runs_of},
    store::{Scan, Stored, Table},
    value::{RunId, RunKind, SubjectId, Timestamp},
};

impl Controls<'_> {
    /// Closes an interactive run, and asks the bridges that can hold its transcript for its usage. Returns whether it
    /// was open.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], also for a run of another kind; [`Error::ProjectDeleted`]; or the store failed.
    pub async fn close_interactive(self, project: &Project, id: RunId) -> Result<bool> {
        let flags = self.runs.flags().await?;
        let attempt = || async {
            let mut tx = self.runs.begin_as_owner(project);
            let mut run = tx.run_to_control(project, id).await?;
            if run.kind != RunKind::Interactive {
                return Err(Error::RunNotFound.into());
            }
            if !interactive::close(&mut run, tx.now) {
                return Ok(false);
            }

            self.runs.measure_once(&mut tx, &mut run).await?;
            run.follow_owner(project);
            let commands = self.ask_for_usage(&mut run, &flags, tx.now).await?;
            tx.put(run);
            for command in commands {
                tx.send_command(command);
            }
            tx.audit(project, AuditAction::Close, id);
            tx.commit(true).await
        };
        self.runs.retry(attempt).await
    }

    /// The commands that ask for the usage of `run`, one for each bridge that may hold its transcript.
    async fn ask_for_usage(self, run: &mut Run, flags: &Flags, now: Timestamp) -> Result<Vec<Command>> {
        let of_account = Scan::new(Table::BRIDGES.key(), [run.bridge_account().into()]);
        let mut commands = Vec::new();
        for bridge in self.runs.in_order_of_creation::<Bridge>(of_account).await? {
            if interactive::asks_for_usage(run, &bridge) {
                commands.push(control::new_command(CommandKind::CollectSessionUsage, run, bridge.id, flags, now));
            }
        }
        Ok(commands)
    }
}

impl Runs {
    /// Closes every open interactive run of a card, as when the card moves, and returns how many there were.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn close_interactive_of_card(&self, project: &Project, card: SubjectId) -> Result<u64> {
        project.check_manage()?;
        let mut count = 0;
        let mut open = self.walk_undamaged::<Run>(open_runs_of(project.id));
        while let Some(Stored { record: run, .. }) = open.try_next().await? {
            if run.kind != RunKind::Interactive || run.subject.id() != card {
                continue;
            }
            match self.controls().close_interactive(project, run.id).await {
                Ok(true) => count += 1,
                // It was closed or removed meanwhile.
                Ok(false) | Err(Error::RunNotFound) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(count)
    }
}
