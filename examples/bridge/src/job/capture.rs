//! What the wrapper keeps of a job's output: its end, its log, and what an agent's reader makes of it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use loupe_runs::value::Timestamp;

use super::log::{Begun, Log};
use crate::{
    agents::{Line, Lines, Session, Transcript, Watch, text_of},
    notice, now,
};

/// Twice what an outcome's 4000 characters can take, so that a secret which this cuts is as a rule not in them.
const TAIL: usize = 32 << 10;

pub(super) struct Capture {
    /// Up to twice [`TAIL`], so that it is seldom moved.
    tail: Mutex<Vec<u8>>,
    reader: Option<Mutex<Reader>>,
    log: Option<Mutex<Log>>,
    /// An agent at a keyboard draws a screen, which is neither a log nor an output, and holds the prompts.
    pub(super) is_attended: AtomicBool,
}

pub(super) struct Reader {
    pub(super) watch: Watch,
    pub(super) sighted: Vec<Session>,
}

impl Capture {
    pub(super) fn new(watch: Option<Watch>, sighted: Vec<Session>) -> Self {
        let reader = watch.map(|watch| Mutex::new(Reader { watch, sighted }));
        Self { tail: Mutex::default(), reader, log: None, is_attended: AtomicBool::new(false) }
    }

    pub(super) fn keeping_log(self, keeps: bool) -> Self {
        Self { log: keeps.then(Mutex::default), ..self }
    }

    /// `None` where no log is kept.
    pub(super) fn with_log<T>(&self, work: impl FnOnce(&mut Log) -> T) -> Option<T> {
        Some(work(&mut self.log.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    pub(super) fn has_agent(&self) -> bool {
        self.reader.is_some()
    }

    /// `None` where there is no reader, or it has panicked, which must not end the thread that passes the output on.
    pub(super) fn with_reader<T>(&self, work: impl FnOnce(&mut Reader) -> T) -> Option<T> {
        let reader = self.reader.as_ref()?;
        catch_unwind(AssertUnwindSafe(|| reader.lock().ok().map(|mut reader| work(&mut reader)))).ok()?
    }

    /// Reads what is new in the sessions. `is_last` reads them to their ends.
    pub(super) fn transcript(&self, is_last: bool) -> Option<Transcript> {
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
            transcript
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
        sorter.text.clear();
        let sorted = capture.with_reader(|reader| lines.push(bytes, |line| sorter.sort(&mut reader.watch, line, now)));
        capture.keep(if sorted.is_some() { &sorter.text } else { bytes });
        if capture.has_agent() {
            capture.log_lines(&sorter.text);
        } else {
            capture.with_log(|log| log.print(begun, bytes));
        }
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
        let was_echoing = watch.is_echoing();
        let is_data = watch.read_printed(text_of(bytes).trim_end_matches('\r'), now);
        if is_data {
            self.has_echo |= watch.is_echoing();
        } else if !(was_echoing && self.has_echo) {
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
