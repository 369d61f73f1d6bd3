//! Whether a job may start.

use std::time::Duration;

use loupe_runs::value::{Cause, State};
use tokio::time::{sleep, timeout};

use super::{
    Job,
    reporting::{
        reporter::RunReporter,
        uplink::{Pause, Uplink},
    },
};
use crate::{
    app::AppContext,
    client::{
        Failure,
        courier::{Courier, DeliveryError},
    },
    notice,
};

/// How long a job waits for a server that does not answer.
const TIMEOUT: Duration = Duration::from_millis(1500);
/// How long a job waits for a server without which it must not run.
const TIMEOUT_IF_REQUIRED: Duration = Duration::from_secs(5);
/// How often a paused job asks whether it may start.
const PAUSE_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// Why a job is not started.
pub(super) enum Refusal {
    /// The job requires the server, which has not confirmed its run.
    NoServer {
        why: String,
        /// Whether the server may hold the run as `queued` all the same.
        may_have_run: bool,
    },
    /// A blocking budget is used up.
    Budget(Cause),
}

/// Returns when the job may start. That is at once, unless a person has paused its bridge or its card.
pub(super) async fn admit(
    job: &Job,
    reporter: &RunReporter<'_>,
    uplink: &Uplink<'_>,
    app: &AppContext,
) -> Result<(), Refusal> {
    match &app.courier {
        Ok(courier) => Admission { job, reporter, uplink, app, courier }.decide().await,
        Err(why) if job.requires_server => Err(Refusal::NoServer { why: format!("{why:#}"), may_have_run: false }),
        Err(why) => {
            notice::warn(format_args!("{why:#}"));
            Ok(())
        }
    }
}

/// The admission of a job that has a server to ask.
struct Admission<'a, 'b, 'c> {
    job: &'a Job,
    reporter: &'a RunReporter<'b>,
    uplink: &'a Uplink<'c>,
    app: &'a AppContext,
    courier: &'a Courier,
}

impl Admission<'_, '_, '_> {
    async fn decide(&self) -> Result<(), Refusal> {
        if self.job.requires_server {
            self.report_queued();
            self.confirm_delivery().await?;
        }

        let (pause, within_budget, ..) = tokio::join!(
            self.first_pause(),
            self.check_budgets(),
            // These two are asked now, so that the job's end need not wait for them.
            timeout(TIMEOUT, self.courier.ask_if_server_has_web_pages()),
            timeout(TIMEOUT, self.courier.check_store(&self.app.state)),
        );
        match pause {
            Ok(None) => within_budget,
            Ok(Some(pause)) => {
                self.wait_out(pause).await;
                self.check_budgets().await
            }
            Err(failure) => {
                notice::warn(failure);
                within_budget
            }
        }
    }

    fn report_queued(&self) {
        self.uplink.with_journal(|journal| {
            self.reporter.write_recovery_note(journal);
            self.reporter.report_open_state(journal, State::Queued);
        });
    }

    /// Delivers the report of `queued`, and fails unless the server has taken it.
    async fn confirm_delivery(&self) -> Result<(), Refusal> {
        match timeout(TIMEOUT_IF_REQUIRED, self.uplink.deliver(self.courier)).await {
            Ok(Ok(())) if self.uplink.with_journal(|journal| journal.run_id.is_some()) => Ok(()),
            Ok(Ok(())) => {
                Err(Refusal::NoServer { why: "the server has refused the run".to_owned(), may_have_run: false })
            }
            Ok(Err(error)) => {
                // A gateway may have passed the report on before it failed.
                let may_have_run = matches!(error, DeliveryError::Server(Failure::Busy { status: 502 | 504, .. }));
                Err(Refusal::NoServer { why: error.to_string(), may_have_run })
            }
            Err(_elapsed) => {
                Err(Refusal::NoServer { why: self.courier.client.timeout_failure().to_string(), may_have_run: true })
            }
        }
    }

    /// Asks for a pause, and waits no longer than [`TIMEOUT`] for the answer.
    async fn first_pause(&self) -> Result<Option<Pause>, Failure> {
        match timeout(TIMEOUT, self.ask_for_pause()).await {
            Ok(answer) => answer,
            Err(_elapsed) => Err(self.courier.client.timeout_failure()),
        }
    }

    async fn ask_for_pause(&self) -> Result<Option<Pause>, Failure> {
        self.uplink.ask_for_pause(self.courier, &self.reporter.metadata.subject).await
    }

    /// Reports the run as `queued`, and returns once the server has said that it is paused no more.
    async fn wait_out(&self, pause: Pause) {
        match pause {
            Pause::Bridge => {
                notice::warn("this bridge is paused: the command waits until it is resumed on the Bridges page");
            }
            Pause::Card(card) => {
                notice::warn(format_args!("card #{card} is paused: the command waits until it is released"));
            }
        }
        if !self.job.requires_server {
            self.report_queued();
        }
        loop {
            sleep(PAUSE_POLL_INTERVAL.min(self.job.heartbeat_interval)).await;
            // A server that cannot be asked does not end a pause.
            if matches!(self.ask_for_pause().await, Ok(None)) {
                return;
            }
        }
    }

    async fn check_budgets(&self) -> Result<(), Refusal> {
        if !self.job.obeys_budgets() {
            return Ok(());
        }
        let Courier { client, project, .. } = self.courier;
        match timeout(TIMEOUT, client.budget_stop(project, &self.reporter.metadata.labels)).await {
            Ok(Ok(Some(cause))) => Err(Refusal::Budget(cause)),
            // A server that cannot say holds no job back.
            _ => Ok(()),
        }
    }
}
