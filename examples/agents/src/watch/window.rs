//! Telling what a run adds to its sessions from what they held before.
//!
//! In a file that was there at the start, the run's lines are those beyond its length then, whatever a clock says. A
//! new file is all the run's, unless it begins with older lines that nothing marks as copies. Only for those, and where
//! the lengths are unknown, does the time on a line decide.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use loupe_runs::value::Timestamp;

use crate::{Agent, Event, Launch, files::stem};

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
    /// The home whose files were measured at the start.
    measured_home: Option<PathBuf>,
    /// Each file that was there, with its length.
    lengths: HashMap<PathBuf, u64>,
    /// Their names, which stay when a file is archived or compressed.
    names: HashSet<String>,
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
            measured_home: None,
            lengths: HashMap::new(),
            names: HashSet::new(),
            times: HashMap::new(),
        }
    }

    pub(super) fn start(&self) -> Timestamp {
        self.start
    }

    pub(super) fn measure(&mut self, agent: &dyn Agent, home: PathBuf) {
        for folder in agent.spec().folders_in(&home) {
            for file in agent.files_in(&folder).into_iter().flatten() {
                self.names.insert(stem(&file.path));
                self.lengths.insert(file.path, file.end);
            }
        }
        self.measured_home = Some(home);
    }

    /// Follows a clock that was set back.
    pub(super) fn note_time(&mut self, now: Timestamp) {
        let by_now = Timestamp::from_unix_millis(now.unix_millis().saturating_sub(millis(self.began.elapsed())));
        if self.start.since(by_now) > Duration::from_secs(1) {
            self.start = by_now;
        }
    }

    pub(super) fn past_length(&self, file: &Path) -> u64 {
        self.lengths.get(file).copied().unwrap_or(0)
    }

    /// For an event beyond the file's [past length](Self::past_length).
    pub(super) fn holds(&mut self, file: &Path, event: &Event) -> bool {
        if let Some(at) = event.time().filter(|&at| at > Timestamp::MIN) {
            self.times.insert(file.to_owned(), at);
        }
        let Some(&at) = self.times.get(file) else { return self.past_length(file) > 0 };
        let is_in_measured_home = self.measured_home.as_ref().is_some_and(|home| file.starts_with(home));
        let earliest = if self.lengths.contains_key(file) {
            Timestamp::MIN
        } else if is_in_measured_home && !self.goes_on && !self.names.contains(&stem(file)) {
            Timestamp::from_unix_millis(self.start.unix_millis().saturating_sub(millis(SLACK)))
        } else {
            self.start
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

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
