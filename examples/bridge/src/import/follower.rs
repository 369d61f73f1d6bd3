//! Connecting an import to its server, and keeping it going.

use std::{convert::Infallible, time::Duration};

use anyhow::Result;
use indicatif::ProgressBar;
use loupe_runs::value::Timestamp;
use nix::time::ClockId;
use tokio::time::sleep;

use super::{Import, LocalHistory, Scope, SentFiles, changes::ChangeWatcher};
use crate::{
    agents::READER_VERSION,
    app::AppContext,
    client::{courier::Courier, spool::Spool},
    job::orphans,
    notice, now,
};

const MIN_PAUSE: Duration = Duration::from_secs(2);
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// Between those two, the pause after a pass is this many times the processor time that it took.
const PAUSE_PER_CPU_TIME: u32 = 20;

/// How often a follower asks whether the server's store was restored or replaced.
const STORE_CHECK_INTERVAL: Duration = Duration::from_secs(10);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(3600);
/// How often a follower makes a pass although it has heard of no change. A network's file system does not tell of what
/// other machines write.
const RESCAN_INTERVAL: Duration = Duration::from_secs(900);
const RESCAN_INTERVAL_WITH_OPEN_WORK: Duration = Duration::from_secs(15);

/// Checks the login, sends a heartbeat, and delivers the reports that ended wrappers have left in the spool. Returns the
/// files that earlier imports with the same settings have sent to this server.
pub(crate) async fn connect(courier: &Courier, app: &AppContext, scope: &Scope) -> Result<SentFiles> {
    let project = courier.project_id().await?;
    let store = courier.check_store(&app.state).await?;
    courier.ask_if_server_has_web_pages().await;
    send_heartbeat(courier, app).await;

    // The reports of wrapped runs say which turns are recorded already.
    let spooled_runs = Spool::of(&app.state).keys().unwrap_or_default();
    orphans::deliver(courier, &spooled_runs, app).await.warn_of_errors();

    let address = courier.client.address();
    let homes: Vec<_> = scope.sources.iter().map(|source| &source.home).collect();
    let since = scope.since.unix_seconds();
    let Scope { sends_titles, folders, .. } = scope;
    let kind = format!("{address} {store:?} {project} {homes:?} {since} {sends_titles} {READER_VERSION} {folders:?}");
    Ok(SentFiles::load(&app.state, store, &kind, app.prices.edition()))
}

/// Imports what changes, until that fails. It takes at most a twentieth of a core. A server that gets another store is
/// sent everything again, the `history` too.
pub(crate) async fn follow(import: &mut Import<'_>, history: Option<&LocalHistory>) -> Result<Infallible> {
    let mut store_check = Timer::start();
    let mut heartbeat = Timer::start();
    let mut rescan = Timer::start();
    let mut watcher = ChangeWatcher::new();
    loop {
        let has_changes = watcher.take_changes(&import.scope.sources);
        let rescan_interval = if import.has_open_work() { RESCAN_INTERVAL_WITH_OPEN_WORK } else { RESCAN_INTERVAL };
        let is_rescan_due = rescan.restart_if_due(rescan_interval);

        let mut has_new_store = false;
        if let Some(courier) = import.courier {
            if store_check.restart_if_due(STORE_CHECK_INTERVAL)
                && let Some(sent_files) = reconnect_if_store_changed(import, courier).await
            {
                notice::info("the server has another store now, so everything is sent again");
                *import = Import::new(import.scope, import.app, Some(courier), sent_files)?;
                has_new_store = true;
            }
            if heartbeat.restart_if_due(HEARTBEAT_INTERVAL) {
                send_heartbeat(courier, import.app).await;
            }
        }

        let cpu_time_before = process_cpu_time();
        if has_changes || is_rescan_due || has_new_store {
            pass_and_tidy(import).await?;
        }
        if has_new_store && let Some(history) = history {
            import.send_history(history).await;
        }
        // Time that was spent waiting for a server does not lengthen the pause.
        let work = process_cpu_time().saturating_sub(cpu_time_before);
        sleep((work * PAUSE_PER_CPU_TIME).clamp(MIN_PAUSE, MAX_PAUSE)).await;
    }
}

/// Connects anew if the server has another store than the import has sent to. A server that is down counts as
/// unchanged, and is asked again later.
async fn reconnect_if_store_changed(import: &Import<'_>, courier: &Courier) -> Option<SentFiles> {
    let store = courier.check_store(&import.app.state).await.ok()?;
    if store == import.sent_files.store {
        return None;
    }
    connect(courier, import.app, import.scope).await.ok()
}

/// Makes a pass. If that has changed the number of runs, the local store gets its upkeep.
async fn pass_and_tidy(import: &mut Import<'_>) -> Result<()> {
    let runs_before = import.tally.run_count();
    import.pass(&ProgressBar::hidden()).await?;
    match import.app.local_store() {
        Some(store) if import.tally.run_count() != runs_before => store.tidy().await,
        _ => Ok(()),
    }
}

/// Tells a server that this machine reports, so that it is not taken for silent while it spends nothing. Any command in
/// the answer is for a wrapper, which gets it too.
async fn send_heartbeat(courier: &Courier, app: &AppContext) {
    if app.local_store().is_none()
        && let Ok(project) = courier.project_id().await
    {
        courier.client.heartbeat(app.state.bridge(), &app.heartbeat(project)).await.ok();
    }
}

fn process_cpu_time() -> Duration {
    ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Duration::from).unwrap_or_default()
}

/// Times a recurring task by the wall clock, which goes on while a laptop sleeps.
struct Timer {
    started_at: Timestamp,
}

impl Timer {
    fn start() -> Self {
        Self { started_at: now() }
    }

    /// Returns whether `interval` has passed, or the clock was set back. If so, it starts again.
    fn restart_if_due(&mut self, interval: Duration) -> bool {
        let now = now();
        let is_due = now < self.started_at || now.since(self.started_at) >= interval;
        if is_due {
            self.started_at = now;
        }
        is_due
    }
}
