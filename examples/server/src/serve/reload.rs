//! The tasks that take up a changed config or table of prices while the server runs.

use std::{
    fs,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use futures_util::{Stream, StreamExt};
use tokio::time::sleep;

use crate::{
    app::App,
    monitoring::{logging, metrics},
    task::Task,
};

const PRICES_POLL_INTERVAL: Duration = Duration::from_secs(2);
const PRICES_RETRY_DELAY: Duration = Duration::from_secs(60);

/// Reloads the config at each of `signals`. Requests under way keep the config that they began with.
pub(super) async fn watch_config(app: Arc<App>, mut signals: impl Stream<Item = ()> + Unpin) {
    let settings_at_start = app.config().startup_settings.clone();
    while signals.next().await.is_some() {
        let outcome = app.directory.reload(&app.config_file);
        metrics::record_reload(outcome.is_ok());
        if let Err(cause) = outcome {
            tracing::error!("the old config stays, since {}", logging::one_line(&cause));
            continue;
        }
        if app.config().startup_settings != settings_at_start {
            tracing::warn!("the config has changes beyond accounts, projects and tokens, which need a restart");
        }
        tracing::info!("reloaded the accounts, projects and tokens");
    }
}

/// Reprices at the start, since a release may bring a newer table, and then whenever the installed table changes.
pub(super) async fn watch_prices(app: Arc<App>) {
    let mut applied = None;
    loop {
        let installed = installed_version(&app);
        if applied != Some(installed) {
            if let Err(cause) = reprice(&app).await {
                tracing::warn!(%cause, "the prices are not applied");
                sleep(PRICES_RETRY_DELAY).await;
                continue;
            }
            applied = Some(installed);
        }
        sleep(PRICES_POLL_INTERVAL).await;
    }
}

/// Tells one installed table of prices from the next.
#[derive(Clone, Copy, PartialEq)]
enum TableVersion {
    NotInstalled,
    ModifiedAt(SystemTime),
}

fn installed_version(app: &App) -> TableVersion {
    match fs::metadata(app.installed_prices.path()).and_then(|file| file.modified()) {
        Ok(time) => TableVersion::ModifiedAt(time),
        Err(_) => TableVersion::NotInstalled,
    }
}

async fn reprice(app: &App) -> Result<()> {
    app.load_prices()?;
    let count = Task::Reprice.run(app, |_| ()).await?;
    if count > 0 {
        tracing::info!(count, "repriced runs");
    }
    Ok(())
}
