//! The job as a child process: starting it with its streams and threads, and passing signals on to it.

use std::{
    env,
    ffi::OsString,
    io::{self, IsTerminal, PipeReader, PipeWriter},
    os::fd::{AsFd, OwnedFd},
    sync::Arc,
};

use loupe_runs::value::RunKey;
use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::{Pid, getpgid, getpgrp},
};

use super::{
    EventSender,
    agent::watcher::{self, WatcherHandle},
    output::{
        capture::Capture,
        stream::{JobEnds, Outputs},
    },
    process::{
        self, Environment, RUN_ID_VARIABLE, Redirects,
        keyboard::{self, Keyboard, KeyboardLock},
        monitor::{self, MonitoredJob},
        signals::{self, SentTo},
        system,
        tree::ProcessTree,
    },
};
use crate::notice;

pub(super) struct Child {
    pub(super) pid: Pid,
    pub(super) tree: ProcessTree,
    /// The number of streams that are not drained yet.
    pub(super) open_streams: usize,
    /// It is there if the job has a terminal of its own, which gets a person's keys.
    foreground: Option<Foreground>,
    terminals: Vec<TerminalPair>,
    /// It is dropped at the job's end.
    threads: Option<Threads>,
    /// A typed signal that was repeated for the wrapper's caller, and so will reach the wrapper too.
    echoed_signal: Option<Signal>,
    /// Whether the wrapper has had a SIGTSTP since the job was last suspended.
    is_asked_to_suspend: bool,
    _keyboard_lock: Option<KeyboardLock>,
}

/// A job in the foreground of a terminal of its own.
struct Foreground {
    keyboard: Keyboard,
    /// The process group that the job was started in.
    group: Pid,
}

/// A real terminal, and the one that stands in for it.
struct TerminalPair {
    real: OwnedFd,
    pseudo: OwnedFd,
}

/// Dropping this tells the threads that serve a job that it has ended.
struct Threads {
    _job_alive: PipeWriter,
    _watcher: Option<WatcherHandle>,
}

impl Child {
    pub(super) fn start(
        command: &[OsString],
        key: RunKey,
        capture: &Arc<Capture>,
        events: &EventSender,
    ) -> io::Result<Self> {
        let environment = job_environment(key);
        let keyboard_lock = KeyboardLock::acquire();
        let is_attended = keyboard_lock.is_some();
        capture.set_attended(is_attended);

        let (streams, job_ends) = match Outputs::open(is_attended) {
            Ok(Outputs { streams, job_ends }) => (streams, Some(job_ends)),
            Err(cause) => {
                notice::warn(format_args!("the command's output is not recorded: {cause}"));
                (Vec::new(), None)
            }
        };
        let open_streams = streams.len();
        let (job_ended, job_alive) = io::pipe()?;
        let mut terminals = Vec::new();
        for stream in streams {
            if stream.sink.is_terminal() {
                terminals
                    .push(TerminalPair { real: stream.sink.try_clone()?, pseudo: stream.source.try_clone()?.into() });
            }
            stream.start_forwarding(Arc::clone(capture), job_ended.try_clone()?, events.clone())?;
        }

        let mut tree = ProcessTree::new();
        let (pid, foreground) = match (&job_ends, terminals.first()) {
            (Some(job_ends), Some(terminal)) if is_attended => {
                let (started, keyboard) = start_attended(command, &environment, job_ends, terminal, job_ended, events)?;
                tree.monitor = Some(started.monitor);
                (started.job, Some(Foreground { keyboard, group: started.group }))
            }
            _ => (start_unattended(command, &environment, job_ends.as_ref())?, None),
        };

        let mut watcher = None;
        if capture.may_have_agent() {
            watcher = watcher::start(key, tree.clone(), Arc::clone(capture), events.clone()).ok();
        }
        Ok(Self {
            pid,
            tree,
            open_streams,
            foreground,
            terminals,
            threads: Some(Threads { _job_alive: job_alive, _watcher: watcher }),
            echoed_signal: None,
            is_asked_to_suspend: false,
            _keyboard_lock: keyboard_lock,
        })
    }

    /// Passes on a signal that the wrapper got, unless the job has it already.
    pub(super) fn forward_signal(&mut self, signal: Signal, sent_to: SentTo) {
        if self.take_echo(signal) {
            return;
        }
        match signal {
            Signal::SIGTSTP => self.is_asked_to_suspend = true,
            Signal::SIGCONT | Signal::SIGWINCH => self.refresh_terminals(),
            _ => {}
        }

        match (&self.foreground, sent_to) {
            // The job's own terminal tells it of a new size.
            (Some(_), _) if signal == Signal::SIGWINCH => {}
            (Some(foreground), SentTo::Group) => self.signal_group(foreground, signal),
            (None, SentTo::Group) if self.has_had_with_group(signal) => {}
            _ => {
                kill(self.pid, signal).ok();
            }
        }
    }

    /// Sends a signal that was typed for the job to the wrapper's own group too, where a calling script is.
    pub(super) fn echo(&mut self, signal: Signal) {
        self.echoed_signal = Some(signal);
        killpg(getpgrp(), signal).ok();
    }

    /// Returns whether a signal that the wrapper got is its own [`echo`](Self::echo), which it then expects no more.
    pub(super) fn take_echo(&mut self, signal: Signal) -> bool {
        let is_echo = self.echoed_signal == Some(signal);
        if is_echo {
            self.echoed_signal = None;
        }
        is_echo
    }

    /// If Ctrl-Z has suspended the job, suspends the wrapper too, and continues the job once it is continued itself.
    pub(super) fn follow_suspension(&mut self, signal: i32) {
        let is_asked = std::mem::take(&mut self.is_asked_to_suspend);
        match &self.foreground {
            Some(foreground) => {
                foreground.keyboard.release_during(signals::suspend_group);
                self.signal_group(foreground, Signal::SIGCONT);
            }
            None if is_asked || signal == Signal::SIGTSTP as i32 => {
                signals::suspend_wrapper();
                kill(self.pid, Signal::SIGCONT).ok();
            }
            // Whoever has stopped the job alone will continue it alone.
            None => {}
        }
    }

    /// Lets the job's threads end, once they have passed on what is left.
    pub(super) fn stop_threads(&mut self) {
        self.threads = None;
    }

    /// Makes the real terminal raw again if it should be, and gives each pseudo-terminal its real one's size.
    fn refresh_terminals(&self) {
        if let Some(foreground) = &self.foreground {
            foreground.keyboard.retake();
        }
        for TerminalPair { real, pseudo } in &self.terminals {
            system::copy_window_size(real.as_fd(), pseudo.as_fd());
        }
    }

    /// Whether a signal to the wrapper's group has reached the job too, and need not be sent again.
    fn has_had_with_group(&self, signal: Signal) -> bool {
        // The job may have asked for the new size before its terminal had it.
        let is_due_again = signal == Signal::SIGWINCH && !self.terminals.is_empty();
        !is_due_again && getpgid(Some(self.pid)) == Ok(getpgrp())
    }

    /// Signals the job's group at its terminal: the one that it was started in, or one that it has made since.
    fn signal_group(&self, foreground: &Foreground, signal: Signal) {
        let group = getpgid(Some(self.pid)).unwrap_or(foreground.group);
        killpg(group, signal).ok();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(foreground) = &self.foreground {
            foreground.keyboard.release();
        }
    }
}

/// The wrapper's own variables, without its token and with the run's key.
fn job_environment(key: RunKey) -> Environment {
    let inherited = env::vars_os().filter(|(name, _)| name != "LOUPE_RUNS_TOKEN" && name != RUN_ID_VARIABLE);
    inherited.chain([(RUN_ID_VARIABLE.into(), key.to_string().into())]).collect()
}

/// Starts the job below a monitor, with a terminal of its own that gets the person's keys.
fn start_attended(
    command: &[OsString],
    environment: &Environment,
    job_ends: &JobEnds,
    terminal: &TerminalPair,
    job_ended: PipeReader,
    events: &EventSender,
) -> io::Result<(MonitoredJob, Keyboard)> {
    let pseudo = terminal.pseudo.try_clone()?;
    // This must come before the terminal is made raw.
    let typed_ahead = keyboard::read_typed_ahead();
    let keyboard = Keyboard::take();

    let start = || {
        let started =
            monitor::start(command, environment, job_ends.stdout.as_fd(), job_ends.stderr.as_fd(), events.clone())?;
        keyboard.start_forwarding(typed_ahead, pseudo, started.group, job_ended, events.clone())?;
        Ok(started)
    };
    match start() {
        Ok(started) => Ok((started, keyboard)),
        Err(cause) => {
            keyboard.release();
            Err(cause)
        }
    }
}

/// Starts the job in the wrapper's process group, with the wrapper's stdin.
fn start_unattended(command: &[OsString], environment: &Environment, job_ends: Option<&JobEnds>) -> io::Result<Pid> {
    let redirects = match job_ends {
        Some(ends) => Redirects { stdin: None, stdout: Some(ends.stdout.as_fd()), stderr: Some(ends.stderr.as_fd()) },
        None => Redirects::default(),
    };
    process::spawn(command, environment, redirects, None)
}
