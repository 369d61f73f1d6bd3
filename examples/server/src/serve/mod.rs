//! The command `serve`, from the start to a graceful stop.

mod first_start;
mod pairing;
mod reload;
mod schedule;

use std::{io::Write, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use loupe_runs::{Passes, Project};
use pairing::Pairing;
pub(crate) use pairing::last_address;
use tokio::{
    net::TcpListener,
    runtime::Handle,
    task::{JoinSet, spawn_blocking},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::{
    app::App,
    cli::Serve,
    config::Config,
    delivery::{alerts, events},
    demo,
    monitoring::metrics,
    net::listen,
    process, routes,
    storage::Storage,
};

/// How long a stop waits for the requests under way. One that is cut off was not acknowledged, and is sent again.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(25);
/// How long a stop waits for its checkpoint. A store that does not answer must not hold up the stop.
const LAST_CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) async fn run(options: Serve) -> Result<()> {
    // This comes first, since a SIGHUP that nobody waits for ends the process.
    let reload_signals = process::reload_signals()?;
    let config_file = &options.data.config;
    let config = if config_file.is_yet_to_be_written() { None } else { Some(Config::load(config_file.path())?) };
    let listener = bind(&options.listen).await?;
    let address = listener.local_addr()?;
    let origin = format!("http://{address}");

    // A stop aborts these tasks.
    let mut background = JoinSet::new();
    background.spawn(metrics::init());

    let storage = Storage::open(&options.data.store).await?;
    let mut pairing = Pairing::check(&options, config.as_ref(), &storage, address).await?;
    let app = match config {
        Some(config) => App::new(config, config_file.path(), &storage),
        // A first config is written only now, when little can fail, because its tokens are shown only once.
        None => start_with_new_config(&options, &storage, &origin)?,
    };

    if options.demo {
        app.enable_demo_prices();
    }
    app.load_prices()?;
    if options.demo {
        let project = prepare_demo(&app, &storage).await?;
        background.spawn(demo::keep_alive(app.runs.clone(), project));
    }
    pairing.checkpoint().await;

    background.spawn(run_on_own_thread(passes(&app, &options)));
    background.spawn(reload::watch_config(Arc::clone(&app), reload_signals));
    background.spawn(reload::watch_prices(Arc::clone(&app)));
    background.spawn(finish_deletions(Arc::clone(&app)));

    // A stop waits for these tasks to finish what they have begun.
    let stop = CancellationToken::new();
    let mut graceful = spawn_deliveries(&app, &origin, &stop)?;
    let stop_signal = process::stop_signal()?;
    graceful.spawn(listen::serve(listener, routes::router(&app), stop.clone()));
    tracing::info!("listening on {origin}");
    process::notify_ready();

    tokio::select! {
        () = stop_signal => {}
        never = pairing.keep_current() => match never {},
    }

    tracing::info!("stopping");
    stop.cancel();
    background.shutdown().await;
    if timeout(SHUTDOWN_TIMEOUT, graceful.join_all()).await.is_err() {
        tracing::warn!("stopped with work under way");
    }
    let _ = timeout(LAST_CHECKPOINT_TIMEOUT, pairing.checkpoint()).await;
    Ok(())
}

async fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|cause| {
        anyhow!("cannot listen on {address}: {cause}; choose another address, such as --listen 127.0.0.1:8081")
    })
}

/// Writes the first config, and prints its tokens.
fn start_with_new_config(options: &Serve, storage: &Storage, origin: &str) -> Result<Arc<App>> {
    let config_file = options.data.config.path();
    let (config, welcome) = first_start::write_config(config_file, options.demo)?;
    let app = App::new(config, config_file, storage);
    writeln!(std::io::stdout(), "{}", welcome.text(origin, app.runs.now()))?;
    Ok(app)
}

/// Returns the project `demo`, after filling it with made-up runs if the store is empty.
async fn prepare_demo(app: &App, storage: &Storage) -> Result<Project> {
    let config = app.config();
    let project: Project = config
        .projects
        .iter()
        .find(|project| project.slug == "demo")
        .context("--demo needs a project with the slug `demo`; add one, or start in an empty folder")?
        .into();

    if storage.is_empty().await? {
        tracing::info!("filling the store with made-up runs");
        demo::fill(Arc::clone(&storage.store), &project, app.runs.now()).await?;
    } else {
        tracing::warn!("--demo adds nothing, since the store is not empty");
    }
    Ok(project)
}

fn passes(app: &App, options: &Serve) -> Passes {
    let passes = app.runs.passes();
    if options.no_schedule { passes.only_the_frequent() } else { schedule::apply(&app.config().schedule, passes) }
}

/// Runs the passes until this future is dropped.
///
/// The fold computes for many milliseconds on end. On one of the runtime's threads it would hold up the requests that
/// wait there.
async fn run_on_own_thread(passes: Passes) {
    let stop = CancellationToken::new();
    let _stop_when_dropped = stop.clone().drop_guard();
    let runtime = Handle::current();
    let _ = spawn_blocking(move || runtime.block_on(stop.run_until_cancelled(passes.run()))).await;
}

/// Finishes the deletions that a crash has cut short.
async fn finish_deletions(app: Arc<App>) {
    if let Err(cause) = app.runs.upkeep().finish_deletions().await {
        tracing::warn!(%cause, "unfinished deletions are left to the retention sweep");
    }
}

/// Starts one task for each webhook of the config.
fn spawn_deliveries(app: &Arc<App>, origin: &str, stop: &CancellationToken) -> Result<JoinSet<()>> {
    let config = app.config();
    let mut tasks = JoinSet::new();
    if let Some(url) = &config.events.webhook {
        tasks.spawn(events::deliver(app.runs.clone(), &url.0, stop.clone())?);
    }
    for settings in &config.alerts {
        tasks.spawn(alerts::deliver(Arc::clone(app), settings, origin, stop.clone())?);
    }
    Ok(tasks)
}
