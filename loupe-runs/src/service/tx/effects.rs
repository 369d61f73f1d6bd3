//! What follows from a write: events, alerts, notes for the view, claims, the starts of jobs, and news for the caches.
//!
//! [`Tx`] derives these from each record that is put, so that no path can forget one.
//!
//! A *note* says that the view, a copy of the runs in columns, is behind on a run. A *claim* is the stretch of a
//! session that a run has recorded, and that telemetry must not count again.

use std::mem;

use uuid::Uuid;

use super::{Abort, Notify, Tx};
use crate::{
    engine::{self, effects::Effects, jobs::JobStart, telemetry::claims::RunClaim},
    record::{Content, Event, EventBody, Kind, QueuedAlert, QueuedEvent, Record, Run, Unfolded},
    service::{Runs, overlaps},
    store::Write,
    value::{ProjectId, State, Timestamp},
};

/// The effects of a transaction's writes that wait for its commit.
#[derive(Default)]
pub(super) struct PendingEffects {
    /// The claims that the writes make or change. The commit writes them into the logs of their sessions.
    claims: Vec<(ProjectId, RunClaim)>,
    /// The runs of jobs that have started. The commit moves the due times of those jobs.
    job_starts: Vec<(ProjectId, JobStart)>,
    /// An upper bound on what the writes add to a project's spend.
    added_spend: Option<Spend>,
    overlap_changes: Vec<overlaps::Change>,
}

#[derive(Clone, Copy)]
struct Spend {
    project: ProjectId,
    micros: u64,
}

impl PendingEffects {
    /// Counts what the change of a record from `before` to `after` adds to its project's spend.
    pub(super) fn count_added_spend(&mut self, before: Option<&Record>, after: &Record) {
        let Some(Spend { project, micros }) = Spend::of(after) else { return };
        if micros == 0 {
            return;
        }
        let micros_before = before.and_then(Spend::of).map_or(0, |spend| spend.micros);
        let added = self.added_spend.get_or_insert(Spend { project, micros: 0 });
        *added = Spend { project, micros: added.micros.saturating_add(micros.saturating_sub(micros_before)) };
    }

    /// Tells this process's caches of a commit that was applied.
    pub(super) fn update_caches(self, runs: &Runs) {
        runs.crowds.note(self.overlap_changes);
        if let Some(Spend { project, micros }) = self.added_spend {
            runs.budget_cache.count_added_spend(project, micros);
        }
    }
}

impl Spend {
    /// The known cost in a record; `None` for a record that holds no usage.
    fn of(record: &Record) -> Option<Self> {
        let (project, usage) = match &record.0 {
            Kind::Run(run) => (run.project, &run.usage),
            Kind::Facts(facts) => (facts.project, &facts.usage),
            Kind::Progress(progress) => (progress.of.project, &progress.usage),
            _ => return None,
        };
        Some(Self { project, micros: usage.as_ref()?.known_cost().get() })
    }
}

impl Tx<'_> {
    /// Queues an event, if the host wants its type.
    pub(crate) fn queue_event(&mut self, project: ProjectId, body: EventBody) {
        if !self.runs.settings.read().wanted_events.contains(&body.event_type()) {
            return;
        }
        let event = new_event(project, body);
        // It is due whatever any replica's clock says.
        let queued = QueuedEvent { event, raised_at: self.now, failures: 0, due_at: Timestamp::MIN };
        self.writes.push(Write::Put(queued.into_record()));
    }

    /// Queues an alert for each of the host's receivers.
    pub(crate) fn queue_alerts(&mut self, project: ProjectId, body: &EventBody) {
        for receiver in self.runs.alert_receivers() {
            self.queue_alert_for(receiver, project, body.clone());
        }
    }

    /// Queues an alert for one receiver.
    pub(crate) fn queue_alert_for(&mut self, receiver: Uuid, project: ProjectId, body: EventBody) {
        let alert = self.new_alert(receiver, project, body);
        self.writes.push(Write::Put(alert.into_record()));
    }

    /// Has the commit write a claim into the logs of its sessions.
    pub(crate) fn add_claim(&mut self, project: ProjectId, claim: RunClaim) {
        self.effects.claims.push((project, claim));
    }

    /// Carries out what the change of `run` sets off, or keeps it for the commit.
    pub(super) fn apply_effects(&mut self, run: &Run, effects: Effects, notify: Notify) {
        if let Some(change) = overlaps::Change::of(run) {
            self.effects.overlap_changes.push(change);
        }
        if let Some(claim) = effects.claim {
            self.add_claim(run.project, claim);
        }
        if let Some(start) = effects.job_start {
            self.effects.job_starts.push((run.project, start));
        }
        // The effects above keep other records right, so they hold for a quiet write too.
        if notify == Notify::No {
            return;
        }

        let closed = engine::effects::run_closed(run);
        if effects.calls_for_attention {
            self.queue_alerts(run.project, &closed);
        }
        if effects.may_be_dear {
            self.alert_of_cost(run.project, &closed);
        }
        for body in effects.events {
            self.queue_event(run.project, body);
        }
    }

    /// Writes the note that the derived view is behind on a run. Every question reads the open runs as they are, so
    /// only a run that is or was closed needs one.
    pub(super) fn mark_unfolded(&mut self, record: &Record, state_before: Option<State>) {
        let was_closed = state_before.is_some_and(State::is_closed);
        let note = match &record.0 {
            Kind::Run(run) if run.state.is_closed() || was_closed => {
                Unfolded { project: run.project, run: run.id, of: Some(run.identity()), at: self.now }
            }
            Kind::Facts(facts) => Unfolded { project: facts.project, run: facts.id, of: None, at: self.now },
            _ => return,
        };
        self.writes.push(Write::Put(note.into_record()));
    }

    /// Updates the session logs and the expected jobs that the written runs bear on.
    pub(super) async fn write_dependent_records(&mut self) -> Result<(), Abort> {
        if !self.effects.claims.is_empty() {
            let claims = mem::take(&mut self.effects.claims);
            self.write_claims(claims).await?;
        }
        if !self.effects.job_starts.is_empty() {
            let starts = mem::take(&mut self.effects.job_starts);
            self.write_job_starts(starts).await?;
        }
        Ok(())
    }

    /// Queues, for each receiver, an alert that the delivery drops unless the run has cost far more than is usual.
    fn alert_of_cost(&mut self, project: ProjectId, closed: &EventBody) {
        for receiver in self.runs.alert_receivers() {
            let alert = QueuedAlert { is_of_cost: true, ..self.new_alert(receiver, project, closed.clone()) };
            self.writes.push(Write::Put(alert.into_record()));
        }
    }

    fn new_alert(&self, receiver: Uuid, project: ProjectId, body: EventBody) -> QueuedAlert {
        let event = new_event(project, body);
        QueuedAlert { receiver, event, raised_at: self.now, leased_until: Timestamp::MIN, is_of_cost: false }
    }
}

fn new_event(project: ProjectId, body: EventBody) -> Event {
    Event { id: Uuid::now_v7().into(), project, body }
}
