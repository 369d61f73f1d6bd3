//! Telling what a run adds to its sessions from what they held before.
//!
//! In a file that was there at the start, the run's lines are those beyond its length then, whatever a clock says. A
//! new file is all the run's, unless it begins with older lines that nothing marks as copies. Only for those, and where
//! the lengths are unknown, does the time on a line decide.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use loupe_runs::value::Timestamp;

use crate::{Event, Launch, session_files};

/// How much older than the run a line of a new file may be, where no resume or fork was asked for.
const SLACK: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(super) struct Window {
    /// The run's start, as the clock would read it that may have been set back since.
    start: Timestamp,
    began: Instant,
    /// The beginning of the first turn after the run's death.
    end: Timestamp,
    last_alive_at: Option<Timestamp>,
    has_turn: bool,
    goes_on: bool,
    /// The folders whose files were measured at the start.
    folders: Vec<PathBuf>,
    /// By its name, each file that was there with its length.
    lengths: HashMap<String, (PathBuf, u64)>,
    /// The last time that each file has named.
    times: HashMap<PathBuf, Timestamp>,
}

impl Window {
    pub(super) fn new(launch: &Launch, goes_on: bool) -> Self {
        Self {
            start: launch.started_at,
            began: Instant::now(),
            end: Timestamp::MAX,
            last_alive_at: launch.last_alive_at,
            has_turn: false,
            goes_on,
            folders: Vec::new(),
            lengths: HashMap::new(),
            times: HashMap::new(),
        }
    }

    pub(super) fn start(&self) -> Timestamp {
        self.start
    }

    pub(super) fn measure(&mut self, folders: Vec<PathBuf>) {
        for file in folders.iter().flat_map(|folder| session_files(folder).flatten()) {
            if let Ok(about) = file.metadata() {
                self.lengths.insert(name_of(&file), (file, about.len()));
            }
        }
        self.folders = folders;
    }

    /// Follows a clock that was set back.
    pub(super) fn note_time(&mut self, now: Timestamp) {
        let by_now = Timestamp::from_unix_millis(now.unix_millis().saturating_sub(millis(self.began.elapsed())));
        if self.start.since(by_now) > Duration::from_secs(1) {
            self.start = by_now;
        }
    }

    pub(super) fn past_length(&self, file: &Path) -> u64 {
        self.lengths.get(&name_of(file)).filter(|(path, _)| path == file).map_or(0, |&(_, length)| length)
    }

    /// For an event beyond the file's [past length](Self::past_length).
    pub(super) fn holds(&mut self, file: &Path, event: &Event) -> bool {
        if let Some(at) = event.time().filter(|&at| at > Timestamp::MIN) {
            self.times.insert(file.to_owned(), at);
        }
        let Some(&at) = self.times.get(file) else { return self.past_length(file) > 0 };
        let earliest = match self.lengths.get(&name_of(file)) {
            Some((path, _)) if path == file => Timestamp::MIN,
            None if !self.goes_on && self.folders.iter().any(|folder| file.starts_with(folder)) => {
                Timestamp::from_unix_millis(self.start.unix_millis().saturating_sub(millis(SLACK)))
            }
            _ => self.start,
        };
        let is_copy = match event {
            Event::TurnStart(start) => start.is_copy,
            Event::Request(request) => request.is_copy,
            _ => false,
        };
        if at < earliest || is_copy {
            return false;
        }
        // A turn that begins after the run's death is another run's, unless the run has had none.
        if matches!(event, Event::TurnStart(_))
            && std::mem::replace(&mut self.has_turn, true)
            && self.last_alive_at.is_some_and(|last| at > last)
        {
            self.end = self.end.min(at);
        }
        at < self.end
    }
}

/// It stays when a file is archived or compressed.
fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(".zst").to_owned()
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
