//! The service for one person. It has one project, and whoever can call it is that project's owner.
//!
//! ```
//! use axum::{body::Body, http::Request};
//! use loupe_runs::store::MemoryStore;
//! use loupe_runs_server::personal::Personal;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let personal = Personal::new(MemoryStore::new(), Default::default());
//! let answer = personal.answer(Request::get("/api/projects/local/spend").body(Body::empty())?).await;
//! assert_eq!(answer.status(), 200);
//! # Ok(()) }
//! ```

mod pages;

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    http::{HeaderValue, header::AUTHORIZATION},
    response::Response,
};
use loupe_runs::{
    Project, Runs,
    store::{MemoryStore, Store},
    value::{AccountId, ProjectId},
};
use loupe_runs_agents::prices::Prices;
use loupe_runs_http::{Access, Api, Grant, Handle, HostError, Projects, RateLimits, Role, Scope, Tokens, async_trait};
pub use pages::Pages;
use tower::ServiceExt;
use uuid::Uuid;

use crate::demo;

// Stored runs hold these two ids, so they must never change.
const PROJECT: Uuid = Uuid::from_u128(0x10ca1000_0000_8000_8000_000000000001);
const OWNER: Uuid = Uuid::from_u128(0x10ca1000_0000_8000_8000_000000000002);

/// The routes and the pages over one store. It listens nowhere, and runs no pass.
#[derive(Debug, Clone)]
pub struct Personal {
    runs: Runs,
    project: Project,
    api: Api,
    routes: Router,
    is_demo: bool,
}

impl Personal {
    /// The service over `store`. Any slug names its project.
    pub fn new(store: impl Store, prices: Prices) -> Self {
        Self::for_project(only_project("This machine"), Runs::new(store).with_prices(prices))
    }

    /// The service over five weeks of made-up runs, in memory.
    ///
    /// # Errors
    /// The made-up runs break a rule, which would be a bug.
    pub async fn demo() -> anyhow::Result<Self> {
        let store = Arc::new(MemoryStore::new());
        let project = only_project("Demo (made-up data)");
        let runs = Runs::new(Arc::clone(&store)).with_prices(demo::with_demo_prices(&Prices::default())?);
        demo::fill(store, &project, runs.now()).await?;
        Ok(Self { is_demo: true, ..Self::for_project(project, runs) })
    }

    fn for_project(project: Project, runs: Runs) -> Self {
        let owner = Owner { project: project.clone() };
        let api = Api::new(runs.clone(), owner.clone(), owner).with_rate_limits(no_rate_limits());
        let routes = api.bridge_routes().merge(api.read_routes()).merge(api.control_routes());
        Self { runs, project, api, routes, is_demo: false }
    }

    /// The service itself, for its upkeep.
    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    /// The one project.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Answers a call of the JSON routes as the owner's. Never pass on one that came over a network.
    pub async fn answer(&self, mut request: Request) -> Response {
        request.headers_mut().insert(AUTHORIZATION, HeaderValue::from_static("Bearer owner"));
        let Ok(response) = self.routes.clone().oneshot(request).await;
        response
    }
}

fn only_project(name: &str) -> Project {
    Project::new(ProjectId::from_uuid(PROJECT), AccountId::from_uuid(OWNER), name)
}

fn no_rate_limits() -> RateLimits {
    let mut limits = RateLimits::default();
    limits.worker_runs_per_minute = u32::MAX;
    limits.heartbeats_per_minute = u32::MAX;
    limits.card_holds_per_minute = u32::MAX;
    limits.progress_per_minute = u32::MAX;
    limits
}

/// Takes every token for that of the project's owner, and every slug for the project's.
#[derive(Clone)]
struct Owner {
    project: Project,
}

#[async_trait]
impl Tokens for Owner {
    async fn grant(&self, _: &str) -> Result<Option<Grant>, HostError> {
        Ok(Some(Grant::new("owner", self.project.owner, [Scope::Agent, Scope::Read, Scope::Control]).named("you")))
    }
}

#[async_trait]
impl Projects for Owner {
    async fn find(&self, _: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        match handle.id() {
            Some(id) if id != self.project.id => Ok(None),
            _ => Ok(Some(Access::new(self.project.clone(), Role::Owner))),
        }
    }

    async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(vec![self.project.id])
    }
}
