//! `ps`.

use std::time::Duration;

use loupe_runs::{answer::ListedRun, record::UsageSource, value::RunKind};
use serde_json::json;

use crate::{
    job::Exit,
    ledger::Ledger,
    notice, now,
    reports::range,
    table::{cut, dollars, print, table},
};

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
    let (state, most) = if options.all { ("", 50) } else { ("open", usize::MAX) };
    let page = ledger.runs(&[("state", state)], options.limit.map_or(most, Into::into)).await?;
    if options.json {
        print(&format!("{}\n", json!(page)))?;
        return Ok(Exit::Code(0));
    }
    print(&table(&["RUN", "STATE", "TIME", "COST", "TITLE", "NOW OR WHY"], page.items.iter().map(row), &[2, 3]))?;
    if page.next.is_some() {
        notice::say("there are more: raise --limit");
    } else if !options.all && page.items.is_empty() {
        notice::say("no run is open; `ps --all` lists those that have ended");
    }
    Ok(Exit::Code(0))
}

fn row(run: &ListedRun) -> Vec<String> {
    let id = run.id.to_string();
    let state = match &run.cause {
        Some(cause) => format!("{} ({})", run.state, cause.kind),
        None => run.state.to_string(),
    };
    let time = match (run.metrics.duration_ms, run.started_at) {
        (Some(ms), _) => clock(Duration::from_millis(ms.get())),
        (None, Some(start)) if run.state.is_open() => clock(now().since(start)),
        _ => "-".to_owned(),
    };
    let card = run.subject.card_number().map(|number| format!("Card #{number}"));
    let zone = range::zone_name().parse().unwrap_or_default();
    let made_up = run.labels.name_work(run.harness.name.as_deref(), run.started_at.unwrap_or(run.received_at), &zone);
    let title = run.title.as_deref().or(card.as_deref()).unwrap_or(&made_up);
    let now_or_why = run.activity.as_deref().or(run.reason.as_deref()).unwrap_or_default();
    vec![id[id.len() - 8..].to_owned(), state, time, cost(run), cut(title, 40), cut(now_or_why, 40)]
}

fn cost(run: &ListedRun) -> String {
    let Some(usage) = &run.usage else {
        let has_nothing_to_tell = run.kind == RunKind::Command || run.state.is_open() || run.started_at.is_none();
        return if has_nothing_to_tell { "-" } else { "unknown" }.to_owned();
    };
    match usage.cost() {
        Some(cost) if usage.source() == UsageSource::Estimated => format!("~{}", dollars(cost)),
        Some(cost) => dollars(cost),
        None => "unknown".to_owned(),
    }
}

fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds % 3600 / 60, seconds % 60)
}
