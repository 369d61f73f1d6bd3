//! The prompts of a job that are runs of their own: each that a person types, and each of an agent that a plain command
//! turns out to start.
//!
//! They are imported under the keys that an import gives them, so nothing counts twice whoever else reads the session.
//! The job's own run has no cost then. It is there to be stopped, and to hear of budgets.

use std::{collections::HashMap, time::Duration};

use loupe_runs::{
    report::{ImportBatch, ImportedRun},
    value::{Cause, RunKey, State, Timestamp},
};

use super::{
    ending::{Ending, Verdict},
    metadata::RunMetadata,
};
use crate::{
    agents::{Turn, key_of_turn},
    app::AppContext,
    client::{
        Route,
        spool::{Destination, Journal},
    },
    notice,
    turns::{
        batches::{self, Batch},
        open::OpenTurn,
        reporter::{TurnNaming, TurnReporter},
    },
};

/// How long an agent takes from its note of an interrupt to its exit, at most.
const MAX_INTERRUPT_TO_EXIT: Duration = Duration::from_secs(10);

/// Reports a job's prompts as runs.
pub(super) struct Prompts<'a> {
    app: &'a AppContext,
    reporter: TurnReporter<'a>,
    harness: &'static str,
    /// The prompts that have changed since they were last reported, oldest first.
    changed: Vec<Turn>,
    /// The last report of each prompt that is over.
    reported: HashMap<RunKey, ImportedRun>,
    /// The prompts that are under way.
    pub(super) open: HashMap<RunKey, OpenTurn>,
}

impl<'a> Prompts<'a> {
    pub(super) fn new(metadata: &RunMetadata, harness: &'static str, app: &'a AppContext) -> Self {
        // A prompt that succeeds must not clear the failure of a script that started it. So only an agent's prompts get
        // the job's subject.
        let subject = if metadata.harness.is_some() { Some(metadata.subject.clone()) } else { None };
        let naming = TurnNaming {
            subject,
            work_kind: metadata.work_kind.clone(),
            labels: metadata.labels.clone(),
            fixed_labels: metadata.given_labels.clone(),
            title: metadata.title(),
            is_titled_by_prompt: metadata.is_titled_by_prompt && metadata.given_title.is_none(),
        };
        let reporter = TurnReporter::new(app, naming);
        Self { app, reporter, harness, changed: Vec::new(), reported: HashMap::new(), open: HashMap::new() }
    }

    /// Takes prompts that are new or have changed.
    pub(super) fn update(&mut self, turns: Vec<Turn>) {
        self.changed.retain(|older| turns.iter().all(|turn| turn.id != older.id));
        self.changed.extend(turns);
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// Reports the changed prompts that are over, and notes how the others stand.
    pub(super) fn report(&mut self, journal: &mut Journal, to: &Destination) {
        let mut batches = Vec::new();
        for turn in std::mem::take(&mut self.changed) {
            if turn.has_ended {
                let run = self.reporter.closed_run(self.harness, &turn);
                self.add_to_batches(&mut batches, &turn, run, to);
            } else if let Ok(open) = self.reporter.open_turn(self.harness, &turn) {
                self.open.insert(open.key, open);
            }
        }
        enqueue_batches(journal, to, batches);
    }

    /// Reports all prompts at the job's end. The last one ends as the job does, if that has cut it short.
    ///
    /// Returns whether the runs of the prompts tell all that the job's own run would.
    pub(super) fn close(
        &mut self,
        journal: &mut Journal,
        to: &Destination,
        ending: &Ending,
        ended_at: Timestamp,
        verdict: &Verdict,
    ) -> bool {
        let turns = std::mem::take(&mut self.changed);
        let has_ended_badly = matches!(verdict.state, State::Stopped | State::Failed);
        let is_last_cut_short = has_ended_badly && turns.last().is_some_and(|last| was_under_way(last, ended_at));

        let mut batches = Vec::new();
        for (index, turn) in turns.iter().enumerate() {
            let run = if is_last_cut_short && index + 1 == turns.len() {
                self.reporter.closed_run_in_state(self.harness, turn, verdict.state, verdict.cause.clone())
            } else {
                self.reporter.closed_run(self.harness, turn)
            };
            self.add_to_batches(&mut batches, turn, run, to);
        }
        enqueue_batches(journal, to, batches);
        self.open.clear();

        let has_exited_without_failing = matches!(ending, Ending::Exited { .. }) && verdict.state != State::Failed;
        !self.reported.is_empty() && (has_exited_without_failing || is_last_cut_short)
    }

    /// Adds the run of a prompt that is over, unless it was reported just so before.
    fn add_to_batches(
        &mut self,
        batches: &mut Vec<Batch>,
        turn: &Turn,
        run: anyhow::Result<ImportedRun>,
        to: &Destination,
    ) {
        let key = key_of_turn(self.harness, &turn.id);
        self.open.remove(&key);
        let run = match run {
            Ok(run) if self.reported.get(&key) == Some(&run) => return,
            Ok(run) => run,
            Err(why) => {
                notice::warn(format_args!("the report of a prompt breaks a rule: {why}"));
                return;
            }
        };

        let is_first_report = self.reported.insert(key, run.clone()).is_none();
        if is_first_report {
            self.app.note_wrapped_turns(to, &[key]);
        }
        batches::add(batches, run, turn.extent);
    }
}

/// Whether a turn still went on when its agent ended. An agent that is told to end may first note an interrupt.
fn was_under_way(turn: &Turn, agent_ended_at: Timestamp) -> bool {
    if !turn.has_ended {
        return true;
    }
    let was_interrupted = turn.failure.as_ref().is_some_and(|cause| cause.kind == Cause::killed().kind);
    let is_recent = agent_ended_at.since(turn.ended_at) <= MAX_INTERRUPT_TO_EXIT;
    was_interrupted && (is_recent || !turn.has_stated_failure)
}

fn enqueue_batches(journal: &mut Journal, to: &Destination, batches: Vec<Batch>) {
    for batch in batches {
        journal.enqueue(to, Route::Import, &ImportBatch::new(batch.runs));
        for details in batch.details {
            for body in details.request_batches() {
                journal.enqueue(to, Route::RequestsOf(details.key), &body);
            }
            for body in details.call_batches() {
                journal.enqueue(to, Route::ToolCallsOf(details.key), &body);
            }
        }
    }
}
