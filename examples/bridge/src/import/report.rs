//! The report that a turn is imported as. Every text in it is masked here.

use std::{collections::HashMap, path::PathBuf};

use anyhow::Context;
use loupe_runs::{
    record::Reading,
    report::{ImportedRun, StateReport},
    value::{Cause, Count, ExitCode, LabelValue, Labels, Output, State, Subject, Title},
};

use super::survey::digest;
use crate::{
    agents::{READER_VERSION, Turn, key_of_turn},
    repository::Repository,
    setting::Setting,
    state::{host_name, user_name},
};

pub(super) struct Reporter<'a> {
    setting: &'a Setting,
    has_titles: bool,
    host: Option<String>,
    user: Option<String>,
    repositories: HashMap<PathBuf, Option<String>>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(setting: &'a Setting, has_titles: bool) -> Self {
        Self { setting, has_titles, host: host_name(), user: user_name(), repositories: HashMap::new() }
    }

    pub(super) fn report(&mut self, harness: &str, turn: Turn) -> anyhow::Result<ImportedRun> {
        let mask = |text: &str| self.setting.secrets.mask(text);
        let failure = match turn.failure.clone() {
            None if !turn.has_ended => Some(Cause::killed().with_message("Its session breaks off")),
            failure => failure,
        };
        let (state, exit_code) = match &failure {
            None => (State::Succeeded, ExitCode::SUCCESS),
            Some(cause) if cause.kind == Cause::killed().kind => (State::Stopped, 1.try_into()?),
            Some(_) => (State::Failed, 1.try_into()?),
        };
        let session = turn.session.parse().unwrap_or_else(|_| digest(&[turn.session.as_bytes()]));
        let subject = Subject::new("session".parse()?, session.into(), None)?;
        let mut report = StateReport::builder(ImportedRun::BRIDGE, subject, state, turn.ended_at)
            .work_kind("agent".parse()?)
            .harness(harness.parse().with_context(|| format!("`{harness}` is no name for a harness"))?)
            .labels(&self.labels(&turn)?)
            .started_at(turn.started_at)
            .ended_at(turn.ended_at)
            .exit_code(exit_code)
            .output(Output::default())
            .usage(self.setting.prices.usage(&turn.spend));
        if let Some(cause) = failure {
            let message = mask(cause.message.as_deref().unwrap_or_default());
            report = report.cause(cause.with_message(&message));
        }
        if let Some(title) = turn.prompt.filter(|_| self.has_titles).and_then(|prompt| Title::cut(&mask(&prompt))) {
            report = report.title(title);
        }
        if let Ok(session) = turn.session.parse() {
            report = report.harness_session(session);
        }
        if let Some(model) = turn.model.and_then(|model| model.parse().ok()) {
            report = report.model(model);
        }
        if let Some(peak) = turn.peak_context {
            report = report.peak_context_tokens(Count::new(peak));
        }
        Ok(ImportedRun::new(key_of_turn(harness, &turn.id), report.build()?)?
            .read_as(Reading::new(READER_VERSION, turn.extent)))
    }

    fn labels(&mut self, turn: &Turn) -> anyhow::Result<Labels> {
        let repository = turn.folder.clone().and_then(|folder| {
            let name = self.repositories.entry(folder).or_insert_with_key(|folder| match Repository::around(folder) {
                Some(repository) => repository.name(),
                // What is gone, or was on another machine, is known by its folder's name.
                None => folder.file_name().filter(|_| !folder.exists()).map(|name| name.display().to_string()),
            });
            name.as_deref()
        });
        let known = [
            ("source", Some("import")),
            ("repo", repository),
            ("branch", turn.branch.as_deref().filter(|&branch| branch != "HEAD")),
            ("host", self.host.as_deref()),
            ("user", self.user.as_deref()),
        ];
        let mut labels = Labels::new();
        for (key, value) in known {
            if let Some(value) = value.and_then(|value| LabelValue::cut(&self.setting.secrets.mask(value))) {
                labels.insert(key.parse()?, value)?;
            }
        }
        Ok(labels)
    }
}
