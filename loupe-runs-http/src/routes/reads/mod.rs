//! The JSON reads. The MCP tools give the same answers, through [`Reader`].

pub(super) mod reader;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{FromRequestParts, State},
    http::{HeaderMap, Uri, request::Parts},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get},
};
use serde::Serialize;

use self::reader::Reader;
use crate::{
    Api, ApiError, Scope,
    download::{self, Extent},
    memory::estimate,
    request::{MAX_GROUPS, Params, PathParams},
    spend_scope::SpendScope,
};

impl Api {
    /// The `GET` routes below `/api/projects/{handle}`: runs, their output, tool calls and requests, bridges, the
    /// summary, spend, sessions, savings, the digest, people, jobs, budgets, tools, experiments and the audit list.
    /// There is also `/api/spend`, which covers all projects.
    ///
    /// They need the scope `read`, and answer as far as the [`Role`](crate::Role) allows. They have no rate limit.
    pub fn read_routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let mut router = Router::new();
        for (path, route) in project_routes() {
            router = router.route(&format!("/api/projects/{{handle}}/{path}"), route);
        }
        router.route("/api/spend", get(spend_across_projects)).with_state(Arc::new(self.clone()))
    }
}

/// Each route below a project, with its path.
fn project_routes() -> Vec<(&'static str, MethodRouter<Arc<Api>>)> {
    use Size::{Other, Runs, Sums, ToolCalls};

    vec![
        ("worker-runs", route(Runs, list_runs)),
        ("worker-runs/{runId}", json(Other, async |read: Read| read.no_params()?.run(read.path.get("runId")).await)),
        ("worker-runs/{runId}/tool-calls", route(ToolCalls, list_tool_calls)),
        (
            "worker-runs/{runId}/output",
            json(Other, async |read: Read| read.reader.output(read.path.get("runId"), read.params).await),
        ),
        (
            "worker-runs/{runId}/requests",
            json(Other, async |read: Read| read.reader.requests(read.path.get("runId"), read.params).await),
        ),
        ("budgets", json(Other, async |read: Read| read.no_params()?.budgets().await)),
        ("audit", json(Other, async |read: Read| read.reader.audit(read.params).await)),
        ("bridges", json(Other, async |read: Read| read.no_params()?.bridges().await)),
        ("summary", json(Other, async |read: Read| read.no_params()?.summary().await)),
        ("spend", route(Sums, spend_of_project)),
        ("spend/day", json(Sums, async |read: Read| read.reader.compare_day(read.params).await)),
        ("digest", json(Sums, async |read: Read| read.reader.digest(read.params).await)),
        ("sessions", route(Sums, list_sessions)),
        ("sessions/{id}", json(Sums, async |read: Read| read.reader.session(read.path.get("id"), read.params).await)),
        ("savings", route(Sums, savings)),
        ("people", json(Sums, async |read: Read| read.reader.people(read.params).await)),
        ("jobs", json(Sums, async |read: Read| read.no_params()?.jobs().await)),
        ("tool-stats", json(Other, async |read: Read| read.reader.tool_stats(read.params).await)),
        ("experiments", json(Other, async |read: Read| read.no_params()?.experiments().await)),
        (
            "experiments/{name}",
            json(Other, async |read: Read| read.no_params()?.comparison(read.path.get("name")).await),
        ),
    ]
}

async fn list_runs(Read { reader, mut params, .. }: Read) -> Result<Response, ApiError> {
    if !params.wants_csv() {
        return Ok(Json(reader.runs(params).await?).into_response());
    }
    let filter = params.run_filter();
    let page = params.page();
    params.check()?;

    let extent = if params.text("limit").is_some() { Extent::OnePage } else { Extent::AllPages };
    Ok(download::runs_as_csv(&reader.api.runs, &reader.project, filter, page, extent).await?)
}

async fn list_tool_calls(read: Read) -> Result<Response, ApiError> {
    let page = read.reader.tool_calls(read.path.get("runId"), read.params).await?;
    Ok(download::tool_calls_as_json(page))
}

async fn list_sessions(Read { reader, mut params, .. }: Read) -> Result<Response, ApiError> {
    if !params.wants_csv() {
        return Ok(Json(reader.sessions(params).await?).into_response());
    }
    let query = params.session_query();
    params.check()?;
    Ok(download::sessions_as_csv(&reader.api.runs, &reader.project, query).await?)
}

async fn savings(Read { reader, mut params, .. }: Read) -> Result<Response, ApiError> {
    let wants_csv = params.wants_csv();
    let savings = reader.savings(params).await?;
    if wants_csv {
        return Ok(download::savings_as_csv(&reader.api.runs, &savings));
    }
    Ok(Json(savings).into_response())
}

async fn spend_of_project(read: Read) -> Result<Response, ApiError> {
    spend(&read.reader.api, read.reader.spend_scope(), read.params).await
}

async fn spend_across_projects(
    State(api): State<Arc<Api>>,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, ApiError> {
    let grant = api.authorize(&headers, Scope::Read).await?;
    let reservation = api.memory.reserve(&grant.token_id, estimate::SUMS).await?;

    let scope = SpendScope::Several(api.viewable_projects(&grant).await?);
    let params = Params::of_query(uri.query()).refusing_unknown();
    let response = spend(&api, scope, params).await?;
    Ok(reservation.hold_until_sent(response).await)
}

/// Answers with all groups for a CSV file, and for groups by time that have no `limit`. Otherwise it answers with a
/// page.
async fn spend(api: &Api, scope: SpendScope, mut params: Params) -> Result<Response, ApiError> {
    let wants_csv = params.wants_csv();
    let query = reader::spend_query(&mut params);
    let limit = params.number("limit", MAX_GROUPS);
    params.check()?;

    if wants_csv {
        Ok(download::spend_as_csv(&api.runs, scope, query).await?)
    } else if limit.is_none() && reader::is_grouped_by_time(&query) {
        Ok(download::spend_as_json(&api.runs, scope, query).await?)
    } else {
        Ok(Json(reader::spend_page(api, &scope, params).await?).into_response())
    }
}

/// A request whose token may read the project in its path.
struct Read {
    reader: Reader,
    path: PathParams,
    params: Params,
    token_id: String,
}

impl Read {
    /// The reader, for a route that takes no parameters. It refuses a request that has any.
    fn no_params(&self) -> Result<&Reader, ApiError> {
        self.params.check()?;
        Ok(&self.reader)
    }
}

impl FromRequestParts<Arc<Api>> for Read {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, ApiError> {
        let grant = api.authorize(&request.headers, Scope::Read).await?;
        let path = PathParams::of(request).await?;
        let reader = Reader::new(api, &grant, path.get("handle")).await?;
        let params = Params::of_query(request.uri.query()).refusing_unknown();
        Ok(Self { reader, path, params, token_id: grant.token_id })
    }
}

/// What a route answers with, which decides how much memory it reserves.
#[derive(Clone, Copy)]
enum Size {
    Runs,
    ToolCalls,
    Sums,
    Other,
}

impl Size {
    /// The most memory that the answer to `read` can need.
    fn bytes(self, read: &Read) -> usize {
        let limit = read.params.text("limit");
        match self {
            // A download goes on with pages of its own size.
            Self::Runs if read.params.text("format").is_some() => estimate::runs(limit).max(estimate::SUMS),
            Self::Runs => estimate::runs(limit),
            Self::ToolCalls => estimate::tool_calls(limit, read.reader.project.collect_full_text),
            Self::Sums => estimate::SUMS,
            Self::Other => estimate::OTHER,
        }
    }
}

/// A `GET` route that reserves memory before it calls `handler`, and holds it until the response is sent.
fn route<F>(size: Size, handler: impl Fn(Read) -> F + Copy + Send + Sync + 'static) -> MethodRouter<Arc<Api>>
where
    F: Future<Output = Result<Response, ApiError>> + Send + 'static,
{
    get(move |read: Read| async move {
        let memory = read.reader.api.memory.clone();
        let token_id = read.token_id.clone();
        let reservation = memory.reserve(&token_id, size.bytes(&read)).await?;
        let response = handler(read).await?;
        Ok::<_, ApiError>(memory.hold_until_sent(&token_id, reservation, response).await)
    })
}

/// A [`route`] that answers with the result of `handler` as JSON.
fn json<F, T: Serialize>(
    size: Size,
    handler: impl Fn(Read) -> F + Copy + Send + Sync + 'static,
) -> MethodRouter<Arc<Api>>
where
    F: Future<Output = Result<T, ApiError>> + Send + 'static,
{
    route(size, move |read| async move { Ok(Json(handler(read).await?).into_response()) })
}
