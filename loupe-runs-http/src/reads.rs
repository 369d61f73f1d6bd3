//! The JSON reads of a project. The MCP tools give the same answers through [`Reader`].

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::FromRequestParts,
    http::request::Parts,
    response::IntoResponse,
    routing::{MethodRouter, get},
};
use loupe_runs::{
    Error, Project,
    insight::ExperimentSummary,
    query::{BridgeStatus, ListedRun, Page, RunRef},
    record::ToolCall,
    value::AccountId,
};
use serde_json::{Value, json};

use crate::{
    Api, ApiError, Role,
    params::{Params, Segments},
    room,
};

impl Api {
    /// The `GET` routes below `/api/projects/{handle}`: runs, tool calls, bridges, spend and experiments.
    ///
    /// They need the scope `read` and at least [`Role::Viewer`]. They have no rate limit.
    pub fn read_routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        Router::new()
            .route("/api/projects/{handle}/worker-runs", read(async |ask: Ask| ask.reader.runs(ask.params).await))
            .route(
                "/api/projects/{handle}/worker-runs/{runId}",
                read(async |ask: Ask| ask.plain()?.run(ask.path.get("runId")).await),
            )
            .route(
                "/api/projects/{handle}/worker-runs/{runId}/tool-calls",
                read(async |ask: Ask| ask.reader.tool_calls(ask.path.get("runId"), ask.params).await),
            )
            .route("/api/projects/{handle}/bridges", read(async |ask: Ask| ask.plain()?.bridges().await))
            .route("/api/projects/{handle}/spend", read(async |ask: Ask| ask.reader.spend(ask.params).await))
            .route("/api/projects/{handle}/experiments", read(async |ask: Ask| ask.plain()?.experiments().await))
            .route(
                "/api/projects/{handle}/experiments/{name}",
                read(async |ask: Ask| ask.plain()?.comparison(ask.path.get("name")).await),
            )
            .with_state(Arc::new(self.clone()))
    }
}

/// Answers for one project, which its reader may view.
pub(crate) struct Reader {
    api: Arc<Api>,
    project: Project,
}

impl Reader {
    pub(crate) async fn new(api: &Arc<Api>, account: AccountId, handle: &str) -> Result<Self, ApiError> {
        Ok(Self { project: api.project(account, handle, Role::Viewer).await?, api: Arc::clone(api) })
    }

    pub(crate) async fn runs(&self, mut params: Params) -> Result<Value, ApiError> {
        let (filter, page) = (params.run_filter(), params.page());
        params.check()?;
        Ok(paged("runs", &self.api.runs.list(&self.project, &filter, page).await?, ListedRun::to_json))
    }

    pub(crate) async fn run(&self, id: &str) -> Result<Value, ApiError> {
        Ok(self.api.runs.run_detail(&self.project, run_id(id)?).await?.to_json())
    }

    pub(crate) async fn tool_calls(&self, id: &str, mut params: Params) -> Result<Value, ApiError> {
        let page = params.page();
        params.check()?;
        Ok(paged("calls", &self.api.runs.tool_calls(&self.project, run_id(id)?, page).await?, ToolCall::to_json))
    }

    pub(crate) async fn bridges(&self) -> Result<Value, ApiError> {
        let bridges = self.api.runs.bridges(&self.project).await?;
        Ok(json!({ "bridges": bridges.iter().map(BridgeStatus::to_json).collect::<Value>() }))
    }

    pub(crate) async fn spend(&self, mut params: Params) -> Result<Value, ApiError> {
        let query = params.spend_query();
        params.check()?;
        Ok(self.api.runs.spend(&self.project, &query).await?.to_json())
    }

    pub(crate) async fn experiments(&self) -> Result<Value, ApiError> {
        let experiments = self.api.runs.experiments(&self.project).await?;
        Ok(json!({ "experiments": experiments.iter().map(ExperimentSummary::to_json).collect::<Value>() }))
    }

    pub(crate) async fn comparison(&self, name: &str) -> Result<Value, ApiError> {
        let name = name.parse().map_err(|_| ApiError::experiment_not_found())?;
        let comparison = self.api.runs.comparison(&self.project, &name, self.api.board.as_deref()).await?;
        Ok(comparison.ok_or_else(ApiError::experiment_not_found)?.to_json())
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
        let grant = api.authorize(&request.headers, "read").await?;
        let path = Segments::of(request).await?;
        let reader = Reader::new(api, grant.account, path.get("handle")).await?;
        let params = Params::of_query(request.uri.query()).refusing_unknown();
        let bytes = match request.uri.path().rsplit('/').next() {
            Some("worker-runs") => room::for_runs(params.text("limit")),
            Some("tool-calls") => room::for_tool_calls(params.text("limit"), reader.project.collect_full_text),
            _ => room::FOR_OTHERS,
        };
        Ok(Self { reader, path, params, token_id: grant.token_id, bytes })
    }
}

fn read<F>(answer: impl Fn(Ask) -> F + Copy + Send + Sync + 'static) -> MethodRouter<Arc<Api>>
where
    F: Future<Output = Result<Value, ApiError>> + Send + 'static,
{
    get(move |ask: Ask| async move {
        let room = ask.reader.api.room.take(&ask.token_id, ask.bytes).await?;
        let answer = Json(answer(ask).await?).into_response();
        Ok::<_, ApiError>(room.keep_for(answer).await)
    })
}

fn run_id(text: &str) -> Result<RunRef, Error> {
    text.parse().map_err(|_| Error::RunNotFound)
}

fn paged<T>(name: &str, page: &Page<T>, row: fn(&T) -> Value) -> Value {
    let next = json!(page.next.map(|cursor| cursor.to_string()));
    [(name, page.items.iter().map(row).collect()), ("next", next)].into_iter().collect()
}
