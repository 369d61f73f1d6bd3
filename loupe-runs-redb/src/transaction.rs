//! Applying requests within one redb transaction.

use std::collections::{BTreeMap, HashMap, btree_map::Entry};

use loupe_runs::store::{Commit, Index, Table};
use redb::{AccessGuard, Database, ReadableDatabase, ReadableTable, WriteTransaction};

use crate::{
    error::Fault,
    format::{self, Bytes, EntryPrefix, EntryPrefixes, META, META_COUNTER, META_FREED_BYTES, Row},
    pending::{EntryState, Pending, PendingWriter},
    request::{Answer, Change, EncodedKey, Request},
};

/// What [`apply`] has done.
pub(crate) struct Applied {
    /// One answer for each request.
    pub(crate) answers: Vec<Answer>,
    /// The index changes that are pending once the transaction is committed.
    pub(crate) pending: Pending,
}

/// Applies each request whose guards hold, in order. After an error the transaction must not be committed, and
/// `pending` must not be used again.
pub(crate) fn apply(
    write: &WriteTransaction,
    pending: &Pending,
    prefix_cache: &mut PrefixCache,
    requests: Vec<Request>,
) -> Result<Applied, Fault> {
    let mut meta = write.open_table(META)?;
    let mut transaction = Transaction {
        write,
        tables: BTreeMap::new(),
        entries: PendingWriter::after(pending),
        prefix_cache,
        counter: meta.get(META_COUNTER)?.map_or(0, |counter| counter.value()),
        freed_bytes: 0,
    };
    let mut answers = Vec::with_capacity(requests.len());
    for request in requests {
        answers.push(transaction.apply(request)?);
    }

    meta.insert(META_COUNTER, transaction.counter)?;
    let freed_before = meta.get(META_FREED_BYTES)?.map_or(0, |freed| freed.value());
    meta.insert(META_FREED_BYTES, freed_before.saturating_add(transaction.freed_bytes).max(0))?;

    // A merge of the pending changes opens the same trees.
    drop(transaction.tables);
    Ok(Applied { answers, pending: transaction.entries.finish(write)? })
}

/// Applies the requests of earlier commits again, in order. The same requests change the same records in the same way.
pub(crate) fn replay(
    database: &Database,
    write: &WriteTransaction,
    commits: impl IntoIterator<Item = Result<Vec<Request>, Fault>>,
) -> Result<(), Fault> {
    let mut pending = Pending::load(&database.begin_read()?)?;
    let mut prefix_cache = PrefixCache::default();
    for requests in commits {
        pending = apply(write, &pending, &mut prefix_cache, requests?)?.pending;
    }
    Ok(())
}

/// The entry prefixes of the rows that were written last, by their versions. With them the writer can replace a row
/// without decoding it.
#[derive(Default)]
pub(crate) struct PrefixCache(HashMap<i64, EntryPrefixes>);

impl PrefixCache {
    const CAPACITY: usize = 4096;

    fn insert(&mut self, version: i64, prefixes: EntryPrefixes) {
        if self.0.len() >= Self::CAPACITY {
            self.0.clear();
        }
        if !prefixes.is_empty() {
            self.0.insert(version, prefixes);
        }
    }

    fn take(&mut self, version: i64) -> Option<EntryPrefixes> {
        self.0.remove(&version)
    }
}

struct Transaction<'a> {
    write: &'a WriteTransaction,
    tables: BTreeMap<Table, Trees<'a>>,
    entries: PendingWriter,
    prefix_cache: &'a mut PrefixCache,
    /// The last number that was handed out as a version or a sequence.
    counter: i64,
    /// The bytes of the rows that the transaction has removed, less those of the rows that it has added.
    freed_bytes: i64,
}

/// What the check of a request has found.
enum Check {
    /// The request can be applied. For each of its changes, this has the row that it replaces, if there is one.
    Passed(Vec<Option<OldRow>>),
    Conflict,
}

/// The row that a change replaces or deletes.
struct OldRow {
    sequence: i64,
    /// `None` for a damaged row, whose entries cannot be computed.
    prefixes: Option<EntryPrefixes>,
}

impl<'a> Transaction<'a> {
    /// Applies one request. A conflict or an unreadable record is that request's answer, while any other fault fails
    /// the whole transaction. Other requests share that, so whatever can refuse this one comes before its first write.
    fn apply(&mut self, request: Request) -> Result<Answer, Fault> {
        let answer = match self.check(&request) {
            Ok(Check::Passed(old_rows)) => {
                self.write_changes(request.changes, old_rows)?;
                Ok(Commit::Applied)
            }
            Ok(Check::Conflict) => Ok(Commit::Conflict),
            Err(fault @ Fault::BadRecord(_)) => Err(fault.into()),
            Err(fault) => return Err(fault),
        };
        Ok(answer)
    }

    /// Checks that the request's guards hold, and that the key and the sequence of each record that it restores are
    /// free.
    fn check(&mut self, request: &Request) -> Result<Check, Fault> {
        for guard in &request.guards {
            if self.open(guard.key.table)?.version(&guard.key)? != guard.version {
                return Ok(Check::Conflict);
            }
        }

        let mut old_rows = Vec::with_capacity(request.changes.len());
        for Change { key, put } in &request.changes {
            let mut table = self.open(key.table)?;
            let old_row = table.old_row(key)?;
            if let Some(put) = put
                && let Some(sequence) = put.restored_sequence
            {
                if old_row.is_some() || table.trees.rows.get(sequence)?.is_some() {
                    return Ok(Check::Conflict);
                }
                self.counter = self.counter.max(sequence);
            }
            old_rows.push(old_row);
        }
        Ok(Check::Passed(old_rows))
    }

    fn write_changes(&mut self, changes: Vec<Change>, old_rows: Vec<Option<OldRow>>) -> Result<(), Fault> {
        for (change, old_row) in changes.into_iter().zip(old_rows) {
            self.counter += 1;
            let version = self.counter;
            self.freed_bytes += self.open(change.key.table)?.write(change, old_row, version)?;
        }
        Ok(())
    }

    fn open(&mut self, table: Table) -> Result<OpenTable<'_, 'a>, Fault> {
        let trees = match self.tables.entry(table) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Trees {
                rows: self.write.open_table(format::rows_of(table))?,
                keys: self.write.open_table(format::keys_of(table))?,
                secondary: format::secondary(table).collect(),
            }),
        };
        Ok(OpenTable { write: self.write, table, trees, entries: &mut self.entries, prefix_cache: self.prefix_cache })
    }
}

/// The trees of one table, which stay open for the whole transaction.
struct Trees<'a> {
    rows: redb::Table<'a, i64, Bytes>,
    keys: redb::Table<'a, Bytes, i64>,
    secondary: Vec<Index>,
}

/// One table, with the parts of the transaction that a change of it needs.
struct OpenTable<'b, 'a> {
    write: &'a WriteTransaction,
    table: Table,
    trees: &'b mut Trees<'a>,
    entries: &'b mut PendingWriter,
    prefix_cache: &'b mut PrefixCache,
}

impl OpenTable<'_, '_> {
    fn sequence(&self, key: &EncodedKey) -> Result<Option<i64>, Fault> {
        self.entries.pending.sequence_of(self.table, &key.bytes, &self.trees.keys)
    }

    fn version(&self, key: &EncodedKey) -> Result<Option<i64>, Fault> {
        let Some(sequence) = self.sequence(key)? else { return Ok(None) };
        let bytes = format::row_at(&self.trees.rows, sequence)?;
        Ok(Some(Row::parse(bytes.value())?.version))
    }

    fn old_row(&mut self, key: &EncodedKey) -> Result<Option<OldRow>, Fault> {
        let Some(sequence) = self.sequence(key)? else { return Ok(None) };
        let prefixes = match self.prefixes(sequence) {
            Ok(prefixes) => Some(prefixes),
            Err(Fault::BadRecord(_)) => None,
            Err(fault) => return Err(fault),
        };
        Ok(Some(OldRow { sequence, prefixes }))
    }

    fn prefixes(&mut self, sequence: i64) -> Result<EntryPrefixes, Fault> {
        if self.trees.secondary.is_empty() {
            return Ok(Vec::new());
        }
        let bytes = format::row_at(&self.trees.rows, sequence)?;
        let row = Row::parse(bytes.value())?;
        match self.prefix_cache.take(row.version) {
            Some(prefixes) => Ok(prefixes),
            None => Ok(EntryPrefix::all_of(&row.record()?)),
        }
    }

    /// Writes one change. A new record also gets `version` as its sequence, unless it is restored. Returns by how many
    /// bytes the rows have shrunk.
    fn write(&mut self, change: Change, old_row: Option<OldRow>, version: i64) -> Result<i64, Fault> {
        let key = change.key.bytes;
        let added_bytes = change.put.as_ref().map_or(0, |put| put.row.len());
        let mut removed_bytes = 0;
        match (old_row, change.put) {
            (None, None) => {}
            (None, Some(put)) => {
                let sequence = put.restored_sequence.unwrap_or(version);
                self.entries.set(self.table.key(), key, EntryState::Present(sequence));
                self.trees.rows.insert(sequence, put.row.with_version(version).as_slice())?;
                self.move_entries(sequence, &[], &put.prefixes);
                self.prefix_cache.insert(version, put.prefixes);
            }
            (Some(old), Some(put)) => {
                let row = put.row.with_version(version);
                removed_bytes = length_of(self.trees.rows.insert(old.sequence, row.as_slice())?);
                self.replace_entries(old, &put.prefixes)?;
                self.prefix_cache.insert(version, put.prefixes);
            }
            (Some(old), None) => {
                self.entries.set(self.table.key(), key, EntryState::Removed);
                removed_bytes = length_of(self.trees.rows.remove(old.sequence)?);
                self.replace_entries(old, &[])?;
            }
        }
        Ok(removed_bytes as i64 - added_bytes as i64)
    }

    /// Gives an old row the entries `new` in the secondary indexes, in place of those that it has.
    fn replace_entries(&mut self, old: OldRow, new: &[Option<EntryPrefix>]) -> Result<(), Fault> {
        match &old.prefixes {
            Some(prefixes) => self.move_entries(old.sequence, prefixes, new),
            None => {
                self.search_and_remove_entries(old.sequence)?;
                self.move_entries(old.sequence, &[], new);
            }
        }
        Ok(())
    }

    /// Removes the entries of a damaged row, which takes a search of every secondary index of its table.
    fn search_and_remove_entries(&mut self, sequence: i64) -> Result<(), Fault> {
        let is_of_row = |entry: &[u8]| format::sequence_of(entry).ok() == Some(sequence);
        for &index in &self.trees.secondary {
            for change in self.entries.pending.all_of(index) {
                if is_of_row(&change.entry) {
                    self.entries.set(index, change.entry, EntryState::Removed);
                }
            }
            for merged in self.write.open_table(format::entries_of(index))?.iter()? {
                let (entry, _) = merged?;
                if is_of_row(entry.value()) {
                    self.entries.set(index, entry.value().to_vec(), EntryState::Removed);
                }
            }
        }
        Ok(())
    }

    /// Changes a row's entry in each secondary index where its `old` and `new` prefixes differ. An empty list stands
    /// for a row that is in no index.
    fn move_entries(&mut self, sequence: i64, old: &[Option<EntryPrefix>], new: &[Option<EntryPrefix>]) {
        for (nth, &index) in self.trees.secondary.iter().enumerate() {
            let old = old.get(nth).and_then(Option::as_ref);
            let new = new.get(nth).and_then(Option::as_ref);
            if old == new {
                continue;
            }
            if let Some(old) = old {
                self.entries.set(index, old.entry(sequence), EntryState::Removed);
            }
            if let Some(new) = new {
                self.entries.set(index, new.entry(sequence), EntryState::Present(sequence));
            }
        }
    }
}

fn length_of(row: Option<AccessGuard<'_, Bytes>>) -> usize {
    row.map_or(0, |row| row.value().len())
}
