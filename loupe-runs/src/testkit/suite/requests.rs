//! Paid requests: how they are kept and priced, what they make of a usage, and when their cost counts.
//!
//! `request(seq, second, fields)` is a request to `opus` with 100 tokens of input and 10 of output. The *rest* of a run
//! is the cost that no request explains. A *follower* is an importer that also reports the prompts which are still
//! under way.

use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    Error, Price, PriceTable, Result,
    insight::{GroupBy, SpendQuery},
    query::{PageRequest, RunRef},
    record::Request,
    report::{CoverReport, ImportBatch, ImportedRun},
    store::Table,
    value::{RunKey, State::*},
};

/// The first midnight, in seconds after the case begins at 10:00 UTC.
const MIDNIGHT: i64 = 14 * HOUR;

/// A price table that knows only `opus`, whose requests all have this price.
struct FlatPrice(Price);

impl PriceTable for FlatPrice {
    fn price(&self, request: &Request) -> Option<Price> {
        if request.model.as_str() == "opus" { Some(self.0) } else { None }
    }
}

pub(super) async fn a_request_comes_back_as_it_was_sent_and_a_later_one_replaces_it(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    let whole = json!({
        "seq": 501, "at": "2026-09-13T09:59:59.123+00:00", "model": "opus", "lane": "subagent", "thread": "a1",
        "inputTokens": 1, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 9, "cacheWrite1hTokens": 4,
        "id": "req_1", "tier": "fast", "region": "us", "searches": 2, "costUsd": 0.125,
    });

    // A request whose `seq` is above 50,000 is left out, and the answer says `capped`.
    let sent = [whole.clone(), request(500, 0, json!({})), request(2, 0, json!({})), request(50_001, 0, json!({}))];
    assert_eq!(json!(w.send_requests(run, &sent).await?), json!({ "stored": 3, "capped": true }));

    w.store.reset_traffic();
    assert_eq!(w.send_requests(run, &sent[..3]).await?.stored, 0);
    assert_eq!(w.store.take_traffic().commits, 0, "a repeat writes nothing");
    assert_eq!(w.send_requests(run, &[request(2, 0, json!({ "outputTokens": 70 }))]).await?.stored, 1);

    for page_size in [1, 2, 500] {
        let requests = requests_of(&w, id, page_size).await?;
        assert_like!(requests, [
            { "seq": 2, "outputTokens": 70, "lane": "main" },
            { "seq": 500 },
            with(whole.clone(), json!({ "costMicroUsd": 125_000 })),
        ]);
        assert_eq!(requests[0]["costMicroUsd"], Value::Null);
    }
    assert_eq!(w.run_json(id).await?["metrics"]["tokensOut"], 70 + 10 + 2);
    assert_fails!(w.other_bridge().send_requests(run, &sent).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn requests_are_the_usage_until_a_newer_estimate_or_a_report_knows_more(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    w.send_progress(run, 1, usage_of_requests("estimated", 1, Some(1.0))).await?;

    // A request that is later than the estimate makes the requests' sum the usage.
    w.clock.set(at(10));
    w.send_requests(run, &[request(1, 0, stated_cost(1.0)), request(2, 10, stated_cost(2.0))]).await?;
    assert_eq!(cost_of(&w, run).await?, Cost { source: "estimated", dollars: Some(3.0) });

    // An estimate that is as recent and has more tokens takes over again.
    w.send_progress(run, 2, usage_of_requests("estimated", 3, Some(4.0))).await?;
    assert_eq!(cost_of(&w, run).await?, Cost { source: "estimated", dollars: Some(4.0) });

    // A reported usage stays the total, whatever comes later. Its rest is 3.50 - 3 dollars.
    w.report_with(run, Succeeded, usage_of_requests("reported", 3, Some(3.5))).await?;
    assert_eq!(cost_of(&w, run).await?, Cost { source: "reported", dollars: Some(3.5) });

    let page = w.questions().requests(&w.project, id, PageRequest::default()).await?;
    assert_eq!(json!(page)["restMicroUsd"], 500_000);

    w.send_requests(run, &[request(3, 10, stated_cost(9.0))]).await?;
    assert_eq!(cost_of(&w, run).await?, Cost { source: "reported", dollars: Some(3.5) });
    Ok(())
}

pub(super) async fn a_reported_model_with_no_cost_takes_the_price_of_its_requests_in_any_order(w: World) -> CaseResult {
    w.set_prices(FlatPrice(Price::listed(2.0)));
    for is_report_first in [true, false] {
        let (run, _) = w.new_run(Running).await?;
        if is_report_first {
            w.report_with(run, Succeeded, usage_of_requests("reported", 2, None)).await?;
            assert_eq!(
                cost_of(&w, run).await?,
                Cost { source: "reported", dollars: None },
                "a usage with no requests is never priced"
            );
        }

        // One request costs the table's $2, and the other states $0.50. A cost that is filled in is an estimate.
        w.send_requests(run, &[request(1, 0, json!({})), request(2, 0, stated_cost(0.5))]).await?;
        w.report_with(run, Succeeded, usage_of_requests("reported", 2, None)).await?;
        assert_eq!(cost_of(&w, run).await?, Cost { source: "estimated", dollars: Some(2.5) });

        let other = usage_of_requests("reported", 9, Some(9.0))["usage"].take();
        assert_eq!(w.send_usage(run, json!({ "processes": [other] })).await?.updated, 0, "it is still reported");
    }

    // A budget counts both runs.
    w.put_budget("daily", 100.0, json!({})).await?;
    assert_eq!(w.budget_statuses().await?[0]["spentMicroUsd"], 5_000_000);
    Ok(())
}

pub(super) async fn each_day_has_its_requests_and_the_last_has_the_run_and_its_rest(w: World) -> CaseResult {
    let run = TestRun::new();
    w.clock.set(at(MIDNIGHT + 60));
    w.put_budget("daily", 10.0, json!({ "action": "block" })).await?;

    // With no requests, all $13 count at the run's end, which is today.
    w.report_success(run, (MIDNIGHT - 4 * HOUR, MIDNIGHT + 60), usage_of_requests("reported", 4, Some(13.0))).await?;
    assert!(w.budgets(&w.project).await?[0].is_exceeded());

    let requests = [
        request(1, MIDNIGHT - HOUR, stated_cost(4.0)),
        request(2, MIDNIGHT - 1, stated_cost(7.0)),
        request(3, MIDNIGHT, stated_cost(0.5)),
    ];
    w.send_requests(run, &requests).await?;

    // Yesterday now has 4 + 7 dollars. Today has the third request and the rest of $1.50, with the tokens of a fourth.
    for _is_folded in [false, true] {
        assert_eq!(w.budget_statuses().await?[0]["spentMicroUsd"], 2_000_000);
        assert_eq!(
            spend_by_day(&w).await?,
            [Group { runs: 0, dollars: 11.0, tokens_in: 200 }, Group { runs: 1, dollars: 2.0, tokens_in: 200 }]
        );
        assert_eq!(
            spend_by(&w, SpendQuery::new(GroupBy::Model).before(at(MIDNIGHT))).await?,
            [Group { runs: 0, dollars: 11.0, tokens_in: 200 }]
        );
        assert_eq!(
            spend_by(&w, SpendQuery::new(GroupBy::Model).since(at(MIDNIGHT - 1800))).await?,
            [Group { runs: 1, dollars: 9.0, tokens_in: 300 }]
        );
    }
    assert_eq!(w.export_json().await?["worker_run_requests.json"].as_array().map(Vec::len), Some(3));

    // The sweep removes the requests of an old run, but not the dates of its spend.
    w.clock.set(at(MIDNIGHT + 400 * DAY));
    assert_eq!(w.sweep().await?, 1);
    assert_eq!(w.count_records(Table::REQUESTS).await?, 0);
    assert_eq!(
        spend_by_day(&w).await?,
        [Group { runs: 0, dollars: 11.0, tokens_in: 200 }, Group { runs: 1, dollars: 2.0, tokens_in: 200 }]
    );
    Ok(())
}

pub(super) async fn requests_that_cost_more_than_the_usage_are_scaled_down(w: World) -> CaseResult {
    let run = TestRun::new();
    w.report_success(run, (-3 * DAY, 0), usage_of_requests("reported", 2, Some(2.0))).await?;

    // The requests state $8 and the usage $2, so each counts with a quarter of its cost.
    w.send_requests(run, &[request(1, -2 * DAY, stated_cost(6.0)), request(2, -DAY, stated_cost(2.0))]).await?;
    assert_eq!(
        spend_by_day(&w).await?,
        [
            Group { runs: 0, dollars: 1.5, tokens_in: 100 },
            Group { runs: 0, dollars: 0.5, tokens_in: 100 },
            Group { runs: 1, dollars: 0.0, tokens_in: 0 }
        ]
    );
    Ok(())
}

pub(super) async fn requests_with_no_price_or_another_name_still_date_a_reported_cost(w: World) -> CaseResult {
    let run = TestRun::new();
    w.report_success(run, (-3 * DAY, 0), usage_of_requests("reported", 4, Some(8.0))).await?;

    // The request has a quarter of the usage's tokens, so its day gets a quarter of the $8.
    w.send_requests(run, &[request(1, -DAY, json!({ "model": "opus-2026" }))]).await?;
    assert_eq!(
        spend_by_day(&w).await?,
        [Group { runs: 0, dollars: 2.0, tokens_in: 100 }, Group { runs: 1, dollars: 6.0, tokens_in: 300 }]
    );
    Ok(())
}

pub(super) async fn progress_dates_what_a_run_with_no_requests_has_spent(w: World) -> CaseResult {
    let (run, _) = w.new_run(Running).await?;
    w.clock.set(at(MIDNIGHT - 60));
    w.send_progress(run, 1, usage_of_requests("estimated", 3, Some(11.0))).await?;
    w.clock.set(at(MIDNIGHT + 30));
    w.send_progress(run, 2, usage_of_requests("estimated", 4, Some(11.5))).await?;
    assert_eq!(
        spend_by_day(&w).await?,
        [Group { runs: 0, dollars: 11.0, tokens_in: 300 }, Group { runs: 1, dollars: 0.5, tokens_in: 100 }]
    );

    // The last progress and the end arrive a day late. What they add still counts on the day of the run's end.
    w.clock.set(at(MIDNIGHT + DAY + 60));
    w.send_progress(run, 3, usage_of_requests("estimated", 5, Some(12.0))).await?;
    w.report_success(run, (0, MIDNIGHT + 60), usage_of_requests("reported", 5, Some(12.0))).await?;
    assert_eq!(
        spend_by_day(&w).await?,
        [Group { runs: 0, dollars: 11.0, tokens_in: 300 }, Group { runs: 1, dollars: 1.0, tokens_in: 200 }]
    );
    Ok(())
}

pub(super) async fn a_cost_that_is_dated_over_an_hour_ahead_counts_at_its_arrival(w: World) -> CaseResult {
    let (open, _) = w.new_run(Running).await?;
    let id =
        w.report_success(TestRun::new(), (2 * DAY, 2 * DAY + 5), usage_of_requests("reported", 1, Some(50.0))).await?;
    w.send_requests(open, &[request(1, 2 * DAY, stated_cost(3.0))]).await?;
    w.put_budget("daily", 100.0, json!({})).await?;
    assert_eq!(w.budget_statuses().await?[0]["spentMicroUsd"], 53_000_000);

    // A later send of the request keeps the date of its first arrival. The run's own end stays as it was reported.
    w.clock.set(at(DAY));
    w.send_requests(open, &[request(1, 2 * DAY, stated_cost(4.0))]).await?;
    assert_eq!(spend_by_day(&w).await?, [Group { runs: 2, dollars: 54.0, tokens_in: 200 }]);
    assert_eq!(w.list_ids(|filter| filter.ended_after = Some(at(DAY))).await?, [id]);
    Ok(())
}

pub(super) async fn a_newer_table_reprices_what_was_estimated_or_unpriced_and_nothing_else(w: World) -> CaseResult {
    let [unpriced, estimated, listed, stated] = std::array::from_fn(|_| TestRun::new());
    w.report_success(unpriced, (0, 0), usage_of_requests("reported", 1, None)).await?;
    w.send_requests(unpriced, &[request(1, 0, json!({}))]).await?;

    w.set_prices(FlatPrice(Price::estimated(2.0)));
    // Half of this run's estimate is in no request.
    w.report_success(estimated, (0, 0), usage_of_requests("estimated", 2, Some(4.0))).await?;
    w.send_requests(estimated, &[request(1, 0, json!({}))]).await?;

    w.set_prices(FlatPrice(Price::listed(1.0)));
    for (run, fields) in [(listed, json!({})), (stated, stated_cost(0.25))] {
        w.report(run, Running).await?;
        w.send_requests(run, &[request(1, 0, fields)]).await?;
    }
    w.fold_now().await?;

    // The price of the estimated request rises from $2 to $3, and its run's whole estimate with it, from $4 to $6.
    w.set_prices(FlatPrice(Price::listed(3.0)));
    assert_eq!(w.upkeep().reprice(&w.project, |_progress| ()).await?, 2);
    assert_eq!(w.upkeep().reprice(&w.project, |_progress| ()).await?, 0);

    for (run, dollars) in [(unpriced, 3.0), (estimated, 6.0), (listed, 1.0), (stated, 0.25)] {
        assert_eq!(cost_of(&w, run).await?, Cost { source: "estimated", dollars: Some(dollars) });
    }
    assert_eq!(spend_by_day(&w).await?, [Group { runs: 4, dollars: 10.25, tokens_in: 500 }]);
    Ok(())
}

pub(super) async fn two_batches_at_once_both_count(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    // A record holds 500 requests. So the first two are in one record, and the other two are not.
    for (slow_seq, fast_seq) in [(1, 2), (3, 600)] {
        let slow_batch = [request(slow_seq, 0, stated_cost(1.0))];
        let fast_batch = [request(fast_seq, 0, stated_cost(1.0))];
        let (slow, fast) = w.race(w.send_requests(run, &slow_batch), w.rival().send_requests(run, &fast_batch)).await;
        assert_eq!(slow?.stored, 1);
        assert_eq!(fast?.stored, 1);
    }
    assert_eq!(requests_of(&w, id, 10).await?.len(), 4);
    assert_eq!(cost_of(&w, run).await?, Cost { source: "estimated", dollars: Some(4.0) });
    Ok(())
}

pub(super) async fn an_import_that_knows_more_replaces_the_requests_and_the_calls(w: World) -> CaseResult {
    let run = TestRun::new();
    // The import has a request of a dollar and a tool call for each of `seqs`. `reader` is its importer's version.
    let import = |reader: u32, seqs: &[i64]| {
        let requests: Vec<_> = seqs.iter().map(|&seq| request(seq, -30, stated_cost(1.0))).collect();
        let calls: Vec<_> = seqs.iter().map(|&seq| call(seq, json!({}))).collect();
        let fields = json!({ "requests": requests, "toolCalls": calls, "reader": reader, "extent": "whole" });
        let count = seqs.len() as u32;
        imported(run, with(fields, usage_of_requests("reported", count, Some(count.into()))))
    };
    let assert_requests_and_calls = async |count: usize| {
        let id = w.run(&w.project, run.key).await?.id;
        assert_eq!(w.run_json(id).await?["metrics"]["toolCalls"], count);
        assert_eq!(w.count_records(Table::TOOL_CALLS).await?, count);
        assert_eq!(requests_of(&w, run.key, 10).await?.len(), count);
        CaseResult::Ok(())
    };

    assert_eq!(w.result_of_importing(import(1, &[1, 2, 600])).await?, "created");
    assert_eq!(w.result_of_importing(import(1, &[1, 2, 600])).await?, "known");
    assert_eq!(w.result_of_importing(import(1, &[1])).await?, "known");
    assert_requests_and_calls(3).await?;

    // A newer reader knows better, even where it finds less.
    assert_eq!(w.result_of_importing(import(2, &[1])).await?, "revised");
    assert_requests_and_calls(1).await?;
    assert_eq!(w.count_records(Table::REQUESTS).await?, 1);
    assert_eq!(spend_by_day(&w).await?, [Group { runs: 1, dollars: 1.0, tokens_in: 100 }]);
    Ok(())
}

pub(super) async fn a_followed_prompt_spends_while_it_is_open_and_its_import_closes_it(mut w: World) -> CaseResult {
    // A follower reports under the bridge id that all imports share.
    w.bridge = ImportedRun::BRIDGE;
    let (run, id) = w.new_run(Running).await?;
    w.send_progress(run, 1, usage_of_requests("estimated", 5, Some(5.0))).await?;
    w.send_requests(run, &[request(1, 0, stated_cost(1.0)), request(2, 0, stated_cost(1.0))]).await?;
    assert_eq!(spend_by_day(&w).await?, [Group { runs: 1, dollars: 5.0, tokens_in: 500 }]);

    w.clock.set(at(HOUR));
    assert_eq!(w.time_out_runs().await?, 1);
    assert_eq!(w.runs_needing_attention().await?, [], "a laptop that sleeps is no failure");

    let fields =
        with(json!({ "requests": [request(1, 0, stated_cost(1.0))] }), usage_of_requests("reported", 1, Some(1.0)));
    assert_eq!(w.result_of_importing(imported(run, fields)).await?, "revised");
    assert_eq!(w.state(id).await?, Succeeded);
    assert_eq!(spend_by_day(&w).await?, [Group { runs: 1, dollars: 1.0, tokens_in: 100 }]);
    assert_eq!(w.count_records(Table::PROGRESS).await?, 0);
    Ok(())
}

pub(super) async fn a_followed_prompt_that_a_wrapper_records_counts_once_in_either_order(w: World) -> CaseResult {
    let mut follower = w.rival();
    follower.bridge = ImportedRun::BRIDGE;
    let (wrapped, id) = w.new_run(Running).await?;
    let (early, _) = follower.new_run(Running).await?;
    follower.send_requests(early, &[request(1, 0, stated_cost(1.0))]).await?;

    // The wrapper says that its run has recorded both prompts. That withdraws the early one, and the late one gets no
    // run.
    let late = TestRun::new();
    w.reports().covers(&w.project, wrapped.key, &CoverReport::new(w.bridge, vec![early.key, late.key])).await?;
    assert_eq!(follower.report(late, Running).await?.id, id);
    assert_eq!(w.all_runs().await?, [id]);
    assert_eq!(spend_by_day(&w).await?, []);
    assert_eq!(w.count_records(Table::REQUESTS).await?, 0);
    Ok(())
}

/// To supersede a bridge's run is to withdraw it, since its work has been imported.
pub(super) async fn an_import_supersedes_only_a_closed_run_that_has_spent_nothing(w: World) -> CaseResult {
    let (open, open_id) = w.new_run(Running).await?;
    let costly = TestRun::new();
    let free = TestRun::new();
    let costly_id = w.report_success(costly, (0, 0), usage_of_requests("reported", 1, Some(1.0))).await?;
    w.report_success(free, (0, 0), json!({})).await?;
    for key in [open.key, costly.key, free.key, free.key, RunKey::random()] {
        w.reports().import(&w.project, &ImportBatch::new([]).superseding(w.bridge, key)).await?;
    }
    assert_eq!(w.all_runs().await?, [costly_id, open_id]);
    Ok(())
}

/// The fields of a request that states its own cost.
fn stated_cost(dollars: f64) -> Value {
    json!({ "costUsd": dollars })
}

/// The fields of a report whose usage has the tokens of so many [`request`]s.
fn usage_of_requests(source: &str, requests: u32, dollars: Option<f64>) -> Value {
    let opus = json!({
        "inputTokens": 100 * requests, "outputTokens": 10 * requests, "cacheReadTokens": 0, "cacheWriteTokens": 0,
        "costUsd": dollars,
    });
    json!({ "usage": { "source": source, "models": { "opus": opus } } })
}

/// All requests of a run, read in pages.
async fn requests_of(w: &World, run: impl Into<RunRef> + Copy, page_size: usize) -> CaseResult<Vec<Value>> {
    let mut requests = Vec::new();
    let mut page_request = PageRequest::new(page_size)?;
    loop {
        let page = w.questions().requests(&w.project, run, page_request).await?;
        requests.extend(page.items.iter().map(|request| json!(request)));
        if page.next.is_none() {
            assert_eq!(page.count as usize, requests.len());
            return Ok(requests);
        }
        page_request = page_request.at(page.next);
    }
}

/// The source and the cost of a run's usage.
#[derive(Debug, PartialEq)]
struct Cost {
    source: &'static str,
    dollars: Option<f64>,
}

async fn cost_of(w: &World, run: TestRun) -> Result<Cost> {
    let usage = w.run(&w.project, run.key).await?.facts.usage.expect("the run has a usage");
    Ok(Cost { source: usage.source().as_str(), dollars: usage.cost().map(|cost| cost.to_dollars()) })
}

/// Some of the sums of one group of spend.
#[derive(Debug, PartialEq)]
struct Group {
    runs: u64,
    dollars: f64,
    tokens_in: u64,
}

async fn spend_by_day(w: &World) -> Result<Vec<Group>> {
    spend_by(w, SpendQuery::new(GroupBy::Day)).await
}

/// The groups of `query`. It also folds the view, which must not change the answer.
async fn spend_by(w: &World, query: SpendQuery) -> Result<Vec<Group>> {
    let spend = w.spend(&w.project, &query).await?;
    w.fold_now().await?;
    assert_eq!(w.spend(&w.project, &query).await?, spend);

    let mut groups = Vec::new();
    for group in spend.groups {
        let sums = group.sums;
        groups.push(Group { runs: sums.runs, dollars: sums.cost.to_dollars(), tokens_in: sums.tokens.input.get() });
    }
    Ok(groups)
}
