//! `savings`.

use loupe_runs::{
    insight::{Finding, ModelSwap, Savings},
    value::Count,
};

use super::{
    Format, at_least, parts, print_csv, print_json, range,
    screen::{FAINT, Holds, PLAIN, Screen, Table},
};
use crate::{job::Exit, ledger::Ledger};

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
    let query = range.query(&[("asModel", &options.as_model.as_ref().map(ToString::to_string).unwrap_or_default())]);
    if options.format.csv {
        return print_csv(ledger, "savings", &query.pairs()).await;
    }
    let savings: Savings = ledger.read(&["savings"], &query.pairs()).await?;
    if options.format.json {
        return print_json(ledger, &savings);
    }

    let mut screen = Screen::new();
    screen.title("Savings", &range.in_words());
    let cost = at_least(savings.cost, savings.is_lower_bound());
    let [runs, requests] = [savings.runs, savings.requests].map(Count::new);
    screen.line(&[(PLAIN, &format!("{cost} in {} and {}.", runs.of("run"), requests.of("request")))]);
    if savings.is_lower_bound() {
        parts::gaps(&mut screen, &ledger.spend(&range.query(&[("groupBy", "model")]).pairs()).await?);
    }
    if let Some(words) = options.as_model.and_then(|swap| savings.swap_in_words(&swap)) {
        screen.gap();
        screen.paragraph(PLAIN, 0, &words);
    }
    parts::splits(&mut screen, &savings.parts, &savings.lanes);
    for finding in &savings.findings {
        parts::finding(&mut screen, finding, savings.cost);
        dearest_sessions(&mut screen, finding);
    }
    screen.gap();
    let last_word = if savings.findings.is_empty() {
        "Nothing was found to save."
    } else {
        "Findings overlap, so they do not add up."
    };
    screen.line(&[(FAINT, last_word)]);
    screen.show(&ledger.source)
}

fn dearest_sessions(screen: &mut Screen, finding: &Finding) {
    let sessions = &finding.sessions[..finding.sessions.len().min(DEAREST_SESSIONS)];
    if sessions.is_empty() {
        return;
    }
    let ids = parts::short_ids(&Vec::from_iter(sessions.iter().map(|session| session.id.as_str())));
    let mut table = Table::headless(&[Holds::Key, Holds::Number, Holds::Text]);
    for (session, id) in sessions.iter().zip(ids) {
        table.row([format!("  {id}"), session.cost.readable(), session.title.clone()]);
    }
    screen.table(table);
}
