//! A backup under load, and its restore into the other kind of store.

use std::{fs, io, process::Stdio};

use axum::body::Body;
use futures_util::{StreamExt, stream};
use loupe_runs_pg::testkit::TestDatabase;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{
    load::{Load, NO_LIMITS},
    support::*,
    team::metrics,
};

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_under_load_has_all_that_was_acknowledged_before_it() {
    let (Some(one), Some(other)) = (TestDatabase::create().await, TestDatabase::create().await) else { return };
    for (from, to) in [("live.redb", one.url()), (other.url(), "restored.redb")] {
        let folder = Folder::with_config(config(NO_LIMITS));
        let server = folder.serve(&["--store", from]).await;
        let load = Load::on(&server);
        load.progress(300).await;
        let acknowledged = load.ledger();
        folder.run(&["backup", "saved", "--url", &server.origin, "--token", TOKEN]);
        load.verify(&server).await;
        assert!(!metrics(&server).await.contains("last_backup_timestamp_seconds 0"));

        folder.run(&["restore", "saved", "--store", to]);
        folder.run(&["check", "--store", to]);
        assert!(folder.refusal(&["restore", "saved", "--store", to]).contains("not empty"));
        let restored = folder.serve(&["--store", to]).await;
        for (key, id) in acknowledged {
            assert_eq!(restored.get(&format!("{RUNS}/{key}")).await.1["id"], id);
        }
        // The view is of the same moment as the runs.
        let closed = restored.request(reqwest::Method::GET, &format!("{RUNS}?state=succeeded&format=csv"));
        let closed = closed.send().await.unwrap().text().await.unwrap().lines().count() - 1;
        assert_eq!(restored.get("/api/projects/demo/spend").await.1["total"]["runs"], closed);
    }
}

#[tokio::test]
async fn a_file_that_is_cut_or_damaged_leaves_no_store() {
    let folder = Folder::with_config(config(""));
    let mut server = folder.serve(&[]).await;
    server.put(&format!("{RUNS}/{CARD}"), &report("succeeded")).await;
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
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(endless)).into_future());

    let folder = Folder::empty();
    let files = || fs::read_dir(folder.join("")).unwrap().count();
    let mut backup = folder.command(&["backup", "saved", "--url", &url, "--token", TOKEN]);
    let backup = backup.stderr(Stdio::piped()).spawn().unwrap();
    eventually(async || (files() == 1).then_some(())).await;
    kill(Pid::from_raw(backup.id().cast_signed()), Signal::SIGTERM).unwrap();
    let ended = backup.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr.is_empty(), files()), (Some(1), false, 0), "{ended:?}");
}
