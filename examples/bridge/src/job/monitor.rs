//! The process that is to a job at a keyboard what a shell is.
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

use super::{
    Event, Events, Exit,
    process::{self, Environment, Status},
    system,
};

/// The wrapper's hidden subcommand.
pub(crate) const SUBCOMMAND: &str = "monitor";

#[derive(Serialize, Deserialize)]
enum Word {
    Started { job: i32, group: i32 },
    NotStarted { errno: Option<i32> },
    Changed(Status),
}

pub(super) struct Monitored {
    pub(super) monitor: Pid,
    pub(super) job: Pid,
    pub(super) group: Pid,
}

/// Starts `command` below a monitor, and turns what becomes of it into events.
pub(super) fn start(
    command: &[OsString],
    environment: &Environment,
    [terminal, stderr]: [BorrowedFd<'_>; 2],
    events: Events,
) -> io::Result<Monitored> {
    // The file may have been replaced by an update.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()?.into() };
    let command = [&[program, SUBCOMMAND.into(), "--".into()], command].concat();
    let (ours, its) = UnixStream::pair()?;
    let monitor = process::spawn(&command, environment, [its.as_fd(), terminal, stderr].map(Some), None)?;
    drop(its);

    let mut words = BufReader::new(ours).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
    let (job, group) = match words.next() {
        Some(Word::Started { job, group }) => (Pid::from_raw(job), Pid::from_raw(group)),
        Some(Word::NotStarted { errno: Some(errno) }) => return Err(io::Error::from_raw_os_error(errno)),
        _ => return Err(io::Error::other("it could not be given a terminal")),
    };
    thread::Builder::new().spawn(move || {
        while let Some(Word::Changed(status)) = words.next() {
            events.send(Event::Changed(status)).ok();
        }
    })?;
    Ok(Monitored { monitor, job, group })
}

/// The whole life of a monitor.
pub(crate) fn run(command: &[OsString]) -> anyhow::Result<Exit> {
    let mut wrapper = UnixStream::from(stdin().as_fd().try_clone_to_owned()?);
    let mut tell = |word: Word| writeln!(wrapper, "{}", serde_json::json!(word));
    let (job, group) = match start_in_foreground(command) {
        Ok(started) => started,
        Err(cause) => return Ok(tell(Word::NotStarted { errno: cause.raw_os_error() }).map(|()| Exit::SUCCESS)?),
    };
    tell(Word::Started { job: job.as_raw(), group: group.as_raw() })?;
    while let Some((pid, status)) = system::wait_for_a_child() {
        if pid == job {
            tell(Word::Changed(status))?;
            if matches!(status, Status::Ended(_)) {
                break;
            }
        }
    }
    // Otherwise the end of the session would hang up on what the job has left running.
    tcsetpgrp(stdout(), getpgrp()).ok();
    Ok(Exit::SUCCESS)
}

/// Returns the job and its process group.
fn start_in_foreground(command: &[OsString]) -> io::Result<(Pid, Pid)> {
    setsid()?;
    let terminal = stdout();
    system::take_control_of(terminal.as_fd())?;
    // Whatever is sent to all processes of the wrapper's name, the job must be reported.
    super::signals::ENDING.into_iter().chain([Signal::SIGTTOU]).collect::<SigSet>().thread_block()?;
    // The job's group must have the terminal before the job runs, so another process holds its place until then.
    let mut holder =
        Command::new("/bin/sh").args(["-c", "read -r line"]).stdin(Stdio::piped()).process_group(0).spawn()?;
    let group = Pid::from_raw(holder.id().cast_signed());
    tcsetpgrp(&terminal, group)?;
    let job = process::spawn(command, &env::vars_os().collect(), [Some(terminal.as_fd()), None, None], Some(group));
    holder.kill().and_then(|()| holder.wait())?;
    Ok((job?, group))
}
