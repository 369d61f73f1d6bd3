//! The maintenance tasks that an operator can run, by a command or through `/admin/tasks`.

use loupe_runs::{Error, Result};

use crate::app::App;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    TimeOut,
    CheckJobs,
    Purge,
    ExpireCommands,
    RebuildFacts,
    Reprice,
}

impl Task {
    const ALL: [Self; 6] =
        [Self::TimeOut, Self::CheckJobs, Self::Purge, Self::ExpireCommands, Self::RebuildFacts, Self::Reprice];

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|task| task.name() == name)
    }

    /// The task's name in the path of its route.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::TimeOut => "time-out-worker-runs",
            Self::CheckJobs => "check-jobs",
            Self::Purge => "purge-worker-runs",
            Self::ExpireCommands => "expire-commands",
            Self::RebuildFacts => "rebuild-run-facts",
            Self::Reprice => "reprice",
        }
    }

    /// The words for what [`Self::run`] counts.
    pub(crate) fn count_label(self) -> &'static str {
        match self {
            Self::TimeOut => "runs timed out",
            Self::CheckJobs => "jobs missed",
            Self::Purge => "runs deleted",
            Self::ExpireCommands => "commands expired",
            Self::RebuildFacts => "runs rebuilt",
            Self::Reprice => "runs repriced",
        }
    }

    /// Runs the task, and returns how many things it has changed. A long task tells `progress` that count as it grows.
    pub(crate) async fn run(self, app: &App, progress: impl Fn(u64)) -> Result<u64> {
        let count = match self {
            Self::TimeOut => app.runs.time_out_runs().await?,
            Self::CheckJobs => app.runs.jobs().check().await?,
            Self::Purge => app.runs.purge_expired(progress).await?,
            Self::ExpireCommands => app.runs.expire_commands().await?,
            Self::RebuildFacts => rebuild_facts(app, progress).await?,
            Self::Reprice => reprice(app, progress).await?,
        };
        Ok(count)
    }
}

async fn rebuild_facts(app: &App, progress: impl Fn(u64)) -> Result<u64> {
    let mut total = 0;
    for project in &app.config().projects {
        total += app.runs.upkeep().rebuild_facts(&project.into(), |count| progress(total + count)).await?;
    }
    Ok(total)
}

async fn reprice(app: &App, progress: impl Fn(u64)) -> Result<u64> {
    let mut total = 0;
    for project in &app.config().projects {
        match app.runs.upkeep().reprice(&project.into(), |count| progress(total + count)).await {
            Ok(count) => total += count,
            Err(Error::ProjectDeleted) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(total)
}
