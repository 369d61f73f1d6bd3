//! What all routers share: the service, the host's lookups and the limits.

use std::{fmt, sync::Arc};

use axum::http::{HeaderMap, header::AUTHORIZATION};
use loupe_runs::{
    Caller, Project, Runs,
    insight::Board,
    limit::{MemoryRateLimiter, RateLimiter},
    value::ProjectId,
};
use serde::Deserialize;

use crate::{Access, ApiError, Grant, Handle, HostError, Projects, Role, Scope, Tokens, room::Room};

/// The source of the routers. See the [crate's example](crate).
///
/// A clone shares the rate limits and the budget of memory, and so do all routers of one `Api`.
#[derive(Clone)]
pub struct Api {
    pub(crate) runs: Runs,
    tokens: Arc<dyn Tokens>,
    projects: Arc<dyn Projects>,
    pub(crate) board: Option<Arc<dyn Board>>,
    pub(crate) limiter: Arc<dyn RateLimiter>,
    pub(crate) limits: RateLimits,
    pub(crate) room: Room,
}

impl Api {
    /// An API with the default rate limits, counted in this process.
    ///
    /// While large requests are under way it lowers the [size of the service's cache](loupe_runs::Upkeep::cache_size),
    /// so that both stay under one bound. Set that size before this call: it is the one that the API comes back to.
    pub fn new(runs: Runs, tokens: impl Tokens, projects: impl Projects) -> Self {
        Self {
            room: Room::new(runs.clone()),
            runs,
            tokens: Arc::new(tokens),
            projects: Arc::new(projects),
            board: None,
            limiter: Arc::new(MemoryRateLimiter::new()),
            limits: RateLimits::default(),
        }
    }

    /// Lets experiments compare what only the host's board knows, such as the merge rate.
    #[must_use]
    pub fn with_board(self, board: impl Board) -> Self {
        Self { board: Some(Arc::new(board)), ..self }
    }

    /// Sets the rate limits.
    #[must_use]
    pub fn with_rate_limits(self, limits: RateLimits) -> Self {
        Self { limits, ..self }
    }

    /// Counts requests in `limiter`, such as one that several replicas share.
    #[must_use]
    pub fn with_rate_limiter(self, limiter: impl RateLimiter) -> Self {
        Self { limiter: Arc::new(limiter), ..self }
    }

    /// The grant of a request's bearer token, which must have `scope`. A host can guard its own routes with it.
    ///
    /// # Errors
    /// 401 for a missing or unknown token, 403 for one without the scope, 503 where the lookup fails.
    pub async fn authorize(&self, headers: &HeaderMap, scope: impl Into<Scope>) -> Result<Grant, ApiError> {
        let grant = self.grant(headers).await?;
        if grant.allows(scope) { Ok(grant) } else { Err(ApiError::insufficient_scope()) }
    }

    pub(crate) async fn grant(&self, headers: &HeaderMap) -> Result<Grant, ApiError> {
        let token = bearer_token(headers).ok_or_else(ApiError::unauthorized)?;
        self.tokens.grant(token).await?.ok_or_else(ApiError::unauthorized)
    }

    /// The project that `handle` names, by id or else by slug, among those that `grant` reaches with at least `role`. Its
    /// [stamp](Project::stamp) is the grant's labels, and its [caller](Project::caller) the grant's account.
    ///
    /// # Errors
    /// 404 `project_not_found`, or 503 where the lookup fails.
    pub async fn project(&self, grant: &Grant, handle: &str, role: Role) -> Result<Project, ApiError> {
        self.project_where(grant, handle, |access| access.role >= role).await
    }

    /// As [`project`](Self::project), among those that `grant` may report to.
    pub(crate) async fn project_to_report_to(&self, grant: &Grant, handle: &str) -> Result<Project, ApiError> {
        self.project_where(grant, handle, |access| access.project.may_report()).await
    }

    async fn project_where(
        &self,
        grant: &Grant,
        handle: &str,
        is_allowed: impl Fn(&Access) -> bool,
    ) -> Result<Project, ApiError> {
        let id = handle.parse().ok().map(Handle::Id);
        // A NUL would fail the query of a host on Postgres.
        let slug = (!handle.contains(char::is_control)).then_some(Handle::Slug(handle));
        for handle in [id, slug].into_iter().flatten() {
            if let Some(access) = self.find(grant, handle).await?.filter(&is_allowed) {
                return Ok(access.project);
            }
        }
        // Another account's project must not be told from one that is gone.
        Err(ApiError::project_not_found())
    }

    /// Every lookup of one project goes through this, so that none can forget the grant's limit.
    pub(crate) async fn find(&self, grant: &Grant, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        let found = self.projects.find(grant.account, handle).await?;
        Ok(found.filter(|access| grant.reaches(access.project.id)).map(|mut access| {
            access.project.stamp = grant.labels.clone();
            access.project.caller = Some(Caller::new(grant.account, access.role).named(&grant.name));
            access
        }))
    }

    /// The projects that the grant's account may report to.
    pub(crate) async fn reported_to_by(&self, grant: &Grant) -> Result<Reach, HostError> {
        let all = [self.projects.owned_by(grant.account).await?, self.projects.joined_by(grant.account).await?];
        let (within, beyond) = all.concat().into_iter().partition(|&project| grant.reaches(project));
        Ok(Reach { within, beyond })
    }

    /// Every project that `grant` may view.
    pub(crate) async fn viewable_by(&self, grant: &Grant) -> Result<Vec<Project>, HostError> {
        let mut projects = Vec::new();
        for id in self.projects.viewable_by(grant.account).await? {
            if let Some(access) = self.find(grant, Handle::Id(id)).await?
                && !self.runs.upkeep().is_project_deleted(&access.project).await?
            {
                projects.push(access.project);
            }
        }
        Ok(projects)
    }
}

/// An account's projects, by whether one of its tokens reaches them.
pub(crate) struct Reach {
    pub(crate) within: Vec<ProjectId>,
    pub(crate) beyond: Vec<ProjectId>,
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("runs", &self.runs).field("limits", &self.limits).finish_non_exhaustive()
    }
}

/// How many requests one token is granted within any 60 seconds. 0 turns a limit off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RateLimits {
    /// Reports, pins, inventories and answers to commands, together. Default: 240.
    pub worker_runs_per_minute: u32,
    /// Heartbeats. Default: 60.
    pub heartbeats_per_minute: u32,
    /// Reads of the card holds. Default: 60.
    pub card_holds_per_minute: u32,
    /// Progress, requests and output of runs, questions for admission, and posts of telemetry that tell of a run, together.
    /// Default: 6000.
    pub progress_per_minute: u32,
}

impl Default for RateLimits {
    fn default() -> Self {
        Self {
            worker_runs_per_minute: 240,
            heartbeats_per_minute: 60,
            card_holds_per_minute: 60,
            progress_per_minute: 6000,
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}
