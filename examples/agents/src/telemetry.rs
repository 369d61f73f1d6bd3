//! The log records that an agent exports over OpenTelemetry, and the settings that make it do so.

#![expect(clippy::exhaustive_structs, reason = "each agent's exporter makes these")]

use std::borrow::Cow;

use loupe_runs::{
    report::{TelemetryEvent, TelemetryKind},
    value::{Cause, LabelValue, Timestamp},
};

use crate::{Agent, Charge, Service, Spend, key_of_turn, prices::Prices};

/// The labels of a run, each with the attribute that it is taken from.
const LABELS: [(&str, &str); 2] = [("user", "user.email"), ("host", "host.name")];

/// One log record, whatever its encoding.
pub trait LogRecord {
    /// An attribute of the record, else of its resource, as text.
    fn attribute(&self, name: &str) -> Option<Cow<'_, str>>;

    /// The time that the record itself states.
    fn logged_at(&self) -> Option<Timestamp>;
}

/// What one agent exports.
pub trait Exporter: Send + Sync {
    /// What a record says, whose `event.name` is `name`; `None` for one of another program, or with no bearing on a run.
    /// It reads no attribute that holds a prompt, a command or their output.
    ///
    /// # Errors
    /// The record is one that counts, and an attribute of it is missing or wrong.
    fn decode(&self, name: &str, record: &dyn LogRecord) -> Result<Option<Exported>, BadAttribute>;

    /// The file that takes its [settings](Self::settings): a user's own, or the one that a team manages.
    fn settings_file(&self, is_managed: bool) -> &'static str;

    /// The settings that send its log records to `receiver`.
    fn settings(&self, receiver: &Receiver<'_>) -> String;
}

/// Where an agent is to send its log records.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "it holds a token")]
pub struct Receiver<'a> {
    /// The whole address, which ends in `/v1/logs`.
    pub endpoint: &'a str,
    /// The value of the header `Loupe-Project`.
    pub project: &'a str,
    /// The bearer token.
    pub token: &'a str,
}

/// What a log record says.
#[derive(Debug, Clone, PartialEq)]
pub struct Exported {
    /// The agent's id of the session.
    pub session: String,
    /// The agent's id of the prompt that it is part of, where its records have one.
    pub prompt: Option<String>,
    /// What happened.
    pub kind: ExportedKind,
}

/// The kinds of [`TelemetryKind`], before an agent's ids have become keys and its tokens have a price.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ExportedKind {
    /// A prompt begins.
    Prompt {
        /// The [id](crate::Turn::id) that its turn has in the session's files, where the record tells it.
        turn: Option<String>,
    },
    /// What the record's prompt spends belongs to the prompt before it.
    Continuation,
    /// A request was paid for.
    Request(Charge),
    /// A request failed.
    Failure(Cause),
    /// The session is a subagent of this one.
    SubagentOf(String),
}

/// The name of an attribute that a record lacks, or has with a value that cannot be right. It quotes nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("its attribute `{0}` is missing or wrong")]
pub struct BadAttribute(pub &'static str);

impl dyn LogRecord + '_ {
    /// An attribute that is not empty.
    pub fn text(&self, name: &str) -> Option<String> {
        self.attribute(name).filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    /// An attribute that the record must have.
    pub fn required(&self, name: &'static str) -> Result<String, BadAttribute> {
        self.text(name).ok_or(BadAttribute(name))
    }

    /// A count of tokens, if the record has it.
    pub fn count(&self, name: &'static str) -> Result<Option<u64>, BadAttribute> {
        const MOST: u64 = 1_000_000_000;

        let Some(text) = self.attribute(name) else { return Ok(None) };
        match text.trim().parse() {
            Ok(count) if count <= MOST => Ok(Some(count)),
            _ => Err(BadAttribute(name)),
        }
    }

    /// When its event happened.
    pub fn time(&self) -> Result<Timestamp, BadAttribute> {
        let stated = self.attribute("event.timestamp").and_then(|text| text.parse().ok());
        stated.or_else(|| self.logged_at()).ok_or(BadAttribute("event.timestamp"))
    }
}

/// The event in a log record of any of `agents`; `None` for a record that tells nothing of a run.
///
/// # Errors
/// The record is one that counts, and an attribute of it is missing or wrong.
pub fn event_of(
    record: &dyn LogRecord,
    agents: &[Box<dyn Agent>],
    prices: &Prices,
) -> Result<Option<TelemetryEvent>, BadAttribute> {
    let Some(name) = record.attribute("event.name") else { return Ok(None) };
    for agent in agents {
        if let Some(exporter) = agent.exporter()
            && let Some(exported) = exporter.decode(&name, record)?
        {
            return to_event(exported, agent.spec().harness, record, prices);
        }
    }
    Ok(None)
}

fn to_event(
    exported: Exported,
    harness: &'static str,
    record: &dyn LogRecord,
    prices: &Prices,
) -> Result<Option<TelemetryEvent>, BadAttribute> {
    let bad_session = |_| BadAttribute("session.id");
    let kind = match exported.kind {
        ExportedKind::Prompt { turn } => TelemetryKind::Prompt { import_key: turn.map(|id| key_of_turn(harness, &id)) },
        ExportedKind::Continuation => TelemetryKind::Continuation,
        ExportedKind::Failure(cause) => TelemetryKind::Failure(cause),
        ExportedKind::SubagentOf(parent) => TelemetryKind::SubagentOf(parent.parse().map_err(bad_session)?),
        ExportedKind::Request(mut charge) => {
            // An agent makes a cost up for a model that it does not know, and its record does not say when.
            let at_standard_prices = Charge { service: Service::default(), ..charge.clone() };
            if prices.list_price(&at_standard_prices).is_none_or(|price| price.is_estimate) {
                charge.cost = None;
            }
            let spend = Spend { charges: vec![charge], is_exact: true };
            // One with no tokens has cost nothing.
            let Some(request) = prices.requests(&spend).pop() else { return Ok(None) };
            TelemetryKind::Request(request)
        }
    };

    let Ok(harness) = harness.parse() else { return Ok(None) };
    let mut event = TelemetryEvent::new(harness, exported.session.parse().map_err(bad_session)?, record.time()?, kind);
    event.prompt = exported.prompt;
    add_label(&mut event, "source", "telemetry");
    for (label, attribute) in LABELS {
        add_label(&mut event, label, &record.attribute(attribute).unwrap_or_default());
    }
    Ok(Some(event))
}

fn add_label(event: &mut TelemetryEvent, key: &str, value: &str) {
    if let (Ok(key), Some(value)) = (key.parse(), LabelValue::cut(value)) {
        event.labels.insert(key, value).ok();
    }
}

/// The cause of a request that was answered with an HTTP `status`, or not at all. The provider's own message is left
/// out, since it may quote the request.
pub(crate) fn cause_of_failure(status: Option<u16>) -> Cause {
    match status {
        Some(status) => crate::cause::cause_of_status(status).with_message(&format!("The API answered {status}")),
        None => Cause::network().with_message("The API gave no whole answer"),
    }
}
