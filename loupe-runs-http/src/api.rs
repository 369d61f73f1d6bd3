//! What all routers share: the service, the host's lookups and the limits.

use std::{fmt, num::NonZeroU32, sync::Arc};

use axum::http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use loupe_runs::{
    Caller, Project, Runs,
    insight::Board,
    limit::{Admission, MemoryRateLimiter, RateLimiter},
    value::ProjectId,
};

use crate::{
    Access, ApiError, Grant, Handle, HostError, Projects, RateLimits, Role, Scope, Tokens, memory::MemoryBudget,
    rate_limit::Quota,
};

/// The source of the routers. See the [crate's example](crate).
///
/// A clone shares the rate limits and the memory budget, and so do all routers of one `Api`.
#[derive(Clone)]
pub struct Api {
    pub(crate) runs: Runs,
    tokens: Arc<dyn Tokens>,
    projects: Arc<dyn Projects>,
    pub(crate) board: Option<Arc<dyn Board>>,
    limiter: Arc<dyn RateLimiter>,
    limits: RateLimits,
    pub(crate) memory: MemoryBudget,
}

impl Api {
    /// An API with the default rate limits, counted in this process.
    ///
    /// While large requests are under way it lowers the [size of the service's cache](loupe_runs::Upkeep::cache_size),
    /// so that the cache and the requests together stay under one bound. Set that size before this call, since the API
    /// restores the size that it finds here.
    pub fn new(runs: Runs, tokens: impl Tokens, projects: impl Projects) -> Self {
        Self {
            memory: MemoryBudget::new(runs.clone()),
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
        let grant = self.authenticate(headers).await?;
        if !grant.allows(scope) {
            return Err(ApiError::insufficient_scope());
        }
        Ok(grant)
    }

    /// The project that `handle` names, by id or else by slug, among those that `grant` reaches with at least `role`.
    /// The project's [stamp](Project::stamp) is the grant's labels, and its [caller](Project::caller) is the grant's
    /// account.
    ///
    /// # Errors
    /// 404 `project_not_found`, or 503 where the lookup fails.
    pub async fn project(&self, grant: &Grant, handle: &str, role: Role) -> Result<Project, ApiError> {
        self.project_where(grant, handle, |access| access.role >= role).await
    }

    /// The grant of a request's bearer token, whatever its scopes are.
    pub(crate) async fn authenticate(&self, headers: &HeaderMap) -> Result<Grant, ApiError> {
        let token = bearer_token(headers).ok_or_else(ApiError::unauthorized)?;
        self.tokens.grant(token).await?.ok_or_else(ApiError::unauthorized)
    }

    /// Counts a request against one of its token's rate limits, and refuses it if the token is over that limit.
    pub(crate) async fn check_rate_limit(&self, grant: &Grant, quota: Quota) -> Result<(), ApiError> {
        let Some(limit) = NonZeroU32::new(quota.per_minute(&self.limits)) else { return Ok(()) };
        let key = format!("{}:{}", quota.name(), grant.token_id);
        if let Admission::RetryAfter(wait) = self.limiter.admit(&key, limit, self.runs.now()).await? {
            return Err(ApiError::rate_limited(limit.get(), wait));
        }
        Ok(())
    }

    /// Refuses a report while the instance's flag for agent push is off.
    pub(crate) async fn ensure_push_is_on(&self) -> Result<(), ApiError> {
        if !self.runs.flags().await?.push_enabled {
            return Err(ApiError::problem(StatusCode::NOT_FOUND, "agent push is switched off on this instance"));
        }
        Ok(())
    }

    /// The project that `handle` names, among those that `grant` may report to.
    pub(crate) async fn project_to_report_to(&self, grant: &Grant, handle: &str) -> Result<Project, ApiError> {
        self.project_where(grant, handle, |access| access.project.may_report()).await
    }

    /// What `grant` may do in the project that `handle` names.
    ///
    /// Every lookup of one project goes through this, so that none can forget that a token may be limited to some
    /// projects.
    pub(crate) async fn access(&self, grant: &Grant, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        let Some(mut access) = self.projects.find(grant.account, handle).await? else { return Ok(None) };
        if !grant.reaches(access.project.id) {
            return Ok(None);
        }
        access.project.stamp = grant.labels.clone();
        access.project.caller = Some(Caller::new(grant.account, access.role).named(&grant.name));
        Ok(Some(access))
    }

    /// The projects that the grant's account may report to.
    pub(crate) async fn reportable_projects(&self, grant: &Grant) -> Result<ReportableProjects, HostError> {
        let owned = self.projects.owned_by(grant.account).await?;
        let joined = self.projects.joined_by(grant.account).await?;
        let (in_reach, out_of_reach) = owned.into_iter().chain(joined).partition(|&project| grant.reaches(project));
        Ok(ReportableProjects { in_reach, out_of_reach })
    }

    /// Every project that `grant` may view.
    pub(crate) async fn viewable_projects(&self, grant: &Grant) -> Result<Vec<Project>, HostError> {
        let mut projects = Vec::new();
        for id in self.projects.viewable_by(grant.account).await? {
            if let Some(access) = self.access(grant, Handle::Id(id)).await?
                && !self.runs.upkeep().is_project_deleted(&access.project).await?
            {
                projects.push(access.project);
            }
        }
        Ok(projects)
    }

    /// Tries `handle` as an id and then as a slug, and gives the first project that `is_allowed`.
    async fn project_where(
        &self,
        grant: &Grant,
        handle: &str,
        is_allowed: impl Fn(&Access) -> bool,
    ) -> Result<Project, ApiError> {
        let as_id = handle.parse().ok().map(Handle::Id);
        // A NUL would fail the query of a host on Postgres.
        let as_slug = if handle.contains(char::is_control) { None } else { Some(Handle::Slug(handle)) };

        for handle in [as_id, as_slug].into_iter().flatten() {
            if let Some(access) = self.access(grant, handle).await?
                && is_allowed(&access)
            {
                return Ok(access.project);
            }
        }
        // Another account's project must look the same as one that does not exist.
        Err(ApiError::project_not_found())
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("runs", &self.runs).field("limits", &self.limits).finish_non_exhaustive()
    }
}

/// The projects that an account may report to, split by whether one of its tokens reaches them.
pub(crate) struct ReportableProjects {
    pub(crate) in_reach: Vec<ProjectId>,
    pub(crate) out_of_reach: Vec<ProjectId>,
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let token = token.trim();
    if !scheme.eq_ignore_ascii_case("bearer") || token.is_empty() {
        return None;
    }
    Some(token)
}
