//! Several servers on one Postgres.

use futures_util::future::join_all;
use loupe_runs::{
    Runs,
    report::StateReport,
    testkit::ManualClock,
    value::{BridgeId, RunKey, State, Subject, Timestamp},
};
use loupe_runs_pg::{PgStore, testkit::TestDatabase};
use reqwest::Method;
use uuid::Uuid;

use crate::support::*;

/// The servers start together, so they also migrate together.
async fn three_servers(folder: &Folder, database: &TestDatabase) -> Vec<Server> {
    let options = ["--store", database.url(), "--no-schedule"];
    join_all((0..3).map(|_| folder.serve(&options))).await
}

#[tokio::test]
async fn one_replica_answers_201_for_each_new_state() {
    let Some(database) = TestDatabase::create().await else { return };
    let folder = Folder::with_config(config(NO_LIMITS));
    let servers = three_servers(&folder, &database).await;
    for _ in 0..20 {
        let path = run_path(Uuid::new_v4());
        for body in ["queued", "running", "succeeded"].map(report) {
            // All three get the same report at once. The one that stores it answers 201.
            let mut answers = join_all(servers.iter().map(|server| server.put(&path, &body))).await;
            answers.sort_by_key(|answer| answer.status);
            let receipt = &answers[0].body;
            assert_eq!(answers, [200, 200, 201].map(|status| Answer { status, body: receipt.clone() }));
        }
    }
}

#[tokio::test]
async fn the_passes_of_replicas_do_nothing_twice() {
    let Some(database) = TestDatabase::create().await else { return };
    let store = PgStore::open(database.pool()).await.unwrap();
    let long_ago = Runs::new(store).with_clock(ManualClock::new(Timestamp::from_unix_seconds(0)));
    let project = demo_project();
    let card = Subject::card(CARD.parse().unwrap(), 1.try_into().unwrap());
    let queued = StateReport::builder(BridgeId::random(), card, State::Queued, long_ago.now()).build().unwrap();
    for _ in 0..100 {
        long_ago.report_state(&project, RunKey::random(), &queued).await.unwrap();
    }

    let folder = Folder::with_config(config(""));
    let servers = three_servers(&folder, &database).await;
    // The runs are from 1970, so each pass has all 100 to do, shared among the replicas.
    for path in ["/admin/tasks/time-out-worker-runs", "/admin/tasks/purge-worker-runs"] {
        let answers = join_all(servers.iter().map(|server| answer(server.request(Method::POST, path)))).await;
        assert_eq!(answers.iter().map(|answer| answer.body["count"].as_u64().unwrap()).sum::<u64>(), 100, "{path}");
    }
    // Runs that were swept still count in the sums.
    assert_eq!(servers[0].get("/api/projects/demo/spend").await.body["total"]["runs"], 100);
}

#[tokio::test]
async fn replicas_share_a_rate_limit() {
    let Some(database) = TestDatabase::create().await else { return };
    let folder = Folder::with_config(config("[rate_limit]\nworker_runs_per_minute = 10"));
    let servers = three_servers(&folder, &database).await;
    let path = run_path(CARD);
    let body = report("queued");
    let answers = join_all(servers.iter().cycle().take(30).map(|server| server.put(&path, &body))).await;
    let count = |wanted| answers.iter().filter(|answer| answer.status == wanted).count();
    // Of the 30 reports, the limit lets ten through, and one of those is new.
    assert_eq!([201, 200, 429].map(count), [1, 9, 20]);
}

#[tokio::test]
async fn a_replica_takes_no_more_connections_than_the_manual_says() {
    let Some(database) = TestDatabase::create().await else { return };
    let folder = Folder::with_config(config(NO_LIMITS));
    let separator = if database.url().contains('?') { '&' } else { '?' };
    let url = format!("{}{separator}application_name=counted", database.url());
    let server = folder.serve(&["--store", &url]).await;
    let body = report("queued");
    let paths: Vec<_> = (0..50).map(|_| run_path(Uuid::new_v4())).collect();
    let backups = (0..12).map(|_| answer(server.request(Method::GET, "/admin/backup")));
    tokio::join!(join_all(paths.iter().map(|path| server.put(path, &body))), join_all(backups));

    let count = sqlx::query_scalar("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'counted'");
    let connections: i64 = count.fetch_one(&database.pool()).await.unwrap();
    assert!((1..=10).contains(&connections), "{connections}");
}
