//! The JSON routes with which people steer runs, set budgets and expect jobs.

use std::{str::FromStr, sync::Arc};

use axum::{
    Json, Router,
    extract::{FromRequestParts, Request, State},
    http::{StatusCode, request::Parts},
    routing::{delete, post, put},
};
use loupe_runs::{
    Error, Project,
    answer::RunDetail,
    insight::JobStatus,
    record::{Budget, BudgetStatus, Control, Schedule},
    value::{InvalidValue, RunId},
};

use crate::{
    Api, ApiError, Grant, Role, Scope,
    memory::KIB,
    rate_limit::Quota,
    request::{PathParams, body::JsonBody, parse_run_ref},
};

/// The most bytes that the body of a budget or a schedule may have.
const BODY_LIMIT: usize = 64 * KIB;

impl Api {
    /// The routes below `/api/projects/{handle}` that stop, resume, rerun, dismiss and delete a run, and that set and
    /// remove a budget and the schedule of a job.
    ///
    /// They need the scope `control` and at least [`Role::Manager`], except that members may control their own runs and
    /// jobs. They have no rate limit. So that a wrapper can set a schedule, the scope `agent` may do that too, which
    /// counts against the token's rate limit of progress.
    pub fn control_routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let mut routes = Router::new()
            .route("/worker-runs/{runId}", delete(delete_run))
            .route("/worker-runs/{runId}/cancel-command", post(cancel_command))
            .route("/worker-runs/{runId}/dismiss", post(dismiss))
            .route("/budgets/{name}", put(set_budget).delete(remove_budget))
            .route("/jobs/{name}", put(expect_job).delete(remove_job));
        for &control in Control::ALL {
            let path = format!("/worker-runs/{{runId}}/{control}");
            routes = routes.route(&path, post(move |call| control_run(call, control)));
        }
        Router::new().nest("/api/projects/{handle}", routes).with_state(Arc::new(self.clone()))
    }
}

async fn control_run(call: ControlCall, control: Control) -> Result<Json<RunDetail>, ApiError> {
    let run = call.run_id().await?;
    call.api.runs.control(&call.project, run, control).await?;
    call.run_detail(run).await
}

async fn cancel_command(call: ControlCall) -> Result<Json<RunDetail>, ApiError> {
    let run = call.run_id().await?;
    call.api.runs.cancel_command(&call.project, run).await?;
    call.run_detail(run).await
}

async fn dismiss(call: ControlCall) -> Result<Json<RunDetail>, ApiError> {
    let run = call.run_id().await?;
    call.api.runs.dismiss(&call.project, run).await?;
    call.run_detail(run).await
}

async fn delete_run(call: ControlCall) -> Result<StatusCode, ApiError> {
    let run = parse_run_ref(call.path.get("runId"))?;
    call.api.runs.delete_run(&call.project, run).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn set_budget(call: ControlCall, request: Request) -> Result<Json<BudgetStatus>, ApiError> {
    if !call.project.may_manage() {
        return Err(Error::Forbidden.into());
    }
    let (head, body) = request.into_parts();
    let body = JsonBody::new(&head.headers, body);
    let (budget, _reservation) =
        body.parse(BODY_LIMIT, &call.api.memory, &call.grant.token_id, Budget::from_json).await?;
    let name = parse_name(&call.path)?;
    Ok(Json(call.api.runs.set_budget(&call.project, name, budget).await?))
}

async fn remove_budget(call: ControlCall) -> Result<StatusCode, ApiError> {
    let name = call.path.get("name").parse().map_err(|_| Error::BudgetNotFound)?;
    call.api.runs.remove_budget(&call.project, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Sets a job's schedule, for a person with the scope `control` or for a wrapper with the scope `agent`.
async fn expect_job(State(api): State<Arc<Api>>, request: Request) -> Result<Json<JobStatus>, ApiError> {
    let (mut head, body) = request.into_parts();
    let grant = api.authenticate(&head.headers).await?;
    let path = PathParams::of(&mut head).await?;

    let project = if grant.allows(Scope::Control) {
        api.project(&grant, path.get("handle"), Role::Member).await?
    } else if grant.allows(Scope::Agent) {
        api.check_rate_limit(&grant, Quota::Progress).await?;
        api.project_to_report_to(&grant, path.get("handle")).await?
    } else {
        return Err(ApiError::insufficient_scope());
    };
    ensure_may_control(&project)?;

    let body = JsonBody::new(&head.headers, body);
    let (schedule, _reservation) = body.parse(BODY_LIMIT, &api.memory, &grant.token_id, Schedule::from_json).await?;
    let name = parse_name(&path)?;

    let mut status = if grant.allows(Scope::Control) {
        api.runs.jobs().expect(&project, name, schedule).await?
    } else {
        api.runs.jobs().declare(&project, name, schedule).await?
    };
    if !grant.allows(Scope::Read) {
        status = status.without_runs();
    }
    Ok(Json(status))
}

async fn remove_job(call: ControlCall) -> Result<StatusCode, ApiError> {
    let name = call.path.get("name").parse().map_err(|_| Error::JobNotFound)?;
    call.api.runs.jobs().remove(&call.project, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A request whose token may control something in the project of its path.
struct ControlCall {
    api: Arc<Api>,
    grant: Grant,
    project: Project,
    path: PathParams,
}

impl ControlCall {
    /// The id of the run that the path names, by its id or by its key.
    async fn run_id(&self) -> Result<RunId, Error> {
        let run = parse_run_ref(self.path.get("runId"))?;
        Ok(self.api.runs.run(&self.project, run).await?.id)
    }

    async fn run_detail(&self, run: RunId) -> Result<Json<RunDetail>, ApiError> {
        Ok(Json(self.api.runs.run_detail(&self.project, run).await?))
    }
}

impl FromRequestParts<Arc<Api>> for ControlCall {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, ApiError> {
        let grant = api.authorize(&request.headers, Scope::Control).await?;
        let path = PathParams::of(request).await?;
        let project = api.project(&grant, path.get("handle"), Role::Member).await?;
        ensure_may_control(&project)?;
        Ok(Self { api: Arc::clone(api), grant, project, path })
    }
}

/// Refuses a caller who may only view the project. Whether a member owns a run or a job is for the service to check.
fn ensure_may_control(project: &Project) -> Result<(), Error> {
    if project.may_control_any() { Ok(()) } else { Err(Error::Forbidden) }
}

/// The name of the budget or the job in the path.
fn parse_name<T: FromStr<Err = InvalidValue>>(path: &PathParams) -> Result<T, ApiError> {
    path.get("name").parse().map_err(|rule| ApiError::invalid_parameter("name", rule))
}
