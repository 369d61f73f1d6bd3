//! Deleting a run, a project or an account. For the last two: first a tombstone, which stops every write, then the records in steps.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt};

use super::Upkeep;
use crate::service::{Runs, damage, tx::Abort};
use crate::{
    Error, Project, Refusal, Result,
    engine::control,
    query::RunRef,
    record::{AuditAction, Budgets, Facts, Hold, Identity, Mark, Owner, Record, SweptKey, Tombstone},
    store::{Column, Index, Key, Scan, Store, StoreError, Table},
    value::{AccountId, ProjectId, RunId},
};

/// How many records one commit deletes.
const STEP: usize = 64;

impl Upkeep<'_> {
    /// Finishes the deletions that a crash cut short, and returns how many there were. The retention sweep does so too.
    pub async fn finish_deletions(self) -> Result<u64> {
        let mut tombstones = self.runs.walk_sound::<Tombstone>(Scan::new(Table::TOMBSTONES.key(), []));
        let mut unfinished = Vec::new();
        while let Some(tombstone) = tombstones.try_next().await?.map(|found| found.record) {
            unfinished.extend((!tombstone.erased).then_some(tombstone.of));
        }
        if !unfinished.is_empty() {
            self.runs.erase_owners(&unfinished).await?;
        }
        let is_erasing = self.runs.is_erasing().await?;
        if is_erasing {
            self.runs.erase_deleted_runs().await?;
        }
        Ok(unfinished.len() as u64 + u64::from(is_erasing))
    }

    /// The projects that `account` owned at their latest run. A host that no longer lists one learns here that it is still to
    /// be exported or deleted with the account, unless the host has given it to another since.
    pub async fn projects_held_for(self, account: AccountId) -> Result<Vec<ProjectId>> {
        let owners = self.stored_projects().await?;
        Ok(owners.into_iter().filter(|&(_, owner)| owner == account).map(|(project, _)| project).collect())
    }

    /// Each project that has runs in the store, with the account that owned it at its latest run.
    pub async fn stored_projects(self) -> Result<BTreeMap<ProjectId, AccountId>> {
        let mut owners = BTreeMap::new();
        // A live run is later than any that is swept.
        for index in [Index::FACTS_BY_PROJECT, Index::RUNS_BY_PROJECT] {
            let mut scan = Scan::new(index, []).descending().limited_to(1);
            while let Some(latest) = self.runs.walk_sound::<Record>(scan.clone()).try_next().await? {
                let Some(Facts { project, owner, .. }) = latest.record.into_facts() else { break };
                owners.insert(project, owner);
                scan = scan.starting_after(Some(vec![project.into(), 0.into()]));
            }
        }
        Ok(owners)
    }

    /// Whether the store remembers a deletion of the project, or of the account that owns it.
    pub async fn is_project_deleted(self, project: &Project) -> Result<bool> {
        Ok(self.runs.any_deleted(&[Owner::Project(project.id), Owner::Account(project.owner)]).await?)
    }

    /// Whether the store remembers a deletion of the account.
    pub async fn is_account_deleted(self, account: AccountId) -> Result<bool> {
        Ok(self.runs.any_deleted(&[Owner::Account(account)]).await?)
    }
}

impl Runs {
    /// The server's id of a run, named as for [`run`](Self::run), also where it is swept or deleted.
    async fn id_of_any(&self, project: &Project, name: RunRef) -> Result<RunId> {
        match self.find(project, name).await {
            Err(Error::RunNotFound) => {}
            live => return Ok(live?.record.id),
        }
        if let Some(key) = name.key {
            let swept = Scan::new(Table::SWEPT_KEYS.key(), [project.id.into(), key.into()]);
            let mut swept: Vec<SweptKey> = self.in_order_of_creation(swept).await?;
            swept.retain(|swept| swept.of != Identity::covered(project.id, key));
            if let [only] = &swept[..] {
                return Ok(only.run);
            }
        }
        name.id.ok_or(Error::RunNotFound)
    }

    /// Deletes everything of a project, and returns when it is gone, also from the store's own files.
    ///
    /// The store remembers the deletion: a report that races it or follows it is refused, and leaves nothing. If the
    /// call is cut short, repeat it, or leave the rest to [`finish_deletions`](Upkeep::finish_deletions).
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// runs.delete_project(project.id).await?;
    /// assert!(matches!(runs.run(&project, key).await, Err(Error::ProjectDeleted)));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The store failed. Some of the data may be left.
    pub async fn delete_project(&self, project: ProjectId) -> Result<()> {
        self.delete(&[Owner::Project(project)]).await
    }

    /// Deletes an account as [`delete_project`](Self::delete_project) does a project: the projects that it `owned`,
    /// its bridges and their samples, and its name on the holds and in the audit lists of other projects.
    /// The runs that it has reported there as a member stay with those projects.
    ///
    /// # Errors
    /// The store failed. Some of the data may be left.
    pub async fn delete_account(&self, account: AccountId, owned: &[ProjectId]) -> Result<()> {
        let owners: Vec<_> = owned.iter().copied().map(Owner::Project).chain([Owner::Account(account)]).collect();
        self.delete(&owners).await
    }

    /// Deletes a closed run at once, as for a secret that has leaked into it, and returns when its text is gone from the
    /// store's own files too. Its cost still counts, as that of a swept run does, also for each budget that counted it.
    /// Of its labels only those stay that such a budget names, or that its token has stamped. A run that is swept already
    /// loses the same.
    ///
    /// # Errors
    /// [`Refusal::CannotDelete`] for an open run, [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    /// Then repeat the call, or leave the rest to [`finish_deletions`](Upkeep::finish_deletions).
    pub async fn delete_run(&self, project: &Project, id: impl Into<RunRef>) -> Result<()> {
        let run = self.id_of_any(project, id.into()).await?;
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let budgets = tx.get::<Budgets>(Key::budgets(project.id)).await?.map(|held| held.list).unwrap_or_default();
            if let Some(found) = self.run_by_id(project.id, run).await? {
                project.check_control(&found.record)?;
                if found.record.state.is_open() {
                    return Err(Refusal::CannotDelete.into());
                }
                let (mut facts, sequence) = self.take_away(&mut tx, found).await?;
                control::redact(&mut facts, &budgets);
                tx.restore(facts, sequence);
            } else {
                let swept = tx.get::<Facts>(Key::facts(run)).await?.filter(|facts| facts.project == project.id);
                let swept = swept.ok_or(Error::RunNotFound)?;
                project.check_control(&swept)?;
                let mut facts = swept.clone();
                control::redact(&mut facts, &budgets);
                if facts == swept && !self.is_erasing().await? {
                    return Err(Error::RunNotFound.into());
                }
                tx.put(facts);
            }
            tx.audit(project, AuditAction::DeleteRun, run);
            tx.put(Mark::Erasing);
            tx.commit(()).await
        })
        .await?;
        self.erase_deleted_runs().await
    }

    async fn is_erasing(&self) -> Result<bool, StoreError> {
        Ok(self.get::<Mark>(Key::mark(Mark::Erasing)).await?.is_some())
    }

    async fn erase_deleted_runs(&self) -> Result<()> {
        let (mut tx, mark) = (self.begin(), Key::mark(Mark::Erasing));
        tx.get::<Mark>(mark.clone()).await?;
        self.fold_now().await?;
        self.store.erase_deleted().await?;
        tx.delete(mark);
        match tx.commit(()).await {
            Err(Abort::Failed(error)) => Err(error),
            // The mark is a later deletion's by now.
            Ok(()) | Err(Abort::Conflict) => Ok(()),
        }
    }

    pub(crate) async fn ensure_not_deleted(&self, project: &Project) -> Result<()> {
        if self.upkeep().is_project_deleted(project).await? { Err(Error::ProjectDeleted) } else { Ok(()) }
    }

    async fn any_deleted(&self, owners: &[Owner]) -> Result<bool, StoreError> {
        let keys: Vec<_> = owners.iter().map(|&owner| Key::tombstone(owner)).collect();
        Ok(self.store.get(&keys).await?.iter().any(Option::is_some))
    }

    async fn delete(&self, owners: &[Owner]) -> Result<()> {
        self.mark(owners, false).await?;
        self.erase_owners(owners).await
    }

    async fn erase_owners(&self, owners: &[Owner]) -> Result<()> {
        for &owner in owners {
            self.erase_all_of(owner).await?;
        }
        self.store.erase_deleted().await?;
        self.mark(owners, true).await
    }

    async fn mark(&self, owners: &[Owner], erased: bool) -> Result<()> {
        self.retry(|| async {
            let mut tx = self.begin();
            for (place, &of) in owners.iter().enumerate() {
                if !owners[..place].contains(&of) {
                    tx.get::<Tombstone>(Key::tombstone(of)).await?;
                    tx.put(Tombstone { of, erased });
                }
            }
            tx.commit(()).await
        })
        .await
    }

    async fn erase_all_of(&self, owner: Owner) -> Result<()> {
        match owner {
            Owner::Project(project) => {
                for index in Table::ALL.iter().filter_map(|&table| by_project(table)) {
                    self.erase(Scan::new(index, [project.into()])).await?;
                }
            }
            Owner::Account(account) => {
                for table in [Table::BRIDGES, Table::SAMPLES] {
                    self.erase(Scan::new(table.key(), [account.into()])).await?;
                }
                self.unsign_holds(account).await?;
                self.forget_actor(account).await?;
            }
        }
        Ok(())
    }

    async fn unsign_holds(&self, account: AccountId) -> Result<()> {
        let mut signed = self.walk_sound::<Hold>(Scan::new(Index::HOLDS_BY_HOLDER, [account.into()]));
        while let Some(found) = signed.try_next().await?.map(|found| found.record) {
            let unsigned = self.retry(|| async {
                let mut tx = self.begin_in_project(found.project);
                let hold = tx.get::<Hold>(Key::hold(found.project, found.card)).await?;
                if let Some(hold) = hold.filter(|hold| hold.held_by == Some(account)) {
                    tx.put(Hold { held_by: None, ..hold });
                }
                tx.commit(()).await
            });
            damage::step(unsigned.await)?;
        }
        Ok(())
    }

    /// Deletes all records of a scan, damaged ones too, in commits small enough to let reports through.
    pub(crate) async fn erase(&self, scan: Scan) -> Result<()> {
        let keys = self.walk::<Record>(scan).map(|row| match row {
            Ok(stored) => Ok(stored.record.key()),
            Err(error) => error.damaged_key().cloned().ok_or(error),
        });
        let mut steps = keys.try_chunks(STEP);
        while let Some(keys) = steps.try_next().await.map_err(|failed| failed.1)? {
            self.erase_keys(&keys).await?;
        }
        Ok(())
    }

    pub(crate) async fn erase_keys(&self, keys: &[Key]) -> Result<()> {
        self.retry(|| {
            let mut tx = self.begin();
            for key in keys {
                tx.delete(key.clone());
            }
            tx.commit(())
        })
        .await
    }
}

/// An index that has all of a project's records in `table` under the project's id, if the table has any such records.
fn by_project(table: Table) -> Option<Index> {
    match table {
        Table::FACTS => Some(Index::FACTS_BY_PROJECT),
        Table::COMMANDS => Some(Index::COMMANDS_BY_RUN),
        _ => Some(table.key()).filter(|key| key.columns()[0] == Column::PROJECT),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_table_of_projects_is_left_out_of_a_deletion() {
        for &table in Table::ALL {
            assert_eq!(by_project(table).is_some(), table.columns().contains(&Column::PROJECT), "{}", table.name());
        }
    }
}
