//! Events for the host.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Actor, BridgeCommand, BudgetStatus, Miss};
use crate::value::{EventId, ProjectId, RunId, Slug, State, SubjectId, TimeZone, Timestamp, WorkRequestId, named_enum};

/// Something that the host may want to act on. It is committed with its cause, and delivered at least once.
///
/// Its serde form is what a webhook receives.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The event's id. It is the same on every delivery, so a host can de-duplicate by it.
    pub id: EventId,
    /// The project in which the event happened.
    pub project: ProjectId,
    /// What happened.
    pub body: EventBody,
}

impl Event {
    /// The event as a webhook receives it.
    pub fn to_json(&self) -> Value {
        // A command has a `projectId` of its own, which a flattened field would write twice.
        let mut keys = json!(self.body);
        keys["id"] = json!(self.id);
        keys["projectId"] = json!(self.project);
        keys
    }

    /// The id of the run, card, budget, job or project that the event is about. Events with one stream are delivered in
    /// order.
    pub(crate) fn stream(&self) -> Uuid {
        match &self.body {
            EventBody::FixOpened { run, .. } | EventBody::RunClosed { run, .. } => run.to_uuid(),
            EventBody::Command(command) => command.run.to_uuid(),
            EventBody::CardHeld { card, .. } | EventBody::CardReleased { card, .. } => card.to_uuid(),
            EventBody::JobMissed(miss) | EventBody::JobRecovered(miss) => {
                Uuid::new_v5(&self.project.to_uuid(), format!("job\0{}", miss.name).as_bytes())
            }
            EventBody::DigestDue { .. } => self.project.to_uuid(),
            EventBody::BudgetWarning(status)
            | EventBody::BudgetExceeded(status)
            | EventBody::BudgetForecast(status) => Uuid::new_v5(&self.project.to_uuid(), status.name.as_bytes()),
        }
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let keys = Value::deserialize(deserializer)?;
        Ok(Self {
            id: EventId::deserialize(&keys["id"]).map_err(D::Error::custom)?,
            project: ProjectId::deserialize(&keys["projectId"]).map_err(D::Error::custom)?,
            body: EventBody::deserialize(&keys).map_err(D::Error::custom)?,
        })
    }
}

/// What happened.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum EventBody {
    /// A report created a `fix` run of a card. The host comments on the card's pull request.
    #[serde(rename = "worker_run.fix_opened")]
    #[non_exhaustive]
    FixOpened {
        /// The new run.
        #[serde(rename = "runId")]
        run: RunId,
        /// The run's card.
        #[serde(rename = "cardId")]
        card: SubjectId,
        /// The run's work request.
        #[serde(rename = "workRequestId")]
        work_request: Option<WorkRequestId>,
    },
    /// A run took a closed state. One run can do so more than once, as when `failed` replaces `timed-out`.
    #[serde(rename = "worker_run.closed")]
    #[non_exhaustive]
    RunClosed {
        /// The run.
        #[serde(rename = "runId")]
        run: RunId,
        /// The state that it took.
        state: State,
        /// The type of the run's subject, such as `card`.
        subject_type: Slug,
        /// The id of the run's subject.
        subject_id: SubjectId,
    },
    /// The agents on a card were paused.
    #[serde(rename = "board.card_held")]
    #[non_exhaustive]
    CardHeld {
        /// The card.
        #[serde(rename = "subject", with = "card_as_subject")]
        card: SubjectId,
        /// Who did it.
        actor: Actor,
    },
    /// The agents on a card may run again.
    #[serde(rename = "board.card_released")]
    #[non_exhaustive]
    CardReleased {
        /// The card.
        #[serde(rename = "subject", with = "card_as_subject")]
        card: SubjectId,
        /// Who did it.
        actor: Actor,
    },
    /// A budget reached 80% of its limit. It comes once in a period.
    #[serde(rename = "budget.warning")]
    BudgetWarning(Box<BudgetStatus>),
    /// A budget reached its limit. It comes once in a period.
    #[serde(rename = "budget.exceeded")]
    BudgetExceeded(Box<BudgetStatus>),
    /// The forecast of a week's or a month's budget passed its limit. It comes once in a period.
    #[serde(rename = "budget.forecast")]
    BudgetForecast(Box<BudgetStatus>),
    /// No run of an [expected job](crate::Jobs) has started in time. It comes once, until the job runs again.
    #[serde(rename = "job.missed")]
    JobMissed(Box<Miss>),
    /// A run of a job has ended this miss. It is a later run, or one that had started in time and was reported late.
    #[serde(rename = "job.recovered")]
    JobRecovered(Box<Miss>),
    /// A week is over, and its [digest](crate::Questions::digest) was [queued](crate::Runs::queue_digest) for a
    /// receiver.
    #[serde(rename = "digest.due")]
    #[non_exhaustive]
    DigestDue {
        /// The first moment after the week.
        week_end: Timestamp,
        /// The zone of the week.
        time_zone: TimeZone,
    },
    /// A command was asked for. A host that can push to its bridges need not wait for their next heartbeat.
    // The command writes its own `type`.
    #[serde(untagged)]
    Command(Box<BridgeCommand>),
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
            Self::BudgetForecast(_) => EventType::BudgetForecast,
            Self::JobMissed(_) => EventType::JobMissed,
            Self::JobRecovered(_) => EventType::JobRecovered,
            Self::DigestDue { .. } => EventType::DigestDue,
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
        /// [`EventBody::BudgetForecast`].
        BudgetForecast = "budget.forecast",
        /// [`EventBody::JobMissed`].
        JobMissed = "job.missed",
        /// [`EventBody::JobRecovered`].
        JobRecovered = "job.recovered",
        /// [`EventBody::DigestDue`].
        DigestDue = "digest.due",
    }
}

/// An [`Event`] as it is stored until the host has taken it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct QueuedEvent {
    #[serde(with = "super::serde_forms::json_text")]
    pub(crate) event: Event,
    pub(crate) raised_at: Timestamp,
    /// How many of its deliveries have failed.
    pub(crate) failures: u32,
    /// When the event can next be delivered. Until then it is leased to someone, or waits for its next try.
    pub(crate) due_at: Timestamp,
}

/// The serde form of a card's id as `{"type": "card", "id": …}`.
mod card_as_subject {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::value::SubjectId;

    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type", rename = "card")]
    struct Card {
        id: SubjectId,
    }

    pub(super) fn serialize<S: Serializer>(card: &SubjectId, serializer: S) -> Result<S::Ok, S::Error> {
        Card { id: *card }.serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SubjectId, D::Error> {
        Ok(Card::deserialize(deserializer)?.id)
    }
}
