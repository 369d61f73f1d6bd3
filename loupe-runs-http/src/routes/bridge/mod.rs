//! The routes that a bridge calls.
//!
//! The first check that fails decides the answer, so the order of the steps in each handler is a part of the API.

mod call;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    http::StatusCode,
    response::IntoResponse,
    routing::{get, post, put},
};
use loupe_runs::{
    Error, Project,
    answer::*,
    report::{
        AdmissionRequest, CommandAnswer, CoverReport, Fault, Heartbeat, ImportBatch, InteractiveReport, Inventory,
        OneTimeReport, OutputReport, PinRequest, ProgressReport, ReportError, RequestBatch, SessionUsage, StateReport,
    },
    value::RunKey,
};

use self::call::BridgeCall;
use crate::{
    Api, ApiError, Grant, Role, Scope,
    rate_limit::Quota,
    request::{
        PathParams,
        body::{HEARTBEAT_LIMIT, IMPORT_LIMIT, OUTPUT_LIMIT, REPORT_LIMIT},
    },
};

impl Api {
    /// The routes below `/api` that a bridge calls: its reports, progress, requests, output, imports, heartbeats, pins,
    /// answers to commands, the card holds and a project's id. Each is also served below `/api/v1/bridge`, where
    /// Loupe's newer bridge calls it.
    ///
    /// They need the scope `agent`, and reach only those of the grant's projects that its account owns or is a member
    /// of. They set their own limits on a body's size and pace, and read no body before its token is checked.
    pub fn bridge_routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let routes = Router::new()
            .route("/projects/{handle}", get(project))
            .route("/projects/{handle}/worker-runs", post(one_time_report))
            .route("/projects/{handle}/worker-runs/{runId}", put(state_report))
            .route("/projects/{handle}/worker-runs/{runId}/tool-calls", put(tool_calls))
            .route("/projects/{handle}/worker-runs/{runId}/progress", put(progress))
            .route("/projects/{handle}/worker-runs/{runId}/requests", put(requests))
            .route("/projects/{handle}/worker-runs/{runId}/output", put(output))
            .route("/projects/{handle}/worker-runs/{runId}/covers", put(covers))
            .route("/projects/{handle}/imports", post(import))
            .route("/projects/{handle}/admission", post(admission))
            .route("/projects/{handle}/worker-runs/sessions/{sessionId}/usage", put(session_usage))
            .route("/projects/{handle}/interactive-runs/{sessionId}", put(interactive_run))
            .route("/projects/{handle}/experiments/{experiment}/pins/{cardId}", put(pin))
            .route("/bridges/{bridgeId}/runs", put(inventory))
            .route("/bridges/{bridgeId}/heartbeat", put(heartbeat))
            .route("/bridges/{bridgeId}/commands/{commandId}", put(command_answer))
            .route("/card-holds", get(card_holds));
        Router::new().nest("/api", routes.clone()).nest("/api/v1/bridge", routes).with_state(Arc::new(self.clone()))
    }
}

type Answer<T> = Result<T, ApiError>;
type ApiState = State<Arc<Api>>;

/// Tells a project's id. A bridge needs it for heartbeats and inventories, while people know a project by its slug.
///
/// The header `loupe-store` tells the bridge whether this is still the store that it has sent its imports to.
async fn project(State(api): ApiState, request: Request) -> Answer<impl IntoResponse> {
    let (mut head, _) = request.into_parts();
    let grant = api.authenticate(&head.headers).await?;
    let path = PathParams::of(&mut head).await?;

    let project = if grant.allows(Scope::Read) {
        api.project(&grant, path.get("handle"), Role::Member).await?
    } else if grant.allows(Scope::Agent) {
        api.project_to_report_to(&grant, path.get("handle")).await?
    } else {
        return Err(ApiError::insufficient_scope());
    };
    if api.runs.upkeep().is_project_deleted(&project).await? {
        return Err(ApiError::project_not_found());
    }

    let store_id = api.runs.upkeep().store_id().await?.id;
    Ok(([("loupe-store", store_id.to_string())], Json(ProjectName::from(&project))))
}

async fn state_report(State(api): ApiState, request: Request) -> Answer<(StatusCode, Json<Receipt>)> {
    let grant = api.authorize(request.headers(), Scope::Agent).await?;
    // The larger futures are boxed, since the router copies the future of a handler several times.
    let state = match api.check_rate_limit(&grant, Quota::WorkerRuns).await {
        Ok(()) => StateCall::read(&api, grant, request).await?,
        Err(refusal) => Box::pin(StateCall::read_over_limit(&api, grant, request, refusal)).await?,
    };
    let receipt = Box::pin(api.runs.report_state(&state.project, state.key, &state.report)).await?;
    Ok(receipt_response(receipt))
}

async fn one_time_report(State(api): ApiState, request: Request) -> Answer<(StatusCode, Json<Receipt>)> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::WorkerRuns).await?;
    let report = call.read(body, REPORT_LIMIT, OneTimeReport::from_json).await?;
    let project = call.project().await?;
    Ok(receipt_response(api.runs.reports().one_time(&project, &report).await?))
}

async fn interactive_run(State(api): ApiState, request: Request) -> Answer<(StatusCode, Json<Receipt>)> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::WorkerRuns).await?;
    let report = call.read(body, REPORT_LIMIT, InteractiveReport::from_json).await?;
    let session = call.path_value("sessionId", Fault::InvalidSessionId)?;
    let project = call.project().await?;
    Ok(receipt_response(api.runs.reports().interactive(&project, session, &report).await?))
}

async fn tool_calls(State(api): ApiState, request: Request) -> Answer<Json<CallsReceipt>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::WorkerRuns).await?;
    let batch = call.read_tool_calls(body).await?;
    let key = call.run_key()?;
    let project = call.project().await?;
    Ok(Json(api.runs.reports().tool_calls(&project, key, batch).await?))
}

async fn progress(State(api): ApiState, request: Request) -> Answer<Json<ProgressAnswer>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::Progress).await?;
    let report = call.read(body, REPORT_LIMIT, ProgressReport::from_json).await?;
    let key = call.run_key()?;
    let project = call.project().await?;
    Ok(Json(api.runs.report_progress(&project, key, &report).await?))
}

async fn requests(State(api): ApiState, request: Request) -> Answer<Json<RequestsReceipt>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::Progress).await?;
    let batch = call.read(body, REPORT_LIMIT, RequestBatch::from_json).await?;
    let key = call.run_key()?;
    let project = call.project().await?;
    Ok(Json(api.runs.reports().requests(&project, key, &batch).await?))
}

async fn output(State(api): ApiState, request: Request) -> Answer<Json<OutputReceipt>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::Progress).await?;
    let report = call.read(body, OUTPUT_LIMIT, OutputReport::from_json).await?;
    let key = call.run_key()?;
    let project = call.project().await?;
    Ok(Json(api.runs.report_output(&project, key, &report).await?))
}

async fn import(State(api): ApiState, request: Request) -> Answer<Json<ImportAnswer>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::WorkerRuns).await?;
    let batch = call.read(body, IMPORT_LIMIT, ImportBatch::from_json).await?;
    let project = call.project().await?;
    Ok(Json(api.runs.reports().import(&project, &batch).await?.into()))
}

async fn covers(State(api): ApiState, request: Request) -> Answer<StatusCode> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::Progress).await?;
    let report = call.read(body, REPORT_LIMIT, CoverReport::from_json).await?;
    let key = call.run_key()?;
    let project = call.project().await?;
    api.runs.reports().covers(&project, key, &report).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn admission(State(api): ApiState, request: Request) -> Answer<Json<AdmissionAnswer>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::Progress).await?;
    let question = call.read(body, REPORT_LIMIT, AdmissionRequest::from_json).await?;
    let project = call.project().await?;
    Ok(Json(api.runs.budget_stop(&project, &question.labels).await?.into()))
}

async fn session_usage(State(api): ApiState, request: Request) -> Answer<Json<UsageReceipt>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::WorkerRuns).await?;
    let report = call.read(body, REPORT_LIMIT, |body| Deferred::new(SessionUsage::from_json(body))).await?;
    let session = call.path_value("sessionId", Fault::InvalidSessionId)?;
    let report = report.into_result()?;
    let project = call.project().await?;
    Ok(Json(api.runs.reports().session_usage(&project, session, &report).await?))
}

async fn pin(State(api): ApiState, request: Request) -> Answer<Json<PinnedVariant>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::WorkerRuns).await?;
    let offer = call.read(body, REPORT_LIMIT, |body| Deferred::new(PinRequest::from_json(body))).await?;
    let card = call.path_value("cardId", Fault::InvalidCardId)?;
    let experiment = call.path_value("experiment", Fault::InvalidExperiment)?;
    let offer = offer.into_result()?;
    let project = call.project().await?;
    Ok(Json(api.runs.reports().resolve_pin(&project, &experiment, card, &offer).await?))
}

async fn inventory(State(api): ApiState, request: Request) -> Answer<StatusCode> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::WorkerRuns).await?;
    let bridge = call.path_id("bridgeId")?;
    let inventory = call.read(body, REPORT_LIMIT, Inventory::from_json).await?;
    let projects = api.reportable_projects(&call.grant).await?;
    api.runs.bridges().inventory(call.grant.person(), bridge, &inventory, &projects.in_reach).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn heartbeat(State(api): ApiState, request: Request) -> Answer<Json<HeartbeatAnswer>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::Heartbeats).await?;
    let bridge = call.path_id("bridgeId")?;
    let mut heartbeat = call.read(body, HEARTBEAT_LIMIT, Heartbeat::from_json).await?;
    let projects = api.reportable_projects(&call.grant).await?;
    heartbeat.out_of_reach = projects.out_of_reach;
    Ok(Json(api.runs.bridges().heartbeat(call.grant.person(), bridge, &heartbeat, &projects.in_reach).await?))
}

async fn command_answer(State(api): ApiState, request: Request) -> Answer<Json<CommandReceipt>> {
    let (mut call, body) = BridgeCall::begin(&api, request, Quota::WorkerRuns).await?;
    let bridge = call.path_id("bridgeId")?;
    let command_id = call.path_id("commandId")?;
    let answer = call.read(body, REPORT_LIMIT, CommandAnswer::from_json).await?;

    let command = api.runs.bridges().command(call.grant.person(), bridge, command_id).await?;
    if !call.grant.reaches(command.project) {
        return Err(Error::CommandNotFound.into());
    }
    let command = api.runs.bridges().answer_command(call.grant.person(), bridge, command_id, &answer).await?;
    Ok(Json(command.into()))
}

/// Lists the card holds. This route is served also while agent push is off.
async fn card_holds(State(api): ApiState, request: Request) -> Answer<Json<HoldList>> {
    let (head, _) = request.into_parts();
    let grant = api.authorize(&head.headers, Scope::Agent).await?;
    api.check_rate_limit(&grant, Quota::CardHolds).await?;
    let projects = api.reportable_projects(&grant).await?;
    Ok(Json(api.runs.bridges().card_holds(&projects.in_reach).await?.into()))
}

fn receipt_response(receipt: Receipt) -> (StatusCode, Json<Receipt>) {
    let status = if receipt.is_new { StatusCode::CREATED } else { StatusCode::OK };
    (status, Json(receipt))
}

/// A state report that has passed its checks, with the run that it is about.
struct StateCall<'a> {
    project: Project,
    key: RunKey,
    report: StateReport,
    /// The call holds the memory for `report`.
    _call: BridgeCall<'a>,
}

impl<'a> StateCall<'a> {
    async fn read(api: &'a Api, grant: Grant, request: Request) -> Answer<Self> {
        let (mut call, body) = BridgeCall::with_grant(api, grant, request).await?;
        let report = call.read(body, REPORT_LIMIT, StateReport::from_json).await?;
        let key = call.run_key()?;
        let project = call.project().await?;
        Ok(Self { project, key, report, _call: call })
    }

    /// Reads the report of a token that is over its limit of reports.
    ///
    /// A wrapper whose start was accepted may still report its end, or its run would be timed out. That report counts
    /// against the limit of progress. Every other request is answered with `refusal`, whatever else is wrong with it.
    async fn read_over_limit(api: &'a Api, grant: Grant, request: Request, refusal: ApiError) -> Answer<Self> {
        if api.check_rate_limit(&grant, Quota::Progress).await.is_err() {
            return Err(refusal);
        }
        let Ok(state) = Self::read(api, grant, request).await else { return Err(refusal) };
        if !api.runs.reports().ends_wrapped_run(&state.project, state.key, &state.report).await? {
            return Err(refusal);
        }
        Ok(state)
    }
}

/// A parsed body whose coded fault, if it has one, is answered only after the faults of the path.
enum Deferred<T> {
    Valid(T),
    Faulty(Fault),
}

impl<T> Deferred<T> {
    /// Holds back a coded fault. Any other error of the body is passed on at once.
    fn new(parsed: Result<T, ReportError>) -> Result<Self, ReportError> {
        match parsed {
            Ok(value) => Ok(Self::Valid(value)),
            Err(ReportError::Fault(fault)) => Ok(Self::Faulty(fault)),
            Err(error) => Err(error),
        }
    }

    fn into_result(self) -> Result<T, Fault> {
        match self {
            Self::Valid(value) => Ok(value),
            Self::Faulty(fault) => Err(fault),
        }
    }
}
