//! The `serve` command, from the start to a graceful stop.

use std::{io::Write, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    alerts, app::App, cli::Serve, config::Config, demo, first_start, listen, schedule, storage::Storage, telemetry,
    webhook,
};

/// How long a stop waits for the requests under way. One that is cut off was not acknowledged, and is sent again.
const STOP_WITHIN: Duration = Duration::from_secs(25);

pub(crate) async fn run(options: Serve) -> Result<()> {
    let file = &options.data.config;
    let config = (!file.is_yet_to_be_written()).then(|| Config::load(file.path())).transpose()?;
    let listener = TcpListener::bind(&options.listen).await.map_err(|cause| {
        anyhow!("cannot listen on {}: {cause}; choose another address, such as --listen 127.0.0.1:8081", options.listen)
    })?;
    let origin = format!("http://{}", listener.local_addr()?);
    let mut background = JoinSet::new();
    background.spawn(telemetry::start_metrics());
    let storage = Storage::open(&options.data.store).await?;

    // Only now, when little can fail, is a first config written: its tokens are shown once.
    let (config, welcome) = match config {
        Some(config) => (config, None),
        None => {
            first_start::write_config(file.path(), options.demo).map(|(config, welcome)| (config, Some(welcome)))?
        }
    };
    let app = App::new(config, &storage);
    if let Some(welcome) = welcome {
        writeln!(std::io::stdout(), "{}", welcome.text(&origin, app.runs.now()))?;
    }
    if options.demo {
        background.spawn(start_demo(&app, &storage).await?);
    }
    if !options.no_schedule {
        schedule::start(&app, &mut background);
    }
    background.spawn(schedule::keep_folding(app.runs.clone()));
    background.spawn(schedule::keep_checking_budgets(app.runs.clone()));
    background.spawn(finish_deletions(Arc::clone(&app)));

    let stop = CancellationToken::new();
    let mut work = JoinSet::new();
    if let Some(url) = &app.config.events.webhook {
        work.spawn(webhook::deliver(app.runs.clone(), &url.0, stop.clone())?);
    }
    for alerts in &app.config.alerts {
        work.spawn(alerts::deliver(Arc::clone(&app), alerts, &origin, stop.clone())?);
    }
    let stop_signal = stop_signal()?;
    work.spawn(listen::serve(listener, app.router(), stop.clone()));
    tracing::info!("listening on {origin}");

    stop_signal.await;
    tracing::info!("stopping");
    stop.cancel();
    background.shutdown().await;
    if tokio::time::timeout(STOP_WITHIN, work.join_all()).await.is_err() {
        tracing::warn!("stopped with work under way");
    }
    Ok(())
}

/// Returns the task that plays the demo's bridges.
async fn start_demo(app: &App, storage: &Storage) -> Result<impl Future<Output = ()> + use<>> {
    let project = app.config.projects.iter().find(|project| project.slug == "demo");
    let project =
        project.context("--demo needs a project with the slug `demo`; add one, or start in an empty folder")?;
    if storage.is_empty().await? {
        tracing::info!("filling the store with made-up runs");
        demo::fill(Arc::clone(&storage.store), &project.into(), app.runs.now()).await?;
    } else {
        tracing::warn!("--demo adds nothing, since the store is not empty");
    }
    Ok(demo::keep_alive(app.runs.clone(), project.into()))
}

/// A crash can have cut a deletion short.
async fn finish_deletions(app: Arc<App>) {
    if let Err(cause) = app.runs.finish_deletions().await {
        tracing::warn!(%cause, "unfinished deletions are left to the retention sweep");
    }
}

/// Resolves at SIGTERM or Ctrl-C.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
