//! The launch of a session that a person drives.

use schemars::JsonSchema;

use super::fields::{read_one_of, read_subject};
use crate::{
    body::{self, ReportError},
    record::Harness,
    value::{BridgeId, Purpose, Reason, RuleId, State, Subject, Timestamp, WorkRequestId},
};

/// An interactive session was launched, or could not be.
#[derive(Debug, Clone, PartialEq, Eq, JsonSchema)]
#[schemars(with = "Keys")]
#[non_exhaustive]
pub struct InteractiveReport {
    /// The card or other subject.
    pub subject: Subject,
    /// What the session is for, in free text.
    pub work_kind: Purpose,
    /// The bridge that launched it; `None` where the host did.
    pub bridge: Option<BridgeId>,
    /// The host's work request.
    pub work_request: Option<WorkRequestId>,
    /// The rule that opened the request.
    pub rule: Option<RuleId>,
    /// What runs the session.
    pub harness: Harness,
    /// When and why the launch failed; `None` where the session runs.
    pub failure: Option<(Timestamp, Reason)>,
}

/// The keys of an interactive report's body. `not-started` needs a `failureReason`, and `running` may have none.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", inline)]
#[expect(dead_code, reason = "it only describes the body")]
struct Keys {
    bridge_id: BridgeId,
    #[schemars(extend("enum" = ["running", "not-started"]))]
    state: String,
    at: Timestamp,
    #[schemars(flatten)]
    subject: Subject,
    work_kind: Purpose,
    work_request_id: Option<WorkRequestId>,
    rule_id: Option<RuleId>,
    #[schemars(flatten)]
    harness: Harness,
    failure_reason: Option<Reason>,
}

impl InteractiveReport {
    /// The report of a running session that the host launched on a card or any other subject.
    pub fn about(subject: Subject, work_kind: Purpose) -> Self {
        let harness = Harness::default();
        Self { subject, work_kind, bridge: None, work_request: None, rule: None, harness, failure: None }
    }

    /// Reads the body of `PUT /api/projects/{handle}/interactive-runs/{sessionId}`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let subject = read_subject(report);
            let bridge = report.required("bridgeId");
            let at = report.required("at");
            let work_kind = report.required("workKind");
            let work_request = report.unless_empty("workRequestId");
            let rule = report.optional("ruleId");
            let harness = Harness::read_from(report);
            let failure_reason = report.unless_blank("failureReason");
            let state = read_one_of(&report.required_field("state")?, [State::Running, State::NotStarted])?;

            let has_failed = state == State::NotStarted;
            report.between_fields(|rules| {
                let is_broken = failure_reason.is_some() != has_failed;
                rules.refuse_if(is_broken, ["failureReason"], "is required for not-started, and refused for running");
            });

            let failure = match failure_reason {
                Some(reason) => Some((at?, reason)),
                None => None,
            };
            Some(Self { subject: subject?, work_kind: work_kind?, bridge, work_request, rule, harness, failure })
        })
    }
}
