//! The operating routes, which need the scope `admin`. For `/metrics`, the scope `metrics` is enough.

pub(super) mod flags;

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Body,
    extract::{FromRequestParts, Path, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::IntoResponse,
    routing::{delete, get, post, put},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use loupe_runs::{store, value::AccountId};
use loupe_runs_http::{ApiError, HostError};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use crate::{app::App, export, monitoring::metrics, task::Task};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/admin/tasks/{task}", post(run_task))
        .route("/admin/feature-flags", put(flags::put))
        .route("/admin/backup", get(backup))
        .route("/admin/accounts/{id}/export", get(export_account))
        .route("/admin/accounts/{id}", delete(delete_account))
        .route("/admin/projects/{id}", delete(delete_project))
        .route("/metrics", get(scrape_metrics))
}

/// A request whose token has the scope `admin`.
struct Admin(Arc<App>);

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        app.api.authorize(&request.headers, "admin").await?;
        Ok(Self(Arc::clone(app)))
    }
}

async fn run_task(Admin(app): Admin, Path(name): Path<String>) -> Result<Json<Value>, ApiError> {
    let task = Task::from_name(&name).ok_or_else(|| not_found("there is no such task"))?;
    // The task is spawned, so that a long one outlives a proxy that gives up on the answer.
    let outcome = tokio::spawn(async move { task.run(&app, |_| ()).await }).await.map_err(HostError::from)?;
    let count = outcome?;
    Ok(Json(json!({ "count": count })))
}

async fn export_account(Admin(app): Admin, Path(id): Path<String>) -> Result<impl IntoResponse, ApiError> {
    let account = listed_account(&app, &id)?;
    if app.runs.upkeep().is_account_deleted(account).await? {
        return Err(not_found("the account was deleted"));
    }
    let disposition = format!("attachment; filename=\"loupe-runs-{account}.zip\"");
    let headers = [(header::CONTENT_TYPE, "application/zip".to_owned()), (header::CONTENT_DISPOSITION, disposition)];
    let permit = download_permit(&app)?;
    Ok((headers, export::body(app.export(account).await?, permit)))
}

/// Streams a backup. If the store fails midway, the body breaks off, and what has arrived does not restore.
async fn backup(Admin(app): Admin) -> Result<impl IntoResponse, ApiError> {
    let permit = download_permit(&app)?;
    let began = app.runs.now();
    let chunks = store::backup(&*app.store).await.map_err(loupe_runs::Error::from)?;
    // An error ends the body before this step, so only a whole backup is recorded.
    let end = stream::once(async move {
        drop(permit);
        metrics::record_backup(began);
        Ok(Vec::new())
    });
    let chunks = chunks.inspect_err(|cause| tracing::error!(%cause, "a backup broke off")).chain(end);

    let disposition = format!("attachment; filename=\"loupe-runs-{:.10}.backup\"", began.to_string());
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CACHE_CONTROL, "no-store".to_owned()),
    ];
    Ok((headers, Body::from_stream(chunks)))
}

/// Also takes an id that the config no longer lists, since the project's data may still be in the store.
async fn delete_project(Admin(app): Admin, Path(id): Path<String>) -> Result<StatusCode, ApiError> {
    let project = id.parse().map_err(|_| not_found("the project's id is not a uuid"))?;
    app.runs.delete_project(project).await?;
    tracing::info!(%project, "project deleted");
    Ok(StatusCode::NO_CONTENT)
}

async fn delete_account(Admin(app): Admin, Path(id): Path<String>) -> Result<StatusCode, ApiError> {
    let account = listed_account(&app, &id)?;
    let owned: Vec<_> = app.projects_of(account).await?.iter().map(|project| project.id).collect();
    app.runs.delete_account(account, &owned).await?;
    tracing::info!(%account, "account deleted");
    Ok(StatusCode::NO_CONTENT)
}

async fn scrape_metrics(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<impl IntoResponse, ApiError> {
    if app.api.authorize(&headers, "metrics").await.is_err() {
        app.api.authorize(&headers, "admin").await?;
    }
    let text = metrics::render(&app.runs, &app.config()).await;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

fn download_permit(app: &App) -> Result<OwnedSemaphorePermit, ApiError> {
    Arc::clone(&app.download_permits)
        .try_acquire_owned()
        .map_err(|_| ApiError::unavailable("two exports or backups are under way; ask again when one has ended"))
}

/// The account with this id, if the config lists it. A mistyped id must not pass for an account with no data.
fn listed_account(app: &App, id: &str) -> Result<AccountId, ApiError> {
    match id.parse() {
        Ok(account) if app.config().account_by_id(account).is_some() => Ok(account),
        _ => Err(not_found("the config lists no such account")),
    }
}

fn not_found(detail: &str) -> ApiError {
    ApiError::problem(StatusCode::NOT_FOUND, detail)
}
