//! Retention, deletion, the export and the copy.

use std::sync::Arc;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::{Checked, rig::Before, world::*};
use crate::{
    Error, Project,
    record::{Actor, Control, HoldRequest, Kind},
    report::OneTimeReport,
    store::{CopyError, Index, MemoryStore, Store, Stored, backup, copy, restore},
    value::{State::*, *},
};

pub(super) async fn the_sweep_takes_old_runs_and_leaves_their_facts_and_usage(w: World) -> Checked {
    w.beat().await?;
    let job = Job::new();
    let old = w.report_with(job, Running, json!({})).await?.id;
    w.ask(old, Control::Stop).await?;
    w.report_with(job, Failed, json!({ "usage": usage("reported", 0.4321) })).await?;
    w.send_calls(job, calls(1..=70)).await?;
    w.hold_card(&w.project, job.card, HoldRequest::new(w.project.owner, Actor::Human).stopped(old)).await?;
    w.job_in(Queued).await?;
    w.clock.advance_seconds(1);
    let child = w.report_with(job.again(), Queued, json!({ "continues": job.key })).await?.id;
    let before = w.exported().await?;

    w.clock.advance_seconds(180 * DAY - 1);
    assert_eq!(w.purge().await?, 0);
    w.clock.advance_seconds(1);
    let mut told = 0;
    assert_eq!((w.purge_expired(|count| told = count).await?, told), (2, 2));

    let after = w.exported().await?;
    assert_eq!(after["worker_run_facts.json"], before["worker_run_facts.json"]);
    assert_like!(after, {
        "worker_run_usage.json": [with(before["worker_run_usage.json"][0].clone(), json!({ "runKey": null }))],
        "bridge_card_holds.json": [{ "runKey": null }], "bridge_commands.json": [],
    });
    assert!(!w.contents().await?.iter().any(|stored| matches!(stored.record.0, Kind::RunToolCall(_))));
    assert_like!(w.shown(child).await?, { "continues": null, "series": [child] });
    assert_eq!(w.listed(|_| ()).await?, [child]);
    Ok(())
}

pub(super) async fn the_sweep_takes_idle_pins_and_old_samples(w: World) -> Checked {
    // A window of no days reads as one day.
    w.upkeep().update_flags(|flags| (flags.host_sampling_enabled, flags.run_retention_days) = (true, 0)).await?;
    let (active, idle) = (SubjectId::random(), SubjectId::random());
    for card in [active, idle] {
        w.pin(card, with(offer("a"), json!({ "weights": [1, 1] }))).await?;
    }
    w.send_samples((-70..=1).map(|second| sample(second, json!({ "memUsed": 100 - second })))).await?;
    w.clock.advance_seconds(1);
    w.pin(active, offer("b")).await?;
    let id = w.ran(Job::new(), (-70, 1), json!({})).await?;

    w.clock.advance_seconds(DAY);
    assert_eq!(w.purge().await?, 0);
    assert_like!(w.exported().await?, {
        "experiment_pins.json": [{ "cardId": active }], "bridge_host_samples.json": [{ "sampledAt": at(1) }],
        "experiment_definitions.json": [{ "reportedAt": at(0) }],
    });
    assert_eq!(w.pin(idle, offer("b")).await?.variant.as_str(), "b");
    w.upkeep().rebuild_facts(&w.project, |_| ()).await?;
    assert_like!(w.shown(id).await?["metrics"], { "peakMemBytes": 170 });
    Ok(())
}

pub(super) async fn a_swept_run_is_remembered_and_counts_once(w: World) -> Checked {
    let (job, session) = (Job::new(), Job::new());
    let sent = json!({
        "usage": usage("estimated", 2.0), "title": "secret", "labels": { "repo": "site" }, "output": "secret",
        "cause": { "kind": "auth", "message": "secret" },
    });
    let once = json!({
        "bridgeId": w.bridge, "cardId": job.card, "cardNumber": 7, "ruleName": "fix", "startedAt": at(0),
        "endedAt": at(9), "exitCode": 0, "output": "secret",
    });
    let once = parsed(OneTimeReport::from_json, &once);
    let send_all = async || {
        let failed = w.report_with(job, Failed, sent.clone()).await?;
        Ok::<_, Error>([failed, w.launch(session, json!({})).await?, w.reports().one_time(&w.project, &once).await?])
    };
    let first = send_all().await?;
    w.clock.advance_seconds(181 * DAY);
    assert_eq!(w.purge().await?, 3);
    let swept = w.contents().await?;

    assert_eq!(send_all().await?.map(|again| (again.id, again.is_new)), first.map(|first| (first.id, false)));
    for state in [Queued, Succeeded] {
        assert!(!w.report_with(job, state, json!({ "usage": usage("reported", 5.0) })).await?.is_new);
    }
    assert_eq!(w.contents().await?, swept);
    assert!(!json!(swept.iter().map(|stored| &stored.record).collect::<Vec<_>>()).to_string().contains("secret"));
    assert_like!(w.exported().await?["worker_run_facts.json"][0], { "labels": { "repo": "site" }, "cause": "auth" });
    assert!(w.other_bridge().report(job, Queued).await?.is_new, "the key of another bridge is another run");
    Ok(())
}

pub(super) async fn a_run_that_was_swept_open_still_gets_its_end_and_its_cost(w: World) -> Checked {
    let (job, id) = w.job_in(Running).await?;
    w.progress(job, 1, json!({ "usage": usage("estimated", 1.0) })).await?;
    w.clock.advance_seconds(181 * DAY);
    w.purge().await?;
    assert_like!(w.spent().await?, { "runs": 1, "costMicroUsd": 1_000_000 });
    assert_fails!(w.progress(job, 2, json!({})).await, Error::RunNotFound);

    let sent = json!({ "usage": usage("estimated", 3.0), "output": "secret", "cause": { "kind": "auth" } });
    for _ in 0..2 {
        let receipt = w.report_with(job, Failed, sent.clone()).await?;
        assert_eq!((receipt.id, receipt.is_new), (id, false));
        assert_like!(w.spent().await?, { "runs": 1, "costMicroUsd": 3_000_000 });
    }
    assert_like!(w.exported().await?, { "worker_runs.json": [], "worker_run_facts.json": [{
        "outcome": "failed", "endedAt": at(60), "durationMs": 60_000, "costMicroUsd": 3_000_000, "cause": "auth",
    }]});
    Ok(())
}

pub(super) async fn spend_during_the_sweep_counts_each_run_once(w: World) -> Checked {
    try_join_all((0..40).map(|_| w.ran(Job::new(), (0, 9), json!({ "usage": usage("reported", 1.0) })))).await?;
    w.clock.advance_seconds(181 * DAY);
    let rival = w.rival();
    // The first page of live runs has been read when the sweep moves them all.
    let (spent, swept) = w.store.overtake(Before::ScanOf(Index::FACTS_BY_PROJECT), w.spent(), rival.purge()).await;
    assert_eq!((&spent?["runs"], swept?), (&json!(40), 40));
    Ok(())
}

pub(super) async fn the_files_of_an_export_are_of_one_moment(w: World) -> Checked {
    w.ran(Job::new(), (0, 9), json!({ "usage": usage("reported", 1.0) })).await?;
    let (mut undisturbed, mut parts) = (w.export(w.project.owner, vec![w.project.clone()]), Vec::new());
    while let Some(part) = undisturbed.next_part().await? {
        parts.push(part);
    }
    let mut export = w.export(w.project.owner, vec![w.project.clone()]);
    for part in parts {
        assert_eq!(export.next_part().await?, Some(part));
        w.rival().ran(Job::new(), (0, 9), json!({ "usage": usage("reported", 1.0) })).await?;
    }
    assert_eq!(export.next_part().await?, None);
    Ok(())
}

pub(super) async fn a_damaged_record_stops_no_pass_and_no_deletion(w: World) -> Checked {
    let neighbour = w.other_project();
    w.beat().await?;
    let mut runs = Vec::new();
    for world in [&neighbour, &w, &neighbour] {
        let id = world.job_in(Running).await?.1;
        world.ask(id, Control::Stop).await?;
        runs.push(world.run(&world.project, id).await?);
    }
    w.store.damage(runs[1].store_key());

    assert_fails!(w.listed(|_| ()).await, Error::Store(_));
    let named = w.run(&w.project, runs[1].id).await.unwrap_err().to_string();
    assert!(named.contains(&format!("runs({}, {}", w.project.id, runs[1].detail.key.unwrap())), "{named}");
    neighbour.ran(Job::new(), (0, 9), json!({})).await?;

    w.clock.advance_seconds(181 * DAY);
    assert_eq!((w.time_out_runs().await?, w.expire_commands().await?, w.purge().await?), (2, 2, 3));
    w.delete_project(w.project.id).await?;
    assert_eq!(w.replica.get(&[runs[1].store_key()]).await?, [None]);
    Ok(())
}

pub(super) async fn the_passes_look_after_a_project_whose_former_owner_is_deleted(w: World) -> Checked {
    w.job_in(Running).await?;
    w.delete_account(w.project.owner, &[]).await?;
    w.clock.advance_seconds(181 * DAY);
    assert_eq!((w.time_out_runs().await?, w.purge().await?), (1, 1));
    Ok(())
}

pub(super) async fn a_deleted_project_leaves_nothing_and_stays_deleted(w: World) -> Checked {
    let neighbour = w.other_project();
    w.fill().await?;
    neighbour.job_in(Failed).await?;
    neighbour.hold(SubjectId::random()).await?;
    let others: Vec<_> = w.contents().await?.into_iter().filter(|stored| !belongs_to(stored, &w.project)).collect();
    w.delete_project(w.project.id).await?;

    let (w, job) = (w.rival(), Job::new());
    assert_fails!(w.report(job, Queued).await, Error::ProjectDeleted);
    assert_fails!(w.launch(job, json!({})).await, Error::ProjectDeleted);
    assert_fails!(w.send_calls(job, calls([1])).await, Error::ProjectDeleted);
    assert_fails!(w.send_usage(job, json!({ "processes": [usage("reported", 1.0)] })).await, Error::ProjectDeleted);
    assert_fails!(w.pin(job.card, offer("a")).await, Error::ProjectDeleted);
    assert_fails!(w.hold(job.card).await, Error::ProjectDeleted);
    assert_fails!(w.listed(|_| ()).await, Error::ProjectDeleted);
    assert_eq!(without_tombstones(&w).await?, others);
    assert!(
        w.upkeep().is_project_deleted(&w.project).await? && !w.upkeep().is_project_deleted(&neighbour.project).await?
    );
    Ok(())
}

pub(super) async fn a_deleted_account_takes_its_bridges_and_its_name_on_holds(w: World) -> Checked {
    let (host, card) = (w.other_account(), SubjectId::random());
    w.fill().await?;
    host.beat().await?;
    w.hold_card(&host.project, card, HoldRequest::new(w.project.owner, Actor::Human)).await?;
    w.delete_account(w.project.owner, &[w.project.id]).await?;

    assert_fails!(w.beat().await, Error::AccountDeleted);
    assert!(
        w.upkeep().is_account_deleted(w.project.owner).await?
            && !w.upkeep().is_account_deleted(host.project.owner).await?
    );
    let by_the_deleted = HoldRequest::new(w.project.owner, Actor::Human);
    assert_fails!(w.hold_card(&host.project, SubjectId::random(), by_the_deleted).await, Error::AccountDeleted);
    assert_fails!(w.other_project().job_in(Queued).await.map(drop), Error::ProjectDeleted);
    assert_like!(host.exported().await?, { "bridge_card_holds.json": [{ "heldBy": null }], "bridges.json": [{ "live": true }] });
    let left = json!(without_tombstones(&w).await?.iter().map(|stored| &stored.record).collect::<Vec<_>>()).to_string();
    assert!(!left.contains(&w.project.owner.to_string()) && !left.contains(&w.project.id.to_string()), "{left}");
    Ok(())
}

pub(super) async fn a_deletion_that_a_crash_cuts_short_is_finished_by_the_sweep(w: World) -> Checked {
    w.upkeep().update_flags(|flags| flags.host_sampling_enabled = true).await?;
    let before = w.contents().await?;
    // Each account crashes one commit later than the one before, until a deletion gets through.
    for commits in 1.. {
        let doomed = w.other_account();
        let (job, _) = doomed.job_in(Failed).await?;
        doomed.send_calls(job, calls(1..=70)).await?;
        doomed.send_samples([sample(0, json!({}))]).await?;

        w.store.crash_after(Some(commits));
        let finished = w.delete_account(doomed.project.owner, &[doomed.project.id]).await.is_ok();
        w.store.crash_after(None);
        assert_fails!(doomed.report(job, Queued).await, Error::ProjectDeleted);
        w.rival().purge().await?;
        assert_eq!((without_tombstones(&w).await?, w.upkeep().finish_deletions().await?), (before.clone(), 0));
        if finished {
            assert!(commits > 5, "the deletion was not in steps");
            break;
        }
    }
    Ok(())
}

pub(super) async fn the_export_has_eleven_files_of_one_account(w: World) -> Checked {
    w.fill().await?;
    let stranger = w.other_account();
    assert_eq!(stranger.exported().await?.as_object().unwrap().values().map(rows).collect::<Vec<_>>(), [0; 11]);
    stranger.beat().await?;
    stranger.job_in(Failed).await?;

    let export = w.exported().await?;
    for (file, count, keys) in [
        ("worker_runs.json", 4, 42),
        ("worker_run_usage.json", 2, 12),
        ("worker_run_tool_calls.json", 3, 13),
        ("worker_run_bucket_times.json", 2, 4),
        ("worker_run_facts.json", 5, 40),
        ("experiment_pins.json", 1, 6),
        ("experiment_definitions.json", 1, 5),
        ("bridge_card_holds.json", 1, 5),
        ("bridges.json", 1, 9),
        ("bridge_commands.json", 2, 8),
        ("bridge_host_samples.json", 2, 8),
    ] {
        assert_eq!((rows(&export[file]), export[file][0].as_object().unwrap().len()), (count, keys), "{file}");
    }
    let runs = &export["worker_runs.json"];
    assert_like!(runs[1], { "project": "Website", "continues": runs[0]["runKey"] });
    assert_like!(export["bridge_card_holds.json"], [{ "runKey": runs[1]["runKey"] }]);
    assert_like!(export["worker_run_usage.json"], [{ "runKey": null }, { "runKey": runs[0]["runKey"], "costUsd": "999999.999999" }]);
    Ok(())
}

pub(super) async fn a_copy_in_and_out_again_changes_nothing(w: World) -> Checked {
    let (source, copied) = (Arc::new(MemoryStore::new()), Arc::new(MemoryStore::new()));
    let (original, deleted) = (w.on(Arc::clone(&source)), w.other_project());
    original.fill().await?;
    let (job, _) = original.job_in(Failed).await?;
    original.send_calls(job, calls(1..=200)).await?;
    original.delete_project(deleted.project.id).await?;
    let export = original.exported().await?;

    let count = copy(&source, &w.store, |_| ()).await?;
    assert_fails!(copy(&source, &w.store, |_| ()).await, CopyError::TargetNotEmpty(_));
    let mut told = 0;
    assert_eq!((copy(&w.replica as &dyn Store, &copied, |count| told = count).await?, told), (count, count));
    let (restored, bytes) = (Arc::new(MemoryStore::new()), backup(&w.replica).await?);
    let bytes = futures_util::TryStreamExt::map_err(bytes, std::io::Error::other);
    assert_eq!(restore(bytes, &restored, drop).await?, count);
    let unversioned = |all: Vec<Stored>| all.into_iter().map(|one| (one.record, one.sequence)).collect::<Vec<_>>();
    for copied in [w.clone(), w.on(copied), w.on(restored)] {
        assert_eq!(unversioned(copied.contents().await?), unversioned(original.contents().await?));
        assert_eq!(copied.exported().await?, export);
    }

    // Life goes on in the copy.
    let (_, newest) = w.job_in(Queued).await?;
    assert_eq!(w.listed(|_| ()).await?, [vec![newest], original.listed(|_| ()).await?].concat());
    assert_fails!(deleted.report(job, Queued).await, Error::ProjectDeleted);
    Ok(())
}

fn rows(file: &Value) -> usize {
    file.as_array().unwrap().len()
}

/// A bridge names the projects that it follows, but belongs to its account.
fn belongs_to(stored: &Stored, project: &Project) -> bool {
    !matches!(stored.record.0, Kind::Bridge(_)) && json!(stored.record).to_string().contains(&project.id.to_string())
}

pub(super) async fn without_tombstones(w: &World) -> Checked<Vec<Stored>> {
    Ok(w.contents().await?.into_iter().filter(|stored| !matches!(stored.record.0, Kind::Tombstone(_))).collect())
}
