//! Summing up what a wrapped run did in all of its sessions.

use std::{collections::BTreeSet, path::PathBuf};

use loupe_runs::value::{Cause, Timestamp};

use super::{Watch, watched::Work};
use crate::{Calls, Session, Spend};

/// What an agent did in one run. A field that is `None` is unknown. Secrets are not masked yet.
#[derive(Debug, Clone, Default)]
#[expect(clippy::exhaustive_structs, reason = "the wrapper changes single fields of it")]
pub struct Transcript {
    /// The sessions in which the agent worked, oldest first, without those of its subagents.
    pub sessions: Vec<Session>,
    /// The id of the session that it resumed or forked.
    pub continues: Option<String>,
    /// The [ids](crate::Turn::id) of the turns that `spend` is for, which an import must not count again.
    pub turns: BTreeSet<String>,
    /// The model of its main conversation.
    pub model: Option<String>,
    /// Its first prompt.
    pub prompt: Option<String>,
    /// The last thing that it said.
    pub final_message: Option<String>,
    /// Why its last turn failed.
    pub failure: Option<Cause>,
    /// Whether its last turn breaks off. It is set only for an agent that shows an interrupt in no other way, not even
    /// by its exit code.
    pub breaks_off: bool,
    /// Whether a person drove it. If so, an error or an interrupt before they quit is no failure of the run.
    pub is_interactive: bool,
    /// What it spent, its subagents included, but not in the prompts that are [runs of their own](Watch::take_prompts).
    pub spend: Option<Spend>,
    /// What those prompts have spent, if there are any.
    pub spend_of_prompts: Option<Spend>,
    /// The folder that its first turn worked in.
    pub folder: Option<PathBuf>,
    /// The largest prompt of its main conversation.
    pub peak_context: Option<u64>,
    /// Its tool calls.
    pub calls: Calls,
    /// What could not be read.
    pub warnings: BTreeSet<String>,
}

impl Watch {
    /// All that is known so far. It holds only this run's own work, never that of a session's past.
    pub fn transcript(&self) -> Transcript {
        let works = self.work_by_session();
        let is_stored = works.iter().any(|work| work.is_stored);
        // Both sources may have the same calls, so the printed ones count only if nothing was stored.
        let calls = if is_stored { &self.activity.stored.calls } else { &self.activity.printed.calls };

        let mut transcript = Transcript {
            prompt: self.asked.prompt.clone(),
            continues: self.asked.resumes.clone(),
            final_message: self.activity.last_message().map(String::from),
            failure: self.failure(&works),
            breaks_off: works.last().is_some_and(|last| self.breaks_off(last)),
            spend: total_spend(works.iter().filter(|work| !self.is_split_into_prompts(work.session))),
            spend_of_prompts: total_spend(works.iter().filter(|work| self.is_split_into_prompts(work.session))),
            calls: calls.clone(),
            warnings: self.warnings(),
            ..Transcript::default()
        };
        if let Some(first) = works.first() {
            transcript.describe_start(first);
        }
        for work in &works {
            transcript.add_session(work);
            if !self.is_split_into_prompts(work.session) {
                transcript.turns.extend(work.turn_ids.iter().cloned());
            }
        }
        transcript
    }

    /// What the run did in each session in which it did anything, oldest first.
    fn work_by_session(&self) -> Vec<Work<'_>> {
        let resumed = self.sessions.iter().find(|session| Some(session.id()) == self.asked.resumes.as_deref());
        let resumed = resumed.map(|session| &session.reader.fold);

        let own_sessions = self.sessions.iter().filter(|session| session.belongs_to_run);
        let mut works: Vec<_> =
            own_sessions.filter_map(|session| session.work(&self.asked, resumed, &self.prices)).collect();
        works.sort_by_key(started_at);
        works
    }

    /// Why the run's last turn failed, according to its file or to what was printed.
    fn failure(&self, works: &[Work<'_>]) -> Option<Cause> {
        let Some(last) = works.last() else {
            return self.early_output.failure.clone();
        };
        let stored = match last.turns.last() {
            Some(turn) if turn.has_stated_failure => turn.failure.as_ref(),
            _ => None,
        };

        let mut printed = last.session.printed.failure.as_ref();
        // Output that named no session is about the run's only one.
        if printed.is_none() && works.len() == 1 && last.session.printed.first_at.is_none() {
            printed = self.early_output.failure.as_ref();
        }

        // A stored error names its kind, but only the printed one has the message for a limit.
        match stored {
            Some(stored) if stored.message.is_some() => Some(stored.clone()),
            _ => printed.or(stored).cloned(),
        }
    }

    /// See [`Transcript::breaks_off`].
    fn breaks_off(&self, last: &Work<'_>) -> bool {
        !self.agent.spec().marks_end_of_turn
            && !last.session.printed.has_succeeded
            && last.turns.last().is_some_and(|turn| turn.breaks_off)
    }

    fn warnings(&self) -> BTreeSet<String> {
        let mut warnings = BTreeSet::new();
        if let Some(search) = &self.search {
            warnings.extend(search.warnings.iter().cloned());
        }
        for session in self.sessions.iter().filter(|session| session.belongs_to_run) {
            warnings.extend(session.reader.problems().warnings());
        }
        warnings
    }
}

impl Transcript {
    /// Fills in what the run's first session says about its start. That wins over what the command line says.
    fn describe_start(&mut self, first: &Work<'_>) {
        let fold = &first.session.reader.fold;
        // A fork that this run has made continues its parent. A session with any other past continues itself.
        if let Some(parent) = &fold.forked_from
            && !fold.has_own_past()
        {
            self.continues = Some(parent.clone());
        } else if fold.has_past() {
            self.continues = Some(fold.session.clone());
        }

        self.model.clone_from(&first.model);
        self.folder = first.turns.iter().find_map(|turn| turn.folder.clone());

        let mut prompts = first.turns.iter().filter_map(|turn| turn.prompt.as_ref());
        if let Some(prompt) = prompts.find(|prompt| !prompt.is_empty()) {
            self.prompt = Some(prompt.clone());
        }
    }

    fn add_session(&mut self, work: &Work<'_>) {
        let reader = &work.session.reader;
        self.sessions.push(Session { id: reader.fold.session.clone(), home: reader.home().to_owned(), file: None });
        self.is_interactive |= reader.fold.is_interactive;
        for turn in &work.turns {
            self.peak_context = self.peak_context.max(turn.peak_context);
        }
    }
}

fn started_at(work: &Work<'_>) -> Option<Timestamp> {
    match work.turns.first() {
        Some(turn) => Some(turn.started_at),
        None => work.session.printed.first_at,
    }
}

/// The sum of the spends that are known, or `None` if none is. It is exact only if all are known and exact.
fn total_spend<'a>(works: impl Iterator<Item = &'a Work<'a>>) -> Option<Spend> {
    let mut total = Spend { charges: Vec::new(), is_exact: true };
    let mut is_any_known = false;
    for work in works {
        match &work.spend {
            Some(spend) => {
                total.charges.extend_from_slice(&spend.charges);
                total.is_exact &= spend.is_exact;
                is_any_known = true;
            }
            None => total.is_exact = false,
        }
    }
    if is_any_known { Some(total) } else { None }
}
