//! The answers that the JSON reads and the MCP tools have in common.

use std::sync::Arc;

use loupe_runs::{
    Project,
    answer::{AuditPage, BridgeList, BudgetList, OutputPage, RequestPage, RunDetail, RunPage, Summary, ToolCallPage},
    insight::{
        Comparison, DayComparison, Digest, ExperimentList, GroupBy, JobList, People, Savings, SessionDetail,
        SessionPage, SpendQuery, ToolList,
    },
};

use crate::{
    Api, ApiError, Grant, Role,
    request::{MAX_GROUPS, Params, parse_run_ref},
    spend_scope::{SpendAnswer, SpendScope},
};

/// The number of groups on a page of spend that has no `limit` and is not grouped by time.
const DEFAULT_GROUPS: usize = 100;

/// Answers questions about one project, for a token that may view it. Each method checks its parameters, and then asks
/// the service.
pub(crate) struct Reader {
    pub(super) api: Arc<Api>,
    pub(crate) project: Project,
}

impl Reader {
    /// A reader of the project that `handle` names, if `grant` has any role in it.
    pub(crate) async fn new(api: &Arc<Api>, grant: &Grant, handle: &str) -> Result<Self, ApiError> {
        let project = api.project(grant, handle, Role::Member).await?;
        Ok(Self { api: Arc::clone(api), project })
    }

    pub(crate) async fn runs(&self, mut params: Params) -> Result<RunPage, ApiError> {
        let filter = params.run_filter();
        let page = params.page();
        params.check()?;
        Ok(self.api.runs.list(&self.project, &filter, page).await?)
    }

    pub(crate) async fn run(&self, id: &str) -> Result<RunDetail, ApiError> {
        Ok(self.api.runs.run_detail(&self.project, parse_run_ref(id)?).await?)
    }

    pub(crate) async fn tool_calls(&self, id: &str, mut params: Params) -> Result<ToolCallPage, ApiError> {
        let page = params.page();
        params.check()?;
        Ok(self.api.runs.questions().tool_calls(&self.project, parse_run_ref(id)?, page).await?)
    }

    pub(crate) async fn requests(&self, id: &str, mut params: Params) -> Result<RequestPage, ApiError> {
        let page = params.page();
        params.check()?;
        Ok(self.api.runs.questions().requests(&self.project, parse_run_ref(id)?, page).await?)
    }

    pub(crate) async fn output(&self, id: &str, mut params: Params) -> Result<OutputPage, ApiError> {
        let offset = params.offset("offset");
        params.check()?;
        Ok(self.api.runs.output(&self.project, parse_run_ref(id)?, offset.unwrap_or(0)).await?)
    }

    pub(crate) async fn audit(&self, mut params: Params) -> Result<AuditPage, ApiError> {
        let page = params.page();
        params.check()?;
        Ok(self.api.runs.questions().audit(&self.project, page).await?)
    }

    pub(crate) async fn budgets(&self) -> Result<BudgetList, ApiError> {
        Ok(self.api.runs.budgets(&self.project).await?.into())
    }

    pub(crate) async fn bridges(&self) -> Result<BridgeList, ApiError> {
        Ok(self.api.runs.bridges().list(&self.project).await?.into())
    }

    pub(crate) async fn summary(&self) -> Result<Summary, ApiError> {
        Ok(self.api.runs.questions().summary(&self.project).await?)
    }

    pub(crate) fn spend_scope(&self) -> SpendScope {
        SpendScope::One(self.project.clone())
    }

    pub(crate) async fn sessions(&self, mut params: Params) -> Result<SessionPage, ApiError> {
        let query = params.session_query();
        params.check()?;
        Ok(self.api.runs.questions().sessions(&self.project, &query).await?)
    }

    pub(crate) async fn session(&self, id: &str, mut params: Params) -> Result<SessionDetail, ApiError> {
        let zone = params.zone();
        params.check()?;
        Ok(self.api.runs.questions().session(&self.project, id, &zone.time_zone).await?)
    }

    pub(crate) async fn savings(&self, mut params: Params) -> Result<Savings, ApiError> {
        let query = params.savings_query();
        params.check()?;
        Ok(self.api.runs.questions().savings(&self.project, &query).await?)
    }

    /// Compares the day that `at` is in, by default today, with a usual day.
    pub(crate) async fn compare_day(&self, mut params: Params) -> Result<DayComparison, ApiError> {
        let zone = params.zone();
        let at = params.time("at", &zone).unwrap_or(self.api.runs.now());
        let filter = params.undated_spend_filter();
        params.check()?;
        Ok(self.api.runs.questions().compare_day(&self.project, at, &zone.time_zone, &filter).await?)
    }

    pub(crate) async fn digest(&self, mut params: Params) -> Result<Digest, ApiError> {
        let zone = params.zone();
        let at = params.time("at", &zone).unwrap_or(self.api.runs.now());
        params.check()?;
        Ok(self.api.runs.questions().digest(&self.project, at, &zone.time_zone).await?)
    }

    pub(crate) async fn people(&self, mut params: Params) -> Result<People, ApiError> {
        let zone = params.zone();
        let filter = params.spend_filter(&zone);
        params.check()?;
        Ok(self.api.runs.questions().people(&self.project, &filter).await?)
    }

    pub(crate) async fn jobs(&self) -> Result<JobList, ApiError> {
        Ok(self.api.runs.jobs().list(&self.project).await?)
    }

    pub(crate) async fn tool_stats(&self, mut params: Params) -> Result<ToolList, ApiError> {
        let zone = params.zone();
        let filter = params.spend_filter(&zone);
        params.check()?;
        Ok(self.api.runs.tool_stats(&self.project, &filter).await?.into())
    }

    pub(crate) async fn experiments(&self) -> Result<ExperimentList, ApiError> {
        Ok(self.api.runs.questions().experiments(&self.project).await?.into())
    }

    /// Compares the variants of the experiment `name`.
    pub(crate) async fn comparison(&self, name: &str) -> Result<Comparison, ApiError> {
        let name = name.parse().map_err(|_| ApiError::experiment_not_found())?;
        let comparison = self.api.runs.comparison(&self.project, &name, self.api.board.as_deref()).await?;
        comparison.ok_or_else(ApiError::experiment_not_found)
    }
}

/// One page of the groups of spend. This is no method of [`Reader`], since `scope` may have several projects.
pub(crate) async fn spend_page(api: &Api, scope: &SpendScope, mut params: Params) -> Result<SpendAnswer, ApiError> {
    let query = spend_query(&mut params);
    let default_limit = if is_grouped_by_time(&query) { MAX_GROUPS } else { DEFAULT_GROUPS };
    let limit = params.number("limit", MAX_GROUPS).unwrap_or(default_limit);
    params.check()?;

    let spend = scope.spend_with_titles(&api.runs, &query.limited_to(limit)).await?;
    Ok(scope.answer(spend))
}

/// The query for spend that `params` describe, without its limit.
pub(super) fn spend_query(params: &mut Params) -> SpendQuery {
    let zone = params.zone();
    params.spend_query(&zone, GroupBy::default())
}

pub(super) fn is_grouped_by_time(query: &SpendQuery) -> bool {
    query.group_by().iter().any(GroupBy::is_time)
}
