//! The run of one prompt of a session's telemetry.

use std::{collections::HashSet, time::Duration};

use super::prompts::Outline;
use crate::{
    Project,
    engine::{dating::arrival_if_misdated, import::is_history},
    record::{FailedRequest, Lane, LastHeard, Request, Run, TokenCounts, Usage, UsageSource},
    report::TelemetryEvent,
    value::{
        HarnessSessionId, Labels, RequestId, RequestSeq, RunKey, RunKind, Slug, State, Subject, ThreadId, Timestamp,
        UsageModel,
    },
};

/// No agent tells that a prompt is over, so its run closes after this long with no news.
pub(crate) const SILENCE: Duration = Duration::from_secs(300);

/// What all runs of one session have in common.
pub(crate) struct About {
    pub(crate) harness: Slug,
    pub(crate) session: HarnessSessionId,
    pub(crate) labels: Labels,
}

/// All that telemetry has told of one run.
#[derive(Default)]
pub(crate) struct Told {
    pub(crate) requests: Vec<Request>,
    pub(crate) failure: Option<FailedRequest>,
}

/// What makes two events be of the same request.
#[derive(PartialEq, Eq, Hash)]
enum Sameness {
    Id(RequestId),
    Figures(Timestamp, Option<ThreadId>, UsageModel, TokenCounts),
}

impl Told {
    pub(crate) fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.failure.is_none()
    }

    pub(crate) fn add_failure(&mut self, failure: FailedRequest) {
        if self.failure.as_ref().is_none_or(|held| held.at < failure.at) {
            self.failure = Some(failure);
        }
    }

    /// Drops the repeats among its requests, and numbers the others in the order of their times.
    pub(crate) fn put_in_order(&mut self) {
        let mut seen = HashSet::new();
        self.requests.retain(|request| {
            seen.insert(match &request.id {
                Some(id) => Sameness::Id(id.clone()),
                None => Sameness::Figures(request.at, request.thread.clone(), request.model.clone(), request.tokens),
            })
        });
        self.requests.sort_by_key(|request| request.at);
        self.requests.truncate(Request::MOST_IN_A_RUN as usize);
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

/// An open run with no requests.
pub(crate) fn create(project: &Project, key: RunKey, about: &About, outline: &Outline, now: Timestamp) -> Run {
    let session = about.session.to_session_id();
    let mut run = Run::new(project, RunKind::Worker, Subject::session(session), State::Running, now);
    run.facts.bridge = Some(TelemetryEvent::BRIDGE);
    run.facts.work.kind = "agent".parse().ok();
    run.facts.session = Some(session);
    run.facts.harness.name = Some(about.harness.clone());
    run.facts.harness.session = Some(about.session.clone());
    run.detail.key = Some(key);
    run.detail.last_heard = Some(LastHeard { at: now, failure: None });
    run.write_history(State::Running, outline.started_at.whole_second(), now);
    run
}

/// Brings a run into line with what is `told` of it, whose requests it has already. With `has_new_requests`, one that
/// was closed for its silence is open again.
pub(crate) fn settle(run: &mut Run, outline: &Outline, told: &Told, has_new_requests: bool, now: Timestamp) {
    run.facts.started_at = Some(outline.started_at.whole_second());
    run.facts.set_sent_usage(told.requests.is_empty().then(|| Usage::new(UsageSource::Estimated)));
    let of_main = || told.requests.iter().filter(|request| request.lane == Lane::Main);
    run.facts.peak_context_tokens = of_main().map(Request::prompt_tokens).max();
    run.facts.harness.model = of_main().next_back().and_then(|request| request.model.parse().ok());

    // A subagent's request in the background does not undo the failure of the conversation.
    let last_answer = of_main().next_back().map(|request| request.at);
    let failure = told.failure.clone().filter(|failure| Some(failure.at) >= last_answer);
    let heard = run.detail.last_heard.get_or_insert(LastHeard { at: now, failure: None });
    if has_new_requests || heard.failure != failure {
        *heard = LastHeard { at: now, failure };
    }

    let goes_on = run.state.is_open() || (has_new_requests && run.last_request_at() >= run.ended_at);
    if outline.next_prompt_at.is_some() || !goes_on {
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
        run.detail.is_dismissed = run.has_ended_badly() && is_history(run, now);
        run.write_history(state, end, now);
    }
}

fn reopen(run: &mut Run, now: Timestamp) {
    run.facts.ended_at = None;
    run.facts.end_arrived_at = None;
    run.facts.cause_kind = None;
    run.detail.cause_message = None;
    run.take_state(State::Running, now);
}
