//! The bridges of a project: their health, their pools and their pause.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    answer::BridgeStatus,
    query::{PageRequest, RunFilter},
    record::WorkerPool,
};

use super::{Failure, Visit, format, row};

#[derive(Template)]
#[template(path = "agents.html")]
struct AgentsPage<'a> {
    visit: &'a Visit,
    /// Each with whether it has ended with its last run.
    bridges: Vec<(BridgeStatus, bool)>,
    quiet_after: String,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let (runs, mut bridges) = (&visit.api.runs, Vec::new());
    let moment = runs.questions().at_a_glance();
    for status in runs.bridges().list(&visit.project).await? {
        let open = RunFilter::new().open().bridge(status.id);
        let has_ended = status.capabilities.iter().any(|capability| capability.as_str() == "per-run")
            && (!status.live || moment.list(&visit.project, &open, PageRequest::default()).await?.items.is_empty());
        bridges.push((status, has_ended));
    }
    let quiet_after = format::plural(visit.api.runs.flags().await?.quiet_period().as_secs().div_ceil(60), "minute");
    visit.show(&AgentsPage { visit: &visit, bridges, quiet_after })
}

/// What was asked and what the bridge does differ until its next heartbeat, or where it paused by itself.
fn pause(status: &BridgeStatus) -> Option<(&'static str, &'static str)> {
    match (status.pause_requested, status.paused) {
        (false, false) => None,
        (true, true) => Some(("Paused", "It takes no new work. Runs that have started go on.")),
        (true, false) => Some(("Pausing", "It learns of the pause with its next heartbeat.")),
        (false, true) => Some(("Paused", "It still reports a pause, though none is asked of it.")),
    }
}

fn percent_in_use(pool: &WorkerPool) -> u32 {
    (u32::from(pool.in_use) * 100).checked_div(pool.size.into()).unwrap_or(0).min(100)
}
