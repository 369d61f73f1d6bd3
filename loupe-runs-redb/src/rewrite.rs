//! Writing the store afresh, which alone rids it of what was deleted.
//!
//! redb leaves old bytes in free pages and in the slack of live ones. So a thread copies a snapshot into a new file while
//! the writer goes on. The writer then repeats its commits of that time in the new file, which takes the old one's name.

use std::{
    io,
    sync::Arc,
    thread::{self, JoinHandle},
};

use loupe_runs::store::Table;
use redb::{Database, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition};

use crate::{
    disk::{Disk, Part},
    error::{Fault, contained},
    file::{Opened, StoreFile},
    format::{self, META},
    request::Request,
    transaction,
};

/// Beyond this, commits wait for the copy.
const MOST_NOTED: usize = 16 << 20;
const ENTRIES_IN_A_COMMIT: usize = 100_000;

pub(crate) struct Rewrite {
    disk: Arc<dyn Disk>,
    copying: JoinHandle<Result<Opened, Fault>>,
    /// The requests of each commit since the snapshot.
    noted: Vec<Vec<Request>>,
    noted_bytes: usize,
}

impl Rewrite {
    /// `database` needs no log, and must need none until the rewrite has ended.
    pub(crate) fn begin(database: &Database, file: &StoreFile) -> Result<Self, Fault> {
        let (from, to) = (database.begin_read()?, file.open_whole_of(file.disk.create(Part::Draft)?)?);
        let copying = thread::Builder::new().spawn(move || contained(|| copy(&from, &to.database)).map(|()| to))?;
        Ok(Self { disk: Arc::clone(&file.disk), copying, noted: Vec::new(), noted_bytes: 0 })
    }

    /// Notes the requests of a commit, to be repeated in the copy.
    pub(crate) fn note(&mut self, requests: Vec<Request>) {
        self.noted_bytes += requests.iter().map(Request::bytes).sum::<usize>();
        self.noted.push(requests);
    }

    pub(crate) fn is_due(&self) -> bool {
        self.copying.is_finished() || self.noted_bytes > MOST_NOTED
    }

    /// Waits for the copy, and gives it the store's name. On an error, the old file has it still.
    pub(crate) fn finish(self) -> Result<Opened, Fault> {
        let finish = || {
            let copy = self.copying.join().map_err(|_| io::Error::other("the copy has panicked"))??;
            let write = copy.database.begin_write()?;
            transaction::repeat(&copy.database, &write, self.noted.into_iter().map(Ok))?;
            write.commit()?;
            self.disk.rename(Part::Draft, Part::Store)?;
            Ok(copy)
        };
        finish().inspect_err(|_| drop(self.disk.remove(Part::Draft)))
    }

    pub(crate) fn abandon(self) {
        drop(self.copying.join());
        self.disk.remove(Part::Draft).ok();
    }
}

fn copy(from: &ReadTransaction, to: &Database) -> Result<(), Fault> {
    copy_tree(from, to, META)?;
    copy_tree(from, to, format::PENDING)?;
    for &table in Table::ALL {
        copy_tree(from, to, format::rows_of(table))?;
        copy_tree(from, to, format::keys_of(table))?;
        format::secondary(table).try_for_each(|index| copy_tree(from, to, format::entries_of(index)))?;
    }
    Ok(())
}

fn copy_tree<K: redb::Key + 'static, V: redb::Value + 'static>(
    from: &ReadTransaction,
    to: &Database,
    tree: TableDefinition<'_, K, V>,
) -> Result<(), Fault> {
    let source = from.open_table(tree)?;
    let mut entries = source.iter()?.peekable();
    loop {
        let write = to.begin_write()?;
        let mut target = write.open_table(tree)?;
        for entry in entries.by_ref().take(ENTRIES_IN_A_COMMIT) {
            let (key, value) = entry?;
            target.insert(key.value(), value.value())?;
        }
        drop(target);
        write.commit()?;
        if entries.peek().is_none() {
            return Ok(());
        }
    }
}
