//! Building the reports that a turn is imported as. Every text in them is masked here.

use std::{collections::HashMap, path::PathBuf};

use anyhow::Context;
use loupe_runs::{
    record::Reading,
    report::{ImportedRun, ProgressReport, StateReport, StateReportBuilder},
    value::{Cause, Count, ExitCode, LabelValue, Labels, Output, Slug, State, Subject, Timestamp, Title},
};
use uuid::Uuid;

use super::{
    calls::{self, CallReporter},
    open::OpenTurn,
};
use crate::{
    agents::{READER_VERSION, Turn, key_of_turn},
    app::AppContext,
    host::{host_name, user_name},
    repository::{self, GitLabels, Repository},
};

/// The subject, title and labels that the runs of turns get, besides what their sessions tell.
pub(crate) struct TurnNaming {
    /// The subject of all runs. Without one, a run's subject is its session.
    pub(crate) subject: Option<Subject>,
    pub(crate) work_kind: Slug,
    pub(crate) labels: Labels,
    /// The keys of the labels that the user has set. A turn does not change `repo` or `branch` if it is among them.
    pub(crate) fixed_labels: Vec<String>,
    /// The title of a run that is not titled by its prompt.
    pub(crate) title: Option<Title>,
    pub(crate) is_titled_by_prompt: bool,
}

impl TurnNaming {
    pub(crate) fn for_import(app: &AppContext, is_titled_by_prompt: bool) -> anyhow::Result<Self> {
        let mut labels = Labels::new();
        for (key, value) in [("source", Some("import".to_owned())), ("host", host_name()), ("user", user_name())] {
            if let Some(value) = value
                && let Some(value) = LabelValue::cut(&app.secrets.mask(&value))
            {
                labels.insert(key.parse()?, value)?;
            }
        }
        let work_kind = "agent".parse()?;
        Ok(Self { subject: None, work_kind, labels, fixed_labels: Vec::new(), title: None, is_titled_by_prompt })
    }
}

/// Builds the reports of turns.
pub(crate) struct TurnReporter<'a> {
    app: &'a AppContext,
    naming: TurnNaming,
    calls: CallReporter<'a>,
    /// A cache, since finding a repository's name reads files.
    labels_by_workplace: HashMap<Workplace, Labels>,
}

impl<'a> TurnReporter<'a> {
    pub(crate) fn new(app: &'a AppContext, naming: TurnNaming) -> Self {
        Self { app, naming, calls: CallReporter::new(&app.secrets), labels_by_workplace: HashMap::new() }
    }

    /// The run of a turn that is over, in the state that its session shows.
    pub(crate) fn closed_run(&mut self, harness: &str, turn: &Turn) -> anyhow::Result<ImportedRun> {
        let cause = match turn.failure.clone() {
            None if !turn.has_ended => Some(Cause::killed().with_message("Its session breaks off")),
            failure => failure,
        };
        let state = match &cause {
            None => State::Succeeded,
            Some(cause) if cause.kind == Cause::killed().kind => State::Stopped,
            Some(_) => State::Failed,
        };
        self.closed_run_in_state(harness, turn, state, cause)
    }

    /// The run of a turn that is over, where the caller knows better than the session how it has ended.
    pub(crate) fn closed_run_in_state(
        &mut self,
        harness: &str,
        turn: &Turn,
        state: State,
        cause: Option<Cause>,
    ) -> anyhow::Result<ImportedRun> {
        let AppContext { prices, secrets, .. } = self.app;
        let exit_code = if state == State::Succeeded { ExitCode::SUCCESS } else { 1.try_into()? };
        let mut report = self
            .state_report(harness, turn, state, turn.ended_at)?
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

    /// The reports of a turn that is under way.
    pub(crate) fn open_turn(&mut self, harness: &str, turn: &Turn) -> anyhow::Result<OpenTurn> {
        let AppContext { prices, secrets, .. } = self.app;
        let state = self.state_report(harness, turn, State::Running, turn.started_at)?.session(session_id(turn).into());

        let (usage, _stand_ins) = prices.estimate(&turn.spend);
        let mut progress = ProgressReport::new(ImportedRun::BRIDGE, Count::ZERO);
        progress.usage = Some(usage);
        progress.peak_context_tokens = turn.peak_context.map(Count::new);
        progress.activity = calls::activity(&turn.calls, secrets);

        let key = key_of_turn(harness, &turn.id);
        Ok(OpenTurn { key, state: state.build()?, progress, requests: prices.requests(&turn.spend) })
    }

    /// Begins a report with the fields that open and closed turns share.
    fn state_report(
        &mut self,
        harness: &str,
        turn: &Turn,
        state: State,
        at: Timestamp,
    ) -> anyhow::Result<StateReportBuilder> {
        let subject = match &self.naming.subject {
            Some(subject) => subject.clone(),
            None => Subject::session(session_id(turn).into()),
        };
        Ok(StateReport::builder(ImportedRun::BRIDGE, subject, state, at)
            .work_kind(self.naming.work_kind.clone())
            .harness(harness.parse().with_context(|| format!("`{harness}` is no name for a harness"))?)
            .maybe_title(self.title_of(turn))
            .labels(self.labels_of(turn))
            .started_at(turn.started_at)
            .maybe_harness_session(turn.session.parse().ok())
            .maybe_model(turn.model.as_ref().and_then(|model| model.parse().ok())))
    }

    fn title_of(&self, turn: &Turn) -> Option<Title> {
        if self.naming.is_titled_by_prompt
            && let Some(prompt) = &turn.prompt
            && let Some(title) = Title::cut(&self.app.secrets.mask(prompt))
        {
            return Some(title);
        }
        self.naming.title.clone()
    }

    fn labels_of(&mut self, turn: &Turn) -> &Labels {
        let workplace =
            Workplace { folder: turn.folder.clone(), origin: turn.origin.clone(), branch: turn.branch.clone() };
        self.labels_by_workplace.entry(workplace).or_insert_with_key(|workplace| {
            workplace.git_labels().applied_to(&self.naming.labels, &self.naming.fixed_labels, &self.app.secrets)
        })
    }
}

/// Where a turn has worked, as its session tells.
#[derive(PartialEq, Eq, Hash)]
struct Workplace {
    folder: Option<PathBuf>,
    origin: Option<String>,
    branch: Option<String>,
}

impl Workplace {
    fn git_labels(&self) -> GitLabels {
        GitLabels { repo: self.repo(), branch: self.branch.clone().filter(|branch| branch != "HEAD") }
    }

    /// The repository's name, by the origin that the session names, or else by the folder as it is now.
    fn repo(&self) -> Option<String> {
        if let Some(name) = self.origin.as_deref().and_then(repository::owner_and_name) {
            return Some(name);
        }
        Repository::containing(self.folder.as_ref()?)?.name()
    }
}

/// The id of a turn's session. One that is no UUID is hashed into one.
fn session_id(turn: &Turn) -> Uuid {
    turn.session.parse().unwrap_or_else(|_| Uuid::new_v5(&Uuid::NAMESPACE_OID, turn.session.as_bytes()))
}
