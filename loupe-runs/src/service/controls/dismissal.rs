//! Dismissing a run that needs attention.

use crate::{Project, Result, engine::control, record::AuditAction, service::Runs, value::RunId};

impl Runs {
    /// Says that a run needs no attention. That holds until its state changes, as when the outcome of a run that timed
    /// out arrives after all.
    ///
    /// # Errors
    /// [`CannotDismiss`](crate::Refusal::CannotDismiss), [`RunNotFound`](crate::Error::RunNotFound),
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn dismiss(&self, project: &Project, run: RunId) -> Result<()> {
        let attempt = || async {
            let mut tx = self.begin_as_owner(project);
            let mut dismissed = tx.run_to_control(project, run).await?;
            control::dismiss(&mut dismissed)?;
            tx.put(dismissed);
            tx.audit(project, AuditAction::Dismiss, run);
            tx.commit(()).await
        };
        self.retry(attempt).await
    }
}
