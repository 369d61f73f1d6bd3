//! Who reports to a project, and who has gone silent. A laptop that sends nothing would pass for a thrifty engineer.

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
    view::{Field, Matches, Parts, time_of},
};

const SILENT_AFTER_DAYS: i64 = 7;
/// Whoever has been silent for longer has left, and is listed only for a period in which they have spent.
const GONE_AFTER_DAYS: i64 = 90;
/// A job in containers has a new host for each run.
const MOST_MACHINES: usize = 10;

/// The people of a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct People {
    /// The dearest first. One who has been silent for 90 days is left out, unless they have spent in the period.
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

/// When each person and each of their machines was last heard.
#[derive(Default)]
pub(crate) struct Roll(BTreeMap<String, Heard>);

struct Heard {
    at: Timestamp,
    machines: BTreeMap<String, Timestamp>,
}

impl Roll {
    pub(crate) fn parts() -> Parts {
        Field::Label.part() | Field::Received.part()
    }

    pub(crate) fn add_runs(&mut self, Matches { segment, rows }: &Matches) {
        let (users, hosts) = (segment.label_codes("user"), segment.label_codes("host"));
        let (labels, arrivals) = (segment.column(Field::Label), segment.column(Field::Received));
        let mut latest = BTreeMap::<_, u64>::new();
        for &row in rows {
            if let Some(user) = users[row] {
                let at = latest.entry((user, hosts[row])).or_default();
                *at = arrivals.get(row).max(*at);
            }
        }
        let value_of = |code| Some(str::from_utf8(labels.entry(code)).ok()?.split_once('\0')?.1);
        for ((user, host), at) in latest {
            if let Some(user) = value_of(user) {
                self.note(user, host.and_then(value_of), time_of(at));
            }
        }
    }

    /// Call it after the runs. Where its token stamps no user, a bridge is that of whoever has runs on a host of its name.
    pub(crate) fn add_bridge(&mut self, bridge: &Bridge, stamped_users: &BTreeSet<&str>) {
        let machine = bridge.name.as_deref();
        if let Some(user) = &bridge.user {
            return self.note(user, machine, bridge.last_seen_at);
        }
        let works_there = |heard: &Heard| machine.is_some_and(|machine| heard.machines.contains_key(machine));
        let users = self.0.iter().filter(|(user, heard)| works_there(heard) && !stamped_users.contains(user.as_str()));
        for user in users.map(|(user, _)| user.clone()).collect::<Vec<_>>() {
            self.note(&user, machine, bridge.last_seen_at);
        }
    }

    /// `spend` has a group for each user.
    pub(crate) fn finish(self, spend: &[SpendGroup], now: Timestamp) -> People {
        let spent: BTreeMap<_, _> = spend.iter().filter_map(|group| Some((group.key()?, &group.sums))).collect();
        let is_silent_for = |heard: &Heard, days: i64| heard.at <= now.plus_seconds(-days * 86_400);
        let mut people = Vec::new();
        for (name, heard) in self.0 {
            let sums = spent.get(name.as_str());
            if sums.is_none() && is_silent_for(&heard, GONE_AFTER_DAYS) {
                continue;
            }
            let mut machines: Vec<_> = heard.machines.iter().collect();
            machines.sort_by_key(|&(_, &at)| Reverse(at));
            people.push(PersonStatus {
                name,
                last_heard_at: heard.at,
                is_silent: is_silent_for(&heard, SILENT_AFTER_DAYS),
                cost: sums.map_or(MicroUsd::ZERO, |sums| sums.cost),
                is_lower_bound: sums.is_some_and(|sums| sums.is_lower_bound()),
                machines: machines.into_iter().take(MOST_MACHINES).map(|(machine, _)| machine.clone()).collect(),
            });
        }
        people.sort_by_key(|person| Reverse(person.cost));
        People { people }
    }

    fn note(&mut self, user: &str, machine: Option<&str>, at: Timestamp) {
        let heard = self.0.entry(user.to_owned()).or_insert(Heard { at, machines: BTreeMap::new() });
        heard.at = heard.at.max(at);
        if let Some(machine) = machine {
            let last = heard.machines.entry(machine.to_owned()).or_insert(at);
            *last = at.max(*last);
        }
    }
}
