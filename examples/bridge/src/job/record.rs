//! The reports of a run. Every text in them is masked here, or was in [`About`].

use std::collections::BTreeSet;

use loupe_runs::{
    record::{Request, Schedule, Usage, UsageSource},
    report::{
        CoverReport, ImportBatch, OutputReport, ProgressReport, RequestBatch, StateReport, StateReportBuilder,
        ToolCallBatch,
    },
    value::{Count, MicroUsd, Output, Reason, RunKey, SessionId, State, Timestamp, Title},
};

use super::{
    Setting,
    about::About,
    capture::{Capture, Reading},
    ending::{End, Verdict},
    idleness::Signs,
    log::{LOG_IN_A_REPORT, Log, Masking},
    prompts::Prompts,
    uplink::News,
};
use crate::{
    agents::{Spend, Transcript, Turn, key_of_turn},
    calls::{self, CallReporter},
    client::{
        Route,
        spool::{Destination, Journal, Spool},
    },
    notice, now,
    repository::{self, Repository},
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
    /// When its job is expected. It follows the run's first report.
    pub(super) schedule: Option<Schedule>,
    prompts: Option<Prompts<'a>>,
    /// Whether the runs of its prompts have taken its place.
    pub(super) is_superseded: bool,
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
            schedule: None,
            prompts: None,
            is_superseded: false,
            setting,
        }
    }

    pub(super) fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// Takes what is now known of the agent's work.
    pub(super) fn learn(&mut self, reading: Reading) {
        self.learn_prompts(reading.harness, reading.prompts);
        if self.about.harness.is_some() {
            self.learn_transcript(reading.transcript);
        } else {
            self.about.found_agent = Some(reading.harness.to_owned());
            self.learn_of_a_found_agent(reading.transcript);
        }
    }

    /// A plain command's run stays one, and only its limit needs to know of the agent.
    fn learn_of_a_found_agent(&mut self, Transcript { spend_of_prompts, warnings, .. }: Transcript) {
        self.transcript = Transcript { spend_of_prompts, warnings, ..Transcript::default() };
    }

    fn learn_prompts(&mut self, harness: &'static str, turns: Vec<Turn>) {
        if !turns.is_empty() {
            self.prompts.get_or_insert_with(|| Prompts::new(&self.about, harness, self.setting)).learn(turns);
        }
    }

    pub(super) fn learn_transcript(&mut self, transcript: Transcript) {
        if transcript.folder != self.transcript.folder
            && let Some(folder) = &transcript.folder
        {
            let repository = Repository::around(folder);
            let name = repository.as_ref().and_then(Repository::name);
            let branch = repository.as_ref().and_then(Repository::branch);
            let About { labels, given_labels, .. } = &self.about;
            self.about.labels = repository::relabelled(labels, given_labels, name, branch, &self.setting.secrets);
        }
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
    pub(super) fn learn_late(&mut self, Reading { harness, transcript, prompts, .. }: Reading) {
        self.learn_prompts(harness, prompts);
        if self.about.harness.is_some() {
            // The secrets in that job's environment are unknown here, so nothing that it said can be masked.
            self.transcript = Transcript { final_message: None, ..transcript };
        }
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
            capture.with_log(|log| log.give_back(lines.len().saturating_sub(text.len())));
            self.post_text(journal, &text);
        }
        if capture.with_log(|log| log.has_ended_in_a_cut()) == Some(true) {
            self.end_log_as_cut(journal);
        }
    }

    fn end_log_as_cut(&mut self, journal: &mut Journal) {
        let Some(offset) = self.logged.take() else { return };
        let mut end = OutputReport::new(self.about.bridge, offset as u64, "");
        end.is_cut = true;
        journal.post(&self.to, Route::Output, &end);
    }

    /// Bytes that are no UTF-8 have grown as text, so the server's limit can come before the end.
    fn post_text(&mut self, journal: &mut Journal, text: &str) {
        let is_wanted = |&offset: &usize| !text.is_empty() && offset <= OutputReport::MOST_BYTES;
        let Some(mut offset) = self.logged.filter(is_wanted) else { return };
        if journal.waiting() > 0 && Spool::of(&self.setting.state).bytes() > ROOM_FOR_DETAILS {
            self.end_log_as_cut(journal);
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

    /// Says which turns are this run's, so that neither an import nor the agent's telemetry counts them again.
    pub(super) fn post_covers(&mut self, journal: &mut Journal) {
        let harness = self.about.harness.as_deref().unwrap_or_default();
        let new = self.transcript.turns.iter().filter(|&turn| self.covered.insert(turn.clone()));
        for keys in new.map(|turn| key_of_turn(harness, turn)).collect::<Vec<_>>().chunks(ImportBatch::MAX) {
            self.make_known(journal);
            self.setting.note_wrapped_turns(&self.to, keys);
            if self.setting.local_store().is_some() {
                self.setting.state.note_turns_of_run(journal.key, keys);
            }
            let mut report = CoverReport::new(self.about.bridge, keys.into());
            let latest_sessions = self.transcript.sessions.iter().rev().take(ImportBatch::MAX);
            report.sessions = latest_sessions.filter_map(|session| session.id.parse().ok()).collect();
            journal.post(&self.to, Route::Covers, &report);
        }
    }

    pub(super) fn has_news_of_prompts(&self) -> bool {
        self.prompts.as_ref().is_some_and(Prompts::has_news)
    }

    pub(super) fn post_prompts(&mut self, journal: &mut Journal) {
        if let Some(prompts) = &mut self.prompts {
            prompts.post(journal, &self.to);
        }
    }

    /// The server takes progress and output only of a run that it has.
    fn make_known(&self, journal: &mut Journal) {
        if !journal.has_had_reports() {
            self.post(journal, State::Running);
        }
    }

    /// Reports the requests, the end, and then the tool calls. `printed` is the end of the output.
    pub(super) fn close(&mut self, journal: &mut Journal, end: &End, at: Timestamp, printed: &str) -> State {
        self.post_covers(journal);
        let transcript = self.about.harness.as_ref().map(|_| &self.transcript);
        let verdict = end.verdict(transcript);
        if let Some(prompts) = &mut self.prompts {
            let tell_all = prompts.close(journal, &self.to, end, at, &verdict);
            self.is_superseded = tell_all && self.about.harness.is_some() && self.transcript.spend.is_none();
        }
        let Verdict { state, cause, exit_code } = verdict;
        for some in self.requests().chunks(RequestBatch::MAX) {
            self.make_known(journal);
            journal.post(&self.to, Route::Requests, &RequestBatch::new(self.about.bridge, some.to_vec()));
        }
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
            None if state == State::Failed => Output::of_failure(&self.mask(printed)),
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
        if self.is_superseded {
            journal.post(&self.to, Route::Import, &ImportBatch::new([]).superseding(self.about.bridge, self.about.key));
        } else if self.prompts.is_none() || self.transcript.spend.is_some() {
            self.post_tool_calls(journal);
        }
        state
    }

    pub(super) fn signs_of_work(&self, printed_bytes: u64) -> Signs {
        let mut activities = vec![calls::activity(&self.transcript.calls, &self.setting.secrets)];
        if let Some(prompts) = &self.prompts {
            activities.extend(prompts.open.values().map(|open| open.progress.activity.clone()));
        }
        Signs { printed_bytes, usage: self.whole_usage(), calls: self.transcript.calls.as_found().len(), activities }
    }

    /// How the run stands now.
    pub(super) fn news(&self) -> News {
        let open_prompts = self.prompts.as_ref().map(|prompts| prompts.open.clone()).unwrap_or_default();
        News { progress: self.progress(), requests: self.requests(), open_prompts }
    }

    /// Its `seq` is for the sender to set.
    fn progress(&self) -> ProgressReport {
        let mut progress = ProgressReport::new(self.about.bridge, Count::ZERO);
        progress.activity = calls::activity(&self.transcript.calls, &self.setting.secrets);
        if self.transcript.is_interactive && self.prompts.as_ref().is_none_or(|prompts| prompts.open.is_empty()) {
            progress.activity = Title::cut("waiting at its prompt");
        }
        progress.usage = self.transcript.spend.as_ref().map(|spend| self.estimate(spend));
        progress.peak_context_tokens = self.transcript.peak_context.map(Count::new);
        progress
    }

    fn requests(&self) -> Vec<Request> {
        self.transcript.spend.as_ref().map(|spend| self.setting.prices.requests(spend)).unwrap_or_default()
    }

    /// That of the run itself.
    fn usage(&self) -> Option<Usage> {
        match &self.transcript.spend {
            Some(spend) => Some(self.setting.prices.usage(spend)),
            None if self.prompts.is_some() && self.about.harness.is_some() => Some(Usage::new(UsageSource::Reported)),
            None => None,
        }
    }

    /// That of the run with those of its prompts.
    pub(super) fn whole_usage(&self) -> Option<Usage> {
        self.whole_spend().map(|spend| self.setting.prices.usage(&spend))
    }

    /// What the run and its prompts have cost, with a stand-in for each model that has no price.
    pub(super) fn cost_for_limits(&self) -> MicroUsd {
        let usage = self.whole_spend().map(|spend| self.estimate(&spend));
        usage.iter().flat_map(Usage::models).filter_map(|(_, spent)| spent.cost).sum()
    }

    fn whole_spend(&self) -> Option<Spend> {
        let mut parts = self.transcript.spend.iter().chain(&self.transcript.spend_of_prompts);
        let mut whole = parts.next()?.clone();
        for part in parts {
            whole.charges.extend_from_slice(&part.charges);
            whole.is_exact &= part.is_exact;
        }
        Some(whole)
    }

    /// A usage with a cost for every model.
    fn estimate(&self, spend: &Spend) -> Usage {
        let (usage, stand_ins) = self.setting.prices.estimate(spend);
        for (model, stand_in) in stand_ins {
            notice::warn(format_args!("{model} has no known price, so progress and limits count it as {stand_in}"));
        }
        usage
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
        let is_first = !journal.has_had_reports();
        match report.build() {
            Ok(report) => journal.post(&self.to, Route::State, &report),
            Err(violations) => notice::warn(format_args!("a report of the run breaks a rule: {violations}")),
        }
        if is_first && let (Some(schedule), Some(job)) = (&self.schedule, self.about.labels.get("job")) {
            let mut body = serde_json::json!(schedule);
            body["name"] = job.into();
            journal.post(&self.to, Route::Schedule, &body);
        }
    }

    fn post_tool_calls(&self, journal: &mut Journal) {
        let calls = &self.transcript.calls;
        let mut listed = CallReporter::new(&self.setting.secrets).tool_calls(calls);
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

    fn mask(&self, text: &str) -> String {
        self.setting.secrets.mask(text)
    }
}
