//! The lines that Claude Code stores and prints. The two differ only in the spelling of some keys.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use loupe_runs::value::{Cause, Timestamp};
use serde::{
    Deserialize,
    de::{SeqAccess, Visitor, value::SeqAccessDeserializer},
};

use crate::agents::{
    Tokens,
    history::id_by_time,
    json::{Maybe, Text},
    transcript::cause_of_status,
};

/// What every line is first read for.
#[derive(Deserialize)]
pub(super) struct Head<'a> {
    pub(super) r#type: &'a str,
    #[serde(default)]
    pub(super) timestamp: Maybe<Timestamp>,
    /// Only a printed line has it in this spelling.
    #[serde(default, borrow)]
    pub(super) session_id: Maybe<&'a str>,
    #[serde(default, borrow)]
    pub(super) entrypoint: Maybe<&'a str>,
    #[serde(default, rename = "isSidechain")]
    is_sidechain: Maybe<bool>,
    #[serde(default, borrow)]
    parent_tool_use_id: Maybe<&'a str>,
    /// On a line that a fork has copied, the session that it is from.
    #[serde(default, borrow, rename = "requestSessionId")]
    pub(super) copied_from: Maybe<&'a str>,
}

impl Head<'_> {
    pub(super) fn is_of_subagent(&self) -> bool {
        self.is_sidechain.is_true() || self.parent_tool_use_id.0.is_some()
    }
}

/// One content block of a message. Each block has a line of its own, with the usage of the whole message.
#[derive(Deserialize)]
pub(super) struct Assistant {
    pub(super) message: Message,
    #[serde(default, rename = "isApiErrorMessage", alias = "is_api_error_message")]
    is_api_error: Maybe<bool>,
    #[serde(default)]
    error: Maybe<Text>,
    #[serde(default, rename = "apiError", alias = "api_error")]
    api_error: Maybe<Text>,
    #[serde(default, rename = "apiErrorStatus", alias = "api_error_status")]
    status: Maybe<u16>,
}

impl Assistant {
    /// The cause, if this is no answer of the model but the note that it could not be had.
    pub(super) fn failure(&self) -> Option<Cause> {
        let cause = match (self.error.text(), self.api_error.text(), self.status.0) {
            _ if !self.is_api_error.is_true() => return None,
            (Some("rate_limit" | "billing_error"), ..) => Cause::usage_limit(),
            (Some("authentication_failed"), ..) => Cause::auth(),
            (_, _, Some(status)) => cause_of_status(status),
            (_, Some("connection_failed"), _) | (Some("server_error"), ..) => Cause::network(),
            _ => Cause::provider(),
        };
        Some(cause.with_message(self.message.content.text().unwrap_or_default()))
    }
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: String,
    pub(super) model: String,
    pub(super) usage: Usage,
    #[serde(default, deserialize_with = "any_content")]
    pub(super) content: Content,
}

/// Of a stored line, what a sum over a whole history needs: a [`Head`] and an [`Assistant`] in one pass, without the
/// content.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Answer<'a> {
    pub(super) r#type: &'a str,
    pub(super) timestamp: Timestamp,
    #[serde(borrow)]
    pub(super) message: Billed<'a>,
    #[serde(default)]
    pub(super) is_sidechain: Maybe<bool>,
    #[serde(default)]
    pub(super) is_api_error_message: Maybe<bool>,
    #[serde(default, borrow, rename = "requestSessionId")]
    pub(super) copied_from: Maybe<&'a str>,
}

#[derive(Deserialize)]
pub(super) struct Billed<'a> {
    #[serde(borrow)]
    pub(super) id: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) model: Cow<'a, str>,
    pub(super) usage: Usage,
    #[serde(default, borrow)]
    pub(super) stop_reason: Maybe<&'a str>,
}

/// The tool that starts a subagent, by its new and its old name.
pub(super) const SUBAGENT_TOOLS: [&str; 2] = ["Agent", "Task"];

/// The model of a message that Claude Code has written itself.
pub(super) const NO_MODEL: &str = "<synthetic>";

#[derive(Deserialize)]
pub(super) struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    #[serde(default)]
    cache_creation: Maybe<Lifetimes>,
}

#[derive(Deserialize)]
struct Lifetimes {
    ephemeral_1h_input_tokens: u64,
}

impl Usage {
    pub(super) fn tokens(&self) -> Tokens {
        let for_an_hour = self.cache_creation.0.as_ref().map_or(0, |writes| writes.ephemeral_1h_input_tokens);
        let cached = [self.cache_read_input_tokens, self.cache_creation_input_tokens].map(Option::unwrap_or_default);
        tokens([self.input_tokens, self.output_tokens, cached[0], cached[1], for_an_hour])
    }

    /// Unknown where a part of it is.
    pub(super) fn context(&self) -> Option<u64> {
        self.cache_read_input_tokens.and(self.cache_creation_input_tokens).map(|_| self.tokens().context())
    }
}

/// The last count is a part of the one before it.
fn tokens([input, output, cache_read, all_writes, for_an_hour]: [u64; 5]) -> Tokens {
    let cache_write_1h = for_an_hour.min(all_writes);
    Tokens { input, output, cache_read, cache_write: all_writes - cache_write_1h, cache_write_1h }
}

/// A list of blocks, or a string that stands for one block of text.
#[derive(Default)]
pub(super) struct Content(pub(super) Vec<Block>);

impl Content {
    pub(super) fn text(&self) -> Option<&str> {
        self.0.iter().find_map(|block| block.text.text())
    }
}

/// In one pass, since a tool's result is most of what an agent prints.
impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: serde::Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Vec<Block>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list of blocks")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<Block>, E> {
                let text = Maybe(Some(Text(String::from_utf8_lossy(bytes).into_owned())));
                Ok(vec![Block { text, ..Block::default() }])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Vec<Block>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(blocks))
            }
        }
        field.deserialize_bytes(Either).map(Self)
    }
}

/// An answer's usage must not be lost over the shape of its content.
fn any_content<'de, D: serde::Deserializer<'de>>(field: D) -> Result<Content, D::Error> {
    Ok(Maybe::deserialize(field)?.0.unwrap_or_default())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block {
    text: Maybe<Text>,
    /// With `name`, of a tool call.
    pub(super) id: Maybe<Text>,
    pub(super) name: Maybe<Text>,
    pub(super) input: Maybe<Input>,
    /// Of a tool's result.
    pub(super) tool_use_id: Maybe<Text>,
    pub(super) is_error: Maybe<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Input {
    pub(super) command: Maybe<Text>,
    #[serde(alias = "bash_id", alias = "shell_id")]
    pub(super) task_id: Maybe<Text>,
}

/// A prompt, a tool's result, or a note of Claude Code's own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct User {
    pub(super) message: UserMessage,
    uuid: Maybe<Text>,
    pub(super) cwd: Maybe<Text>,
    pub(super) git_branch: Maybe<Text>,
    is_meta: Maybe<bool>,
    is_compact_summary: Maybe<bool>,
    prompt_source: Maybe<Text>,
    interrupted_by_cancel: Maybe<bool>,
    #[serde(alias = "tool_use_result")]
    tool_use_result: Maybe<ToolResult>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct UserMessage {
    pub(super) content: Content,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolResult {
    background_task_id: Maybe<Text>,
    is_async: Maybe<bool>,
    agent_id: Maybe<Text>,
}

impl User {
    pub(super) fn is_interrupt(&self) -> bool {
        self.interrupted_by_cancel.is_true()
            || self.message.content.text().is_some_and(|text| text.starts_with("[Request interrupted by user"))
    }

    /// What a person or a script asked for. Of a slash command, its name.
    pub(super) fn prompt(&self) -> Option<&str> {
        let is_own_note = self.is_meta.is_true()
            || self.is_compact_summary.is_true()
            || self.prompt_source.text() == Some("system")
            || self.is_interrupt()
            || self.message.content.0.iter().any(|block| block.tool_use_id.0.is_some());
        let text = self.message.content.text().filter(|text| !is_own_note && !text.starts_with("<local-command-"))?;
        let command = text.split_once("<command-name>").filter(|_| text.starts_with("<command-"));
        Some(command.and_then(|(_, rest)| rest.split('<').next()).unwrap_or(text))
    }

    /// A fork keeps the `uuid` of a line that it copies.
    pub(super) fn turn_id(&self, session: &str, at: Timestamp) -> String {
        self.uuid.text().map_or_else(|| id_by_time(session, at), str::to_owned)
    }

    pub(super) fn background_id(&self) -> Option<&str> {
        let result = self.tool_use_result.0.as_ref()?;
        result.background_task_id.text().or(result.agent_id.text().filter(|_| result.is_async.is_true()))
    }
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    #[serde(default)]
    attachment: Maybe<Kind>,
}

#[derive(Deserialize)]
struct Kind {
    r#type: String,
}

impl Attachment {
    pub(super) fn failure(&self) -> Option<Cause> {
        (self.attachment.0.as_ref()?.r#type == "max_turns_reached").then(Cause::max_turns)
    }
}

/// What a session has spent since it began, across resumes and forks: a stored `cost-state`, or a printed `result`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Totals {
    pub(super) model_usage: BTreeMap<String, ModelTotals>,
    /// When the counting began. It is handed on with the totals.
    #[serde(default)]
    pub(super) start_time: Maybe<i64>,
    #[serde(default)]
    has_unknown_model_cost: Maybe<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ModelTotals {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    #[serde(default)]
    cache_creation_ephemeral1h_input_tokens: u64,
    #[serde(default, rename = "costUSD")]
    pub(super) cost: Maybe<f64>,
    #[serde(default)]
    cost_basis: Maybe<Text>,
}

impl ModelTotals {
    pub(super) fn tokens(&self) -> Tokens {
        let (reads, writes) = (self.cache_read_input_tokens, self.cache_creation_input_tokens);
        tokens([self.input_tokens, self.output_tokens, reads, writes, self.cache_creation_ephemeral1h_input_tokens])
    }
}

impl Totals {
    /// Whether the cost of `model` is a price, if these totals can tell. Claude Code makes one up for a model that it
    /// does not know, and a stored line says only that it did so for some model.
    pub(super) fn knows_price_of(&self, model: &str) -> Option<bool> {
        let basis = self.model_usage.get(model)?.cost_basis.text().map(|basis| basis != "unknown");
        basis.or(self.has_unknown_model_cost.0.map(|has_unknown| !has_unknown))
    }
}

/// The printed `result`, besides its totals.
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
    pub(super) fn failure(&self) -> Option<Cause> {
        let said = self.result.text().or_else(|| Some(&self.errors.0.as_ref()?.first()?.0));
        let cause = match (self.terminal_reason.text(), self.subtype.text(), self.api_error_status.0) {
            (Some(reason), ..) if reason.starts_with("aborted") => return Some(interrupted()),
            _ if !self.is_error.is_true() => return None,
            (Some("max_turns"), ..) | (_, Some("error_max_turns"), _) => Cause::max_turns(),
            (_, Some("error_max_budget_usd"), _) => Cause::budget(),
            (.., Some(status)) => cause_of_status(status),
            _ if said.is_some_and(|said| said.starts_with("API Error: Connection")) => Cause::network(),
            _ => Cause::provider(),
        };
        Some(cause.with_message(said.unwrap_or_default()))
    }
}

pub(super) fn interrupted() -> Cause {
    Cause::killed().with_message("Claude Code was interrupted")
}
