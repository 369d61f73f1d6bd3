//! Paid requests: how they are kept and priced, what they make of a usage, and when their cost counts.

use serde_json::{Value, json};

use super::{Checked, world::*};
use crate::{
    Error, Price, PriceTable, Result,
    insight::{GroupBy, SpendQuery},
    query::{PageRequest, RunRef},
    record::Request,
    report::{CoverReport, ImportBatch, ImportedRun},
    store::Table,
    value::{RunKey, State::*},
};

/// The first midnight, in seconds after the world's first moment.
const MIDNIGHT: i64 = 14 * 3600;

/// It knows one model, whose requests all cost the same.
struct OnePrice(&'static str, Price);

impl PriceTable for OnePrice {
    fn price(&self, request: &Request) -> Option<Price> {
        (request.model.as_str() == self.0).then_some(self.1)
    }
}

fn costing(dollars: f64) -> Value {
    json!({ "costUsd": dollars })
}

/// The usage of so many [`request`]s.
fn spent(source: &str, requests: u32, dollars: Option<f64>) -> Value {
    let opus = json!({
        "inputTokens": 100 * requests, "outputTokens": 10 * requests, "cacheReadTokens": 0, "cacheWriteTokens": 0,
        "costUsd": dollars,
    });
    json!({ "usage": { "source": source, "models": { "opus": opus } } })
}

fn imported(job: Job, fields: Value) -> Value {
    let run = json!({
        "runId": job.key, "state": "succeeded", "exitCode": 0, "output": "", "at": at(0), "endedAt": at(0),
        "startedAt": at(-60), "subjectType": "session", "subjectId": job.card,
    });
    with(run, fields)
}

impl World {
    fn set_clock(&self, second: i64) {
        self.clock.set(at(second));
    }

    fn use_prices(&self, table: OnePrice) {
        drop(crate::Runs::clone(self).with_prices(table));
    }

    /// All requests of a run, read in pages of `limit`.
    async fn requests_of(&self, run: impl Into<RunRef> + Copy, limit: usize) -> Checked<Vec<Value>> {
        let mut requests = Vec::new();
        let mut cursor = None;
        loop {
            let page = self.questions().requests(&self.project, run, PageRequest::new(limit)?.at(cursor)).await?;
            requests.extend(page.items.iter().map(|request| json!(request)));
            cursor = page.next;
            if cursor.is_none() {
                assert_eq!(page.count as usize, requests.len());
                return Ok(requests);
            }
        }
    }

    /// The source of a run's usage, and its dollars.
    async fn cost_of(&self, job: Job) -> Result<(&'static str, Option<f64>)> {
        let Some(usage) = self.run(&self.project, job.key).await?.facts.usage else { return Ok(("none", None)) };
        Ok((usage.source().as_str(), usage.cost().map(|cost| cost.to_dollars())))
    }

    /// For each day: its runs, its dollars and its tokens of input. They must be the same once they are folded.
    async fn days(&self, query: SpendQuery) -> Result<Vec<(u64, f64, u64)>> {
        let spend = self.spend(&self.project, &query).await?;
        self.fold_now().await?;
        assert_eq!(self.spend(&self.project, &query).await?, spend);
        let sums = spend.groups.iter().map(|group| group.sums);
        Ok(sums.map(|sums| (sums.runs, sums.cost.to_dollars(), sums.tokens.input.get())).collect())
    }

    async fn all_days(&self) -> Result<Vec<(u64, f64, u64)>> {
        self.days(SpendQuery::new(GroupBy::Day)).await
    }

    async fn import_one(&self, run: Value) -> Result<Value> {
        let batch = parsed(ImportBatch::from_json, &json!({ "runs": [run] }));
        Ok(json!(self.reports().import(&self.project, &batch).await?[0])["result"].take())
    }

    async fn rows_in(&self, table: Table) -> Checked<usize> {
        Ok(self.contents().await?.iter().filter(|stored| stored.record.table() == table).count())
    }
}

pub(super) async fn a_request_comes_back_as_it_was_sent_and_a_later_one_replaces_it(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    let whole = json!({
        "seq": 501, "at": "2026-09-13T09:59:59.123+00:00", "model": "opus", "lane": "subagent", "thread": "a1",
        "inputTokens": 1, "outputTokens": 2, "cacheReadTokens": 3, "cacheWriteTokens": 9, "cacheWrite1hTokens": 4,
        "id": "req_1", "tier": "fast", "region": "us", "searches": 2, "costUsd": 0.125,
    });
    let sent = [whole.clone(), request(500, 0, json!({})), request(2, 0, json!({})), request(50_001, 0, json!({}))];
    assert_eq!(json!(w.send_requests(job, &sent).await?), json!({ "stored": 3, "capped": true }));
    w.store.traffic();
    assert_eq!(w.send_requests(job, &sent[..3]).await?.stored, 0);
    assert_eq!(w.store.traffic().commits, 0, "a repeat writes nothing");
    assert_eq!(w.send_requests(job, &[request(2, 0, json!({ "outputTokens": 70 }))]).await?.stored, 1);

    for limit in [1, 2, 500] {
        let held = w.requests_of(id, limit).await?;
        assert_eq!(Vec::from_iter(held.iter().map(|it| it["seq"].clone())), [2, 500, 501]);
        assert_eq!(held[0]["outputTokens"], 70);
        assert_eq!(held[0]["lane"], "main");
        assert_eq!(held[0]["costMicroUsd"], Value::Null);
        assert_eq!(cut_to(&held[2], &whole), whole);
        assert_eq!(held[2]["costMicroUsd"], 125_000);
    }
    assert_eq!(w.shown(id).await?["metrics"]["tokensOut"], 82);
    assert!(matches!(w.other_bridge().send_requests(job, &sent).await, Err(Error::RunNotFound)));
    Ok(())
}

pub(super) async fn requests_are_the_usage_until_a_newer_estimate_or_a_report_knows_more(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    w.progress(job, 1, spent("estimated", 1, Some(1.0))).await?;
    w.set_clock(10);
    w.send_requests(job, &[request(1, 0, costing(1.0)), request(2, 10, costing(2.0))]).await?;
    assert_eq!(w.cost_of(job).await?, ("estimated", Some(3.0)));

    w.progress(job, 2, spent("estimated", 3, Some(4.0))).await?;
    assert_eq!(w.cost_of(job).await?, ("estimated", Some(4.0)));
    w.report_with(job, Succeeded, spent("reported", 3, Some(3.5))).await?;
    assert_eq!(w.cost_of(job).await?, ("reported", Some(3.5)));
    let page = w.questions().requests(&w.project, id, PageRequest::default()).await?;
    assert_eq!(json!(page)["restMicroUsd"], 500_000);

    w.send_requests(job, &[request(3, 10, costing(9.0))]).await?;
    assert_eq!(w.cost_of(job).await?, ("reported", Some(3.5)));
    Ok(())
}

pub(super) async fn a_reported_model_with_no_cost_takes_the_price_of_its_requests_in_any_order(w: World) -> Checked {
    w.use_prices(OnePrice("opus", Price::listed(2.0)));
    for is_report_first in [true, false] {
        let (job, _) = w.job_in(Running).await?;
        if is_report_first {
            w.report_with(job, Succeeded, spent("reported", 2, None)).await?;
            assert_eq!(w.cost_of(job).await?, ("reported", None), "a usage with no requests is never priced");
        }
        w.send_requests(job, &[request(1, 0, json!({})), request(2, 0, costing(0.5))]).await?;
        w.report_with(job, Succeeded, spent("reported", 2, None)).await?;
        assert_eq!(w.cost_of(job).await?, ("estimated", Some(2.5)));

        let other = spent("reported", 9, Some(9.0))["usage"].take();
        assert_eq!(w.send_usage(job, json!({ "processes": [other] })).await?.updated, 0, "it is still reported");
    }
    w.budget("daily", 100.0, json!({})).await?;
    assert_eq!(json!(w.budgets(&w.project).await?[0])["spentMicroUsd"], 5_000_000);
    Ok(())
}

pub(super) async fn each_day_has_its_requests_and_the_last_has_the_run_and_its_rest(w: World) -> Checked {
    let job = Job::new();
    w.set_clock(MIDNIGHT + 60);
    w.budget("daily", 10.0, json!({ "action": "block" })).await?;
    w.ran(job, (MIDNIGHT - 4 * 3600, MIDNIGHT + 60), spent("reported", 4, Some(13.0))).await?;
    assert!(w.budgets(&w.project).await?[0].is_exceeded());

    let requests = [
        request(1, MIDNIGHT - 3600, costing(4.0)),
        request(2, MIDNIGHT - 1, costing(7.0)),
        request(3, MIDNIGHT, costing(0.5)),
    ];
    w.send_requests(job, &requests).await?;
    for _ in 0..2 {
        assert_eq!(json!(w.budgets(&w.project).await?[0])["spentMicroUsd"], 2_000_000);
        assert_eq!(w.all_days().await?, [(0, 11.0, 200), (1, 2.0, 200)]);
        assert_eq!(w.days(SpendQuery::new(GroupBy::Model).before(at(MIDNIGHT))).await?, [(0, 11.0, 200)]);
        assert_eq!(w.days(SpendQuery::new(GroupBy::Model).since(at(MIDNIGHT - 1800))).await?, [(1, 9.0, 300)]);
    }
    assert_eq!(w.exported().await?["worker_run_requests.json"].as_array().map(Vec::len), Some(3));

    w.set_clock(MIDNIGHT + 400 * DAY);
    assert_eq!(w.purge().await?, 1);
    assert_eq!(w.rows_in(Table::REQUESTS).await?, 0);
    assert_eq!(w.all_days().await?, [(0, 11.0, 200), (1, 2.0, 200)]);
    Ok(())
}

pub(super) async fn requests_that_cost_more_than_the_usage_are_scaled_down(w: World) -> Checked {
    let job = Job::new();
    w.ran(job, (-3 * DAY, 0), spent("reported", 2, Some(2.0))).await?;
    w.send_requests(job, &[request(1, -2 * DAY, costing(6.0)), request(2, -DAY, costing(2.0))]).await?;
    assert_eq!(w.all_days().await?, [(0, 1.5, 100), (0, 0.5, 100), (1, 0.0, 0)]);
    Ok(())
}

pub(super) async fn requests_with_no_price_or_another_name_still_date_a_reported_cost(w: World) -> Checked {
    let job = Job::new();
    w.ran(job, (-3 * DAY, 0), spent("reported", 4, Some(8.0))).await?;
    w.send_requests(job, &[request(1, -DAY, json!({ "model": "opus-2026" }))]).await?;
    assert_eq!(w.all_days().await?, [(0, 2.0, 100), (1, 6.0, 300)]);
    Ok(())
}

pub(super) async fn progress_dates_what_a_run_with_no_requests_has_spent(w: World) -> Checked {
    let (job, _) = w.job_in(Running).await?;
    w.set_clock(MIDNIGHT - 60);
    w.progress(job, 1, spent("estimated", 3, Some(11.0))).await?;
    w.set_clock(MIDNIGHT + 30);
    w.progress(job, 2, spent("estimated", 4, Some(11.5))).await?;
    assert_eq!(w.all_days().await?, [(0, 11.0, 300), (1, 0.5, 100)]);

    // A spool has kept the last progress for a day, and the end behind it.
    w.set_clock(MIDNIGHT + DAY + 60);
    w.progress(job, 3, spent("estimated", 5, Some(12.0))).await?;
    w.ran(job, (0, MIDNIGHT + 60), spent("reported", 5, Some(12.0))).await?;
    assert_eq!(w.all_days().await?, [(0, 11.0, 300), (1, 1.0, 200)]);
    Ok(())
}

pub(super) async fn what_claims_a_time_over_an_hour_ahead_counts_at_its_arrival(w: World) -> Checked {
    let (ended, open) = (Job::new(), w.job_in(Running).await?.0);
    let id = w.ran(ended, (2 * DAY, 2 * DAY + 5), spent("reported", 1, Some(50.0))).await?;
    w.send_requests(open, &[request(1, 2 * DAY, costing(3.0))]).await?;
    w.budget("daily", 100.0, json!({})).await?;
    assert_eq!(json!(w.budgets(&w.project).await?[0])["spentMicroUsd"], 53_000_000);

    w.set_clock(DAY);
    w.send_requests(open, &[request(1, 2 * DAY, costing(4.0))]).await?;
    assert_eq!(w.all_days().await?, [(2, 54.0, 200)]);
    assert_eq!(w.listed(|filter| filter.ended_after = Some(at(DAY))).await?, [id]);
    Ok(())
}

pub(super) async fn a_newer_table_reprices_what_was_estimated_or_unpriced_and_nothing_else(w: World) -> Checked {
    let [unpriced, estimated, listed, stated] = [(); 4].map(|()| Job::new());
    w.ran(unpriced, (0, 0), spent("reported", 1, None)).await?;
    w.send_requests(unpriced, &[request(1, 0, json!({}))]).await?;
    w.use_prices(OnePrice("opus", Price::estimated(2.0)));
    // Half of its estimate is in no request.
    w.ran(estimated, (0, 0), spent("estimated", 2, Some(4.0))).await?;
    w.send_requests(estimated, &[request(1, 0, json!({}))]).await?;
    w.use_prices(OnePrice("opus", Price::listed(1.0)));
    for (job, fields) in [(listed, json!({})), (stated, costing(0.25))] {
        w.report(job, Running).await?;
        w.send_requests(job, &[request(1, 0, fields)]).await?;
    }
    w.fold_now().await?;

    w.use_prices(OnePrice("opus", Price::listed(3.0)));
    assert_eq!(w.upkeep().reprice(&w.project, drop).await?, 2);
    assert_eq!(w.upkeep().reprice(&w.project, drop).await?, 0);
    for (job, dollars) in [(unpriced, 3.0), (estimated, 6.0), (listed, 1.0), (stated, 0.25)] {
        assert_eq!(w.cost_of(job).await?, ("estimated", Some(dollars)));
    }
    assert_eq!(w.all_days().await?, [(4, 10.25, 500)]);
    Ok(())
}

pub(super) async fn two_batches_at_once_both_count(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    for seqs in [(1, 2), (3, 600)] {
        let (slow, quick) = ([request(seqs.0, 0, costing(1.0))], [request(seqs.1, 0, costing(1.0))]);
        let (slow, quick) = w.race(w.send_requests(job, &slow), w.rival().send_requests(job, &quick)).await;
        assert_eq!((slow?.stored, quick?.stored), (1, 1));
    }
    assert_eq!(w.requests_of(id, 10).await?.len(), 4);
    assert_eq!(w.cost_of(job).await?, ("estimated", Some(4.0)));
    Ok(())
}

pub(super) async fn an_import_that_knows_more_replaces_the_requests_and_the_calls(w: World) -> Checked {
    let job = Job::new();
    let import = |usage: u32, seqs: &[i64], reader: u32| {
        let requests: Vec<_> = seqs.iter().map(|&seq| request(seq, -30, costing(1.0))).collect();
        let calls = calls(seqs.iter().copied())["calls"].take();
        let fields = json!({ "requests": requests, "toolCalls": calls, "reader": reader, "extent": "whole" });
        imported(job, with(fields, spent("reported", usage, Some(usage.into()))))
    };
    let counts = async || -> Checked<_> {
        let shown = w.shown(w.run(&w.project, job.key).await?.id).await?;
        assert_eq!(shown["metrics"]["toolCalls"], w.rows_in(Table::TOOL_CALLS).await?);
        Ok((w.requests_of(job.key, 10).await?.len(), w.rows_in(Table::TOOL_CALLS).await?))
    };
    assert_eq!(w.import_one(import(3, &[1, 2, 600], 1)).await?, "created");
    assert_eq!(w.import_one(import(3, &[1, 2, 600], 1)).await?, "known");
    assert_eq!(w.import_one(import(1, &[1], 1)).await?, "known");
    assert_eq!(counts().await?, (3, 3));

    assert_eq!(w.import_one(import(1, &[1], 2)).await?, "revised");
    assert_eq!(counts().await?, (1, 1));
    assert_eq!(w.rows_in(Table::REQUESTS).await?, 1);
    assert_eq!(w.all_days().await?, [(1, 1.0, 100)]);
    Ok(())
}

pub(super) async fn a_followed_prompt_spends_while_it_is_open_and_its_import_closes_it(mut w: World) -> Checked {
    w.bridge = ImportedRun::BRIDGE;
    let (job, id) = w.job_in(Running).await?;
    w.progress(job, 1, spent("estimated", 5, Some(5.0))).await?;
    w.send_requests(job, &[request(1, 0, costing(1.0)), request(2, 0, costing(1.0))]).await?;
    assert_eq!(w.all_days().await?, [(1, 5.0, 500)]);

    w.set_clock(3600);
    assert_eq!(w.time_out_runs().await?, 1);
    assert_eq!(w.listed(|filter| filter.needs_attention = true).await?, [], "a laptop that sleeps is no failure");

    let fields = with(json!({ "requests": [request(1, 0, costing(1.0))] }), spent("reported", 1, Some(1.0)));
    assert_eq!(w.import_one(imported(job, fields)).await?, "revised");
    assert_eq!(w.state(id).await?, Succeeded);
    assert_eq!(w.all_days().await?, [(1, 1.0, 100)]);
    assert_eq!(w.rows_in(Table::PROGRESS).await?, 0);
    Ok(())
}

pub(super) async fn a_followed_prompt_that_a_wrapper_records_counts_once_in_either_order(w: World) -> Checked {
    let mut follower = w.rival();
    follower.bridge = ImportedRun::BRIDGE;
    let (wrapped, id) = w.job_in(Running).await?;
    let (early, _) = follower.job_in(Running).await?;
    follower.send_requests(early, &[request(1, 0, costing(1.0))]).await?;

    let late = Job::new();
    w.reports().covers(&w.project, wrapped.key, &CoverReport::new(w.bridge, vec![early.key, late.key])).await?;
    assert_eq!(follower.report(late, Running).await?.id, id);
    assert_eq!(w.listed(|_| ()).await?, [id]);
    assert_eq!(w.all_days().await?, []);
    assert_eq!(w.rows_in(Table::REQUESTS).await?, 0);
    Ok(())
}

pub(super) async fn an_import_supersedes_only_a_closed_run_that_has_spent_nothing(w: World) -> Checked {
    let (open, open_id) = w.job_in(Running).await?;
    let (dear, idle) = (Job::new(), Job::new());
    let dear_id = w.ran(dear, (0, 0), spent("reported", 1, Some(1.0))).await?;
    w.ran(idle, (0, 0), json!({})).await?;
    for key in [open.key, dear.key, idle.key, idle.key, RunKey::random()] {
        w.reports().import(&w.project, &ImportBatch::new([]).superseding(w.bridge, key)).await?;
    }
    assert_eq!(w.listed(|_| ()).await?, [dear_id, open_id]);
    Ok(())
}
