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

#[derive(Clone, Copy)]
enum Class {
    Open {
        rank: u8,
    },
    /// The bridge says how the process ended.
    Outcome,
    /// The bridge closed the run, with no outcome.
    ClosedByBridge,
    /// The server has heard nothing, and the bridge may still hold the run.
    Guessed,
    /// The bridge does not hold the run, and may yet say how it ended.
    Gone,
    ClosedByServer,
}

impl State {
    /// The states of a run that is still under way, by rank.
    pub const OPEN: &'static [Self] = &[Self::Queued, Self::Resumed, Self::Preparing, Self::Running, Self::Stopping];

    const CLOSED_RANK: u8 = 5;

    /// All that the rules know of a state: how it comes about, and whether it needs a person.
    const fn meaning(self) -> (Class, bool) {
        use Class::*;
        match self {
            Self::Queued => (Open { rank: 0 }, false),
            Self::Resumed => (Open { rank: 1 }, false),
            Self::Preparing => (Open { rank: 2 }, false),
            Self::Running => (Open { rank: 3 }, false),
            Self::Stopping => (Open { rank: 4 }, false),
            Self::Succeeded => (Outcome, false),
            Self::NoResult => (Outcome, true),
            Self::Unfinished => (Outcome, false),
            Self::Blocked => (Outcome, true),
            Self::WaitingOnForge => (Outcome, false),
            Self::GaveUp => (Outcome, true),
            Self::Failed => (Outcome, true),
            Self::NotStarted => (Outcome, true),
            Self::Stopped => (ClosedByBridge, false),
            Self::Replaced => (ClosedByBridge, false),
            Self::Skipped => (ClosedByBridge, false),
            Self::WaitingForPerson => (ClosedByBridge, false),
            Self::Dropped => (ClosedByBridge, false),
            Self::TimedOut => (Guessed, true),
            Self::Lost => (Gone, true),
            Self::Closed => (ClosedByServer, false),
        }
    }

    /// Whether the run is still under way.
    pub const fn is_open(self) -> bool {
        matches!(self.meaning().0, Class::Open { .. })
    }

    /// Whether this state closes the run. `timed-out` and `lost` do.
    pub const fn is_closed(self) -> bool {
        !self.is_open()
    }

    /// Whether this is one of the eight states that tell how the process ended, and so carry an
    /// [`Outcome`](crate::record::Outcome).
    pub const fn is_outcome(self) -> bool {
        matches!(self.meaning().0, Class::Outcome)
    }

    /// Whether a report of this state says how the run ended: with its time, and maybe an output and a usage.
    pub(crate) const fn has_ending(self) -> bool {
        self.is_outcome() || matches!(self, Self::Stopped)
    }

    /// Whether a bridge may report this state. The server sets the others.
    pub(crate) const fn is_set_by_bridge(self) -> bool {
        matches!(self.meaning().0, Class::Open { .. } | Class::Outcome | Class::ClosedByBridge)
    }

    /// Whether a run that ended so needs a person, until a later run of its subject takes over.
    pub const fn needs_attention(self) -> bool {
        self.meaning().1
    }

    /// Whether the bridge may still hold the run. A stored index depends on this.
    pub(crate) const fn may_be_held(self) -> bool {
        matches!(self.meaning().0, Class::Open { .. } | Class::Guessed)
    }

    /// Whether no report can move the run any more.
    pub(crate) const fn is_final(self) -> bool {
        matches!(self.meaning().0, Class::Outcome | Class::ClosedByBridge | Class::ClosedByServer)
    }

    /// A run moves only towards a higher rank.
    pub(crate) const fn rank(self) -> u8 {
        if let Class::Open { rank } = self.meaning().0 { rank } else { Self::CLOSED_RANK }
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
