//! The monitor: the parent of a job that has a terminal of its own, as a shell would be.
//!
//! A job has the pseudo-terminal as its own only in a new session, and Ctrl-Z suspends it only if its parent is in that
//! session too. So the wrapper starts itself again as that parent. The monitor's stdout is the pseudo-terminal, and
//! its stdin a socket on which it tells the wrapper what becomes of the job.

use std::{
    env,
    ffi::OsString,
    io::{self, BufRead, BufReader, Write, stdin, stdout},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Command, Stdio},
    thread,
};

use nix::{
    sys::signal::{SigSet, Signal},
    unistd::{Pid, getpgrp, setsid, tcsetpgrp},
};
use serde::{Deserialize, Serialize};

use super::{Environment, Redirects, Status, signals::TERMINATING, spawn, system};
use crate::{
    exit::Exit,
    job::{Event, EventSender},
};

/// The wrapper's hidden subcommand that runs a monitor.
pub(crate) const SUBCOMMAND: &str = "monitor";

/// The processes of a job that runs below a monitor.
pub(in crate::job) struct MonitoredJob {
    pub(in crate::job) monitor: Pid,
    pub(in crate::job) job: Pid,
    /// The process group that the job was started in.
    pub(in crate::job) group: Pid,
}

/// A line of JSON from the monitor to the wrapper.
#[derive(Serialize, Deserialize)]
enum Message {
    Started { job: i32, group: i32 },
    NotStarted { errno: Option<i32> },
    Changed(Status),
}

/// In the wrapper: starts `command` below a monitor, and turns what becomes of it into events.
pub(in crate::job) fn start(
    command: &[OsString],
    environment: &Environment,
    terminal: BorrowedFd<'_>,
    stderr: BorrowedFd<'_>,
    events: EventSender,
) -> io::Result<MonitoredJob> {
    // The program's file may have been replaced by an update.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()?.into() };
    let command = [&[program, SUBCOMMAND.into(), "--".into()], command].concat();
    let (wrapper_end, monitor_end) = UnixStream::pair()?;
    let redirects = Redirects { stdin: Some(monitor_end.as_fd()), stdout: Some(terminal), stderr: Some(stderr) };
    let monitor = spawn(&command, environment, redirects, None)?;
    drop(monitor_end);

    let mut messages = BufReader::new(wrapper_end).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
    let started = match messages.next() {
        Some(Message::Started { job, group }) => {
            MonitoredJob { monitor, job: Pid::from_raw(job), group: Pid::from_raw(group) }
        }
        Some(Message::NotStarted { errno: Some(errno) }) => return Err(io::Error::from_raw_os_error(errno)),
        _ => return Err(io::Error::other("it could not be given a terminal")),
    };
    thread::Builder::new().spawn(move || {
        while let Some(Message::Changed(status)) = messages.next() {
            events.send(Event::StatusChanged(status)).ok();
        }
    })?;
    Ok(started)
}

/// In the monitor: starts the job, and tells the wrapper of it until it ends.
pub(crate) fn run(command: &[OsString]) -> anyhow::Result<Exit> {
    let mut wrapper = UnixStream::from(stdin().as_fd().try_clone_to_owned()?);
    let mut send = |message: Message| writeln!(wrapper, "{}", serde_json::json!(message));

    let MonitoredJob { job, group, .. } = match start_in_foreground(command) {
        Ok(started) => started,
        Err(cause) => {
            send(Message::NotStarted { errno: cause.raw_os_error() })?;
            return Ok(Exit::SUCCESS);
        }
    };
    send(Message::Started { job: job.as_raw(), group: group.as_raw() })?;

    while let Some((pid, status)) = system::wait_for_any_child() {
        if pid == job {
            send(Message::Changed(status))?;
            if matches!(status, Status::Ended(_)) {
                break;
            }
        }
    }

    // Otherwise the end of the session would hang up on what the job has left running.
    tcsetpgrp(stdout(), getpgrp()).ok();
    Ok(Exit::SUCCESS)
}

/// Begins a session on the terminal that is stdout, and starts the job in its foreground.
fn start_in_foreground(command: &[OsString]) -> io::Result<MonitoredJob> {
    setsid()?;
    let terminal = stdout();
    system::set_controlling_terminal(terminal.as_fd())?;
    // Whatever is sent to all processes of the wrapper's name, the job must be reported.
    TERMINATING.into_iter().chain([Signal::SIGTTOU]).collect::<SigSet>().thread_block()?;

    // The job's group must have the terminal before the job runs, so another process holds its place until then.
    let mut placeholder =
        Command::new("/bin/sh").args(["-c", "read -r line"]).stdin(Stdio::piped()).process_group(0).spawn()?;
    let group = Pid::from_raw(placeholder.id().cast_signed());
    tcsetpgrp(&terminal, group)?;

    let redirects = Redirects { stdin: Some(terminal.as_fd()), ..Redirects::default() };
    let job = spawn(command, &env::vars_os().collect(), redirects, Some(group));
    placeholder.kill()?;
    placeholder.wait()?;
    Ok(MonitoredJob { monitor: Pid::this(), job: job?, group })
}
