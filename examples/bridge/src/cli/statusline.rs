//! The command `statusline`, which prints one line of figures for Claude Code.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use anyhow::Result;
use loupe_runs::value::MicroUsd;
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use super::{
    MakeAgents,
    connection::Connection,
    local, start_again_in_background,
    status::{Status, gains},
};
use crate::{
    display::{print, single_line},
    exit::Exit,
    notice, now,
    reports::budget,
};

const REFRESH_AFTER_SECONDS: i64 = 10;
/// The line says how old its figures are once they are older than this.
const SHOW_AGE_AFTER: Duration = Duration::from_secs(600);
/// How long a line waits for the local store, where it has no figures at all.
const FIRST_REFRESH_TIMEOUT: Duration = Duration::from_secs(1);
const FIRST_REFRESH_POLL_INTERVAL: Duration = Duration::from_millis(2);
const MAX_INPUT_BYTES: u64 = 1 << 20;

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

/// What Claude Code tells of its session on stdin.
#[derive(Default, Deserialize)]
#[serde(default)]
struct SessionInput {
    session_id: String,
    cost: Option<Cost>,
}

#[derive(Deserialize)]
struct Cost {
    total_cost_usd: Option<f64>,
}

impl SessionInput {
    /// Claude Code's own figure of what the session has cost.
    fn figure(&self) -> Option<MicroUsd> {
        MicroUsd::from_dollars(self.cost.as_ref()?.total_cost_usd?).ok()
    }
}

pub(super) async fn statusline(options: Options, connection: &Connection, agents: MakeAgents) -> Result<Exit> {
    if options.refresh {
        return refresh(connection, agents).await;
    }
    let input = read_input().unwrap_or_else(|cause| {
        notice::warn(format_args!("stdin is not Claude Code's JSON: {cause}"));
        SessionInput::default()
    });

    let line = if connection.demo {
        let status = Status::fetch(&connection.ledger()?).await?;
        format_line(&input, Some(status), MicroUsd::default())
    } else {
        let status = cached_status(connection).await;
        let since = match &status {
            Some(status) => status.asked_at,
            None => now(),
        };
        let gained = gains::note(&connection.state(), &input.session_id, input.figure(), since).unwrap_or_default();
        format_line(&input, status, gained)
    };
    print(&format!("{}\n", single_line(&line)))?;
    Ok(Exit::SUCCESS)
}

/// Renews the saved status, unless another process is doing so.
async fn refresh(connection: &Connection, agents: MakeAgents) -> Result<Exit> {
    let lock = connection.state_of_destination().open_lock_file("status.lock")?;
    if lock.try_lock().is_ok() {
        if connection.is_local() {
            local::catch_up(connection, agents).await?;
        }
        Status::fetch(&connection.ledger()?).await?.save(connection)?;
    }
    Ok(Exit::SUCCESS)
}

/// The saved status. If that is not fresh, another process renews it for the next line.
async fn cached_status(connection: &Connection) -> Option<Status> {
    let saved = Status::load(connection);
    if saved.as_ref().is_some_and(is_fresh) {
        return saved;
    }
    let Ok(mut refresh) = start_again_in_background("--refresh") else { return saved };
    if saved.is_some() || !connection.is_local() {
        return saved;
    }

    let began = Instant::now();
    while matches!(refresh.try_wait(), Ok(None)) && began.elapsed() < FIRST_REFRESH_TIMEOUT {
        sleep(FIRST_REFRESH_POLL_INTERVAL).await;
    }
    Status::load(connection)
}

fn is_fresh(status: &Status) -> bool {
    (status.asked_at..status.asked_at.plus_seconds(REFRESH_AFTER_SECONDS)).contains(&now())
}

fn read_input() -> Result<SessionInput> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes)?;
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.trim().is_empty() {
        return Ok(SessionInput::default());
    }
    Ok(serde_json::from_str(&text)?)
}

/// Puts the line together. `gained` is what was spent since the status was asked for.
fn format_line(input: &SessionInput, status: Option<Status>, gained: MicroUsd) -> String {
    let mut parts = Vec::new();
    let in_ledger = status.as_ref().and_then(|status| status.sessions.get(&input.session_id).copied());
    if let Some(cost) = input.figure().max(in_ledger) {
        parts.push(format!("session {}", cost.readable()));
    }

    let Some(status) = status else {
        parts.push("today unknown".to_owned());
        return parts.join(" · ");
    };
    let bound = if status.is_lower_bound { "≥ " } else { "" };
    parts.push(format!("today {bound}{}", (status.today + gained).readable()));

    if let Some(mut tightest) = status.budget {
        // Which labels the gains have is not known here.
        if tightest.budget.labels.is_empty() {
            tightest.spent += gained;
        }
        parts.push(format!("{} {}", tightest.name, budget::standing(&tightest)));
    }

    let age = now().since(status.asked_at);
    if age > SHOW_AGE_AFTER {
        parts.push(format!("as of {} min ago", age.as_secs() / 60));
    }
    parts.join(" · ")
}
