//! `statusline`.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use anyhow::Result;
use loupe_runs::value::MicroUsd;
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use super::{Agents, connection, gains, local, start_again_in_background, status::Status};
use crate::{job::Exit, notice, now, reports::budget, table::print};

const REFRESH_AFTER_SECONDS: i64 = 10;
/// Figures that are older say so.
const OLD_AFTER: Duration = Duration::from_secs(600);
/// How long a line waits for the local store, where it has no figures at all.
const PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_INPUT: u64 = 1 << 20;

/// Print a line for Claude Code's status line: this session, today, and the tightest budget
///
/// It reads Claude Code's JSON on stdin, prints the figures that it has, and has them renewed in the background. In
/// ~/.claude/settings.json: "statusLine": {"type": "command", "command": "loupe-runs statusline"}
#[derive(clap::Args)]
#[group(id = "statusline")]
pub(super) struct Options {
    /// Renew the figures now, and say why if that fails
    #[arg(long)]
    refresh: bool,
}

/// What Claude Code tells of its session.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Told {
    session_id: String,
    cost: Option<Cost>,
}

#[derive(Deserialize)]
struct Cost {
    total_cost_usd: Option<f64>,
}

impl Told {
    fn figure(&self) -> Option<MicroUsd> {
        MicroUsd::from_dollars(self.cost.as_ref()?.total_cost_usd?).ok()
    }
}

pub(super) async fn statusline(options: Options, connection: &connection::Options, agents: Agents) -> Result<Exit> {
    if options.refresh {
        return refresh(connection, agents).await;
    }
    let told = read_stdin().unwrap_or_else(|cause| {
        notice::warn(format_args!("stdin is not Claude Code's JSON: {cause}"));
        Told::default()
    });
    let status =
        if connection.demo { Some(Status::ask(&connection.ledger()?).await?) } else { latest(connection).await };
    let mut gained = MicroUsd::default();
    if !connection.demo {
        let since = status.as_ref().map_or_else(now, |status| status.asked_at);
        gained = gains::note(&connection.state(), &told.session_id, told.figure(), since).unwrap_or_default();
    }
    print(&format!("{}\n", line(&told, status, gained).replace(char::is_control, " ")))?;
    Ok(Exit::Code(0))
}

async fn refresh(connection: &connection::Options, agents: Agents) -> Result<Exit> {
    let lock = connection.state_of_destination().lock_file("status.lock")?;
    if lock.try_lock().is_ok() {
        if connection.is_local() {
            local::catch_up(connection, agents).await?;
        }
        Status::ask(&connection.ledger()?).await?.save(connection)?;
    }
    Ok(Exit::Code(0))
}

/// The saved figures. Where they are not fresh, another process renews them for the next line.
async fn latest(connection: &connection::Options) -> Option<Status> {
    let saved = Status::load(connection);
    if saved
        .as_ref()
        .is_some_and(|status| (status.asked_at..status.asked_at.plus_seconds(REFRESH_AFTER_SECONDS)).contains(&now()))
    {
        return saved;
    }
    let Ok(mut refresh) = start_again_in_background("--refresh") else { return saved };
    if saved.is_some() || !connection.is_local() {
        return saved;
    }
    let began = Instant::now();
    while matches!(refresh.try_wait(), Ok(None)) && began.elapsed() < PATIENCE {
        sleep(Duration::from_millis(2)).await;
    }
    Status::load(connection)
}

fn read_stdin() -> Result<Told> {
    let mut input = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(LONGEST_INPUT).read_to_end(&mut input)?;
    }
    let text = encoding_rs::UTF_8.decode(&input).0;
    if text.trim().is_empty() { Ok(Told::default()) } else { Ok(serde_json::from_str(&text)?) }
}

/// `gained` is what was spent since the status was asked for.
fn line(told: &Told, status: Option<Status>, gained: MicroUsd) -> String {
    let known = status.as_ref().and_then(|status| status.sessions.get(&told.session_id).copied());
    let mut parts = Vec::new();
    if let Some(cost) = told.figure().max(known) {
        parts.push(format!("session {}", cost.readable()));
    }
    let Some(status) = status else {
        parts.push("today unknown".to_owned());
        return parts.join(" · ");
    };
    parts.push(format!(
        "today {}{}",
        if status.is_lower_bound { "≥ " } else { "" },
        (status.today + gained).readable()
    ));
    if let Some(mut tightest) = status.budget {
        // Which labels the gains have is not known here.
        if tightest.budget.labels.is_empty() {
            tightest.spent += gained;
        }
        parts.push(format!("{} {}", tightest.name, budget::standing(&tightest)));
    }
    let age = now().since(status.asked_at);
    if age > OLD_AFTER {
        parts.push(format!("as of {} min ago", age.as_secs() / 60));
    }
    parts.join(" · ")
}
