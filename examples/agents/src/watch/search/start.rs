//! One start of the agent, and how well a stored prompt fits it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use loupe_runs::value::Timestamp;

use super::{
    TIME_TOLERANCE,
    prompts::{Prompt, letters_of},
};
use crate::{Agent, Asked};

/// How long a prompt with a [doubtful](Fit::is_doubtful) fit is left for a wrapper that it fits better.
const WAIT_FOR_OWNER: Duration = Duration::from_secs(3);

/// One time that the run has started its agent.
pub(super) struct AgentStart {
    /// The id of its process, once that has been seen.
    pub(super) pid: Option<i32>,
    first_seen: Timestamp,
    last_seen: Timestamp,
    pub(super) home: PathBuf,
    /// The folder that it works in, with links resolved.
    folder: PathBuf,
    asked: Asked,
    /// The [letters](letters_of) of each argument.
    arguments: Vec<String>,
    pub(super) is_interactive: bool,
    /// Whether it is the run's command itself, rather than a process that the command started.
    is_the_command: bool,
    /// The id of the session, if the agent has printed it.
    printed_session: Option<String>,
    /// The ids of the sessions that were matched with it. Only an interactive start has several.
    pub(super) sessions: Vec<String>,
    /// How well the prompt of its last match fits.
    pub(super) fit: Option<Fit>,
}

/// How well a prompt fits a start. A better fit compares as less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// The prompt's session is known to be the run's.
    KnownSession,
    /// The prompt has exactly the words of the command line.
    SameWords,
    /// The prompt has the words of the command line before or after others, which may have been piped in.
    MoreWords,
    /// Only the folder and the time fit. The command line has no prompt to compare, or a person may have typed another.
    SameFolder,
}

impl Fit {
    pub(super) fn is_doubtful(self) -> bool {
        self > Self::SameWords
    }
}

impl AgentStart {
    pub(super) fn new(
        agent: &dyn Agent,
        arguments: &[String],
        folder: &Path,
        usual_home: PathBuf,
        has_keyboard: bool,
        now: Timestamp,
    ) -> Self {
        let asked = agent.asked(arguments);
        let home = match &asked.home {
            Some(home) => folder.join(home),
            None => usual_home,
        };
        Self {
            pid: None,
            first_seen: now,
            last_seen: now,
            home,
            folder: working_folder(folder, &asked),
            arguments: arguments.iter().map(|argument| letters_of(argument)).collect(),
            is_interactive: has_keyboard && !asked.is_batch,
            asked,
            is_the_command: false,
            printed_session: None,
            sessions: Vec::new(),
            fit: None,
        }
    }

    /// Marks this start as the run's command, which lives as long as the run.
    pub(super) fn into_command(self) -> Self {
        Self { last_seen: Timestamp::MAX, is_the_command: true, ..self }
    }

    /// Notes that the start's process is alive `now`, in `folder`.
    pub(super) fn note_process(&mut self, pid: i32, folder: &Path, now: Timestamp) {
        if self.pid.is_none() {
            self.pid = Some(pid);
            self.folder = working_folder(folder, &self.asked);
        }
        self.last_seen = self.last_seen.max(now);
    }

    pub(super) fn has_session(&self, id: &str) -> bool {
        self.printed_session.as_deref() == Some(id) || self.sessions.iter().any(|session| session == id)
    }

    /// Whether a session id in the run's output may come from this start. Under a script it is not known which start
    /// has printed it, so one that has a match already is passed over.
    pub(super) fn may_have_printed_a_session(&self) -> bool {
        self.printed_session.is_none() && !self.is_interactive && (self.is_the_command || self.sessions.is_empty())
    }

    /// Notes the session that the start has printed. Returns the id of the session that was matched with it before.
    pub(super) fn set_printed_session(&mut self, id: &str) -> Option<String> {
        self.printed_session = Some(id.to_owned());
        self.fit = None;
        self.sessions.pop()
    }

    /// Notes a match. Returns the id of the session that it replaces.
    pub(super) fn add_session(&mut self, id: String, fit: Fit) -> Option<String> {
        let replaced = if self.is_interactive { None } else { self.sessions.pop() };
        self.sessions.push(id);
        self.fit = Some(fit);
        replaced
    }

    /// Whether the start needs a match, or may get another: a person may begin another session, and a prompt with the
    /// exact words may yet be stored.
    pub(super) fn is_searching(&self) -> bool {
        self.sessions.is_empty() || self.is_interactive || (self.is_the_command && self.fit == Some(Fit::MoreWords))
    }

    /// The fit and the index of the prompt that fits best. Of several that fit equally well, the earliest wins.
    pub(super) fn best_prompt(&self, prompts: &[Prompt], own_ids: &[&str], is_last: bool) -> Option<(Fit, usize)> {
        let mut candidates = Vec::new();
        for (index, prompt) in prompts.iter().enumerate() {
            let Some(fit) = self.fit_of(prompt, own_ids) else { continue };
            // A doubtful prompt is left for a while, in case another wrapper has its exact words.
            let must_wait = fit.is_doubtful() && !is_last && prompt.found_at.elapsed() < WAIT_FOR_OWNER;
            let is_no_better = !self.is_interactive && self.fit.is_some_and(|present_fit| present_fit <= fit);
            if !must_wait && !is_no_better {
                candidates.push((fit, prompt.turn.at, index));
            }
        }
        let (fit, _, index) = candidates.into_iter().min()?;
        Some((fit, index))
    }

    /// How well a prompt fits, or `None` if it cannot be this start's. `own_ids` are the sessions that are known to be
    /// the run's.
    fn fit_of(&self, prompt: &Prompt, own_ids: &[&str]) -> Option<Fit> {
        let Prompt { session, turn, .. } = prompt;
        // The prompt must be from the time in which the process was alive.
        if self.first_seen.since(turn.at) > TIME_TOLERANCE || turn.at.since(self.last_seen) > TIME_TOLERANCE {
            return None;
        }
        if let Some(printed_session) = &self.printed_session {
            return if *printed_session == session.id { Some(Fit::KnownSession) } else { None };
        }

        let fit = self.fit_by_words(prompt)?;
        if own_ids.contains(&session.id.as_str()) {
            return Some(Fit::KnownSession);
        }

        // The prompt must be from the start's folder, unless the command line names its session.
        let is_resumed = self.asked.resumes.as_ref() == Some(&session.id);
        if !is_resumed
            && let Some(folder) = &turn.folder
            && resolve_links(folder) != self.folder
        {
            return None;
        }

        // A session with turns from before the run is this start's only if the start may have resumed one, or if the
        // words are exact. A process that has overwritten its arguments may have been asked for anything.
        let asks_to_resume = self.asked.goes_on;
        let may_resume = asks_to_resume || self.is_interactive || self.arguments.iter().all(String::is_empty);
        if prompt.has_past && !may_resume && fit != Fit::SameWords {
            return None;
        }
        Some(fit)
    }

    /// How well a prompt fits by its words alone, or `None` if they show that it is another command's.
    fn fit_by_words(&self, prompt: &Prompt) -> Option<Fit> {
        if self.has_as_arguments(&prompt.letters) {
            return Some(Fit::SameWords);
        }
        let asked_letters = match &self.asked.prompt {
            // An agent replaces a `/command` with its template, and an `@file` with its text, so neither can be
            // compared.
            Some(text) if !text.starts_with(['/', '@']) => letters_of(text),
            _ => return Some(Fit::SameFolder),
        };

        if prompt.letters == asked_letters {
            Some(Fit::SameWords)
        } else if prompt.letters.ends_with(&asked_letters) || prompt.letters_of_first_line == asked_letters {
            Some(Fit::MoreWords)
        } else if self.is_interactive {
            Some(Fit::SameFolder)
        } else {
            None
        }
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
}

/// The folder that an agent works in if it was started in `folder`.
fn working_folder(folder: &Path, asked: &Asked) -> PathBuf {
    resolve_links(&folder.join(asked.folder.clone().unwrap_or_default()))
}

fn resolve_links(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}
