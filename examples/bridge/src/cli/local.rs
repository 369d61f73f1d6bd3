//! Bringing the local store up to date before a command reads it.

use std::{
    fs::{File, TryLockError},
    future::pending,
    time::Duration,
};

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep};

use super::{MakeAgents, connection::Connection, import, price_table, status};
use crate::{
    app::AppContext,
    import::{Import, Tally, follower},
    ledger::Ledger,
    notice,
    state::StateDir,
};

/// After this long, the user is told what the command waits for.
const ANNOUNCE_WAIT_AFTER: Duration = Duration::from_secs(1);
/// How long another command's import is waited for. That command may be suspended, and two imports at once only waste
/// time.
const IMPORT_LOCK_TIMEOUT: Duration = Duration::from_secs(20);
const IMPORT_LOCK_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The ledger that commands go to. If that is the local store, it first imports what is new.
pub(super) async fn up_to_date_ledger(connection: &Connection, agents: MakeAgents) -> Result<Ledger> {
    let mut ledger = connection.ledger()?;
    if connection.is_local() && !connection.demo {
        let tally = catch_up(connection, agents).await?;
        if tally.sessions_read > 0 {
            status::invalidate(connection);
        }
        if tally.unreadable_files > 0 {
            ledger.source += ", which lacks the sessions that could not be read";
        }
    }
    Ok(ledger)
}

/// The context of an import that a command makes by itself, with no options.
pub(super) fn import_context(connection: &Connection, agents: MakeAgents) -> Result<AppContext> {
    let prices = price_table::load_by_variable(&connection.state())?;
    Ok(connection.app_context(Vec::new(), prices, agents))
}

/// Imports into the local store, and returns what it has found.
pub(super) async fn catch_up(connection: &Connection, agents: MakeAgents) -> Result<Tally> {
    let _lock = lock_imports(&connection.state_of_destination()).await?;
    let app = import_context(connection, agents)?;
    let ledger = connection.ledger()?;
    let scope = import::Options::default().scope(&app)?;

    let announce_wait = async {
        sleep(ANNOUNCE_WAIT_AFTER).await;
        notice::info("waiting for the local store, which another command holds");
        pending().await
    };
    let sent_files = tokio::select! {
        sent_files = follower::connect(&ledger.courier, &app, &scope) => sent_files?,
        never = announce_wait => never,
    };

    let mut import = Import::new(&scope, &app, Some(&ledger.courier), sent_files)?;
    import::pass_with_progress(&mut import).await?;
    if let Some(store) = app.local_store() {
        store.tidy().await?;
    }

    if import.tally.unreadable_files == 0 && ledger.runs(&[], 1).await?.items.is_empty() {
        notice::info(format_args!(
            "found no sessions in {}. If they are elsewhere, run `import --from AGENT=FOLDER`. To see made-up ones, \
             add --demo",
            scope.describe_homes()
        ));
    }
    Ok(import.tally)
}

/// Waits for any other command's import. The next one waits until the returned file is closed, and then finds its work
/// done. After [`IMPORT_LOCK_TIMEOUT`] it goes on without the lock.
async fn lock_imports(state: &StateDir) -> Result<File> {
    let lock = state.open_lock_file("import.lock").map_err(|cause| {
        let folder = state.path.display();
        anyhow!("cannot write in {folder}: {cause}. Make room or allow it. Another --state-dir would begin anew")
    })?;

    let began = Instant::now();
    let mut has_announced = false;
    while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && began.elapsed() < IMPORT_LOCK_TIMEOUT {
        if !has_announced && began.elapsed() > ANNOUNCE_WAIT_AFTER {
            notice::info("waiting for another command to read the sessions");
            has_announced = true;
        }
        sleep(IMPORT_LOCK_POLL_INTERVAL).await;
    }
    Ok(lock)
}
