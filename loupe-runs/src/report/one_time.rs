//! The single report of a bridge from before run states.

use super::{
    ReportError, StateReport, parts,
    read::{self, Node},
    state_rules::{Draft, check_outcome},
};
use crate::{
    record::Outcome,
    value::{ExitCode, Purpose, RunKey, State, Subject, Timestamp},
};

/// An old bridge reports each run once, when it ends. This is that report, as the state reports that it stands for.
///
/// It comes only from JSON: a host that has the facts in Rust sends [`StateReport`]s.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OneTimeReport {
    pub(crate) key: RunKey,
    pub(crate) running: Option<StateReport>,
    pub(crate) outcome: StateReport,
}

impl OneTimeReport {
    /// Reads the body of `POST /api/projects/{handle}/worker-runs`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        read::body(body, |report| {
            let draft = read_draft(report);
            let started_at = draft.started_at;
            let outcome = report.between_fields(|rules| {
                let unexplained = draft.outcome.exit_code.is_none() && draft.outcome.failure_reason.is_none();
                rules.refuse_if(unexplained, ["failureReason", "exitCode"], "is required where there is no exit code");
                check_outcome(&draft.outcome, rules);
                let backwards = parts::ends_before_start(draft.started_at, draft.ended_at);
                rules.refuse_if(backwards, ["endedAt"], "must not be before startedAt");
                draft.into_report()
            });
            Some(Self::new(outcome?, started_at?.whole_second()))
        })
    }

    fn new(outcome: StateReport, started_at: Timestamp) -> Self {
        let running = (outcome.state != State::NotStarted).then(|| StateReport {
            state: State::Running,
            at: started_at,
            ending: None,
            ..outcome.clone()
        });
        Self { key: RunKey::of_one_time_report(outcome.work.subject.id(), started_at), running, outcome }
    }
}

fn read_draft(report: &Node<'_>) -> Draft {
    let outcome = Outcome {
        exit_code: report.optional("exitCode"),
        has_result: report.optional("hasResult"),
        failure_reason: report.unless_blank("failureReason"),
        ..Outcome::default()
    };
    let state = match (outcome.exit_code, outcome.has_result) {
        (None, _) => State::NotStarted,
        (Some(ExitCode::SUCCESS), Some(false)) => State::NoResult,
        (Some(ExitCode::SUCCESS), _) => State::Succeeded,
        (Some(_), _) => State::Failed,
    };
    let ended_at = report.required("endedAt");
    Draft {
        bridge: report.required("bridgeId"),
        state: Some(state),
        at: ended_at,
        subject: report
            .required("cardId")
            .zip(report.required("cardNumber"))
            .map(|(id, number)| Subject::card(id, number)),
        work_kind: report.required::<Purpose>("ruleName").and_then(|name| name.parse().ok()),
        session: report.unless_empty("sessionId"),
        started_at: report.required("startedAt"),
        ended_at,
        output: report.required("output"),
        outcome,
        ..Draft::default()
    }
}
