//! Savings as CSV.

use axum::response::Response;
use futures_util::stream;
use loupe_runs::{
    Runs,
    insight::{CostParts, LaneCosts, Savings},
    value::MicroUsd,
};

use super::csv::{self, cell};

const COLUMNS: [&str; 5] = ["type", "name", "costUsd", "requests", "advice"];

/// A file with a line for the total, for each part of the cost, for each lane and for each finding.
pub(crate) fn savings_as_csv(runs: &Runs, savings: &Savings) -> Response {
    let mut text = csv::line(COLUMNS.map(String::from));

    text += &line("total", "cost", savings.cost, Some(savings.requests), None);
    if let Some(repriced) = savings.repriced {
        text += &line("total", "repriced", repriced, None, None);
    }

    let CostParts { input, output, cache_read, cache_write, rest, .. } = savings.parts;
    let parts =
        [("input", input), ("output", output), ("cacheRead", cache_read), ("cacheWrite", cache_write), ("rest", rest)];
    for (name, cost) in parts {
        text += &line("part", name, cost, None, None);
    }

    let LaneCosts { main, subagent, compaction, other, rest, .. } = savings.lanes;
    let lanes = [("main", main), ("subagent", subagent), ("compaction", compaction), ("other", other), ("rest", rest)];
    for (name, cost) in lanes {
        text += &line("lane", name, cost, None, None);
    }

    for finding in &savings.findings {
        text += &line("finding", finding.kind.as_str(), finding.cost, Some(finding.requests), Some(&finding.advice));
    }
    csv::file(&csv::file_name("savings", runs), text, stream::empty())
}

fn line(kind: &str, name: &str, cost: MicroUsd, requests: Option<u64>, advice: Option<&str>) -> String {
    csv::line([kind.to_owned(), name.to_owned(), cost.to_string(), cell(requests), cell(advice)])
}
