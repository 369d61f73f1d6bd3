//! Connecting an import to its server, and keeping it going.

use std::time::Duration;

use indicatif::ProgressBar;
use loupe_runs::value::Timestamp;
use nix::time::ClockId;
use tokio::time::sleep;

use super::{Import, LocalHistory, Memory, Scope, changes::Changes};
use crate::{
    agents::READER_VERSION,
    client::{courier::Courier, spool::Spool},
    job::orphans,
    notice, now,
    setting::Setting,
};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How often a follower asks whether the server's store was restored or replaced.
const CHECK_STORE_EVERY: Duration = Duration::from_secs(10);
const SAY_ALIVE_EVERY: Duration = Duration::from_secs(3600);
/// How often it looks at the files although it has heard of no change: while a turn is under way, and otherwise. A
/// network's file system does not tell of what other machines write.
const LOOK_EVERY_WHILE_OPEN: Duration = Duration::from_secs(15);
const LOOK_EVERY: Duration = Duration::from_secs(900);

/// When something was last done, by the clock that goes on while a laptop sleeps.
struct LastDone(Timestamp);

impl LastDone {
    /// If it is due, it counts as done now.
    fn is_due(&mut self, every: Duration) -> bool {
        let is_due = now() < self.0 || now().since(self.0) >= every;
        if is_due {
            self.0 = now();
        }
        is_due
    }
}

/// Checks the login, and returns what earlier imports of the same kind have sent there.
pub(crate) async fn connect(courier: &Courier, setting: &Setting, scope: &Scope) -> anyhow::Result<Memory> {
    let project = courier.project_id().await?;
    let store = courier.check_store(&setting.state).await?;
    courier.look_for_pages().await;
    say_alive(courier, setting).await;
    // The reports of wrapped runs say which turns are recorded already.
    let spool = Spool::of(&setting.state);
    let close = async |journal: &mut _| orphans::close(journal, setting).await;
    courier
        .deliver_left(&spool, &spool.keys().unwrap_or_default(), close)
        .await
        .obstacles
        .iter()
        .for_each(notice::warn);

    let homes: Vec<_> = scope.sources.iter().map(|source| &source.home).collect();
    let (address, since) = (courier.client.address(), scope.since.unix_seconds());
    let Scope { has_titles, folders, .. } = scope;
    let purpose = format!("{address} {store:?} {project} {homes:?} {since} {has_titles} {READER_VERSION} {folders:?}");
    Ok(Memory::load(&setting.state, store, &purpose, setting.prices.edition()))
}

/// Imports what changes, until that fails. It takes at most a twentieth of a core. A server that gets another store is
/// sent everything again, the `history` too.
pub(crate) async fn follow<'a>(
    import: &mut Import<'a>,
    setting: &'a Setting,
    scope: &'a Scope,
    history: Option<&LocalHistory>,
) -> anyhow::Error {
    let [mut checked_store, mut said_alive, mut looked] = [now(); 3].map(LastDone);
    let mut changes = Changes::new();
    loop {
        let mut has_new_store = false;
        let mut must_look = changes.take(&scope.sources);
        must_look |= looked.is_due(if import.has_open_work() { LOOK_EVERY_WHILE_OPEN } else { LOOK_EVERY });
        if let Some(courier) = import.courier() {
            // A server that is down is asked again.
            if checked_store.is_due(CHECK_STORE_EVERY)
                && let Ok(store) = courier.check_store(&setting.state).await
                && store != import.store()
                && let Ok(memory) = connect(courier, setting, scope).await
            {
                notice::say("the server has another store now, so everything is sent again");
                match Import::new(scope, setting, Some(courier), memory) {
                    Ok(anew) => *import = anew,
                    Err(failure) => return failure,
                }
                has_new_store = true;
            }
            if said_alive.is_due(SAY_ALIVE_EVERY) {
                say_alive(courier, setting).await;
            }
        }

        let cpu_before = cpu_time();
        if (must_look || has_new_store)
            && let Err(failure) = pass(import, setting).await
        {
            return failure;
        }
        if has_new_store && let Some(history) = history {
            import.send_history(history).await;
        }
        // Time that was spent waiting for a server does not lengthen the pause.
        sleep((cpu_time().saturating_sub(cpu_before) * 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}

/// Of the whole process.
fn cpu_time() -> Duration {
    ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Duration::from).unwrap_or_default()
}

async fn pass(import: &mut Import<'_>, setting: &Setting) -> anyhow::Result<()> {
    let runs_before = import.tally.runs();
    import.pass(&ProgressBar::hidden()).await?;
    match setting.local_store() {
        Some(store) if import.tally.runs() != runs_before => store.tidy().await,
        _ => Ok(()),
    }
}

/// Tells a server that this machine reports, so that it is not taken for silent while it spends nothing. Any command in
/// the answer is for a wrapper, which gets it too.
async fn say_alive(courier: &Courier, setting: &Setting) {
    if setting.local_store().is_none()
        && let Ok(project) = courier.project_id().await
    {
        courier.client.heartbeat(setting.state.bridge(), &setting.heartbeat(project)).await.ok();
    }
}
