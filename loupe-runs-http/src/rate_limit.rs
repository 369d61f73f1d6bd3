//! The rate limits of a token.

use serde::Deserialize;

/// How many requests one token is granted within any 60 seconds. 0 turns a limit off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RateLimits {
    /// Reports, pins, inventories and answers to commands, together. Default: 240.
    pub worker_runs_per_minute: u32,
    /// Heartbeats. Default: 60.
    pub heartbeats_per_minute: u32,
    /// Reads of the card holds. Default: 60.
    pub card_holds_per_minute: u32,
    /// Progress, requests and output of runs, questions for admission, and posts of telemetry that tell of a run,
    /// together. Default: 6000.
    pub progress_per_minute: u32,
}

impl Default for RateLimits {
    fn default() -> Self {
        Self {
            worker_runs_per_minute: 240,
            heartbeats_per_minute: 60,
            card_holds_per_minute: 60,
            progress_per_minute: 6000,
        }
    }
}

/// Which rate limit a request counts against.
#[derive(Clone, Copy)]
pub(crate) enum Quota {
    WorkerRuns,
    Heartbeats,
    CardHolds,
    Progress,
}

impl Quota {
    /// The name of the quota in the rate limiter's keys.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::WorkerRuns => "worker-runs",
            Self::Heartbeats => "heartbeats",
            Self::CardHolds => "card-holds",
            Self::Progress => "progress",
        }
    }

    pub(crate) fn per_minute(self, limits: &RateLimits) -> u32 {
        match self {
            Self::WorkerRuns => limits.worker_runs_per_minute,
            Self::Heartbeats => limits.heartbeats_per_minute,
            Self::CardHolds => limits.card_holds_per_minute,
            Self::Progress => limits.progress_per_minute,
        }
    }
}
