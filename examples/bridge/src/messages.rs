//! What the bridge and the server say to each other. This is the whole protocol that a bridge needs.

use std::time::SystemTime;

use loupe_runs::value::{BridgeId, CardNumber, CommandId, ProjectId, RunKey, Slug, State, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Options, client::Request, identity::Identity};

/// The one run that this bridge holds.
pub(crate) struct Run {
    pub(crate) key: RunKey,
    pub(crate) state: State,
    pub(crate) started_at: Option<Timestamp>,
    bridge: BridgeId,
    bridge_name: String,
    project: ProjectId,
    card: CardNumber,
    work_kind: Slug,
}

/// The answer to a heartbeat.
#[derive(Deserialize)]
pub(crate) struct Orders {
    pub(crate) paused: bool,
    pub(crate) commands: Vec<Command>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Command {
    pub(crate) command_id: CommandId,
    pub(crate) kind: String,
    pub(crate) run_key: Option<RunKey>,
}

const POOL: &str = "default";

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

impl Run {
    pub(crate) fn queued(bridge: &Identity, options: &Options) -> Self {
        Self {
            key: RunKey::random(),
            state: State::Queued,
            started_at: None,
            bridge: bridge.id,
            bridge_name: bridge.name.clone(),
            project: options.project,
            card: options.card,
            work_kind: options.work_kind.clone(),
        }
    }

    /// The report of its state, with the fields of `body` that only this state has.
    pub(crate) fn report(&self, mut body: Value) -> Request {
        // The server refuses an end before the start, and the clock may have been set back.
        let at = self.started_at.map_or_else(now, |start| start.max(now()));
        // There is no board to ask for the card's id, so its number gives one.
        let card_id = Uuid::new_v5(&self.project.to_uuid(), self.card.to_string().as_bytes());
        for (field, value) in [
            ("bridgeId", json!(self.bridge)),
            ("state", json!(self.state)),
            ("at", json!(at)),
            ("kind", json!("command")),
            ("subjectType", json!("card")),
            ("subjectId", json!(card_id)),
            ("cardNumber", json!(self.card)),
            ("workKind", json!(self.work_kind)),
            ("workerPool", json!(POOL)),
            ("startedAt", json!(self.started_at)),
            ("endedAt", json!(self.state.is_closed().then_some(at))),
        ] {
            body[field] = value;
        }
        let path = format!("projects/{}/worker-runs/{}", self.project, self.key);
        Request { name: format!("the report of `{}`", self.state), path, body }
    }

    /// Every other open run of this bridge becomes lost.
    pub(crate) fn inventory(&self) -> Request {
        let body = json!({ "runs": [{ "runId": self.key, "projectId": self.project, "state": self.state }] });
        Request { name: "the inventory".into(), path: format!("bridges/{}/runs", self.bridge), body }
    }

    pub(crate) fn heartbeat(&self, paused: bool) -> Request {
        let queued = u8::from(self.state == State::Queued);
        let in_use = u8::from(self.state.is_open()) - queued;
        let body = json!({
            "projects": [self.project],
            "cliVersion": env!("CARGO_PKG_VERSION"),
            "name": self.bridge_name,
            "paused": paused,
            "capabilities": ["commands"],
            "workerPools": [{ "name": POOL, "size": 1, "inUse": in_use, "queued": queued }],
        });
        Request { name: "the heartbeat".into(), path: format!("bridges/{}/heartbeat", self.bridge), body }
    }

    pub(crate) fn answer(&self, command: CommandId, refusal: Option<&str>) -> Request {
        let body = json!({ "state": if refusal.is_some() { "refused" } else { "done" }, "reason": refusal });
        let path = format!("bridges/{}/commands/{command}", self.bridge);
        Request { name: "the answer to a command".into(), path, body }
    }
}
