//! How reports name a run.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Run;
use crate::value::{BridgeId, ProjectId, RunKey, SessionId, SubjectId};

/// What makes two reports be of the same run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) project: ProjectId,
    pub(crate) key: RunKey,
    pub(crate) reporter: BridgeId,
}

impl Identity {
    pub(crate) fn new(project: ProjectId, key: RunKey, reporter: BridgeId) -> Self {
        Self { project, key, reporter }
    }

    /// Where a mark stands if a bridge's run has recorded the work that an import calls `key`. Stored keys depend on
    /// this.
    pub(crate) fn covered(project: ProjectId, key: RunKey) -> Self {
        Self::new(project, key, Uuid::new_v5(&key.to_uuid(), b"covered").into())
    }

    /// An interactive run has hashes where other runs have their key and bridge, so that no id which a bridge picks
    /// meets them. Stored keys depend on this: it must never change.
    pub(crate) fn interactive(project: ProjectId, subject: SubjectId, session: SessionId) -> Self {
        let key = Uuid::new_v5(&subject.to_uuid(), session.to_uuid().as_bytes());
        Self::new(project, key.into(), Uuid::new_v5(&key, b"interactive").into())
    }
}

impl Run {
    pub(crate) fn identity(&self) -> Identity {
        match (self.detail.key, self.bridge) {
            (Some(key), Some(bridge)) => Identity::new(self.project, key, bridge),
            _ => Identity::interactive(self.project, self.subject.id(), self.session.unwrap_or(Uuid::nil().into())),
        }
    }
}
