//! Changes of the indexes that wait to be merged into their trees.
//!
//! A commit writes out every page that it touches, and index entries lie far apart. So each commit appends its changes
//! to one small tree, and they are merged in order once there are thousands. By then most share a page, and many have
//! cancelled out. Reads see them through a copy in memory.

use std::{collections::BTreeMap, ops::Bound, sync::Arc};

use loupe_runs::store::{Index, Table};
use redb::{ReadTransaction, ReadableTable, TableError, WriteTransaction};

use crate::{
    error::Fault,
    format::{self, Bytes, PENDING},
    sync::RwLock,
};

/// Beyond this many changes, all are merged. More would save little, and a merge holds up the commit that it is in.
const MAX_PENDING: usize = 4096;

/// What a change has made of an index's entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryState {
    /// The entry leads to the record with this sequence.
    Present(i64),
    Removed,
}

impl EntryState {
    fn of(sequence: Option<i64>) -> Self {
        sequence.map_or(Self::Removed, Self::Present)
    }

    fn sequence(self) -> Option<i64> {
        match self {
            Self::Present(sequence) => Some(sequence),
            Self::Removed => None,
        }
    }
}

/// A pending change of one entry of an index.
pub(crate) struct EntryChange {
    pub(crate) entry: Vec<u8>,
    pub(crate) state: EntryState,
}

/// A range of an index's entries.
pub(crate) type EntryRange<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);

/// What one commit has made of an entry.
struct Revision {
    commit: u64,
    state: EntryState,
}

/// The changed entries of one index, each with its revisions in order.
type Entries = BTreeMap<Vec<u8>, Vec<Revision>>;

/// The changes that are pending as of one commit. Later commits add to the same maps, and this does not see them.
#[derive(Clone, Default)]
pub(crate) struct Pending {
    indexes: Arc<RwLock<BTreeMap<Index, Entries>>>,
    /// The number of the last commit that it sees.
    commit: u64,
    /// The number of changes up to that commit.
    count: usize,
}

impl Pending {
    /// Reads the pending changes from their tree.
    pub(crate) fn load(read: &ReadTransaction) -> Result<Self, Fault> {
        let mut pending = Self::default();
        let tree = match read.open_table(PENDING) {
            Ok(tree) => tree,
            Err(TableError::TableDoesNotExist(_)) => return Ok(pending),
            Err(error) => return Err(error.into()),
        };
        for row in tree.iter()? {
            let (commit, changes) = row?;
            pending.commit = commit.value();
            for (name, entry, sequence) in changes.value() {
                // A file of an earlier format may have changes of an index that this format has dropped.
                if let Some(index) = index_named(name) {
                    pending.add(index, entry.into(), EntryState::of(sequence));
                }
            }
        }
        Ok(pending)
    }

    /// The sequence of the record under an encoded `key`: by the pending changes, or else by the table's tree of
    /// `keys`.
    pub(crate) fn sequence_of(
        &self,
        table: Table,
        key: &[u8],
        keys: &impl ReadableTable<Bytes, i64>,
    ) -> Result<Option<i64>, Fault> {
        match self.get(table.key(), key) {
            Some(state) => Ok(state.sequence()),
            None => Ok(keys.get(key)?.map(|sequence| sequence.value())),
        }
    }

    /// The changes within `range`, in the order of a scan, until `limit` of them have left their entry present.
    pub(crate) fn within(
        &self,
        index: Index,
        range: EntryRange<'_>,
        is_descending: bool,
        limit: usize,
    ) -> Vec<EntryChange> {
        let indexes = self.indexes.read();
        let Some(entries) = indexes.get(&index) else { return Vec::new() };
        let mut entries = entries.range::<[u8], _>(range);

        let mut changes = Vec::new();
        let mut present = 0;
        while present < limit {
            let next = if is_descending { entries.next_back() } else { entries.next() };
            let Some((entry, revisions)) = next else { break };
            let Some(state) = self.visible_state(revisions) else { continue };
            if state != EntryState::Removed {
                present += 1;
            }
            changes.push(EntryChange { entry: entry.clone(), state });
        }
        changes
    }

    /// All changes of one index, in order.
    pub(crate) fn all_of(&self, index: Index) -> Vec<EntryChange> {
        let is_descending = false;
        self.within(index, (Bound::Unbounded, Bound::Unbounded), is_descending, usize::MAX)
    }

    /// Writes all changes into the trees of their indexes, and empties the tree of pending changes.
    pub(crate) fn merge(&self, write: &WriteTransaction) -> Result<(), Fault> {
        for (&index, entries) in &*self.indexes.read() {
            if index == index.table().key() {
                self.merge_into(write.open_table(format::keys_of(index.table()))?, entries, |sequence| sequence)?;
            } else {
                self.merge_into(write.open_table(format::entries_of(index))?, entries, |_| ())?;
            }
        }
        write.delete_table(PENDING)?;
        write.open_table(PENDING)?;
        Ok(())
    }

    /// Writes the changes of one index into its tree. `value_of` makes the tree's value from a record's sequence.
    fn merge_into<V: redb::Value + 'static>(
        &self,
        mut tree: redb::Table<'_, Bytes, V>,
        entries: &Entries,
        value_of: impl Fn(i64) -> V::SelfType<'static>,
    ) -> Result<(), Fault> {
        for (entry, revisions) in entries {
            if let Some(EntryState::Present(sequence)) = self.visible_state(revisions) {
                tree.insert(entry.as_slice(), value_of(sequence))?;
            } else {
                tree.remove(entry.as_slice())?;
            }
        }
        Ok(())
    }

    /// The state of an entry; `None` where it has no pending change, so that its tree alone knows.
    fn get(&self, index: Index, entry: &[u8]) -> Option<EntryState> {
        self.visible_state(self.indexes.read().get(&index)?.get(entry)?)
    }

    /// The state of an entry as of this commit; `None` where only later commits have changed it.
    fn visible_state(&self, revisions: &[Revision]) -> Option<EntryState> {
        let latest = revisions.iter().rfind(|revision| revision.commit <= self.commit)?;
        Some(latest.state)
    }

    fn add(&mut self, index: Index, entry: Vec<u8>, state: EntryState) {
        let revision = Revision { commit: self.commit, state };
        self.indexes.write().entry(index).or_default().entry(entry).or_default().push(revision);
        self.count += 1;
    }
}

/// Collects the index changes of one more commit.
pub(crate) struct PendingWriter {
    /// All pending changes, with those of this commit so far.
    pub(crate) pending: Pending,
    /// The changes of this commit alone.
    new_changes: Vec<(Index, EntryChange)>,
}

impl PendingWriter {
    pub(crate) fn after(pending: &Pending) -> Self {
        Self { pending: Pending { commit: pending.commit + 1, ..pending.clone() }, new_changes: Vec::new() }
    }

    pub(crate) fn set(&mut self, index: Index, entry: Vec<u8>, state: EntryState) {
        self.pending.add(index, entry.clone(), state);
        self.new_changes.push((index, EntryChange { entry, state }));
    }

    /// Appends this commit's changes to the tree of pending ones, or merges them all. Returns what is pending once
    /// `write` is committed.
    pub(crate) fn finish(self, write: &WriteTransaction) -> Result<Pending, Fault> {
        let Self { pending, new_changes } = self;
        if new_changes.is_empty() {
            return Ok(pending);
        }
        if pending.count > MAX_PENDING {
            pending.merge(write)?;
            return Ok(Pending::default());
        }

        let row: Vec<_> = new_changes
            .iter()
            .map(|(index, change)| (index.name(), change.entry.as_slice(), change.state.sequence()))
            .collect();
        write.open_table(PENDING)?.insert(pending.commit, row)?;
        Ok(pending)
    }
}

fn index_named(name: &str) -> Option<Index> {
    Table::ALL.iter().flat_map(|table| table.indexes()).find(|index| index.name() == name)
}
