//! Reading one session's files, on a thread of its own.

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

use super::survey::Session;
use crate::{
    agents::{History, SessionReader},
    notice::counted,
    prices::Prices,
};

/// More would only take memory, since the sending cannot keep up with them.
const MOST_THREADS: usize = 4;

/// A pool of its own, in which sessions wait their turn and hold up no other work.
static READERS: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    Builder::new_current_thread().max_blocking_threads(cores.min(MOST_THREADS)).build()
});

/// A session that is being read.
pub(super) struct Reading<'a> {
    pub(super) session: Session<'a>,
    /// Whether it has been silent for so long that an open turn of it was killed.
    pub(super) is_silent: bool,
    pub(super) work: JoinHandle<Read>,
}

/// How quiet a session has been.
#[derive(Clone, Copy)]
pub(super) struct Quiet {
    /// For so long that its last answer was the end of a turn.
    pub(super) is_paused: bool,
    /// For so long that an open turn of it was killed.
    pub(super) is_silent: bool,
    /// Whether its reader is to go on later.
    pub(super) may_grow: bool,
}

/// What a session's files have given.
pub(super) struct Read {
    /// The turns that have changed; `None` where a file could not be read.
    pub(super) history: Option<History>,
    /// The reader, where it is to go on later.
    pub(super) growing: Option<SessionReader>,
    pub(super) warnings: Vec<String>,
    pub(super) skipped_lines: usize,
    pub(super) unreadable_files: usize,
}

impl<'a> Reading<'a> {
    /// With the `reader` of an earlier reading, only the new bytes are read.
    pub(super) fn start(
        session: Session<'a>,
        reader: Option<SessionReader>,
        prices: Prices,
        quiet: Quiet,
    ) -> anyhow::Result<Self> {
        let (agent, home) = (Arc::clone(&session.source.agent), session.source.home.clone());
        let files = session.files.clone();
        let work = READERS.as_ref()?.spawn_blocking(move || {
            let reader = reader.unwrap_or_else(|| {
                let id = agent.session_of(&files[0]);
                SessionReader::new(agent, &home, &id)
            });
            read(reader, &files, &prices, quiet)
        });
        Ok(Self { session, is_silent: quiet.is_silent, work })
    }
}

fn read(mut reader: SessionReader, files: &[PathBuf], prices: &Prices, quiet: Quiet) -> Read {
    let Quiet { is_paused, is_silent, may_grow } = quiet;
    reader.set_paused(is_paused);
    for file in files {
        reader.add_file(file);
    }
    if may_grow {
        reader.read();
    } else {
        reader.read_to_the_end();
    }

    let problems = reader.problems();
    let mut read = Read {
        history: None,
        growing: None,
        warnings: problems.warnings(),
        skipped_lines: problems.skipped.values().map(|(count, _)| count).sum(),
        unreadable_files: problems.unreadable.len(),
    };
    // The totals of a session would put the work in an unreadable file on the wrong turn.
    if read.unreadable_files > 0 {
        return read;
    }
    let history = reader.changes(prices, is_silent);
    if history.lacking_files > 0 {
        let (lacking, file) = (counted(history.lacking_files, "file"), files[0].display());
        read.warnings.push(format!("a session lacks {lacking} and may count too little: {file}"));
    }
    read.history = Some(history);
    read.growing = may_grow.then_some(reader);
    read
}
