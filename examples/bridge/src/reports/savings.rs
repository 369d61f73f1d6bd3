//! The command `savings`, which shows where the money went and what would save some.

use loupe_runs::{
    insight::{Finding, ModelSwap, Savings},
    value::Count,
};

use super::{
    Format, format_cost, parts, print_csv, print_json, range,
    screen::{FAINT, PLAIN, Screen},
    spend_by,
    table::{ColumnKind, Table},
};
use crate::{exit::Exit, ledger::Ledger};

/// How many sessions are listed under a finding.
const DEAREST_SESSIONS: usize = 3;

/// Show where the money went, and what would save some
#[derive(clap::Args)]
#[group(id = "savings")]
pub(crate) struct Options {
    /// Also price one model's tokens as another's
    #[arg(long, value_name = "FROM:TO")]
    as_model: Option<ModelSwap>,

    #[command(flatten)]
    range: range::Options,

    #[command(flatten)]
    format: Format,
}

pub(crate) async fn savings(options: Options, ledger: &Ledger) -> anyhow::Result<Exit> {
    let range = options.range.range()?;
    let as_model = options.as_model.as_ref().map(ToString::to_string).unwrap_or_default();
    let query = range.query(&[("asModel", &as_model)]);
    if options.format.csv {
        return print_csv(ledger, "savings", &query.pairs()).await;
    }
    let savings: Savings = ledger.read(&["savings"], &query.pairs()).await?;
    if options.format.json {
        return print_json(ledger, &savings);
    }

    let mut screen = Screen::new();
    screen.title("Savings", &range.describe());
    let cost = format_cost(savings.cost, savings.is_lower_bound());
    let runs = Count::new(savings.runs).of("run");
    let requests = Count::new(savings.requests).of("request");
    screen.line(&[(PLAIN, &format!("{cost} in {runs} and {requests}."))]);
    if savings.is_lower_bound() {
        parts::unknown_costs(&mut screen, &spend_by(ledger, &range, "model").await?);
    }
    if let Some(words) = options.as_model.and_then(|swap| savings.swap_in_words(&swap)) {
        screen.blank_line();
        screen.paragraph(PLAIN, 0, &words);
    }

    parts::cost_breakdown(&mut screen, &savings.parts, &savings.lanes);
    for finding in &savings.findings {
        parts::finding(&mut screen, finding, savings.cost);
        dearest_sessions(&mut screen, finding);
    }

    screen.blank_line();
    let footer = if savings.findings.is_empty() {
        "Nothing was found to save."
    } else {
        "Findings overlap, so they do not add up."
    };
    screen.line(&[(FAINT, footer)]);
    screen.print(&ledger.source)
}

fn dearest_sessions(screen: &mut Screen, finding: &Finding) {
    let sessions = &finding.sessions[..finding.sessions.len().min(DEAREST_SESSIONS)];
    if sessions.is_empty() {
        return;
    }
    let ids = parts::short_ids(&Vec::from_iter(sessions.iter().map(|session| session.id.as_str())));
    let mut table = Table::headless(&[ColumnKind::Key, ColumnKind::Number, ColumnKind::Text]);
    for (session, id) in sessions.iter().zip(ids) {
        table.push_row([format!("  {id}"), session.cost.readable(), session.title.clone()]);
    }
    screen.table(table);
}
