//! The JSON reads of a project. The MCP tools give the same answers through [`Reader`].

use std::{convert::Infallible, iter, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{FromRequestParts, State},
    http::{HeaderMap, Uri, header::CONTENT_TYPE, request::Parts},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get},
};
use futures_util::stream;
use loupe_runs::{
    Error, Project,
    answer::{
        AuditPage, BridgeList, BudgetList, ExperimentList, OutputPage, RequestPage, RunDetail, RunPage, Summary,
        ToolCallPage, ToolList,
    },
    insight::{
        Comparison, DayComparison, Digest, GroupBy, JobList, People, Savings, SessionDetail, SessionPage, SpendQuery,
    },
    query::RunRef,
};
use serde::Serialize;
use serde_json::json;

use crate::{
    Api, ApiError, Grant, Role, Scope,
    download::{self, SpendAnswer, SpendScope},
    params::{Params, Segments},
    questions::MOST_GROUPS,
    room,
};

impl Api {
    /// The `GET` routes below `/api/projects/{handle}`: runs, their output, tool calls and requests, bridges, the summary, spend,
    /// sessions, savings, the digest, people, jobs, budgets, tools, experiments and the audit list. And `/api/spend`, over all projects.
    ///
    /// They need the scope `read` and answer as far as the [`Role`] allows. They have no rate limit.
    pub fn read_routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let of_a_project = [
            ("worker-runs", answer(list)),
            ("worker-runs/{runId}", read(async |ask: Ask| ask.plain()?.run(ask.path.get("runId")).await)),
            ("worker-runs/{runId}/tool-calls", answer(tool_calls)),
            (
                "worker-runs/{runId}/output",
                read(async |ask: Ask| ask.reader.output(ask.path.get("runId"), ask.params).await),
            ),
            (
                "worker-runs/{runId}/requests",
                read(async |ask: Ask| ask.reader.requests(ask.path.get("runId"), ask.params).await),
            ),
            ("budgets", read(async |ask: Ask| ask.plain()?.budgets().await)),
            ("audit", read(async |ask: Ask| ask.reader.audit(ask.params).await)),
            ("bridges", read(async |ask: Ask| ask.plain()?.bridges().await)),
            ("summary", read(async |ask: Ask| ask.plain()?.summary().await)),
            ("spend", answer(async |ask: Ask| spend(&ask.reader.api, ask.reader.scope(), ask.params).await)),
            ("spend/day", read(async |ask: Ask| ask.reader.day(ask.params).await)),
            ("digest", read(async |ask: Ask| ask.reader.digest(ask.params).await)),
            ("sessions", answer(sessions)),
            ("sessions/{id}", read(async |ask: Ask| ask.reader.session(ask.path.get("id"), ask.params).await)),
            ("savings", answer(savings)),
            ("people", read(async |ask: Ask| ask.reader.people(ask.params).await)),
            ("jobs", read(async |ask: Ask| ask.plain()?.jobs().await)),
            ("tool-stats", read(async |ask: Ask| ask.reader.tool_stats(ask.params).await)),
            ("experiments", read(async |ask: Ask| ask.plain()?.experiments().await)),
            ("experiments/{name}", read(async |ask: Ask| ask.plain()?.comparison(ask.path.get("name")).await)),
        ];
        let add = |router: Router<_>, (path, route)| router.route(&format!("/api/projects/{{handle}}/{path}"), route);
        let router = of_a_project.into_iter().fold(Router::new(), add);
        router.route("/api/spend", get(spend_across_projects)).with_state(Arc::new(self.clone()))
    }

    /// One page of groups.
    pub(crate) async fn spend_page(&self, scope: &SpendScope, mut params: Params) -> Result<SpendAnswer, ApiError> {
        let query = spend_query(&mut params);
        let by_default = if query.group_by().iter().any(GroupBy::is_time) { MOST_GROUPS } else { 100 };
        let query = query.limited_to(params.number("limit", MOST_GROUPS).unwrap_or(by_default));
        params.check()?;
        Ok(scope.answer(scope.named_spend(&self.runs, &query).await?))
    }
}

async fn list(Ask { reader, mut params, .. }: Ask) -> Result<Response, ApiError> {
    if !params.wants_csv() {
        return Ok(Json(reader.runs(params).await?).into_response());
    }
    let (filter, page) = (params.run_filter(), params.page());
    params.check()?;
    // With a limit, the file is that one page.
    let is_whole = params.text("limit").is_none();
    Ok(download::runs_as_csv(&reader.api.runs, &reader.project, filter, page, is_whole).await?)
}

async fn spend(api: &Api, scope: SpendScope, mut params: Params) -> Result<Response, ApiError> {
    let (is_csv, mut whole) = (params.wants_csv(), params.clone());
    let (query, limit) = (spend_query(&mut whole), whole.number("limit", MOST_GROUPS));
    whole.check()?;
    Ok(if is_csv {
        download::spend_as_csv(&api.runs, scope, query).await?
    } else if limit.is_none() && query.group_by().iter().any(GroupBy::is_time) {
        download::spend_as_json(&api.runs, scope, query).await?
    } else {
        Json(api.spend_page(&scope, params).await?).into_response()
    })
}

async fn sessions(Ask { reader, mut params, .. }: Ask) -> Result<Response, ApiError> {
    if !params.wants_csv() {
        return Ok(Json(reader.sessions(params).await?).into_response());
    }
    let query = params.session_query();
    params.check()?;
    Ok(download::sessions_as_csv(&reader.api.runs, &reader.project, query).await?)
}

async fn savings(Ask { reader, mut params, .. }: Ask) -> Result<Response, ApiError> {
    let is_csv = params.wants_csv();
    let savings = reader.savings(params).await?;
    Ok(if is_csv { download::savings_as_csv(&reader.api.runs, &savings) } else { Json(savings).into_response() })
}

/// It is made as it is sent, since escapes can make it six times as large as the calls.
async fn tool_calls(ask: Ask) -> Result<Response, ApiError> {
    let ToolCallPage { items, next, .. } = ask.reader.tool_calls(ask.path.get("runId"), ask.params).await?;
    let calls = items.into_iter().enumerate().map(|(place, call)| download::list_item(place, &call));
    let end = format!(r#"],"next":{}}}"#, json!(next));
    let pieces = iter::once(r#"{"calls":["#.to_owned()).chain(calls).chain([end]).map(Ok::<_, Infallible>);
    Ok(([(CONTENT_TYPE, "application/json")], Body::from_stream(stream::iter(pieces))).into_response())
}

async fn spend_across_projects(
    State(api): State<Arc<Api>>,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, ApiError> {
    let grant = api.authorize(&headers, Scope::Read).await?;
    let room = api.room.take(&grant.token_id, room::FOR_SUMS).await?;
    let scope = SpendScope::Several(api.viewable_by(&grant).await?);
    Ok(room.keep_for(spend(&api, scope, Params::of_query(uri.query()).refusing_unknown()).await?).await)
}

fn spend_query(params: &mut Params) -> SpendQuery {
    let zone = params.zone();
    params.spend_query(&zone, GroupBy::default())
}

/// Answers for one project, which its reader may view.
pub(crate) struct Reader {
    api: Arc<Api>,
    pub(crate) project: Project,
}

impl Reader {
    pub(crate) async fn new(api: &Arc<Api>, grant: &Grant, handle: &str) -> Result<Self, ApiError> {
        Ok(Self { project: api.project(grant, handle, Role::Member).await?, api: Arc::clone(api) })
    }

    pub(crate) async fn runs(&self, mut params: Params) -> Result<RunPage, ApiError> {
        let (filter, page) = (params.run_filter(), params.page());
        params.check()?;
        Ok(self.api.runs.list(&self.project, &filter, page).await?)
    }

    pub(crate) async fn run(&self, id: &str) -> Result<RunDetail, ApiError> {
        Ok(self.api.runs.run_detail(&self.project, run_id(id)?).await?)
    }

    pub(crate) async fn tool_calls(&self, id: &str, mut params: Params) -> Result<ToolCallPage, ApiError> {
        let page = params.page();
        params.check()?;
        Ok(self.api.runs.questions().tool_calls(&self.project, run_id(id)?, page).await?)
    }

    pub(crate) async fn requests(&self, id: &str, mut params: Params) -> Result<RequestPage, ApiError> {
        let page = params.page();
        params.check()?;
        Ok(self.api.runs.questions().requests(&self.project, run_id(id)?, page).await?)
    }

    pub(crate) async fn output(&self, id: &str, mut params: Params) -> Result<OutputPage, ApiError> {
        let offset = params.offset("offset");
        params.check()?;
        Ok(self.api.runs.output(&self.project, run_id(id)?, offset.unwrap_or(0)).await?)
    }

    async fn audit(&self, mut params: Params) -> Result<AuditPage, ApiError> {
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

    pub(crate) fn scope(&self) -> SpendScope {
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
        Ok(self.api.runs.questions().session(&self.project, id, &zone.0).await?)
    }

    pub(crate) async fn savings(&self, mut params: Params) -> Result<Savings, ApiError> {
        let query = params.savings_query();
        params.check()?;
        Ok(self.api.runs.questions().savings(&self.project, &query).await?)
    }

    pub(crate) async fn day(&self, mut params: Params) -> Result<DayComparison, ApiError> {
        let zone = params.zone();
        let at = params.time("at", &zone).unwrap_or(self.api.runs.now());
        let filter = params.undated_spend_filter();
        params.check()?;
        Ok(self.api.runs.questions().compare_day(&self.project, at, &zone.0, &filter).await?)
    }

    pub(crate) async fn digest(&self, mut params: Params) -> Result<Digest, ApiError> {
        let zone = params.zone();
        let at = params.time("at", &zone).unwrap_or(self.api.runs.now());
        params.check()?;
        Ok(self.api.runs.questions().digest(&self.project, at, &zone.0).await?)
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

    pub(crate) async fn comparison(&self, name: &str) -> Result<Comparison, ApiError> {
        let name = name.parse().map_err(|_| ApiError::experiment_not_found())?;
        let comparison = self.api.runs.comparison(&self.project, &name, self.api.board.as_deref()).await?;
        comparison.ok_or_else(ApiError::experiment_not_found)
    }
}

/// A request whose token may read the project in its path.
struct Ask {
    reader: Reader,
    path: Segments,
    params: Params,
    token_id: String,
    /// The most that its answer can take.
    bytes: usize,
}

impl Ask {
    /// For a route that takes no parameter.
    fn plain(&self) -> Result<&Reader, ApiError> {
        Ok(self.params.check().map(|()| &self.reader)?)
    }
}

impl FromRequestParts<Arc<Api>> for Ask {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, ApiError> {
        let grant = api.authorize(&request.headers, Scope::Read).await?;
        let path = Segments::of(request).await?;
        let reader = Reader::new(api, &grant, path.get("handle")).await?;
        let params = Params::of_query(request.uri.query()).refusing_unknown();
        let bytes = match request.uri.path().rsplit('/').next() {
            _ if request.uri.path().rsplit('/').nth(1) == Some("sessions") => room::FOR_SUMS,
            Some("spend" | "day" | "digest" | "sessions" | "savings" | "people" | "jobs") => room::FOR_SUMS,
            Some("worker-runs") if params.text("format").is_some() => {
                room::FOR_SUMS.max(room::for_runs(params.text("limit")))
            }
            Some("worker-runs") => room::for_runs(params.text("limit")),
            Some("tool-calls") => room::for_tool_calls(params.text("limit"), reader.project.collect_full_text),
            _ => room::FOR_OTHERS,
        };
        Ok(Self { reader, path, params, token_id: grant.token_id, bytes })
    }
}

fn read<F, T: Serialize>(json: impl Fn(Ask) -> F + Copy + Send + Sync + 'static) -> MethodRouter<Arc<Api>>
where
    F: Future<Output = Result<T, ApiError>> + Send + 'static,
{
    answer(move |ask| async move { Ok(Json(json(ask).await?).into_response()) })
}

fn answer<F>(respond: impl Fn(Ask) -> F + Copy + Send + Sync + 'static) -> MethodRouter<Arc<Api>>
where
    F: Future<Output = Result<Response, ApiError>> + Send + 'static,
{
    get(move |ask: Ask| async move {
        let (room, holder) = (ask.reader.api.room.clone(), ask.token_id.clone());
        let taken = room.take(&holder, ask.bytes).await?;
        Ok::<_, ApiError>(room.keep_for(&holder, taken, respond(ask).await?).await)
    })
}

pub(crate) fn run_id(text: &str) -> Result<RunRef, Error> {
    text.parse().map_err(|_| Error::RunNotFound)
}
