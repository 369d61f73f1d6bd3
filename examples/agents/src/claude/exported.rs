//! Claude Code's log records.

use loupe_runs::record::Lane;
use serde_json::json;

use super::ClaudeCode;
use crate::{
    Charge, Paid, Service, Tokens,
    agent::exporter::{BadAttribute, Exported, ExportedKind, Exporter, LogRecord, Receiver},
    decoding::cause::cause_of_failure,
};

impl Exporter for ClaudeCode {
    fn decode(&self, name: &str, record: &dyn LogRecord) -> Result<Option<Exported>, BadAttribute> {
        let kind = match name.strip_prefix("claude_code.").unwrap_or(name) {
            "user_prompt" => match record.text("message.uuid") {
                // A command such as `/compact` writes no prompt into the session.
                None if record.attribute("command_name").is_some() => ExportedKind::Continuation,
                turn => ExportedKind::Prompt { turn },
            },
            "api_request" => ExportedKind::Request(charge(record)?),
            // After an `api_error` alone the turn goes on, and so it does after a subagent's failure.
            "api_retries_exhausted" if lane(record) == Lane::Main => {
                ExportedKind::Failure(cause_of_failure(record.text("status_code").and_then(|code| code.parse().ok())))
            }
            _ => return Ok(None),
        };
        Ok(Some(Exported { session: record.required("session.id")?, prompt: record.text("prompt.id"), kind }))
    }

    fn settings_file(&self, is_managed: bool) -> &'static str {
        if !is_managed {
            "~/.claude/settings.json"
        } else if cfg!(target_os = "macos") {
            "/Library/Application Support/ClaudeCode/managed-settings.json"
        } else {
            "/etc/claude-code/managed-settings.json"
        }
    }

    /// Each variable is for logs alone, so the token goes to no receiver of metrics or traces.
    fn settings(&self, receiver: &Receiver<'_>) -> String {
        // The headers are one list with separators, so those are percent-encoded within a value.
        let escaped = |value: &str| value.replace('%', "%25").replace(',', "%2C").replace(';', "%3B");
        let headers =
            format!("Authorization=Bearer {},Loupe-Project={}", escaped(receiver.token), escaped(receiver.project));
        let settings = json!({ "env": {
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "OTEL_LOGS_EXPORTER": "otlp",
            "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": receiver.endpoint,
            "OTEL_EXPORTER_OTLP_LOGS_HEADERS": headers,
        } });
        format!("{settings:#}\n")
    }
}

/// The charge in an `api_request` record.
fn charge(record: &dyn LogRecord) -> Result<Charge, BadAttribute> {
    let written = record.count("cache_creation_tokens")?.unwrap_or(0);
    let written_for_an_hour = record.count("cache_creation_1h_tokens")?.unwrap_or(0).min(written);
    let tokens = Tokens {
        input: record.count("input_tokens")?.ok_or(BadAttribute("input_tokens"))?,
        output: record.count("output_tokens")?.ok_or(BadAttribute("output_tokens"))?,
        cache_read: record.count("cache_read_tokens")?.unwrap_or(0),
        cache_write: written - written_for_an_hour,
        cache_write_1h: written_for_an_hour,
    };

    let mut model = record.required("model")?;
    // A suffix such as `[1m]` names the size of the context, and no other model.
    model.truncate(model.find('[').unwrap_or(model.len()));
    let speed = record.text("speed").filter(|speed| speed != "normal");
    let number = |name| record.attribute(name)?.parse::<f64>().ok();
    let cost = number("cost_usd_micros").map(|micros| micros / 1e6).or_else(|| number("cost_usd"));
    Ok(Charge {
        model,
        tokens,
        service: Service { tier: speed.as_deref().and_then(Service::tier_named), ..Service::default() },
        cost: cost.filter(|&cost| cost > 0.0 && cost.is_finite()),
        is_sum: false,
        paid: Some(Paid {
            at: record.time()?,
            lane: lane(record),
            thread: record.text("agent_id"),
            id: record.text("request_id"),
        }),
    })
}

/// What a record's request was for.
fn lane(record: &dyn LogRecord) -> Lane {
    let source = record.attribute("query_source").unwrap_or_default();
    if source == "compact" {
        Lane::Compaction
    } else if source.starts_with("agent:") || record.attribute("agent_id").is_some() {
        Lane::Subagent
    } else if ["", "sdk", "main"].contains(&&*source) || source.starts_with("repl_main_thread") {
        Lane::Main
    } else {
        Lane::Other
    }
}
