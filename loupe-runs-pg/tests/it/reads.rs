//! Damaged records, and snapshots beside a pool of one.

use loupe_runs::store::{ChangeSet, Commit, Scan, Store, Write};
use serde_json::json;
use uuid::Uuid;

use crate::support::{execute, hold, open, put};

#[tokio::test]
async fn an_unreadable_record_is_named_in_every_index_and_can_be_deleted() {
    let Some((_database, pool, store)) = open().await else { return };
    let pin = json!({ "pin": {
        "project": Uuid::max(), "experiment": "e", "card": Uuid::nil(), "variant": "a",
        "created_at": "1999-01-01T00:00:00Z", "updated_at": "1999-01-01T00:00:00.250Z",
    }});
    let write = Write::Put(serde_json::from_value(pin).unwrap());
    let (key, change) = (write.key(), |write| ChangeSet::new(Vec::new(), vec![write]));
    assert_eq!(store.commit(change(write)).await.unwrap(), Commit::Applied);
    let stored = store.get(std::slice::from_ref(&key)).await.unwrap().remove(0).unwrap();
    execute(&pool, r#"UPDATE loupe_runs.pins SET record = '{"pin": 5}'"#).await;

    for reader in [&store as &dyn Store, &store.snapshot().await.unwrap()] {
        assert_eq!(reader.get(std::slice::from_ref(&key)).await.unwrap_err().damaged_key(), Some(&key));
        for index in key.table().indexes() {
            let error = reader.scan(&Scan::new(index, [])).await.unwrap_err();
            let position = stored.record.position(index, stored.sequence);
            assert_eq!((error.damaged_key(), error.damaged_position()), (Some(&key), position.as_deref()));
        }
    }
    assert_eq!(store.commit(change(Write::Delete(key.clone()))).await.unwrap(), Commit::Applied);
    assert_eq!(store.get(&[key]).await.unwrap(), [None]);
}

#[tokio::test]
async fn a_snapshot_that_loses_its_connection_fails_and_never_sees_newer_data() {
    let Some((_database, pool, store)) = open().await else { return };
    let snapshot = store.snapshot().await.unwrap();
    assert_eq!(store.commit(put([1])).await.unwrap(), Commit::Applied);
    let others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
        WHERE datname = current_database() AND pid <> pg_backend_pid()";
    execute(&pool, others).await;
    crate::support::until(&pool, "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database()").await;

    for _ in 0..2 {
        snapshot.get(&[hold(1).key()]).await.unwrap_err();
    }
}
