//! What the wrapper keeps of a job's output: its end, its log, and what an agent's reader makes of it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use memchr::memmem::Finder;

use super::log::{CallsToLog, Log};
use crate::{
    agents::{Agent, Launch, Session, Transcript, Turn, Watch},
    prices::Prices,
};

/// How much of the output's end is kept. It is twice what an outcome's 4000 characters can take, so that a secret which
/// is cut here is as a rule not in them.
pub(super) const TAIL_BYTES: usize = 32 << 10;

/// What is kept of a job's output. All of the wrapper's threads share it.
#[derive(Default)]
pub(in crate::job) struct Capture {
    /// The end of the output. It grows to twice [`TAIL_BYTES`], so that it is seldom moved.
    tail: Mutex<Vec<u8>>,
    /// The reader of the job's agent, once one is known.
    reader: OnceLock<Mutex<AgentReader>>,
    /// The agents that a plain command may turn out to start.
    candidates: Vec<Candidate>,
    /// The log, if one is kept.
    log: Option<Mutex<Log>>,
    /// Whether a person has the keyboard. An agent then draws a screen, which is no log or output, and shows the
    /// prompts.
    is_attended: AtomicBool,
    printed_bytes: AtomicU64,
}

/// Reads what the job's agent prints and stores.
pub(in crate::job) struct AgentReader {
    pub(in crate::job) watch: Watch,
    /// The sessions that the agent was found to work in, other than by its output.
    pub(in crate::job) found_sessions: Vec<Session>,
}

/// The result of reading an agent's sessions.
pub(in crate::job) struct SessionUpdate {
    pub(in crate::job) harness: &'static str,
    pub(in crate::job) transcript: Transcript,
    /// The prompts that are runs of their own, and that have changed since the last update.
    pub(in crate::job) prompts: Vec<Turn>,
    pub(in crate::job) found_sessions: Vec<Session>,
}

/// An agent that a plain command may start, with all that is needed to read it.
struct Candidate {
    agent: Arc<dyn Agent>,
    /// The texts by which the agent's output is recognised.
    marks: Vec<Finder<'static>>,
    launch: Launch,
    prices: Prices,
}

impl Capture {
    /// A capture for a job whose agent is known from the start.
    pub(in crate::job) fn with_agent(watch: Watch, found_sessions: Vec<Session>) -> Self {
        let reader = Mutex::new(AgentReader { watch, found_sessions });
        Self { reader: reader.into(), ..Self::default() }
    }

    pub(in crate::job) fn enable_log(&mut self) {
        self.log = Some(Mutex::default());
    }

    /// Has the capture read the first of `agents` that the job turns out to start.
    pub(in crate::job) fn look_for(&mut self, agents: Vec<Box<dyn Agent>>, launch: &Launch, prices: &Prices) {
        for agent in agents {
            let marks = agent.spec().marks.iter().map(|mark| Finder::new(mark.as_bytes())).collect();
            self.candidates.push(Candidate {
                agent: agent.into(),
                marks,
                launch: launch.clone(),
                prices: prices.clone(),
            });
        }
    }

    pub(in crate::job) fn set_attended(&self, is_attended: bool) {
        self.is_attended.store(is_attended, Relaxed);
    }

    pub(in crate::job) fn has_agent(&self) -> bool {
        self.reader.get().is_some()
    }

    pub(in crate::job) fn may_have_agent(&self) -> bool {
        self.has_agent() || !self.candidates.is_empty()
    }

    /// Begins to read a candidate for which `is_running` holds, unless an agent is being read already.
    pub(in crate::job) fn detect_agent(&self, is_running: impl Fn(&dyn Agent) -> bool) {
        self.adopt_candidate(|candidate| is_running(&*candidate.agent));
    }

    /// Calls `work` with the log. Returns `None` if no log is kept.
    pub(in crate::job) fn with_log<T>(&self, work: impl FnOnce(&mut Log) -> T) -> Option<T> {
        let mut log = self.log.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        Some(work(&mut log))
    }

    /// Calls `work` with the agent's reader. Returns `None` if there is no reader, or if it panics now or has before. A
    /// panic must not end the thread that passes the output on.
    pub(in crate::job) fn with_reader<T>(&self, work: impl FnOnce(&mut AgentReader) -> T) -> Option<T> {
        let reader = self.reader.get()?;
        let result = catch_unwind(AssertUnwindSafe(|| {
            let mut reader = reader.lock().ok()?;
            Some(work(&mut reader))
        }));
        result.unwrap_or(None)
    }

    /// Reads what is new in the sessions of an agent that is still at work.
    pub(in crate::job) fn read_sessions(&self) -> Option<SessionUpdate> {
        self.read(CallsToLog::Ended)
    }

    /// Reads the sessions to their ends, once the agent has ended.
    pub(in crate::job) fn read_sessions_to_end(&self) -> Option<SessionUpdate> {
        self.read(CallsToLog::All)
    }

    /// The end of the output, without an agent's data.
    pub(in crate::job) fn tail(&self) -> String {
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let mut kept = &tail[tail.len().saturating_sub(TAIL_BYTES)..];
        if kept.len() == TAIL_BYTES {
            // The first line has lost its start, so it is dropped, up to half of the tail.
            let first_line_end = memchr::memchr(b'\n', kept).map_or(TAIL_BYTES, |at| at + 1);
            kept = &kept[first_line_end.min(TAIL_BYTES / 2)..];
        }
        String::from_utf8_lossy(kept).replace("\r\n", "\n")
    }

    /// How many bytes the job has printed on all streams.
    pub(in crate::job) fn printed_bytes(&self) -> u64 {
        self.printed_bytes.load(Relaxed)
    }

    /// Counts a piece of output, and begins to read a candidate whose mark is in it.
    pub(super) fn inspect_output(&self, bytes: &[u8]) {
        self.printed_bytes.fetch_add(bytes.len() as u64, Relaxed);
        self.adopt_candidate(|candidate| candidate.marks.iter().any(|mark| mark.find(bytes).is_some()));
    }

    pub(super) fn keeps_log(&self) -> bool {
        self.log.is_some()
    }

    /// Logs whole lines that an agent has printed, unless they are part of its screen.
    pub(super) fn log_agent_lines(&self, lines: &[u8]) {
        if !self.is_attended.load(Relaxed) {
            self.with_log(|log| log.push_agent_lines(lines));
        }
    }

    /// Adds to the end of the output, unless the bytes are part of an agent's screen.
    pub(super) fn push_tail(&self, bytes: &[u8]) {
        if self.has_agent() && self.is_attended.load(Relaxed) {
            return;
        }
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
        if tail.len() + bytes.len() > 2 * TAIL_BYTES {
            let excess = tail.len() + bytes.len() - TAIL_BYTES;
            tail.drain(..excess);
        }
        tail.extend_from_slice(bytes);
    }

    /// Begins to read the last candidate that `matches`, unless an agent is being read already.
    fn adopt_candidate(&self, matches: impl Fn(&Candidate) -> bool) {
        if self.has_agent() {
            return;
        }
        if let Some(Candidate { agent, launch, prices, .. }) = self.candidates.iter().rfind(|&each| matches(each)) {
            let watch = Watch::new(Arc::clone(agent), launch.clone(), prices.clone()).with_only_prompts();
            self.reader.get_or_init(|| Mutex::new(AgentReader { watch, found_sessions: Vec::new() }));
        }
    }

    fn read(&self, calls_to_log: CallsToLog) -> Option<SessionUpdate> {
        let is_last = calls_to_log == CallsToLog::All;
        self.with_reader(|AgentReader { watch, found_sessions }| {
            watch.read_stored(found_sessions, is_last);
            let mut transcript = watch.transcript();
            let mut messages = watch.take_messages();
            // A conversation with a person stays on their machine.
            if transcript.is_interactive {
                transcript.final_message = None;
                messages.clear();
            }
            self.with_log(|log| log.push_session_events(messages, transcript.calls.as_found(), calls_to_log));

            SessionUpdate {
                harness: watch.agent().spec().harness,
                transcript,
                prompts: watch.take_prompts(is_last),
                found_sessions: found_sessions.clone(),
            }
        })
    }
}
