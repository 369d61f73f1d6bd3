//! A change set as bytes. Callers encode their own, which spares the one thread that all of them wait for.

use loupe_runs::{
    record::Record,
    store::{ChangeSet, Key, Table, Write, codec},
};

use crate::{
    error::Fault,
    format::{NewRow, Place},
};

/// About what a guard or a change takes in memory, beside its row.
const OVERHEAD_BYTES: usize = 256;

#[derive(Clone, Default)]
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
#[derive(Clone)]
pub(crate) struct Address {
    pub(crate) table: Table,
    pub(crate) key: Vec<u8>,
}

impl Address {
    pub(crate) fn of(key: &Key) -> Self {
        Self { table: key.table(), key: codec::encode(key.values()) }
    }
}

#[derive(Clone)]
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

#[derive(Clone)]
pub(crate) struct Put {
    pub(crate) row: NewRow,
    pub(crate) places: Vec<Option<Place>>,
    /// The sequence that a restored record brings along.
    pub(crate) restored: Option<i64>,
}

impl Put {
    fn encode(record: &Record, restored: Option<i64>) -> Result<Self, Fault> {
        Ok(Self { row: NewRow::encode(record)?, places: Place::all_of(record), restored })
    }
}
