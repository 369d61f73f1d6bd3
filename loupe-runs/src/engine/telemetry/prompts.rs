//! Which run an event of a session belongs to.
//!
//! A *continuation* is a command such as `/compact`, whose requests belong to the prompt before it. A prompt is *seen*
//! once its own event has arrived, and *claimed* if another run has recorded its work. A claimed prompt *gives way*: it
//! has no run.

use std::collections::BTreeMap;

use uuid::Uuid;

use crate::{
    record::{Prompt, PromptStart, SessionLog},
    value::{ProjectId, RunKey, SessionId, Timestamp},
};

/// The most prompts in a log, which each post reads whole. All further events belong to the latest prompt.
const MAX_PROMPTS: usize = 10_000;

/// What a session's log says of one prompt's run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outline {
    pub(crate) started_at: Timestamp,
    /// Whether the event of the prompt itself has arrived. Only then is it a run while it has no request.
    pub(crate) is_prompted: bool,
    /// When the next prompt began.
    pub(crate) next_prompt_at: Option<Timestamp>,
}

impl Prompt {
    /// A prompt that is known only by a request `at` some time.
    pub(super) fn unseen(key: RunKey, at: Timestamp) -> Self {
        Self { key, at, start: PromptStart::Unseen, has_id: false, import_key: None, joins: None, is_claimed: false }
    }

    fn has_run(&self) -> bool {
        !self.is_claimed && self.joins.is_none()
    }
}

impl SessionLog {
    pub(crate) fn new(project: ProjectId, session: SessionId) -> Self {
        Self {
            project,
            session,
            sender: None,
            parent: None,
            prompts: Vec::new(),
            claims: Vec::new(),
            last_claimed_at: None,
        }
    }

    /// The outline of each prompt that has a run of its own, by the key of that run.
    pub(crate) fn outlines(&self) -> BTreeMap<RunKey, Outline> {
        let mut outlines = BTreeMap::new();
        let mut next_prompt_at = None;
        // It goes backwards, so that the start of the next prompt is known by then.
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

    /// Notes that a prompt, or a continuation, began `at` some time. A repeat changes nothing.
    ///
    /// `id` is the agent's name for the prompt, and `import_key` the key that an import would give its run.
    pub(crate) fn begin(&mut self, id: Option<&str>, at: Timestamp, start: PromptStart, import_key: Option<RunKey>) {
        let key = match id {
            Some(id) => self.key_of(id),
            None => RunKey::random(),
        };
        let mut prompt = Prompt { start, has_id: id.is_some(), import_key, ..Prompt::unseen(key, at) };
        prompt.is_claimed = start == PromptStart::Seen && self.is_claimed(&prompt);

        if let Some(index) = self.index_of_same(&prompt) {
            if self.prompts[index].start != PromptStart::Unseen {
                return;
            }
            // Its requests have come first, and may have a run already.
            let unseen = self.prompts.remove(index);
            prompt.key = unseen.key;
            prompt.is_claimed |= unseen.is_claimed;
        }
        self.insert(prompt);
    }

    /// Gives each continuation to the prompt before it. Where that has no run, the continuation gives way to any
    /// earlier claim, since an agent's files hold its cost only in the totals of the session. It keeps a run of its own
    /// only while no claim [can have recorded it](Self::follows_all_claims).
    pub(crate) fn join_continuations(&mut self, now: Timestamp) {
        let mut run_before = None;
        for index in 0..self.prompts.len() {
            let prompt = &self.prompts[index];
            match prompt.start {
                PromptStart::Seen if prompt.has_run() => run_before = Some(prompt.key),
                PromptStart::Seen => run_before = None,
                PromptStart::Continuation if prompt.has_run() => {
                    self.prompts[index].is_claimed =
                        run_before.is_none() && self.is_claimed(prompt) && !self.follows_all_claims(prompt.at, now);
                    self.prompts[index].joins = run_before;
                }
                PromptStart::Continuation | PromptStart::Unseen => {}
            }
        }
    }

    /// The run of an event that names the prompt `id`, or none; `None` where another run has recorded the event. It
    /// adds an unseen prompt where the event has none yet.
    pub(crate) fn run_for(&mut self, id: Option<&str>, at: Timestamp) -> Option<RunKey> {
        let Some(id) = id else { return self.run_at(at) };
        let key = self.key_of(id);
        let mut prompt = match self.prompts.iter().position(|prompt| prompt.key == key) {
            None => Prompt { has_id: true, ..Prompt::unseen(key, at) },
            // An unseen prompt has the time of its earliest event.
            Some(index) if self.prompts[index].start == PromptStart::Unseen && at < self.prompts[index].at => {
                Prompt { at, ..self.prompts.remove(index) }
            }
            Some(_) => return self.run_of(key),
        };
        prompt.is_claimed |= self.is_claimed(&prompt);
        let key = self.insert(prompt);
        self.run_of(key)
    }

    /// The run that an event belongs to now, given the run in which it is stored.
    pub(crate) fn run_for_stored(&mut self, stored_in: RunKey, at: Timestamp) -> Option<RunKey> {
        if self.prompt(stored_in)?.has_id { self.run_of(stored_in) } else { self.run_at(at) }
    }

    /// The run of an event that names no prompt.
    ///
    /// An event after the end of a claim does not give way with the prompt before it. No other run has recorded it, and
    /// the event of its own prompt may be late or lost.
    fn run_at(&mut self, at: Timestamp) -> Option<RunKey> {
        if let Some(before) = self.prompts.iter().rfind(|prompt| !prompt.has_id && prompt.at <= at)
            && !before.is_claimed
        {
            return if self.is_claimed_after(before.at, at) { None } else { self.run_of(before.key) };
        }
        if self.is_claimed_at(at) {
            return None;
        }

        // The event begins an unseen prompt, or moves the start of the next one back.
        let key = match self.next_if_unseen(at) {
            Some(index) => self.prompts.remove(index).key,
            None => RunKey::random(),
        };
        let key = self.insert(Prompt::unseen(key, at));
        self.run_of(key)
    }

    /// The run that gets the requests of the prompt `key`: its own, or that of the prompt which it continues.
    fn run_of(&self, key: RunKey) -> Option<RunKey> {
        let prompt = self.prompt(key)?;
        let owner = match prompt.joins {
            Some(earlier) => self.prompt(earlier)?,
            None => prompt,
        };
        if owner.has_run() { Some(owner.key) } else { None }
    }

    /// The index of the entry that stands for `new` already, from a repeat of its event or from its requests.
    fn index_of_same(&self, new: &Prompt) -> Option<usize> {
        if new.has_id {
            return self.prompts.iter().position(|prompt| prompt.key == new.key);
        }
        let is_repeated =
            |prompt: &Prompt| !prompt.has_id && prompt.at == new.at && prompt.start != PromptStart::Unseen;
        match self.prompts.iter().position(is_repeated) {
            // A claimed prompt must not take the requests after it, which no other run has recorded.
            None if !new.is_claimed => self.next_if_unseen(new.at),
            repeated => repeated,
        }
    }

    /// The index of the first prompt with no id from `at` on, if it has a run and its start is unseen.
    fn next_if_unseen(&self, at: Timestamp) -> Option<usize> {
        let index = self.prompts.iter().position(|prompt| !prompt.has_id && prompt.at >= at)?;
        let next = &self.prompts[index];
        if next.start == PromptStart::Unseen && next.has_run() { Some(index) } else { None }
    }

    /// Adds a prompt in the order of time, and returns its key. A full log adds none, and returns the key of its
    /// latest.
    pub(super) fn insert(&mut self, prompt: Prompt) -> RunKey {
        if self.prompts.len() >= MAX_PROMPTS {
            return self.prompts[MAX_PROMPTS - 1].key;
        }
        let key = prompt.key;
        let index = self.prompts.partition_point(|other| other.at <= prompt.at);
        self.prompts.insert(index, prompt);
        key
    }

    fn prompt(&self, key: RunKey) -> Option<&Prompt> {
        self.prompts.iter().rfind(|prompt| prompt.key == key)
    }

    /// The key of the run of the prompt that the agent calls `id`.
    fn key_of(&self, id: &str) -> RunKey {
        Uuid::new_v5(&self.session.to_uuid(), id.as_bytes()).into()
    }
}
