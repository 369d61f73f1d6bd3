//! The signals that are sent to the wrapper and meant for its job.
//!
//! The job shares the wrapper's process group, so a signal to the group must not be passed on again: two Ctrl-Cs mean
//! more to an agent than one. No process can tell whether it got a signal alone. So a shell waits in the same group as
//! a witness, and is asked whether it got the signal too.
//!
//! The witness also outlives a wrapper that is killed, and then kills the job, as was meant.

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

use crate::job::{Event, EventSender};

/// The signals that ask a program to end.
pub(in crate::job) const TERMINATING: [Signal; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// The other signals that are passed on to the job.
const OTHERS: [Signal; 8] = [SIGUSR1, SIGUSR2, SIGALRM, SIGABRT, SIGXCPU, SIGTSTP, SIGCONT, SIGWINCH];

const WITNESS_TIMEOUT: Duration = Duration::from_secs(2);

/// The witness. Its arguments are the names of the signals to trap, and it reads two commands from its stdin:
///
/// - `ask NAME` prints `yes` if that signal has come since it was last asked for, and else an empty line.
/// - `guard PID KEY` names the job to kill once stdin closes. `guard` alone names none.
const WITNESS_SCRIPT: &str = r#"
for name; do trap "got_$name=yes interrupted=yes" "$name"; done
while interrupted=; read -r verb word || [ "$interrupted" ]; do
    case $verb in
        ask) eval "echo \$got_$word; got_$word=" ;;
        guard) job=$word ;;
    esac
done
[ "$job" ] && { "$WRAPPER" kill-job $job || kill -9 "${job% *}"; }
"#;

/// Whom a signal that the wrapper got was sent to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::job) enum SentTo {
    /// The wrapper alone, as far as it can tell.
    Wrapper,
    /// The wrapper's whole process group.
    Group,
}

/// The wrapper's hold on the witness.
pub(in crate::job) struct Witness {
    /// It is `None` if no shell could be started.
    socket: Option<UnixStream>,
}

impl Witness {
    /// Has the witness kill `job`, with all that it has started, should the wrapper be killed.
    pub(in crate::job) fn guard(&self, job: Pid, key: RunKey) {
        self.send(&format!("guard {job} {key}\n"));
    }

    pub(in crate::job) fn stop_guarding(&self) {
        self.send("guard \n");
    }

    fn send(&self, line: &str) {
        if let Some(mut socket) = self.socket.as_ref() {
            socket.write_all(line.as_bytes()).ok();
        }
    }
}

/// Turns signals into events. Call it before any thread is started, since each inherits what is blocked.
///
/// The signals are blocked, not handled, so that the job inherits those that were ignored, as by `nohup`.
pub(in crate::job) fn listen(events: EventSender) -> io::Result<Witness> {
    let ignored = IgnoredSignals::of_this_process();
    let awaited: SigSet = forwarded_signals().filter(|&signal| !ignored.contains(signal)).collect();
    // Without a shell, every signal is passed on.
    let socket = start_witness().ok();
    let answers = match &socket {
        Some(socket) => Some(BufReader::new(socket.try_clone()?)),
        None => None,
    };

    // At a limit on the size of files, a write must fail and not kill.
    (awaited | SIGXFSZ).thread_block()?;
    SigSet::from(SIGCHLD).thread_unblock()?;
    thread::Builder::new().spawn(move || send_events(awaited, answers, &events))?;
    Ok(Witness { socket })
}

/// Suspends the wrapper alone, and returns when it is continued.
pub(in crate::job) fn suspend_wrapper() {
    suspend_by(|| raise(SIGTSTP));
}

/// Suspends the wrapper's whole process group, as Ctrl-Z would, and returns when the wrapper is continued.
pub(in crate::job) fn suspend_group() {
    suspend_by(|| killpg(getpgrp(), SIGTSTP));
}

fn suspend_by(send_sigtstp: impl FnOnce() -> nix::Result<()>) {
    // A suspended process must not keep others out of the local store.
    crate::local::close();
    let sigtstp = SigSet::from(SIGTSTP);
    if sigtstp.thread_unblock().is_ok() {
        send_sigtstp().ok();
    }
    sigtstp.thread_block().ok();
}

fn forwarded_signals() -> impl Iterator<Item = Signal> {
    TERMINATING.into_iter().chain(OTHERS)
}

/// Sends an event for each of the `awaited` signals that comes.
fn send_events(awaited: SigSet, mut witness: Option<BufReader<UnixStream>>, events: &EventSender) {
    while let Ok(signal) = awaited.wait() {
        let mut sent_to = SentTo::Wrapper;
        if let Some(answers) = &mut witness {
            match ask_witness(answers, signal) {
                Ok(answer) => sent_to = answer,
                // It is asked no more, since a late answer would be taken for the next question's.
                Err(_) => witness = None,
            }
        }
        events.send(Event::Signal { signal, sent_to }).ok();
    }
}

/// Starts the witness, and returns the socket that is its stdin and stdout.
fn start_witness() -> io::Result<UnixStream> {
    let (wrapper_end, witness_end) = UnixStream::pair()?;
    wrapper_end.set_read_timeout(Some(WITNESS_TIMEOUT))?;
    Command::new("/bin/sh")
        .args(["-c", WITNESS_SCRIPT, "sh"])
        .args(forwarded_signals().map(trap_name))
        .env_clear()
        .env("WRAPPER", std::env::current_exe().unwrap_or_default())
        .current_dir("/")
        .stdin(OwnedFd::from(witness_end.try_clone()?))
        .stdout(OwnedFd::from(witness_end))
        .stderr(Stdio::null())
        .spawn()?;
    Ok(wrapper_end)
}

fn ask_witness(answers: &mut BufReader<UnixStream>, signal: Signal) -> io::Result<SentTo> {
    answers.get_ref().write_all(format!("ask {}\n", trap_name(signal)).as_bytes())?;
    let mut answer = String::new();
    answers.read_line(&mut answer)?;
    Ok(if answer.trim() == "yes" { SentTo::Group } else { SentTo::Wrapper })
}

/// A signal's name as a shell's `trap` takes it.
fn trap_name(signal: Signal) -> &'static str {
    signal.as_str().trim_start_matches("SIG")
}

/// A set of signals, in which the lowest bit stands for signal 1.
struct IgnoredSignals(u64);

impl IgnoredSignals {
    /// Only Linux tells which signals are ignored. Elsewhere the set is empty.
    fn of_this_process() -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let bits = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        Self(bits.and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok()).unwrap_or(0))
    }

    fn contains(&self, signal: Signal) -> bool {
        self.0 & (1 << (signal as u8 - 1)) != 0
    }
}
