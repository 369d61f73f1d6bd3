//! The sessions that an agent has left on a machine, whoever started them.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use loupe_runs::value::{Cause, RunKey, Timestamp};
use uuid::Uuid;

use super::{Line, Lines, Spend, Variables, files::open, text_of};

/// The reader of an agent's stored sessions, for `import`. Like an [`Agent`](super::Agent), it may not fail or panic.
pub trait History {
    /// The folder in which the agent keeps its sessions and settings.
    fn home(&self, variables: &Variables) -> Option<PathBuf>;

    /// The folders of a home that hold sessions, as `.jsonl` files at any depth.
    fn folders(&self) -> &'static [&'static str];

    /// A name that the files of one session share, its subagents' too.
    fn session_of(&self, file: &Path, archive: &mut Archive) -> String;

    /// The turns in the files of one session, oldest first.
    fn turns(&self, files: &[PathBuf], archive: &mut Archive) -> Vec<Turn>;
}

/// One prompt and the work that followed. No secret in it is masked yet.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Turn {
    /// The same in every copy and fork of its session, and in [`Transcript::turns`](super::Transcript::turns).
    pub id: String,
    /// The agent's id of its session.
    pub session: String,
    /// When it began.
    pub started_at: Timestamp,
    /// The last sign of it.
    pub ended_at: Timestamp,
    /// Whether the session says that it is over. Otherwise it is under way, or was killed.
    pub has_ended: bool,
    /// The first line of its prompt.
    pub prompt: Option<String>,
    /// The model of its main conversation.
    pub model: Option<String>,
    /// Why it failed.
    pub failure: Option<Cause>,
    /// What it spent, its subagents included.
    pub spend: Spend,
    /// The largest prompt of its main conversation.
    pub peak_context: Option<u64>,
    /// The folder that it worked in.
    pub folder: Option<PathBuf>,
    /// The Git branch there.
    pub branch: Option<String>,
}

impl Turn {
    /// A turn of which only the beginning is known.
    pub fn new(id: String, session: String, at: Timestamp) -> Self {
        let (prompt, model, failure, spend, peak_context, folder, branch) = Default::default();
        let (started_at, ended_at, has_ended) = (at, at, false);
        Self {
            id,
            session,
            started_at,
            ended_at,
            has_ended,
            prompt,
            model,
            failure,
            spend,
            peak_context,
            folder,
            branch,
        }
    }

    pub(super) fn note_prompt(&mut self, prompt: &str) {
        self.prompt = Some(prompt.trim_start().lines().next().unwrap_or_default().to_owned());
    }

    pub(super) fn note_work(&mut self, at: Timestamp) {
        self.ended_at = self.ended_at.max(at);
    }
}

/// The key of the run that a turn is imported as. Servers have stored it, so it must never change.
pub(crate) fn key_of_turn(harness: &str, turn: &str) -> RunKey {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{harness}:{turn}").as_bytes()).into()
}

/// The id of a turn to which an old release of its agent gave none.
pub(super) fn id_by_time(session: &str, at: Timestamp) -> String {
    format!("{session}@{}", at.unix_millis())
}

/// Reads whole files of JSON lines, and keeps count of what it could not.
#[derive(Debug, Default)]
pub struct Archive {
    buffer: Vec<u8>,
    /// How many lines of each file were cut, not JSON, of an unknown shape or over 4 MiB long.
    pub(crate) skipped: BTreeMap<PathBuf, usize>,
    pub(crate) unreadable: BTreeMap<PathBuf, io::Error>,
    /// Files that a session should have, and that are missing or cut short.
    pub(crate) lacking: Vec<PathBuf>,
}

impl Archive {
    /// Hands over each line that looks like a JSON object. `each` returns `None` for one that it cannot read.
    ///
    /// Most bytes of a session are tools' output, so `each` gets to pass over a line before it is decoded.
    pub fn lines(&mut self, path: &Path, mut each: impl FnMut(&[u8]) -> Option<()>) {
        let mut skipped = 0;
        let read = self.scan(path, |line| {
            let is_read = match line {
                Line::Whole(bytes) => match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii() {
                    [] => true,
                    object @ [b'{', .., b'}'] => each(object).is_some(),
                    _ => false,
                },
                Line::TooLong => false,
            };
            skipped += usize::from(!is_read);
            ControlFlow::Continue(())
        });
        if skipped > 0 {
            self.skipped.insert(path.to_owned(), skipped);
        }
        self.unreadable.extend(read.err().map(|cause| (path.to_owned(), cause)));
    }

    /// The first line of a file.
    pub fn first_line(&mut self, path: &Path) -> Option<String> {
        let mut first = None;
        let take = |line: Line<'_>| {
            if let Line::Whole(bytes) = line {
                first.get_or_insert_with(|| text_of(bytes).into_owned());
            }
            ControlFlow::Break(())
        };
        self.scan(path, take).ok().and(first)
    }

    fn scan(&mut self, path: &Path, mut each: impl FnMut(Line<'_>) -> ControlFlow<()>) -> io::Result<()> {
        let (mut file, mut lines, mut is_done) = (open(path)?, Lines::default(), false);
        self.buffer.resize(64 << 10, 0);
        while !is_done && let length @ 1.. = file.read(&mut self.buffer)? {
            lines.push(&self.buffer[..length], |line| is_done = is_done || each(line).is_break());
        }
        lines.finish(|line| is_done = is_done || each(line).is_break());
        Ok(())
    }
}
