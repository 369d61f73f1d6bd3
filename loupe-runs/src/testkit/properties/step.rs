//! The things that can happen to a store, in terms that both the service and the oracle can take.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::value::Timestamp;

/// A day, in seconds.
pub(super) const DAY: i64 = 86_400;

/// The Unix second at which every case begins.
pub(super) const START: i64 = 1_790_000_000;

/// The states of an open run, in order of rank.
pub(super) const OPEN_STATES: [&str; 5] = ["queued", "resumed", "preparing", "running", "stopping"];
pub(super) const OUTCOMES: [&str; 8] =
    ["succeeded", "failed", "no-result", "unfinished", "blocked", "waiting-on-forge", "gave-up", "not-started"];
/// The states that a bridge reports to close a run without an outcome.
pub(super) const OTHER_CLOSED_STATES: [&str; 5] = ["stopped", "dropped", "replaced", "skipped", "waiting-for-person"];

pub(super) const PROJECTS: [Id; 3] = [0, 1, 2];

/// The id of an account, a project, a bridge, a run, a session or a card. Ids are small, so that they often collide.
pub(super) type Id = u16;

/// What identifies a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct RunIdentity {
    pub(super) project: Id,
    pub(super) bridge: Id,
    pub(super) key: Id,
}

impl RunIdentity {
    pub(super) fn bridge_identity(self) -> BridgeIdentity {
        BridgeIdentity { account: owner_of(self.project), id: self.bridge }
    }
}

/// What identifies a bridge. Two accounts may each have a bridge with the same id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BridgeIdentity {
    pub(super) account: Id,
    pub(super) id: Id,
}

/// One call of the service, with its body as a bridge would send it, or a move of the clock.
///
/// The last three are passes. They close the runs of quiet bridges, remove the detail of old runs, and copy changed
/// runs into the view.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Step {
    Report { run: RunIdentity, body: Value },
    Inventory { bridge: BridgeIdentity, body: Value },
    Heartbeat { bridge: BridgeIdentity },
    SessionUsage { project: Id, session: Id, body: Value },
    ToolCalls { project: Id, key: Id, body: Value },
    SetFlags { heartbeat_seconds: i64, retention_days: i64 },
    Wait { seconds: i64 },
    TimeOut,
    Sweep,
    Fold,
}

impl Step {
    /// The inventory of a bridge that holds these runs in these states.
    pub(super) fn inventory<'a>(
        bridge: BridgeIdentity,
        runs: impl IntoIterator<Item = (RunIdentity, &'a str)>,
    ) -> Self {
        let mut entries = Vec::new();
        for (run, state) in runs {
            entries.push(json!({ "projectId": uuid(run.project), "runId": uuid(run.key), "state": state }));
        }
        Self::Inventory { bridge, body: json!({ "runs": entries }) }
    }

    /// Sets a field of a report's body. Any other step stays as it is.
    pub(super) fn with_field(mut self, field: &str, value: Value) -> Self {
        if let Self::Report { body, .. } = &mut self {
            body[field] = value;
        }
        self
    }
}

/// The account that owns a project. The projects 0 and 1 have the same owner.
pub(super) fn owner_of(project: Id) -> Id {
    project / 2
}

/// The UUID by which the service knows `id`.
pub(super) fn uuid(id: Id) -> Uuid {
    Uuid::from_u128(u128::from(id) + 1)
}

/// A Unix second, as the API writes a time.
pub(super) fn json_time(second: i64) -> Value {
    json!(Timestamp::from_unix_seconds(second))
}
