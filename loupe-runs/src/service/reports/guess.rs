//! Taking a state report without reading first, on what the store [guesses](Store::guess) that it holds.
//!
//! A commit applies only if the records are as they were guessed, so a wrong guess ends in a conflict. The report is
//! then taken in the usual way.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::state::likely_reads;
use crate::{
    Error, Project, Result, Runs,
    answer::Receipt,
    record::{Identity, Kind},
    report::StateReport,
    service::tx::Abort,
    store::{Store, Stored},
    value::State,
};

/// A wrong guess costs a commit, which is slower than a read, and many are wrong where replicas share the reports of a
/// run. So after a wrong guess, this many reports read first.
const READS_AFTER_A_WRONG_GUESS: u32 = 16;

/// The number of reports that must still read first, since a guess was wrong.
#[derive(Default)]
pub(crate) struct GuessBackoff(AtomicU32);

impl GuessBackoff {
    fn begin(&self) {
        self.0.store(READS_AFTER_A_WRONG_GUESS, Relaxed);
    }

    /// Counts one report, and says whether it must read first.
    fn must_read_first(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }
}

impl Runs {
    /// Tries a state report on the store's guess. `None` means that nothing was written, and the report is still to be
    /// taken.
    pub(super) async fn report_on_a_guess(
        &self,
        project: &Project,
        identity: Identity,
        report: &StateReport,
    ) -> Option<Result<Receipt>> {
        let keys = likely_reads(project, identity, report);
        let guesses = self.store.guess(&keys)?;
        // The first key is that of the run.
        if !is_next_step(guesses.first()?.as_ref(), report) || self.guess_backoff.must_read_first() {
            return None;
        }

        let mut tx = self.begin_report(project).ok()?;
        tx.assume(keys, guesses);
        match tx.take_report(project, identity, report).await {
            Ok(receipt) => Some(Ok(receipt)),
            Err(Abort::Failed(error @ Error::Store(_))) => Some(Err(error)),
            Err(Abort::Conflict) => {
                self.guess_backoff.begin();
                None
            }
            // A refusal must rest on what the store really holds.
            Err(Abort::Failed(_)) => None,
        }
    }
}

/// Whether `report` is what would come next for the run as it is guessed, so that the guess is likely to be right.
fn is_next_step(guessed_run: Option<&Stored>, report: &StateReport) -> bool {
    match guessed_run.map(|stored| &stored.record.0) {
        Some(Kind::Run(run)) => run.state.is_open() && report.state.rank() > run.state.rank(),
        Some(_) => false,
        // A store may know nothing of a run that it has, so only a run's first state is taken to be new.
        None => report.state == State::Queued,
    }
}
