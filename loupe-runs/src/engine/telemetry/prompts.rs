//! Which run an event of a session belongs to.

use std::collections::BTreeMap;

use uuid::Uuid;

use crate::{
    record::{Prompt, PromptStart, SessionLog},
    value::{ProjectId, RunKey, SessionId, Timestamp},
};

/// Each event reads the whole log of its session. Beyond so many prompts, all else belongs to the latest.
const MOST_PROMPTS: usize = 10_000;

/// What a session's log says of one prompt's run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outline {
    pub(crate) started_at: Timestamp,
    /// Whether it is a run also while it has no request.
    pub(crate) is_prompted: bool,
    /// When the next prompt began.
    pub(crate) next_prompt_at: Option<Timestamp>,
}

impl Prompt {
    pub(super) fn unseen(key: RunKey, at: Timestamp) -> Self {
        Self { key, at, start: PromptStart::Unseen, has_id: false, import_key: None, joins: None, is_claimed: false }
    }

    fn has_run(&self) -> bool {
        !self.is_claimed && self.joins.is_none()
    }
}

impl SessionLog {
    pub(crate) fn new(project: ProjectId, session: SessionId) -> Self {
        Self { project, session, sender: None, parent: None, prompts: Vec::new(), claims: Vec::new() }
    }

    /// The prompts that have a run of their own, by its key.
    pub(crate) fn outlines(&self) -> BTreeMap<RunKey, Outline> {
        let mut outlines = BTreeMap::new();
        let mut next_prompt_at = None;
        for prompt in self.prompts.iter().rev() {
            let is_prompted = prompt.start == PromptStart::Seen;
            if prompt.has_run() {
                outlines.insert(prompt.key, Outline { started_at: prompt.at, is_prompted, next_prompt_at });
            }
            if is_prompted {
                next_prompt_at = Some(prompt.at);
            }
        }
        outlines
    }

    /// Notes that a prompt, or a continuation, began `at` some time.
    pub(crate) fn begin(&mut self, id: Option<&str>, at: Timestamp, start: PromptStart, import_key: Option<RunKey>) {
        let key = id.map_or_else(RunKey::random, |id| self.key_of(id));
        let mut prompt = Prompt { start, has_id: id.is_some(), import_key, ..Prompt::unseen(key, at) };
        prompt.is_claimed = start == PromptStart::Seen && self.is_claimed(&prompt);

        let is_the_same = |held: &Prompt| match id {
            Some(_) => held.key == key,
            None => !held.has_id && held.at == at && held.start != PromptStart::Unseen,
        };
        // Its requests may have come first, and have a run already.
        let known = match self.prompts.iter().position(is_the_same) {
            None if id.is_none() && !prompt.is_claimed => self.unseen_from(at),
            known => known,
        };
        if let Some(place) = known {
            if self.prompts[place].start != PromptStart::Unseen {
                return;
            }
            let held = self.prompts.remove(place);
            prompt.key = held.key;
            prompt.is_claimed |= held.is_claimed;
        }
        self.insert(prompt);
    }

    /// Gives each continuation to the prompt before it. One that follows no prompt with a run gives way to any earlier
    /// claim: an agent's files hold its cost only in the totals of the session.
    pub(crate) fn join_continuations(&mut self) {
        let mut before = None;
        for place in 0..self.prompts.len() {
            let prompt = &self.prompts[place];
            match prompt.start {
                PromptStart::Seen => before = prompt.has_run().then_some(prompt.key),
                PromptStart::Continuation if prompt.has_run() => {
                    self.prompts[place].is_claimed = before.is_none() && self.is_claimed(prompt);
                    self.prompts[place].joins = before;
                }
                PromptStart::Continuation | PromptStart::Unseen => {}
            }
        }
    }

    /// The run of an event, which gets a prompt if it has none yet; `None` where another run has recorded it.
    pub(crate) fn run_for(&mut self, id: Option<&str>, at: Timestamp) -> Option<RunKey> {
        let Some(id) = id else { return self.run_at(at) };
        let key = self.key_of(id);
        let held = self.prompts.iter().position(|prompt| prompt.key == key);
        let mut prompt = match held {
            Some(place) if self.prompts[place].start == PromptStart::Unseen && at < self.prompts[place].at => {
                Prompt { at, ..self.prompts.remove(place) }
            }
            Some(_) => return self.run_of(key),
            None => Prompt { has_id: true, ..Prompt::unseen(key, at) },
        };
        prompt.is_claimed |= self.is_claimed(&prompt);
        let key = self.insert(prompt);
        self.run_of(key)
    }

    /// The run that an event belongs to now, which the run `held_by` has got before.
    pub(crate) fn run_for_held(&mut self, held_by: RunKey, at: Timestamp) -> Option<RunKey> {
        if self.prompt(held_by)?.has_id { self.run_of(held_by) } else { self.run_at(at) }
    }

    /// The run of an event that names no prompt. One that comes after the end of a claim is nobody else's, so it does not
    /// give way with the prompt before it: the event of its own prompt may be late or lost.
    fn run_at(&mut self, at: Timestamp) -> Option<RunKey> {
        let before = self.prompts.iter().rfind(|prompt| !prompt.has_id && prompt.at <= at);
        if let Some(prompt) = before.filter(|prompt| !prompt.is_claimed) {
            return self.run_of(prompt.key).filter(|_| !self.is_claimed_after(prompt.at, at));
        }
        if self.is_claimed_at(at) {
            return None;
        }
        let key = match self.unseen_from(at) {
            Some(place) => self.prompts.remove(place).key,
            None => RunKey::random(),
        };
        let key = self.insert(Prompt::unseen(key, at));
        self.run_of(key)
    }

    fn run_of(&self, key: RunKey) -> Option<RunKey> {
        let prompt = self.prompt(key)?;
        let owner = match prompt.joins {
            Some(earlier) => self.prompt(earlier)?,
            None => prompt,
        };
        owner.has_run().then_some(owner.key)
    }

    /// The place of the first prompt with no id from `at` on, if it has a run and its start is unseen.
    fn unseen_from(&self, at: Timestamp) -> Option<usize> {
        let place = self.prompts.iter().position(|prompt| !prompt.has_id && prompt.at >= at)?;
        let prompt = &self.prompts[place];
        (prompt.start == PromptStart::Unseen && prompt.has_run()).then_some(place)
    }

    /// Returns its key, or that of the latest prompt where the log is full.
    pub(super) fn insert(&mut self, prompt: Prompt) -> RunKey {
        if self.prompts.len() >= MOST_PROMPTS {
            return self.prompts[MOST_PROMPTS - 1].key;
        }
        let key = prompt.key;
        let place = self.prompts.partition_point(|held| held.at <= prompt.at);
        self.prompts.insert(place, prompt);
        key
    }

    fn prompt(&self, key: RunKey) -> Option<&Prompt> {
        self.prompts.iter().rfind(|prompt| prompt.key == key)
    }

    fn key_of(&self, id: &str) -> RunKey {
        Uuid::new_v5(&self.session.to_uuid(), id.as_bytes()).into()
    }
}
