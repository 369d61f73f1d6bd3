//! What the tests share: a server whose answers they can replace, and wrappers that report to it.

mod agent;
mod process;
mod server;

use std::time::Duration;

pub(crate) use agent::{CLAUDE, SESSION, server_with_agent, wrap_agent};
use loupe_runs::{record::Run, value::State};
pub(crate) use process::{Finished, Process, wait_until_gone};
pub(crate) use server::{Handling, Server};
use tokio::time::sleep;

pub(crate) const WRAPPER: &str = env!("CARGO_BIN_EXE_loupe-runs-bridge");
/// A token with the scope `agent`. The server takes any `made-up-SCOPES`, with a `+` between two scopes.
pub(crate) const TOKEN: &str = "made-up-agent";

/// Repeats `check` until it returns a value. If it never does, the panic names `what` was waited for.
pub(crate) async fn eventually<T>(what: &str, check: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..2000 {
        if let Some(found) = check().await {
            return found;
        }
        sleep(Duration::from_millis(20)).await;
    }
    panic!("waited in vain until {what}");
}

/// Like [`eventually`], for a condition.
pub(crate) async fn wait_until(what: &str, holds: impl AsyncFn() -> bool) {
    eventually(what, async || if holds().await { Some(()) } else { None }).await;
}

/// The states that a run has been in.
pub(crate) fn history(run: &Run) -> Vec<State> {
    run.detail.history.iter().map(|entry| entry.state).collect()
}

pub(crate) fn exit_code(run: &Run) -> Option<i16> {
    Some(run.detail.outcome.exit_code?.get())
}

pub(crate) fn cause(run: &Run) -> Option<&str> {
    run.cause_kind.as_deref()
}

/// What a run has cost, if that is known.
pub(crate) fn dollars(run: &Run) -> Option<f64> {
    Some(run.usage.as_ref()?.cost()?.to_dollars())
}
