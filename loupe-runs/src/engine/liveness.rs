//! How the server closes the runs of a bridge that died.

use std::time::Duration;

use super::telemetry;
use crate::{
    record::{Bridge, Progress, Run},
    report::{ImportedRun, Inventory},
    value::{RunKind, State, Timestamp},
};

/// The most runs that one pass times out.
pub(crate) const TIME_OUTS_PER_PASS: usize = 500;

/// Whether a bridge that was last heard of at `last_sign` is quiet. A sign from the future is from before the clock was
/// set back, and a bridge that lives has given another since.
pub(crate) fn is_quiet(last_sign: Timestamp, quiet_period: Duration, now: Timestamp) -> bool {
    now.since(last_sign).max(last_sign.since(now)) > quiet_period
}

/// Whether a bridge is gone for good, as that of a container is. A pause must still hold should it come back.
pub(crate) fn is_forgotten(bridge: &Bridge, now: Timestamp) -> bool {
    !bridge.pause_requested && now.since(bridge.last_seen_at).as_secs() > 365 * 86_400
}

/// Times the run out if it is open, and neither a heartbeat nor progress came within the quiet period. Returns whether
/// it did. A run that is made of telemetry has no other end than silence, so it closes with an outcome.
pub(crate) fn time_out(
    run: &mut Run,
    bridge: Option<&Bridge>,
    progress: Option<&Progress>,
    quiet_period: Duration,
    now: Timestamp,
) -> bool {
    if let Some(heard) = &run.detail.last_heard {
        let due = run.state.is_open() && is_quiet(heard.at, quiet_period.max(telemetry::run::SILENCE), now);
        if due {
            telemetry::run::close(run, now);
        }
        return due;
    }
    let heartbeat = bridge.map_or(run.received_at, |bridge| bridge.last_seen_at);
    let is_silent = is_quiet(heartbeat, quiet_period, now)
        && progress.is_none_or(|progress| is_quiet(progress.at, quiet_period, now));
    let due = run.state.is_open() && run.kind != RunKind::Interactive && is_silent;
    if due {
        run.take_state(State::TimedOut, now);
        // A follower only watches. Its silence, as when a laptop sleeps, is no failure of the agent.
        run.detail.is_dismissed = run.bridge == Some(ImportedRun::BRIDGE);
    }
    due
}

/// Compares a run with what its bridge says that it holds, and returns whether the run changed.
pub(crate) fn reconcile(run: &mut Run, inventory: &Inventory, now: Timestamp) -> bool {
    // An interactive run has no key: no bridge holds it.
    let Some(key) = run.detail.key else { return false };
    let state = match (run.state, inventory.state_of(run.project, key)) {
        (State::TimedOut, Some(listed)) => listed,
        (held, None) if held.may_be_held() => State::Lost,
        _ => return false,
    };
    run.take_state(state, now);
    true
}
