//! Deleting a project or an account, and finishing deletions that were cut short.
//!
//! A deletion first writes a tombstone, which stops every further write. It then deletes the records in steps, and at
//! last marks the tombstone as erased.

mod run;

use std::collections::BTreeMap;

use futures_util::TryStreamExt;

use super::Upkeep;
use crate::{
    Error, Project, Result,
    record::{Facts, Hold, Owner, Record, Tombstone},
    service::{Runs, damage},
    store::{Column, Index, Key, Scan, Store, StoreError, Stored, Table},
    value::{AccountId, ProjectId},
};

impl Upkeep<'_> {
    /// Finishes the deletions that a crash cut short, and returns how many there were. The retention sweep does so too.
    pub async fn finish_deletions(self) -> Result<u64> {
        let mut unfinished = Vec::new();
        let mut tombstones = self.runs.walk_undamaged::<Tombstone>(Scan::new(Table::TOMBSTONES.key(), []));
        while let Some(Stored { record: tombstone, .. }) = tombstones.try_next().await? {
            if !tombstone.erased {
                unfinished.push(tombstone.of);
            }
        }
        if !unfinished.is_empty() {
            self.runs.erase_owners(&unfinished).await?;
        }

        let mut count = unfinished.len() as u64;
        if self.runs.is_erasing().await? {
            self.runs.erase_deleted_runs().await?;
            count += 1;
        }
        Ok(count)
    }

    /// The projects that `account` owned at their latest run. A host learns here of a project that it no longer lists,
    /// and that is still to be exported or deleted with the account, unless the host has given it to another account
    /// since.
    pub async fn projects_held_for(self, account: AccountId) -> Result<Vec<ProjectId>> {
        let mut owners = self.stored_projects().await?;
        owners.retain(|_, owner| *owner == account);
        Ok(owners.into_keys().collect())
    }

    /// Each project that has runs in the store, with the account that owned it at its latest run.
    pub async fn stored_projects(self) -> Result<BTreeMap<ProjectId, AccountId>> {
        let mut owners = BTreeMap::new();
        // The retention sweep leaves facts of the oldest runs. Any whole run is later, so its owner replaces theirs.
        for index in [Index::FACTS_BY_PROJECT, Index::RUNS_BY_PROJECT] {
            let mut scan = Scan::new(index, []).descending().limited_to(1);
            while let Some(latest) = self.runs.walk_undamaged::<Record>(scan.clone()).try_next().await? {
                let Some(Facts { project, owner, .. }) = latest.record.into_facts() else { break };
                owners.insert(project, owner);
                // This skips all earlier runs of the project.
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
        self.delete_owners(&[Owner::Project(project)]).await
    }

    /// Deletes an account as [`delete_project`](Self::delete_project) does a project: the projects that it `owned`,
    /// its bridges and their samples, and its name on the holds and in the audit lists of other projects.
    /// The runs that it has reported there as a member stay with those projects.
    ///
    /// # Errors
    /// The store failed. Some of the data may be left.
    pub async fn delete_account(&self, account: AccountId, owned: &[ProjectId]) -> Result<()> {
        let mut owners: Vec<_> = owned.iter().copied().map(Owner::Project).collect();
        owners.push(Owner::Account(account));
        self.delete_owners(&owners).await
    }

    pub(crate) async fn ensure_not_deleted(&self, project: &Project) -> Result<()> {
        if self.upkeep().is_project_deleted(project).await? { Err(Error::ProjectDeleted) } else { Ok(()) }
    }

    async fn any_deleted(&self, owners: &[Owner]) -> Result<bool, StoreError> {
        let keys: Vec<_> = owners.iter().map(|&owner| Key::tombstone(owner)).collect();
        Ok(self.store.get(&keys).await?.iter().any(Option::is_some))
    }

    async fn delete_owners(&self, owners: &[Owner]) -> Result<()> {
        self.put_tombstones(owners, Stage::Begun).await?;
        self.erase_owners(owners).await
    }

    /// Deletes all records of `owners`, who have their tombstones already.
    async fn erase_owners(&self, owners: &[Owner]) -> Result<()> {
        for &owner in owners {
            match owner {
                Owner::Project(project) => self.erase_project(project).await?,
                Owner::Account(account) => self.erase_account(account).await?,
            }
        }
        // The tombstones change only once the store's own files are clean, so that a crash leaves the work marked.
        self.store.erase_deleted().await?;
        self.put_tombstones(owners, Stage::Erased).await
    }

    async fn put_tombstones(&self, owners: &[Owner], stage: Stage) -> Result<()> {
        let attempt = || async {
            let mut tx = self.begin();
            for (index, &owner) in owners.iter().enumerate() {
                let is_repeat = owners[..index].contains(&owner);
                if !is_repeat {
                    // It is read so that an equal tombstone is not written again.
                    tx.get::<Tombstone>(Key::tombstone(owner)).await?;
                    tx.put(Tombstone { of: owner, erased: stage == Stage::Erased });
                }
            }
            tx.commit(()).await
        };
        self.retry(attempt).await
    }

    async fn erase_project(&self, project: ProjectId) -> Result<()> {
        for index in Table::ALL.iter().filter_map(|&table| index_by_project(table)) {
            self.erase(Scan::new(index, [project.into()])).await?;
        }
        Ok(())
    }

    async fn erase_account(&self, account: AccountId) -> Result<()> {
        for table in [Table::BRIDGES, Table::SAMPLES] {
            self.erase(Scan::new(table.key(), [account.into()])).await?;
        }
        self.forget_holder(account).await?;
        self.forget_actor(account).await
    }

    /// Takes the name of a deleted account off the holds that it has placed. The holds stay.
    async fn forget_holder(&self, account: AccountId) -> Result<()> {
        let mut holds = self.walk_undamaged::<Hold>(Scan::new(Index::HOLDS_BY_HOLDER, [account.into()]));
        while let Some(Stored { record: Hold { project, card, .. }, .. }) = holds.try_next().await? {
            let attempt = || async {
                let mut tx = self.begin_in_project(project);
                if let Some(hold) = tx.get::<Hold>(Key::hold(project, card)).await?
                    && hold.held_by == Some(account)
                {
                    tx.put(Hold { held_by: None, ..hold });
                }
                tx.commit(()).await
            };
            damage::skip_if_damaged_or_deleted(self.retry(attempt).await)?;
        }
        Ok(())
    }
}

/// How far a deletion has got.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Begun,
    Erased,
}

/// An index that has all of a project's records in `table` under the project's id, if the table has any such records.
fn index_by_project(table: Table) -> Option<Index> {
    match table {
        Table::FACTS => Some(Index::FACTS_BY_PROJECT),
        Table::COMMANDS => Some(Index::COMMANDS_BY_RUN),
        _ if table.key().columns()[0] == Column::PROJECT => Some(table.key()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_table_of_projects_is_left_out_of_a_deletion() {
        for &table in Table::ALL {
            assert_eq!(
                index_by_project(table).is_some(),
                table.columns().contains(&Column::PROJECT),
                "{}",
                table.name()
            );
        }
    }
}
