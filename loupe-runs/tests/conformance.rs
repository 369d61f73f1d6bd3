//! The conformance suite on the store in memory.

#![cfg(feature = "testkit")]

use loupe_runs::{store::MemoryStore, testkit::Fixture};

async fn fresh() -> Option<Fixture> {
    Some(Fixture::new(MemoryStore::new()))
}

loupe_runs::conformance_suite!(fresh);
