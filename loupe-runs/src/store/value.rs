//! The values that a column can hold.

use uuid::Uuid;

use crate::value::{
    AccountId, BridgeId, CallSeq, CommandId, EventId, ExperimentName, ProjectId, RunId, RunKey, SessionId, SubjectId,
    Timestamp,
};

/// The value of a [`Column`](super::Column). Values of one kind sort as their Rust types do: uuids and text by bytes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::exhaustive_enums, reason = "a store must be able to encode every value")]
pub enum Value {
    /// A uuid.
    Uuid(Uuid),
    /// An integer.
    Integer(i64),
    /// A point in time, to the millisecond.
    Time(Timestamp),
    /// Short text with no NUL.
    Text(String),
}

/// Which variant of [`Value`] a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::exhaustive_enums, reason = "it mirrors `Value`")]
pub enum ValueKind {
    /// [`Value::Uuid`].
    Uuid,
    /// [`Value::Integer`].
    Integer,
    /// [`Value::Time`].
    Time,
    /// [`Value::Text`].
    Text,
}

/// Implements `From` for each listed type. A line has the variant, the conversion into its content, and the types.
macro_rules! into_value {
    ($($variant:ident($convert:expr): $($type:ty),+;)+) => {$($(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant($convert(value))
            }
        }
    )+)+};
}

into_value! {
    Uuid(Uuid::from): Uuid, AccountId, BridgeId, CommandId, EventId, ProjectId, RunId, RunKey, SessionId, SubjectId;
    Integer(|seq: CallSeq| seq.get().into()): CallSeq;
    Integer(i64::from): i64;
    Time(Timestamp::from): Timestamp;
    Text(String::from): &str;
    Text(|name: &ExperimentName| name.to_string()): &ExperimentName;
}
