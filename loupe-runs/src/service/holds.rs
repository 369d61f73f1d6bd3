//! Pausing the agents on a card.

use futures_util::TryStreamExt;

use super::Runs;
use crate::{
    Project, Result,
    record::{Actor, EventBody, Hold, Owner},
    store::{Key, Scan, Stored, Table, Write},
    value::{AccountId, ProjectId, RunId, SubjectId},
};

impl Runs {
    /// Pauses the agents on a card, for the account `by`. `stopped` is the run that the hold stopped, if the host wants
    /// that remembered. Returns whether the card was free; holding a held card changes nothing.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), also where `by` was deleted; or the store failed.
    pub async fn hold_card(
        &self,
        project: &Project,
        card: SubjectId,
        by: AccountId,
        actor: Actor,
        stopped: Option<RunId>,
    ) -> Result<bool> {
        self.retry(|| async {
            let mut tx = self.begin_in(project.id, project.owner);
            tx.require(Owner::Account(by));
            let was_free = tx.get::<Hold>(Key::hold(project.id, card)).await?.is_none();
            if was_free {
                tx.put(Hold { project: project.id, card, run: stopped, held_by: Some(by), held_at: tx.now });
                tx.raise(project.id, EventBody::CardHeld { card, actor });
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
        self.retry(|| async {
            let mut tx = self.begin_in(project.id, project.owner);
            let key = Key::hold(project.id, card);
            let was_held = tx.get::<Hold>(key.clone()).await?.is_some();
            if was_held {
                tx.write(Write::Delete(key));
                tx.raise(project.id, EventBody::CardReleased { card, actor });
            }
            tx.commit(was_held).await
        })
        .await
    }

    /// The hold on a card, if it has one.
    pub async fn card_hold(&self, project: &Project, card: SubjectId) -> Result<Option<Hold>> {
        Ok(self.get(Key::hold(project.id, card)).await?)
    }

    /// The holds in all of `projects`, oldest first.
    pub async fn card_holds(&self, projects: &[ProjectId]) -> Result<Vec<Hold>> {
        let mut holds: Vec<Stored<Hold>> = Vec::new();
        for &project in projects {
            holds.append(&mut self.walk(Scan::new(Table::HOLDS.key(), [project.into()])).try_collect().await?);
        }
        holds.sort_by_key(|hold| hold.sequence);
        Ok(holds.into_iter().map(|hold| hold.record).collect())
    }
}
