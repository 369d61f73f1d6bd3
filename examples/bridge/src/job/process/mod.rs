//! The operating system's side of a job: starting processes, their signals, and their terminals.

pub(super) mod keyboard;
pub(crate) mod monitor;
pub(super) mod signals;
pub(super) mod system;
pub(super) mod terminal;
pub(super) mod tree;

use std::{
    ffi::{CString, OsString},
    io,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::ffi::OsStrExt,
    },
};

use nix::{
    errno::Errno,
    poll::PollFd,
    spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp},
    sys::signal::{SigSet, Signal},
    unistd::Pid,
};
use serde::{Deserialize, Serialize};

use crate::exit::Exit;

/// The variable that holds the run's key in the environment of a job, and so of all that it starts.
pub(super) const RUN_ID_VARIABLE: &str = "LOUPE_RUNS_RUN_ID";

pub(super) type Environment = Vec<(OsString, OsString)>;

/// The standard streams of a new process. It inherits each that is `None`.
#[derive(Clone, Copy, Default)]
pub(super) struct Redirects<'a> {
    pub(super) stdin: Option<BorrowedFd<'a>>,
    pub(super) stdout: Option<BorrowedFd<'a>>,
    pub(super) stderr: Option<BorrowedFd<'a>>,
}

/// What has become of a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Status {
    Ended(Exit),
    /// It was suspended by the signal with this number.
    Suspended(i32),
}

/// Starts `command` in the process group `group`, or with `None` in the wrapper's.
///
/// It differs from [`std::process::Command`] in that the signals which the wrapper blocks are not blocked for it.
pub(super) fn spawn(
    command: &[OsString],
    environment: &Environment,
    redirects: Redirects<'_>,
    group: Option<Pid>,
) -> io::Result<Pid> {
    let actions = file_actions(redirects)?;
    let attributes = attributes(group)?;
    let variables = environment
        .iter()
        .map(|(name, value)| CString::new([name.as_bytes(), value.as_bytes()].join(&b'=')))
        .collect::<Result<Vec<_>, _>>()?;
    let words = command.iter().map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;

    let program = words.first().ok_or(Errno::ENOENT)?;
    match posix_spawnp(program, &actions, &attributes, &words, &variables) {
        // It is a script without `#!`, which any shell would run.
        Err(Errno::ENOEXEC) => {
            let shell = [c"/bin/sh", c"-c", c"exec \"$0\" \"$@\""].map(CString::from);
            let words = [&shell, &*words].concat();
            Ok(posix_spawnp(&shell[0], &actions, &attributes, &words, &variables)?)
        }
        result => Ok(result?),
    }
}

/// Whether `poll` has reported anything of a descriptor. An event that nix does not know counts too.
pub(super) fn has_event(fd: &PollFd<'_>) -> bool {
    fd.any().unwrap_or(true)
}

fn file_actions(redirects: Redirects<'_>) -> nix::Result<PosixSpawnFileActions> {
    let mut actions = PosixSpawnFileActions::init()?;
    for (number, fd) in [(0, redirects.stdin), (1, redirects.stdout), (2, redirects.stderr)] {
        if let Some(fd) = fd {
            actions.add_dup2(fd.as_raw_fd(), number)?;
        }
    }
    Ok(actions)
}

fn attributes(group: Option<Pid>) -> nix::Result<PosixSpawnAttr> {
    let mut flags = PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF;
    flags.set(PosixSpawnFlags::POSIX_SPAWN_SETPGROUP, group.is_some());

    let mut attributes = PosixSpawnAttr::init()?;
    attributes.set_flags(flags)?;
    attributes.set_sigmask(&SigSet::empty())?;
    // Every Rust program ignores SIGPIPE, which the new process would inherit.
    attributes.set_sigdefault(&Signal::SIGPIPE.into())?;
    if let Some(group) = group {
        attributes.set_pgroup(group)?;
    }
    Ok(attributes)
}
