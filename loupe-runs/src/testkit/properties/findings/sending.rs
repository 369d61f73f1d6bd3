//! Sends generated runs to the service, with their requests late, twice and out of order.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    history::{GeneratedRequest, GeneratedRun},
    plain::cost_at,
    prices::dollars,
};
use crate::{
    Project, Runs,
    report::{RequestBatch, StateReport},
    testkit::{
        parse::parsed,
        properties::{check::CheckResult, random::RngExt},
    },
    value::{BridgeId, RunKey, SubjectId, Timestamp},
};

/// Reports the end of every run, and then sends all requests in shuffled batches. Now and then a fold copies the runs
/// into the view, so that later batches change runs that are there already.
pub(super) async fn send_history(
    runs: &Runs,
    project: &Project,
    history: &[GeneratedRun],
    rng: &mut Rng,
) -> CheckResult {
    let mut shuffled_runs: Vec<_> = history.iter().collect();
    rng.shuffle(&mut shuffled_runs);

    let mut partial_batches = Vec::new();
    let mut whole_batches = Vec::new();
    for run in shuffled_runs {
        let key = RunKey::random();
        let bridge = BridgeId::random();
        runs.report_state(project, key, &closing_report(run, bridge)).await?;

        let mut requests = run.requests.clone();
        rng.shuffle(&mut requests);
        for chunk in requests.chunks(rng.usize(1..20)) {
            for _copy in 0..rng.usize(1..=2) {
                whole_batches.push((key, batch(chunk, bridge)));
            }
        }
        // A request's counts grow while its answer streams, so one request first arrives with lower counts.
        if let Some(whole) = requests.first() {
            let partial = GeneratedRequest { output: 0, cache_read: 0, ..whole.clone() };
            partial_batches.push((key, batch(&[partial], bridge)));
        }
    }

    rng.shuffle(&mut whole_batches);
    for (key, batch) in partial_batches.into_iter().chain(whole_batches) {
        runs.reports().requests(project, key, &batch).await?;
        if rng.one_in(60) {
            runs.fold_now().await?;
        }
    }
    Ok(())
}

fn closing_report(run: &GeneratedRun, bridge: BridgeId) -> StateReport {
    let end = Timestamp::from_unix_seconds(run.ended_at);
    let mut report = json!({
        "bridgeId": bridge, "state": if run.has_failed { "failed" } else { "succeeded" }, "at": end, "endedAt": end,
        "exitCode": u8::from(run.has_failed), "output": "", "subjectType": "job", "subjectId": SubjectId::random(),
        "harnessSessionId": run.session, "labels": { "repo": run.repo },
    });
    if let Some(extra_cost) = run.extra_cost {
        report["usage"] = reported_usage(&run.requests, extra_cost);
    }
    parsed(StateReport::from_json, &report)
}

/// The tokens and the micro-dollars of one model.
#[derive(Default)]
struct ModelSums {
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
    cost: u64,
}

/// The usage that `requests` add up to, with `extra_cost` on the model `large`.
fn reported_usage(requests: &[GeneratedRequest], extra_cost: u64) -> Value {
    let mut models = BTreeMap::from([("large", ModelSums { cost: extra_cost, ..ModelSums::default() })]);
    for request in requests {
        let sums = models.entry(request.model).or_default();
        sums.input += request.input;
        sums.output += request.output;
        sums.cache_read += request.cache_read;
        sums.cache_write += request.cache_write;
        sums.cost += cost_at(request, request.tariff());
    }

    let mut usage = json!({ "source": "reported", "models": {} });
    for (model, sums) in models {
        usage["models"][model] = json!({
            "inputTokens": sums.input, "outputTokens": sums.output,
            "cacheReadTokens": sums.cache_read, "cacheWriteTokens": sums.cache_write,
            "costUsd": if model == "unpriced" { None } else { Some(dollars(sums.cost)) },
        });
    }
    usage
}

fn batch(requests: &[GeneratedRequest], bridge: BridgeId) -> RequestBatch {
    let requests: Vec<_> = requests.iter().map(request_json).collect();
    parsed(RequestBatch::from_json, &json!({ "bridgeId": bridge, "requests": requests }))
}

fn request_json(request: &GeneratedRequest) -> Value {
    let at = jiff::Timestamp::from_millisecond(request.at_ms).unwrap_or_default().to_string();
    json!({
        "seq": request.seq, "at": at, "model": request.model, "lane": request.lane, "thread": request.thread,
        "tier": if request.is_fast { Some("fast") } else { None },
        "inputTokens": request.input, "outputTokens": request.output,
        "cacheReadTokens": request.cache_read, "cacheWriteTokens": request.cache_write,
        "cacheWrite1hTokens": if request.caches_for_an_hour { request.cache_write } else { 0 },
    })
}
