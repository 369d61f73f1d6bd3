//! The stored format. Files outlive releases, so nothing here may change without a new
//! [`FORMAT`](loupe_runs::store::FORMAT).
//!
//! | Tree | Key | Value |
//! |---|---|---|
//! | `loupe_runs` | `format`, `counter` | the format's version; the last version or sequence handed out |
//! | | `log_id`, `log_next` | the id of the store's latest [log](crate::log); while the store needs that log, the first frame that it lacks |
//! | | `freed_bytes` | how far the rows have shrunk from their largest size, since the free space was measured |
//! | a table's name | sequence | a row: an encoding byte, the version, the record as MessagePack with field names, and a CRC-32 of the record |
//! | the name of a table's key | position | sequence |
//! | the name of any other index | position, which ends in the sequence | nothing |
//! | `pending_entries` | a commit's number | that commit's changes of keys and indexes, [until they are merged](crate::pending) |
//!
//! A position is encoded by the core's [`codec`]. Rows lie in order of creation, so the ones that still change share a
//! few pages. A row's own sum finds damage also where the file's pages go unchecked. The rows of format 1 have
//! the encoding 1, and no sum.

use loupe_runs::{
    record::Record,
    store::{Index, Table, codec},
};
use redb::TableDefinition;
use serde::{Deserialize, Serialize};

use crate::error::Fault;

pub(crate) const META: TableDefinition<&str, i64> = TableDefinition::new("loupe_runs");
pub(crate) const META_FORMAT: &str = "format";
pub(crate) const META_COUNTER: &str = "counter";
pub(crate) const META_LOG_ID: &str = "log_id";
pub(crate) const META_LOG_NEXT: &str = "log_next";
pub(crate) const META_FREED_BYTES: &str = "freed_bytes";

/// One commit's changes. Each is an index's name, an entry, and the sequence of its record unless the entry is removed.
type PendingChanges = Vec<(&'static str, Bytes, Option<i64>)>;
pub(crate) const PENDING: TableDefinition<u64, PendingChanges> = TableDefinition::new("pending_entries");

pub(crate) type Bytes = &'static [u8];

/// The tree of a table's rows, by sequence.
pub(crate) fn rows_of(table: Table) -> TableDefinition<'static, i64, Bytes> {
    TableDefinition::new(table.name())
}

/// The tree that leads from a table's keys to the sequences of its rows.
pub(crate) fn keys_of(table: Table) -> TableDefinition<'static, Bytes, i64> {
    TableDefinition::new(table.key().name())
}

/// The tree of a secondary index.
pub(crate) fn entries_of(index: Index) -> TableDefinition<'static, Bytes, ()> {
    TableDefinition::new(index.name())
}

/// The indexes of `table` other than its key.
pub(crate) fn secondary(table: Table) -> impl Iterator<Item = Index> {
    table.indexes().skip(1)
}

/// A record's entry in a secondary index, without the sequence at its end, which only the writer knows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct EntryPrefix(Vec<u8>);

/// A record's prefix in each [secondary] index of its table, in their order; `None` where it is not in that index.
pub(crate) type EntryPrefixes = Vec<Option<EntryPrefix>>;

impl EntryPrefix {
    /// `None` where the record is not in the index.
    fn of(record: &Record, index: Index) -> Option<Self> {
        let position = record.position(index, 0)?;
        let (_sequence, values) = position.split_last()?;
        Some(Self(codec::encode(values)))
    }

    /// The prefixes of `record` in all secondary indexes of its table.
    pub(crate) fn all_of(record: &Record) -> EntryPrefixes {
        secondary(record.table()).map(|index| Self::of(record, index)).collect()
    }

    /// The whole entry of the record with this sequence.
    pub(crate) fn entry(&self, sequence: i64) -> Vec<u8> {
        [self.0.as_slice(), &codec::encode_integer(sequence)].concat()
    }
}

/// The sequence in which an [entry](EntryPrefix::entry) ends.
pub(crate) fn sequence_of(entry: &[u8]) -> Result<i64, Fault> {
    let bytes = entry.last_chunk().ok_or_else(|| Fault::BadRecord("an index entry is cut short".to_owned()))?;
    Ok(codec::decode_integer(*bytes))
}

const ENCODING_WITHOUT_SUM: u8 = 1;
const ENCODING_WITH_SUM: u8 = 2;
/// The encoding byte and the version.
const HEADER_BYTES: usize = 9;
/// The deepest nesting that is decoded: far deeper than any record, and far shallower than a thread's stack allows.
const MAX_DEPTH: usize = 160;

/// A row as it was read. Its version can be had without decoding its record.
pub(crate) struct Row<'a> {
    pub(crate) version: i64,
    body: &'a [u8],
    sum: Option<u32>,
}

impl<'a> Row<'a> {
    pub(crate) fn parse(row: &'a [u8]) -> Result<Self, Fault> {
        let cut_short = || Fault::BadRecord("a record is cut short".to_owned());
        let ([encoding, version @ ..], rest) = row.split_first_chunk::<HEADER_BYTES>().ok_or_else(cut_short)?;
        let (body, sum) = match *encoding {
            ENCODING_WITHOUT_SUM => (rest, None),
            ENCODING_WITH_SUM => {
                let (body, sum) = rest.split_last_chunk().ok_or_else(cut_short)?;
                (body, Some(u32::from_be_bytes(*sum)))
            }
            _ => return Err(Fault::BadRecord(format!("a record has the unknown encoding {encoding}"))),
        };
        Ok(Self { version: i64::from_be_bytes(*version), body, sum })
    }

    pub(crate) fn record(&self) -> Result<Record, Fault> {
        if self.sum.is_some_and(|sum| sum != crc32fast::hash(self.body)) {
            return Err(Fault::BadRecord("a record does not match its checksum".to_owned()));
        }
        let mut decoder = rmp_serde::Deserializer::from_read_ref(self.body);
        decoder.set_max_depth(MAX_DEPTH);
        Record::deserialize(&mut decoder)
            .map_err(|error| Fault::BadRecord(format!("a record cannot be decoded: {error}")))
    }
}

/// A row that lacks only its version.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct NewRow(#[serde(with = "serde_bytes")] Vec<u8>);

impl NewRow {
    pub(crate) fn encode(record: &Record) -> Result<Self, Fault> {
        let mut row = Vec::with_capacity(1024);
        row.resize(HEADER_BYTES, ENCODING_WITH_SUM);
        rmp_serde::encode::write_named(&mut row, record)
            .map_err(|error| Fault::BadRecord(format!("a record cannot be encoded: {error}")))?;
        row.extend(crc32fast::hash(&row[HEADER_BYTES..]).to_be_bytes());
        // A long text doubles the buffer, and the queue counts only what is used.
        row.shrink_to_fit();
        Ok(Self(row))
    }

    pub(crate) fn record(&self) -> Result<Record, Fault> {
        Row::parse(&self.0)?.record()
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
    rows.get(sequence)?.ok_or_else(|| Fault::BadRecord(format!("an index names the missing record {sequence}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_is_cut_short_or_changed_anywhere_is_an_error() {
        let record = serde_json::from_str::<Record>(r#"{"flags": {}}"#).unwrap();
        let row = NewRow::encode(&record).unwrap().with_version(7);
        let whole = Row::parse(&row).unwrap();
        assert_eq!((whole.version, whole.record().unwrap()), (7, record));
        for offset in HEADER_BYTES..row.len() {
            let mut changed = row.clone();
            changed[offset] ^= 1;
            assert!(matches!(Row::parse(&changed).unwrap().record(), Err(Fault::BadRecord(_))));
        }
        for length in 0..row.len() {
            assert!(matches!(Row::parse(&row[..length]).and_then(|row| row.record()), Err(Fault::BadRecord(_))));
        }
    }
}
