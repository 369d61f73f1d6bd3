//! The reports that a turn is imported as. Every text in them is masked here.

use std::{collections::HashMap, path::PathBuf};

use anyhow::Context;
use loupe_runs::{
    record::Reading,
    report::{ImportedRun, ProgressReport, StateReport, StateReportBuilder},
    value::{Cause, Count, ExitCode, LabelValue, Labels, Output, Slug, State, Subject, Timestamp, Title},
};

use super::{live::OpenTurn, survey::digest};
use crate::{
    agents::{READER_VERSION, Turn, key_of_turn},
    calls::{self, CallReporter},
    repository::{self, Repository},
    setting::Setting,
    state::{host_name, user_name},
};

/// What the runs of turns are called, besides what their sessions tell.
pub(crate) struct Names {
    /// Without one, it is the session.
    pub(crate) subject: Option<Subject>,
    pub(crate) work_kind: Slug,
    pub(crate) labels: Labels,
    /// Those of `repo` and `branch` that a turn may not set, since the user has.
    pub(crate) fixed_labels: Vec<String>,
    /// It holds where the prompt is no title.
    pub(crate) title: Option<Title>,
    pub(crate) is_titled_by_prompt: bool,
}

impl Names {
    pub(super) fn of_an_import(setting: &Setting, is_titled_by_prompt: bool) -> anyhow::Result<Self> {
        let mut labels = Labels::new();
        for (key, value) in [("source", Some("import".to_owned())), ("host", host_name()), ("user", user_name())] {
            if let Some(value) = value.and_then(|value| LabelValue::cut(&setting.secrets.mask(&value))) {
                labels.insert(key.parse()?, value)?;
            }
        }
        let work_kind = "agent".parse()?;
        Ok(Self { subject: None, work_kind, labels, fixed_labels: Vec::new(), title: None, is_titled_by_prompt })
    }
}

pub(crate) struct Reporter<'a> {
    setting: &'a Setting,
    names: Names,
    calls: CallReporter<'a>,
    labels: HashMap<Place, Labels>,
}

/// Where a turn has worked.
#[derive(PartialEq, Eq, Hash)]
struct Place {
    folder: Option<PathBuf>,
    origin: Option<String>,
    branch: Option<String>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(setting: &'a Setting, names: Names) -> Self {
        Self { setting, names, calls: CallReporter::new(&setting.secrets), labels: HashMap::new() }
    }

    /// The run of a turn that is over.
    pub(crate) fn report(&mut self, harness: &str, turn: &Turn) -> anyhow::Result<ImportedRun> {
        let failure = match turn.failure.clone() {
            None if !turn.has_ended => Some(Cause::killed().with_message("Its session breaks off")),
            failure => failure,
        };
        let state = match &failure {
            None => State::Succeeded,
            Some(cause) if cause.kind == Cause::killed().kind => State::Stopped,
            Some(_) => State::Failed,
        };
        self.report_as(harness, turn, state, failure)
    }

    /// The same for one whose end the wrapper knows better.
    pub(crate) fn report_as(
        &mut self,
        harness: &str,
        turn: &Turn,
        state: State,
        cause: Option<Cause>,
    ) -> anyhow::Result<ImportedRun> {
        let Setting { prices, secrets, .. } = self.setting;
        let exit_code = if state == State::Succeeded { ExitCode::SUCCESS } else { 1.try_into()? };
        let mut report = (self.builder(harness, turn, state, turn.ended_at)?)
            .ended_at(turn.ended_at)
            .exit_code(exit_code)
            .output(Output::default())
            .usage(prices.usage(&turn.spend))
            .maybe_peak_context_tokens(turn.peak_context.map(Count::new));
        if let Some(cause) = cause {
            let message = secrets.mask(cause.message.as_deref().unwrap_or_default());
            report = report.cause(cause.with_message(&message));
        }
        Ok(ImportedRun::new(key_of_turn(harness, &turn.id), report.build()?)?
            .read_as(Reading::new(READER_VERSION, turn.extent))
            .with_requests(prices.requests(&turn.spend))
            .with_tool_calls(self.calls.tool_calls(&turn.calls), turn.calls.timing()))
    }

    /// How a turn stands that is under way.
    pub(crate) fn open_turn(&mut self, harness: &str, turn: &Turn) -> anyhow::Result<OpenTurn> {
        let Setting { prices, secrets, .. } = self.setting;
        let running = self.builder(harness, turn, State::Running, turn.started_at)?.session(session_id(turn).into());
        let mut progress = ProgressReport::new(ImportedRun::BRIDGE, Count::ZERO);
        progress.usage = Some(prices.estimate(&turn.spend).0);
        progress.peak_context_tokens = turn.peak_context.map(Count::new);
        progress.activity = calls::activity(&turn.calls, secrets);
        let key = key_of_turn(harness, &turn.id);
        Ok(OpenTurn { key, running: running.build()?, progress, requests: prices.requests(&turn.spend) })
    }

    fn builder(
        &mut self,
        harness: &str,
        turn: &Turn,
        state: State,
        at: Timestamp,
    ) -> anyhow::Result<StateReportBuilder> {
        let subject = match &self.names.subject {
            Some(subject) => subject.clone(),
            None => Subject::session(session_id(turn).into()),
        };
        let prompt = turn.prompt.as_ref().filter(|_| self.names.is_titled_by_prompt);
        let title = prompt.and_then(|prompt| Title::cut(&self.setting.secrets.mask(prompt)));
        Ok(StateReport::builder(ImportedRun::BRIDGE, subject, state, at)
            .work_kind(self.names.work_kind.clone())
            .harness(harness.parse().with_context(|| format!("`{harness}` is no name for a harness"))?)
            .maybe_title(title.or_else(|| self.names.title.clone()))
            .labels(self.labels_of(turn))
            .started_at(turn.started_at)
            .maybe_harness_session(turn.session.parse().ok())
            .maybe_model(turn.model.as_ref().and_then(|model| model.parse().ok())))
    }

    fn labels_of(&mut self, turn: &Turn) -> &Labels {
        let place = Place { folder: turn.folder.clone(), origin: turn.origin.clone(), branch: turn.branch.clone() };
        self.labels.entry(place).or_insert_with_key(|place| {
            let by_origin = place.origin.as_deref().and_then(repository::owner_and_name);
            let name = by_origin.or_else(|| Repository::around(place.folder.as_ref()?)?.name());
            let branch = place.branch.clone().filter(|branch| branch != "HEAD");
            let Names { labels, fixed_labels, .. } = &self.names;
            repository::relabelled(labels, fixed_labels, name, branch, &self.setting.secrets)
        })
    }
}

fn session_id(turn: &Turn) -> uuid::Uuid {
    turn.session.parse().unwrap_or_else(|_| digest(&[turn.session.as_bytes()]))
}
