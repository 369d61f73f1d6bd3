//! The single report of a bridge from before run states.

use schemars::JsonSchema;

use super::{
    StateReport,
    state::{Draft, NOT_BEFORE_START, check_outcome, ends_before_start},
};
use crate::{
    body::{self, Node, ReportError},
    record::{Outcome, Work},
    value::*,
};

/// An old bridge reports each run once, when it ends. This is that report, as the state reports that it stands for.
///
/// It comes only from JSON: a host that has the facts in Rust sends state reports.
#[derive(Debug, Clone, PartialEq, Eq, JsonSchema)]
#[schemars(with = "Keys")]
pub struct OneTimeReport {
    pub(crate) key: RunKey,
    pub(crate) running: Option<StateReport>,
    pub(crate) outcome: StateReport,
}

/// The keys of a one-time report's body. It has exactly one of `exitCode` and `failureReason`.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", inline)]
#[expect(dead_code, reason = "it only describes the body")]
struct Keys {
    bridge_id: BridgeId,
    card_id: SubjectId,
    card_number: CardNumber,
    rule_name: Purpose,
    session_id: Option<SessionId>,
    started_at: Timestamp,
    ended_at: Timestamp,
    output: Output,
    exit_code: Option<ExitCode>,
    has_result: Option<bool>,
    failure_reason: Option<Reason>,
}

impl OneTimeReport {
    /// Reads the body of `POST /api/projects/{handle}/worker-runs`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let draft = read_draft(report);
            let started_at = draft.started_at;
            let outcome = report.between_fields(|rules| {
                let has_neither = draft.outcome.exit_code.is_none() && draft.outcome.failure_reason.is_none();
                rules.refuse_if(has_neither, ["failureReason", "exitCode"], "is required where there is no exit code");
                check_outcome(&draft.outcome, rules);
                rules.refuse_if(ends_before_start(draft.started_at, draft.ended_at), ["endedAt"], NOT_BEFORE_START);
                draft.into_report()
            });
            Some(Self::new(outcome?, started_at?.whole_second()))
        })
    }

    /// The history is `running` at the start, unless the run never started, and then the outcome at the end.
    fn new(outcome: StateReport, started_at: Timestamp) -> Self {
        let key = RunKey::of_one_time_report(outcome.subject.id(), started_at);
        let running = match outcome.state {
            State::NotStarted => None,
            _ => Some(StateReport { state: State::Running, at: started_at, ending: None, ..outcome.clone() }),
        };
        Self { key, running, outcome }
    }
}

/// Reads the body as the draft of a state report of the outcome.
fn read_draft(report: &Node<'_>) -> Draft {
    let outcome = Outcome {
        exit_code: report.optional("exitCode"),
        has_result: report.optional("hasResult"),
        failure_reason: report.unless_blank("failureReason"),
        ..Outcome::default()
    };
    // An old bridge names no state, so that follows from the exit code and the result.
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
        subject: read_card(report),
        work: Work { kind: read_work_kind(report), ..Work::default() },
        session: report.unless_empty("sessionId"),
        started_at: report.required("startedAt"),
        ended_at,
        output: report.required("output"),
        outcome,
        ..Draft::default()
    }
}

fn read_card(report: &Node<'_>) -> Option<Subject> {
    let id = report.required("cardId");
    let number = report.required("cardNumber");
    Some(Subject::card(id?, number?))
}

/// The rule's name is free text, and counts as the kind of work only if it is a slug.
fn read_work_kind(report: &Node<'_>) -> Option<String> {
    let rule_name: Purpose = report.required("ruleName")?;
    let slug: Slug = rule_name.parse().ok()?;
    Some(slug.into())
}
