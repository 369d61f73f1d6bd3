//! The command `sessions`, which lists the dearest or the latest sessions.

use std::num::NonZeroUsize;

use loupe_runs::{insight::DayComparison, value::Count};

use super::{
    Format, parts, print_csv, print_json, range,
    screen::{FAINT, PLAIN, Screen},
};
use crate::{exit::Exit, ledger::Ledger};

const DEFAULT_ROWS: usize = 20;

/// List the dearest sessions, each with why it cost what it did
#[derive(clap::Args)]
#[group(id = "sessions")]
pub(crate) struct Options {
    /// How many to list [default: 20, and all in JSON or CSV]
    #[arg(long, value_name = "COUNT")]
    top: Option<NonZeroUsize>,

    /// List the latest, in place of the dearest
    #[arg(long)]
    latest: bool,

    #[command(flatten)]
    range: range::Options,

    #[command(flatten)]
    format: Format,
}

pub(crate) async fn sessions(options: Options, ledger: &Ledger) -> anyhow::Result<Exit> {
    let range = options.range.range()?;
    let order = ("order", if options.latest { "latest" } else { "cost" });
    let top = options.top.map(usize::from);
    if options.format.csv {
        let limit = top.map(|top| top.to_string()).unwrap_or_default();
        return print_csv(ledger, "sessions", &range.query(&[order, ("limit", &limit)]).pairs()).await;
    }
    let limit = top.unwrap_or(if options.format.json { usize::MAX } else { DEFAULT_ROWS });
    let page = ledger.sessions(&range.query(&[order]).pairs(), limit).await?;
    if options.format.json {
        return print_json(ledger, &page);
    }

    let mut screen = Screen::new();
    screen.title(if options.latest { "The latest sessions" } else { "The dearest sessions" }, &range.describe());
    if let Some(day) = range.only_day() {
        let query = range.undated_query(&[("at", &day.to_string())]);
        let day: DayComparison = ledger.read(&["spend", "day"], &query.pairs()).await?;
        screen.paragraph(PLAIN, 0, &format!("This day: {}", day.summary));
    }
    screen.blank_line();
    if page.sessions.is_empty() {
        screen.paragraph(PLAIN, 0, "No session has spent anything here. --all looks at all time.");
    } else {
        parts::sessions(&mut screen, &page.sessions, parts::Header::Shown);
        screen.blank_line();
        let cost = super::format_cost(page.cost, page.is_lower_bound());
        let all = format!("{} for {cost}.", Count::new(page.session_count as u64).of("session"));
        screen.line(&[(PLAIN, &all), (FAINT, " `session ID` shows one request by request.")]);
    }
    screen.print(&ledger.source)
}
