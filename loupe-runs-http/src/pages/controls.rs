//! What the buttons do. The [guard](super::visit::guard) has checked the person and the CSRF token by now.

use std::str::FromStr;

use axum::{Router, response::Response, routing::post};
use loupe_runs::{
    Error,
    record::{Actor, Control, HoldRequest},
    value::{BridgeId, RunId, SubjectId},
};

use super::{
    failure::Failure,
    visit::{Confirmation, Visit},
};

/// What a person can do with a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    /// Asks the run's bridge to stop, resume or rerun it.
    Control(Control),
    CancelCommand,
    /// Closes an interactive session.
    Close,
    Dismiss,
}

impl Action {
    /// The last segment of the action's path.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Control(control) => control.as_str(),
            Self::CancelCommand => "cancel-command",
            Self::Close => "close",
            Self::Dismiss => "dismiss",
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Control(Control::Stop) => "Stop",
            Self::Control(Control::Resume) => "Resume",
            Self::Control(Control::Rerun) => "Rerun",
            Self::Control(other) => other.as_str(),
            Self::CancelCommand => "Cancel",
            Self::Close => "Close session",
            Self::Dismiss => "Dismiss",
        }
    }

    /// The class of the action's button.
    pub(crate) fn class(self) -> &'static str {
        if matches!(self, Self::Control(Control::Stop) | Self::Close) { "danger" } else { "" }
    }

    fn confirmation(self) -> Option<Confirmation> {
        match self {
            Self::Close => Some(Confirmation::SessionClosed),
            Self::Dismiss => Some(Confirmation::RunDismissed),
            Self::Control(_) | Self::CancelCommand => None,
        }
    }
}

pub(crate) fn routes() -> Router {
    let mut router = Router::new()
        .route("/worker-runs/{run}/delete", post(delete_run))
        .route("/budgets/remove", post(remove_budget))
        .route("/jobs/remove", post(remove_job))
        .route("/worker-runs/card/{card}/pause", post(hold_card))
        .route("/worker-runs/card/{card}/release", post(release_card))
        .route("/agents/{bridge}/pause", post(pause_bridge))
        .route("/agents/{bridge}/unpause", post(unpause_bridge));

    let controls = Control::ALL.iter().copied().map(Action::Control);
    for action in controls.chain([Action::CancelCommand, Action::Close, Action::Dismiss]) {
        let path = format!("/worker-runs/{{run}}/{}", action.name());
        router = router.route(&path, post(move |visit| act_on_run(visit, action)));
    }
    router
}

async fn act_on_run(visit: Visit, action: Action) -> Result<Response, Failure> {
    let run: RunId = visit.path_value("run")?;
    let next_page = page_after(&visit, action, run).await?;

    let runs = &visit.api.runs;
    let result = match action {
        Action::Control(control) => runs.control(&visit.project, run, control).await.map(drop),
        Action::CancelCommand => runs.cancel_command(&visit.project, run).await.map(drop),
        Action::Close => runs.controls().close_interactive(&visit.project, run).await.map(drop),
        Action::Dismiss => runs.dismiss(&visit.project, run).await,
    };
    visit.redirect_after(result, &next_page, action.confirmation())
}

/// The page that an action on a run leads to.
async fn page_after(visit: &Visit, action: Action, run: RunId) -> Result<String, Failure> {
    if visit.field("from").as_deref() == Some("card") {
        let card = visit.api.runs.run(&visit.project, run).await?.subject.id();
        return Ok(card_page(card));
    }
    if action == Action::Dismiss
        && let Some(page) = visit.referring_page()
    {
        return Ok(page);
    }
    Ok(format!("worker-runs?search={run}"))
}

async fn delete_run(visit: Visit) -> Result<Response, Failure> {
    let run: RunId = visit.path_value("run")?;
    let result = match visit.api.runs.delete_run(&visit.project, run).await {
        // A second click finds the run gone, which is no error. The same holds for a budget and a job below.
        Err(Error::RunNotFound) => Ok(()),
        other => other,
    };
    visit.redirect_after(result, "worker-runs", Some(Confirmation::RunDeleted))
}

async fn remove_budget(visit: Visit) -> Result<Response, Failure> {
    let name = name_in_form(&visit)?;
    let result = match visit.api.runs.remove_budget(&visit.project, &name).await {
        Err(Error::BudgetNotFound) => Ok(()),
        other => other,
    };
    visit.redirect_after(result, "budgets", Some(Confirmation::BudgetRemoved))
}

async fn remove_job(visit: Visit) -> Result<Response, Failure> {
    let name = name_in_form(&visit)?;
    let result = match visit.api.runs.jobs().remove(&visit.project, &name).await {
        Err(Error::JobNotFound) => Ok(()),
        other => other,
    };
    visit.redirect_after(result, "jobs", Some(Confirmation::JobRemoved))
}

async fn hold_card(visit: Visit) -> Result<Response, Failure> {
    let card = visit.path_value("card")?;
    let request = HoldRequest::new(visit.person.account(), Actor::Human);
    let result = visit.api.runs.hold_card(&visit.project, card, request).await;
    visit.redirect_after(result.map(drop), &card_page(card), None)
}

async fn release_card(visit: Visit) -> Result<Response, Failure> {
    let card = visit.path_value("card")?;
    let result = visit.api.runs.release_card(&visit.project, card, Actor::Human).await;
    visit.redirect_after(result.map(drop), &card_page(card), None)
}

async fn pause_bridge(visit: Visit) -> Result<Response, Failure> {
    let bridge = visit.path_value("bridge")?;
    let result = visit.api.runs.pause_bridge(&visit.project, bridge).await;
    visit.redirect_after(result, &bridge_page(bridge), None)
}

async fn unpause_bridge(visit: Visit) -> Result<Response, Failure> {
    let bridge = visit.path_value("bridge")?;
    let result = visit.api.runs.unpause_bridge(&visit.project, bridge).await;
    visit.redirect_after(result, &bridge_page(bridge), None)
}

/// The form's field `name`. If it is missing or does not parse, it names nothing.
fn name_in_form<T: FromStr>(visit: &Visit) -> Result<T, Failure> {
    let name = visit.field("name").ok_or(Failure::NotFound)?;
    name.parse().map_err(|_| Failure::NotFound)
}

fn card_page(card: SubjectId) -> String {
    format!("worker-runs/card/{card}")
}

fn bridge_page(bridge: BridgeId) -> String {
    format!("agents#agent-connection-{bridge}")
}
