//! The passes that the schedule, the operating routes and the console run.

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
    pub(crate) const ALL: [Self; 6] =
        [Self::TimeOut, Self::CheckJobs, Self::Purge, Self::ExpireCommands, Self::RebuildFacts, Self::Reprice];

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

    /// What its count counts.
    pub(crate) fn counted(self) -> &'static str {
        match self {
            Self::TimeOut => "runs timed out",
            Self::CheckJobs => "jobs missed",
            Self::Purge => "runs deleted",
            Self::ExpireCommands => "commands expired",
            Self::RebuildFacts => "runs rebuilt",
            Self::Reprice => "runs repriced",
        }
    }

    /// Returns its count, and tells `progress` that count as it grows.
    pub(crate) async fn run(self, app: &App, progress: impl Fn(u64)) -> loupe_runs::Result<u64> {
        let count = match self {
            Self::TimeOut => app.runs.time_out_runs().await?,
            Self::CheckJobs => app.runs.jobs().check().await?,
            Self::Purge => app.runs.purge_expired(progress).await?,
            Self::ExpireCommands => app.runs.expire_commands().await?,
            Self::RebuildFacts => {
                let mut done = 0;
                for project in &app.config().projects {
                    done += app.runs.upkeep().rebuild_facts(&project.into(), |more| progress(done + more)).await?;
                }
                done
            }
            Self::Reprice => {
                let mut done = 0;
                for project in &app.config().projects {
                    match app.runs.upkeep().reprice(&project.into(), |more| progress(done + more)).await {
                        Err(loupe_runs::Error::ProjectDeleted) => {}
                        repriced => done += repriced?,
                    }
                }
                done
            }
        };
        Ok(count)
    }
}
