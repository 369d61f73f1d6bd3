//! The report of one state of one run.

use super::{
    ReportError, Violations,
    read::{self, Between},
    state_body,
    state_rules::Draft,
};
use crate::{
    record::{Assignment, Harness, Outcome, Usage, Work},
    value::*,
};

/// A bridge says that a run reached a state. Every report describes the work, so any of them can create the run.
///
/// ```
/// use loupe_runs::report::StateReport;
/// use loupe_runs::value::{BridgeId, ExitCode, State, Subject, SubjectId};
///
/// let card = Subject::card(SubjectId::random(), 42.try_into()?);
/// let at = "2026-09-13T10:05:00Z".parse()?;
/// let succeeded = StateReport::builder(BridgeId::random(), card, State::Succeeded, at).work_kind("implement".parse()?);
///
/// let refused = succeeded.clone().exit_code(1.try_into()?).build().unwrap_err();
/// assert_eq!(refused.as_slice().len(), 3); // the wrong exit code, no end, no output
///
/// let report = succeeded.exit_code(ExitCode::SUCCESS).ended_at(at).output("Done.".parse()?).build()?;
/// assert_eq!(report.state(), State::Succeeded);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateReport {
    pub(crate) bridge: BridgeId,
    pub(crate) state: State,
    pub(crate) at: Timestamp,
    pub(crate) kind: RunKind,
    pub(crate) work: Work,
    pub(crate) title: Option<Title>,
    pub(crate) labels: Labels,
    pub(crate) cause: Option<Cause>,
    pub(crate) continues: Option<RunKey>,
    pub(crate) session: Option<SessionId>,
    pub(crate) started_at: Option<Timestamp>,
    pub(crate) pool: Option<Slug>,
    pub(crate) harness: Harness,
    pub(crate) experiment: Option<Assignment>,
    pub(crate) ending: Option<Ending>,
}

/// What an outcome or `stopped` says of the run's end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Ending {
    pub(crate) at: Timestamp,
    pub(crate) outcome: Option<Outcome>,
    pub(crate) output: Option<Output>,
    pub(crate) usage: Option<Usage>,
    pub(crate) peak_context_tokens: Option<Count>,
}

impl StateReport {
    /// Starts the report that a run of `bridge` about `subject` reached `state`, at the time `at` of the bridge's clock.
    pub fn builder(bridge: BridgeId, subject: Subject, state: State, at: Timestamp) -> StateReportBuilder {
        let (bridge, subject, state, at) = (Some(bridge), Some(subject), Some(state), Some(at));
        StateReportBuilder(Draft { bridge, subject, state, at, ..Draft::default() })
    }

    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/{runId}`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        read::body(body, |report| {
            let draft = state_body::draft(report, || report.required("bridgeId"));
            report.between_fields(|rules| draft.finish(rules))
        })
    }

    /// The state that it reports.
    pub fn state(&self) -> State {
        self.state
    }
}

/// Builds a [`StateReport`]. Fields that the state does not carry are dropped.
#[derive(Debug, Clone)]
#[must_use]
pub struct StateReportBuilder(pub(super) Draft);

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($type:ty) => $($field:ident).+;)+) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.0.$($field).+ = Some($name);
            self
        }
    )+};
}

impl StateReportBuilder {
    setters! {
        /// The kind of work, such as `implement` or `fix`.
        work_kind(Slug) => work_kind;
        /// The host's work request.
        work_request(WorkRequestId) => work_request;
        /// The rule that opened the request.
        rule(RuleId) => rule;
        /// What the run is about, in a line.
        title(Title) => title;
        /// Why it failed or was stopped. Only a closed state carries this.
        cause(Cause) => cause;
        /// The bridge's id of the run that this one resumes.
        continues(RunKey) => continues;
        /// The worker's session. `running` needs it, except on a command run.
        session(SessionId) => session;
        /// When the process started. `running` needs it.
        started_at(Timestamp) => started_at;
        /// When the process ended. An outcome needs it.
        ended_at(Timestamp) => ended_at;
        /// What the process printed. An outcome needs it, though it may be empty.
        output(Output) => output;
        /// The exit code. Every outcome but `not-started` needs it.
        exit_code(ExitCode) => outcome.exit_code;
        /// Whether the worker gave a structured result.
        has_result(bool) => outcome.has_result;
        /// The result's status. It needs `has_result(true)`.
        result_status(ResultStatus) => outcome.result_status;
        /// The result's reason. It needs `has_result(true)`.
        result_reason(ResultReason) => outcome.result_reason;
        /// The result's further fields.
        result_fields(ResultFields) => outcome.result_fields;
        /// Why the process never started. `not-started` needs it, and no other outcome may have it.
        failure_reason(Reason) => outcome.failure_reason;
        /// Why the bridge did not resume a run that did not finish.
        resume_skipped(SkipReason) => outcome.resume_skipped;
        /// What the worker spent.
        usage(Usage) => usage;
        /// The largest context of the main session.
        peak_context_tokens(Count) => peak_context_tokens;
        /// The worker pool.
        pool(Slug) => pool;
        /// The harness, such as `claude-code`.
        harness(Slug) => harness.name;
        /// The harness account.
        account(HarnessAccount) => harness.account;
        /// The model that the harness runs.
        model(ModelName) => harness.model;
        /// The harness's own id of the session.
        harness_session(HarnessSessionId) => harness.session;
        /// The run's place in an experiment.
        experiment(Assignment) => experiment;
    }

    /// Adds labels, which are merged into those that the run has.
    pub fn labels(mut self, labels: &Labels) -> Self {
        self.0.labels.merge(labels);
        self
    }

    /// Makes it the report of a command run, which has no session, result or usage.
    pub fn command_run(mut self) -> Self {
        self.0.kind = RunKind::Command;
        self
    }

    /// The report.
    ///
    /// # Errors
    /// Every rule between fields that it breaks, with the fields named as in JSON.
    pub fn build(self) -> Result<StateReport, Violations> {
        let mut violations = Violations::default();
        let report = self.0.finish(&mut Between::new(&mut violations));
        violations.or(report)
    }
}
