//! Why a call of the service did not succeed.

use crate::store::StoreError;

/// The result of a call of [`Runs`](crate::Runs).
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call of [`Runs`](crate::Runs) did not succeed. After any but [`Error::Store`], nothing was written.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The project, or the account that owned it, was deleted.
    #[error("the project was deleted")]
    ProjectDeleted,
    /// The account was deleted.
    #[error("the account was deleted")]
    AccountDeleted,
    /// The project has no such run that the caller may reach, or two of its runs share the key.
    #[error("the project has no such run")]
    RunNotFound,
    /// The role of the project's [caller](crate::Project::caller) does not allow the call.
    #[error("the caller's role in the project does not allow this")]
    Forbidden,
    /// The bridge was given no such command.
    #[error("the bridge has no such command")]
    CommandNotFound,
    /// The project has no budget of that name.
    #[error("the project has no such budget")]
    BudgetNotFound,
    /// The project expects no job of that name.
    #[error("the project expects no such job")]
    JobNotFound,
    /// The caller may read no session of the project whose id is, or begins with, the given text.
    #[error("the project has no such session")]
    SessionNotFound,
    /// The ids of several sessions begin with the given text.
    #[error("the ids of several sessions begin so")]
    AmbiguousSession,
    /// The table of prices has no rates for the model that tokens were to be priced as.
    #[error("the model has no known price")]
    UnpricedModel,
    /// The bridge does not follow the project.
    #[error("the bridge does not follow the project")]
    BridgeNotInProject,
    /// A session's usage names another number of processes than the session has.
    #[error("the session has another number of processes")]
    ProcessCountMismatch,
    /// Two processes of a session started in the same second, so their usage cannot be told apart.
    #[error("two processes of the session started in the same second")]
    AmbiguousStartOrder,
    /// A control or a report does not apply.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The store failed. Each commit of the call was applied whole or not at all. Repeating the call finishes it.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why a control or a report does not apply. The message is written for the person who used it, and the serde form
/// is a stable code, such as `card-held`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Refusal {
    /// The run names no bridge.
    #[error("No bridge runs this session")]
    NoBridge,
    /// The owner's account has had no heartbeat from the bridge.
    #[error("The bridge of this run is no longer connected to your account, or has never sent a heartbeat")]
    BridgeNotConnected,
    /// A stop, resume or rerun waits on the run already.
    #[error("This run already has a command that waits for its bridge")]
    CommandWaits,
    /// The run is interactive.
    #[error("You cannot control an interactive session from here")]
    Interactive,
    /// The run has no session.
    #[error("This run has no session to resume")]
    NoSession,
    /// The run's state allows no resume.
    #[error("Only an ended run can resume, and only one that began its work and did not finish it")]
    CannotResume,
    /// A later run continues this one.
    #[error("This run has been resumed already, and a later run continues it")]
    AlreadyResumed,
    /// The run's card is held.
    #[error("The agents on this card are paused")]
    CardHeld,
    /// The run's state allows no stop.
    #[error("Only a queued or running run can stop")]
    CannotStop,
    /// The run is not a command run.
    #[error("Only a command run can run again")]
    NotACommandRun,
    /// The run's state allows no rerun.
    #[error("Only a failed, timed-out or lost command run can run again")]
    CannotRerun,
    /// The bridge lacks the capability for this command.
    #[error("Update the bridge to control its runs: it does not say that it takes this command")]
    BridgeCannotControl,
    /// The bridge lives only as long as its run, so nothing is left to start another.
    #[error("A wrapper lives only as long as its run. Start the command again on its machine")]
    BridgeIsGoneWithRun,
    /// There is nothing to cancel.
    #[error("This run has no command that waits")]
    NothingWaits,
    /// The bridge lacks the capability to pause.
    #[error("Update the bridge to pause it")]
    BridgeCannotPause,
    /// The run's state never needs attention.
    #[error("This run needs no attention")]
    CannotDismiss,
    /// The run is open.
    #[error("Only an ended run can be deleted")]
    CannotDelete,
    /// The project has as many budgets as it can.
    #[error("A project has at most 100 budgets")]
    TooManyBudgets,
    /// The project expects as many jobs as it can.
    #[error("A project expects at most 10,000 jobs")]
    TooManyJobs,
    /// A report that was built in Rust has a usage, which the run would drop.
    #[error("The run was first reported as a command run, which has no usage")]
    CommandRunHasNoUsage,
}
