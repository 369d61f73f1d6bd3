//! `prices`, and the prices that the other commands go by.

use std::{fs, path::Path, time::Duration};

use anyhow::Context;
use http_body_util::{BodyExt, Limited};
use reqwest::Body;

use super::connection;
use crate::{
    client::{Address, http_client},
    job::Exit,
    notice, now,
    prices::{InstalledPrices, LITELLM_URL, Prices},
    state::{StateDir, make_folder},
};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Install a newer table of prices in the state folder. Nothing else ever fetches one
    ///
    /// A server has a table of its own, and the same command.
    Update {
        /// A table in LiteLLM's format
        #[arg(value_name = "URL_OR_FILE", default_value = LITELLM_URL)]
        source: String,
    },
}

pub(super) async fn prices(
    Command::Update { source }: Command,
    connection: &connection::Options,
) -> anyhow::Result<Exit> {
    let state = connection.state();
    make_folder(&state.path).with_context(|| format!("cannot make {}", state.path.display()))?;
    let installed = state.prices();
    for warning in installed.update(&source, now(), download).await?.warnings() {
        notice::warn(warning);
    }
    notice::say(format_args!("wrote {}; the next `import` prices every session by it", installed.path().display()));
    Ok(Exit::Code(0))
}

async fn download(url: &str) -> anyhow::Result<Vec<u8>> {
    let url: reqwest::Url = url.parse()?;
    let host: Address = url.origin().ascii_serialization().parse()?;
    let client = http_client(true, host.is_loopback()).timeout(DOWNLOAD_TIMEOUT).build()?;
    let body = Limited::new(Body::from(client.get(url).send().await?.error_for_status()?), InstalledPrices::MOST_BYTES);
    Ok(body.collect().await.map_err(anyhow::Error::from_boxed)?.to_bytes().into())
}

/// The built-in prices, with the installed table over them, and those of `file` over both.
pub(super) fn load(state: &StateDir, file: Option<&Path>) -> anyhow::Result<Prices> {
    let installed = state.prices().load()?;
    let Some(file) = file else { return Ok(installed) };
    let read = || anyhow::Ok(installed.overridden_by(&fs::read(file)?)?);
    let prices = read().with_context(|| format!("the prices in {} are not used", file.display()))?;
    for warning in prices.warnings() {
        notice::warn(format_args!("in {}, {warning}", file.display()));
    }
    Ok(prices)
}

/// The same for a command that has no `--prices`, with the file that the variable of that option names.
pub(super) fn load_usual(state: &StateDir) -> anyhow::Result<Prices> {
    let file = std::env::var_os("LOUPE_RUNS_PRICES").filter(|file| !file.is_empty());
    load(state, file.as_deref().map(Path::new))
}
