//! The command `session`, which shows why one session cost what it did.

use anyhow::bail;
use loupe_runs::{
    insight::{Point, Session, SessionDetail, Timeline},
    value::{Count, MicroUsd, TimeZone},
};

use super::{
    chart, format_cost, parts, print_json, range,
    screen::{ACCENT, FAINT, PLAIN, STRONG, Screen, WARNING},
    table::{ColumnKind, Table},
};
use crate::{
    exit::Exit,
    ledger::{Ledger, has_code},
};

/// The width of the scale beside a chart.
const SCALE_WIDTH: usize = 9;
/// The most columns that one point of a short session takes.
const MAX_COLUMNS_PER_POINT: usize = 3;
const MAX_MARKS: usize = 12;
const DEAREST_RUNS: usize = 5;

/// Show why one session cost what it did
#[derive(clap::Args)]
#[group(id = "session")]
pub(crate) struct Options {
    /// Its id, or any start that only its id has
    id: String,

    /// Print the route's JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn session(options: Options, ledger: &Ledger) -> anyhow::Result<Exit> {
    let id = options.id.trim().trim_end_matches('…');
    let zone = range::zone_name();
    let detail: SessionDetail = match ledger.read(&["sessions", id], &[("timeZone", &zone)]).await {
        Err(failure) if has_code(&failure, "ambiguous_session") => {
            bail!("several sessions begin with {id}: give more of the id")
        }
        Err(failure) if has_code(&failure, "session_not_found") => {
            bail!("no session in {} begins with {id}: `sessions --all` lists them", ledger.source)
        }
        detail => detail?,
    };
    if options.json {
        return print_json(ledger, &detail);
    }

    let zone: TimeZone = zone.parse().unwrap_or_default();
    let session = &detail.session;
    let mut screen = Screen::new();
    screen.line(&[(STRONG, &session.title)]);
    screen.paragraph(FAINT, 0, &subtitle(session, &zone));
    screen.blank_line();
    screen.paragraph(PLAIN, 0, &session.diagnosis);

    if !detail.timeline.points.is_empty() {
        charts(&mut screen, &detail.timeline);
        marks(&mut screen, &detail.timeline);
    }
    parts::cost_breakdown(&mut screen, &detail.parts, &detail.lanes);
    for finding in &detail.findings {
        parts::finding(&mut screen, finding, session.cost);
    }
    dearest_runs(&mut screen, &detail, &zone);
    screen.print(&ledger.source)
}

/// The line under the title: who worked where, with which agent, when, and how much.
fn subtitle(session: &Session, zone: &TimeZone) -> String {
    let mut facts = vec![parts::join_labels(&session.labels, parts::USER_AND_PLACE)];
    if let Some(harness) = &session.harness {
        facts.push(harness.to_string());
    }
    facts.push(zone.format(session.started_at, "%-d %b %Y %H:%M"));
    facts.push(format!("{} in {}", Count::new(session.requests).of("request"), Count::new(session.runs).of("run")));
    facts.retain(|fact| !fact.is_empty());
    facts.join(" · ")
}

/// Adds the charts of the context and of the cost of a request, under the letters of the marks. The timeline must have
/// a point.
fn charts(screen: &mut Screen, timeline: &Timeline) {
    let width = screen.width - SCALE_WIDTH - 1;
    let points = &timeline.points;
    // Many points share a column, and a few take several columns each.
    let column_count =
        if points.len() > width { width } else { points.len() * (width / points.len()).min(MAX_COLUMNS_PER_POINT) };

    let mut contexts = Vec::new();
    let mut costs = Vec::new();
    let mut context = 0;
    for column in 0..column_count {
        let points = points_of_column(points, column, column_count);
        // A column whose context is unknown repeats the one before it.
        if let Some(largest) = points.iter().filter_map(|point| point.context_tokens).max() {
            context = largest.get();
        }
        contexts.push(context);

        let cost: MicroUsd = points.iter().filter_map(|point| point.cost).sum();
        let requests: u64 = points.iter().map(|point| point.requests).sum();
        costs.push(cost.get() / requests.max(1));
    }

    screen.heading("Context, and the cost of each request");
    if !timeline.marks.is_empty() {
        screen.line(&[(PLAIN, &" ".repeat(SCALE_WIDTH)), (WARNING, mark_letters(timeline, column_count).trim_end())]);
    }
    draw_chart(screen, &contexts, |tokens| Count::new(tokens).rough());
    draw_chart(screen, &costs, |micros| MicroUsd::new(micros).readable());
}

/// The points that one column shows, of which there is at least one.
fn points_of_column(points: &[Point], column: usize, column_count: usize) -> &[Point] {
    let start = column * points.len() / column_count;
    let end = (column + 1) * points.len() / column_count;
    &points[start..end.max(start + 1)]
}

/// A line with the letter of each mark in the column of its request.
fn mark_letters(timeline: &Timeline, column_count: usize) -> String {
    let mut letters = vec![' '; column_count];
    for mark in &timeline.marks {
        let column = (mark.request - 1) * column_count as u64 / timeline.requests.max(1);
        if let Some(letter) = letters.get_mut(column as usize) {
            *letter = mark.kind.letter();
        }
    }
    String::from_iter(letters)
}

/// Draws a column for each value, with the largest value at the top of the scale.
fn draw_chart(screen: &mut Screen, values: &[u64], format_value: fn(u64) -> String) {
    let max = values.iter().copied().max().unwrap_or(0);
    for row in 0..chart::HEIGHT {
        let scale = if row == 0 { format_value(max) } else { String::new() };
        let line = String::from_iter(chart::line(values, max, row));
        screen.line(&[(FAINT, &format!("{scale:>0$} ", SCALE_WIDTH - 1)), (ACCENT, line.trim_end())]);
    }
}

/// Adds a table of the dearest marks, in the order of their requests.
fn marks(screen: &mut Screen, timeline: &Timeline) {
    if timeline.marks.is_empty() {
        return;
    }
    let mut marks: Vec<_> = timeline.marks.iter().collect();
    marks.sort_by_key(|mark| std::cmp::Reverse(mark.cost));
    marks.truncate(MAX_MARKS);
    marks.sort_by_key(|mark| mark.request);

    let mut table = Table::new([
        ("", ColumnKind::Key),
        ("REQUEST", ColumnKind::Number),
        ("REBUILD", ColumnKind::Number),
        ("WHAT HAPPENED", ColumnKind::Text),
    ]);
    for mark in &marks {
        let cost = mark.cost.map_or("-".to_owned(), MicroUsd::readable);
        let story = format!("{}. {}", mark.kind.title(), mark.story());
        table.push_row([mark.kind.letter().to_string(), mark.request.to_string(), cost, story]);
    }
    screen.blank_line();
    screen.table(table);
    if timeline.marks.len() > marks.len() {
        screen.line(&[(FAINT, &format!("These are the dearest of {}.", timeline.marks.len()))]);
    }
}

fn dearest_runs(screen: &mut Screen, detail: &SessionDetail, zone: &TimeZone) {
    if detail.run_list.len() < 2 {
        return;
    }
    let mut runs: Vec<_> = detail.run_list.iter().collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.metrics.cost));
    let mut table = Table::headless(&[ColumnKind::Key, ColumnKind::Number, ColumnKind::Text]);
    for run in runs.into_iter().take(DEAREST_RUNS) {
        let start = zone.format(run.started_at.unwrap_or(run.received_at), "%-d %b %H:%M");
        let cost = format_cost(run.metrics.cost.unwrap_or_default(), run.metrics.cost.is_none());
        table.push_row([start, cost, run.title.as_deref().unwrap_or(run.state.as_str()).to_owned()]);
    }
    screen.heading("Its dearest runs");
    screen.table(table);
}
