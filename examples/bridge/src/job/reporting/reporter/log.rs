//! The reports of a run's log.

use loupe_runs::report::OutputReport;

use super::RunReporter;
use crate::{
    client::{Route, spool::Journal},
    job::output::{
        capture::Capture,
        log::{Log, MAX_PIECE_BYTES},
    },
    notice,
};

impl RunReporter<'_> {
    /// Masks and reports all of the log that is pending.
    pub(in crate::job) fn report_log(&mut self, journal: &mut Journal, capture: &Capture) {
        while let Some(piece) = capture.with_log(Log::pop_piece).flatten() {
            let text = self.log_masker.mask(&piece, &self.app.secrets);
            capture.with_log(|log| log.refund(piece.len().saturating_sub(text.len())));
            self.append_to_log(journal, &text);
        }
        if capture.with_log(|log| log.has_ended_in_a_cut()) == Some(true) {
            self.cut_log(journal);
        }
    }

    fn append_to_log(&mut self, journal: &mut Journal, text: &str) {
        let Some(mut offset) = self.log_offset else { return };
        // Bytes that are no UTF-8 have grown as text, so the server's limit can come before the log's end.
        if text.is_empty() || offset > OutputReport::MAX_BYTES {
            return;
        }
        if journal.pending_count() > 0 && self.is_spool_too_full_for_details() {
            self.cut_log(journal);
            notice::warn("the spool holds over 64 MiB, so the rest of this run's log is left out");
            return;
        }

        self.ensure_run_exists(journal);
        let mut rest = text;
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(MAX_PIECE_BYTES));
            let report = OutputReport::new(self.metadata.bridge, offset as u64, piece);
            journal.enqueue(&self.destination, Route::Output, &report);
            offset += piece.len();
            rest = after;
        }
        self.log_offset = Some(offset);
    }

    /// Tells the server, once, that the log ends here although the job has printed more.
    fn cut_log(&mut self, journal: &mut Journal) {
        let Some(offset) = self.log_offset.take() else { return };
        let mut report = OutputReport::new(self.metadata.bridge, offset as u64, "");
        report.is_cut = true;
        journal.enqueue(&self.destination, Route::Output, &report);
    }
}
