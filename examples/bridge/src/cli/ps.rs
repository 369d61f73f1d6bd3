//! `ps`.

use std::time::Duration;

use loupe_runs::value::{MicroUsd, Timestamp};
use serde_json::Value;

use crate::{
    job::Exit,
    ledger::{Ledger, items},
    notice, now,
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
    let answer =
        ledger.pages("worker-runs", "runs", &[("state", state)], options.limit.map_or(most, Into::into)).await?;
    if options.json {
        print(&format!("{answer}\n"))?;
        return Ok(Exit::Code(0));
    }
    print(&table(&["RUN", "STATE", "TIME", "COST", "TITLE", "NOW OR WHY"], items(&answer["runs"]).map(row), &[2, 3]))?;
    if !answer["next"].is_null() {
        notice::say("there are more: raise --limit");
    } else if !options.all && items(&answer["runs"]).next().is_none() {
        notice::say("no run is open; `ps --all` lists those that have ended");
    }
    Ok(Exit::Code(0))
}

fn row(run: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let id = run["id"].as_str().unwrap_or_default();
    let (state, cause) = (text(&run["state"]).unwrap_or_default(), text(&run["cause"]["kind"]));
    let is_open = state.parse().is_ok_and(loupe_runs::value::State::is_open);
    let start = run["startedAt"].as_str().and_then(|start| start.parse::<Timestamp>().ok()).filter(|_| is_open);
    let time =
        run["metrics"]["durationMs"].as_u64().map(Duration::from_millis).or(start.map(|start| now().since(start)));
    let cost = match run["metrics"]["costMicroUsd"].as_u64().map(MicroUsd::new) {
        Some(cost) => format!("{}{}", if run["usage"]["source"] == "estimated" { "~" } else { "" }, dollars(cost)),
        None if run["kind"] == "command" || (run["usage"].is_null() && (is_open || run["startedAt"].is_null())) => {
            "-".into()
        }
        None => "unknown".into(),
    };
    let card = run["cardNumber"].as_u64().map(|number| format!("Card #{number}"));
    vec![
        id.get(id.len().saturating_sub(8)..).unwrap_or(id).to_owned(),
        cause.map_or(state.clone(), |cause| format!("{state} ({cause})")),
        time.map_or("-".into(), clock),
        cost,
        cut(&text(&run["title"]).or(card).unwrap_or_default(), 40),
        cut(&text(&run["activity"]).or_else(|| text(&run["reason"])).unwrap_or_default(), 40),
    ]
}

fn clock(time: Duration) -> String {
    let seconds = time.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds % 3600 / 60, seconds % 60)
}
