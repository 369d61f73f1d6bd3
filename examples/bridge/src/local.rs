//! A store inside the program, in place of a server. This crate has no database, so the program brings one.

use std::{
    fmt::Debug,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::Result;
use async_trait::async_trait;

use crate::prices::Prices;

/// The process has one, since it must let go of it whenever it is suspended.
pub(crate) static IN_USE: OnceLock<Arc<dyn LocalStore>> = OnceLock::new();

pub(crate) fn close() {
    if let Some(store) = IN_USE.get() {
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
        /// Where they are. Its folder may not exist yet.
        path: PathBuf,
        /// What prices their requests.
        prices: Prices,
    },
    /// Made-up runs, which are kept nowhere.
    Demo,
}

/// What a server does for the commands. Each error says what is wrong, and what the user can do.
#[async_trait]
pub trait LocalStore: Debug + Send + Sync {
    /// Answers a call of the JSON routes, for its one project under any slug.
    async fn answer(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>>;

    /// Does what a server's passes would have done since the last call, except for the sweep.
    async fn tidy(&self) -> Result<()>;

    /// Sweeps the runs that it has held for longer than `days`, and returns how many.
    async fn sweep(&self, days: u32) -> Result<u64>;

    /// Serves the pages on `port` of the loopback address, or with 0 on any, until the program ends. Returns two links,
    /// each of which signs in once.
    async fn serve_pages(&self, port: u16) -> Result<[String; 2]>;

    /// Lets go of its file, before the program ends or is suspended. The next call opens it again.
    fn close(&self);
}
