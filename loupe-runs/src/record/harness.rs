//! What runs a worker.
//!
//! A report, a run, its answers and the export each hold this whole, so a new field of it needs no line in any of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::take_if_sent;
use crate::{
    body::Node,
    value::{HarnessAccount, HarnessSessionId, ModelName, SessionId, Slug},
};

/// What runs a worker. Any report can bring each part, and the last one sent holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Harness {
    /// The harness, such as `claude-code` or `codex`.
    #[serde(rename = "harness")]
    pub name: Option<Slug>,
    /// The harness account.
    pub account: Option<HarnessAccount>,
    /// The model that it runs.
    pub model: Option<ModelName>,
    /// The harness's own id of the session.
    #[serde(rename = "harnessSessionId")]
    pub session: Option<HarnessSessionId>,
}

impl Harness {
    /// Reads its keys of a report's body.
    pub(crate) fn read_from(report: &Node<'_>) -> Self {
        Self {
            name: report.optional("harness"),
            account: report.optional("account"),
            model: report.optional("model"),
            session: report.optional("harnessSessionId"),
        }
    }

    /// Its own id of the session, else the run's `session`.
    pub(crate) fn session_name(&self, session: Option<SessionId>) -> Option<String> {
        match &self.session {
            Some(own) => Some(own.to_string()),
            None => session.map(|id| id.to_string()),
        }
    }

    /// The same as an id.
    pub(crate) fn session_id(&self, session: Option<SessionId>) -> Option<SessionId> {
        self.session.as_ref().map(HarnessSessionId::to_session_id).or(session)
    }

    /// Takes each part that `sent` has.
    pub(crate) fn update(&mut self, sent: &Self) {
        take_if_sent(&mut self.name, &sent.name);
        take_if_sent(&mut self.account, &sent.account);
        take_if_sent(&mut self.model, &sent.model);
        take_if_sent(&mut self.session, &sent.session);
    }
}
