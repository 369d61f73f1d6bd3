//! Opening the file, and making sure that it is ours.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use loupe_runs::store::{Index, Table};
use redb::{Builder, Database, DatabaseError, ReadableDatabase, ReadableTable, TableHandle, WriteTransaction};

use crate::{
    OpenError, Options,
    error::{Fault, Reason},
    format::{self, META, META_FORMAT, Place, Row},
};

type Opener = Box<dyn FnMut(&Builder) -> Result<Database, DatabaseError> + Send>;

/// All that it takes to open one file, again and again.
pub(crate) struct StoreFile {
    pub(crate) path: PathBuf,
    pub(crate) options: Options,
    pub(crate) opener: Opener,
}

impl StoreFile {
    pub(crate) fn at(path: &Path, options: Options) -> Self {
        // Where the file was first found. Only the first opening may create it: if it vanishes later, an empty one in
        // its place would hide the loss.
        let mut found: Option<PathBuf> = None;
        let given = path.to_owned();
        let opener = move |builder: &Builder| match &found {
            Some(path) => builder.open(path),
            None => {
                let database = builder.create(&given)?;
                flush_name(found.insert(given.canonicalize()?))?;
                Ok(database)
            }
        };
        Self { path: path.to_owned(), options, opener: Box::new(opener) }
    }

    pub(crate) fn open(&mut self) -> Result<Database, OpenError> {
        let mut builder = Builder::new();
        builder.set_cache_size(self.options.cache_bytes).set_repair_callback(|repair| {
            tracing::info!("the store was not closed cleanly; checking it: {:.0}%", repair.progress() * 100.0);
        });
        let opened = (self.opener)(&builder).map_err(Reason::from).and_then(prepare);
        opened.map_err(|reason| OpenError::new(&self.path, reason))
    }
}

/// A new file survives a power cut only once its folder is flushed too.
fn flush_name(path: &Path) -> std::io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => std::fs::File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// Refuses a file that is not ours to write, and gives any other the trees that it lacks.
fn prepare(database: Database) -> Result<Database, Reason> {
    let read = database.begin_read()?;
    let present: BTreeSet<_> = read.list_tables()?.map(|tree| tree.name().to_owned()).collect();
    if present.contains(META.name()) {
        match read.open_table(META)?.get(META_FORMAT)?.map(|version| version.value()) {
            Some(format::VERSION) => {}
            Some(version) if version > format::VERSION => return Err(Reason::NewerFormat(version)),
            _ => return Err(Reason::Foreign),
        }
    } else if !present.is_empty() || read.list_multimap_tables()?.next().is_some() {
        return Err(Reason::Foreign);
    }

    let of_table = |table: &Table| table.indexes().map(Index::name).chain([table.name()]);
    let known: BTreeSet<_> = Table::ALL.iter().flat_map(of_table).chain([META.name()]).collect();
    // Writing on would leave an index that this release does not know out of date.
    if let Some(unknown) = present.iter().find(|name| !known.contains(name.as_str())) {
        return Err(Reason::UnknownTree(unknown.clone()));
    }
    if present.len() < known.len() {
        let write = database.begin_write()?;
        add_trees(&write, &present)?;
        write.commit()?;
    }
    Ok(database)
}

fn add_trees(write: &WriteTransaction, present: &BTreeSet<String>) -> Result<(), Fault> {
    write.open_table(META)?.insert(META_FORMAT, format::VERSION)?;
    for &table in Table::ALL {
        let rows = write.open_table(format::rows_of(table))?;
        write.open_table(format::keys_of(table))?;
        for index in format::secondary(table).filter(|index| !present.contains(index.name())) {
            let mut entries = write.open_table(format::entries_of(index))?;
            for row in rows.iter()? {
                let (sequence, row) = row?;
                if let Some(place) = Place::of(&Row::parse(row.value())?.record()?, index) {
                    entries.insert(place.entry(sequence.value()).as_slice(), ())?;
                }
            }
        }
    }
    Ok(())
}
