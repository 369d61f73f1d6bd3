//! What the wrapper keeps of a job's output: its end, its log, and what an agent's reader makes of it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use loupe_runs::value::Timestamp;
use memchr::memmem::Finder;

use super::log::{Begun, Log};
use crate::{
    agents::{Agent, Launch, Line, Lines, Session, Transcript, Turn, Watch, text_of},
    notice, now,
    prices::Prices,
};

/// Twice what an outcome's 4000 characters can take, so that a secret which this cuts is as a rule not in them.
const TAIL: usize = 32 << 10;

pub(super) struct Capture {
    /// Up to twice [`TAIL`], so that it is seldom moved.
    tail: Mutex<Vec<u8>>,
    reader: OnceLock<Mutex<Reader>>,
    /// The agents that a plain command may turn out to start.
    candidates: Vec<Candidate>,
    log: Option<Mutex<Log>>,
    /// An agent at a keyboard draws a screen, which is neither a log nor an output, and holds the prompts.
    pub(super) is_attended: AtomicBool,
    pub(super) printed_bytes: AtomicU64,
}

pub(super) struct Reader {
    pub(super) watch: Watch,
    pub(super) sighted: Vec<Session>,
}

struct Candidate {
    agent: Arc<dyn Agent>,
    marks: Vec<Finder<'static>>,
    launch: Launch,
    prices: Prices,
}

/// What is new in an agent's sessions.
pub(super) struct Reading {
    pub(super) harness: &'static str,
    pub(super) transcript: Transcript,
    /// The prompts that are runs of their own, as far as they have changed.
    pub(super) prompts: Vec<Turn>,
    pub(super) sighted: Vec<Session>,
}

impl Capture {
    pub(super) fn new(watch: Option<Watch>, sighted: Vec<Session>) -> Self {
        let reader = watch.map(|watch| Mutex::new(Reader { watch, sighted }).into()).unwrap_or_default();
        Self {
            tail: Mutex::default(),
            reader,
            candidates: Vec::new(),
            log: None,
            is_attended: AtomicBool::new(false),
            printed_bytes: AtomicU64::new(0),
        }
    }

    pub(super) fn keeping_log(self, keeps: bool) -> Self {
        Self { log: keeps.then(Mutex::default), ..self }
    }

    /// Reads the first of `agents` that the job turns out to start.
    pub(super) fn looking_for(mut self, agents: Vec<Box<dyn Agent>>, launch: &Launch, prices: &Prices) -> Self {
        for agent in agents {
            let marks = agent.spec().marks.iter().map(|mark| Finder::new(mark.as_bytes())).collect();
            self.candidates.push(Candidate {
                agent: agent.into(),
                marks,
                launch: launch.clone(),
                prices: prices.clone(),
            });
        }
        self
    }

    pub(super) fn may_have_agent(&self) -> bool {
        self.has_agent() || !self.candidates.is_empty()
    }

    /// Begins to read the first agent that `is_there`, if it reads none yet.
    pub(super) fn find_agent(&self, is_there: impl Fn(&dyn Agent) -> bool) {
        self.find(|candidate| is_there(&*candidate.agent));
    }

    fn find(&self, is_there: impl Fn(&Candidate) -> bool) {
        if !self.has_agent()
            && let Some(Candidate { agent, launch, prices, .. }) = self.candidates.iter().rfind(|it| is_there(it))
        {
            let watch = Watch::new(Arc::clone(agent), launch.clone(), prices.clone()).with_only_prompts();
            self.reader.get_or_init(|| Mutex::new(Reader { watch, sighted: Vec::new() }));
        }
    }

    /// `None` where no log is kept.
    pub(super) fn with_log<T>(&self, work: impl FnOnce(&mut Log) -> T) -> Option<T> {
        Some(work(&mut self.log.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    pub(super) fn has_agent(&self) -> bool {
        self.reader.get().is_some()
    }

    /// `None` where there is no reader, or it has panicked, which must not end the thread that passes the output on.
    pub(super) fn with_reader<T>(&self, work: impl FnOnce(&mut Reader) -> T) -> Option<T> {
        let reader = self.reader.get()?;
        catch_unwind(AssertUnwindSafe(|| reader.lock().ok().map(|mut reader| work(&mut reader)))).ok()?
    }

    /// Reads what is new in the sessions. `is_last` reads them to their ends.
    pub(super) fn read(&self, is_last: bool) -> Option<Reading> {
        self.with_reader(|Reader { watch, sighted }| {
            watch.read_stored(sighted, is_last);
            let mut transcript = watch.transcript();
            let mut messages = watch.take_messages();
            // A conversation with a person stays on their machine.
            if transcript.is_interactive {
                transcript.final_message = None;
                messages.clear();
            }
            self.with_log(|log| log.tell(messages, transcript.calls.as_found(), is_last));
            let harness = watch.agent().spec().harness;
            Reading { harness, transcript, prompts: watch.take_prompts(is_last), sighted: sighted.clone() }
        })
    }

    /// The end of the output, without an agent's data.
    pub(super) fn tail(&self) -> String {
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let mut kept = &tail[tail.len().saturating_sub(TAIL)..];
        if kept.len() == TAIL {
            let first_line = memchr::memchr(b'\n', kept).map_or(TAIL, |end| end + 1);
            kept = &kept[first_line.min(TAIL / 2)..];
        }
        String::from_utf8_lossy(kept).replace("\r\n", "\n")
    }

    fn log_lines(&self, text: &[u8]) {
        if !self.is_attended.load(Relaxed) {
            self.with_log(|log| log.print_lines(text));
        }
    }

    fn keep(&self, bytes: &[u8]) {
        if self.has_agent() && self.is_attended.load(Relaxed) {
            return;
        }
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = &bytes[bytes.len().saturating_sub(TAIL)..];
        if tail.len() + bytes.len() > 2 * TAIL {
            let excess = tail.len() + bytes.len() - TAIL;
            tail.drain(..excess);
        }
        tail.extend_from_slice(bytes);
    }
}

/// One stream's way into the [`Capture`].
pub(super) struct Intake<'a> {
    capture: &'a Capture,
    lines: Lines,
    sorter: Sorter,
    begun: Begun,
}

impl<'a> Intake<'a> {
    pub(super) fn new(capture: &'a Capture) -> Self {
        Self { capture, lines: Lines::default(), sorter: Sorter::default(), begun: Begun::default() }
    }

    pub(super) fn take(&mut self, bytes: &[u8]) {
        let (Self { capture, lines, sorter, begun }, now) = (self, now());
        capture.printed_bytes.fetch_add(bytes.len() as u64, Relaxed);
        capture.find(|candidate| candidate.marks.iter().any(|mark| mark.find(bytes).is_some()));
        sorter.text.clear();
        // Another thread may find one at any moment.
        let has_agent = capture.has_agent();
        let sort = |reader: &mut Reader| lines.push(bytes, |line| sorter.sort(&mut reader.watch, line, now));
        let sorted = if has_agent { capture.with_reader(sort) } else { None };
        capture.keep(if sorted.is_some() { &sorter.text } else { bytes });
        if has_agent {
            capture.log_lines(&sorter.text);
        } else {
            capture.with_log(|log| log.print(begun, bytes));
        }
    }

    /// Whether the command may be waiting for an answer, with a line that the log lacks.
    pub(super) fn ends_in_a_question(&self) -> bool {
        self.capture.log.is_some() && self.begun.is_a_question()
    }

    /// Logs that question, since nothing has followed it.
    pub(super) fn log_question(&mut self) {
        self.capture.with_log(|log| log.print_begun(&mut self.begun));
    }

    pub(super) fn finish(self) {
        let Self { capture, mut lines, mut sorter, begun } = self;
        sorter.text.clear();
        capture.with_reader(|reader| lines.finish(|line| sorter.sort(&mut reader.watch, line, now())));
        capture.keep(sorter.text.strip_suffix(b"\n").unwrap_or_default());
        capture.log_lines(&sorter.text);
        capture.with_log(|log| log.finish(begun));
    }
}

/// Parts the lines of one stream into an agent's data, its echo, and text that may be reported.
#[derive(Default)]
struct Sorter {
    text: Vec<u8>,
    /// Whether the agent's echo goes to this stream.
    has_echo: bool,
}

impl Sorter {
    fn sort(&mut self, watch: &mut Watch, line: Line<'_>, now: Timestamp) {
        let Line::Whole(bytes) = line else {
            return notice::warn("the command printed a line of over 4 MiB, which is passed on but not read");
        };
        let is_data = watch.read_printed(text_of(bytes).trim_end_matches('\r'), now);
        if is_data {
            self.has_echo |= watch.has_begun_an_echo();
        } else if !self.has_echo {
            self.text.extend_from_slice(bytes);
            self.text.push(b'\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_is_the_same_however_the_output_was_cut() {
        let output: String = (0..40_000).map(|number| format!("{number} é\n")).collect();
        let tails = [1, 1000, TAIL, 5 * TAIL].map(|size| {
            let capture = Capture::new(None, Vec::new());
            output.as_bytes().chunks(size).for_each(|chunk| Intake::new(&capture).take(chunk));
            capture.tail()
        });
        assert!(tails[0].len() > TAIL - 20 && output.ends_with(&format!("\n{}", tails[0])));
        assert!(tails.iter().all(|tail| *tail == tails[0]));
    }
}
