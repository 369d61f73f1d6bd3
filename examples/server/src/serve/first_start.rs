//! The first start in a folder: a config that works, and what a newcomer needs to use it.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use loupe_runs::value::{AccountId, BridgeId, ProjectId, RunKey, SubjectId, Timestamp};
use serde_json::json;

use crate::config::{
    Config,
    token::{self, GeneratedToken},
};

/// What a newcomer is told about a config that was just written. It holds the only copies of the config's tokens.
pub(super) struct Welcome {
    project: ProjectId,
    bridge_token: String,
    owner_token: String,
}

/// Writes a config with one account, the project `demo` and two tokens. Only the file's owner can read it.
pub(super) fn write_config(path: &Path, is_demo: bool) -> Result<(Config, Welcome)> {
    let account = AccountId::random();
    let project = ProjectId::random();
    let secret = token::random_hex()?;
    let GeneratedToken { secret: bridge_token, entry: bridge_entry } =
        token::generate(Some("bridge"), account, &["agent", "read"])?;
    let GeneratedToken { secret: owner_token, entry: owner_entry } =
        token::generate(Some("owner"), account, &["web", "admin", "read", "control", "mcp"])?;
    let name = if is_demo { "Demo (made-up data)" } else { "Demo" };
    let text = format!(
        r#"# The config of loupe-runs-server. SIGHUP reloads the accounts, projects and tokens; the rest needs a restart.

# Signs the session cookie. Keep it secret, and the same on every replica.
cookie_secret = "{secret}"

[[accounts]]
id = "{account}"
name = "Owner"

[[projects]]
id = "{project}"
slug = "demo"
name = "{name}"
owner = "{account}"
buckets = [
    {{ glob = "* test", bucket = "tests" }},
    {{ glob = "cargo *", bucket = "build" }},
    {{ glob = "git *", bucket = "git" }},
    {{ glob = "gh *", bucket = "git" }},
]

# Only a token's digest is kept. `loupe-runs-server token new --write` adds another.
[[tokens]]
{bridge_entry}
[[tokens]]
{owner_entry}"#
    );

    create_private_file(path, &text)
        .with_context(|| format!("start in a folder of your own, since {} cannot be written", path.display()))?;
    Ok((Config::parse(text.as_bytes())?, Welcome { project, bridge_token, owner_token }))
}

impl Welcome {
    /// The text for standard output, for a server at `origin`.
    pub(super) fn text(&self, origin: &str, now: Timestamp) -> String {
        let Self { project, bridge_token, owner_token } = self;
        let runs = format!("{origin}/api/projects/demo/worker-runs");
        let key = RunKey::random();
        let report = json!({
            "bridgeId": BridgeId::random(), "state": "succeeded", "at": now,
            "subjectType": "card", "subjectId": SubjectId::random(), "cardNumber": 1, "title": "Hello",
            "startedAt": now.plus_seconds(-42), "endedAt": now, "exitCode": 0, "output": "Hello from curl",
        });
        let curl = format!("curl -H 'Authorization: Bearer {bridge_token}'");
        format!(
            "Wrote loupe-runs.toml. Keep these tokens: they are shown only this once.

  Bridge token (agent, read):                    {bridge_token}
  Owner token (web, admin, read, control, mcp):  {owner_token}

Record an agent. In another terminal, log in once, and paste the bridge token when it asks:

  loupe-runs login --url {origin} --project demo

Then put the wrapper (`loupe-runs` or `loupe-runs-bridge`) before Claude Code, Codex or any other command:

  loupe-runs run -- claude -p 'Say hello'

Bring in the sessions that your agents have left on this machine:

  loupe-runs import

See what they did and cost, after signing in with the owner token:

  {origin}/projects/{project}/worker-runs

Or report a run yourself, and read it back:

  {curl} -X PUT {runs}/{key} -H 'Content-Type: application/json' -d '{report}'
  {curl} {runs}/{key}
"
        )
    }
}

fn create_private_file(path: &Path, text: &str) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}
