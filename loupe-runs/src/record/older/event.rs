//! The old forms of budgets, and of the events and alerts that wait.

use serde::Deserialize;
use uuid::Uuid;

use super::{
    OldCommand,
    parts::{OldLabels, OldSubject},
};
use crate::{record::*, value::*};

#[derive(Deserialize)]
pub(crate) struct OldBudgets {
    project: ProjectId,
    list: Vec<OldStoredBudget>,
}

#[derive(Deserialize)]
struct OldStoredBudget {
    name: BudgetName,
    budget: OldBudget,
    warned_in: Option<Timestamp>,
    exceeded_in: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(try_from = "OldBudgetKeys")]
struct OldBudget(Budget);

#[derive(Deserialize)]
struct OldBudgetKeys {
    limit: MicroUsd,
    period: BudgetPeriod,
    time_zone: TimeZone,
    #[serde(default)]
    labels: OldLabels,
    action: BudgetAction,
}

impl TryFrom<OldBudgetKeys> for OldBudget {
    type Error = InvalidValue;

    fn try_from(old: OldBudgetKeys) -> Result<Self, InvalidValue> {
        // A host could store a limit that the rule does not allow.
        let mut budget = Budget::new(old.limit.clamp(MicroUsd::new(1), MicroUsd::MAX_STATED), old.period)?;
        budget.time_zone = old.time_zone;
        budget.labels = old.labels.into();
        budget.action = old.action;
        Ok(Self(budget))
    }
}

impl From<OldStoredBudget> for StoredBudget {
    fn from(old: OldStoredBudget) -> Self {
        let raised = RaisedEvents { warned_in: old.warned_in, exceeded_in: old.exceeded_in, forecast_in: None };
        // Events are kept by the value of the label that a budget is `per`. An old one has none, which is the empty
        // text.
        Self { name: old.name, budget: old.budget.0, raised: [(String::new(), raised)].into() }
    }
}

impl From<OldBudgets> for Record {
    fn from(old: OldBudgets) -> Self {
        Budgets { project: old.project, list: old.list.into_iter().map(StoredBudget::from).collect() }.into_record()
    }
}

#[derive(Deserialize)]
pub(crate) struct OldQueuedEvent {
    event: OldEvent,
    failures: u32,
    due_at: Timestamp,
}

impl From<OldQueuedEvent> for Record {
    fn from(OldQueuedEvent { event, failures, due_at }: OldQueuedEvent) -> Self {
        QueuedEvent { raised_at: event.raised_at, event: event.into(), failures, due_at }.into_record()
    }
}

#[derive(Deserialize)]
pub(crate) struct OldQueuedAlert {
    receiver: Uuid,
    event: OldEvent,
    leased_until: Timestamp,
}

impl From<OldQueuedAlert> for Record {
    fn from(OldQueuedAlert { receiver, event, leased_until }: OldQueuedAlert) -> Self {
        QueuedAlert { receiver, raised_at: event.raised_at, event: event.into(), leased_until, is_of_cost: false }
            .into_record()
    }
}

#[derive(Deserialize)]
struct OldEvent {
    id: EventId,
    project: ProjectId,
    raised_at: Timestamp,
    body: OldEventBody,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldEventBody {
    FixOpened { run: RunId, card: SubjectId, work_request: Option<WorkRequestId> },
    RunClosed { run: RunId, state: State, subject: OldSubject },
    Command(Box<OldCommand>),
    CardHeld { card: SubjectId, actor: Actor },
    CardReleased { card: SubjectId, actor: Actor },
    BudgetWarning(OldBudgetStatus),
    BudgetExceeded(OldBudgetStatus),
}

impl From<OldEvent> for Event {
    fn from(old: OldEvent) -> Self {
        let body = match old.body {
            OldEventBody::FixOpened { run, card, work_request } => EventBody::FixOpened { run, card, work_request },
            OldEventBody::RunClosed { run, state, subject: OldSubject(subject) } => {
                EventBody::RunClosed { run, state, subject_type: subject.kind().clone(), subject_id: subject.id() }
            }
            OldEventBody::Command(command) => EventBody::Command(Box::new(Command::from(*command).into())),
            OldEventBody::CardHeld { card, actor } => EventBody::CardHeld { card, actor },
            OldEventBody::CardReleased { card, actor } => EventBody::CardReleased { card, actor },
            OldEventBody::BudgetWarning(status) => EventBody::BudgetWarning(Box::new(status.into())),
            OldEventBody::BudgetExceeded(status) => EventBody::BudgetExceeded(Box::new(status.into())),
        };
        Self { id: old.id, project: old.project, body }
    }
}

#[derive(Deserialize)]
struct OldBudgetStatus {
    name: BudgetName,
    budget: OldBudget,
    period_start: Timestamp,
    period_end: Timestamp,
    spent: MicroUsd,
    unknown_runs: u64,
    unpriced_runs: u64,
}

impl From<OldBudgetStatus> for BudgetStatus {
    fn from(old: OldBudgetStatus) -> Self {
        let figures = BudgetValue {
            unknown_runs: old.unknown_runs,
            unpriced_runs: old.unpriced_runs,
            ..BudgetValue::new(None, old.spent, &old.budget.0)
        };
        Self::new(old.name, old.budget.0, old.period_start..old.period_end, figures)
    }
}
