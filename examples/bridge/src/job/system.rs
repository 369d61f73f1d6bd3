//! The three system calls that nix offers only as `unsafe`, or not whole. Nothing else uses rustix.

use std::{io, os::fd::BorrowedFd};

use nix::unistd::Pid;
use rustix::{
    process::{WaitOptions, ioctl_tiocsctty, wait},
    termios::{tcgetwinsize, tcsetwinsize},
};

use super::{Exit, process::Status};

/// Gives the terminal `to` the size of `from`.
pub(super) fn copy_size(from: BorrowedFd<'_>, to: BorrowedFd<'_>) {
    tcgetwinsize(from).and_then(|size| tcsetwinsize(to, size)).ok();
}

/// Makes `terminal` the controlling one of the session that this process leads.
pub(super) fn take_control_of(terminal: BorrowedFd<'_>) -> io::Result<()> {
    Ok(ioctl_tiocsctty(terminal)?)
}

/// The next change of any child; `None` if there is no child.
pub(super) fn wait_for_a_child() -> Option<(Pid, Status)> {
    next_change(WaitOptions::UNTRACED)
}

/// The same without waiting; `None` also if no child has changed.
pub(super) fn poll_children() -> Option<(Pid, Status)> {
    next_change(WaitOptions::UNTRACED | WaitOptions::NOHANG)
}

/// nix's `waitpid` loses the status of a process that a real-time signal has ended.
fn next_change(options: WaitOptions) -> Option<(Pid, Status)> {
    let (pid, status) = rustix::io::retry_on_intr(|| wait(options)).ok()??;
    let status = match (status.stopping_signal(), status.terminating_signal()) {
        (Some(signal), _) => Status::Suspended(signal),
        (_, Some(signal)) => Status::Ended(Exit::Signal(signal)),
        _ => Status::Ended(Exit::Code(status.exit_status()? as u8)),
    };
    Some((Pid::from_raw(pid.as_raw_pid()), status))
}

/// A clock that nobody can set, and that goes on while the machine sleeps.
pub(super) fn uptime() -> std::time::Duration {
    #[cfg(target_os = "linux")]
    let clock = nix::time::ClockId::CLOCK_BOOTTIME;
    #[cfg(not(target_os = "linux"))]
    let clock = nix::time::ClockId::CLOCK_MONOTONIC;
    clock.now().map(Into::into).unwrap_or_default()
}
