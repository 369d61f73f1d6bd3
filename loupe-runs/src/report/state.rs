//! The report of one state of one run.

use super::{
    ReportError, Violations, parts,
    read::{self, Between, Node, Read},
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
    pub(crate) output: Option<Text<4000>>,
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
            check_unstored_fields(report);
            let draft = read_draft(report);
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
        /// The bridge's id of the run that this one resumes.
        continues(RunKey) => continues;
        /// The worker's session. `running` needs it, except on a command run.
        session(SessionId) => session;
        /// When the process started. `running` needs it.
        started_at(Timestamp) => started_at;
        /// When the process ended. An outcome needs it.
        ended_at(Timestamp) => ended_at;
        /// What the process printed. An outcome needs it, though it may be empty.
        output(Text<4000>) => output;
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
        failure_reason(Trimmed<1000>) => outcome.failure_reason;
        /// Why the bridge did not resume a run that did not finish.
        resume_skipped(Text<50>) => outcome.resume_skipped;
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

fn read_draft(report: &Node<'_>) -> Draft {
    let bridge_states = State::ALL.iter().copied().filter(|state| state.is_set_by_bridge());
    let kind =
        report.field("kind").and_then(|kind| parts::one_of(&kind, [RunKind::Worker, RunKind::Command].into_iter()));
    let kind = kind.unwrap_or_default();
    Draft {
        bridge: report.required("bridgeId"),
        state: report.required_field("state").and_then(|state| parts::one_of(&state, bridge_states)),
        at: report.required("at"),
        subject: read_subject(report),
        kind,
        work_request: report.unless_empty("workRequestId"),
        work_kind: report.optional("workKind"),
        rule: report.optional("ruleId"),
        continues: report.unless_empty("continues"),
        session: report.unless_empty("sessionId"),
        started_at: report.optional("startedAt"),
        ended_at: report.optional("endedAt"),
        output: report.optional("output"),
        outcome: Outcome {
            exit_code: report.optional("exitCode"),
            has_result: if kind == RunKind::Command { None } else { report.optional("hasResult") },
            result_status: report.optional("resultStatus"),
            result_reason: report.unless_empty("resultReason"),
            result_fields: report.optional("resultFields"),
            failure_reason: report.unless_blank("failureReason"),
            resume_skipped: report.optional("resumeSkipped"),
        },
        usage: report.optional("usage"),
        peak_context_tokens: report.optional("peakContextTokens"),
        pool: report.optional("workerPool"),
        harness: parts::harness(report),
        experiment: read_experiment(report),
    }
}

fn read_subject(report: &Node<'_>) -> Option<Subject> {
    let (kind, id) = (report.required("subjectType"), report.required::<SubjectId>("subjectId"));
    let number = match report.field("cardNumber") {
        Some(number) => Some(CardNumber::read(&number)?),
        None => None,
    };
    // The rule on the number does not read the id, so it is checked even where the id is broken.
    let subject = Subject::new(kind?, id.unwrap_or(uuid::Uuid::nil().into()), number);
    subject.map_or_else(|rule| report.refuse_field("cardNumber", rule), Some)
}

fn read_experiment(report: &Node<'_>) -> Option<Assignment> {
    let (name, variant) = (report.optional::<Label>("experiment"), report.optional::<Label>("variant"));
    let requested_model = report.optional::<ModelName>("requestedModel");
    let switched_from = report.optional::<Label>("switchedFrom");

    let lacks = |field| report.field(field).is_none();
    for (broken, field, rule) in [
        (name.is_some() && lacks("variant"), "variant", "is required with an experiment"),
        (variant.is_some() && lacks("experiment"), "experiment", "is required with a variant"),
        (requested_model.is_some() && lacks("experiment"), "requestedModel", "needs an experiment"),
        (switched_from.is_some() && lacks("experiment"), "switchedFrom", "needs an experiment"),
    ] {
        if broken {
            report.refuse_field::<()>(field, rule);
        }
    }
    Some(Assignment { name: name?, variant: variant?, requested_model, switched_from })
}

fn check_unstored_fields(report: &Node<'_>) {
    report.optional::<Text<100>>("askId");
    report.unless_empty::<RunKey>("replacedBy");
    if let Some(cap) = report.field("maxChain") {
        cap.integer_in(1..=i64::MAX);
    }
    if let Some(reason) = report.field("reason")
        && !matches!(reason.json.as_str(), Some("shutdown" | "rule_dead" | "reload"))
    {
        reason.refuse::<()>("must be one of shutdown, rule_dead, reload");
    }
}

impl Read for ResultReason {
    fn read(node: &Node<'_>) -> Option<Self> {
        Some(Slug::read(node)?.parse().unwrap_or(Self::Other))
    }
}

impl Read for ResultFields {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.accept(node.json.to_value().try_into())
    }
}
