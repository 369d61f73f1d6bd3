//! The part of a run that the retention sweep deletes.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    record::{LastHeard, Outcome, is_default},
    value::{
        CallSeq, CommandId, Count, Output, Reason, ResultFields, RunId, RunKey, SessionId, Slug, State, Timestamp,
        Title,
    },
};

/// The text and the history of a [`Run`](super::Run), and its links to other records. The retention sweep deletes it.
///
/// Its serde form is how it is stored, which may change with each [format](crate::store::FORMAT).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Detail {
    /// The bridge's id of the run. An interactive run has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<RunKey>,
    /// What the run is about, in a line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: Option<Title>,
    /// What the run is doing, as its latest progress says. Only an open run has this, and only as it is read.
    #[serde(skip)]
    pub activity: Option<Title>,
    /// The run that this one resumes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub continues: Option<RunId>,
    /// How the process ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outcome: Outcome,
    /// The further fields of the worker's result.
    #[serde(default, skip_serializing_if = "is_default", with = "crate::record::serde_forms::json_text")]
    pub result_fields: Option<ResultFields>,
    /// The message of the run's [cause](crate::record::Run::cause).
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause_message: Option<Reason>,
    /// What the worker printed, ANSI escapes included. It may hold anything that the agent chose to say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: Output,
    /// The worker pool that the last report named.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pool: Option<Slug>,
    /// Every state that the run was said to reach, in the order written.
    #[serde(with = "history_rows")]
    pub history: Vec<HistoryEntry>,
    /// Whether a person has said that the run's present state needs no attention.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_dismissed: bool,
    /// The highest `seq` of the run's tool calls.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) last_call: Option<CallSeq>,
    /// Whether the sweep has begun to delete the tool calls. A call that is sent again could then not be told from a
    /// new one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) calls_are_sealed: bool,
    /// The run's bucket times, if a rebuild has computed them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) buckets: Option<BucketCache>,
    /// The stop, resume or rerun that waits on the run. Because the run points at it, the run's version decides a race
    /// between two controls.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pending_command: Option<CommandId>,
    /// How many commands and how many other runs were ever made to point at this run. Counting them changes the
    /// run's version, so none can be added unseen while the sweep takes the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) dependents: Count,
    /// The sessions whose work the run has recorded, as its bridge has named them, and the sessions of their subagents.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) recorded_sessions: BTreeSet<SessionId>,
    /// The latest news of a run that is made of telemetry. No other run has this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) last_heard: Option<LastHeard>,
}

/// One row of a run's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The state.
    pub state: State,
    /// When the run reached the state: on the bridge's clock for a state's first report, else on the server's.
    pub at: Timestamp,
    /// When the row was written, on the server's clock.
    pub received_at: Timestamp,
}

/// Bucket times as a rebuild has computed them. A new call clears them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BucketCache {
    /// A digest of the rules that the times were computed under.
    pub(crate) rules: Uuid,
    /// The milliseconds of each bucket, by its name.
    pub(crate) ms: BTreeMap<String, Count>,
}

/// Stores each row of a history as a list, since the names of its fields would be half of it.
mod history_rows {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::HistoryEntry;

    pub(super) fn serialize<S: Serializer>(rows: &[HistoryEntry], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(rows.iter().map(|row| (row.state, row.at, row.received_at)))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<HistoryEntry>, D::Error> {
        let rows = Vec::deserialize(deserializer)?;
        Ok(rows.into_iter().map(|(state, at, received_at)| HistoryEntry { state, at, received_at }).collect())
    }
}
