//! The life of the run, from `queued` to its outcome.

use std::{
    collections::HashSet,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use loupe_runs::value::{CommandId, State};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::{
    select,
    signal::unix::{self, SignalKind},
    time::{Interval, MissedTickBehavior, interval, sleep, timeout},
};

use crate::{
    Options,
    client::{Client, Failure, Outbox},
    identity::Identity,
    messages::{Orders, Run, now},
    say,
    worker::Worker,
};

/// After this long without a heartbeat, the server may have timed the run out.
const LONG_SILENCE: Duration = Duration::from_secs(60);
/// How long a process that the command left behind can delay the outcome.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// How long the last reports may take once a person has asked the bridge to end.
const LAST_ATTEMPT: Duration = Duration::from_secs(5);

const NOT_STARTED: u8 = 127;
const STOPPED_IN_QUEUE: u8 = 130;

pub(crate) struct Session {
    options: Options,
    run: Run,
    client: Client,
    outbox: Outbox,
    beats: Interval,
    /// On the wall clock, which goes on while a laptop sleeps.
    last_heard: SystemTime,
    paused: bool,
    /// A command comes with every heartbeat until its answer has arrived.
    answered: HashSet<CommandId>,
}

impl Session {
    /// Queues the run. A wrong address, token or project shows here, before anything is started.
    pub(crate) async fn open(identity: &Identity, options: Options) -> anyhow::Result<Self> {
        let (run, client) = (Run::queued(identity, &options), Client::new(&options)?);
        let queued = client.deliver(&run.report(json!({})), |failure| !matches!(failure, Failure::Busy { .. })).await;
        queued.context("the command was not started")?;
        say(format_args!("run {} of card #{} is queued", run.key, options.card));

        let outbox = Outbox::new(client.clone());
        outbox.post(run.inventory());
        let mut beats = interval(Duration::from_secs(options.heartbeat));
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (last_heard, answered) = (SystemTime::now(), HashSet::new());
        Ok(Self { options, run, client, outbox, beats, last_heard, paused: false, answered })
    }

    pub(crate) async fn run(mut self) -> anyhow::Result<u8> {
        let mut interrupts = Interrupts::listen()?;
        let stopped = select! {
            stopped = self.wait_in_queue() => stopped,
            () = interrupts.next() => true,
        };
        let code = if stopped {
            self.report(State::Stopped, json!({}));
            STOPPED_IN_QUEUE
        } else {
            self.work(&mut interrupts).await?
        };

        // The last heartbeat frees the pool's slot on the Agents page.
        let farewell = self.run.heartbeat(self.paused);
        let sent = async {
            self.outbox.close().await;
            self.client.send(&farewell).await.ok();
        };
        let out_of_patience = async {
            if !interrupts.any_came {
                interrupts.next().await;
            }
            select! { () = sleep(LAST_ATTEMPT) => {}, () = interrupts.next() => {} }
        };
        select! {
            () = sent => {}
            () = out_of_patience => say("ending with reports unsent: the run stays open until it is timed out or lost"),
        }
        Ok(code)
    }

    /// Waits for as long as the bridge is paused, and returns whether the run was stopped meanwhile.
    async fn wait_in_queue(&mut self) -> bool {
        while !self.beat().await {
            if !self.paused {
                return false;
            }
        }
        true
    }

    async fn work(&mut self, interrupts: &mut Interrupts) -> anyhow::Result<u8> {
        let worker = match Worker::start(&self.options.command) {
            Ok(worker) => worker,
            Err(cause) => {
                let reason = format!("cannot start {}: {cause}", self.options.command[0].display());
                say(&reason);
                let reason: String = reason.chars().take(1000).collect();
                self.report(State::NotStarted, json!({ "failureReason": reason, "output": "" }));
                return Ok(NOT_STARTED);
            }
        };
        self.run.started_at = Some(now());
        self.report(State::Running, json!({}));

        let ended = select! {
            status = worker.exit() => Some(status?),
            () = async { while !self.beat().await {} } => None,
            () = interrupts.next() => None,
        };
        if ended.is_none() {
            self.stop(&worker, interrupts).await;
        }
        let status = worker.exit().await?;
        timeout(LAST_WORDS, worker.silence()).await.ok();

        let state = match ended {
            None => State::Stopped,
            Some(status) if status.success() => State::Succeeded,
            Some(_) => State::Failed,
        };
        let exit_code = ended.map(|status| status.code().or(status.signal().map(|signal| -signal)));
        self.report(state, json!({ "exitCode": exit_code, "output": worker.output() }));
        Ok(as_a_shell_shows(status))
    }

    /// Asks the whole process group to end, and kills what is left after the grace, or at the next Ctrl-C.
    async fn stop(&mut self, worker: &Worker, interrupts: &mut Interrupts) {
        self.report(State::Stopping, json!({}));
        worker.signal(Signal::SIGTERM);
        let grace = sleep(Duration::from_secs(self.options.grace.into()));
        select! {
            () = async { worker.exit().await.ok(); worker.silence().await } => {}
            () = async { loop { self.beat().await; } } => {}
            () = grace => {}
            () = interrupts.next() => {}
        }
        worker.signal(Signal::SIGKILL);
    }

    /// Sends the next heartbeat when it is due, and returns whether its answer stops the run. One that fails is not
    /// repeated, since the next follows anyway.
    async fn beat(&mut self) -> bool {
        self.beats.tick().await;
        let heartbeat = self.run.heartbeat(self.paused);
        let orders = async { anyhow::Ok(self.client.send(&heartbeat).await?.json::<Orders>().await?) };
        match orders.await {
            Ok(orders) => self.obey(orders),
            Err(failure) => {
                say(format_args!("{} failed: {failure}", heartbeat.name));
                false
            }
        }
    }

    fn obey(&mut self, orders: Orders) -> bool {
        if self.last_heard.elapsed().is_ok_and(|silence| silence > LONG_SILENCE) {
            self.outbox.post(self.run.inventory());
        }
        self.last_heard = SystemTime::now();
        if orders.paused && !self.paused {
            say("paused: it starts nothing new until someone resumes it on the Agents page");
        }
        self.paused = orders.paused;

        let mut stop = false;
        for command in orders.commands.into_iter().filter(|command| self.answered.insert(command.command_id)) {
            let stops_this_run = command.kind == "stop-run" && command.run_key == Some(self.run.key);
            let refusal = (!stops_this_run).then_some("This bridge can only stop the command that it runs now");
            self.outbox.post(self.run.answer(command.command_id, refusal));
            stop |= stops_this_run;
        }
        stop
    }

    fn report(&mut self, state: State, fields: Value) {
        say(state);
        self.run.state = state;
        self.outbox.post(self.run.report(fields));
    }
}

fn as_a_shell_shows(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

/// Ctrl-C, SIGTERM and a closed terminal. None of them reaches the command, which has a process group of its own.
struct Interrupts {
    signals: [unix::Signal; 3],
    any_came: bool,
}

impl Interrupts {
    fn listen() -> std::io::Result<Self> {
        let [a, b, c] = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(unix::signal);
        Ok(Self { signals: [a?, b?, c?], any_came: false })
    }

    async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.signals;
        select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
        self.any_came = true;
    }
}
