//! Telling a file's format, and bringing its trees up to date.
//!
//! That adds and drops trees and touches no record, so it is one commit, and a kill leaves the file in either format.
//! The records are the core's to migrate.

use std::collections::BTreeSet;

use loupe_runs::store::{FORMAT, Index, Key, Table, Upgrade, codec};
use redb::{Database, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition, TableHandle};

use crate::{
    error::{Fault, Reason},
    format::{self, Bytes, META, META_FORMAT, PENDING},
    pending::Pending,
};

/// What stands for the format of a file that holds nothing yet.
pub(crate) const EMPTY_FILE: u32 = 0;
/// The format that added the tree of pending entries.
const FORMAT_OF_PENDING: u32 = 2;

/// The format of a file that is ours and has all its trees, or [`EMPTY_FILE`].
pub(crate) fn format_of(read: &ReadTransaction) -> Result<u32, Reason> {
    let present: BTreeSet<_> = read.list_tables()?.map(|tree| tree.name().to_owned()).collect();
    if !present.contains(META.name()) {
        let is_empty = present.is_empty() && read.list_multimap_tables()?.next().is_none();
        return if is_empty { Ok(EMPTY_FILE) } else { Err(Reason::Foreign) };
    }
    let found = match read.open_table(META)?.get(META_FORMAT)?.map(|format| format.value()) {
        Some(format @ 1..) => u32::try_from(format).unwrap_or(u32::MAX),
        _ => return Err(Reason::Foreign),
    };

    let expected = trees_of(found)?;
    // Writing on would leave an index that this release does not know out of date.
    if let Some(unknown) = present.difference(&expected).next() {
        return Err(Reason::UnknownTree(unknown.clone()));
    }
    if let Some(missing) = expected.difference(&present).next() {
        return Err(Reason::Damaged(format!("it lacks `{missing}`")));
    }
    if is_unfinished_copy(read, found)? {
        return Err(Reason::UnfinishedCopy);
    }
    Ok(found)
}

/// Gives a file the trees of this release's format. For an empty file, that creates the store.
pub(crate) fn run(database: &Database) -> Result<(), Reason> {
    let read = database.begin_read()?;
    let found = format_of(&read)?;
    let upgrade = Upgrade::from_format(found).map_err(Reason::NewerFormat)?;
    if !upgrade.is_needed() {
        return Ok(());
    }
    if found != EMPTY_FILE {
        tracing::info!("migrating the store from format {found} to format {FORMAT}");
    }

    let write = database.begin_write()?;
    for table in upgrade.new_tables() {
        write.open_table(format::rows_of(table))?;
        write.open_table(format::keys_of(table))?;
    }
    for index in upgrade.new_indexes() {
        write.open_table(format::entries_of(index))?;
    }
    // The pending changes are merged now, since some may be of an index that is dropped.
    Pending::load(&read)?.merge(&write)?;
    for name in upgrade.dropped_tables().chain(upgrade.dropped_indexes()) {
        write.delete_table(TableDefinition::<Bytes, ()>::new(name))?;
    }
    write.open_table(META)?.insert(META_FORMAT, i64::from(FORMAT))?;
    write.commit()?;
    drop(read);
    Ok(())
}

/// Whether a file of the format `found` has the mark that the target of a copy has until that copy has ended.
fn is_unfinished_copy(read: &ReadTransaction, found: u32) -> Result<bool, Fault> {
    let mark = Key::unfinished_copy();
    let table = mark.table();
    if found < table.first_format() {
        return Ok(false);
    }
    let keys = read.open_table(format::keys_of(table))?;
    Ok(Pending::load(read)?.sequence_of(table, &codec::encode(mark.values()), &keys)?.is_some())
}

/// The names of all trees that a file of the format `found` has.
fn trees_of(found: u32) -> Result<BTreeSet<String>, Reason> {
    let upgrade = Upgrade::from_format(found).map_err(Reason::NewerFormat)?;
    let mut names = vec![META.name().to_owned()];
    if found >= FORMAT_OF_PENDING {
        names.push(PENDING.name().to_owned());
    }
    for table in Table::ALL.iter().filter(|table| table.first_format() <= found) {
        names.push(table.name().to_owned());
        names.extend(table.indexes().map(Index::name).map(str::to_owned));
    }
    names.extend(upgrade.dropped_tables().chain(upgrade.dropped_indexes()).map(str::to_owned));
    Ok(names.into_iter().collect())
}
