//! A run's log: what its command prints, and for an agent what that says and does, as lines for people.

use std::borrow::Borrow;
use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    hash::BuildHasher,
};

use loupe_runs::{report::OutputReport, value::Timestamp};

use crate::{agents::Call, secrets::Secrets};

/// As JSON it stays below the megabyte that proxies let through by default.
pub(super) const LOG_IN_A_REPORT: usize = 256 << 10;
/// A longer line is sent in parts, which end between two words.
const LONGEST_LINE: usize = 64 << 10;
/// How many lines are remembered, so that one which an agent both prints and stores comes once.
const REMEMBERED_LINES: usize = 4096;

/// The lines that wait to be sent. It takes no more than the server keeps.
#[derive(Default)]
pub(super) struct Log {
    /// In pieces of about one report, since masking makes several copies of what it is given.
    waiting: VecDeque<Vec<u8>>,
    /// The bytes that wait, and those that were sent as they were after masking.
    taken: usize,
    /// Whether a line found no room. No later one is taken then.
    is_cut: bool,
    /// How many calls have been looked at, and those of them that had not ended.
    calls_seen: usize,
    open_calls: BTreeSet<usize>,
    /// For each line's hash, how many times more it was printed than told.
    balance: HashMap<u64, i32>,
}

/// One stream's line that has only begun. A secret is found only in a whole one.
#[derive(Default)]
pub(super) struct Begun(Vec<u8>);

impl Begun {
    /// Whether it reads as a question that waits for its answer. One that ends in a colon does not count, since its
    /// answer is masked only together with a name such as `password:`.
    pub(super) fn is_a_question(&self) -> bool {
        matches!(self.0[..], [.., b'?' | b']' | b')' | b'>', b' '])
    }
}

impl Log {
    /// Whether there is no room for the line that is at hand, which cuts the log.
    fn refuses_more(&mut self) -> bool {
        self.is_cut |= self.taken >= OutputReport::MOST_BYTES;
        self.is_cut
    }

    /// Whether lines were left out after all that were taken.
    pub(super) fn has_ended_in_a_cut(&self) -> bool {
        self.is_cut && self.waiting.is_empty()
    }

    /// Notes that masking, or the removal of escape codes, has made a piece so many bytes shorter.
    pub(super) fn give_back(&mut self, bytes: usize) {
        self.taken = self.taken.saturating_sub(bytes);
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting.iter().map(Vec::len).sum()
    }

    /// Takes output of a command that is no agent.
    pub(super) fn print(&mut self, Begun(begun): &mut Begun, bytes: &[u8]) {
        if self.refuses_more() {
            return;
        }
        begun.extend_from_slice(bytes);
        let within_a_line = || {
            let too_long = begun.len().checked_sub(LONGEST_LINE)?;
            Some(
                begun[too_long..].iter().rposition(u8::is_ascii_whitespace).map_or(begun.len() - 1, |at| too_long + at),
            )
        };
        // A carriage return at the very end may be half of a line's end.
        let whole = begun.strip_suffix(b"\r").unwrap_or(begun);
        if let Some(end) = memchr::memrchr2(b'\n', b'\r', whole).or_else(within_a_line) {
            self.add(begun.drain(..=end).as_slice());
        }
    }

    /// Takes a line as far as it has come.
    pub(super) fn print_begun(&mut self, Begun(begun): &mut Begun) {
        self.add(&std::mem::take(begun));
    }

    pub(super) fn finish(&mut self, Begun(begun): Begun) {
        if !begun.is_empty() {
            self.add(&[&begun[..], b"\n"].concat());
        }
    }

    /// Takes whole lines that an agent has printed.
    pub(super) fn print_lines(&mut self, text: &[u8]) {
        text.split_inclusive(|&byte| byte == b'\n').for_each(|line| self.add_once(line, 1));
    }

    /// Takes what an agent has said since the last time, and each call that has ended since. `is_last` takes all calls.
    pub(super) fn tell(&mut self, mut news: Vec<(Timestamp, String)>, calls: &[impl Borrow<Call>], is_last: bool) {
        self.open_calls.extend(self.calls_seen..calls.len());
        self.calls_seen = self.calls_seen.max(calls.len());
        let is_due = |&place: &usize| calls.get(place).is_some_and(|call| is_last || call.borrow().ended_at.is_some());
        let due = self.open_calls.extract_if(.., is_due).map(|place| calls[place].borrow());
        news.extend(due.map(|call| (call.ended_at.unwrap_or(Timestamp::MAX), line_of(call))));
        news.sort_by_key(|&(at, _)| at);
        for line in news.iter().flat_map(|(_, text)| text.trim().lines()) {
            self.add_once(format!("{line}\n").as_bytes(), -1);
        }
    }

    /// Takes the oldest piece.
    pub(super) fn take(&mut self) -> Option<Vec<u8>> {
        self.waiting.pop_front()
    }

    fn add_once(&mut self, line: &[u8], source: i32) {
        if self.refuses_more() {
            return;
        }
        if self.balance.len() >= REMEMBERED_LINES {
            self.balance.clear();
        }
        let hash = self.balance.hasher().hash_one(line.trim_ascii());
        let balance = self.balance.entry(hash).or_default();
        let is_new = *balance * source >= 0;
        *balance += source;
        if is_new {
            self.add(line);
        }
    }

    fn add(&mut self, lines: &[u8]) {
        if self.refuses_more() {
            return;
        }
        self.taken += lines.len();
        match self.waiting.back_mut() {
            Some(piece) if piece.len() + lines.len() <= LOG_IN_A_REPORT => piece.extend_from_slice(lines),
            _ => self.waiting.push_back(lines.to_vec()),
        }
    }
}

/// Makes a log's lines fit to leave the machine.
#[derive(Default)]
pub(super) struct Masking {
    /// Whether the lines so far have begun a private key and not ended it.
    is_in_key: bool,
}

impl Masking {
    pub(super) fn apply(&mut self, lines: &[u8], secrets: &Secrets) -> String {
        let begun = if self.is_in_key { "-----BEGIN PRIVATE KEY-----\n" } else { "" };
        let text = begun.to_owned() + &String::from_utf8_lossy(lines).replace("\r\n", "\n").replace('\r', "\n");
        self.is_in_key = Secrets::ends_in_a_key(&text);
        secrets.mask(&text) + if self.is_in_key { "\n" } else { "" }
    }
}

/// Only its programs and their subcommands: other arguments, and what it answered, stay on the machine.
fn line_of(call: &Call) -> String {
    let took = call.ended_at.map(|end| format!("{:.1}s", end.since(call.started_at).as_secs_f64()));
    let (indent, failed) =
        (if call.in_subagent { "  " } else { "" }, if call.is_error == Some(true) { "failed, " } else { "" });
    format!("›{indent} {} ({failed}{})", call.signatures().join(", "), took.as_deref().unwrap_or("no result"))
}

#[cfg(test)]
mod tests {
    use loupe_runs::record::CallKind;

    use super::*;

    #[test]
    fn a_secret_is_masked_however_the_output_was_cut_and_sent() {
        let secrets = Secrets::among([("A_TOKEN".to_owned(), "hunter22".to_owned())]);
        let output =
            "é hunter22\r\n-----BEGIN EC PRIVATE KEY-----\nAAAA\nBBBB\n-----END EC PRIVATE KEY-----\n1%\r2%\nhunter22";
        for size in 1..output.len() {
            let (mut log, mut begun, mut sent) = (Log::default(), Begun::default(), String::new());
            let mut masking = Masking::default();
            for chunk in output.as_bytes().chunks(size) {
                log.print(&mut begun, chunk);
                sent.extend(log.take().map(|lines| masking.apply(&lines, &secrets)));
            }
            log.finish(begun);
            sent.extend(log.take().map(|lines| masking.apply(&lines, &secrets)));
            let mut lines: Vec<_> = sent.lines().collect();
            lines.dedup();
            assert_eq!(lines, ["é [masked]", "[masked]", "1%", "2%", "[masked]"], "{size}");
        }
    }

    #[test]
    fn a_burst_of_output_is_taken_in_small_pieces_of_whole_lines() {
        let output: String = (0..300_000).map(|number| format!("line {number}\n")).collect();
        let (mut log, mut begun) = (Log::default(), Begun::default());
        output.as_bytes().chunks(100_000).for_each(|chunk| log.print(&mut begun, chunk));
        assert_eq!(log.waiting(), output.len());
        let pieces: Vec<_> = std::iter::from_fn(|| log.take()).collect();
        assert!(pieces.iter().all(|piece| piece.len() <= LOG_IN_A_REPORT && piece.ends_with(b"\n")));
        assert!(pieces.concat() == output.as_bytes());
    }

    #[test]
    fn an_agents_words_and_calls_come_once_and_in_order() {
        let at = Timestamp::from_unix_seconds;
        let (mut log, mut call) = (Log::default(), Call::new("Bash", CallKind::Tool, at(2)));
        call.ran("git push --password hunter22");
        log.tell(vec![(at(1), "Pushing.".into())], std::slice::from_ref(&call), false);
        (call.ended_at, call.is_error) = (Some(at(4)), Some(true));
        log.print_lines(b"a warning\n");
        let calls = [call, Call::new("Read", CallKind::Tool, at(6))];
        log.tell(vec![(at(5), "It failed.".into())], &calls, false);
        log.print_lines(b"It failed.\n");
        log.tell(Vec::new(), &calls, true);
        let expected = "Pushing.\na warning\n› git push (failed, 2.0s)\nIt failed.\n› Read (no result)\n";
        assert_eq!(String::from_utf8(log.take().unwrap()).unwrap(), expected);
    }
}
