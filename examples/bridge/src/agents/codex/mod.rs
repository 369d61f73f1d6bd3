//! Codex.
//!
//! A thread is a rollout, `sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl` in its home, which its process holds open. A
//! resume appends to the file. A fork and a subagent each have a file of their own, and copy no usage into it.

mod format;
mod history;
mod printed;

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use format::{Event, SessionMeta, Stored, UsageRecord};
use loupe_runs::{
    record::CallKind,
    value::{Cause, Timestamp},
};
use printed::{Printed, PrintedThread};
use uuid::Uuid;

use super::{
    Agent, Call, Calls, Charge, Cost, Files, History, Launch, Process, Session, Spend, Tokens, Transcript, Window,
    command_line, history::id_by_time, json::Unread,
};

/// The reader of Codex, with and without `--json`.
#[derive(Debug, Default)]
pub struct Codex {
    window: Window,
    home: PathBuf,
    /// What its arguments tell.
    prompt: Option<String>,
    model: Option<String>,
    resumes: Option<String>,
    threads: Vec<Thread>,
    turns: BTreeSet<String>,
    printed: Printed,
    calls: Calls,
    messages: Vec<(Timestamp, String)>,
    unread: Unread,
}

#[derive(Debug, Default)]
struct Thread {
    id: String,
    home: PathBuf,
    file: Option<PathBuf>,
    /// Otherwise it is read only for its totals, which a fork has taken over.
    is_the_runs: bool,
    /// From its first line. A subagent's file may hold its parent's after that.
    meta: Option<Meta>,
    /// The thread's totals before the run.
    past: Option<Tokens>,
    /// When the first turn of the run began.
    began_at: Option<Timestamp>,
    turn: Turn,
    /// By the response's id, each with whether it is a compaction.
    requests: HashMap<String, (Charge, bool)>,
    /// What a release without usage records tells, by the thread's total after each request.
    counts: HashMap<u64, Charge>,
    is_compacting: bool,
    has_answered: bool,
    /// The latest call of the script tool, which the commands that follow are of.
    script: Option<String>,
    model: Option<String>,
    prompt: Option<String>,
    said: Option<String>,
    /// Of the present request.
    last_message: Option<String>,
    failure: Option<Cause>,
}

#[derive(Debug)]
struct Meta {
    is_subagent: bool,
    is_interactive: bool,
    forked_from: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Turn {
    #[default]
    Ended,
    UnderWay,
    /// A copy of its parent's, in the file of a subagent.
    Inherited,
}

impl Agent for Codex {
    fn harness(&self) -> &'static str {
        "codex"
    }

    fn programs(&self) -> &'static [&'static str] {
        &["codex", "@openai/codex"]
    }

    fn begin(&mut self, launch: &Launch) {
        let arguments = &launch.arguments;
        let switches =
            ["exec", "e", "resume", "fork", "review", "--", "--json", "--ephemeral", "--skip-git-repo-check"];
        let configured = arguments.iter().filter_map(|word| word.strip_prefix("model=")).next_back();
        let model = command_line::option(arguments, &["-m", "--model"]).or(configured);
        let is_id = |word: &&str| Uuid::try_parse(word).is_ok();
        self.window = Window::of(launch);
        self.home = self.home(&launch.variables).unwrap_or_default();
        self.prompt = command_line::prompt(arguments, &switches).filter(|word| !is_id(word)).map(str::to_owned);
        self.model = model.map(|model| model.trim_matches(['"', '\'']).to_owned());
        let mut after_the_verb =
            arguments.iter().map(String::as_str).skip_while(|word| !["resume", "fork"].contains(word));
        self.resumes = after_the_verb.find(is_id).map(str::to_owned);
    }

    fn sessions_of(&self, process: &Process, _: &Files) -> Vec<Session> {
        let session = |file: &PathBuf| {
            let home = file.ancestors().find(|folder| folder.ends_with("sessions"))?.parent()?.to_owned();
            Some(Session { id: thread_of(file)?.to_owned(), home })
        };
        process.open_files.iter().filter_map(session).collect()
    }

    fn read_printed(&mut self, line: &str, now: Timestamp) -> bool {
        self.printed.take(line, now)
    }

    fn read_stored(&mut self, sighted: &[Session], files: &mut Files) {
        let printed = self.printed.threads.iter().map(|it| Session { id: it.id.clone(), home: self.home.clone() });
        for session in sighted.iter().cloned().chain(printed).collect::<Vec<_>>() {
            self.add(session, true, files);
        }
        if let Some(id) = self.resumes.clone() {
            self.add(Session { id, home: self.home.clone() }, false, files);
        }
        // Reading a thread adds its subagents.
        let mut place = 0;
        while let Some(Thread { id, home, file, .. }) = self.threads.get_mut(place) {
            if file.is_none() {
                *file = find(&home.join("sessions"), id, 4, files);
            }
            let (home, mut subagents) = (home.clone(), Vec::new());
            if let Some(file) = file.clone() {
                files.new_lines(&file, |line| subagents.extend(self.take_stored(place, line, &file)));
            }
            subagents.into_iter().for_each(|id| self.add(Session { id, home: home.clone() }, true, files));
            place += 1;
        }
    }

    fn take_messages(&mut self) -> Vec<(Timestamp, String)> {
        let (stored, printed) = (std::mem::take(&mut self.messages), std::mem::take(&mut self.printed.messages));
        if self.threads.iter().any(|thread| thread.began_at.is_some()) { stored } else { printed }
    }

    fn transcript(&self) -> Transcript {
        let stored = || self.threads.iter().filter(|thread| thread.began_at.is_some());
        let mut main: Vec<_> = stored().filter(|thread| !thread.is_subagent()).collect();
        main.sort_by_key(|thread| thread.began_at);
        let (first, last) = (main.first(), main.last());
        let is_stored = |printed: &&PrintedThread| stored().any(|thread| thread.id == printed.id);
        let unstored: Vec<_> = self.printed.threads.iter().filter(|printed| !is_stored(printed)).collect();

        let sessions = main.iter().map(|thread| (&thread.id, &thread.home));
        let sessions = sessions.chain(unstored.iter().map(|printed| (&printed.id, &self.home)));
        let continues = first.and_then(|it| it.meta.as_ref()?.forked_from.clone().or(it.past.map(|_| it.id.clone())));
        let spends: Vec<_> =
            stored().map(|it| self.spend_of(it)).chain(unstored.iter().map(|it| self.printed_spend(it))).collect();
        let requests = main.iter().flat_map(|thread| thread.requests.values());
        let requests = requests.filter(|(_, is_compaction)| !is_compaction).map(|(charge, _)| charge);
        let counts = main.iter().filter(|thread| thread.requests.is_empty()).flat_map(|thread| thread.counts.values());
        Transcript {
            sessions: sessions.map(|(id, home)| Session { id: id.clone(), home: home.clone() }).collect(),
            continues: continues.or_else(|| self.resumes.clone()),
            turns: self.turns.clone(),
            model: first.map_or_else(|| self.model_of(unstored.first()?), |first| first.model.clone()),
            prompt: first.and_then(|first| first.prompt.clone()).or_else(|| self.prompt.clone()),
            final_message: last.map_or_else(|| unstored.last()?.said.clone(), |last| last.said.clone()),
            failure: last.map_or_else(|| unstored.last()?.failure.clone(), |last| last.failure.clone()),
            is_interactive: main.iter().filter_map(|thread| thread.meta.as_ref()).any(|meta| meta.is_interactive),
            spend: Spend::sum(spends),
            peak_context: requests.chain(counts).map(|request| request.tokens.context()).max(),
            calls: if main.is_empty() { self.printed.calls.clone() } else { self.calls.clone() },
            warnings: self.unread.warnings.clone(),
        }
    }

    fn history(&self) -> Option<&dyn History> {
        Some(self)
    }
}

impl Codex {
    /// Where a thread turns out to be the run's, what was read of it only for its totals is read again.
    fn add(&mut self, Session { id, home }: Session, is_the_runs: bool, files: &mut Files) {
        match self.threads.iter_mut().find(|known| known.id == id) {
            None => self.threads.push(Thread { id, home, is_the_runs, ..Thread::default() }),
            Some(known) if is_the_runs && !known.is_the_runs => {
                known.file.iter().for_each(|file| files.rewind(file));
                *known = Thread { id, home, is_the_runs, ..Thread::default() };
            }
            Some(_) => {}
        }
    }

    /// Returns the id of a subagent that the line tells of.
    fn take_stored(&mut self, place: usize, line: &str, file: &Path) -> Option<String> {
        let line: Stored<'_> = self.unread.parse(line, format_args!("a line of {}", file.display()))?;
        let (thread, at, payload) = (&mut self.threads[place], line.timestamp, line.payload.get());
        let what = format_args!("a `{}` line of Codex", line.r#type);
        let is_own = thread.is_the_runs && self.window.holds(at);
        match line.r#type {
            "session_meta" if thread.meta.is_none() => {
                let meta: SessionMeta = self.unread.parse(payload, what)?;
                let forked_from = meta.forked_from_id.text().filter(|_| is_own).map(str::to_owned);
                let (is_subagent, is_interactive) = (meta.is_subagent(), meta.is_interactive());
                thread.meta = Some(Meta { is_subagent, is_interactive, forked_from });
            }
            "token_usage_record" => {
                let record: UsageRecord = self.unread.parse(payload, what)?;
                let tokens = record.usage.tokens();
                if at < self.window.start {
                    let total = record.thread_token_usage.0.map(|total| total.tokens());
                    thread.past = Some(total.unwrap_or(thread.past.unwrap_or_default() + tokens));
                } else if is_own && thread.turn != Turn::Inherited {
                    let model = record.model.text().or(thread.model.as_deref());
                    let request = (one_request(model, tokens), std::mem::take(&mut thread.is_compacting));
                    thread.requests.insert(record.response_id, request);
                    thread.began_at.get_or_insert(at);
                }
            }
            "event_msg" | "response_item" | "turn_context" if is_own => {
                thread.is_compacting |= line.is_compaction();
                let event = self.unread.parse(payload, what)?;
                return self.take_event(place, &event, at);
            }
            _ => {}
        }
        None
    }

    fn take_event(&mut self, place: usize, event: &Event, at: Timestamp) -> Option<String> {
        let thread = &mut self.threads[place];
        if event.r#type == "task_started" {
            let is_inherited = thread.is_subagent() && format::is_inherited(event.turn_id.text(), &thread.id);
            thread.turn = if is_inherited { Turn::Inherited } else { Turn::UnderWay };
            if !thread.is_subagent() {
                self.window.note_prompt(at);
            }
        }
        if thread.turn == Turn::Inherited || !self.window.holds(at) {
            return None;
        }
        self.calls.note_work(at);
        let item = event.item.0.as_ref();
        match (event.r#type.as_str(), item.map_or("", |item| &item.r#type)) {
            ("task_started", _) => {
                thread.began_at.get_or_insert(at);
                thread.failure = None;
                if !thread.is_subagent() {
                    self.turns.insert(event.turn_id.text().map_or_else(|| id_by_time(&thread.id, at), str::to_owned));
                }
            }
            ("task_complete", _) => {
                (thread.turn, thread.failure) = (Turn::Ended, event.error.0.as_ref().map(|error| error.cause()));
                thread.said = event.last_agent_message.text().map(str::to_owned).or(thread.said.take());
            }
            ("turn_aborted", _) => (thread.turn, thread.failure) = (Turn::Ended, Some(format::interrupted())),
            // A `turn_context` has no type.
            ("", _) => thread.model = event.model.text().map(str::to_owned).or(thread.model.take()),
            ("user_message", _) | (_, "UserMessage") => {
                if thread.began_at.is_none() {
                    self.turns.insert(id_by_time(&thread.id, at));
                }
                let prompt = event.message.text().or_else(|| item?.text());
                thread.prompt = thread.prompt.take().or_else(|| prompt.map(str::to_owned));
            }
            ("agent_message", _) | (_, "AgentMessage") => {
                let said = event.message.text().or_else(|| item?.text())?;
                // A release may store a message in both forms.
                if !thread.is_subagent() && thread.last_message.replace(said.to_owned()).as_deref() != Some(said) {
                    self.messages.push((at, said.to_owned()));
                }
                (thread.said, thread.has_answered) = (Some(said.to_owned()), true);
            }
            ("token_count", _) => {
                thread.last_message = None;
                let count = event.info.0.as_ref()?;
                let request = one_request(thread.model.as_deref(), count.last_token_usage.tokens());
                // One that comes before any answer repeats the last count of the thread's past.
                if thread.has_answered {
                    thread.counts.insert(count.total_token_usage.tokens().context(), request);
                }
            }
            (_, "SubAgentActivity") => return item?.agent_thread_id.text().map(str::to_owned),
            _ => drop(thread.take_call(event, at, &mut self.calls)),
        }
        None
    }

    fn spend_of(&self, thread: &Thread) -> Option<Spend> {
        let charges: Vec<_> = thread.requests.values().map(|(charge, _)| charge.clone()).collect();
        if !charges.is_empty() || (!thread.has_answered && self.unread.is_empty()) {
            return Some(Spend { charges, is_exact: thread.turn == Turn::Ended && self.unread.is_empty() });
        }
        let counted = Spend { charges: thread.counts.values().cloned().collect(), is_exact: false };
        // A turn that was cut off in its first answer has been told of no usage.
        let was_cut_off = self.unread.is_empty() && (thread.turn == Turn::UnderWay || thread.failure.is_some());
        (!counted.charges.is_empty() || was_cut_off).then_some(counted)
    }

    fn printed_spend(&self, printed: &PrintedThread) -> Option<Spend> {
        let past = |id: &String| self.threads.iter().find(|thread| thread.id == *id)?.past;
        let before = match &self.resumes {
            Some(resumed) => past(resumed)?,
            None => past(&printed.id).unwrap_or_default(),
        };
        let model = self.model_of(printed).unwrap_or_else(|| UNKNOWN_MODEL.to_owned());
        let charge = Charge { model, tokens: printed.totals?.checked_sub(before)?, cost: Cost::OfSeveralRequests };
        Some(Spend { charges: vec![charge], is_exact: !printed.has_subagents })
    }

    fn model_of(&self, printed: &PrintedThread) -> Option<String> {
        printed.model.clone().or_else(|| self.model.clone())
    }
}

impl Thread {
    fn is_subagent(&self) -> bool {
        self.meta.as_ref().is_some_and(|meta| meta.is_subagent)
    }

    fn take_call(&mut self, event: &Event, at: Timestamp, calls: &mut Calls) -> Option<()> {
        match (event.r#type.as_str(), &event.item.0) {
            (kind @ ("function_call" | "custom_tool_call"), _) => {
                let (id, tool) = event.call_id.text().zip(event.name.text())?;
                let mut call = Call::new(tool, kind_of(tool), at);
                event.script().inspect(|script| call.ran(script));
                calls.begin(id, Call { in_subagent: self.is_subagent(), ..call });
                self.has_answered = true;
                self.script = (kind == "custom_tool_call").then(|| id.to_owned()).or(self.script.take());
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                let call = calls.get_mut(event.call_id.text()?)?;
                (call.ended_at, call.is_error) = (Some(at), call.is_error.or(Some(false)));
            }
            ("item_completed", Some(item)) => {
                let call = match calls.get_mut(item.id.text()?) {
                    Some(own) => own,
                    None => {
                        let script = calls.get_mut(self.script.as_ref()?)?;
                        item.script().inspect(|command| script.ran(command));
                        script
                    }
                };
                call.is_error = item.has_failed().then_some(true).or(call.is_error);
            }
            _ => {}
        }
        None
    }
}

const UNKNOWN_MODEL: &str = "unknown";

fn one_request(model: Option<&str>, tokens: Tokens) -> Charge {
    Charge { model: model.unwrap_or(UNKNOWN_MODEL).to_owned(), tokens, cost: Cost::OfOneRequest }
}

fn kind_of(tool: &str) -> CallKind {
    if tool == "spawn_agent" { CallKind::Subagent } else { CallKind::Tool }
}

fn thread_of(rollout: &Path) -> Option<&str> {
    let name = rollout.file_name()?.to_str()?.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
    name.get(name.len().checked_sub(36)?..)
}

/// The rollout of `thread` within `depth` levels of `folder`, the latest days first.
fn find(folder: &Path, thread: &str, depth: u8, files: &Files) -> Option<PathBuf> {
    let mut held = files.list(folder).into_iter().rev();
    match depth {
        0 | 1 => held.find(|file| thread_of(file) == Some(thread)),
        _ => held.find_map(|folder| find(&folder, thread, depth - 1, files)),
    }
}
