//! The server's table of prices: installing a newer one, and applying it.

use std::{fs, sync::Arc, time::Duration, time::SystemTime};

use anyhow::Result;
use http_body_util::{BodyExt, Limited};
use loupe_runs_agents::prices::InstalledPrices;
use reqwest::{Body, Url, redirect::Policy};

use crate::{app::App, cli::ConfigFile, outbound, task::Task};

const LOOK_EVERY: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(60);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);

/// The table of `loupe-runs.toml` is `loupe-runs.prices.json`.
pub(crate) fn beside(config: &ConfigFile) -> InstalledPrices {
    InstalledPrices::at(config.path().with_extension("prices.json"))
}

/// `prices update`.
pub(crate) async fn update(source: &str, config: &ConfigFile) -> Result<()> {
    let path = config.path();
    anyhow::ensure!(path.exists(), "there is no {}; name the server's config with --config", path.display());
    let installed = beside(config);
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
    let body = Limited::new(Body::from(client.get(url).send().await?.error_for_status()?), InstalledPrices::MOST_BYTES);
    Ok(body.collect().await.map_err(anyhow::Error::from_boxed)?.to_bytes().into())
}

/// Reprices at the start, since a release may bring a newer table, and whenever the installed one changes.
pub(crate) async fn keep_current(app: Arc<App>) {
    let mut applied = None;
    loop {
        let written_at = fs::metadata(app.installed_prices.path()).and_then(|file| file.modified()).ok();
        let mut pause = LOOK_EVERY;
        if applied != Some(written_at) {
            match apply(&app).await {
                Ok(()) => applied = Some(written_at),
                Err(cause) => {
                    tracing::warn!(%cause, "the prices are not applied");
                    pause = RETRY_AFTER;
                }
            }
        }
        tokio::time::sleep(pause).await;
    }
}

async fn apply(app: &App) -> Result<()> {
    app.use_installed_prices()?;
    let count = Task::Reprice.run(app, drop).await?;
    if count > 0 {
        tracing::info!(count, "repriced runs");
    }
    Ok(())
}
