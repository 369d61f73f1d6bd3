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
const NEW_FILE_TOLERANCE: Duration = Duration::from_secs(600);

/// The part of the agent's files that one run has written.
#[derive(Debug)]
pub(super) struct Window {
    /// The run's start by the present clock, which may have been set back since.
    start: Timestamp,
    /// The moment at which the watch began, by a clock that is never set back.
    began: Instant,
    /// The beginning of the first turn after the run's death.
    end: Timestamp,
    /// See [`Launch::last_alive_at`].
    last_alive_at: Option<Timestamp>,
    /// Whether a turn has begun within the window.
    has_turn: bool,
    /// Whether the run resumes or forks a session.
    is_resuming: bool,
    /// The home whose files were measured at the start.
    measured_home: Option<PathBuf>,
    /// The length of each file that existed at the start.
    past_lengths: HashMap<PathBuf, u64>,
    /// The stems of those files, which stay the same when a file is archived or compressed.
    past_stems: HashSet<String>,
    /// The last time in each file's events. It stands in for an event that has none.
    last_times: HashMap<PathBuf, Timestamp>,
}

impl Window {
    pub(super) fn new(launch: &Launch, is_resuming: bool) -> Self {
        Self {
            start: launch.started_at,
            began: Instant::now(),
            end: Timestamp::MAX,
            last_alive_at: launch.last_alive_at,
            has_turn: false,
            is_resuming,
            measured_home: None,
            past_lengths: HashMap::new(),
            past_stems: HashSet::new(),
            last_times: HashMap::new(),
        }
    }

    pub(super) fn start(&self) -> Timestamp {
        self.start
    }

    /// Notes the files that exist in `home`, and their lengths.
    pub(super) fn measure(&mut self, agent: &dyn Agent, home: PathBuf) {
        for folder in agent.spec().folders_in(&home) {
            for file in agent.files_in(&folder).into_iter().flatten() {
                self.past_stems.insert(stem(&file.path));
                self.past_lengths.insert(file.path, file.end);
            }
        }
        self.measured_home = Some(home);
    }

    /// Moves the start back if the clock has been set back.
    pub(super) fn note_time(&mut self, now: Timestamp) {
        let start_by_present_clock = earlier_by(now, self.began.elapsed());
        if self.start.since(start_by_present_clock) > Duration::from_secs(1) {
            self.start = start_by_present_clock;
        }
    }

    /// The length that `file` had at the run's start, or 0 if it was not measured.
    pub(super) fn past_length(&self, file: &Path) -> u64 {
        self.past_lengths.get(file).copied().unwrap_or(0)
    }

    /// Notes an event that lies beyond the file's [past length](Self::past_length), and returns whether it is the
    /// run's.
    pub(super) fn admit(&mut self, file: &Path, event: &Event) -> bool {
        if let Some(at) = event.time() {
            self.last_times.insert(file.to_owned(), at);
        }
        let Some(&at) = self.last_times.get(file) else {
            // No line has had a time yet. Only in a file that was there before the run does the position tell enough.
            return self.past_length(file) > 0;
        };
        if at < self.earliest_time_in(file) || event.is_copy() {
            return false;
        }

        if matches!(event, Event::TurnStart(_)) {
            // A turn that begins after the run's death is another run's, unless the run has had no turn.
            if self.has_turn && self.last_alive_at.is_some_and(|last_alive_at| at > last_alive_at) {
                self.end = self.end.min(at);
            }
            self.has_turn = true;
        }
        at < self.end
    }

    /// The earliest time that an event of the run can have in `file`.
    fn earliest_time_in(&self, file: &Path) -> Timestamp {
        // In a measured file the position decides, so any time will do.
        if self.past_lengths.contains_key(file) {
            return Timestamp::MIN;
        }
        let is_in_measured_home = self.measured_home.as_ref().is_some_and(|home| file.starts_with(home));
        // A file that is really new, and no fork's, is the run's even if its clock is a little behind.
        if is_in_measured_home && !self.is_resuming && !self.past_stems.contains(&stem(file)) {
            return earlier_by(self.start, NEW_FILE_TOLERANCE);
        }
        self.start
    }
}

fn earlier_by(time: Timestamp, duration: Duration) -> Timestamp {
    let millis = duration.as_millis().try_into().unwrap_or(i64::MAX);
    Timestamp::from_unix_millis(time.unix_millis().saturating_sub(millis))
}
