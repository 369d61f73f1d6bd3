//! Whether a job may start.

use std::time::Duration;

use loupe_runs::value::{Cause, State};
use tokio::time::{sleep, timeout};

use super::{
    Job, Setting,
    record::Record,
    uplink::{Hold, Uplink},
};
use crate::{
    client::{Failure, courier::Obstacle},
    notice,
};

/// How long a job waits for a server that does not answer.
const PATIENCE: Duration = Duration::from_millis(1500);
/// How long it waits for one without which it must not run.
const PATIENCE_IF_REQUIRED: Duration = Duration::from_secs(5);
const ASK_EVERY: Duration = Duration::from_secs(5);

/// Why a job is not started.
pub(super) enum Refusal {
    /// It requires the server, which may hold the run as `queued` all the same.
    NoServer {
        why: String,
        may_be_known: bool,
    },
    Budget(Cause),
}

/// Returns when the job may start: at once, unless a person has paused its bridge or card, or a budget is used up.
pub(super) async fn admit(
    job: &Job,
    record: &Record<'_>,
    uplink: &Uplink<'_>,
    setting: &Setting,
) -> Result<(), Refusal> {
    let courier = match &setting.courier {
        Ok(courier) => courier,
        Err(why) if job.requires_server => {
            return Err(Refusal::NoServer { why: format!("{why:#}"), may_be_known: false });
        }
        Err(why) => {
            notice::warn(format_args!("{why:#}"));
            return Ok(());
        }
    };
    let queue = || {
        uplink.with_journal(|journal| {
            record.leave_will(journal);
            record.post(journal, State::Queued);
        });
    };
    let timed_out = || courier.client.timed_out();
    if job.requires_server {
        queue();
        let (why, may_be_known) = match timeout(PATIENCE_IF_REQUIRED, uplink.deliver(courier)).await {
            Ok(Ok(())) if uplink.with_journal(|journal| journal.id.is_some()) => (None, true),
            Ok(Ok(())) => (Some("the server has refused the run".to_owned()), false),
            Ok(Err(obstacle)) => (
                Some(obstacle.to_string()),
                matches!(obstacle, Obstacle::Server(Failure::Busy { status: 502 | 504, .. })),
            ),
            Err(_) => (Some(timed_out().to_string()), true),
        };
        why.map_or(Ok(()), |why| Err(Refusal::NoServer { why, may_be_known }))?;
    }

    let ask = || uplink.hold(courier, &record.about.subject);
    // A server that cannot say holds no job back.
    let ask_budgets = async || {
        if !job.may_spend() {
            return Ok(());
        }
        let stop = timeout(PATIENCE, courier.client.budget_stop(&courier.project, &record.about.labels)).await;
        stop.ok().and_then(Result::ok).flatten().map_or(Ok(()), |cause| Err(Refusal::Budget(cause)))
    };
    // Now, so that the job's end need not wait for it.
    let look_for_pages = timeout(PATIENCE, courier.look_for_pages());
    let check_store = timeout(PATIENCE, courier.check_store(&setting.state));
    let (answer, within_budget, ..) =
        tokio::join!(timeout(PATIENCE, ask()), ask_budgets(), look_for_pages, check_store);
    match answer.unwrap_or_else(|_| Err(timed_out())).map_err(notice::warn) {
        Ok(None) | Err(()) => return within_budget,
        Ok(Some(Hold::Bridge)) => {
            notice::warn("this bridge is paused: the command waits until it is resumed on the Machines page")
        }
        Ok(Some(Hold::Card(card))) => {
            notice::warn(format_args!("card #{card} is paused: the command waits until it is released"))
        }
    }
    if !job.requires_server {
        queue();
    }
    loop {
        sleep(ASK_EVERY.min(job.heartbeat)).await;
        // Only the server's word ends a pause.
        if matches!(ask().await, Ok(None)) {
            return ask_budgets().await;
        }
    }
}
