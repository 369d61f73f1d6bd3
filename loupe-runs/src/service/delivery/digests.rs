//! Queueing each week's *digest*, which compares it with the week before, once.

use super::receiver_id;
use crate::{
    Project, Result,
    alert::Alert,
    insight::{GroupBy, SpendQuery},
    record::{EventBody, LastDigest},
    service::{Runs, questions::week_before},
    store::Key,
    value::{AccountId, MicroUsd, ProjectId, TimeZone, Timestamp},
};

/// A digest waits until Monday morning, by when the machines that slept have reported their week.
const DUE_AFTER_SECONDS: i64 = 8 * 3600;

impl Runs {
    /// Queues the [digest](crate::Questions::digest) of the project's last week as an alert for one of the service's
    /// [receivers](Self::with_alerts), if that is due, and returns whether it was. Call it every few minutes.
    ///
    /// It is due once a week, from 08:00 on Monday in `zone`, however many replicas ask. There is none after two weeks
    /// with no spend.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn queue_digest(&self, project: &Project, receiver: &str, zone: &TimeZone) -> Result<bool> {
        let receiver = receiver_id(receiver);
        let attempt = || async {
            let mut tx = self.begin_as_owner(project);
            let week = week_before(tx.now.plus_seconds(-DUE_AFTER_SECONDS), zone);
            let last: Option<LastDigest> = tx.get(Key::last_digest(project.id, receiver)).await?;
            // In another zone the same week begins up to a day apart.
            if let Some(last) = last
                && last.week_start.plus_seconds(2 * 86_400) > week.start
            {
                return Ok(false);
            }
            let both_weeks =
                SpendQuery::new(GroupBy::Project).since(week_before(week.start, zone).start).before(week.end);
            if self.spend(project, &both_weeks).await?.total.cost == MicroUsd::ZERO {
                return Ok(false);
            }

            let body = EventBody::DigestDue { week_end: week.end, time_zone: zone.clone() };
            tx.put(LastDigest { project: project.id, receiver, week_start: week.start });
            tx.queue_alert_for(receiver, project.id, body.clone());
            tx.queue_event(project.id, body);
            tx.commit(true).await
        };
        self.retry(attempt).await
    }

    /// The alert with a week's digest, as that stands at the time of the delivery.
    pub(super) async fn digest_alert(&self, id: ProjectId, week_end: Timestamp, zone: &TimeZone) -> Result<Alert> {
        // With no caller, the owner makes no difference to an answer.
        let project = Project::new(id, AccountId::from(uuid::Uuid::nil()), "");
        let digest = self.questions().digest(&project, week_end, zone).await?;
        Ok(Alert::Digest(id, Box::new(digest)))
    }
}
