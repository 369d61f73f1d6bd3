//! Heartbeats, the inventory, the time-out pass, and the flags that they go by.
//!
//! A bridge is *quiet* once its last heartbeat is over three intervals old, which is 180 seconds by default. The
//! time-out pass closes the runs of quiet bridges, and returns how many. An *inventory* is a bridge's list of its open
//! runs, and its answer is the number of runs that it has changed.

use futures_util::future::try_join_all;
use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    Pass,
    value::{State::*, *},
};

pub(super) async fn a_heartbeat_replaces_what_it_says_and_keeps_the_rest(w: World) -> CaseResult {
    let bridges = async || w.bridges().list(&w.project).await;
    let first_fields = json!({
        "name": "Desk", "paused": true, "capabilities": ["commands"],
        "workerPools": [{ "name": "default", "size": 4, "inUse": 1, "queued": 2 }],
    });
    w.heartbeat_with(first_fields.clone()).await?;
    w.other_account().heartbeat_with(json!({ "name": "Not ours", "projects": [w.project.id] })).await?;
    w.clock.advance_seconds(30);
    w.heartbeat_with(json!({ "cliVersion": "2.0", "projects": [ProjectId::random(), w.project.id] })).await?;
    let expected = with(first_fields, json!({ "cliVersion": "2.0", "lastSeenAt": at(30), "live": true }));
    assert_like!(bridges().await?, [expected]);
    assert_eq!(w.bridges().list(&w.other_account().project).await?, []);

    // A blank name and an empty list do replace what was there.
    w.heartbeat_with(json!({ "name": " ", "workerPools": [] })).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);
    let second = w.other_bridge();
    second.heartbeat().await?;
    assert_like!(bridges().await?, [{ "name": null, "workerPools": [], "live": false }, { "bridgeId": second.bridge }]);

    // A bridge that no longer names the project leaves its list.
    w.heartbeat_with(json!({ "projects": [] })).await?;
    assert_like!(bridges().await?, [{ "bridgeId": second.bridge }]);
    Ok(())
}

pub(super) async fn a_run_times_out_once_its_bridge_is_quiet(w: World) -> CaseResult {
    let without_heartbeat = w.other_account();
    let (_, orphan) = without_heartbeat.new_run(Queued).await?;
    let (_, old) = w.new_run(Running).await?;
    let (_, ended) = w.new_run(Succeeded).await?;
    let interactive = w.report_interactive(TestRun::new(), json!({})).await?.id;
    w.clock.advance_seconds(10);
    w.heartbeat().await?;

    // Where a bridge has sent no heartbeat, the run's first report counts. That is now exactly 180 seconds old.
    w.clock.advance_seconds(170);
    assert_eq!(w.time_out_runs().await?, 0);

    // At second 190 it is older than that, while the heartbeat of second 10 is not.
    w.clock.advance_seconds(10);
    assert_eq!(w.time_out_runs().await?, 1);
    assert_eq!(without_heartbeat.state(orphan).await?, TimedOut);

    // A report is no sign of life, so at second 191 the new run times out together with the old one.
    let (_, young) = w.new_run(Queued).await?;
    w.clock.advance_seconds(1);
    assert_eq!(w.time_out_runs().await?, 2);
    assert_eq!(w.time_out_runs().await?, 0);
    assert_like!(w.run_json(old).await?, {
        "endedAt": null,
        "history": [{ "state": "running" }, { "state": "timed-out", "at": at(191) }],
    });
    assert_eq!(w.state(young).await?, TimedOut);
    assert_eq!(w.state(ended).await?, Succeeded);
    assert_eq!(w.state(interactive).await?, Running);
    Ok(())
}

pub(super) async fn the_interval_flag_lengthens_the_wait_and_never_shortens_it(w: World) -> CaseResult {
    w.new_run(Running).await?;

    // An interval of 1 counts as 60, so 180 seconds are not too long. With one of 100, the run times out at second 301.
    for (interval, seconds_later, timed_out) in [(1, 180, 0), (i64::MAX, 120, 0), (100, 0, 0), (100, 1, 1)] {
        // Another replica sets the flag, and the pass must not go by a stale copy.
        w.rival().upkeep().update_flags(|flags| flags.heartbeat_interval_seconds = interval).await?;
        w.clock.advance_seconds(seconds_later);
        assert_eq!(w.time_out_runs().await?, timed_out);
    }
    assert_eq!(w.upkeep().check_health().await?.overdue_passes, []);
    Ok(())
}

pub(super) async fn an_update_of_one_flag_keeps_the_others(w: World) -> CaseResult {
    w.flags().await?;
    w.rival().upkeep().update_flags(|flags| flags.heartbeat_interval_seconds = 100).await?;

    let updated = w.upkeep().update_flags(|flags| flags.push_enabled = false).await?;
    assert_eq!(updated.heartbeat_interval_seconds, 100);
    assert!(!w.flags().await?.push_enabled);
    Ok(())
}

pub(super) async fn a_nul_in_a_flag_is_replaced(w: World) -> CaseResult {
    let with_nul = w.upkeep().update_flags(|flags| flags.subcommand_programs = "git,\0".to_owned()).await?;
    assert_eq!(with_nul.subcommand_programs, "git,\u{fffd}");
    Ok(())
}

pub(super) async fn a_pass_takes_the_500_quiet_runs_that_arrived_first(w: World) -> CaseResult {
    // Both projects have early runs, so a pass that went project by project would take the wrong ones.
    let projects = [w.clone(), w.other_project()];
    for _ in 0..10 {
        try_join_all(projects.iter().cycle().take(50).map(|w| w.new_run(Queued))).await?;
    }
    let late = try_join_all(projects.iter().map(|w| w.new_run(Running))).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);

    assert_eq!(w.time_out_runs().await?, 500);

    for (w, (_, id)) in projects.iter().zip(late) {
        assert_eq!(w.list_ids(|filter| filter.states = vec![Queued, Running]).await?, [id]);
    }
    assert_eq!(w.time_out_runs().await?, 2);
    Ok(())
}

pub(super) async fn a_report_corrects_a_time_out_unless_the_run_had_got_further(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);
    w.time_out_runs().await?;

    // The run had got further than `queued`, so that report only adds a row to its history.
    assert!(w.report(run, Queued).await?.is_new);
    assert!(!w.report(run, Queued).await?.is_new);
    assert_eq!(w.state(id).await?, TimedOut);

    // The history has `running` already, so the row that reopens the run has the server's time.
    assert!(w.report(run, Running).await?.is_new);
    assert_like!(w.run_json(id).await?, {
        "state": "running",
        "history": [
            { "at": at(0) },
            { "state": "timed-out" },
            { "at": at(0) },
            { "state": "running", "at": at(PAST_TIME_OUT) },
        ],
    });
    Ok(())
}

pub(super) async fn an_inventory_loses_the_runs_that_it_does_not_name(w: World) -> CaseResult {
    let (named, named_id) = w.new_run(Queued).await?;
    let (unnamed, unnamed_id) = w.new_run(Running).await?;
    let (_, ended) = w.new_run(Failed).await?;
    let interactive = w.report_interactive(TestRun::new(), json!({})).await?.id;

    // These three have the key of the named run.
    let other_project = w.other_project();
    let other_account = w.other_account();
    let of_other_project = other_project.report(named, Running).await?.id;
    let of_other_bridge = w.other_bridge().report(named, Running).await?.id;
    let of_other_account = other_account.report(named, Running).await?.id;

    // The inventory loses two runs: the unnamed one, and that of the owner's other project. It moves no open run on.
    w.clock.advance_seconds(5);
    assert_eq!(w.send_inventory(&[(named, Running), (TestRun::new(), Running)]).await?, 2);
    assert_eq!(w.state(named_id).await?, Queued);
    assert_eq!(w.state(ended).await?, Failed);
    assert_eq!(w.state(interactive).await?, Running);
    assert_eq!(other_project.state(of_other_project).await?, Lost);
    assert_eq!(w.state(of_other_bridge).await?, Running);
    assert_eq!(other_account.state(of_other_account).await?, Running);
    assert_like!(w.run_json(unnamed_id).await?["history"], [{ "state": "running" }, { "state": "lost", "at": at(5) }]);

    // Being lost is a fact, which only a closing report replaces.
    assert_eq!(w.send_inventory(&[(named, Running), (unnamed, Running)]).await?, 0);

    w.report(unnamed, Stopping).await?;
    assert_eq!(w.state(unnamed_id).await?, Lost);

    w.report(unnamed, Stopped).await?;
    assert_eq!(w.history(unnamed_id).await?, [Running, Lost, Stopping, Stopped]);
    assert_eq!(w.state(unnamed_id).await?, Stopped);
    Ok(())
}

pub(super) async fn an_inventory_revives_a_timed_out_run_that_it_names_and_loses_the_others(w: World) -> CaseResult {
    let (run, named) = w.new_run(Running).await?;
    let (_, unnamed) = w.new_run(Running).await?;
    w.clock.advance_seconds(PAST_TIME_OUT);
    w.time_out_runs().await?;

    // Of two entries for one run, the last counts.
    assert_eq!(w.send_inventory(&[(run, Stopping), (run, Queued)]).await?, 2);
    assert_eq!(w.state(named).await?, Queued);
    assert_eq!(w.state(unnamed).await?, Lost);

    // The run was set back, and must not stick there.
    assert!(w.report(run, Running).await?.is_new);
    assert_eq!(w.history(named).await?, [Running, TimedOut, Queued, Running]);
    Ok(())
}

pub(super) async fn a_run_follows_its_project_to_a_new_owner(w: World) -> CaseResult {
    let (run, id) = w.new_run(Queued).await?;

    // From here on only the new owner's inventory and heartbeat count for the run.
    let new_owner = w.transfer_project();
    assert_eq!(w.send_inventory(&[]).await?, 0);

    new_owner.report(run, Running).await?;
    w.clock.advance_seconds(DAY);
    new_owner.heartbeat().await?;
    assert_eq!(w.time_out_runs().await?, 0);
    assert_eq!(new_owner.send_inventory(&[]).await?, 1);
    assert_eq!(new_owner.state(id).await?, Lost);
    Ok(())
}

pub(super) async fn a_sign_of_life_from_the_future_keeps_no_run_alive(w: World) -> CaseResult {
    w.clock.set(at(400 * DAY));
    let (living, living_id) = w.new_run(Running).await?;
    let (_, dead_id) = w.new_run(Running).await?;
    w.heartbeat().await?;

    // The clock is set back, so the heartbeat lies far ahead. Only the run that sends progress now is alive.
    w.clock.set(at(0));
    w.send_progress(living, 1, json!({})).await?;
    assert_eq!(w.time_out_runs().await?, 1);
    assert_eq!(w.state(living_id).await?, Running);
    assert_eq!(w.state(dead_id).await?, TimedOut);
    Ok(())
}

pub(super) async fn a_long_run_of_a_living_bridge_makes_no_pass_overdue(w: World) -> CaseResult {
    w.new_run(Running).await?;
    w.fold().await?;
    w.clock.set(at(DAY));
    w.heartbeat().await?;
    assert!(!w.upkeep().check_health().await?.overdue_passes.contains(&Pass::TimeOut));
    Ok(())
}
