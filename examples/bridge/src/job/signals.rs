//! The signals that are sent to the wrapper and meant for its job.
//!
//! The job shares the wrapper's process group, so a signal to the group must not be passed on again: two Ctrl-Cs mean
//! more to an agent than one. No process can tell whether it got a signal alone. So a shell waits in the same group as
//! a witness, and is asked. It also outlives a wrapper that is killed, and then kills the job, as was meant.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use loupe_runs::value::RunKey;
use nix::{
    sys::signal::{
        SigSet,
        Signal::{self, *},
        killpg, raise,
    },
    unistd::{Pid, getpgrp},
};

use super::{Event, Events};

/// Those that ask a program to end.
pub(super) const ENDING: [Signal; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const OTHERS: [Signal; 8] = [SIGUSR1, SIGUSR2, SIGALRM, SIGABRT, SIGXCPU, SIGTSTP, SIGCONT, SIGWINCH];

const WITNESS: &str = r#"
for name; do trap "got_$name=yes interrupted=yes" "$name"; done
while interrupted=; read -r verb word || [ "$interrupted" ]; do
    case $verb in
        ask) eval "echo \$got_$word; got_$word=" ;;
        guard) job=$word ;;
    esac
done
[ "$job" ] && { "$WRAPPER" kill-job $job || kill -9 "${job% *}"; }
"#;

pub(super) struct Witness(Option<UnixStream>);

impl Witness {
    /// Names the job to kill, with all that it has started, should the wrapper be killed.
    pub(super) fn guard(&self, job: Option<(Pid, RunKey)>) {
        let line = format!("guard {}\n", job.map(|(pid, key)| format!("{pid} {key}")).unwrap_or_default());
        self.0.as_ref().map(|mut socket| socket.write_all(line.as_bytes()));
    }
}

/// Turns signals into events. Call it before any thread is started, since each inherits what is blocked.
///
/// They are blocked, not handled, so that the job inherits those that were ignored, as by `nohup`.
pub(super) fn listen(events: Events) -> io::Result<Witness> {
    let ignored = ignored();
    let awaited: SigSet =
        ENDING.into_iter().chain(OTHERS).filter(|&signal| ignored >> (signal as u8 - 1) & 1 == 0).collect();
    // Without a shell, every signal is passed on.
    let socket = start_witness().ok();
    let mut answers = socket.as_ref().map(UnixStream::try_clone).transpose()?.map(BufReader::new);
    // At a limit on the size of files, a write must fail and not kill.
    (awaited | SIGXFSZ).thread_block()?;
    SigSet::from(SIGCHLD).thread_unblock()?;
    thread::Builder::new().spawn(move || {
        while let Ok(signal) = awaited.wait() {
            let to_group = answers.as_mut().and_then(|answers| ask(answers, signal).ok());
            if to_group.is_none() {
                // A late answer would be taken for the next question's.
                answers = None;
            }
            events.send(Event::Signal { signal, to_group: to_group.unwrap_or(false) }).ok();
        }
    })?;
    Ok(Witness(socket))
}

/// Suspends the wrapper as Ctrl-Z would, alone or with its group, and returns when it is continued.
pub(super) fn suspend(with_group: bool) {
    crate::local::close();
    let stop = SigSet::from(SIGTSTP);
    stop.thread_unblock().and_then(|()| if with_group { killpg(getpgrp(), SIGTSTP) } else { raise(SIGTSTP) }).ok();
    stop.thread_block().ok();
}

fn start_witness() -> io::Result<UnixStream> {
    let (ours, its) = UnixStream::pair()?;
    ours.set_read_timeout(Some(Duration::from_secs(2)))?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", WITNESS, "sh"]).args(ENDING.into_iter().chain(OTHERS).map(name)).env_clear().current_dir("/");
    shell.env("WRAPPER", std::env::current_exe().unwrap_or_default());
    shell.stdin(OwnedFd::from(its.try_clone()?)).stdout(OwnedFd::from(its)).stderr(Stdio::null()).spawn()?;
    Ok(ours)
}

fn ask(answers: &mut BufReader<UnixStream>, signal: Signal) -> io::Result<bool> {
    answers.get_ref().write_all(format!("ask {}\n", name(signal)).as_bytes())?;
    let mut answer = String::new();
    answers.read_line(&mut answer)?;
    Ok(answer.trim() == "yes")
}

fn name(signal: Signal) -> &'static str {
    signal.as_str().trim_start_matches("SIG")
}

/// One bit for each signal that was ignored when the wrapper started. Only Linux tells.
fn ignored() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let bits = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    bits.and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok()).unwrap_or(0)
}
