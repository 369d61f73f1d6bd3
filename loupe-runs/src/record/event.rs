//! Events for the host.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Actor, BudgetStatus, Command};
use crate::value::{EventId, ProjectId, RunId, State, Subject, SubjectId, Timestamp, WorkRequestId, named_enum};

/// Something that the host may want to act on. It is committed with its cause, and delivered at least once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The same on every delivery: de-duplicate by it.
    pub id: EventId,
    /// The project in which it happened.
    pub project: ProjectId,
    /// When it happened, on the server's clock.
    pub raised_at: Timestamp,
    /// What happened.
    pub body: EventBody,
}

/// What happened.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventBody {
    /// A report created a `fix` run of a card. The host comments on the card's pull request.
    #[non_exhaustive]
    FixOpened {
        /// The new run.
        run: RunId,
        /// Its card.
        card: SubjectId,
        /// Its work request.
        work_request: Option<WorkRequestId>,
    },
    /// A run took a closed state. One run can do so more than once, as when `failed` replaces `timed-out`.
    #[non_exhaustive]
    RunClosed {
        /// The run.
        run: RunId,
        /// The state that it took.
        state: State,
        /// Its subject.
        subject: Subject,
    },
    /// A command was asked for. A host that can push to its bridges need not wait for their next heartbeat.
    Command(Box<Command>),
    /// The agents on a card were paused.
    #[non_exhaustive]
    CardHeld {
        /// The card.
        card: SubjectId,
        /// Who did it.
        actor: Actor,
    },
    /// The agents on a card may run again.
    #[non_exhaustive]
    CardReleased {
        /// The card.
        card: SubjectId,
        /// Who did it.
        actor: Actor,
    },
    /// A budget reached 80% of its limit. It comes once in a period.
    BudgetWarning(Box<BudgetStatus>),
    /// A budget reached its limit. It comes once in a period.
    BudgetExceeded(Box<BudgetStatus>),
}

impl EventBody {
    /// The event's type.
    pub fn event_type(&self) -> EventType {
        match self {
            Self::FixOpened { .. } => EventType::FixOpened,
            Self::RunClosed { .. } => EventType::RunClosed,
            Self::Command(_) => EventType::Command,
            Self::CardHeld { .. } => EventType::CardHeld,
            Self::CardReleased { .. } => EventType::CardReleased,
            Self::BudgetWarning(_) => EventType::BudgetWarning,
            Self::BudgetExceeded(_) => EventType::BudgetExceeded,
        }
    }

    /// The run, the card or the budget whose events are delivered in order.
    pub(crate) fn stream(&self) -> Uuid {
        match self {
            Self::FixOpened { run, .. } | Self::RunClosed { run, .. } => run.to_uuid(),
            Self::Command(command) => command.run.to_uuid(),
            Self::CardHeld { card, .. } | Self::CardReleased { card, .. } => card.to_uuid(),
            Self::BudgetWarning(status) | Self::BudgetExceeded(status) => {
                Uuid::new_v5(&status.project.to_uuid(), status.name.as_bytes())
            }
        }
    }
}

named_enum! {
    /// The types of event that a host can ask for.
    pub enum EventType {
        /// [`EventBody::FixOpened`].
        FixOpened = "worker_run.fix_opened",
        /// [`EventBody::RunClosed`].
        RunClosed = "worker_run.closed",
        /// [`EventBody::Command`].
        Command = "bridge.command",
        /// [`EventBody::CardHeld`].
        CardHeld = "board.card_held",
        /// [`EventBody::CardReleased`].
        CardReleased = "board.card_released",
        /// [`EventBody::BudgetWarning`].
        BudgetWarning = "budget.warning",
        /// [`EventBody::BudgetExceeded`].
        BudgetExceeded = "budget.exceeded",
    }
}

/// An [`Event`] as it is stored until the host has taken it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct QueuedEvent {
    pub(crate) event: Event,
    pub(crate) failures: u32,
    /// Until then it is leased to someone, or waits for its next try.
    pub(crate) due_at: Timestamp,
}
