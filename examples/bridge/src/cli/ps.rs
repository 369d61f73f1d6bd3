//! The command `ps`, which lists runs.

use std::time::Duration;

use loupe_runs::{answer::ListedRun, record::UsageSource, value::RunKind};
use serde_json::json;

use crate::{
    display::{format_dollars, print, table, truncate},
    exit::Exit,
    ledger::Ledger,
    notice, now,
    reports::range,
};

const DEFAULT_LIMIT_WITH_ALL: usize = 50;
/// How many characters of an id's end are shown.
const SHORT_ID_CHARS: usize = 8;
const MAX_TEXT_CHARS: usize = 40;

/// List the open runs, with what each has cost and is doing
#[derive(clap::Args)]
#[group(id = "ps")]
pub(super) struct Options {
    /// List the latest runs, ended ones too
    #[arg(long, short)]
    all: bool,

    /// How many runs to list at most [default: all open ones; 50 with --all]
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<std::num::NonZeroUsize>,

    /// Print the server's JSON
    #[arg(long)]
    json: bool,
}

pub(super) async fn ps(options: Options, ledger: Ledger) -> anyhow::Result<Exit> {
    let state = if options.all { "" } else { "open" };
    let limit = match options.limit {
        Some(limit) => limit.get(),
        None if options.all => DEFAULT_LIMIT_WITH_ALL,
        None => usize::MAX,
    };
    let page = ledger.runs(&[("state", state)], limit).await?;
    if options.json {
        print(&format!("{}\n", json!(page)))?;
        return Ok(Exit::SUCCESS);
    }
    print(&table(&["RUN", "STATE", "TIME", "COST", "TITLE", "NOW OR WHY"], page.items.iter().map(row), &[2, 3]))?;
    if page.next.is_some() {
        notice::info("there are more: raise --limit");
    } else if !options.all && page.items.is_empty() {
        notice::info("no run is open; `ps --all` lists those that have ended");
    }
    Ok(Exit::SUCCESS)
}

fn row(run: &ListedRun) -> Vec<String> {
    let id = run.id.to_string();
    let now_or_why = run.activity.as_deref().or(run.reason.as_deref()).unwrap_or_default();
    vec![
        id[id.len() - SHORT_ID_CHARS..].to_owned(),
        state(run),
        duration(run),
        cost(run),
        truncate(&title(run), MAX_TEXT_CHARS),
        truncate(now_or_why, MAX_TEXT_CHARS),
    ]
}

fn state(run: &ListedRun) -> String {
    match &run.cause {
        Some(cause) => format!("{} ({})", run.state, cause.kind),
        None => run.state.to_string(),
    }
}

/// How long the run took, or has taken so far.
fn duration(run: &ListedRun) -> String {
    match (run.metrics.duration_ms, run.started_at) {
        (Some(millis), _) => format_duration(Duration::from_millis(millis.get())),
        (None, Some(start)) if run.state.is_open() => format_duration(now().since(start)),
        _ => "-".to_owned(),
    }
}

fn cost(run: &ListedRun) -> String {
    let Some(usage) = &run.usage else {
        let has_nothing_to_tell = run.kind == RunKind::Command || run.state.is_open() || run.started_at.is_none();
        return if has_nothing_to_tell { "-" } else { "unknown" }.to_owned();
    };
    match usage.cost() {
        Some(cost) if usage.source() == UsageSource::Estimated => format!("~{}", format_dollars(cost)),
        Some(cost) => format_dollars(cost),
        None => "unknown".to_owned(),
    }
}

/// The run's title, or else its card, or else a name that is made from its labels and its time.
fn title(run: &ListedRun) -> String {
    let zone = range::zone_name().parse().unwrap_or_default();
    if let Some(title) = run.title.as_deref() {
        return title.to_owned();
    }
    match run.subject.card_number() {
        Some(number) => format!("Card #{number}"),
        None => run.labels.name_work(run.harness.name.as_deref(), run.started_at.unwrap_or(run.received_at), &zone),
    }
}

fn format_duration(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds % 3600 / 60, seconds % 60)
}
