//! The events that an agent sends about itself while it works.

use uuid::Uuid;

use crate::{
    record::Request,
    value::{BridgeId, Cause, HarnessSessionId, Labels, RunKey, Slug, Timestamp},
};

/// One event of an agent's own telemetry, in a form that is the same for all agents. It holds no prompt and no output.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TelemetryEvent {
    /// The agent, such as `claude-code`.
    pub harness: Slug,
    /// The agent's id of its session.
    pub session: HarnessSessionId,
    /// When it happened, to the millisecond.
    pub at: Timestamp,
    /// What happened.
    pub kind: TelemetryKind,
    /// The agent's id of the prompt that the event is part of. Without an id, the event belongs to the latest earlier
    /// prompt that has no id either.
    pub prompt: Option<String>,
    /// The labels that its run gets, such as `user` and `host`.
    pub labels: Labels,
}

/// What a [`TelemetryEvent`] reports.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum TelemetryKind {
    /// A prompt begins, and with it a run.
    Prompt {
        /// The key that an [import](super::ImportedRun) would give that run, if the event has it.
        import_key: Option<RunKey>,
    },
    /// The event's [prompt](TelemetryEvent::prompt) is only a command, such as one that compacts the conversation. Its
    /// requests belong to the prompt before it.
    Continuation,
    /// A request was paid for. Its `seq` is ignored. A repeat is recognised by its `id`, or without one by its time,
    /// model and tokens.
    Request(Request),
    /// A request failed. The run has failed if no request follows.
    Failure(Cause),
    /// The event's session is a subagent of the session named here, to whose prompts its requests belong.
    SubagentOf(HarnessSessionId),
}

impl TelemetryEvent {
    /// The bridge of every run that is made of telemetry.
    pub const BRIDGE: BridgeId = BridgeId::from_uuid(Uuid::from_u128(0x1a90_47ed_0000_8000_8000_0000_0000_0002));

    /// An event with no labels, which names no prompt.
    pub fn new(harness: Slug, session: HarnessSessionId, at: Timestamp, kind: TelemetryKind) -> Self {
        Self { harness, session, at, kind, prompt: None, labels: Labels::new() }
    }
}
