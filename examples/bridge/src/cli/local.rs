//! Bringing the local store up to date before a command reads it, and the command `sweep`.

use std::{
    fs::{File, TryLockError},
    future::pending,
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep};

use super::{Agents, connection, import, prices, status};
use crate::{
    import::{Import, Tally, follower},
    job::Exit,
    ledger::Ledger,
    notice::{self, counted},
    setting::Setting,
    state::StateDir,
};

const SAY_WAITING_AFTER: Duration = Duration::from_secs(1);
/// The other command may be suspended. Two imports at once only waste time.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// Drop the details of the local store's old runs: their titles, logs, requests and tool calls
///
/// What they have cost stays in spend and savings. Nothing else ever sweeps the local store.
#[derive(clap::Args)]
#[group(id = "sweep")]
pub(super) struct Sweep {
    /// Sweep the runs that it has held for longer than so many days
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    older_than: u32,
}

/// The ledger that commands go to. The local store first imports what is new.
pub(super) async fn ledger(connection: &connection::Options, agents: Agents) -> Result<Ledger> {
    let mut ledger = connection.ledger()?;
    if connection.is_local() && !connection.demo {
        let tally = catch_up(connection, agents).await?;
        if tally.sessions_read > 0 {
            status::forget(connection);
        }
        if tally.unreadable_files > 0 {
            ledger.source += ", which lacks the sessions that could not be read";
        }
    }
    Ok(ledger)
}

pub(super) fn setting(connection: &connection::Options, agents: Agents) -> Result<Setting> {
    Ok(connection.setting(Vec::new(), prices::load_usual(&connection.state())?, agents))
}

/// Imports into the local store, and returns what it has found.
pub(super) async fn catch_up(connection: &connection::Options, agents: Agents) -> Result<Tally> {
    let _turn = wait_for_other_imports(&connection.state_of_destination()).await?;
    let (setting, ledger) = (setting(connection, agents)?, connection.ledger()?);
    let scope = import::Options::default().scope(&setting)?;
    let say_waiting = async {
        sleep(SAY_WAITING_AFTER).await;
        notice::say("waiting for the local store, which another command holds");
        pending().await
    };
    let memory = tokio::select! {
        memory = follower::connect(&ledger.courier, &setting, &scope) => memory?,
        never = say_waiting => never,
    };
    let mut import = Import::new(&scope, &setting, Some(&ledger.courier), memory)?;
    import::pass_with_progress(&mut import).await?;
    if let Some(store) = setting.local_store() {
        store.tidy().await?;
    }

    if import.tally.unreadable_files == 0 && ledger.runs(&[], 1).await?.items.is_empty() {
        notice::say(format_args!(
            "found no sessions in {}. If they are elsewhere, run `import --from AGENT=FOLDER`. To see made-up ones, \
             add --demo",
            scope.homes_in_words()
        ));
    }
    Ok(import.tally)
}

/// The next import waits until the returned file is closed, and then finds its work done.
async fn wait_for_other_imports(state: &StateDir) -> Result<File> {
    let folder = state.path.display();
    let lock = state.lock_file("import.lock").map_err(|cause| {
        anyhow::anyhow!(
            "cannot write in {folder}: {cause}. Make room or allow it. Another --state-dir would begin anew"
        )
    })?;
    let (began, mut has_said) = (Instant::now(), false);
    while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && began.elapsed() < LONGEST_WAIT {
        if !has_said && began.elapsed() > SAY_WAITING_AFTER {
            notice::say("waiting for another command to read the sessions");
            has_said = true;
        }
        sleep(Duration::from_millis(10)).await;
    }
    Ok(lock)
}

pub(super) async fn sweep(options: Sweep, connection: &connection::Options) -> Result<Exit> {
    let ledger = connection.ledger()?;
    let store =
        ledger.courier.client.local_store().context("a server sweeps itself. For the local store, add --local")?;
    let count = store.sweep(options.older_than).await?;
    notice::say(format_args!("swept {} of {}", counted(count.try_into()?, "run"), ledger.source));
    Ok(Exit::Code(0))
}
