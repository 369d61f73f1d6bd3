//! The one queue of all that happens to a run.

use std::io;

use nix::{sys::signal::Signal, unistd::Pid};
use tokio::{
    select,
    signal::unix::{self, SignalKind},
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

use super::{
    Event, Events,
    signals::{self, ENDING, Witness},
    system,
};

pub(super) struct Inbox {
    pub(super) sender: Events,
    events: UnboundedReceiver<Event>,
    children: unix::Signal,
    witness: Witness,
    job: Option<Pid>,
}

impl Inbox {
    /// Call it before any thread is started.
    pub(super) fn open() -> io::Result<Self> {
        let (sender, events) = unbounded_channel();
        let children = unix::signal(SignalKind::child())?;
        Ok(Self { witness: signals::listen(sender.clone())?, sender, events, children, job: None })
    }

    /// Names the process that is the job, for as long as it lives.
    pub(super) fn set_job(&mut self, job: Option<(Pid, loupe_runs::value::RunKey)>) {
        self.job = job.map(|(pid, _)| pid);
        self.witness.guard(job);
    }

    pub(super) async fn next(&mut self) -> Event {
        loop {
            select! {
                biased;
                Some(event) = self.events.recv() => return event,
                _ = self.children.recv() => {}
            }
            // The others are processes that the job has left to the wrapper.
            while let Some((pid, status)) = system::poll_children() {
                if Some(pid) == self.job {
                    self.sender.send(Event::Changed(status)).ok();
                }
            }
        }
    }

    /// While there is no job, waits for a signal that would end a program, or for a stop.
    pub(super) async fn next_interrupt(&mut self) -> Interrupt {
        loop {
            match self.next().await {
                Event::Signal { signal, .. } if ENDING.contains(&signal) => return Interrupt::Signal(signal),
                Event::Signal { signal: Signal::SIGTSTP, .. } => signals::suspend(false),
                Event::Stop(cause) => return Interrupt::Stop(cause),
                _ => {}
            }
        }
    }
}

pub(super) enum Interrupt {
    Signal(Signal),
    Stop(Option<loupe_runs::value::Cause>),
}
