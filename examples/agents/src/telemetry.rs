//! Turning the log records that an agent exports over OpenTelemetry into the ledger's events.

use loupe_runs::{
    report::{TelemetryEvent, TelemetryKind},
    value::LabelValue,
};

pub use crate::agent::exporter::{BadAttribute, Exported, ExportedKind, Exporter, LogRecord, Receiver};
use crate::{Agent, Charge, Service, Spend, key_of_turn, prices::Prices};

/// The labels of a run, each with the attribute that it is taken from.
const LABELS: [(&str, &str); 2] = [("user", "user.email"), ("host", "host.name")];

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
        ExportedKind::Request(charge) => match priced_request(charge, prices) {
            Some(request) => TelemetryKind::Request(request),
            None => return Ok(None),
        },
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

/// The request that a server keeps for a charge, or `None` if the charge has no tokens and so has cost nothing.
fn priced_request(mut charge: Charge, prices: &Prices) -> Option<loupe_runs::record::Request> {
    // An agent makes up a cost for a model that it does not know, and its record does not say when it has done so.
    let at_standard_prices = Charge { service: Service::default(), ..charge.clone() };
    if prices.list_price(&at_standard_prices).is_none_or(|price| price.is_estimate) {
        charge.cost = None;
    }
    prices.requests(&Spend { charges: vec![charge], is_exact: true }).pop()
}

/// Adds a label, unless it is not valid.
fn add_label(event: &mut TelemetryEvent, key: &str, value: &str) {
    if let Ok(key) = key.parse()
        && let Some(value) = LabelValue::cut(value)
    {
        event.labels.insert(key, value).ok();
    }
}
