//! Recording the sessions that agents have left on this machine.
//!
//! A session that has changed is read whole, since the totals at its end correct the turns before them. The server
//! keeps the most complete import of each turn, so nothing here has to be exactly once.

mod memory;
mod report;
mod survey;
mod tally;

use std::{collections::HashSet, time::Duration};

use indicatif::ProgressBar;
use loupe_runs::{
    answer::Imported,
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
    agents::Archive,
    client::courier::{Courier, wait_after},
    notice::{self, counted},
    now,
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
pub(crate) struct Scope<'a> {
    pub(crate) sources: Vec<Source<'a>>,
    pub(crate) since: Timestamp,
    pub(crate) has_titles: bool,
    /// Whether to wait out an outage of any length.
    pub(crate) follows: bool,
    /// Whether the server may have lost what this machine has sent it.
    pub(crate) is_anew: bool,
}

pub(crate) struct Import<'a> {
    scope: &'a Scope<'a>,
    /// `None` in a dry run.
    courier: Option<&'a Courier>,
    reporter: Reporter<'a>,
    memory: Memory,
    /// The turns that this machine's wrappers have recorded on the server, in whichever project.
    wrapped: HashSet<RunKey>,
    state: &'a StateDir,
    /// The sessions that this process has read and not remembered, each as it was then.
    left_open: HashSet<Uuid>,
    unsent: Vec<ImportedRun>,
    /// The sessions, with their files' stamps, that are done once `unsent` is sent.
    unconfirmed: Vec<(Uuid, Vec<Uuid>)>,
    pub(crate) tally: Tally,
}

impl<'a> Import<'a> {
    pub(crate) fn new(
        scope: &'a Scope<'a>,
        setting: &'a Setting,
        courier: Option<&'a Courier>,
        memory: Memory,
    ) -> Self {
        let (wrapped, left_open, unsent, unconfirmed, tally) = Default::default();
        let reporter = Reporter::new(setting, scope.has_titles);
        Self { scope, courier, reporter, memory, wrapped, state: &setting.state, left_open, unsent, unconfirmed, tally }
    }

    /// Imports what has changed, and shows on `bar` how many of its bytes are read.
    pub(crate) async fn pass(&mut self, bar: &ProgressBar) -> anyhow::Result<()> {
        let mut sessions = survey::sessions(&self.scope.sources, &self.memory);
        self.memory.keep_only(&sessions.iter().flat_map(|session| session.stamps.iter().copied()).collect());
        sessions.retain(|session| session.written_at >= self.scope.since);
        let (found, left_open) = (sessions.len(), std::mem::take(&mut self.left_open));
        sessions.retain(|session| session.stamps.iter().any(|&stamp| self.memory.session_of(stamp).is_none()));
        self.tally.unchanged_sessions = found - sessions.len();
        if let Some(courier) = self.courier.filter(|_| !sessions.is_empty() && !self.scope.is_anew) {
            self.wrapped = self.state.wrapped_turns(courier.client.address());
        }
        bar.set_length(sessions.iter().map(|session| session.bytes).sum());

        for session in sessions {
            let is_silent = now().since(session.written_at) > SILENCE;
            let state = digest(&[format!("{:?} {is_silent}", session.stamps).as_bytes()]);
            if !left_open.contains(&state) && self.read(&session, is_silent, bar)? {
                self.unconfirmed.push((session.id, session.stamps));
            } else {
                self.left_open.insert(state);
            }
            if self.unsent.len() >= RUNS_IN_A_BATCH {
                self.send().await?;
            }
            bar.inc(session.bytes);
        }
        self.send().await
    }

    /// Returns whether the session has nothing more to give, as it stands.
    fn read(&mut self, session: &Session<'_>, is_silent: bool, bar: &ProgressBar) -> anyhow::Result<bool> {
        let (mut archive, mut is_done) = (Archive::default(), true);
        let turns = session.source.history.turns(&session.files, &mut archive);
        // The totals of a session would put the work in a missing file on the wrong turn, where it would stay.
        for turn in turns.into_iter().filter(|_| archive.unreadable.is_empty()) {
            if !turn.has_ended && !is_silent {
                (self.tally.under_way, is_done) = (self.tally.under_way + 1, false);
            } else if turn.ended_at >= self.scope.since {
                let run = self.reporter.report(session.source.harness, turn)?;
                match (self.tally.add(&run), self.wrapped.contains(&run.key())) {
                    (true, true) => *self.tally.results.entry("covered".to_owned()).or_default() += 1,
                    (true, false) => self.unsent.push(run),
                    (false, _) => {}
                }
            }
        }
        for (file, &count) in &archive.skipped {
            self.tally.skipped_lines += count;
            let (lines, file) = (counted(count, "line"), file.display());
            let why = "cut, not JSON, of another shape, or over 4 MiB";
            bar.suspend(|| notice::warn(format_args!("skipped {lines} of {file}: {why}")));
        }
        if let Some(file) = archive.lacking.first() {
            let (files, file) = (counted(archive.lacking.len(), "file"), file.display());
            bar.suspend(|| notice::warn(format_args!("a session lacks {files} and may count too little: {file}")));
        }
        for (file, cause) in &archive.unreadable {
            self.tally.unreadable_files += 1;
            bar.suspend(|| notice::warn(format_args!("cannot read {}: {cause}", file.display())));
        }
        Ok(is_done && archive.unreadable.is_empty())
    }

    async fn send(&mut self) -> anyhow::Result<()> {
        let (runs, mut is_all_taken) = (std::mem::take(&mut self.unsent), true);
        for (courier, runs) in self.courier.iter().flat_map(|to| runs.chunks(RUNS_IN_A_BATCH).map(move |it| (to, it))) {
            for answer in self.deliver(courier, &ImportBatch::new(runs.iter().cloned())).await? {
                let result = match answer {
                    Imported::Created { .. } => "created",
                    Imported::Revised { .. } => "revised",
                    Imported::Covered { .. } => "covered",
                    Imported::Refused { violations } => {
                        is_all_taken = false;
                        notice::warn(format_args!("the server refuses a run: {violations}"));
                        "refused"
                    }
                    _ => "known",
                };
                *self.tally.results.entry(result.to_owned()).or_default() += 1;
            }
        }
        for (session, stamps) in self.unconfirmed.drain(..).filter(|_| is_all_taken) {
            self.memory.note(session, &stamps);
        }
        self.memory.save();
        Ok(())
    }

    async fn deliver(&self, courier: &Courier, batch: &ImportBatch) -> anyhow::Result<Vec<Imported>> {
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
