//! The run of one prompt of a session's telemetry.
//!
//! A request's *lane* says whether it is of the main conversation or, say, of a subagent. A prompt's *outline* is what
//! the session's log knows of it: its start, and that of the next prompt.

use std::{collections::HashSet, time::Duration};

use super::prompts::Outline;
use crate::{
    Project,
    engine::{dating::arrival_if_misdated, import::is_old_news},
    record::{FailedRequest, Lane, LastHeard, Request, Run, TokenCounts, Usage, UsageSource},
    report::TelemetryEvent,
    value::{
        HarnessSessionId, Labels, RequestId, RequestSeq, RunKey, RunKind, Slug, State, Subject, ThreadId, Timestamp,
        UsageModel,
    },
};

/// No agent reports that a prompt is over, so its run closes after this long with no new event.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(300);

/// What all runs of one session have in common.
pub(crate) struct SessionInfo {
    pub(crate) harness: Slug,
    pub(crate) session: HarnessSessionId,
    pub(crate) labels: Labels,
}

/// The requests of one run, and its latest failed request.
#[derive(Default)]
pub(crate) struct RunEvents {
    pub(crate) requests: Vec<Request>,
    pub(crate) failure: Option<FailedRequest>,
}

/// What two events of the same request have in common: the provider's id, or else all figures.
#[derive(PartialEq, Eq, Hash)]
enum RequestIdentity {
    Id(RequestId),
    Figures(Timestamp, Option<ThreadId>, UsageModel, TokenCounts),
}

impl RequestIdentity {
    fn of(request: &Request) -> Self {
        match &request.id {
            Some(id) => Self::Id(id.clone()),
            None => Self::Figures(request.at, request.thread.clone(), request.model.clone(), request.tokens),
        }
    }
}

impl RunEvents {
    pub(crate) fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.failure.is_none()
    }

    /// Keeps `failure` if it is the latest.
    pub(crate) fn add_failure(&mut self, failure: FailedRequest) {
        if self.failure.as_ref().is_none_or(|latest| latest.at < failure.at) {
            self.failure = Some(failure);
        }
    }

    /// Adds the events of `later`. Where both have the same request, [`put_in_order`](Self::put_in_order) keeps this
    /// one's.
    pub(crate) fn append(&mut self, later: Self) {
        self.requests.extend(later.requests);
        if let Some(failure) = later.failure {
            self.add_failure(failure);
        }
    }

    /// Drops the repeats among its requests, and numbers the others in the order of their times.
    pub(crate) fn put_in_order(&mut self) {
        let mut seen = HashSet::new();
        self.requests.retain(|request| seen.insert(RequestIdentity::of(request)));
        self.requests.sort_by_key(|request| request.at);
        self.requests.truncate(Request::MAX_PER_RUN as usize);
        for (request, nth) in self.requests.iter_mut().zip(1..) {
            request.seq = RequestSeq::try_from(nth).unwrap_or(request.seq);
        }
    }
}

/// Makes a request of the session `subagent` one of that session's parent.
pub(crate) fn hand_to_parent(request: &mut Request, subagent: &HarnessSessionId) {
    if request.lane == Lane::Main {
        request.lane = Lane::Subagent;
    }
    if request.thread.is_none() {
        request.thread = subagent.parse().ok();
    }
}

/// The new run of a prompt, which is open and has no requests.
pub(crate) fn create(project: &Project, key: RunKey, info: &SessionInfo, outline: &Outline, now: Timestamp) -> Run {
    let session = info.session.to_session_id();
    let mut run = Run::new(project, RunKind::Worker, Subject::session(session), State::Running, now);
    run.facts.bridge = Some(TelemetryEvent::BRIDGE);
    run.facts.work.kind = "agent".parse().ok();
    run.facts.session = Some(session);
    run.facts.harness.name = Some(info.harness.clone());
    run.facts.harness.session = Some(info.session.clone());
    run.detail.key = Some(key);
    run.detail.last_heard = Some(LastHeard { at: now, failure: None });
    run.write_history(State::Running, outline.started_at.whole_second(), now);
    run
}

/// Brings a run's figures and state into line with its `events`, whose requests it holds already. With
/// `has_new_requests`, a run that was closed for its silence is open again.
pub(crate) fn settle(run: &mut Run, outline: &Outline, events: &RunEvents, has_new_requests: bool, now: Timestamp) {
    let main_requests = || events.requests.iter().filter(|request| request.lane == Lane::Main);
    let last_main_request = main_requests().next_back();

    run.facts.started_at = Some(outline.started_at.whole_second());
    // A run with requests has their sum as its usage, and one without has spent nothing.
    let usage = if events.requests.is_empty() { Some(Usage::new(UsageSource::Estimated)) } else { None };
    run.facts.set_sent_usage(usage);
    run.facts.peak_context_tokens = main_requests().map(Request::prompt_tokens).max();
    run.facts.harness.model = last_main_request.and_then(|request| request.model.parse().ok());

    // A later request undoes a failure, unless it is that of a subagent in the background.
    let failure = match (&events.failure, last_main_request) {
        (Some(failure), Some(request)) if failure.at < request.at => None,
        (failure, _) => failure.clone(),
    };
    let heard = run.detail.last_heard.get_or_insert(LastHeard { at: now, failure: None });
    if has_new_requests || heard.failure != failure {
        *heard = LastHeard { at: now, failure };
    }

    // A new request from before a closed run's end is only late, and does not show that the agent is at work again.
    let is_active = run.state.is_open() || (has_new_requests && run.last_request_at() >= run.ended_at);
    if outline.next_prompt_at.is_some() || !is_active {
        close(run, now);
    } else if run.state.is_closed() {
        reopen(run, now);
    }
}

/// Closes a run at its last event: as failed where that is a failed request, and otherwise as succeeded.
pub(crate) fn close(run: &mut Run, now: Timestamp) {
    let failure = run.detail.last_heard.as_ref().and_then(|heard| heard.failure.clone());
    let failed_at = failure.as_ref().map(|failure| failure.at.whole_second());
    let end = run.started_at.max(run.last_request_at()).max(failed_at).unwrap_or(now);
    if run.ended_at != Some(end) {
        run.facts.ended_at = Some(end);
        run.facts.end_arrived_at = arrival_if_misdated(end, now);
    }

    let state = if failure.is_some() { State::Failed } else { State::Succeeded };
    run.facts.cause_kind = failure.as_ref().map(|failure| failure.cause.kind.clone());
    run.detail.cause_message = failure.and_then(|failure| failure.cause.message);
    if run.state != state {
        run.facts.state = state;
        run.detail.is_dismissed = run.has_ended_badly() && is_old_news(run, now);
        run.write_history(state, end, now);
    }
}

fn reopen(run: &mut Run, now: Timestamp) {
    run.facts.ended_at = None;
    run.facts.end_arrived_at = None;
    run.facts.cause_kind = None;
    run.detail.cause_message = None;
    run.set_state_by_server(State::Running, now);
}
