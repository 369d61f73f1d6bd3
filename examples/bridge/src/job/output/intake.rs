//! Sorting the bytes of one stream into the tail, the log and the agent's reader of a [`Capture`].

use loupe_runs::value::Timestamp;

use super::{capture::Capture, log::PartialLine};
use crate::{
    agents::{Line, Lines, Watch, text_of},
    notice, now,
};

/// One stream's way into the [`Capture`]. It holds the stream's unfinished line.
pub(super) struct Intake<'a> {
    capture: &'a Capture,
    /// Splits an agent's output into lines.
    agent_lines: Lines,
    filter: AgentFilter,
    /// The unfinished line of a command that is no agent.
    partial_line: PartialLine,
}

impl<'a> Intake<'a> {
    pub(super) fn new(capture: &'a Capture) -> Self {
        Self {
            capture,
            agent_lines: Lines::default(),
            filter: AgentFilter::default(),
            partial_line: PartialLine::default(),
        }
    }

    /// Takes the next piece of the stream.
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let now = now();
        self.capture.inspect_output(bytes);
        if self.capture.has_agent() {
            self.push_agent_output(bytes, now);
        } else {
            self.capture.push_tail(bytes);
            self.capture.with_log(|log| log.push_output(&mut self.partial_line, bytes));
        }
    }

    /// Whether the command may be waiting for an answer, with a line that the log lacks.
    pub(super) fn ends_in_a_question(&self) -> bool {
        self.capture.keeps_log() && self.partial_line.is_a_question()
    }

    /// Logs the question that the stream ends in, since nothing has followed it.
    pub(super) fn log_question(&mut self) {
        self.capture.with_log(|log| log.flush_partial_line(&mut self.partial_line));
    }

    /// Takes the last line, at the stream's end.
    pub(super) fn finish(self) {
        let Self { capture, mut agent_lines, mut filter, partial_line } = self;
        filter.text.clear();
        capture.with_reader(|reader| agent_lines.finish(|line| filter.push(&mut reader.watch, line, now())));
        // The filter has added a line feed that the job has not printed.
        capture.push_tail(filter.text.strip_suffix(b"\n").unwrap_or_default());
        capture.log_agent_lines(&filter.text);
        capture.with_log(|log| log.finish_stream(partial_line));
    }

    fn push_agent_output(&mut self, bytes: &[u8], now: Timestamp) {
        let Self { capture, agent_lines, filter, .. } = self;
        filter.text.clear();
        let filtered =
            capture.with_reader(|reader| agent_lines.push(bytes, |line| filter.push(&mut reader.watch, line, now)));
        match filtered {
            Some(()) => capture.push_tail(&filter.text),
            // The reader has panicked.
            None => capture.push_tail(bytes),
        }
        capture.log_agent_lines(&filter.text);
    }
}

/// Shows each line of a stream to the agent's reader, and keeps those that may be reported. It drops the agent's data,
/// and its echo of the conversation.
#[derive(Default)]
struct AgentFilter {
    /// The lines that were kept of the latest piece of the stream.
    text: Vec<u8>,
    /// Whether the agent's echo goes to this stream.
    has_echo: bool,
}

impl AgentFilter {
    fn push(&mut self, watch: &mut Watch, line: Line<'_>, now: Timestamp) {
        let Line::Whole(bytes) = line else {
            notice::warn("the command printed a line of over 4 MiB, which is passed on but not read");
            return;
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
    use super::{super::capture::TAIL_BYTES, *};

    #[test]
    fn the_tail_is_the_same_however_the_output_was_cut() {
        let output: String = (0..40_000).map(|number| format!("{number} é\n")).collect();
        let tails = [1, 1000, TAIL_BYTES, 5 * TAIL_BYTES].map(|size| {
            let capture = Capture::default();
            for chunk in output.as_bytes().chunks(size) {
                Intake::new(&capture).push(chunk);
            }
            capture.tail()
        });
        assert!(tails[0].len() > TAIL_BYTES - 20 && output.ends_with(&format!("\n{}", tails[0])));
        assert!(tails.iter().all(|tail| *tail == tails[0]));
    }
}
