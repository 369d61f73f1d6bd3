//! Handing alerts to the host, for each of its receivers.

use std::{
    collections::{HashMap, hash_map::Entry},
    fmt::Display,
    future::ready,
};

use futures_util::{StreamExt, TryStreamExt};
use uuid::Uuid;

use super::events::{self, Delivery, LEASE_SECONDS};
use crate::service::{Runs, Upkeep, damage, tx::Abort, view::View};
use crate::{
    Result,
    query::RunFilter,
    record::{Alert, Event, EventBody, QueuedAlert, Run},
    store::{Index, Key, Scan, StoreError, Stored},
    value::{ProjectId, Timestamp},
    view::{Flag, Part, Parts, Selection},
};

/// How many alerts a handler gets at once.
const MOST_AT_ONCE: usize = 200;

impl Upkeep<'_> {
    /// When the oldest alert was raised that one of the [receivers](Runs::with_alerts) has not taken yet.
    ///
    /// # Errors
    /// The store failed.
    pub async fn oldest_undelivered_alert(self) -> Result<Option<Timestamp>> {
        let receivers = self.runs.settings().alert_receivers.clone();
        let mut raised = Vec::new();
        for receiver in receivers {
            let first = Scan::new(Index::ALERTS_BY_RECEIVER, [receiver.into()]).limited_to(1);
            let first = self.runs.walk_sound::<QueuedAlert>(first).try_next().await?;
            raised.extend(first.map(|first| first.record.raised_at));
        }
        Ok(raised.into_iter().min())
    }
}

pub(crate) fn receiver_id(name: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes())
}

impl Runs {
    /// Hands the alerts that wait for one of the service's [receivers](Self::with_alerts) to `handler`, the oldest first
    /// and up to 200 in one call, and forgets them once that succeeds. A pause between two calls makes a burst one digest.
    ///
    /// An alert is committed with its cause, and waits through restarts and failures of the handler for as long as runs
    /// are kept. One replica has it at a time; it comes twice only where that dies between the handler and the commit.
    /// A run that had a later one of its subject when it closed never needed attention, and makes no alert.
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
        let leased = self.retry(|| self.lease_alerts(receiver_id(receiver))).await?;
        let (mut alerts, mut views) = (Vec::new(), HashMap::new());
        for queued in &leased {
            alerts.extend(damage::step(self.alert_of(queued, &mut views).await)?);
        }
        drop(views);
        let count = alerts.len() as u64;
        let is_taken = alerts.is_empty() || events::is_taken(receiver_id(receiver), handler(alerts)).await;
        self.retry(|| async {
            let mut tx = self.begin();
            let keys: Vec<_> =
                leased.iter().map(|it| Key::alert(it.record.event.project, it.record.event.id)).collect();
            if !is_taken {
                tx.fetch(&keys).await?;
            }
            for key in keys {
                if is_taken {
                    tx.delete(key);
                } else if let Some(queued) = tx.get::<QueuedAlert>(key).await? {
                    tx.put(QueuedAlert { leased_until: Timestamp::MIN, ..queued });
                }
            }
            tx.commit(()).await
        })
        .await?;
        Ok(if is_taken { Delivery { delivered: count, failed: 0 } } else { Delivery { delivered: 0, failed: count } })
    }

    async fn lease_alerts(&self, receiver: Uuid) -> Result<Vec<Stored<QueuedAlert>>, Abort> {
        let mut tx = self.begin();
        let (now, waiting) =
            (tx.now, self.walk_sound::<QueuedAlert>(Scan::new(Index::ALERTS_BY_RECEIVER, [receiver.into()])));
        let due: Vec<_> = waiting
            .try_filter(|it| ready(events::is_due(it.record.leased_until, now)))
            .take(MOST_AT_ONCE)
            .try_collect()
            .await?;
        for found in due.iter().cloned() {
            let queued = tx.adopt(found);
            tx.put(QueuedAlert { leased_until: now.plus_seconds(LEASE_SECONDS), ..queued });
        }
        tx.commit(due).await
    }

    /// `None` where its run is gone, or needs no attention after all.
    async fn alert_of<'a>(
        &'a self,
        queued: &Stored<QueuedAlert>,
        views: &mut HashMap<ProjectId, View<'a>>,
    ) -> Result<Option<Alert>> {
        let Event { project, body, .. } = &queued.record.event;
        let run = match body {
            EventBody::BudgetWarning(status) => return Ok(Some(Alert::BudgetWarning(*project, (**status).clone()))),
            EventBody::BudgetExceeded(status) => return Ok(Some(Alert::BudgetExceeded(*project, (**status).clone()))),
            EventBody::BudgetForecast(status) => return Ok(Some(Alert::BudgetForecast(*project, (**status).clone()))),
            EventBody::DigestDue { week_end, time_zone } => {
                return self.digest_alert(*project, *week_end, time_zone).await;
            }
            EventBody::JobMissed(miss) => return Ok(Some(Alert::JobMissed(*project, (**miss).clone()))),
            EventBody::JobRecovered(miss) => return Ok(Some(Alert::JobRecovered(*project, (**miss).clone()))),
            EventBody::RunClosed { run, .. } => self.run_by_id(*project, *run).await?,
            _ => None,
        };
        if queued.record.is_of_cost {
            let Some(run) = run else { return Ok(None) };
            return Ok(self.alert_if_dear(run).await?);
        }
        let Some(run) = run.filter(|run| run.record.calls_for_attention()) else { return Ok(None) };
        let view = match views.entry(*project) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.view(*project, Part::Subjects.into()).await?),
        };
        Ok((!was_taken_over(view, &run, queued.sequence).await?).then(|| Alert::Run(Box::new(run.record))))
    }
}

/// Whether a later run of its subject had arrived before the record with the sequence `moment` was made.
async fn was_taken_over(view: &View<'_>, run: &Stored<Run>, moment: i64) -> Result<bool, StoreError> {
    let filter = RunFilter { subject: Some(run.record.subject.id()), ..RunFilter::default() };
    let (selection, between) = (Selection::of(&filter).with(Flag::TakesOver), run.sequence + 1..moment);
    let mut walk = view.walk(&selection, Parts::NONE);
    walk.left = between.clone();
    while let Some(matches) = walk.next().await? {
        if matches.rows.iter().any(|&row| between.contains(&matches.segment.sequence(row))) {
            return Ok(true);
        }
    }
    Ok(false)
}
