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

    /// The bridge refused to carry the command out.
    pub fn refused(reason: Option<Reason>) -> Self {
        Self { state: CommandState::Refused, reason }
    }

    /// Reads the body of `PUT /api/bridges/{bridgeId}/commands/{commandId}`.
    ///
    /// # Errors
    /// The body is not JSON, or has a [`Fault`] in its state or its reason.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::parse(body::or_empty_object(body), |answer| {
            let state = match answer.field("state").and_then(Json::as_str) {
                Some("done") => CommandState::Done,
                Some("refused") => CommandState::Refused,
                _ => return Err(Fault::InvalidState.into()),
            };
            Ok(Self { state, reason: read_reason(answer)? })
        })
    }
}

/// Reads an answer's reason. A blank one counts as missing.
fn read_reason(answer: &Json<'_>) -> Result<Option<Reason>, Fault> {
    let Some(reason) = answer.field("reason") else { return Ok(None) };
    let text = reason.as_str().ok_or(Fault::InvalidReason)?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    match text.parse() {
        Ok(reason) => Ok(Some(reason)),
        Err(_) => Err(Fault::ReasonTooLong),
    }
}
