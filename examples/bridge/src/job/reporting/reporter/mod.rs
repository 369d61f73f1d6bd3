//! Writing the reports of a run to its journal. Every text in them is masked here, or was in [`RunMetadata`].

mod closing;
mod log;
mod progress;

use std::collections::BTreeSet;

use loupe_runs::{
    record::Schedule,
    report::{CoverReport, ImportBatch, StateReport, StateReportBuilder},
    value::{RunKey, SessionId, State, Timestamp, Title},
};
pub(in crate::job) use progress::{LiveStatus, SignsOfWork};

use super::{metadata::RunMetadata, prompts::Prompts};
use crate::{
    agents::{Transcript, Turn, key_of_turn},
    app::AppContext,
    client::{
        Route,
        spool::{Destination, Journal, Spool},
    },
    job::output::{capture::SessionUpdate, log::LogMasker},
    notice, now,
    repository::GitLabels,
};

/// While the spool holds more than this, it takes no tool calls and no log.
const MAX_SPOOL_BYTES_FOR_DETAILS: u64 = 64 << 20;

/// Holds all that is known of a run, and turns it into reports.
pub(in crate::job) struct RunReporter<'a> {
    pub(in crate::job) metadata: RunMetadata,
    /// When the job is expected. It is sent right after the run's first report.
    pub(in crate::job) schedule: Option<Schedule>,
    /// Whether the runs of the job's prompts have taken this run's place.
    pub(in crate::job) is_superseded: bool,
    app: &'a AppContext,
    destination: Destination,
    /// What the agent has done so far. It is empty for a command that is no agent.
    transcript: Transcript,
    /// The earlier run whose session this one resumes.
    continues: Option<RunKey>,
    /// The turns that the server has been told to leave out of imports.
    covered_turns: BTreeSet<String>,
    /// How many bytes of the log are reported. It is `None` once the log has been cut.
    log_offset: Option<usize>,
    log_masker: LogMasker,
    /// The prompts that are runs of their own, once there is one.
    prompts: Option<Prompts<'a>>,
}

impl<'a> RunReporter<'a> {
    pub(in crate::job) fn new(metadata: RunMetadata, destination: Destination, app: &'a AppContext) -> Self {
        Self {
            metadata,
            schedule: None,
            is_superseded: false,
            app,
            destination,
            transcript: Transcript::default(),
            continues: None,
            covered_turns: BTreeSet::new(),
            log_offset: Some(0),
            log_masker: LogMasker::default(),
            prompts: None,
        }
    }

    pub(in crate::job) fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// Takes what is now known of the agent's work.
    pub(in crate::job) fn apply_update(&mut self, update: SessionUpdate) {
        self.update_prompts(update.harness, update.prompts);
        if self.is_agent() {
            self.apply_transcript(update.transcript);
            return;
        }
        // A plain command's run stays one, and only its limit needs to know of the agent that it has started.
        self.metadata.found_agent = Some(update.harness.to_owned());
        let Transcript { spend_of_prompts, warnings, .. } = update.transcript;
        self.transcript = Transcript { spend_of_prompts, warnings, ..Transcript::default() };
    }

    /// Takes the latest transcript of a job that is an agent, and follows it with the run's labels, link and title.
    pub(in crate::job) fn apply_transcript(&mut self, transcript: Transcript) {
        if transcript.folder != self.transcript.folder
            && let Some(folder) = &transcript.folder
        {
            let RunMetadata { labels, given_labels, .. } = &self.metadata;
            self.metadata.labels = GitLabels::of_folder(folder).applied_to(labels, given_labels, &self.app.secrets);
        }

        self.link_sessions(&transcript);

        if self.metadata.is_titled_by_prompt
            && transcript.prompt != self.transcript.prompt
            && let Some(prompt) = &transcript.prompt
            && let Some(title) = Title::cut(&self.mask(prompt))
        {
            self.metadata.default_title = Some(title);
        }
        self.transcript = transcript;
    }

    /// Takes what the agent of a killed wrapper did. It notes no session as this run's, since a later run may have
    /// worked in it since.
    pub(super) fn apply_recovered_update(&mut self, update: SessionUpdate) {
        self.update_prompts(update.harness, update.prompts);
        if self.is_agent() {
            // The secrets in that job's environment are unknown here, so nothing that it said can be masked.
            self.transcript = Transcript { final_message: None, ..update.transcript };
        }
    }

    /// Notes what another wrapper would need to close the run.
    pub(in crate::job) fn write_recovery_note(&self, journal: &mut Journal) {
        journal.write_recovery_note(&self.destination, serde_json::json!(self.metadata));
    }

    /// Reports `queued`, `running` or `stopping`.
    pub(in crate::job) fn report_open_state(&self, journal: &mut Journal, state: State) {
        let at = match self.metadata.started_at {
            Some(started_at) if state == State::Running => started_at,
            _ => now(),
        };
        self.enqueue_state(journal, self.state_report(state, at));
    }

    pub(in crate::job) fn has_uncovered_turns(&self) -> bool {
        !self.transcript.turns.is_subset(&self.covered_turns)
    }

    /// Says which turns are this run's, so that neither an import nor the agent's telemetry counts them again.
    pub(in crate::job) fn report_covers(&mut self, journal: &mut Journal) {
        let harness = self.metadata.harness.as_deref().unwrap_or_default();
        let mut new_keys = Vec::new();
        for turn in &self.transcript.turns {
            if self.covered_turns.insert(turn.clone()) {
                new_keys.push(key_of_turn(harness, turn));
            }
        }

        for keys in new_keys.chunks(ImportBatch::MAX) {
            self.ensure_run_exists(journal);
            self.app.note_wrapped_turns(&self.destination, keys);
            if self.app.local_store().is_some() {
                self.app.state.note_turns_of_run(journal.key, keys);
            }

            let mut report = CoverReport::new(self.metadata.bridge, keys.into());
            let latest_sessions = self.transcript.sessions.iter().rev().take(ImportBatch::MAX);
            report.sessions = latest_sessions.filter_map(|session| session.id.parse().ok()).collect();
            journal.enqueue(&self.destination, Route::Covers, &report);
        }
    }

    pub(in crate::job) fn has_changed_prompts(&self) -> bool {
        self.prompts.as_ref().is_some_and(Prompts::has_changes)
    }

    pub(in crate::job) fn report_prompts(&mut self, journal: &mut Journal) {
        if let Some(prompts) = &mut self.prompts {
            prompts.report(journal, &self.destination);
        }
    }

    /// Whether the job is an agent itself, and not a plain command.
    fn is_agent(&self) -> bool {
        self.metadata.harness.is_some()
    }

    fn update_prompts(&mut self, harness: &'static str, turns: Vec<Turn>) {
        if !turns.is_empty() {
            self.prompts.get_or_insert_with(|| Prompts::new(&self.metadata, harness, self.app)).update(turns);
        }
    }

    /// Finds the run that this one resumes, and then notes this one as the latest run of each new session.
    fn link_sessions(&mut self, transcript: &Transcript) {
        let state = &self.app.state;
        if self.continues.is_none()
            && let Some(session) = transcript.continues.as_deref()
            && let Some(earlier_run) = state.run_of_session(session)
            && earlier_run != self.metadata.key
        {
            self.continues = Some(earlier_run);
        }
        for session in &transcript.sessions {
            if !self.transcript.sessions.contains(session) {
                state.note_run_of_session(&session.id, self.metadata.key);
            }
        }
    }

    /// Reports `running` if nothing is reported yet, since the server takes details only of a run that it has.
    fn ensure_run_exists(&self, journal: &mut Journal) {
        if !journal.has_had_reports() {
            self.report_open_state(journal, State::Running);
        }
    }

    /// Begins a report with the fields that all states share.
    fn state_report(&self, state: State, at: Timestamp) -> StateReportBuilder {
        let metadata = &self.metadata;
        let report = StateReport::builder(metadata.bridge, metadata.subject.clone(), state, at)
            .labels(&metadata.labels)
            .work_kind(metadata.work_kind.clone())
            .maybe_title(metadata.title())
            .maybe_started_at(metadata.started_at);
        let Some(harness) = metadata.harness.clone() else { return report.command_run() };

        let agents_session = self.transcript.sessions.first().map(|session| session.id.as_str());
        let mut session = agents_session.and_then(|id| id.parse().ok());
        // A running worker must have a session, also where its agent has named none yet.
        if session.is_none() && metadata.started_at.is_some() {
            session = Some(SessionId::from_uuid(metadata.key.to_uuid()));
        }
        report
            .harness(harness)
            .maybe_session(session)
            .maybe_harness_session(agents_session.and_then(|id| id.parse().ok()))
            .maybe_model(self.transcript.model.as_ref().and_then(|model| model.parse().ok()))
            .maybe_continues(self.continues)
    }

    /// Adds a report of a state to the journal. The job's schedule follows the first one.
    fn enqueue_state(&self, journal: &mut Journal, report: StateReportBuilder) {
        let is_first = !journal.has_had_reports();
        match report.build() {
            Ok(report) => journal.enqueue(&self.destination, Route::State, &report),
            Err(violations) => notice::warn(format_args!("a report of the run breaks a rule: {violations}")),
        }

        if is_first
            && let Some(schedule) = &self.schedule
            && let Some(job) = self.metadata.labels.get("job")
        {
            let mut body = serde_json::json!(schedule);
            body["name"] = job.into();
            journal.enqueue(&self.destination, Route::Schedule, &body);
        }
    }

    fn is_spool_too_full_for_details(&self) -> bool {
        Spool::of(&self.app.state).total_bytes() > MAX_SPOOL_BYTES_FOR_DETAILS
    }

    fn mask(&self, text: &str) -> String {
        self.app.secrets.mask(text)
    }
}
