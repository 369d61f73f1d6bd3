//! What a store's author hands to the suite.

use std::{any::Any, fmt, sync::Arc};

use async_trait::async_trait;

use crate::store::{Store, Stored};

/// An empty store for one test, with whatever must live as long as it does.
pub struct Fixture {
    pub(crate) store: Arc<dyn Store>,
    /// The same data through another connection, as a second replica sees it. By default it is `store` itself.
    pub(crate) replica: Arc<dyn Store>,
    // This field is declared last, so that it is dropped after the stores.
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

/// The data of one store for one test, such as a folder or a database, which the
/// [`durability_suite!`](crate::durability_suite) opens again and again, and changes behind the store's back.
///
/// It is empty at first. A method may panic where the test's own set-up fails.
#[async_trait]
pub trait DurableFixture: Send + Sync + 'static {
    /// Opens the store, or gives the reason why it refuses. The suite has dropped every store that it opened before.
    async fn open(&self) -> Result<Arc<dyn Store>, String>;

    /// Opens what a kill of the process would leave right now, while a store is still open: a copy of its files, or its
    /// database through a new connection.
    async fn open_as_after_a_kill(&self) -> Result<Arc<dyn Store>, String>;

    /// Overwrites the number of the format. No store is open.
    async fn set_format(&self, format: u32);

    /// Overwrites the stored form of a record with one that cannot be decoded, and leaves the indexes as they are. No
    /// store is open.
    async fn damage(&self, stored: &Stored);

    /// The content of every file that the store itself keeps, logs too, one after the other. A store on a database
    /// server has none. One that compresses or encrypts its files undoes that here.
    async fn bytes_of_files(&self) -> Vec<u8>;
}
