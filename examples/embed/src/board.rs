//! The host's own feature, a board of cards, and the places where it meets the runs.

use std::{collections::HashMap, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    routing::{post, put},
};
use loupe_runs::{
    Project,
    insight::{Board, CardOutcome},
    record::{Event, EventBody},
    value::SubjectId,
};
use loupe_runs_http::{ApiError, HostError, Role, async_trait};
use serde::Deserialize;
use sqlx::PgPool;
use uuid::Uuid;

use crate::App;

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/boards/{project}/cards", post(add_card))
        .route("/boards/{project}/cards/{card}", put(move_card))
}

/// The project that `handle` names, if the caller manages it. The host guards its own routes with the library's lookups.
async fn managed_project(app: &App, headers: &HeaderMap, handle: &str) -> Result<Project, ApiError> {
    let grant = app.api.authorize(headers, "board").await?;
    app.api.project(&grant, handle, Role::Manager).await
}

async fn add_card(
    State(app): State<App>,
    Path(handle): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Uuid>, ApiError> {
    let project = managed_project(&app, &headers, &handle).await?;
    let card = sqlx::query_scalar("INSERT INTO cards (project) VALUES ($1) RETURNING id")
        .bind(project.id.to_uuid())
        .fetch_one(&app.pool)
        .await
        .map_err(HostError::from)?;
    Ok(Json(card))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Lane {
    Doing,
    Merged,
    Dropped,
}

async fn move_card(
    State(app): State<App>,
    Path((handle, card)): Path<(String, Uuid)>,
    headers: HeaderMap,
    Json(lane): Json<Lane>,
) -> Result<StatusCode, ApiError> {
    let project = managed_project(&app, &headers, &handle).await?;
    let lane = match lane {
        Lane::Doing => "doing",
        Lane::Merged => "merged",
        Lane::Dropped => "dropped",
    };
    let moved = sqlx::query("UPDATE cards SET lane = $1, moved_at = now() WHERE id = $2 AND project = $3")
        .bind(lane)
        .bind(card)
        .bind(project.id.to_uuid())
        .execute(&app.pool)
        .await
        .map_err(HostError::from)?;
    if moved.rows_affected() == 0 {
        return Err(ApiError::problem(StatusCode::NOT_FOUND, "the board has no such card"));
    }
    // This is a commit of its own. If it fails the client gets a 503, and both steps are safe to repeat.
    app.runs.close_interactive_of_card(&project, card.into()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Notes each fix in a table, where a real host would comment on the card's pull request.
///
/// An error keeps the event for the next pass.
pub(crate) async fn on_event(pool: PgPool, event: Event) -> sqlx::Result<()> {
    if let EventBody::FixOpened { run, card, .. } = event.body {
        sqlx::query(
            "INSERT INTO fix_comments SELECT $1, id, $2 FROM cards WHERE id = $3 AND project = $4 ON CONFLICT DO NOTHING",
        )
        .bind(event.id.to_uuid())
        .bind(format!("An agent is fixing this, in the run {run}."))
        .bind(card.to_uuid())
        .bind(event.project.to_uuid())
        .execute(&pool)
        .await?;
    }
    Ok(())
}

/// Tells experiments what became of their cards.
pub(crate) struct Cards(pub(crate) PgPool);

#[async_trait]
impl Board for Cards {
    async fn outcomes(
        &self,
        project: &Project,
        cards: &[SubjectId],
    ) -> Result<HashMap<SubjectId, CardOutcome>, HostError> {
        let cards: Vec<_> = cards.iter().map(|card| card.to_uuid()).collect();
        let rows: Vec<(Uuid, bool, i32, i64)> = sqlx::query_as(
            "SELECT id, lane = 'merged', (SELECT count(*)::int FROM fix_comments WHERE card = id),
                extract(epoch FROM moved_at - created_at)::bigint
            FROM cards WHERE project = $1 AND id = ANY ($2) AND lane <> 'doing'",
        )
        .bind(project.id.to_uuid())
        .bind(cards)
        .fetch_all(&self.0)
        .await?;

        let mut outcomes = HashMap::new();
        for (card, is_merged, fix_rounds, seconds_open) in rows {
            let mut outcome = CardOutcome::default().merged(false).fix_rounds(fix_rounds.unsigned_abs());
            if is_merged {
                outcome = outcome.merged_after(Duration::from_secs(seconds_open.unsigned_abs()));
            }
            outcomes.insert(card.into(), outcome);
        }
        Ok(outcomes)
    }
}
