//! What the library needs to know of the host's projects.

use serde::{Deserialize, Serialize};

use crate::{
    Caller,
    value::{AccountId, Labels, ProjectId},
};

/// A project of the host. The library keeps no projects: the host passes one to each call.
///
/// ```
/// use loupe_runs::{BucketRule, Project};
/// use loupe_runs::value::{AccountId, ProjectId};
///
/// let mut project = Project::new(ProjectId::random(), AccountId::random(), "Website");
/// project.buckets.push(BucketRule::new("git *", "git"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Project {
    /// The project's id.
    pub id: ProjectId,
    /// The account whose bridges report to the project. If the owner changes, a run moves to the new one with its next
    /// state report.
    pub owner: AccountId,
    /// The other accounts whose bridges report to the project. Their runs stay theirs, whoever owns the project.
    pub members: Vec<AccountId>,
    /// Whether members may read each other's runs. Off by default.
    pub open_runs: bool,
    /// The name that pages and the export show.
    pub name: String,
    /// Whether the full input of each tool call is stored. Off by default.
    pub collect_full_text: bool,
    /// How tool time is split into buckets. The first rule that matches a call takes it.
    pub buckets: Vec<BucketRule>,
    /// The labels that the caller's token stamps. They are set on each run that the caller reports, over the report's
    /// own, so that spend by them can be trusted.
    pub stamp: Labels,
    /// The account on whose behalf the calls with this project are made. `None` stands for the host itself, which
    /// reports as the owner, may read and control everything, and is not in the audit list.
    pub caller: Option<Caller>,
}

impl Project {
    /// A project that collects no full text, and has no members, bucket rules, stamp or caller.
    pub fn new(id: ProjectId, owner: AccountId, name: impl Into<String>) -> Self {
        Self {
            id,
            owner,
            members: Vec::new(),
            open_runs: false,
            caller: None,
            name: name.into(),
            collect_full_text: false,
            buckets: Vec::new(),
            stamp: Labels::new(),
        }
    }
}

/// Puts the tool calls that have a matching signature into a bucket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BucketRule {
    /// Matches a whole signature, case-sensitively: `*` is any characters, `?` one, and every other character itself.
    pub glob: String,
    /// The bucket's name.
    pub bucket: String,
}

impl BucketRule {
    /// A rule that gives the calls matching `glob` to `bucket`.
    pub fn new(glob: impl Into<String>, bucket: impl Into<String>) -> Self {
        Self { glob: glob.into(), bucket: bucket.into() }
    }
}
