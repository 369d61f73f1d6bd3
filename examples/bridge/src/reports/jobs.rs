//! `jobs`.

use anyhow::Result;
use loupe_runs::{
    insight::{JobList, JobRun, JobState, JobStatus},
    value::{State, TimeZone, Timestamp},
};

use super::{
    print_json, range,
    screen::{FAINT, Holds, PLAIN, Screen, Table},
};
use crate::{job::Exit, ledger::Ledger, notice};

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
        notice::say(format_args!("{} expects {name} no more", ledger.source));
        return Ok(Exit::Code(0));
    }
    let list: JobList = ledger.read(&["jobs"], &[]).await?;
    if options.json {
        return print_json(ledger, &list);
    }

    let zone: TimeZone = range::zone_name().parse().unwrap_or_default();
    let mut screen = Screen::new();
    screen.title("Jobs", &format!("times in {zone}"));
    screen.gap();
    if list.jobs.is_empty() {
        screen.paragraph(PLAIN, 0, "No job has run. `run --job NAME --expect '0 3 * * *' -- COMMAND` declares one.");
        return screen.show(&ledger.source);
    }
    let mut table = Table::new([
        ("Job", Holds::Text),
        ("Status", Holds::Key),
        ("Next due", Holds::Key),
        ("Last success", Holds::Key),
        ("Last runs", Holds::Key),
        ("Last cost", Holds::Number),
    ]);
    for job in list.worst_first() {
        table.row(cells(&job, &zone));
    }
    screen.table(table);
    screen.gap();
    screen.paragraph(FAINT, 0, "The latest run is at the right: + succeeded, x failed, > open, - other.");
    screen.show(&ledger.source)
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

fn mark(run: &JobRun) -> char {
    match run.state {
        _ if run.has_failed => 'x',
        State::Succeeded => '+',
        state if state.is_open() => '>',
        _ => '-',
    }
}
