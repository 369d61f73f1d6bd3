//! The routes that a bridge calls. Each handler reads as the order of its checks.

pub(crate) mod call;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    http::StatusCode,
    response::IntoResponse,
    routing::{get, post, put},
};
use call::{Call, Quota, admit};
use loupe_runs::{
    answer::*,
    report::{
        AdmissionRequest, CommandAnswer, CoverReport, Fault, Heartbeat, ImportBatch, InteractiveReport, Inventory,
        OneTimeReport, OutputReport, PinRequest, ProgressReport, ReportError, RequestBatch, SessionUsage, StateReport,
    },
    value::RunKey,
};

use crate::{
    Api, ApiError, Role, Scope,
    body::{HEARTBEAT_LIMIT, IMPORT_LIMIT, OUTPUT_LIMIT, REPORT_LIMIT},
    params::Segments,
};

impl Api {
    /// The routes below `/api` that a bridge calls: its reports, progress, requests, output, imports, heartbeats, pins, answers,
    /// the card holds and a project's id. Each is also served below `/api/v1/bridge`, where Loupe's newer bridge calls it.
    ///
    /// They need the scope `agent`, and reach only the grant's projects that its account owns or is a member of. They set their own
    /// limits on a body's size and pace, and read no body before its token is checked.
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
type Shared = State<Arc<Api>>;

/// Heartbeats and inventories name a project by its id alone, and people know it by its slug. The header tells a bridge
/// whether this is still the store that it has sent its imports to.
async fn project(State(api): Shared, request: Request) -> Answer<impl IntoResponse> {
    let (mut head, _) = request.into_parts();
    let grant = api.grant(&head.headers).await?;
    let path = Segments::of(&mut head).await?;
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
    let store = api.runs.upkeep().store_id().await?.id;
    Ok(([("loupe-store", store.to_string())], Json(ProjectName::from(&project))))
}

/// A wrapper whose start was taken can report its end also over the rate limit. It would be timed out otherwise.
async fn state_report(State(api): Shared, request: Request) -> Answer<(StatusCode, Json<Receipt>)> {
    let (mut call, body, over_limit) = Call::admit_state(&api, request).await?;
    let read = async {
        let report = call.read(body, REPORT_LIMIT, StateReport::from_json).await?;
        let key: RunKey = call.segment("runId", Fault::InvalidRunId)?;
        Answer::Ok((call.project().await?, key, report))
    };
    let (project, key, report) = read.await.map_err(|error| over_limit.clone().unwrap_or(error))?;
    // These futures are large, and the router copies that of its handler several times.
    if let Some(refusal) = over_limit
        && !Box::pin(api.runs.reports().ends_wrapped_run(&project, key, &report)).await?
    {
        return Err(refusal);
    }
    Ok(receipt(Box::pin(api.runs.report_state(&project, key, &report)).await?))
}

async fn one_time_report(State(api): Shared, request: Request) -> Answer<(StatusCode, Json<Receipt>)> {
    let (mut call, body) = Call::admit(&api, request, Quota::WorkerRuns).await?;
    let report = call.read(body, REPORT_LIMIT, OneTimeReport::from_json).await?;
    Ok(receipt(api.runs.reports().one_time(&call.project().await?, &report).await?))
}

async fn interactive_run(State(api): Shared, request: Request) -> Answer<(StatusCode, Json<Receipt>)> {
    let (mut call, body) = Call::admit(&api, request, Quota::WorkerRuns).await?;
    let report = call.read(body, REPORT_LIMIT, InteractiveReport::from_json).await?;
    let session = call.segment("sessionId", Fault::InvalidSessionId)?;
    Ok(receipt(api.runs.reports().interactive(&call.project().await?, session, &report).await?))
}

async fn tool_calls(State(api): Shared, request: Request) -> Answer<Json<CallsReceipt>> {
    let (mut call, body) = Call::admit(&api, request, Quota::WorkerRuns).await?;
    let batch = call.read_tool_calls(body).await?;
    let key = call.segment("runId", Fault::InvalidRunId)?;
    Ok(Json(api.runs.reports().tool_calls(&call.project().await?, key, batch).await?))
}

async fn progress(State(api): Shared, request: Request) -> Answer<Json<ProgressAnswer>> {
    let (mut call, body) = Call::admit(&api, request, Quota::Progress).await?;
    let report = call.read(body, REPORT_LIMIT, ProgressReport::from_json).await?;
    let key = call.segment("runId", Fault::InvalidRunId)?;
    Ok(Json(api.runs.report_progress(&call.project().await?, key, &report).await?))
}

async fn requests(State(api): Shared, request: Request) -> Answer<Json<RequestsReceipt>> {
    let (mut call, body) = Call::admit(&api, request, Quota::Progress).await?;
    let batch = call.read(body, REPORT_LIMIT, RequestBatch::from_json).await?;
    let key = call.segment("runId", Fault::InvalidRunId)?;
    Ok(Json(api.runs.reports().requests(&call.project().await?, key, &batch).await?))
}

async fn output(State(api): Shared, request: Request) -> Answer<Json<OutputReceipt>> {
    let (mut call, body) = Call::admit(&api, request, Quota::Progress).await?;
    let report = call.read(body, OUTPUT_LIMIT, OutputReport::from_json).await?;
    let key = call.segment("runId", Fault::InvalidRunId)?;
    Ok(Json(api.runs.report_output(&call.project().await?, key, &report).await?))
}

async fn import(State(api): Shared, request: Request) -> Answer<Json<ImportAnswer>> {
    let (mut call, body) = Call::admit(&api, request, Quota::WorkerRuns).await?;
    let batch = call.read(body, IMPORT_LIMIT, ImportBatch::from_json).await?;
    Ok(Json(api.runs.reports().import(&call.project().await?, &batch).await?.into()))
}

async fn covers(State(api): Shared, request: Request) -> Answer<StatusCode> {
    let (mut call, body) = Call::admit(&api, request, Quota::Progress).await?;
    let report = call.read(body, REPORT_LIMIT, CoverReport::from_json).await?;
    let key = call.segment("runId", Fault::InvalidRunId)?;
    api.runs.reports().covers(&call.project().await?, key, &report).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn admission(State(api): Shared, request: Request) -> Answer<Json<AdmissionAnswer>> {
    let (mut call, body) = Call::admit(&api, request, Quota::Progress).await?;
    let asked = call.read(body, REPORT_LIMIT, AdmissionRequest::from_json).await?;
    Ok(Json(api.runs.budget_stop(&call.project().await?, &asked.labels).await?.into()))
}

async fn session_usage(State(api): Shared, request: Request) -> Answer<Json<UsageReceipt>> {
    let (mut call, body) = Call::admit(&api, request, Quota::WorkerRuns).await?;
    let report = call.read(body, REPORT_LIMIT, |body| fault_deferred(SessionUsage::from_json(body))).await?;
    let session = call.segment("sessionId", Fault::InvalidSessionId)?;
    let report = report?;
    Ok(Json(api.runs.reports().session_usage(&call.project().await?, session, &report).await?))
}

async fn pin(State(api): Shared, request: Request) -> Answer<Json<PinnedVariant>> {
    let (mut call, body) = Call::admit(&api, request, Quota::WorkerRuns).await?;
    let offer = call.read(body, REPORT_LIMIT, |body| fault_deferred(PinRequest::from_json(body))).await?;
    let card = call.segment("cardId", Fault::InvalidCardId)?;
    let experiment = call.segment("experiment", Fault::InvalidExperiment)?;
    let offer = offer?;
    Ok(Json(api.runs.reports().resolve_pin(&call.project().await?, &experiment, card, &offer).await?))
}

async fn inventory(State(api): Shared, request: Request) -> Answer<StatusCode> {
    let (mut call, body) = Call::admit(&api, request, Quota::WorkerRuns).await?;
    let bridge = call.id("bridgeId")?;
    let inventory = call.read(body, REPORT_LIMIT, Inventory::from_json).await?;
    let reach = api.reported_to_by(&call.grant).await?;
    api.runs.bridges().inventory(call.grant.person(), bridge, &inventory, &reach.within).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn heartbeat(State(api): Shared, request: Request) -> Answer<Json<HeartbeatAnswer>> {
    let (mut call, body) = Call::admit(&api, request, Quota::Heartbeats).await?;
    let bridge = call.id("bridgeId")?;
    let mut beat = call.read(body, HEARTBEAT_LIMIT, Heartbeat::from_json).await?;
    let reach = api.reported_to_by(&call.grant).await?;
    beat.out_of_reach = reach.beyond;
    Ok(Json(api.runs.bridges().heartbeat(call.grant.person(), bridge, &beat, &reach.within).await?))
}

async fn command_answer(State(api): Shared, request: Request) -> Answer<Json<CommandReceipt>> {
    let (mut call, body) = Call::admit(&api, request, Quota::WorkerRuns).await?;
    let (bridge, command) = (call.id("bridgeId")?, call.id("commandId")?);
    let answer = call.read(body, REPORT_LIMIT, CommandAnswer::from_json).await?;
    if !call.grant.reaches(api.runs.bridges().command(call.grant.person(), bridge, command).await?.project) {
        return Err(loupe_runs::Error::CommandNotFound.into());
    }
    Ok(Json(api.runs.bridges().answer_command(call.grant.person(), bridge, command, &answer).await?.into()))
}

async fn card_holds(State(api): Shared, request: Request) -> Answer<Json<HoldList>> {
    let grant = admit(&api, &request.into_parts().0.headers, Quota::CardHolds).await?;
    Ok(Json(api.runs.bridges().card_holds(&api.reported_to_by(&grant).await?.within).await?.into()))
}

fn receipt(receipt: Receipt) -> (StatusCode, Json<Receipt>) {
    (if receipt.is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(receipt))
}

/// A coded fault of the body is answered only after those of the path.
fn fault_deferred<T>(parsed: Result<T, ReportError>) -> Result<Result<T, Fault>, ReportError> {
    match parsed {
        Err(ReportError::Fault(fault)) => Ok(Err(fault)),
        other => other.map(Ok),
    }
}
