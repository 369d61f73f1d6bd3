//! A store inside the program, in place of a server. This crate has no database, so the program brings one.

use std::{
    fmt::Debug,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::Result;
use async_trait::async_trait;

use crate::prices::Prices;

/// The local store of this process. It is global, since the process must close it whenever it is suspended.
pub(crate) static STORE: OnceLock<Arc<dyn LocalStore>> = OnceLock::new();

/// Closes the local store's file, if this process has a local store.
pub(crate) fn close() {
    if let Some(store) = STORE.get() {
        store.close();
    }
}

/// Makes the store of a [`Source`]. It must neither start a thread nor touch a file before the first call.
pub type MakeLocalStore = fn(Source) -> Arc<dyn LocalStore>;

/// What a [`LocalStore`] holds.
#[derive(Debug)]
#[expect(clippy::exhaustive_enums, reason = "a store that missed a new case would be wrong")]
pub enum Source {
    /// The user's runs.
    File {
        /// The store's file. Its folder may not exist yet.
        path: PathBuf,
        /// The table that prices the runs' requests.
        prices: Prices,
    },
    /// Made-up runs, which are kept nowhere.
    Demo,
}

/// The links to the pages of a [`LocalStore`]. Each signs in once.
#[derive(Debug)]
#[expect(clippy::exhaustive_structs, reason = "a store must give every link")]
pub struct SignInLinks {
    /// The link that is printed for the user.
    pub to_print: String,
    /// The link that is opened in the browser.
    pub to_open: String,
}

/// A stand-in for a server. Each error says what is wrong, and what the user can do.
#[async_trait]
pub trait LocalStore: Debug + Send + Sync {
    /// Answers a call of the JSON routes. The store has one project, which any slug names.
    async fn answer(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>>;

    /// Does what a server's background tasks would have done since the last call, except for the sweep.
    async fn tidy(&self) -> Result<()>;

    /// Sweeps the runs that it has held for longer than `days`, and returns how many.
    async fn sweep(&self, days: u32) -> Result<u64>;

    /// Serves the pages on `port` of the loopback address until the program ends. With 0, it takes any free port.
    async fn serve_pages(&self, port: u16) -> Result<SignInLinks>;

    /// Closes the store's file, before the program ends or is suspended. The next call opens it again.
    fn close(&self);
}
