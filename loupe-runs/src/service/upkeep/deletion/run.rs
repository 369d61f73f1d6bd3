//! Deleting one run.
//!
//! The commit that removes the run also leaves [`Mark::Erasing`], which stays until the run's text is gone from the
//! view and from the store's own files. So a deletion that is cut short can be finished.
//!
//! A run is *swept* once the retention sweep has left only its facts. The *view* is a copy of the runs in columns,
//! which a *fold* brings up to date.

use crate::{
    Error, Project, Refusal, Result,
    engine::control,
    query::RunRef,
    record::{AuditAction, Facts, Identity, Mark, StoredBudget, SweptKey},
    service::{
        Runs, budgets,
        tx::{Abort, Tx},
    },
    store::{Key, Scan, Store, StoreError, Table},
    value::RunId,
};

impl Runs {
    /// Deletes a closed run at once, as for a secret that has leaked into it, and returns when its text is gone from
    /// the store's own files too. Its cost still counts, as that of a swept run does, also for each budget that counted
    /// it. Of its labels only those stay that such a budget names, or that its token has stamped. A run that is swept
    /// already loses the same.
    ///
    /// # Errors
    /// [`Refusal::CannotDelete`] for an open run, [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store
    /// failed. Then repeat the call, or leave the rest to [`finish_deletions`](crate::Upkeep::finish_deletions).
    pub async fn delete_run(&self, project: &Project, id: impl Into<RunRef>) -> Result<()> {
        let id = self.id_even_if_swept(project, id.into()).await?;
        let attempt = || async {
            let mut tx = self.begin_as_owner(project);
            let budgets = budgets::list_of(tx.get(Key::budgets(project.id)).await?);
            if let Some(run) = self.run_by_id(project.id, id).await? {
                project.check_control(&run.record)?;
                if run.record.state.is_open() {
                    return Err(Refusal::CannotDelete.into());
                }
                tx.reduce_to_facts(run, |facts| control::redact(facts, &budgets)).await?;
            } else {
                tx.redact_swept(project, id, &budgets).await?;
            }

            tx.audit(project, AuditAction::DeleteRun, id);
            tx.put(Mark::Erasing);
            tx.commit(()).await
        };
        self.retry(attempt).await?;
        self.erase_deleted_runs().await
    }

    /// Whether the text of a deleted run may still be in the view or in the store's own files.
    pub(super) async fn is_erasing(&self) -> Result<bool, StoreError> {
        Ok(self.get::<Mark>(Key::mark(Mark::Erasing)).await?.is_some())
    }

    /// Rids the view and the store's own files of the text of deleted runs, and then removes the mark.
    pub(super) async fn erase_deleted_runs(&self) -> Result<()> {
        // The mark is read first, so that the commit fails if another deletion sets it meanwhile.
        let mut tx = self.begin();
        tx.get::<Mark>(Key::mark(Mark::Erasing)).await?;

        self.fold_now().await?;
        self.store.erase_deleted().await?;

        tx.delete(Key::mark(Mark::Erasing));
        match tx.commit(()).await {
            // After a conflict the mark is another deletion's, which removes it in its turn.
            Ok(()) | Err(Abort::Conflict) => Ok(()),
            Err(Abort::Failed(error)) => Err(error),
        }
    }

    /// The server's id of a run, named as for [`run`](Self::run), also where it is swept or deleted.
    async fn id_even_if_swept(&self, project: &Project, name: RunRef) -> Result<RunId> {
        match self.find_run(project, name).await {
            Ok(live) => return Ok(live.record.id),
            Err(Error::RunNotFound) => {}
            Err(error) => return Err(error),
        }
        if let Some(key) = name.key {
            let with_key = Scan::new(Table::SWEPT_KEYS.key(), [project.id.into(), key.into()]);
            let mut swept: Vec<SweptKey> = self.in_order_of_creation(with_key).await?;
            // Such a record is no swept run's: it points from an import to the run that has recorded the same work.
            swept.retain(|swept| swept.of != Identity::covered(project.id, key));
            if let [only] = &swept[..] {
                return Ok(only.run);
            }
        }
        name.id.ok_or(Error::RunNotFound)
    }
}

impl Tx<'_> {
    /// Redacts the facts of a swept run. One that has nothing left to lose is not found, unless its erasure may be
    /// unfinished.
    async fn redact_swept(&mut self, project: &Project, id: RunId, budgets: &[StoredBudget]) -> Result<()> {
        let before = match self.get::<Facts>(Key::facts(id)).await? {
            Some(facts) if facts.project == project.id => facts,
            _ => return Err(Error::RunNotFound),
        };
        project.check_control(&before)?;

        let mut facts = before.clone();
        control::redact(&mut facts, budgets);
        if facts == before && !self.runs.is_erasing().await? {
            return Err(Error::RunNotFound);
        }
        self.put(facts);
        Ok(())
    }
}
