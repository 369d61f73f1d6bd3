//! Applying requests within one redb transaction.

use std::{
    collections::{BTreeMap, HashMap, btree_map::Entry},
    ops::Bound,
};

use loupe_runs::store::{Commit, Index, Table};
use redb::{AccessGuard, Database, ReadableDatabase, ReadableTable, WriteTransaction};

use crate::{
    error::Fault,
    format::{self, Bytes, META, META_COUNTER, META_FREED_BYTES, Place, Row},
    pending::{Draft, Pending},
    queue::Answer,
    request::{Address, Change, Request},
};

/// Applies each request whose guards hold, in order, and returns what is pending then. After an error the transaction
/// must not be committed, and `pending` not be used again.
pub(crate) fn apply(
    write: &WriteTransaction,
    pending: &Pending,
    recent: &mut RecentPlaces,
    requests: Vec<Request>,
) -> Result<(Vec<Answer>, Pending), Fault> {
    let mut meta = write.open_table(META)?;
    let counter = meta.get(META_COUNTER)?.map_or(0, |counter| counter.value());
    let mut transaction =
        Transaction { write, tables: BTreeMap::new(), entries: Draft::after(pending), recent, counter, freed_bytes: 0 };
    let answers = requests.into_iter().map(|request| transaction.apply(request)).collect::<Result<_, _>>()?;
    meta.insert(META_COUNTER, transaction.counter)?;
    let freed_before = meta.get(META_FREED_BYTES)?.map_or(0, |freed| freed.value());
    meta.insert(META_FREED_BYTES, freed_before.saturating_add(transaction.freed_bytes).max(0))?;
    drop(transaction.tables);
    Ok((answers, transaction.entries.finish(write)?))
}

/// Applies the requests of earlier commits again, in order. The same requests change the same records in the same way.
pub(crate) fn repeat(
    database: &Database,
    write: &WriteTransaction,
    commits: impl IntoIterator<Item = Result<Vec<Request>, Fault>>,
) -> Result<(), Fault> {
    let mut pending = Pending::of(&database.begin_read()?)?;
    let mut recent = RecentPlaces::default();
    for requests in commits {
        (_, pending) = apply(write, &pending, &mut recent, requests?)?;
    }
    Ok(())
}

/// The places of the rows that were written last, by their versions. It spares the writer decoding a row that it replaces.
#[derive(Default)]
pub(crate) struct RecentPlaces(HashMap<i64, Vec<Option<Place>>>);

impl RecentPlaces {
    const MOST_ROWS: usize = 4096;

    fn note(&mut self, version: i64, places: Vec<Option<Place>>) {
        if self.0.len() >= Self::MOST_ROWS {
            self.0.clear();
        }
        if !places.is_empty() {
            self.0.insert(version, places);
        }
    }
}

struct Transaction<'a> {
    write: &'a WriteTransaction,
    tables: BTreeMap<Table, Trees<'a>>,
    entries: Draft,
    recent: &'a mut RecentPlaces,
    /// The source of versions and sequences.
    counter: i64,
    /// The bytes of the rows that it has removed, less those that it has added.
    freed_bytes: i64,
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
            self.freed_bytes += self.open(change.address.table)?.write(change, held, number)?;
        }
        Ok(Ok(Commit::Applied))
    }

    /// What each change replaces, or `None` for a conflict.
    fn check(&mut self, request: &Request) -> Result<Option<Vec<Option<Held>>>, Fault> {
        for (address, version) in &request.guards {
            if self.open(address.table)?.version(address)? != *version {
                return Ok(None);
            }
        }
        let mut all_held = Vec::with_capacity(request.changes.len());
        for Change { address, put } in &request.changes {
            let mut table = self.open(address.table)?;
            let held = table.held(address)?;
            if let Some(sequence) = put.as_ref().and_then(|put| put.restored) {
                if held.is_some() || table.trees.rows.get(sequence)?.is_some() {
                    return Ok(None);
                }
                self.counter = self.counter.max(sequence);
            }
            all_held.push(held);
        }
        Ok(Some(all_held))
    }

    fn open(&mut self, table: Table) -> Result<OpenTable<'_, 'a>, Fault> {
        let trees = match self.tables.entry(table) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(closed) => closed.insert(Trees {
                rows: self.write.open_table(format::rows_of(table))?,
                keys: self.write.open_table(format::keys_of(table))?,
                secondary: format::secondary(table).collect(),
            }),
        };
        Ok(OpenTable { write: self.write, table, trees, entries: &mut self.entries, recent: self.recent })
    }
}

struct Trees<'a> {
    rows: redb::Table<'a, i64, Bytes>,
    keys: redb::Table<'a, Bytes, i64>,
    secondary: Vec<Index>,
}

struct OpenTable<'b, 'a> {
    write: &'a WriteTransaction,
    table: Table,
    trees: &'b mut Trees<'a>,
    entries: &'b mut Draft,
    recent: &'b mut RecentPlaces,
}

impl OpenTable<'_, '_> {
    fn sequence(&self, address: &Address) -> Result<Option<i64>, Fault> {
        match self.entries.pending.get(self.table.key(), &address.key) {
            Some(sequence) => Ok(sequence),
            None => Ok(self.trees.keys.get(address.key.as_slice())?.map(|found| found.value())),
        }
    }

    fn version(&self, address: &Address) -> Result<Option<i64>, Fault> {
        let version = |sequence| Ok(Row::parse(format::row_at(&self.trees.rows, sequence)?.value())?.version);
        self.sequence(address)?.map(version).transpose()
    }

    fn held(&mut self, address: &Address) -> Result<Option<Held>, Fault> {
        let Some(sequence) = self.sequence(address)? else { return Ok(None) };
        let places = match self.places(sequence) {
            Err(Fault::Data(_)) => None,
            places => Some(places?),
        };
        Ok(Some(Held { sequence, places }))
    }

    fn places(&mut self, sequence: i64) -> Result<Vec<Option<Place>>, Fault> {
        if self.trees.secondary.is_empty() {
            return Ok(Vec::new());
        }
        let bytes = format::row_at(&self.trees.rows, sequence)?;
        let row = Row::parse(bytes.value())?;
        match self.recent.0.remove(&row.version) {
            Some(places) => Ok(places),
            None => Ok(Place::all_of(&row.record()?)),
        }
    }

    /// `number` becomes the version, and the sequence too where the record is new. Returns by how many bytes the rows
    /// have shrunk.
    fn write(&mut self, change: Change, held: Option<Held>, number: i64) -> Result<i64, Fault> {
        let key = change.address.key;
        let added_bytes = change.put.as_ref().map_or(0, |put| put.row.len());
        let length = |row: Option<AccessGuard<'_, Bytes>>| row.map_or(0, |row| row.value().len());
        let mut removed_bytes = 0;
        match (held, change.put) {
            (None, None) => {}
            (None, Some(put)) => {
                let sequence = put.restored.unwrap_or(number);
                self.entries.set(self.table.key(), key, Some(sequence));
                self.trees.rows.insert(sequence, put.row.with_version(number).as_slice())?;
                self.move_entries(sequence, &[], &put.places);
                self.recent.note(number, put.places);
            }
            (Some(held), Some(put)) => {
                let row = put.row.with_version(number);
                removed_bytes = length(self.trees.rows.insert(held.sequence, row.as_slice())?);
                self.move_held(held, &put.places)?;
                self.recent.note(number, put.places);
            }
            (Some(held), None) => {
                self.entries.set(self.table.key(), key, None);
                removed_bytes = length(self.trees.rows.remove(held.sequence)?);
                self.move_held(held, &[])?;
            }
        }
        Ok(removed_bytes as i64 - added_bytes as i64)
    }

    fn move_held(&mut self, Held { sequence, places }: Held, to: &[Option<Place>]) -> Result<(), Fault> {
        if places.is_none() {
            self.remove_every_entry_of(sequence)?;
        }
        self.move_entries(sequence, &places.unwrap_or_default(), to);
        Ok(())
    }

    fn remove_every_entry_of(&mut self, sequence: i64) -> Result<(), Fault> {
        let is_its = |entry: &[u8]| format::sequence_of(entry).ok() == Some(sequence);
        for &index in &self.trees.secondary {
            let pending = self.entries.pending.within(index, [Bound::Unbounded; 2], false, usize::MAX);
            let mut found: Vec<_> = pending.into_iter().map(|(entry, _)| entry).filter(|entry| is_its(entry)).collect();
            for entry in self.write.open_table(format::entries_of(index))?.iter()? {
                found.extend(Some(entry?.0.value()).filter(|entry| is_its(entry)).map(<[u8]>::to_vec));
            }
            found.into_iter().for_each(|entry| self.entries.set(index, entry, None));
        }
        Ok(())
    }

    fn move_entries(&mut self, sequence: i64, from: &[Option<Place>], to: &[Option<Place>]) {
        for (nth, &index) in self.trees.secondary.iter().enumerate() {
            let [from, to] = [from, to].map(|places| places.get(nth).and_then(Option::as_ref));
            if from != to {
                from.into_iter().for_each(|from| self.entries.set(index, from.entry(sequence), None));
                to.into_iter().for_each(|to| self.entries.set(index, to.entry(sequence), Some(sequence)));
            }
        }
    }
}
