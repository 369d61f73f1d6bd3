//! The command `jobs`, which lists the jobs and their schedules.

use anyhow::Result;
use loupe_runs::{
    insight::{JobList, JobRun, JobState, JobStatus},
    value::{State, TimeZone, Timestamp},
};

use super::{
    print_json, range,
    screen::{FAINT, PLAIN, Screen},
    table::{ColumnKind, Table},
};
use crate::{exit::Exit, ledger::Ledger, notice};

/// List the jobs: which is missed or failing, when each is next due, and its last runs
///
/// A job is the runs of one `run --job NAME`, and `run --expect` gives it a schedule.
#[derive(clap::Args)]
#[group(id = "jobs")]
pub(crate) struct Options {
    /// Expect this job no more. On a server it needs the scope `control`
    #[arg(long, value_name = "NAME", conflicts_with = "json")]
    remove: Option<String>,

    /// Print the route's JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn jobs(options: Options, ledger: &Ledger) -> Result<Exit> {
    if let Some(name) = &options.remove {
        ledger.remove_job(name.trim()).await?;
        notice::info(format_args!("{} expects {name} no more", ledger.source));
        return Ok(Exit::SUCCESS);
    }
    let list: JobList = ledger.read(&["jobs"], &[]).await?;
    if options.json {
        return print_json(ledger, &list);
    }

    let zone: TimeZone = range::zone_name().parse().unwrap_or_default();
    let mut screen = Screen::new();
    screen.title("Jobs", &format!("times in {zone}"));
    screen.blank_line();
    if list.jobs.is_empty() {
        screen.paragraph(PLAIN, 0, "No job has run. `run --job NAME --expect '0 3 * * *' -- COMMAND` declares one.");
        return screen.print(&ledger.source);
    }
    let mut table = Table::new([
        ("Job", ColumnKind::Text),
        ("Status", ColumnKind::Key),
        ("Next due", ColumnKind::Key),
        ("Last success", ColumnKind::Key),
        ("Last runs", ColumnKind::Key),
        ("Last cost", ColumnKind::Number),
    ]);
    for job in list.worst_first() {
        table.push_row(cells(&job, &zone));
    }
    screen.table(table);
    screen.blank_line();
    screen.paragraph(FAINT, 0, "The latest run is at the right: + succeeded, x failed, > open, - other.");
    screen.print(&ledger.source)
}

fn cells(job: &JobStatus, zone: &TimeZone) -> [String; 6] {
    let time = |at: Option<Timestamp>| at.map_or("-".to_owned(), |at| zone.format(at, "%-d %b %H:%M"));
    let status = job.status.as_str();
    [
        job.name.to_string(),
        if job.status == JobState::Missed { status.to_uppercase() } else { status.to_owned() },
        time(job.next_due_at),
        time(job.last_success_at),
        job.recent_runs.iter().rev().map(mark).collect(),
        job.recent_runs.first().and_then(|run| run.cost).map_or("-".to_owned(), |cost| cost.readable()),
    ]
}

/// The sign that stands for a run in the column of the last runs.
fn mark(run: &JobRun) -> char {
    if run.has_failed {
        'x'
    } else if run.state == State::Succeeded {
        '+'
    } else if run.state.is_open() {
        '>'
    } else {
        '-'
    }
}
