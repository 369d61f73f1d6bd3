//! What a made-up run sends while it goes: its cost so far, what it is doing, and a log.

use anyhow::Result;
use loupe_runs::{
    Project, Runs,
    report::{OutputReport, ProgressReport},
    value::Count,
};

use super::job::{Job, LABEL};

const STEPS: [(&str, &str); 8] = [
    ("Read", "I will start with the code that the card names."),
    ("rg", ""),
    ("Edit", "The totals are summed in two places. I will move both into one query."),
    ("cargo build", ""),
    ("cargo test", "That builds. Now the tests."),
    ("Edit", "One test expects <td>0.10</td>, and gets <td>0.1</td>. The formatter drops a digit."),
    ("cargo test", ""),
    ("git diff", "All tests pass. I will read the diff once more."),
];
const STEP_SECONDS: u64 = 3;

pub(super) async fn report(runs: &Runs, project: &Project, job: &Job) -> Result<()> {
    let (now, bridge) = (runs.now(), job.machine.id);
    let Some(start) = job.started_at else { return Ok(()) };
    let step = now.since(start).as_secs() / STEP_SECONDS;
    let (tool, said) = if job.is_command() { ("cargo test", "") } else { STEPS[step as usize % STEPS.len()] };

    let mut progress = ProgressReport::new(bridge, Count::new(step + 1));
    (progress.usage, progress.activity) = (job.spent_until(now)?.map(|(usage, _)| usage), Some(tool.parse()?));
    runs.report_progress(project, job.key, &progress).await?;

    let length = runs.output(project, job.key, u64::MAX).await?.length;
    let lines = [if length == 0 { LABEL } else { "" }, said, &format!("› {tool} ({}.{}s)", step % 3, step % 7)];
    let text: String = lines.iter().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect();
    runs.report_output(project, job.key, &OutputReport::new(bridge, length, text)).await?;
    Ok(())
}
