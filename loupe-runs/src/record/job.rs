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
    /// The job's due times.
    pub cron: CronLine,
    /// The zone of the due times. The default is UTC.
    #[serde(default)]
    pub time_zone: TimeZone,
    /// How long after a due time a run may start. The default is 1800.
    #[serde(default = "default_late_seconds")]
    #[schemars(range(max = Schedule::MAX_LATE_SECONDS))]
    late_seconds: u32,
}

impl Schedule {
    const MAX_LATE_SECONDS: u32 = 31 * 86_400;
    const LATE_RULE: &str = "must be a whole number of seconds, of 31 days at most";

    /// A schedule with these due times in UTC, where a run may start half an hour late.
    pub fn new(cron: CronLine) -> Self {
        Self { cron, time_zone: TimeZone::default(), late_seconds: default_late_seconds() }
    }

    /// Sets how long after a due time a run may start.
    ///
    /// # Errors
    /// The time is over 31 days.
    pub fn late_by(self, seconds: u64) -> Result<Self, InvalidValue> {
        match u32::try_from(seconds) {
            Ok(late_seconds) if late_seconds <= Self::MAX_LATE_SECONDS => Ok(Self { late_seconds, ..self }),
            _ => Err(InvalidValue::new(Self::LATE_RULE)),
        }
    }

    /// How long after a due time a run may start.
    pub fn late_seconds(&self) -> u32 {
        self.late_seconds
    }

    /// The first due time after `moment`.
    pub fn next_after(&self, moment: Timestamp) -> Timestamp {
        self.cron.next_after(moment, &self.time_zone)
    }
}

fn default_late_seconds() -> u32 {
    1800
}

/// A due time at which no run of a job has started.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Miss {
    /// The job.
    pub name: LabelValue,
    /// The job's schedule.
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
    /// The first due time after the job's declaration that no run has met.
    pub(crate) due_at: Timestamp,
    /// When the check of jobs found `due_at` missed. It is `None` while the job is not missed.
    pub(crate) missed_at: Option<Timestamp>,
}

/// How many [`ExpectedJob`]s a project has. Each new job rewrites this record, so two at once cannot pass the limit.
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
