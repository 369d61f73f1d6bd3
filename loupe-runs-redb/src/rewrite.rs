//! Writing the store afresh, which alone rids it of what was deleted.
//!
//! redb leaves old bytes in free pages and in the slack of live ones. So a thread copies a snapshot into a new file
//! while the writer goes on. The writer then replays its commits of that time in the new file, which takes the old
//! one's name.

use std::{
    io,
    sync::Arc,
    thread::{self, JoinHandle},
};

use loupe_runs::store::Table;
use redb::{Database, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition};

use crate::{
    disk::{Disk, FileKind},
    error::{Fault, catch_panic},
    file::{Opened, StoreFile},
    format::{self, META},
    request::Request,
    transaction,
};

/// Once the commits since the snapshot take more memory than this, the writer waits for the copy.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
const ENTRIES_PER_COMMIT: usize = 100_000;

/// A rewrite that is under way.
pub(crate) struct Rewrite {
    disk: Arc<dyn Disk>,
    copying: JoinHandle<Result<Opened, Fault>>,
    /// The requests of each commit since the snapshot.
    backlog: Vec<Vec<Request>>,
    backlog_bytes: usize,
}

impl Rewrite {
    /// Starts the thread that copies `database`. That must need no log, now and until the rewrite has ended.
    pub(crate) fn begin(database: &Database, file: &StoreFile) -> Result<Self, Fault> {
        let snapshot = database.begin_read()?;
        let copy = file.open_checked(file.disk.create(FileKind::Rewritten)?)?;
        let copying = thread::Builder::new().spawn(move || -> Result<Opened, Fault> {
            catch_panic(|| copy_all_trees(&snapshot, &copy.database))?;
            Ok(copy)
        })?;
        Ok(Self { disk: Arc::clone(&file.disk), copying, backlog: Vec::new(), backlog_bytes: 0 })
    }

    /// Keeps the requests of a commit, to be replayed in the copy.
    pub(crate) fn add_commit(&mut self, requests: Vec<Request>) {
        self.backlog_bytes += requests.iter().map(Request::bytes).sum::<usize>();
        self.backlog.push(requests);
    }

    /// Whether the writer should [finish](Self::finish) the rewrite now.
    pub(crate) fn is_due(&self) -> bool {
        self.copying.is_finished() || self.backlog_bytes > MAX_BACKLOG_BYTES
    }

    /// Waits for the copy, replays the later commits in it, and gives it the store's name. After an error the old file
    /// still has that name, and the copy is deleted.
    pub(crate) fn finish(self) -> Result<Opened, Fault> {
        let disk = Arc::clone(&self.disk);
        let finished = self.try_finish();
        if finished.is_err() {
            let _ = disk.remove(FileKind::Rewritten);
        }
        finished
    }

    pub(crate) fn abandon(self) {
        drop(self.copying.join());
        let _ = self.disk.remove(FileKind::Rewritten);
    }

    fn try_finish(self) -> Result<Opened, Fault> {
        let Ok(copied) = self.copying.join() else { return Err(io::Error::other("the copy has panicked").into()) };
        let copy = copied?;

        let write = copy.database.begin_write()?;
        transaction::replay(&copy.database, &write, self.backlog.into_iter().map(Ok))?;
        write.commit()?;
        self.disk.rename(FileKind::Rewritten, FileKind::Store)?;
        Ok(copy)
    }
}

fn copy_all_trees(from: &ReadTransaction, to: &Database) -> Result<(), Fault> {
    copy_tree(from, to, META)?;
    copy_tree(from, to, format::PENDING)?;
    for &table in Table::ALL {
        copy_tree(from, to, format::rows_of(table))?;
        copy_tree(from, to, format::keys_of(table))?;
        for index in format::secondary(table) {
            copy_tree(from, to, format::entries_of(index))?;
        }
    }
    Ok(())
}

/// Copies one tree in several commits. It creates the tree also where that is empty.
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
        for entry in entries.by_ref().take(ENTRIES_PER_COMMIT) {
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
