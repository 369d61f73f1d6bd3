//! `spend`.

use anyhow::ensure;
use loupe_runs::{
    insight::{GroupBy, SpendGroup, Sums},
    value::Count,
};

use super::{
    Format, cost_of, parts, print_csv, print_json, range,
    screen::{Holds, Screen, Table, bar},
};
use crate::{job::Exit, ledger::Ledger};

const KEYS: &str =
    "day, week, month, model, agent, repo, branch, user, job, session, state, cause, subject and label:KEY";

/// Show what was spent, by day or by anything else
#[derive(clap::Args)]
#[group(id = "spend")]
pub(crate) struct Options {
    #[arg(long, value_name = "KEYS", default_value = "day", value_delimiter = ',')]
    #[arg(help = format!("Up to three of {KEYS}, with commas between"))]
    by: Vec<String>,

    #[command(flatten)]
    range: range::Options,

    #[command(flatten)]
    format: Format,
}

pub(crate) async fn spend(options: Options, ledger: &Ledger) -> anyhow::Result<Exit> {
    let range = options.range.range()?;
    let groupings: Vec<_> = options.by.iter().map(|name| grouping(name.trim())).collect();
    ensure!(groupings.len() <= 3, "--by takes up to three keys");
    for name in &groupings {
        ensure!(name.parse::<GroupBy>().is_ok(), "--by has no key {name}. Its keys are {KEYS}");
    }
    let query = range.query(&[("groupBy", &groupings.join(","))]);
    if options.format.csv {
        return print_csv(ledger, "spend", &query.pairs()).await;
    }
    let spend = ledger.spend(&query.pairs()).await?;
    if options.format.json {
        return print_json(ledger, &spend);
    }

    let names: Vec<_> = options.by.iter().map(|name| name.trim().trim_start_matches("label:").to_uppercase()).collect();
    let mut screen = Screen::new();
    screen.title(&format!("Spend by {}", names.join(" and ").to_lowercase()), &range.in_words());
    screen.gap();

    let holds = |name: &str| if ["DAY", "WEEK", "MONTH"].contains(&name) { Holds::Key } else { Holds::Text };
    let figures = ["RUNS", "FAILED", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE"].map(|name| (name, Holds::Number));
    let keys = names.iter().map(|name| (name.as_str(), holds(name)));
    let mut table = Table::new(keys.chain([("COST", Holds::Number)]).chain(figures).chain([("", Holds::Bar)]));
    let dearest = spend.groups.iter().map(|group| group.sums.cost.get()).max().unwrap_or(0);
    let bar_width = if screen.width >= 120 { 30 } else { 10 };
    for group in &spend.groups {
        let bar = bar(group.sums.cost.get(), dearest, bar_width);
        table.row(keys_of(group, &groupings).into_iter().chain(figures_of(&group.sums)).chain([bar]));
    }
    let mut total = vec![String::new(); names.len()];
    total[0] = "Total".to_owned();
    table.total(total.into_iter().chain(figures_of(&spend.total)).chain([String::new()]));
    table.drop_columns_for(screen.width, names.len() + 1);
    screen.table(table);

    if spend.total.is_lower_bound() {
        parts::gaps(&mut screen, &ledger.spend(&range.query(&[("groupBy", "model")]).pairs()).await?);
    }
    screen.show(&ledger.source)
}

/// What the route calls a grouping.
fn grouping(name: &str) -> String {
    match name.to_lowercase().as_str() {
        "agent" => "harness".to_owned(),
        label @ ("repo" | "branch" | "user" | "job" | "host") => format!("label:{label}"),
        plain @ ("day" | "week" | "month" | "model" | "session") => plain.to_owned(),
        _ => name.to_owned(),
    }
}

/// What a group is called in each of its groupings.
fn keys_of(group: &SpendGroup, groupings: &[String]) -> Vec<String> {
    let subject = group.card_number.map(|number| format!("Card #{number}")).or(group.subject_name.clone());
    let mut names = Vec::new();
    for (key, by) in group.keys.iter().zip(groupings) {
        names.push(match (by.as_str(), key, &subject, &group.session_title) {
            (_, None, ..) => "(none)".to_owned(),
            ("subject", _, Some(subject), _) => subject.clone(),
            ("subject" | "session", Some(id), _, Some(title)) => format!("{} {title}", parts::short_ids(&[id])[0]),
            (_, Some(key), ..) => key.clone(),
        });
    }
    names
}

fn figures_of(sums: &Sums) -> Vec<String> {
    let mut cells = vec![cost_of(sums)];
    cells.extend([sums.runs, sums.failed_runs].map(|count| Count::new(count).readable()));
    let tokens = sums.tokens;
    cells.extend([tokens.input, tokens.output, tokens.cache_read, tokens.cache_write].map(Count::rough));
    cells
}
