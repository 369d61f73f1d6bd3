//! Telling a file's format, and bringing it up to date.
//!
//! Format 2 added tables, dropped indexes, and left all records as they were. So the migration is one commit, and a kill
//! leaves the file in either format.

use std::collections::BTreeSet;

use loupe_runs::store::{Index, Key, Table};
use redb::{Database, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition, TableHandle};

use crate::{
    error::Reason,
    format::{self, Bytes, META, META_FORMAT, PENDING, VERSION},
    pending::Pending,
    reading,
};

pub(crate) const INDEXES_OF_FORMAT_1_ALONE: [&str; 8] = [
    "runs_by_subject",
    "runs_by_card_number",
    "runs_by_session",
    "runs_by_spend_date",
    "runs_by_experiment",
    "swept_runs_by_subject",
    "swept_runs_by_spend_date",
    "swept_runs_by_experiment",
];

/// The format of a file that is ours and has all its trees, or 0 for one that holds nothing.
pub(crate) fn format_of(read: &ReadTransaction) -> Result<i64, Reason> {
    let present: BTreeSet<_> = read.list_tables()?.map(|tree| tree.name().to_owned()).collect();
    if !present.contains(META.name()) {
        let is_empty = present.is_empty() && read.list_multimap_tables()?.next().is_none();
        return if is_empty { Ok(0) } else { Err(Reason::Foreign) };
    }
    let found = match read.open_table(META)?.get(META_FORMAT)?.map(|version| version.value()) {
        Some(version @ 1..=VERSION) => version,
        Some(version) if version > VERSION => return Err(Reason::NewerFormat(version)),
        _ => return Err(Reason::Foreign),
    };

    let tables = Table::ALL.iter().filter(|table| i64::from(table.first_format()) <= found);
    let trees = tables.flat_map(|table| table.indexes().map(Index::name).chain([table.name()]));
    let own = if found == 1 { &INDEXES_OF_FORMAT_1_ALONE[..] } else { &[PENDING.name()] };
    let expected: BTreeSet<_> = trees.chain(own.iter().copied()).chain([META.name()]).map(str::to_owned).collect();
    // Writing on would leave an index that this release does not know out of date.
    if let Some(unknown) = present.difference(&expected).next() {
        return Err(Reason::UnknownTree(unknown.clone()));
    }
    if let Some(missing) = expected.difference(&present).next() {
        return Err(Reason::Damaged(format!("it lacks `{missing}`")));
    }
    let mark = Key::unfinished_copy();
    if found > 1 && reading::sequence_of(read, &Pending::of(read)?, &mark)?.is_some() {
        return Err(Reason::UnfinishedCopy);
    }
    Ok(found)
}

pub(crate) fn run(database: Database) -> Result<Database, Reason> {
    let found = format_of(&database.begin_read()?)?;
    if found == VERSION {
        return Ok(database);
    }
    if found > 0 {
        tracing::info!("migrating the store from format {found} to format {VERSION}");
    }
    let write = database.begin_write()?;
    for &table in Table::ALL.iter().filter(|table| i64::from(table.first_format()) > found) {
        write.open_table(format::rows_of(table))?;
        write.open_table(format::keys_of(table))?;
        for index in format::secondary(table) {
            write.open_table(format::entries_of(index))?;
        }
    }
    for name in INDEXES_OF_FORMAT_1_ALONE {
        write.delete_table(TableDefinition::<Bytes, ()>::new(name))?;
    }
    write.open_table(PENDING)?;
    write.open_table(META)?.insert(META_FORMAT, VERSION)?;
    write.commit()?;
    Ok(database)
}
