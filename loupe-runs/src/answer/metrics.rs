//! The numbers of one run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    record::Facts,
    value::{Count, MicroUsd},
};

/// The numbers of one run. A missing one is unknown, never zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Metrics {
    /// The end less the start, never below 0.
    pub duration_ms: Option<Count>,
    /// The sum of the costs of the run's models. It is unknown when any of them has no price.
    #[serde(rename = "costMicroUsd")]
    pub cost: Option<MicroUsd>,
    /// The tokens that the run's models read afresh.
    pub tokens_in: Option<Count>,
    /// The tokens that the run's models wrote.
    pub tokens_out: Option<Count>,
    /// The tokens that the run's models read from the cache.
    pub tokens_cache_read: Option<Count>,
    /// The tokens that the run's models wrote to the cache.
    pub tokens_cache_write: Option<Count>,
    /// The time that the main session spent in tool calls, as the bridge measured it.
    pub tool_time_ms: Option<Count>,
    /// The sum of the pauses of more than 300 seconds, as the bridge measured it.
    pub idle_gap_ms: Option<Count>,
    /// The duration less tool time and idle gaps, never below 0.
    pub model_time_ms: Option<Count>,
    /// How many tool calls the run made, those of its subagents included.
    pub tool_calls: Option<Count>,
    /// How many of the run's tool calls answered with an error.
    pub failed_calls: Option<Count>,
    /// The duration of the run's longest tool call.
    pub longest_call_ms: Option<Count>,
    /// The summed duration of the main session's calls that start a subagent.
    pub subagent_ms: Option<Count>,
    /// The largest context of the main session.
    pub peak_context_tokens: Option<Count>,
    /// The mean use of the cores of the bridge's machine during the run, in percent.
    pub mean_cpu_pct: Option<f64>,
    /// The most memory that was in use on the bridge's machine during the run.
    pub peak_mem_bytes: Option<Count>,
    /// The most swap that was in use on the bridge's machine during the run.
    pub peak_swap_bytes: Option<Count>,
    /// Whether the bridge's machine was ever on battery during the run.
    pub on_battery: Option<bool>,
    /// How many samples of the bridge's machine were taken during the run. It is not in the JSON.
    #[serde(skip)]
    pub host_samples: Option<Count>,
    /// How many runs of the same bridge overlapped the run when it ended, itself included.
    pub concurrent_runs: Option<Count>,
}

impl Facts {
    /// The run's numbers.
    pub fn metrics(&self) -> Metrics {
        let tokens = self.usage.as_ref().map(|usage| usage.tokens());
        let model_time_ms = match (self.duration_ms(), self.timing.tool_time_ms, self.timing.idle_gap_ms) {
            (Some(whole), Some(tools), Some(idle)) => Some(whole.saturating_sub(tools + idle)),
            _ => None,
        };
        Metrics {
            duration_ms: self.duration_ms(),
            cost: self.cost(),
            tokens_in: tokens.map(|tokens| tokens.input),
            tokens_out: tokens.map(|tokens| tokens.output),
            tokens_cache_read: tokens.map(|tokens| tokens.cache_read),
            tokens_cache_write: tokens.map(|tokens| tokens.cache_write),
            tool_time_ms: self.timing.tool_time_ms,
            idle_gap_ms: self.timing.idle_gap_ms,
            model_time_ms,
            tool_calls: self.calls.map(|calls| calls.count),
            failed_calls: self.calls.map(|calls| calls.failed),
            longest_call_ms: self.calls.and_then(|calls| calls.longest_ms),
            subagent_ms: self.calls.and_then(|calls| calls.subagent_ms),
            peak_context_tokens: self.peak_context_tokens,
            mean_cpu_pct: self.host.and_then(|host| host.mean_cpu_pct),
            peak_mem_bytes: self.host.map(|host| host.peak_mem_bytes),
            peak_swap_bytes: self.host.map(|host| host.peak_swap_bytes),
            on_battery: self.host.and_then(|host| host.on_battery),
            host_samples: self.host.map(|host| host.samples),
            concurrent_runs: self.concurrent_runs,
        }
    }
}
