//! The job as a process: wired up, and sent what is meant for it.

use std::{
    env,
    ffi::OsString,
    io::{self, IsTerminal, PipeWriter},
    os::fd::{AsFd, OwnedFd},
    sync::{Arc, atomic::Ordering::Relaxed, mpsc},
};

use loupe_runs::value::RunKey;
use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::{Pid, getpgid, getpgrp},
};

use super::{
    Events,
    capture::Capture,
    monitor, output,
    process::{self, Environment},
    signals,
    terminal::{self, Keyboard},
    tree::Tree,
    watch,
};
use crate::notice;

pub(super) const RUN_ID: &str = "LOUPE_RUNS_RUN_ID";

pub(super) struct Child {
    pub(super) pid: Pid,
    pub(super) tree: Tree,
    /// The streams that are not drained yet.
    pub(super) open_streams: usize,
    /// With the job's process group, where it has a terminal of its own.
    keyboard: Option<(Keyboard, Pid)>,
    /// Each real terminal, with the one that stands in for it.
    terminals: Vec<[OwnedFd; 2]>,
    /// Dropping these tells the threads that the job has ended.
    alive: Option<(PipeWriter, Option<mpsc::Sender<()>>)>,
    /// A typed signal that was repeated for the wrapper's caller, and so will reach the wrapper too.
    echoed: Option<Signal>,
    is_asked_to_suspend: bool,
    _claim: Option<terminal::Claim>,
}

impl Child {
    pub(super) fn start(
        command: &[OsString],
        key: RunKey,
        capture: &Arc<Capture>,
        events: &Events,
    ) -> io::Result<Self> {
        let inherited = env::vars_os().filter(|(name, _)| name != "LOUPE_RUNS_TOKEN" && name != RUN_ID);
        let environment: Environment = inherited.chain([(RUN_ID.into(), key.to_string().into())]).collect();
        let claim = terminal::claim();
        let is_attended = claim.is_some();
        capture.is_attended.store(is_attended, Relaxed);
        let unrecorded = |cause| notice::warn(format_args!("the command's output is not recorded: {cause}"));
        let (streams, its) = output::open(is_attended).map_err(unrecorded).ok().unzip();
        let (streams, (ended, alive)) = (streams.unwrap_or_default(), io::pipe()?);

        let (mut terminals, open_streams) = (Vec::new(), streams.len());
        for stream in streams {
            if stream.to.is_terminal() {
                terminals.push([stream.to.try_clone()?, stream.from.try_clone()?.into()]);
            }
            stream.pump(Arc::clone(capture), ended.try_clone()?, events.clone())?;
        }
        let (mut tree, its) = (Tree::plant(), its.as_ref().map(|its| its.each_ref().map(AsFd::as_fd)));
        let (pid, keyboard) = match (its, terminals.first()) {
            (Some(its), Some([_, pseudo])) if is_attended => {
                let (pseudo, first, keyboard) = (pseudo.try_clone()?, terminal::typed_ahead(), Keyboard::take());
                let started = monitor::start(command, &environment, its, events.clone()).and_then(|started| {
                    keyboard.connect(first, pseudo, started.group, ended, events.clone()).map(|()| started)
                });
                let started = started.inspect_err(|_| keyboard.release())?;
                tree.monitor = Some(started.monitor);
                (started.job, Some((keyboard, started.group)))
            }
            _ => (
                process::spawn(command, &environment, [None, its.map(|its| its[0]), its.map(|its| its[1])], None)?,
                None,
            ),
        };
        let watching =
            capture.may_have_agent().then(|| watch::start(key, tree.clone(), Arc::clone(capture), events.clone()));
        let alive = Some((alive, watching.and_then(Result::ok)));
        Ok(Self {
            pid,
            tree,
            open_streams,
            keyboard,
            terminals,
            alive,
            echoed: None,
            is_asked_to_suspend: false,
            _claim: claim,
        })
    }

    /// Passes on a signal that the wrapper got, unless the job has it already.
    pub(super) fn pass_on(&mut self, signal: Signal, to_group: bool) {
        if self.is_echo(signal) {
            return;
        }
        match signal {
            Signal::SIGTSTP => self.is_asked_to_suspend = true,
            Signal::SIGCONT | Signal::SIGWINCH => {
                self.keyboard.iter().for_each(|(keyboard, _)| keyboard.retake());
                self.terminals.iter().for_each(|[real, pseudo]| super::system::copy_size(real.as_fd(), pseudo.as_fd()));
            }
            _ => {}
        }
        // The job may have asked for the new size before its terminal had it.
        let is_due_again = signal == Signal::SIGWINCH && !self.terminals.is_empty();
        match &self.keyboard {
            // Its terminal tells it of a new size.
            Some(_) if signal == Signal::SIGWINCH => Ok(()),
            Some(_) if to_group => self.signal_group(signal),
            None if to_group && !is_due_again && getpgid(Some(self.pid)) == Ok(getpgrp()) => Ok(()),
            _ => kill(self.pid, signal),
        }
        .ok();
    }

    /// Sends a signal that was typed for the job to the wrapper's own group too, where a calling script is.
    pub(super) fn echo(&mut self, signal: Signal) {
        self.echoed = Some(signal);
        killpg(getpgrp(), signal).ok();
    }

    /// Whether a signal that the wrapper got is its own [`echo`](Self::echo).
    pub(super) fn is_echo(&mut self, signal: Signal) -> bool {
        self.echoed.take_if(|echoed| *echoed == signal).is_some()
    }

    /// Where Ctrl-Z has suspended the job, suspends the wrapper too, and continues the job once it is continued itself.
    pub(super) fn follow_suspension(&mut self, signal: i32) {
        let is_asked = std::mem::take(&mut self.is_asked_to_suspend);
        match &self.keyboard {
            Some((keyboard, _)) => {
                keyboard.lend(|| signals::suspend(true));
                self.signal_group(Signal::SIGCONT).ok();
            }
            None if is_asked || signal == Signal::SIGTSTP as i32 => {
                signals::suspend(false);
                kill(self.pid, Signal::SIGCONT).ok();
            }
            // Whoever has stopped the job alone will continue it alone.
            None => {}
        }
    }

    /// Lets the threads end, once they have passed on what is left.
    pub(super) fn note_end(&mut self) {
        self.alive = None;
    }

    /// The job's group at its terminal: the one that it was given, or one that it has made since.
    fn signal_group(&self, signal: Signal) -> nix::Result<()> {
        let given = self.keyboard.as_ref().map(|&(_, group)| group).ok_or(nix::Error::ESRCH)?;
        killpg(getpgid(Some(self.pid)).unwrap_or(given), signal)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.keyboard.iter().for_each(|(keyboard, _)| keyboard.release());
    }
}
