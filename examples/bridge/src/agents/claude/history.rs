//! A whole session of Claude Code, as turns.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use loupe_runs::value::Timestamp;
use memchr::memmem::Finder;
use regex::bytes::Regex;

use super::{
    ClaudeCode,
    billing::{Billing, Entry, Stated},
    format::{self, Answer, Assistant, Attachment, Head, NO_MODEL, User},
    spend::Request,
    subagents::{Filed, Launch, Nested},
};
use crate::agents::{Archive, History, Turn, Variables, text_of};

/// No line without one of these matters. In a text, the quotes would be escaped.
static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(assistant|user|cost-state|max_turns_reached)""#).expect("it is a valid pattern"));
static TOOL_RESULT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""tool_use_id":"#));

impl History for ClaudeCode {
    fn home(&self, variables: &Variables) -> Option<PathBuf> {
        variables.folder("CLAUDE_CONFIG_DIR", ".claude")
    }

    fn folders(&self) -> &'static [&'static str] {
        &["projects"]
    }

    fn session_of(&self, file: &Path, _: &mut Archive) -> String {
        stem_of_session(file).display().to_string()
    }

    fn turns(&self, files: &[PathBuf], archive: &mut Archive) -> Vec<Turn> {
        let Some(stem) = files.first().map(|file| stem_of_session(file)) else { return Vec::new() };
        let (main, subagents): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.with_extension("") == stem);
        if main.is_empty() {
            // Only the main file has the keys of the turns that this work is part of.
            archive.lacking.push(stem.with_extension("jsonl"));
            return Vec::new();
        }
        let (mut session, mut filed) = (Session::named(&stem), Filed::default());
        for file in main {
            archive.lines(file, |line| session.take(line));
        }
        session.is_past_main = true;
        let mut endings = Vec::new();
        for file in subagents {
            session.has_answered = false;
            archive.lines(file, |line| session.take(line));
            let name = file.file_stem().unwrap_or_default().display().to_string();
            filed.0.insert(name.trim_start_matches("agent-").to_owned(), session.has_answered);
            endings.push((file, session.has_answered));
        }
        for (file, has_ended) in endings {
            session.nested.take_file(file, has_ended, archive);
        }
        for &place in session.nested.0.values() {
            session.billing.entries[place].lacks_work = true;
            archive.lacking.push(stem.join("subagents"));
        }
        // A fork's copies name the subagents of its parent.
        for entry in session.billing.entries.iter_mut().filter(|entry| !entry.requests.is_empty()) {
            for launch in entry.launches.iter().filter(|launch| filed.lacks(launch)) {
                entry.lacks_work = true;
                archive.lacking.push(stem.join(format!("subagents/agent-{}.jsonl", launch.agent_id)));
            }
        }
        let inherited = session.forked_from.as_ref().map(|parent| {
            // Its faults are counted where it is read for itself.
            let (mut read, file) = (Session::named(Path::new(parent)), stem.with_file_name(format!("{parent}.jsonl")));
            Archive::default().lines(&file, |line| read.take(line));
            read.billing.stated
        });
        session.billing.into_turns(inherited.as_deref())
    }
}

/// A subagent's file is below the folder `SESSION/subagents`.
fn stem_of_session(file: &Path) -> PathBuf {
    let subagents = file.ancestors().skip(1).take(3).find(|folder| folder.ends_with("subagents"));
    subagents.and_then(Path::parent).map_or_else(|| file.with_extension(""), Path::to_owned)
}

#[derive(Default)]
struct Session {
    id: String,
    billing: Billing,
    prompts: HashSet<String>,
    /// By the message's id, the place of its turn and its own place there.
    requests: HashMap<String, (usize, usize)>,
    forked_from: Option<String>,
    is_past_main: bool,
    nested: Nested,
    /// Whether the last message that was read asks for no tool.
    has_answered: bool,
}

impl Session {
    fn named(stem: &Path) -> Self {
        Self { id: stem.file_name().unwrap_or_default().display().to_string(), ..Self::default() }
    }

    fn take(&mut self, line: &[u8]) -> Option<()> {
        let Some(mark) = MARK.find(line) else { return Some(()) };
        let beginning = &line[..line.len().min(mark.end() + 100)];
        if mark.as_bytes() == br#""user""# && TOOL_RESULT.find(beginning).is_some() {
            if self.is_past_main {
                self.nested.take_result(line);
            } else if let Some(entry) = self.billing.entries.last_mut() {
                entry.launches.extend(Launch::read(line));
            }
            return Some(());
        }
        let line = text_of(line);
        let answer = || serde_json::from_str(&line).ok().filter(|answer: &Answer<'_>| answer.r#type == "assistant");
        if mark.as_bytes() == br#""assistant""#
            && let Some(answer) = answer()
        {
            return self.take_answer(&answer, &line);
        }
        let head: Head<'_> = serde_json::from_str(&line).ok()?;
        let last = self.billing.entries.last_mut().map(|entry| &mut entry.turn);
        match head.r#type {
            "assistant" => self.take_answer(&answer()?, &line)?,
            _ if head.is_of_subagent() => {}
            "user" => self.take_user(&serde_json::from_str(&line).ok()?, head.timestamp.0?),
            "cost-state" => {
                let at = last.map_or(Timestamp::MIN, |turn| turn.ended_at);
                let totals = serde_json::from_str(&line).ok()?;
                self.billing.stated.push(Stated { turns: self.billing.entries.len(), at, totals });
            }
            "attachment" => {
                if let Some((turn, failure)) = last.zip(serde_json::from_str::<Attachment>(&line).ok()?.failure()) {
                    (turn.failure, turn.has_ended) = (Some(failure), true);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn take_user(&mut self, user: &User, at: Timestamp) {
        if let Some(prompt) = user.prompt() {
            let mut turn = Turn::new(user.turn_id(&self.id, at), self.id.clone(), at);
            turn.note_prompt(prompt);
            (turn.folder, turn.branch) = (user.cwd.text().map(Into::into), user.git_branch.text().map(Into::into));
            if self.prompts.insert(turn.id.clone()) {
                self.billing.entries.push(Entry::new(turn));
            }
        } else if let Some(Entry { turn, .. }) = self.billing.entries.last_mut().filter(|_| user.is_interrupt()) {
            turn.note_work(at);
            (turn.failure, turn.has_ended) = (Some(format::interrupted()), true);
        }
    }

    fn take_answer(&mut self, answer: &Answer<'_>, line: &str) -> Option<()> {
        let (message, at, entries) = (&answer.message, answer.timestamp, &mut self.billing.entries);
        let is_error = answer.is_api_error_message.is_true();
        self.has_answered = message.stop_reason.0 != Some("tool_use");
        if message.model == NO_MODEL && !is_error {
            return Some(());
        }
        if entries.is_empty() {
            entries.push(Entry::new(Turn::new(message.id.to_string(), self.id.clone(), at)));
        }
        let known = self.requests.get(&*message.id).copied();
        let by_time = || entries.iter().rposition(|entry| entry.turn.started_at <= at).unwrap_or(0);
        let place = match known {
            Some((place, _)) => place,
            None if answer.is_sidechain.is_true() => by_time(),
            None => entries.len() - 1,
        };
        if self.is_past_main {
            self.nested.take_answer(line, place);
        }
        let Entry { turn, requests, copies, .. } = &mut entries[place];
        turn.note_work(at);
        // An old release kept a subagent's lines in a session of their own.
        if !answer.is_sidechain.is_true() || turn.prompt.is_none() {
            turn.failure = if is_error { serde_json::from_str::<Assistant>(line).ok()?.failure() } else { None };
            turn.has_ended = is_error || message.stop_reason.0.is_some_and(|reason| reason != "tool_use");
            if !is_error {
                turn.model.get_or_insert_with(|| message.model.to_string());
                turn.peak_context = turn.peak_context.max(message.usage.context());
            }
        }
        if message.model == NO_MODEL {
            return Some(());
        }
        let parent = answer.copied_from.0.filter(|&parent| parent != self.id);
        if let Some(parent) = parent {
            // The last one counts: a fork of a fork has the lines of both.
            (turn.session, self.forked_from) = (parent.to_owned(), Some(parent.to_owned()));
        }
        let (list, tokens) = (if parent.is_some() { copies } else { requests }, message.usage.tokens());
        match known {
            Some((_, nth)) => {
                let fuller = list.get_mut(nth).filter(|request| tokens.output > request.tokens.output);
                fuller.into_iter().for_each(|request| request.tokens = tokens);
            }
            None => {
                self.requests.insert(message.id.to_string(), (place, list.len()));
                list.push(Request { model: message.model.to_string(), tokens, at });
            }
        }
        Some(())
    }
}
