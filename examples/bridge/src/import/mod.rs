//! Recording the sessions that agents have left on this machine.
//!
//! All turns of a session that has changed are sent again where they differ, since the totals at its end correct the
//! turns before them. The server keeps the best import of each turn, so nothing here has to be exactly once.

pub(crate) mod batches;
mod changes;
pub(crate) mod follower;
mod history;
pub(crate) mod live;
mod memory;
mod reading;
pub(crate) mod report;
mod survey;
mod tally;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    path::PathBuf,
    time::Duration,
};

use batches::Batch;
use futures_util::{StreamExt, TryStreamExt, stream};
pub(crate) use history::LocalHistory;
use indicatif::ProgressBar;
use live::{Live, OpenTurn};
use loupe_runs::{
    record::Extent,
    report::ImportBatch,
    value::{RunKey, Timestamp},
};
pub(crate) use memory::Memory;
use reading::{Quiet, Read, Reading};
use report::{Names, Reporter};
pub(crate) use survey::Source;
use survey::{Session, digest};
pub(crate) use tally::Tally;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::{
    agents::{History, READER_VERSION, SessionReader, Turn, key_of_turn},
    client::{
        Failure,
        courier::{Courier, wait_after},
    },
    notice, now,
    prices::Prices,
    setting::Setting,
    state::StateDir,
};

/// A turn that has not ended, in a session that has been silent for this long, was killed.
const SILENCE: Duration = Duration::from_secs(30 * 60);
/// An answer that nothing has followed for this long was the last of its turn, for an agent that does not say so.
const PAUSE: Duration = Duration::from_secs(120);
/// A rate limit passes within a minute.
const PATIENCE: Duration = Duration::from_secs(130);

/// Sessions are read on other threads while those before them are sent: so many at most, with so many bytes of files.
const SESSIONS_AHEAD: usize = 128;
const BYTES_AHEAD: u64 = 48 << 20;

/// What to import.
pub(crate) struct Scope {
    pub(crate) sources: Vec<Source>,
    pub(crate) since: Timestamp,
    /// If there are any, only the turns that have worked in or below one of these folders.
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) has_titles: bool,
    /// Whether to wait out an outage of any length.
    pub(crate) follows: bool,
    /// Whether a turn that is under way is sent as an open run.
    pub(crate) has_open_turns: bool,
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
    /// The turns that this machine has imported into the server's other projects.
    elsewhere: HashSet<RunKey>,
    state: &'a StateDir,
    /// The sessions that this process has read and not remembered, each as it was then.
    left_open: HashSet<Uuid>,
    /// The sessions that may still grow, so that only their new bytes are read.
    growing: HashMap<Uuid, SessionReader>,
    prices: &'a Prices,
    unsent: Vec<Batch>,
    /// The turns that a follower sees under way.
    open: HashMap<RunKey, OpenTurn>,
    live: Live,
    /// The keys of runs that were none, which the server has not been told of.
    withdrawn: Vec<RunKey>,
    /// The sessions, with their files' stamps, that are done once `unsent` is sent.
    unconfirmed: Vec<(Uuid, Vec<Uuid>)>,
    pub(crate) tally: Tally,
}

impl<'a> Import<'a> {
    pub(crate) fn courier(&self) -> Option<&'a Courier> {
        self.courier
    }

    /// Whether time alone can give a pass something to do: a turn under way needs signs of life, and ends by silence.
    pub(crate) fn has_open_work(&self) -> bool {
        !self.left_open.is_empty() || !self.open.is_empty()
    }

    /// The id of the store that it has sent to.
    pub(crate) fn store(&self) -> Option<Uuid> {
        self.memory.store
    }

    pub(crate) fn new(
        scope: &'a Scope,
        setting: &'a Setting,
        courier: Option<&'a Courier>,
        memory: Memory,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            scope,
            courier,
            reporter: Reporter::new(setting, Names::of_an_import(setting, scope.has_titles)?),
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
            elsewhere: HashSet::new(),
            open: HashMap::new(),
            live: Live::default(),
        })
    }

    /// Imports what has changed, and shows on `bar` how many of its bytes are read.
    pub(crate) async fn pass(&mut self, bar: &ProgressBar) -> anyhow::Result<()> {
        let mut sessions = survey::sessions(&self.scope.sources, &self.memory, &mut self.tally.unreadable_files);
        self.memory.keep_only(&sessions.iter().flat_map(|session| session.stamps.iter().copied()).collect());
        sessions.retain(|session| session.written_at >= self.scope.since);
        let recent: HashSet<_> =
            sessions.iter().filter(|session| !is_silent(session)).map(|session| session.id).collect();
        self.growing.retain(|id, _| recent.contains(id));
        let (found, left_open) = (sessions.len(), std::mem::take(&mut self.left_open));
        sessions.retain(|session| session.stamps.iter().any(|&stamp| self.memory.session_of(stamp).is_none()));
        self.tally.unchanged_sessions = found - sessions.len();
        self.tally.sessions_read += sessions.len();
        if let Some(courier) = self.courier.filter(|_| !sessions.is_empty() && !self.scope.is_anew) {
            self.wrapped = self.state.wrapped_turns(courier.client.address());
            if self.tally.runs() == 0 {
                self.elsewhere =
                    self.state.turns_in_other_projects(courier.client.address(), courier.project_id().await?);
            }
        }
        bar.set_length(sessions.iter().map(|session| session.bytes).sum());

        let mut ahead = VecDeque::new();
        for session in sessions {
            let is_silent = is_silent(&session);
            // An import that sends no open runs would leave the turn out. The next corrects it, should it go on.
            let is_paused = !self.scope.has_open_turns || now().since(session.written_at) > PAUSE;
            let state = digest(&[format!("{:?} {is_silent} {is_paused}", session.stamps).as_bytes()]);
            if left_open.contains(&state) {
                self.left_open.insert(state);
                continue;
            }
            let reader = self.growing.remove(&session.id);
            let may_grow = self.scope.follows && !is_silent;
            ahead.push_back((
                state,
                Reading::start(session, reader, self.prices.clone(), Quiet { is_paused, is_silent, may_grow })?,
            ));
            while (ahead.len() > SESSIONS_AHEAD
                || ahead.iter().map(|(_, it)| it.session.bytes).sum::<u64>() > BYTES_AHEAD)
                && let Some((state, reading)) = ahead.pop_front()
            {
                self.finish(reading, state, bar).await?;
            }
        }
        for (state, reading) in ahead {
            self.finish(reading, state, bar).await?;
        }
        self.send().await?;
        if let Some(courier) = self.courier {
            self.live.tell(courier, &self.open).await;
        }
        Ok(())
    }

    /// Takes a session once it is read, and sends what has piled up. `state` stands for its files as they were.
    async fn finish(&mut self, reading: Reading<'_>, state: Uuid, bar: &ProgressBar) -> anyhow::Result<()> {
        let Reading { session, is_silent, work } = reading;
        let Read { history, growing, warnings, skipped_lines, unreadable_files } = work.await?;
        self.tally.skipped_lines += skipped_lines;
        self.tally.unreadable_files += unreadable_files;
        for warning in warnings {
            bar.suspend(|| notice::warn(warning));
        }
        if let Some(reader) = growing {
            self.growing.insert(session.id, reader);
        }
        if let Some(history) = history
            && self.take(session.source.agent.spec().harness, history, is_silent)?
        {
            self.unconfirmed.push((session.id, session.stamps));
        } else {
            self.left_open.insert(state);
        }
        if self.unsent.len() > self.batches_at_once() || self.withdrawn.len() >= ImportBatch::MAX {
            self.send().await?;
        }
        bar.inc(session.bytes);
        Ok(())
    }

    /// Returns whether every turn is over.
    fn take(&mut self, harness: &str, history: History, is_silent: bool) -> anyhow::Result<bool> {
        for id in &history.not_turns {
            let key = key_of_turn(harness, id);
            self.tally.withdraw(key);
            self.open.remove(&key);
            self.withdrawn.push(key);
        }
        let mut is_over = true;
        for turn in history.turns.iter().filter(|turn| self.scope.has_folder_of(turn)) {
            let key = key_of_turn(harness, &turn.id);
            let recorded_by = self.recorded_by(key);
            self.open.remove(&key);
            if !turn.has_ended && !is_silent {
                self.tally.under_way += 1;
                is_over = false;
                if self.scope.has_open_turns && recorded_by.is_none() && turn.extent != Extent::Copy {
                    self.open.insert(key, self.reporter.open_turn(harness, turn)?);
                }
            } else if turn.ended_at >= self.scope.since {
                let run = self.reporter.report(harness, turn)?;
                match (self.tally.add(&run), recorded_by) {
                    (true, Some(result)) => *self.tally.results.entry(result.to_owned()).or_default() += 1,
                    (true, None) => batches::add(&mut self.unsent, run, turn.extent),
                    (false, _) => {}
                }
            }
        }
        Ok(is_over)
    }

    /// The result that a turn counts under, if it is not to be sent.
    fn recorded_by(&self, key: RunKey) -> Option<&'static str> {
        if self.wrapped.contains(&key) {
            Some("covered")
        } else if self.elsewhere.contains(&key) {
            Some("elsewhere")
        } else {
            None
        }
    }

    /// A local store takes one batch to its disk while it decides on the next. A server is shared with others.
    fn batches_at_once(&self) -> usize {
        if self.courier.is_some_and(|courier| courier.client.local_store().is_some()) { 4 } else { 1 }
    }

    async fn send(&mut self) -> anyhow::Result<()> {
        let mut batches = std::mem::take(&mut self.unsent).into_iter();
        let withdrawn = std::mem::take(&mut self.withdrawn);
        let mut withdrawn = withdrawn.chunks(ImportBatch::MAX);
        let mut sendings = Vec::new();
        while let Some(courier) = self.courier
            && batches.len() + withdrawn.len() > 0
        {
            let batch = batches.next().unwrap_or_default();
            sendings.push(self.send_batch(courier, batch, withdrawn.next().unwrap_or_default()));
        }
        let results: Vec<Vec<String>> = stream::iter(sendings).buffered(self.batches_at_once()).try_collect().await?;
        let mut is_all_taken = true;
        for result in results.into_iter().flatten() {
            is_all_taken &= result != "refused";
            *self.tally.results.entry(result).or_default() += 1;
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

    /// Returns the server's result for each run.
    async fn send_batch(&self, courier: &Courier, batch: Batch, withdrawn: &[RunKey]) -> anyhow::Result<Vec<String>> {
        let Courier { client, project, .. } = courier;
        let keys: Vec<_> = batch.runs.iter().map(|run| run.key()).collect();
        let body = ImportBatch::new(batch.runs).withdrawing(READER_VERSION, withdrawn.iter().copied());
        let mut results = Vec::new();
        let mut stored = Vec::new();
        for (key, answer) in keys.into_iter().zip(self.deliver(|| client.import(project, &body)).await?) {
            match answer.result.as_str() {
                "refused" => notice::warn(format_args!("the server refuses a run: {}", answer.violations)),
                "covered" => {}
                _ => stored.push(key),
            }
            results.push(answer.result);
        }
        if client.local_store().is_none() {
            self.state.note_imported_turns(client.address(), courier.project_id().await?, &stored);
        }

        for details in batch.details.iter().filter(|details| stored.contains(&details.key)) {
            let sent = async {
                for body in details.request_batches() {
                    self.deliver(|| client.report_requests(project, details.key, &body)).await?;
                }
                for body in details.call_batches() {
                    self.deliver(|| client.report_tool_calls(project, details.key, &body)).await?;
                }
                Ok::<_, Failure>(())
            };
            match sent.await {
                // The sweep has taken it.
                Err(failure) if failure.is("run_not_found") => {}
                sent => sent?,
            }
        }
        Ok(results)
    }

    async fn deliver<T, F: Future<Output = Result<T, Failure>>>(&self, send: impl Fn() -> F) -> Result<T, Failure> {
        let (began, mut failures) = (Instant::now(), 0);
        loop {
            match send().await {
                Err(failure) if failure.is_passing() && (self.scope.follows || began.elapsed() < PATIENCE) => {
                    notice::warn(format_args!("trying again, since {failure}"));
                    failures += 1;
                    sleep(wait_after(&failure, failures)).await;
                }
                answer => return answer,
            }
        }
    }
}

impl Scope {
    pub(crate) fn homes_in_words(&self) -> String {
        let homes: Vec<_> = self.sources.iter().map(|source| source.home.display().to_string()).collect();
        homes.join(", ")
    }

    fn has_folder_of(&self, turn: &Turn) -> bool {
        let is_within = |chosen: &PathBuf| turn.folder.as_ref().is_some_and(|folder| folder.starts_with(chosen));
        self.folders.is_empty() || self.folders.iter().any(is_within)
    }
}

fn is_silent(session: &Session<'_>) -> bool {
    now().since(session.written_at) > SILENCE
}
