//! The keys of records, with a constructor for each kind of record.

use std::fmt;

use uuid::Uuid;

use super::{Table, Value};
use crate::{
    Person,
    record::{Identity, Mark, Owner},
    value::{
        AccountId, BridgeId, CallSeq, CommandId, EventId, ExperimentName, ProjectId, RunId, SessionId, SubjectId,
        Timestamp,
    },
};

// The values of `Column::SCOPE` for the records of which a store has only one.
pub(super) const FLAGS_SCOPE: &str = "instance";
pub(super) const NAME_SCOPE: &str = "name";
pub(super) const UPTIME_SCOPE: &str = "uptime";
pub(super) const MIGRATION_SCOPE: &str = "migration";

/// The scope of a record of which a project has only one. Its key needs this second column, since the prefix of a scan
/// must leave a column over.
pub(super) const PROJECT_SCOPE: &str = "project";

/// Names one record: its table, and a value for each column of the [table's key](Table::key).
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    table: Table,
    values: Vec<Value>,
}

impl Key {
    /// The key that has these values in the columns of [`Table::key`].
    pub fn new(table: Table, values: impl Into<Vec<Value>>) -> Self {
        Self { table, values: values.into() }
    }

    /// The record's table.
    pub fn table(&self) -> Table {
        self.table
    }

    /// The values of the key's columns.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The key of a record that is there only while a [`copy`](super::copy) into the store is unfinished. The service
    /// refuses to use a store that holds it. A store may look for it too, in order to report that as it opens.
    pub fn unfinished_copy() -> Self {
        Self::mark(Mark::Copying)
    }

    pub(crate) fn mark(mark: Mark) -> Self {
        Self::new(Table::MARKS, [mark.name().into()])
    }

    pub(crate) fn migration() -> Self {
        Self::new(Table::MARKS, [MIGRATION_SCOPE.into()])
    }

    pub(crate) fn store_name() -> Self {
        Self::new(Table::MARKS, [NAME_SCOPE.into()])
    }

    pub(crate) fn audit_row(project: ProjectId, id: EventId) -> Self {
        Self::new(Table::AUDIT, [project.into(), id.into()])
    }

    pub(crate) fn budgets(project: ProjectId) -> Self {
        Self::new(Table::BUDGETS, [project.into(), PROJECT_SCOPE.into()])
    }

    pub(crate) fn job(project: ProjectId, name: &str) -> Self {
        Self::new(Table::JOBS, [project.into(), name.into()])
    }

    pub(crate) fn job_count(project: ProjectId) -> Self {
        Self::new(Table::JOB_COUNTS, [project.into(), PROJECT_SCOPE.into()])
    }

    pub(crate) fn uptime() -> Self {
        Self::new(Table::MARKS, [UPTIME_SCOPE.into()])
    }

    pub(crate) fn alert(project: ProjectId, id: EventId) -> Self {
        Self::new(Table::ALERTS, [project.into(), id.into()])
    }

    pub(crate) fn last_digest(project: ProjectId, receiver: Uuid) -> Self {
        Self::new(Table::DIGESTS, [project.into(), receiver.into()])
    }

    pub(crate) fn output_head(run: Identity) -> Self {
        Self::by_identity(Table::OUTPUT_HEADS, run)
    }

    pub(crate) fn run(run: Identity) -> Self {
        Self::by_identity(Table::RUNS, run)
    }

    pub(crate) fn swept_key(run: Identity) -> Self {
        Self::by_identity(Table::SWEPT_KEYS, run)
    }

    pub(crate) fn progress(run: Identity) -> Self {
        Self::by_identity(Table::PROGRESS, run)
    }

    fn by_identity(table: Table, Identity { project, key, bridge }: Identity) -> Self {
        Self::new(table, [project.into(), key.into(), bridge.into()])
    }

    pub(crate) fn facts(run: RunId) -> Self {
        Self::new(Table::FACTS, [run.into()])
    }

    pub(crate) fn unfolded(project: ProjectId, run: RunId) -> Self {
        Self::new(Table::UNFOLDED, [project.into(), run.into()])
    }

    pub(crate) fn view_chunk(project: ProjectId, segment: Uuid, number: i64) -> Self {
        Self::new(Table::VIEW, [project.into(), segment.into(), number.into()])
    }

    pub(crate) fn tool_call(project: ProjectId, run: RunId, seq: CallSeq) -> Self {
        Self::new(Table::TOOL_CALLS, [project.into(), run.into(), seq.into()])
    }

    pub(crate) fn request_chunk(project: ProjectId, run: RunId, number: u32) -> Self {
        Self::new(Table::REQUESTS, [project.into(), run.into(), i64::from(number).into()])
    }

    pub(crate) fn session_log(project: ProjectId, session: SessionId) -> Self {
        Self::new(Table::SESSION_LOGS, [project.into(), session.into()])
    }

    pub(crate) fn bridge(person: &Person, bridge: BridgeId) -> Self {
        Self::new(Table::BRIDGES, [person.account.into(), person.stored_id_of(bridge).into()])
    }

    pub(crate) fn sample(person: &Person, bridge: BridgeId, sampled_at: Timestamp) -> Self {
        Self::new(Table::SAMPLES, [person.account.into(), person.stored_id_of(bridge).into(), sampled_at.into()])
    }

    pub(crate) fn pin(project: ProjectId, experiment: &ExperimentName, card: SubjectId) -> Self {
        Self::new(Table::PINS, [project.into(), experiment.into(), card.into()])
    }

    pub(crate) fn experiment(project: ProjectId, name: &ExperimentName) -> Self {
        Self::new(Table::EXPERIMENTS, [project.into(), name.into()])
    }

    pub(crate) fn command(account: AccountId, bridge: BridgeId, id: CommandId) -> Self {
        Self::new(Table::COMMANDS, [account.into(), bridge.into(), id.into()])
    }

    pub(crate) fn hold(project: ProjectId, card: SubjectId) -> Self {
        Self::new(Table::HOLDS, [project.into(), card.into()])
    }

    pub(crate) fn event(project: ProjectId, id: EventId) -> Self {
        Self::new(Table::EVENTS, [project.into(), id.into()])
    }

    pub(crate) fn flags() -> Self {
        Self::new(Table::FLAGS, [FLAGS_SCOPE.into()])
    }

    pub(crate) fn tombstone(of: Owner) -> Self {
        Self::new(Table::TOMBSTONES, owner_values(of))
    }
}

/// Writes the key as `table(value, …)`.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<_> = self.values.iter().map(text_of).collect();
        write!(f, "{}({})", self.table.name(), values.join(", "))
    }
}

/// The scope and the id in the key of the tombstone of `owner`.
pub(super) fn owner_values(owner: Owner) -> [Value; 2] {
    match owner {
        Owner::Project(id) => ["project".into(), id.into()],
        Owner::Account(id) => ["account".into(), id.into()],
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Uuid(uuid) => uuid.to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Time(time) => time.to_string(),
        Value::Text(text) => format!("{text:?}"),
    }
}
