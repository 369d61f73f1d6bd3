//! All that a run says to the server and hears from it, beside the job and never in its way.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    convert::Infallible,
    future::pending,
    time::{Duration, SystemTime},
};

use loupe_runs::{
    record::{BridgeCommand, CommandKind, Request},
    report::{CommandAnswer, ProgressReport},
    value::{BridgeId, CardNumber, CommandId, Count, Reason, RunKey, Subject},
};
use tokio::{
    select,
    sync::{Mutex, Notify},
    time::{Instant, sleep, sleep_until},
};

use super::{Event, Events, Job, Setting, about::About, orphans};
use crate::{
    client::{
        Failure, Route,
        courier::{Courier, Obstacle, card_id, keys_in, wait_after},
        request_feed::RequestFeed,
        spool::{Journal, Spool},
    },
    import::live::{Live, OpenTurn},
    notice,
};

const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// After this, the server may have timed the run out, which only a report of its state undoes.
const LONG_SILENCE: Duration = Duration::from_secs(30);

/// Why a run may not start yet.
#[derive(Debug, Clone, Copy)]
pub(super) enum Hold {
    Bridge,
    Card(CardNumber),
}

/// How the run stands. It is sent every few seconds, and never spooled.
#[derive(Clone)]
pub(super) struct News {
    pub(super) progress: ProgressReport,
    pub(super) requests: Vec<Request>,
    pub(super) open_prompts: HashMap<RunKey, OpenTurn>,
}

pub(super) struct Uplink<'a> {
    setting: &'a Setting,
    spool: Spool,
    key: RunKey,
    bridge: BridgeId,
    events: Events,
    journal: RefCell<Journal>,
    posted: Notify,
    /// Held while the run's own reports are sent, with the time until which the server has asked for none.
    own_turn: Mutex<Instant>,
    backlog_turn: Mutex<()>,
    pub(super) news: RefCell<News>,
    heartbeat_every: Duration,
    obeys_budgets: bool,
    next_heartbeat: Cell<Instant>,
    answered: Cell<Option<CommandId>>,
    is_ending: Cell<bool>,
}

impl<'a> Uplink<'a> {
    pub(super) fn new(about: &About, job: &Job, setting: &'a Setting, events: Events) -> Self {
        let spool = Spool::of(&setting.state);
        Self {
            setting,
            key: about.key,
            bridge: about.bridge,
            events,
            journal: RefCell::new(spool.begin(about.key)),
            spool,
            posted: Notify::new(),
            own_turn: Mutex::new(Instant::now()),
            backlog_turn: Mutex::new(()),
            news: RefCell::new(News {
                progress: ProgressReport::new(about.bridge, Count::ZERO),
                requests: Vec::new(),
                open_prompts: HashMap::new(),
            }),
            heartbeat_every: job.heartbeat,
            obeys_budgets: job.may_spend(),
            next_heartbeat: Cell::new(Instant::now()),
            answered: Cell::new(None),
            is_ending: Cell::new(false),
        }
    }

    /// Lends the run's journal. What is posted to it is delivered.
    pub(super) fn with_journal<T>(&self, work: impl FnOnce(&mut Journal) -> T) -> T {
        self.posted.notify_one();
        work(&mut self.journal.borrow_mut())
    }

    /// Whether reports of the run wait.
    pub(super) fn is_behind(&self) -> bool {
        self.journal.borrow().waiting() > 0
    }

    /// Does its work for as long as it is polled.
    pub(super) async fn work(&self) -> Infallible {
        select! {
            never = self.keep_delivering() => never,
            never = self.keep_in_touch() => never,
            never = self.keep_clearing_the_backlog() => never,
            never = self.keep_the_journal_fresh() => never,
        }
    }

    /// Asks whether the run must wait. While the server is too busy to say, its last word holds.
    pub(super) async fn hold(&self, courier: &Courier, subject: &Subject) -> Result<Option<Hold>, Failure> {
        let is_paused = match self.heartbeat(courier).await {
            Err(Failure::Busy { status: 429, .. }) => self.setting.state.is_paused(),
            answered => answered?,
        };
        if is_paused {
            return Ok(Some(Hold::Bridge));
        }
        let Some(number) = subject.card_number() else { return Ok(None) };
        let project = courier.project_id().await?;
        let card = if subject.id().to_uuid().is_nil() { card_id(project, number) } else { subject.id() };
        Ok(courier.client.card_holds().await?.contains(&(project, card)).then_some(Hold::Card(number)))
    }

    /// Tries once to deliver all of the run's own reports.
    pub(super) async fn deliver(&self, courier: &Courier) -> Result<(), Obstacle> {
        let mut not_before = self.own_turn.lock().await;
        if *not_before > Instant::now() {
            sleep_until(*not_before).await;
        }
        // The server links a resume only to a run that it has.
        let first = self.journal.borrow().next().and_then(|report| report.body["continues"].as_str()?.parse().ok());
        self.deliver_left(courier, first.as_slice()).await;
        let delivered = courier.deliver(&self.journal).await;
        if let Err(Obstacle::Server(failure)) = &delivered {
            *not_before = Instant::now() + failure.retry_after();
        }
        delivered
    }

    /// Delivers the run's last reports, for as long as their failures may pass, and then what others have left.
    pub(super) async fn finish(&self, courier: &Courier, on_first_failure: impl Fn()) {
        self.is_ending.set(true);
        let mut failures = 0;
        while let Err(obstacle) = self.deliver(courier).await {
            notice::warn(&obstacle);
            let Obstacle::Server(failure) = obstacle else { return };
            if !failure.is_passing() {
                return;
            }
            if failures == 0 {
                on_first_failure();
            }
            sleep(wait_after(&failure, failures)).await;
            failures += 1;
        }
        courier.look_for_pages().await;
        self.clear_the_backlog(courier).await;
    }

    async fn courier(&self) -> &'a Courier {
        match &self.setting.courier {
            Ok(courier) if !self.is_ending.get() => courier,
            _ => pending().await,
        }
    }

    async fn keep_delivering(&self) -> Infallible {
        loop {
            self.posted.notified().await;
            let mut failures = 0;
            while let Err(obstacle) = self.deliver(self.courier().await).await {
                notice::warn(&obstacle);
                let Obstacle::Server(failure) = obstacle else { break };
                sleep(wait_after(&failure, failures)).await;
                failures += 1;
            }
        }
    }

    async fn keep_in_touch(&self) -> Infallible {
        // On the wall clock, which goes on while a laptop sleeps.
        let (mut heard_at, mut seq) = (SystemTime::now(), 0);
        let mut feed = RequestFeed::default();
        let mut live = Live::default();
        loop {
            sleep(PROGRESS_EVERY.min(self.heartbeat_every)).await;
            let courier = self.courier().await;
            if self.journal.borrow().id.is_some() {
                let News { mut progress, requests, open_prompts } = self.news.borrow().clone();
                seq += 1;
                progress.seq = Count::new(seq);
                let answer = courier.client.report_progress(&courier.project, self.key, &progress).await;
                // The server was restored from a backup that is older than the run.
                if answer.as_ref().is_err_and(|failure| failure.is("run_not_found")) && !self.is_behind() {
                    self.events.send(Event::Reconnected).ok();
                }
                if let Ok(answer) = answer {
                    if std::mem::replace(&mut heard_at, SystemTime::now()).elapsed().is_ok_and(|it| it > LONG_SILENCE) {
                        self.events.send(Event::Reconnected).ok();
                    }
                    if answer.stop.is_some() && self.obeys_budgets {
                        self.events.send(Event::Stop(answer.stop)).ok();
                    }
                    self.obey(courier, answer.commands).await;
                    // What is sent at the run's end must come last, since it has the final costs.
                    let _turn = self.own_turn.lock().await;
                    if !self.is_ending.get() {
                        feed.send(courier, self.bridge, self.key, requests).await.ok();
                        live.tell(courier, &open_prompts).await;
                    }
                }
            }
            if Instant::now() >= self.next_heartbeat.get() {
                self.heartbeat(courier).await.ok();
            }
        }
    }

    async fn keep_clearing_the_backlog(&self) -> Infallible {
        loop {
            sleep(Duration::from_millis(500)).await;
            // The run's own reports come first, and show that the server takes any.
            if self.journal.borrow().id.is_some() && self.journal.borrow().waiting() == 0 {
                self.clear_the_backlog(self.courier().await).await;
                sleep(Duration::from_secs(60)).await;
            }
        }
    }

    /// Its time tells another wrapper how long the run lived.
    async fn keep_the_journal_fresh(&self) -> Infallible {
        loop {
            sleep(Duration::from_secs(1)).await;
            self.journal.borrow().touch();
        }
    }

    async fn clear_the_backlog(&self, courier: &Courier) {
        let _turn = self.backlog_turn.lock().await;
        let mut keys = keys_in(&self.spool);
        keys.retain(|&key| key != self.key);
        self.deliver_left(courier, &keys).await;
    }

    async fn deliver_left(&self, courier: &Courier, keys: &[RunKey]) {
        let tally =
            courier.deliver_left(&self.spool, keys, async |journal| orphans::close(journal, self.setting).await);
        tally.await.obstacles.iter().for_each(notice::warn);
    }

    /// Returns whether the bridge is paused.
    async fn heartbeat(&self, courier: &Courier) -> Result<bool, Failure> {
        let state = &self.setting.state;
        // Without one, the server offers no stop. So one that fails is soon tried again.
        self.next_heartbeat.set(Instant::now() + self.heartbeat_every.min(Duration::from_secs(5)));
        let beat = self.setting.heartbeat(courier.project_id().await?);
        let answer = courier.client.heartbeat(self.bridge, &beat).await.inspect_err(|failure| {
            self.next_heartbeat.set(self.next_heartbeat.get() + failure.retry_after());
        })?;
        let is_paused = answer.paused;
        state.set_paused(is_paused);
        // The Machines page waits for the bridge to confirm a change.
        let wait = if beat.paused == Some(is_paused) { self.heartbeat_every } else { Duration::ZERO };
        self.next_heartbeat.set(Instant::now() + wait);
        self.obey(courier, answer.commands).await;
        Ok(is_paused)
    }

    async fn obey(&self, courier: &Courier, commands: Vec<BridgeCommand>) {
        for command in commands {
            if command.kind != CommandKind::StopRun {
                let refusal = CommandAnswer::refused(Reason::cut("A wrapper only stops its command: start that again"));
                courier.client.answer_command(self.bridge, command.id, &refusal).await.ok();
            // The stop of another run is for the wrapper of that run.
            } else if command.run_key == Some(self.key) && self.answered.replace(Some(command.id)) != Some(command.id) {
                let (route, done) = (Route::Answer(self.bridge, command.id), CommandAnswer::done(None));
                self.with_journal(|journal| journal.post(&self.setting.destination, route, &done));
                self.events.send(Event::Stop(None)).ok();
            }
        }
    }
}
