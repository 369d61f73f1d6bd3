//! The labels that a run is tagged with.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{InvalidValue, LabelKey, LabelValue, TimeZone, Timestamp};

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

    /// An empty set of labels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a label, in place of any with the same key.
    ///
    /// # Errors
    /// The label would be the 17th.
    pub fn insert(&mut self, key: LabelKey, value: LabelValue) -> Result<(), InvalidValue> {
        if self.0.len() == Self::MAX && !self.0.contains_key(&key) {
            return Err(InvalidValue::new(Self::RULE));
        }
        self.0.insert(key, value);
        Ok(())
    }

    /// The value of the label `user`.
    pub(crate) fn user(&self) -> Option<&LabelValue> {
        self.find(Self::USER)
    }

    /// A name for work that has these labels and no title, such as `acme/shop on main, 13 Sep 10:00`. It is the job,
    /// else the repo and the branch, else the harness, followed by the start in `zone`.
    pub fn name_work(&self, harness: Option<&str>, start: Timestamp, zone: &TimeZone) -> String {
        let location = match (self.get("repo"), self.get("branch")) {
            (Some(repo), Some(branch)) => Some(format!("{repo} on {branch}")),
            (repo, branch) => repo.or(branch).map(str::to_owned),
        };
        let name = self.get(Self::JOB).or(location.as_deref()).or(harness).unwrap_or("Session");
        format!("{name}, {}", zone.format(start, "%-d %b %H:%M"))
    }

    pub(crate) fn retain(&mut self, is_kept: impl Fn(&LabelKey, &LabelValue) -> bool) {
        self.0.retain(|key, value| is_kept(key, value));
    }

    /// The value of the label `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.find(key).map(LabelValue::as_str)
    }

    /// The labels, sorted by key.
    pub fn iter(&self) -> impl Iterator<Item = (&LabelKey, &LabelValue)> {
        self.0.iter()
    }

    /// Whether there are no labels.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether these labels have each of `others`, with the same value.
    pub fn includes(&self, others: &Self) -> bool {
        others.iter().all(|(key, value)| self.0.get(key) == Some(value))
    }

    /// Sets every label of `stamp`, which are those that a token puts on each of its runs. If there is no room for all,
    /// the other labels give way.
    pub(crate) fn stamp(&mut self, stamp: &Self) {
        if self.includes(stamp) {
            return;
        }
        let previous = std::mem::replace(self, stamp.clone());
        self.insert_what_fits(previous.into_iter().filter(|(key, _)| !stamp.0.contains_key(key)));
    }

    /// Sets each label for which there is room, and leaves the others out.
    pub(crate) fn insert_what_fits(&mut self, labels: impl IntoIterator<Item = (LabelKey, LabelValue)>) {
        for (key, value) in labels {
            self.insert(key, value).ok();
        }
    }

    fn find(&self, key: &str) -> Option<&LabelValue> {
        let (_, value) = self.iter().find(|(candidate, _)| candidate.as_str() == key)?;
        Some(value)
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
