//! Who reports to a project, and who has gone silent. Without this, a laptop that stops reporting would look like a
//! person who spends little.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SpendGroup;
use crate::{
    record::Bridge,
    value::{MicroUsd, Timestamp},
    view::{Field, Matches, Part, Parts, decode_time},
};

/// Whoever has been silent for longer has left, and is listed only for a period in which they have spent.
const GONE_AFTER_DAYS: i64 = 90;
/// The most machines that are listed for a person. A job in containers has a new host for each run.
const MAX_MACHINES: usize = 10;

/// The people of a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct People {
    /// The people, the costliest first. Whoever has been silent for 90 days is left out, unless they have spent in the
    /// period.
    pub people: Vec<PersonStatus>,
}

/// One value of the label `user`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PersonStatus {
    /// The label's value.
    pub name: String,
    /// The last arrival of a run of theirs, an imported one too, or the last heartbeat of one of their machines.
    pub last_heard_at: Timestamp,
    /// Whether that is a week ago or more.
    #[serde(rename = "silent")]
    pub is_silent: bool,
    /// What they have spent in the period.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// Whether some of their runs are unpriced or have no usage, so that they may have spent more.
    pub is_lower_bound: bool,
    /// The names of up to ten of their machines, the last heard first.
    pub machines: Vec<String>,
}

impl PersonStatus {
    /// Whoever has not been heard for this many days is [silent](Self::is_silent).
    pub const SILENT_AFTER_DAYS: u32 = 7;
}

/// Collects when each person, and each of their machines, was last heard.
#[derive(Default)]
pub(crate) struct PeopleLedger {
    by_user: BTreeMap<String, Activity>,
}

struct Activity {
    last_heard_at: Timestamp,
    /// When each of the person's machines was last heard, by its name.
    machines: BTreeMap<String, Timestamp>,
}

impl PeopleLedger {
    /// The parts that [`add_runs`](Self::add_runs) reads.
    pub(crate) fn parts() -> Parts {
        Part::Labels | Part::Figures
    }

    pub(crate) fn add_runs(&mut self, Matches { segment, rows }: &Matches) {
        let users = segment.label_codes("user");
        let hosts = segment.label_codes("host");
        let arrivals = segment.column(Field::Received);

        // The runs are first grouped by the numbers that stand for their labels, so that a name is decoded only once
        // for each pair of user and host.
        let mut last_arrivals = BTreeMap::<_, u64>::new();
        for &row in rows {
            if let Some(user) = users[row] {
                let last_arrival = last_arrivals.entry((user, hosts[row])).or_default();
                *last_arrival = arrivals.get(row).max(*last_arrival);
            }
        }
        for ((user, host), last_arrival) in last_arrivals {
            if let Some(user) = segment.label_value(user) {
                let host = host.and_then(|code| segment.label_value(code));
                self.record(user, host, decode_time(last_arrival));
            }
        }
    }

    /// Counts a bridge's last heartbeat for its user. Call it after all runs are added.
    ///
    /// If the bridge's token names no user, it counts for whoever has runs on a host with the bridge's name, except for
    /// `users_with_bridges`, whom some bridge's token does name.
    pub(crate) fn add_bridge(&mut self, bridge: &Bridge, users_with_bridges: &BTreeSet<&str>) {
        let machine = bridge.name.as_deref();
        if let Some(user) = &bridge.user {
            self.record(user, machine, bridge.last_seen_at);
        } else if let Some(machine) = machine {
            for (user, activity) in &mut self.by_user {
                if activity.machines.contains_key(machine) && !users_with_bridges.contains(user.as_str()) {
                    activity.record(Some(machine), bridge.last_seen_at);
                }
            }
        }
    }

    /// The people, each with their cost from `spend`, which is grouped by user.
    pub(crate) fn finish(self, spend: &[SpendGroup], now: Timestamp) -> People {
        let sums_by_user: BTreeMap<_, _> = spend.iter().filter_map(|group| Some((group.key()?, group.sums))).collect();
        let mut people = Vec::new();
        for (name, activity) in self.by_user {
            let sums = sums_by_user.get(name.as_str()).copied();
            if sums.is_none() && activity.is_silent_for(GONE_AFTER_DAYS, now) {
                continue;
            }
            let sums = sums.unwrap_or_default();
            people.push(PersonStatus {
                name,
                last_heard_at: activity.last_heard_at,
                is_silent: activity.is_silent_for(PersonStatus::SILENT_AFTER_DAYS.into(), now),
                cost: sums.cost,
                is_lower_bound: sums.is_lower_bound(),
                machines: activity.latest_machines(),
            });
        }
        people.sort_by_key(|person| Reverse(person.cost));
        People { people }
    }

    fn record(&mut self, user: &str, machine: Option<&str>, heard_at: Timestamp) {
        let first_activity = Activity { last_heard_at: heard_at, machines: BTreeMap::new() };
        self.by_user.entry(user.to_owned()).or_insert(first_activity).record(machine, heard_at);
    }
}

impl Activity {
    fn record(&mut self, machine: Option<&str>, heard_at: Timestamp) {
        self.last_heard_at = self.last_heard_at.max(heard_at);
        if let Some(machine) = machine {
            let last_heard_at = self.machines.entry(machine.to_owned()).or_insert(heard_at);
            *last_heard_at = heard_at.max(*last_heard_at);
        }
    }

    fn is_silent_for(&self, days: i64, now: Timestamp) -> bool {
        self.last_heard_at <= now.plus_seconds(-days * 86_400)
    }

    fn latest_machines(self) -> Vec<String> {
        let mut machines = Vec::from_iter(self.machines);
        machines.sort_by_key(|&(_, last_heard_at)| Reverse(last_heard_at));
        machines.into_iter().take(MAX_MACHINES).map(|(name, _)| name).collect()
    }
}
