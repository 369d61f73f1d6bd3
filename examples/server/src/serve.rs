//! The `serve` command, from the start to a graceful stop.

use std::{io::Write, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use futures_util::{Stream, StreamExt};
use loupe_runs::Passes;
use tokio::{
    net::TcpListener,
    runtime::Handle,
    task::{JoinSet, spawn_blocking},
};
use tokio_util::sync::CancellationToken;

use crate::{
    alerts, app::App, cli::Serve, config::Config, demo, first_start, listen, pairing::Pairing, prices, schedule,
    service, storage::Storage, telemetry, webhook,
};

/// How long a stop waits for the requests under way. One that is cut off was not acknowledged, and is sent again.
const STOP_WITHIN: Duration = Duration::from_secs(25);
/// A store that does not answer must not hold up the stop.
const LAST_CHECKPOINT_WITHIN: Duration = Duration::from_secs(2);

pub(crate) async fn run(options: Serve) -> Result<()> {
    // At once, since a SIGHUP that nobody waits for ends the process.
    let (file, reloads) = (&options.data.config, service::reloads()?);
    let config = (!file.is_yet_to_be_written()).then(|| Config::load(file.path())).transpose()?;
    let listener = TcpListener::bind(&options.listen).await.map_err(|cause| {
        anyhow!("cannot listen on {}: {cause}; choose another address, such as --listen 127.0.0.1:8081", options.listen)
    })?;
    let origin = format!("http://{}", listener.local_addr()?);
    let mut background = JoinSet::new();
    background.spawn(telemetry::start_metrics());
    let storage = Storage::open(&options.data.store).await?;

    let mut pairing = Pairing::check(&options, config.as_ref(), &storage).await?;
    // Only now, when little can fail, is a first config written: its tokens are shown once.
    let (config, welcome) = match config {
        Some(config) => (config, None),
        None => {
            first_start::write_config(file.path(), options.demo).map(|(config, welcome)| (config, Some(welcome)))?
        }
    };
    let app = App::new(config, file, &storage);
    if let Some(welcome) = welcome {
        writeln!(std::io::stdout(), "{}", welcome.text(&origin, app.runs.now()))?;
    }
    app.has_demo.store(options.demo, std::sync::atomic::Ordering::Relaxed);
    app.use_installed_prices()?;
    if options.demo {
        background.spawn(start_demo(&app, &storage).await?);
    }
    pairing.checkpoint().await;
    let (config, passes) = (app.config(), app.runs.passes());
    let passes =
        if options.no_schedule { passes.only_the_frequent() } else { schedule::apply(&config.schedule, passes) };
    background.spawn(on_a_thread_of_its_own(passes));
    background.spawn(keep_reloading(Arc::clone(&app), reloads));
    background.spawn(prices::keep_current(Arc::clone(&app)));
    background.spawn(finish_deletions(Arc::clone(&app)));

    let stop = CancellationToken::new();
    let mut work = JoinSet::new();
    if let Some(url) = &config.events.webhook {
        work.spawn(webhook::deliver(app.runs.clone(), &url.0, stop.clone())?);
    }
    for alerts in &config.alerts {
        work.spawn(alerts::deliver(Arc::clone(&app), alerts, &origin, stop.clone())?);
    }
    let stop_signal = service::stop()?;
    work.spawn(listen::serve(listener, app.router(), stop.clone()));
    tracing::info!("listening on {origin}");
    service::say_ready();

    tokio::select! {
        () = stop_signal => {}
        never = pairing.keep_current() => match never {},
    }
    tracing::info!("stopping");
    stop.cancel();
    background.shutdown().await;
    if tokio::time::timeout(STOP_WITHIN, work.join_all()).await.is_err() {
        tracing::warn!("stopped with work under way");
    }
    tokio::time::timeout(LAST_CHECKPOINT_WITHIN, pairing.checkpoint()).await.ok();
    Ok(())
}

/// Runs the passes until this future is dropped. The fold computes for many milliseconds on end, and on one of the
/// runtime's threads it would hold up the requests that wait there.
async fn on_a_thread_of_its_own(passes: Passes) {
    let stop = CancellationToken::new();
    let _stop_when_dropped = stop.clone().drop_guard();
    let runtime = Handle::current();
    spawn_blocking(move || runtime.block_on(stop.run_until_cancelled(passes.run()))).await.ok();
}

/// Returns the task that plays the demo's bridges.
async fn start_demo(app: &App, storage: &Storage) -> Result<impl Future<Output = ()> + use<>> {
    let config = app.config();
    let project = config.projects.iter().find(|project| project.slug == "demo");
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
    if let Err(cause) = app.runs.upkeep().finish_deletions().await {
        tracing::warn!(%cause, "unfinished deletions are left to the retention sweep");
    }
}

/// Requests under way keep the config that they began with.
async fn keep_reloading(app: Arc<App>, mut reloads: impl Stream<Item = ()> + Unpin) {
    let fixed = app.config().fixed.clone();
    while reloads.next().await.is_some() {
        let loaded = app.directory.reload(&app.config_file);
        telemetry::note_reload(loaded.is_ok());
        match loaded {
            Ok(()) => {
                if app.config().fixed != fixed {
                    tracing::warn!("the config has changes beyond accounts, projects and tokens, which need a restart");
                }
                tracing::info!("reloaded the accounts, projects and tokens");
            }
            Err(cause) => tracing::error!("the old config stays, since {}", telemetry::one_line(&cause)),
        }
    }
}
