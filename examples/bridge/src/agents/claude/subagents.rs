//! Which subagents a session says that it started, and which of them its files show.

use std::{collections::HashMap, sync::LazyLock};

use memchr::memmem::Finder;
use serde::Deserialize;

use crate::agents::{history::text_of, json::Maybe};

static MARK: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""agentId":"#));

/// The result of a call that started a subagent.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Launch {
    pub(super) agent_id: String,
    #[serde(default)]
    status: Maybe<String>,
}

impl Launch {
    /// From a line with a tool's result.
    pub(super) fn read(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Line {
            tool_use_result: Launch,
        }
        MARK.find(line)?;
        let launch = serde_json::from_str::<Line>(&text_of(line)).ok()?.tool_use_result;
        // Other tools name agents that have no file here, such as a remote one.
        (launch.is_over() || launch.status.0.as_deref() == Some("async_launched")).then_some(launch)
    }

    /// Otherwise it works on in the background, perhaps during later turns.
    pub(super) fn is_over(&self) -> bool {
        self.status.0.as_deref() == Some("completed")
    }
}

/// By its id, whether each subagent that has a file has its last answer there.
#[derive(Default)]
pub(super) struct Filed(pub(super) HashMap<String, bool>);

impl Filed {
    pub(super) fn lacks(&self, launch: &Launch) -> bool {
        self.0.get(&launch.agent_id).is_none_or(|&has_ended| launch.is_over() && !has_ended)
    }
}
