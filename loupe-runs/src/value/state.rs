//! The states of a run, and how they rank.

use super::named_enum;

named_enum! {
    /// Where a run stands. The first five are open; every other state closes the run.
    pub enum State {
        /// The run waits for a worker slot or for its card.
        Queued = "queued",
        /// The ask that the session waited on closed, and the bridge resumes it.
        Resumed = "resumed",
        /// The `before` command runs; the worker has not started.
        Preparing = "preparing",
        /// The process runs.
        Running = "running",
        /// A person asked for a stop, and the process is still ending.
        Stopping = "stopping",
        /// The worker exited with 0 and finished its work.
        Succeeded = "succeeded",
        /// The worker exited with 0 but gave no structured result.
        NoResult = "no-result",
        /// The worker exited with 0, and says that work remains.
        Unfinished = "unfinished",
        /// The worker exited with 0, and cannot go on without a person.
        Blocked = "blocked",
        /// The worker exited with 0, and its work waits on the forge, such as for a pull request's checks.
        WaitingOnForge = "waiting-on-forge",
        /// The run did not finish, and the bridge has used every resume that the rule allows.
        GaveUp = "gave-up",
        /// The worker exited with another code than 0.
        Failed = "failed",
        /// The process never started.
        NotStarted = "not-started",
        /// A person stopped the run.
        Stopped = "stopped",
        /// A newer event took the run's place in the queue.
        Replaced = "replaced",
        /// The session had read every answer already, so it was not resumed.
        Skipped = "skipped",
        /// The rule's cap on chained runs stopped the run.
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

/// All that the rules know of a state.
struct Meaning {
    class: Class,
    needs_attention: bool,
}

/// How a state comes about.
#[derive(Clone, Copy)]
enum Class {
    /// The run is under way. It moves only towards a higher rank.
    Open { rank: u8 },
    /// The bridge has said how the process ended.
    Outcome,
    /// The bridge has closed the run, with no outcome.
    ClosedByBridge,
    /// The server has heard nothing, and the bridge may still hold the run.
    Guessed,
    /// The bridge does not hold the run, and may yet say how it ended.
    Gone,
    /// The server has closed the run for good.
    ClosedByServer,
}

impl State {
    /// The states of a run that is still under way, by rank.
    pub const OPEN: &'static [Self] = &[Self::Queued, Self::Resumed, Self::Preparing, Self::Running, Self::Stopping];

    const CLOSED_RANK: u8 = 5;

    /// The table of all states, from which the other methods answer.
    const fn meaning(self) -> Meaning {
        use Class::*;
        match self {
            Self::Queued => Meaning { class: Open { rank: 0 }, needs_attention: false },
            Self::Resumed => Meaning { class: Open { rank: 1 }, needs_attention: false },
            Self::Preparing => Meaning { class: Open { rank: 2 }, needs_attention: false },
            Self::Running => Meaning { class: Open { rank: 3 }, needs_attention: false },
            Self::Stopping => Meaning { class: Open { rank: 4 }, needs_attention: false },
            Self::Succeeded => Meaning { class: Outcome, needs_attention: false },
            Self::NoResult => Meaning { class: Outcome, needs_attention: true },
            Self::Unfinished => Meaning { class: Outcome, needs_attention: false },
            Self::Blocked => Meaning { class: Outcome, needs_attention: true },
            Self::WaitingOnForge => Meaning { class: Outcome, needs_attention: false },
            Self::GaveUp => Meaning { class: Outcome, needs_attention: true },
            Self::Failed => Meaning { class: Outcome, needs_attention: true },
            Self::NotStarted => Meaning { class: Outcome, needs_attention: true },
            Self::Stopped => Meaning { class: ClosedByBridge, needs_attention: false },
            Self::Replaced => Meaning { class: ClosedByBridge, needs_attention: false },
            Self::Skipped => Meaning { class: ClosedByBridge, needs_attention: false },
            Self::WaitingForPerson => Meaning { class: ClosedByBridge, needs_attention: false },
            Self::Dropped => Meaning { class: ClosedByBridge, needs_attention: false },
            Self::TimedOut => Meaning { class: Guessed, needs_attention: true },
            Self::Lost => Meaning { class: Gone, needs_attention: true },
            Self::Closed => Meaning { class: ClosedByServer, needs_attention: false },
        }
    }

    /// Whether the run is still under way.
    pub const fn is_open(self) -> bool {
        matches!(self.meaning().class, Class::Open { .. })
    }

    /// Whether this state closes the run. `timed-out` and `lost` do.
    pub const fn is_closed(self) -> bool {
        !self.is_open()
    }

    /// Whether this is one of the eight states that tell how the process ended, and so carry an
    /// [`Outcome`](crate::record::Outcome).
    pub const fn is_outcome(self) -> bool {
        matches!(self.meaning().class, Class::Outcome)
    }

    /// Whether a report of this state says how the run ended: with its time, and maybe an output and a usage.
    pub(crate) const fn has_ending(self) -> bool {
        self.is_outcome() || matches!(self, Self::Stopped)
    }

    /// Whether a bridge may report this state. The server sets the others.
    pub(crate) const fn is_set_by_bridge(self) -> bool {
        matches!(self.meaning().class, Class::Open { .. } | Class::Outcome | Class::ClosedByBridge)
    }

    /// Whether a run that ended in this state needs a person, until a later run of its subject takes over.
    pub const fn needs_attention(self) -> bool {
        self.meaning().needs_attention
    }

    /// Whether the bridge may still hold the run. A stored index depends on this.
    pub(crate) const fn may_be_on_bridge(self) -> bool {
        matches!(self.meaning().class, Class::Open { .. } | Class::Guessed)
    }

    /// Whether no report can move the run any more.
    pub(crate) const fn is_final(self) -> bool {
        matches!(self.meaning().class, Class::Outcome | Class::ClosedByBridge | Class::ClosedByServer)
    }

    /// The state's rank. A run moves only towards a higher one, and every closed state ranks above the open ones.
    pub(crate) const fn rank(self) -> u8 {
        match self.meaning().class {
            Class::Open { rank } => rank,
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
