//! A run's progress and its bridge's heartbeats, and the pauses, stops and commands that the server answers them with.

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use loupe_runs::{
    record::{BridgeCommand, CommandKind},
    report::CommandAnswer,
    value::{CardNumber, CommandId, Count, Reason, Subject},
};
use tokio::time::{Instant, sleep};

use super::Uplink;
use crate::{
    client::{
        Failure, Route,
        courier::{Courier, card_id},
        request_feed::RequestFeed,
    },
    job::{Event, reporting::reporter::LiveStatus},
    turns::open::OpenTurnSender,
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
/// How soon a heartbeat that has failed is tried again. Without one, the server offers no stop.
const HEARTBEAT_RETRY_DELAY: Duration = Duration::from_secs(5);
/// After this, the server may have timed the run out, which only a report of its state undoes.
const LONG_SILENCE: Duration = Duration::from_secs(30);

/// What a person has paused, so that a run may not start yet.
#[derive(Debug, Clone, Copy)]
pub(in crate::job) enum Pause {
    Bridge,
    Card(CardNumber),
}

/// What has been sent of a run's progress.
struct ProgressFeed {
    last_seq: u64,
    /// When the server last answered, by the wall clock, which goes on while a laptop sleeps.
    answered_at: SystemTime,
    requests: RequestFeed,
    open_prompts: OpenTurnSender,
}

impl Uplink<'_> {
    /// Asks whether a run about `subject` must wait. While the token is at its rate limit, the last answer holds.
    pub(in crate::job) async fn ask_for_pause(
        &self,
        courier: &Courier,
        subject: &Subject,
    ) -> Result<Option<Pause>, Failure> {
        let is_bridge_paused = match self.send_heartbeat(courier).await {
            Err(Failure::Busy { status: 429, .. }) => self.app.state.is_paused(),
            answer => answer?,
        };
        if is_bridge_paused {
            return Ok(Some(Pause::Bridge));
        }

        let Some(number) = subject.card_number() else { return Ok(None) };
        let project = courier.project_id().await?;
        let card = if subject.id().to_uuid().is_nil() { card_id(project, number) } else { subject.id() };
        let is_card_paused = courier.client.card_holds().await?.contains(&(project, card));
        Ok(if is_card_paused { Some(Pause::Card(number)) } else { None })
    }

    /// Sends progress every few seconds, and a heartbeat whenever one is due.
    pub(super) async fn presence_loop(&self) -> Infallible {
        let mut feed = ProgressFeed {
            last_seq: 0,
            answered_at: SystemTime::now(),
            requests: RequestFeed::default(),
            open_prompts: OpenTurnSender::default(),
        };
        loop {
            sleep(PROGRESS_INTERVAL.min(self.heartbeat_interval)).await;
            let courier = self.courier_or_park().await;
            if self.is_on_server() {
                self.send_progress(courier, &mut feed).await;
            }
            if Instant::now() >= self.next_heartbeat.get() {
                self.send_heartbeat(courier).await.ok();
            }
        }
    }

    /// Sends the run's progress and acts on the answer. Then it sends the new requests and the open prompts.
    async fn send_progress(&self, courier: &Courier, feed: &mut ProgressFeed) {
        let LiveStatus { mut progress, requests, open_prompts } = self.live_status.borrow().clone();
        feed.last_seq += 1;
        progress.seq = Count::new(feed.last_seq);
        let answer = match courier.client.report_progress(&courier.project, self.key, &progress).await {
            Ok(answer) => answer,
            Err(failure) => {
                // The server was restored from a backup that is older than the run.
                if failure.has_code("run_not_found") && !self.has_pending_reports() {
                    self.events.send(Event::StateReportNeeded).ok();
                }
                return;
            }
        };

        let silence = feed.answered_at.elapsed().unwrap_or_default();
        feed.answered_at = SystemTime::now();
        if silence > LONG_SILENCE {
            self.events.send(Event::StateReportNeeded).ok();
        }
        if answer.stop.is_some() && self.obeys_budgets {
            self.events.send(Event::Stop(answer.stop)).ok();
        }
        self.obey(courier, answer.commands).await;

        // What is sent at the run's end must come last, since it has the final costs.
        let _lock = self.send_lock.lock().await;
        if !self.is_finishing.get() {
            feed.requests.send(courier, self.bridge, self.key, requests).await.ok();
            feed.open_prompts.send(courier, &open_prompts).await;
        }
    }

    /// Sends a heartbeat, obeys its answer, and sets the time of the next. Returns whether the bridge is paused.
    async fn send_heartbeat(&self, courier: &Courier) -> Result<bool, Failure> {
        // This time holds if anything below fails.
        self.next_heartbeat.set(Instant::now() + self.heartbeat_interval.min(HEARTBEAT_RETRY_DELAY));
        let heartbeat = self.app.heartbeat(courier.project_id().await?);
        let answer = match courier.client.heartbeat(self.bridge, &heartbeat).await {
            Ok(answer) => answer,
            Err(failure) => {
                self.next_heartbeat.set(self.next_heartbeat.get() + failure.retry_after());
                return Err(failure);
            }
        };

        self.app.state.set_paused(answer.paused);
        // The Bridges page waits for the bridge to confirm a change.
        let has_changed = heartbeat.paused != Some(answer.paused);
        let wait = if has_changed { Duration::ZERO } else { self.heartbeat_interval };
        self.next_heartbeat.set(Instant::now() + wait);

        self.obey(courier, answer.commands).await;
        Ok(answer.paused)
    }

    /// Obeys a stop of this run, and refuses commands of other kinds. The stop of another run is for that one's
    /// wrapper.
    async fn obey(&self, courier: &Courier, commands: Vec<BridgeCommand>) {
        for command in commands {
            if command.kind != CommandKind::StopRun {
                let refusal = CommandAnswer::refused(Reason::cut("A wrapper only stops its command: start that again"));
                courier.client.answer_command(self.bridge, command.id, &refusal).await.ok();
            } else if command.run_key == Some(self.key) {
                self.obey_stop(command.id);
            }
        }
    }

    fn obey_stop(&self, command: CommandId) {
        if self.obeyed_stop.get() == Some(command) {
            return;
        }
        self.obeyed_stop.set(Some(command));
        let route = Route::Answer(self.bridge, command);
        self.with_journal(|journal| journal.enqueue(&self.app.destination, route, &CommandAnswer::done(None)));
        self.events.send(Event::Stop(None)).ok();
    }
}
