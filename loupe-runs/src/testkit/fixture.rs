//! What a store's author hands to the suite.

use std::{any::Any, fmt, sync::Arc};

use crate::store::Store;

/// An empty store for one test, with whatever must live as long as it does.
pub struct Fixture {
    pub(crate) store: Arc<dyn Store>,
    /// The same data through another connection, as a second replica sees it. By default the same handle.
    pub(crate) replica: Arc<dyn Store>,
    // Declared last, so that it is dropped after the stores.
    _resources: Option<Box<dyn Any + Send + Sync>>,
}

impl Fixture {
    /// A fixture of `store`, which must be empty.
    pub fn new(store: impl Store) -> Self {
        let store: Arc<dyn Store> = Arc::new(store);
        Self { replica: Arc::clone(&store), store, _resources: None }
    }

    /// Adds a second, independent handle on the same data. Races then run across the two.
    #[must_use]
    pub fn with_replica(self, replica: impl Store) -> Self {
        Self { replica: Arc::new(replica), ..self }
    }

    /// Keeps `resources`, such as a temporary folder, until the test ends.
    #[must_use]
    pub fn keeping(self, resources: impl Any + Send + Sync) -> Self {
        Self { _resources: Some(Box::new(resources)), ..self }
    }
}

impl fmt::Debug for Fixture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fixture").finish_non_exhaustive()
    }
}
