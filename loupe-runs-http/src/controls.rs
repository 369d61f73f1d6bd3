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
    report::Violations,
    value::{InvalidValue, RunId},
};

use crate::{
    Api, ApiError, Grant, Role, Scope,
    body::Unread,
    bridge::call::{Quota, count},
    params::Segments,
    reads::run_id,
    room::KIB,
};

const SETTING_LIMIT: usize = 64 * KIB;

impl Api {
    /// The routes below `/api/projects/{handle}` that stop, resume, rerun, dismiss and delete a run, and that set and
    /// remove a budget and the schedule of a job.
    ///
    /// They need the scope `control` and at least [`Role::Manager`], but for a member's own runs and jobs. They have no rate
    /// limit. The scope `agent` sets a schedule too, so that a wrapper can, and that counts against its limit of progress.
    pub fn control_routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let mut routes = Router::new()
            .route("/worker-runs/{runId}", delete(delete_run))
            .route("/worker-runs/{runId}/cancel-command", post(cancel_command))
            .route("/worker-runs/{runId}/dismiss", post(dismiss))
            .route("/budgets/{name}", put(set_budget).delete(remove_budget))
            .route("/jobs/{name}", put(expect_job).delete(remove_job));
        for &control in Control::ALL {
            routes = routes.route(&format!("/worker-runs/{{runId}}/{control}"), post(move |order| ask(order, control)));
        }
        Router::new().nest("/api/projects/{handle}", routes).with_state(Arc::new(self.clone()))
    }
}

async fn ask(order: Order, control: Control) -> Result<Json<RunDetail>, ApiError> {
    let run = order.run().await?;
    order.api.runs.control(&order.project, run, control).await?;
    order.shown(run).await
}

async fn cancel_command(order: Order) -> Result<Json<RunDetail>, ApiError> {
    let run = order.run().await?;
    order.api.runs.cancel_command(&order.project, run).await?;
    order.shown(run).await
}

async fn dismiss(order: Order) -> Result<Json<RunDetail>, ApiError> {
    let run = order.run().await?;
    order.api.runs.dismiss(&order.project, run).await?;
    order.shown(run).await
}

async fn delete_run(order: Order) -> Result<StatusCode, ApiError> {
    order.api.runs.delete_run(&order.project, run_id(order.path.get("runId"))?).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn set_budget(
    State(api): State<Arc<Api>>,
    order: Order,
    request: Request,
) -> Result<Json<BudgetStatus>, ApiError> {
    if !order.project.may_manage() {
        return Err(Error::Forbidden.into());
    }
    let (head, body) = request.into_parts();
    let body = Unread::new(&head.headers, body);
    let (budget, _room) = body.parse(SETTING_LIMIT, (&api.room, &order.grant.token_id), Budget::from_json).await?;
    let name = name_in(&order.path)?;
    Ok(Json(api.runs.set_budget(&order.project, name, budget).await?))
}

async fn remove_budget(order: Order) -> Result<StatusCode, ApiError> {
    let name = order.path.get("name").parse().map_err(|_| Error::BudgetNotFound)?;
    order.api.runs.remove_budget(&order.project, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn expect_job(State(api): State<Arc<Api>>, request: Request) -> Result<Json<JobStatus>, ApiError> {
    let (mut head, body) = request.into_parts();
    let grant = api.grant(&head.headers).await?;
    let path = Segments::of(&mut head).await?;
    let project = if grant.allows(Scope::Control) {
        api.project(&grant, path.get("handle"), Role::Member).await?
    } else if grant.allows(Scope::Agent) {
        count(&api, &grant, Quota::Progress).await?;
        api.project_to_report_to(&grant, path.get("handle")).await?
    } else {
        return Err(ApiError::insufficient_scope());
    };
    if !project.may_manage() && !project.may_report() {
        return Err(Error::Forbidden.into());
    }
    let body = Unread::new(&head.headers, body);
    let (schedule, _room) = body.parse(SETTING_LIMIT, (&api.room, &grant.token_id), Schedule::from_json).await?;
    let status = if grant.allows(Scope::Control) {
        api.runs.jobs().expect(&project, name_in(&path)?, schedule).await?
    } else {
        api.runs.jobs().declare(&project, name_in(&path)?, schedule).await?
    };
    Ok(Json(if grant.allows(Scope::Read) { status } else { status.without_runs() }))
}

async fn remove_job(order: Order) -> Result<StatusCode, ApiError> {
    let name = order.path.get("name").parse().map_err(|_| Error::JobNotFound)?;
    order.api.runs.jobs().remove(&order.project, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn name_in<T: FromStr<Err = InvalidValue>>(path: &Segments) -> Result<T, Violations> {
    path.get("name").parse().map_err(|rule| {
        let mut violations = Violations::default();
        violations.add("name", rule);
        violations
    })
}

/// A request whose token may control the project in its path.
struct Order {
    api: Arc<Api>,
    grant: Grant,
    project: Project,
    path: Segments,
}

impl Order {
    async fn run(&self) -> Result<RunId, Error> {
        Ok(self.api.runs.run(&self.project, run_id(self.path.get("runId"))?).await?.id)
    }

    async fn shown(&self, run: RunId) -> Result<Json<RunDetail>, ApiError> {
        Ok(Json(self.api.runs.run_detail(&self.project, run).await?))
    }
}

impl FromRequestParts<Arc<Api>> for Order {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, ApiError> {
        let grant = api.authorize(&request.headers, Scope::Control).await?;
        let path = Segments::of(request).await?;
        let project = api.project(&grant, path.get("handle"), Role::Member).await?;
        if !project.may_manage() && !project.may_report() {
            return Err(Error::Forbidden.into());
        }
        Ok(Self { api: Arc::clone(api), grant, project, path })
    }
}
