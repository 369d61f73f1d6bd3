//! Which runs need attention, their dismissal, and the alerts about them.
//!
//! A run that has ended badly needs attention until a person dismisses it, or a later run on the same subject *takes
//! over*. A `successor` is a later run on the same card.

use std::future::ready;

use serde_json::json;

use super::{CaseResult, world::*};
use crate::{Error, Refusal, record::Alert, value::State::*};

pub(super) async fn a_run_needs_attention_until_a_later_one_takes_its_subject_over(w: World) -> CaseResult {
    let (run, failed) = w.new_run(Failed).await?;
    let (_, lost) = w.new_run(Running).await?;

    // An inventory that lacks the running run makes it lost. An unfinished run has not ended badly.
    w.send_inventory(&[]).await?;
    w.new_run(Unfinished).await?;

    // No run takes over that never started, or that is on another type of subject or in another project.
    for never_started in [Replaced, Skipped, Dropped, Stopped] {
        w.report(run.successor(), never_started).await?;
    }
    w.report_with(run.successor(), Queued, json!({ "subjectType": "release", "cardNumber": null })).await?;
    w.other_project().report(run, Queued).await?;
    assert_eq!(w.runs_needing_attention().await?, [lost, failed]);

    // An interactive run on the card of the failed one does take over.
    w.report_interactive(run, json!({})).await?;
    assert_eq!(w.runs_needing_attention().await?, [lost]);
    Ok(())
}

pub(super) async fn a_dismissal_holds_until_the_state_changes(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    assert_fails!(w.dismiss(&w.project, id).await, Error::Refused(Refusal::CannotDismiss));

    w.clock.advance_seconds(PAST_TIME_OUT);
    w.time_out_runs().await?;

    // The fold copies runs into the view that answers these questions. The dismissal must show before and after it.
    w.fold_now().await?;
    for _is_repeat in [false, true] {
        w.dismiss(&w.project, id).await?;
        assert_eq!(w.questions().summary(&w.project).await?.needs_attention, 0);
        assert_eq!(w.runs_needing_attention().await?, []);
        w.fold_now().await?;
    }

    w.report(run, Failed).await?;
    assert_eq!(w.runs_needing_attention().await?, [id]);
    Ok(())
}

pub(super) async fn each_receiver_hears_once_of_a_run_that_comes_to_need_attention(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["a", "b"]);

    // Both runs time out, but the first has a successor by then. So receivers hear only of the second, and once.
    let (taken_over, _) = w.new_run(Running).await?;
    let (run, id) = w.new_run(Running).await?;
    w.report(taken_over.successor(), Succeeded).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);
    w.time_out_runs().await?;
    w.report(run, Failed).await?;
    w.report(run.successor(), Succeeded).await?;

    // The second alert is the warning of a budget, which comes at 80% of its limit.
    w.put_budget("daily", 1.0, json!({})).await?;
    w.spend_now(0.9, json!({})).await?;
    w.check_budgets().await?;

    // The first receiver is down at first, and then two replicas race to deliver to it.
    assert_eq!(w.deliver_alerts("a", |_| ready(Err("down"))).await?.failed, 2);

    let (slow, fast) = w.race(w.take_alerts("a"), w.rival().take_alerts("a")).await;
    assert_eq!(slow?, []);

    for alerts in [fast?, w.take_alerts("b").await?] {
        let [Alert::Run(alerted), Alert::BudgetWarning(..)] = &alerts[..] else { panic!("{alerts:?}") };
        assert_eq!(alerted.id, id);
        assert_eq!(alerted.state, Failed);
    }
    assert_eq!(w.take_alerts("a").await?, []);
    assert_eq!(w.take_alerts("b").await?, []);
    Ok(())
}

pub(super) async fn a_stop_by_a_limit_needs_attention_and_takes_over_from_no_run(w: World) -> CaseResult {
    let w = w.with_alert_receivers(&["on-call"]);
    let (run, failed) = w.new_run(Failed).await?;
    let stopped_by = |cause| json!({ "cause": { "kind": cause }, "sessionId": run.session, "startedAt": at(0) });
    let mut newest_first = vec![failed];
    for cause in ["timeout", "budget", "stalled", "terminated"] {
        newest_first.insert(0, w.report_with(run.successor(), Stopped, stopped_by(cause)).await?.id);
    }
    assert_eq!(w.runs_needing_attention().await?, newest_first);

    // The failure and the four stops have raised an alert each.
    assert_eq!(w.upkeep().oldest_undelivered_alert().await?, Some(at(0)));
    assert_eq!(w.deliver_alerts("on-call", async |_| Ok::<_, Error>(())).await?.delivered, 5);
    assert_eq!(w.upkeep().oldest_undelivered_alert().await?, None);

    // A run that a person has stopped does take over.
    w.report_with(run.successor(), Stopped, stopped_by("killed")).await?;
    assert_eq!(w.runs_needing_attention().await?, []);
    Ok(())
}
