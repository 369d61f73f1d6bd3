//! Made-up jobs that are expected each night: one is well, one fails now and then, and one has stopped coming.

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    Project, Runs,
    record::{Schedule, Usage, UsageSource},
    report::StateReport,
    value::{Cause, ExitCode, Labels, Output, RunKey, State, Subject, SubjectId, Timestamp},
};

use super::{DAY, machines::BUILD_BOX, models::MEDIUM, random};

const DAYS: i64 = 16;

struct Nightly {
    name: &'static str,
    cron: &'static str,
    /// For how many days the job has not run.
    silent_days: i64,
    /// One in so many runs fails.
    fails_every: usize,
}

const JOBS: [Nightly; 3] = [
    Nightly { name: "nightly-review", cron: "0 3 * * *", silent_days: 0, fails_every: usize::MAX },
    Nightly { name: "update-dependencies", cron: "30 4 * * *", silent_days: 0, fails_every: 6 },
    Nightly { name: "triage-issues", cron: "0 6 * * *", silent_days: 2, fails_every: usize::MAX },
];

/// Adds the jobs with their past runs. It moves the clock of `runs`, which all its clones share, and leaves it at `now`.
pub(super) async fn add(runs: &Runs, project: &Project, now: Timestamp) -> Result<()> {
    let mut rng = Rng::with_seed(3);
    for job in JOBS {
        let schedule = Schedule::new(job.cron.parse()?);

        let mut due = now.plus_seconds(-DAYS * DAY);
        runs.clone().with_clock(due).jobs().expect(project, job.name.parse()?, schedule.clone()).await?;
        for nth in 1.. {
            due = schedule.next_after(due);
            if due > now.plus_seconds(-job.silent_days * DAY) {
                break;
            }
            let end = due.plus_seconds(rng.i64(60..400)).min(now);
            let report = report(&job, due, end, nth % job.fails_every == 0, &mut rng)?;
            runs.clone().with_clock(end).report_state(project, random::id::<RunKey>(&mut rng), &report).await?;
        }
    }
    runs.clone().with_clock(now).jobs().check().await?;
    Ok(())
}

fn report(job: &Nightly, start: Timestamp, end: Timestamp, has_failed: bool, rng: &mut Rng) -> Result<StateReport> {
    let mut labels = Labels::new();
    labels.insert("job".parse()?, job.name.parse()?)?;
    labels.insert("repo".parse()?, "demo/shop".parse()?)?;
    let spent = MEDIUM.usage(end.since(start).as_secs(), rng);
    let subject = Subject::new("job".parse()?, SubjectId::named(job.name), None)?;
    let state = if has_failed { State::Failed } else { State::Succeeded };
    let report = StateReport::builder(BUILD_BOX.id, subject, state, end)
        .title(job.name.parse()?)
        .labels(&labels)
        .work_kind("agent".parse()?)
        .harness(BUILD_BOX.harness.parse()?)
        .started_at(start)
        .ended_at(end)
        .output(Output::default())
        .usage(Usage::new(UsageSource::Reported).with_model(MEDIUM.name, spent)?);
    let report = if has_failed {
        report.exit_code(1.try_into()?).cause(Cause::usage_limit())
    } else {
        report.exit_code(ExitCode::SUCCESS)
    };
    Ok(report.build()?)
}
