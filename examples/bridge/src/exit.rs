//! How a process ends: with a code, or by a signal.

use std::process::ExitCode;

use nix::sys::{
    resource::{Resource, setrlimit},
    signal::{SigSet, Signal, raise},
};
use serde::{Deserialize, Serialize};

/// How a process has ended, or how this one is to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Exit {
    Code(u8),
    /// The signal is a number, since not all signals have a name.
    Signal(i32),
}

impl Exit {
    pub(crate) const SUCCESS: Self = Self::Code(0);
    pub(crate) const FAILURE: Self = Self::Code(1);

    /// The code that a shell shows.
    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 | signal as u8,
        }
    }

    /// Ends this process by the signal, if there is one, since a shell's loop stops only for a real signal. Otherwise,
    /// or if the signal is ignored, it returns the code for `main` to return.
    pub(crate) fn raise_or_exit_code(self) -> ExitCode {
        if let Self::Signal(signal) = self
            && let Ok(signal) = Signal::try_from(signal)
        {
            // The job's core dump must not be overwritten with the wrapper's.
            setrlimit(Resource::RLIMIT_CORE, 0, 0).ok();
            SigSet::from(signal).thread_unblock().ok();
            // It is raised twice, since Rust's handler of a segmentation fault swallows the first.
            if raise(signal).is_ok() {
                raise(signal).ok();
            }
        }
        self.code().into()
    }
}
