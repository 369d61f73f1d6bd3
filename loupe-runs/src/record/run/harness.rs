//! The harness that runs a worker.
//!
//! Reports, runs, answers and the export each hold a whole [`Harness`], so a new field needs no line in any of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    body::Node,
    record::take_if_sent,
    value::{HarnessAccount, HarnessSessionId, ModelName, SessionId, Slug},
};

/// What runs a worker. Any report can bring each field, and the last value sent holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Harness {
    /// The harness, such as `claude-code` or `codex`.
    #[serde(rename = "harness")]
    pub name: Option<Slug>,
    /// The harness account.
    pub account: Option<HarnessAccount>,
    /// The model that the harness runs.
    pub model: Option<ModelName>,
    /// The harness's own id of the session.
    #[serde(rename = "harnessSessionId")]
    pub session: Option<HarnessSessionId>,
}

impl Harness {
    /// Reads the harness's fields from a report's body.
    pub(crate) fn read_from(report: &Node<'_>) -> Self {
        Self {
            name: report.optional("harness"),
            account: report.optional("account"),
            model: report.optional("model"),
            session: report.optional("harnessSessionId"),
        }
    }

    /// The name of a run's session: the harness's own id of it, else the run's `session`.
    pub(crate) fn session_name(&self, session: Option<SessionId>) -> Option<String> {
        match &self.session {
            Some(own_id) => Some(own_id.to_string()),
            None => session.map(|id| id.to_string()),
        }
    }

    /// The [name of a run's session](Self::session_name) as a uuid.
    pub(crate) fn session_id(&self, session: Option<SessionId>) -> Option<SessionId> {
        self.session.as_ref().map(HarnessSessionId::to_session_id).or(session)
    }

    /// Takes each field that `sent` has, and keeps the others.
    pub(crate) fn update(&mut self, sent: &Self) {
        take_if_sent(&mut self.name, &sent.name);
        take_if_sent(&mut self.account, &sent.account);
        take_if_sent(&mut self.model, &sent.model);
        take_if_sent(&mut self.session, &sent.session);
    }
}
