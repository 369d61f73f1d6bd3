//! A bridge's answer to a command.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    body::{self, Fault, Json, ReportError},
    record::CommandState,
    value::Reason,
};

/// Whether a bridge carried a command out, and what it has to say.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandAnswer {
    #[schemars(extend("enum" = ["done", "refused"]), with = "String")]
    pub(crate) state: CommandState,
    pub(crate) reason: Option<Reason>,
}

impl CommandAnswer {
    /// The bridge carried the command out.
    pub fn done(reason: Option<Reason>) -> Self {
        Self { state: CommandState::Done, reason }
    }

    /// The bridge would not.
    pub fn refused(reason: Option<Reason>) -> Self {
        Self { state: CommandState::Refused, reason }
    }

    /// Reads the body of `PUT /api/bridges/{bridgeId}/commands/{commandId}`.
    ///
    /// # Errors
    /// The body is not JSON, or has a [`Fault`] in its state or its reason.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::parse(body::or_empty_object(body), |answer| {
            let with_reason = match answer.field("state").and_then(Json::as_str) {
                Some("done") => Self::done,
                Some("refused") => Self::refused,
                _ => return Err(Fault::InvalidState.into()),
            };
            let reason =
                answer.field("reason").map(|reason| reason.as_str().ok_or(Fault::InvalidReason)).transpose()?;
            let reason = reason.filter(|reason| !reason.trim().is_empty()).map(str::parse);
            Ok(with_reason(reason.transpose().map_err(|_| Fault::ReasonTooLong)?))
        })
    }
}
