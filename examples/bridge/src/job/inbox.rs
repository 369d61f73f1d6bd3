//! The one queue of all that happens to a run.

use std::io;

use loupe_runs::value::{Cause, RunKey};
use nix::{sys::signal::Signal, unistd::Pid};
use tokio::{
    select,
    signal::unix::{self, SignalKind},
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

use super::{
    Event, EventSender,
    process::{
        signals::{self, TERMINATING, Witness},
        system,
    },
};

pub(super) struct Inbox {
    pub(super) sender: EventSender,
    receiver: UnboundedReceiver<Event>,
    sigchld: unix::Signal,
    witness: Witness,
    /// The job's process, while it lives.
    job: Option<Pid>,
}

/// A request to give up, which comes while no job runs.
pub(super) enum Interrupt {
    /// The wrapper got a signal that asks a program to end.
    Signal(Signal),
    /// A budget has asked for a stop with this cause, or with none a person has.
    Stop(Option<Cause>),
}

impl Inbox {
    /// Call it before any thread is started, since it blocks signals.
    pub(super) fn open() -> io::Result<Self> {
        let (sender, receiver) = unbounded_channel();
        let sigchld = unix::signal(SignalKind::child())?;
        let witness = signals::listen(sender.clone())?;
        Ok(Self { sender, receiver, sigchld, witness, job: None })
    }

    /// Names the process that is the job. Its changes become events, and it is killed if the wrapper is.
    pub(super) fn set_job(&mut self, job: Pid, key: RunKey) {
        self.job = Some(job);
        self.witness.guard(job, key);
    }

    /// Forgets the job's process, once that has ended.
    pub(super) fn clear_job(&mut self) {
        self.job = None;
        self.witness.stop_guarding();
    }

    /// Waits for the next event, and reaps the wrapper's children meanwhile.
    pub(super) async fn next(&mut self) -> Event {
        loop {
            select! {
                biased;
                Some(event) = self.receiver.recv() => return event,
                _ = self.sigchld.recv() => {}
            }
            while let Some((pid, status)) = system::poll_children() {
                // The other children are processes that the job has left to the wrapper.
                if Some(pid) == self.job {
                    self.sender.send(Event::StatusChanged(status)).ok();
                }
            }
        }
    }

    /// While no job runs, waits for an interrupt. It obeys Ctrl-Z, and drops all other events.
    pub(super) async fn next_interrupt(&mut self) -> Interrupt {
        loop {
            match self.next().await {
                Event::Signal { signal, .. } if TERMINATING.contains(&signal) => return Interrupt::Signal(signal),
                Event::Signal { signal: Signal::SIGTSTP, .. } => signals::suspend_wrapper(),
                Event::Stop(cause) => return Interrupt::Stop(cause),
                _ => {}
            }
        }
    }
}
