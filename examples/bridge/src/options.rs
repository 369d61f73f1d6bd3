//! The options.

use std::{ffi::OsString, path::PathBuf};

use loupe_runs::value::{CardNumber, ProjectId, Slug};
use reqwest::{Url, header::HeaderValue};

/// Runs one command and reports it to a loupe-runs server, where a person can watch it and stop it.
///
/// Exits with the command's code, with 127 if the command cannot start, and with 125 if the bridge itself fails.
#[derive(Debug, clap::Parser)]
#[command(name = "loupe-runs-bridge", version)]
pub struct Options {
    /// The server's address, with the prefix under which it serves `/api`
    #[arg(long, env = "LOUPE_RUNS_URL", default_value = "http://127.0.0.1:8080", value_parser = web_address)]
    pub(crate) url: Url,

    /// A token with the scope `agent`
    #[arg(long, env = "LOUPE_RUNS_TOKEN", hide_env_values = true)]
    pub(crate) token: Token,

    /// The project's id: its `id` in the server's config, and the uuid in the address of its pages
    #[arg(long, env = "LOUPE_RUNS_PROJECT", value_name = "ID", value_parser = project_id)]
    pub(crate) project: ProjectId,

    /// The number of the card that the run is about
    #[arg(long, env = "LOUPE_RUNS_CARD", value_name = "NUMBER", default_value = "1")]
    pub(crate) card: CardNumber,

    /// The kind of work, such as `build` or `test`
    #[arg(long, env = "LOUPE_RUNS_WORK_KIND", value_name = "KIND", default_value = "command")]
    pub(crate) work_kind: Slug,

    /// Seconds between heartbeats. A stop arrives in the answer to one, and a token may send 60 a minute
    #[arg(long, env = "LOUPE_RUNS_HEARTBEAT", value_name = "SECONDS", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=60))]
    pub(crate) heartbeat: u64,

    /// Seconds that a stopped command has between SIGTERM and SIGKILL
    #[arg(long, env = "LOUPE_RUNS_GRACE", value_name = "SECONDS", default_value_t = 10)]
    pub(crate) grace: u16,

    /// Where bridges keep their ids [default: ~/.local/state/loupe-runs-bridge]
    #[arg(long, env = "LOUPE_RUNS_STATE_DIR", value_name = "FOLDER")]
    pub(crate) state_dir: Option<PathBuf>,

    /// The program and its arguments. No shell reads them
    #[arg(last = true, required = true)]
    pub(crate) command: Vec<OsString>,
}

/// A token, which no message shows.
#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    pub(crate) fn to_header(&self) -> anyhow::Result<HeaderValue> {
        let header = HeaderValue::try_from(format!("Bearer {}", self.0));
        let mut header = header.map_err(|_| anyhow::anyhow!("--token holds a control character"))?;
        header.set_sensitive(true);
        Ok(header)
    }
}

impl From<String> for Token {
    fn from(text: String) -> Self {
        Self(text.trim().to_owned())
    }
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Token(..)")
    }
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("must be an address such as http://127.0.0.1:8080")
}

/// A report takes a slug too, but a heartbeat and an inventory name projects by id alone.
fn project_id(text: &str) -> Result<ProjectId, &'static str> {
    text.parse()
        .map_err(|_| "must be the project's id, not its slug: see `id` under [[projects]] in the server's config")
}
