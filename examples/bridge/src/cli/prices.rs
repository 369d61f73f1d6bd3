//! The command `prices`, which installs a newer table of prices.

use std::time::Duration;

use anyhow::Context;
use http_body_util::{BodyExt, Limited};
use reqwest::Body;

use super::connection::Connection;
use crate::{
    client::{Address, HttpTarget},
    exit::Exit,
    files::create_private_folder,
    notice, now,
    prices::{InstalledPrices, LITELLM_URL},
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

pub(super) async fn prices(Command::Update { source }: Command, connection: &Connection) -> anyhow::Result<Exit> {
    let state = connection.state();
    create_private_folder(&state.path).with_context(|| format!("cannot make {}", state.path.display()))?;
    let installed = state.prices();
    for warning in installed.update(&source, now(), download).await?.warnings() {
        notice::warn(warning);
    }
    notice::info(format_args!("wrote {}; the next `import` prices every session by it", installed.path().display()));
    Ok(Exit::SUCCESS)
}

async fn download(url: &str) -> anyhow::Result<Vec<u8>> {
    let url: reqwest::Url = url.parse()?;
    let host: Address = url.origin().ascii_serialization().parse()?;
    // A redirect may lead to HTTPS, whatever the first address is.
    let target = HttpTarget { uses_tls: true, is_loopback: host.is_loopback() };
    let client = target.client_builder().timeout(DOWNLOAD_TIMEOUT).build()?;

    let answer = client.get(url).send().await?.error_for_status()?;
    let body = Limited::new(Body::from(answer), InstalledPrices::MAX_BYTES);
    Ok(body.collect().await.map_err(anyhow::Error::from_boxed)?.to_bytes().into())
}
