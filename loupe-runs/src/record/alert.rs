//! The alerts and digests that are queued for a receiver.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Event, is_default};
use crate::value::{ProjectId, Timestamp};

/// An alert that waits for one receiver, stored as its event. It holds no text of a run, since the run may be deleted
/// meanwhile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct QueuedAlert {
    pub(crate) receiver: Uuid,
    #[serde(with = "super::serde_forms::json_text")]
    pub(crate) event: Event,
    pub(crate) raised_at: Timestamp,
    pub(crate) leased_until: Timestamp,
    /// Whether the alert is about what the closed run cost, and not about how it ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_of_cost: bool,
}

/// The latest week for which a project's digest, its comparison with the week before, was queued for one receiver.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LastDigest {
    pub(crate) project: ProjectId,
    pub(crate) receiver: Uuid,
    pub(crate) week_start: Timestamp,
}
