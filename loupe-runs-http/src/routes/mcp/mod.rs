//! The MCP tools, which give agents the JSON reads.

mod arguments;
mod catalog;
mod tools;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
    routing::any,
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde_json::Value;

use self::tools::Tools;
use crate::{
    Api, ApiError, Scope,
    memory::{KIB, estimate},
    request::body,
};

const BODY_LIMIT: usize = 64 * KIB;

type McpService = StreamableHttpService<Tools, NeverSessionManager>;

impl Api {
    /// The route `/mcp`: read-only tools over streamable HTTP, which answer as the [reads](Self::read_routes) do.
    ///
    /// It needs the scope `mcp`. It keeps no session, so any replica answers any request.
    pub fn mcp_routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        // The bearer token keeps a web page out, so the `Host` may be whatever a proxy sends.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts();
        let api = Arc::new(self.clone());
        let tools = Tools { api: Arc::clone(&api) };
        let service = McpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
        Router::new().route("/mcp", any(async move |request: Request| serve(&api, &service, request).await))
    }
}

async fn serve(api: &Api, service: &McpService, request: Request) -> Result<Response, ApiError> {
    let (mut head, body) = request.into_parts();
    let grant = api.authorize(&head.headers, Scope::Mcp).await?;
    head.extensions.insert(grant.clone());

    let (bytes, _body_reservation) = body::collect(body, BODY_LIMIT, &api.memory, &grant.token_id).await?;
    let reservation = api.memory.reserve(&grant.token_id, memory_for_answer(&bytes)).await?;
    let response = service.handle(Request::from_parts(head, Body::from(bytes))).await;
    Ok(reservation.hold_until_sent(response.into_response()).await)
}

/// The most memory that the answer to a JSON-RPC request can need.
///
/// An answer holds its JSON twice, and one of the two is escaped as text. The result is never in the smallest size
/// class. The request's body is in that class, so requests that hold their bodies could wait there for each other.
fn memory_for_answer(request: &[u8]) -> usize {
    let request: Value = serde_json::from_slice(request).unwrap_or_default();
    let call = &request["params"];
    // The limit may be a number or a string.
    let limit = call["arguments"]["limit"].to_string();
    let limit = Some(limit.trim_matches('"'));

    let json_size = match call["name"].as_str().unwrap_or_default() {
        "worker_run_list" => estimate::runs(limit),
        "worker_run_tool_calls" => estimate::tool_calls(limit, true),
        "spend_get" | "spend_across_projects" | "spend_day_get" | "digest_get" => estimate::SUMS / 3,
        "session_list" | "session_get" | "savings_get" | "people_list" | "job_list" => estimate::SUMS / 3,
        "worker_run_output" | "worker_run_requests" => estimate::OTHER / 2,
        _ => 0,
    };
    (3 * json_size).max(estimate::OTHER)
}
