//! Jobs that are expected at certain times.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Reporter;
use crate::value::{CronLine, InvalidValue, LabelValue, ProjectId, TimeZone, Timestamp};

/// When a job is expected to start.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Schedule {
    /// Its due times.
    pub cron: CronLine,
    /// The zone of those times. The default is UTC.
    #[serde(default)]
    pub time_zone: TimeZone,
    /// How long after a due time a run may start. The default is 1800.
    #[serde(default = "usual_late_seconds")]
    #[schemars(range(max = Schedule::LATEST_SECONDS))]
    late_seconds: u32,
}

impl Schedule {
    const LATEST_SECONDS: u32 = 31 * 86_400;
    pub(crate) const LATE_RULE: &str = "must be a whole number of seconds, of 31 days at most";

    /// These due times in UTC. A run may be half an hour late.
    pub fn new(cron: CronLine) -> Self {
        Self { cron, time_zone: TimeZone::default(), late_seconds: usual_late_seconds() }
    }

    /// Sets how long after a due time a run may start.
    ///
    /// # Errors
    /// That is over 31 days.
    pub fn late_by(self, seconds: u64) -> Result<Self, InvalidValue> {
        match u32::try_from(seconds) {
            Ok(late_seconds @ ..=Self::LATEST_SECONDS) => Ok(Self { late_seconds, ..self }),
            _ => Err(InvalidValue::new(Self::LATE_RULE)),
        }
    }

    /// How long after a due time a run may start.
    pub fn late_seconds(&self) -> u32 {
        self.late_seconds
    }

    /// Its first due time after a moment.
    pub fn next_after(&self, moment: Timestamp) -> Timestamp {
        self.cron.next_after(moment, &self.time_zone)
    }
}

fn usual_late_seconds() -> u32 {
    1800
}

/// A due time at which no run of a job has started.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Miss {
    /// The job.
    pub name: LabelValue,
    /// Its schedule.
    #[serde(flatten)]
    pub schedule: Schedule,
    /// The due time.
    pub due_at: Timestamp,
}

/// A job that has a schedule, as it is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ExpectedJob {
    pub(crate) project: ProjectId,
    pub(crate) name: LabelValue,
    pub(crate) schedule: Schedule,
    pub(crate) declared_by: Reporter,
    /// The first due time after its declaration that no run has met.
    pub(crate) due_at: Timestamp,
    /// When the pass found that time missed.
    pub(crate) missed_at: Option<Timestamp>,
}

/// How many [`ExpectedJob`]s a project has. Its guard keeps two declarations at once within the limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct JobCount {
    pub(crate) project: ProjectId,
    pub(crate) count: u32,
}

/// The latest stretch of time in which some replica has been up without a break. Like a [`Mark`](super::Mark), it is
/// never copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Uptime {
    pub(crate) since: Timestamp,
    pub(crate) until: Timestamp,
}
