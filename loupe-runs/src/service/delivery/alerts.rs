//! Handing alerts to the host, for each of its receivers.
//!
//! A replica *leases* the alerts that it is about to deliver, so that no other delivers them for a minute.

use std::{
    collections::{HashMap, hash_map::Entry},
    fmt::Display,
    future::ready,
};

use futures_util::{StreamExt, TryStreamExt};
use uuid::Uuid;

use super::{Delivery, LEASE_SECONDS, is_due, receiver_id, run_handler};
use crate::{
    Result,
    alert::Alert,
    query::RunFilter,
    record::{Event, EventBody, QueuedAlert, Run},
    service::{Runs, Upkeep, damage, tx::Abort, view::View},
    store::{Index, Key, Scan, StoreError, Stored},
    value::{ProjectId, Timestamp},
    view::{Flag, Part, Parts, Selection},
};

/// The most alerts that a handler gets in one call.
const MAX_BATCH: usize = 200;

impl Upkeep<'_> {
    /// When the oldest alert was raised that one of the [receivers](Runs::with_alerts) has not taken yet.
    ///
    /// # Errors
    /// The store failed.
    pub async fn oldest_undelivered_alert(self) -> Result<Option<Timestamp>> {
        let mut raised_at = Vec::new();
        for receiver in self.runs.alert_receivers() {
            let scan = Scan::new(Index::ALERTS_BY_RECEIVER, [receiver.into()]).limited_to(1);
            if let Some(oldest) = self.runs.walk_undamaged::<QueuedAlert>(scan).try_next().await? {
                raised_at.push(oldest.record.raised_at);
            }
        }
        Ok(raised_at.into_iter().min())
    }
}

impl Runs {
    /// Hands the alerts that wait for one of the service's [receivers](Self::with_alerts) to `handler`, the oldest
    /// first and up to 200 in one call, and forgets them once that succeeds. A pause between two calls makes a burst
    /// one digest.
    ///
    /// An alert is committed with its cause, and waits through restarts and failures of the handler for as long as runs
    /// are kept. One replica has it at a time; it comes twice only where that replica dies between the handler and the
    /// commit. A run whose subject had a later run by the time it closed never needed attention, and makes no alert.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, record::Alert, report::StateReport, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
    /// let runs = Runs::new(MemoryStore::new()).with_alerts(["on-call"]);
    /// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
    /// # let failed = StateReport::builder(BridgeId::named("build-1"), card, State::Failed, runs.now()).exit_code(1.try_into()?).ended_at(runs.now()).output(Output::default()).build()?;
    /// runs.report_state(&project, RunKey::random(), &failed).await?;
    ///
    /// let delivery = runs.deliver_alerts("on-call", |alerts| async move {
    ///     assert!(matches!(&alerts[..], [Alert::Run(run)] if run.state == State::Failed));
    ///     Ok::<(), std::io::Error>(())
    /// });
    /// assert_eq!(delivery.await?.delivered, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed. An error of the handler, or its taking over 50 seconds, is counted in the [`Delivery`].
    pub async fn deliver_alerts<F, E>(&self, receiver: &str, handler: impl FnOnce(Vec<Alert>) -> F) -> Result<Delivery>
    where
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        let receiver = receiver_id(receiver);
        let leased = self.retry(|| self.lease_alerts(receiver)).await?;
        let keys: Vec<_> =
            leased.iter().map(|queued| Key::alert(queued.record.event.project, queued.record.event.id)).collect();
        let alerts = self.alerts_of(&leased).await?;

        let count = alerts.len() as u64;
        // The queued alerts that turned out to be worth none are erased with the others.
        if alerts.is_empty() || run_handler(receiver, handler(alerts)).await {
            self.erase_keys(&keys).await?;
            Ok(Delivery { delivered: count, failed: 0 })
        } else {
            self.retry(|| self.release_alerts(&keys)).await?;
            Ok(Delivery { delivered: 0, failed: count })
        }
    }

    /// Leases the oldest alerts of a receiver that nobody else has leased.
    async fn lease_alerts(&self, receiver: Uuid) -> Result<Vec<Stored<QueuedAlert>>, Abort> {
        let mut tx = self.begin();
        let now = tx.now;
        let due: Vec<_> = self
            .walk_undamaged::<QueuedAlert>(Scan::new(Index::ALERTS_BY_RECEIVER, [receiver.into()]))
            .try_filter(|queued| ready(is_due(queued.record.leased_until, now)))
            .take(MAX_BATCH)
            .try_collect()
            .await?;

        for stored in &due {
            let queued = tx.adopt(stored.clone());
            tx.put(QueuedAlert { leased_until: now.plus_seconds(LEASE_SECONDS), ..queued });
        }
        tx.commit(due).await
    }

    /// Ends the leases of alerts that were not delivered, so that the next pass offers them again.
    async fn release_alerts(&self, keys: &[Key]) -> Result<(), Abort> {
        let mut tx = self.begin();
        tx.fetch(keys).await?;
        for key in keys {
            if let Some(queued) = tx.get::<QueuedAlert>(key.clone()).await? {
                tx.put(QueuedAlert { leased_until: Timestamp::MIN, ..queued });
            }
        }
        tx.commit(()).await
    }

    /// What the handler is to get for the queued alerts, as things stand now.
    async fn alerts_of(&self, leased: &[Stored<QueuedAlert>]) -> Result<Vec<Alert>> {
        let mut views = HashMap::new();
        let mut alerts = Vec::new();
        for queued in leased {
            if let Some(alert) = damage::skip_if_damaged_or_deleted(self.alert_of(queued, &mut views).await)? {
                alerts.push(alert);
            }
        }
        Ok(alerts)
    }

    /// What the handler is to get for one queued alert; `None` where its run is gone, or is worth no alert after all.
    /// `views` caches the view of each project from one call to the next.
    async fn alert_of<'a>(
        &'a self,
        queued: &Stored<QueuedAlert>,
        views: &mut HashMap<ProjectId, View<'a>>,
    ) -> Result<Option<Alert>> {
        let Event { project, ref body, .. } = queued.record.event;
        let alert = match body {
            EventBody::BudgetWarning(status) => Alert::BudgetWarning(project, (**status).clone()),
            EventBody::BudgetExceeded(status) => Alert::BudgetExceeded(project, (**status).clone()),
            EventBody::BudgetForecast(status) => Alert::BudgetForecast(project, (**status).clone()),
            EventBody::DigestDue { week_end, time_zone } => self.digest_alert(project, *week_end, time_zone).await?,
            EventBody::JobMissed(miss) => Alert::JobMissed(project, (**miss).clone()),
            EventBody::JobRecovered(miss) => Alert::JobRecovered(project, (**miss).clone()),
            EventBody::RunClosed { run, .. } => {
                let Some(run) = self.run_by_id(project, *run).await? else { return Ok(None) };
                let view = self.view_for_alerts(project, views).await?;
                // Such an alert is queued on suspicion, and stands only if the run cost far more than is usual.
                if queued.record.is_of_cost {
                    return Ok(view.alert_if_dear(run).await?);
                }
                if !run.record.calls_for_attention() || was_taken_over(view, &run, queued.sequence).await? {
                    return Ok(None);
                }
                Alert::Run(Box::new(run.record))
            }
            _ => return Ok(None),
        };
        Ok(Some(alert))
    }

    /// The project's view from `views`, into which it is read the first time.
    async fn view_for_alerts<'a, 'b>(
        &'a self,
        project: ProjectId,
        views: &'b mut HashMap<ProjectId, View<'a>>,
    ) -> Result<&'b View<'a>, StoreError> {
        let parts = View::parts_for_dear_runs() | Part::Subjects;
        match views.entry(project) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => Ok(entry.insert(self.view(project, parts).await?)),
        }
    }
}

/// Whether a later run of the same subject has ended the need for attention of `run`. It must have arrived before the
/// record with the sequence `before`: the store numbers all records in the order of their creation.
async fn was_taken_over(view: &View<'_>, run: &Stored<Run>, before: i64) -> Result<bool, StoreError> {
    let filter = RunFilter { subject: Some(run.record.subject.id()), ..RunFilter::default() };
    let selection = Selection::of(&filter).with(Flag::TakesOver);
    let between = run.sequence + 1..before;

    let mut walk = view.walk(&selection, Parts::NONE);
    walk.remaining = between.clone();
    while let Some(matches) = walk.next().await? {
        if matches.rows.iter().any(|&row| between.contains(&matches.segment.sequence(row))) {
            return Ok(true);
        }
    }
    Ok(false)
}
