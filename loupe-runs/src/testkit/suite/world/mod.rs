//! What each case of the service starts from: an empty store, one project, one bridge, and a clock that stands still.
//!
//! A case imports all of this module. `sending` and `reading` give a [`World`] its shorthands for the service's calls.

mod assertions;
mod bodies;
mod reading;
mod sending;
mod time;

use std::{
    ops::Deref,
    sync::{Arc, Mutex},
};

pub(super) use assertions::{assert_fails, assert_like, only_keys_of};
pub(super) use bodies::*;
pub(super) use time::*;

use super::{
    CaseResult, FromFixture,
    instrumented_store::{Before, InstrumentedStore},
};
pub(super) use crate::testkit::parse::parsed;
use crate::{
    BucketRule, Caller, PriceTable, Project, Role, Runs,
    record::EventType,
    store::Store,
    testkit::{Fixture, ManualClock},
    value::*,
};

/// A service, and the project and the bridge in whose name a case calls it. It dereferences to the service.
#[derive(Clone)]
pub(super) struct World {
    runs: Runs,
    pub(super) project: Project,
    /// Every project that the owner of `project` has.
    owned_projects: Arc<Mutex<Vec<ProjectId>>>,
    pub(super) bridge: BridgeId,
    pub(super) clock: ManualClock,
    /// The store under test, as the service reaches it.
    pub(super) store: Arc<InstrumentedStore>,
    /// The same data through another connection, with no instruments.
    pub(super) replica: Arc<dyn Store>,
}

/// The ids that a bridge uses for one run.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TestRun {
    pub(super) key: RunKey,
    pub(super) card: SubjectId,
    pub(super) session: SessionId,
}

impl TestRun {
    pub(super) fn new() -> Self {
        Self { key: RunKey::random(), card: SubjectId::random(), session: SessionId::random() }
    }

    /// Another run on the same card and in the same session.
    pub(super) fn successor(self) -> Self {
        Self { key: RunKey::random(), ..self }
    }
}

impl Deref for World {
    type Target = Runs;

    fn deref(&self) -> &Runs {
        &self.runs
    }
}

impl FromFixture for World {
    async fn from_fixture(fixture: &Fixture) -> CaseResult<Self> {
        let clock = ManualClock::new(at(0));
        let store = Arc::new(InstrumentedStore::new(Arc::clone(&fixture.store)));
        let runs = service(Arc::clone(&store), &clock);
        // This keeps the reads and the commit of a service's first use out of every case.
        runs.upkeep().migrate(|_progress| ()).await?;
        store.reset_traffic();

        let mut project = Project::new(ProjectId::random(), AccountId::random(), "Website");
        project.buckets = vec![BucketRule::new("git *", "git"), BucketRule::new("* test", "tests")];
        Ok(Self {
            runs,
            owned_projects: Arc::new(Mutex::new(vec![project.id])),
            project,
            bridge: BridgeId::random(),
            clock,
            store,
            replica: Arc::clone(&fixture.replica),
        })
    }
}

impl World {
    /// The same project and bridge, served from `store`.
    pub(super) fn on_store(&self, store: impl Store) -> Self {
        Self { runs: service(store, &self.clock), ..self.clone() }
    }

    /// Another replica of the service. Its calls are never paused, failed or counted.
    pub(super) fn rival(&self) -> Self {
        self.on_store(Arc::clone(&self.replica))
    }

    /// Another service on the same store, which writes alerts for `receivers`.
    pub(super) fn with_alert_receivers(&self, receivers: &[&str]) -> Self {
        let runs = service(Arc::clone(&self.runs.store), &self.clock).with_alerts(receivers);
        Self { runs, ..self.clone() }
    }

    /// Another bridge of the same project.
    pub(super) fn other_bridge(&self) -> Self {
        Self { bridge: BridgeId::random(), ..self.clone() }
    }

    /// Another project of the same owner, with the same bridge.
    pub(super) fn other_project(&self) -> Self {
        let id = ProjectId::random();
        self.owned_projects.lock().unwrap().push(id);
        Self { project: Project { id, ..self.project.clone() }, ..self.clone() }
    }

    /// A project of another account, whose bridge has chosen the same id.
    pub(super) fn other_account(&self) -> Self {
        self.new_account_owning(ProjectId::random())
    }

    /// Hands the project over to another account, and returns that account's view of it.
    pub(super) fn transfer_project(&self) -> Self {
        self.owned_projects.lock().unwrap().retain(|&id| id != self.project.id);
        self.new_account_owning(self.project.id)
    }

    /// The same project and bridge id, for a caller whose token stamps the label `user`, unless that is empty.
    pub(super) fn acting_as(&self, account: AccountId, role: Role, user: &str) -> Self {
        let mut project = self.project.clone();
        project.caller = Some(Caller::new(account, role).named(role.to_string()));
        project.stamp = Labels::new();
        if !user.is_empty() {
            project.stamp.insert(Labels::USER.parse().unwrap(), user.parse().unwrap()).unwrap();
        }
        Self { project, ..self.clone() }
    }

    /// Replaces the price table. All clones of a service share their settings, so it holds for this one too.
    pub(super) fn set_prices(&self, table: impl PriceTable) {
        drop(self.runs.clone().with_prices(table));
    }

    /// Runs all of `rival` between the reads of `slow` and its first commit. Returns the outputs of both.
    pub(super) async fn race<A, B>(&self, slow: impl Future<Output = A>, rival: impl Future<Output = B>) -> (A, B) {
        self.store.overtake(Before::Commit, slow, rival).await
    }

    /// The same bridge id, for a new account whose only project is `id`.
    fn new_account_owning(&self, id: ProjectId) -> Self {
        let project = Project { id, owner: AccountId::random(), ..self.project.clone() };
        Self { project, owned_projects: Arc::new(Mutex::new(vec![id])), ..self.clone() }
    }
}

/// A service that raises every type of event. Its sizes are tiny, so that a few runs fill several segments of the view.
fn service(store: impl Store, clock: &ManualClock) -> Runs {
    Runs::new(store).with_tiny_sizes().with_clock(clock.clone()).with_events(EventType::ALL.iter().copied())
}
