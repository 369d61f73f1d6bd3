//! The rules between the fields of a state report, for a body and a builder alike.
//!
//! An *outcome* is a closed state that says how the process ended, such as `failed`. `refuse_if` takes the fields that
//! a rule reads, of which the first gets the violation.

use std::fmt;

use super::{Ending, StateReport};
use crate::{
    body::RulesBetweenFields,
    record::{Assignment, Harness, Outcome, Usage, Work},
    report::Origin,
    value::*,
};

/// The fields of a state report, each valid by its own rule, before the rules between them are checked.
///
/// A required field is `None` only if a violation has been noted for it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Draft {
    pub(crate) bridge: Option<BridgeId>,
    pub(crate) state: Option<State>,
    pub(crate) at: Option<Timestamp>,
    pub(crate) subject: Option<Subject>,
    pub(crate) kind: RunKind,
    pub(crate) work: Work,
    pub(crate) title: Option<Title>,
    pub(crate) labels: Labels,
    pub(crate) cause: Option<Cause>,
    pub(crate) continues: Option<RunKey>,
    pub(crate) session: Option<SessionId>,
    pub(crate) started_at: Option<Timestamp>,
    pub(crate) ended_at: Option<Timestamp>,
    pub(crate) output: Option<Output>,
    pub(crate) outcome: Outcome,
    pub(crate) result_fields: Option<ResultFields>,
    pub(crate) usage: Option<Usage>,
    pub(crate) peak_context_tokens: Option<Count>,
    pub(crate) pool: Option<Slug>,
    pub(crate) harness: Harness,
    pub(crate) experiment: Option<Assignment>,
    pub(crate) origin: Origin,
}

pub(crate) const NOT_BEFORE_START: &str = "must not be before startedAt";

impl Draft {
    /// Notes each broken rule between the fields, and returns the report. The report is valid only if no violation was
    /// noted.
    pub(crate) fn finish(mut self, rules: &mut RulesBetweenFields<'_>) -> Option<StateReport> {
        let state = self.state?;
        // A command gives no result, so a flag that was sent all the same is ignored, and breaks no rule.
        if self.kind == RunKind::Command {
            self.outcome.has_result = None;
        }
        self.check(state, rules);
        self.into_report()
    }

    /// The report, with its times cut to the second and without the fields that its state does not carry.
    pub(crate) fn into_report(self) -> Option<StateReport> {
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
            ending: if state.has_ending() { Some(ending) } else { None },
            origin: self.origin,
        })
    }

    fn check(&self, state: State, rules: &mut RulesBetweenFields<'_>) {
        use State::{Blocked, NoResult, Running, Stopped, Unfinished, WaitingOnForge};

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
        // A stop with no end ends at the time of its report, so that must not be before the start either.
        if state == Stopped && self.ended_at.is_none() {
            rules.refuse_if(ends_before_start(self.started_at, self.at), ["at", "endedAt"], NOT_BEFORE_START);
        }
        if state.is_outcome() {
            rules.refuse_if(self.ended_at.is_none(), ["endedAt"], "is required for an outcome");
            rules.refuse_if(self.output.is_none(), ["output"], "is required for an outcome, though it may be empty");
            check_outcome(&self.outcome, rules);
            OutcomeCheck { state, outcome: &self.outcome, rules }.run();
        }
    }
}

/// Checks the rules that hold for an outcome of any state.
pub(crate) fn check_outcome(outcome: &Outcome, rules: &mut RulesBetweenFields<'_>) {
    let has_exit_code = outcome.exit_code.is_some();
    rules.refuse_if(
        has_exit_code && outcome.failure_reason.is_some(),
        ["failureReason"],
        "is refused with an exit code",
    );
    rules.refuse_if(!has_exit_code && outcome.has_result.is_some(), ["hasResult", "exitCode"], "needs an exit code");
    if outcome.has_result != Some(true) {
        rules.refuse_if(outcome.result_status.is_some(), ["resultStatus", "hasResult"], "needs hasResult: true");
        rules.refuse_if(outcome.result_reason.is_some(), ["resultReason", "hasResult"], "needs hasResult: true");
    }
}

/// Whether both times are known, and the end's second is before the start's.
pub(crate) fn ends_before_start(started_at: Option<Timestamp>, ended_at: Option<Timestamp>) -> bool {
    match (started_at, ended_at) {
        (Some(start), Some(end)) => end.whole_second() < start.whole_second(),
        _ => false,
    }
}

/// Checks that an outcome has the exit code and the result that its state needs.
struct OutcomeCheck<'a, 'v> {
    state: State,
    outcome: &'a Outcome,
    rules: &'a mut RulesBetweenFields<'v>,
}

impl OutcomeCheck<'_, '_> {
    fn run(mut self) {
        let Outcome { exit_code, has_result, result_status, failure_reason, .. } = self.outcome;
        let exited_with_0 = *exit_code == Some(ExitCode::SUCCESS);

        match self.state {
            State::Succeeded => self.require_result(ResultStatus::Finished),
            State::Unfinished => self.require_result(ResultStatus::Unfinished),
            State::Blocked => self.require_result(ResultStatus::Blocked),
            State::WaitingOnForge => self.require_result(ResultStatus::Waiting),
            State::NoResult => {
                self.require("exitCode", "0", exited_with_0);
                self.require("hasResult", "false", *has_result == Some(false));
                self.require("resultStatus", "null", result_status.is_none());
            }
            // Any result is fine, since a worker can print one and then exit with an error.
            State::Failed => self.require("exitCode", "an integer other than 0", exit_code.is_some() && !exited_with_0),
            State::NotStarted => {
                self.require("exitCode", "null", exit_code.is_none());
                self.require("hasResult", "null", has_result.is_none());
                self.require("resultStatus", "null", result_status.is_none());
                self.require("failureReason", "given", failure_reason.is_some());
            }
            // `gave-up` has the outcome that the bridge would have resumed: `failed`, `no-result` or `unfinished`.
            State::GaveUp if !exited_with_0 => self.require("exitCode", "given", exit_code.is_some()),
            State::GaveUp => match has_result {
                None => self.require("hasResult", "given with exit code 0", has_result.is_some()),
                Some(false) => self.require("resultStatus", "null", result_status.is_none()),
                Some(true) => {
                    self.require("resultStatus", "unfinished", *result_status == Some(ResultStatus::Unfinished))
                }
            },
            _ => {}
        }
    }

    /// Requires the exit code 0, and a result that has `status` if it has any.
    fn require_result(&mut self, status: ResultStatus) {
        let Outcome { exit_code, has_result, result_status, .. } = *self.outcome;
        let has_fitting_status = result_status.is_none() || result_status == Some(status);
        self.require("exitCode", "0", exit_code == Some(ExitCode::SUCCESS));
        self.require("hasResult", "true or null", has_result != Some(false));
        self.require("resultStatus", format_args!("{status} or null"), has_fitting_status);
    }

    /// Notes that `field` must be as `expected` in this state, unless it is.
    fn require(&mut self, field: &str, expected: impl fmt::Display, is_as_expected: bool) {
        self.rules.refuse_if(!is_as_expected, [field], format_args!("must be {expected} for {}", self.state));
    }
}
