//! What the specification derives from runs. Each figure is worked out from nothing whenever it is asked for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Run, text};
use crate::{
    testkit::properties::step::{OUTCOMES, owner_of},
    value::Timestamp,
};

/// The one bucket rule of every project: this word, a space, and anything.
pub(crate) const GIT_BUCKET: &str = "git";

const TOKENS: [(&str, &str); 4] = [
    ("tokensIn", "inputTokens"),
    ("tokensOut", "outputTokens"),
    ("tokensCacheRead", "cacheReadTokens"),
    ("tokensCacheWrite", "cacheWriteTokens"),
];

fn models(run: &Run) -> impl Iterator<Item = &Value> {
    run.fields["usage"]["models"].as_object().into_iter().flat_map(|models| models.values())
}

fn tokens(run: &Run, field: &str) -> i64 {
    models(run).filter_map(|model| model[field].as_i64()).sum()
}

fn micro_usd(model: &Value) -> Option<i64> {
    model["costUsd"].as_f64().map(|dollars| (dollars * 1e6).round() as i64)
}

pub(super) fn metrics(run: &Run) -> Value {
    let duration = run.second("startedAt").zip(run.second("endedAt")).map(|(start, end)| (end - start).max(0) * 1000);
    let (tool_time, idle_gap) = (run.timing["toolTimeMs"].as_i64(), run.timing["idleGapMs"].as_i64());
    let (has_usage, has_calls) = (!run.fields["usage"].is_null(), !run.calls.is_empty());
    let main_calls = || run.calls.values().filter(|call| call["inSubagent"] == false);
    let subagents =
        main_calls().filter(|call| call["kind"] == "subagent").filter_map(|call| call["durationMs"].as_i64());
    let mut metrics = json!({
        "durationMs": duration,
        "costMicroUsd": models(run).map(micro_usd).sum::<Option<i64>>().filter(|_| has_usage),
        "toolTimeMs": tool_time,
        "idleGapMs": idle_gap,
        "modelTimeMs": duration.zip(tool_time).zip(idle_gap).map(|((all, tools), idle)| (all - tools - idle).max(0)),
        "toolCalls": has_calls.then_some(run.calls.len()),
        "failedCalls": has_calls.then_some(run.calls.values().filter(|call| call["isError"] == true).count()),
        "longestCallMs": run.calls.values().filter_map(|call| call["durationMs"].as_i64()).max(),
        "subagentMs": (has_calls && main_calls().all(|call| !call["kind"].is_null())).then(|| subagents.sum::<i64>()),
        "peakContextTokens": run.peak_context,
        "concurrentRuns": run.concurrent_runs,
    });
    for (metric, field) in TOKENS {
        metrics[metric] = json!(has_usage.then(|| tokens(run, field)));
    }
    metrics
}

pub(super) fn concurrent_runs(run: &Run, all: &[Run]) -> Option<usize> {
    let (start, end) = (run.second("startedAt")?, run.second("endedAt")?);
    let bridge = |run: &Run| (owner_of(run.name.project), run.name.bridge);
    let overlaps = |other: &Run| {
        let is_at_work = ["preparing", "running", "stopping"].contains(&other.state.as_str());
        other.second("startedAt").is_some_and(|its_start| its_start < end)
            && other.second("endedAt").map_or(is_at_work, |its_end| its_end > start)
    };
    Some(all.iter().filter(|other| other.name == run.name || (bridge(other) == bridge(run) && overlaps(other))).count())
}

pub(super) fn bucket_times(run: &Run) -> Value {
    // Every call starts and ends on a half second, so a union of spans is a set of half seconds.
    const TICK_MS: i64 = 500;
    let mut busy: BTreeMap<&str, BTreeSet<i64>> = BTreeMap::new();
    for call in run.calls.values().filter(|call| call["inSubagent"] == false) {
        let start = text(&call["startedAt"]).parse().ok().map(Timestamp::unix_millis);
        if let Some((start, ms)) = start.zip(call["durationMs"].as_i64()) {
            let is_git = text(&call["signatures"][0]).starts_with(GIT_BUCKET);
            let ticks = busy.entry(if is_git { GIT_BUCKET } else { "other" }).or_default();
            ticks.extend(start / TICK_MS..(start + ms) / TICK_MS);
        }
    }
    if busy.is_empty() && !run.calls.is_empty() {
        return json!({"other": 0});
    }
    busy.into_iter().map(|(bucket, ticks)| (bucket, ticks.len() as i64 * TICK_MS)).collect()
}

pub(super) fn spend<'a>(runs: impl Iterator<Item = &'a Run>) -> Value {
    let mut cards: BTreeMap<&str, BTreeMap<&str, i64>> = BTreeMap::new();
    for run in runs.filter(|run| !run.is_open() || !run.fields["usage"].is_null()) {
        let has_run = run.second("startedAt").is_some() || OUTCOMES.contains(&run.state.as_str());
        let is_a_process = has_run && run.state != "not-started" && run.fields["kind"] != "command";
        let shares = [
            ("runs", 1),
            ("costMicroUsd", models(run).filter_map(micro_usd).sum()),
            ("estimatedRuns", (run.fields["usage"]["source"] == "estimated").into()),
            ("unpricedRuns", models(run).any(|model| micro_usd(model).is_none()).into()),
            ("unknownRuns", (is_a_process && run.fields["usage"].is_null()).into()),
        ];
        let sums = cards.entry(text(&run.fields["subjectId"])).or_default();
        for (sum, share) in shares.into_iter().chain(TOKENS.map(|(sum, field)| (sum, tokens(run, field)))) {
            *sums.entry(sum).or_default() += share;
        }
    }
    json!(cards)
}
