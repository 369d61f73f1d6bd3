//! A script that does what Claude Code does, for the tests that need an agent.

use std::{fs, os::unix::fs::PermissionsExt};

use super::{Process, Server};

pub(crate) const SESSION: &str = "0199a0e2-0000-7000-8000-00000000000a";

/// The script. It spends 1000 and 10 tokens in one message with one call, and ends once the file `go` exists.
pub(crate) const CLAUDE: &str = r#"#!/bin/sh
mkdir -p ~/.claude/sessions ~/.claude/projects/here
echo "{\"sessionId\": \"$SESSION\"}" > ~/.claude/sessions/$$.json
sleep 1
now=$(date -u +%Y-%m-%dT%H:%M:%SZ)
cat >> ~/.claude/projects/here/$SESSION.jsonl <<END
{"type":"user","uuid":"u$$","timestamp":"$now","message":{"content":"Deploy with $API_KEY\nand more"}}
{"type":"assistant","timestamp":"$now","message":{"id":"$$","model":"made-up","usage":{"input_tokens":1000,"output_tokens":10,"cache_read_input_tokens":0,"cache_creation_input_tokens":0},"content":[{"text":"I used $API_KEY"},{"id":"t$$","name":"Bash","input":{"command":"git push $API_KEY"}}]}}
END
until [ -e go ]; do sleep 0.1; done
"#;

/// By these prices the script costs $2.
const PRICES: &str = r#"{"made-up": {"input_cost_per_token": 1.9e-3, "output_cost_per_token": 0.01}}"#;

/// Starts a server whose folder has the script as `claude`, and its prices as `prices`.
pub(crate) async fn server_with_agent() -> Server {
    let server = Server::start().await;
    fs::write(server.path("claude"), CLAUDE).unwrap();
    fs::set_permissions(server.path("claude"), PermissionsExt::from_mode(0o755)).unwrap();
    fs::write(server.path("prices"), PRICES).unwrap();
    server
}

/// Starts `run` with the label `job`, the variables that the script needs, and `arguments` as a shell reads them.
pub(crate) fn wrap_agent(server: &Server, job: &str, arguments: &str) -> Process {
    let variables = format!("API_KEY=hunter22 SESSION={SESSION} LOUPE_RUNS_PRICES=prices");
    server.shell(&format!("export {variables}; exec $WRAPPER run --label job={job} {arguments}"))
}
