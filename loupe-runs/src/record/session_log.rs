//! The log of an agent's session: the prompts that its telemetry has reported, and the stretches that other runs have
//! recorded.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::value::{Cause, HarnessSessionId, LabelValue, ProjectId, RunKey, SessionId, Timestamp};

/// One session of an agent. Telemetry and every other source of the session's requests both write this record, so its
/// version decides any race between them.
///
/// The sweep keeps it: an import can come years after the telemetry of the same session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SessionLog {
    pub(crate) project: ProjectId,
    pub(crate) session: SessionId,
    /// The person who first sent its telemetry, unless that came with a team's shared token.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) sender: Option<LabelValue>,
    /// Set where this session is a subagent: the session that started it. A subagent has no prompts of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) parent: Option<HarnessSessionId>,
    /// The session's prompts, in the order of their times.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) prompts: Vec<Prompt>,
    /// The claims of other runs on the session, in the order of their starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) claims: Vec<Claim>,
    /// When a run with a claim last changed that claim or what it has spent, on the server's clock.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) last_claimed_at: Option<Timestamp>,
}

/// A prompt that telemetry has reported.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Prompt {
    /// The key of its run.
    pub(crate) key: RunKey,
    /// When it began. While its start is [unseen](PromptStart::Unseen), this is the time of its first event.
    pub(crate) at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) start: PromptStart,
    /// Whether its events name it by an id, of which `key` is a hash. Otherwise their times assign them to it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) has_id: bool,
    /// The key that an import would give it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) import_key: Option<RunKey>,
    /// Set only on a continuation: the key of the earlier prompt, whose run gets the continuation's requests.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) joins: Option<RunKey>,
    /// Whether a [`Claim`] covers it, so that it has no run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_claimed: bool,
}

/// What is known of how a [`Prompt`] began.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PromptStart {
    /// The event of the prompt itself has arrived.
    #[default]
    Seen,
    /// Only requests of the prompt have arrived.
    Unseen,
    /// It is a command such as `/compact`, which continues the prompt before it.
    Continuation,
}

/// A stretch of a session that an import, a wrapper or a bridge has recorded. Those know more than telemetry does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Claim {
    /// The key of the run that has recorded it.
    pub(crate) key: RunKey,
    pub(crate) from: Timestamp,
    /// The end of the stretch; `None` while that run is open.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) until: Option<Timestamp>,
    /// The person who has reported that run, unless it came with a team's shared token.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) by: Option<LabelValue>,
}

/// What a run that is made of telemetry needs in order to close.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LastHeard {
    /// When the run's latest request or failure arrived, on the server's clock.
    pub(crate) at: Timestamp,
    /// The run's latest failed request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) failure: Option<FailedRequest>,
}

/// A request to the model's API that ended in an error.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FailedRequest {
    pub(crate) at: Timestamp,
    pub(crate) cause: Cause,
}
