//! The stored format. Files outlive releases, so nothing here may change without a new [`VERSION`].
//!
//! | Tree | Key | Value |
//! |---|---|---|
//! | `loupe_runs` | `format`, `counter` | the format's version; the last version or sequence handed out |
//! | a table's name | sequence | a row: an encoding byte, the version, the record as MessagePack with field names, and a CRC-32 of the record |
//! | the name of a table's key | position | sequence |
//! | the name of any other index | position, which ends in the sequence | nothing |
//! | `pending_entries` | a commit's number | its changes of those two, [until they are merged](crate::pending) |
//!
//! Rows lie in order of creation, so the ones that still change share a few pages. redb checks its own sums only when the
//! file is opened, so a row has one too. Those that format 1 wrote have the encoding 1, and no sum.

use std::ffi::CStr;

use loupe_runs::{
    record::Record,
    store::{Column, Index, Table, Value, ValueKind},
    value::Timestamp,
};
use redb::TableDefinition;
use uuid::Uuid;

use crate::error::Fault;

pub(crate) const VERSION: i64 = 2;
const _: () = assert!(loupe_runs::store::FORMAT == 2, "a new format of the core needs an upgrade of the file");

pub(crate) const META: TableDefinition<&str, i64> = TableDefinition::new("loupe_runs");
pub(crate) const META_FORMAT: &str = "format";
pub(crate) const META_COUNTER: &str = "counter";

/// An index's name, an entry, and its record's sequence unless the entry is removed.
type Changes = Vec<(&'static str, Bytes, Option<i64>)>;
pub(crate) const PENDING: TableDefinition<u64, Changes> = TableDefinition::new("pending_entries");

pub(crate) type Bytes = &'static [u8];

pub(crate) fn rows_of(table: Table) -> TableDefinition<'static, i64, Bytes> {
    TableDefinition::new(table.name())
}

pub(crate) fn keys_of(table: Table) -> TableDefinition<'static, Bytes, i64> {
    TableDefinition::new(table.key().name())
}

pub(crate) fn entries_of(index: Index) -> TableDefinition<'static, Bytes, ()> {
    TableDefinition::new(index.name())
}

/// The indexes of `table` other than its key.
pub(crate) fn secondary(table: Table) -> impl Iterator<Item = Index> {
    table.indexes().skip(1)
}

/// Bytes that sort as `values` do. No value's bytes begin with another's, so a prefix of values is a prefix of bytes.
pub(crate) fn position<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(48);
    for value in values {
        match value {
            Value::Uuid(uuid) => bytes.extend_from_slice(uuid.as_bytes()),
            Value::Integer(number) => bytes.extend_from_slice(&sortable(*number)),
            Value::Time(time) => bytes.extend_from_slice(&sortable(time.unix_millis())),
            Value::Text(text) => bytes.extend(text.bytes().chain([0])),
        }
    }
    bytes
}

/// The values that a [position] in `columns` was made of.
pub(crate) fn values(mut position: &[u8], columns: &[Column]) -> Option<Vec<Value>> {
    let mut take = |kind| {
        let (value, rest) = match kind {
            ValueKind::Uuid => position.split_first_chunk().map(|(id, rest)| (Uuid::from_bytes(*id).into(), rest))?,
            ValueKind::Integer => position.split_first_chunk().map(|(bytes, rest)| (number(*bytes).into(), rest))?,
            ValueKind::Time => {
                let (bytes, rest) = position.split_first_chunk()?;
                (Timestamp::from_unix_millis(number(*bytes)).into(), rest)
            }
            ValueKind::Text => {
                let text = CStr::from_bytes_until_nul(position).ok()?.to_str().ok()?;
                (text.into(), &position[text.len() + 1..])
            }
        };
        position = rest;
        Some(value)
    };
    columns.iter().map(|column| take(column.kind())).collect()
}

/// The lowest bytes that sort above all that begin with `prefix`, if there are any.
pub(crate) fn beyond(prefix: &[u8]) -> Option<Vec<u8>> {
    let last = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&prefix[..last], &[prefix[last] + 1]].concat())
}

/// Where a record stands in a secondary index, but for its sequence, which only the writer knows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Place(Vec<u8>);

impl Place {
    pub(crate) fn of(record: &Record, index: Index) -> Option<Self> {
        let values = record.position(index, 0)?;
        Some(Self(position(values.split_last()?.1)))
    }

    /// The place of `record` in each [secondary] index of its table.
    pub(crate) fn all_of(record: &Record) -> Vec<Option<Self>> {
        secondary(record.table()).map(|index| Self::of(record, index)).collect()
    }

    pub(crate) fn entry(&self, sequence: i64) -> Vec<u8> {
        [self.0.as_slice(), &sortable(sequence)].concat()
    }
}

/// The sequence in which an [entry](Place::entry) ends.
pub(crate) fn sequence_of(entry: &[u8]) -> Result<i64, Fault> {
    let bytes = entry.last_chunk().ok_or_else(|| Fault::Data("an index entry is cut short".to_owned()))?;
    Ok(number(*bytes))
}

/// With the sign bit flipped, negative numbers sort first.
fn sortable(number: i64) -> [u8; 8] {
    (number ^ i64::MIN).to_be_bytes()
}

fn number(sortable: [u8; 8]) -> i64 {
    i64::from_be_bytes(sortable) ^ i64::MIN
}

const UNSUMMED: u8 = 1;
const SUMMED: u8 = 2;
const HEADER_BYTES: usize = 9;
/// Far deeper than any record, and far shallower than a thread's stack.
const DEEPEST_NESTING: usize = 160;

/// A row as it was read. The version costs no decoding.
pub(crate) struct Row<'a> {
    pub(crate) version: i64,
    body: &'a [u8],
    sum: Option<u32>,
}

impl<'a> Row<'a> {
    pub(crate) fn parse(row: &'a [u8]) -> Result<Self, Fault> {
        let cut_short = || Fault::Data("a record is cut short".to_owned());
        let ([encoding, version @ ..], rest) = row.split_first_chunk::<HEADER_BYTES>().ok_or_else(cut_short)?;
        let (body, sum) = match *encoding {
            UNSUMMED => (rest, None),
            SUMMED => rest
                .split_last_chunk()
                .map(|(body, sum)| (body, Some(u32::from_be_bytes(*sum))))
                .ok_or_else(cut_short)?,
            _ => return Err(Fault::Data(format!("a record has the unknown encoding {encoding}"))),
        };
        Ok(Self { version: i64::from_be_bytes(*version), body, sum })
    }

    pub(crate) fn record(&self) -> Result<Record, Fault> {
        if self.sum.is_some_and(|sum| sum != crc32fast::hash(self.body)) {
            return Err(Fault::Data("a record does not match its checksum".to_owned()));
        }
        let mut decoder = rmp_serde::Deserializer::from_read_ref(self.body);
        decoder.set_max_depth(DEEPEST_NESTING);
        serde::Deserialize::deserialize(&mut decoder)
            .map_err(|error| Fault::Data(format!("a record cannot be decoded: {error}")))
    }
}

/// A row that lacks only its version.
#[derive(Clone)]
pub(crate) struct NewRow(Vec<u8>);

impl NewRow {
    pub(crate) fn encode(record: &Record) -> Result<Self, Fault> {
        let mut row = Vec::with_capacity(1024);
        row.resize(HEADER_BYTES, SUMMED);
        rmp_serde::encode::write_named(&mut row, record)
            .map_err(|error| Fault::Data(format!("a record cannot be encoded: {error}")))?;
        row.extend(crc32fast::hash(&row[HEADER_BYTES..]).to_be_bytes());
        // A long text doubles the buffer, and the queue counts only what is used.
        row.shrink_to_fit();
        Ok(Self(row))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn with_version(mut self, version: i64) -> Vec<u8> {
        self.0[1..HEADER_BYTES].copy_from_slice(&version.to_be_bytes());
        self.0
    }
}

/// The row that an index points at, which must be there.
pub(crate) fn row_at(
    rows: &impl redb::ReadableTable<i64, Bytes>,
    sequence: i64,
) -> Result<redb::AccessGuard<'_, Bytes>, Fault> {
    rows.get(sequence)?.ok_or_else(|| Fault::Data(format!("an index names the missing record {sequence}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_sort_as_their_values_do() {
        let integers = [i64::MIN, -256, -1, 0, 1, 255, 256, i64::MAX].map(Value::Integer).to_vec();
        let times = [i64::MIN, -1, 0, 1, i64::MAX].map(|ms| Value::Time(Timestamp::from_unix_millis(ms))).to_vec();
        let texts = ["", "\u{1}", "B", "a", "a\u{1}", "a b", "ab", "é", "\u{10ffff}"].map(Value::from).to_vec();
        for first in [&integers, &times, &texts] {
            for second in [&integers, &times, &texts] {
                let pairs: Vec<_> = first.iter().flat_map(|a| second.iter().map(move |b| [a, b])).collect();
                assert!(pairs.is_sorted());
                assert!(pairs.into_iter().map(position).is_sorted_by(|a, b| a < b));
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
            let bytes = position(&given);
            assert_eq!((values(&bytes, columns), values(&bytes[..bytes.len() - 1], columns)), (Some(given), None));
        }
    }

    #[test]
    fn the_end_of_a_prefix_carries_over_full_bytes() {
        assert_eq!(beyond(&[1, 2]), Some(vec![1, 3]));
        assert_eq!(beyond(&[1, 255, 255]), Some(vec![2]));
        assert_eq!(beyond(&[255, 255]), None);
        assert_eq!(beyond(&[]), None);
    }

    #[test]
    fn a_row_that_is_cut_short_or_changed_anywhere_is_an_error() {
        let record = serde_json::from_str::<Record>(r#"{"flags": {}}"#).unwrap();
        let row = NewRow::encode(&record).unwrap().with_version(7);
        let whole = Row::parse(&row).unwrap();
        assert_eq!((whole.version, whole.record().unwrap()), (7, record));
        for place in HEADER_BYTES..row.len() {
            let mut changed = row.clone();
            changed[place] ^= 1;
            assert!(matches!(Row::parse(&changed).unwrap().record(), Err(Fault::Data(_))));
        }
        for length in 0..row.len() {
            assert!(matches!(Row::parse(&row[..length]).and_then(|row| row.record()), Err(Fault::Data(_))));
        }
    }
}
