//! Reading the files of one session into the fold.

use std::{
    collections::BTreeMap,
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use hashbrown::HashMap;

use crate::{
    Agent, Decoder, Event, History, Line, LineSource, Unreadable,
    fold::{CurrentTurn, Fold, Inheritance},
    prices::Prices,
};

/// How far back a fork of a fork is followed. The limit also ends a cycle of sessions that name each other.
const MAX_ANCESTORS: u8 = 64;

/// What could not be read of a session.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Problems {
    /// For each file, how many of its lines were skipped, and why the first was.
    pub skipped: BTreeMap<PathBuf, (usize, Unreadable)>,
    /// The files that cannot be read.
    pub unreadable: BTreeMap<PathBuf, io::Error>,
}

impl Problems {
    /// One sentence for each file.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (file, (count, why)) in &self.skipped {
            let lines = if *count == 1 { "1 line".to_owned() } else { format!("{count} lines") };
            warnings.push(format!("skipped {lines} of {}: {why}", file.display()));
        }
        for (file, cause) in &self.unreadable {
            warnings.push(format!("cannot read {}: {cause}", file.display()));
        }
        warnings
    }
}

/// One session with its subagents, as far as it has been read.
pub struct SessionReader {
    agent: Arc<dyn Agent>,
    home: PathBuf,
    files: Vec<OpenFile>,
    pub(crate) fold: Fold,
    /// The session that this one is a fork of, where that is needed.
    parent: Option<Box<SessionReader>>,
    /// How many forks lie between this session and the one that was asked for.
    depth: u8,
    problems: Problems,
}

/// One file of a session, and how far it has been read.
struct OpenFile {
    path: PathBuf,
    lines: Box<dyn LineSource>,
    decoder: Box<dyn Decoder>,
    current_turn: CurrentTurn,
}

/// Separates the events of a watched run from those of a session's past.
pub(crate) trait Observer {
    /// The position at which `file` ended before the run.
    fn past_length(&self, file: &Path) -> u64;

    /// Sees an event that is beyond that length, and returns whether it is the run's.
    fn observe(&mut self, file: &Path, event: &Event) -> bool;
}

/// The observer of an import, for which every event is new.
struct ImportObserver;

impl Observer for ImportObserver {
    fn past_length(&self, _file: &Path) -> u64 {
        0
    }

    fn observe(&mut self, _file: &Path, _event: &Event) -> bool {
        true
    }
}

impl SessionReader {
    /// A reader of the session `id` in the agent's `home`. It has no file yet.
    pub fn new(agent: Arc<dyn Agent>, home: &Path, id: &str) -> Self {
        let fold = Fold::new(agent.spec(), id);
        Self {
            agent,
            home: home.to_owned(),
            files: Vec::new(),
            fold,
            parent: None,
            depth: 0,
            problems: Problems::default(),
        }
    }

    /// Adds a file of the session, unless it was added before.
    pub fn add_file(&mut self, path: &Path) {
        if self.files().any(|file| file == path) {
            return;
        }
        self.files.push(OpenFile {
            path: path.to_owned(),
            decoder: self.agent.decoder(path),
            lines: self.agent.lines_of(path),
            current_turn: CurrentTurn::default(),
        });
    }

    /// Adds the files that the agent finds for the session.
    pub fn find_files(&mut self) {
        self.find_files_of(&self.fold.session.clone());
    }

    /// Reads the whole lines that its files have gained.
    pub fn read(&mut self) {
        self.read_with(&mut ImportObserver, false);
    }

    /// Like [`read`](Self::read), for files that will not grow any more: a last line without a line feed is read too.
    pub fn read_to_the_end(&mut self) {
        self.read_with(&mut ImportObserver, true);
    }

    /// Says whether the session has been quiet for long enough that its last answer is taken for the end of the turn.
    /// It matters only for an agent that does not [mark that end](crate::Spec::marks_end_of_turn).
    pub fn set_paused(&mut self, is_paused: bool) {
        self.fold.is_paused = is_paused;
    }

    /// The session's turns. Unless the session `is_silent`, its last turn may still be under way.
    pub fn history(&self, prices: &Prices, is_silent: bool) -> History {
        self.fold.history(&self.inheritance(), prices, is_silent)
    }

    /// The end of its [history](Self::history): every turn that has changed since this was last called, and the last
    /// one. It takes no longer for a long session than for a short one.
    pub fn changes(&mut self, prices: &Prices, is_silent: bool) -> History {
        match self.fold.take_tail() {
            Some(tail) => tail.history(&Inheritance { statements: &[], ..self.inheritance() }, prices, is_silent),
            None => self.history(prices, is_silent),
        }
    }

    /// What could not be read.
    pub fn problems(&self) -> &Problems {
        &self.problems
    }

    pub(crate) fn home(&self) -> &Path {
        &self.home
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    pub(crate) fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// Adds the files that the agent finds under `id`, which is that of the session or of one of its subagents.
    pub(crate) fn find_files_of(&mut self, id: &str) {
        for path in self.locate_files(id) {
            self.add_file(&path);
        }
    }

    /// Reads what the files have gained. If the read `is_final`, a last line without a line feed is read too.
    pub(crate) fn read_with(&mut self, observer: &mut dyn Observer, is_final: bool) {
        for file in &mut self.files {
            if let Err(cause) = file.read(&*self.agent, &mut self.fold, observer, &mut self.problems, is_final) {
                self.problems.unreadable.insert(file.path.clone(), cause);
            } else {
                self.problems.unreadable.remove(&file.path);
            }
        }
        self.read_parent();
    }

    /// What a fork needs from its parent. It is empty if there is no parent, or none of its files was found.
    pub(crate) fn inheritance(&self) -> Inheritance<'_> {
        let parent = match &self.parent {
            Some(parent) if parent.has_files() => parent,
            _ => return Inheritance::default(),
        };

        // The parent's turn may itself be a copy.
        let ids_in_grandparent = parent.inheritance().original_ids;
        let mut original_ids = HashMap::new();
        for (id_in_forks, id) in parent.fold.ids_in_forks() {
            original_ids.insert(id_in_forks, ids_in_grandparent.get(id).copied().unwrap_or(id));
        }
        Inheritance { original_ids, statements: parent.fold.statements() }
    }

    /// Asks the agent for the files of the session `id`, with this session's files as a hint of where to look.
    fn locate_files(&self, id: &str) -> Vec<PathBuf> {
        let known: Vec<_> = self.files().map(Path::to_owned).collect();
        self.agent.files_of(&self.home, id, &known)
    }

    /// Reads the session that this one is a fork of, if that is needed. Its problems are not reported here, but when it
    /// is read for its own sake.
    fn read_parent(&mut self) {
        let Some(id) = self.fold.parent_if_needed() else { return };
        if self.depth >= MAX_ANCESTORS {
            return;
        }

        if self.parent.as_ref().is_none_or(|parent| parent.fold.session != id) {
            let mut parent = Self { depth: self.depth + 1, ..Self::new(Arc::clone(&self.agent), &self.home, id) };
            // A parent's file usually lies beside that of its fork.
            for path in self.locate_files(id) {
                parent.add_file(&path);
            }
            self.parent = Some(Box::new(parent));
        }
        if let Some(parent) = &mut self.parent {
            parent.read();
        }
    }
}

impl OpenFile {
    /// Decodes the lines that the file has gained, and applies their events to `fold`.
    fn read(
        &mut self,
        agent: &dyn Agent,
        fold: &mut Fold,
        observer: &mut dyn Observer,
        problems: &mut Problems,
        is_final: bool,
    ) -> io::Result<()> {
        let mut past_length = observer.past_length(&self.path);
        if self.lines.is_stale()? {
            // The file was replaced. The fold keeps what it has, and recognises the events that come again.
            self.lines = agent.lines_of(&self.path);
            self.decoder = agent.decoder(&self.path);
            past_length = 0;
        }

        let Self { path, lines, decoder, current_turn } = self;
        let mut events = Vec::new();
        let mut on_line = |line: Line<'_>, is_past: bool| {
            let decoded = match line {
                Line::Whole(bytes) if bytes.trim_ascii().is_empty() => Ok(()),
                Line::Whole(bytes) => decoder.decode(bytes, &mut events),
                Line::TooLong => Err(Unreadable::TooLong),
            };
            for event in events.drain(..) {
                let is_new = !is_past && observer.observe(path, &event);
                fold.apply(current_turn, event, is_new);
            }
            if !is_past && let Err(reason) = decoded {
                let (count, _first_reason) = problems.skipped.entry(path.clone()).or_insert((0, reason));
                *count += 1;
                fold.note_gap(*current_turn);
            }
        };

        if lines.position() < past_length {
            lines.read(past_length, &mut |line| on_line(line, true))?;
        }
        lines.read(u64::MAX, &mut |line| on_line(line, false))?;
        if is_final {
            lines.finish(&mut |line| on_line(line, false));
        }
        Ok(())
    }
}

impl fmt::Debug for SessionReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionReader").field("id", &self.fold.session).finish_non_exhaustive()
    }
}
