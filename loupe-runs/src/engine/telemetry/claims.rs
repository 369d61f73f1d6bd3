//! Which prompts of a session's telemetry give way to a run that has recorded the same work.
//!
//! Such a run, as an import is, *claims* a stretch of time in the session's log. A prompt that a claim covers *gives
//! way*: it has no run of its own, so that its cost counts once. A *continuation* is a command such as `/compact`,
//! whose requests belong to the prompt before it.

use std::collections::BTreeSet;

use crate::{
    record::{Claim, Facts, Prompt, PromptStart, Reporter, Request, Run, SessionLog, TokenCounts, Usage},
    report::{ImportedRun, TelemetryEvent},
    value::{HarnessSessionId, LabelValue, RunKey, SessionId, Timestamp},
};

/// A session keeps this many claims apart, and merges older ones. Those matter only to telemetry that comes very late.
const MAX_CLAIMS: usize = 32;
/// The most sessions that a run claims. Each is a record in the run's commits.
const MAX_SESSIONS: usize = 1000;
/// An agent's telemetry and its files date the same event up to a second apart, and a run's times are whole seconds.
const TOLERANCE_SECONDS: i64 = 2;

/// How long after the arrival of a session's last claim a continuation must begin for that claim not to have recorded
/// it. It allows for a post that has waited, from an agent whose clock is ahead.
const CLOCK_MARGIN_SECONDS: i64 = 300;

/// The key of a claim or a prompt that stands for no run.
const NO_RUN: RunKey = RunKey::from_uuid(uuid::Uuid::nil());

impl HarnessSessionId {
    /// This text as a UUID if it is one, else a hash of it. Stored keys depend on this: it must never change.
    pub(crate) fn to_session_id(&self) -> SessionId {
        self.parse().unwrap_or_else(|_| SessionId::named(self))
    }
}

impl Reporter {
    /// The name that tells one person's claims and telemetry from another's. It is `None` for a token of the owner that
    /// stamps no user, such as the one that a whole team exports with.
    pub(crate) fn personal_name(&self) -> Option<LabelValue> {
        if let Some(user) = &self.user {
            return Some(user.clone());
        }
        LabelValue::cut(&self.member?.to_string())
    }
}

impl Run {
    /// Notes that this run has recorded the work of `session` while it ran.
    pub(crate) fn add_session(&mut self, session: SessionId) {
        if self.detail.recorded_sessions.len() < MAX_SESSIONS {
            self.detail.recorded_sessions.insert(session);
        }
    }

    /// Notes the sessions of the subagents that made `requests`. A subagent whose thread is a UUID may send telemetry
    /// as a session of its own, and the event that names its parent can get lost.
    pub(crate) fn add_sessions_of(&mut self, requests: &[Request]) {
        for request in requests {
            if let Some(thread) = &request.thread
                && let Ok(session) = thread.parse()
            {
                self.add_session(session);
            }
        }
    }

    /// The stretch that this run has recorded, and in which sessions.
    ///
    /// A bridge's run claims nothing until it has a usage, since it may die without ever reporting one. An import, and
    /// a run that has named its sessions, claim from their start.
    pub(crate) fn claim(&self) -> Option<RunClaim> {
        // Claims count against telemetry, so a run that is made of it has none.
        if self.bridge == Some(TelemetryEvent::BRIDGE) {
            return None;
        }
        let reads_sessions = self.bridge == Some(ImportedRun::BRIDGE) || !self.detail.recorded_sessions.is_empty();
        if !reads_sessions && self.usage.is_none() {
            return None;
        }

        let mut claim = self.claim_on_own_session(self.identity().key)?;
        claim.sessions.extend(&self.detail.recorded_sessions);
        claim.creates_logs |= reads_sessions;
        Some(claim)
    }

    /// The final claim of an open run that is being removed, and so will never close. A closed run has made its own.
    pub(crate) fn claim_at_removal(&self) -> Option<RunClaim> {
        if !self.state.is_open() {
            return None;
        }
        let mut last = self.claim()?;
        last.claim.until = Some(self.end_of_claim(last.claim.from));
        Some(last)
    }
}

/// A run's claim, and the sessions into whose logs a commit must write it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct RunClaim {
    pub(crate) claim: Claim,
    pub(crate) sessions: BTreeSet<SessionId>,
    /// Whether it is also written for a session that has no log yet. That of a run which has only a `sessionId` is not,
    /// since it would cost every run of a bridge one more record. Telemetry that comes late looks for such runs.
    pub(crate) creates_logs: bool,
    /// The tokens of a closed run. They are not stored, and only make the claim count as changed when they change: a
    /// later import adds the cost of a continuation to a run without moving its end.
    tokens: Option<TokenCounts>,
}

impl Facts {
    /// The claim of the run `key` on its own session alone, which is all that is known of it after the retention sweep.
    pub(crate) fn claim_on_own_session(&self, key: RunKey) -> Option<RunClaim> {
        let from = self.started_at?;
        let mut of_run = RunClaim {
            claim: Claim { key, from, until: None, by: self.reporter.personal_name() },
            sessions: self.harness.session_id(self.session).into_iter().collect(),
            creates_logs: self.harness.session.is_some(),
            tokens: None,
        };
        if self.state.is_closed() {
            of_run.claim.until = Some(self.end_of_claim(from));
            of_run.tokens = self.usage.as_ref().map(Usage::tokens);
        }
        Some(of_run)
    }

    /// The time of the run's latest request, to the millisecond.
    fn exact_last_request_at(&self) -> Option<Timestamp> {
        self.requests.iter().flat_map(|tally| &tally.stretches).map(|stretch| stretch.last_at).max()
    }

    /// The latest time at which a prompt of a closed run can have begun. A request tells that exactly, so that the next
    /// prompt is not taken for this run's where it begins within the same second.
    fn end_of_claim(&self, start: Timestamp) -> Timestamp {
        let end = self.ended_at.or(self.progress_at).unwrap_or(start).max(start);
        match self.exact_last_request_at() {
            Some(last_request) => last_request.max(end),
            None => end.plus_seconds(TOLERANCE_SECONDS),
        }
    }
}

impl SessionLog {
    /// Adds a claim that arrives `now`, in place of an earlier one of the same run. Returns the keys of the prompts
    /// that give way now.
    pub(crate) fn add_claim(&mut self, claim: &Claim, now: Timestamp) -> Vec<RunKey> {
        let mut given_way = Vec::new();
        if self.gives_way_to(claim) {
            self.last_claimed_at = self.last_claimed_at.max(Some(now));
            for index in 0..self.prompts.len() {
                let prompt = &self.prompts[index];
                if !prompt.is_claimed && (claim.covers(prompt) || self.is_counted_until_next_claim(prompt)) {
                    given_way.push(prompt.key);
                    self.prompts[index].is_claimed = true;
                }
            }
        }

        self.claims.retain(|other| other.key != claim.key);
        let index = self.claims.partition_point(|other| other.from <= claim.from);
        self.claims.insert(index, claim.clone());
        if self.claims.len() > MAX_CLAIMS {
            self.merge_oldest_claims();
        }
        given_way
    }

    /// Whether a continuation that began `at` some time is later than all that the claims' runs can have recorded: each
    /// of those has ended, and was last reported well before.
    pub(super) fn follows_all_claims(&self, at: Timestamp, now: Timestamp) -> bool {
        let Some(last_claimed_at) = self.last_claimed_at else { return false };
        let has_ended = |claim: &Claim| claim.until.is_some_and(|until| until < at);
        // It cannot have begun after its arrival, whatever its agent's clock says.
        last_claimed_at.plus_seconds(CLOCK_MARGIN_SECONDS) < at.min(now)
            && self.claims.iter().filter(|claim| self.gives_way_to(claim)).all(has_ended)
    }

    /// Whether a claim covers `prompt`.
    pub(super) fn is_claimed(&self, prompt: &Prompt) -> bool {
        self.claims.iter().any(|claim| self.gives_way_to(claim) && claim.covers(prompt))
    }

    /// Whether a claim covers a request that was made `at` some time and belongs to no known prompt.
    pub(crate) fn is_claimed_at(&self, at: Timestamp) -> bool {
        self.is_claimed(&Prompt::unseen(NO_RUN, at))
    }

    /// Whether a claim that began after the prompt at `prompt_at` covers the request at `request_at`. That happens
    /// where the event of the claim's own prompt is lost.
    pub(super) fn is_claimed_after(&self, prompt_at: Timestamp, request_at: Timestamp) -> bool {
        let request = Prompt::unseen(NO_RUN, request_at);
        self.claims.iter().any(|claim| {
            // A claim begins at a whole second, which may be that of the earlier prompt's last request.
            let begins_between = prompt_at < claim.from && claim.from.plus_seconds(1) <= request_at;
            begins_between && self.gives_way_to(claim) && claim.covers(&request)
        })
    }

    /// The key of the last prompt before `claim`, if its run may hold requests that the claim covers. That is so where
    /// requests are assigned to it by their times.
    pub(crate) fn prompt_before(&self, claim: &Claim) -> Option<RunKey> {
        let before = self.prompts.iter().rfind(|prompt| prompt.at < claim.from)?;
        if before.has_id || before.is_claimed { None } else { Some(before.key) }
    }

    /// Drops those `requests` of the run `key` that a claim covers.
    ///
    /// Where the run's prompt has given way and some requests are left, they belong to a later prompt whose event is
    /// lost. That prompt is added, and takes the run over.
    pub(crate) fn keep_unclaimed(&mut self, key: RunKey, requests: &mut Vec<Request>) {
        let Some(index) = self.prompts.iter().position(|prompt| prompt.key == key) else { return };
        let Prompt { at, has_id, is_claimed, .. } = self.prompts[index];
        // A prompt that keeps its run loses only the requests of a claim that began after it.
        if !is_claimed {
            requests.retain(|request| !self.is_claimed_after(at, request.at));
            return;
        }
        // Requests that name their prompt by its id cannot belong to a later one.
        if has_id {
            requests.clear();
            return;
        }

        requests.retain(|request| !self.is_claimed_at(request.at));
        if let Some(first) = requests.first() {
            self.prompts[index].key = RunKey::random();
            self.insert(Prompt::unseen(key, first.at));
        }
    }

    /// Whether `prompt` is a continuation that has a run only because it
    /// [follows all claims](Self::follows_all_claims). It gives way to the next claim of any run, since an import may
    /// add its cost to any turn of the session.
    fn is_counted_until_next_claim(&self, prompt: &Prompt) -> bool {
        prompt.start == PromptStart::Continuation && prompt.joins.is_none() && self.is_claimed(prompt)
    }

    /// Whether `claim` counts against this session's telemetry.
    ///
    /// One person's runs never give way to another's. A shared token does not say whose work it reports, so where
    /// either side has come with one, they are taken for the same person's. Otherwise that work would count twice.
    fn gives_way_to(&self, claim: &Claim) -> bool {
        match (&claim.by, &self.sender) {
            (Some(claimant), Some(sender)) => claimant == sender,
            _ => true,
        }
    }

    /// Merges the two oldest claims into one. An open one among them ends where the later one starts, since its run may
    /// be one that never closes.
    fn merge_oldest_claims(&mut self) {
        let oldest = self.claims.remove(0);
        let next = &mut self.claims[0];
        let oldest_end = oldest.until.unwrap_or(next.from);
        let next_end = next.until.unwrap_or(next.from);

        next.from = oldest.from;
        next.until = Some(oldest_end.max(next_end));
        // No later claim of either run may replace the merged one.
        next.key = NO_RUN;
    }
}

impl Claim {
    /// Whether the claim's run has recorded the work of `prompt`.
    fn covers(&self, prompt: &Prompt) -> bool {
        // The claim is that of this very prompt's import, whatever the times say.
        if prompt.import_key == Some(self.key) {
            return true;
        }
        if prompt.at < self.from {
            return false;
        }
        let Some(until) = self.until else { return true };
        match prompt.start {
            PromptStart::Seen => prompt.at <= until,
            // Such a prompt has the time of a request, which may be the last one of the claim's run.
            PromptStart::Unseen => prompt.at <= until.plus_seconds(TOLERANCE_SECONDS),
            // A continuation comes after the end of the prompt that it belongs to.
            PromptStart::Continuation => true,
        }
    }
}
