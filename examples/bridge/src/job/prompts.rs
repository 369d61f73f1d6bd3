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
    Setting,
    about::About,
    ending::{End, Verdict},
};
use crate::{
    agents::{Turn, key_of_turn},
    client::{
        Route,
        spool::{Destination, Journal},
    },
    import::{
        batches::{self, Batch},
        live::OpenTurn,
        report::{Names, Reporter},
    },
    notice,
};

/// How long an agent takes from its note of an interrupt to its exit, at most.
const TIME_TO_END: Duration = Duration::from_secs(10);

pub(super) struct Prompts<'a> {
    setting: &'a Setting,
    reporter: Reporter<'a>,
    harness: &'static str,
    /// Those that have changed since they were last posted, oldest first.
    changed: Vec<Turn>,
    posted: HashMap<RunKey, ImportedRun>,
    pub(super) open: HashMap<RunKey, OpenTurn>,
}

impl<'a> Prompts<'a> {
    pub(super) fn new(about: &About, harness: &'static str, setting: &'a Setting) -> Self {
        let is_the_agents_own = about.harness.is_some();
        let names = Names {
            // A prompt that succeeds must not clear the failure of the script that started it.
            subject: is_the_agents_own.then(|| about.subject.clone()),
            work_kind: about.work_kind.clone(),
            labels: about.labels.clone(),
            fixed_labels: about.given_labels.clone(),
            title: about.given_title.clone().or_else(|| about.default_title.clone()),
            is_titled_by_prompt: about.is_titled_by_prompt && about.given_title.is_none(),
        };
        let reporter = Reporter::new(setting, names);
        Self { setting, reporter, harness, changed: Vec::new(), posted: HashMap::new(), open: HashMap::new() }
    }

    pub(super) fn learn(&mut self, turns: Vec<Turn>) {
        self.changed.retain(|held| turns.iter().all(|turn| turn.id != held.id));
        self.changed.extend(turns);
    }

    pub(super) fn has_news(&self) -> bool {
        !self.changed.is_empty()
    }

    /// Reports the prompts that are over, and notes how the others stand.
    pub(super) fn post(&mut self, journal: &mut Journal, to: &Destination) {
        let mut unsent = Vec::new();
        for turn in std::mem::take(&mut self.changed) {
            if turn.has_ended {
                let run = self.reporter.report(self.harness, &turn);
                self.add(&mut unsent, &turn, run, to);
            } else if let Ok(open) = self.reporter.open_turn(self.harness, &turn) {
                self.open.insert(open.key, open);
            }
        }
        post_batches(journal, to, unsent);
    }

    /// Reports all prompts at the job's end. The last one ends as the job does, if that has cut it short. Returns
    /// whether they tell all that the job's own run would.
    pub(super) fn close(
        &mut self,
        journal: &mut Journal,
        to: &Destination,
        end: &End,
        at: Timestamp,
        verdict: &Verdict,
    ) -> bool {
        let turns = std::mem::take(&mut self.changed);
        let mut tell_all = matches!(end, End::Exited(..)) && verdict.state != State::Failed;
        let mut unsent = Vec::new();
        for (place, turn) in turns.iter().enumerate() {
            let is_cut_short = place + 1 == turns.len() && was_under_way(turn, at);
            let run = if is_cut_short && matches!(verdict.state, State::Stopped | State::Failed) {
                tell_all = true;
                self.reporter.report_as(self.harness, turn, verdict.state, verdict.cause.clone())
            } else {
                self.reporter.report(self.harness, turn)
            };
            self.add(&mut unsent, turn, run, to);
        }
        post_batches(journal, to, unsent);
        self.open.clear();
        tell_all && !self.posted.is_empty()
    }

    fn add(&mut self, unsent: &mut Vec<Batch>, turn: &Turn, run: anyhow::Result<ImportedRun>, to: &Destination) {
        let key = key_of_turn(self.harness, &turn.id);
        self.open.remove(&key);
        let run = match run {
            Ok(run) if self.posted.get(&key) == Some(&run) => return,
            Ok(run) => run,
            Err(why) => return notice::warn(format_args!("the report of a prompt breaks a rule: {why}")),
        };
        if self.posted.insert(key, run.clone()).is_none() {
            self.setting.note_wrapped_turns(to, &[key]);
        }
        batches::add(unsent, run, turn.extent);
    }
}

/// Whether a turn still went on when its agent ended `at` some time. An agent that is told to end may note an interrupt.
fn was_under_way(turn: &Turn, at: Timestamp) -> bool {
    let was_interrupted = turn.failure.as_ref().is_some_and(|cause| cause.kind == Cause::killed().kind);
    let just_now = at.since(turn.ended_at) <= TIME_TO_END;
    !turn.has_ended || (was_interrupted && (just_now || !turn.has_stated_failure))
}

fn post_batches(journal: &mut Journal, to: &Destination, batches: Vec<Batch>) {
    for batch in batches {
        journal.post(to, Route::Import, &ImportBatch::new(batch.runs));
        for details in batch.details {
            for body in details.request_batches() {
                journal.post(to, Route::RequestsOf(details.key), &body);
            }
            for body in details.call_batches() {
                journal.post(to, Route::ToolCallsOf(details.key), &body);
            }
        }
    }
}
