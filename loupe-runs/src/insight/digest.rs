//! The weekly digest: a week's spend against that of the week before.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, Finding, PersonStatus, change::relation_in_words};
use crate::value::{MicroUsd, Timestamp};

/// The last whole week, against the week before it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Digest {
    /// The first moment of the week, on a Monday.
    pub week_start: Timestamp,
    /// The first moment after it.
    pub week_end: Timestamp,
    /// What the week cost.
    #[serde(rename = "costMicroUsd")]
    pub cost: MicroUsd,
    /// What the week before it cost.
    #[serde(rename = "baselineMicroUsd")]
    pub baseline: MicroUsd,
    /// Whether either week has runs that are unpriced or have no usage, so that more may have been spent.
    pub is_lower_bound: bool,
    /// The two weeks in one sentence.
    pub summary: String,
    /// The ten costliest values of the label `user`.
    pub people: Vec<Change>,
    /// The ten costliest values of the label `repo`.
    pub repos: Vec<Change>,
    /// The ten costliest models.
    pub models: Vec<Change>,
    /// The week's costliest finding.
    pub finding: Option<Finding>,
    /// Who is silent now, so that their spend may be missing.
    pub silent: Vec<PersonStatus>,
}

/// One of the lists of a [`Digest`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct DigestSection<'a> {
    /// What one row is, as people read it.
    pub heading: &'static str,
    /// The label whose values the rows are. It is `None` for the list of models.
    pub label: Option<&'static str>,
    /// The rows.
    pub changes: &'a [Change],
}

impl Digest {
    /// The lists of people, repos and models, in that order.
    pub fn sections(&self) -> [DigestSection<'_>; 3] {
        [
            DigestSection { heading: "Person", label: Some("user"), changes: &self.people },
            DigestSection { heading: "Repo", label: Some("repo"), changes: &self.repos },
            DigestSection { heading: "Model", label: None, changes: &self.models },
        ]
    }

    /// A sentence that names up to `most` of those who are silent; `None` where nobody is.
    pub fn silence(&self, most: usize) -> Option<String> {
        if self.silent.is_empty() {
            return None;
        }
        let mut names: Vec<_> = self.silent.iter().take(most).map(|person| person.name.clone()).collect();
        if self.silent.len() > most {
            names.push(format!("{} more", self.silent.len() - most));
        }
        Some(format!("Not heard for a week or more: {}.", names.join(", ")))
    }

    /// Writes the [summary](Self::summary) from the other fields. `first_day` is the week's Monday, as people read it.
    pub(crate) fn summarize(&mut self, first_day: &str) {
        let at_least = if self.is_lower_bound { "at least " } else { "" };
        let comparison = if self.baseline == MicroUsd::ZERO {
            "and the week before nothing".to_owned()
        } else {
            let relation = relation_in_words(self.cost, self.baseline);
            format!("{relation} the {} of the week before", self.baseline.readable())
        };
        self.summary = format!("The week from {first_day} cost {at_least}{}, {comparison}.", self.cost.readable());
    }
}
