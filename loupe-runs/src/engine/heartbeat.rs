//! What a heartbeat changes.

use std::collections::HashSet;

use crate::{
    Person,
    record::{Bridge, Flags, HostSample},
    report::Heartbeat,
    value::{BridgeId, ProjectId, Timestamp},
};

/// How far ahead of the server a bridge's clock may be before its samples are dropped.
const CLOCK_TOLERANCE_SECONDS: i64 = 300;

/// The bridge after `beat`. Its person may report to the projects `reachable`.
pub(crate) fn apply(
    held: Option<Bridge>,
    person: &Person,
    id: BridgeId,
    beat: &Heartbeat,
    reachable: &[ProjectId],
    now: Timestamp,
) -> Bridge {
    let held = held.as_ref();
    let mut projects: Vec<_> = beat.projects.iter().copied().filter(|project| reachable.contains(project)).collect();
    projects.extend(held.iter().flat_map(|held| &held.projects).filter(|project| beat.out_of_reach.contains(project)));
    projects.sort_unstable();
    projects.dedup();
    Bridge {
        account: person.account,
        user: person.user.clone(),
        is_unclaimed: false,
        id,
        projects,
        cli_version: beat.cli_version.clone(),
        last_seen_at: now,
        name: beat.name.clone().unwrap_or_else(|| held?.name.clone()),
        paused: beat.paused.or(held.map(|held| held.paused)).unwrap_or(false),
        capabilities: beat.capabilities.as_ref().or(held.map(|held| &held.capabilities)).cloned().unwrap_or_default(),
        pools: beat.pools.as_ref().or(held.map(|held| &held.pools)).cloned().unwrap_or_default(),
        pause_requested: held.is_some_and(|held| held.pause_requested),
        last_sampled_at: held.and_then(|held| held.last_sampled_at),
        samples_taken: held.map(|held| held.samples_taken).unwrap_or_default(),
    }
}

/// The samples of `beat` that are worth keeping, by time: the first for each second.
pub(crate) fn samples_to_keep(beat: &Heartbeat, flags: &Flags, now: Timestamp) -> Vec<HostSample> {
    if !flags.host_sampling_enabled {
        return Vec::new();
    }
    let window = flags.retention_cutoff(now)..=now.plus_seconds(CLOCK_TOLERANCE_SECONDS);
    let cut = |sample: &HostSample| HostSample { sampled_at: sample.sampled_at.whole_second(), ..sample.clone() };
    let mut samples: Vec<_> =
        beat.samples.iter().map(cut).filter(|sample| window.contains(&sample.sampled_at)).collect();
    samples.sort_by_key(|sample| sample.sampled_at);
    samples.dedup_by_key(|sample| sample.sampled_at);
    samples
}

/// Takes out each [unclaimed](Bridge::is_unclaimed) bridge that a person of its account has since sent a heartbeat for.
pub(crate) fn drop_claimed(bridges: &mut Vec<Bridge>) {
    let claimed = bridges.iter().filter(|bridge| !bridge.is_unclaimed);
    let claimed: HashSet<_> = claimed.map(|bridge| (bridge.account, bridge.id)).collect();
    bridges.retain(|bridge| !bridge.is_unclaimed || !claimed.contains(&(bridge.account, bridge.id)));
}
