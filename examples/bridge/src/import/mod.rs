//! Recording the sessions that agents have left on this machine.
//!
//! All turns of a session that has changed are sent again where they differ, since the totals at its end correct the
//! turns before them. The server keeps the best import of each turn, so nothing here has to be exactly once.

mod memory;
mod report;
mod survey;
mod tally;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use indicatif::ProgressBar;
use loupe_runs::{
    report::{ImportBatch, ImportedRun},
    value::{RunKey, Timestamp},
};
pub(crate) use memory::Memory;
use report::Reporter;
pub(crate) use survey::Source;
use survey::{Session, digest};
pub(crate) use tally::Tally;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::{
    agents::{History, READER_VERSION, SessionReader, key_of_turn},
    client::{
        ImportResult,
        courier::{Courier, wait_after},
    },
    notice::{self, counted},
    now,
    prices::Prices,
    setting::Setting,
    state::StateDir,
};

/// As JSON they stay below the megabyte that proxies let through by default.
const RUNS_IN_A_BATCH: usize = 250;
/// A turn that has not ended, in a session that has been silent for this long, was killed.
const SILENCE: Duration = Duration::from_secs(30 * 60);
/// A rate limit passes within a minute.
const PATIENCE: Duration = Duration::from_secs(130);

/// What to import.
pub(crate) struct Scope {
    pub(crate) sources: Vec<Source>,
    pub(crate) since: Timestamp,
    pub(crate) has_titles: bool,
    /// Whether to wait out an outage of any length.
    pub(crate) follows: bool,
    /// Whether the server may have lost what this machine has sent it.
    pub(crate) is_anew: bool,
}

pub(crate) struct Import<'a> {
    scope: &'a Scope,
    /// `None` in a dry run.
    courier: Option<&'a Courier>,
    reporter: Reporter<'a>,
    memory: Memory,
    /// The turns that this machine's wrappers have recorded on the server, in whichever project.
    wrapped: HashSet<RunKey>,
    state: &'a StateDir,
    /// The sessions that this process has read and not remembered, each as it was then.
    left_open: HashSet<Uuid>,
    /// The sessions that may still grow, so that only their new bytes are read.
    growing: HashMap<Uuid, SessionReader>,
    prices: &'a Prices,
    unsent: Vec<ImportedRun>,
    /// The keys of runs that were none, which the server has not been told of.
    withdrawn: Vec<RunKey>,
    /// The sessions, with their files' stamps, that are done once `unsent` is sent.
    unconfirmed: Vec<(Uuid, Vec<Uuid>)>,
    pub(crate) tally: Tally,
}

impl<'a> Import<'a> {
    pub(crate) fn new(scope: &'a Scope, setting: &'a Setting, courier: Option<&'a Courier>, memory: Memory) -> Self {
        Self {
            scope,
            courier,
            reporter: Reporter::new(setting, scope.has_titles),
            memory,
            wrapped: HashSet::new(),
            state: &setting.state,
            left_open: HashSet::new(),
            growing: HashMap::new(),
            prices: &setting.prices,
            unsent: Vec::new(),
            withdrawn: Vec::new(),
            unconfirmed: Vec::new(),
            tally: Tally::default(),
        }
    }

    /// Imports what has changed, and shows on `bar` how many of its bytes are read.
    pub(crate) async fn pass(&mut self, bar: &ProgressBar) -> anyhow::Result<()> {
        let mut sessions = survey::sessions(&self.scope.sources, &self.memory);
        self.memory.keep_only(&sessions.iter().flat_map(|session| session.stamps.iter().copied()).collect());
        sessions.retain(|session| session.written_at >= self.scope.since);
        let recent: HashSet<_> =
            sessions.iter().filter(|session| !is_silent(session)).map(|session| session.id).collect();
        self.growing.retain(|id, _| recent.contains(id));
        let (found, left_open) = (sessions.len(), std::mem::take(&mut self.left_open));
        sessions.retain(|session| session.stamps.iter().any(|&stamp| self.memory.session_of(stamp).is_none()));
        self.tally.unchanged_sessions = found - sessions.len();
        if let Some(courier) = self.courier.filter(|_| !sessions.is_empty() && !self.scope.is_anew) {
            self.wrapped = self.state.wrapped_turns(courier.client.address());
        }
        bar.set_length(sessions.iter().map(|session| session.bytes).sum());

        for session in sessions {
            let is_silent = is_silent(&session);
            let state = digest(&[format!("{:?} {is_silent}", session.stamps).as_bytes()]);
            if !left_open.contains(&state) && self.read(&session, is_silent, bar)? {
                self.unconfirmed.push((session.id, session.stamps));
            } else {
                self.left_open.insert(state);
            }
            if self.unsent.len().max(self.withdrawn.len()) >= RUNS_IN_A_BATCH {
                self.send().await?;
            }
            bar.inc(session.bytes);
        }
        self.send().await
    }

    /// Returns whether the session has nothing more to give, as it stands.
    fn read(&mut self, session: &Session<'_>, is_silent: bool, bar: &ProgressBar) -> anyhow::Result<bool> {
        let Source { agent, home } = session.source;
        let mut reader = match self.growing.remove(&session.id) {
            Some(reader) => reader,
            None => SessionReader::new(Arc::clone(agent), home, &agent.session_of(&session.files[0])),
        };
        for file in &session.files {
            reader.add_file(file);
        }
        let may_grow = self.scope.follows && !is_silent;
        if may_grow {
            reader.read();
        } else {
            reader.read_to_the_end();
        }

        let problems = reader.problems();
        self.tally.skipped_lines += problems.skipped.values().map(|(count, _)| count).sum::<usize>();
        self.tally.unreadable_files += problems.unreadable.len();
        for warning in problems.warnings() {
            bar.suspend(|| notice::warn(warning));
        }
        // The totals of a session would put the work in an unreadable file on the wrong turn.
        if !problems.unreadable.is_empty() {
            return Ok(false);
        }
        let history = reader.history(self.prices, is_silent);
        if history.lacking_files > 0 {
            let (files, file) = (counted(history.lacking_files, "file"), session.files[0].display());
            bar.suspend(|| notice::warn(format_args!("a session lacks {files} and may count too little: {file}")));
        }
        if may_grow {
            self.growing.insert(session.id, reader);
        }
        self.take(agent.spec().harness, history, is_silent)
    }

    /// Returns whether every turn is over.
    fn take(&mut self, harness: &str, history: History, is_silent: bool) -> anyhow::Result<bool> {
        for id in &history.not_turns {
            let key = key_of_turn(harness, id);
            self.tally.withdraw(key);
            self.withdrawn.push(key);
        }
        let mut is_over = true;
        for turn in history.turns {
            if !turn.has_ended && !is_silent {
                self.tally.under_way += 1;
                is_over = false;
            } else if turn.ended_at >= self.scope.since {
                let run = self.reporter.report(harness, turn)?;
                match (self.tally.add(&run), self.wrapped.contains(&run.key())) {
                    (true, true) => *self.tally.results.entry("covered".to_owned()).or_default() += 1,
                    (true, false) => self.unsent.push(run),
                    (false, _) => {}
                }
            }
        }
        Ok(is_over)
    }

    async fn send(&mut self) -> anyhow::Result<()> {
        let runs = std::mem::take(&mut self.unsent);
        let withdrawn = std::mem::take(&mut self.withdrawn);
        let (mut runs, mut withdrawn) = (runs.chunks(RUNS_IN_A_BATCH), withdrawn.chunks(ImportBatch::MAX));
        let mut is_all_taken = true;
        while let Some(courier) = self.courier
            && runs.len() + withdrawn.len() > 0
        {
            let batch = ImportBatch::new(runs.next().unwrap_or_default().iter().cloned())
                .withdrawing(READER_VERSION, withdrawn.next().unwrap_or_default().iter().copied());
            for answer in self.deliver(courier, &batch).await? {
                if answer.result == "refused" {
                    is_all_taken = false;
                    notice::warn(format_args!("the server refuses a run: {}", answer.violations));
                }
                *self.tally.results.entry(answer.result).or_default() += 1;
            }
        }
        let confirmed = std::mem::take(&mut self.unconfirmed);
        if is_all_taken {
            for (session, stamps) in confirmed {
                self.memory.note(session, &stamps);
            }
        }
        self.memory.save();
        Ok(())
    }

    async fn deliver(&self, courier: &Courier, batch: &ImportBatch) -> anyhow::Result<Vec<ImportResult>> {
        let (began, mut failures) = (Instant::now(), 0);
        loop {
            match courier.client.import(&courier.project, batch).await {
                Err(failure) if failure.is_passing() && (self.scope.follows || began.elapsed() < PATIENCE) => {
                    notice::warn(format_args!("trying again, since {failure}"));
                    failures += 1;
                    sleep(wait_after(&failure, failures)).await;
                }
                answers => return Ok(answers?),
            }
        }
    }
}

fn is_silent(session: &Session<'_>) -> bool {
    now().since(session.written_at) > SILENCE
}
