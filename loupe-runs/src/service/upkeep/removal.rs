//! Removing a run and keeping its facts, as the sweep, a deletion and a withdrawal all do.
//!
//! Its *facts* are what sums need, such as its state, times and usage. Its *sequence* is its place in the order of
//! arrival. To *seal* its tool calls or its output is to mark them so that no more are taken.

use futures_util::TryStreamExt;

use crate::{
    record::{Command, Facts, Run, SweptKey},
    service::{
        Runs,
        reports::calls_of,
        tx::{Abort, Tx},
    },
    store::{Index, Key, Scan, StoreError, Stored},
    value::Count,
};

impl Tx<'_> {
    /// Deletes a run with all that hangs on it. Its key stays, and so do its facts, as `edit` leaves them, under the
    /// run's sequence.
    ///
    /// Tool calls and output can be too many for one commit. So the first attempts only seal them, and end in a
    /// conflict.
    pub(crate) async fn reduce_to_facts(
        &mut self,
        stored: Stored<Run>,
        edit: impl FnOnce(&mut Facts),
    ) -> Result<(), Abort> {
        let runs = self.runs;
        let sequence = stored.sequence;
        let mut run = self.adopt(stored);
        self.end_progress(&mut run).await?;

        runs.erase_calls(&run).await?;
        self.delete_requests(&run);
        runs.erase_output(self, run.identity()).await?;
        // `dependents` counts the commands and the runs that were ever made to point at this run.
        if run.detail.dependents > Count::ZERO {
            self.delete_commands(&run).await?;
            self.unlink_children(&run).await?;
        }
        // An open run keeps its session's telemetry from counting. It will never close now, so that must end here.
        if let Some(claim) = run.claim_at_removal() {
            self.add_claim(run.project, claim);
        }

        self.delete(run.store_key());
        // The key stays, so that a late report of the run is known as a repeat.
        self.put(SweptKey { of: run.identity(), run: run.id });
        let mut facts = run.facts;
        edit(&mut facts);
        self.restore(facts, sequence);
        Ok(())
    }

    async fn delete_commands(&mut self, run: &Run) -> Result<(), StoreError> {
        let mut commands =
            self.runs.walk::<Command>(Scan::new(Index::COMMANDS_BY_RUN, [run.project.into(), run.id.into()]));
        while let Some(stored) = commands.try_next().await? {
            let command = self.adopt(stored);
            self.delete(Key::command(command.account, command.bridge, command.id));
        }
        Ok(())
    }

    /// Makes the runs that continue `run` continue none.
    async fn unlink_children(&mut self, run: &Run) -> Result<(), StoreError> {
        let mut children = self.runs.walk::<Run>(Scan::new(Index::RUNS_BY_PARENT, [run.id.into()]));
        while let Some(stored) = children.try_next().await? {
            let mut child = self.adopt(stored);
            child.detail.continues = None;
            self.put(child);
        }
        Ok(())
    }
}

impl Runs {
    /// Deletes a run's tool calls in steps, if they are sealed against new ones. Otherwise it seals them, and ends in a
    /// conflict, since that changes the run.
    async fn erase_calls(&self, run: &Run) -> Result<(), Abort> {
        if run.detail.calls_are_sealed {
            self.erase(calls_of(run.project, run.id)).await?;
        } else if run.calls.is_some() {
            self.seal_calls(run).await?;
            return Err(Abort::Conflict);
        }
        Ok(())
    }

    async fn seal_calls(&self, run: &Run) -> Result<(), Abort> {
        let mut tx = self.begin_in_project(run.project);
        if let Some(mut current) = tx.run_by_id(run.project, run.id).await? {
            current.detail.calls_are_sealed = true;
            tx.put(current);
        }
        tx.commit(()).await
    }
}
