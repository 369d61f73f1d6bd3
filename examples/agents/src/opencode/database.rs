//! Opening a SQLite database that another program may be writing, without changing it or holding that program up.
//!
//! Most of such a database may be in its write-ahead log, `NAME-wal`. The programs that have it open share an index of
//! that log, `NAME-shm`. A plain read-only connection would make either file where it is missing.

use std::{
    cell::RefCell,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rusqlite::{Connection, OpenFlags, config::DbConfig};

use crate::files::open as open_file;

/// A writer never locks a reader out, except for a moment as it opens or closes the database.
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);

thread_local! {
/// The connection that was used last. Opening one reads the whole log, which takes longer than reading a session.
    static LAST_OPENED: RefCell<Option<(State, Connection)>> = const { RefCell::new(None) };
}

/// The state of a database's files. A connection is reused for as long as it stays the same.
#[derive(PartialEq)]
struct State {
    path: PathBuf,
    file: Stamp,
    log: Option<Stamp>,
    /// Whether the log and its shared index both exist, as they do while a program has the database open.
    has_shared_index: bool,
}

/// What shows that a file has changed.
#[derive(PartialEq)]
struct Stamp {
    length: u64,
    written_at: SystemTime,
}

/// A sign that the log of a database has lost work. SQLite reports none of these.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum LogFault {
    #[error("its `-wal` file is cut short, and lacks the latest work")]
    CutShort,
    #[error("its `-shm` file is there but its `-wal` file is missing, so the latest work may be missing too")]
    IndexWithoutLog,
    #[error(
        "it has no tables and no `-wal` file, so it was most likely copied without that file, which held all of it"
    )]
    NoTablesAndNoLog,
}

/// Runs queries on the database at `path`.
pub(super) fn read<T>(path: &Path, queries: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> io::Result<T> {
    let state = State::of(path)?;
    // SQLite would take the log of an empty database for a leftover, and delete it.
    if state.file.length == 0 {
        return Err(io::Error::other("it is empty"));
    }
    let connection = match LAST_OPENED.take() {
        Some((opened, connection)) if opened == state => connection,
        _ => open(&state).map_err(io::Error::other)?,
    };
    let answer = queries(&connection).map_err(explain)?;
    LAST_OPENED.set(Some((state, connection)));
    Ok(answer)
}

/// What is wrong with the log of the database at `path`, as far as the files show it.
///
/// A database that has tables, and was copied without both its log and its index, shows nothing. Only a checkpoint
/// writes to the database's own file, so the copy has the same bytes as a database that was closed after its last
/// checkpoint.
pub(super) fn log_fault(path: &Path) -> Option<LogFault> {
    let state = State::of(path).ok()?;
    if state.log.is_some() {
        return if is_log_cut(&state) { Some(LogFault::CutShort) } else { None };
    }
    if has_no_tables(path) {
        return Some(LogFault::NoTablesAndNoLog);
    }
    // SQLite makes the log before its index, and deletes it after. The log is looked for again, in case a program has
    // opened the database just now.
    if beside(&state.path, "-shm").exists() && !beside(&state.path, "-wal").exists() {
        return Some(LogFault::IndexWithoutLog);
    }
    None
}

/// Whether the database can be read, and has no table.
fn has_no_tables(path: &Path) -> bool {
    let query = "SELECT NOT EXISTS (SELECT 1 FROM sqlite_schema)";
    read(path, |database| database.query_row(query, [], |row| row.get(0))).unwrap_or(false)
}

/// Whether the log of a database that nobody has open ends within a page. SQLite reads such a log up to its last whole
/// commit, and reports nothing.
fn is_log_cut(state: &State) -> bool {
    const LOG_HEADER_BYTES: u64 = 32;
    const FRAME_HEADER_BYTES: u64 = 24;

    let State { path, log: Some(log), has_shared_index: false, .. } = state else { return false };
    let Ok(page_bytes) = page_size_of_log(&beside(path, "-wal")) else { return log.length > 0 };
    match log.length.checked_sub(LOG_HEADER_BYTES) {
        Some(bytes_of_frames) => !bytes_of_frames.is_multiple_of(FRAME_HEADER_BYTES + page_bytes),
        None => true,
    }
}

/// The size of a page, which is the third 32-bit number in the header of a log.
fn page_size_of_log(log: &Path) -> io::Result<u64> {
    let mut start = [0; 12];
    open_file(log)?.read_exact(&mut start)?;
    Ok(u32::from_be_bytes([start[8], start[9], start[10], start[11]]).into())
}

/// The path of a database with `ending` added to its name.
fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// Opens a database read-only, in the way that creates no file beside it.
fn open(state: &State) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = if state.has_shared_index {
        Connection::open_with_flags(&state.path, flags)?
    } else if state.log.is_some() {
        // Nobody has it open. An exclusive connection keeps its index in memory, and this VFS takes no lock.
        let connection = Connection::open_with_flags_and_vfs(&state.path, flags, "unix-none")?;
        connection.pragma_update(None, "locking_mode", "exclusive")?;
        connection
    } else {
        // With no log, all is in the one file. Opened as immutable, it gets neither a log nor an index.
        let escaped = state.path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        Connection::open_with_flags(format!("file://{escaped}?immutable=1"), flags | OpenFlags::SQLITE_OPEN_URI)?
    };
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

/// Explains an error about a missing table or column. Any other stays as it is.
fn explain(error: rusqlite::Error) -> io::Error {
    match &error {
        rusqlite::Error::SqlInputError { msg, .. } | rusqlite::Error::SqliteFailure(_, Some(msg))
            if msg.starts_with("no such ") =>
        {
            io::Error::other(format!("it is of a newer release, or has lost its `-wal` file ({msg})"))
        }
        _ => io::Error::other(error),
    }
}

impl State {
    fn of(path: &Path) -> io::Result<Self> {
        // SQLite looks for the log beside the file that a link leads to.
        let path = path.canonicalize()?;
        if !path.is_file() {
            return Err(io::Error::other("it is no plain file"));
        }
        let log = Stamp::of(&beside(&path, "-wal")).ok();
        let has_shared_index = log.is_some() && beside(&path, "-shm").exists();
        Ok(Self { file: Stamp::of(&path)?, log, has_shared_index, path })
    }
}

impl Stamp {
    fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self { length: metadata.len(), written_at: metadata.modified()? })
    }
}
