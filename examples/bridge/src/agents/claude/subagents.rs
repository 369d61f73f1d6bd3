//! Which subagents a session says that it started, and which of them its files show.

use std::{collections::HashMap, path::Path, sync::LazyLock};

use memchr::memmem::Finder;
use serde::Deserialize;

use super::format::{Assistant, SUBAGENT_TOOLS, User};
use crate::agents::{Archive, json::Maybe, text_of};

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

/// The calls by which subagents started their own, each with the place of its turn. Their results name no file.
#[derive(Default)]
pub(super) struct Nested(pub(super) HashMap<String, usize>);

impl Nested {
    pub(super) fn take_answer(&mut self, line: &str, place: usize) {
        let may_start_one = SUBAGENT_TOOLS.iter().any(|tool| line.contains(&format!("\"{tool}\"")));
        let assistant = may_start_one.then(|| serde_json::from_str::<Assistant>(line).ok()).flatten();
        let blocks = assistant.iter().flat_map(|assistant| &assistant.message.content.0);
        let calls = blocks.filter(|block| block.name.text().is_some_and(|tool| SUBAGENT_TOOLS.contains(&tool)));
        self.0.extend(calls.filter_map(|call| Some((call.id.text()?.to_owned(), place))));
    }

    /// A call that failed may have started none.
    pub(super) fn take_result(&mut self, line: &[u8]) {
        let user = (!self.0.is_empty()).then(|| serde_json::from_str::<User>(&text_of(line)).ok()).flatten();
        let failed = user.iter().flat_map(|user| &user.message.content.0).filter(|block| block.is_error.is_true());
        for call in failed.filter_map(|block| block.tool_use_id.text()) {
            self.0.remove(call);
        }
    }

    /// Drops the call that started the subagent of `file`, unless that is cut short. A note beside it names the call.
    pub(super) fn take_file(&mut self, file: &Path, has_ended: bool, archive: &mut Archive) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Note {
            tool_use_id: String,
            #[serde(default)]
            finished: Maybe<bool>,
        }
        let note = (!self.0.is_empty()).then(|| archive.first_line(&file.with_extension("meta.json"))).flatten();
        let note = note.and_then(|note| serde_json::from_str::<Note>(&note).ok());
        if let Some(note) = note.filter(|note| has_ended || !note.finished.is_true()) {
            self.0.remove(&note.tool_use_id);
        }
    }
}
