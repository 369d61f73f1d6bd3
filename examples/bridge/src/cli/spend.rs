//! `spend`.

use jiff::{ToSpan, tz::TimeZone};
use loupe_runs::insight::{SpendGroup, Sums};
use serde_json::json;

use crate::{
    job::Exit,
    ledger::Ledger,
    notice,
    table::{dollars, print, table},
};

/// Show what the project's runs have cost
#[derive(clap::Args)]
#[group(id = "spend")]
pub(super) struct Options {
    /// Up to three of day, week, month, model, harness, state, cause, subject and label:KEY, with commas between
    #[arg(long, value_name = "KEYS", default_value = "day")]
    by: String,

    /// How many days, of which today is the last, in this machine's time zone
    #[arg(long, value_name = "COUNT", default_value_t = 30, value_parser = clap::value_parser!(i32).range(1..=36_500))]
    days: i32,

    /// Print the server's JSON
    #[arg(long)]
    json: bool,
}

pub(super) async fn spend(options: Options, ledger: Ledger) -> anyhow::Result<Exit> {
    let zone = Some(TimeZone::system()).filter(|zone| zone.iana_name().is_some()).unwrap_or(TimeZone::UTC);
    let from = jiff::Timestamp::now().to_zoned_datetime(zone.clone()).date().checked_sub((options.days - 1).days())?;
    let (from, zone) = (from.to_string(), zone.iana_name().unwrap_or("UTC"));
    let query = [("groupBy", options.by.as_str()), ("from", &from), ("timeZone", zone)];
    let spend = ledger.spend(&query).await?;
    if options.json {
        print(&format!("{}\n", json!(spend)))?;
        return Ok(Exit::Code(0));
    }

    let by: Vec<_> = options.by.split(',').map(|key| key.trim().trim_start_matches("label:").to_uppercase()).collect();
    let head: Vec<_> = by.iter().map(String::as_str).chain(["COST", "RUNS", "FAILED", "INPUT", "OUTPUT"]).collect();
    let mut rows = Vec::new();
    for group in &spend.groups {
        rows.push(row(names(group, &by), &group.sums));
    }
    let mut total = vec![String::new(); by.len()];
    total[0] = "Total".to_owned();
    rows.push(row(total, &spend.total));
    print(&table(&head, rows, &Vec::from_iter(by.len()..head.len())))?;
    let remark = if spend.total.is_lower_bound() { "; ≥ marks a sum with runs whose cost is unknown" } else { "" };
    notice::say(format_args!("since {from}, in {zone}{remark}"));
    Ok(Exit::Code(0))
}

/// What a group is called in each of the groupings `by`.
fn names(group: &SpendGroup, by: &[String]) -> Vec<String> {
    let subject = group.card_number.map(|number| format!("Card #{number}")).or(group.subject_name.clone());
    let mut names = Vec::new();
    for (key, by) in group.keys.iter().zip(by) {
        names.push(match &subject {
            Some(subject) if by == "SUBJECT" => subject.clone(),
            _ => key.as_deref().unwrap_or("(none)").to_owned(),
        });
    }
    names
}

fn row(mut cells: Vec<String>, sums: &Sums) -> Vec<String> {
    cells.push(match (sums.is_lower_bound(), sums.cost.get()) {
        (true, 0) => "unknown".to_owned(),
        (true, _) => format!("≥ {}", dollars(sums.cost)),
        (false, _) => dollars(sums.cost),
    });
    let counts = [sums.runs, sums.failed_runs, sums.tokens.input.get(), sums.tokens.output.get()];
    cells.extend(counts.map(|count| count.to_string()));
    cells
}
