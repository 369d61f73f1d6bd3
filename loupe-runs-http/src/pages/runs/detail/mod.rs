//! The page of one run: what happened, what it cost, and where its time went.

mod call_chart;
mod facts;
mod history;
pub(crate) mod log;
mod request_chart;
mod time_shares;

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    Error,
    answer::{ListedRun, RunDetail},
    query::RunRef,
    record::{Control, Lane},
    report::{ImportedRun, TelemetryEvent},
    value::{Output, RunId, RunKind, State},
};
use serde_json::Value;

use self::{call_chart::CallChart, log::Log, request_chart::RequestChart, time_shares::TimeShare};
use super::{row::Row, wording};
use crate::pages::{
    controls::Action,
    failure::Failure,
    format::{self, Time},
    tone::Tone,
    visit::Visit,
};

/// How many runs of a chain are shown on each side of this one.
const CHAIN_NEIGHBOURS: usize = 10;

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    visit: &'a Visit,
    row: Row,
    output: Output,
    card_is_held: bool,
    withheld: Option<WithheldAction>,
    log: Option<Log>,
    history: Vec<history::Event>,
    /// The part of the run's chain of resumes or reruns that is near this run.
    chain: Vec<ChainLink>,
    chain_length: usize,
    activities: Vec<TimeShare>,
    buckets: Vec<TimeShare>,
    call_chart: Option<CallChart>,
    request_chart: Option<RequestChart>,
    panels: Vec<facts::Panel>,
}

/// The button that a person would look for, and that the page does not offer.
struct WithheldAction {
    action: Action,
    reason: String,
}

struct ChainLink {
    /// The run's place in the whole chain, from 1.
    position: usize,
    run: ListedRun,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let calls_from = params.parse("cursor");
    let log_from = params.offset("logFrom");
    let requests_from = params.parse("requestsFrom");
    params.check()?;

    let runs = &visit.api.runs;
    let RunDetail { run, output, history, series, bucket_times, commands, .. } =
        runs.run_detail(&visit.project, visit.path_value::<RunRef>("run")?).await?;
    let id = run.id;
    let card_is_held =
        run.subject.is_card() && runs.controls().card_hold(&visit.project, run.subject.id()).await?.is_some();
    let call_chart = CallChart::read(&visit, id, calls_from).await?;
    let mut row = Row::read(&visit, run).await?;
    row.offer_dismissal();

    let page = RunPage {
        visit: &visit,
        output,
        card_is_held,
        withheld: withheld_action(&visit, &row).await?,
        log: Log::read(&visit, id, log_from).await?,
        history: history::events(&history, &commands, row.run.state),
        chain: chain_around(&visit, id, &series).await?,
        chain_length: series.len(),
        activities: time_shares::by_activity(&row.run.metrics),
        buckets: time_shares::by_bucket(bucket_times),
        call_chart,
        request_chart: RequestChart::read(&visit, id, requests_from).await?,
        panels: facts::panels(&visit, &row),
        row,
    };
    visit.render(&page)
}

impl RunPage<'_> {
    /// Whether the chain is one of reruns. A plain command has no session to resume, so it is run again.
    fn has_reruns(&self) -> bool {
        self.row.run.kind == RunKind::Command
    }

    /// The latest run that continues this one.
    fn successor(&self) -> Option<&ListedRun> {
        self.chain.iter().map(|link| &link.run).rfind(|run| run.continues == Some(self.row.run.id))
    }

    /// The page of an ended run is refreshed less often. It seldom changes, and reading its tool calls is the most
    /// expensive thing that any page does.
    fn refresh_seconds(&self) -> u32 {
        if self.row.run.state.is_open() || self.row.run.pending_command.is_some() { 2 } else { 15 }
    }

    /// The name and the text of each further field of the result. A string is shown bare, and anything else as JSON.
    fn result_fields(&self) -> Vec<(String, String)> {
        let Some(Value::Object(fields)) = self.row.run.result_fields.clone().map(Value::from) else {
            return Vec::new();
        };
        let mut texts = Vec::new();
        for (name, value) in fields {
            match value {
                Value::String(text) => texts.push((name, text)),
                other => texts.push((name, other.to_string())),
            }
        }
        texts
    }

    /// What the run's final state means, for the states whose names do not explain themselves.
    fn meaning(&self) -> Option<&'static str> {
        Some(match self.row.run.state {
            State::Failed => "The process exited with an error.",
            State::NoResult => "The process exited cleanly, but gave no result.",
            State::Unfinished => "The agent says that work remains.",
            State::Blocked => "The agent cannot go on without a person.",
            State::WaitingOnForge => "The work waits on the forge, such as for a pull request's checks.",
            State::GaveUp => "The work is not finished, and the bridge has used every resume that the rule allows.",
            State::NotStarted => "The process never started.",
            State::Replaced => "A newer event took this run's place in the queue.",
            State::Skipped => "The session had read every answer already, so it was not resumed.",
            State::WaitingForPerson => "The rule's cap on chained runs stopped it.",
            State::Dropped => "The bridge stopped, or the rule went away, while the run waited.",
            _ => return None,
        })
    }
}

/// Finds the control that would fit the run, and says why it is not offered. It is `None` if it is offered, or if a
/// command is pending.
async fn withheld_action(visit: &Visit, row: &Row) -> Result<Option<WithheldAction>, Failure> {
    let run = &row.run;
    if run.pending_command.is_some() {
        return Ok(None);
    }
    let control = if run.state.is_open() {
        Control::Stop
    } else if run.kind == RunKind::Command {
        Control::Rerun
    } else {
        Control::Resume
    };

    let refusal = visit.api.runs.controls().refusal(&visit.project, run.id, control).await?;
    let reason = if run.bridge == Some(ImportedRun::BRIDGE) {
        "It was imported from the agent's own records".to_owned()
    } else if run.bridge == Some(TelemetryEvent::BRIDGE) {
        "It is known only from the agent's telemetry".to_owned()
    } else if let Some(refusal) = refusal {
        refusal.to_string()
    } else if !row.may_control {
        "That needs the scope “control”, and the role of a manager or a run of your own".to_owned()
    } else {
        return Ok(None);
    };
    Ok(Some(WithheldAction { action: Action::Control(control), reason }))
}

/// Reads the runs of `series` that are near the run `center`.
async fn chain_around(visit: &Visit, center: RunId, series: &[RunId]) -> Result<Vec<ChainLink>, Failure> {
    let center_index = series.iter().position(|&id| id == center).unwrap_or(0);
    let mut chain = Vec::new();
    for (index, &id) in series.iter().enumerate() {
        if index.abs_diff(center_index) > CHAIN_NEIGHBOURS {
            continue;
        }
        match visit.api.runs.run(&visit.project, id).await {
            Ok(run) => chain.push(ChainLink { position: index + 1, run: run.into() }),
            // The retention sweep has taken the run since the series was read.
            Err(Error::RunNotFound) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(chain)
}
