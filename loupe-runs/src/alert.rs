//! Alerts: what a person should hear of.

use crate::{
    insight::Digest,
    record::{BudgetStatus, Miss, Run},
    value::{MicroUsd, ProjectId},
};

/// Something that a person should hear of. See [`Runs::deliver_alerts`](crate::Runs::deliver_alerts).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Alert {
    /// A run has come to need attention. The run is as it stands when the alert is delivered.
    Run(Box<Run>),
    /// A project's budget reached 80% of its limit.
    BudgetWarning(ProjectId, BudgetStatus),
    /// A project's budget reached its limit.
    BudgetExceeded(ProjectId, BudgetStatus),
    /// A project's budget is forecast to pass its limit, and has not reached it yet.
    BudgetForecast(ProjectId, BudgetStatus),
    /// No run of a project's job has started in time.
    JobMissed(ProjectId, Miss),
    /// A run of a missed job has ended the miss.
    JobRecovered(ProjectId, Miss),
    /// A run has cost over three times the median of its job's last ten, and at least a dollar more. The amount is that
    /// median.
    DearRun(Box<Run>, MicroUsd),
    /// As `DearRun`, for the run of a plain command, which has no cost of its own, but has started an agent.
    DearCommand {
        /// The command's run.
        run: Box<Run>,
        /// What the prompts of its agent have cost.
        cost: MicroUsd,
        /// The median of its job's last ten.
        usual: MicroUsd,
    },
    /// A project's last week, for a receiver that has [asked for it](crate::Runs::queue_digest).
    Digest(ProjectId, Box<Digest>),
}

impl Alert {
    /// The project in which it happened.
    pub fn project(&self) -> ProjectId {
        match self {
            Self::Run(run) | Self::DearRun(run, _) | Self::DearCommand { run, .. } => run.project,
            Self::BudgetWarning(project, _)
            | Self::BudgetExceeded(project, _)
            | Self::BudgetForecast(project, _)
            | Self::JobMissed(project, _)
            | Self::JobRecovered(project, _)
            | Self::Digest(project, _) => *project,
        }
    }
}
