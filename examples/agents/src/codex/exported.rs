//! Codex's log records. None names its turn, so their times tell which prompt they belong to.

use loupe_runs::record::Lane;
use serde_json::json;

use super::{Codex, format::Usage};
use crate::{
    Charge, Paid, Service,
    agent::exporter::{BadAttribute, Exported, ExportedKind, Exporter, LogRecord, Receiver},
    decoding::cause::cause_of_failure,
    model::event::UNKNOWN_MODEL,
};

impl Exporter for Codex {
    fn decode(&self, name: &str, record: &dyn LogRecord) -> Result<Option<Exported>, BadAttribute> {
        let kind = match name {
            "codex.user_prompt" => ExportedKind::Prompt { turn: None },
            "codex.sse_event" if record.attribute("input_token_count").is_some() => {
                ExportedKind::Request(charge(record)?)
            }
            "codex.agent_communication" if record.attribute("kind").as_deref() == Some("spawn") => {
                let kind = ExportedKind::SubagentOf(record.required("sender_thread_id")?);
                return Ok(Some(Exported { session: record.required("receiver_thread_id")?, prompt: None, kind }));
            }
            "codex.api_request" | "codex.sse_event" | "codex.websocket_request" | "codex.websocket_event" => {
                let status = record.text("http.response.status_code").and_then(|code| code.parse().ok());
                let status = status.filter(|&status| status >= 400);
                // Codex goes on where it cannot list the models.
                let asks_a_model = record.attribute("endpoint").is_none_or(|path| path.contains("/responses"));
                if !asks_a_model || (status.is_none() && record.attribute("error.message").is_none()) {
                    return Ok(None);
                }
                ExportedKind::Failure(cause_of_failure(status))
            }
            _ => return Ok(None),
        };
        Ok(Some(Exported { session: record.required("conversation.id")?, prompt: None, kind }))
    }

    fn settings_file(&self, is_managed: bool) -> &'static str {
        if is_managed { "/etc/codex/managed_config.toml" } else { "~/.codex/config.toml" }
    }

    /// The values are quoted as JSON strings, which are valid in TOML too.
    fn settings(&self, receiver: &Receiver<'_>) -> String {
        let endpoint = json!(receiver.endpoint);
        let authorization = json!(format!("Bearer {}", receiver.token));
        let project = json!(receiver.project);
        format!(
            "[otel.exporter.otlp-http]\n\
             endpoint = {endpoint}\n\
             protocol = \"binary\"\n\
             headers = {{ Authorization = {authorization}, Loupe-Project = {project} }}\n"
        )
    }
}

fn charge(record: &dyn LogRecord) -> Result<Charge, BadAttribute> {
    let usage = Usage {
        input_tokens: record.count("input_token_count")?.unwrap_or(0),
        output_tokens: record.count("output_token_count")?.ok_or(BadAttribute("output_token_count"))?,
        cached_input_tokens: record.count("cached_token_count")?.unwrap_or(0),
        cache_write_input_tokens: record.count("cache_write_token_count")?.unwrap_or(0),
    };
    let tier = record.attribute("service_tier").and_then(|tier| Service::tier_named(&tier));
    Ok(Charge {
        model: record.text("model").unwrap_or_else(|| UNKNOWN_MODEL.to_owned()),
        tokens: usage.tokens(),
        service: Service { tier, ..Service::default() },
        cost: None,
        is_sum: false,
        paid: Some(Paid { at: record.time()?, lane: Lane::Main, thread: None, id: None }),
    })
}
