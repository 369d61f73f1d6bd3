//! A wrapped run: the turns that its sessions gain while it goes on.

mod search;
mod told;
mod watched;
mod window;

use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use loupe_runs::value::{Cause, Timestamp};
use search::{Found, Search};
use told::{Source, Told};
use watched::{Printed, Watched, Work};
use window::Window;

use crate::{
    Agent, Asked, Calls, Event, Launch, PrintedDecoder, Process, Session, SessionReader, Spend, Turn, prices::Prices,
    session::Observer,
};

/// What an agent did in one run. `None` is unknown. No secret in it is masked yet.
#[derive(Debug, Clone, Default)]
#[expect(clippy::exhaustive_structs, reason = "the wrapper changes single fields of it")]
pub struct Transcript {
    /// The sessions in which it worked, the first first, without those of its subagents.
    pub sessions: Vec<Session>,
    /// The id of the session that it resumed or forked.
    pub continues: Option<String>,
    /// The [ids](crate::Turn::id) of the turns that `spend` is for, which an import must not count again.
    pub turns: BTreeSet<String>,
    /// The model of its main conversation.
    pub model: Option<String>,
    /// Its first prompt.
    pub prompt: Option<String>,
    /// The last thing that it said.
    pub final_message: Option<String>,
    /// Why its last turn failed.
    pub failure: Option<Cause>,
    /// Whether its last turn breaks off, in an agent that tells of an interrupt in no other way, not even by its exit code.
    pub breaks_off: bool,
    /// Whether a person drove it. An error or an interrupt that they saw and then left is no failure of the run.
    pub is_interactive: bool,
    /// What it spent, its subagents included, but not in the prompts that are [runs of their own](Watch::take_prompts).
    pub spend: Option<Spend>,
    /// What those prompts have spent, if there are any.
    pub spend_of_prompts: Option<Spend>,
    /// The folder that its first turn worked in.
    pub folder: Option<PathBuf>,
    /// The largest prompt of its main conversation.
    pub peak_context: Option<u64>,
    /// Its tool calls.
    pub calls: Calls,
    /// What could not be read.
    pub warnings: BTreeSet<String>,
}

/// Follows one run of an agent. Its owner calls the methods again and again while the run goes on.
pub struct Watch {
    agent: Arc<dyn Agent>,
    prices: Prices,
    launch: Launch,
    asked: Asked,
    window: Window,
    decoder: Option<Box<dyn PrintedDecoder>>,
    sessions: Vec<Watched>,
    /// The place of the session that the printed lines are of.
    printing: Option<usize>,
    /// What was printed before any session was known.
    printed_early: Printed,
    /// `None` for an agent that shows its sessions.
    search: Option<Search>,
    told: Told,
    has_begun_an_echo: bool,
    has_ended: bool,
    /// Whether every prompt is a run of its own, and not only each that a person types.
    has_only_prompts: bool,
}

impl Watch {
    /// Watches the run that `launch` began. It tells the run's lines by their times, unless it gets to
    /// [measure](Self::measure_files) the files first.
    pub fn new(agent: Arc<dyn Agent>, launch: Launch, prices: Prices) -> Self {
        let asked = agent.asked(&launch.arguments);
        let search = (!agent.spec().shows_its_sessions)
            .then(|| Search::new(&*agent, &launch, home_of(&*agent, &launch, &asked)));
        Self {
            search,
            printed_early: Printed::default(),
            window: Window::new(&launch, asked.goes_on),
            decoder: agent.printed_decoder(&asked),
            agent,
            prices,
            launch,
            asked,
            sessions: Vec::new(),
            printing: None,
            told: Told::default(),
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

    /// Notes how long the agent's files are. Call it just before the run starts: then no clock decides what is its own.
    pub fn measure_files(&mut self) {
        let home = self.home();
        self.window.measure(&*self.agent, home);
    }

    /// Takes all processes that the run has at this moment, and returns the sessions that they show.
    pub fn sessions_of(&mut self, processes: &[Process], now: Timestamp) -> Vec<Session> {
        self.window.note_time(now);
        self.launch.started_at = self.window.start();
        if let Some(search) = &mut self.search {
            search.note_processes(&*self.agent, processes, now);
        }
        processes.iter().flat_map(|process| self.agent.sessions_of(process, &self.launch)).collect()
    }

    /// Takes a line of stdout or stderr. Returns whether it is the agent's data, and so no text for people.
    pub fn read_printed(&mut self, line: &str, now: Timestamp) -> bool {
        let mut events = Vec::new();
        let is_data = self.decoder.as_mut().is_some_and(|decoder| decoder.decode(line, now, &mut events));
        self.has_begun_an_echo = self.decoder.as_ref().is_some_and(|decoder| decoder.begins_an_echo(line));
        for event in events {
            if let Event::Session(id) = &event {
                if let Some(mistaken) = self.search.as_mut().and_then(|search| search.note_name(id)) {
                    self.let_go(&mistaken);
                }
                let place = self.claim(id, None);
                self.sessions[place].printed.first_at.get_or_insert(now);
                self.printing = Some(place);
            }
            self.told.take(Source::Printed, &event);
            match self.printing.or_else(|| self.sessions.iter().rposition(|it| it.is_the_runs)) {
                Some(place) => self.sessions[place].printed.take(event),
                None => self.printed_early.take(event),
            }
        }
        // An agent that serves an editor prints the whole conversation in this form.
        let is_for_an_editor = || line.starts_with('{') && line.contains(r#""jsonrpc":"2.0""#);
        is_data || self.has_begun_an_echo || is_for_an_editor()
    }

    /// Whether the last printed line [began an echo](PrintedDecoder::begins_an_echo).
    pub fn has_begun_an_echo(&self) -> bool {
        self.has_begun_an_echo
    }

    /// Takes what is new in the files of the `sighted` sessions, and of those that it has learnt of itself. Once
    /// nothing more is written, it `is_last`.
    pub fn read_stored(&mut self, sighted: &[Session], is_last: bool) {
        for session in sighted {
            self.take_sighted(session);
        }
        self.has_ended = is_last;
        for Found { session, is_interactive, replaces } in self.search_sessions(is_last) {
            if let Some(mistaken) = replaces {
                self.let_go(&mistaken);
            }
            self.take_sighted(&session).reader.fold.is_interactive |= is_interactive;
        }
        if let Some(id) = self.asked.resumes.clone() {
            self.place_of(&id, &self.home());
        }
        for session in &mut self.sessions {
            session.reader.find_files();
            // Reading a subagent may tell of another.
            loop {
                let known = session.subagents.len();
                for thread in &session.subagents {
                    session.reader.find_files_of(thread);
                }
                let told = session.is_the_runs.then_some(&mut self.told);
                let mut observer = RunObserver { window: &mut self.window, told, subagents: &mut session.subagents };
                session.reader.read_with(&mut observer, is_last);
                if session.subagents.len() == known {
                    break;
                }
            }
        }
    }

    fn take_sighted(&mut self, sighted: &Session) -> &mut Watched {
        let place = self.claim(&sighted.id, Some(&sighted.home));
        let session = &mut self.sessions[place];
        session.reader.find_files();
        if let Some(file) = &sighted.file {
            session.reader.add_file(file);
        }
        session
    }

    /// Forgets a session that was taken for the run's only one by mistake.
    fn let_go(&mut self, id: &str) {
        self.sessions.retain(|session| session.reader.fold.session != id);
        self.printing = None;
        self.told = Told::default();
    }

    fn search_sessions(&mut self, is_last: bool) -> Vec<Found> {
        let Some(search) = &mut self.search else { return Vec::new() };
        let own = self.sessions.iter().filter(|session| session.is_the_runs);
        let own: Vec<_> = own.map(|session| session.reader.fold.session.as_str()).collect();
        search.find(&*self.agent, &self.window, self.launch.claims.as_deref(), &own, is_last)
    }

    /// What the agent has said since this was last called, each with its time, for the run's log.
    pub fn take_messages(&mut self) -> Vec<(Timestamp, String)> {
        // They may yet turn out to be of somebody else's conversation.
        if !self.has_ended && self.search.as_ref().is_some_and(Search::is_in_doubt) {
            return Vec::new();
        }
        std::mem::take(&mut self.told.messages)
    }

    /// The prompts of the run that are runs of their own, exactly as an import has them: those that a person types.
    /// Each call gives those that have changed since the one before, and the one that `is_last` gives all.
    pub fn take_prompts(&mut self, is_last: bool) -> Vec<Turn> {
        let mut prompts = Vec::new();
        for place in 0..self.sessions.len() {
            if self.sessions[place].is_the_runs && self.is_split_into_prompts(&self.sessions[place]) {
                prompts.extend(self.sessions[place].take_prompts(&self.agent, &self.prices, is_last));
            }
        }
        prompts.sort_by_key(|turn| turn.started_at);
        prompts
    }

    fn is_split_into_prompts(&self, session: &Watched) -> bool {
        self.has_only_prompts || (session.reader.fold.is_interactive && !self.asked.is_batch)
    }

    /// All that is known so far. It holds only this run's own work, never that of a session's past.
    pub fn transcript(&self) -> Transcript {
        let resumed = self.sessions.iter().find(|it| Some(&it.reader.fold.session) == self.asked.resumes.as_ref());
        let mut own: Vec<(&Watched, Work)> = Vec::new();
        for session in self.sessions.iter().filter(|session| session.is_the_runs) {
            let work = session.work(&self.asked, resumed.map(|resumed| &resumed.reader.fold), &self.prices);
            own.extend(work.map(|work| (session, work)));
        }
        own.sort_by_key(|(session, work)| work.turns.first().map(|turn| turn.started_at).or(session.printed.first_at));

        let spend_where = |is_split: bool| {
            let sessions = own.iter().filter(|(session, _)| self.is_split_into_prompts(session) == is_split);
            sum(sessions.map(|(_, work)| work.spend.as_ref()).collect())
        };
        let mut transcript = Transcript {
            prompt: self.asked.prompt.clone(),
            continues: self.asked.resumes.clone(),
            final_message: self.told.last_message().map(String::from),
            spend: spend_where(false),
            spend_of_prompts: spend_where(true),
            ..Transcript::default()
        };
        if let Some((session, work)) = own.first() {
            let fold = &session.reader.fold;
            let own_past = fold.has_past().then(|| fold.session.clone());
            let parent = fold.forked_from.clone().filter(|_| !fold.has_own_past());
            transcript.continues = parent.or(own_past).or(transcript.continues);
            transcript.model.clone_from(&work.model);
            transcript.folder = work.turns.iter().find_map(|turn| turn.folder.clone());
            let prompt = work.turns.iter().find_map(|turn| turn.prompt.clone().filter(|prompt| !prompt.is_empty()));
            transcript.prompt = prompt.or(transcript.prompt);
        }
        transcript.failure.clone_from(&self.printed_early.failure);
        if let Some((session, work)) = own.last() {
            let stored = work.turns.last().filter(|turn| turn.has_stated_failure).and_then(|turn| turn.failure.clone());
            transcript.breaks_off = !self.agent.spec().marks_end_of_turn
                && !session.printed.has_succeeded
                && work.turns.last().is_some_and(|turn| turn.breaks_off);
            // A stored note of an error names its kind, and a printed one has the words for a limit.
            let is_only_start = own.len() == 1 && session.printed.first_at.is_none();
            let printed = session.printed.failure.clone().or(transcript.failure.filter(|_| is_only_start));
            transcript.failure = match (stored, printed) {
                (Some(stored), printed) if stored.message.is_some() || printed.is_none() => Some(stored),
                (_, printed) => printed,
            };
        }
        for (session, work) in &own {
            let reader = &session.reader;
            transcript.sessions.push(Session {
                id: reader.fold.session.clone(),
                home: reader.home().to_owned(),
                file: None,
            });
            if !self.is_split_into_prompts(session) {
                transcript.turns.extend(work.turn_ids.iter().cloned());
            }
            transcript.is_interactive |= reader.fold.is_interactive;
            transcript.peak_context =
                work.turns.iter().map(|turn| turn.peak_context).fold(transcript.peak_context, Option::max);
        }
        let is_stored = own.iter().any(|(_, work)| work.is_stored);
        transcript.calls = if is_stored { &self.told.stored_calls } else { &self.told.printed_calls }.clone();
        transcript.warnings.extend(self.search.iter().flat_map(|search| search.warnings.iter().cloned()));
        for session in self.sessions.iter().filter(|session| session.is_the_runs) {
            transcript.warnings.extend(session.reader.problems().warnings());
        }
        transcript
    }

    fn home(&self) -> PathBuf {
        home_of(&*self.agent, &self.launch, &self.asked)
    }

    /// Makes a session the run's, and returns its place. What was read of it only for its past is read again.
    fn claim(&mut self, id: &str, home: Option<&Path>) -> usize {
        let usual_home = self.home();
        let place = self.place_of(id, home.unwrap_or(&usual_home));
        let session = &mut self.sessions[place];
        let is_elsewhere = home.is_some_and(|home| home != session.reader.home() && !session.reader.has_files());
        if !session.is_the_runs || is_elsewhere {
            session.reader = SessionReader::new(Arc::clone(&self.agent), home.unwrap_or(&usual_home), id);
        }
        session.is_the_runs = true;
        place
    }

    fn place_of(&mut self, id: &str, home: &Path) -> usize {
        if let Some(place) = self.sessions.iter().position(|known| known.reader.fold.session == id) {
            return place;
        }
        let reader = SessionReader::new(Arc::clone(&self.agent), home, id);
        self.sessions.push(Watched {
            reader,
            is_the_runs: false,
            printed: Default::default(),
            subagents: Vec::new(),
            as_imported: None,
        });
        self.sessions.len() - 1
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("agent", &self.agent.spec().harness).finish_non_exhaustive()
    }
}

struct RunObserver<'a> {
    window: &'a mut Window,
    /// `None` for a session that is not known to be the run's.
    told: Option<&'a mut Told>,
    subagents: &'a mut Vec<String>,
}

impl Observer for RunObserver<'_> {
    fn past_length(&self, file: &Path) -> u64 {
        self.window.past_length(file)
    }

    fn is_new(&mut self, file: &Path, event: &Event) -> bool {
        if !self.window.holds(file, event) {
            return false;
        }
        if let Some(told) = &mut self.told {
            told.take(Source::Stored, event);
        }
        if let Event::SubagentStarted { thread, .. } = event
            && !self.subagents.contains(thread)
        {
            self.subagents.push(thread.clone());
        }
        true
    }
}

fn home_of(agent: &dyn Agent, launch: &Launch, asked: &Asked) -> PathBuf {
    match (&asked.home, &launch.folder) {
        (Some(home), Some(folder)) => folder.join(home),
        _ => agent.spec().homes_in(&launch.variables).into_iter().next().unwrap_or_default(),
    }
}

/// The sum of the parts that are known, which is exact only where all are; `None` where none is.
fn sum(parts: Vec<Option<&Spend>>) -> Option<Spend> {
    let is_exact = parts.iter().all(|part| part.is_some_and(|part| part.is_exact));
    let known: Vec<_> = parts.into_iter().flatten().collect();
    let charges = known.iter().flat_map(|part| part.charges.iter().cloned()).collect();
    (!known.is_empty()).then_some(Spend { charges, is_exact })
}
