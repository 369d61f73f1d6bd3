//! Sessions, their timelines, and savings.

use serde_json::{Value, json};

use super::{Checked, world::*};
use crate::{
    Error, Price, PriceTable, Rates, Result, Role, Runs,
    insight::{GroupBy, SavingsQuery, SessionOrder, SessionQuery, SpendQuery},
    record::Request,
    value::{AccountId, State::*, TimeZone},
};

/// For a million tokens, `opus` costs $10 of input, $50 of output, $1 of cache reads and $12 of cache writes. `haiku`
/// costs a tenth.
pub(super) struct TwoModels;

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

/// A request that reads and writes so many tokens of the cache, and has no others.
pub(super) fn cached(seq: i64, second: i64, model: &str, read: u64, written: u64) -> Value {
    let counts = json!({ "inputTokens": 0, "outputTokens": 0, "cacheReadTokens": read, "cacheWriteTokens": written });
    request(seq, second, with(counts, json!({ "model": model })))
}

impl World {
    pub(super) fn with_rates(self) -> Self {
        drop(Runs::clone(&self).with_prices(TwoModels));
        self.clock.advance_seconds(DAY);
        self
    }

    /// A run of the session `name` that has ended with its last request.
    async fn prompt(&self, name: &str, requests: &[Value], fields: Value) -> Result<()> {
        let job = Job::new();
        let span = json!({ "startedAt": requests[0]["at"], "endedAt": requests[requests.len() - 1]["at"] });
        self.report_with(job, Succeeded, with(with(span, json!({ "harnessSessionId": name })), fields)).await?;
        for some in requests.chunks(500) {
            self.send_requests(job, some).await?;
        }
        Ok(())
    }

    async fn session(&self, id: &str) -> Result<Value> {
        Ok(json!(self.questions().session(&self.project, id, &TimeZone::default()).await?))
    }

    async fn sessions(&self, order: SessionOrder) -> Result<Value> {
        let query = SessionQuery { order, zone: "Europe/Berlin".parse().unwrap(), ..SessionQuery::default() };
        Ok(json!(self.questions().sessions(&self.project, &query).await?.sessions))
    }

    async fn savings(&self) -> Result<Value> {
        Ok(json!(self.questions().savings(&self.project, &SavingsQuery::default()).await?))
    }
}

pub(super) async fn a_session_is_its_runs_under_either_id_and_has_a_title_also_after_the_sweep(w: World) -> Checked {
    let w = w.with_rates();
    let labels = json!({ "repo": "shop", "branch": "main" });
    w.prompt("abc-1", &[cached(1, 60, "opus", 100_000, 0)], json!({ "title": "Later", "labels": labels })).await?;
    w.prompt("abc-1", &[cached(1, 0, "opus", 0, 100_000)], json!({ "title": "First" })).await?;
    let job = Job::new();
    w.ran(job, (100, 200), json!({ "usage": usage("reported", 0.5), "harness": "codex" })).await?;
    w.report_with(Job::new(), Stopped, json!({ "usage": usage("reported", 9.0) })).await?;

    let dearest = json!({
        "id": "abc-1", "title": "First", "labels": labels, "startedAt": at(0), "endedAt": at(60), "runs": 2,
        "requests": 2, "costMicroUsd": 1_300_000, "peakContextTokens": 100_000,
        "diagnosis": "$1.30: 92% is cache writes, over 2 requests.",
    });
    let latest = json!({
        "id": job.session, "title": "codex, 13 Sep 12:01", "peakContextTokens": null,
        "diagnosis": "$0.50: no requests were reported, so nothing tells where it went.",
    });
    assert_like!(w.sessions(SessionOrder::Cost).await?, [dearest, latest]);
    assert_like!(w.sessions(SessionOrder::Latest).await?, [latest, dearest]);
    assert_like!(w.session("abc").await?, { "id": "abc-1", "runList": [{ "title": "First" }, { "title": "Later" }] });

    w.prompt("abc-10", &[cached(1, 0, "opus", 0, 1)], json!({})).await?;
    assert_like!(w.session("abc-1").await?, { "runs": 2 });
    assert_fails!(w.session("abc").await, Error::AmbiguousSession);
    assert_fails!(w.session("").await, Error::SessionNotFound);

    w.clock.advance_seconds(181 * DAY);
    w.purge().await?;
    let swept =
        json!({ "title": "shop on main, 13 Sep 10:00", "requests": 2, "runList": [], "timeline": { "points": [] } });
    assert_like!(w.session("abc-1").await?, swept);
    let query = SpendQuery::new(GroupBy::Session).limited_to(2);
    let mut spend = w.spend(&w.project, &query).await?;
    w.questions().name_sessions(&w.project, &query, &mut spend).await?;
    assert_like!(spend.groups, [{ "key": null }, { "key": "abc-1", "sessionTitle": swept["title"] }]);
    Ok(())
}

pub(super) async fn a_pause_a_switch_and_a_compaction_are_the_three_marks_of_a_session(w: World) -> Checked {
    let w = w.with_rates();
    // The later prompt arrives first.
    let after_the_pause = [
        cached(1, 1000, "opus", 0, 110_000),
        cached(2, 1010, "haiku", 0, 120_000),
        with(cached(3, 1020, "haiku", 120_000, 0), json!({ "lane": "compaction" })),
        cached(4, 1030, "haiku", 0, 10_000),
    ];
    w.prompt("s", &after_the_pause, json!({})).await?;
    w.prompt("s", &[cached(1, 0, "opus", 0, 90_000), cached(2, 10, "opus", 90_000, 10_000)], json!({})).await?;

    let session = w.session("s").await?;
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
    let prompts: Vec<_> = session["timeline"]["points"].as_array().unwrap().iter().map(|it| &it["prompts"]).collect();
    assert_eq!(prompts, [1, 0, 1, 0, 0, 0]);
    Ok(())
}

pub(super) async fn a_long_session_has_few_points_that_add_up(w: World) -> Checked {
    let w = w.with_rates();
    let requests: Vec<_> = (1..=1200).map(|seq| cached(seq, seq, "opus", 500 * seq as u64, 0)).collect();
    w.prompt("s", &requests, json!({})).await?;
    let session = w.session("s").await?;
    let points = session["timeline"]["points"].as_array().unwrap();
    let sum: Option<u64> = points.iter().map(|point| point["costMicroUsd"].as_u64()).sum();
    assert_eq!((points.len(), sum), (200, Some(360_300_000)));
    let diagnosis = "$360.30: 100% is cache reads, as the context stayed over 272k tokens for 656 requests.";
    assert_like!(session, { "diagnosis": diagnosis, "findings": [], "timeline": { "marks": [] } });
    Ok(())
}

pub(super) async fn what_is_unknown_is_said_and_requests_above_the_usage_are_scaled_down(w: World) -> Checked {
    let w = w.with_rates();
    w.prompt("unpriced", &[cached(1, 0, "local", 5, 5)], json!({})).await?;
    assert_like!(w.session("unpriced").await?, {
        "unpricedRuns": 1, "diagnosis": "Its cost is unknown, as its model has no price.",
        "timeline": { "points": [{ "costMicroUsd": null }] },
    });

    // By their own account these cost $2.50.
    let requests = [cached(1, 0, "opus", 100_000, 0), cached(2, 10, "opus", 0, 200_000)];
    w.prompt("halved", &requests, json!({ "usage": usage("reported", 1.25) })).await?;
    assert_like!(w.savings().await?, {
        "costMicroUsd": 1_250_000, "unpricedRuns": 1, "unratedRequests": 1, "repricedMicroUsd": null,
        "parts": { "cacheRead": 50_000, "cacheWrite": 1_200_000, "rest": 0 },
        "findings": [{ "kind": "cache-broken", "costMicroUsd": 550_000 }],
    });
    let as_local = SavingsQuery { as_model: Some("opus:local".parse()?), ..SavingsQuery::default() };
    assert_fails!(w.questions().savings(&w.project, &as_local).await, Error::UnpricedModel);
    Ok(())
}

pub(super) async fn a_member_sees_only_their_own_sessions_and_findings(w: World) -> Checked {
    let w = w.with_rates();
    let [first, second] = ["a", "b"].map(|user| w.acting_as(AccountId::random(), Role::Member, user));
    let rebuilt = [cached(1, 0, "opus", 100_000, 0), cached(2, 10, "opus", 0, 100_000)];
    first.prompt("shared", &rebuilt, json!({})).await?;
    first.prompt("private", &rebuilt, json!({})).await?;
    second.prompt("shared", &[cached(1, 20, "opus", 0, 100_000)], json!({})).await?;

    assert_like!(second.savings().await?, { "costMicroUsd": 1_200_000, "findings": [] });
    assert_like!(second.sessions(SessionOrder::Cost).await?, [{ "id": "shared", "runs": 1, "labels": { "user": "b" } }]);
    assert_fails!(second.session("private").await, Error::SessionNotFound);
    let by_session = second.spend(&second.project, &SpendQuery::new(GroupBy::Session)).await?;
    assert_like!(by_session.groups, [{ "key": "shared", "runs": 1 }]);
    assert_like!(w.savings().await?["findings"], [{ "kind": "cache-broken", "requests": 3 }]);
    Ok(())
}

pub(super) async fn a_table_that_gains_rates_splits_a_stated_cost(w: World) -> Checked {
    w.prompt("s", &[with(cached(1, 0, "opus", 120_000, 10_000), json!({ "costUsd": 2.0 }))], json!({})).await?;
    assert_like!(w.savings().await?, { "parts": { "rest": 2_000_000 }, "lanes": { "main": 2_000_000 } });
    let w = w.with_rates();
    assert_eq!(w.upkeep().reprice(&w.project, |_| ()).await?, 1);
    assert_like!(w.savings().await?["parts"], { "cacheRead": 1_000_000, "cacheWrite": 1_000_000, "rest": 0 });
    Ok(())
}
