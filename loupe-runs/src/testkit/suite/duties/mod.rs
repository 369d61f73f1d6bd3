//! The duties that [`Store`] states, checked on the bare store. Each failure names the duty in one sentence.

mod concurrency;
mod reads;
mod writes;

use std::sync::Arc;

pub(super) use concurrency::*;
pub(super) use reads::*;
pub(super) use writes::*;

use super::{CaseResult, FromFixture};
use crate::{store::Store, testkit::Fixture};

/// An empty store that no service has touched.
pub(crate) struct BareStore {
    store: Arc<dyn Store>,
    /// The same data through another connection.
    replica: Arc<dyn Store>,
}

impl FromFixture for BareStore {
    async fn from_fixture(fixture: &Fixture) -> CaseResult<Self> {
        Ok(Self { store: Arc::clone(&fixture.store), replica: Arc::clone(&fixture.replica) })
    }
}

impl BareStore {
    fn both_connections(&self) -> [Arc<dyn Store>; 2] {
        [Arc::clone(&self.store), Arc::clone(&self.replica)]
    }
}
