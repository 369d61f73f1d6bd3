//! Changes of the indexes that wait to be merged into their trees.
//!
//! A commit writes out every page that it touches, and index entries lie far apart. So each commit appends its changes
//! to one small tree, and they are merged in order once there are thousands. By then most share a page, and many have
//! cancelled out. Reads see them through a copy in memory.

use std::{
    collections::BTreeMap,
    ops::Bound,
    sync::{Arc, PoisonError, RwLock},
};

use loupe_runs::store::{Index, Table};
use redb::{ReadTransaction, ReadableTable, TableError, WriteTransaction};

use crate::{
    error::Fault,
    format::{self, PENDING},
};

/// More would save little, and a merge holds up the commit that it is in.
const MOST_PENDING: usize = 4096;

/// An entry of an index, and the sequence of its record; `None` where it was removed.
pub(crate) type Change = (Vec<u8>, Option<i64>);

/// What each commit, by its number, made of an entry.
type History = Vec<(u64, Option<i64>)>;

/// The changed entries of one index.
type Entries = BTreeMap<Vec<u8>, History>;

/// The changes up to one commit. Later commits add to the same maps, unseen.
#[derive(Clone, Default)]
pub(crate) struct Pending {
    indexes: Arc<RwLock<BTreeMap<Index, Entries>>>,
    commit: u64,
    count: usize,
}

impl Pending {
    pub(crate) fn of(read: &ReadTransaction) -> Result<Self, Fault> {
        let mut pending = Self::default();
        let log = match read.open_table(PENDING) {
            Err(TableError::TableDoesNotExist(_)) => return Ok(pending),
            log => log?,
        };
        for row in log.iter()? {
            let (commit, changes) = row?;
            pending.commit = commit.value();
            for (name, entry, sequence) in changes.value() {
                // A file of an earlier format may have changes of an index that this one has dropped.
                let mut indexes = Table::ALL.iter().flat_map(|table| table.indexes());
                if let Some(index) = indexes.find(|index| index.name() == name) {
                    pending.note(index, entry.into(), sequence);
                }
            }
        }
        Ok(pending)
    }

    /// `None` where the tree alone knows.
    pub(crate) fn get(&self, index: Index, entry: &[u8]) -> Option<Option<i64>> {
        self.latest(self.indexes.read().unwrap_or_else(PoisonError::into_inner).get(&index)?.get(entry)?)
    }

    /// The changes within `range`, in the order of a scan, up to the one that adds the `limit`th entry.
    pub(crate) fn within(
        &self,
        index: Index,
        range: [Bound<&[u8]>; 2],
        is_descending: bool,
        limit: usize,
    ) -> Vec<Change> {
        let (indexes, mut found, mut added) =
            (self.indexes.read().unwrap_or_else(PoisonError::into_inner), Vec::new(), 0);
        let Some(entries) = indexes.get(&index) else { return found };
        let mut entries = entries.range::<[u8], _>((range[0], range[1]));
        while added < limit
            && let Some((entry, history)) = if is_descending { entries.next_back() } else { entries.next() }
        {
            if let Some(sequence) = self.latest(history) {
                added += usize::from(sequence.is_some());
                found.push((entry.clone(), sequence));
            }
        }
        found
    }

    /// Writes all changes into their trees, and empties the log.
    pub(crate) fn merge(&self, write: &WriteTransaction) -> Result<(), Fault> {
        for (&index, entries) in &*self.indexes.read().unwrap_or_else(PoisonError::into_inner) {
            let changes = entries.iter().map(|(entry, history)| (entry.as_slice(), self.latest(history).flatten()));
            if index == index.table().key() {
                merge(write.open_table(format::keys_of(index.table()))?, changes)?;
            } else {
                merge(write.open_table(format::entries_of(index))?, changes.map(|(entry, it)| (entry, it.map(drop))))?;
            }
        }
        write.delete_table(PENDING)?;
        write.open_table(PENDING)?;
        Ok(())
    }

    fn latest(&self, history: &History) -> Option<Option<i64>> {
        history.iter().rev().find(|&&(commit, _)| commit <= self.commit).map(|&(_, sequence)| sequence)
    }

    fn note(&mut self, index: Index, entry: Vec<u8>, sequence: Option<i64>) {
        let mut indexes = self.indexes.write().unwrap_or_else(PoisonError::into_inner);
        indexes.entry(index).or_default().entry(entry).or_default().push((self.commit, sequence));
        self.count += 1;
    }
}

/// The changes of one more commit.
pub(crate) struct Draft {
    /// With them.
    pub(crate) pending: Pending,
    own: Vec<(Index, Change)>,
}

impl Draft {
    pub(crate) fn after(pending: &Pending) -> Self {
        Self { pending: Pending { commit: pending.commit + 1, ..pending.clone() }, own: Vec::new() }
    }

    pub(crate) fn set(&mut self, index: Index, entry: Vec<u8>, sequence: Option<i64>) {
        self.pending.note(index, entry.clone(), sequence);
        self.own.push((index, (entry, sequence)));
    }

    /// Appends them, or merges all that wait. Returns what is pending once `write` is committed.
    pub(crate) fn finish(self, write: &WriteTransaction) -> Result<Pending, Fault> {
        let Self { pending, own } = self;
        if own.is_empty() {
            return Ok(pending);
        }
        if pending.count <= MOST_PENDING {
            let changes = own.iter().map(|(index, (entry, sequence))| (index.name(), entry.as_slice(), *sequence));
            write.open_table(PENDING)?.insert(pending.commit, changes.collect::<Vec<_>>())?;
            return Ok(pending);
        }
        pending.merge(write)?;
        Ok(Pending::default())
    }
}

fn merge<'a, V: redb::Value + 'static>(
    mut tree: redb::Table<'_, format::Bytes, V>,
    changes: impl Iterator<Item = (&'a [u8], Option<V::SelfType<'a>>)>,
) -> Result<(), Fault> {
    for (entry, value) in changes {
        match value {
            Some(value) => drop(tree.insert(entry, value)?),
            None => drop(tree.remove(entry)?),
        }
    }
    Ok(())
}
