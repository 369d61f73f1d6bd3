//! Claude Code.
//!
//! A session is `projects/FOLDER/SESSION.jsonl` in its home, with its subagents' files below `SESSION/subagents`. While
//! a process runs, `sessions/PID.json` names its session. A resume appends to the file, and a fork copies the old lines
//! with their old times into a new one.

mod billing;
mod format;
mod history;
mod spend;
mod subagents;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::BuildHasher,
    path::{Path, PathBuf},
};

use format::{Assistant, Attachment, Ending, Head, Totals, User};
use loupe_runs::{
    record::CallKind,
    value::{Cause, Timestamp},
};
use serde_json::value::RawValue;
use spend::{Request, Span};
use uuid::Uuid;

use super::{
    Agent, Call, Calls, Files, History, Launch, Process, Session, Spend, Transcript, Window, command_line, json::Unread,
};

/// The reader of Claude Code, in every output format.
#[derive(Debug, Default)]
pub struct ClaudeCode {
    window: Window,
    home: PathBuf,
    /// What its arguments tell.
    prompt: Option<String>,
    resumes: Option<String>,
    resumes_the_latest: bool,
    /// The run's sessions, and those that they were forked from.
    conversations: Vec<Conversation>,
    /// By the message's id, each with the place of its conversation.
    requests: HashMap<String, (usize, Request)>,
    turns: BTreeSet<String>,
    peak_context: Option<u64>,
    calls: Calls,
    messages: Vec<(Timestamp, String)>,
    /// The hashes of all messages, since each is both printed and stored.
    known_messages: HashSet<u64>,
    is_interactive: bool,
    unread: Unread,
}

#[derive(Debug, Default)]
struct Conversation {
    id: String,
    home: PathBuf,
    file: Option<PathBuf>,
    /// Otherwise it is read only for its totals, which a fork has taken over.
    is_the_runs: bool,
    forked_from: Option<String>,
    has_past: bool,
    /// The time of the first line that is the run's own.
    began_at: Option<Timestamp>,
    /// When its model first answered it, and not the session that it was forked from.
    answered_at: Option<Timestamp>,
    /// The time of the latest stored line.
    stored_until: Option<Timestamp>,
    /// Each with the time of the line before it.
    stored_totals: Vec<(Timestamp, Totals)>,
    printed_totals: Option<Totals>,
    /// The first prompt since the last stored totals.
    uncounted_from: Option<Timestamp>,
    model: Option<String>,
    prompt: Option<String>,
    said: Option<String>,
    failure: Option<Cause>,
    /// The printed result and failure, which come last whatever the order of reading.
    ending: Option<(Option<String>, Option<Cause>)>,
}

impl Agent for ClaudeCode {
    fn harness(&self) -> &'static str {
        "claude-code"
    }

    fn programs(&self) -> &'static [&'static str] {
        &["claude", "@anthropic-ai/claude-code"]
    }

    fn begin(&mut self, launch: &Launch) {
        let switches = ["-p", "--print", "--", "-c", "--continue", "--verbose", "--no-session-persistence"];
        self.window = Window::of(launch);
        self.home = self.home(&launch.variables).unwrap_or_default();
        self.prompt = command_line::prompt(&launch.arguments, &switches).map(str::to_owned);
        let resumes = command_line::option(&launch.arguments, &["-r", "--resume"]);
        self.resumes = resumes.filter(|id| Uuid::try_parse(id).is_ok()).map(str::to_owned);
        self.resumes_the_latest = launch.arguments.iter().any(|word| word == "-c" || word == "--continue");
    }

    fn sessions_of(&self, process: &Process, files: &Files) -> Vec<Session> {
        let home = self.home(&process.variables).unwrap_or_else(|| self.home.clone());
        let entry = files.beginning(&home.join(format!("sessions/{}.json", process.pid))).unwrap_or_default();
        let entry: serde_json::Value = serde_json::from_str(&entry).unwrap_or_default();
        // A process that was killed leaves its entry, and another may get its pid.
        let is_stale = entry["startedAt"].as_i64().is_some_and(|start| start < self.window.start.unix_millis());
        let id = entry["sessionId"].as_str().filter(|_| !is_stale);
        id.map(|id| Session { id: id.to_owned(), home }).into_iter().collect()
    }

    fn read_printed(&mut self, line: &str, now: Timestamp) -> bool {
        if line.starts_with("Error: Exceeded USD budget")
            && let Some(conversation) = self.conversations.iter_mut().rfind(|it| it.is_the_runs)
        {
            conversation.ending = Some((None, Some(Cause::budget().with_message(line))));
        }
        // With `--verbose`, the format `json` is one list of all the lines of `stream-json`.
        let list = line.starts_with('[').then(|| serde_json::from_str::<Vec<&RawValue>>(line).ok()).flatten();
        match list {
            Some(items) => items.iter().filter(|item| self.take_printed(item.get(), now)).count() > 0,
            None => line.starts_with('{') && self.take_printed(line, now),
        }
    }

    fn read_stored(&mut self, sighted: &[Session], files: &mut Files) {
        for Session { id, home } in sighted {
            let place = self.place_of(id, home);
            self.claim(place, files).home.clone_from(home);
        }
        if let Some(id) = self.resumes.clone() {
            self.place_of(&id, &self.home.clone());
        }
        // Reading a fork adds the session that it is from.
        let mut place = 0;
        while place < self.conversations.len() {
            self.read_conversation(place, files);
            place += 1;
        }
    }

    fn take_messages(&mut self) -> Vec<(Timestamp, String)> {
        std::mem::take(&mut self.messages)
    }

    fn transcript(&self) -> Transcript {
        let mut own: Vec<_> = self.conversations.iter().enumerate().filter(|(_, it)| it.began_at.is_some()).collect();
        own.sort_by_key(|(_, conversation)| conversation.began_at);
        let (first, last) = (own.first().map(|&(_, first)| first), own.last().map(|&(_, last)| last));
        let (result, printed_failure) = last.and_then(|last| last.ending.clone()).unwrap_or_default();
        let continues = first.and_then(|it| it.forked_from.clone().or_else(|| it.has_past.then(|| it.id.clone())));
        Transcript {
            sessions: own.iter().map(|(_, it)| Session { id: it.id.clone(), home: it.home.clone() }).collect(),
            continues: continues.or_else(|| self.resumes.clone()),
            turns: self.turns.clone(),
            model: first.and_then(|first| first.model.clone()),
            prompt: first.and_then(|first| first.prompt.clone()).or_else(|| self.prompt.clone()),
            final_message: result.or_else(|| last?.said.clone()),
            // A stored note of an error names its kind, and a printed one has the words for a limit.
            failure: match (last.and_then(|last| last.failure.clone()), printed_failure) {
                (Some(stored), printed) if stored.message.is_some() || printed.is_none() => Some(stored),
                (_, printed) => printed,
            },
            is_interactive: self.is_interactive,
            spend: Spend::sum(own.iter().map(|&(place, _)| self.spend_of(place))),
            peak_context: self.peak_context,
            calls: self.calls.clone(),
            warnings: self.unread.warnings.clone(),
        }
    }

    fn history(&self) -> Option<&dyn History> {
        Some(self)
    }
}

impl ClaudeCode {
    fn place_of(&mut self, id: &str, home: &Path) -> usize {
        self.conversations.iter().position(|known| known.id == id).unwrap_or_else(|| {
            self.conversations.push(Conversation { id: id.to_owned(), home: home.to_owned(), ..Default::default() });
            self.conversations.len() - 1
        })
    }

    /// Makes a conversation the run's. What was read of it only for its totals is read again.
    fn claim(&mut self, place: usize, files: &mut Files) -> &mut Conversation {
        let conversation = &mut self.conversations[place];
        if !std::mem::replace(&mut conversation.is_the_runs, true)
            && let Some(file) = &conversation.file
        {
            files.rewind(file);
            (conversation.stored_totals, conversation.stored_until) = Default::default();
        }
        conversation
    }

    fn take_printed(&mut self, line: &str, now: Timestamp) -> bool {
        let Ok(head) = serde_json::from_str::<Head<'_>>(line) else { return false };
        let Some(id) = head.session_id.0 else { return false };
        let (place, at) = (self.place_of(id, &self.home.clone()), head.timestamp.0.unwrap_or(now));
        if head.r#type == "result" {
            let ending: Ending = serde_json::from_str(line).unwrap_or_default();
            let conversation = &mut self.conversations[place];
            conversation.printed_totals = self.unread.parse(line, "the result that Claude Code printed");
            conversation.ending = Some((ending.result.text().map(str::to_owned), ending.failure()));
        }
        if self.window.holds(at) {
            self.take_own(place, &head, line, at, false);
        }
        true
    }

    fn read_conversation(&mut self, place: usize, files: &mut Files) {
        if self.conversations[place].began_at.is_some() {
            self.claim(place, files);
        }
        let Conversation { id, home, file, is_the_runs, .. } = &mut self.conversations[place];
        if file.is_none() && Uuid::try_parse(id).is_ok() {
            let folders = files.list(&home.join("projects"));
            *file = folders.iter().map(|folder| folder.join(format!("{id}.jsonl"))).find(|path| files.exists(path));
        }
        let Some(file) = file.clone() else { return };
        let subagents = if *is_the_runs { files.below(&file.with_extension("").join("subagents"), 3) } else { vec![] };
        files.new_lines(&file, |line| self.take_stored(place, line, &file));
        for file in subagents.iter().filter(|file| file.extension().is_some_and(|kind| kind == "jsonl")) {
            files.new_lines(file, |line| self.take_stored(place, line, file));
        }
    }

    fn take_stored(&mut self, place: usize, line: &str, file: &Path) {
        let Some(head) = self.unread.parse::<Head<'_>>(line, format_args!("a line of {}", file.display())) else {
            return;
        };
        let conversation = &mut self.conversations[place];
        if head.r#type == "cost-state" {
            let totals = self.unread.parse(line, format_args!("a `cost-state` line of {}", file.display()));
            if let Some(totals) = totals.filter(|_| conversation.stored_until < Some(self.window.end)) {
                conversation.stored_totals.push((conversation.stored_until.unwrap_or(Timestamp::MIN), totals));
                conversation.uncounted_from = None;
            }
        }
        let Some(at) = head.timestamp.0 else { return };
        if !head.is_of_subagent() {
            conversation.stored_until = conversation.stored_until.max(Some(at));
        }
        conversation.has_past |= at < self.window.start;
        if let Some(parent) = head.copied_from.0.filter(|&parent| parent != conversation.id) {
            // The last one counts: a fork of a fork has the lines of both.
            conversation.forked_from = Some(parent.to_owned());
            let home = conversation.home.clone();
            self.place_of(parent, &home);
        } else if conversation.is_the_runs && self.window.holds(at) {
            self.take_own(place, &head, line, at, true);
        }
    }

    fn take_own(&mut self, place: usize, head: &Head<'_>, line: &str, at: Timestamp, is_stored: bool) {
        self.conversations[place].began_at.get_or_insert(at);
        self.is_interactive |= head.entrypoint.0 == Some("cli");
        self.calls.note_work(at);
        match head.r#type {
            "assistant" => {
                if let Some(assistant) = self.unread.parse(line, "an `assistant` line of Claude Code") {
                    self.take_assistant(place, &assistant, at, head.is_of_subagent());
                }
            }
            "user" => {
                if let Some(user) = self.unread.parse(line, "a `user` line of Claude Code") {
                    self.take_user(place, &user, at, is_stored && !head.is_of_subagent());
                }
            }
            "attachment" if !head.is_of_subagent() => {
                if let Some(failure) = serde_json::from_str::<Attachment>(line).ok().and_then(|it| it.failure()) {
                    self.conversations[place].failure = Some(failure);
                }
            }
            _ => {}
        }
    }

    fn take_assistant(&mut self, place: usize, assistant: &Assistant, at: Timestamp, in_subagent: bool) {
        let (message, failure) = (&assistant.message, assistant.failure());
        let is_of_the_model = message.model != format::NO_MODEL;
        if !in_subagent && (is_of_the_model || failure.is_some()) {
            let conversation = &mut self.conversations[place];
            conversation.failure = failure;
            if let Some(text) = message.content.text()
                && self.known_messages.insert(self.known_messages.hasher().hash_one((&message.id, text)))
            {
                self.messages.push((at, text.to_owned()));
            }
            conversation.said = message.content.text().map(str::to_owned).or(conversation.said.take());
            if is_of_the_model {
                conversation.answered_at.get_or_insert(at);
                conversation.model = Some(message.model.clone());
                self.peak_context = self.peak_context.max(message.usage.context());
            }
        }
        if is_of_the_model {
            let request = Request { model: message.model.clone(), tokens: message.usage.tokens(), at };
            let (_, known) = self.requests.entry(message.id.clone()).or_insert((place, request.clone()));
            // A printed line has only the count of the message's opening.
            if request.tokens.output > known.tokens.output {
                *known = request;
            }
        }
        for block in &message.content.0 {
            let Some((id, tool)) = block.id.text().zip(block.name.text()) else { continue };
            let kind = if format::SUBAGENT_TOOLS.contains(&tool) { CallKind::Subagent } else { CallKind::Tool };
            let (mut call, input) = (Call::new(tool, kind, at), block.input.0.as_ref());
            if tool == "Bash" {
                call.ran(input.and_then(|input| input.command.text()).unwrap_or_default());
            }
            call.waits_on = input.and_then(|input| input.task_id.text()).map(str::to_owned);
            self.calls.begin(id, Call { in_subagent, ..call });
        }
    }

    /// Only a stored line says reliably whether it is a prompt.
    fn take_user(&mut self, place: usize, user: &User, at: Timestamp, is_stored_in_main: bool) {
        for block in &user.message.content.0 {
            if let Some(call) = block.tool_use_id.text().and_then(|id| self.calls.get_mut(id)) {
                (call.ended_at, call.is_error) = (Some(at), Some(block.is_error.is_true()));
                call.background_id = user.background_id().map(str::to_owned);
            }
        }
        let conversation = &mut self.conversations[place];
        if is_stored_in_main && user.is_interrupt() {
            conversation.failure = Some(format::interrupted());
        }
        if let Some(prompt) = user.prompt().filter(|_| is_stored_in_main) {
            self.window.note_prompt(at);
            if self.window.holds(at) {
                conversation.prompt.get_or_insert_with(|| prompt.to_owned());
                conversation.uncounted_from.get_or_insert(at);
                self.turns.insert(user.turn_id(&conversation.id, at));
            }
        }
    }

    /// `None` where there is nothing to go by.
    fn spend_of(&self, place: usize) -> Option<Spend> {
        let conversation = &self.conversations[place];
        let requests: Vec<_> = self.requests.values().filter(|(of, _)| *of == place).map(|(_, it)| it).collect();
        let stored = conversation.stored_totals.last().filter(|(at, _)| *at >= self.window.start);
        let printed = conversation.printed_totals.as_ref();
        let nothing = Totals::default();
        let span = stored.map(|(_, totals)| totals).or(printed).and_then(|after| {
            let before =
                self.totals_before(conversation, after).or_else(|| self.began_anew(after).then_some(&nothing))?;
            Some(Span { before, after, printed, uncounted_from: stored.and(conversation.uncounted_from) })
        });
        let has_read_all = conversation.prompt.is_some() && self.unread.is_empty();
        (span.is_some() || !requests.is_empty() || has_read_all).then(|| spend::of(&requests, span))
    }

    /// The totals that `after` went on from: the session's own from before the run, else those of the session that it
    /// was forked from, as they were then.
    fn totals_before<'a>(&'a self, conversation: &'a Conversation, after: &Totals) -> Option<&'a Totals> {
        let latest = |of: &'a Conversation, until: Timestamp| {
            let (_, totals) = of.stored_totals.iter().rfind(|(at, _)| *at < until)?;
            after.start_time.0.is_none_or(|start| totals.start_time.0 == Some(start)).then_some(totals)
        };
        latest(conversation, self.window.start).or_else(|| {
            let parent = conversation.forked_from.as_ref().or(self.resumes.as_ref())?;
            let parent = self.conversations.iter().find(|it| it.id == *parent && it.id != conversation.id)?;
            latest(parent, conversation.answered_at.or(conversation.began_at)?)
        })
    }

    /// Whether totals that go on from none that are known have counted from zero.
    fn began_anew(&self, after: &Totals) -> bool {
        let has_read_the_past = || self.conversations.iter().any(|it| it.has_past);
        let by_arguments = || (self.resumes.is_none() && !self.resumes_the_latest) || has_read_the_past();
        after.start_time.0.map_or_else(by_arguments, |start| start >= self.window.start.unix_millis())
    }
}
