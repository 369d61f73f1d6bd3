//! Which prompts of a session's telemetry give way to a run that has recorded the same work.

use std::collections::BTreeSet;

use crate::{
    record::{Claim, Facts, Prompt, PromptStart, Reporter, Request, Run, SessionLog},
    report::{ImportedRun, TelemetryEvent},
    value::{HarnessSessionId, LabelValue, RunKey, SessionId, Timestamp},
};

/// A session keeps so many claims apart, and merges older ones. They only decide about telemetry that comes that late.
const MOST_CLAIMS: usize = 32;
/// The most sessions that a run claims. Each is a record in the run's commits.
const MOST_SESSIONS: usize = 1000;
/// An agent's telemetry and its files date one thing up to a second apart, and a run's times are whole seconds.
const TOLERANCE_SECONDS: i64 = 2;

impl HarnessSessionId {
    /// The id that it spells, else a hash of it. Stored keys depend on this: it must never change.
    pub(crate) fn to_session_id(&self) -> SessionId {
        self.parse().unwrap_or_else(|_| SessionId::named(self))
    }
}

impl Reporter {
    /// The name by which one person's claims and telemetry are told from another's; `None` for a token of the owner that
    /// stamps no user, such as the one that a whole team exports with.
    pub(crate) fn personal_name(&self) -> Option<LabelValue> {
        self.user.clone().or_else(|| LabelValue::cut(&self.member?.to_string()))
    }
}

/// Whether two [personal names](Reporter::personal_name) may stand for the same person.
pub(crate) fn may_be_one_person(one: Option<&LabelValue>, other: Option<&LabelValue>) -> bool {
    one.is_none() || other.is_none() || one == other
}

impl Run {
    /// Notes that it has recorded the work of `session` while it ran.
    pub(crate) fn add_session(&mut self, session: SessionId) {
        if self.detail.recorded_sessions.len() < MOST_SESSIONS {
            self.detail.recorded_sessions.insert(session);
        }
    }

    /// Notes the sessions of the subagents that made `requests`. A subagent whose thread is a UUID may send telemetry as
    /// a session of its own, and the event that names its parent can get lost.
    pub(crate) fn add_sessions_of(&mut self, requests: &[Request]) {
        for request in requests {
            if let Some(thread) = &request.thread
                && let Ok(session) = thread.parse()
            {
                self.add_session(session);
            }
        }
    }

    /// What it claims, and in which sessions. A bridge's run claims nothing until it knows a cost, since it may die
    /// without ever telling one.
    pub(crate) fn claim(&self) -> Option<RunClaim> {
        let is_watched = self.bridge == Some(ImportedRun::BRIDGE) || !self.detail.recorded_sessions.is_empty();
        if self.bridge == Some(TelemetryEvent::BRIDGE) || !(is_watched || self.usage.is_some()) {
            return None;
        }
        let from = self.started_at?;
        let mut sessions = self.detail.recorded_sessions.clone();
        sessions.extend(self.harness.session_id(self.session));
        let claim = Claim {
            key: self.identity().key,
            from,
            until: self.state.is_closed().then(|| self.last_moment(from)),
            by: self.reporter.personal_name(),
        };
        Some(RunClaim { claim, sessions, waits_for_telemetry: is_watched || self.harness.session.is_some() })
    }

    /// What an open run claims once it is taken away, and so will never close.
    pub(crate) fn last_claim(&self) -> Option<RunClaim> {
        let mut last = self.claim().filter(|_| self.state.is_open())?;
        last.claim.until = Some(self.last_moment(last.claim.from));
        Some(last)
    }
}

/// A run's claim, as a commit must note it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct RunClaim {
    pub(crate) claim: Claim,
    pub(crate) sessions: BTreeSet<SessionId>,
    /// Whether it is also noted in a session of which no telemetry has come. A run that has only a `sessionId` is not, since
    /// that would cost every run of a bridge one more record. Telemetry that comes late looks for such runs.
    pub(crate) waits_for_telemetry: bool,
}

impl Facts {
    /// The time of its latest request, to the millisecond.
    fn exact_last_request_at(&self) -> Option<Timestamp> {
        self.requests.iter().flat_map(|tally| &tally.stretches).map(|stretch| stretch.last_at).max()
    }

    /// The latest time at which a prompt of a closed run can have begun. A request tells that exactly, so that the next
    /// prompt is not taken for this run's where it begins within the same second.
    fn last_moment(&self, start: Timestamp) -> Timestamp {
        let end = self.ended_at.or(self.progress_at).unwrap_or(start).max(start);
        match self.exact_last_request_at() {
            Some(last_request) => last_request.max(end),
            None => end.plus_seconds(TOLERANCE_SECONDS),
        }
    }
}

impl SessionLog {
    /// Takes a claim, in place of an earlier one of its run. Returns the prompts that give way to it now.
    pub(crate) fn take_claim(&mut self, claim: &Claim) -> Vec<RunKey> {
        let mut given_way = Vec::new();
        if may_be_one_person(claim.by.as_ref(), self.sender.as_ref()) {
            for prompt in &mut self.prompts {
                if !prompt.is_claimed && claim.holds(prompt) {
                    prompt.is_claimed = true;
                    given_way.push(prompt.key);
                }
            }
        }

        self.claims.retain(|held| held.key != claim.key);
        let place = self.claims.partition_point(|held| held.from <= claim.from);
        self.claims.insert(place, claim.clone());
        if self.claims.len() > MOST_CLAIMS {
            self.merge_oldest_claims();
        }
        given_way
    }

    /// Whether one of its claims holds `prompt`.
    pub(super) fn is_claimed(&self, prompt: &Prompt) -> bool {
        let mut claims = self.claims.iter();
        claims.any(|claim| may_be_one_person(claim.by.as_ref(), self.sender.as_ref()) && claim.holds(prompt))
    }

    /// Whether one of its claims holds a request that no prompt has.
    pub(crate) fn is_claimed_at(&self, at: Timestamp) -> bool {
        self.is_claimed(&Prompt::unseen(RunKey::from_uuid(uuid::Uuid::nil()), at))
    }

    /// Whether a claim that began after the prompt at `prompt_at` holds a request. The event of that claim's own prompt may
    /// be lost. A claim begins at a whole second, which may be that of the earlier prompt's last request.
    pub(super) fn is_claimed_after(&self, prompt_at: Timestamp, at: Timestamp) -> bool {
        let request = Prompt::unseen(RunKey::from_uuid(uuid::Uuid::nil()), at);
        let mut later = self.claims.iter().filter(|claim| prompt_at < claim.from && claim.from.plus_seconds(1) <= at);
        later.any(|claim| may_be_one_person(claim.by.as_ref(), self.sender.as_ref()) && claim.holds(&request))
    }

    /// The last prompt with a run before `claim`, if its requests name no prompt and so may be the claim's.
    pub(crate) fn prompt_before(&self, claim: &Claim) -> Option<RunKey> {
        let before = self.prompts.iter().rfind(|prompt| prompt.at < claim.from)?;
        (!before.has_id && !before.is_claimed).then_some(before.key)
    }

    /// Drops those `requests` of the run `key` that a claim holds. Where its prompt has given way and some are left, they
    /// are of a later prompt whose event is lost, and that takes the run over.
    pub(crate) fn keep_unclaimed(&mut self, key: RunKey, requests: &mut Vec<Request>) {
        let Some(place) = self.prompts.iter().position(|prompt| prompt.key == key) else { return };
        let Prompt { at, has_id, is_claimed, .. } = self.prompts[place];
        if !is_claimed {
            return requests.retain(|request| !self.is_claimed_after(at, request.at));
        }
        requests.retain(|request| !has_id && !self.is_claimed_at(request.at));
        if let Some(first) = requests.first() {
            self.prompts[place].key = RunKey::random();
            self.insert(Prompt::unseen(key, first.at));
        }
    }

    /// An open claim ends with the later one's start here: its run may be the one that never closes.
    fn merge_oldest_claims(&mut self) {
        let oldest = self.claims.remove(0);
        let next = &mut self.claims[0];
        next.until = Some(next.until.unwrap_or(next.from).max(oldest.until.unwrap_or(next.from)));
        next.from = oldest.from;
        // No run's next claim replaces the merged one.
        next.key = RunKey::from_uuid(uuid::Uuid::nil());
    }
}

impl Claim {
    fn holds(&self, prompt: &Prompt) -> bool {
        if prompt.import_key == Some(self.key) {
            return true;
        }
        let ends_in_time = |until: Timestamp| match prompt.start {
            PromptStart::Seen => prompt.at <= until,
            // It has the time of a request, which may be its run's last.
            PromptStart::Unseen => prompt.at <= until.plus_seconds(TOLERANCE_SECONDS),
            // It comes after the end of the prompt that it belongs to.
            PromptStart::Continuation => true,
        };
        self.from <= prompt.at && self.until.is_none_or(ends_in_time)
    }
}
