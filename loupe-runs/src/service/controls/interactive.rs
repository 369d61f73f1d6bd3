//! Closing interactive runs.

use futures_util::TryStreamExt;

use super::Controls;
use crate::{
    Error, Project, Result,
    engine::{control, interactive},
    record::{AuditAction, Bridge, CommandKind, Run},
    service::{Runs, view::open_runs_of},
    store::{Scan, Table},
    value::{RunId, RunKind, SubjectId},
};

impl Controls<'_> {
    /// Closes an interactive run, and asks the bridges that can hold its transcript for its usage. Returns whether it
    /// was open.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], also for a run of another kind; [`Error::ProjectDeleted`]; or the store failed.
    pub async fn close_interactive(self, project: &Project, id: RunId) -> Result<bool> {
        let flags = self.runs.flags().await?;
        self.runs
            .retry(|| async {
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
                let mut commands = Vec::new();
                for bridge in self
                    .runs
                    .in_order_of_creation::<Bridge>(Scan::new(Table::BRIDGES.key(), [run.bridge_account().into()]))
                    .await?
                {
                    if interactive::asks_for_usage(&run, &bridge) {
                        commands.push(control::ask(
                            CommandKind::CollectSessionUsage,
                            &mut run,
                            bridge.id,
                            &flags,
                            tx.now,
                        ));
                    }
                }
                tx.put(run);
                for command in commands {
                    tx.send(command);
                }
                tx.audit(project, AuditAction::Close, id);
                tx.commit(true).await
            })
            .await
    }
}

impl Runs {
    /// Closes every open interactive run of a card, as when the card moves, and returns how many there were.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn close_interactive_of_card(&self, project: &Project, card: SubjectId) -> Result<u64> {
        project.check_manage()?;
        let mut runs = self.walk_sound::<Run>(open_runs_of(project.id));
        let mut count = 0;
        while let Some(run) = runs.try_next().await?.map(|found| found.record) {
            if run.kind == RunKind::Interactive && run.subject.id() == card {
                count += match self.controls().close_interactive(project, run.id).await {
                    // The sweep took it meanwhile.
                    Err(Error::RunNotFound) => 0,
                    closed => u64::from(closed?),
                };
            }
        }
        Ok(count)
    }
}
