//! The states of a run, and how they rank.

use super::named_enum;

named_enum! {
    /// Where a run stands. The first five are open; every other state closes the run.
    pub enum State {
        /// Waits for a worker slot or for its card.
        Queued = "queued",
        /// The ask that the session waited on closed, and the bridge resumes it.
        Resumed = "resumed",
        /// The `before` command runs; the worker has not started.
        Preparing = "preparing",
        /// The process runs.
        Running = "running",
        /// A person asked for a stop, and the process is still ending.
        Stopping = "stopping",
        /// Exited with 0 and finished its work.
        Succeeded = "succeeded",
        /// Exited with 0 but gave no structured result.
        NoResult = "no-result",
        /// Exited with 0, and says that work remains.
        Unfinished = "unfinished",
        /// Exited with 0, and cannot go on without a person.
        Blocked = "blocked",
        /// Exited with 0, and its work waits on the forge, such as for a pull request's checks.
        WaitingOnForge = "waiting-on-forge",
        /// Did not finish, and the bridge has used every resume that the rule allows.
        GaveUp = "gave-up",
        /// Exited with another code than 0.
        Failed = "failed",
        /// The process never started.
        NotStarted = "not-started",
        /// A person stopped it.
        Stopped = "stopped",
        /// A newer event took its place in the queue.
        Replaced = "replaced",
        /// The session had read every answer already, so it was not resumed.
        Skipped = "skipped",
        /// The rule's cap on chained runs stopped it.
        WaitingForPerson = "waiting-for-person",
        /// The bridge stopped, or the rule went away, while the run waited.
        Dropped = "dropped",
        /// The bridge went quiet while the run was open. A guess, which the bridge can correct.
        TimedOut = "timed-out",
        /// The bridge came back without the run. A fact, which only a closing report replaces.
        Lost = "lost",
        /// An interactive run ended.
        Closed = "closed",
    }
}

impl State {
    /// The states of a run that is still under way, by rank.
    pub const OPEN: &'static [Self] = &[Self::Queued, Self::Resumed, Self::Preparing, Self::Running, Self::Stopping];

    const CLOSED_RANK: u8 = 5;

    /// Whether the run is still under way.
    pub const fn is_open(self) -> bool {
        self.rank() < Self::CLOSED_RANK
    }

    /// Whether this state closes the run. `timed-out` and `lost` do.
    pub const fn is_closed(self) -> bool {
        !self.is_open()
    }

    /// Whether this is one of the eight states that tell how the process ended, and so carry an
    /// [`Outcome`](crate::record::Outcome).
    pub const fn is_outcome(self) -> bool {
        use State::*;
        matches!(self, Succeeded | NoResult | Unfinished | Blocked | WaitingOnForge | GaveUp | Failed | NotStarted)
    }

    /// Whether a bridge may report this state. The server sets the others.
    pub const fn is_set_by_bridge(self) -> bool {
        !matches!(self, Self::TimedOut | Self::Lost | Self::Closed)
    }

    /// Whether a run that ended so needs a person, until a later run of its subject takes over.
    pub const fn needs_attention(self) -> bool {
        use State::*;
        matches!(self, Failed | NoResult | Blocked | GaveUp | NotStarted | TimedOut | Lost)
    }

    /// Whether the bridge may still hold the run. A stored index depends on this.
    pub(crate) const fn may_be_held(self) -> bool {
        self.is_open() || matches!(self, Self::TimedOut)
    }

    /// Whether no report can move the run any more.
    pub(crate) const fn is_final(self) -> bool {
        !self.may_be_held() && !matches!(self, Self::Lost)
    }

    /// A run moves only towards a higher rank.
    pub(crate) const fn rank(self) -> u8 {
        match self {
            Self::Queued => 0,
            Self::Resumed => 1,
            Self::Preparing => 2,
            Self::Running => 3,
            Self::Stopping => 4,
            _ => Self::CLOSED_RANK,
        }
    }

    /// The name under which stores index the state. The open states share one, so that a single scan sees every open
    /// run while they move on.
    pub(crate) const fn phase(self) -> &'static str {
        if self.is_open() { "open" } else { self.as_str() }
    }
}

named_enum! {
    /// What kind of process a run is.
    #[derive(Default)]
    pub enum RunKind {
        /// An agent that a bridge started.
        #[default]
        Worker = "worker",
        /// A plain command: it has no session, result or usage.
        Command = "command",
        /// A session that a person drives. No bridge holds it, so it is never timed out or lost.
        Interactive = "interactive",
    }
}
