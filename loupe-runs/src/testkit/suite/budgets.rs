//! Budgets, dismissals, and the alerts of both.

use std::future::ready;

use serde_json::{Value, json};

use super::{Checked, world::*};
use crate::{
    Error, Refusal,
    insight::{GroupBy, SpendQuery},
    record::Alert,
    value::{Labels, State::*},
};

fn costing(dollars: f64) -> Value {
    json!({ "usage": usage("reported", dollars) })
}

impl World {
    /// A run that ends at this moment.
    pub(super) async fn spend_now(&self, dollars: f64, fields: Value) -> Checked {
        let second = self.now().unix_seconds() - at(0).unix_seconds();
        Ok(self.ran(Job::new(), (second, second), with(costing(dollars), fields)).await.map(drop)?)
    }

    pub(super) async fn standing(&self) -> Checked<Vec<Value>> {
        Ok(self.budgets(&self.project).await?.iter().map(|status| json!(status)).collect())
    }

    /// The types of the budgets' events since this was last asked.
    async fn budget_events(&self) -> Checked<Vec<String>> {
        let types = self.events().await?.into_iter().filter_map(|event| Some(event["type"].as_str()?.to_owned()));
        Ok(types.filter(|name| name.starts_with("budget.")).collect())
    }

    pub(super) async fn alerts(&self, receiver: &str) -> Checked<Vec<Alert>> {
        let mut taken = Vec::new();
        self.deliver_alerts(receiver, |alerts| {
            taken = alerts;
            ready(Ok::<_, String>(()))
        })
        .await?;
        Ok(taken)
    }
}

pub(super) async fn a_budget_counts_what_spend_does_in_its_period_and_labels(w: World) -> Checked {
    w.budget("all", 1000.0, json!({})).await?;
    w.budget("shop", 1000.0, json!({ "labels": { "repo": "shop" } })).await?;
    let (mut random, mut open) = (fastrand::Rng::with_seed(1), Vec::new());
    for seq in 0..60 {
        let (labels, dollars) =
            (json!({ "labels": { "repo": if random.bool() { "shop" } else { "docs" } } }), f64::from(seq));
        match (random.u8(..7), random.choice(&open).copied()) {
            (0, _) => drop(w.fold_now().await?),
            (1, Some(job)) => drop(w.progress(job, seq, costing(dollars)).await?),
            (2, Some(job)) => drop(w.report(job, if random.bool() { Running } else { Failed }).await?),
            (3, _) => {
                w.clock.advance_seconds(3 * 3600);
                w.time_out_runs().await?;
            }
            (4, _) => {
                open.push(Job::new());
                w.report_with(open[open.len() - 1], Running, labels).await?;
            }
            _ => w.spend_now(dollars, labels).await?,
        }
        for status in w.budgets(&w.project).await? {
            let mut query = SpendQuery::new(GroupBy::Model).since(status.period_start);
            for (key, value) in status.budget.labels.iter() {
                query = query.matching(crate::query::RunFilter::new().label(key.clone(), value.clone()));
            }
            let spend = w.spend(&w.project, &query).await?.total;
            assert_eq!((status.spent, status.unknown_runs), (spend.cost, spend.unknown_runs), "{seq}: {status:?}");
        }
    }
    w.remove_budget(&w.project, &"all".parse()?).await?;
    assert_fails!(w.remove_budget(&w.project, &"all".parse()?).await, Error::BudgetNotFound);
    assert_like!(w.exported().await?["budgets.json"], [{ "name": "shop", "limitUsd": 1000.0 }]);
    Ok(())
}

pub(super) async fn a_blocking_budget_stops_the_runs_that_it_covers_and_refuses_no_report(w: World) -> Checked {
    let shop = json!({ "labels": { "repo": "shop" } });
    w.budget("only alerts", 1.0, json!({})).await?;
    w.budget("shop", 10.0, with(shop.clone(), json!({ "action": "block" }))).await?;
    let (job, (other, _)) = (Job::new(), w.job_in(Running).await?);
    w.report_with(job, Running, shop.clone()).await?;
    assert_eq!(w.progress(job, 1, costing(9.0)).await?.stop, None);
    assert_eq!(w.progress(other, 1, costing(50.0)).await?.stop, None);

    let stop = w.progress(job, 2, costing(10.0)).await?.stop.unwrap();
    assert!(stop.kind.as_str() == "budget" && stop.message.is_some_and(|it| it.ends_with("$10.00 of $10.00")));
    assert_eq!(
        (w.progress(other, 2, json!({})).await?.stop, w.budget_stop(&w.project, &Labels::new()).await?),
        (None, None)
    );
    w.spend_now(1.0, shop.clone()).await?;

    w.budget("shop", 12.0, with(shop.clone(), json!({ "action": "block" }))).await?;
    assert_eq!(w.progress(job, 3, json!({})).await?.stop, None);
    w.spend_now(1.0, shop).await?;
    assert!(w.progress(job, 4, json!({})).await?.stop.is_some());
    w.clock.advance_seconds(DAY);
    assert_eq!(w.progress(job, 4, json!({})).await?.stop, None, "a new day has begun");

    w.spend_now(1.0, json!({})).await?;
    for (limit, words) in [(1.0, "$1.00 of $1.00"), (0.004, "$1.0000 of $0.0040")] {
        w.budget("small", limit, json!({ "action": "block" })).await?;
        let stop = w.budget_stop(&w.project, &Labels::new()).await?;
        assert!(stop.and_then(|stop| stop.message).is_some_and(|it| it.ends_with(words)));
    }
    Ok(())
}

pub(super) async fn a_model_with_no_price_keeps_counting_with_its_last_estimate(w: World) -> Checked {
    w.budget("daily", 10.0, json!({ "period": "month" })).await?;
    let ((job, _), mut unpriced) = (w.job_in(Running).await?, usage("estimated", 0.0));
    unpriced["models"]["opus"]["costUsd"].take();
    unpriced["models"]["haiku"] = usage("estimated", 1.0)["models"]["opus"].take();
    w.progress(job, 1, costing(4.0)).await?;
    w.report_with(job, Succeeded, json!({ "usage": unpriced })).await?;
    unpriced["source"] = json!("reported");
    w.send_usage(job, json!({ "processes": [unpriced] })).await?;
    w.upkeep().update_flags(|flags| flags.run_retention_days = 1).await?;
    for _ in 0..2 {
        assert_like!(w.standing().await?, [{ "spentMicroUsd": 5_000_000, "unpricedRuns": 1 }]);
        assert_like!(w.spent().await?, { "costMicroUsd": 1_000_000 });
        w.clock.advance_seconds(2 * DAY);
        w.purge().await?;
    }
    Ok(())
}

pub(super) async fn two_replicas_raise_each_event_once_in_each_day_of_any_length(w: World) -> Checked {
    let rival = w.rival();
    w.budget("daily", 10.0, json!({ "timeZone": "Europe/Berlin" })).await?;
    // The second of these days has 25 hours.
    for (first, last) in [
        ("10-23T22:00:00", "10-24T21:59:59"),
        ("10-24T22:00:00", "10-25T22:59:59"),
        ("10-25T23:00:00", "10-26T22:59:59"),
    ] {
        w.clock.set(format!("2026-{first}Z").parse()?);
        w.spend_now(7.99, json!({})).await?;
        assert_eq!(w.check_budgets().await?, 0);
        w.spend_now(0.01, json!({})).await?;
        let (slow, fast) = w.race(w.check_budgets(), rival.check_budgets()).await;
        assert_eq!((slow?, fast?), (0, 1));

        w.clock.set(format!("2026-{last}Z").parse()?);
        w.spend_now(2.0, json!({})).await?;
        assert_eq!((w.check_budgets().await?, rival.check_budgets().await?), (1, 0));
        assert_eq!(w.budget_events().await?, ["budget.warning", "budget.exceeded"], "{first}");
    }
    w.clock.advance_seconds(-DAY);
    assert_eq!(rival.check_budgets().await?, 0, "a replica whose clock is behind repeats nothing");
    Ok(())
}

pub(super) async fn a_changed_budget_speaks_again_only_after_it_was_below_the_mark(w: World) -> Checked {
    w.spend_now(10.0, json!({})).await?;
    for (limit, expected) in [(10.0, 2), (10.0, 0), (9.0, 0), (11.0, 0), (10.0, 1), (100.0, 0), (10.0, 2)] {
        w.budget("daily", limit, json!({})).await?;
        assert_eq!(w.check_budgets().await?, expected, "{limit}");
    }
    Ok(())
}

pub(super) async fn a_dismissal_holds_until_the_state_changes(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    assert_fails!(w.dismiss(&w.project, id).await, Error::Refused(Refusal::CannotDismiss));
    w.clock.advance_seconds(181);
    w.time_out_runs().await?;
    w.fold_now().await?;
    for _ in 0..2 {
        w.dismiss(&w.project, id).await?;
        assert_eq!(
            (w.questions().summary(&w.project).await?.needs_attention, w.listed(|it| it.needs_attention = true).await?),
            (0, vec![])
        );
        w.fold_now().await?;
    }
    w.report(job, Failed).await?;
    assert_eq!(w.listed(|it| it.needs_attention = true).await?, [id]);
    Ok(())
}

pub(super) async fn each_receiver_hears_once_of_a_run_that_comes_to_need_attention(w: World) -> Checked {
    let w = w.alerting(&["a", "b"]);
    let ((late, _), (job, id)) = (w.job_in(Running).await?, w.job_in(Running).await?);
    w.report(late.again(), Succeeded).await?;
    w.clock.advance_seconds(181);
    w.time_out_runs().await?;
    w.report(job, Failed).await?;
    w.report(job.again(), Succeeded).await?;
    w.budget("daily", 1.0, json!({})).await?;
    w.spend_now(0.9, json!({})).await?;
    w.check_budgets().await?;

    assert_eq!(w.deliver_alerts("a", |_| ready(Err("down"))).await?.failed, 2);
    let rival = w.rival();
    let (slow, fast) = w.race(w.alerts("a"), rival.alerts("a")).await;
    assert_eq!(slow?, []);
    for alerts in [fast?, w.alerts("b").await?] {
        assert!(
            matches!(&alerts[..], [Alert::Run(run), Alert::BudgetWarning(..)] if (run.id, run.state) == (id, Failed))
        );
    }
    assert_eq!([w.alerts("a").await?, w.alerts("b").await?], [[], []]);
    Ok(())
}

pub(super) async fn a_stop_by_a_limit_needs_attention_and_clears_nothing(w: World) -> Checked {
    let w = w.alerting(&["on-call"]);
    let (job, failed) = w.job_in(Failed).await?;
    let mut expected = vec![failed];
    for kind in ["timeout", "budget", "stalled", "terminated"] {
        let fields = json!({ "cause": { "kind": kind }, "sessionId": job.session, "startedAt": at(0) });
        expected.insert(0, w.report_with(job.again(), Stopped, fields).await?.id);
    }
    assert_eq!(w.listed(|filter| filter.needs_attention = true).await?, expected);
    assert_eq!(w.upkeep().oldest_undelivered_alert().await?, Some(at(0)));
    let delivery = w.deliver_alerts("on-call", async |_| Ok::<_, Error>(())).await?;
    assert_eq!((delivery.delivered, w.upkeep().oldest_undelivered_alert().await?), (5, None));

    let by_a_person = json!({ "cause": { "kind": "killed" }, "sessionId": job.session, "startedAt": at(0) });
    w.report_with(job.again(), Stopped, by_a_person).await?;
    assert_eq!(w.listed(|filter| filter.needs_attention = true).await?, []);
    Ok(())
}
