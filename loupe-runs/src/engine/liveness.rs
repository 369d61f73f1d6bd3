//! How the server closes the runs of a bridge that died: as `timed-out`, which is a guess, or as `lost`, which is a
//! fact.
//!
//! A bridge is *quiet* once its heartbeats have stopped for the quiet period. Its *inventory* lists all of its open
//! runs.

use std::time::Duration;

use super::telemetry;
use crate::{
    record::{Bridge, Progress, Run},
    report::{ImportedRun, Inventory},
    value::{RunKind, State, Timestamp},
};

/// The most runs that one pass times out.
pub(crate) const TIME_OUTS_PER_PASS: usize = 500;

/// How long a bridge must be silent to count as gone for good.
const FORGET_AFTER_SECONDS: u64 = 365 * 86_400;

/// Whether a bridge that was last heard from at `last_heard_at` is quiet.
///
/// A time far in the future counts as quiet too. It is from before the server's clock was set back, and a live bridge
/// would have been heard from since.
pub(crate) fn is_quiet(last_heard_at: Timestamp, quiet_period: Duration, now: Timestamp) -> bool {
    now.since(last_heard_at) > quiet_period || last_heard_at.since(now) > quiet_period
}

/// Whether a bridge is gone for good, as that of a removed container is. A paused bridge is never forgotten, since its
/// pause must still hold if it comes back.
pub(crate) fn is_forgotten(bridge: &Bridge, now: Timestamp) -> bool {
    !bridge.pause_requested && now.since(bridge.last_seen_at).as_secs() > FORGET_AFTER_SECONDS
}

/// Times an open run out if neither a heartbeat nor progress came within the quiet period. Returns whether the run
/// closed.
///
/// A run that is made of telemetry has no other end than silence, so it closes with an outcome instead.
pub(crate) fn time_out(
    run: &mut Run,
    bridge: Option<&Bridge>,
    progress: Option<&Progress>,
    quiet_period: Duration,
    now: Timestamp,
) -> bool {
    if run.state.is_closed() {
        return false;
    }
    // Only a run that is made of telemetry has `last_heard`.
    if let Some(last_heard) = &run.detail.last_heard {
        let is_silent = is_quiet(last_heard.at, quiet_period.max(telemetry::run::IDLE_TIMEOUT), now);
        if is_silent {
            telemetry::run::close(run, now);
        }
        return is_silent;
    }
    // No bridge holds an interactive run.
    if run.kind == RunKind::Interactive {
        return false;
    }

    // A bridge that sent no heartbeat is quiet once the run's first report is that old.
    let last_heartbeat = match bridge {
        Some(bridge) => bridge.last_seen_at,
        None => run.received_at,
    };
    if !is_quiet(last_heartbeat, quiet_period, now) {
        return false;
    }
    if let Some(progress) = progress
        && !is_quiet(progress.at, quiet_period, now)
    {
        return false;
    }

    run.set_state_by_server(State::TimedOut, now);
    // A follower only watches an agent's files. Its silence, as when a laptop sleeps, is no failure of the agent.
    run.detail.is_dismissed = run.bridge == Some(ImportedRun::BRIDGE);
    true
}

/// Compares a run with the inventory of its bridge, and returns whether the run changed.
pub(crate) fn reconcile(run: &mut Run, inventory: &Inventory, now: Timestamp) -> bool {
    // An interactive run has no key, since no bridge holds it.
    let Some(key) = run.detail.key else { return false };

    let new_state = match inventory.state_of(run.project, key) {
        // A timed-out run that the list names takes the state that the list gives.
        Some(listed) if run.state == State::TimedOut => listed,
        // An open or timed-out run that the list does not name becomes lost.
        None if run.state.may_be_on_bridge() => State::Lost,
        _ => return false,
    };
    run.set_state_by_server(new_state, now);
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        engine::{fixtures::at, heartbeat},
        report::Heartbeat,
        value::{AccountId, BridgeId},
    };

    #[test]
    fn a_bridge_is_quiet_beyond_the_quiet_period_on_either_side_of_the_present() {
        let heard_at = [-181, -180, 180, 181];
        assert_eq!(
            heard_at.map(|second| is_quiet(at(second), Duration::from_secs(180), at(0))),
            [true, false, false, true]
        );
    }

    #[test]
    fn a_bridge_is_forgotten_after_over_a_year_of_silence() {
        let heartbeat = Heartbeat::from_json(br#"{"projects": [], "cliVersion": "1"}"#).unwrap();
        let bridge = heartbeat::apply(None, &AccountId::random().into(), BridgeId::random(), &heartbeat, &[], at(0));
        let year = 365 * 86_400;
        assert_eq!([year, year + 1].map(|second| is_forgotten(&bridge, at(second))), [false, true]);
    }
}
