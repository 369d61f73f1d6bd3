//! All that a run says to the server and hears from it, beside the job and never in its way.
//!
//! This file delivers the spool. [`presence`] sends what is never spooled, and obeys the answers.

mod presence;

use std::{
    cell::{Cell, RefCell},
    convert::Infallible,
    future::pending,
    time::Duration,
};

use loupe_runs::value::{BridgeId, CommandId, RunKey};
pub(in crate::job) use presence::Pause;
use tokio::{
    select,
    sync::{Mutex, Notify},
    time::{Instant, sleep, sleep_until},
};

use super::{metadata::RunMetadata, orphans, reporter::LiveStatus};
use crate::{
    app::AppContext,
    client::{
        courier::{Courier, DeliveryError},
        spool::{Journal, Spool},
    },
    job::{EventSender, Job},
    notice,
};

/// How often it checks whether the run's own reports are through, so that the backlog can follow.
const BACKLOG_POLL_INTERVAL: Duration = Duration::from_millis(500);
/// The pause after each pass over the backlog.
const BACKLOG_INTERVAL: Duration = Duration::from_secs(60);
const TOUCH_INTERVAL: Duration = Duration::from_secs(1);

/// A run's connection to the server. It owns the run's journal.
pub(in crate::job) struct Uplink<'a> {
    app: &'a AppContext,
    spool: Spool,
    key: RunKey,
    bridge: BridgeId,
    events: EventSender,
    journal: RefCell<Journal>,
    /// Wakes the delivery whenever the journal has been lent.
    journal_lent: Notify,
    /// Locked while the run's own reports are sent. It holds the time until which the server has asked for none.
    send_lock: Mutex<Instant>,
    /// Locked while the backlog is sent, which is what other wrappers have left in the spool.
    backlog_lock: Mutex<()>,
    live_status: RefCell<LiveStatus>,
    heartbeat_interval: Duration,
    obeys_budgets: bool,
    next_heartbeat: Cell<Instant>,
    /// The last stop that was obeyed. The server repeats it until the answer has arrived.
    obeyed_stop: Cell<Option<CommandId>>,
    /// Whether [`finish`](Self::finish) has taken over from the loops of [`run`](Self::run).
    is_finishing: Cell<bool>,
}

impl<'a> Uplink<'a> {
    pub(in crate::job) fn new(metadata: &RunMetadata, job: &Job, app: &'a AppContext, events: EventSender) -> Self {
        let spool = Spool::of(&app.state);
        Self {
            app,
            key: metadata.key,
            bridge: metadata.bridge,
            events,
            journal: RefCell::new(spool.create_journal(metadata.key)),
            spool,
            journal_lent: Notify::new(),
            send_lock: Mutex::new(Instant::now()),
            backlog_lock: Mutex::new(()),
            live_status: RefCell::new(LiveStatus::empty(metadata.bridge)),
            heartbeat_interval: job.heartbeat_interval,
            obeys_budgets: job.obeys_budgets(),
            next_heartbeat: Cell::new(Instant::now()),
            obeyed_stop: Cell::new(None),
            is_finishing: Cell::new(false),
        }
    }

    /// Does all of the uplink's work in the background, for as long as it is polled.
    pub(in crate::job) async fn run(&self) -> Infallible {
        select! {
            never = self.delivery_loop() => never,
            never = self.presence_loop() => never,
            never = self.backlog_loop() => never,
            never = self.touch_loop() => never,
        }
    }

    /// Lends the run's journal. Whatever is added to it is delivered.
    pub(in crate::job) fn with_journal<T>(&self, work: impl FnOnce(&mut Journal) -> T) -> T {
        self.journal_lent.notify_one();
        work(&mut self.journal.borrow_mut())
    }

    pub(in crate::job) fn has_pending_reports(&self) -> bool {
        self.journal.borrow().pending_count() > 0
    }

    /// Sets what the next report of progress says.
    pub(in crate::job) fn set_live_status(&self, status: LiveStatus) {
        self.live_status.replace(status);
    }

    /// Tries once to deliver all of the run's own reports.
    pub(in crate::job) async fn deliver(&self, courier: &Courier) -> Result<(), DeliveryError> {
        let mut not_before = self.send_lock.lock().await;
        if *not_before > Instant::now() {
            sleep_until(*not_before).await;
        }
        // The server links a resume only to a run that it has.
        if let Some(resumed) = self.resumed_run() {
            orphans::deliver(courier, &[resumed], self.app).await.warn_of_errors();
        }

        let result = courier.deliver(&self.journal).await;
        if let Err(DeliveryError::Server(failure)) = &result {
            *not_before = Instant::now() + failure.retry_after();
        }
        result
    }

    /// Delivers the run's last reports, for as long as their failures are transient, and then the backlog.
    pub(in crate::job) async fn finish(&self, courier: &Courier, on_first_failure: impl Fn()) {
        self.is_finishing.set(true);
        let mut failures = 0;
        while let Err(error) = self.deliver(courier).await {
            notice::warn(&error);
            let failure = match error {
                DeliveryError::Server(failure) if failure.is_transient() => failure,
                _ => return,
            };
            if failures == 0 {
                on_first_failure();
            }
            sleep(failure.retry_delay(failures)).await;
            failures += 1;
        }
        courier.ask_if_server_has_web_pages().await;
        self.deliver_backlog(courier).await;
    }

    /// Delivers the run's own reports as they are added, and retries where the server fails.
    async fn delivery_loop(&self) -> Infallible {
        loop {
            self.journal_lent.notified().await;
            let mut failures = 0;
            while let Err(error) = self.deliver(self.courier_or_park().await).await {
                notice::warn(&error);
                let DeliveryError::Server(failure) = error else { break };
                sleep(failure.retry_delay(failures)).await;
                failures += 1;
            }
        }
    }

    async fn backlog_loop(&self) -> Infallible {
        loop {
            sleep(BACKLOG_POLL_INTERVAL).await;
            // The run's own reports come first, and show that the server takes any.
            if self.is_on_server() && !self.has_pending_reports() {
                self.deliver_backlog(self.courier_or_park().await).await;
                sleep(BACKLOG_INTERVAL).await;
            }
        }
    }

    /// Keeps the journal's time fresh, which tells another wrapper how long the run lived.
    async fn touch_loop(&self) -> Infallible {
        loop {
            sleep(TOUCH_INTERVAL).await;
            self.journal.borrow().touch();
        }
    }

    /// The courier for a loop of [`run`](Self::run). It never returns if there is none, or once the run is finishing.
    async fn courier_or_park(&self) -> &'a Courier {
        match &self.app.courier {
            Ok(courier) if !self.is_finishing.get() => courier,
            _ => pending().await,
        }
    }

    async fn deliver_backlog(&self, courier: &Courier) {
        let _lock = self.backlog_lock.lock().await;
        let mut keys = match self.spool.keys() {
            Ok(keys) => keys,
            Err(cause) => {
                notice::warn(format_args!("cannot list the spool in {}: {cause}", self.spool.folder.display()));
                return;
            }
        };
        keys.retain(|&key| key != self.key);
        orphans::deliver(courier, &keys, self.app).await.warn_of_errors();
    }

    /// Whether the server has taken a state of the run.
    fn is_on_server(&self) -> bool {
        self.journal.borrow().run_id.is_some()
    }

    /// The run that the next pending report says this one continues.
    fn resumed_run(&self) -> Option<RunKey> {
        self.journal.borrow().next_pending()?.body["continues"].as_str()?.parse().ok()
    }
}
