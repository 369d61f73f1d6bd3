//! The old forms of a bridge, of its samples and of its commands.

use serde::Deserialize;

use super::parts::{OldHarness, OldWork};
use crate::{record::*, value::*};

#[derive(Deserialize)]
pub(crate) struct OldBridge {
    account: AccountId,
    id: BridgeId,
    name: Option<BridgeName>,
    cli_version: CliVersion,
    #[serde(default)]
    projects: Vec<ProjectId>,
    last_seen_at: Timestamp,
    #[serde(default)]
    pause_requested: bool,
    #[serde(default)]
    paused: bool,
    #[serde(default)]
    capabilities: Vec<Slug>,
    #[serde(default)]
    pools: Vec<OldPool>,
    last_sampled_at: Option<Timestamp>,
    #[serde(default)]
    samples_taken: Count,
}

#[derive(Deserialize)]
struct OldPool {
    name: Slug,
    size: u16,
    in_use: u16,
    queued: u16,
}

impl From<OldPool> for WorkerPool {
    fn from(OldPool { name, size, in_use, queued }: OldPool) -> Self {
        Self { name, size, in_use, queued }
    }
}

impl From<OldBridge> for Record {
    fn from(old: OldBridge) -> Self {
        let bridge = Bridge {
            account: old.account,
            user: None,
            is_unclaimed: true,
            id: old.id,
            name: old.name,
            cli_version: old.cli_version,
            projects: old.projects,
            last_seen_at: old.last_seen_at,
            pause_requested: old.pause_requested,
            paused: old.paused,
            capabilities: old.capabilities,
            pools: old.pools.into_iter().map(WorkerPool::from).collect(),
            last_sampled_at: old.last_sampled_at,
            samples_taken: old.samples_taken,
        };
        bridge.into_record()
    }
}

#[derive(Deserialize)]
pub(crate) struct OldBridgeSample {
    account: AccountId,
    bridge: BridgeId,
    sample: OldSample,
}

#[derive(Deserialize)]
struct OldSample {
    sampled_at: Timestamp,
    #[serde(default)]
    cpu_pct: Vec<Percent>,
    mem_used: Count,
    mem_total: Count,
    swap_used: Count,
    battery_pct: Option<Percent>,
    on_ac: Option<bool>,
}

impl From<OldBridgeSample> for Record {
    fn from(old: OldBridgeSample) -> Self {
        let OldSample { sampled_at, cpu_pct, mem_used, mem_total, swap_used, battery_pct, on_ac } = old.sample;
        let sample = HostSample { sampled_at, cpu_pct, mem_used, mem_total, swap_used, battery_pct, on_ac };
        BridgeSample { account: old.account, user: None, bridge: old.bridge, sample }.into_record()
    }
}

#[derive(Deserialize)]
pub(crate) struct OldCommand {
    id: CommandId,
    kind: CommandKind,
    state: CommandState,
    reason: Option<Reason>,
    requested_at: Timestamp,
    expires_at: Timestamp,
    settled_at: Option<Timestamp>,
    account: AccountId,
    bridge: BridgeId,
    project: ProjectId,
    run: RunId,
    run_key: Option<RunKey>,
    session: Option<SessionId>,
    work: OldWork,
    #[serde(default)]
    harness: OldHarness,
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
}

impl From<OldCommand> for Command {
    fn from(old: OldCommand) -> Self {
        let (subject, work) = old.work.split();
        Self {
            id: old.id,
            kind: old.kind,
            state: old.state,
            reason: old.reason,
            requested_at: old.requested_at,
            expires_at: old.expires_at,
            settled_at: old.settled_at,
            account: old.account,
            bridge: old.bridge,
            project: old.project,
            run: old.run,
            run_key: old.run_key,
            session: old.session,
            subject,
            work,
            harness: old.harness.into(),
            started_at: old.started_at,
            ended_at: old.ended_at,
        }
    }
}

impl From<OldCommand> for Record {
    fn from(old: OldCommand) -> Self {
        Command::from(old).into_record()
    }
}
