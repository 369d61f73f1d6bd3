//! The OpenAPI document. Its schemas are derived from the types that the routes take and answer with.

mod bridge;
mod controls;
mod failures;
mod operation;
mod parameters;
mod reads;
mod schemas;

pub(crate) use operation::Operation;
#[cfg(feature = "mcp")]
pub(crate) use reads::all as reads;
use serde_json::{Value, json};

use self::schemas::Schemas;

const DESCRIPTION: &str = "Bridges report coding-agent runs, and people and agents read them. In a request an unknown \
    key is ignored, and null is the same as missing; an empty query parameter is absent. An integer is written without \
    a point. A rule between fields is in the description of its schema. In an answer every key is present, and null \
    where its value is unknown.";
const BRIDGE_DESCRIPTION: &str = "What a bridge calls, for the projects that its account owns. A 2xx is durable, and \
    every request is safe to repeat. Each of these routes is also served with `/api/v1/bridge` in place of `/api`.";

/// The OpenAPI 3.1 description of the [bridge routes](crate::Api::bridge_routes), the [reads](crate::Api::read_routes)
/// and the [controls](crate::Api::control_routes). A host that nests them adds its prefix as a `servers` entry.
///
/// ```
/// let document = loupe_runs_http::openapi();
/// assert_eq!(document["paths"]["/api/spend"]["get"]["operationId"], "spend_across_projects");
/// ```
pub fn openapi() -> Value {
    let mut schemas = Schemas::new();
    let mut paths = json!({});
    for operation in [bridge::all(), reads::all(), controls::all()].iter().flatten() {
        paths[&operation.path][operation.method] = operation.describe(&mut schemas);
    }
    let responses = failures::describe_all(&mut schemas);
    let token_description = "A token of the host's, with the scope that the operation names.";
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "loupe-runs",
            "version": env!("CARGO_PKG_VERSION"),
            "description": DESCRIPTION,
            "license": { "name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE") },
        },
        "tags": [
            { "name": "bridge", "description": BRIDGE_DESCRIPTION },
            { "name": "read", "description": "For a project's owner, managers and viewers." },
            { "name": "control", "description": "For a project's owner and managers. A viewer gets 403 `forbidden`." },
        ],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer", "description": token_description } },
            "responses": responses,
            "schemas": schemas.finish(),
        },
    })
}
