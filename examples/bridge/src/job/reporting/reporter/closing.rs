//! The last reports of a run.

use loupe_runs::{
    report::{ImportBatch, RequestBatch, StateReportBuilder, ToolCallBatch},
    value::{Count, Output, Reason, State, Timestamp},
};

use super::RunReporter;
use crate::{
    client::{Route, spool::Journal},
    job::reporting::ending::{Ending, Verdict},
    notice,
    turns::calls::CallReporter,
};

impl RunReporter<'_> {
    /// Reports the requests, the end, and then the tool calls. `tail` is the end of the job's output. Returns the state
    /// that the run ends in.
    pub(in crate::job) fn close(
        &mut self,
        journal: &mut Journal,
        ending: &Ending,
        ended_at: Timestamp,
        tail: &str,
    ) -> State {
        self.report_covers(journal);

        let agents_transcript = if self.is_agent() { Some(&self.transcript) } else { None };
        let verdict = ending.verdict(agents_transcript);
        let state = verdict.state;
        if let Some(prompts) = &mut self.prompts {
            let prompts_tell_all = prompts.close(journal, &self.destination, ending, ended_at, &verdict);
            self.is_superseded = prompts_tell_all && self.is_agent() && self.transcript.spend.is_none();
        }

        self.report_requests(journal);
        self.report_last_estimate(journal);
        self.enqueue_state(journal, self.closing_report(ending, verdict, ended_at, tail));

        if self.is_superseded {
            let batch = ImportBatch::new([]).superseding(self.metadata.bridge, self.metadata.key);
            journal.enqueue(&self.destination, Route::Import, &batch);
        } else if self.prompts.is_none() || self.transcript.spend.is_some() {
            self.report_tool_calls(journal);
        }
        state
    }

    fn report_requests(&self, journal: &mut Journal) {
        for chunk in self.requests().chunks(RequestBatch::MAX) {
            self.ensure_run_exists(journal);
            let batch = RequestBatch::new(self.metadata.bridge, chunk.to_vec());
            journal.enqueue(&self.destination, Route::Requests, &batch);
        }
    }

    /// Reports progress once more if a model has no price, since budgets go on counting the last estimate for it.
    fn report_last_estimate(&self, journal: &mut Journal) {
        let Some(usage) = self.own_usage() else { return };
        if usage.cost().is_some() {
            return;
        }
        let mut progress = self.progress();
        progress.seq = Count::new(u32::MAX.into());
        self.ensure_run_exists(journal);
        journal.enqueue(&self.destination, Route::Progress, &progress);
    }

    fn closing_report(&self, ending: &Ending, verdict: Verdict, ended_at: Timestamp, tail: &str) -> StateReportBuilder {
        let Verdict { state, cause, exit_code } = verdict;
        // The server refuses an end before the start, and the clock may have been set back.
        let ended_at = ended_at.max(self.metadata.started_at.unwrap_or(ended_at));

        let mut report = self
            .state_report(state, ended_at)
            .ended_at(ended_at)
            .output(self.output(state, tail))
            .maybe_exit_code(exit_code.and_then(|code| code.try_into().ok()));
        if let Some(cause) = cause {
            let message = self.mask(cause.message.as_deref().unwrap_or_default());
            report = report.cause(cause.with_message(&message));
        }
        if let Ending::NotStarted(why) = ending {
            report = report.maybe_failure_reason(Reason::cut(&self.mask(why)));
        } else if state == State::NoResult {
            report = report.has_result(false);
        }
        report.maybe_usage(self.own_usage()).maybe_peak_context_tokens(self.transcript.peak_context.map(Count::new))
    }

    /// The output of the closing report: an agent's last message, or else the end of what the job has printed.
    fn output(&self, state: State, tail: &str) -> Output {
        match &self.transcript.final_message {
            // A message's point is at its beginning, and a log's at its end.
            Some(message) => Output::tail(&format!("{:.4000}", self.mask(message))),
            None if self.transcript.is_interactive => Output::tail(""),
            None if state == State::Failed => Output::of_failure(&self.mask(tail)),
            None => Output::tail(&self.mask(tail)),
        }
    }

    fn report_tool_calls(&self, journal: &mut Journal) {
        let calls = &self.transcript.calls;
        let mut records = CallReporter::new(&self.app.secrets).tool_calls(calls);
        if calls.is_full() {
            notice::warn(format_args!("only the first {} tool calls are recorded", records.len()));
        }
        if !records.is_empty() && self.is_spool_too_full_for_details() {
            notice::warn("the spool holds over 64 MiB, so this run's tool calls are left out");
            records.clear();
        }

        let mut batches: Vec<_> =
            records.chunks(ToolCallBatch::MAX).map(|chunk| ToolCallBatch::new(chunk.into())).collect();
        // The timing goes with the first batch, and is sent also where there are no calls.
        if let Some(timing) = calls.timing() {
            if batches.is_empty() {
                batches.push(ToolCallBatch::new(Vec::new()));
            }
            batches[0].timing = Some(timing);
        }
        for batch in &batches {
            journal.enqueue(&self.destination, Route::ToolCalls, batch);
        }
    }
}
