//! What the specification derives from runs. Each figure is worked out from nothing whenever it is asked for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{as_text, run::Run};
use crate::{testkit::properties::step::OUTCOMES, value::Timestamp};

/// The only bucket, or named group of tool calls, of every project. Its rule matches this word, a space, and anything.
pub(crate) const GIT_BUCKET: &str = "git";

/// The name of each sum of tokens, and the field of a model's usage that it adds up.
const TOKEN_SUMS: [(&str, &str); 4] = [
    ("tokensIn", "inputTokens"),
    ("tokensOut", "outputTokens"),
    ("tokensCacheRead", "cacheReadTokens"),
    ("tokensCacheWrite", "cacheWriteTokens"),
];

/// The `metrics` of a run. One that is unknown is null.
pub(super) fn metrics(run: &Run) -> Value {
    let mut metrics = json!({
        "durationMs": duration_ms(run),
        "toolTimeMs": run.timing["toolTimeMs"].as_i64(),
        "idleGapMs": run.timing["idleGapMs"].as_i64(),
        "modelTimeMs": model_time_ms(run),
        "longestCallMs": run.calls.values().filter_map(|call| call["durationMs"].as_i64()).max(),
        "peakContextTokens": run.peak_context,
        "concurrentRuns": run.concurrent_runs,
        "toolCalls": null, "failedCalls": null, "subagentMs": null,
        "costMicroUsd": null, "tokensIn": null, "tokensOut": null, "tokensCacheRead": null, "tokensCacheWrite": null,
    });
    if !run.calls.is_empty() {
        metrics["toolCalls"] = json!(run.calls.len());
        metrics["failedCalls"] = json!(run.calls.values().filter(|call| call["isError"] == true).count());
        metrics["subagentMs"] = json!(subagent_ms(run));
    }
    if run.has_usage() {
        // One model without a cost makes the sum unknown.
        metrics["costMicroUsd"] = json!(models(run).map(micro_usd).sum::<Option<i64>>());
        for (sum, field) in TOKEN_SUMS {
            metrics[sum] = json!(tokens(run, field));
        }
    }
    metrics
}

/// The number of runs on the bridge of `run` that overlap it, itself included. It needs a start and an end.
pub(super) fn concurrent_runs(run: &Run, all_runs: &[Run]) -> Option<usize> {
    let start = run.started_at()?;
    let end = run.ended_at()?;
    let concurrent = all_runs.iter().filter(|other| {
        let is_on_same_bridge = other.identity.bridge_identity() == run.identity.bridge_identity();
        other.identity == run.identity || (is_on_same_bridge && overlaps(other, start, end))
    });
    Some(concurrent.count())
}

/// The milliseconds in which at least one call of each bucket ran. The calls of subagents do not count.
pub(super) fn bucket_times(run: &Run) -> Value {
    // Every call starts and ends on a half second, so a union of spans is a set of half seconds.
    const TICK_MS: i64 = 500;

    let mut busy_ticks: BTreeMap<&str, BTreeSet<i64>> = BTreeMap::new();
    for call in main_agent_calls(run) {
        let Ok(start) = as_text(&call["startedAt"]).parse().map(Timestamp::unix_millis) else { continue };
        let Some(duration) = call["durationMs"].as_i64() else { continue };
        let bucket = if as_text(&call["signatures"][0]).starts_with(GIT_BUCKET) { GIT_BUCKET } else { "other" };
        busy_ticks.entry(bucket).or_default().extend(start / TICK_MS..(start + duration) / TICK_MS);
    }

    // A run that has calls, of which none counts, still shows one bucket.
    if busy_ticks.is_empty() && !run.calls.is_empty() {
        return json!({ "other": 0 });
    }
    busy_ticks.into_iter().map(|(bucket, ticks)| (bucket, ticks.len() as i64 * TICK_MS)).collect()
}

/// The sums of spend for each card of `runs`, by the card's id.
pub(super) fn spend<'a>(runs: impl Iterator<Item = &'a Run>) -> Value {
    let mut cards: BTreeMap<&str, BTreeMap<&str, i64>> = BTreeMap::new();
    for run in runs {
        // An open run counts only once it has a usage.
        if run.is_open() && !run.has_usage() {
            continue;
        }
        let sums = cards.entry(as_text(&run.fields["subjectId"])).or_default();
        let mut add = |sum, amount: i64| *sums.entry(sum).or_default() += amount;
        add("runs", 1);
        add("costMicroUsd", models(run).filter_map(micro_usd).sum());
        add("estimatedRuns", i64::from(run.fields["usage"]["source"] == "estimated"));
        add("unpricedRuns", i64::from(models(run).any(|model| micro_usd(model).is_none())));
        add("unknownRuns", i64::from(ran_an_agent(run) && !run.has_usage()));
        for (sum, field) in TOKEN_SUMS {
            add(sum, tokens(run, field));
        }
    }
    json!(cards)
}

/// Whether the run has started an agent's process, and so may have cost something.
fn ran_an_agent(run: &Run) -> bool {
    let has_run = run.started_at().is_some() || OUTCOMES.contains(&run.state.as_str());
    has_run && run.state != "not-started" && run.fields["kind"] != "command"
}

/// Whether `run` was at work at some time between the seconds `start` and `end`.
fn overlaps(run: &Run, start: i64, end: i64) -> bool {
    let Some(started_at) = run.started_at() else { return false };
    let lasts_beyond_start = match run.ended_at() {
        Some(ended_at) => ended_at > start,
        None => ["preparing", "running", "stopping"].contains(&run.state.as_str()),
    };
    started_at < end && lasts_beyond_start
}

fn duration_ms(run: &Run) -> Option<i64> {
    let seconds = run.ended_at()? - run.started_at()?;
    Some(seconds.max(0) * 1000)
}

/// The part of the run's duration in which it neither waited for a tool nor was idle.
fn model_time_ms(run: &Run) -> Option<i64> {
    let tool_time = run.timing["toolTimeMs"].as_i64()?;
    let idle_gap = run.timing["idleGapMs"].as_i64()?;
    Some((duration_ms(run)? - tool_time - idle_gap).max(0))
}

/// The time of the main agent's calls of subagents. It is unknown if any of that agent's calls has no kind.
fn subagent_ms(run: &Run) -> Option<i64> {
    if main_agent_calls(run).any(|call| call["kind"].is_null()) {
        return None;
    }
    let subagent_calls = main_agent_calls(run).filter(|call| call["kind"] == "subagent");
    Some(subagent_calls.filter_map(|call| call["durationMs"].as_i64()).sum())
}

fn main_agent_calls(run: &Run) -> impl Iterator<Item = &Value> {
    run.calls.values().filter(|call| call["inSubagent"] == false)
}

/// The usage of each model of a run.
fn models(run: &Run) -> impl Iterator<Item = &Value> {
    run.fields["usage"]["models"].as_object().into_iter().flat_map(|models| models.values())
}

/// The sum of one kind of tokens over all models of a run.
fn tokens(run: &Run, field: &str) -> i64 {
    models(run).filter_map(|model| model[field].as_i64()).sum()
}

fn micro_usd(model: &Value) -> Option<i64> {
    model["costUsd"].as_f64().map(|dollars| (dollars * 1e6).round() as i64)
}
