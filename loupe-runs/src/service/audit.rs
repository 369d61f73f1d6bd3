//! The audit list: what people have done in a project.

use futures_util::TryStreamExt;

use super::{Questions, Runs, damage, tx::Tx};
use crate::{
    Project, Result,
    answer::AuditPage,
    query::{Cursor, PageRequest},
    record::{AuditAction, AuditEntry, AuditRow},
    store::{Index, Key, Scan, Store},
    value::AccountId,
};

impl Questions<'_> {
    /// A page of the controls, deletions and changes that [callers](Project::caller) have carried out in the project,
    /// the latest first. The retention sweep takes none of them.
    ///
    /// # Errors
    /// [`Forbidden`](crate::Error::Forbidden) below a manager, [`ProjectDeleted`](crate::Error::ProjectDeleted), or the
    /// store failed.
    pub async fn audit(self, project: &Project, page: PageRequest) -> Result<AuditPage> {
        project.check_manage()?;
        self.runs.ensure_not_deleted(project).await?;

        let after = page.cursor.map(|cursor| vec![cursor.sequence.into()]);
        let scan = Scan::new(Index::AUDIT_BY_PROJECT, [project.id.into()]).descending().starting_after(after);
        // One row beyond the page shows whether another page follows.
        let mut rows = self.runs.store.scan(&scan.limited_to(page.limit + 1)).await?;
        let mut next = None;
        if rows.len() > page.limit {
            rows.truncate(page.limit);
            next = rows.last().map(|last| Cursor::at(last.sequence));
        }

        let mut entries = Vec::new();
        for row in rows {
            entries.push(row.downcast::<AuditRow>()?.record.entry);
        }
        Ok(AuditPage { entries, next })
    }
}

impl Runs {
    /// Takes the name of a deleted account out of every project's audit list.
    pub(crate) async fn forget_actor(&self, account: AccountId) -> Result<()> {
        let mut rows = self.walk_undamaged::<AuditRow>(Scan::new(Index::AUDIT_BY_ACTOR, [account.into()]));
        while let Some(found) = rows.try_next().await? {
            let AuditRow { project, id, .. } = found.record;
            let attempt = || async {
                let mut tx = self.begin_in_project(project);
                if let Some(mut row) = tx.get::<AuditRow>(Key::audit_row(project, id)).await? {
                    row.forget_actor();
                    tx.put(row);
                }
                tx.commit(()).await
            };
            damage::skip_if_damaged_or_deleted(self.retry(attempt).await)?;
        }
        Ok(())
    }
}

impl Tx<'_> {
    /// Adds what the project's caller has done to the audit list, in the same commit. Call it after the writes: a
    /// transaction that has none has done nothing, and adds no entry.
    pub(crate) fn audit(&mut self, project: &Project, action: AuditAction, subject: impl ToString) {
        let Some(caller) = &project.caller else { return };
        if !self.has_writes() {
            return;
        }
        let actor = match project.stamp.user() {
            Some(user) => user.to_string(),
            None => caller.name.clone(),
        };
        let entry = AuditEntry { at: self.now, actor, action, subject: subject.to_string() };
        let id = uuid::Uuid::now_v7().into();
        self.put(AuditRow { project: project.id, id, account: Some(caller.account), entry });
    }
}
