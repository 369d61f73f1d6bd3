//! The value that each kind of record has in each column.

use super::{
    Column, Index, Key, Table, Value,
    key::{FLAGS_SCOPE, MIGRATION_SCOPE, NAME_SCOPE, PROJECT_SCOPE, UPTIME_SCOPE, owner_values},
};
use crate::{
    record::{Command, CommandState, Facts, Identity, Kind, Record, Run, Unmigrated},
    value::{BridgeId, Timestamp},
};

impl Record {
    /// The table that holds records of this kind.
    pub fn table(&self) -> Table {
        match self.0 {
            Kind::Run(_) | Kind::Unmigrated(_) => Table::RUNS,
            Kind::Facts(_) => Table::FACTS,
            Kind::SweptKey(_) => Table::SWEPT_KEYS,
            Kind::Progress(_) => Table::PROGRESS,
            Kind::OutputHead(_) => Table::OUTPUT_HEADS,
            Kind::OutputPiece(_) => Table::OUTPUT,
            Kind::Budgets(_) => Table::BUDGETS,
            Kind::QueuedAlert(_) => Table::ALERTS,
            Kind::LastDigest(_) => Table::DIGESTS,
            Kind::ExpectedJob(_) => Table::JOBS,
            Kind::JobCount(_) => Table::JOB_COUNTS,
            Kind::RunToolCall(_) => Table::TOOL_CALLS,
            Kind::RequestChunk(_) => Table::REQUESTS,
            Kind::SessionLog(_) => Table::SESSION_LOGS,
            Kind::Bridge(_) => Table::BRIDGES,
            Kind::BridgeSample(_) => Table::SAMPLES,
            Kind::Pin(_) => Table::PINS,
            Kind::Experiment(_) => Table::EXPERIMENTS,
            Kind::Command(_) => Table::COMMANDS,
            Kind::Hold(_) => Table::HOLDS,
            Kind::QueuedEvent(_) => Table::EVENTS,
            Kind::Flags(_) => Table::FLAGS,
            Kind::Tombstone(_) => Table::TOMBSTONES,
            Kind::Unfolded(_) => Table::UNFOLDED,
            Kind::ViewChunk(_) => Table::VIEW,
            Kind::AuditRow(_) => Table::AUDIT,
            Kind::Mark(_) | Kind::Migration(_) | Kind::StoreName(_) | Kind::Uptime(_) => Table::MARKS,
        }
    }

    /// The key under which it is stored.
    pub fn key(&self) -> Key {
        let table = self.table();
        let values: Vec<_> = table.key().columns().iter().filter_map(|&column| self.value(column)).collect();
        Key::new(table, values)
    }

    /// Its place in `index`, given its sequence: a value for each column. `None` where it is not in that index.
    pub fn position(&self, index: Index, sequence: i64) -> Option<Vec<Value>> {
        if index.table() != self.table() {
            return None;
        }
        let value = |&column| if column == Column::SEQUENCE { Some(sequence.into()) } else { self.value(column) };
        index.columns().iter().map(value).collect()
    }

    /// Its value in one of its [table's columns](super::Table::columns), if it has one.
    pub fn value(&self, column: Column) -> Option<Value> {
        Some(match (&self.0, column) {
            (Kind::Run(run), _) => of_run(run, column)?,
            (Kind::Unmigrated(old), _) => of_unmigrated(old, column)?,
            (Kind::Facts(facts), _) => of_facts(facts, column)?,
            (Kind::Command(command), _) => of_command(command, column)?,
            (Kind::SweptKey(swept), _) => of_identity(swept.of, column)?,
            (Kind::Progress(progress), _) => of_identity(progress.of, column)?,
            (Kind::OutputHead(head), _) => of_identity(head.of, column)?,
            (Kind::OutputPiece(piece), Column::SEQ) => i64::from(piece.end).into(),
            (Kind::OutputPiece(piece), _) => of_identity(piece.of, column)?,
            (Kind::Budgets(budgets), Column::PROJECT) => budgets.project.into(),
            (Kind::Budgets(_), Column::SCOPE) => PROJECT_SCOPE.into(),

            (Kind::QueuedAlert(queued), Column::PROJECT) => queued.event.project.into(),
            (Kind::QueuedAlert(queued), Column::ID) => queued.event.id.into(),
            (Kind::QueuedAlert(queued), Column::STREAM) => queued.receiver.into(),
            (Kind::QueuedAlert(queued), Column::RAISED_AT) => queued.raised_at.into(),

            (Kind::LastDigest(last), Column::PROJECT) => last.project.into(),
            (Kind::LastDigest(last), Column::ID) => last.receiver.into(),

            (Kind::ExpectedJob(job), Column::PROJECT) => job.project.into(),
            (Kind::ExpectedJob(job), Column::NAME) => job.name.as_str().into(),
            (Kind::ExpectedJob(job), Column::DUE_AT) if job.missed_at.is_none() => job.deadline().into(),
            (Kind::ExpectedJob(job), Column::RAISED_AT) => job.missed_at?.into(),

            (Kind::JobCount(jobs), Column::PROJECT) => jobs.project.into(),
            (Kind::JobCount(_), Column::SCOPE) => PROJECT_SCOPE.into(),

            (Kind::RunToolCall(row), Column::PROJECT) => row.project.into(),
            (Kind::RunToolCall(row), Column::RUN) => row.run.into(),
            (Kind::RunToolCall(row), Column::SEQ) => row.call.seq.into(),

            (Kind::RequestChunk(chunk), Column::PROJECT) => chunk.project.into(),
            (Kind::RequestChunk(chunk), Column::RUN) => chunk.run.into(),
            (Kind::RequestChunk(chunk), Column::SEQ) => i64::from(chunk.number).into(),

            (Kind::SessionLog(log), Column::PROJECT) => log.project.into(),
            (Kind::SessionLog(log), Column::ID) => log.session.into(),

            (Kind::Unfolded(note), Column::PROJECT) => note.project.into(),
            (Kind::Unfolded(note), Column::ID) => note.run.into(),

            (Kind::ViewChunk(chunk), Column::PROJECT) => chunk.project.into(),
            (Kind::ViewChunk(chunk), Column::ID) => chunk.segment.into(),
            (Kind::ViewChunk(chunk), Column::SEQ) => chunk.place.into(),

            (Kind::Bridge(bridge), Column::ACCOUNT) => bridge.account.into(),
            (Kind::Bridge(bridge), Column::BRIDGE) => bridge.person().stored_id_of(bridge.id).into(),

            (Kind::BridgeSample(row), Column::ACCOUNT) => row.account.into(),
            (Kind::BridgeSample(row), Column::BRIDGE) => row.person().stored_id_of(row.bridge).into(),
            (Kind::BridgeSample(row), Column::SAMPLED_AT) => row.sample.sampled_at.into(),

            (Kind::Pin(pin), Column::PROJECT) => pin.project.into(),
            (Kind::Pin(pin), Column::EXPERIMENT) => (&pin.experiment).into(),
            (Kind::Pin(pin), Column::SUBJECT) => pin.card.into(),
            (Kind::Pin(pin), Column::UPDATED_AT) => pin.updated_at.into(),

            (Kind::Experiment(experiment), Column::PROJECT) => experiment.project.into(),
            (Kind::Experiment(experiment), Column::EXPERIMENT) => (&experiment.name).into(),

            (Kind::Hold(hold), Column::PROJECT) => hold.project.into(),
            (Kind::Hold(hold), Column::SUBJECT) => hold.card.into(),
            (Kind::Hold(hold), Column::HELD_BY) => hold.held_by?.into(),

            (Kind::QueuedEvent(queued), Column::PROJECT) => queued.event.project.into(),
            (Kind::QueuedEvent(queued), Column::ID) => queued.event.id.into(),
            (Kind::QueuedEvent(queued), Column::STREAM) => queued.event.stream().into(),
            (Kind::QueuedEvent(queued), Column::RAISED_AT) => queued.raised_at.into(),
            (Kind::QueuedEvent(queued), Column::DUE_AT) => queued.due_at.into(),

            (Kind::AuditRow(row), Column::PROJECT) => row.project.into(),
            (Kind::AuditRow(row), Column::ID) => row.id.into(),
            (Kind::AuditRow(row), Column::ACCOUNT) => row.account?.into(),

            (Kind::StoreName(_), Column::SCOPE) => NAME_SCOPE.into(),
            (Kind::Uptime(_), Column::SCOPE) => UPTIME_SCOPE.into(),
            (Kind::Flags(_), Column::SCOPE) => FLAGS_SCOPE.into(),
            (Kind::Mark(mark), Column::SCOPE) => mark.name().into(),
            (Kind::Migration(_), Column::SCOPE) => MIGRATION_SCOPE.into(),

            (Kind::Tombstone(tombstone), Column::SCOPE | Column::ID) => {
                let [scope, id] = owner_values(tombstone.of);
                if column == Column::SCOPE { scope } else { id }
            }

            _ => return None,
        })
    }
}

impl Run {
    /// The key under which it is stored.
    pub(crate) fn store_key(&self) -> Key {
        Key::run(self.identity())
    }

    /// Its value in [`Column::BUSY_UNTIL`]: until when it may overlap other runs of its bridge. That is its end, or for
    /// ever while it is under way. A run that the bridge may hold but that overlaps nothing has the earliest time.
    pub(crate) fn busy_until(&self) -> Option<Timestamp> {
        if !self.state.may_be_on_bridge() {
            self.ended_at
        } else if self.is_under_way() {
            Some(Timestamp::MAX)
        } else {
            Some(Timestamp::MIN)
        }
    }
}

/// The id under which the runs of `bridge` that [were brief](Run::is_brief) are indexed. They are kept apart from the
/// long runs, so that a search for the runs that overlap a given one can end soon after that run.
pub(crate) fn bridge_id_of_brief_runs(bridge: BridgeId) -> BridgeId {
    uuid::Uuid::from_u128(!bridge.to_uuid().as_u128()).into()
}

/// A run's value in `column`. With `None`, the run is in no index that has the column.
fn of_run(run: &Run, column: Column) -> Option<Value> {
    Some(match column {
        Column::PROJECT => run.project.into(),
        Column::RUN_KEY | Column::REPORTER => of_identity(run.identity(), column)?,
        Column::ID => run.id.into(),
        Column::PHASE if run.state.is_open() => run.state.phase().into(),
        Column::ACCOUNT => run.bridge_account().into(),
        Column::BRIDGE if run.is_brief() => bridge_id_of_brief_runs(run.bridge?).into(),
        Column::BRIDGE => run.bridge?.into(),
        Column::BUSY_UNTIL => run.busy_until()?.into(),
        Column::CONTINUES => run.detail.continues?.into(),
        _ => return None,
    })
}

/// Until the migration has rewritten a run of format 1, it keeps the index positions that it had in that format.
fn of_unmigrated(Unmigrated { run, has_old_places }: &Unmigrated, column: Column) -> Option<Value> {
    match column {
        Column::PHASE if *has_old_places => Some(run.state.phase().into()),
        Column::BRIDGE if *has_old_places => Some(run.bridge?.into()),
        Column::BUSY_UNTIL if *has_old_places && run.state.may_be_on_bridge() => Some(Timestamp::MAX.into()),
        _ => of_run(run, column),
    }
}

fn of_identity(run: Identity, column: Column) -> Option<Value> {
    Some(match column {
        Column::PROJECT => run.project.into(),
        Column::RUN_KEY => run.key.into(),
        Column::REPORTER => run.bridge.into(),
        _ => return None,
    })
}

fn of_facts(facts: &Facts, column: Column) -> Option<Value> {
    Some(match column {
        Column::ID => facts.id.into(),
        Column::PROJECT => facts.project.into(),
        _ => return None,
    })
}

fn of_command(command: &Command, column: Column) -> Option<Value> {
    Some(match column {
        Column::ACCOUNT => command.account.into(),
        Column::BRIDGE => command.bridge.into(),
        Column::ID => command.id.into(),
        Column::PROJECT => command.project.into(),
        Column::RUN => command.run.into(),
        Column::PENDING_UNTIL if command.state == CommandState::Pending => command.expires_at.into(),
        _ => return None,
    })
}
