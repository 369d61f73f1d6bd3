//! The wrapper's own few lines, on stderr.

use std::{
    collections::BTreeSet,
    fmt::Display,
    io::Write,
    sync::{Mutex, MutexGuard, PoisonError},
};

static NOTICES: Mutex<Notices> = Mutex::new(Notices { is_quiet: false, warned: BTreeSet::new(), held: None });

struct Notices {
    is_quiet: bool,
    warned: BTreeSet<String>,
    /// The lines that wait while a program has the screen.
    held: Option<String>,
}

/// Says something, unless the wrapper is quiet.
pub(crate) fn say(message: impl Display) {
    if !notices().is_quiet {
        print("", message);
    }
}

/// Warns, once for each text.
pub(crate) fn warn(message: impl Display) {
    if notices().warned.insert(message.to_string()) {
        print("warning: ", message);
    }
}

pub(crate) fn error(message: impl Display) {
    print("error: ", message);
}

pub(crate) fn be_quiet() {
    notices().is_quiet = true;
}

/// Keeps all lines back until [`release`].
pub(crate) fn hold() {
    notices().held.get_or_insert_default();
}

pub(crate) fn release() {
    let held = notices().held.take();
    write(&held.unwrap_or_default());
}

/// `count` of `noun`, whose plural ends in s.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn print(level: &str, message: impl Display) {
    // A message may quote a server, a file's name or an agent.
    let line = format!("loupe-runs: {level}{}\n", message.to_string().replace(char::is_control, " "));
    let is_held = notices().held.as_mut().map(|held| held.push_str(&line)).is_some();
    if !is_held {
        write(&line);
    }
}

/// Unlike `eprint!`, it does not panic once the terminal is gone: the run must still be reported then.
fn write(lines: &str) {
    std::io::stderr().write_all(lines.as_bytes()).ok();
}

fn notices() -> MutexGuard<'static, Notices> {
    NOTICES.lock().unwrap_or_else(PoisonError::into_inner)
}
