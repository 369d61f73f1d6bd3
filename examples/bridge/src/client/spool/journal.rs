//! The journal of one run: its reports, and which of them are delivered.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::SystemTime,
};

use loupe_runs::value::{RunId, RunKey, State, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Spool;
use crate::{
    agents::{Line, Lines, text_of},
    client::Route,
    files::create_private_folder,
    notice,
};

/// Where a run's reports go. What was not known when it ran is filled in by the wrapper that delivers them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Destination {
    pub(crate) url: Option<String>,
    pub(crate) project: Option<String>,
}

/// One spooled request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Report {
    /// Its place in the journal, from 1.
    pub(crate) number: u32,
    pub(crate) to: Destination,
    pub(crate) route: Route,
    pub(crate) body: Value,
}

impl Report {
    /// The state that it reports, if it is a report of a state.
    pub(crate) fn state(&self) -> Option<State> {
        if self.route != Route::State {
            return None;
        }
        self.body["state"].as_str()?.parse().ok()
    }
}

/// What another wrapper needs to close the run, should the run's own wrapper be killed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RecoveryNote {
    pub(crate) to: Destination,
    /// The journal's inode, which tells it from a copy.
    inode: u64,
    /// The run's metadata.
    pub(crate) run: Value,
}

/// One line of a journal's file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Entry {
    Report(Report),
    /// The report with this number needs no more sending.
    Settled(u32),
    #[serde(rename = "will")]
    RecoveryNote(RecoveryNote),
}

/// One run's reports.
pub(crate) struct Journal {
    pub(crate) key: RunKey,
    /// The server's id of the run, once this process has delivered a state.
    pub(crate) run_id: Option<RunId>,
    /// Whether some of the file could not be read.
    pub(crate) is_damaged: bool,
    spool: Spool,
    path: PathBuf,
    /// The locked file, while this process owns it.
    file: Option<File>,
    /// The lines that the disk has refused so far.
    unwritten: String,
    /// The reports that are not settled, by their numbers.
    pending: BTreeMap<u32, Report>,
    last_number: u32,
    recovery_note: Option<RecoveryNote>,
    /// Whether one of the reports closes the run.
    is_closed: bool,
}

impl Journal {
    /// An empty journal, with no file yet.
    pub(super) fn new(spool: &Spool, key: RunKey) -> Self {
        Self {
            key,
            run_id: None,
            is_damaged: false,
            spool: spool.clone(),
            path: spool.path_of(key),
            file: None,
            unwritten: String::new(),
            pending: BTreeMap::new(),
            last_number: 0,
            recovery_note: None,
            is_closed: false,
        }
    }

    /// Reads the journal of a run from its file.
    pub(super) fn load(spool: &Spool, key: RunKey) -> Self {
        let mut journal = Self::new(spool, key);
        match fs::read(&journal.path) {
            Ok(bytes) => {
                let mut lines = Lines::default();
                lines.push(&bytes, |line| journal.replay(line));
                lines.finish(|line| journal.replay(line));
            }
            Err(_) => journal.is_damaged = journal.path.exists(),
        }
        journal
    }

    /// Gives the journal its file, which the caller has locked.
    pub(super) fn attach(&mut self, file: File) {
        self.file = Some(file);
    }

    /// Adds a report. Unless it is a piece of a log, it is on disk when this returns, if the disk takes it.
    pub(crate) fn enqueue(&mut self, to: &Destination, route: Route, body: &impl Serialize) {
        let number = self.last_number.saturating_add(1);
        self.append(Entry::Report(Report { number, to: to.clone(), route, body: json!(body) }));

        // A log comes every few seconds, and is not worth a wait for the disk each time.
        if route != Route::Output
            && let Some(file) = &self.file
            && let Err(cause) = file.sync_data()
        {
            self.spool.warn_of_failed_write(&cause);
        }
    }

    /// Adds a recovery note, which replaces any earlier one.
    pub(crate) fn write_recovery_note(&mut self, to: &Destination, run: Value) {
        self.append(Entry::RecoveryNote(RecoveryNote { to: to.clone(), inode: self.inode().unwrap_or(0), run }));
    }

    /// The latest recovery note, unless the run has its closing report.
    pub(crate) fn recovery_note(&self) -> Option<RecoveryNote> {
        if self.is_closed { None } else { self.recovery_note.clone() }
    }

    /// Whether this is the very file that `note` was written to, and not a copy of it.
    pub(crate) fn is_original(&self, note: &RecoveryNote) -> bool {
        self.inode() == Some(note.inode)
    }

    /// Sets the file's time of modification, to note that the run is alive.
    pub(crate) fn touch(&self) {
        if let Some(file) = &self.file {
            file.set_modified(SystemTime::now()).ok();
        }
    }

    pub(crate) fn touched_at(&self) -> Option<Timestamp> {
        let metadata = self.file.as_ref()?.metadata().ok()?;
        Some(metadata.modified().ok()?.into())
    }

    /// The oldest report that is not settled.
    pub(crate) fn next_pending(&self) -> Option<&Report> {
        self.pending.values().next()
    }

    pub(crate) fn pending_count(&self) -> usize {
        self.pending.len()
    }

    /// Whether any report was ever added.
    pub(crate) fn has_had_reports(&self) -> bool {
        self.last_number > 0
    }

    /// Whether the file holds every line.
    pub(crate) fn is_on_disk(&self) -> bool {
        self.file.is_some() && self.unwritten.is_empty()
    }

    /// Notes that a report needs no more sending. Should this line be lost, the report is sent twice, which does no
    /// harm.
    pub(crate) fn settle(&mut self, number: u32, run_id: Option<RunId>) {
        self.run_id = run_id.or(self.run_id);
        self.append(Entry::Settled(number));
    }

    /// Moves a report that the server will never take to a file of its own.
    pub(crate) fn reject(&mut self, report: &Report, why: &str) -> io::Result<()> {
        let path = self.spool.rejected_folder.join(format!("{}-{}.json", self.key, report.number));
        let text = format!("{:#}\n", json!({ "run": self.key, "refused": why, "report": report }));
        create_private_folder(&self.spool.rejected_folder)?;
        fs::write(&path, text)?;
        notice::warn(format_args!("a report is set aside as {}, since {why}", path.display()));
        self.settle(report.number, None);
        Ok(())
    }

    /// Gives up the lock, and removes the file if no report is pending. Returns whether every line has reached the
    /// file.
    pub(crate) fn release(&mut self) -> bool {
        self.write_unwritten();
        let is_on_disk = self.is_on_disk();
        if self.pending.is_empty() {
            self.discard();
        }
        self.file = None;
        is_on_disk
    }

    /// Removes the file, whatever it holds. A damaged one is set aside.
    pub(crate) fn discard(&mut self) {
        // The lock is kept until the file has lost its name.
        if let Some(_lock) = self.file.take() {
            if self.is_damaged {
                self.spool.set_aside(&self.path, "has damaged lines");
            } else {
                fs::remove_file(&self.path).ok();
            }
        }
        self.pending.clear();
    }

    /// Applies a line that was read from the file.
    fn replay(&mut self, line: Line<'_>) {
        match line {
            Line::Whole(bytes) if bytes.trim_ascii().is_empty() => {}
            Line::Whole(bytes) => match serde_json::from_str(&text_of(bytes)) {
                Ok(entry) => self.apply(entry),
                Err(_) => self.is_damaged = true,
            },
            Line::TooLong => self.is_damaged = true,
        }
    }

    fn append(&mut self, entry: Entry) {
        // The first line feed ends any line that a crash has cut short.
        self.unwritten += &format!("\n{}\n", json!(entry));
        self.apply(entry);
        self.write_unwritten();
    }

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Report(report) => {
                self.last_number = self.last_number.max(report.number);
                self.is_closed |= report.state().is_some_and(State::is_closed);
                self.pending.insert(report.number, report);
            }
            Entry::Settled(number) => {
                self.last_number = self.last_number.max(number);
                self.pending.remove(&number);
            }
            Entry::RecoveryNote(note) => self.recovery_note = Some(note),
        }
    }

    fn write_unwritten(&mut self) {
        let Some(file) = &self.file else { return };
        match append_all_or_nothing(file, self.unwritten.as_bytes()) {
            Ok(()) => self.unwritten.clear(),
            Err(cause) => self.spool.warn_of_failed_write(&cause),
        }
    }

    fn inode(&self) -> Option<u64> {
        Some(self.file.as_ref()?.metadata().ok()?.ino())
    }
}

/// Appends `bytes`. If that fails, it cuts off the part of them that was written.
fn append_all_or_nothing(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    let length_before = file.metadata()?.len();
    let result = file.write_all(bytes);
    if result.is_err() {
        file.set_len(length_before).ok();
    }
    result
}
