//! [`Runs`]: each call reads what it needs, lets the engine decide, and commits under the versions that it read.

mod alerts;
mod attention;
mod budget_sums;
mod budgets;
mod controls;
mod damage;
mod deletion;
mod events;
mod export;
mod facts;
mod flags;
mod fold;
mod health;
mod heartbeat;
mod holds;
mod import;
mod insight;
mod interactive;
mod listing;
mod liveness;
mod measure;
mod output;
mod passes;
mod pins;
mod progress;
mod reading;
mod rebuild;
mod reports;
mod retention;
mod revocations;
mod spend;
mod tool_calls;
mod tx;
mod view;

use std::{fmt, sync::Arc};

pub use events::Delivery;
pub use export::{Export, ExportPart};
pub use heartbeat::HeartbeatAnswer;
pub use output::OutputReceipt;
pub use passes::Passes;
pub use progress::ProgressAnswer;
pub use reports::{Receipt, UsageReceipt};

use crate::{
    Clock,
    clock::SystemClock,
    record::{Content, EventType},
    store::{self, Rows, Scan, Store, StoreError, Stored},
    value::Timestamp,
    view::MemoryLoan,
};

/// The service: the one type that a host calls. A clone is cheap and shares everything.
///
/// A call that returns `Ok` is durable, and every call that a bridge causes is safe to repeat. Any number of services
/// may share one store. None starts a timer or a task: the host spawns the [passes](Self::passes), on any number of
/// replicas.
///
/// It checks no permission. The host decides who may call what for which [`Project`](crate::Project).
#[derive(Clone)]
pub struct Runs {
    pub(crate) store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    wanted_events: Arc<[EventType]>,
    alert_receivers: Arc<[uuid::Uuid]>,
    budget_sums: Arc<budget_sums::Memory>,
    flags: Arc<flags::Cache>,
    health: Arc<health::Health>,
    sizes: Sizes,
    segments: Arc<crate::view::Cache>,
    attention: Arc<attention::Memory>,
    surveyed: Arc<fold::Surveyed>,
    /// The turn of the one sum at a time that may hold very many groups.
    large_sum: Arc<tokio::sync::Mutex<()>>,
}

/// The bytes at which the derived view and its sums are split.
#[derive(Clone, Copy)]
struct Sizes {
    /// The weight of a full segment. With little text, the usual one is 2,048 runs.
    segment: usize,
    /// A sum whose groups take more waits for its turn.
    large_sum: usize,
    /// One that reaches this is taken in shards.
    largest_sum: usize,
}

impl Sizes {
    const USUAL: Self = Self { segment: 2 << 20, large_sum: 2 << 20, largest_sum: 32 << 20 };
}

impl Runs {
    /// Lets a test with a few dozen runs meet many segments and shards.
    #[cfg(feature = "testkit")]
    pub(crate) fn with_tiny_sizes(self) -> Self {
        Self { sizes: Sizes { segment: 3 << 10, large_sum: 1 << 10, largest_sum: 3 << 10 }, ..self }
    }

    /// A service on `store` that reads the system's clock and writes no events.
    pub fn new(store: impl Store) -> Self {
        Self {
            store: Arc::new(store),
            clock: Arc::new(SystemClock),
            wanted_events: Arc::new([]),
            alert_receivers: Arc::new([]),
            budget_sums: Arc::default(),
            flags: Arc::default(),
            health: Arc::default(),
            sizes: Sizes::USUAL,
            segments: Arc::default(),
            attention: Arc::default(),
            surveyed: Arc::default(),
            large_sum: Arc::default(),
        }
    }

    /// Reads the time of day from `clock`.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// Writes events of these types, which then stay in the store until [`deliver_events`](Self::deliver_events) has
    /// handed them over.
    #[must_use]
    pub fn with_events(self, types: impl IntoIterator<Item = EventType>) -> Self {
        Self { wanted_events: types.into_iter().collect(), ..self }
    }

    /// Writes an [alert](crate::record::Alert) for each of these receivers, which stays in the store until
    /// [`deliver_alerts`](Self::deliver_alerts) has handed it over. A name is stored only as a hash, so it may be a
    /// webhook's secret address.
    #[must_use]
    pub fn with_alerts(self, receivers: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { alert_receivers: receivers.into_iter().map(|name| alerts::receiver_id(name.as_ref())).collect(), ..self }
    }

    /// The present moment on the service's clock.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Takes `bytes` from the 80 MiB that the service caches for its questions, for as long as the loan is held. A host
    /// that is about to hold a large body or answer can so keep both under one bound. Answers stay the same.
    pub fn lend_memory(&self, bytes: usize) -> MemoryLoan {
        self.segments.lend(bytes)
    }

    /// The time as decisions see it.
    fn this_second(&self) -> Timestamp {
        self.now().whole_second()
    }

    pub(crate) fn walk<T: Content>(&self, scan: Scan) -> Rows<Stored<T>> {
        store::walk(&self.store, scan)
    }

    /// The same service on a [snapshot](Store::snapshot) of its store, for several reads that must fit together. It
    /// takes no writes. Drop it when it has served.
    ///
    /// # Errors
    /// The store failed.
    pub async fn at_this_moment(&self) -> Result<Self, StoreError> {
        let (flags, budget_sums) = Default::default();
        Ok(Self { store: Arc::new(self.store.snapshot().await?), flags, budget_sums, ..self.clone() })
    }

    /// Notes that a pass came to its end.
    fn pass_succeeded(&self, pass: &'static str) {
        metrics::gauge!("loupe_runs_pass_last_success_timestamp_seconds", "pass" => pass)
            .set(self.now().unix_seconds() as f64);
    }
}

impl fmt::Debug for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runs").field("wanted_events", &self.wanted_events).finish_non_exhaustive()
    }
}

/// How many runs a pass works on at once, each in a commit of its own. Stores can then commit them in one batch.
const CONCURRENCY: usize = 16;
