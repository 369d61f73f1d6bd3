//! Pausing the agents on a card, which is called a *hold*.

use futures_util::TryStreamExt;

use super::Controls;
use crate::{
    Project, Result,
    answer::CardHold,
    record::{Actor, AuditAction, EventBody, Hold, HoldRequest, Owner},
    service::{Bridges, Runs},
    store::{Key, Scan, Stored, Table},
    value::{ProjectId, SubjectId},
};

impl Controls<'_> {
    /// The hold on a card, if it has one.
    pub async fn card_hold(self, project: &Project, card: SubjectId) -> Result<Option<Hold>> {
        Ok(self.runs.get(Key::hold(project.id, card)).await?)
    }
}

impl Bridges<'_> {
    /// The holds in all of `projects`, oldest first.
    pub async fn card_holds(self, projects: &[ProjectId]) -> Result<Vec<CardHold>> {
        let mut holds: Vec<Stored<Hold>> = Vec::new();
        for &project in projects {
            let of_project = self.runs.walk::<Hold>(Scan::new(Table::HOLDS.key(), [project.into()]));
            holds.extend(of_project.try_collect::<Vec<_>>().await?);
        }
        holds.sort_by_key(|hold| hold.sequence);
        Ok(holds.into_iter().map(|hold| CardHold { project: hold.record.project, card: hold.record.card }).collect())
    }
}

impl Runs {
    /// Pauses the agents on a card. Returns whether the card was free; holding a held card changes nothing.
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// assert!(runs.hold_card(&project, card.id(), HoldRequest::new(project.owner, Actor::Human)).await?);
    /// assert_eq!(runs.bridges().card_holds(&[project.id]).await?[0].card, card.id());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), [`AccountDeleted`](crate::Error::AccountDeleted) for the
    /// holder, or the store failed.
    pub async fn hold_card(&self, project: &Project, card: SubjectId, request: HoldRequest) -> Result<bool> {
        project.check_manage()?;
        let HoldRequest { by, actor, stopped } = request;
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            tx.require(Owner::Account(by));
            let was_free = tx.get::<Hold>(Key::hold(project.id, card)).await?.is_none();
            if was_free {
                tx.put(Hold { project: project.id, card, run: stopped, held_by: Some(by), held_at: tx.now });
                tx.queue_event(project.id, EventBody::CardHeld { card, actor });
                tx.audit(project, AuditAction::HoldCard, card);
            }
            tx.commit(was_free).await
        })
        .await
    }

    /// Lets the agents on a card run again. Returns whether it was held.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn release_card(&self, project: &Project, card: SubjectId, actor: Actor) -> Result<bool> {
        project.check_manage()?;
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let key = Key::hold(project.id, card);
            let was_held = tx.get::<Hold>(key.clone()).await?.is_some();
            if was_held {
                tx.delete(key);
                tx.queue_event(project.id, EventBody::CardReleased { card, actor });
                tx.audit(project, AuditAction::ReleaseCard, card);
            }
            tx.commit(was_held).await
        })
        .await
    }
}
