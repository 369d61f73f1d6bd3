//! Pausing a bridge.

use crate::{
    Error, Project, Refusal, Result, engine::control, record::AuditAction, service::Runs, store::Key, value::BridgeId,
};

impl Runs {
    /// Asks a bridge that follows the project to take no new work. A pause never expires.
    ///
    /// # Errors
    /// [`Error::Refused`], [`Error::BridgeNotInProject`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn pause_bridge(&self, project: &Project, bridge: BridgeId) -> Result<()> {
        let paused = true;
        self.request_pause(project, bridge, paused).await
    }

    /// Ends the pause of a bridge.
    ///
    /// # Errors
    /// As for [`pause_bridge`](Self::pause_bridge).
    pub async fn unpause_bridge(&self, project: &Project, bridge: BridgeId) -> Result<()> {
        let paused = false;
        self.request_pause(project, bridge, paused).await
    }

    /// Sets whether a bridge is asked to pause. Where two persons use the same id in the project, it sets that for
    /// both.
    async fn request_pause(&self, project: &Project, id: BridgeId, paused: bool) -> Result<()> {
        project.check_manage()?;
        let mut bridges = self.bridges_of_reporters(project).await?;
        bridges.retain(|bridge| bridge.id == id);
        if bridges.is_empty() {
            return Err(Refusal::BridgeNotConnected.into());
        }
        bridges.retain(|bridge| bridge.projects.contains(&project.id));
        if bridges.is_empty() {
            return Err(Error::BridgeNotInProject);
        }

        let action = if paused { AuditAction::PauseBridge } else { AuditAction::UnpauseBridge };
        let attempt = || async {
            let mut tx = self.begin_as_owner(project);
            for bridge in &bridges {
                let current = tx.get(Key::bridge(&bridge.person(), id)).await?;
                tx.put(control::request_pause(current, project.id, paused)?);
            }
            tx.audit(project, action, id);
            tx.commit(()).await
        };
        self.retry(attempt).await
    }
}
