//! The rules between the fields of a state report, for a body and a builder alike.

use super::{Ending, Origin, StateReport, parts::ends_before_start};
use crate::{
    body::Between,
    record::{Assignment, Harness, Outcome, Usage, Work},
    value::*,
};

/// Fields that each keep their own rule. A required one is `None` only where a violation says why.
#[derive(Debug, Clone, Default)]
pub(super) struct Draft {
    pub(super) bridge: Option<BridgeId>,
    pub(super) state: Option<State>,
    pub(super) at: Option<Timestamp>,
    pub(super) subject: Option<Subject>,
    pub(super) kind: RunKind,
    pub(super) work: Work,
    pub(super) title: Option<Title>,
    pub(super) labels: Labels,
    pub(super) cause: Option<Cause>,
    pub(super) continues: Option<RunKey>,
    pub(super) session: Option<SessionId>,
    pub(super) started_at: Option<Timestamp>,
    pub(super) ended_at: Option<Timestamp>,
    pub(super) output: Option<Output>,
    pub(super) outcome: Outcome,
    pub(super) result_fields: Option<ResultFields>,
    pub(super) usage: Option<Usage>,
    pub(super) peak_context_tokens: Option<Count>,
    pub(super) pool: Option<Slug>,
    pub(super) harness: Harness,
    pub(super) experiment: Option<Assignment>,
    pub(super) origin: Origin,
}

const NOT_BEFORE_START: &str = "must not be before startedAt";

impl Draft {
    /// Notes each broken rule. The report counts only if there is none.
    pub(super) fn finish(mut self, rules: &mut Between<'_>) -> Option<StateReport> {
        let state = self.state?;
        if self.kind == RunKind::Command {
            self.outcome.has_result = None;
        }
        self.check(state, rules);
        self.into_report()
    }

    /// The report, with its times cut to the second and without the fields that its state does not carry.
    pub(super) fn into_report(self) -> Option<StateReport> {
        let state = self.state?;
        let at = self.at?.whole_second();
        let mut ending = Ending {
            at: self.ended_at.unwrap_or(at).whole_second(),
            outcome: Outcome::default(),
            result_fields: None,
            output: self.output,
            usage: self.usage,
            peak_context_tokens: self.peak_context_tokens,
        };
        if state.is_outcome() {
            ending.outcome = self.outcome;
            ending.result_fields = self.result_fields;
        }
        Some(StateReport {
            bridge: self.bridge?,
            state,
            at,
            kind: self.kind,
            subject: self.subject?,
            work: self.work,
            title: self.title,
            labels: self.labels,
            cause: if state.is_closed() { self.cause } else { None },
            continues: self.continues,
            session: self.session,
            started_at: self.started_at.map(Timestamp::whole_second),
            pool: self.pool,
            harness: self.harness,
            experiment: self.experiment,
            ending: state.has_ending().then_some(ending),
            origin: self.origin,
        })
    }

    fn check(&self, state: State, rules: &mut Between<'_>) {
        use State::*;
        rules.refuse_if(!state.is_set_by_bridge(), ["state"], "must be a state that a bridge sets");
        let needs_a_result = matches!(state, NoResult | Unfinished | Blocked | WaitingOnForge);
        rules.refuse_if(self.kind == RunKind::Command && needs_a_result, ["state"], "is not a state of a command run");

        if state == Running {
            let lacks_session = self.session.is_none() && self.kind != RunKind::Command;
            rules.refuse_if(lacks_session, ["sessionId", "kind"], "is required for running");
            rules.refuse_if(self.started_at.is_none(), ["startedAt"], "is required for running");
        }
        if state.has_ending() {
            rules.refuse_if(ends_before_start(self.started_at, self.ended_at), ["endedAt"], NOT_BEFORE_START);
        }
        if state == Stopped && self.ended_at.is_none() {
            rules.refuse_if(ends_before_start(self.started_at, self.at), ["at", "endedAt"], NOT_BEFORE_START);
        }
        if state.is_outcome() {
            rules.refuse_if(self.ended_at.is_none(), ["endedAt"], "is required for an outcome");
            rules.refuse_if(self.output.is_none(), ["output"], "is required for an outcome, though it may be empty");
            check_outcome(&self.outcome, rules);
            check_outcome_fits(state, &self.outcome, rules);
        }
    }
}

/// What holds for every outcome.
pub(super) fn check_outcome(outcome: &Outcome, rules: &mut Between<'_>) {
    let exited = outcome.exit_code.is_some();
    rules.refuse_if(exited && outcome.failure_reason.is_some(), ["failureReason"], "is refused with an exit code");
    rules.refuse_if(!exited && outcome.has_result.is_some(), ["hasResult", "exitCode"], "needs an exit code");
    if outcome.has_result != Some(true) {
        rules.refuse_if(outcome.result_status.is_some(), ["resultStatus", "hasResult"], "needs hasResult: true");
        rules.refuse_if(outcome.result_reason.is_some(), ["resultReason", "hasResult"], "needs hasResult: true");
    }
}

/// What holds for an outcome of one state.
fn check_outcome_fits(state: State, outcome: &Outcome, rules: &mut Between<'_>) {
    let Outcome { exit_code, has_result, result_status, .. } = *outcome;
    let clean_exit = exit_code == Some(ExitCode::SUCCESS);
    let mut needs =
        |holds: bool, field, what: &str| rules.refuse_if(!holds, [field], format_args!("must be {what} for {state}"));
    let mut needs_result = |status: ResultStatus, what| {
        needs(clean_exit, "exitCode", "0");
        needs(has_result != Some(false), "hasResult", "true or null");
        needs(result_status.is_none_or(|given| given == status), "resultStatus", what);
    };

    match state {
        State::Succeeded => needs_result(ResultStatus::Finished, "finished or null"),
        State::Unfinished => needs_result(ResultStatus::Unfinished, "unfinished or null"),
        State::Blocked => needs_result(ResultStatus::Blocked, "blocked or null"),
        State::WaitingOnForge => needs_result(ResultStatus::Waiting, "waiting or null"),
        State::NoResult => {
            needs(clean_exit, "exitCode", "0");
            needs(has_result == Some(false), "hasResult", "false");
            needs(result_status.is_none(), "resultStatus", "null");
        }
        // Any result is fine: a worker can print one and then exit with an error.
        State::Failed => needs(exit_code.is_some() && !clean_exit, "exitCode", "an integer other than 0"),
        State::NotStarted => {
            needs(exit_code.is_none(), "exitCode", "null");
            needs(has_result.is_none(), "hasResult", "null");
            needs(result_status.is_none(), "resultStatus", "null");
            needs(outcome.failure_reason.is_some(), "failureReason", "given");
        }
        // It keeps the fault that the bridge would have resumed: that of `failed`, `no-result` or `unfinished`.
        State::GaveUp => match has_result {
            _ if !clean_exit => needs(exit_code.is_some(), "exitCode", "given"),
            None => needs(false, "hasResult", "given with exit code 0"),
            Some(false) => needs(result_status.is_none(), "resultStatus", "null"),
            Some(true) => needs(result_status == Some(ResultStatus::Unfinished), "resultStatus", "unfinished"),
        },
        _ => {}
    }
}
