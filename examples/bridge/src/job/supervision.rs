//! A job from its start to its end.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, SystemTime},
};

use loupe_runs::value::{Cause, State, Timestamp};
use nix::sys::signal::Signal;
use tokio::time::{Instant, timeout_at};

use super::{
    AT_A_LIMIT, Event, Exit, Job,
    capture::{Capture, Reading},
    child::Child,
    ending::End,
    idleness::Idleness,
    inbox::Inbox,
    log::LOG_IN_A_REPORT,
    output,
    process::Status,
    record::Record,
    signals::{self, ENDING},
    system,
    uplink::Uplink,
};
use crate::{notice, now};

/// How long the report of an agent's start waits for its session, which no later report can change.
const WAIT_FOR_SESSION: Duration = Duration::from_secs(5);
const LOG_EVERY: Duration = Duration::from_millis(1500);
const LOG_AT_LEAST_EVERY: Duration = Duration::from_secs(30);
/// A job that fails later than this after a signal has failed by itself.
const EFFECT_OF_A_SIGNAL: Duration = Duration::from_secs(30);
/// A signal to the whole group can end the job before the wrapper has heard of it.
const WAIT_FOR_SIGNAL: Duration = Duration::from_millis(200);
/// How long a killed process is waited for. One that hangs in the kernel may never go.
const WAIT_AFTER_KILL: Duration = Duration::from_secs(2);

pub(super) struct Ended {
    pub(super) end: End,
    pub(super) at: Timestamp,
    pub(super) exit: Exit,
    pub(super) is_signalled: bool,
    pub(super) has_lost_stdout: bool,
}

pub(super) struct Supervision<'a, 'b> {
    record: &'a mut Record<'b>,
    uplink: &'a Uplink<'b>,
    child: Child,
    job: &'a Job,
    capture: &'a Capture,
    logged_at: Instant,
    started: Instant,
    uptime_at_start: Duration,
    /// Whether `running` was reported, and if so, whether with the agent's model.
    announced: Option<bool>,
    signalled: Option<(Signal, Instant)>,
    /// The cause of a stop, and when to kill.
    stop: Option<(Option<Cause>, Instant)>,
    exited: Option<(Exit, Timestamp, Instant)>,
    has_lost_stdout: bool,
    idleness: Idleness,
}

impl<'a, 'b> Supervision<'a, 'b> {
    /// Starts the job. `record` has its start already.
    pub(super) fn start(
        job: &'a Job,
        record: &'a mut Record<'b>,
        uplink: &'a Uplink<'b>,
        capture: &'a Arc<Capture>,
        inbox: &mut Inbox,
    ) -> io::Result<Self> {
        uplink.with_journal(|journal| record.leave_will(journal));
        let child = Child::start(&job.command, record.about.key, capture, &inbox.sender)?;
        inbox.set_job(Some((child.pid, record.about.key)));
        let (started, logged_at) = (Instant::now(), Instant::now());
        let (announced, signalled, stop, exited) = Default::default();
        Ok(Self {
            record,
            uplink,
            child,
            job,
            capture,
            logged_at,
            started,
            uptime_at_start: system::uptime(),
            announced,
            signalled,
            stop,
            exited,
            has_lost_stdout: false,
            idleness: Idleness::new(),
        })
    }

    /// Returns when the job has ended and its output is passed on.
    pub(super) async fn finish(mut self, inbox: &mut Inbox) -> Ended {
        let (exit, at, when) = loop {
            self.announce();
            self.post_log();
            if self.announced.is_some() && self.record.has_new_turns() {
                self.uplink.with_journal(|journal| self.record.post_covers(journal));
            }
            let left = self.job.timeout.map_or(Duration::MAX, |limit| limit.saturating_sub(self.started.elapsed()));
            if let Some(limit) = self.job.timeout.filter(|_| left.is_zero()) {
                let why = format!("It ran for {}, which --timeout allows", humantime::format_duration(limit));
                self.take(Event::Stop(Some(Cause::timeout().with_message(&why))));
            }
            self.stop_if_stalled();
            let is_gone = self.enforce_stop();
            if let Some(exited) = self.exited.filter(|_| is_gone) {
                break exited;
            }
            let pause =
                if self.stop.is_some() { Duration::from_millis(50) } else { left.min(Duration::from_millis(500)) };
            if let Ok(event) = timeout_at(Instant::now() + pause, inbox.next()).await {
                self.take(event);
            }
            if self.exited.is_some() {
                inbox.set_job(None);
            }
        };
        self.child.note_end();
        if self.signalled.is_none() && ENDING.iter().any(|&signal| exit.code() == 128 + signal as u8) {
            timeout_at(Instant::now() + WAIT_FOR_SIGNAL, self.hear_signal(inbox)).await.ok();
        }
        if self.stop.is_some() {
            timeout_at(Instant::now() + WAIT_AFTER_KILL, self.drain(inbox)).await.ok();
        }
        // Otherwise a reader may take as long as it likes, as it could have without the wrapper.
        while self.child.open_streams > 0 && self.stop.is_none() {
            match inbox.next().await {
                Event::Signal { signal, .. } if ENDING.contains(&signal) && !self.child.is_echo(signal) => {
                    self.signalled.get_or_insert((signal, Instant::now() + EFFECT_OF_A_SIGNAL));
                    if timeout_at(Instant::now() + Duration::from_millis(500), self.drain(inbox)).await.is_err() {
                        break;
                    }
                }
                Event::Signal { signal: Signal::SIGTSTP, .. } => signals::suspend(false),
                event @ Event::Drained { .. } => self.take(event),
                _ => {}
            }
        }
        let (is_signalled, has_lost_stdout) = (self.signalled.is_some(), self.has_lost_stdout);
        let signal = self.signalled.filter(|&(_, then)| {
            then < when + Duration::from_secs(1) && when.duration_since(then) < EFFECT_OF_A_SIGNAL
        });
        let (end, exit) = match self.stop.take() {
            // The caller has sent no signal, and must not take the stop for one.
            Some((None, _)) => (End::Stopped(None), Exit::Code(exit.code())),
            Some((cause, _)) => (End::Stopped(cause), Exit::Code(AT_A_LIMIT)),
            None => (End::Exited(exit, signal.map(|(signal, _)| signal)), exit),
        };
        drop(self.child);
        output::let_go(nix::unistd::dup2_stdin);
        Ended { end, at, exit, is_signalled, has_lost_stdout }
    }

    fn stop_if_stalled(&mut self) {
        let Some(limit) = self.job.idle_timeout.filter(|_| self.stop.is_none()) else { return };
        let signs = self.record.signs_of_work(self.capture.printed_bytes.load(Relaxed));
        if self.idleness.with(signs) >= limit {
            let limit = humantime::format_duration(limit);
            let why = format!("It showed no output, request or tool call for {limit}, which --idle-timeout allows");
            self.take(Event::Stop(Some(Cause::stalled().with_message(&why))));
        }
    }

    /// The present moment on the clock as it was at the job's start, whatever that was set to since.
    fn time_by_the_start(&self) -> Timestamp {
        let lasted = system::uptime().saturating_sub(self.uptime_at_start);
        self.record.about.started_at.map_or_else(now, |start| (SystemTime::from(start) + lasted).into())
    }

    async fn hear_signal(&mut self, inbox: &mut Inbox) {
        while self.signalled.is_none() {
            self.take(inbox.next().await);
        }
    }

    async fn drain(&mut self, inbox: &mut Inbox) {
        while self.child.open_streams > 0 {
            if let event @ Event::Drained { .. } = inbox.next().await {
                self.take(event);
            }
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Signal { signal, to_group } => {
                if ENDING.contains(&signal) {
                    self.signalled = Some((signal, Instant::now()));
                    // Whoever sends one during a stop has run out of patience.
                    self.stop.iter_mut().for_each(|(_, kill_at)| *kill_at = Instant::now().min(*kill_at));
                }
                if self.exited.is_none() {
                    self.child.pass_on(signal, to_group);
                }
            }
            Event::Typed(signal) => {
                self.signalled = Some((signal, Instant::now()));
                self.child.echo(signal);
            }
            Event::Changed(Status::Suspended(signal)) => self.child.follow_suspension(signal),
            Event::Changed(Status::Ended(exit)) => self.exited = Some((exit, self.time_by_the_start(), Instant::now())),
            Event::Read(reading) => self.learn(*reading),
            Event::OutOfReach => self.refuse_work_out_of_reach(),
            Event::Stop(cause) if self.stop.is_none() && self.exited.is_none() => {
                cause.iter().filter_map(|cause| cause.message.as_ref()).for_each(|why| {
                    notice::warn(format_args!("stopping the command. {why}"));
                });
                // A suspended process acts on no signal but SIGKILL.
                self.child.tree.signal(&[Signal::SIGTERM, Signal::SIGCONT]);
                self.stop = Some((cause, Instant::now() + self.job.grace));
                self.announce();
                self.post_state();
            }
            Event::Stop(_) => {}
            Event::Reconnected => self.post_state(),
            Event::Drained { has_lost_stdout } => {
                self.child.open_streams -= 1;
                self.has_lost_stdout |= has_lost_stdout;
            }
        }
    }

    /// A limit that cannot hold must not seem to.
    fn refuse_work_out_of_reach(&mut self) {
        let why =
            "The agent has a shared server do its work, which the wrapper cannot stop. Start Codex with --no-daemon";
        if self.job.max_cost.is_some() {
            self.take(Event::Stop(Some(Cause::budget().with_message(&format!("--max-cost cannot hold. {why}")))));
        } else if self.job.timeout.is_some() {
            self.take(Event::Stop(Some(Cause::timeout().with_message(&format!("--timeout cannot hold. {why}")))));
        } else {
            notice::warn(format_args!(
                "no stop or budget ends this job's work, and an import records what it misses. {why}"
            ));
        }
    }

    fn learn(&mut self, reading: Reading) {
        let before = self.record.about.clone();
        for session in reading.sighted.iter().chain(&reading.transcript.sessions) {
            if !self.record.about.sessions.contains(session) {
                self.record.about.sessions.push(session.clone());
            }
        }
        self.record.learn(reading);
        if self.record.about != before {
            self.uplink.with_journal(|journal| self.record.leave_will(journal));
        }
        if self.record.has_news_of_prompts() {
            self.uplink.with_journal(|journal| self.record.post_prompts(journal));
        }
        self.uplink.news.replace(self.record.news());
        let spent = self.record.cost_for_limits();
        if let Some(limit) = self.job.max_cost.filter(|&limit| spent >= limit && self.stop.is_none()) {
            let why = format!("It had cost ${:.4}, and --max-cost is ${}", spent.to_dollars(), limit.to_dollars());
            self.take(Event::Stop(Some(Cause::budget().with_message(&why))));
        }
    }

    /// While earlier reports wait, it gathers more into one.
    fn post_log(&mut self) {
        if self.announced.is_none() || self.logged_at.elapsed() < LOG_EVERY {
            return;
        }
        let may_gather = self.logged_at.elapsed() < LOG_AT_LEAST_EVERY && self.uplink.is_behind();
        if self.capture.with_log(|log| log.waiting()) > Some(if may_gather { LOG_IN_A_REPORT } else { 0 }) {
            self.uplink.with_journal(|journal| self.record.post_log(journal, self.capture));
            self.logged_at = Instant::now();
        }
    }

    /// Reports `running` once enough is known, and once more for an agent's model.
    fn announce(&mut self) {
        let transcript = self.record.transcript();
        let has_model = transcript.model.is_some();
        let is_due = match self.announced {
            None if self.record.about.harness.is_none() || self.stop.is_some() => true,
            None => {
                (has_model || transcript.prompt.is_some() && self.started.elapsed().as_secs() >= 1)
                    && !transcript.sessions.is_empty()
                    || self.started.elapsed() >= WAIT_FOR_SESSION
            }
            Some(had_model) => has_model && !had_model && self.stop.is_none(),
        };
        if is_due {
            self.announced = Some(has_model);
            self.uplink.with_journal(|journal| self.record.post(journal, State::Running));
        }
    }

    fn post_state(&self) {
        let state = if self.stop.is_some() { State::Stopping } else { State::Running };
        self.uplink.with_journal(|journal| self.record.post(journal, state));
    }

    /// Kills what is left after a stop's grace. Returns whether there is nothing more to wait for.
    fn enforce_stop(&mut self) -> bool {
        let Some((_, kill_at)) = self.stop else { return true };
        let signals: &[_] = if Instant::now() >= kill_at { &[Signal::SIGKILL] } else { &[] };
        !self.child.tree.signal(signals) || Instant::now() >= kill_at + WAIT_AFTER_KILL
    }
}
