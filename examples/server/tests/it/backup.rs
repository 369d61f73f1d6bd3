//! A backup under load, and its restore into the other kind of store.

use std::{fs, io, process::Stdio};

use axum::body::Body;
use futures_util::{StreamExt, stream};
use loupe_runs_pg::testkit::TestDatabase;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_under_load_has_all_that_was_acknowledged_before_it() {
    let Some(one) = TestDatabase::create().await else { return };
    let Some(other) = TestDatabase::create().await else { return };
    for (from, to) in [("live.redb", one.url()), (other.url(), "restored.redb")] {
        let folder = Folder::with_config(config(NO_LIMITS));
        let server = folder.serve(&["--store", from]).await;
        let load = Load::start(&server);
        load.wait_for_reports(300).await;
        let acknowledged = load.ledger();
        folder.run(&["backup", "saved", "--url", &server.origin, "--token", TOKEN]);
        load.verify(&server).await;
        assert!(!server.metrics().await.contains("last_backup_timestamp_seconds 0"));

        folder.run(&["restore", "saved", "--store", to]);
        folder.run(&["check", "--store", to]);
        assert!(folder.refusal(&["restore", "saved", "--store", to]).contains("not empty"));
        let restored = folder.serve(&["--store", to]).await;
        for (key, id) in acknowledged {
            assert_eq!(restored.get(&run_path(key)).await.body["id"], id);
        }
        // The view, which is the copy of the runs that answers sums, is of the same moment as the runs.
        let request = restored.request(reqwest::Method::GET, &format!("{RUNS}?state=succeeded&format=csv"));
        let csv = request.send().await.unwrap().text().await.unwrap();
        let closed = csv.lines().skip(1).count();
        assert_eq!(restored.get("/api/projects/demo/spend").await.body["total"]["runs"], closed);
    }
}

#[tokio::test]
async fn a_file_that_is_cut_or_damaged_leaves_no_store() {
    let folder = Folder::with_config(config(""));
    let mut server = folder.serve(&[]).await;
    server.put(&run_path(CARD), &report("succeeded")).await;
    assert!(folder.refusal(&["backup", "saved"]).contains("--url"));
    server.stop().await;
    folder.run(&["backup", "saved"]);

    let whole = fs::read(folder.join("saved")).unwrap();
    let damaged = [&whole[..60], b"!", &whole[61..]].concat();
    for (bytes, why) in [(&whole[..whole.len() - 8], "cut short"), (&damaged, "damaged"), (b"<html>", "no backup")] {
        fs::write(folder.join("bad"), bytes).unwrap();
        assert!(folder.refusal(&["restore", "bad", "--store", "new.redb"]).contains(why), "{why}");
        assert!(!folder.join("new.redb").exists());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_that_is_terminated_says_so_and_leaves_no_draft() {
    let endless = async || Body::from_stream(stream::iter([io::Result::Ok("begun")]).chain(stream::pending()));
    let url = serve_mock(axum::Router::new().fallback(endless)).await;

    let folder = Folder::empty();
    let count_files = || fs::read_dir(folder.join("")).unwrap().count();
    let mut backup = folder.command(&["backup", "saved", "--url", &url, "--token", TOKEN]);
    let backup = backup.stderr(Stdio::piped()).spawn().unwrap();
    wait_until(async || count_files() == 1).await;
    kill(Pid::from_raw(backup.id().cast_signed()), Signal::SIGTERM).unwrap();
    let ended = backup.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1), "{ended:?}");
    assert!(!ended.stderr.is_empty());
    assert_eq!(count_files(), 0, "{ended:?}");
}
