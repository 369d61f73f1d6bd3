//! The stored form of records. Nothing in it is public but its being serde, so it can change with a new
//! [format](crate::store::FORMAT) while the types that calls return stay as they are.
//!
//! Fields go by name, and one that is absent has its default.

use serde::{Deserialize, Serialize};

use super::*;
use crate::value::*;

/// Any record. A store keeps it whole, in any self-describing serde format, and never needs to know of which kind it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Record(pub(crate) Kind);

/// What a [`Record`] can hold.
pub(crate) trait Content: Sized + Send + 'static {
    fn into_record(self) -> Record;

    /// `None` for a record of another kind.
    fn from_record(record: Record) -> Option<Self>;
}

impl Content for Record {
    fn into_record(self) -> Record {
        self
    }

    fn from_record(record: Record) -> Option<Self> {
        Some(record)
    }
}

macro_rules! kinds {
    ($($(#[$form:meta])* $name:ident,)+) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(crate) enum Kind {
            $($(#[$form])* $name(Box<$name>),)+
        }

        $(impl Content for $name {
            fn into_record(self) -> Record {
                Record(Kind::$name(Box::new(self)))
            }

            fn from_record(record: Record) -> Option<Self> {
                if let Kind::$name(content) = record.0 { Some(*content) } else { None }
            }
        })+
    };
}

kinds! {
    #[serde(serialize_with = "RunForm::serialize", deserialize_with = "boxed_run")]
    Run,
    #[serde(serialize_with = "FactsForm::serialize", deserialize_with = "boxed_facts")]
    Facts,
    SweptKey,
    Progress,
    RunToolCall,
    Bridge,
    BridgeSample,
    Pin,
    Experiment,
    Command,
    Hold,
    QueuedEvent,
    Flags,
    Tombstone,
    Mark,
    Revocation,
    Unfolded,
    ViewChunk,
    OutputHead,
    OutputPiece,
    Budgets,
    QueuedAlert,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Run")]
struct RunForm {
    id: RunId,
    project: ProjectId,
    owner: AccountId,
    #[serde(default, skip_serializing_if = "is_default")]
    key: Option<RunKey>,
    #[serde(default, skip_serializing_if = "is_default")]
    bridge: Option<BridgeId>,
    #[serde(default, skip_serializing_if = "is_default")]
    kind: RunKind,
    state: State,
    work: Work,
    #[serde(default, skip_serializing_if = "is_default")]
    title: Option<Title>,
    #[serde(default, skip_serializing_if = "is_default")]
    labels: Labels,
    #[serde(skip)]
    activity: Option<Title>,
    #[serde(default, skip_serializing_if = "is_default")]
    continues: Option<RunId>,
    #[serde(default, skip_serializing_if = "is_default")]
    session: Option<SessionId>,
    received_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    started_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    ended_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    outcome: Option<Outcome>,
    #[serde(default, skip_serializing_if = "is_default")]
    cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "is_default")]
    output: Output,
    #[serde(default, skip_serializing_if = "is_default")]
    pool: Option<Slug>,
    #[serde(default, skip_serializing_if = "is_default")]
    harness: Harness,
    #[serde(default, skip_serializing_if = "is_default")]
    experiment: Option<Assignment>,
    #[serde(default, skip_serializing_if = "is_default")]
    usage: Option<Usage>,
    history: Vec<HistoryEntry>,
    #[serde(default, skip_serializing_if = "is_default")]
    is_dismissed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    estimates: Estimates,
    #[serde(default, skip_serializing_if = "is_default")]
    progress_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    peak_context_tokens: Option<Count>,
    #[serde(default, skip_serializing_if = "is_default")]
    timing: Timing,
    #[serde(default, skip_serializing_if = "is_default")]
    calls: Option<CallTally>,
    #[serde(default, skip_serializing_if = "is_default")]
    tools: ToolTallies,
    #[serde(default, skip_serializing_if = "is_default")]
    buckets: Option<BucketCache>,
    #[serde(default, skip_serializing_if = "is_default")]
    host: Option<HostLoad>,
    #[serde(default, skip_serializing_if = "is_default")]
    concurrent_runs: Option<Count>,
    #[serde(default, skip_serializing_if = "is_default")]
    pending_command: Option<CommandId>,
    #[serde(default, skip_serializing_if = "is_default")]
    dependents: Count,
    #[serde(rename = "v1", default = "yes", skip_serializing_if = "bool::clone")]
    is_filed_as_in_format_1: bool,
}

fn yes() -> bool {
    true
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Facts")]
struct FactsForm {
    run: RunId,
    project: ProjectId,
    #[serde(default, skip_serializing_if = "is_default")]
    owner: Option<AccountId>,
    #[serde(default, skip_serializing_if = "is_default")]
    bridge: Option<BridgeId>,
    #[serde(default, skip_serializing_if = "is_default")]
    kind: RunKind,
    state: State,
    work: Work,
    #[serde(default, skip_serializing_if = "is_default")]
    labels: Labels,
    #[serde(default, skip_serializing_if = "is_default")]
    cause: Option<Slug>,
    received_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    started_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    ended_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    harness: Harness,
    #[serde(default, skip_serializing_if = "is_default")]
    experiment: Option<Assignment>,
    #[serde(default, skip_serializing_if = "is_default")]
    usage: Option<Usage>,
    metrics: Metrics,
    #[serde(default, skip_serializing_if = "is_default")]
    estimates: Estimates,
    #[serde(default, skip_serializing_if = "is_default")]
    tools: ToolTallies,
    #[serde(default, skip_serializing_if = "is_default")]
    progress_at: Option<Timestamp>,
}

fn boxed_run<'de, D: serde::Deserializer<'de>>(form: D) -> Result<Box<Run>, D::Error> {
    RunForm::deserialize(form).map(Box::new)
}

fn boxed_facts<'de, D: serde::Deserializer<'de>>(form: D) -> Result<Box<Facts>, D::Error> {
    FactsForm::deserialize(form).map(Box::new)
}
