//! The lines that Claude Code stores and prints. The two differ only in the spelling of some keys.

use std::{borrow::Cow, collections::BTreeMap};

use loupe_runs::value::{Cause, Timestamp};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::{
    ModelTotal, Service, Tokens, Totals,
    decoding::{
        cause::{cause_of_status, interrupted},
        json::{Content, ContentPart, Maybe, Text},
    },
};

/// The tool that starts a subagent, by its new and its old name.
pub(super) const SUBAGENT_TOOLS: [&str; 2] = ["Agent", "Task"];

/// The model of a message that Claude Code has written itself.
pub(super) const NO_MODEL: &str = "<synthetic>";

/// A line of any type, which is read in one pass. Most of its bytes are a tool's output, which no field here reads.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Line<'a> {
    #[serde(borrow)]
    pub(super) r#type: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) subtype: Maybe<&'a str>,
    pub(super) timestamp: Maybe<Timestamp>,
    pub(super) uuid: Maybe<&'a str>,
    pub(super) parent_uuid: Maybe<&'a str>,
    pub(super) session_id: Maybe<&'a str>,
    #[serde(rename = "session_id")]
    pub(super) printed_session_id: Maybe<&'a str>,
    pub(super) entrypoint: Maybe<&'a str>,
    pub(super) cwd: Option<&'a RawValue>,
    pub(super) git_branch: Option<&'a RawValue>,
    /// It is boxed, since a line is moved several times while it is parsed.
    pub(super) message: Option<Box<Message<'a>>>,
    pub(super) request_id: Maybe<&'a str>,

    pub(super) is_sidechain: Maybe<bool>,
    pub(super) agent_id: Maybe<&'a str>,
    #[serde(rename = "parent_tool_use_id")]
    pub(super) printed_parent_call: Maybe<&'a str>,
    /// The content of a `progress` line, which may hold a line of a subagent.
    pub(super) data: Option<&'a RawValue>,

    /// On an answer that the CLI's fork has copied, the session that it is from.
    pub(super) request_session_id: Maybe<&'a str>,
    /// On any line that the SDK's fork has copied and given a new `uuid`, where it is from.
    pub(super) forked_from: Maybe<ForkedFrom<'a>>,

    pub(super) is_meta: Maybe<bool>,
    pub(super) is_compact_summary: Maybe<bool>,
    pub(super) prompt_source: Maybe<&'a str>,
    pub(super) origin: Maybe<Origin<'a>>,
    pub(super) interrupted_by_cancel: Maybe<bool>,
    #[serde(alias = "tool_use_result")]
    pub(super) tool_use_result: Maybe<ToolResult>,
    pub(super) attachment: Maybe<Typed<'a>>,

    /// The answer's cost in dollars. Only releases before 1.0.9 state it.
    #[serde(rename = "costUSD")]
    pub(super) cost: Maybe<f64>,
    #[serde(alias = "is_api_error_message")]
    is_api_error_message: Maybe<bool>,
    error: Maybe<&'a str>,
    #[serde(alias = "api_error")]
    api_error: Maybe<&'a str>,
    #[serde(alias = "api_error_status")]
    api_error_status: Maybe<u16>,
}

/// All that is read of a line that has another shape than [`Line`].
#[derive(Deserialize)]
pub(super) struct Typed<'a> {
    #[serde(borrow)]
    pub(super) r#type: Cow<'a, str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ForkedFrom<'a> {
    pub(super) session_id: &'a str,
    pub(super) message_uuid: &'a str,
}

#[derive(Deserialize)]
pub(super) struct Origin<'a> {
    pub(super) kind: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Progress<'a> {
    #[serde(borrow)]
    pub(super) message: Line<'a>,
    pub(super) agent_id: &'a str,
}

/// What the result of a tool says of a subagent or a background task.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolResult {
    background_task_id: Maybe<String>,
    is_async: Maybe<bool>,
    pub(super) agent_id: Maybe<String>,
    pub(super) status: Maybe<String>,
}

impl ToolResult {
    /// The id of the background task or the background subagent that the tool has started.
    pub(super) fn background_id(&self) -> Option<String> {
        match &self.background_task_id.0 {
            Some(task) => Some(task.clone()),
            None if self.is_async.is_true() => self.agent_id.0.clone(),
            None => None,
        }
    }
}

impl Line<'_> {
    /// The cause of the failure, if this line reports an error of the API in place of an answer.
    pub(super) fn failure(&self) -> Option<Cause> {
        if !self.is_api_error_message.is_true() {
            return None;
        }
        let cause = match (self.error.0, self.api_error.0, self.api_error_status.0) {
            (Some("rate_limit" | "billing_error"), ..) => Cause::usage_limit(),
            (Some("authentication_failed"), ..) => Cause::auth(),
            (_, _, Some(status)) => cause_of_status(status),
            (_, Some("connection_failed"), _) | (Some("server_error"), ..) => Cause::network(),
            _ => Cause::provider(),
        };
        Some(cause.with_message(self.texts().next().unwrap_or_default()))
    }

    pub(super) fn blocks(&self) -> &[Block<'_>] {
        match &self.message {
            Some(message) => &message.content.0,
            None => &[],
        }
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks().iter().filter_map(|block| block.text.text())
    }
}

/// A prompt, a tool's result, or one content block of an answer. Each block has a line, with the whole answer's usage.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Message<'a> {
    pub(super) id: Maybe<&'a str>,
    pub(super) model: Maybe<&'a str>,
    #[serde(borrow)]
    pub(super) usage: Maybe<Usage<'a>>,
    pub(super) stop_reason: Maybe<&'a str>,
    content: Content<Block<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Usage<'a> {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    #[serde(default)]
    cache_creation: Maybe<Lifetimes>,
    #[serde(default, borrow)]
    speed: Maybe<&'a str>,
    #[serde(default)]
    inference_geo: Maybe<&'a str>,
    #[serde(default)]
    server_tool_use: Maybe<ServerTools>,
    /// The requests that the provider made for this answer. The usage around them has only those of the type `message`.
    #[serde(default)]
    pub(super) iterations: Maybe<Vec<Usage<'a>>>,
    /// The type of an iteration. Like `model`, it is set only on an iteration.
    #[serde(default)]
    pub(super) r#type: Maybe<&'a str>,
    #[serde(default)]
    pub(super) model: Maybe<String>,
}

#[derive(Deserialize)]
struct Lifetimes {
    ephemeral_1h_input_tokens: u64,
}

#[derive(Deserialize)]
struct ServerTools {
    web_search_requests: u32,
}

impl Usage<'_> {
    pub(super) fn tokens(&self) -> Tokens {
        let all_writes = self.cache_creation_input_tokens.unwrap_or(0);
        let for_an_hour =
            self.cache_creation.0.as_ref().map_or(0, |writes| writes.ephemeral_1h_input_tokens).min(all_writes);
        Tokens {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_input_tokens.unwrap_or(0),
            cache_write: all_writes - for_an_hour,
            cache_write_1h: for_an_hour,
        }
    }

    /// The size of the answer's largest prompt. It is unknown if either count of the cache is missing.
    pub(super) fn context(&self) -> Option<u64> {
        if self.cache_read_input_tokens.is_none() || self.cache_creation_input_tokens.is_none() {
            return None;
        }
        let messages = self.iterations.0.iter().flatten().filter(|iteration| iteration.r#type.0 == Some("message"));
        let largest = messages.map(|iteration| iteration.tokens().context()).max();
        Some(largest.unwrap_or(self.tokens().context()))
    }

    pub(super) fn service(&self) -> Service {
        let is_region = |name: &&str| !["", "global", "not_available"].contains(name);
        Service {
            tier: self.speed.0.and_then(Service::tier_named),
            region: self.inference_geo.0.filter(is_region).map(str::to_owned),
            searches: self.server_tool_use.0.as_ref().map_or(0, |tools| tools.web_search_requests),
        }
    }
}

impl ContentPart for Block<'_> {
    fn of_text(text: Text) -> Self {
        Self { text: Maybe(Some(text)), ..Self::default() }
    }

    fn text(&self) -> Option<&str> {
        self.text.text()
    }
}

/// An answer whose content has an unknown shape. Its usage still counts.
#[derive(Deserialize)]
pub(super) struct OddAnswer<'a> {
    timestamp: Timestamp,
    #[serde(default, rename = "isSidechain")]
    is_sidechain: Maybe<bool>,
    #[serde(borrow)]
    message: OddMessage<'a>,
}

#[derive(Deserialize)]
struct OddMessage<'a> {
    id: Maybe<&'a str>,
    model: Maybe<&'a str>,
    #[serde(borrow)]
    usage: Maybe<Usage<'a>>,
    #[serde(default)]
    stop_reason: Maybe<&'a str>,
}

impl<'a> From<OddAnswer<'a>> for Line<'a> {
    fn from(odd: OddAnswer<'a>) -> Self {
        let OddMessage { id, model, usage, stop_reason } = odd.message;
        Self {
            r#type: "assistant".into(),
            timestamp: Maybe(Some(odd.timestamp)),
            is_sidechain: odd.is_sidechain,
            message: Some(Box::new(Message { id, model, usage, stop_reason, content: Content::default() })),
            ..Self::default()
        }
    }
}

/// One block of a message's content: a text, a tool call, a tool's result, an image or a document.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block<'a> {
    text: Maybe<Text>,
    /// The id of a tool call, which also has a `name` and an `input`.
    #[serde(borrow)]
    pub(super) id: Maybe<&'a str>,
    pub(super) name: Maybe<&'a str>,
    pub(super) input: Maybe<Input>,
    /// In a tool's result, the id of its call.
    pub(super) tool_use_id: Maybe<&'a str>,
    pub(super) is_error: Maybe<bool>,
    /// It is present in an image or a document.
    pub(super) source: Option<IgnoredAny>,
}

/// All that is read of a tool call's arguments.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Input {
    pub(super) command: Maybe<Text>,
    #[serde(alias = "bash_id", alias = "shell_id")]
    pub(super) task_id: Maybe<String>,
}

/// The totals in a stored `cost-state` line, or in a printed `result` line.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CostState {
    model_usage: BTreeMap<String, ModelUsage>,
    #[serde(default)]
    start_time: Maybe<i64>,
    #[serde(default)]
    has_unknown_model_cost: Maybe<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModelUsage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    #[serde(default)]
    cache_creation_ephemeral1h_input_tokens: u64,
    #[serde(default, rename = "costUSD")]
    cost: Maybe<f64>,
    #[serde(default)]
    cost_basis: Maybe<String>,
}

impl From<CostState> for Totals {
    fn from(state: CostState) -> Self {
        let mut models = BTreeMap::new();
        for (name, usage) in state.model_usage {
            let for_an_hour = usage.cache_creation_ephemeral1h_input_tokens.min(usage.cache_creation_input_tokens);
            let tokens = Tokens {
                input: usage.input_tokens,
                output: usage.output_tokens,
                cache_read: usage.cache_read_input_tokens,
                cache_write: usage.cache_creation_input_tokens - for_an_hour,
                cache_write_1h: for_an_hour,
            };
            // Claude Code makes up a cost for a model that it does not know. A stored line says only that it did so for
            // some model.
            let is_cost_in_doubt = match usage.cost_basis.0 {
                Some(basis) => basis == "unknown",
                None => state.has_unknown_model_cost.is_true(),
            };
            let cost = usage.cost.0.filter(|&cost| cost >= 0.0);
            models.insert(name, ModelTotal { tokens, cost, is_cost_in_doubt });
        }
        Self { models, counted_since: state.start_time.0 }
    }
}

/// The printed `result` line, apart from its totals.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Ending {
    pub(super) result: Maybe<Text>,
    is_error: Maybe<bool>,
    subtype: Maybe<Text>,
    terminal_reason: Maybe<Text>,
    api_error_status: Maybe<u16>,
    errors: Maybe<Vec<Text>>,
}

impl Ending {
    /// Why the run failed, or `None` if it succeeded.
    pub(super) fn failure(&self) -> Option<Cause> {
        let reason = self.terminal_reason.text().unwrap_or_default();
        if reason.starts_with("aborted") {
            return Some(interrupted(super::SPEC.name));
        }
        if !self.is_error.is_true() {
            return None;
        }

        let subtype = self.subtype.text().unwrap_or_default();
        let message = self.result.text().or_else(|| self.first_error()).unwrap_or_default();
        let cause = if reason == "max_turns" || subtype == "error_max_turns" {
            Cause::max_turns()
        } else if subtype == "error_max_budget_usd" {
            Cause::budget()
        } else if let Some(status) = self.api_error_status.0 {
            cause_of_status(status)
        } else if message.starts_with("API Error: Connection") {
            Cause::network()
        } else {
            Cause::provider()
        };
        Some(cause.with_message(message))
    }

    fn first_error(&self) -> Option<&str> {
        let Text(error) = self.errors.0.as_ref()?.first()?;
        Some(error)
    }
}
