//! What the wrapper keeps of a job's output: its end, its log, and what an agent's reader makes of it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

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
    /// An agent at a keyboard draws a screen, which is no log.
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
            let transcript = watch.transcript();
            let messages = watch.take_messages();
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
    text: Vec<u8>,
    begun: Begun,
}

impl<'a> Intake<'a> {
    pub(super) fn new(capture: &'a Capture) -> Self {
        Self { capture, lines: Lines::default(), text: Vec::new(), begun: Begun::default() }
    }

    pub(super) fn take(&mut self, bytes: &[u8]) {
        let (Self { capture, lines, text, begun }, now) = (self, now());
        text.clear();
        let sorted = capture.with_reader(|reader| lines.push(bytes, |line| sort(&mut reader.watch, line, now, text)));
        capture.keep(if sorted.is_some() { text } else { bytes });
        if capture.has_agent() {
            capture.log_lines(text);
        } else {
            capture.with_log(|log| log.print(begun, bytes));
        }
    }

    pub(super) fn finish(mut self) {
        self.text.clear();
        self.capture
            .with_reader(|reader| self.lines.finish(|line| sort(&mut reader.watch, line, now(), &mut self.text)));
        self.capture.keep(self.text.strip_suffix(b"\n").unwrap_or_default());
        self.capture.log_lines(&self.text);
        self.capture.with_log(|log| log.finish(self.begun));
    }
}

/// Hands a line to the agent's reader, and adds it to `text` unless it is data.
fn sort(watch: &mut Watch, line: Line<'_>, now: loupe_runs::value::Timestamp, text: &mut Vec<u8>) {
    match line {
        Line::Whole(bytes) => {
            if !watch.read_printed(text_of(bytes).trim_end_matches('\r'), now) {
                text.extend_from_slice(bytes);
                text.push(b'\n');
            }
        }
        Line::TooLong => notice::warn("the command printed a line of over 4 MiB, which is passed on but not read"),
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
