//! Sessions, their timelines, and savings.
//!
//! A request *rebuilds* the cache if its context is no smaller than that of the request before it, and it reads less
//! than half of that from the cache. That costs a write in place of a read: $11 for a million tokens of `opus`. A
//! *finding* is one way in which money could have been saved.

use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    Error, Price, PriceTable, Rates, Result, Role,
    insight::{GroupBy, SavingsQuery, SessionOrder, SessionQuery, SpendQuery},
    record::Request,
    value::{AccountId, State::*, TimeZone},
};

/// A price table. For a million tokens, `opus` costs $10 of input, $50 of output, $1 of cache reads and $12 of cache
/// writes. `haiku` costs a tenth of that.
struct TwoModels;

impl PriceTable for TwoModels {
    fn price(&self, request: &Request) -> Option<Price> {
        Some(Price::listed(self.rates(request)?.dollars(request.tokens, request.cache_write_1h)))
    }

    fn rates(&self, request: &Request) -> Option<Rates> {
        let unit = match request.model.as_str() {
            "opus" => 1e-6,
            "haiku" => 1e-7,
            _ => return None,
        };
        Some(Rates { cache_read: unit, cache_write: 12.0 * unit, ..Rates::new(10.0 * unit, 50.0 * unit) })
    }
}

pub(super) async fn a_session_is_its_runs_under_either_id_and_has_a_title_also_after_the_sweep(w: World) -> CaseResult {
    set_rates_a_day_later(&w);
    let labels = json!({ "repo": "shop", "branch": "main" });
    send_prompt(&w, "abc-1", &[cached(1, 60, "opus", 100_000, 0)], json!({ "title": "Later", "labels": labels }))
        .await?;
    send_prompt(&w, "abc-1", &[cached(1, 0, "opus", 0, 100_000)], json!({ "title": "First" })).await?;

    // The second session has only a `sessionId`. The stopped run has neither id, and so is in no session.
    let run = TestRun::new();
    w.report_success(run, (100, 200), json!({ "usage": usage("reported", 0.5), "harness": "codex" })).await?;
    w.report_with(TestRun::new(), Stopped, costing(9.0)).await?;

    // The cache write costs $1.20, and the read $0.10.
    let costliest = json!({
        "id": "abc-1", "title": "First", "labels": labels, "startedAt": at(0), "endedAt": at(60), "runs": 2,
        "requests": 2, "costMicroUsd": 1_300_000, "peakContextTokens": 100_000,
        "diagnosis": "$1.30: 92% is cache writes, over 2 requests.",
    });
    let latest = json!({
        "id": run.session, "title": "codex, 13 Sep 12:01", "peakContextTokens": null,
        "diagnosis": "$0.50: no requests were reported, so nothing tells where it went.",
    });
    assert_like!(session_list(&w, SessionOrder::Cost).await?, [costliest, latest]);
    assert_like!(session_list(&w, SessionOrder::Latest).await?, [latest, costliest]);

    // The start of an id names a session, unless it is also the start of another.
    assert_like!(session_detail(&w, "abc").await?, {
        "id": "abc-1",
        "runList": [{ "title": "First" }, { "title": "Later" }],
    });

    send_prompt(&w, "abc-10", &[cached(1, 0, "opus", 0, 1)], json!({})).await?;
    assert_like!(session_detail(&w, "abc-1").await?, { "runs": 2 });
    assert_fails!(session_detail(&w, "abc").await, Error::AmbiguousSession);
    assert_fails!(session_detail(&w, "").await, Error::SessionNotFound);

    // Once the sweep has removed the runs' detail, the title is made of the labels and the start, here in UTC.
    w.clock.advance_seconds(PAST_RETENTION);
    w.sweep().await?;
    let swept =
        json!({ "title": "shop on main, 13 Sep 10:00", "requests": 2, "runList": [], "timeline": { "points": [] } });
    assert_like!(session_detail(&w, "abc-1").await?, swept);

    let query = SpendQuery::new(GroupBy::Session).limited_to(2);
    let mut spend = w.spend(&w.project, &query).await?;
    w.questions().name_sessions(&w.project, &query, &mut spend).await?;
    assert_like!(spend.groups, [{ "key": null }, { "key": "abc-1", "sessionTitle": swept["title"] }]);
    Ok(())
}

pub(super) async fn a_pause_a_switch_and_a_compaction_are_the_three_marks_of_a_session(w: World) -> CaseResult {
    set_rates_a_day_later(&w);
    // The later prompt arrives first.
    let after_the_pause = [
        cached(1, 1000, "opus", 0, 110_000),
        cached(2, 1010, "haiku", 0, 120_000),
        with(cached(3, 1020, "haiku", 120_000, 0), json!({ "lane": "compaction" })),
        cached(4, 1030, "haiku", 0, 10_000),
    ];
    send_prompt(&w, "s", &after_the_pause, json!({})).await?;
    send_prompt(&w, "s", &[cached(1, 0, "opus", 0, 90_000), cached(2, 10, "opus", 90_000, 10_000)], json!({})).await?;

    // The third request rebuilds 100,000 tokens after more than the cache's five minutes. The fourth rebuilds 110,000
    // on `haiku`. The compaction is in a lane of its own, and costs a read of 120,000.
    let session = session_detail(&w, "s").await?;
    assert_like!(session["timeline"]["marks"], [
        { "kind": "cache-expired", "request": 3, "pauseMs": 990_000, "costMicroUsd": 1_100_000 },
        { "kind": "model-switch", "request": 4, "model": "haiku", "costMicroUsd": 121_000 },
        { "kind": "compaction", "request": 5, "previousContextTokens": 120_000, "costMicroUsd": null },
    ]);
    assert_like!(session, {
        "diagnosis": "$2.78: 40% rebuilt the cache after 1 pause that outlasted it.",
        "lanes": { "main": 2_766_000, "compaction": 12_000, "rest": 0 },
        "findings": [
            { "kind": "cache-expired", "costMicroUsd": 1_100_000, "requests": 1, "sessions": [{ "id": "s" }] },
            { "kind": "model-switch", "costMicroUsd": 121_000, "requests": 1 },
        ],
    });

    // Each request is a point, and a prompt begins at the first and at the third.
    let points = session["timeline"]["points"].as_array().unwrap();
    let prompts: Vec<_> = points.iter().map(|point| &point["prompts"]).collect();
    assert_eq!(prompts, [1, 0, 1, 0, 0, 0]);
    Ok(())
}

pub(super) async fn a_long_session_has_few_points_that_add_up(w: World) -> CaseResult {
    set_rates_a_day_later(&w);
    let requests: Vec<_> = (1..=1200).map(|seq| cached(seq, seq, "opus", 500 * seq as u64, 0)).collect();
    send_prompt(&w, "s", &requests, json!({})).await?;
    let session = session_detail(&w, "s").await?;
    let points = session["timeline"]["points"].as_array().unwrap();
    let sum: Option<u64> = points.iter().map(|point| point["costMicroUsd"].as_u64()).sum();

    // A timeline has at most 200 points. The requests read 500 * (1 + 2 + ... + 1200) tokens, at a micro-dollar each.
    assert_eq!(points.len(), 200);
    assert_eq!(sum, Some(360_300_000));

    // The context is over 272,000 tokens from the 545th request on.
    let diagnosis = "$360.30: 100% is cache reads, as the context stayed over 272k tokens for 656 requests.";
    assert_like!(session, { "diagnosis": diagnosis, "findings": [], "timeline": { "marks": [] } });
    Ok(())
}

pub(super) async fn findings_count_unpriced_requests_apart_and_scale_requests_down_to_the_usage(
    w: World,
) -> CaseResult {
    set_rates_a_day_later(&w);
    send_prompt(&w, "unpriced", &[cached(1, 0, "local", 5, 5)], json!({})).await?;
    assert_like!(session_detail(&w, "unpriced").await?, {
        "unpricedRuns": 1, "diagnosis": "Its cost is unknown, as its model has no price.",
        "timeline": { "points": [{ "costMicroUsd": null }] },
    });

    // At their rates these requests cost 0.10 + 2.40 dollars, which is twice the usage. So each figure is halved, also
    // the $1.10 of the rebuild.
    let requests = [cached(1, 0, "opus", 100_000, 0), cached(2, 10, "opus", 0, 200_000)];
    send_prompt(&w, "halved", &requests, costing(1.25)).await?;
    assert_like!(savings(&w).await?, {
        "costMicroUsd": 1_250_000, "unpricedRuns": 1, "unratedRequests": 1, "repricedMicroUsd": null,
        "parts": { "cacheRead": 50_000, "cacheWrite": 1_200_000, "rest": 0 },
        "findings": [{ "kind": "cache-broken", "costMicroUsd": 550_000 }],
    });

    let as_local = SavingsQuery { as_model: Some("opus:local".parse()?), ..SavingsQuery::default() };
    assert_fails!(w.questions().savings(&w.project, &as_local).await, Error::UnpricedModel);
    Ok(())
}

pub(super) async fn a_member_sees_only_their_own_sessions_and_findings(w: World) -> CaseResult {
    set_rates_a_day_later(&w);
    let [first, second] = ["a", "b"].map(|user| w.acting_as(AccountId::random(), Role::Member, user));
    let rebuilt = [cached(1, 0, "opus", 100_000, 0), cached(2, 10, "opus", 0, 100_000)];
    send_prompt(&first, "shared", &rebuilt, json!({})).await?;
    send_prompt(&first, "private", &rebuilt, json!({})).await?;
    send_prompt(&second, "shared", &[cached(1, 20, "opus", 0, 100_000)], json!({})).await?;

    assert_like!(savings(&second).await?, { "costMicroUsd": 1_200_000, "findings": [] });
    assert_like!(session_list(&second, SessionOrder::Cost).await?, [
        { "id": "shared", "runs": 1, "labels": { "user": "b" } },
    ]);
    assert_fails!(session_detail(&second, "private").await, Error::SessionNotFound);

    let by_session = second.spend(&second.project, &SpendQuery::new(GroupBy::Session)).await?;
    assert_like!(by_session.groups, [{ "key": "shared", "runs": 1 }]);

    // The owner sees a rebuild in each run: that of `b` follows a request of `a` in the shared session.
    assert_like!(savings(&w).await?["findings"], [{ "kind": "cache-broken", "requests": 3 }]);
    Ok(())
}

pub(super) async fn a_stated_cost_is_split_into_parts_once_the_price_table_has_rates(w: World) -> CaseResult {
    send_prompt(&w, "s", &[with(cached(1, 0, "opus", 120_000, 10_000), json!({ "costUsd": 2.0 }))], json!({})).await?;
    assert_like!(savings(&w).await?, { "parts": { "rest": 2_000_000 }, "lanes": { "main": 2_000_000 } });

    // At these rates the reads cost as much as the writes, so each gets half of the $2.
    set_rates_a_day_later(&w);
    assert_eq!(w.upkeep().reprice(&w.project, |_progress| ()).await?, 1);
    assert_like!(savings(&w).await?["parts"], { "cacheRead": 1_000_000, "cacheWrite": 1_000_000, "rest": 0 });
    Ok(())
}

pub(super) async fn savings_count_the_runs_that_failed_and_those_of_unknown_usage(w: World) -> CaseResult {
    w.report_with(TestRun::new(), Failed, costing(1.0)).await?;
    w.report(TestRun::new(), Failed).await?;
    w.report_with(TestRun::new(), Succeeded, costing(2.0)).await?;

    let savings = savings(&w).await?;
    assert_like!(savings, {
        "runs": 3, "unknownRuns": 1, "findings": [{ "kind": "failed-runs", "costMicroUsd": 1_000_000 }],
    });
    assert!(savings["findings"][0]["advice"].as_str().unwrap().starts_with("2 runs failed"), "{savings}");
    Ok(())
}

pub(super) async fn a_request_can_rebuild_the_cache_of_another_runs_in_the_same_millisecond(w: World) -> CaseResult {
    set_rates_a_day_later(&w);
    send_prompt(&w, "s", &[cached(1, 0, "opus", 100_000, 0)], json!({})).await?;
    send_prompt(&w, "s", &[cached(2, 0, "opus", 0, 100_000)], json!({})).await?;
    assert_like!(savings(&w).await?["findings"], [{ "kind": "cache-broken", "costMicroUsd": 1_100_000 }]);
    Ok(())
}

/// A request that reads and writes so many tokens of the cache, and has no others.
fn cached(seq: i64, second: i64, model: &str, read: u64, written: u64) -> Value {
    let counts = json!({ "inputTokens": 0, "outputTokens": 0, "cacheReadTokens": read, "cacheWriteTokens": written });
    request(seq, second, with(counts, json!({ "model": model })))
}

/// Starts to use [`TwoModels`], and moves the clock on so that all requests of a case lie in the past.
fn set_rates_a_day_later(w: &World) {
    w.set_prices(TwoModels);
    w.clock.advance_seconds(DAY);
}

/// Reports a run of `session` that lasts from the first of `requests` to the last, and sends those.
async fn send_prompt(w: &World, session: &str, requests: &[Value], fields: Value) -> Result<()> {
    let run = TestRun::new();
    let report = json!({
        "startedAt": requests[0]["at"], "endedAt": requests[requests.len() - 1]["at"], "harnessSessionId": session,
    });
    w.report_with(run, Succeeded, with(report, fields)).await?;
    for batch in requests.chunks(500) {
        w.send_requests(run, batch).await?;
    }
    Ok(())
}

async fn session_detail(w: &World, id: &str) -> Result<Value> {
    Ok(json!(w.questions().session(&w.project, id, &TimeZone::default()).await?))
}

/// The list of sessions, with the times of their titles in Berlin's zone.
async fn session_list(w: &World, order: SessionOrder) -> Result<Value> {
    let query = SessionQuery { order, zone: "Europe/Berlin".parse().unwrap(), ..SessionQuery::default() };
    Ok(json!(w.questions().sessions(&w.project, &query).await?.sessions))
}

async fn savings(w: &World) -> Result<Value> {
    Ok(json!(w.questions().savings(&w.project, &SavingsQuery::default()).await?))
}
