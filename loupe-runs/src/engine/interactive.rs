//! The life of an interactive run, which is a session that a person drives.

use crate::{
    Project,
    record::{Bridge, Run, Work},
    report::InteractiveReport,
    value::{RunKind, SessionId, State, Timestamp},
};

/// The run that a first launch report creates. It is running, or has not started if the launch failed.
pub(crate) fn create(project: &Project, session: SessionId, report: &InteractiveReport, now: Timestamp) -> Run {
    let mut run = Run::new(project, RunKind::Interactive, report.subject.clone(), State::Running, now);
    run.work =
        Work { kind: Some(report.work_kind.to_string()), request: report.work_request, rule: report.rule.clone() };
    run.bridge = report.bridge;
    run.session = Some(session);
    run.harness = report.harness.clone();

    match &report.failure {
        None => run.started_at = Some(now),
        Some((at, reason)) => {
            run.state = State::NotStarted;
            run.ended_at = Some(at.whole_second());
            run.detail.outcome.failure_reason = Some(reason.clone());
        }
    }
    run.write_history(run.state, run.ended_at.unwrap_or(now), now);
    run
}

/// Closes the run if it is open, and returns whether it did.
pub(crate) fn close(run: &mut Run, now: Timestamp) -> bool {
    if run.state.is_closed() {
        return false;
    }
    run.set_state_by_server(State::Closed, now);
    run.ended_at = Some(now);
    true
}

/// Whether `bridge` is asked for the usage of a run that has just closed.
pub(crate) fn asks_for_usage(run: &Run, bridge: &Bridge) -> bool {
    let can_collect_usage = bridge.has_capability("commands") && bridge.has_capability("session-usage");
    run.usage.is_none() && can_collect_usage && may_hold_transcript(bridge, run)
}

/// A run's transcript is with its own bridge. If the run has none, it may be with any bridge of the same person that
/// follows the project.
fn may_hold_transcript(bridge: &Bridge, run: &Run) -> bool {
    if !run.belongs_to(&bridge.person(), run.owner) {
        return false;
    }
    match run.bridge {
        Some(own_bridge) => own_bridge == bridge.id,
        None => bridge.projects.contains(&run.project),
    }
}
