//! The system calls that nix offers only as `unsafe` or in part, and the clock of a job. Nothing else uses rustix.

use std::{io, os::fd::BorrowedFd, time::Duration};

use nix::{time::ClockId, unistd::Pid};
use rustix::{
    process::{WaitOptions, ioctl_tiocsctty, wait},
    termios::{tcgetwinsize, tcsetwinsize},
};

use super::Status;
use crate::exit::Exit;

/// Gives the terminal `to` the size of `from`.
pub(in crate::job) fn copy_window_size(from: BorrowedFd<'_>, to: BorrowedFd<'_>) {
    if let Ok(size) = tcgetwinsize(from) {
        tcsetwinsize(to, size).ok();
    }
}

/// Makes `terminal` the controlling terminal of the session that this process leads.
pub(super) fn set_controlling_terminal(terminal: BorrowedFd<'_>) -> io::Result<()> {
    Ok(ioctl_tiocsctty(terminal)?)
}

/// Waits until any child ends or is suspended. Returns `None` if there is no child.
pub(super) fn wait_for_any_child() -> Option<(Pid, Status)> {
    next_change(WaitOptions::UNTRACED)
}

/// Returns a child that has ended or was suspended, if there is one. It does not wait.
pub(in crate::job) fn poll_children() -> Option<(Pid, Status)> {
    next_change(WaitOptions::UNTRACED | WaitOptions::NOHANG)
}

/// Reads a clock that nobody can set, and that goes on while the machine sleeps.
pub(in crate::job) fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    let clock = ClockId::CLOCK_BOOTTIME;
    #[cfg(not(target_os = "linux"))]
    let clock = ClockId::CLOCK_MONOTONIC;
    clock.now().map(Into::into).unwrap_or_default()
}

/// It uses rustix, since nix's `waitpid` loses the status of a process that a real-time signal has ended.
fn next_change(options: WaitOptions) -> Option<(Pid, Status)> {
    let Ok(Some((pid, status))) = rustix::io::retry_on_intr(|| wait(options)) else { return None };
    let status = if let Some(signal) = status.stopping_signal() {
        Status::Suspended(signal)
    } else if let Some(signal) = status.terminating_signal() {
        Status::Ended(Exit::Signal(signal))
    } else {
        Status::Ended(Exit::Code(status.exit_status()? as u8))
    };
    Some((Pid::from_raw(pid.as_raw_pid()), status))
}
