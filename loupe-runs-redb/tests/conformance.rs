//! The duties of every store.

use loupe_runs::testkit::Fixture;
use loupe_runs_redb::RedbStore;

async fn fresh() -> Option<Fixture> {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let store = RedbStore::open(folder.path().join("runs.redb")).expect("a new file can be opened");
    Some(Fixture::new(store).keeping(folder))
}

loupe_runs::conformance_suite!(fresh);
