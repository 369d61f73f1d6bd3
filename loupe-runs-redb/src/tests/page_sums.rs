//! Starts that go by the saved sums of the pages.

use std::sync::Arc;

use futures_util::future::join_all;
use loupe_runs::{
    Error, Project, Runs,
    store::{self, StoreErrorKind},
    value::RunId,
};

use super::{
    damage::{Damage, corrupt},
    disk::Disk,
    project, queue_a_run, report_output,
};
use crate::{OpenErrorKind, disk::FileKind};

const RUNS: usize = 300;
const OUTPUT_BYTES: usize = 4000;

/// A closed store of over a megabyte, and the one run in it whose output [`corrupt`] can damage.
async fn large_store(project: &Project) -> (Disk, RunId) {
    let disk = Disk::default();
    let runs = Runs::new(disk.open());
    let paid = report_output(&runs, project, "paid 100 dollars").await;
    let output = "x".repeat(OUTPUT_BYTES);
    join_all((0..RUNS).map(|_| report_output(&runs, project, &output))).await;
    drop(runs);
    (disk, paid)
}

fn is_read_whole_at_its_start(disk: &Disk) -> bool {
    let disk = disk.after_a_kill();
    let _store = disk.open();
    let bytes_read = disk.state().bytes_read;
    bytes_read >= RUNS * OUTPUT_BYTES
}

#[tokio::test]
async fn a_start_after_a_stop_or_a_kill_reads_little() {
    let project = project();
    let (disk, _) = large_store(&project).await;
    assert!(!is_read_whole_at_its_start(&disk));

    let runs = Runs::new(disk.open());
    let id = queue_a_run(&runs, &project).await.unwrap();
    assert!(!is_read_whole_at_its_start(&disk));
    let store = Arc::new(disk.after_a_kill().open());
    assert_eq!(Runs::new(store.clone()).run(&project, id).await.unwrap().id, id);
    store::check(&store, |fault| panic!("{fault}"), |_| ()).await.unwrap();
}

#[tokio::test]
async fn sums_that_are_missing_changed_or_of_an_earlier_state_are_learned_anew() {
    let project = project();
    let (disk, paid) = large_store(&project).await;
    let earlier = disk.state().written(FileKind::PageSums).clone();
    queue_a_run(&Runs::new(disk.open()), &project).await.unwrap();

    let [missing, changed, outdated] = [(); 3].map(|()| disk.after_a_kill());
    missing.state().files.remove(&FileKind::PageSums);
    changed.state().written(FileKind::PageSums)[100] ^= 1;
    *outdated.state().written(FileKind::PageSums) = earlier;
    for disk in [missing, changed, outdated] {
        assert!(is_read_whole_at_its_start(&disk));
        drop(disk.open());
        assert!(!is_read_whole_at_its_start(&disk));
        let store = Arc::new(disk.open());
        assert_eq!(Runs::new(store.clone()).run(&project, paid).await.unwrap().id, paid);
        store::check(&store, |fault| panic!("{fault}"), |_| ()).await.unwrap();
    }
}

#[tokio::test]
async fn damage_that_a_quick_start_has_not_met_fails_its_read_and_the_next_start() {
    let project = project();
    let (disk, paid) = large_store(&project).await;
    corrupt(disk.state().written(FileKind::Store), Damage::OneDigit);

    let runs = Runs::new(disk.open());
    let read = runs.run(&project, paid).await;
    assert!(matches!(&read, Err(Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt), "{read:?}");
    drop(runs);
    assert_eq!(disk.try_open().unwrap_err().kind(), OpenErrorKind::Damaged);
}

#[tokio::test]
async fn a_changed_index_is_an_error_and_never_hides_a_run() {
    let disk = Disk::default();
    let project = project();
    let store = Arc::new(disk.open());
    let id = queue_a_run(&Runs::new(store.clone()), &project).await.unwrap();
    super::opening::merge_what_is_pending(&store).await;
    drop(store);
    // Only the index has the id followed by a sequence, which begins with this byte.
    let entry = [id.to_uuid().as_bytes().as_slice(), &[0x80, 0]].concat();
    let offsets: Vec<_> = memchr::memmem::find_iter(disk.state().written(FileKind::Store), &entry).collect();
    assert!(!offsets.is_empty());
    for offset in offsets {
        disk.state().written(FileKind::Store)[offset] ^= 1;
    }

    let read = Runs::new(disk.open()).run(&project, id).await;
    assert!(matches!(&read, Err(Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt), "{read:?}");
}
