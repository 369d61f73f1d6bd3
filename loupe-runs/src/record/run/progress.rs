//! How far a run has got.

use serde::{Deserialize, Serialize};

use crate::{
    record::{Identity, Payment, Usage, is_default},
    value::{Count, Timestamp, Title},
};

/// The latest progress of a run that its bridge has not closed. It changes every few seconds, so it is a small record
/// of its own, in no index.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub(crate) of: Identity,
    /// The `seq` of the latest progress report.
    pub(crate) seq: Count,
    /// When that report arrived, on the server's clock.
    pub(crate) at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) usage: Option<Usage>,
    /// What the usage has grown by, and when.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) payments: Vec<Payment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) peak_context_tokens: Option<Count>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) activity: Option<Title>,
}
