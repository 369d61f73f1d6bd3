//! How each job stands, with its latest runs at a glance.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{JobRun, JobState, JobStatus},
    value::{Count, MicroUsd},
};

use super::{Failure, Visit, format};

/// The page shows so many jobs, the worst first.
const MOST_SHOWN: usize = 200;
const BARS: usize = 14;
/// In the units of the chart, which are pixels.
const BAR_STEP: usize = 10;
const CHART_HEIGHT: u64 = 28;
/// A run that has cost nothing still shows its outcome.
const LOWEST_BAR: u64 = 6;

#[derive(Template)]
#[template(path = "jobs.html")]
struct JobsPage<'a> {
    visit: &'a Visit,
    jobs: Vec<JobStatus>,
    left_out: u64,
}

/// One run in a job's chart.
struct Bar {
    run: JobRun,
    x: usize,
    y: u64,
    height: u64,
    tone: &'static str,
    words: String,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut jobs = visit.api.runs.jobs().list(&visit.project).await?.worst_first();
    let left_out = jobs.len().saturating_sub(MOST_SHOWN) as u64;
    jobs.truncate(MOST_SHOWN);
    visit.show(&JobsPage { visit: &visit, jobs, left_out })
}

impl JobsPage<'_> {
    /// The oldest first, with the latest at the right edge. The dearest has the whole height.
    fn bars(&self, job: &JobStatus) -> Vec<Bar> {
        let micros = |run: &JobRun| run.cost.map_or(0, MicroUsd::get);
        let dearest = job.recent_runs.iter().map(micros).max().unwrap_or(0).max(1);
        let zone = self.visit.zone().0;
        let mut bars = Vec::new();
        for (nth, run) in job.recent_runs.iter().take(BARS).enumerate().rev() {
            let share = micros(run) as f64 / dearest as f64;
            let height = LOWEST_BAR + (share * (CHART_HEIGHT - LOWEST_BAR) as f64) as u64;
            let cost = run.cost.map(|cost| format!(", {}", format::money(cost))).unwrap_or_default();
            let started = zone.format(run.started_at, "%-d %b %H:%M");
            bars.push(Bar {
                run: *run,
                x: (BARS - 1 - nth) * BAR_STEP,
                y: CHART_HEIGHT - height,
                height,
                tone: if run.has_failed { "tone-bad" } else { format::tone(run.state) },
                words: format!("{started}: {}{cost}", format::words(run.state.as_str())),
            });
        }
        bars
    }

    fn runs_of(&self, job: &JobStatus) -> String {
        self.visit.runs_with("label", &format!("job:{}", job.name))
    }
}

fn tone(job: &JobStatus) -> &'static str {
    match job.status {
        JobState::Missed | JobState::Failing => "tone-bad",
        JobState::Running => "tone-busy",
        _ => "tone-good",
    }
}

fn status(job: &JobStatus) -> String {
    if job.status == JobState::Ok { "OK".to_owned() } else { format::words(job.status.as_str()) }
}

fn lateness(job: &JobStatus) -> String {
    format::millis(Count::new(u64::from(job.late_seconds.unwrap_or(0)) * 1000))
}

/// What its last run has cost, and how many of those in the chart have failed.
fn summary(job: &JobStatus) -> String {
    let mut parts = Vec::new();
    if let Some(cost) = job.recent_runs.first().and_then(|run| run.cost) {
        parts.push(format!("last {}", format::money(cost)));
    }
    let failed = job.recent_runs.iter().filter(|run| run.has_failed).count();
    if failed > 0 {
        parts.push(format!("{failed} of {} failed", job.recent_runs.len()));
    }
    parts.join(" · ")
}
