//! What a file gives away.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use loupe_runs::{Runs, store};

use super::{project, queue_a_run, report_output};
use crate::{RedbStore, disk::FileKind};

#[tokio::test]
async fn a_deleted_project_leaves_no_text_in_the_file_and_reports_go_on_meanwhile() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.redb");
    let deleted = project();
    let kept = project();
    let runs = Runs::new(RedbStore::open(&path).unwrap());
    for _ in 0..100 {
        report_output(&runs, &deleted, "a leaked secret").await;
        queue_a_run(&runs, &kept).await.unwrap();
    }
    let is_done = AtomicBool::new(false);
    let mut meanwhile = Vec::new();
    let delete = async {
        runs.delete_project(deleted.id).await.unwrap();
        is_done.store(true, Relaxed);
    };
    let report = async {
        while !is_done.load(Relaxed) {
            meanwhile.push(queue_a_run(&runs, &kept).await.unwrap());
        }
    };
    tokio::join!(delete, report);

    for file in fs::read_dir(folder.path()).unwrap() {
        let file = file.unwrap().path();
        assert!(
            [FileKind::Store, FileKind::Log].iter().any(|kind| kind.path_for(&path).file_name() == file.file_name())
        );
        assert!(!fs::read(&file).unwrap().windows(13).any(|bytes| bytes == b"leaked secret"));
    }
    assert_eq!(RedbStore::open(&path).unwrap_err().kind(), crate::OpenErrorKind::Held);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777, 0o600);
    drop(runs);
    let sound = store::check(&RedbStore::open(&path).unwrap(), |fault| panic!("{fault}"), |_| ()).await.unwrap();
    assert_eq!(sound as usize, 100 + meanwhile.len() + 1);
}

#[tokio::test]
async fn a_deleted_run_leaves_no_text_in_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.redb");
    let project = project();
    let runs = Runs::new(RedbStore::open(&path).unwrap());
    let holds = |text: &[u8]| fs::read(&path).unwrap().windows(text.len()).any(|bytes| bytes == text);
    report_output(&runs, &project, "harmless words").await;
    let leaked = report_output(&runs, &project, "a leakedsecret").await;
    runs.fold().await.unwrap();
    assert!(holds(b"leakedsecret"));

    runs.delete_run(&project, leaked).await.unwrap();
    assert!(!holds(b"leakedsecret") && holds(b"harmless words"));
}

#[cfg(unix)]
#[tokio::test]
async fn the_log_is_as_private_as_the_file_and_goes_when_the_store_is_closed() {
    use std::os::unix::fs::MetadataExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.redb");
    let project = project();
    let runs = Runs::new(RedbStore::open(&path).unwrap());
    let log = FileKind::Log.path_for(&path);
    for _ in 0..1000 {
        if !log.exists() {
            queue_a_run(&runs, &project).await.unwrap();
        }
    }
    assert_eq!(fs::metadata(&log).unwrap().mode() & 0o777, 0o600);
    drop(runs);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
