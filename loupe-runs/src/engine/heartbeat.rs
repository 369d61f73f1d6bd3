//! What a heartbeat changes.

use std::collections::HashSet;

use crate::{
    Person,
    record::{Bridge, Flags, HostSample},
    report::Heartbeat,
    value::{BridgeId, Count, ProjectId, Timestamp},
};

/// How far ahead of the server a bridge's clock may be before its samples are dropped.
const CLOCK_TOLERANCE_SECONDS: i64 = 300;

/// Returns the bridge as it is after `heartbeat`. An optional field that the heartbeat lacks keeps its stored value.
///
/// `reachable` has the projects that `person` may report to.
pub(crate) fn apply(
    stored: Option<Bridge>,
    person: &Person,
    id: BridgeId,
    heartbeat: &Heartbeat,
    reachable: &[ProjectId],
    now: Timestamp,
) -> Bridge {
    let mut bridge = Bridge {
        account: person.account,
        user: person.user.clone(),
        is_unclaimed: false,
        id,
        projects: followed_projects(stored.as_ref(), heartbeat, reachable),
        cli_version: heartbeat.cli_version.clone(),
        last_seen_at: now,
        name: None,
        paused: false,
        capabilities: Vec::new(),
        pools: Vec::new(),
        pause_requested: false,
        last_sampled_at: None,
        samples_taken: Count::ZERO,
    };
    if let Some(stored) = stored {
        bridge.name = stored.name;
        bridge.paused = stored.paused;
        bridge.capabilities = stored.capabilities;
        bridge.pools = stored.pools;
        bridge.pause_requested = stored.pause_requested;
        bridge.last_sampled_at = stored.last_sampled_at;
        bridge.samples_taken = stored.samples_taken;
    }

    if let Some(name) = &heartbeat.name {
        bridge.name.clone_from(name);
    }
    if let Some(paused) = heartbeat.paused {
        bridge.paused = paused;
    }
    if let Some(capabilities) = &heartbeat.capabilities {
        bridge.capabilities.clone_from(capabilities);
    }
    if let Some(pools) = &heartbeat.pools {
        bridge.pools.clone_from(pools);
    }
    bridge
}

/// The host samples of a heartbeat that are stored, sorted by time: the first for each second.
///
/// A sample that is older than the retention window, or over five minutes ahead, is dropped.
pub(crate) fn samples_to_keep(heartbeat: &Heartbeat, flags: &Flags, now: Timestamp) -> Vec<HostSample> {
    if !flags.host_sampling_enabled {
        return Vec::new();
    }
    let window = flags.retention_cutoff(now)..=now.plus_seconds(CLOCK_TOLERANCE_SECONDS);
    let mut samples = Vec::new();
    for sample in &heartbeat.samples {
        let sampled_at = sample.sampled_at.whole_second();
        if window.contains(&sampled_at) {
            samples.push(HostSample { sampled_at, ..sample.clone() });
        }
    }
    samples.sort_by_key(|sample| sample.sampled_at);
    samples.dedup_by_key(|sample| sample.sampled_at);
    samples
}

/// Removes each [unclaimed](Bridge::is_unclaimed) bridge, which an earlier format stored without its person, for which
/// a person of its account has since sent a heartbeat.
pub(crate) fn drop_claimed(bridges: &mut Vec<Bridge>) {
    let claimed = bridges.iter().filter(|bridge| !bridge.is_unclaimed);
    let claimed: HashSet<_> = claimed.map(|bridge| (bridge.account, bridge.id)).collect();
    bridges.retain(|bridge| !bridge.is_unclaimed || !claimed.contains(&(bridge.account, bridge.id)));
}

/// The projects that a bridge follows after `heartbeat`: the `reachable` ones that it names, and those that it followed
/// before and that its token does not reach.
fn followed_projects(stored: Option<&Bridge>, heartbeat: &Heartbeat, reachable: &[ProjectId]) -> Vec<ProjectId> {
    let mut projects: Vec<_> =
        heartbeat.projects.iter().copied().filter(|project| reachable.contains(project)).collect();
    if let Some(stored) = stored {
        projects.extend(stored.projects.iter().filter(|project| heartbeat.out_of_reach.contains(project)));
    }
    projects.sort_unstable();
    projects.dedup();
    projects
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{engine::fixtures::at, value::AccountId};

    #[test]
    fn an_unclaimed_bridge_is_listed_until_a_person_of_its_account_sends_its_heartbeat() {
        let heartbeat = Heartbeat::from_json(br#"{"projects": [], "cliVersion": "1"}"#).unwrap();
        let claimed = apply(None, &AccountId::random().into(), BridgeId::random(), &heartbeat, &[], at(0));
        let same_unclaimed = Bridge { is_unclaimed: true, ..claimed.clone() };
        let other_unclaimed = Bridge { id: BridgeId::random(), ..same_unclaimed.clone() };

        let mut bridges = vec![same_unclaimed, claimed.clone(), other_unclaimed.clone()];
        drop_claimed(&mut bridges);
        assert_eq!(bridges, [claimed, other_unclaimed]);
    }
}
