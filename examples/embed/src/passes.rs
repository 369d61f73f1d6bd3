//! The host's scheduler. The library starts no timer, and every replica may run every pass.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{App, board};

const MINUTE: Duration = Duration::from_secs(60);

pub(crate) fn start(app: &App) {
    let started = Instant::now();
    every(MINUTE, app, move |app| async move {
        // No heartbeat could land while the server was down, so at first every bridge looks quiet.
        let is_fair = started.elapsed() >= app.runs.flags().await?.quiet_period();
        if is_fair { app.runs.time_out_runs().await } else { Ok(0) }
    });
    every(MINUTE, app, |app| async move { app.runs.expire_commands().await });
    every(Duration::from_secs(2), app, |app| async move { app.runs.fold().await });
    every(Duration::from_secs(2), app, |app| async move { app.runs.check_budgets().await });
    every(60 * MINUTE, app, |app| async move { app.runs.purge_expired(|_| ()).await });
    every(Duration::from_secs(1), app, |app| async move {
        app.runs.deliver_events(|event| board::on_event(&app.pool, event)).await
    });
}

fn every<T, F>(pause: Duration, app: &App, pass: impl Fn(App) -> F + Send + 'static)
where
    F: Future<Output = loupe_runs::Result<T>> + Send,
{
    let app = app.clone();
    tokio::spawn(async move {
        loop {
            if let Err(cause) = pass(app.clone()).await {
                tracing::warn!(%cause, "a pass failed, and runs again in {pause:?}");
            }
            sleep(pause).await;
        }
    });
}
