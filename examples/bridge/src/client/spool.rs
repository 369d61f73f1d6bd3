//! The reports that wait on disk.
//!
//! Each run has one journal, `spool/KEY.jsonl`, to which lines are only added. Whoever holds its lock owns it: at first
//! the run's wrapper, and after its end any other. So no two send a run's reports at once, and a journal that can be
//! locked has no living wrapper. Every line stands alone, so that a damaged one costs no other.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use loupe_runs::value::{RunId, RunKey, State, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Route;
use crate::{
    agents::{Line as RawLine, Lines, text_of},
    notice,
    state::{StateDir, make_folder},
};

/// Where a run's reports go. What was not known when it ran is filled in by the wrapper that delivers them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Destination {
    pub(crate) url: Option<String>,
    pub(crate) project: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) number: u32,
    pub(crate) to: Destination,
    pub(crate) route: Route,
    pub(crate) body: Value,
}

impl Report {
    pub(crate) fn state(&self) -> Option<State> {
        self.body["state"].as_str().filter(|_| self.route == Route::State)?.parse().ok()
    }
}

/// What another wrapper needs to close the run, should this one be killed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Will {
    pub(crate) to: Destination,
    /// The journal's inode, which tells it from a copy.
    inode: u64,
    pub(crate) run: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Line {
    Report(Report),
    Settled(u32),
    Will(Will),
}

#[derive(Debug, Clone)]
pub(crate) struct Spool {
    pub(crate) folder: PathBuf,
    pub(crate) rejected: PathBuf,
}

/// What came of asking for a journal.
pub(crate) enum Claim {
    Taken(Box<Journal>),
    /// Another wrapper has it, with this many reports unsent.
    Held(usize),
    Gone,
}

impl Spool {
    pub(crate) fn of(state: &StateDir) -> Self {
        Self { folder: state.path.join("spool"), rejected: state.path.join("rejected") }
    }

    /// Begins the journal of a run. Where the disk refuses, it warns, and the journal is in memory alone.
    pub(crate) fn begin(&self, key: RunKey) -> Journal {
        let mut journal = Journal::new(self, key);
        let open = || loop {
            make_folder(&self.folder)?;
            let file = File::options().append(true).create(true).mode(0o600).open(&journal.path)?;
            file.lock()?;
            // Before the lock, another wrapper may have taken it for a finished one and removed it.
            if file.metadata()?.nlink() > 0 {
                File::open(&self.folder).and_then(|folder| folder.sync_all()).ok();
                return Ok(file);
            }
        };
        match open() {
            Ok(file) => journal.file = Some(file),
            Err(cause) => journal.note_failure(&cause),
        }
        journal
    }

    /// The runs that have a journal, the oldest first.
    pub(crate) fn keys(&self) -> io::Result<Vec<RunKey>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed?,
        };
        let mut keys = Vec::new();
        for path in entries.flatten().map(|entry| entry.path()) {
            let key = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
            match key.filter(|&key| path == self.path_of(key) && (path.is_file() || !path.exists())) {
                Some(key) => keys.push(key),
                None => self.set_aside(&path, "is no journal"),
            }
        }
        keys.sort_unstable();
        Ok(keys)
    }

    pub(crate) fn claim(&self, key: RunKey) -> io::Result<Claim> {
        let mut journal = Journal::new(self, key);
        let file = match File::options().append(true).open(&journal.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Claim::Gone),
            opened => opened?,
        };
        match file.try_lock() {
            Ok(()) if file.metadata()?.nlink() == 0 => Ok(Claim::Gone),
            Ok(()) => {
                journal.read();
                journal.file = Some(file);
                Ok(Claim::Taken(Box::new(journal)))
            }
            Err(TryLockError::WouldBlock) => {
                journal.read();
                Ok(Claim::Held(journal.waiting()))
            }
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
    }

    fn path_of(&self, key: RunKey) -> PathBuf {
        self.folder.join(format!("{key}.jsonl"))
    }

    fn set_aside(&self, path: &Path, why: &str) {
        let aside = self.rejected.join(path.file_name().unwrap_or_default());
        match make_folder(&self.rejected).and_then(|()| fs::rename(path, &aside)) {
            Ok(()) => notice::warn(format_args!("a file of the spool {why}, and is set aside as {}", aside.display())),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => notice::warn(format_args!("{} {why}, and cannot be set aside: {cause}", path.display())),
        }
    }
}

/// One run's reports.
pub(crate) struct Journal {
    pub(crate) key: RunKey,
    /// The server's id of the run, once this process has delivered a state.
    pub(crate) id: Option<RunId>,
    spool: Spool,
    path: PathBuf,
    file: Option<File>,
    /// The lines that the disk has refused so far.
    unwritten: String,
    waiting: BTreeMap<u32, Report>,
    last_number: u32,
    will: Option<Will>,
    is_closed: bool,
    pub(crate) is_damaged: bool,
}

impl Journal {
    fn new(spool: &Spool, key: RunKey) -> Self {
        Self {
            key,
            id: None,
            spool: spool.clone(),
            path: spool.path_of(key),
            file: None,
            unwritten: String::new(),
            waiting: BTreeMap::new(),
            last_number: 0,
            will: None,
            is_closed: false,
            is_damaged: false,
        }
    }

    /// Adds a report, which is on disk when this returns, unless the disk refuses.
    pub(crate) fn post(&mut self, to: &Destination, route: Route, body: &impl Serialize) {
        let body = serde_json::json!(body);
        let number = self.last_number.saturating_add(1);
        self.add(Line::Report(Report { number, to: to.clone(), route, body }));
        // A log comes every few seconds, and is not worth a wait for the disk each time.
        if let Some(Err(cause)) = self.file.as_ref().filter(|_| route != Route::Output).map(File::sync_data) {
            self.note_failure(&cause);
        }
    }

    pub(crate) fn leave_will(&mut self, to: &Destination, run: Value) {
        self.add(Line::Will(Will { to: to.clone(), inode: self.inode().unwrap_or(0), run }));
    }

    /// The will of a run that has no last report, and whether this is the very file that its wrapper wrote.
    pub(crate) fn open_will(&self) -> Option<(Will, bool)> {
        let will = self.will.clone().filter(|_| !self.is_closed)?;
        let is_original = self.inode() == Some(will.inode);
        Some((will, is_original))
    }

    /// Notes that the run is alive.
    pub(crate) fn touch(&self) {
        self.file.as_ref().map(|file| file.set_modified(SystemTime::now()));
    }

    pub(crate) fn touched_at(&self) -> Option<Timestamp> {
        Some(self.file.as_ref()?.metadata().ok()?.modified().ok()?.into())
    }

    pub(crate) fn next(&self) -> Option<&Report> {
        self.waiting.values().next()
    }

    pub(crate) fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub(crate) fn has_had_reports(&self) -> bool {
        self.last_number > 0
    }

    pub(crate) fn is_on_disk(&self) -> bool {
        self.file.is_some() && self.unwritten.is_empty()
    }

    /// Notes that a report was taken. Should this line be lost, the report is sent twice, which does no harm.
    pub(crate) fn settle(&mut self, number: u32, id: Option<RunId>) {
        self.id = id.or(self.id);
        self.add(Line::Settled(number));
    }

    /// Moves a report that the server will never take to a file of its own.
    pub(crate) fn reject(&mut self, report: &Report, why: &str) -> io::Result<()> {
        let path = self.spool.rejected.join(format!("{}-{}.json", self.key, report.number));
        let text = format!("{:#}\n", json!({ "run": self.key, "refused": why, "report": report }));
        make_folder(&self.spool.rejected).and_then(|()| fs::write(&path, text))?;
        notice::warn(format_args!("a report is set aside as {}, since {why}", path.display()));
        self.settle(report.number, None);
        Ok(())
    }

    /// Gives up the lock. The file goes if nothing waits in it. Returns whether it holds all that does.
    pub(crate) fn release(&mut self) -> bool {
        self.write();
        let is_on_disk = self.is_on_disk();
        if self.waiting.is_empty() {
            self.discard();
        }
        self.file = None;
        is_on_disk
    }

    /// Removes the file, whatever it holds.
    pub(crate) fn discard(&mut self) {
        match self.file.take() {
            Some(_lock) if self.is_damaged => self.spool.set_aside(&self.path, "has damaged lines"),
            Some(_lock) => drop(fs::remove_file(&self.path)),
            None => {}
        }
        self.waiting.clear();
    }

    fn read(&mut self) {
        let Ok(bytes) = fs::read(&self.path) else {
            self.is_damaged |= self.path.exists();
            return;
        };
        let mut take = |line: RawLine<'_>| match line {
            RawLine::Whole(bytes) if bytes.trim_ascii().is_empty() => {}
            RawLine::Whole(bytes) => match serde_json::from_str(&text_of(bytes)) {
                Ok(line) => self.apply(line),
                Err(_) => self.is_damaged = true,
            },
            RawLine::TooLong => self.is_damaged = true,
        };
        let mut lines = Lines::default();
        lines.push(&bytes, &mut take);
        lines.finish(take);
    }

    fn apply(&mut self, line: Line) {
        match line {
            Line::Report(report) => {
                self.last_number = self.last_number.max(report.number);
                self.is_closed |= report.state().is_some_and(State::is_closed);
                self.waiting.insert(report.number, report);
            }
            Line::Settled(number) => {
                self.last_number = self.last_number.max(number);
                self.waiting.remove(&number);
            }
            Line::Will(will) => self.will = Some(will),
        }
    }

    fn add(&mut self, line: Line) {
        // The first line feed ends any line that a crash has cut short.
        self.unwritten += &format!("\n{}\n", json!(line));
        self.apply(line);
        self.write();
    }

    fn write(&mut self) {
        let Some(mut file) = self.file.as_ref() else { return };
        let written = file.metadata().and_then(|before| {
            file.write_all(self.unwritten.as_bytes()).inspect_err(|_| drop(file.set_len(before.len())))
        });
        match written {
            Ok(()) => self.unwritten.clear(),
            Err(cause) => self.note_failure(&cause),
        }
    }

    fn inode(&self) -> Option<u64> {
        Some(self.file.as_ref()?.metadata().ok()?.ino())
    }

    fn note_failure(&self, cause: &io::Error) {
        let folder = self.spool.folder.display();
        notice::warn(format_args!("cannot write to the spool in {folder}, so reports wait in memory: {cause}"));
    }
}
