//! Delivering the journals that ended wrappers have left, and closing the runs of those that were killed.

use std::cell::RefCell;

use loupe_runs::value::{RunKey, Timestamp};
use nix::unistd::Pid;

use super::{ending::Ending, metadata::RunMetadata, reporter::RunReporter};
use crate::{
    agents::{Launch, Watch},
    app::AppContext,
    client::{
        Failure,
        courier::{Courier, DeliveryError},
        spool::{Claim, Journal, Spool},
    },
    job::{
        output::capture::{Capture, SessionUpdate},
        process::tree::can_signal,
    },
    notice, now,
};

/// What a pass over the spool came to.
#[derive(Debug, Default)]
pub(crate) struct DeliverySummary {
    /// The number of reports that need no more sending.
    pub(crate) delivered: usize,
    /// The number of reports that could not be delivered.
    pub(crate) undelivered: usize,
    /// The number of reports that another wrapper is delivering.
    pub(crate) locked: usize,
    pub(crate) errors: Vec<DeliveryError>,
}

impl DeliverySummary {
    /// The failure that ended the sending, since every other report would have met it too.
    pub(crate) fn outage(&self) -> Option<&Failure> {
        self.errors.iter().find_map(|error| match error {
            DeliveryError::Server(Failure::Refused { status: 400 | 413, .. }) => None,
            DeliveryError::Server(failure) => Some(failure),
            _ => None,
        })
    }

    pub(crate) fn warn_of_errors(&self) {
        for error in &self.errors {
            notice::warn(error);
        }
    }
}

/// Delivers the journals of the runs `keys` that no living wrapper owns. It first closes each run that is still open.
pub(crate) async fn deliver(courier: &Courier, keys: &[RunKey], app: &AppContext) -> DeliverySummary {
    let spool = Spool::of(&app.state);
    let mut summary = DeliverySummary::default();
    for &key in keys {
        match spool.claim(key) {
            Ok(Claim::Taken(mut journal)) => {
                close_if_open(&mut journal, app).await;
                deliver_journal(courier, *journal, &mut summary).await;
            }
            Ok(Claim::Locked { pending_count }) => summary.locked += pending_count,
            Ok(Claim::Gone) => {}
            Err(cause) => {
                summary.errors.push(DeliveryError::Disk(format!("cannot open the journal of {key}: {cause}")))
            }
        }
        // A long spool must not keep a signal from the job.
        tokio::task::yield_now().await;
    }
    summary
}

/// Sends a journal's reports, unless the server is known to be down, and releases it.
async fn deliver_journal(courier: &Courier, journal: Journal, summary: &mut DeliverySummary) {
    let pending_before = journal.pending_count();
    let journal = RefCell::new(journal);
    if summary.outage().is_none()
        && let Err(error) = courier.deliver(&journal).await
    {
        summary.errors.push(error);
    }

    let mut journal = journal.into_inner();
    summary.delivered += pending_before - journal.pending_count();
    summary.undelivered += journal.pending_count();
    journal.release();
}

/// Adds the closing report to a journal that has none, with the usage that the agent's sessions hold.
async fn close_if_open(journal: &mut Journal, app: &AppContext) {
    let Some(note) = journal.recovery_note() else { return };
    let is_original = journal.is_original(&note);
    let Ok(metadata) = serde_json::from_value::<RunMetadata>(note.run) else {
        notice::warn(format_args!("the run {} cannot be closed: its note in the spool is damaged", journal.key));
        return;
    };
    // The lock of a copy says nothing of the wrapper, which may be at work here or on another machine.
    if !is_original && !has_died_on_this_machine(&metadata, app) {
        return;
    }

    let last_alive_at = journal.touched_at().unwrap_or_else(now);
    let ending = if journal.is_damaged {
        Ending::JournalDamaged
    } else if metadata.started_at.is_some() {
        Ending::WrapperKilled
    } else {
        Ending::NotStarted("Its wrapper was killed before it could start".into())
    };

    let update = read_sessions(&metadata, last_alive_at, app).await;
    let mut reporter = RunReporter::new(metadata, note.to, app);
    if let Some(update) = update {
        reporter.apply_recovered_update(update);
    }
    reporter.close(journal, &ending, last_alive_at, "");
}

fn has_died_on_this_machine(metadata: &RunMetadata, app: &AppContext) -> bool {
    metadata.bridge == app.state.bridge() && !can_signal(Pid::from_raw(metadata.wrapper_pid.cast_signed()))
}

/// Reads what the run's agent has stored, if it had one and had started.
async fn read_sessions(metadata: &RunMetadata, last_alive_at: Timestamp, app: &AppContext) -> Option<SessionUpdate> {
    let harness = metadata.harness.as_deref().or(metadata.found_agent.as_deref())?;
    let agent = (app.agents)().into_iter().find(|agent| agent.spec().harness == harness)?;

    let mut launch = Launch::new(metadata.started_at?);
    launch.last_alive_at = Some(last_alive_at);
    let mut watch = Watch::new(agent.into(), launch, app.prices.clone());
    if metadata.harness.is_none() {
        watch = watch.with_only_prompts();
    }

    let capture = Capture::with_agent(watch, metadata.sessions.clone());
    tokio::task::spawn_blocking(move || capture.read_sessions_to_end()).await.ok()?
}
