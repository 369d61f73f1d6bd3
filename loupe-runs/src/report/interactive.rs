//! The launch of a session that a person drives.

use super::{ReportError, parts, read};
use crate::{
    record::Harness,
    value::{BridgeId, CardNumber, Purpose, Reason, RuleId, State, Subject, SubjectId, Timestamp, WorkRequestId},
};

/// An interactive session was launched, or could not be.
#[derive(Debug, Clone, PartialEq, Eq)]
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

impl InteractiveReport {
    /// A session that the host launched on a card, and that runs.
    pub fn new(card: SubjectId, card_number: CardNumber, work_kind: Purpose) -> Self {
        Self::about(Subject::card(card, card_number), work_kind)
    }

    /// A session that the host launched on any subject, and that runs.
    pub fn about(subject: Subject, work_kind: Purpose) -> Self {
        let harness = Harness::default();
        Self { subject, work_kind, bridge: None, work_request: None, rule: None, harness, failure: None }
    }

    /// Reads the body of `PUT /api/projects/{handle}/interactive-runs/{sessionId}`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        read::body(body, |report| {
            let subject = parts::subject(report);
            let (bridge, at, work_kind) =
                (report.required("bridgeId"), report.required("at"), report.required("workKind"));
            let (work_request, rule) = (report.unless_empty("workRequestId"), report.optional("ruleId"));
            let (harness, reason) = (parts::harness(report), report.unless_blank("failureReason"));
            let state =
                parts::one_of(&report.required_field("state")?, [State::Running, State::NotStarted].into_iter())?;
            report.between_fields(|rules| {
                let fits = reason.is_some() == (state == State::NotStarted);
                rules.refuse_if(!fits, ["failureReason"], "is required for not-started, and refused for running");
            });
            let launch = Self::about(subject?, work_kind?);
            Some(Self { bridge, work_request, rule, harness, failure: at.zip(reason), ..launch })
        })
    }
}
