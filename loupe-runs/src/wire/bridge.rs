//! Bridges, their commands and the host's events as JSON.

use serde_json::{Value, json};

use super::{merged, run::work};
use crate::{
    query::BridgeStatus,
    record::{Command, Event, EventBody, EventType, HostSample, WorkerPool},
    value::Slug,
};

impl BridgeStatus {
    /// The bridge as `GET …/bridges` shows it.
    pub fn to_json(&self) -> Value {
        let bridge = &self.bridge;
        json!({
            "bridgeId": bridge.id,
            "name": bridge.name,
            "cliVersion": bridge.cli_version,
            "lastSeenAt": bridge.last_seen_at,
            "live": self.live,
            "pauseRequested": bridge.pause_requested,
            "paused": bridge.paused,
            "capabilities": bridge.capabilities,
            "workerPools": pools(&bridge.pools),
        })
    }
}

impl Command {
    /// The command as a bridge must receive it. A bridge drops one of any other shape without a word.
    pub fn to_json(&self) -> Value {
        let own = json!({
            "type": EventType::Command,
            "projectId": self.project,
            "subject": { "type": "bridge-command", "id": self.id },
            "commandId": self.id,
            "kind": self.kind,
            "bridgeId": self.bridge,
            "runId": self.run,
            "runKey": self.run_key,
            "sessionId": self.session,
            "workRequestId": self.work.request,
            // An interactive run's is free text, which the bridge would refuse.
            "workKind": self.work.kind.as_deref().and_then(|kind| kind.parse::<Slug>().ok()),
            "harness": self.harness.name,
            "account": self.harness.account,
            "runModel": self.harness.model,
            "startedAt": self.started_at,
            "endedAt": self.ended_at,
            "expiresAt": self.expires_at,
            "cause": "person",
        });
        merged([work(&self.work), own])
    }

    /// The command as its run shows it.
    pub(super) fn to_status_json(&self) -> Value {
        json!({
            "commandId": self.id,
            "kind": self.kind,
            "state": self.state,
            "reason": self.reason,
            "requestedAt": self.requested_at,
            "expiresAt": self.expires_at,
            "settledAt": self.settled_at,
        })
    }
}

impl Event {
    /// The event as a webhook receives it.
    pub fn to_json(&self) -> Value {
        let body = match &self.body {
            EventBody::FixOpened { run, card, work_request } => {
                json!({ "runId": run, "cardId": card, "workRequestId": work_request })
            }
            EventBody::RunClosed { run, state, subject } => {
                json!({ "runId": run, "state": state, "subjectType": subject.kind(), "subjectId": subject.id() })
            }
            EventBody::Command(command) => command.to_json(),
            EventBody::CardHeld { card, actor } | EventBody::CardReleased { card, actor } => {
                json!({ "subject": { "type": "card", "id": card }, "actor": actor })
            }
            EventBody::BudgetWarning(status) | EventBody::BudgetExceeded(status) => status.to_json(),
        };
        merged([json!({ "id": self.id, "type": self.body.event_type(), "projectId": self.project }), body])
    }
}

pub(super) fn pools(pools: &[WorkerPool]) -> Value {
    let pool = |pool: &WorkerPool| json!({ "name": pool.name, "size": pool.size, "inUse": pool.in_use, "queued": pool.queued });
    pools.iter().map(pool).collect()
}

pub(super) fn sample(sample: &HostSample) -> Value {
    json!({
        "sampledAt": sample.sampled_at,
        "cpuPct": sample.cpu_pct,
        "memUsed": sample.mem_used,
        "memTotal": sample.mem_total,
        "swapUsed": sample.swap_used,
        "batteryPct": sample.battery_pct,
        "onAc": sample.on_ac,
    })
}
