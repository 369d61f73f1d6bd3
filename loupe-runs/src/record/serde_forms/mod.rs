//! Serde helpers that several records share.

pub(super) mod bytes;
pub(super) mod json_text;

use serde::{Serialize, Serializer};

use crate::value::Timestamp;

/// For `skip_serializing_if`: keeps a field that has its default out of the serde form.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Serializes a time with its milliseconds, even if they are zero.
pub(super) fn with_millis<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        serializer.collect_str(&format_args!("{time:#}"))
    } else {
        time.serialize(serializer)
    }
}
