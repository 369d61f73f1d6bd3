//! The server's log, and the form that errors take in it.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

/// Starts to log to standard error, filtered by `RUST_LOG`.
pub(crate) fn init() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,sqlx=warn,rmcp=warn".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal())
        // A failed write, as on a full disk, would be reported with `eprintln!`, which then panics.
        .log_internal_errors(false)
        .init();
}

/// An error and its causes as one line. A cause that an earlier message already quotes is left out.
pub(crate) fn one_line(error: &anyhow::Error) -> String {
    let mut line = error.to_string();
    for cause in error.chain().skip(1) {
        let cause = cause.to_string();
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    line.replace(char::is_control, " ")
}
