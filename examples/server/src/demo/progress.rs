//! What a made-up run sends while it goes: its cost so far, what it is doing, and a log.

use anyhow::Result;
use loupe_runs::{
    Project, Runs,
    report::{OutputReport, ProgressReport},
    value::Count,
};

use super::run::{DISCLAIMER, DemoRun};

/// One step of a run: the tool that it calls, and what the agent says before that.
#[derive(Clone, Copy)]
struct Activity {
    tool: &'static str,
    remark: Option<&'static str>,
}

/// What an agent does, over and over.
const AGENT_ACTIVITIES: [Activity; 8] = [
    Activity { tool: "Read", remark: Some("I will start with the code that the card names.") },
    Activity { tool: "rg", remark: None },
    Activity { tool: "Edit", remark: Some("The totals are summed in two places. I will move both into one query.") },
    Activity { tool: "cargo build", remark: None },
    Activity { tool: "cargo test", remark: Some("That builds. Now the tests.") },
    Activity {
        tool: "Edit",
        remark: Some("One test expects <td>0.10</td>, and gets <td>0.1</td>. The formatter drops a digit."),
    },
    Activity { tool: "cargo test", remark: None },
    Activity { tool: "git diff", remark: Some("All tests pass. I will read the diff once more.") },
];
const COMMAND_ACTIVITY: Activity = Activity { tool: "cargo test", remark: None };
const STEP_SECONDS: u64 = 3;

/// Reports the progress of a run that has started, and appends its present step to its log.
pub(super) async fn report(runs: &Runs, project: &Project, run: &DemoRun) -> Result<()> {
    let Some(start) = run.started_at else { return Ok(()) };
    let now = runs.now();
    let step = now.since(start).as_secs() / STEP_SECONDS;
    let Activity { tool, remark } =
        if run.is_command() { COMMAND_ACTIVITY } else { AGENT_ACTIVITIES[step as usize % AGENT_ACTIVITIES.len()] };

    let mut progress = ProgressReport::new(run.machine.id, Count::new(step + 1));
    progress.usage = run.spend_until(now)?.map(|spend| spend.usage);
    progress.activity = Some(tool.parse()?);
    runs.report_progress(project, run.key, &progress).await?;

    let log_length = runs.output(project, run.key, u64::MAX).await?.length;
    let mut text = String::new();
    if log_length == 0 {
        text += &format!("{DISCLAIMER}\n");
    }
    if let Some(remark) = remark {
        text += &format!("{remark}\n");
    }
    text += &format!("› {tool} ({}.{}s)\n", step % 3, step % 7);
    runs.report_output(project, run.key, &OutputReport::new(run.machine.id, log_length, text)).await?;
    Ok(())
}
