//! A disk that is full, unreadable, slow or switched off.

use futures_util::{FutureExt, future::join_all};
use loupe_runs::{
    Error, Runs,
    record::{Flags, Record},
    store::{ChangeSet, Commit, Guard, Store, StoreErrorKind, Write},
};

use super::{disk::Disk, once_it_is_back, project, queue_a_run};

/// The record of the flags, padded with this many bytes.
fn flags(bytes: usize) -> Record {
    let mut flags = Flags::default();
    flags.subcommand_programs = "x".repeat(bytes);
    serde_json::from_value(serde_json::json!({ "flags": flags })).unwrap()
}

fn put_flags(bytes: usize) -> ChangeSet {
    ChangeSet::new(Vec::new(), vec![Write::Put(flags(bytes))])
}

fn is_unavailable(error: &Error) -> bool {
    matches!(error, Error::Store(error) if error.kind() == StoreErrorKind::Unavailable)
}

#[tokio::test]
async fn what_was_acknowledged_survives_a_power_cut() {
    let disk = Disk::default();
    let project = project();
    let runs = Runs::new(disk.open());
    for _ in 0..5 {
        let id = queue_a_run(&runs, &project).await.unwrap();
        assert_eq!(Runs::new(disk.after_power_cut().open()).run(&project, id).await.unwrap().id, id);
    }
}

#[tokio::test]
async fn a_disk_that_fills_at_any_step_of_a_commit_loses_nothing_and_service_returns_with_room() {
    let project = project();
    for steps in 0.. {
        let disk = Disk::default();
        let runs = Runs::new(disk.open());
        let before = queue_a_run(&runs, &project).await.unwrap();

        disk.state().full_after = Some(steps);
        let Err(error) = queue_a_run(&runs, &project).await else {
            assert!(steps > 2, "a commit writes pages, then a header, and flushes");
            break;
        };
        assert!(is_unavailable(&error) && error.to_string().contains("no storage space"), "{error}");
        assert!(is_unavailable(&queue_a_run(&runs, &project).await.unwrap_err()));

        disk.state().full_after = None;
        let after = once_it_is_back(async || queue_a_run(&runs, &project).await).await;
        for runs in [&runs, &Runs::new(disk.after_power_cut().open())] {
            for id in [before, after] {
                assert_eq!(runs.run(&project, id).await.unwrap().id, id);
            }
        }
    }
}

#[tokio::test]
async fn reads_alone_bring_the_store_back_after_a_read_error() {
    let disk = Disk::default();
    let key = [flags(0).key()];
    let store = disk.open();
    assert_eq!(store.commit(put_flags(1)).await.unwrap(), Commit::Applied);

    disk.state().unreadable = true;
    assert!(store.get(&key).await.unwrap_err().to_string().contains("bad sector"));
    assert_eq!(store.get(&[]).await.unwrap_err().kind(), StoreErrorKind::Unavailable);

    disk.state().unreadable = false;
    // The writer pauses between its tries.
    let found = loop {
        match store.get(&key).await {
            Ok(mut found) => break found.remove(0),
            Err(_) => std::thread::sleep(std::time::Duration::from_millis(50)),
        }
    };
    assert_eq!(found.unwrap().record, flags(1));
}

#[tokio::test]
async fn change_sets_that_wait_share_one_flush_and_see_each_other() {
    let disk = Disk::default();
    let store = disk.open();
    disk.stall(true);
    let other = serde_json::json!({"tombstone": {"of": {"project": project().id}, "erased": false}});
    let mut first = store.commit(ChangeSet::new(Vec::new(), vec![Write::Put(serde_json::from_value(other).unwrap())]));
    assert!((&mut first).now_or_never().is_none());
    disk.wait_until_stalled();

    let if_absent = |n| ChangeSet::new(vec![Guard { key: flags(0).key(), version: None }], put_flags(n).writes);
    let mut waiting = join_all((0..10).map(if_absent).chain((0..20).map(put_flags)).map(|set| store.commit(set)));
    assert!((&mut waiting).now_or_never().is_none());
    let flushes = disk.state().flushes;
    disk.stall(false);

    let answers: Vec<_> = waiting.await.into_iter().map(Result::unwrap).collect();
    assert_eq!(answers, [&[Commit::Applied][..], &[Commit::Conflict; 9], &[Commit::Applied; 20]].concat());
    // Two commits, each of which may also resize the file.
    assert!(disk.state().flushes <= flushes + 2 * 4);
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_while_reads_go_on() {
    let disk = Disk::default();
    let store = disk.open();
    disk.stall(true);
    // Callers that have gone still count: their bytes are in the queue.
    let refusal = (0..1000).find_map(|_| store.commit(put_flags(60_000)).now_or_never());
    let read = store.get(&[flags(0).key()]).await;
    disk.stall(false);

    let refusal = refusal.unwrap().unwrap_err();
    assert_eq!(refusal.to_string(), "the store is unavailable: its write queue is full");
    assert_eq!(read.unwrap(), [None]);
    // A large change set has another budget, and is answered after all of those.
    assert_eq!(store.commit(put_flags(100_000)).await.unwrap(), Commit::Applied);
    assert_eq!(store.commit(put_flags(60_000)).await.unwrap(), Commit::Applied);
}

#[tokio::test]
async fn dropping_the_store_waits_for_the_commits_under_way() {
    let disk = Disk::default();
    let store = disk.open();
    drop(store.commit(put_flags(3)).now_or_never());
    drop(store);
    let found = disk.after_power_cut().open().get(&[flags(0).key()]).await.unwrap();
    assert_eq!(found[0].as_ref().unwrap().record, flags(3));
}

#[tokio::test]
async fn a_full_disk_is_not_read_over_again_for_each_report() {
    let disk = Disk::default();
    let project = project();
    let runs = Runs::new(disk.open());
    disk.state().full_after = Some(0);
    for _ in 0..60 {
        assert!(is_unavailable(&queue_a_run(&runs, &project).await.unwrap_err()));
    }
    assert!(disk.state().closings < 10 && runs.upkeep().check_health().await.is_err());
}
