//! Calls that share a batch, a lane or a lock.
//!
//! Each test has one thread, so futures that are joined are all queued before a lane runs. They therefore share a
//! batch.

use futures_util::{FutureExt, future::join_all};
use loupe_runs::store::{ChangeSet, Commit, Guard, Scan, Store, StoreErrorKind, Write};
use loupe_runs_pg::PgStore;
use sqlx::{PgPool, PgTransaction};

use crate::support::{create, execute, hold, open, put, wait_until};

/// Installs a trigger that runs the PL/pgSQL `body` for each hold that is written.
async fn on_write(pool: &PgPool, body: &str) {
    let function =
        format!("CREATE FUNCTION hook() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; RETURN new; END$$");
    let trigger = "CREATE TRIGGER hook BEFORE INSERT ON loupe_runs.holds FOR EACH ROW EXECUTE FUNCTION hook()";
    execute(pool, &format!("{function}; {trigger}")).await;
}

const IS_CARD_1: &str = "new.subject_id = '00000000-0000-0000-0000-000000000001'";

/// Stalls the commit that writes card 1, after its guards were checked, until the returned transaction ends.
async fn stall_card_1(pool: &PgPool) -> PgTransaction<'static> {
    on_write(pool, &format!("IF {IS_CARD_1} THEN PERFORM pg_advisory_xact_lock(1); END IF")).await;
    pool.begin_with("BEGIN; SELECT pg_advisory_xact_lock(1)").await.unwrap()
}

/// A query for whether exactly one session waits for an advisory lock.
const ONE_WAITS: &str =
    "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
/// A query for whether exactly two sessions wait for an advisory lock.
const TWO_WAIT: &str =
    "SELECT count(*) = 2 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";

#[tokio::test]
async fn sets_that_wait_together_share_a_transaction() {
    let Some((_database, pool, store)) = open().await else { return };
    let commits = join_all((0..20).map(|card| store.commit(create([card])))).await;
    assert!(commits.into_iter().all(|commit| commit.unwrap() == Commit::Applied));

    let count = sqlx::query_as("SELECT count(*), count(DISTINCT xmin::text) FROM loupe_runs.holds");
    assert_eq!(count.fetch_one(&pool).await.ok(), Some((20_i64, 1_i64)));
}

#[tokio::test]
async fn sets_of_one_batch_take_effect_one_after_the_other() {
    let Some((_database, _, store)) = open().await else { return };
    let stale = ChangeSet::new(vec![Guard { key: hold(1).key(), version: Some(-1) }], put([1, 3]).writes);
    let delete = ChangeSet::new(Vec::new(), vec![Write::Delete(hold(2).key())]);
    let sets = [stale, create([1]), create([1, 4]), put([1, 2]), delete];

    let commits: Vec<_> = join_all(sets.map(|set| store.commit(set))).await.into_iter().map(Result::unwrap).collect();

    assert_eq!(commits, [Commit::Conflict, Commit::Applied, Commit::Conflict, Commit::Applied, Commit::Applied]);
    let stored = store.get(&[1, 2, 3, 4].map(|card| hold(card).key())).await.unwrap();
    assert_eq!(stored.iter().map(Option::is_some).collect::<Vec<_>>(), [true, false, false, false]);
}

#[tokio::test]
async fn reads_of_one_batch_each_get_their_own_rows() {
    let Some((_database, _, store)) = open().await else { return };
    assert_eq!(store.commit(put(0..10)).await.unwrap(), Commit::Applied);
    let read = async |card: u128| {
        let key = hold(card).key();
        let (project, position) = key.values().split_at(1);
        let scan = Scan::new(key.table().key(), project).starting_after(Some(position.to_vec())).limited_to(2);
        let keys = [hold(99).key(), key.clone()];
        let backwards = scan.clone().descending();
        let (by_key, after, before) =
            tokio::try_join!(store.get(&keys), store.scan(&scan), store.scan(&backwards)).unwrap();
        assert_eq!(by_key[0], None);
        by_key.into_iter().flatten().chain(after).chain(before).map(|stored| stored.record).collect::<Vec<_>>()
    };

    for (card, records) in (2..).zip(join_all((2..8).map(read)).await) {
        assert_eq!(records, [card, card + 1, card + 2, card - 1, card - 2].map(hold));
    }
}

#[tokio::test]
async fn a_set_that_postgres_refuses_fails_alone() {
    let Some((_database, pool, store)) = open().await else { return };
    on_write(&pool, &format!("IF {IS_CARD_1} THEN RAISE 'not this card'; END IF")).await;

    let commits = join_all([vec![0], vec![3, 1], vec![2]].map(|cards| store.commit(create(cards)))).await;

    let [Ok(Commit::Applied), Err(error), Ok(Commit::Applied)] = &commits[..] else { panic!("{commits:?}") };
    assert!(error.to_string().contains("not this card"), "{error}");
    assert_eq!(store.get(&[hold(3).key()]).await.unwrap(), [None]);
}

#[tokio::test]
async fn a_deadlock_is_a_conflict() {
    let Some((_database, pool, store)) = open().await else { return };
    on_write(&pool, "RAISE deadlock_detected").await;
    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Conflict);
}

#[tokio::test]
async fn an_unreadable_record_fails_only_its_reader() {
    let Some((_database, pool, store)) = open().await else { return };
    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);
    execute(&pool, "UPDATE loupe_runs.holds SET record = '{}'").await;
    assert_eq!(store.commit(put([2])).await.unwrap(), Commit::Applied);

    let unreadable_keys = [hold(1).key()];
    let readable_keys = [hold(2).key()];
    let (unreadable, readable) = tokio::join!(store.get(&unreadable_keys), store.get(&readable_keys));

    assert_eq!(unreadable.unwrap_err().kind(), StoreErrorKind::Corrupt);
    assert_eq!(readable.unwrap().remove(0).unwrap().record, hold(2));
}

#[tokio::test]
async fn a_commit_is_durable_and_read_committed_whatever_the_hosts_defaults_and_leaves_them_unchanged() {
    for isolation in ["read committed", "repeatable read", "serializable"] {
        let Some((_database, pool, store)) = open().await else { return };
        // A deferred trigger sees the settings with which the transaction commits.
        let hook = "CREATE FUNCTION hook() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN CREATE TABLE seen AS \
            SELECT current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation') AS settings; \
            RETURN new; END$$; CREATE CONSTRAINT TRIGGER hook AFTER INSERT ON loupe_runs.holds \
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hook()";
        execute(&pool, hook).await;
        execute(&pool, &format!("SET synchronous_commit = off; SET default_transaction_isolation = '{isolation}'"))
            .await;
        let session_settings = async || -> String {
            let all = "SELECT string_agg(name || setting, ' ') FROM pg_settings";
            sqlx::query_scalar(all).fetch_one(&pool).await.unwrap()
        };
        let before = session_settings().await;

        assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);

        let seen: String = sqlx::query_scalar("SELECT settings FROM seen").fetch_one(&pool).await.unwrap();
        assert_eq!(seen, "on, read committed");
        assert_eq!(session_settings().await, before);
    }
}

#[tokio::test]
async fn a_commit_that_fails_after_its_last_write_is_not_acknowledged() {
    let Some((_database, pool, store)) = open().await else { return };
    let hook = "CREATE FUNCTION hook() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'at the very end'; END$$; \
        CREATE CONSTRAINT TRIGGER hook AFTER INSERT ON loupe_runs.holds INITIALLY DEFERRED \
        FOR EACH ROW EXECUTE FUNCTION hook()";
    execute(&pool, hook).await;

    let error = store.commit(put([1])).await.unwrap_err();

    assert!(error.to_string().contains("at the very end"), "{error}");
    assert_eq!(store.get(&[hold(1).key()]).await.unwrap(), [None]);
}

#[tokio::test]
async fn a_set_that_takes_several_calls_is_applied_whole_and_in_order_or_not_at_all() {
    let Some((_database, pool, store)) = open().await else { return };
    let cards = 1..=20_000;
    // The number of holds, the number of transactions that wrote them, and whether their sequences are consecutive.
    let count = "SELECT count(*), count(DISTINCT xmin::text), coalesce(bool_and(sequence = earlier + 1), true) \
        FROM (SELECT xmin, sequence, lag(sequence) OVER (ORDER BY subject_id) AS earlier FROM loupe_runs.holds) AS holds";
    let stored = async || sqlx::query_as::<_, (i64, i64, bool)>(count).fetch_one(&pool).await.unwrap();

    let stale = vec![Guard { key: hold(0).key(), version: Some(-1) }];
    assert_eq!(store.commit(ChangeSet::new(stale, put(cards.clone()).writes)).await.unwrap(), Commit::Conflict);
    assert_eq!(stored().await, (0, 0, true));

    assert_eq!(store.commit(put(cards)).await.unwrap(), Commit::Applied);
    assert_eq!(stored().await, (20_000, 1, true));
}

#[tokio::test]
async fn a_replica_waits_for_the_commit_that_passed_its_guard_and_then_loses() {
    let guards_card_1 = ChangeSet::new(create([1]).guards, put([2]).writes);
    // A set of a thousand keys locks its whole table.
    for (first, second) in
        [(create([1]), guards_card_1), (create(1..1000), create([5])), (create([1]), create(1..1000))]
    {
        let Some((database, _, store)) = open().await else { return };
        let pool = database.pool();
        let replica = PgStore::open(database.pool()).await.unwrap();
        let stall = stall_card_1(&pool).await;

        let first = tokio::spawn(async move { store.commit(first).await.unwrap() });
        wait_until(&pool, ONE_WAITS).await;
        let second = tokio::spawn(async move { replica.commit(second).await.unwrap() });
        wait_until(&pool, TWO_WAIT).await;
        stall.rollback().await.unwrap();

        assert_eq!((first.await.unwrap(), second.await.unwrap()), (Commit::Applied, Commit::Conflict));
    }
}

#[tokio::test]
async fn a_small_set_passes_a_large_one_that_guards_the_same_key() {
    let Some((database, ..)) = open().await else { return };
    let pool = database.pool();
    let store = PgStore::open(database.pool()).await.unwrap();
    let guarded = |set: ChangeSet| ChangeSet::new(create([999]).guards, set.writes);
    let stall = stall_card_1(&pool).await;

    let (large, ()) = tokio::join!(store.commit(guarded(put(1..200))), async {
        wait_until(&pool, ONE_WAITS).await;
        assert_eq!(store.commit(guarded(put([500]))).await.unwrap(), Commit::Applied);
        stall.rollback().await.unwrap();
    });
    assert_eq!(large.unwrap(), Commit::Applied);
}

#[tokio::test]
async fn a_set_of_more_keys_than_postgres_has_locks_is_applied() {
    let Some((_database, _, store)) = open().await else { return };
    let absent = (1..40_000).map(|card| Guard { key: hold(card).key(), version: None }).collect();
    assert_eq!(store.commit(ChangeSet::new(absent, put([0]).writes)).await.unwrap(), Commit::Applied);
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_and_recovers() {
    let Some((_database, pool, store)) = open().await else { return };
    let scan = Scan::new(hold(0).table().key(), []).limited_to(1024);
    let only_connection = pool.acquire().await.unwrap();

    let mut waiting = Vec::new();
    let refusal = loop {
        let mut read = store.scan(&scan);
        match (&mut read).now_or_never() {
            Some(answer) => break answer.unwrap_err(),
            None => waiting.push(read),
        }
        assert!(waiting.len() < 10_000, "the queue has no bound");
    };
    assert_eq!(refusal.kind(), StoreErrorKind::Unavailable);
    assert_eq!(store.get(&[]).now_or_never().unwrap().unwrap(), []);

    let last = waiting.pop().unwrap();
    drop((waiting, only_connection));
    assert_eq!(last.await.unwrap(), []);
    assert_eq!(store.scan(&scan).await.unwrap(), []);
}

/// This matters because the sweep restores each run's facts under a sequence that is long past.
#[tokio::test]
async fn restoring_an_old_sequence_waits_for_no_other_commit() {
    let Some((database, _, store)) = open().await else { return };
    assert_eq!(store.commit(put(1..=3)).await.unwrap(), Commit::Applied);
    let pool = database.pool();
    execute(&pool, "DELETE FROM loupe_runs.holds").await;
    let other = PgStore::open(pool.clone()).await.unwrap();

    // Another replica's commit is kept waiting for a locked table.
    let mut blocker = pool.begin().await.unwrap();
    sqlx::raw_sql("LOCK loupe_runs.marks").execute(&mut *blocker).await.unwrap();
    let probe = Write::Put(serde_json::from_value(serde_json::json!({ "mark": "probe" })).unwrap());
    let under_way = tokio::spawn(async move { other.commit(ChangeSet::new(Vec::new(), vec![probe])).await });
    wait_until(
        &pool,
        "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = 'loupe_runs.marks'::regclass)",
    )
    .await;

    let restored = store.commit(ChangeSet::new(Vec::new(), vec![Write::Restore(hold(1), 2)])).await;
    assert_eq!(restored.unwrap(), Commit::Applied);
    blocker.rollback().await.unwrap();
    assert_eq!(under_way.await.unwrap().unwrap(), Commit::Applied);
}
