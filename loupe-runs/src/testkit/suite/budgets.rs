//! Budgets: what they count, which runs they stop, and when they raise events.
//!
//! A budget *covers* the runs that have its labels. It raises a warning at 80% of its limit, and is exceeded at the
//! limit. `spend_now` reports a run that has just cost so many dollars, and `rival` is a second replica.

use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    Error,
    insight::{GroupBy, SpendQuery},
    query::RunFilter,
    value::{Cause, Labels, State::*},
};

pub(super) async fn a_budget_counts_what_spend_does_in_its_period_and_labels(w: World) -> CaseResult {
    w.put_budget("all", 1000.0, json!({})).await?;
    w.put_budget("shop", 1000.0, json!({ "labels": { "repo": "shop" } })).await?;

    // Each step does one random thing that could change a sum.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut started_runs = Vec::new();
    for step in 0..60 {
        let labels = json!({ "labels": { "repo": if rng.bool() { "shop" } else { "docs" } } });
        let dollars = f64::from(step);
        match (rng.u8(..7), rng.choice(&started_runs).copied()) {
            (0, _) => {
                w.fold_now().await?;
            }
            (1, Some(run)) => {
                w.send_progress(run, step, costing(dollars)).await?;
            }
            (2, Some(run)) => {
                w.report(run, if rng.bool() { Running } else { Failed }).await?;
            }
            (3, _) => {
                w.clock.advance_seconds(3 * HOUR);
                w.time_out_runs().await?;
            }
            (4, _) => {
                let run = TestRun::new();
                w.report_with(run, Running, labels).await?;
                started_runs.push(run);
            }
            _ => {
                w.spend_now(dollars, labels).await?;
            }
        }
        assert_budgets_match_spend(&w, step).await?;
    }

    w.remove_budget(&w.project, &"all".parse()?).await?;
    assert_fails!(w.remove_budget(&w.project, &"all".parse()?).await, Error::BudgetNotFound);
    assert_like!(w.export_json().await?["budgets.json"], [{ "name": "shop", "limitUsd": 1000.0 }]);
    Ok(())
}

pub(super) async fn a_blocking_budget_stops_the_runs_that_it_covers_and_refuses_no_report(w: World) -> CaseResult {
    let in_shop = json!({ "labels": { "repo": "shop" } });
    let blocking_shop = with(in_shop.clone(), json!({ "action": "block" }));
    w.put_budget("only alerts", 1.0, json!({})).await?;
    w.put_budget("shop", 10.0, blocking_shop.clone()).await?;
    let (uncovered, _) = w.new_run(Running).await?;
    let covered = TestRun::new();
    w.report_with(covered, Running, in_shop.clone()).await?;
    assert_eq!(w.send_progress(covered, 1, costing(9.0)).await?.stop, None);
    assert_eq!(w.send_progress(uncovered, 1, costing(50.0)).await?.stop, None);

    // At the limit, only the covered run is stopped, and a report is still taken.
    let stop = w.send_progress(covered, 2, costing(10.0)).await?.stop.unwrap();
    assert_eq!(stop.kind.as_str(), "budget");
    assert!(message_of(stop).ends_with("$10.00 of $10.00"));
    assert_eq!(w.send_progress(uncovered, 2, json!({})).await?.stop, None);
    assert_eq!(w.budget_stop(&w.project, &Labels::new()).await?, None);

    w.spend_now(1.0, in_shop.clone()).await?;

    // The shop has now spent $11. A limit of $12 lets the run go on, until one more dollar reaches that too.
    w.put_budget("shop", 12.0, blocking_shop).await?;
    assert_eq!(w.send_progress(covered, 3, json!({})).await?.stop, None);

    w.spend_now(1.0, in_shop).await?;
    assert!(w.send_progress(covered, 4, json!({})).await?.stop.is_some());

    w.clock.advance_seconds(DAY);
    assert_eq!(w.send_progress(covered, 4, json!({})).await?.stop, None, "a new day has begun");
    Ok(())
}

pub(super) async fn a_model_with_no_price_keeps_counting_with_its_last_estimate(w: World) -> CaseResult {
    w.put_budget("monthly", 10.0, json!({ "period": "month" })).await?;
    let (run, _) = w.new_run(Running).await?;
    w.send_progress(run, 1, costing(4.0)).await?;

    // The final usage has a dollar for `haiku`, and no cost for `opus`, whose progress has said four.
    let mut partly_priced = usage("estimated", 1.0);
    partly_priced["models"]["haiku"] = partly_priced["models"]["opus"].clone();
    partly_priced["models"]["opus"]["costUsd"] = json!(null);
    w.report_with(run, Succeeded, json!({ "usage": partly_priced })).await?;
    partly_priced["source"] = json!("reported");
    w.send_usage(run, json!({ "processes": [partly_priced] })).await?;

    // The budget counts 1 + 4 dollars, and spend only the one that is known. Both stay so once the sweep has removed
    // the run's detail.
    w.upkeep().update_flags(|flags| flags.run_retention_days = 1).await?;
    for _is_swept in [false, true] {
        assert_like!(w.budget_statuses().await?, [{ "spentMicroUsd": 5_000_000, "unpricedRuns": 1 }]);
        assert_like!(w.total_spend().await?, { "costMicroUsd": 1_000_000 });
        w.clock.advance_seconds(2 * DAY);
        w.sweep().await?;
    }
    Ok(())
}

pub(super) async fn two_replicas_raise_each_event_once_in_each_day_of_any_length(w: World) -> CaseResult {
    let rival = w.rival();
    w.put_budget("daily", 10.0, json!({ "timeZone": "Europe/Berlin" })).await?;
    // The second of these days has 25 hours.
    for (first_second, last_second) in [
        ("10-23T22:00:00", "10-24T21:59:59"),
        ("10-24T22:00:00", "10-25T22:59:59"),
        ("10-25T23:00:00", "10-26T22:59:59"),
    ] {
        w.clock.set(format!("2026-{first_second}Z").parse()?);

        // The warning comes at $8. Of two checks that race, only the one that commits first raises it.
        w.spend_now(7.99, json!({})).await?;
        assert_eq!(w.check_budgets().await?, 0);
        w.spend_now(0.01, json!({})).await?;
        let (slow, fast) = w.race(w.check_budgets(), rival.check_budgets()).await;
        assert_eq!(slow?, 0);
        assert_eq!(fast?, 1);

        // The limit is reached in the last second of the same day.
        w.clock.set(format!("2026-{last_second}Z").parse()?);
        w.spend_now(2.0, json!({})).await?;
        assert_eq!(w.check_budgets().await?, 1);
        assert_eq!(rival.check_budgets().await?, 0);
        assert_like!(w.take_budget_events().await?, [{ "type": "budget.warning" }, { "type": "budget.exceeded" }]);
    }
    w.clock.advance_seconds(-DAY);
    assert_eq!(rival.check_budgets().await?, 0, "a replica whose clock is behind repeats nothing");
    Ok(())
}

pub(super) async fn a_changed_budget_repeats_an_event_only_after_spend_was_below_its_threshold(w: World) -> CaseResult {
    w.spend_now(10.0, json!({})).await?;

    // At $10 both events come. A limit of $11 takes the spend back below the limit but not below 80% of it, so one
    // event can come again. A limit of $100 takes it below both.
    for (limit, new_events) in [(10.0, 2), (10.0, 0), (9.0, 0), (11.0, 0), (10.0, 1), (100.0, 0), (10.0, 2)] {
        w.put_budget("daily", limit, json!({})).await?;
        assert_eq!(w.check_budgets().await?, new_events, "{limit}");
    }
    Ok(())
}

pub(super) async fn the_message_of_a_stop_has_as_many_decimals_as_the_limit_needs(w: World) -> CaseResult {
    w.spend_now(1.0, json!({})).await?;

    // A limit below a dollar has four decimals.
    for (limit, ending) in [(1.0, "$1.00 of $1.00"), (0.004, "$1.0000 of $0.0040")] {
        w.put_budget("small", limit, json!({ "action": "block" })).await?;
        let stop = w.budget_stop(&w.project, &Labels::new()).await?.unwrap();
        assert!(message_of(stop).ends_with(ending));
    }
    Ok(())
}

pub(super) async fn a_budget_per_user_stops_runs_and_raises_events_for_each_user_alone(w: World) -> CaseResult {
    let by = |user| json!({ "labels": { "user": user, "repo": "shop" } });
    w.put_budget("each", 10.0, json!({ "per": "user", "action": "block" })).await?;
    w.spend_now(8.0, by("a")).await?;
    w.spend_now(3.0, json!({})).await?;
    w.fold_now().await?;

    let run = TestRun::new();
    let id = w.report_with(run, Running, by("b")).await?.id;
    let stop = w.send_progress(run, 1, json!({ "usage": usage("estimated", 10.0) })).await?.stop.unwrap();
    assert!(message_of(stop).contains("\"each\" of user b is used up"));

    let of_user_a: Labels = serde_json::from_value(json!({ "user": "a" }))?;
    assert_eq!(w.budget_stop(&w.project, &of_user_a).await?, None);
    assert_eq!(w.budget_stop(&w.project, &Labels::new()).await?, None);
    // Each event is shown with its user. User `a` has spent $8, which is just enough for the warning.
    assert_eq!(w.raise_budget_events().await?, ["budget.warning b", "budget.exceeded b", "budget.warning a"]);

    // The runs that name no user share one limit, which their 3 + 7 dollars reach.
    w.spend_now(7.0, json!({})).await?;
    assert_eq!(w.raise_budget_events().await?, ["budget.warning null", "budget.exceeded null"]);

    // A deleted run still counts for its user. The budget's own figures are those of the user who has spent most.
    w.report_with(run, Succeeded, costing(11.0)).await?;
    w.delete_run(&w.project, id).await?;
    assert_like!(w.budget_statuses().await?, [{
        "per": "user", "value": "b", "spentMicroUsd": 11_000_000, "exceeded": true,
        "values": [
            { "value": "b", "spentMicroUsd": 11_000_000, "exceeded": true },
            { "value": null, "spentMicroUsd": 10_000_000, "exceeded": true },
            { "value": "a", "spentMicroUsd": 8_000_000, "exceeded": false },
        ],
    }]);

    w.clock.advance_seconds(DAY);
    assert_like!(w.budget_statuses().await?, [{ "spentMicroUsd": 0, "exceeded": false, "values": [] }]);
    Ok(())
}

/// Checks that each budget has counted what spend answers for the budget's period and labels.
async fn assert_budgets_match_spend(w: &World, step: u32) -> CaseResult {
    for status in w.budgets(&w.project).await? {
        let mut query = SpendQuery::new(GroupBy::Model).since(status.period_start);
        for (key, value) in status.budget.labels.iter() {
            query = query.matching(RunFilter::new().label(key.clone(), value.clone()));
        }
        let spend = w.spend(&w.project, &query).await?.total;
        assert_eq!(status.spent, spend.cost, "{step}: {status:?}");
        assert_eq!(status.unknown_runs, spend.unknown_runs, "{step}: {status:?}");
    }
    Ok(())
}

fn message_of(stop: Cause) -> String {
    stop.message.unwrap().to_string()
}
