//! What the buttons do. [`admit`](super::visit::admit) has checked the person and the CSRF token by now.

use axum::{
    Router,
    response::{IntoResponse, Redirect, Response},
    routing::post,
};
use loupe_runs::{
    Error,
    record::{Actor, Control, HoldRequest},
    value::{BridgeId, RunId},
};

use super::{
    Failure, Visit, cookies,
    notice::{Deed, Notice},
};

/// What a person can do with a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Ask(Control),
    Cancel,
    Close,
    Dismiss,
}

impl Action {
    /// The last segment of its path.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Ask(control) => control.as_str(),
            Self::Cancel => "cancel-command",
            Self::Close => "close",
            Self::Dismiss => "dismiss",
        }
    }

    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Ask(Control::Stop) => "Stop",
            Self::Ask(Control::Resume) => "Resume",
            Self::Ask(Control::Rerun) => "Run again",
            Self::Ask(other) => other.as_str(),
            Self::Cancel => "Cancel request",
            Self::Close => "Close session",
            Self::Dismiss => "Dismiss",
        }
    }

    pub(super) fn class(self) -> &'static str {
        if matches!(self, Self::Ask(Control::Stop) | Self::Close) { "danger" } else { "" }
    }
}

pub(super) fn routes() -> Router {
    let others = Router::new()
        .route("/worker-runs/{run}/delete", post(delete_run))
        .route("/budgets/remove", post(remove_budget))
        .route("/jobs/remove", post(remove_job))
        .route("/worker-runs/card/{card}/pause", post(|visit| hold_card(visit, true)))
        .route("/worker-runs/card/{card}/release", post(|visit| hold_card(visit, false)))
        .route("/agents/{bridge}/pause", post(|visit| pause_bridge(visit, true)))
        .route("/agents/{bridge}/unpause", post(|visit| pause_bridge(visit, false)));
    let actions = Control::ALL.iter().copied().map(Action::Ask).chain([Action::Cancel, Action::Close, Action::Dismiss]);
    actions.fold(others, |router, action| {
        router.route(&format!("/worker-runs/{{run}}/{}", action.name()), post(move |visit| steer_run(visit, action)))
    })
}

async fn steer_run(visit: Visit, action: Action) -> Result<Response, Failure> {
    let (runs, project, id) = (&visit.api.runs, &visit.project, visit.segment::<RunId>("run")?);
    let target = if visit.field("from").is_some_and(|from| from == "card") {
        format!("worker-runs/card/{}", runs.run(project, id).await?.subject.id())
    } else if let Some(page) = visit.referring_page().filter(|_| action == Action::Dismiss) {
        page
    } else {
        format!("worker-runs?search={id}")
    };
    let result = match action {
        Action::Ask(control) => runs.control(project, id, control).await.map(drop),
        Action::Cancel => runs.cancel_command(project, id).await.map(drop),
        Action::Close => runs.controls().close_interactive(project, id).await.map(drop),
        Action::Dismiss => runs.dismiss(project, id).await,
    };
    let deed = match action {
        Action::Close => Some(Deed::SessionClosed),
        Action::Dismiss => Some(Deed::RunDismissed),
        Action::Ask(_) | Action::Cancel => None,
    };
    lead_to(&visit, &target, result.map(|()| deed))
}

async fn delete_run(visit: Visit) -> Result<Response, Failure> {
    let deleted = match visit.api.runs.delete_run(&visit.project, visit.segment::<RunId>("run")?).await {
        // A second click has found it gone.
        Err(Error::RunNotFound) => Ok(()),
        other => other,
    };
    lead_to(&visit, "worker-runs", deleted.map(|()| Some(Deed::RunDeleted)))
}

async fn remove_budget(visit: Visit) -> Result<Response, Failure> {
    let name = visit.field("name").and_then(|name| name.parse().ok()).ok_or(Failure::NotFound)?;
    let removed = match visit.api.runs.remove_budget(&visit.project, &name).await {
        Err(Error::BudgetNotFound) => Ok(()),
        other => other,
    };
    lead_to(&visit, "budgets", removed.map(|()| Some(Deed::BudgetRemoved)))
}

async fn remove_job(visit: Visit) -> Result<Response, Failure> {
    let name = visit.field("name").and_then(|name| name.parse().ok()).ok_or(Failure::NotFound)?;
    let removed = match visit.api.runs.jobs().remove(&visit.project, &name).await {
        Err(Error::JobNotFound) => Ok(()),
        other => other,
    };
    lead_to(&visit, "jobs", removed.map(|()| Some(Deed::JobRemoved)))
}

async fn hold_card(visit: Visit, held: bool) -> Result<Response, Failure> {
    let (runs, project, card) = (&visit.api.runs, &visit.project, visit.segment("card")?);
    let result = if held {
        runs.hold_card(project, card, HoldRequest::new(visit.person.account(), Actor::Human)).await
    } else {
        runs.release_card(project, card, Actor::Human).await
    };
    lead_to(&visit, &format!("worker-runs/card/{card}"), result.map(|_| None))
}

async fn pause_bridge(visit: Visit, paused: bool) -> Result<Response, Failure> {
    let bridge: BridgeId = visit.segment("bridge")?;
    let (runs, project) = (&visit.api.runs, &visit.project);
    let result =
        if paused { runs.pause_bridge(project, bridge).await } else { runs.unpause_bridge(project, bridge).await };
    lead_to(&visit, &format!("agents#agent-connection-{bridge}"), result.map(|()| None))
}

/// `target` is below the project's pages.
pub(super) fn lead_to(visit: &Visit, target: &str, result: Result<Option<Deed>, Error>) -> Result<Response, Failure> {
    let notice = match result {
        Ok(deed) => deed.map(Notice::Done),
        Err(Error::Refused(refusal)) => Some(Notice::Refused(refusal)),
        Err(error) => return Err(error.into()),
    };
    let carried = notice.map(|notice| cookies::carry(Some(notice), &visit.base));
    Ok((carried, Redirect::to(&format!("{}/{target}", visit.base))).into_response())
}
