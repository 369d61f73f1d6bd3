//! The reports of a run. Every text in them is masked here, or was in [`About`].

use std::collections::BTreeSet;

use loupe_runs::{
    record::{ToolCall, Usage},
    report::{CoverReport, ImportBatch, OutputReport, ProgressReport, StateReport, StateReportBuilder, ToolCallBatch},
    value::{Count, Output, Reason, RunKey, SessionId, State, Timestamp, Title},
};

use super::{
    Setting,
    about::About,
    capture::Capture,
    ending::{End, Verdict},
    log::{LOG_IN_A_REPORT, Log, Masking},
};
use crate::{
    agents::{Call, Transcript, key_of_turn},
    client::{
        Route,
        spool::{Destination, Journal, Spool},
    },
    notice, now,
};

/// While the spool holds more than this, it takes no tool calls and no log.
const ROOM_FOR_DETAILS: u64 = 64 << 20;
const CALLS_IN_A_BATCH: usize = 500;

pub(super) struct Record<'a> {
    pub(super) about: About,
    pub(super) to: Destination,
    /// Empty for a command that is no agent.
    transcript: Transcript,
    continues: Option<RunKey>,
    /// The turns that the server has been told to leave out of imports.
    covered: BTreeSet<String>,
    /// How many bytes of the log are posted; `None` once it has had to end.
    logged: Option<usize>,
    masking: Masking,
    setting: &'a Setting,
}

impl<'a> Record<'a> {
    pub(super) fn new(about: About, to: Destination, setting: &'a Setting) -> Self {
        Self {
            about,
            to,
            transcript: Transcript::default(),
            continues: None,
            covered: BTreeSet::new(),
            logged: Some(0),
            masking: Masking::default(),
            setting,
        }
    }

    pub(super) fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// Takes what is now known of the agent's work.
    pub(super) fn learn(&mut self, transcript: Transcript) {
        let (state, key) = (&self.setting.state, self.about.key);
        let before = transcript.continues.as_deref().and_then(|session| state.run_of_session(session));
        self.continues = self.continues.or(before.filter(|&before| before != key));
        for session in transcript.sessions.iter().filter(|session| !self.transcript.sessions.contains(session)) {
            state.note_session(&session.id, key);
        }
        if self.about.is_titled_by_prompt
            && transcript.prompt != self.transcript.prompt
            && let Some(title) = transcript.prompt.as_deref().and_then(|prompt| Title::cut(&self.mask(prompt)))
        {
            self.about.default_title = Some(title);
        }
        self.transcript = transcript;
    }

    /// Takes what another wrapper's agent did. A later run may have worked in its sessions since.
    pub(super) fn learn_late(&mut self, transcript: Transcript) {
        self.transcript = transcript;
    }

    /// Notes what another wrapper would need to close the run.
    pub(super) fn leave_will(&self, journal: &mut Journal) {
        journal.leave_will(&self.to, serde_json::json!(self.about));
    }

    /// Reports an open state.
    pub(super) fn post(&self, journal: &mut Journal, state: State) {
        let at = self.about.started_at.filter(|_| state == State::Running).unwrap_or_else(now);
        self.post_built(journal, self.builder(state, at));
    }

    /// Reports more of the log.
    pub(super) fn post_log(&mut self, journal: &mut Journal, capture: &Capture) {
        while let Some(lines) = capture.with_log(Log::take).flatten() {
            let text = self.masking.apply(&lines, &self.setting.secrets);
            self.post_text(journal, &text);
        }
    }

    /// Bytes that are no UTF-8 have grown as text, so the server's limit can come before the end.
    fn post_text(&mut self, journal: &mut Journal, text: &str) {
        let is_wanted = |&offset: &usize| !text.is_empty() && offset <= OutputReport::MOST_BYTES;
        let Some(mut offset) = self.logged.filter(is_wanted) else { return };
        if journal.waiting() > 0 && Spool::of(&self.setting.state).bytes() > ROOM_FOR_DETAILS {
            self.logged = None;
            return notice::warn("the spool holds over 64 MiB, so the rest of this run's log is left out");
        }
        self.make_known(journal);
        let mut rest = text;
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(LOG_IN_A_REPORT));
            journal.post(&self.to, Route::Output, &OutputReport::new(self.about.bridge, offset as u64, piece));
            offset += piece.len();
        }
        self.logged = Some(offset);
    }

    pub(super) fn has_new_turns(&self) -> bool {
        !self.transcript.turns.is_subset(&self.covered)
    }

    /// Says which turns are this run's, so that no import counts them again.
    pub(super) fn post_covers(&mut self, journal: &mut Journal) {
        let harness = self.about.harness.as_deref().unwrap_or_default();
        let new = self.transcript.turns.iter().filter(|&turn| self.covered.insert(turn.clone()));
        for keys in new.map(|turn| key_of_turn(harness, turn)).collect::<Vec<_>>().chunks(ImportBatch::MAX) {
            self.make_known(journal);
            if let Some(courier) = self.setting.courier.as_ref().ok().filter(|_| self.to == self.setting.destination) {
                self.setting.state.note_wrapped_turns(courier.client.address(), keys);
            }
            journal.post(&self.to, Route::Covers, &CoverReport::new(self.about.bridge, keys.into()));
        }
    }

    /// The server takes progress and output only of a run that it has.
    fn make_known(&self, journal: &mut Journal) {
        if !journal.has_had_reports() {
            self.post(journal, State::Running);
        }
    }

    /// Reports the end, then the tool calls. `printed` is the end of the output.
    pub(super) fn close(&mut self, journal: &mut Journal, end: &End, at: Timestamp, printed: &str) -> State {
        self.post_covers(journal);
        let transcript = self.about.harness.as_ref().map(|_| &self.transcript);
        let Verdict { state, cause, exit_code } = end.verdict(transcript);
        // The server refuses an end before the start, and the clock may have been set back.
        let at = at.max(self.about.started_at.unwrap_or(at));
        // Budgets go on counting the last estimate for a model that has no price.
        if self.usage().is_some_and(|usage| usage.cost().is_none()) {
            let mut last = self.progress();
            last.seq = Count::new(u32::MAX.into());
            self.make_known(journal);
            journal.post(&self.to, Route::Progress, &last);
        }
        let output = match &self.transcript.final_message {
            // A message's point is at its beginning, and a log's at its end.
            Some(message) => Output::tail(&format!("{:.4000}", self.mask(message))),
            None if self.transcript.is_interactive => Output::tail(""),
            None => Output::tail(&self.mask(printed)),
        };
        let mut report = self.builder(state, at).ended_at(at).output(output);
        report = report.maybe_exit_code(exit_code.and_then(|code| code.try_into().ok()));
        if let Some(cause) = cause {
            let message = self.mask(cause.message.as_deref().unwrap_or_default());
            report = report.cause(cause.with_message(&message));
        }
        report = match (end, state) {
            (End::NotStarted(why), _) => report.maybe_failure_reason(Reason::cut(&self.mask(why))),
            (_, State::NoResult) => report.has_result(false),
            _ => report,
        };
        report =
            report.maybe_usage(self.usage()).maybe_peak_context_tokens(self.transcript.peak_context.map(Count::new));
        self.post_built(journal, report);
        self.post_tool_calls(journal);
        state
    }

    /// Its `seq` is for the sender to set.
    pub(super) fn progress(&self) -> ProgressReport {
        let mut progress = ProgressReport::new(self.about.bridge, Count::ZERO);
        let calls = self.transcript.calls.by_start();
        // The server keeps the last activity until it hears of another.
        progress.activity = match calls.iter().rfind(|call| call.ended_at.is_none()) {
            Some(under_way) => Title::cut(&self.mask(&under_way.signatures().join(", "))),
            None => Title::cut("between tool calls").filter(|_| !calls.is_empty()),
        };
        (progress.usage, progress.peak_context_tokens) =
            (self.estimate(), self.transcript.peak_context.map(Count::new));
        progress
    }

    pub(super) fn usage(&self) -> Option<Usage> {
        self.transcript.spend.as_ref().map(|spend| self.setting.prices.usage(spend))
    }

    /// The usage with a cost for every model.
    fn estimate(&self) -> Option<Usage> {
        let (usage, stand_ins) = self.setting.prices.estimate(self.transcript.spend.as_ref()?);
        for (model, stand_in) in stand_ins {
            notice::warn(format_args!("{model} has no known price, so progress and limits count it as {stand_in}"));
        }
        Some(usage)
    }

    fn builder(&self, state: State, at: Timestamp) -> StateReportBuilder {
        let (about, transcript) = (&self.about, &self.transcript);
        let title = about.given_title.clone().or_else(|| about.default_title.clone());
        let report = StateReport::builder(about.bridge, about.subject.clone(), state, at)
            .labels(&about.labels)
            .work_kind(about.work_kind.clone())
            .maybe_title(title)
            .maybe_started_at(about.started_at);
        let Some(harness) = about.harness.clone() else { return report.command_run() };

        let session = transcript.sessions.first().map(|session| session.id.as_str());
        // A running worker must have a session, also where its agent has named none yet.
        let stand_in = about.started_at.map(|_| SessionId::from_uuid(about.key.to_uuid()));
        report
            .harness(harness)
            .maybe_session(session.and_then(|id| id.parse().ok()).or(stand_in))
            .maybe_harness_session(session.and_then(|id| id.parse().ok()))
            .maybe_model(transcript.model.as_ref().and_then(|model| model.parse().ok()))
            .maybe_continues(self.continues)
    }

    fn post_built(&self, journal: &mut Journal, report: StateReportBuilder) {
        match report.build() {
            Ok(report) => journal.post(&self.to, Route::State, &report),
            Err(violations) => notice::warn(format_args!("a report of the run breaks a rule: {violations}")),
        }
    }

    fn post_tool_calls(&self, journal: &mut Journal) {
        let calls = &self.transcript.calls;
        let numbered = (1..).zip(calls.by_start());
        let mut listed: Vec<_> = numbered.filter_map(|(seq, call)| self.tool_call(seq, call)).collect();
        if calls.is_full() {
            notice::warn(format_args!("only the first {} tool calls are recorded", listed.len()));
        }
        if !listed.is_empty() && Spool::of(&self.setting.state).bytes() > ROOM_FOR_DETAILS {
            notice::warn("the spool holds over 64 MiB, so this run's tool calls are left out");
            listed.clear();
        }
        let mut batches: Vec<_> =
            listed.chunks(CALLS_IN_A_BATCH).map(|calls| ToolCallBatch::new(calls.into())).collect();
        if let Some(timing) = calls.timing() {
            batches.resize_with(batches.len().max(1), || ToolCallBatch::new(Vec::new()));
            batches[0].timing = Some(timing);
        }
        batches.iter().for_each(|batch| journal.post(&self.to, Route::ToolCalls, batch));
    }

    fn tool_call(&self, seq: u32, call: &Call) -> Option<ToolCall> {
        let cut = |text: &str, length: usize| format!("{:.length$}", self.mask(text));
        let mut sent = ToolCall::new(seq.try_into().ok()?, cut(&call.tool, 64).parse().ok()?, call.started_at);
        sent.duration_ms = call.ended_at.map(|end| Count::new(end.since(call.started_at).as_millis() as u64));
        (sent.kind, sent.is_error, sent.in_subagent) = (Some(call.kind), call.is_error, call.in_subagent);
        sent.background_id = call.background_id.as_ref().and_then(|id| cut(id, 64).parse().ok());
        sent.waits_on = call.waits_on.as_ref().and_then(|id| cut(id, 64).parse().ok());
        sent.signatures = call.signatures().iter().take(20).filter_map(|it| cut(it, 120).parse().ok()).collect();
        Some(sent)
    }

    fn mask(&self, text: &str) -> String {
        self.setting.secrets.mask(text)
    }
}
