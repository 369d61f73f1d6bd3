//! [`Runs`]: each call reads what it needs, lets the engine decide, and commits under the versions that it read.
//!
//! Each folder is one subject. The calls that most hosts make are methods of `Runs` itself, and the others are those of
//! their subject's handle, such as [`Upkeep`].

mod audit;
mod bridges;
mod budgets;
mod controls;
mod damage;
mod delivery;
mod export;
mod jobs;
mod overlaps;
mod pass;
mod questions;
mod reports;
mod tx;
mod upkeep;
mod view;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use bridges::Bridges;
pub use controls::{Controls, Standing};
pub use delivery::Delivery;
pub use export::{Export, ExportPart};
use futures_util::TryStreamExt;
pub use jobs::Jobs;
pub use pass::Pass;
pub use questions::{Moment, Questions};
pub use reports::Reports;
pub use upkeep::{Health, Passes, StoreId, Upkeep};
use uuid::Uuid;

use crate::{
    Clock, PriceTable,
    clock::SystemClock,
    prices::NoPrices,
    record::{Content, EventType},
    store::{self, FirstPages, Key, Rows, Scan, Store, StoreError, Stored, migration::MigratingStore},
    sync::RwLock,
    value::Timestamp,
};

/// How many runs a pass works on at once, each in a commit of its own. Stores can then commit them in one batch.
const CONCURRENCY: usize = 16;

/// The service: the one type that a host calls. A clone is cheap and shares everything, its settings too: what
/// [`with_events`](Self::with_events) and the other `with_` methods set on one clone holds for all.
///
/// A call that returns `Ok` is durable, and every call that a bridge causes is safe to repeat. Dropping a call's future
/// is safe at any point: each of its commits lands whole or not at all. Any number of services may share one store.
/// None starts a timer or a task: the host spawns the [passes](Self::passes), on any number of replicas.
///
/// The calls that fewer hosts need are grouped by subject: [`reports`](Self::reports), [`bridges`](Self::bridges),
/// [`controls`](Self::controls), [`jobs`](Self::jobs), [`questions`](Self::questions) and [`upkeep`](Self::upkeep).
///
/// The host decides who has which role in a project, and names them as its [caller](crate::Project::caller). Each call
/// then goes by that [role](crate::Role), and fails with [`Forbidden`](crate::Error::Forbidden) where it is too low.
#[derive(Clone)]
pub struct Runs {
    pub(crate) store: Arc<MigratingStore>,
    settings: Arc<RwLock<Settings>>,
    budget_cache: Arc<budgets::BudgetCache>,
    crowds: Arc<overlaps::Crowds>,
    guess_backoff: Arc<reports::guess::GuessBackoff>,
    flags: Arc<upkeep::FlagCache>,
    health: Arc<upkeep::StoreHealth>,
    sizes: Sizes,
    segments: Arc<crate::view::SegmentCache>,
    attention: Arc<questions::AttentionCache>,
    segment_sums: Arc<questions::SegmentSums>,
    rankings: Arc<questions::Rankings>,
    has_folded_once: Arc<view::HasFoldedOnce>,
    /// Set only in a [`Moment`], whose questions share one read of the open runs.
    open_runs: Option<Arc<view::PageOpenRuns>>,
    open_runs_cache: Arc<view::OpenRunsCache>,
    /// A sum with very many groups holds this lock, so that only one such sum is in memory at a time.
    large_sum: Arc<tokio::sync::Mutex<()>>,
}

/// What the host has set through the `with_` methods.
struct Settings {
    clock: Box<dyn Clock>,
    prices: Arc<dyn PriceTable>,
    wanted_events: Vec<EventType>,
    alert_receivers: Vec<Uuid>,
}

/// The sizes at which the derived view and its sums are split.
#[derive(Clone, Copy)]
struct Sizes {
    /// The weight of a full segment. By default that is 2,048 runs with little text.
    segment: usize,
    /// A sum whose groups take more bytes than this waits for the lock `Runs::large_sum`.
    large_sum: usize,
    /// A sum whose groups reach this many bytes is computed in shards.
    largest_sum: usize,
    /// How many groups the first page of spend ranks for the pages that follow. It is often the only page.
    groups_ranked_first: usize,
    /// How many groups a later page of spend ranks.
    groups_ranked_later: usize,
}

impl Sizes {
    const DEFAULT: Self = Self {
        segment: 2 << 20,
        large_sum: 2 << 20,
        largest_sum: 32 << 20,
        groups_ranked_first: 4000,
        groups_ranked_later: 40_000,
    };
}

impl Runs {
    /// A service on `store` that reads the system's clock and writes no events.
    pub fn new(store: impl Store) -> Self {
        let settings = Settings {
            clock: Box::new(SystemClock),
            prices: Arc::new(NoPrices),
            wanted_events: Vec::new(),
            alert_receivers: Vec::new(),
        };
        Self {
            store: MigratingStore::new(store),
            settings: Arc::new(RwLock::new(settings)),
            budget_cache: Arc::default(),
            crowds: Arc::default(),
            guess_backoff: Arc::default(),
            flags: Arc::default(),
            health: Arc::default(),
            sizes: Sizes::DEFAULT,
            segments: Arc::default(),
            attention: Arc::default(),
            segment_sums: Arc::default(),
            rankings: Arc::default(),
            has_folded_once: Arc::default(),
            open_runs: None,
            open_runs_cache: Arc::default(),
            large_sum: Arc::default(),
        }
    }

    /// Reads the time of day from `clock`.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        self.settings.write().clock = Box::new(clock);
        self
    }

    /// Prices with `table` each request that comes with no cost. Without a table such a request has no price.
    ///
    /// A running service may be given a newer one. [`Upkeep::reprice`] then applies it to what is stored.
    #[must_use]
    pub fn with_prices(self, table: impl PriceTable) -> Self {
        self.settings.write().prices = Arc::new(table);
        self
    }

    /// Writes events of these types too, which then stay in the store until they are
    /// [delivered](Passes::deliver_events).
    #[must_use]
    pub fn with_events(self, types: impl IntoIterator<Item = EventType>) -> Self {
        for wanted in types {
            add_once(&mut self.settings.write().wanted_events, wanted);
        }
        self
    }

    /// Writes an [alert](crate::record::Alert) for each of these receivers too, which stays in the store until it is
    /// [delivered](Passes::deliver_alerts). A name is stored only as a hash, so it may be a webhook's secret address.
    #[must_use]
    pub fn with_alerts(self, receivers: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for name in receivers {
            let receiver = delivery::receiver_id(name.as_ref());
            add_once(&mut self.settings.write().alert_receivers, receiver);
        }
        self
    }

    /// The present moment on the service's clock.
    pub fn now(&self) -> Timestamp {
        self.settings.read().clock.now()
    }

    /// Lets a test with a few dozen runs meet many segments and shards.
    #[cfg(feature = "testkit")]
    pub(crate) fn with_tiny_sizes(self) -> Self {
        let sizes = Sizes {
            segment: 3 << 10,
            large_sum: 1 << 10,
            largest_sum: 3 << 10,
            groups_ranked_first: 5,
            groups_ranked_later: 8,
        };
        Self { sizes, ..self }
    }

    fn prices(&self) -> Arc<dyn PriceTable> {
        Arc::clone(&self.settings.read().prices)
    }

    fn alert_receivers(&self) -> Vec<Uuid> {
        self.settings.read().alert_receivers.clone()
    }

    /// The present moment in whole seconds, which is the time that the engine's decisions go by.
    fn this_second(&self) -> Timestamp {
        self.now().whole_second()
    }

    /// Reads one record outside a transaction, so no commit depends on it.
    pub(crate) async fn get<T: Content>(&self, key: Key) -> Result<Option<T>, StoreError> {
        tx::downcast(self.store.get(&[key]).await?.pop().flatten())
    }

    /// Streams all records of `scan`, which it reads a page at a time.
    pub(crate) fn walk<T: Content>(&self, scan: Scan) -> Rows<Stored<T>> {
        store::walk(Arc::clone(&self.store) as Arc<dyn Store>, scan)
    }

    /// A [walk](Self::walk) that begins with its page among `first_pages`.
    pub(crate) fn walk_from<T: Content>(&self, scan: Scan, first_pages: &Arc<FirstPages>) -> Rows<Stored<T>> {
        store::walk_from(Arc::clone(&self.store) as Arc<dyn Store>, scan, Some(Arc::clone(first_pages)))
    }

    /// All records of `scan`, in the order of their sequences. They are held in memory, so the scan should cover few.
    pub(crate) async fn in_order_of_creation<T: Content>(&self, scan: Scan) -> Result<Vec<T>, StoreError> {
        let by_sequence: BTreeMap<_, _> =
            self.walk(scan).map_ok(|found| (found.sequence, found.record)).try_collect().await?;
        Ok(by_sequence.into_values().collect())
    }

    /// Records in the metrics that a pass has just succeeded.
    fn pass_succeeded(&self, pass: Pass) {
        metrics::gauge!("loupe_runs_pass_last_success_timestamp_seconds", "pass" => pass.as_str())
            .set(self.now().unix_seconds() as f64);
    }
}

impl fmt::Debug for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runs").field("wanted_events", &self.settings.read().wanted_events).finish_non_exhaustive()
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
