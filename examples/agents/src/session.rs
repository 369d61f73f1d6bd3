//! Reading the files of one session into the fold.

use std::{
    collections::{BTreeMap, HashMap},
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    Agent, Decoder, Event, History, Line, LineSource, Unreadable,
    fold::{Fold, Inheritance, Place},
    prices::Prices,
};

/// A fork of a fork is followed so far back. It also ends a ring of sessions that name each other.
const MOST_ANCESTORS: u8 = 64;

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

struct OpenFile {
    path: PathBuf,
    lines: Box<dyn LineSource>,
    decoder: Box<dyn Decoder>,
    place: Place,
}

/// Tells the events of the run that is watched from those of a session's past.
pub(crate) trait Observer {
    /// The position at which `file` ended before the run.
    fn past_length(&self, _file: &Path) -> u64 {
        0
    }

    /// Sees an event that is beyond that length, and says whether it is the run's.
    fn is_new(&mut self, _file: &Path, _event: &Event) -> bool {
        true
    }
}

struct Import;

impl Observer for Import {}

impl SessionReader {
    /// The session `id` in the agent's `home`. It has no file yet.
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

    /// Adds one of its files, unless it has it.
    pub fn add_file(&mut self, path: &Path) {
        if self.files.iter().all(|file| file.path != path) {
            let decoder = self.agent.decoder(path);
            self.files.push(OpenFile {
                path: path.to_owned(),
                lines: self.agent.lines_of(path),
                decoder,
                place: Place::default(),
            });
        }
    }

    /// Adds the files that its agent finds.
    pub fn find_files(&mut self) {
        self.find_files_of(&self.fold.session.clone());
    }

    pub(crate) fn find_files_of(&mut self, session: &str) {
        let known: Vec<_> = self.files.iter().map(|file| file.path.clone()).collect();
        for path in self.agent.files_of(&self.home, session, &known) {
            self.add_file(&path);
        }
    }

    /// Reads the whole lines that its files have gained.
    pub fn read(&mut self) {
        self.read_with(&mut Import, false);
    }

    /// The same where nothing more is written, so a last line without a line feed is read too.
    pub fn read_to_the_end(&mut self) {
        self.read_with(&mut Import, true);
    }

    /// Says whether the session has been quiet for long enough that its last answer is taken for the end of the turn. It
    /// matters only for an agent that does not [mark that end](crate::Spec::marks_end_of_turn).
    pub fn set_paused(&mut self, is_paused: bool) {
        self.fold.is_paused = is_paused;
    }

    /// Its turns. Unless it `is_silent`, its last one may still go on.
    pub fn history(&self, prices: &Prices, is_silent: bool) -> History {
        self.fold.history(&self.inheritance(), prices, is_silent)
    }

    /// The end of its [history](Self::history): every turn that has changed since this was last called, and the last
    /// one. It takes no longer for a long session than for a short one.
    pub fn changes(&mut self, prices: &Prices, is_silent: bool) -> History {
        match self.fold.take_tail() {
            Some(tail) => tail.history(&Inheritance { totals: &[], ..self.inheritance() }, prices, is_silent),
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

    pub(crate) fn read_with(&mut self, observer: &mut dyn Observer, is_final: bool) {
        for file in &mut self.files {
            match file.read(&*self.agent, &mut self.fold, observer, &mut self.problems, is_final) {
                Ok(()) => drop(self.problems.unreadable.remove(&file.path)),
                Err(cause) => drop(self.problems.unreadable.insert(file.path.clone(), cause)),
            }
        }
        self.read_parent();
    }

    /// The problems of a parent are told where it is read for itself.
    fn read_parent(&mut self) {
        let Some(id) = self.fold.parent_if_needed().filter(|_| self.depth < MOST_ANCESTORS) else { return };
        if self.parent.as_ref().is_none_or(|parent| parent.fold.session != id) {
            let mut parent = Self { depth: self.depth + 1, ..Self::new(Arc::clone(&self.agent), &self.home, id) };
            // As a rule it lies beside its fork.
            let beside: Vec<_> = self.files.iter().map(|file| file.path.clone()).collect();
            for path in self.agent.files_of(&self.home, id, &beside) {
                parent.add_file(&path);
            }
            self.parent = Some(Box::new(parent));
        }
        if let Some(parent) = &mut self.parent {
            parent.read();
        }
    }

    pub(crate) fn inheritance(&self) -> Inheritance<'_> {
        let Some(parent) = self.parent.as_ref().filter(|parent| parent.has_files()) else {
            return Inheritance::default();
        };
        let of_grandparent = parent.inheritance();
        let mut ids = HashMap::new();
        for (id_in_forks, id) in parent.fold.ids_in_forks() {
            ids.insert(id_in_forks, of_grandparent.ids.get(id).copied().unwrap_or(id));
        }
        Inheritance { ids, totals: parent.fold.stated() }
    }
}

impl OpenFile {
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
            // The fold keeps what it has, and knows it again.
            self.lines = agent.lines_of(&self.path);
            self.decoder = agent.decoder(&self.path);
            past_length = 0;
        }
        let Self { path, lines, decoder, place } = self;
        let mut events = Vec::new();
        let mut take = |line: Line<'_>, is_past: bool| {
            let decoded = match line {
                Line::Whole(bytes) if bytes.trim_ascii().is_empty() => Ok(()),
                Line::Whole(bytes) => decoder.decode(bytes, &mut events),
                Line::TooLong => Err(Unreadable::TooLong),
            };
            for event in events.drain(..) {
                let is_new = !is_past && observer.is_new(path, &event);
                fold.take(place, event, is_new);
            }
            if let Err(why) = decoded
                && !is_past
            {
                problems.skipped.entry(path.clone()).or_insert((0, why)).0 += 1;
                fold.note_gap(*place);
            }
        };
        if lines.position() < past_length {
            lines.read(past_length, &mut |line| take(line, true))?;
        }
        lines.read(u64::MAX, &mut |line| take(line, false))?;
        if is_final {
            lines.finish(&mut |line| take(line, false));
        }
        Ok(())
    }
}

impl fmt::Debug for SessionReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionReader").field("id", &self.fold.session).finish_non_exhaustive()
    }
}
