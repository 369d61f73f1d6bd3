//! Heartbeats, the inventory, the time-out pass, and the flags that they go by.

use futures_util::future::try_join_all;
use serde_json::json;

use super::{Checked, world::*};
use crate::value::{State::*, *};

pub(super) async fn a_heartbeat_replaces_what_it_says_and_keeps_the_rest(w: World) -> Checked {
    let bridges = || async {
        Checked::Ok(w.bridges().list(&w.project).await?.iter().map(|status| json!(status)).collect::<Vec<_>>())
    };
    let said = json!({
        "name": "Desk", "paused": true, "capabilities": ["commands"],
        "workerPools": [{ "name": "default", "size": 4, "inUse": 1, "queued": 2 }],
    });
    w.beat_with(said.clone()).await?;
    w.other_account().beat_with(json!({ "name": "Not ours", "projects": [w.project.id] })).await?;
    w.clock.advance_seconds(30);
    w.beat_with(json!({ "cliVersion": "2.0", "projects": [ProjectId::random(), w.project.id] })).await?;
    assert_like!(bridges().await?, [with(said, json!({ "cliVersion": "2.0", "lastSeenAt": at(30), "live": true }))]);
    assert_eq!(w.bridges().list(&w.other_account().project).await?, []);

    w.beat_with(json!({ "name": " ", "workerPools": [] })).await?;
    w.clock.advance_seconds(181);
    let second = w.other_bridge();
    second.beat().await?;
    assert_like!(bridges().await?, [{ "name": null, "workerPools": [], "live": false }, { "bridgeId": second.bridge }]);

    w.beat_with(json!({ "projects": [] })).await?;
    assert_like!(bridges().await?, [{ "bridgeId": second.bridge }]);
    Ok(())
}

pub(super) async fn a_run_times_out_once_its_bridge_is_quiet(w: World) -> Checked {
    let never_heard_of = w.other_account();
    let (_, orphan) = never_heard_of.job_in(Queued).await?;
    let ((_, old), (_, ended)) = (w.job_in(Running).await?, w.job_in(Succeeded).await?);
    let interactive = w.launch(Job::new(), json!({})).await?.id;
    w.clock.advance_seconds(10);
    w.beat().await?;

    w.clock.advance_seconds(170);
    assert_eq!(w.time_out_runs().await?, 0);
    w.clock.advance_seconds(10);
    assert_eq!((w.time_out_runs().await?, never_heard_of.state(orphan).await?), (1, TimedOut));

    // A report is no sign of life.
    let (_, young) = w.job_in(Queued).await?;
    w.clock.advance_seconds(1);
    assert_eq!((w.time_out_runs().await?, w.time_out_runs().await?), (2, 0));
    assert_like!(w.shown(old).await?, { "endedAt": null, "history": [{ "state": "running" }, { "state": "timed-out", "at": at(191) }] });
    assert_eq!(
        [w.state(young).await?, w.state(ended).await?, w.state(interactive).await?],
        [TimedOut, Succeeded, Running]
    );
    Ok(())
}

pub(super) async fn the_interval_flag_lengthens_the_wait_and_never_shortens_it(w: World) -> Checked {
    w.job_in(Running).await?;
    for (interval, seconds_on, timed_out) in [(1, 180, 0), (i64::MAX, 120, 0), (100, 0, 0), (100, 1, 1)] {
        // Another replica sets it, and the pass must not go by a stale copy.
        w.rival().upkeep().update_flags(|flags| flags.heartbeat_interval_seconds = interval).await?;
        w.clock.advance_seconds(seconds_on);
        assert_eq!(w.time_out_runs().await?, timed_out);
    }
    assert_eq!(w.upkeep().check_health().await?.overdue_passes, []);
    assert_eq!(w.upkeep().update_flags(|flags| flags.push_enabled = false).await?.heartbeat_interval_seconds, 100);
    assert!(!w.flags().await?.push_enabled);
    let with_nul = w.upkeep().update_flags(|flags| flags.subcommand_programs = "git,\0".to_owned()).await?;
    assert_eq!(with_nul.subcommand_programs, "git,\u{fffd}");
    Ok(())
}

pub(super) async fn a_pass_takes_the_500_quiet_runs_that_arrived_first(w: World) -> Checked {
    // Each project has early runs, so no order of projects stands in for the order of arrival.
    let projects = [w.clone(), w.other_project()];
    for _ in 0..10 {
        try_join_all(projects.iter().cycle().take(50).map(|w| w.job_in(Queued))).await?;
    }
    let late = try_join_all(projects.iter().map(|w| w.job_in(Running))).await?;
    w.clock.advance_seconds(181);

    assert_eq!(w.time_out_runs().await?, 500);
    for (w, (_, id)) in projects.iter().zip(late) {
        assert_eq!(w.listed(|filter| filter.states = vec![Queued, Running]).await?, [id]);
    }
    assert_eq!(w.time_out_runs().await?, 2);
    Ok(())
}

pub(super) async fn a_report_corrects_a_time_out_unless_the_run_had_got_further(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    w.clock.advance_seconds(181);
    w.time_out_runs().await?;
    assert!(w.report(job, Queued).await?.is_new);
    assert!(!w.report(job, Queued).await?.is_new);
    assert_eq!(w.state(id).await?, TimedOut);

    assert!(w.report(job, Running).await?.is_new);
    assert_like!(w.shown(id).await?, {
        "state": "running",
        "history": [{ "at": at(0) }, { "state": "timed-out" }, { "at": at(0) }, { "state": "running", "at": at(181) }],
    });
    Ok(())
}

pub(super) async fn an_inventory_loses_the_runs_that_it_does_not_name(w: World) -> Checked {
    let ((held, kept), (gone, lost)) = (w.job_in(Queued).await?, w.job_in(Running).await?);
    let (_, ended) = w.job_in(Failed).await?;
    let interactive = w.launch(Job::new(), json!({})).await?.id;
    let others = [w.other_project(), w.other_bridge(), w.other_account()];
    let theirs = try_join_all(others.iter().map(|other| other.report(held, Running))).await?;
    w.clock.advance_seconds(5);

    assert_eq!(w.inventory(&[(held, Running), (Job::new(), Running)]).await?, 2);
    assert_eq!([w.state(kept).await?, w.state(ended).await?, w.state(interactive).await?], [Queued, Failed, Running]);
    for ((other, run), state) in others.iter().zip(theirs).zip([Lost, Running, Running]) {
        assert_eq!(other.state(run.id).await?, state);
    }
    assert_like!(w.shown(lost).await?, { "history": [{ "state": "running" }, { "state": "lost", "at": at(5) }] });

    // It is a fact, which only a closing report replaces.
    assert_eq!(w.inventory(&[(held, Running), (gone, Running)]).await?, 0);
    w.report(gone, Stopping).await?;
    assert_eq!(w.state(lost).await?, Lost);
    w.report(gone, Stopped).await?;
    assert_eq!(w.history(lost).await?, [Running, Lost, Stopping, Stopped]);
    assert_eq!(w.state(lost).await?, Stopped);
    Ok(())
}

pub(super) async fn an_inventory_settles_timed_out_runs_either_way(w: World) -> Checked {
    let ((job, named), (_, unnamed)) = (w.job_in(Running).await?, w.job_in(Running).await?);
    w.clock.advance_seconds(181);
    w.time_out_runs().await?;
    assert_eq!(w.inventory(&[(job, Stopping), (job, Queued)]).await?, 2);
    assert_eq!((w.state(named).await?, w.state(unnamed).await?), (Queued, Lost));

    // The run was set back, and must not stick there.
    assert!(w.report(job, Running).await?.is_new);
    assert_eq!(w.history(named).await?, [Running, TimedOut, Queued, Running]);
    Ok(())
}

pub(super) async fn a_run_follows_its_project_to_a_new_owner(w: World) -> Checked {
    let (job, id) = w.job_in(Queued).await?;
    let heir = w.handed_on();
    assert_eq!(w.inventory(&[]).await?, 0);

    heir.report(job, Running).await?;
    w.clock.advance_seconds(DAY);
    heir.beat().await?;
    assert_eq!(w.time_out_runs().await?, 0);
    assert_eq!((heir.inventory(&[]).await?, heir.state(id).await?), (1, Lost));
    Ok(())
}

pub(super) async fn a_sign_of_life_from_the_future_keeps_no_run_alive(w: World) -> Checked {
    w.clock.set(at(400 * DAY));
    let (living, living_id) = w.job_in(Running).await?;
    let (_, dead_id) = w.job_in(Running).await?;
    w.beat().await?;

    w.clock.set(at(0));
    w.progress(living, 1, json!({})).await?;
    assert_eq!(w.time_out_runs().await?, 1);
    assert_eq!([w.state(living_id).await?, w.state(dead_id).await?], [Running, TimedOut]);
    Ok(())
}

pub(super) async fn a_long_run_of_a_living_bridge_makes_no_pass_overdue(w: World) -> Checked {
    w.job_in(Running).await?;
    w.fold().await?;
    w.clock.set(at(DAY));
    w.beat().await?;
    assert!(!w.upkeep().check_health().await?.overdue_passes.contains(&crate::Pass::TimeOut));
    Ok(())
}

pub(super) async fn each_of_a_crowd_of_runs_that_close_at_once_counts_all_the_others(w: World) -> Checked {
    for size in [40, 160] {
        let w = w.other_bridge();
        let mut jobs = Vec::new();
        for _ in 0..size / 20 {
            jobs.extend(try_join_all((0..20).map(|_| w.job_in(Running))).await?);
        }
        w.ran(Job::new(), (-60, 0), json!({})).await?;
        for some in jobs.chunks(40) {
            try_join_all(some.iter().map(|&(job, _)| w.report(job, Succeeded))).await?;
        }
        let late = w.ran(Job::new(), (30, 40), json!({})).await?;
        let later = w.ran(Job::new(), (35, 45), json!({})).await?;

        let expected = jobs.iter().map(|&(_, id)| (id, size)).chain([(late, size + 1), (later, size + 2)]);
        for (id, count) in expected {
            assert_eq!(w.run(&w.project, id).await?.concurrent_runs, Some(crate::value::Count::new(count)));
        }
    }
    Ok(())
}
