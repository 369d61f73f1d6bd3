//! How each job stands, with its latest runs at a glance.

use std::time::Duration;

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{JobRun, JobState, JobStatus},
    value::{Count, TimeZone},
};

use super::{failure::Failure, format, tone::Tone, visit::Visit};

/// The most jobs that the page shows. The worst come first.
const MAX_JOBS: usize = 200;
/// The most runs in a job's chart.
const MAX_BARS: usize = 14;
/// The distance from one bar to the next, in pixels.
const BAR_STEP: usize = 10;
const CHART_HEIGHT: u64 = 28;
/// The height of a run that has cost nothing, whose colour must still show how it ended.
const MIN_BAR_HEIGHT: u64 = 6;

#[derive(Template)]
#[template(path = "jobs.html")]
struct JobsPage<'a> {
    visit: &'a Visit,
    jobs: Vec<JobStatus>,
    /// The number of jobs beyond those that are shown.
    left_out: u64,
}

/// One run in a job's chart.
struct Bar {
    run: JobRun,
    x: usize,
    y: u64,
    height: u64,
    tone: Tone,
    tooltip: String,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut jobs = visit.api.runs.jobs().list(&visit.project).await?.worst_first();
    let left_out = jobs.len().saturating_sub(MAX_JOBS) as u64;
    jobs.truncate(MAX_JOBS);
    visit.render(&JobsPage { visit: &visit, jobs, left_out })
}

impl JobsPage<'_> {
    /// The bars of a job's chart, oldest first. The latest run is at the right edge, and the dearest has the whole
    /// height.
    fn bars(&self, job: &JobStatus) -> Vec<Bar> {
        let dearest = job.recent_runs.iter().filter_map(|run| run.cost).max().unwrap_or_default();
        let zone = self.visit.zone().time_zone;

        let mut bars = Vec::new();
        for (age, run) in job.recent_runs.iter().take(MAX_BARS).enumerate().rev() {
            let share = run.cost.unwrap_or_default().get() as f64 / dearest.get().max(1) as f64;
            let height = MIN_BAR_HEIGHT + (share * (CHART_HEIGHT - MIN_BAR_HEIGHT) as f64) as u64;
            bars.push(Bar {
                run: *run,
                x: (MAX_BARS - 1 - age) * BAR_STEP,
                y: CHART_HEIGHT - height,
                height,
                tone: if run.has_failed { Tone::Bad } else { Tone::of_state(run.state) },
                tooltip: tooltip(run, &zone),
            });
        }
        bars
    }

    /// A link to the list of a job's runs.
    fn runs_of(&self, job: &JobStatus) -> String {
        self.visit.runs_with("label", &format!("job:{}", job.name))
    }
}

fn tooltip(run: &JobRun, zone: &TimeZone) -> String {
    let started = zone.format(run.started_at, "%-d %b %H:%M");
    let state = format::words(run.state.as_str());
    match run.cost {
        Some(cost) => format!("{started}: {state}, {}", format::money(cost)),
        None => format!("{started}: {state}"),
    }
}

fn tone(job: &JobStatus) -> Tone {
    match job.status {
        JobState::Missed | JobState::Failing => Tone::Bad,
        JobState::Running => Tone::Busy,
        _ => Tone::Good,
    }
}

fn status(job: &JobStatus) -> String {
    if job.status == JobState::Ok { "OK".to_owned() } else { format::words(job.status.as_str()) }
}

/// How late a run of the job may start before the job counts as missed.
fn allowed_delay(job: &JobStatus) -> String {
    let seconds = u64::from(job.late_seconds.unwrap_or(0));
    if seconds > 0 && seconds.is_multiple_of(60) {
        return format::minutes(Duration::from_secs(seconds));
    }
    format::millis(Count::new(seconds * 1000))
}

/// What the job's last run has cost, and how many of its recent runs have failed.
fn summary(job: &JobStatus) -> String {
    let mut parts = Vec::new();
    if let Some(last_run) = job.recent_runs.first()
        && let Some(cost) = last_run.cost
    {
        parts.push(format!("last {}", format::money(cost)));
    }
    let failed = job.recent_runs.iter().filter(|run| run.has_failed).count();
    if failed > 0 {
        parts.push(format!("{failed} of {} failed", job.recent_runs.len()));
    }
    parts.join(" · ")
}
