//! The parts of a worker's structured result.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{InvalidValue, inline_schema, named_enum, without_nul};

named_enum! {
    /// What a worker says of its own work.
    pub enum ResultStatus {
        /// The work is done.
        Finished = "finished",
        /// The worker cannot go on without a person.
        Blocked = "blocked",
        /// Work remains.
        Unfinished = "unfinished",
        /// The work waits on the forge.
        Waiting = "waiting",
    }
}

named_enum! {
    /// Why a run ended as it did, as the worker's result says.
    pub enum ResultReason {
        /// The work is done.
        Done = "done",
        /// The card left its column.
        CardLeft = "card-left",
        /// Checks are still running.
        WaitingChecks = "waiting-checks",
        /// The pull request has no approval.
        NotApproved = "not-approved",
        /// The approval is older than the last change.
        ApprovalStale = "approval-stale",
        /// The pull request rests on another.
        Stacked = "stacked",
        /// The branch conflicts with its base.
        Conflicting = "conflicting",
        /// The branch is up to date.
        NotBehind = "not-behind",
        /// The card has no design.
        NoDesign = "no-design",
        /// A pull request is open already.
        OpenPullRequest = "open-pull-request",
        /// The card has no pull request.
        NoPullRequest = "no-pull-request",
        /// A tool that the work needs is missing.
        ToolUnavailable = "tool-unavailable",
        /// The worktree could not be made.
        WorktreeFailed = "worktree-failed",
        /// The forge refused the merge.
        MergeRefused = "merge-refused",
        /// A person must decide.
        NeedsPerson = "needs-person",
        /// Work remains.
        WorkRemains = "work-remains",
        /// There was nothing to build.
        NothingToBuild = "nothing-to-build",
        /// The work was delivered and needed no code.
        DeliveredWithoutCode = "delivered-without-code",
        /// A code that this release does not know.
        Other = "other",
    }
}

/// The optional fields of a structured result: a JSON object whose compact form has at most 4000 bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct ResultFields(String);

inline_schema!(ResultFields, { "type": "object" });

impl ResultFields {
    const MAX_BYTES: usize = 4000;
    const RULE: &str = "must be a JSON object of at most 4000 bytes";
}

impl TryFrom<Value> for ResultFields {
    type Error = InvalidValue;

    fn try_from(fields: Value) -> Result<Self, InvalidValue> {
        let text = fields.to_string();
        if text.len() > Self::MAX_BYTES {
            return Err(InvalidValue::new(Self::RULE));
        }
        // Reading the text back also refuses a nesting that is too deep to be read later.
        let object: Map<_, _> = serde_json::from_str(&text).map_err(|_| InvalidValue::new(Self::RULE))?;
        Ok(Self(replace_nul(object.into()).to_string()))
    }
}

impl From<ResultFields> for Value {
    fn from(fields: ResultFields) -> Self {
        serde_json::from_str(&fields.0).unwrap_or_default()
    }
}

/// Replaces each NUL in the keys and the strings of `value`, at any depth.
fn replace_nul(value: Value) -> Value {
    match value {
        Value::String(text) => without_nul(text).into(),
        Value::Array(items) => items.into_iter().map(replace_nul).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (without_nul(key), replace_nul(value))).collect()
        }
        other => other,
    }
}
