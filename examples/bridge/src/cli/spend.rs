//! `spend`.

use jiff::{ToSpan, tz::TimeZone};
use loupe_runs::value::MicroUsd;
use serde_json::Value;

use crate::{
    job::Exit,
    ledger::{Ledger, items},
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
    let answer = ledger.pages("spend", "groups", &query, usize::MAX).await?;
    if options.json {
        print(&format!("{answer}\n"))?;
        return Ok(Exit::Code(0));
    }

    let by: Vec<_> = options.by.split(',').map(|key| key.trim().trim_start_matches("label:").to_uppercase()).collect();
    let head: Vec<_> = by.iter().map(String::as_str).chain(["COST", "RUNS", "FAILED", "INPUT", "OUTPUT"]).collect();
    let keys = |group: &Value| {
        let keys = group["key"].as_array().cloned().unwrap_or_else(|| vec![group["key"].clone()]);
        let name = group["cardNumber"].as_u64().map(|number| format!("Card #{number}"));
        let name = name.or_else(|| group["subjectName"].as_str().map(str::to_owned));
        let text = |(key, by): (&Value, &String)| {
            name.clone().filter(|_| by == "SUBJECT").unwrap_or_else(|| key.as_str().unwrap_or("(none)").to_owned())
        };
        keys.iter().zip(&by).map(text).collect::<Vec<_>>()
    };
    let total = (0..by.len()).map(|place| if place == 0 { "Total" } else { "" }.to_owned()).collect();
    let rows = items(&answer["groups"]).map(|group| row(keys(group), group)).chain([row(total, &answer["total"])]);
    print(&table(&head, rows, &Vec::from_iter(by.len()..head.len())))?;
    let remark =
        if is_lower_bound(&answer["total"]) { "; ≥ marks a sum with runs whose cost is unknown" } else { "" };
    notice::say(format_args!("since {from}, in {zone}{remark}"));
    Ok(Exit::Code(0))
}

fn row(mut cells: Vec<String>, sums: &Value) -> Vec<String> {
    cells.push(match (is_lower_bound(sums), sums["costMicroUsd"].as_u64().unwrap_or(0)) {
        (true, 0) => "unknown".to_owned(),
        (true, cost) => format!("≥ {}", dollars(MicroUsd::new(cost))),
        (false, cost) => dollars(MicroUsd::new(cost)),
    });
    cells.extend(["runs", "failedRuns", "tokensIn", "tokensOut"].map(|sum| sums[sum].to_string()));
    cells
}

fn is_lower_bound(sums: &Value) -> bool {
    ["unknownRuns", "unpricedRuns"].iter().any(|count| sums[count].as_u64() > Some(0))
}
