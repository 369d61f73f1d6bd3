//! Real processes that are killed, and real stores that fail, while bridges report.

use loupe_runs_pg::testkit::{Cluster, Fsync, TestDatabase};

use crate::support::*;

async fn survives_kills(store: &str) {
    let kills = match std::env::var("LOUPE_RUNS_KILLS") {
        Ok(kills) => kills.parse().expect("a number of kills"),
        Err(_) => 5,
    };
    let folder = Folder::with_config(config(NO_LIMITS));
    let mut server = folder.serve(&["--store", store]).await;
    let load = Load::start(&server);
    for kill in 0..kills {
        // Each kill comes after another number of reports. Dropping the server is a `kill -9`.
        load.wait_for_reports(20 + kill * 7 % 50).await;
        drop(server);
        server = folder.serve(&["--store", store]).await;
        load.redirect_to(&server);
    }
    let acknowledged = load.verify(&server).await;
    println!("{kills} kills, {acknowledged} reports acknowledged, none lost");
}

#[tokio::test(flavor = "multi_thread")]
async fn kill_9_loses_no_acknowledged_report_on_redb() {
    survives_kills("loupe-runs.redb").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn kill_9_loses_no_acknowledged_report_on_postgres() {
    let Some(database) = TestDatabase::create().await else { return };
    survives_kills(database.url()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_is_stopped_under_load_leaves_everything_in_its_one_redb_file() {
    let folder = Folder::with_config(config(NO_LIMITS));
    let mut server = folder.serve(&[]).await;
    let load = Load::start(&server);
    load.wait_for_reports(200).await;

    assert!(server.stop().await.success());
    std::fs::rename(folder.join("loupe-runs.redb"), folder.join("moved.redb")).unwrap();

    let server = folder.serve(&["--store", "moved.redb"]).await;
    load.redirect_to(&server);
    load.verify(&server).await;
}

/// A limit on the size of files stands in for the disk: writes beyond it fail, and it can be lifted from outside.
#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_full_disk_gives_503_and_service_returns_with_room() {
    use std::process::Command;

    let folder = Folder::with_config(config(NO_LIMITS));
    let mut command = Command::new("/bin/sh");
    // The log is past the limit too, as it would be on the same disk.
    let script = r#"trap '' XFSZ; printf '%70000s\n' ''; exec "$0" --listen 127.0.0.1:0"#;
    command.current_dir(folder.join("")).args(["-c", script, env!("CARGO_BIN_EXE_loupe-runs-server")]);
    let server = Server::start(command).await;
    let limit_files_to = |bytes: &str| {
        let limit =
            Command::new("prlimit").args([format!("--pid={}", server.pid()), format!("--fsize={bytes}:")]).status();
        assert!(limit.expect("util-linux is installed").success());
    };

    let load = Load::start(&server);
    for _ in 0..3 {
        load.wait_for_reports(50).await;
        limit_files_to("65536");
        load.wait_for_outage().await;
        limit_files_to("unlimited");
    }
    load.wait_for_reports(50).await;
    assert_eq!(server.get("/healthz").await.status, 200);
    load.verify(&server).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_of_postgres_gives_503_and_service_returns_with_it() {
    let Some(postgres) = Cluster::start(Fsync::Off) else { return };
    let folder = Folder::with_config(config(NO_LIMITS));
    let server = folder.serve(&["--store", postgres.url()]).await;
    let load = Load::start(&server);
    load.wait_for_reports(50).await;

    postgres.stop();
    load.wait_for_outage().await;
    assert_eq!(server.get("/healthz").await.status, 503);

    postgres.restart();
    load.wait_for_reports(50).await;
    postgres.restart();
    load.wait_for_reports(50).await;
    wait_until(async || server.get("/healthz").await.status == 200).await;
    load.verify(&server).await;
}

#[tokio::test]
async fn a_start_says_that_it_waits_for_the_lock_of_a_migration() {
    let Some(database) = TestDatabase::create().await else { return };
    let mut other = database.pool().begin().await.unwrap();
    // This is the lock that a migration takes.
    sqlx::raw_sql("SELECT pg_advisory_xact_lock(x'6c6f75706572756e'::bigint)").execute(&mut *other).await.unwrap();
    let folder = Folder::with_config(config(""));
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = folder.command(&["--listen", "127.0.0.1:0", "--store", database.url()]);
    let mut server = command.stderr(log.reopen().unwrap()).spawn().unwrap();
    let wait_for_log = async |text| eventually(async || std::fs::read_to_string(&log).unwrap().find(text)).await;

    wait_for_log("waiting for another session's lock").await;
    other.rollback().await.unwrap();
    wait_for_log("listening on").await;
    server.kill().unwrap();
    server.wait().unwrap();
}
