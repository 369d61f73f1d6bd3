//! A job from its start to its end: its events, its limits, and the reports that are due while it runs.

use std::{
    io,
    sync::Arc,
    time::{Duration, SystemTime},
};

use loupe_runs::value::{Cause, State, Timestamp};
use nix::sys::signal::Signal;
use tokio::time::{Instant, timeout};

use super::{
    EXIT_AT_LIMIT, Event, Job,
    child::Child,
    idleness::IdleTimer,
    inbox::Inbox,
    output::{
        capture::{Capture, SessionUpdate},
        log::MAX_PIECE_BYTES,
        stream,
    },
    process::{
        Status,
        signals::{self, SentTo, TERMINATING},
        system,
    },
    reporting::{ending::Ending, reporter::RunReporter, uplink::Uplink},
};
use crate::{exit::Exit, notice, now};

/// How often the limits and the due reports are checked while no event comes.
const TICK: Duration = Duration::from_millis(500);
const TICK_WHILE_STOPPING: Duration = Duration::from_millis(50);

/// How long the report of an agent's start waits for its session, which no later report can change.
const WAIT_FOR_SESSION: Duration = Duration::from_secs(5);
/// How long that report waits for the agent's model, once the session and the prompt are known.
const WAIT_FOR_MODEL: Duration = Duration::from_secs(1);

const LOG_INTERVAL: Duration = Duration::from_millis(1500);
/// How long a log may gather while earlier reports wait.
const MAX_LOG_INTERVAL: Duration = Duration::from_secs(30);

/// A job that fails later than this after a signal has failed by itself.
const MAX_SIGNAL_TO_EXIT: Duration = Duration::from_secs(30);
/// A signal that the wrapper hears of later than this after the job's exit has not caused that.
const MAX_EXIT_TO_SIGNAL: Duration = Duration::from_secs(1);
/// How long a signal is waited for, since one to the whole group can end the job before the wrapper has heard of it.
const WAIT_FOR_SIGNAL: Duration = Duration::from_millis(200);
/// How long a killed process is waited for. One that hangs in the kernel may never go.
const WAIT_AFTER_KILL: Duration = Duration::from_secs(2);
/// How long the output of a job that has ended is still passed on, once the wrapper is asked to end.
const DRAIN_AFTER_SIGNAL: Duration = Duration::from_millis(500);

/// What has come of a job.
pub(super) struct JobResult {
    pub(super) ending: Ending,
    pub(super) ended_at: Timestamp,
    /// How the wrapper is to end.
    pub(super) exit: Exit,
    /// Whether the wrapper has had a signal that asks it to end.
    pub(super) is_signalled: bool,
    /// Whether some of the job's stdout could not be written.
    pub(super) has_lost_stdout: bool,
}

impl JobResult {
    /// The result of a job that ends now, without having started.
    pub(super) fn unstarted(ending: Ending, exit: Exit) -> Self {
        Self { ending, ended_at: now(), exit, is_signalled: matches!(exit, Exit::Signal(_)), has_lost_stdout: false }
    }
}

/// Looks after a job while it runs.
pub(super) struct Supervisor<'a, 'b> {
    reporter: &'a mut RunReporter<'b>,
    uplink: &'a Uplink<'b>,
    child: Child,
    job: &'a Job,
    capture: &'a Capture,
    started: Instant,
    uptime_at_start: Duration,
    announcement: Announcement,
    /// When the log was last reported.
    logged_at: Instant,
    idle_timer: IdleTimer,
    /// The last signal that asked the job to end.
    signal: Option<ReceivedSignal>,
    /// The stop that is under way.
    stop: Option<Stop>,
    exited: Option<Exited>,
    has_lost_stdout: bool,
}

/// How far the state `running` has been reported.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Announcement {
    NotYet,
    WithoutModel,
    WithModel,
}

#[derive(Clone, Copy)]
struct ReceivedSignal {
    signal: Signal,
    at: Instant,
}

struct Stop {
    /// The cause that a limit or a budget has given. It is `None` if a person has asked.
    cause: Option<Cause>,
    /// When the grace is over.
    kill_at: Instant,
}

/// The exit of the job's own process.
#[derive(Clone, Copy)]
struct Exited {
    exit: Exit,
    /// The time to report.
    timestamp: Timestamp,
    at: Instant,
}

impl<'a, 'b> Supervisor<'a, 'b> {
    /// Starts the job. The caller has set its start in the `reporter`'s metadata.
    pub(super) fn start(
        job: &'a Job,
        reporter: &'a mut RunReporter<'b>,
        uplink: &'a Uplink<'b>,
        capture: &'a Arc<Capture>,
        inbox: &mut Inbox,
    ) -> io::Result<Self> {
        uplink.with_journal(|journal| reporter.write_recovery_note(journal));
        let child = Child::start(&job.command, reporter.metadata.key, capture, &inbox.sender)?;
        inbox.set_job(child.pid, reporter.metadata.key);
        Ok(Self {
            reporter,
            uplink,
            child,
            job,
            capture,
            started: Instant::now(),
            uptime_at_start: system::uptime(),
            announcement: Announcement::NotYet,
            logged_at: Instant::now(),
            idle_timer: IdleTimer::new(),
            signal: None,
            stop: None,
            exited: None,
            has_lost_stdout: false,
        })
    }

    /// Returns when the job has ended and its output is passed on.
    pub(super) async fn finish(mut self, inbox: &mut Inbox) -> JobResult {
        let exited = self.wait_for_exit(inbox).await;
        self.child.stop_threads();

        let looks_signalled = TERMINATING.iter().any(|&signal| exited.exit.code() == 128 + signal as u8);
        if looks_signalled && self.signal.is_none() {
            timeout(WAIT_FOR_SIGNAL, self.wait_for_signal(inbox)).await.ok();
        }
        if self.stop.is_some() {
            timeout(WAIT_AFTER_KILL, self.drain(inbox)).await.ok();
        } else {
            self.drain_until_signalled(inbox).await;
        }

        let result = self.take_result(exited);
        drop(self.child);
        stream::release_stdin();
        result
    }

    /// Handles events until the job has exited. In a stop it also waits for all that the job has started.
    async fn wait_for_exit(&mut self, inbox: &mut Inbox) -> Exited {
        loop {
            self.announce_if_due();
            self.report_log_if_due();
            self.report_covers_if_due();
            let time_left = self.enforce_timeout();
            self.enforce_idle_timeout();
            let has_survivors = self.enforce_stop();
            if let Some(exited) = self.exited
                && !has_survivors
            {
                return exited;
            }

            let tick = if self.stop.is_some() { TICK_WHILE_STOPPING } else { TICK.min(time_left) };
            if let Ok(event) = timeout(tick, inbox.next()).await {
                self.handle(event);
            }
            if self.exited.is_some() {
                inbox.clear_job();
            }
        }
    }

    async fn wait_for_signal(&mut self, inbox: &mut Inbox) {
        while self.signal.is_none() {
            self.handle(inbox.next().await);
        }
    }

    /// Waits until all output is passed on, and drops all other events.
    async fn drain(&mut self, inbox: &mut Inbox) {
        while self.child.open_streams > 0 {
            if let event @ Event::Drained { .. } = inbox.next().await {
                self.handle(event);
            }
        }
    }

    /// Waits until all output is passed on. Its reader may take as long as it likes, as it could have without the
    /// wrapper, unless a signal asks the wrapper to end.
    async fn drain_until_signalled(&mut self, inbox: &mut Inbox) {
        while self.child.open_streams > 0 {
            match inbox.next().await {
                Event::Signal { signal, .. } if TERMINATING.contains(&signal) && !self.child.take_echo(signal) => {
                    // It is dated far ahead, so that it is not taken for the cause of the job's exit.
                    self.signal.get_or_insert(ReceivedSignal { signal, at: Instant::now() + MAX_SIGNAL_TO_EXIT });
                    if timeout(DRAIN_AFTER_SIGNAL, self.drain(inbox)).await.is_err() {
                        return;
                    }
                }
                Event::Signal { signal: Signal::SIGTSTP, .. } => signals::suspend_wrapper(),
                event @ Event::Drained { .. } => self.handle(event),
                _ => {}
            }
        }
    }

    fn take_result(&mut self, exited: Exited) -> JobResult {
        let (ending, exit) = match self.stop.take() {
            // The wrapper's caller has sent no signal, and must not take the stop for one.
            Some(Stop { cause: None, .. }) => (Ending::Stopped(None), Exit::Code(exited.exit.code())),
            Some(Stop { cause, .. }) => (Ending::Stopped(cause), Exit::Code(EXIT_AT_LIMIT)),
            None => (Ending::Exited { exit: exited.exit, after_signal: self.signal_that_caused(exited) }, exited.exit),
        };
        JobResult {
            ending,
            ended_at: exited.timestamp,
            exit,
            is_signalled: self.signal.is_some(),
            has_lost_stdout: self.has_lost_stdout,
        }
    }

    /// The last signal, if it came close enough to the job's exit to be its cause.
    fn signal_that_caused(&self, exited: Exited) -> Option<Signal> {
        let ReceivedSignal { signal, at } = self.signal?;
        let is_close = at < exited.at + MAX_EXIT_TO_SIGNAL && exited.at.duration_since(at) < MAX_SIGNAL_TO_EXIT;
        if is_close { Some(signal) } else { None }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Signal { signal, sent_to } => self.handle_signal(signal, sent_to),
            Event::Typed(signal) => {
                self.signal = Some(ReceivedSignal { signal, at: Instant::now() });
                self.child.echo(signal);
            }
            Event::StatusChanged(Status::Suspended(signal)) => self.child.follow_suspension(signal),
            Event::StatusChanged(Status::Ended(exit)) => {
                self.exited = Some(Exited { exit, timestamp: self.steady_now(), at: Instant::now() });
            }
            Event::SessionsRead(update) => self.handle_session_update(*update),
            Event::AgentOutOfReach => self.handle_agent_out_of_reach(),
            Event::Stop(cause) => self.begin_stop(cause),
            Event::StateReportNeeded => self.report_state(),
            Event::Drained { has_lost_stdout } => {
                self.child.open_streams -= 1;
                self.has_lost_stdout |= has_lost_stdout;
            }
        }
    }

    fn handle_signal(&mut self, signal: Signal, sent_to: SentTo) {
        if TERMINATING.contains(&signal) {
            self.signal = Some(ReceivedSignal { signal, at: Instant::now() });
            // A signal during a stop ends the grace.
            if let Some(stop) = &mut self.stop {
                stop.kill_at = stop.kill_at.min(Instant::now());
            }
        }
        if self.exited.is_none() {
            self.child.forward_signal(signal, sent_to);
        }
    }

    fn handle_session_update(&mut self, update: SessionUpdate) {
        let metadata_before = self.reporter.metadata.clone();
        self.reporter.metadata.add_sessions(&update.found_sessions);
        self.reporter.metadata.add_sessions(&update.transcript.sessions);
        self.reporter.apply_update(update);
        if self.reporter.metadata != metadata_before {
            self.uplink.with_journal(|journal| self.reporter.write_recovery_note(journal));
        }

        if self.reporter.has_changed_prompts() {
            self.uplink.with_journal(|journal| self.reporter.report_prompts(journal));
        }
        self.uplink.set_live_status(self.reporter.live_status());
        self.enforce_max_cost();
    }

    /// Stops a job that has a limit, since a limit that cannot hold must not seem to. Any other job gets a warning.
    fn handle_agent_out_of_reach(&mut self) {
        let why =
            "The agent has a shared server do its work, which the wrapper cannot stop. Start Codex with --no-daemon";
        if self.job.max_cost.is_some() {
            self.begin_stop(Some(Cause::budget().with_message(&format!("--max-cost cannot hold. {why}"))));
        } else if self.job.timeout.is_some() {
            self.begin_stop(Some(Cause::timeout().with_message(&format!("--timeout cannot hold. {why}"))));
        } else {
            notice::warn(format_args!(
                "no stop or budget ends this job's work, and an import records what it misses. {why}"
            ));
        }
    }

    /// Stops a job whose time is up. Returns the time that is left.
    fn enforce_timeout(&mut self) -> Duration {
        let Some(limit) = self.job.timeout else { return Duration::MAX };
        let time_left = limit.saturating_sub(self.started.elapsed());
        if time_left.is_zero() {
            let why = format!("It ran for {}, which --timeout allows", humantime::format_duration(limit));
            self.begin_stop(Some(Cause::timeout().with_message(&why)));
        }
        time_left
    }

    fn enforce_idle_timeout(&mut self) {
        let Some(limit) = self.job.idle_timeout else { return };
        if self.stop.is_some() {
            return;
        }
        let signs = self.reporter.signs_of_work(self.capture.printed_bytes());
        if self.idle_timer.update(signs) >= limit {
            let limit = humantime::format_duration(limit);
            let why = format!("It showed no output, request or tool call for {limit}, which --idle-timeout allows");
            self.begin_stop(Some(Cause::stalled().with_message(&why)));
        }
    }

    fn enforce_max_cost(&mut self) {
        // It is computed also without a limit, since that warns of each model that has no price.
        let spent = self.reporter.cost_for_limits();
        if let Some(limit) = self.job.max_cost
            && spent >= limit
        {
            let why = format!("It had cost ${:.4}, and --max-cost is ${}", spent.to_dollars(), limit.to_dollars());
            self.begin_stop(Some(Cause::budget().with_message(&why)));
        }
    }

    /// Asks all of the job's processes to end, unless a stop is under way or the job has exited.
    fn begin_stop(&mut self, cause: Option<Cause>) {
        if self.stop.is_some() || self.exited.is_some() {
            return;
        }
        if let Some(cause) = &cause
            && let Some(why) = &cause.message
        {
            notice::warn(format_args!("stopping the command. {why}"));
        }
        // A suspended process acts on no signal but SIGKILL, so it is continued too.
        self.child.tree.signal(&[Signal::SIGTERM, Signal::SIGCONT]);
        self.stop = Some(Stop { cause, kill_at: Instant::now() + self.job.grace });
        self.announce_if_due();
        self.report_state();
    }

    /// Kills what is left after a stop's grace. Returns whether a stop has processes that are still to be waited for.
    fn enforce_stop(&mut self) -> bool {
        let Some(Stop { kill_at, .. }) = self.stop else { return false };
        let has_survivors = if Instant::now() >= kill_at {
            self.child.tree.signal(&[Signal::SIGKILL])
        } else {
            self.child.tree.has_live_members()
        };
        has_survivors && Instant::now() < kill_at + WAIT_AFTER_KILL
    }

    /// Reports `running` once enough is known, and once more for an agent's model.
    fn announce_if_due(&mut self) {
        let has_model = self.reporter.transcript().model.is_some();
        let is_due = match self.announcement {
            Announcement::NotYet => self.is_ready_to_announce(),
            Announcement::WithoutModel => has_model && self.stop.is_none(),
            Announcement::WithModel => false,
        };
        if is_due {
            self.announcement = if has_model { Announcement::WithModel } else { Announcement::WithoutModel };
            self.uplink.with_journal(|journal| self.reporter.report_open_state(journal, State::Running));
        }
    }

    /// Whether the first report of `running` need wait no longer. Only that of an agent waits, for a moment.
    fn is_ready_to_announce(&self) -> bool {
        let elapsed = self.started.elapsed();
        if self.reporter.metadata.harness.is_none() || self.stop.is_some() || elapsed >= WAIT_FOR_SESSION {
            return true;
        }
        let transcript = self.reporter.transcript();
        if transcript.sessions.is_empty() {
            return false;
        }
        transcript.model.is_some() || (transcript.prompt.is_some() && elapsed >= WAIT_FOR_MODEL)
    }

    /// Reports what is new in the log. While earlier reports wait, it gathers more into one.
    fn report_log_if_due(&mut self) {
        if self.announcement == Announcement::NotYet || self.logged_at.elapsed() < LOG_INTERVAL {
            return;
        }
        let may_gather = self.logged_at.elapsed() < MAX_LOG_INTERVAL && self.uplink.has_pending_reports();
        let threshold = if may_gather { MAX_PIECE_BYTES } else { 0 };
        if self.capture.with_log(|log| log.pending_bytes()).unwrap_or(0) > threshold {
            self.uplink.with_journal(|journal| self.reporter.report_log(journal, self.capture));
            self.logged_at = Instant::now();
        }
    }

    fn report_covers_if_due(&mut self) {
        if self.announcement != Announcement::NotYet && self.reporter.has_uncovered_turns() {
            self.uplink.with_journal(|journal| self.reporter.report_covers(journal));
        }
    }

    fn report_state(&self) {
        let state = if self.stop.is_some() { State::Stopping } else { State::Running };
        self.uplink.with_journal(|journal| self.reporter.report_open_state(journal, state));
    }

    /// The present moment by the clock as it was at the job's start, whatever that was set to since.
    fn steady_now(&self) -> Timestamp {
        let elapsed = system::uptime().saturating_sub(self.uptime_at_start);
        match self.reporter.metadata.started_at {
            Some(start) => (SystemTime::from(start) + elapsed).into(),
            None => now(),
        }
    }
}
