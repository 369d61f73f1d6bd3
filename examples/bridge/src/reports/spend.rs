//! The command `spend`, which shows what was spent in groups.

use anyhow::ensure;
use loupe_runs::{
    insight::{GroupBy, Spend, SpendGroup, Sums},
    value::Count,
};

use super::{
    Format,
    chart::bar,
    cost_of, parts, print_csv, print_json, range,
    screen::Screen,
    spend_by,
    table::{ColumnKind, Table},
};
use crate::{exit::Exit, ledger::Ledger};

/// The keys that `--by` takes, as the help and its error list them.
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
    screen.title(&format!("Spend by {}", names.join(" and ").to_lowercase()), &range.describe());
    screen.blank_line();
    screen.table(spend_table(&spend, &names, &groupings, screen.width));
    if spend.total.is_lower_bound() {
        parts::unknown_costs(&mut screen, &spend_by(ledger, &range, "model").await?);
    }
    screen.print(&ledger.source)
}

/// A table with a column for each grouping, headed by one of `names`, and as many of the figures as fit in `width`.
fn spend_table(spend: &Spend, names: &[String], groupings: &[String], width: usize) -> Table {
    let mut columns = Vec::new();
    for name in names {
        let is_date = ["DAY", "WEEK", "MONTH"].contains(&name.as_str());
        columns.push((name.as_str(), if is_date { ColumnKind::Key } else { ColumnKind::Text }));
    }
    for name in ["COST", "RUNS", "FAILED", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE"] {
        columns.push((name, ColumnKind::Number));
    }
    columns.push(("", ColumnKind::Bar));
    let mut table = Table::new(columns);

    let max_cost = spend.groups.iter().map(|group| group.sums.cost.get()).max().unwrap_or(0);
    let bar_width = if width >= 120 { 30 } else { 10 };
    for group in &spend.groups {
        let mut cells = keys_of(group, groupings);
        cells.extend(figures_of(&group.sums));
        cells.push(bar(group.sums.cost.get(), max_cost, bar_width));
        table.push_row(cells);
    }

    let mut total = vec!["Total".to_owned()];
    total.resize(names.len(), String::new());
    total.extend(figures_of(&spend.total));
    total.push(String::new());
    table.push_total(total);

    // The keys and the cost always stay.
    table.drop_columns_to_fit(width, names.len() + 1);
    table
}

/// The route's name for a key of `--by`.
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
    let mut names = Vec::new();
    for (key, grouping) in group.keys.iter().zip(groupings) {
        names.push(match key {
            Some(key) => name_of_key(group, grouping, key),
            None => "(none)".to_owned(),
        });
    }
    names
}

/// A group's `key` as people know it. A subject or a session goes by its name, where the group has one.
fn name_of_key(group: &SpendGroup, grouping: &str, key: &str) -> String {
    if grouping == "subject" {
        if let Some(number) = group.card_number {
            return format!("Card #{number}");
        }
        if let Some(name) = &group.subject_name {
            return name.clone();
        }
    }
    match &group.session_title {
        Some(title) if matches!(grouping, "subject" | "session") => format!("{} {title}", parts::short_ids(&[key])[0]),
        _ => key.to_owned(),
    }
}

/// The cells of the columns from `COST` to `CACHE WRITE`.
fn figures_of(sums: &Sums) -> Vec<String> {
    let mut cells = vec![cost_of(sums)];
    cells.extend([sums.runs, sums.failed_runs].map(|count| Count::new(count).readable()));
    let tokens = sums.tokens;
    cells.extend([tokens.input, tokens.output, tokens.cache_read, tokens.cache_write].map(Count::rough));
    cells
}
