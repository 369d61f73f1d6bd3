//! A store that is busy, so that its last commits are only in its log.

use std::{fs, sync::Arc, time::Duration};

use loupe_runs::{
    Project, Runs,
    store::{self, Scan, Store, Stored, Table},
    value::RunId,
};

use super::{
    damage::{Damage, corrupt},
    disk::Disk,
    once_it_is_back, project, queue_a_run, report_output,
};
use crate::{OpenErrorKind, Options, RedbStore, disk::FileKind};

fn contains_text(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// Reports until the store is busy, and then one run with an output. Returns all runs, that one last, and what `crash`
/// leaves of the disk at a moment when the store needs its log for that run.
async fn crash_while_busy(disk: &Disk, runs: &Runs, project: &Project, crash: fn(&Disk) -> Disk) -> (Vec<RunId>, Disk) {
    let mut ids = Vec::new();
    // A pause of the test's own makes the store idle, so it may take several tries.
    for attempt in 0..100 {
        for _ in 0..10 {
            ids.push(queue_a_run(runs, project).await.unwrap());
        }
        let output = format!("paid 100 dollars in attempt {attempt}.");
        ids.push(report_output(runs, project, &output).await);
        let left = crash(disk);
        if !contains_text(disk.after_power_cut().state().written(FileKind::Store), &output) {
            return (ids, left);
        }
    }
    panic!("the store never uses its log");
}

async fn assert_has_all(store: RedbStore, project: &Project, ids: &[RunId]) {
    let store = Arc::new(store);
    for &id in ids {
        assert_eq!(Runs::new(store.clone()).run(project, id).await.unwrap().id, id);
    }
    store::check(&store, |fault| panic!("{fault}"), |_| ()).await.unwrap();
}

async fn all_records(store: &dyn Store) -> Vec<Stored> {
    let mut records = Vec::new();
    for table in Table::ALL {
        records.extend(store.scan(&Scan::new(table.key(), []).limited_to(9999)).await.unwrap());
    }
    records
}

#[tokio::test]
async fn each_record_is_back_with_its_numbers_after_a_kill_or_a_power_cut() {
    for crash in [Disk::after_a_kill, Disk::after_power_cut] {
        let disk = Disk::default();
        let project = project();
        let store = Arc::new(disk.open());
        let (_, left) = crash_while_busy(&disk, &Runs::new(store.clone()), &project, crash).await;
        let expected = all_records(&store).await;

        let reopened = left.open();
        assert_eq!(all_records(&reopened).await, expected);
        // The second crash may come before the first checkpoint.
        assert_eq!(all_records(&crash(&left).open()).await, expected);
        drop(reopened);
        assert!(!left.state().files.contains_key(&FileKind::Log));
        assert_eq!(all_records(&left.after_power_cut().open()).await, expected);
    }
}

#[tokio::test]
async fn a_log_that_is_written_over_from_its_start_repeats_no_older_commit() {
    let disk = Disk::default();
    let project = project();
    let store = Arc::new(disk.open());
    let runs = Runs::new(store.clone());
    for _ in 0..3 {
        let (_, left) = crash_while_busy(&disk, &runs, &project, Disk::after_a_kill).await;
        assert_eq!(all_records(&left.open()).await, all_records(&store).await);
        wait_until_the_file_holds_all(&disk).await;
    }
}

/// Waits until a copy of the disk opens without its log, and returns the store on that copy.
async fn wait_until_the_file_holds_all(disk: &Disk) -> RedbStore {
    for _ in 0..600 {
        let alone = disk.after_power_cut();
        alone.state().files.remove(&FileKind::Log);
        if let Ok(store) = alone.try_open() {
            return store;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    panic!("the idle store still needs its log");
}

#[tokio::test]
async fn an_idle_store_needs_no_log() {
    let disk = Disk::default();
    let project = project();
    let runs = Runs::new(disk.open());
    let (ids, _) = crash_while_busy(&disk, &runs, &project, Disk::after_a_kill).await;
    assert_has_all(wait_until_the_file_holds_all(&disk).await, &project, &ids).await;
}

#[tokio::test]
async fn a_store_whose_log_is_missing_or_foreign_opens_only_with_an_empty_one() {
    let disk = Disk::default();
    let project = project();
    let runs = Runs::new(disk.open());
    let (ids, left) = crash_while_busy(&disk, &runs, &project, Disk::after_a_kill).await;

    let [missing, foreign, empty] = [(); 3].map(|()| left.after_a_kill());
    missing.state().files.remove(&FileKind::Log);
    foreign.state().written(FileKind::Log)[0] ^= 1;
    for disk in [missing, foreign] {
        let refusal = disk.try_open().unwrap_err();
        assert_eq!(refusal.kind(), OpenErrorKind::Damaged);
        assert!(refusal.to_string().contains("put that file beside it"), "{refusal}");
    }
    empty.state().written(FileKind::Log).clear();
    assert_has_all(empty.open(), &project, &ids[..1]).await;
}

#[tokio::test]
async fn a_changed_or_shortened_log_is_refused_and_a_frame_that_never_ended_is_dropped() {
    let disk = Disk::default();
    let project = project();
    let runs = Runs::new(disk.open());
    let (ids, damaged) = crash_while_busy(&disk, &runs, &project, Disk::after_a_kill).await;
    let [torn, cut_short] = [(); 2].map(|()| damaged.after_a_kill());

    corrupt(damaged.state().written(FileKind::Log), Damage::OneDigit);
    assert_eq!(damaged.try_open().unwrap_err().kind(), OpenErrorKind::Damaged);

    let (last, earlier) = ids.split_last().unwrap();
    let output = runs.run(&project, *last).await.unwrap().detail.output.to_string();
    let offset = memchr::memmem::find(torn.state().written(FileKind::Log), output.as_bytes()).unwrap();
    cut_short.state().written(FileKind::Log).truncate(offset);
    assert!(cut_short.try_open().unwrap_err().to_string().contains("its log is cut short"));
    torn.state().written(FileKind::Log)[offset..].fill(0);
    assert_has_all(torn.open(), &project, earlier).await;
}

#[tokio::test]
async fn a_new_store_keeps_the_log_of_one_that_was_moved_away_and_drops_its_own_spent_one() {
    let disk = Disk::default();
    let project = project();
    let runs = Runs::new(disk.open());
    let (ids, killed) = crash_while_busy(&disk, &runs, &project, Disk::after_a_kill).await;

    let begun_anew = killed.after_a_kill();
    begun_anew.state().written(FileKind::Store).clear();
    drop(begun_anew.open());
    let kept = begun_anew.state().files.remove(&FileKind::OrphanedLog).unwrap();
    killed.state().files.insert(FileKind::Log, kept);
    assert_has_all(killed.open(), &project, &ids).await;

    wait_until_the_file_holds_all(&disk).await;
    let killed_when_idle = disk.after_a_kill();
    let _store = killed_when_idle.open();
    assert!(killed_when_idle.state().files.keys().all(|kind| matches!(kind, FileKind::Store | FileKind::PageSums)));
}

#[tokio::test]
async fn a_disk_that_fills_at_any_step_of_a_busy_store_loses_nothing() {
    let project = project();
    for steps in (0..40).step_by(3) {
        let disk = Disk::default();
        let runs = Runs::new(disk.open());
        let (mut ids, _) = crash_while_busy(&disk, &runs, &project, Disk::after_a_kill).await;

        disk.state().full_after = Some(steps);
        while let Ok(id) = queue_a_run(&runs, &project).await {
            ids.push(id);
        }
        assert_has_all(disk.after_power_cut().open(), &project, &ids).await;

        disk.state().full_after = None;
        ids.push(once_it_is_back(async || queue_a_run(&runs, &project).await).await);
        assert_has_all(disk.after_power_cut().open(), &project, &ids).await;
    }
}

#[tokio::test]
async fn a_snapshot_of_a_killed_store_has_what_its_log_holds_and_changes_no_byte() {
    let disk = Disk::default();
    let project = project();
    let store = Arc::new(disk.open());
    let (_, left) = crash_while_busy(&disk, &Runs::new(store.clone()), &project, Disk::after_a_kill).await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.redb");
    for kind in [FileKind::Store, FileKind::Log] {
        fs::write(kind.path_for(&path), left.state().written(kind)).unwrap();
    }

    assert_eq!(all_records(&RedbStore::open_snapshot(&path).unwrap()).await, all_records(&store).await);
    for kind in [FileKind::Store, FileKind::Log] {
        assert!(fs::read(kind.path_for(&path)).unwrap() == *left.state().written(kind));
    }
}

#[tokio::test]
async fn a_file_whose_pages_go_unchecked_has_no_other_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let project = project();
    let runs = Runs::new(Options::new().quick_repair(true).open(folder.path().join("runs.redb")).unwrap());
    for _ in 0..50 {
        queue_a_run(&runs, &project).await.unwrap();
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
