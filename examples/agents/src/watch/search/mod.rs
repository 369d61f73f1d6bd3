//! Finding the sessions of a run whose agent does not show them.
//!
//! Such an agent holds no file open, and its usual output names no session. So each start of the agent is paired with a
//! prompt that is stored while it runs: one that works in its folder, and has the words of its command line. Wrappers
//! that run side by side claim each prompt in a shared folder, so that two with the same words never count the same
//! one.

mod claims;
mod prompts;
mod start;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use loupe_runs::value::Timestamp;
use prompts::{GrowingFile, Prompt};
use start::{AgentStart, Fit};

use super::window::Window;
use crate::{Agent, Launch, Process, Session};

/// The tolerance when times are compared. A process is seen only now and then, and a file's time is coarse.
const TIME_TOLERANCE: Duration = Duration::from_secs(5);
/// How often the files are listed once every start has a session.
const SCAN_INTERVAL: Duration = Duration::from_secs(2);

/// The search for the sessions of one run.
#[derive(Default)]
pub(super) struct Search {
    starts: Vec<AgentStart>,
    /// The files that have grown during the run, whoever writes them.
    files: HashMap<PathBuf, GrowingFile>,
    /// The prompts in those files that no start has taken.
    prompts: Vec<Prompt>,
    last_scan: Option<Instant>,
    /// What the last scan could not list.
    pub(super) warnings: Vec<String>,
}

/// A session that a start of the agent was found to work in.
pub(super) struct Match {
    pub(super) session: Session,
    /// Whether a person drives the session.
    pub(super) is_interactive: bool,
    /// The id of a session that was matched with the same start before, by mistake.
    pub(super) replaces: Option<String>,
}

impl Search {
    pub(super) fn new(agent: &dyn Agent, launch: &Launch, home: PathBuf) -> Self {
        let mut search = Self::default();
        if let Some(folder) = &launch.folder {
            let start = AgentStart::new(agent, &launch.arguments, folder, home, launch.has_keyboard, launch.started_at);
            search.starts.push(start.into_command());
        }
        search
    }

    /// Notes each start of the agent among all processes that the run has at this moment.
    pub(super) fn note_processes(&mut self, agent: &dyn Agent, processes: &[Process], now: Timestamp) {
        let is_the_agent = |process: &Process| process.arguments_of(agent.spec()).is_some();
        for process in processes {
            let Some(arguments) = process.arguments_of(agent.spec()) else { continue };
            let Some(folder) = &process.folder else { continue };
            // A launcher starts the real program, and some programs start themselves again with more memory.
            if processes.iter().any(|parent| parent.pid == process.parent && is_the_agent(parent)) {
                continue;
            }

            // A start with no pid yet is the run's own command, which takes the first process that is seen.
            if let Some(start) = self.starts.iter_mut().find(|start| start.pid.is_none_or(|pid| pid == process.pid)) {
                start.note_process(process.pid, folder, now);
            } else if let Some(home) = agent.spec().current_home(&process.variables) {
                let mut start = AgentStart::new(agent, arguments, folder, home, process.has_keyboard, now);
                start.pid = Some(process.pid);
                self.starts.push(start);
            }
        }
    }

    /// Notes that the agent has printed the id of its session. Returns the id of a session that was matched by mistake.
    pub(super) fn note_printed_session(&mut self, id: &str) -> Option<String> {
        if self.starts.iter().any(|start| start.has_session(id)) {
            return None;
        }
        let start = self.starts.iter_mut().find(|start| start.may_have_printed_a_session())?;
        start.set_printed_session(id)
    }

    /// The sessions that it has found since the last call. `own_ids` are the sessions that are known to be the run's.
    pub(super) fn find(
        &mut self,
        agent: &dyn Agent,
        window: &Window,
        claims_folder: Option<&Path>,
        own_ids: &[&str],
        is_last: bool,
    ) -> Vec<Match> {
        if self.needs_scan(is_last) {
            self.scan_files(agent, window);
        }

        let mut matches = Vec::new();
        for start in &mut self.starts {
            while start.is_searching() {
                let Some((fit, index)) = start.best_prompt(&self.prompts, own_ids, is_last) else { break };
                let Prompt { session, turn, .. } = self.prompts.remove(index);

                let is_free = match claims_folder {
                    Some(folder) => claims::try_claim(folder, agent.spec().harness, &turn.id),
                    None => true,
                };
                // A prompt that another wrapper has claimed is taken only if its session is known to be this run's.
                if (is_free || fit == Fit::KnownSession) && !start.sessions.contains(&session.id) {
                    let replaces = start.add_session(session.id.clone(), fit);
                    matches.push(Match { session, is_interactive: start.is_interactive, replaces });
                }
            }
        }
        matches
    }

    /// Whether a session was matched by less than the exact words of a command line.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.starts.iter().any(|start| start.fit.is_some_and(Fit::is_doubtful))
    }

    /// Whether to list the files now: always while a start has no session, and else only at intervals and at the end.
    fn needs_scan(&self, is_last: bool) -> bool {
        let is_due = is_last || self.last_scan.is_none_or(|at| at.elapsed() >= SCAN_INTERVAL);
        self.starts.iter().any(|start| start.is_searching() && (is_due || start.sessions.is_empty()))
    }

    /// Collects the prompts that the agent's files have gained.
    fn scan_files(&mut self, agent: &dyn Agent, window: &Window) {
        self.last_scan = Some(Instant::now());
        self.warnings.clear();

        let homes: HashSet<_> = self.starts.iter().map(|start| &start.home).collect();
        for home in homes {
            let folders = agent.spec().folders_in(home);
            for file in folders.iter().flat_map(|folder| agent.files_in(folder)) {
                let file = match file {
                    Ok(file) => file,
                    Err(cause) => {
                        self.warnings.push(format!("cannot read {cause}"));
                        continue;
                    }
                };
                // A file that was not written during the run has no prompt of it.
                let is_old = window.start().since(file.written_at.into()) > TIME_TOLERANCE;
                if is_old || file.end == window.past_length(&file.path) {
                    continue;
                }

                let growing =
                    self.files.entry(file.path.clone()).or_insert_with(|| GrowingFile::new(agent, &file.path));
                for (turn, text) in growing.read_new_prompts(window.start()) {
                    let session =
                        Session { id: agent.session_of(&file.path), home: home.clone(), file: Some(file.path.clone()) };
                    self.prompts.push(Prompt::new(session, turn, &text, growing.has_past));
                }
            }
        }
    }
}
