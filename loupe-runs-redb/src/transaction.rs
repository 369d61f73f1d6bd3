//! Applying requests within one redb transaction.

use std::collections::{BTreeMap, btree_map::Entry};

use loupe_runs::store::{Commit, Table};
use redb::{ReadableTable, WriteTransaction};

use crate::{
    error::Fault,
    format::{self, Bytes, META, META_COUNTER, Place, Row},
    queue::Answer,
    request::{Address, Change, Request},
};

/// Applies each request whose guards hold, in order. After an error the transaction must not be committed.
pub(crate) fn apply(write: &WriteTransaction, requests: Vec<Request>) -> Result<Vec<Answer>, Fault> {
    let mut meta = write.open_table(META)?;
    let counter = meta.get(META_COUNTER)?.map_or(0, |counter| counter.value());
    let mut transaction = Transaction { write, tables: BTreeMap::new(), counter };
    let answers = requests.into_iter().map(|request| transaction.apply(request)).collect::<Result<_, _>>()?;
    meta.insert(META_COUNTER, transaction.counter)?;
    Ok(answers)
}

struct Transaction<'a> {
    write: &'a WriteTransaction,
    tables: BTreeMap<Table, Trees<'a>>,
    /// The source of versions and sequences.
    counter: i64,
}

/// The record that a change replaces.
struct Held {
    sequence: i64,
    /// `None` for a damaged record, whose places cannot be known.
    places: Option<Vec<Option<Place>>>,
}

impl<'a> Transaction<'a> {
    /// Other requests share the transaction, so whatever can refuse this one comes before its first write.
    fn apply(&mut self, request: Request) -> Result<Answer, Fault> {
        let held = match self.check(&request) {
            Ok(Some(held)) => held,
            Ok(None) => return Ok(Ok(Commit::Conflict)),
            Err(fault @ Fault::Data(_)) => return Ok(Err(fault.into())),
            Err(fault) => return Err(fault),
        };
        for (change, held) in request.changes.into_iter().zip(held) {
            self.counter += 1;
            let number = self.counter;
            self.trees(change.address.table)?.write(change, held, number)?;
        }
        Ok(Ok(Commit::Applied))
    }

    /// What each change replaces, or `None` for a conflict.
    fn check(&mut self, request: &Request) -> Result<Option<Vec<Option<Held>>>, Fault> {
        for (address, version) in &request.guards {
            if self.trees(address.table)?.version(address)? != *version {
                return Ok(None);
            }
        }
        let mut all_held = Vec::with_capacity(request.changes.len());
        for Change { address, put } in &request.changes {
            let trees = self.trees(address.table)?;
            let held = trees.held(address)?;
            if let Some(sequence) = put.as_ref().and_then(|put| put.restored) {
                if held.is_some() || trees.rows.get(sequence)?.is_some() {
                    return Ok(None);
                }
                self.counter = self.counter.max(sequence);
            }
            all_held.push(held);
        }
        Ok(Some(all_held))
    }

    fn trees(&mut self, table: Table) -> Result<&mut Trees<'a>, Fault> {
        Ok(match self.tables.entry(table) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(closed) => closed.insert(Trees::open(self.write, table)?),
        })
    }
}

/// All that one table is kept in.
struct Trees<'a> {
    rows: redb::Table<'a, i64, Bytes>,
    keys: redb::Table<'a, Bytes, i64>,
    secondary: Vec<redb::Table<'a, Bytes, ()>>,
}

impl<'a> Trees<'a> {
    fn open(write: &'a WriteTransaction, table: Table) -> Result<Self, Fault> {
        let secondary = format::secondary(table).map(|index| write.open_table(format::entries_of(index)));
        Ok(Self {
            rows: write.open_table(format::rows_of(table))?,
            keys: write.open_table(format::keys_of(table))?,
            secondary: secondary.collect::<Result<_, _>>()?,
        })
    }

    fn sequence(&self, address: &Address) -> Result<Option<i64>, Fault> {
        Ok(self.keys.get(address.key.as_slice())?.map(|found| found.value()))
    }

    fn version(&self, address: &Address) -> Result<Option<i64>, Fault> {
        let version = |sequence| Ok(Row::parse(format::row_at(&self.rows, sequence)?.value())?.version);
        self.sequence(address)?.map(version).transpose()
    }

    fn held(&self, address: &Address) -> Result<Option<Held>, Fault> {
        let Some(sequence) = self.sequence(address)? else { return Ok(None) };
        let places = match self.places(sequence) {
            Err(Fault::Data(_)) => None,
            places => Some(places?),
        };
        Ok(Some(Held { sequence, places }))
    }

    fn places(&self, sequence: i64) -> Result<Vec<Option<Place>>, Fault> {
        if self.secondary.is_empty() {
            return Ok(Vec::new());
        }
        Ok(Place::all_of(&Row::parse(format::row_at(&self.rows, sequence)?.value())?.record()?))
    }

    /// `number` becomes the version, and the sequence too where the record is new.
    fn write(&mut self, change: Change, held: Option<Held>, number: i64) -> Result<(), Fault> {
        let key = change.address.key.as_slice();
        match (held, change.put) {
            (None, None) => Ok(()),
            (None, Some(put)) => {
                let sequence = put.restored.unwrap_or(number);
                self.keys.insert(key, sequence)?;
                self.rows.insert(sequence, put.row.with_version(number).as_slice())?;
                self.move_entries(sequence, &[], &put.places)
            }
            (Some(held), Some(put)) => {
                self.rows.insert(held.sequence, put.row.with_version(number).as_slice())?;
                self.move_held(held, &put.places)
            }
            (Some(held), None) => {
                self.keys.remove(key)?;
                self.rows.remove(held.sequence)?;
                self.move_held(held, &[])
            }
        }
    }

    fn move_held(&mut self, Held { sequence, places }: Held, to: &[Option<Place>]) -> Result<(), Fault> {
        if places.is_none() {
            for entries in &mut self.secondary {
                entries.retain(|entry, ()| format::sequence_of(entry).ok() != Some(sequence))?;
            }
        }
        self.move_entries(sequence, &places.unwrap_or_default(), to)
    }

    /// Each page that is touched is written out whole, so an index in which the record stays put is left alone.
    fn move_entries(&mut self, sequence: i64, from: &[Option<Place>], to: &[Option<Place>]) -> Result<(), Fault> {
        for (nth, entries) in self.secondary.iter_mut().enumerate() {
            let [from, to] = [from, to].map(|places| places.get(nth).and_then(Option::as_ref));
            if from == to {
                continue;
            }
            if let Some(from) = from {
                entries.remove(from.entry(sequence).as_slice())?;
            }
            if let Some(to) = to {
                entries.insert(to.entry(sequence).as_slice(), ())?;
            }
        }
        Ok(())
    }
}
