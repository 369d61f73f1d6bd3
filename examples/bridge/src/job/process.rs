//! Starting a process, learning how it ended, and ending in the same way.

use std::{
    ffi::{CString, OsString},
    io,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::ffi::OsStrExt,
    },
    process::ExitCode,
};

use nix::{
    errno::Errno,
    spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp},
    sys::{
        resource::{Resource, setrlimit},
        signal::{SigSet, Signal, raise},
    },
    unistd::Pid,
};
use serde::{Deserialize, Serialize};

pub(super) type Environment = Vec<(OsString, OsString)>;

/// Starts `command` with these as its stdin, stdout and stderr, else ours, and in `group`, else ours.
///
/// It differs from [`std::process::Command`] in that the signals which the wrapper blocks are not blocked for it.
pub(super) fn spawn(
    command: &[OsString],
    environment: &Environment,
    stdio: [Option<BorrowedFd<'_>>; 3],
    group: Option<Pid>,
) -> io::Result<Pid> {
    let mut actions = PosixSpawnFileActions::init()?;
    for (number, fd) in (0..).zip(stdio) {
        fd.map(|fd| actions.add_dup2(fd.as_raw_fd(), number)).transpose()?;
    }
    let mut attributes = PosixSpawnAttr::init()?;
    let mut flags = PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF;
    flags.set(PosixSpawnFlags::POSIX_SPAWN_SETPGROUP, group.is_some());
    attributes.set_flags(flags)?;
    attributes.set_sigmask(&SigSet::empty())?;
    // Every Rust program ignores it.
    attributes.set_sigdefault(&Signal::SIGPIPE.into())?;
    group.map(|group| attributes.set_pgroup(group)).transpose()?;

    let variables =
        environment.iter().map(|(name, value)| CString::new([name.as_bytes(), value.as_bytes()].join(&b'=')));
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    let words = command.iter().map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
    let start =
        |words: &[CString]| posix_spawnp(words.first().ok_or(Errno::ENOENT)?, &actions, &attributes, words, &variables);
    Ok(match start(&words) {
        // A script without `#!`, which any shell would run.
        Err(Errno::ENOEXEC) => {
            start(&[&[c"/bin/sh", c"-c", c"exec \"$0\" \"$@\""].map(CString::from), &*words].concat())
        }
        started => started,
    }?)
}

/// What became of a process. The signals are numbers, since not all have a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Status {
    Ended(Exit),
    Suspended(i32),
}

/// How a process ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Exit {
    Code(u8),
    Signal(i32),
}

impl Exit {
    pub(super) const SUCCESS: Self = Self::Code(0);

    /// The code that a shell shows.
    pub(super) fn code(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 | signal as u8,
        }
    }

    /// Ends this process by the signal, if it is one, since a shell's loop stops only for that. Otherwise, or where the
    /// signal is ignored, returns the code.
    pub(crate) fn perform(self) -> ExitCode {
        if let Self::Signal(signal) = self
            && let Ok(signal) = Signal::try_from(signal)
        {
            // The job's core dump must not be overwritten with the wrapper's.
            setrlimit(Resource::RLIMIT_CORE, 0, 0).ok();
            SigSet::from(signal).thread_unblock().ok();
            // Rust's handler of a segmentation fault takes the first.
            raise(signal).and_then(|()| raise(signal)).ok();
        }
        self.code().into()
    }
}

pub(super) fn signal_name(signal: i32) -> String {
    Signal::try_from(signal).map_or_else(|_| format!("signal {signal}"), |signal| signal.to_string())
}
