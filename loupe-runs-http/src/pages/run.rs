//! One run: what happened, what it cost, and where its time went.

use std::{cmp::Reverse, collections::BTreeMap};

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    Error,
    answer::{CommandStatus, ListedRun, Metrics, RunDetail},
    query::{Cursor, RunRef},
    record::{CommandState, Control, HistoryEntry, Lane},
    report::{ImportedRun, TelemetryEvent},
    value::{Count, Output, RunId, RunKind, State, Timestamp},
};
use serde_json::Value;

use super::{
    Failure, Visit,
    call_chart::{self, CallChart},
    controls::Action,
    format::{self, Time},
    log::Log,
    request_chart::RequestChart,
    row::{self, Row},
    run_facts::{self, Fact},
};
use crate::params::Params;

/// How many runs of a chain are shown on each side of this one.
const CHAIN_REACH: usize = 10;

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    visit: &'a Visit,
    row: Row,
    metrics: Metrics,
    output: Output,
    card_is_held: bool,
    /// The control that one would look for, where it is not offered, and why.
    withheld: Option<(Action, String)>,
    log: Option<Log>,
    timeline: Vec<Moment>,
    /// Each with its place in the chain, from 1.
    chain: Vec<(usize, ListedRun)>,
    chain_length: usize,
    time: Vec<Share>,
    buckets: Vec<Share>,
    chart: Option<CallChart>,
    later_calls: Option<Cursor>,
    requests: Option<RequestChart>,
    facts: Vec<(&'static str, Vec<Fact>)>,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let (runs, project) = (&visit.api.runs, &visit.project);
    let mut params = Params::of_query(Some(&visit.query));
    let (cursor, log_from) = (params.parse("cursor"), params.offset("logFrom"));
    let requests_from = params.parse("requestsFrom");
    params.check().map_err(|mistakes| Failure::BadQuery(mistakes.to_string()))?;

    let RunDetail { run, output, history, series, bucket_times, commands, .. } =
        runs.run_detail(project, visit.segment::<RunRef>("run")?).await?;
    let (metrics, subject) = (run.metrics, &run.subject);
    let card_is_held = subject.is_card() && runs.controls().card_hold(project, subject.id()).await?.is_some();
    let (chart, later_calls) = CallChart::read(&visit, run.id, cursor).await?;
    let row = Row::read(&visit, run).await?.with_dismissal();
    let page = RunPage {
        visit: &visit,
        card_is_held,
        withheld: withheld(&visit, &row).await?,
        log: Log::read(&visit, row.run.id, log_from).await?,
        timeline: timeline(&history, &commands, row.run.state),
        chain: chain(&visit, row.run.id, &series).await?,
        chain_length: series.len(),
        time: time_split(&metrics),
        buckets: bucket_shares(bucket_times),
        chart,
        later_calls,
        requests: RequestChart::read(&visit, row.run.id, requests_from).await?,
        facts: run_facts::of(&visit, &row, &metrics),
        metrics,
        output,
        row,
    };
    visit.show(&page)
}

async fn withheld(visit: &Visit, Row { run, may_control, .. }: &Row) -> Result<Option<(Action, String)>, Failure> {
    let control = match run.kind {
        _ if run.pending_command.is_some() => return Ok(None),
        _ if run.state.is_open() => Control::Stop,
        RunKind::Command => Control::Rerun,
        _ => Control::Resume,
    };
    let why = match visit.api.runs.controls().refusal(&visit.project, run.id, control).await? {
        _ if run.bridge == Some(ImportedRun::BRIDGE) => Some("It was imported from the agent's own records".to_owned()),
        _ if run.bridge == Some(TelemetryEvent::BRIDGE) => {
            Some("It is known only from the agent's telemetry".to_owned())
        }
        None if !may_control => {
            Some("That needs the scope `control`, and the role of a manager or a run of your own".into())
        }
        refusal => refusal.map(|refusal| refusal.to_string()),
    };
    Ok(why.map(|why| (Action::Ask(control), why)))
}

impl RunPage<'_> {
    /// A command has no session to resume, so what continues it is a rerun.
    fn is_of_reruns(&self) -> bool {
        self.row.run.kind == RunKind::Command
    }

    /// The latest run that resumes this one.
    fn sequel(&self) -> Option<&ListedRun> {
        self.chain.iter().map(|(_, run)| run).rfind(|run| run.continues == Some(self.row.run.id))
    }

    /// An ended run changes seldom, and its tool calls are the dearest thing that a page reads.
    fn refresh_seconds(&self) -> u32 {
        if self.row.run.state.is_open() || self.row.run.pending_command.is_some() { 2 } else { 15 }
    }

    /// The further fields of the result. A string is shown bare, and anything else as JSON.
    fn result_fields(&self) -> Vec<(String, String)> {
        let Some(Value::Object(fields)) = self.row.run.result_fields.clone().map(Value::from) else {
            return Vec::new();
        };
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        fields.into_iter().map(|(name, value)| (name, text(value))).collect()
    }

    /// What an ending means, for those that do not explain themselves.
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

/// An entry of the timeline.
struct Moment {
    at: Timestamp,
    title: String,
    tone: &'static str,
    note: Option<String>,
}

/// States and requests together, by time. Reports can arrive in any order, so a state that came late says so.
fn timeline(history: &[HistoryEntry], commands: &[CommandStatus], state: State) -> Vec<Moment> {
    let states = history.iter().enumerate().map(|(place, entry)| {
        if let (State::TimedOut | State::Lost, Some(next)) = (entry.state, history.get(place + 1)) {
            let note = Some("The server took the run for ended, until a later report said more".to_owned());
            return Moment {
                at: entry.at.min(next.at),
                title: "Its machine went quiet".to_owned(),
                tone: "tone-quiet",
                note,
            };
        }
        let delay = entry.received_at.since(entry.at);
        let note = (delay.as_secs() >= 60).then(|| format!("Reported {} later", format::so_far(delay)));
        Moment { at: entry.at, title: format::words(entry.state.as_str()), tone: format::tone(entry.state), note }
    });
    let requests = commands.iter().map(|command| {
        let tone = match command.state {
            CommandState::Pending => "tone-accent",
            CommandState::Refused | CommandState::Expired => "tone-warn",
            _ => "tone-quiet",
        };
        Moment {
            at: command.requested_at,
            title: format!("{} requested", row::request(command)),
            tone,
            note: Some(if row::is_overtaken(command, state) {
                "The run ended first".to_owned()
            } else {
                row::fate(command)
            }),
        }
    });
    let mut moments: Vec<_> = states.chain(requests).collect();
    moments.sort_by_key(|moment| moment.at);
    moments
}

async fn chain(visit: &Visit, own: RunId, series: &[RunId]) -> Result<Vec<(usize, ListedRun)>, Failure> {
    let place = series.iter().position(|&id| id == own).unwrap_or(0);
    let mut chain = Vec::new();
    for (index, &id) in series.iter().enumerate().filter(|(index, _)| index.abs_diff(place) <= CHAIN_REACH) {
        match visit.api.runs.run(&visit.project, id).await {
            Ok(run) => chain.push((index + 1, run.into())),
            // The sweep took it meanwhile.
            Err(Error::RunNotFound) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(chain)
}

/// A part of a bar. `x` and `percent` are hundredths of the bar's width.
struct Share {
    name: String,
    tone: &'static str,
    ms: Count,
    x: f64,
    percent: f64,
}

/// Empty unless all three parts are known.
fn time_split(metrics: &Metrics) -> Vec<Share> {
    let (Some(model), Some(tools), Some(idle)) = (metrics.model_time_ms, metrics.tool_time_ms, metrics.idle_gap_ms)
    else {
        return Vec::new();
    };
    let (whole, mut x) = (model + tools + idle, 0.0);
    let parts = [("Model", "tone-good", model), ("Tools", "tone-busy", tools), ("Idle", "tone-quiet", idle)];
    let share = |(name, tone, ms): (&str, _, _)| {
        let share = Share { name: name.to_owned(), tone, ms, x, percent: percent(ms, whole) };
        x += share.percent;
        share
    };
    parts.map(share).into()
}

/// The longest first, each against that one. A project with no bucket rules has one bucket, which tells nothing.
fn bucket_shares(times: BTreeMap<String, Count>) -> Vec<Share> {
    let longest = times.values().copied().max().filter(|_| times.keys().any(|name| name != "other"));
    let Some(longest) = longest else { return Vec::new() };
    let share = |(name, ms)| Share { name, tone: "tone-busy", ms, x: 0.0, percent: percent(ms, longest) };
    let mut shares: Vec<_> = times.into_iter().map(share).collect();
    shares.sort_by_key(|share| Reverse(share.ms));
    shares
}

fn percent(part: Count, whole: Count) -> f64 {
    part.get() as f64 * 100.0 / whole.get().max(1) as f64
}
