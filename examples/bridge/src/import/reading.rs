//! Reading the files of sessions on other threads, while the import sends the sessions before them.

use std::{
    io,
    num::NonZero,
    path::PathBuf,
    sync::{Arc, LazyLock},
    thread,
};

use tokio::{
    runtime::{Builder, Runtime},
    task::JoinHandle,
};

use super::survey::FoundSession;
use crate::{
    agents::{History, SessionReader},
    notice::counted,
    prices::Prices,
};

/// More threads would only take memory, since the sending cannot keep up with them.
const MAX_THREADS: usize = 4;

/// The threads that read sessions. They are a pool of their own, so that the sessions which wait for one hold up no
/// other work.
static READER_POOL: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    Builder::new_current_thread().max_blocking_threads(cores.min(MAX_THREADS)).build()
});

/// How quiet a session has been, which decides how its last turn is read.
#[derive(Clone, Copy)]
pub(super) struct Quietness {
    /// Whether the session's last answer counts as the end of a turn.
    pub(super) is_paused: bool,
    /// Whether the session has been quiet for so long that a turn of it which has not ended was killed.
    pub(super) is_silent: bool,
    /// Whether the session's reader is kept, to read later what the files gain.
    pub(super) may_grow: bool,
}

/// A session that is being read, or waits for a thread.
pub(super) struct SessionRead<'a> {
    pub(super) session: FoundSession<'a>,
    /// How quiet the session was when the read was started.
    pub(super) quietness: Quietness,
    pub(super) task: JoinHandle<ReadResult>,
}

/// What was read from a session's files.
pub(super) struct ReadResult {
    /// The turns that have changed. It is `None` if a file could not be read.
    pub(super) history: Option<History>,
    /// The reader, if the session [may grow](Quietness::may_grow) and all of its files could be read.
    pub(super) reader: Option<SessionReader>,
    pub(super) warnings: Vec<String>,
    pub(super) skipped_lines: usize,
    pub(super) unreadable_files: usize,
}

impl<'a> SessionRead<'a> {
    /// Hands `session` to the pool. With the reader of an earlier read, only the new bytes are read.
    pub(super) fn start(
        session: FoundSession<'a>,
        earlier_reader: Option<SessionReader>,
        prices: Prices,
        quietness: Quietness,
    ) -> anyhow::Result<Self> {
        let agent = Arc::clone(&session.source.agent);
        let home = session.source.home.clone();
        let files = session.files.clone();

        let task = READER_POOL.as_ref()?.spawn_blocking(move || {
            let reader = earlier_reader.unwrap_or_else(|| {
                let id = agent.session_of(&files[0]);
                SessionReader::new(agent, &home, &id)
            });
            read_session(reader, &files, &prices, quietness)
        });
        Ok(Self { session, quietness, task })
    }
}

/// Reads what `reader` has not yet read of `files`, which are those of one session.
fn read_session(mut reader: SessionReader, files: &[PathBuf], prices: &Prices, quietness: Quietness) -> ReadResult {
    reader.set_paused(quietness.is_paused);
    for file in files {
        reader.add_file(file);
    }
    if quietness.may_grow {
        reader.read();
    } else {
        reader.read_to_the_end();
    }

    let problems = reader.problems();
    let mut result = ReadResult {
        history: None,
        reader: None,
        warnings: problems.warnings(),
        skipped_lines: problems.skipped.values().map(|(count, _)| count).sum(),
        unreadable_files: problems.unreadable.len(),
    };
    // No turn is taken, since the session's totals would put the work of an unreadable file on the wrong one.
    if result.unreadable_files > 0 {
        return result;
    }

    let history = reader.changes(prices, quietness.is_silent);
    if history.lacking_files > 0 {
        let lacking = counted(history.lacking_files, "file");
        result.warnings.push(format!("a session lacks {lacking} and may count too little: {}", files[0].display()));
    }
    result.history = Some(history);
    if quietness.may_grow {
        result.reader = Some(reader);
    }
    result
}
