//! Deleting a run, a project or an account.
//!
//! A deleted project or account leaves only a *tombstone*, which marks it as deleted. The *sweep* is the pass that
//! removes the detail of runs that are over 180 days old, and keeps their facts: what sums need, labels too.

use serde_json::json;

use super::{CaseResult, specimens::fill_every_table, world::*};
use crate::{
    Error, Project, Refusal,
    record::{Actor, HoldRequest, Kind},
    store::Stored,
    value::{State::*, SubjectId},
};

pub(super) async fn a_deleted_run_leaves_its_cost_and_none_of_its_words(w: World) -> CaseResult {
    let (run, id) = w.new_run(Running).await?;
    assert_fails!(w.delete_run(&w.project, id).await, Error::Refused(Refusal::CannotDelete));

    // The secret goes wherever a run has text, and the fold copies the run into the view as well.
    let leak = with(costing(2.0), json!({ "title": "hunter22", "labels": { "a": "hunter22" }, "output": "hunter22" }));
    w.send_output(run, 0, "hunter22").await?;
    w.report_with(run, Failed, leak.clone()).await?;
    w.send_calls(run, json!({ "calls": [call(1, json!({ "signatures": ["hunter22"] }))] })).await?;
    w.fold_now().await?;
    assert_fails!(w.delete_run(&w.other_project().project, id).await, Error::RunNotFound);

    // Each commit in turn is the last before a crash.
    for commits in 0.. {
        w.store.crash_after(commits);
        let deleted = w.delete_run(&w.project, id).await;
        w.store.recover();
        if deleted.is_ok() || w.run(&w.project, id).await.is_err() {
            break;
        }
    }
    w.upkeep().finish_deletions().await?;

    // A repeat of the report does not bring the run or its text back.
    assert!(!w.report_with(run, Failed, leak).await?.is_new);
    assert_like!(w.total_spend().await?, { "runs": 1, "costMicroUsd": 2_000_000 });
    assert!(!w.store_may_contain("hunter22").await?);
    assert_fails!(w.delete_run(&w.project, id).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn deleting_a_swept_run_drops_its_labels(w: World) -> CaseResult {
    let id = w.report_success(TestRun::new(), (0, 60), json!({ "labels": { "a": "hunter22" } })).await?;
    w.clock.advance_seconds(200 * DAY);
    assert_eq!(w.sweep().await?, 1);
    assert!(w.store_may_contain("hunter22").await?);

    w.delete_run(&w.project, id).await?;
    assert!(!w.store_may_contain("hunter22").await?);
    Ok(())
}

pub(super) async fn a_deletion_by_the_key_that_was_cut_short_is_finished_by_its_retry(w: World) -> CaseResult {
    let run = TestRun::new();
    w.report_success(run, (0, 60), json!({ "title": "hunter2" })).await?;
    w.fold_now().await?;

    // Only the first of the deletion's commits gets through.
    w.store.crash_after(1);
    assert!(w.delete_run(&w.project, run.key).await.is_err());

    w.store.recover();
    w.delete_run(&w.project, run.key).await?;
    assert_fails!(w.delete_run(&w.project, run.key).await, Error::RunNotFound);
    Ok(())
}

pub(super) async fn a_deleted_project_leaves_nothing_and_stays_deleted(w: World) -> CaseResult {
    let neighbour = w.other_project();
    fill_every_table(&w).await?;
    neighbour.new_run(Failed).await?;
    neighbour.hold(SubjectId::random()).await?;
    let mut other_records = w.all_records().await?;
    other_records.retain(|stored| !belongs_to(stored, &w.project));
    w.delete_project(w.project.id).await?;

    // Another replica, which took no part in the deletion, refuses every call too.
    let w = w.rival();
    let run = TestRun::new();
    assert_fails!(w.report(run, Queued).await, Error::ProjectDeleted);
    assert_fails!(w.report_interactive(run, json!({})).await, Error::ProjectDeleted);
    assert_fails!(w.send_calls(run, calls([1])).await, Error::ProjectDeleted);
    assert_fails!(w.send_usage(run, json!({ "processes": [usage("reported", 1.0)] })).await, Error::ProjectDeleted);
    assert_fails!(w.pin(run.card, offer("a")).await, Error::ProjectDeleted);
    assert_fails!(w.hold(run.card).await, Error::ProjectDeleted);
    assert_fails!(w.all_runs().await, Error::ProjectDeleted);
    assert_eq!(w.records_without_tombstones().await?, other_records);
    assert!(w.upkeep().is_project_deleted(&w.project).await?);
    assert!(!w.upkeep().is_project_deleted(&neighbour.project).await?);
    Ok(())
}

pub(super) async fn a_deleted_account_loses_its_bridges_and_is_named_on_no_hold(w: World) -> CaseResult {
    let other = w.other_account();
    let hold_by_owner = || HoldRequest::new(w.project.owner, Actor::Human);
    fill_every_table(&w).await?;
    other.heartbeat().await?;

    // The owner holds a card in another account's project, which will outlive them.
    w.hold_card(&other.project, SubjectId::random(), hold_by_owner()).await?;
    w.delete_account(w.project.owner, &[w.project.id]).await?;

    assert_fails!(w.heartbeat().await, Error::AccountDeleted);
    assert!(w.upkeep().is_account_deleted(w.project.owner).await?);
    assert!(!w.upkeep().is_account_deleted(other.project.owner).await?);
    assert_fails!(w.hold_card(&other.project, SubjectId::random(), hold_by_owner()).await, Error::AccountDeleted);
    assert_fails!(w.other_project().new_run(Queued).await, Error::ProjectDeleted);
    assert_like!(other.export_json().await?, {
        "bridge_card_holds.json": [{ "heldBy": null }],
        "bridges.json": [{ "live": true }],
    });

    for stored in w.records_without_tombstones().await? {
        let record = json!(stored.record).to_string();
        assert!(!record.contains(&w.project.owner.to_string()), "{record}");
        assert!(!record.contains(&w.project.id.to_string()), "{record}");
    }
    Ok(())
}

pub(super) async fn a_deletion_that_a_crash_cuts_short_is_finished_by_the_sweep(w: World) -> CaseResult {
    w.enable_host_sampling().await?;
    let before = w.all_records().await?;
    // Each deletion crashes one commit later than the one before, until a deletion gets through.
    for commits in 1.. {
        let doomed = w.other_account();
        let (run, _) = doomed.new_run(Failed).await?;
        doomed.send_calls(run, calls(1..=70)).await?;
        doomed.send_samples([sample(0, json!({}))]).await?;

        w.store.crash_after(commits);
        let finished = w.delete_account(doomed.project.owner, &[doomed.project.id]).await.is_ok();
        w.store.recover();
        assert_fails!(doomed.report(run, Queued).await, Error::ProjectDeleted);
        w.rival().sweep().await?;
        assert_eq!(w.records_without_tombstones().await?, before);
        assert_eq!(w.upkeep().finish_deletions().await?, 0);
        if finished {
            assert!(commits > 5, "the deletion was not in steps");
            break;
        }
    }
    Ok(())
}

pub(super) async fn the_store_knows_whose_projects_it_holds_also_after_the_sweep(w: World) -> CaseResult {
    let swept = w.other_project();
    let live = w.other_project();
    let other = w.other_account();
    for world in [&w, &swept] {
        world.new_run(Failed).await?;
    }
    w.clock.advance_seconds(200 * DAY);
    w.sweep().await?;

    // A project counts for the account that owned it at its latest run.
    let new_owner = w.transfer_project();
    for world in [&live, &other, &new_owner] {
        world.new_run(Failed).await?;
    }
    let mut expected = [swept.project.id, live.project.id];
    expected.sort();
    assert_eq!(w.upkeep().projects_held_for(w.project.owner).await?, expected);
    assert_eq!(w.upkeep().projects_held_for(new_owner.project.owner).await?, [w.project.id]);
    Ok(())
}

/// Whether a record is of `project`. A bridge names the projects that it follows, but belongs to its account.
fn belongs_to(stored: &Stored, project: &Project) -> bool {
    !matches!(stored.record.0, Kind::Bridge(_)) && json!(stored.record).to_string().contains(&project.id.to_string())
}
