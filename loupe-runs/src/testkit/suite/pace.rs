//! Forecasts, budgets for each person, the weekly digest, and a day against a usual one.

use serde_json::{Value, json};

use super::{Checked, world::*};
use crate::{
    query::RunFilter,
    record::Alert,
    value::{Labels, State::*, TimeZone},
};

fn by(user: &str) -> Value {
    json!({ "labels": { "user": user, "repo": "shop" } })
}

impl World {
    /// Sets the clock to 10:00 on a day of 2026, such as `09-14`.
    fn go_to(&self, day: &str) {
        self.clock.set(format!("2026-{day}T10:00:00Z").parse().unwrap());
    }

    /// The type and the value of each event of a budget that a pass raises now.
    async fn raised(&self) -> Checked<Vec<String>> {
        self.check_budgets().await?;
        let mut events = self.events().await?;
        events.retain(|event| event["name"].is_string());
        Ok(events.iter().map(|event| format!("{} {}", event["type"], event["value"]).replace('"', "")).collect())
    }
}

pub(super) async fn a_forecast_is_raised_once_a_period_before_the_warning(w: World) -> Checked {
    let w = w.alerting(&["lead"]);
    // Four weeks of working days, up to Friday the 28th.
    for day in (3..=28).filter(|day| (day - 3) % 7 < 5) {
        w.go_to(&format!("08-{day:02}"));
        w.spend_now(100.0, json!({})).await?;
    }
    w.fold_now().await?;
    for day in ["08-31", "09-01", "09-02", "09-03"] {
        w.go_to(day);
        w.spend_now(100.0, json!({})).await?;
    }
    assert_like!(w.budget("monthly", 2000.0, json!({ "period": "month" })).await?, { "forecastMicroUsd": null });
    assert_eq!(w.raised().await?, [""; 0]);

    w.clock.set("2026-09-04T00:00:00Z".parse()?);
    let standing =
        json!({ "forecastMicroUsd": 2_200_000_000_u64, "reachedAt": "2026-09-29T00:00:00+00:00", "values": [] });
    assert_like!(w.standing().await?, [standing]);
    assert_eq!(w.raised().await?, ["budget.forecast null"]);
    assert!(matches!(&w.alerts("lead").await?[..], [Alert::BudgetForecast(..)]));
    w.spend_now(1400.0, json!({})).await?;
    assert_eq!(w.raised().await?, ["budget.warning null"]);
    Ok(())
}

pub(super) async fn a_budget_for_each_user_blocks_and_speaks_for_each(w: World) -> Checked {
    w.budget("each", 10.0, json!({ "per": "user", "action": "block" })).await?;
    w.spend_now(8.0, by("a")).await?;
    w.spend_now(3.0, json!({})).await?;
    w.fold_now().await?;
    let job = Job::new();
    let id = w.report_with(job, Running, by("b")).await?.id;
    let stop = w.progress(job, 1, json!({ "usage": usage("estimated", 10.0) })).await?.stop;
    assert!(stop.and_then(|stop| stop.message).is_some_and(|it| it.contains("\"each\" of user b is used up")));
    let a: Labels = serde_json::from_value(json!({ "user": "a" }))?;
    assert_eq!([w.budget_stop(&w.project, &a).await?, w.budget_stop(&w.project, &Labels::new()).await?], [None, None]);
    assert_eq!(w.raised().await?, ["budget.warning b", "budget.exceeded b", "budget.warning a"]);
    w.spend_now(7.0, json!({})).await?;
    assert_eq!(w.raised().await?, ["budget.warning null", "budget.exceeded null"]);

    w.report_with(job, Succeeded, json!({ "usage": usage("reported", 11.0) })).await?;
    w.delete_run(&w.project, id).await?;
    assert_like!(w.standing().await?, [{
        "per": "user", "value": "b", "spentMicroUsd": 11_000_000, "exceeded": true,
        "values": [
            { "value": "b", "spentMicroUsd": 11_000_000, "exceeded": true },
            { "value": null, "spentMicroUsd": 10_000_000, "exceeded": true },
            { "value": "a", "spentMicroUsd": 8_000_000, "exceeded": false },
        ],
    }]);
    w.clock.advance_seconds(DAY);
    assert_like!(w.standing().await?, [{ "spentMicroUsd": 0, "exceeded": false, "values": [] }]);
    Ok(())
}

pub(super) async fn a_digest_is_queued_once_a_week_and_compares_two_weeks(w: World) -> Checked {
    let (w, utc) = (w.alerting(&["lead", "on-call"]), TimeZone::default());
    assert!(!w.queue_digest(&w.project, "lead", &utc).await?, "nothing was spent");
    w.go_to("09-14");
    w.spend_now(10.0, by("a")).await?;
    w.go_to("09-27");
    w.spend_now(2.0, by("a")).await?;
    let failure = json!({ "endedAt": w.now(), "usage": usage("reported", 11.0) });
    w.rival().report_with(Job::new(), Failed, with(by("b"), failure)).await?;

    w.go_to("09-28");
    w.spend_now(99.0, by("a")).await?;
    let rival = w.rival();
    let (slow, fast) =
        w.race(w.queue_digest(&w.project, "lead", &utc), rival.queue_digest(&w.project, "lead", &utc)).await;
    assert_eq!((slow?, fast?, w.alerts("on-call").await?), (false, true, vec![]));
    let alerts = w.alerts("lead").await?;
    let [Alert::Digest(_, digest)] = &alerts[..] else { panic!("{alerts:?}") };
    assert_like!(digest, {
        "summary": "The week from 21 Sep 2026 cost $13.00, 30% above the $10.00 of the week before.",
        "people": [
            { "key": "b", "costMicroUsd": 11_000_000, "baselineMicroUsd": 0 },
            { "key": "a", "costMicroUsd": 2_000_000, "baselineMicroUsd": 10_000_000 },
        ],
        "repos": [{ "key": "shop" }], "models": [{ "key": "opus" }],
        "finding": { "kind": "failed-runs", "costMicroUsd": 11_000_000 },
    });

    w.clock.set("2026-10-05T07:59:59Z".parse()?);
    assert!(!w.queue_digest(&w.project, "lead", &utc).await?);
    w.clock.advance_seconds(1);
    assert!(w.queue_digest(&w.project, "lead", &utc).await?);
    Ok(())
}

pub(super) async fn a_dear_day_names_who_and_what_was_above_the_usual(w: World) -> Checked {
    let summary = async || {
        let day = w.questions().compare_day(&w.project, w.now(), &TimeZone::default(), &RunFilter::new()).await;
        day.map(|day| day.summary)
    };
    // The 19th is a Saturday.
    for (day, dollars) in [("09-16", 9.0), ("09-17", 500.0), ("09-18", 10.0), ("09-19", 1.0)] {
        w.go_to(day);
        w.spend_now(dollars, by("a")).await?;
    }
    assert_eq!(summary().await?, "$1.00, with too few days before it to tell what is usual.");
    w.go_to("09-21");
    w.spend_now(10.0, by("a")).await?;
    assert_eq!(summary().await?, "$10.00, about the $10.00 of a usual working day.");
    w.spend_now(14.0, by("b")).await?;
    assert_eq!(
        summary().await?,
        "$24.00, 2.4 times the $10.00 of a usual working day. Most above the usual: the person b (+$14.00), the repo \
         shop (+$14.00), the model opus (+$14.00).",
    );
    Ok(())
}
