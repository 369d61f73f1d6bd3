//! The page of a project's bridges, each with its health, its pools and its pause.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    Moment,
    answer::BridgeStatus,
    query::{PageRequest, RunFilter},
    record::WorkerPool,
};

use super::{failure::Failure, format, visit::Visit};

#[derive(Template)]
#[template(path = "bridges.html")]
struct BridgesPage<'a> {
    visit: &'a Visit,
    panels: Vec<Panel>,
    /// How long a bridge may go without a heartbeat before it is quiet, in words.
    quiet_after: String,
}

/// What the page shows of one bridge.
struct Panel {
    bridge: BridgeStatus,
    /// Whether the bridge is a wrapper that has ended with its last run.
    has_ended: bool,
}

/// What the page says of a bridge's pause.
struct Pause {
    label: &'static str,
    meaning: &'static str,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let runs = &visit.api.runs;
    let moment = runs.questions().for_one_page();
    let mut panels = Vec::new();
    for bridge in runs.bridges().list(&visit.project).await? {
        let has_ended = has_ended(&visit, &moment, &bridge).await?;
        panels.push(Panel { bridge, has_ended });
    }

    let quiet_minutes = runs.flags().await?.quiet_period().as_secs().div_ceil(60);
    visit.render(&BridgesPage { visit: &visit, panels, quiet_after: format::plural(quiet_minutes, "minute") })
}

/// Whether `bridge` lives only as long as its runs, and is quiet or has no open run.
async fn has_ended(visit: &Visit, moment: &Moment, bridge: &BridgeStatus) -> Result<bool, Failure> {
    if !bridge.capabilities.iter().any(|capability| capability.as_str() == "per-run") {
        return Ok(false);
    }
    if !bridge.live {
        return Ok(true);
    }
    let open_runs = RunFilter::new().open().bridge(bridge.id);
    Ok(moment.list(&visit.project, &open_runs, PageRequest::default()).await?.items.is_empty())
}

/// What was asked of a bridge and what it does can differ: until its next heartbeat, or if it has paused by itself.
fn pause(bridge: &BridgeStatus) -> Option<Pause> {
    match (bridge.pause_requested, bridge.paused) {
        (false, false) => None,
        (true, true) => Some(Pause { label: "Paused", meaning: "It takes no new work. Runs that have started go on." }),
        (true, false) => Some(Pause { label: "Pausing", meaning: "It learns of the pause with its next heartbeat." }),
        (false, true) => {
            Some(Pause { label: "Paused", meaning: "It still reports a pause, though none is asked of it." })
        }
    }
}

fn percent_in_use(pool: &WorkerPool) -> u32 {
    (u32::from(pool.in_use) * 100).checked_div(pool.size.into()).unwrap_or(0).min(100)
}
