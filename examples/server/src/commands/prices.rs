//! The command `prices update`, which installs a newer table of prices beside the config.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use http_body_util::{BodyExt, Limited};
use loupe_runs_agents::prices::InstalledPrices;
use reqwest::{Body, Url, redirect::Policy};

use crate::{cli::ConfigFile, config, net::outbound};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn update(source: &str, config_file: &ConfigFile) -> Result<()> {
    let path = config_file.path();
    ensure!(path.exists(), "there is no {}; name the server's config with --config", path.display());

    let installed = config::installed_prices(path);
    let prices = installed.update(source, SystemTime::now().into(), download).await?;
    for warning in prices.warnings() {
        eprintln!("warning: {warning}");
    }
    println!("wrote {}; the server reprices by it within seconds, or at its next start", installed.path().display());
    Ok(())
}

async fn download(url: &str) -> Result<Vec<u8>> {
    let url: Url = url.parse()?;
    let client = outbound::http_client(&url).redirect(Policy::default()).timeout(DOWNLOAD_TIMEOUT).build()?;
    let response = client.get(url).send().await?.error_for_status()?;
    let body = Limited::new(Body::from(response), InstalledPrices::MAX_BYTES);
    let bytes = body.collect().await.map_err(anyhow::Error::from_boxed)?.to_bytes();
    Ok(bytes.into())
}
