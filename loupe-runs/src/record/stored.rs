//! A record of any kind, as a store sees it. Only its serde traits are public, so its form can change with a new
//! [format](crate::store::FORMAT) while the types that calls return stay as they are.
//!
//! Each record is tagged with its kind. A kind whose form changes gets a new tag, and [`older`] reads the old one.
//! Fields go by name, and one that is absent has its default.

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use super::*;

/// A record of any kind. A store keeps it whole, in any self-describing serde format, and never needs to know its kind.
///
/// It can be deserialized from the forms of all earlier formats too.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Record(pub(crate) Kind);

impl Record {
    /// The facts of a run, whether or not the retention sweep has left only those. It is `None` for a record of another
    /// kind.
    pub(crate) fn into_facts(self) -> Option<Facts> {
        match self.0 {
            Kind::Facts(facts) => Some(*facts),
            _ => Some(Run::from_record(self)?.facts),
        }
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        AnyFormat::deserialize(deserializer)?.into_record().ok_or(D::Error::custom("its table was dropped"))
    }
}

/// A type that a [`Record`] can hold.
pub(crate) trait Content: Sized + Send + 'static {
    fn into_record(self) -> Record;

    /// Returns `None` for a record of another kind.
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

impl Content for Run {
    fn into_record(self) -> Record {
        Record(Kind::Run(Box::new(self)))
    }

    fn from_record(record: Record) -> Option<Self> {
        match record.0 {
            Kind::Run(run) => Some(*run),
            // An export reads a store of any format, without migrating it.
            Kind::Unmigrated(old) => Some(old.run),
            _ => None,
        }
    }
}

/// Declares the kinds of record, each with the tag under which it is stored.
///
/// Those under `now` are written and read, and become the variants of `Kind` with their impls of [`Content`]. Those
/// under `earlier` are only read, and are converted to the present format.
macro_rules! kinds {
    (now { $($tag:literal => $name:ident,)+ } earlier { $($old_tag:literal => $old:ident,)+ }) => {
        /// A record as the present format stores it.
        #[derive(Debug, Clone, PartialEq, Serialize)]
        pub(crate) enum Kind {
            #[serde(rename = "run3", serialize_with = "FactsAndDetail::serialize")]
            Run(Box<Run>),
            $(#[serde(rename = $tag)] $name(Box<$name>),)+
        }

        /// A record as any format has stored it.
        #[derive(Deserialize)]
        pub(crate) enum AnyFormat {
            #[serde(rename = "run3", deserialize_with = "boxed_run")]
            Run(Box<Run>),
            $(#[serde(rename = $tag)] $name(Box<$name>),)+
            $(#[serde(rename = $old_tag)] $old(Box<older::$old>),)+
            #[serde(rename = "revocation")]
            Dropped(serde::de::IgnoredAny),
        }

        impl AnyFormat {
            /// Converts the record to the present format. It is `None` if that no longer has the record's table.
            pub(crate) fn into_record(self) -> Option<Record> {
                match self {
                    Self::Run(run) => Some(Record(Kind::Run(run))),
                    $(Self::$name(content) => Some(Record(Kind::$name(content))),)+
                    $(Self::$old(old) => Some(Record::from(*old)),)+
                    Self::Dropped(_) => None,
                }
            }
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
    now {
        "facts3" => Facts,
        "swept_key" => SweptKey,
        "progress3" => Progress,
        "run_tool_call" => RunToolCall,
        "request_chunk" => RequestChunk,
        "session_log" => SessionLog,
        "bridge3" => Bridge,
        "bridge_sample3" => BridgeSample,
        "pin" => Pin,
        "experiment" => Experiment,
        "command3" => Command,
        "hold" => Hold,
        "queued_event3" => QueuedEvent,
        "flags" => Flags,
        "tombstone" => Tombstone,
        "mark" => Mark,
        "migration" => Migration,
        "unmigrated" => Unmigrated,
        "unfolded" => Unfolded,
        "view_chunk" => ViewChunk,
        "output_head" => OutputHead,
        "output_piece" => OutputPiece,
        "budgets3" => Budgets,
        "queued_alert3" => QueuedAlert,
        "last_digest" => LastDigest,
        "expected_job" => ExpectedJob,
        "job_count" => JobCount,
        "uptime" => Uptime,
        "audit_row" => AuditRow,
        "store_name" => StoreName,
    }
    earlier {
        "run" => OldRun,
        "facts" => OldFacts,
        "progress" => OldProgress,
        "bridge" => OldBridge,
        "bridge_sample" => OldBridgeSample,
        "command" => OldCommand,
        "queued_event" => OldQueuedEvent,
        "budgets" => OldBudgets,
        "queued_alert" => OldQueuedAlert,
    }
}

/// The stored form of a run, as its two halves. The serde form of [`Run`] itself is that of the API.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Run")]
pub(super) struct FactsAndDetail {
    facts: Facts,
    detail: Detail,
}

fn boxed_run<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<Run>, D::Error> {
    FactsAndDetail::deserialize(deserializer).map(Box::new)
}
