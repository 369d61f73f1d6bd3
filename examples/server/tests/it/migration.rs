//! A migration that is cut short.

use std::{process::Stdio, sync::Arc, time::Duration};

use loupe_runs::{
    Project, Runs,
    insight::SpendQuery,
    store::{self, Store},
    value::AccountId,
};
use loupe_runs_pg::{PgStore, testkit::TestDatabase};
use loupe_runs_redb::RedbStore;
use sqlx::{AssertSqlSafe, Executor};

use crate::support::{Folder, config};

const PROJECT_OF_FORMAT_1: &str = "e19568a6-b832-4ea5-98bc-732351acaefa";
/// So many copies of a run make a migration take several steps.
const COPIES: u64 = 1500;

/// A database of format 1 in which the run with tool calls, and those calls, are there `COPIES` times more.
async fn large_database() -> Option<TestDatabase> {
    let database = TestDatabase::create().await?;
    database.pool().execute(include_str!("../formats/1.sql")).await.unwrap();
    let copy = format!(
        "DO $$ DECLARE run loupe_runs.runs; call loupe_runs.tool_calls; old loupe_runs.runs; BEGIN
            SELECT * INTO old FROM loupe_runs.runs WHERE id IN (SELECT run_id FROM loupe_runs.tool_calls);
            FOR nth IN 1..{COPIES} LOOP
                run := old;
                run.id := gen_random_uuid();
                run.run_key := gen_random_uuid();
                run.sequence := nextval('loupe_runs.counter');
                run.record := replace(replace(old.record::text, old.id::text, run.id::text), old.run_key::text, run.run_key::text);
                INSERT INTO loupe_runs.runs SELECT run.*;
                FOR call IN SELECT * FROM loupe_runs.tool_calls AS calls WHERE calls.run_id = old.id LOOP
                    call.run_id := run.id;
                    call.sequence := nextval('loupe_runs.counter');
                    call.record := replace(call.record::text, old.id::text, run.id::text);
                    INSERT INTO loupe_runs.tool_calls SELECT call.*;
                END LOOP;
            END LOOP;
        END $$"
    );
    sqlx::raw_sql(AssertSqlSafe(copy)).execute(&database.pool()).await.unwrap();
    Some(database)
}

/// Starts the server and kills it, ever later, until it gets as far as listening.
async fn kill_until_it_serves(folder: &Folder, store: &str) {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0.. {
        let log = std::fs::File::create(folder.join("log")).unwrap();
        let mut command = folder.command(&["serve", "--listen", "127.0.0.1:0", "--store", store]);
        let mut server = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
        tokio::time::sleep(Duration::from_millis(random.u64(..10 + 25 * round))).await;
        let has_ended = server.try_wait().unwrap().is_some();
        server.kill().unwrap();
        server.wait().unwrap();
        let log = std::fs::read_to_string(folder.join("log")).unwrap();
        assert!(!has_ended, "{log}");
        if log.contains("listening on") {
            return;
        }
    }
}

/// Checks that `store` holds the runs of format 1 and so many `copies`, and is sound.
async fn check(store: impl Store, copies: u64) {
    let store = Arc::new(store);
    let runs = Runs::new(Arc::clone(&store));
    let project = Project::new(PROJECT_OF_FORMAT_1.parse().unwrap(), AccountId::random(), "Old");
    // The fixture of format 1 has four runs, and one of them has three calls of the first tool.
    assert_eq!(runs.spend(&project, &SpendQuery::default()).await.unwrap().total.runs, 4 + copies);
    // Format 1 has no tallies by tool, so these are the migration's work: each call once.
    let tools = runs.tool_stats(&project, &Default::default()).await.unwrap();
    assert_eq!(tools[0].calls.get(), 3 * (1 + copies));
    store::check(&*store, |fault| panic!("{fault}"), |_progress| ()).await.unwrap();
}

#[tokio::test]
async fn a_postgres_migration_that_is_killed_at_any_point_goes_on_and_loses_nothing() {
    let Some(database) = large_database().await else { return };
    kill_until_it_serves(&Folder::with_config(config_of_the_fixture()), database.url()).await;
    check(PgStore::open(database.pool()).await.unwrap(), COPIES).await;
}

#[tokio::test]
async fn a_redb_migration_that_is_killed_at_any_point_goes_on_and_loses_nothing() {
    let folder = Folder::with_config(config_of_the_fixture());
    std::fs::write(folder.join("old.redb"), include_bytes!("../formats/1.redb")).unwrap();
    kill_until_it_serves(&folder, "old.redb").await;
    check(RedbStore::open(folder.join("old.redb")).unwrap(), 0).await;
}

#[tokio::test]
async fn a_migration_goes_on_where_it_stopped_and_replicas_share_it() {
    let Some(database) = large_database().await else { return };
    let service = async || Runs::new(PgStore::open(database.pool()).await.unwrap());

    let first = service().await;
    let first_step_is_done = tokio::sync::Notify::new();
    tokio::select! {
        _ = first.upkeep().migrate(|_| first_step_is_done.notify_one()) => panic!("it has several steps"),
        () = first_step_is_done.notified() => {}
    }

    let left = service().await;
    let right = service().await;
    let mut seen_left = Vec::new();
    let mut seen_right = Vec::new();
    let left = left.upkeep().migrate(|runs| seen_left.push(runs));
    tokio::try_join!(left, right.upkeep().migrate(|runs| seen_right.push(runs))).unwrap();
    let mut seen = [seen_left, seen_right].concat();
    seen.sort_unstable();
    // Progress is the count of all runs so far. The first step had 256, and no count may come twice.
    assert!(seen[0] > 256 && seen.is_sorted_by(|earlier, later| earlier < later), "a step was done twice: {seen:?}");
    check(PgStore::open(database.pool()).await.unwrap(), COPIES).await;
}

fn config_of_the_fixture() -> String {
    let answers: serde_json::Value = include_str!("../formats/1.answers.json").parse().unwrap();
    config("").replace(crate::support::PROJECT, answers["project"].as_str().unwrap())
}
