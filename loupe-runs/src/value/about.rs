//! What a run is tagged with, and why it failed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{InvalidValue, LabelKey, LabelValue, Reason, Slug, TimeZone, Timestamp};

/// Up to 16 named values, by which runs are found and their spend is split.
///
/// ```
/// use loupe_runs::value::Labels;
///
/// let mut labels = Labels::new();
/// labels.insert("repo".parse()?, "acme/site".parse()?)?;
/// assert_eq!(labels.get("repo"), Some("acme/site"));
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<LabelKey, LabelValue>")]
#[schemars(extend("maxProperties" = Labels::MAX))]
pub struct Labels(BTreeMap<LabelKey, LabelValue>);

impl Labels {
    /// The most labels that a run has.
    pub const MAX: usize = 16;

    /// The key of the label that names a run's job.
    pub(crate) const JOB: &str = "job";
    /// The key of the label that names a person.
    pub(crate) const USER: &str = "user";
    pub(crate) const RULE: &str = "must be an object of at most 16 labels";

    /// No labels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a label, in place of any with the same key.
    ///
    /// # Errors
    /// It would be the 17th.
    pub fn insert(&mut self, key: LabelKey, value: LabelValue) -> Result<(), InvalidValue> {
        if self.0.len() == Self::MAX && !self.0.contains_key(&key) {
            return Err(InvalidValue::new(Self::RULE));
        }
        self.0.insert(key, value);
        Ok(())
    }

    /// The value of the label `user`.
    pub(crate) fn user(&self) -> Option<&LabelValue> {
        self.iter().find(|(key, _)| key.as_str() == Self::USER).map(|(_, user)| user)
    }

    /// A name for work that has these labels and no title: its job or its repo and branch, else its harness, and its
    /// start in `zone`. An example is `acme/shop on main, 13 Sep 10:00`.
    pub fn name_work(&self, harness: Option<&str>, start: Timestamp, zone: &TimeZone) -> String {
        let place = match (self.get("repo"), self.get("branch")) {
            (Some(repo), Some(branch)) => Some(format!("{repo} on {branch}")),
            (repo, branch) => repo.or(branch).map(str::to_owned),
        };
        let name = self.get("job").or(place.as_deref()).or(harness).unwrap_or("Session");
        format!("{name}, {}", zone.format(start, "%-d %b %H:%M"))
    }

    pub(crate) fn retain(&mut self, is_kept: impl Fn(&LabelKey, &LabelValue) -> bool) {
        self.0.retain(|key, value| is_kept(key, value));
    }

    /// The value of the label `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(held, _)| held.as_str() == key).map(|(_, value)| value.as_str())
    }

    /// The labels, by key.
    pub fn iter(&self) -> impl Iterator<Item = (&LabelKey, &LabelValue)> {
        self.0.iter()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has each of `others`, with the same value.
    pub fn includes(&self, others: &Self) -> bool {
        others.iter().all(|(key, value)| self.0.get(key) == Some(value))
    }

    /// Sets all of `stamp`. Where there is no room for that, others give way.
    pub(crate) fn stamp(&mut self, stamp: &Self) {
        if !self.includes(stamp) {
            let own = std::mem::replace(self, stamp.clone());
            self.insert_what_fits(own.0.into_iter().filter(|(key, _)| !stamp.0.contains_key(key)));
        }
    }

    /// Sets each label for which there is room, as the specification has it for a report's.
    pub(crate) fn insert_what_fits(&mut self, labels: impl IntoIterator<Item = (LabelKey, LabelValue)>) {
        for (key, value) in labels {
            self.insert(key, value).ok();
        }
    }
}

impl TryFrom<BTreeMap<LabelKey, LabelValue>> for Labels {
    type Error = InvalidValue;

    fn try_from(labels: BTreeMap<LabelKey, LabelValue>) -> Result<Self, InvalidValue> {
        if labels.len() > Self::MAX { Err(InvalidValue::new(Self::RULE)) } else { Ok(Self(labels)) }
    }
}

impl IntoIterator for Labels {
    type Item = (LabelKey, LabelValue);
    type IntoIter = std::collections::btree_map::IntoIter<LabelKey, LabelValue>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Why a run failed or was stopped.
///
/// ```
/// use loupe_runs::value::Cause;
///
/// let cause = Cause::usage_limit().with_message("The limit resets at noon.");
/// assert_eq!(cause.kind.as_str(), "usage-limit");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cause {
    /// What runs are grouped by. The known kinds are `usage-limit`, `auth`, `network`, `provider`, `max-turns`,
    /// `killed`, `timeout`, `budget`, `stalled` and `terminated`. A bridge may send any other.
    pub kind: Slug,
    /// What happened, in words. It goes with the sweep.
    pub message: Option<Reason>,
}

macro_rules! known_causes {
    ($($(#[$doc:meta])* $name:ident = $kind:literal,)+) => {$(
        #[doc = concat!("`", $kind, "`:")]
        $(#[$doc])*
        pub fn $name() -> Self {
            Self::new(Slug::known($kind))
        }
    )+};
}

impl Cause {
    /// A cause with no message.
    pub fn new(kind: Slug) -> Self {
        Self { kind, message: None }
    }

    /// Sets the message, cut to 1000 characters.
    #[must_use]
    pub fn with_message(self, message: &str) -> Self {
        Self { message: Reason::cut(message), ..self }
    }

    known_causes! {
        /// the account's allowance or rate limit is used up.
        usage_limit = "usage-limit",
        /// the model's provider refused the key or the login.
        auth = "auth",
        /// the provider could not be reached.
        network = "network",
        /// the provider answered with an error.
        provider = "provider",
        /// the agent reached its limit of turns.
        max_turns = "max-turns",
        /// a signal ended the process.
        killed = "killed",
        /// the run took longer than it was allowed.
        timeout = "timeout",
        /// the run, or its project, cost more than it was allowed.
        budget = "budget",
    /// it showed no sign of work for too long.
    stalled = "stalled",
    /// a program, such as a service manager, ended it with a signal.
    terminated = "terminated",
    }
}
