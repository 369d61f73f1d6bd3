//! Spend over time: the forecast of a budget, the weekly digest, and a day against a usual one.
//!
//! `spend_now` reports a run that has just cost so many dollars. `raise_budget_events` gives the type of each event and
//! the value of its budget's label, which is `null` here.

use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    query::RunFilter,
    record::Alert,
    value::{State::*, TimeZone},
};

pub(super) async fn a_forecast_is_raised_once_a_period_before_the_warning(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["lead"]);
    // Each working day costs the same, from Monday the 3rd of August on.
    for monday in [3, 10, 17, 24] {
        for day in monday..monday + 5 {
            set_date(&w, &format!("08-{day:02}"));
            w.spend_now(100.0, json!({})).await?;
        }
    }
    w.fold_now().await?;
    for day in ["08-31", "09-01", "09-02", "09-03"] {
        set_date(&w, day);
        w.spend_now(100.0, json!({})).await?;
    }

    // There is no forecast in the first tenth of a period, which for September is three days.
    let status = w.put_budget("monthly", 2000.0, json!({ "period": "month" })).await?;
    assert_like!(status, { "forecastMicroUsd": null });
    assert_like!(w.raise_budget_events().await?, []);

    // September has 22 working days of $100. The 20th of them is the 28th, at whose end the limit is reached.
    w.clock.set("2026-09-04T00:00:00Z".parse()?);
    assert_like!(w.budget_statuses().await?, [
        { "forecastMicroUsd": 2_200_000_000_u64, "reachedAt": "2026-09-29T00:00:00+00:00", "values": [] },
    ]);
    assert_eq!(w.raise_budget_events().await?, ["budget.forecast null"]);
    assert!(matches!(&w.take_alerts("lead").await?[..], [Alert::BudgetForecast(..)]));

    // With the $300 so far, this passes the warning at 80% of the limit.
    w.spend_now(1400.0, json!({})).await?;
    assert_eq!(w.raise_budget_events().await?, ["budget.warning null"]);
    Ok(())
}

pub(super) async fn a_digest_is_queued_once_a_week_and_compares_two_weeks(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["lead", "on-call"]);
    let utc = TimeZone::default();
    assert!(!w.queue_digest(&w.project, "lead", &utc).await?, "nothing was spent");

    // The 14th and the 28th are Mondays. The digest of the 28th compares the two weeks before it, and omits that day.
    set_date(&w, "09-14");
    w.spend_now(10.0, by("a")).await?;
    set_date(&w, "09-27");
    w.spend_now(2.0, by("a")).await?;
    let failure = json!({ "endedAt": w.now(), "usage": usage("reported", 11.0) });
    w.rival().report_with(TestRun::new(), Failed, with(by("b"), failure)).await?;

    set_date(&w, "09-28");
    w.spend_now(99.0, by("a")).await?;

    // Two replicas race to queue it, and only the one that commits first does.
    let rival = w.rival();
    let (slow, fast) =
        w.race(w.queue_digest(&w.project, "lead", &utc), rival.queue_digest(&w.project, "lead", &utc)).await;
    assert!(!slow?);
    assert!(fast?);
    assert_eq!(w.take_alerts("on-call").await?, []);

    let alerts = w.take_alerts("lead").await?;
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

    // The next digest is due on Monday at 08:00.
    w.clock.set("2026-10-05T07:59:59Z".parse()?);
    assert!(!w.queue_digest(&w.project, "lead", &utc).await?);

    w.clock.advance_seconds(1);
    assert!(w.queue_digest(&w.project, "lead", &utc).await?);
    Ok(())
}

pub(super) async fn a_costly_day_names_who_and_what_was_above_the_usual(w: World) -> CaseResult {
    let summary = async || {
        let day = w.questions().compare_day(&w.project, w.now(), &TimeZone::default(), &RunFilter::new()).await;
        day.map(|day| day.summary)
    };
    // A usual day is the median of at least three earlier days of its kind, working day or weekend. The 19th is a
    // Saturday, and the 21st a Monday.
    for (day, dollars) in [("09-16", 9.0), ("09-17", 500.0), ("09-18", 10.0), ("09-19", 1.0)] {
        set_date(&w, day);
        w.spend_now(dollars, by("a")).await?;
    }
    assert_eq!(summary().await?, "$1.00, with too few days before it to tell what is usual.");

    set_date(&w, "09-21");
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

/// The labels of a run of `user`, in the repository `shop`.
fn by(user: &str) -> Value {
    json!({ "labels": { "user": user, "repo": "shop" } })
}

/// Sets the clock to 10:00 UTC on a day of 2026, such as `09-14`.
fn set_date(w: &World, day: &str) {
    w.clock.set(format!("2026-{day}T10:00:00Z").parse().unwrap());
}
