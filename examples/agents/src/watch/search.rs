//! Finding the sessions of a run whose agent does not show them.
//!
//! Such an agent holds no file open, and in its usual output names no session. So each start of it is paired with a prompt
//! that is stored while it runs: one that works in its folder, and has the words of its command line. Wrappers that run
//! side by side claim each prompt in a shared folder, so that two with the same words never count the same one.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use loupe_runs::value::Timestamp;

use super::window::Window;
use crate::{Agent, Asked, Decoder, Event, Launch, Line, LineSource, Process, Session, TurnStart, key_of_turn};

/// A process is seen only now and then, and a file's time is coarse.
const SLACK: Duration = Duration::from_secs(5);
/// A prompt with other words than the command line's waits so long for a wrapper that knows it for its own.
const WAIT_FOR_OWNER: Duration = Duration::from_secs(3);
/// How often the files are listed where every start has a session.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const CLAIMS_LAST: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
pub(super) struct Search {
    starts: Vec<Start>,
    /// The files that have grown during the run, whoever writes them.
    files: HashMap<PathBuf, GrowingFile>,
    /// The prompts in them that no start has taken.
    prompts: Vec<Prompt>,
    looked_at: Option<Instant>,
    /// What could not be listed at the last look.
    pub(super) warnings: Vec<String>,
}

/// A session that a start of the agent works in.
pub(super) struct Found {
    pub(super) session: Session,
    /// Whether a person drives it.
    pub(super) is_interactive: bool,
    /// The session that was taken in its place before.
    pub(super) replaces: Option<String>,
}

/// One time that the run has started its agent.
struct Start {
    /// `None` until its process is seen.
    pid: Option<i32>,
    first_seen: Timestamp,
    last_seen: Timestamp,
    home: PathBuf,
    folder: PathBuf,
    asked: Asked,
    /// The [letters](letters_of) of each argument.
    arguments: Vec<String>,
    is_interactive: bool,
    /// Whether it is the run's command, and not started by that.
    is_the_command: bool,
    /// The session that it has printed the id of.
    named: Option<String>,
    sessions: Vec<String>,
    /// How well the prompt fits that it has taken last.
    fit: Option<Fit>,
}

struct GrowingFile {
    lines: Box<dyn LineSource>,
    decoder: Box<dyn Decoder>,
    /// The turn that the lines are in.
    turn: Option<TurnStart>,
    has_past: bool,
    /// The turns whose prompts were listed.
    listed: HashSet<String>,
}

struct Prompt {
    session: Session,
    turn: TurnStart,
    letters: String,
    letters_of_first_line: String,
    /// Whether its session has turns from before the run.
    has_past: bool,
    found_at: Instant,
}

/// How well a prompt fits a start, the best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Its session is known to be the run's.
    Named,
    SameWords,
    /// It has the words of the command line before or after others, which may have been piped in.
    MoreWords,
    /// The command line has no prompt to compare it with.
    SameFolder,
}

impl Search {
    pub(super) fn new(agent: &dyn Agent, launch: &Launch, home: PathBuf) -> Self {
        let mut search = Self::default();
        if let Some(folder) = &launch.folder {
            let start = Start::new(agent, &launch.arguments, folder, home, launch.has_keyboard, launch.started_at);
            search.starts.push(Start { last_seen: Timestamp::MAX, is_the_command: true, ..start });
        }
        search
    }

    /// Notes each start of the agent among all processes that the run has at this moment.
    pub(super) fn note_processes(&mut self, agent: &dyn Agent, processes: &[Process], now: Timestamp) {
        let is_the_agent = |process: &Process| process.arguments_of(agent.spec()).is_some();
        for process in processes {
            let (Some(arguments), Some(folder)) = (process.arguments_of(agent.spec()), &process.folder) else {
                continue;
            };
            // A launcher starts the real program, and some programs start themselves again with more memory.
            if processes.iter().any(|parent| parent.pid == process.parent && is_the_agent(parent)) {
                continue;
            }
            if let Some(known) = self.starts.iter_mut().find(|start| start.pid.is_none_or(|pid| pid == process.pid)) {
                if known.pid.replace(process.pid).is_none() {
                    known.folder = real(&folder.join(known.asked.folder.clone().unwrap_or_default()));
                }
                known.last_seen = known.last_seen.max(now);
            } else if let Some(home) = agent.spec().homes_in(&process.variables).into_iter().next() {
                let start = Start::new(agent, arguments, folder, home, process.has_keyboard, now);
                self.starts.push(Start { pid: Some(process.pid), ..start });
            }
        }
    }

    /// Takes note that the agent has printed the id of its session. Returns one that was taken for it by mistake.
    pub(super) fn note_name(&mut self, id: &str) -> Option<String> {
        let knows_it = |start: &Start| start.named.as_deref() == Some(id) || start.sessions.iter().any(|it| it == id);
        if self.starts.iter().any(knows_it) {
            return None;
        }
        // Of a script, it is not known which start has printed it.
        let may_be_meant = |start: &&mut Start| start.is_the_command || start.sessions.is_empty();
        let mut unnamed = self.starts.iter_mut().filter(|start| start.named.is_none() && !start.is_interactive);
        let start = unnamed.find(may_be_meant)?;
        start.named = Some(id.to_owned());
        start.fit = None;
        start.sessions.pop()
    }

    /// The sessions that it has found since the last call. `own` are those that are known to be the run's.
    pub(super) fn find(
        &mut self,
        agent: &dyn Agent,
        window: &Window,
        claims: Option<&Path>,
        own: &[&str],
        is_last: bool,
    ) -> Vec<Found> {
        if self.must_look(is_last) {
            self.read_new_prompts(agent, window);
        }
        let mut found = Vec::new();
        for start in &mut self.starts {
            while start.is_searching() {
                let Some((fit, place)) = start.best_of(&self.prompts, own, is_last) else { break };
                let prompt = self.prompts.remove(place);
                let is_free = claims.is_none_or(|folder| claim(folder, agent.spec().harness, &prompt.turn.id));
                if (is_free || fit == Fit::Named) && !start.sessions.contains(&prompt.session.id) {
                    let replaces = if start.is_interactive { None } else { start.sessions.pop() };
                    start.sessions.push(prompt.session.id.clone());
                    start.fit = Some(fit);
                    found.push(Found { session: prompt.session, is_interactive: start.is_interactive, replaces });
                }
            }
        }
        found
    }

    /// Whether a session was taken by less than the very words of a command line.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.starts.iter().any(|start| start.fit > Some(Fit::SameWords))
    }

    fn must_look(&self, is_last: bool) -> bool {
        let is_due = is_last || self.looked_at.is_none_or(|at| at.elapsed() >= LOOK_EVERY);
        self.starts.iter().any(|start| start.is_searching() && (is_due || start.sessions.is_empty()))
    }

    fn read_new_prompts(&mut self, agent: &dyn Agent, window: &Window) {
        self.looked_at = Some(Instant::now());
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
                let is_old = window.start().since(file.written_at.into()) > SLACK;
                if is_old || file.end == window.past_length(&file.path) {
                    continue;
                }
                let new = || GrowingFile::new(agent, &file.path);
                let growing = self.files.entry(file.path.clone()).or_insert_with(new);
                for (turn, text) in growing.new_prompts(window.start()) {
                    let id = agent.session_of(&file.path);
                    self.prompts.push(Prompt {
                        session: Session { id, home: home.clone(), file: Some(file.path.clone()) },
                        turn,
                        letters: letters_of(&text),
                        letters_of_first_line: letters_of(text.lines().next().unwrap_or_default()),
                        has_past: growing.has_past,
                        found_at: Instant::now(),
                    });
                }
            }
        }
    }
}

impl Start {
    fn new(
        agent: &dyn Agent,
        arguments: &[String],
        folder: &Path,
        usual_home: PathBuf,
        has_keyboard: bool,
        now: Timestamp,
    ) -> Self {
        let asked = agent.asked(arguments);
        Self {
            pid: None,
            first_seen: now,
            last_seen: now,
            home: asked.home.as_ref().map_or(usual_home, |home| folder.join(home)),
            folder: real(&folder.join(asked.folder.clone().unwrap_or_default())),
            arguments: arguments.iter().map(|argument| letters_of(argument)).collect(),
            is_interactive: has_keyboard && !asked.is_batch,
            asked,
            is_the_command: false,
            named: None,
            sessions: Vec::new(),
            fit: None,
        }
    }

    /// A person may begin another session, and a prompt with the very words may yet be stored.
    fn is_searching(&self) -> bool {
        self.sessions.is_empty() || self.is_interactive || (self.is_the_command && self.fit == Some(Fit::MoreWords))
    }

    /// Whether `letters` are those of one argument, or of several in a row.
    fn has_as_arguments(&self, letters: &str) -> bool {
        for first in 0..self.arguments.len() {
            let mut rest = letters;
            for argument in &self.arguments[first..] {
                let Some(after) = rest.strip_prefix(argument.as_str()) else { break };
                if after.is_empty() && !letters.is_empty() {
                    return true;
                }
                rest = after;
            }
        }
        false
    }

    /// The place of the prompt that fits best, and of several such the earliest.
    fn best_of(&self, prompts: &[Prompt], own: &[&str], is_last: bool) -> Option<(Fit, usize)> {
        let mut fitting = Vec::new();
        for (place, prompt) in prompts.iter().enumerate() {
            let has_waited = is_last || prompt.found_at.elapsed() >= WAIT_FOR_OWNER;
            match self.fit_of(prompt, own) {
                Some(fit) if fit > Fit::SameWords && !has_waited => {}
                Some(fit) if !self.is_interactive && self.fit.is_some_and(|taken| taken <= fit) => {}
                Some(fit) => fitting.push((fit, prompt.turn.at, place)),
                None => {}
            }
        }
        fitting.into_iter().min().map(|(fit, _, place)| (fit, place))
    }

    fn fit_of(&self, prompt: &Prompt, own: &[&str]) -> Option<Fit> {
        let Prompt { session, turn, letters, letters_of_first_line, has_past, .. } = prompt;
        if self.first_seen.since(turn.at) > SLACK || turn.at.since(self.last_seen) > SLACK {
            return None;
        }
        if let Some(named) = &self.named {
            return (*named == session.id).then_some(Fit::Named);
        }
        // An agent puts a template in the place of a command, and a file's text in the place of its name.
        let asked = self.asked.prompt.as_deref().filter(|asked| !asked.starts_with(['/', '@'])).map(letters_of);
        let by_words = match &asked {
            _ if self.has_as_arguments(letters) => Fit::SameWords,
            Some(asked) if letters == asked => Fit::SameWords,
            Some(asked) if letters.ends_with(asked) || letters_of_first_line == asked => Fit::MoreWords,
            Some(_) if !self.is_interactive => return None,
            _ => Fit::SameFolder,
        };
        if own.contains(&session.id.as_str()) {
            return Some(Fit::Named);
        }
        let is_resumed = self.asked.resumes.as_ref() == Some(&session.id);
        if !is_resumed && turn.folder.as_deref().is_some_and(|folder| real(folder) != self.folder) {
            return None;
        }
        // A process that has overwritten its arguments may have been asked for anything.
        let may_go_on = self.asked.goes_on || self.is_interactive || self.arguments.iter().all(String::is_empty);
        (by_words == Fit::SameWords || may_go_on || !has_past).then_some(by_words)
    }
}

impl GrowingFile {
    fn new(agent: &dyn Agent, path: &Path) -> Self {
        let (lines, decoder) = (agent.lines_of(path), agent.decoder(path));
        Self { lines, decoder, turn: None, has_past: false, listed: HashSet::new() }
    }

    /// The prompts that it has gained, which began at `since` or later. What cannot be read is told by the session's
    /// own reader, if the session turns out to be the run's.
    fn new_prompts(&mut self, since: Timestamp) -> Vec<(TurnStart, String)> {
        let (mut prompts, mut events) = (Vec::new(), Vec::new());
        let mut take = |line: Line<'_>| {
            let Line::Whole(bytes) = line else { return };
            self.decoder.decode(bytes, &mut events).ok();
            for event in events.drain(..) {
                match (event, &self.turn) {
                    (Event::TurnStart(turn), _) => self.turn = Some(turn),
                    (Event::Prompt(_), Some(turn)) if turn.is_copy || turn.at < since => self.has_past = true,
                    (Event::Prompt(text), Some(turn)) if self.listed.insert(turn.id.clone()) => {
                        prompts.push((turn.clone(), text));
                    }
                    _ => {}
                }
            }
        };
        self.lines.read(u64::MAX, &mut take).ok();
        prompts
    }
}

/// The letters and digits of a text, which stay the same however an agent quotes it.
fn letters_of(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).collect()
}

fn real(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

/// Returns whether no other wrapper has claimed the turn. Where nothing can be written, none has.
fn claim(folder: &Path, harness: &str, turn: &str) -> bool {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let made_at = entry.metadata().and_then(|about| about.modified());
        if made_at.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > CLAIMS_LAST)) {
            fs::remove_file(entry.path()).ok();
        }
    }
    fs::create_dir(folder).ok();
    let made = fs::File::create_new(folder.join(key_of_turn(harness, turn).to_string()));
    !made.is_err_and(|cause| cause.kind() == io::ErrorKind::AlreadyExists)
}
