//! The duties that [`Store`] states, checked on the bare store. Each failure names the duty, in a line.

mod cells;
mod concurrency;
mod reads;
mod writes;

use std::sync::Arc;

pub(super) use cells::{cell, key, read, stored, write};
pub(super) use concurrency::*;
pub(super) use reads::*;
pub(super) use writes::*;

use super::{Checked, Start};
use crate::{store::Store, testkit::Fixture};

/// An empty store that no service has touched.
pub(super) struct Bare {
    store: Arc<dyn Store>,
    /// The same data through another connection.
    replica: Arc<dyn Store>,
}

impl Start for Bare {
    async fn on(fixture: &Fixture) -> Checked<Self> {
        Ok(Self { store: Arc::clone(&fixture.store), replica: Arc::clone(&fixture.replica) })
    }
}

impl Bare {
    fn handles(&self) -> [Arc<dyn Store>; 2] {
        [Arc::clone(&self.store), Arc::clone(&self.replica)]
    }
}
