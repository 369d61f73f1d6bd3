//! A change set as bytes. Callers encode their own, which spares the one thread that all of them wait for.
//!
//! The [log](crate::log) holds requests by the order of their fields, so that order is part of the format.

use loupe_runs::{
    record::Record,
    store::{ChangeSet, Commit, Key, StoreError, Table, Write, codec},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{
    error::Fault,
    format::{EntryPrefix, EntryPrefixes, NewRow},
};

/// About what a guard or a change takes in memory, beside its row.
const OVERHEAD_BYTES: usize = 256;

/// What the writer answers to one request.
pub(crate) type Answer = Result<Commit, StoreError>;

/// An encoded [`ChangeSet`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) guards: Vec<Guard>,
    pub(crate) changes: Vec<Change>,
}

impl Request {
    pub(crate) fn encode(changes: ChangeSet) -> Result<Self, Fault> {
        let guards =
            changes.guards.iter().map(|guard| Guard { key: EncodedKey::of(&guard.key), version: guard.version });
        Ok(Self {
            guards: guards.collect(),
            changes: changes.writes.into_iter().map(Change::encode).collect::<Result<_, _>>()?,
        })
    }

    /// About how much memory the request takes.
    pub(crate) fn bytes(&self) -> usize {
        let rows = self.changes.iter().filter_map(|change| change.put.as_ref()).map(|put| put.row.len());
        (1 + self.guards.len() + self.changes.len()) * OVERHEAD_BYTES + rows.sum::<usize>()
    }
}

/// A [`Key`] as bytes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct EncodedKey {
    #[serde(serialize_with = "serialize_table", deserialize_with = "deserialize_table")]
    pub(crate) table: Table,
    #[serde(with = "serde_bytes")]
    pub(crate) bytes: Vec<u8>,
}

impl EncodedKey {
    pub(crate) fn of(key: &Key) -> Self {
        Self { table: key.table(), bytes: codec::encode(key.values()) }
    }
}

/// A condition of a request: the record under `key` has this version, or with `None` is absent.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Guard {
    pub(crate) key: EncodedKey,
    pub(crate) version: Option<i64>,
}

/// An encoded [`Write`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) key: EncodedKey,
    /// `None` deletes the record.
    pub(crate) put: Option<Put>,
}

impl Change {
    fn encode(write: Write) -> Result<Self, Fault> {
        let key = EncodedKey::of(&write.key());
        let put = match write {
            Write::Put(record) => Some(Put::encode(&record, None)?),
            Write::Restore(record, sequence) => Some(Put::encode(&record, Some(sequence))?),
            Write::Delete(_) => None,
        };
        Ok(Self { key, put })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Put {
    pub(crate) row: NewRow,
    /// The log leaves these out, since they follow from the row.
    #[serde(skip)]
    pub(crate) prefixes: EntryPrefixes,
    /// The sequence that a restored record brings along.
    pub(crate) restored_sequence: Option<i64>,
}

impl Put {
    fn encode(record: &Record, restored_sequence: Option<i64>) -> Result<Self, Fault> {
        Ok(Self { row: NewRow::encode(record)?, prefixes: EntryPrefix::all_of(record), restored_sequence })
    }
}

/// The requests of one commit, as the log holds them.
pub(crate) fn to_bytes(requests: &[Request]) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::with_capacity(requests.iter().map(Request::bytes).sum());
    rmp_serde::encode::write(&mut bytes, requests)
        .map_err(|error| Fault::BadRecord(format!("a commit cannot be encoded: {error}")))?;
    Ok(bytes)
}

/// Decodes what [`to_bytes`] has encoded.
pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Vec<Request>, Fault> {
    let mut requests: Vec<Request> = rmp_serde::from_slice(bytes)
        .map_err(|error| Fault::BadRecord(format!("a commit in its log cannot be decoded: {error}")))?;
    for change in requests.iter_mut().flat_map(|request| &mut request.changes) {
        if let Some(put) = &mut change.put {
            put.prefixes = EntryPrefix::all_of(&put.row.record()?);
        }
    }
    Ok(requests)
}

fn serialize_table<S: Serializer>(table: &Table, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(table.name())
}

fn deserialize_table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Table, D::Error> {
    let name = <&str>::deserialize(deserializer)?;
    let table = Table::ALL.iter().find(|table| table.name() == name);
    table.copied().ok_or_else(|| D::Error::custom(format!("no table is named `{name}`")))
}
