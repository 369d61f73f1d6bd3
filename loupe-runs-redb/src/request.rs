//! A change set as bytes. Callers encode their own, which spares the one thread that all of them wait for.
//!
//! The [log](crate::log) holds requests by the order of their fields, so that order is part of the format.

use loupe_runs::{
    record::Record,
    store::{ChangeSet, Key, Table, Write, codec},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{
    error::Fault,
    format::{NewRow, Place},
};

/// About what a guard or a change takes in memory, beside its row.
const OVERHEAD_BYTES: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) guards: Vec<(Address, Option<i64>)>,
    pub(crate) changes: Vec<Change>,
}

impl Request {
    pub(crate) fn encode(changes: ChangeSet) -> Result<Self, Fault> {
        Ok(Self {
            guards: changes.guards.iter().map(|guard| (Address::of(&guard.key), guard.version)).collect(),
            changes: changes.writes.into_iter().map(Change::encode).collect::<Result<_, _>>()?,
        })
    }

    /// About how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        let rows = self.changes.iter().filter_map(|change| change.put.as_ref()).map(|put| put.row.len());
        (1 + self.guards.len() + self.changes.len()) * OVERHEAD_BYTES + rows.sum::<usize>()
    }
}

/// A [`Key`] as bytes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Address {
    #[serde(serialize_with = "table_name", deserialize_with = "named_table")]
    pub(crate) table: Table,
    #[serde(with = "serde_bytes")]
    pub(crate) key: Vec<u8>,
}

impl Address {
    pub(crate) fn of(key: &Key) -> Self {
        Self { table: key.table(), key: codec::encode(key.values()) }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) address: Address,
    /// `None` deletes.
    pub(crate) put: Option<Put>,
}

impl Change {
    fn encode(write: Write) -> Result<Self, Fault> {
        let address = Address::of(&write.key());
        let put = match write {
            Write::Put(record) => Some(Put::encode(&record, None)?),
            Write::Restore(record, sequence) => Some(Put::encode(&record, Some(sequence))?),
            Write::Delete(_) => None,
        };
        Ok(Self { address, put })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Put {
    pub(crate) row: NewRow,
    #[serde(skip)]
    pub(crate) places: Vec<Option<Place>>,
    /// The sequence that a restored record brings along.
    pub(crate) restored: Option<i64>,
}

impl Put {
    fn encode(record: &Record, restored: Option<i64>) -> Result<Self, Fault> {
        Ok(Self { row: NewRow::encode(record)?, places: Place::all_of(record), restored })
    }
}

/// The requests of one commit, as the log holds them.
pub(crate) fn to_bytes(requests: &[Request]) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::with_capacity(requests.iter().map(Request::bytes).sum());
    rmp_serde::encode::write(&mut bytes, requests)
        .map_err(|error| Fault::Data(format!("a commit cannot be encoded: {error}")))?;
    Ok(bytes)
}

pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Vec<Request>, Fault> {
    let mut requests: Vec<Request> = rmp_serde::from_slice(bytes)
        .map_err(|error| Fault::Data(format!("a commit in its log cannot be decoded: {error}")))?;
    for change in requests.iter_mut().flat_map(|request| &mut request.changes) {
        if let Some(put) = &mut change.put {
            put.places = Place::all_of(&put.row.record()?);
        }
    }
    Ok(requests)
}

fn table_name<S: Serializer>(table: &Table, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(table.name())
}

fn named_table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Table, D::Error> {
    let name = <&str>::deserialize(deserializer)?;
    let table = Table::ALL.iter().find(|table| table.name() == name);
    table.copied().ok_or_else(|| D::Error::custom(format!("no table is named `{name}`")))
}
