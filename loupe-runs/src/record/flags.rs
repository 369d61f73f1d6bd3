//! The feature flags of an instance.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::Timestamp;

/// Settings that an operator changes while the service runs. They live in the store.
///
/// The serde form uses each flag's public name, such as `agent.push.enabled`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Flags {
    /// Whether the bridge routes are served. The route of the card holds always is. Default: `true`.
    #[serde(rename = "agent.push.enabled")]
    pub push_enabled: bool,
    /// How often bridges send a heartbeat. Under 60, the default, it reads as 60.
    #[serde(rename = "bridge.heartbeat_interval_seconds")]
    pub heartbeat_interval_seconds: i64,
    /// How long runs, pins and samples are kept. Default: 180. Under 1 it reads as 1.
    #[serde(rename = "bridge.run_retention_days")]
    pub run_retention_days: i64,
    /// How long a command waits for its bridge. Under 1 it reads as 15, the default.
    #[serde(rename = "bridge.command_ttl_minutes")]
    pub command_ttl_minutes: i64,
    /// Whether host samples are stored. Default: `false`.
    #[serde(rename = "bridge.host_sampling_enabled")]
    pub host_sampling_enabled: bool,
    /// The programs whose signatures keep a subcommand, as a comma list. The library only stores it, for the host to
    /// hand to bridges.
    #[serde(rename = "insights.subcommand_programs")]
    pub subcommand_programs: String,
}

const DEFAULT_HEARTBEAT_INTERVAL_SECONDS: i64 = 60;
const DEFAULT_COMMAND_TTL_MINUTES: i64 = 15;

impl Default for Flags {
    fn default() -> Self {
        Self {
            push_enabled: true,
            heartbeat_interval_seconds: DEFAULT_HEARTBEAT_INTERVAL_SECONDS,
            run_retention_days: 180,
            command_ttl_minutes: DEFAULT_COMMAND_TTL_MINUTES,
            host_sampling_enabled: false,
            subcommand_programs: "git,gh,npm,cargo,go,docker".to_owned(),
        }
    }
}

impl Flags {
    /// How long a bridge may be silent before it is quiet: three heartbeat intervals.
    pub fn quiet_period(&self) -> Duration {
        let interval = self.heartbeat_interval_seconds.max(DEFAULT_HEARTBEAT_INTERVAL_SECONDS);
        Duration::from_secs(interval.saturating_mul(3).unsigned_abs())
    }

    /// The start of the retention window. The sweep deletes what is strictly older.
    pub(crate) fn retention_cutoff(&self, now: Timestamp) -> Timestamp {
        let days = self.run_retention_days.max(1);
        now.plus_seconds(days.saturating_mul(-86_400))
    }

    /// When a command that is asked for `now` expires.
    pub(crate) fn command_expiry(&self, now: Timestamp) -> Timestamp {
        let minutes = if self.command_ttl_minutes < 1 { DEFAULT_COMMAND_TTL_MINUTES } else { self.command_ttl_minutes };
        now.plus_seconds(minutes.saturating_mul(60)).whole_second()
    }
}
