//! Recording the sessions that agents have left on this machine.
//!
//! A pass finds the sessions that have changed ([`survey`]), reads them on other threads ([`reading`]), and sends their
//! turns in batches ([`sending`]). A [`follower`] makes pass after pass.
//!
//! All turns of a session that has changed are sent again where they differ, since the totals at its end correct the
//! turns before them. The server keeps the best import of each turn, so nothing here has to be exactly once.

mod changes;
pub(crate) mod follower;
mod history;
mod reading;
mod scope;
mod sending;
mod sent_files;
mod survey;
mod tally;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::Duration,
};

pub(crate) use history::LocalHistory;
use indicatif::ProgressBar;
use loupe_runs::{record::Extent, value::RunKey};
use reading::{Quietness, ReadResult, SessionRead};
pub(crate) use scope::Scope;
use sending::Outbox;
pub(crate) use sent_files::SentFiles;
pub(crate) use survey::Source;
use survey::{FoundSession, Survey, hash_parts};
pub(crate) use tally::Tally;
use uuid::Uuid;

use crate::{
    agents::{History, SessionReader, Turn, key_of_turn},
    app::AppContext,
    client::courier::Courier,
    notice, now,
    turns::{
        batches,
        open::{OpenTurn, OpenTurnSender},
        reporter::{TurnNaming, TurnReporter},
    },
};

/// A session that has not been written for this long is silent: a turn of it that has not ended was killed.
const SILENT_AFTER: Duration = Duration::from_secs(30 * 60);
/// A session that has not been written for this long is paused: its last answer was the end of its turn, for an agent
/// that does not say so.
const PAUSED_AFTER: Duration = Duration::from_secs(120);

// Sessions are read on other threads while those before them are sent. These limit how far the reading is ahead.
const MAX_SESSIONS_AHEAD: usize = 128;
const MAX_BYTES_AHEAD: u64 = 48 << 20;

/// An import, with all that it keeps from one pass to the next.
pub(crate) struct Import<'a> {
    pub(crate) tally: Tally,
    scope: &'a Scope,
    app: &'a AppContext,
    /// It is `None` in a dry run.
    courier: Option<&'a Courier>,
    reporter: TurnReporter<'a>,
    sent_files: SentFiles,
    /// The turns that this machine's wrappers have recorded on the server, in whichever project.
    wrapped_turns: HashSet<RunKey>,
    /// The turns that this machine has imported into the server's other projects.
    turns_in_other_projects: HashSet<RunKey>,
    /// The fingerprints of the sessions that were read and are not done with, since a turn was under way or a file
    /// could not be read. Such a session is read again only once its fingerprint changes.
    unfinished_sessions: HashSet<Uuid>,
    /// The readers of the sessions that may still grow, by the sessions' ids, so that only new bytes are read.
    readers: HashMap<Uuid, SessionReader>,
    outbox: Outbox,
    /// The turns that are under way.
    open_turns: HashMap<RunKey, OpenTurn>,
    open_turn_sender: OpenTurnSender,
}

/// A session that another thread is reading.
struct PendingRead<'a> {
    read: SessionRead<'a>,
    /// A digest of the session's files, and of how quiet it was, when the read was started.
    fingerprint: Uuid,
}

impl<'a> Import<'a> {
    pub(crate) fn new(
        scope: &'a Scope,
        app: &'a AppContext,
        courier: Option<&'a Courier>,
        sent_files: SentFiles,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            tally: Tally::default(),
            scope,
            app,
            courier,
            reporter: TurnReporter::new(app, TurnNaming::for_import(app, scope.sends_titles)?),
            sent_files,
            wrapped_turns: HashSet::new(),
            turns_in_other_projects: HashSet::new(),
            unfinished_sessions: HashSet::new(),
            readers: HashMap::new(),
            outbox: Outbox::default(),
            open_turns: HashMap::new(),
            open_turn_sender: OpenTurnSender::default(),
        })
    }

    /// Imports what has changed, and shows on `bar` how many of its bytes are read.
    pub(crate) async fn pass(&mut self, bar: &ProgressBar) -> anyhow::Result<()> {
        let sessions = self.find_changed_sessions();
        let unfinished_before = std::mem::take(&mut self.unfinished_sessions);
        if !sessions.is_empty() {
            self.load_recorded_turns().await?;
        }
        bar.set_length(sessions.iter().map(|session| session.bytes).sum());

        let mut pending = VecDeque::new();
        for session in sessions {
            let quietness = self.quietness_of(&session);
            let fingerprint = fingerprint_of(&session, quietness);
            if unfinished_before.contains(&fingerprint) {
                self.unfinished_sessions.insert(fingerprint);
                continue;
            }

            let reader = self.readers.remove(&session.id);
            let read = SessionRead::start(session, reader, self.app.prices.clone(), quietness)?;
            pending.push_back(PendingRead { read, fingerprint });
            while is_too_far_ahead(&pending)
                && let Some(oldest) = pending.pop_front()
            {
                self.finish_read(oldest, bar).await?;
            }
        }
        for oldest in pending {
            self.finish_read(oldest, bar).await?;
        }

        self.send_outbox().await?;
        if let Some(courier) = self.courier {
            self.open_turn_sender.send(courier, &self.open_turns).await;
        }
        Ok(())
    }

    /// Whether time alone can give a pass something to do: a turn under way needs keepalives, and ends by silence.
    fn has_open_work(&self) -> bool {
        !self.unfinished_sessions.is_empty() || !self.open_turns.is_empty()
    }

    /// Lists the sessions in scope that have a file of which the server does not have all. It also forgets the files
    /// that are gone, and the readers of the sessions that have fallen silent.
    fn find_changed_sessions(&mut self) -> Vec<FoundSession<'a>> {
        let Survey { mut sessions, unreadable_files } = survey::find_sessions(&self.scope.sources, &self.sent_files);
        self.tally.unreadable_files += unreadable_files;
        self.sent_files.keep_only(&sessions.iter().flat_map(|session| session.stamps.iter().copied()).collect());
        sessions.retain(|session| session.written_at >= self.scope.since);

        let active: HashSet<_> =
            sessions.iter().filter(|session| !is_silent(session)).map(|session| session.id).collect();
        self.readers.retain(|id, _| active.contains(id));

        let count_in_scope = sessions.len();
        sessions.retain(|session| session.stamps.iter().any(|&stamp| self.sent_files.session_of(stamp).is_none()));
        self.tally.unchanged_sessions = count_in_scope - sessions.len();
        self.tally.sessions_read += sessions.len();
        sessions
    }

    /// Reads this machine's notes of the turns that the server has by another way, which are not to be sent.
    async fn load_recorded_turns(&mut self) -> anyhow::Result<()> {
        let Some(courier) = self.courier else { return Ok(()) };
        if self.scope.sends_again {
            return Ok(());
        }
        let server = courier.client.address();
        self.wrapped_turns = self.app.state.wrapped_turns(server);
        if self.tally.run_count() == 0 {
            self.turns_in_other_projects = self.app.state.turns_in_other_projects(server, courier.project_id().await?);
        }
        Ok(())
    }

    fn quietness_of(&self, session: &FoundSession<'_>) -> Quietness {
        let is_silent = is_silent(session);
        // An import that sends no open runs would leave the last turn out, so to it every session is paused. The next
        // import corrects the turn, should it go on.
        let is_paused = !self.scope.sends_open_turns || now().since(session.written_at) > PAUSED_AFTER;
        Quietness { is_paused, is_silent, may_grow: self.scope.follows && !is_silent }
    }

    /// Waits until a session is read, takes its turns, and sends the outbox if that is full.
    async fn finish_read(&mut self, pending: PendingRead<'_>, bar: &ProgressBar) -> anyhow::Result<()> {
        let SessionRead { session, quietness, task } = pending.read;
        let ReadResult { history, reader, warnings, skipped_lines, unreadable_files } = task.await?;
        self.tally.skipped_lines += skipped_lines;
        self.tally.unreadable_files += unreadable_files;
        for warning in warnings {
            bar.suspend(|| notice::warn(warning));
        }
        if let Some(reader) = reader {
            self.readers.insert(session.id, reader);
        }

        let is_finished = match history {
            Some(history) => self.take_history(session.source.agent.spec().harness, history, quietness.is_silent)?,
            None => false,
        };
        if is_finished {
            self.outbox.add_finished_session(session.id, session.stamps);
        } else {
            self.unfinished_sessions.insert(pending.fingerprint);
        }

        if self.is_outbox_full() {
            self.send_outbox().await?;
        }
        bar.inc(session.bytes);
        Ok(())
    }

    /// Takes the turns of one session. Returns whether all of them are over, as they are in a session that `is_silent`.
    fn take_history(&mut self, harness: &str, history: History, is_silent: bool) -> anyhow::Result<bool> {
        for id in &history.not_turns {
            let key = key_of_turn(harness, id);
            self.tally.withdraw(key);
            self.open_turns.remove(&key);
            self.outbox.withdrawn.push(key);
        }

        let mut are_all_over = true;
        for turn in history.turns.iter().filter(|turn| self.scope.includes_folder_of(turn)) {
            let key = key_of_turn(harness, &turn.id);
            self.open_turns.remove(&key);
            if !turn.has_ended && !is_silent {
                are_all_over = false;
                self.take_open_turn(harness, key, turn)?;
            } else if turn.ended_at >= self.scope.since {
                self.take_closed_turn(harness, key, turn)?;
            }
        }
        Ok(are_all_over)
    }

    fn take_open_turn(&mut self, harness: &str, key: RunKey, turn: &Turn) -> anyhow::Result<()> {
        self.tally.open_turns += 1;
        if self.scope.sends_open_turns && self.result_without_sending(key).is_none() && turn.extent != Extent::Copy {
            self.open_turns.insert(key, self.reporter.open_turn(harness, turn)?);
        }
        Ok(())
    }

    fn take_closed_turn(&mut self, harness: &str, key: RunKey, turn: &Turn) -> anyhow::Result<()> {
        let run = self.reporter.closed_run(harness, turn)?;
        let is_new = self.tally.add(&run);
        if !is_new {
            return Ok(());
        }
        match self.result_without_sending(key) {
            Some(result) => self.tally.count_result(result.to_owned()),
            None => batches::add(&mut self.outbox.batches, run, turn.extent),
        }
        Ok(())
    }

    /// The result that a turn counts under, if the server has it by another way and it is not to be sent.
    fn result_without_sending(&self, key: RunKey) -> Option<&'static str> {
        if self.wrapped_turns.contains(&key) {
            Some("covered")
        } else if self.turns_in_other_projects.contains(&key) {
            Some("elsewhere")
        } else {
            None
        }
    }
}

fn is_silent(session: &FoundSession<'_>) -> bool {
    now().since(session.written_at) > SILENT_AFTER
}

/// A digest of all that the result of reading a session depends on.
fn fingerprint_of(session: &FoundSession<'_>, quietness: Quietness) -> Uuid {
    hash_parts(&[format!("{:?} {} {}", session.stamps, quietness.is_silent, quietness.is_paused).as_bytes()])
}

fn is_too_far_ahead(pending: &VecDeque<PendingRead<'_>>) -> bool {
    pending.len() > MAX_SESSIONS_AHEAD
        || pending.iter().map(|pending| pending.read.session.bytes).sum::<u64>() > MAX_BYTES_AHEAD
}
