//! How reports name a run.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    record::Run,
    value::{BridgeId, ProjectId, RunId, RunKey, SessionId, SubjectId},
};

/// What identifies a run: its project, its bridge, and the key that the bridge gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) project: ProjectId,
    pub(crate) key: RunKey,
    #[serde(rename = "reporter")]
    pub(crate) bridge: BridgeId,
}

impl Identity {
    pub(crate) fn new(project: ProjectId, key: RunKey, bridge: BridgeId) -> Self {
        Self { project, key, bridge }
    }

    /// The identity under which a [`SweptKey`] says that a bridge's run has recorded the work that an import calls
    /// `key`. Stored keys depend on this.
    pub(crate) fn covered(project: ProjectId, key: RunKey) -> Self {
        Self::new(project, key, Uuid::new_v5(&key.to_uuid(), b"covered").into())
    }

    /// The identity of an interactive run, which is its project, subject and session.
    ///
    /// Hashes of those stand in for the key and the bridge, so that no id which a bridge picks collides with them.
    /// Stored keys depend on this: it must never change.
    pub(crate) fn interactive(project: ProjectId, subject: SubjectId, session: SessionId) -> Self {
        let key = Uuid::new_v5(&subject.to_uuid(), session.to_uuid().as_bytes());
        Self::new(project, key.into(), Uuid::new_v5(&key, b"interactive").into())
    }
}

impl Run {
    /// The identity under which the run is stored. Only an interactive run has no key.
    pub(crate) fn identity(&self) -> Identity {
        if let Some(key) = self.detail.key
            && let Some(bridge) = self.bridge
        {
            return Identity::new(self.project, key, bridge);
        }
        let session = self.session.unwrap_or(Uuid::nil().into());
        Identity::interactive(self.project, self.subject.id(), session)
    }
}

/// What the retention sweep leaves under a run's identity, so that a report months later is known as a repeat.
///
/// Under a [covered](Identity::covered) identity, it names the run that has recorded an import's work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SweptKey {
    pub(crate) of: Identity,
    pub(crate) run: RunId,
}
