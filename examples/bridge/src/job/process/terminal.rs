//! A pseudo-terminal that stands in for the real one, so that the job has a terminal and its output is still seen.

use std::{
    io,
    os::fd::{AsFd, BorrowedFd},
};

use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    pty::{OpenptyResult, openpty},
    sys::termios::{OutputFlags, tcgetattr, tcgetsid},
    unistd::getsid,
};

use super::system::copy_window_size;

/// Which of the two terminals processes the job's output, as by turning `\n` into `\r\n`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::job) enum ProcessedBy {
    /// The pseudo-terminal leaves the bytes as they are.
    RealTerminal,
    /// The pseudo-terminal takes over from the real one, which is raw.
    PseudoTerminal,
}

/// Opens a pseudo-terminal with the size and the modes of `real`.
pub(in crate::job) fn open_like(real: BorrowedFd<'_>, output: ProcessedBy) -> io::Result<OpenptyResult> {
    let mut modes = tcgetattr(real)?;
    if output == ProcessedBy::RealTerminal {
        modes.output_flags -= OutputFlags::OPOST;
    }

    let ends = openpty(None, &modes)?;
    for end in [&ends.master, &ends.slave] {
        fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    copy_window_size(real, ends.master.as_fd());
    Ok(ends)
}

/// Whether `terminal` is the controlling terminal of the wrapper's session.
pub(in crate::job) fn is_controlling(terminal: BorrowedFd<'_>) -> bool {
    tcgetsid(terminal).is_ok_and(|session| getsid(None) == Ok(session))
}
