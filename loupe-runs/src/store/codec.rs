//! Positions as bytes that sort as their values do, for a store whose database orders its keys by their bytes.
//!
//! The bytes are meant to be stored, so they never change.
//!
//! ```
//! use loupe_runs::store::{Value, codec};
//!
//! let [low, high] = [-1, 1].map(|number| codec::encode(&[Value::from("a"), Value::Integer(number)]));
//! assert!(low < high);
//!
//! // A scan of a prefix covers the bytes from the prefix's own up to its end.
//! let prefix = codec::encode(&[Value::from("a")]);
//! assert!(prefix <= low && Some(high) < codec::end_of_prefix(&prefix));
//! ```
//!
//! A *position* is a record's place in an index: its value in each of the index's columns.

use std::ffi::CStr;

use uuid::Uuid;

use super::{Column, Value, ValueKind};
use crate::value::Timestamp;

/// Bytes that sort as `values` do. No value's bytes begin with another's, so a prefix of values is a prefix of bytes.
pub fn encode<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(48);
    for value in values {
        match value {
            Value::Uuid(uuid) => bytes.extend_from_slice(uuid.as_bytes()),
            Value::Integer(number) => bytes.extend_from_slice(&encode_integer(*number)),
            Value::Time(time) => bytes.extend_from_slice(&encode_integer(time.unix_millis())),
            Value::Text(text) => {
                bytes.extend_from_slice(text.as_bytes());
                bytes.push(0);
            }
        }
    }
    bytes
}

/// The values in `columns` that `bytes` were [encoded](encode) from; `None` where they are too short for that.
pub fn decode(mut bytes: &[u8], columns: &[Column]) -> Option<Vec<Value>> {
    let mut values = Vec::with_capacity(columns.len());
    for column in columns {
        let (value, length) = match column.kind() {
            ValueKind::Uuid => (Uuid::from_bytes(*bytes.first_chunk()?).into(), 16),
            ValueKind::Integer => (decode_integer(*bytes.first_chunk()?).into(), 8),
            ValueKind::Time => (Timestamp::from_unix_millis(decode_integer(*bytes.first_chunk()?)).into(), 8),
            ValueKind::Text => {
                let text = CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()?;
                (text.into(), text.len() + 1)
            }
        };
        values.push(value);
        bytes = &bytes[length..];
    }
    Some(values)
}

/// The lowest bytes that sort above all that begin with `prefix`, if there are any.
pub fn end_of_prefix(prefix: &[u8]) -> Option<Vec<u8>> {
    let last = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
    let mut end = prefix[..=last].to_vec();
    end[last] += 1;
    Some(end)
}

/// The bytes of one integer, such as the sequence in which each position of an index ends.
pub fn encode_integer(number: i64) -> [u8; 8] {
    // With the sign bit flipped, negative numbers sort first.
    (number ^ i64::MIN).to_be_bytes()
}

/// The integer that `bytes` were [encoded](encode_integer) from.
pub fn decode_integer(bytes: [u8; 8]) -> i64 {
    i64::from_be_bytes(bytes) ^ i64::MIN
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Index, Table};

    #[test]
    fn positions_sort_as_their_values_do() {
        let integers = [i64::MIN, -256, -1, 0, 1, 255, 256, i64::MAX].map(Value::Integer).to_vec();
        let times = [i64::MIN, -1, 0, 1, i64::MAX].map(|ms| Value::Time(Timestamp::from_unix_millis(ms))).to_vec();
        let texts = ["", "\u{1}", "B", "a", "a\u{1}", "a b", "ab", "é", "\u{10ffff}"].map(Value::from).to_vec();
        for first in [&integers, &times, &texts] {
            for second in [&integers, &times, &texts] {
                let pairs: Vec<_> = first.iter().flat_map(|a| second.iter().map(move |b| [a, b])).collect();
                assert!(pairs.is_sorted());
                assert!(pairs.into_iter().map(encode).is_sorted_by(|a, b| a < b));
            }
        }
    }

    #[test]
    fn a_position_in_any_index_reads_back() {
        for columns in Table::ALL.iter().flat_map(|table| table.indexes()).map(Index::columns) {
            let value = |column: &Column| match column.kind() {
                ValueKind::Uuid => Uuid::new_v4().into(),
                ValueKind::Integer => Value::Integer(-7),
                ValueKind::Time => Timestamp::MAX.into(),
                ValueKind::Text => "é".into(),
            };
            let given: Vec<_> = columns.iter().map(value).collect();
            let bytes = encode(&given);
            assert_eq!(decode(&bytes, columns), Some(given));
            assert_eq!(decode(&bytes[..bytes.len() - 1], columns), None);
        }
    }

    #[test]
    fn the_end_of_a_prefix_carries_over_full_bytes() {
        assert_eq!(end_of_prefix(&[1, 2]), Some(vec![1, 3]));
        assert_eq!(end_of_prefix(&[1, 255, 255]), Some(vec![2]));
        assert_eq!(end_of_prefix(&[255, 255]), None);
        assert_eq!(end_of_prefix(&[]), None);
    }
}
