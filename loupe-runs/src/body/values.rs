//! How each small value is [read](Read) from JSON.

use super::{Json, Node, Read};
use crate::value::*;

/// Implements [`Read`] for types that are parsed from a JSON string.
macro_rules! read_as_text {
    ($($type:ty),+) => {$(
        impl $crate::body::Read for $type {
            fn read(node: &$crate::body::Node<'_>) -> Option<Self> {
                node.parse()
            }
        }
    )+};
}

pub(crate) use read_as_text;

read_as_text!(BridgeId, ProjectId, RunKey, SessionId, SubjectId, WorkRequestId);
read_as_text!(HarnessAccount, ExperimentName, VariantName, HarnessSessionId, MetricKey, ModelName, RuleId, Slug);
read_as_text!(LabelValue, RequestId, ServiceName, LabelKey, ThreadId, TimeZone, UsageModel);
read_as_text!(CronLine, ResultStatus, Timestamp);
read_as_text!(AskId, BackgroundId, BridgeName, CliVersion, Output, Purpose, Reason, Signature, SkipReason, ToolName);

/// Implements [`Read`] for number types. Each names the method of [`Json`] that gives its plain number, and its own
/// constructor from that.
macro_rules! read_as_number {
    ($($type:ty: $as_number:ident => $from_number:ident),+) => {$(
        impl Read for $type {
            fn read(node: &Node<'_>) -> Option<Self> {
                match node.json.$as_number() {
                    Some(number) => node.ok_or_refuse(Self::$from_number(number)),
                    None => node.refuse(Self::RULE),
                }
            }
        }
    )+};
}

read_as_number!(
    CallSeq: as_i64 => try_from,
    CardNumber: as_i64 => try_from,
    RequestSeq: as_i64 => try_from,
    Count: as_i64 => try_from,
    ExitCode: as_i64 => try_from,
    Percent: as_f64 => try_from,
    MicroUsd: as_f64 => from_dollars
);

impl Read for ToolInput {
    fn read(node: &Node<'_>) -> Option<Self> {
        match node.json {
            // Inputs are most of a large batch, so a text that the tree has copied is not kept twice.
            Json::Copied(text) => node.ok_or_refuse(Self::shared(text)),
            _ => node.parse(),
        }
    }
}

/// Every label must be valid. A state report reads its labels in another way, which leaves the bad ones out.
impl Read for Labels {
    fn read(node: &Node<'_>) -> Option<Self> {
        let entries = match node.json.as_map() {
            Some(entries) if entries.len() <= Self::MAX => entries,
            _ => return node.refuse(Self::RULE),
        };
        let mut labels = Self::new();
        for (name, json) in entries {
            let entry = node.entry(name, json);
            let key = match name.parse::<LabelKey>() {
                Ok(key) => Some(key),
                Err(rule) => entry.refuse(format_args!("has a key that {rule}")),
            };
            let value = LabelValue::read(&entry);
            if let (Some(key), Some(value)) = (key, value) {
                node.ok_or_refuse(labels.insert(key, value))?;
            }
        }
        Some(labels)
    }
}

impl Read for bool {
    fn read(node: &Node<'_>) -> Option<Self> {
        if let Json::Bool(value) = node.json { Some(*value) } else { node.refuse("must be true or false") }
    }
}

/// A well-formed code that this release does not know reads as `other`.
impl Read for ResultReason {
    fn read(node: &Node<'_>) -> Option<Self> {
        Some(Slug::read(node)?.parse().unwrap_or(Self::Other))
    }
}

impl Read for ResultFields {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.ok_or_refuse(node.json.to_value().try_into())
    }
}
