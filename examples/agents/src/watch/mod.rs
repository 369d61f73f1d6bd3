//! Following a wrapped run: the turns that its sessions gain while it goes on.
//!
//! The watch *adopts* a session when it learns that the run works in it. A session is *sighted* if one of the run's
//! processes shows it. An *echo* is the agent's work, printed for a person to watch.

mod activity;
mod search;
mod transcript;
mod watched;
mod window;

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use activity::{Activity, Source};
use loupe_runs::value::Timestamp;
use search::{Match, Search};
pub use transcript::Transcript;
use watched::{PrintedOutput, WatchedSession};
use window::Window;

use crate::{Agent, Asked, Event, Launch, PrintedDecoder, Process, Session, SessionReader, Turn, prices::Prices};

/// Follows one run of an agent. Its owner calls the methods again and again while the run goes on.
pub struct Watch {
    agent: Arc<dyn Agent>,
    prices: Prices,
    launch: Launch,
    asked: Asked,
    window: Window,
    decoder: Option<Box<dyn PrintedDecoder>>,
    sessions: Vec<WatchedSession>,
    /// The index of the session that the printed lines belong to.
    printing_session: Option<usize>,
    /// What was printed before any session was known.
    early_output: PrintedOutput,
    /// The search for the run's sessions. An agent that shows its sessions needs none.
    search: Option<Search>,
    activity: Activity,
    has_begun_an_echo: bool,
    has_ended: bool,
    /// Whether every prompt is a run of its own. Otherwise only those that a person types are.
    has_only_prompts: bool,
}

impl Watch {
    /// Watches the run that `launch` began. Unless [`measure_files`](Self::measure_files) is called first, it
    /// recognises the run's lines by their times.
    pub fn new(agent: Arc<dyn Agent>, launch: Launch, prices: Prices) -> Self {
        let asked = agent.asked(&launch.arguments);
        let search = if agent.spec().shows_its_sessions {
            None
        } else {
            Some(Search::new(&*agent, &launch, home_of(&*agent, &launch, &asked)))
        };
        Self {
            search,
            early_output: PrintedOutput::default(),
            window: Window::new(&launch, asked.goes_on),
            decoder: agent.printed_decoder(&asked),
            agent,
            prices,
            launch,
            asked,
            sessions: Vec::new(),
            printing_session: None,
            activity: Activity::default(),
            has_begun_an_echo: false,
            has_ended: false,
            has_only_prompts: false,
        }
    }

    /// Makes every prompt a [run of its own](Self::take_prompts), for a run that can have no usage itself.
    #[must_use]
    pub fn with_only_prompts(self) -> Self {
        Self { has_only_prompts: true, ..self }
    }

    /// The agent that it watches.
    pub fn agent(&self) -> &dyn Agent {
        &*self.agent
    }

    /// Notes how long the agent's files are. Call it just before the run starts, so that no clock has to decide which
    /// lines are the run's.
    pub fn measure_files(&mut self) {
        let home = self.home();
        self.window.measure(&*self.agent, home);
    }

    /// Takes all processes that the run has at this moment, and returns the sessions that they show.
    pub fn sessions_of(&mut self, processes: &[Process], now: Timestamp) -> Vec<Session> {
        // The clock may have been set back, and the run's start with it.
        self.window.note_time(now);
        self.launch.started_at = self.window.start();
        if let Some(search) = &mut self.search {
            search.note_processes(&*self.agent, processes, now);
        }
        processes.iter().flat_map(|process| self.agent.sessions_of(process, &self.launch)).collect()
    }

    /// Reads a line of stdout or stderr. Returns whether it is the agent's data rather than text for people.
    pub fn read_printed(&mut self, line: &str, now: Timestamp) -> bool {
        let mut events = Vec::new();
        let mut is_data = false;
        if let Some(decoder) = &mut self.decoder {
            is_data = decoder.decode(line, now, &mut events);
            self.has_begun_an_echo = decoder.begins_an_echo(line);
        }
        for event in events {
            self.apply_printed(event, now);
        }
        is_data || self.has_begun_an_echo || is_json_rpc(line)
    }

    /// Whether the last printed line [began an echo](PrintedDecoder::begins_an_echo).
    pub fn has_begun_an_echo(&self) -> bool {
        self.has_begun_an_echo
    }

    /// Reads what is new in the files of the `sighted` sessions, and of the sessions that it has found by itself. Pass
    /// `is_last` once nothing more will be written.
    pub fn read_stored(&mut self, sighted: &[Session], is_last: bool) {
        for session in sighted {
            self.adopt_with_files(session);
        }
        self.has_ended = is_last;

        for Match { session, is_interactive, replaces } in self.search_sessions(is_last) {
            if let Some(mistaken) = replaces {
                self.forget_session(&mistaken);
            }
            let session = self.adopt_with_files(&session);
            session.reader.fold.is_interactive |= is_interactive;
        }

        // The run may continue from the totals of the resumed session, even if it writes to another.
        if let Some(id) = self.asked.resumes.clone() {
            self.find_or_add_session(&id, &self.home());
        }

        for session in &mut self.sessions {
            session.read(&mut self.window, &mut self.activity, is_last);
        }
    }

    /// What the agent has said since the last call, each message with its time, for the run's log.
    pub fn take_messages(&mut self) -> Vec<(Timestamp, String)> {
        // The messages may yet turn out to belong to somebody else's conversation.
        if !self.has_ended && self.search.as_ref().is_some_and(Search::is_in_doubt) {
            return Vec::new();
        }
        std::mem::take(&mut self.activity.pending_messages)
    }

    /// The prompts that are runs of their own, which are those that a person types, exactly as an import has them.
    ///
    /// Each call returns those that have changed since the call before. The call that `is_last` returns all.
    pub fn take_prompts(&mut self, is_last: bool) -> Vec<Turn> {
        let mut prompts = Vec::new();
        for index in 0..self.sessions.len() {
            let session = &self.sessions[index];
            if session.belongs_to_run && self.is_split_into_prompts(session) {
                prompts.extend(self.sessions[index].take_prompts(&self.agent, &self.prices, is_last));
            }
        }
        prompts.sort_by_key(|turn| turn.started_at);
        prompts
    }

    fn apply_printed(&mut self, event: Event, now: Timestamp) {
        if let Event::Session(id) = &event {
            if let Some(search) = &mut self.search
                && let Some(mistaken) = search.note_printed_session(id)
            {
                self.forget_session(&mistaken);
            }
            let index = self.adopt(id, None);
            self.sessions[index].printed.first_at.get_or_insert(now);
            self.printing_session = Some(index);
        }

        self.activity.apply(Source::Printed, &event);
        // An event is about the session that the output named last, or else about the run's latest one.
        match self.printing_session.or_else(|| self.sessions.iter().rposition(|session| session.belongs_to_run)) {
            Some(index) => self.sessions[index].printed.apply(event),
            None => self.early_output.apply(event),
        }
    }

    fn search_sessions(&mut self, is_last: bool) -> Vec<Match> {
        let Some(search) = &mut self.search else { return Vec::new() };
        let own_ids: Vec<_> =
            self.sessions.iter().filter(|session| session.belongs_to_run).map(WatchedSession::id).collect();
        search.find(&*self.agent, &self.window, self.launch.claims.as_deref(), &own_ids, is_last)
    }

    /// Whether each prompt of a session is a run of its own.
    fn is_split_into_prompts(&self, session: &WatchedSession) -> bool {
        self.has_only_prompts || (session.reader.fold.is_interactive && !self.asked.is_batch)
    }

    fn home(&self) -> PathBuf {
        home_of(&*self.agent, &self.launch, &self.asked)
    }

    /// Marks a session as the run's, and finds its files.
    fn adopt_with_files(&mut self, sighted: &Session) -> &mut WatchedSession {
        let index = self.adopt(&sighted.id, Some(&sighted.home));
        let session = &mut self.sessions[index];
        session.reader.find_files();
        if let Some(file) = &sighted.file {
            session.reader.add_file(file);
        }
        session
    }

    /// Marks a session as the run's, and returns its index. `home` is given if it is known where the session is.
    fn adopt(&mut self, id: &str, home: Option<&Path>) -> usize {
        let usual_home = self.home();
        let index = self.find_or_add_session(id, home.unwrap_or(&usual_home));
        let session = &mut self.sessions[index];

        // Reading starts again if the session was read only for its past, or was looked for in the wrong home.
        let has_wrong_home = home.is_some_and(|home| home != session.reader.home()) && !session.reader.has_files();
        if !session.belongs_to_run || has_wrong_home {
            session.reader = SessionReader::new(Arc::clone(&self.agent), home.unwrap_or(&usual_home), id);
        }
        session.belongs_to_run = true;
        index
    }

    /// The index of the session `id`. A session that is added here is not marked as the run's.
    fn find_or_add_session(&mut self, id: &str, home: &Path) -> usize {
        if let Some(index) = self.sessions.iter().position(|session| session.id() == id) {
            return index;
        }
        self.sessions.push(WatchedSession::new(SessionReader::new(Arc::clone(&self.agent), home, id)));
        self.sessions.len() - 1
    }

    /// Forgets a session that was mistaken for the run's only one.
    fn forget_session(&mut self, id: &str) {
        self.sessions.retain(|session| session.id() != id);
        // The indexes have moved, and the messages and calls so far were those of the wrong session.
        self.printing_session = None;
        self.activity = Activity::default();
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("agent", &self.agent.spec().harness).finish_non_exhaustive()
    }
}

/// The home in which a run keeps its sessions: the one on its command line, or else the one of its environment.
fn home_of(agent: &dyn Agent, launch: &Launch, asked: &Asked) -> PathBuf {
    match (&asked.home, &launch.folder) {
        (Some(home), Some(folder)) => folder.join(home),
        _ => agent.spec().current_home(&launch.variables).unwrap_or_default(),
    }
}

/// Whether a line is a JSON-RPC message. An agent that serves an editor prints the whole conversation in this form.
fn is_json_rpc(line: &str) -> bool {
    line.starts_with('{') && line.contains(r#""jsonrpc":"2.0""#)
}
