//! The stored format. Files outlive releases, so nothing here may change without a new [`FORMAT`](loupe_runs::store::FORMAT).
//!
//! | Tree | Key | Value |
//! |---|---|---|
//! | `loupe_runs` | `format`, `counter` | the format's version; the last version or sequence handed out |
//! | | `log_id`, `log_next` | its latest [log](crate::log); while it needs that, the first frame that it lacks |
//! | | `freed_bytes` | how far the rows have shrunk from their largest size, since the free room was measured |
//! | a table's name | sequence | a row: an encoding byte, the version, the record as MessagePack with field names, and a CRC-32 of the record |
//! | the name of a table's key | position | sequence |
//! | the name of any other index | position, which ends in the sequence | nothing |
//! | `pending_entries` | a commit's number | its changes of those two, [until they are merged](crate::pending) |
//!
//! A position is encoded by the core's [`codec`]. Rows lie in order of creation, so the ones that still change share a
//! few pages. A row's own sum finds damage also where the host takes the file on trust. Those that format 1 wrote have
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

/// Where a record stands in a secondary index, but for its sequence, which only the writer knows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Place(Vec<u8>);

impl Place {
    pub(crate) fn of(record: &Record, index: Index) -> Option<Self> {
        let values = record.position(index, 0)?;
        Some(Self(codec::encode(values.split_last()?.1)))
    }

    /// The place of `record` in each [secondary] index of its table.
    pub(crate) fn all_of(record: &Record) -> Vec<Option<Self>> {
        secondary(record.table()).map(|index| Self::of(record, index)).collect()
    }

    pub(crate) fn entry(&self, sequence: i64) -> Vec<u8> {
        [self.0.as_slice(), &codec::encode_integer(sequence)].concat()
    }
}

/// The sequence in which an [entry](Place::entry) ends.
pub(crate) fn sequence_of(entry: &[u8]) -> Result<i64, Fault> {
    let bytes = entry.last_chunk().ok_or_else(|| Fault::Data("an index entry is cut short".to_owned()))?;
    Ok(codec::decode_integer(*bytes))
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
        Record::deserialize(&mut decoder).map_err(|error| Fault::Data(format!("a record cannot be decoded: {error}")))
    }
}

/// A row that lacks only its version.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct NewRow(#[serde(with = "serde_bytes")] Vec<u8>);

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
    rows.get(sequence)?.ok_or_else(|| Fault::Data(format!("an index names the missing record {sequence}")))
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
