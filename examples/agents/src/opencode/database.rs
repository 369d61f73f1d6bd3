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

use crate::cursor::open as open_file;

/// A writer never locks a reader out, except for a moment as it opens or closes the database.
const WAIT_FOR_LOCK: Duration = Duration::from_secs(1);

thread_local! {
    /// Opening reads the whole log, which takes longer than reading a session.
    static LAST_OPENED: RefCell<Option<(State, Connection)>> = const { RefCell::new(None) };
}

/// The files of a database. A connection is used for as long as they stay the same.
#[derive(PartialEq)]
struct State {
    path: PathBuf,
    file: Stamp,
    log: Option<Stamp>,
    has_shared_index: bool,
}

#[derive(PartialEq)]
struct Stamp {
    length: u64,
    written_at: SystemTime,
}

/// Runs queries on the database at `path`.
pub(super) fn read<T>(path: &Path, queries: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> io::Result<T> {
    let state = State::of(path)?;
    // SQLite would take the log for a leftover, and delete it.
    if state.file.length == 0 {
        return Err(io::Error::other("it is empty"));
    }
    let connection = match LAST_OPENED.take() {
        Some((opened, connection)) if opened == state => connection,
        _ => open(&state).map_err(io::Error::other)?,
    };
    let answer = queries(&connection).map_err(in_plain_words)?;
    LAST_OPENED.set(Some((state, connection)));
    Ok(answer)
}

/// Whether the log of a database that nobody has open ends within a page. SQLite reads such a one up to its last whole
/// commit, and says nothing.
pub(super) fn is_log_cut(path: &Path) -> bool {
    const HEADER: u64 = 32;
    const HEADER_OF_A_PAGE: u64 = 24;
    let Ok(State { path, log: Some(log), has_shared_index: false, .. }) = State::of(path) else { return false };
    let mut start = [0; 12];
    if open_file(&beside(&path, "-wal")).and_then(|mut file| file.read_exact(&mut start)).is_err() {
        return log.length > 0;
    }
    let page = u64::from(u32::from_be_bytes([start[8], start[9], start[10], start[11]]));
    log.length < HEADER || !(log.length - HEADER).is_multiple_of(HEADER_OF_A_PAGE + page)
}

fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

fn open(state: &State) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = if state.has_shared_index {
        Connection::open_with_flags(&state.path, flags)?
    } else if state.log.is_some() {
        // Nobody has it open. An exclusive connection keeps its index in memory, and this file system takes no lock.
        let connection = Connection::open_with_flags_and_vfs(&state.path, flags, "unix-none")?;
        connection.pragma_update(None, "locking_mode", "exclusive")?;
        connection
    } else {
        let escaped = state.path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        Connection::open_with_flags(format!("file://{escaped}?immutable=1"), flags | OpenFlags::SQLITE_OPEN_URI)?
    };
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.busy_timeout(WAIT_FOR_LOCK)?;
    Ok(connection)
}

fn in_plain_words(error: rusqlite::Error) -> io::Error {
    let lacking = match &error {
        rusqlite::Error::SqlInputError { msg, .. } | rusqlite::Error::SqliteFailure(_, Some(msg)) => Some(msg),
        _ => None,
    };
    match lacking.filter(|message| message.starts_with("no such ")) {
        Some(lacking) => io::Error::other(format!("it is of a newer release, or has lost its `-wal` file ({lacking})")),
        None => io::Error::other(error),
    }
}

impl State {
    fn of(path: &Path) -> io::Result<Self> {
        // SQLite looks for the log beside the file that a link leads to.
        let path = path.canonicalize()?;
        if !path.is_file() {
            return Err(io::Error::other("it is no plain file"));
        }
        let (log, has_shared_index) = (Stamp::of(&beside(&path, "-wal")).ok(), beside(&path, "-shm").exists());
        Ok(Self { file: Stamp::of(&path)?, has_shared_index: has_shared_index && log.is_some(), log, path })
    }
}

impl Stamp {
    fn of(path: &Path) -> io::Result<Self> {
        let about = fs::metadata(path)?;
        Ok(Self { length: about.len(), written_at: about.modified()? })
    }
}
