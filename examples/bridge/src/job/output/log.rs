//! A run's log: what its command prints, and for an agent what that says and does, as lines for people.

use std::{
    borrow::Borrow,
    collections::{BTreeSet, HashMap, VecDeque},
    hash::BuildHasher,
};

use loupe_runs::{report::OutputReport, value::Timestamp};

use crate::{agents::Call, secrets::Secrets};

/// The most of a log that one report takes. As JSON it stays below the megabyte that proxies let through by default.
pub(in crate::job) const MAX_PIECE_BYTES: usize = 256 << 10;
/// A longer line is sent in parts, which end between two words.
const MAX_LINE_BYTES: usize = 64 << 10;
/// How many lines are remembered, so that one which an agent both prints and stores comes once.
const MAX_REMEMBERED_LINES: usize = 4096;

/// The lines that wait to be sent. It takes no more than the server keeps.
#[derive(Default)]
pub(in crate::job) struct Log {
    /// The lines, in pieces of about one report, since masking makes several copies of what it is given.
    pending: VecDeque<Vec<u8>>,
    /// The bytes that count against the server's limit: those that wait, and those that were sent, after masking.
    used_bytes: usize,
    /// Whether a line found no room. No later one is taken then.
    is_cut: bool,
    /// How many of the agent's calls have been looked at.
    calls_seen: usize,
    /// The indexes of the calls that have been looked at, and are not logged yet.
    unlogged_calls: BTreeSet<usize>,
    /// For each line's hash, how many more times it was printed than stored.
    printed_surplus: HashMap<u64, i32>,
}

/// Which of an agent's tool calls are due to be logged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CallsToLog {
    /// Only those that have ended, while the agent is at work.
    Ended,
    /// All, at the agent's end.
    All,
}

/// Where a line of an agent's comes from.
#[derive(Clone, Copy)]
enum Origin {
    Printed,
    Stored,
}

/// The line of one stream that has not ended yet. It is held back, since a secret is found only in a whole line.
#[derive(Default)]
pub(super) struct PartialLine(Vec<u8>);

impl PartialLine {
    /// Whether it reads as a question that waits for its answer. One that ends in a colon does not count, since its
    /// answer is masked only together with a name such as `password:`.
    pub(super) fn is_a_question(&self) -> bool {
        matches!(self.0[..], [.., b'?' | b']' | b')' | b'>', b' '])
    }

    /// How many of its bytes can be logged now: its whole lines, or else a part of a line that is too long.
    fn loggable_length(&self) -> Option<usize> {
        let bytes = &self.0[..];
        // A carriage return at the very end may be half of a line's end.
        let searched = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        if let Some(line_end) = memchr::memrchr2(b'\n', b'\r', searched) {
            return Some(line_end + 1);
        }

        let excess = bytes.len().checked_sub(MAX_LINE_BYTES)?;
        match bytes[excess..].iter().rposition(u8::is_ascii_whitespace) {
            Some(space) => Some(excess + space + 1),
            None => Some(bytes.len()),
        }
    }
}

impl Log {
    pub(in crate::job) fn pending_bytes(&self) -> usize {
        self.pending.iter().map(Vec::len).sum()
    }

    /// Takes the oldest piece.
    pub(in crate::job) fn pop_piece(&mut self) -> Option<Vec<u8>> {
        self.pending.pop_front()
    }

    /// Notes that masking, or the removal of escape codes, has made a piece so many bytes shorter.
    pub(in crate::job) fn refund(&mut self, bytes: usize) {
        self.used_bytes = self.used_bytes.saturating_sub(bytes);
    }

    /// Whether lines were left out, and all before them have been popped.
    pub(in crate::job) fn has_ended_in_a_cut(&self) -> bool {
        self.is_cut && self.pending.is_empty()
    }

    /// Adds output of a command that is no agent. What does not end a line stays in `partial`.
    pub(super) fn push_output(&mut self, partial: &mut PartialLine, bytes: &[u8]) {
        if self.cut_if_full() {
            return;
        }
        partial.0.extend_from_slice(bytes);
        if let Some(length) = partial.loggable_length() {
            self.push(partial.0.drain(..length).as_slice());
        }
    }

    /// Adds a line as far as it has come.
    pub(super) fn flush_partial_line(&mut self, partial: &mut PartialLine) {
        self.push(&std::mem::take(&mut partial.0));
    }

    /// Adds the last line of a stream, and ends it.
    pub(super) fn finish_stream(&mut self, PartialLine(line): PartialLine) {
        if !line.is_empty() {
            self.push(&[&line[..], b"\n"].concat());
        }
    }

    /// Adds whole lines that an agent has printed.
    pub(super) fn push_agent_lines(&mut self, lines: &[u8]) {
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            self.push_once(line, Origin::Printed);
        }
    }

    /// Adds an agent's new `messages`, and those of all its `calls` that are due and not yet logged, in order of time.
    pub(super) fn push_session_events(
        &mut self,
        messages: Vec<(Timestamp, String)>,
        calls: &[impl Borrow<Call>],
        calls_to_log: CallsToLog,
    ) {
        self.unlogged_calls.extend(self.calls_seen..calls.len());
        self.calls_seen = self.calls_seen.max(calls.len());

        let mut events = messages;
        self.unlogged_calls.retain(|&index| {
            let Some(call) = calls.get(index) else { return true };
            let call: &Call = call.borrow();
            let is_due = calls_to_log == CallsToLog::All || call.ended_at.is_some();
            if is_due {
                events.push((call.ended_at.unwrap_or(Timestamp::MAX), describe_call(call)));
            }
            !is_due
        });
        events.sort_by_key(|&(at, _)| at);

        for (_, text) in &events {
            for line in text.trim().lines() {
                self.push_once(format!("{line}\n").as_bytes(), Origin::Stored);
            }
        }
    }

    /// Adds a line of an agent's, unless it is the twin of one that came from the other origin.
    fn push_once(&mut self, line: &[u8], origin: Origin) {
        if self.cut_if_full() {
            return;
        }
        if self.printed_surplus.len() >= MAX_REMEMBERED_LINES {
            self.printed_surplus.clear();
        }

        let hash = self.printed_surplus.hasher().hash_one(line.trim_ascii());
        let surplus = self.printed_surplus.entry(hash).or_default();
        let (is_twin, change) = match origin {
            Origin::Printed => (*surplus < 0, 1),
            Origin::Stored => (*surplus > 0, -1),
        };
        *surplus += change;
        if !is_twin {
            self.push(line);
        }
    }

    fn push(&mut self, lines: &[u8]) {
        if self.cut_if_full() {
            return;
        }
        self.used_bytes += lines.len();
        match self.pending.back_mut() {
            Some(piece) if piece.len() + lines.len() <= MAX_PIECE_BYTES => piece.extend_from_slice(lines),
            _ => self.pending.push_back(lines.to_vec()),
        }
    }

    /// Cuts the log if it has no room for one more line. Returns whether it is cut.
    fn cut_if_full(&mut self) -> bool {
        self.is_cut |= self.used_bytes >= OutputReport::MAX_BYTES;
        self.is_cut
    }
}

/// Masks the pieces of a log one after the other. A private key may span several.
#[derive(Default)]
pub(in crate::job) struct LogMasker {
    /// Whether the pieces so far have begun a private key and not ended it.
    is_inside_key: bool,
}

impl LogMasker {
    pub(in crate::job) fn mask(&mut self, piece: &[u8], secrets: &Secrets) -> String {
        let mut text = String::new();
        if self.is_inside_key {
            // The rest of a key is recognised only after a first line.
            text.push_str("-----BEGIN PRIVATE KEY-----\n");
        }
        text.push_str(&String::from_utf8_lossy(piece).replace("\r\n", "\n").replace('\r', "\n"));

        self.is_inside_key = Secrets::ends_inside_private_key(&text);
        let mut masked = secrets.mask(&text);
        if self.is_inside_key {
            masked.push('\n');
        }
        masked
    }
}

/// The line for a tool call. It has only the programs and their subcommands: other arguments, and what the call
/// answered, stay on the machine.
fn describe_call(call: &Call) -> String {
    let indent = if call.in_subagent { "  " } else { "" };
    let failed = if call.is_error == Some(true) { "failed, " } else { "" };
    let duration = match call.ended_at {
        Some(end) => format!("{:.1}s", end.since(call.started_at).as_secs_f64()),
        None => "no result".to_owned(),
    };
    format!("›{indent} {} ({failed}{duration})", call.signatures().join(", "))
}

#[cfg(test)]
mod tests {
    use loupe_runs::record::CallKind;

    use super::*;

    #[test]
    fn a_secret_is_masked_however_the_output_was_cut_and_sent() {
        let secrets = Secrets::from_variables([("A_TOKEN".to_owned(), "hunter22".to_owned())]);
        let output =
            "é hunter22\r\n-----BEGIN EC PRIVATE KEY-----\nAAAA\nBBBB\n-----END EC PRIVATE KEY-----\n1%\r2%\nhunter22";
        for size in 1..output.len() {
            let mut log = Log::default();
            let mut partial = PartialLine::default();
            let mut masker = LogMasker::default();
            let mut sent = String::new();
            for chunk in output.as_bytes().chunks(size) {
                log.push_output(&mut partial, chunk);
                sent.extend(log.pop_piece().map(|piece| masker.mask(&piece, &secrets)));
            }
            log.finish_stream(partial);
            sent.extend(log.pop_piece().map(|piece| masker.mask(&piece, &secrets)));

            let mut lines: Vec<_> = sent.lines().collect();
            lines.dedup();
            assert_eq!(lines, ["é [masked]", "[masked]", "1%", "2%", "[masked]"], "{size}");
        }
    }

    #[test]
    fn a_burst_of_output_is_taken_in_small_pieces_of_whole_lines() {
        let output: String = (0..300_000).map(|number| format!("line {number}\n")).collect();
        let mut log = Log::default();
        let mut partial = PartialLine::default();
        for chunk in output.as_bytes().chunks(100_000) {
            log.push_output(&mut partial, chunk);
        }
        assert_eq!(log.pending_bytes(), output.len());

        let pieces: Vec<_> = std::iter::from_fn(|| log.pop_piece()).collect();
        assert!(pieces.iter().all(|piece| piece.len() <= MAX_PIECE_BYTES && piece.ends_with(b"\n")));
        assert!(pieces.concat() == output.as_bytes());
    }

    #[test]
    fn an_agents_words_and_calls_come_once_and_in_order() {
        let at = Timestamp::from_unix_seconds;
        let mut log = Log::default();
        let mut call = Call::new("Bash", CallKind::Tool, at(2));
        call.ran("git push --password hunter22");
        log.push_session_events(vec![(at(1), "Pushing.".into())], std::slice::from_ref(&call), CallsToLog::Ended);

        call.ended_at = Some(at(4));
        call.is_error = Some(true);
        log.push_agent_lines(b"a warning\n");
        let calls = [call, Call::new("Read", CallKind::Tool, at(6))];
        log.push_session_events(vec![(at(5), "It failed.".into())], &calls, CallsToLog::Ended);
        log.push_agent_lines(b"It failed.\n");
        log.push_session_events(Vec::new(), &calls, CallsToLog::All);

        let expected = "Pushing.\na warning\n› git push (failed, 2.0s)\nIt failed.\n› Read (no result)\n";
        assert_eq!(String::from_utf8(log.pop_piece().unwrap()).unwrap(), expected);
    }
}
