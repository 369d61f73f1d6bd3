//! `session`.

use anyhow::bail;
use loupe_runs::{
    insight::{Point, SessionDetail, Timeline},
    value::{Count, MicroUsd, TimeZone},
};

use super::{
    at_least, parts, print_json, range,
    screen::{ACCENT, FAINT, Holds, PLAIN, STRONG, Screen, Table, WARNING, columns},
};
use crate::{client::Failure, job::Exit, ledger::Ledger};

const CHART_LINES: usize = 4;
/// The room of the scale beside a chart.
const SCALE: usize = 9;
const MOST_MARKS: usize = 12;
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
        Err(failure) if is(&failure, "ambiguous_session") => {
            bail!("several sessions begin with {id}: give more of the id")
        }
        Err(failure) if is(&failure, "session_not_found") => {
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
    let mut about = vec![parts::whereabouts(&session.labels, true)];
    about.extend(session.harness.as_ref().map(ToString::to_string));
    about.push(zone.format(session.started_at, "%-d %b %Y %H:%M"));
    about.push(format!("{} in {}", Count::new(session.requests).of("request"), Count::new(session.runs).of("run")));
    about.retain(|part| !part.is_empty());
    screen.paragraph(FAINT, 0, &about.join(" · "));
    screen.gap();
    screen.paragraph(PLAIN, 0, &session.diagnosis);

    if !detail.timeline.points.is_empty() {
        chart(&mut screen, &detail.timeline);
        marks(&mut screen, &detail.timeline);
    }
    parts::splits(&mut screen, &detail.parts, &detail.lanes);
    for finding in &detail.findings {
        parts::finding(&mut screen, finding, session.cost);
    }
    dearest_runs(&mut screen, &detail, &zone);
    screen.show(&ledger.source)
}

fn is(error: &anyhow::Error, code: &str) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| failure.is(code))
}

fn chart(screen: &mut Screen, timeline: &Timeline) {
    let room = screen.width - SCALE - 1;
    let points = &timeline.points;
    // Each column has a point, or several; a few points take several columns each.
    let count = if points.len() > room { room } else { points.len() * (room / points.len()).min(3) };
    let of_column = |column: usize| -> &[Point] {
        let first = column * points.len() / count;
        &points[first..((column + 1) * points.len() / count).max(first + 1)]
    };
    let mut context = Vec::new();
    let mut costs = Vec::new();
    for some in (0..count).map(of_column) {
        let largest = some.iter().filter_map(|point| point.context_tokens).max();
        context.push(largest.map_or(context.last().copied().unwrap_or(0), Count::get));
        let cost: MicroUsd = some.iter().filter_map(|point| point.cost).sum();
        costs.push(cost.get() / some.iter().map(|point| point.requests).sum::<u64>().max(1));
    }

    let mut letters = vec![' '; count];
    for mark in &timeline.marks {
        if let Some(letter) = letters.get_mut(((mark.request - 1) * count as u64 / timeline.requests.max(1)) as usize) {
            *letter = mark.kind.letter();
        }
    }
    screen.heading("Context, and the cost of each request");
    if !timeline.marks.is_empty() {
        screen.line(&[(PLAIN, &" ".repeat(SCALE)), (WARNING, String::from_iter(letters).trim_end())]);
    }
    let largest = context.iter().copied().max().unwrap_or(0);
    let dearest = costs.iter().copied().max().unwrap_or(0);
    for (values, top, scale) in
        [(context, largest, Count::new(largest).rough()), (costs, dearest, MicroUsd::new(dearest).readable())]
    {
        for row in 0..CHART_LINES {
            let scale = format!("{:>1$} ", if row == 0 { &scale } else { "" }, SCALE - 1);
            let line = String::from_iter(columns(&values, top, CHART_LINES, row));
            screen.line(&[(FAINT, &scale), (ACCENT, line.trim_end())]);
        }
    }
}

fn marks(screen: &mut Screen, timeline: &Timeline) {
    if timeline.marks.is_empty() {
        return;
    }
    let mut marks: Vec<_> = timeline.marks.iter().collect();
    marks.sort_by_key(|mark| std::cmp::Reverse(mark.cost));
    marks.truncate(MOST_MARKS);
    marks.sort_by_key(|mark| mark.request);
    let mut table = Table::new([
        ("", Holds::Key),
        ("REQUEST", Holds::Number),
        ("REBUILD", Holds::Number),
        ("WHAT HAPPENED", Holds::Text),
    ]);
    for mark in &marks {
        let cost = mark.cost.map_or("-".to_owned(), MicroUsd::readable);
        let story = format!("{}. {}", mark.kind.title(), mark.story());
        table.row([mark.kind.letter().to_string(), mark.request.to_string(), cost, story]);
    }
    screen.gap();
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
    let mut table = Table::headless(&[Holds::Key, Holds::Number, Holds::Text]);
    for run in runs.into_iter().take(DEAREST_RUNS) {
        let start = zone.format(run.started_at.unwrap_or(run.received_at), "%-d %b %H:%M");
        let cost = at_least(run.metrics.cost.unwrap_or_default(), run.metrics.cost.is_none());
        table.row([start, cost, run.title.as_deref().unwrap_or(run.state.as_str()).to_owned()]);
    }
    screen.heading("Its dearest runs");
    screen.table(table);
}
