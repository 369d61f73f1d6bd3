//! The wrapper's own messages, on stderr.

use std::{
    collections::BTreeSet,
    fmt::Display,
    io::Write,
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::display::single_line;

static NOTICES: Mutex<Notices> = Mutex::new(Notices { is_quiet: false, warnings: BTreeSet::new(), buffer: None });

struct Notices {
    is_quiet: bool,
    /// The warnings that were printed already.
    warnings: BTreeSet<String>,
    /// The lines that wait while the job has the screen. It is `None` at other times.
    buffer: Option<String>,
}

/// Prints a message, unless the wrapper is quiet.
pub(crate) fn info(message: impl Display) {
    if !notices().is_quiet {
        print("", message);
    }
}

/// Prints a warning, once for each text.
pub(crate) fn warn(message: impl Display) {
    if notices().warnings.insert(message.to_string()) {
        print("warning: ", message);
    }
}

pub(crate) fn error(message: impl Display) {
    print("error: ", message);
}

/// Turns [`info`] off.
pub(crate) fn be_quiet() {
    notices().is_quiet = true;
}

/// Keeps all messages back until [`stop_buffering`].
pub(crate) fn start_buffering() {
    notices().buffer.get_or_insert_default();
}

/// Prints the messages that were kept back.
pub(crate) fn stop_buffering() {
    let buffer = notices().buffer.take();
    write(&buffer.unwrap_or_default());
}

/// A count with a noun whose plural ends in s: `1 run`, `2 runs`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn print(level: &str, message: impl Display) {
    // A message may quote a server, a file's name or an agent.
    let line = format!("loupe-runs: {level}{}\n", single_line(&message.to_string()));
    if let Some(buffer) = &mut notices().buffer {
        buffer.push_str(&line);
        return;
    }
    write(&line);
}

/// Unlike `eprint!`, it does not panic once the terminal is gone: the run must still be reported then.
fn write(lines: &str) {
    std::io::stderr().write_all(lines.as_bytes()).ok();
}

fn notices() -> MutexGuard<'static, Notices> {
    NOTICES.lock().unwrap_or_else(PoisonError::into_inner)
}
