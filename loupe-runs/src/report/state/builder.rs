//! Builds a state report in Rust.

use super::{StateReport, rules::Draft};
use crate::{
    body::{RulesBetweenFields, Violations},
    record::{Assignment, Harness, Usage},
    report::Origin,
    value::*,
};

impl StateReport {
    /// Starts the report that a run of `bridge` about `subject` reached `state`, at the time `at` of the bridge's
    /// clock.
    pub fn builder(bridge: BridgeId, subject: Subject, state: State, at: Timestamp) -> StateReportBuilder {
        let draft = Draft {
            bridge: Some(bridge),
            subject: Some(subject),
            state: Some(state),
            at: Some(at),
            origin: Origin::Rust,
            ..Draft::default()
        };
        StateReportBuilder { draft, has_too_many_labels: false }
    }
}

/// Builds a [`StateReport`]. Each setter has a twin that takes an `Option`, and does nothing with `None`.
///
/// A usage that the report cannot carry is an error. Any other field that its state does not carry is left out.
#[derive(Debug, Clone)]
#[must_use]
pub struct StateReportBuilder {
    draft: Draft,
    has_too_many_labels: bool,
}

/// Declares two setters for each field of the draft: one that takes the value, and a `maybe_` one that takes an
/// `Option`.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident, $maybe:ident($type:ty) => $($field:ident).+;)+) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.draft.$($field).+ = Some($name.into());
            self
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), "), if there is one.")]
        pub fn $maybe(self, $name: Option<$type>) -> Self {
            match $name {
                Some(value) => self.$name(value),
                None => self,
            }
        }
    )+};
}

impl StateReportBuilder {
    setters! {
        /// The kind of work, such as `implement` or `fix`.
        work_kind, maybe_work_kind(Slug) => work.kind;
        /// The host's work request.
        work_request, maybe_work_request(WorkRequestId) => work.request;
        /// The rule that opened the request.
        rule, maybe_rule(RuleId) => work.rule;
        /// What the run is about, in a line.
        title, maybe_title(Title) => title;
        /// Why the run failed or was stopped. Only a closed state carries this.
        cause, maybe_cause(Cause) => cause;
        /// The bridge's id of the run that this one resumes.
        continues, maybe_continues(RunKey) => continues;
        /// The worker's session. `running` needs it, except on a command run.
        session, maybe_session(SessionId) => session;
        /// When the process started. `running` needs it.
        started_at, maybe_started_at(Timestamp) => started_at;
        /// When the process ended. An outcome needs it.
        ended_at, maybe_ended_at(Timestamp) => ended_at;
        /// What the process printed. An outcome needs it, though it may be empty.
        output, maybe_output(Output) => output;
        /// The exit code. Every outcome but `not-started` needs it.
        exit_code, maybe_exit_code(ExitCode) => outcome.exit_code;
        /// Whether the worker gave a structured result.
        has_result, maybe_has_result(bool) => outcome.has_result;
        /// The result's status. It needs `has_result(true)`.
        result_status, maybe_result_status(ResultStatus) => outcome.result_status;
        /// The result's reason. It needs `has_result(true)`.
        result_reason, maybe_result_reason(ResultReason) => outcome.result_reason;
        /// The result's further fields.
        result_fields, maybe_result_fields(ResultFields) => result_fields;
        /// Why the process never started. `not-started` needs it, and no other outcome may have it.
        failure_reason, maybe_failure_reason(Reason) => outcome.failure_reason;
        /// Why the bridge did not resume a run that did not finish.
        resume_skipped, maybe_resume_skipped(SkipReason) => outcome.resume_skipped;
        /// What the worker spent. Only an outcome or `stopped` can carry this, and not that of a command run.
        usage, maybe_usage(Usage) => usage;
        /// The largest context of the main session.
        peak_context_tokens, maybe_peak_context_tokens(Count) => peak_context_tokens;
        /// The worker pool.
        pool, maybe_pool(Slug) => pool;
        /// The harness, such as `claude-code`.
        harness, maybe_harness(Slug) => harness.name;
        /// The harness account.
        account, maybe_account(HarnessAccount) => harness.account;
        /// The model that the harness runs.
        model, maybe_model(ModelName) => harness.model;
        /// The harness's own id of the session.
        harness_session, maybe_harness_session(HarnessSessionId) => harness.session;
        /// The run's place in an experiment.
        experiment, maybe_experiment(Assignment) => experiment;
    }

    /// Sets each field that `harness` has.
    pub fn run_by(mut self, harness: &Harness) -> Self {
        self.draft.harness.update(harness);
        self
    }

    /// Adds labels, which are merged into those that the run has.
    pub fn labels(mut self, labels: &Labels) -> Self {
        for (key, value) in labels.clone() {
            if self.draft.labels.insert(key, value).is_err() {
                self.has_too_many_labels = true;
            }
        }
        self
    }

    /// Makes this the report of a command run, which has no session, result or usage.
    pub fn command_run(mut self) -> Self {
        self.draft.kind = RunKind::Command;
        self
    }

    /// Checks the rules between the fields, and returns the report.
    ///
    /// # Errors
    /// Every rule between fields that the report breaks, with the fields named as in JSON.
    pub fn build(self) -> Result<StateReport, Violations> {
        let mut violations = Violations::default();
        if self.has_too_many_labels {
            violations.add("labels", Labels::RULE);
        }
        if self.draft.usage.is_some() {
            if self.draft.kind == RunKind::Command {
                violations.add("usage", "would be lost, since a command run has none: report a worker's run");
            } else if let Some(state) = self.draft.state
                && !state.has_ending()
            {
                let rule = "would be lost: send it with an outcome or `stopped`, or as progress while the run is open";
                violations.add("usage", rule);
            }
        }
        let report = self.draft.finish(&mut RulesBetweenFields::new(&mut violations));
        violations.into_result(report)
    }
}
