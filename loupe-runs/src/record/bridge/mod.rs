//! A bridge, and the samples of its machine's load.

pub(super) mod command;
pub(super) mod message;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    Person,
    value::{AccountId, BridgeId, BridgeName, CliVersion, Count, LabelValue, Percent, ProjectId, Slug, Timestamp},
};

/// A bridge, as its heartbeats describe it. It is known by its person and its id: two persons may use one id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bridge {
    /// The account whose token the bridge uses.
    pub(crate) account: AccountId,
    /// The `user` that the bridge's token stamps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) user: Option<LabelValue>,
    /// Whether the bridge's last heartbeat is from before format 3, which did not store the user. The bridge may then
    /// belong to any person of the account.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_unclaimed: bool,
    /// The id that the bridge gave itself.
    pub(crate) id: BridgeId,
    /// The name that the bridge gave itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) name: Option<BridgeName>,
    /// The version of the bridge's program.
    pub(crate) cli_version: CliVersion,
    /// The projects that the bridge follows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) projects: Vec<ProjectId>,
    /// The bridge's last heartbeat, on the server's clock.
    pub(crate) last_seen_at: Timestamp,
    /// Whether a person asked the bridge to take no new work.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pause_requested: bool,
    /// Whether the bridge says that it is paused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) paused: bool,
    /// What the bridge can do: `commands`, `rerun-command`, `session-usage`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) capabilities: Vec<Slug>,
    /// The bridge's worker pools.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pools: Vec<WorkerPool>,
    /// The time of the bridge's newest sample, so that a run which started later need not look for any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) last_sampled_at: Option<Timestamp>,
    /// How many samples the bridge has ever delivered. Counting them makes each new one change this record's version.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) samples_taken: Count,
}

impl Bridge {
    /// The person whose bridge this is.
    pub(crate) fn person(&self) -> Person {
        Person { account: self.account, user: self.user.clone() }
    }

    /// Notes a new sample. That changes this record, so a commit that has read the bridge before the sample conflicts.
    pub(crate) fn count_sample(&mut self, sampled_at: Timestamp) {
        self.last_sampled_at = self.last_sampled_at.max(Some(sampled_at));
        self.samples_taken += 1.into();
    }

    /// Whether the bridge has reported this capability.
    pub(crate) fn has_capability(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|reported| reported.as_str() == capability)
    }
}

/// A bridge's slots for one kind of work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorkerPool {
    /// The pool's name.
    pub name: Slug,
    /// How many workers the pool runs at most.
    pub size: u16,
    /// How many workers the pool runs now.
    pub in_use: u16,
    /// How many runs wait for the pool.
    pub queued: u16,
}

impl WorkerPool {
    /// An idle pool of `size` slots.
    pub fn new(name: Slug, size: u16) -> Self {
        Self { name, size, in_use: 0, queued: 0 }
    }
}

/// The load of a bridge's machine at one moment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HostSample {
    /// When the sample was taken, on the bridge's clock. It is stored to the second.
    pub sampled_at: Timestamp,
    /// The use of each core.
    pub cpu_pct: Vec<Percent>,
    /// Bytes of memory in use.
    pub mem_used: Count,
    /// Bytes of memory in all.
    pub mem_total: Count,
    /// Bytes of swap in use.
    pub swap_used: Count,
    /// The battery's charge.
    pub battery_pct: Option<Percent>,
    /// Whether the machine is on mains power.
    pub on_ac: Option<bool>,
}

impl HostSample {
    /// A sample of `mem_used` bytes in use out of `mem_total`, with no swap and nothing more known.
    pub fn new(sampled_at: Timestamp, mem_used: Count, mem_total: Count) -> Self {
        let swap_used = Count::ZERO;
        Self { sampled_at, cpu_pct: Vec::new(), mem_used, mem_total, swap_used, battery_pct: None, on_ac: None }
    }
}

/// A [`HostSample`] as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct BridgeSample {
    pub(crate) account: AccountId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) user: Option<LabelValue>,
    pub(crate) bridge: BridgeId,
    pub(crate) sample: HostSample,
}

impl BridgeSample {
    /// The person whose bridge took the sample.
    pub(crate) fn person(&self) -> Person {
        Person { account: self.account, user: self.user.clone() }
    }
}
