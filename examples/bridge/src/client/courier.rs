//! Taking reports from the spool to the server.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    time::Duration,
};

use loupe_runs::{
    answer::{OutputReceipt, Receipt},
    report::StateReport,
    value::{CardNumber, ProjectId, RunId, RunKey, SubjectId},
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Client, Failure, Route,
    spool::{Claim, Destination, Journal, Report, Spool},
};
use crate::{notice, state::StateDir};

/// Stands in a log for what the server has lost of it.
const GAP: &str = "[… the server has lost some of this log …]\n";

/// Delivers with one login.
pub(crate) struct Courier {
    pub(crate) client: Client,
    /// The id or the slug.
    pub(crate) project: String,
    /// Whether reports that cannot go where they were meant to go are sent to this project.
    pub(crate) redirects: bool,
    ids: RefCell<HashMap<String, ProjectId>>,
    /// Whether the server has pages, once it has said.
    has_pages: Cell<Option<bool>>,
    /// For each run whose log has a gap, how many bytes shorter it is on the server than here.
    lost_bytes: RefCell<HashMap<RunKey, u64>>,
}

/// Why a run's reports stay in the spool.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error(transparent)]
    Server(#[from] Failure),
    #[error("{0}: log in there and flush, or send them to this project with `flush --redirect`")]
    Elsewhere(String),
    #[error("{0}")]
    Disk(String),
}

/// What a pass over the spool came to, in reports.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) delivered: usize,
    pub(crate) left: usize,
    /// Those that another wrapper is delivering.
    pub(crate) held: usize,
    pub(crate) obstacles: Vec<Obstacle>,
}

impl Tally {
    /// The failure that ended the sending, which every other report would have met too.
    pub(crate) fn outage(&self) -> Option<&Failure> {
        self.obstacles.iter().find_map(|obstacle| match obstacle {
            Obstacle::Server(failure) if !matches!(failure, Failure::Refused { status: 400 | 413, .. }) => {
                Some(failure)
            }
            _ => None,
        })
    }
}

impl Courier {
    pub(crate) fn new(client: Client, project: String) -> Self {
        Self {
            client,
            project,
            redirects: false,
            ids: RefCell::default(),
            has_pages: Cell::new(None),
            lost_bytes: RefCell::default(),
        }
    }

    pub(crate) async fn project_id(&self) -> Result<ProjectId, Failure> {
        self.id_of(&self.project).await
    }

    /// Asks which store the server has, so that nothing counts as sent that went to another.
    pub(crate) async fn check_store(&self, state: &StateDir) -> Result<Option<Uuid>, Failure> {
        let store = self.client.store_id(&self.project).await?;
        state.note_store(self.client.address(), store);
        Ok(store)
    }

    /// Asks whether the server has pages, unless it has said. Without an answer, no link is shown.
    pub(crate) async fn look_for_pages(&self) {
        if self.has_pages.get().is_none() {
            self.has_pages.set(self.client.has_pages().await.ok());
        }
    }

    /// The address of a run's page, where the server is known to have one.
    pub(crate) fn page_of(&self, run: RunId) -> Option<String> {
        self.page(&format!("worker-runs/{run}"))
    }

    pub(crate) fn page(&self, path: &str) -> Option<String> {
        if self.has_pages.get() != Some(true) {
            return None;
        }
        Some(format!("{}/projects/{}/{path}", self.client.address(), self.known_id(&self.project)?))
    }

    /// Sends a journal's reports in order, until none waits.
    pub(crate) async fn deliver(&self, journal: &RefCell<Journal>) -> Result<(), Obstacle> {
        let key = journal.borrow().key;
        loop {
            let Some(report) = journal.borrow().next().cloned() else { return Ok(()) };
            match self.send(key, &report).await {
                Ok(id) => journal.borrow_mut().settle(report.number, id),
                // What only adds to the picture must not keep the run's end from the server.
                Err(Obstacle::Server(failure @ Failure::Refused { status: 400 | 413 | 422, .. }))
                    if matches!(report.route, Route::Output | Route::Progress) =>
                {
                    notice::warn(format_args!("some of a run's log or progress is left out, since {failure}"));
                    journal.borrow_mut().settle(report.number, None);
                }
                Err(Obstacle::Server(failure @ Failure::Refused { status: 400 | 403..=405 | 409 | 422, .. }))
                    if report.route == Route::Schedule && !failure.is("project_not_found") =>
                {
                    notice::warn(format_args!("the job's schedule is not taken, since {failure}"));
                    journal.borrow_mut().settle(report.number, None);
                }
                // The server has lost the run. The log goes on after a gap once it has it again.
                Err(Obstacle::Server(failure)) if report.route == Route::Output && failure.is("run_not_found") => {
                    journal.borrow_mut().settle(report.number, None);
                }
                // The run's usage says what it cost, also to a server that keeps no requests.
                Err(Obstacle::Server(failure @ Failure::Refused { status: 400 | 404 | 405 | 413 | 422, .. }))
                    if matches!(report.route, Route::Requests | Route::RequestsOf(_) | Route::ToolCallsOf(_))
                        && !failure.is("project_not_found") =>
                {
                    notice::warn(format_args!("some details of a run are left out, since {failure}"));
                    journal.borrow_mut().settle(report.number, None);
                }
                Err(Obstacle::Server(failure)) if failure.is_of_the_report() => {
                    let rejected = journal.borrow_mut().reject(&report, &failure.to_string());
                    rejected
                        .map_err(|cause| Obstacle::Disk(format!("{failure}, and it cannot be set aside: {cause}")))?;
                }
                Err(obstacle) => return Err(obstacle),
            }
        }
    }

    /// Delivers what ended wrappers have left of the runs `keys`. `close` gets each journal first.
    pub(crate) async fn deliver_left(
        &self,
        spool: &Spool,
        keys: &[RunKey],
        close: impl AsyncFn(&mut Journal),
    ) -> Tally {
        let mut tally = Tally::default();
        for &key in keys {
            match spool.claim(key) {
                Ok(Claim::Taken(mut journal)) => {
                    close(&mut journal).await;
                    let (before, journal) = (journal.waiting(), RefCell::new(*journal));
                    if tally.outage().is_none() {
                        tally.obstacles.extend(self.deliver(&journal).await.err());
                    }
                    let mut journal = journal.into_inner();
                    tally.delivered += before - journal.waiting();
                    tally.left += journal.waiting();
                    journal.release();
                }
                Ok(Claim::Held(waiting)) => tally.held += waiting,
                Ok(Claim::Gone) => {}
                Err(cause) => {
                    tally.obstacles.push(Obstacle::Disk(format!("cannot open the journal of {key}: {cause}")))
                }
            }
            // A long spool must not keep a signal from the job.
            tokio::task::yield_now().await;
        }
        tally
    }

    async fn send(&self, key: RunKey, report: &Report) -> Result<Option<RunId>, Obstacle> {
        let Destination { url, project } = &report.to;
        let (here, project) = (self.client.address().to_string(), project.as_ref().unwrap_or(&self.project));
        let url = url.as_ref().unwrap_or(&here);
        // A server can move. Its projects' ids move with it, but a slug says nothing.
        let is_here =
            *url == here || (project.parse::<ProjectId>().is_ok() && project == &self.project_id().await?.to_string());
        if is_here {
            match self.send_to(project, key, report).await {
                Err(failure) if failure.is("project_not_found") && *project != self.project => {}
                sent => return Ok(sent?),
            }
        }
        if !self.redirects {
            return Err(Obstacle::Elsewhere(format!("reports wait for the project {project} at {url}")));
        }
        Ok(self.send_to(&self.project, key, report).await?)
    }

    async fn send_to(&self, project: &str, key: RunKey, report: &Report) -> Result<Option<RunId>, Failure> {
        let mut body = report.body.clone();
        self.name_card(project, &mut body).await?;
        for imported in body.get_mut("runs").and_then(Value::as_array_mut).into_iter().flatten() {
            self.name_card(project, imported).await?;
        }
        if report.route == Route::Output {
            return self.send_log(project, key, body).await.map(|()| None);
        }
        if report.route == Route::State {
            let receipt: Receipt = self.client.report(project, key, report.route, &body).await?;
            return Ok(Some(receipt.id));
        }
        let IgnoredAny = self.client.report(project, key, report.route, &body).await?;
        Ok(None)
    }

    /// Sends a piece of a log. Where the server has less than came before the piece, as after a restore, the log goes on
    /// at the server's end.
    async fn send_log(&self, project: &str, key: RunKey, mut piece: Value) -> Result<(), Failure> {
        let own_offset = piece["offset"].as_u64().unwrap_or_default();
        let offset = own_offset.saturating_sub(self.lost_bytes.borrow().get(&key).copied().unwrap_or(0));
        piece["offset"] = offset.into();
        let receipt: Value = self.client.report(project, key, Route::Output, &piece).await?;
        let Ok(OutputReceipt { length, is_capped: false, .. }) = serde_json::from_value(receipt) else { return Ok(()) };
        if length >= offset {
            return Ok(());
        }
        // No longer than the gap, so that the server is never ahead of a process that does not know of it.
        let mark = if GAP.len() as u64 <= offset - length { GAP } else { "\n" };
        piece["offset"] = length.into();
        piece["text"] = format!("{mark}{}", piece["text"].as_str().unwrap_or_default()).into();
        let IgnoredAny = self.client.report(project, key, Route::Output, &piece).await?;
        self.lost_bytes.borrow_mut().insert(key, own_offset - length - mark.len() as u64);
        Ok(())
    }

    /// Reports a state at once, with no journal.
    pub(crate) async fn report_state(&self, key: RunKey, report: &StateReport) -> Result<(), Failure> {
        let mut body = json!(report);
        self.name_card(&self.project, &mut body).await?;
        let IgnoredAny = self.client.report(&self.project, key, Route::State, &body).await?;
        Ok(())
    }

    /// Unless it was given, a card's id follows from the project's, which is unknown while the server is down.
    async fn name_card(&self, project: &str, report: &mut Value) -> Result<(), Failure> {
        if report["subjectId"] == json!(Uuid::nil())
            && let Ok(card) = serde_json::from_value(report["cardNumber"].clone())
        {
            report["subjectId"] = json!(card_id(self.id_of(project).await?, card));
        }
        Ok(())
    }

    async fn id_of(&self, project: &str) -> Result<ProjectId, Failure> {
        if let Some(id) = self.known_id(project) {
            return Ok(id);
        }
        let id = self.client.project_id(project).await?;
        self.ids.borrow_mut().insert(project.to_owned(), id);
        Ok(id)
    }

    fn known_id(&self, project: &str) -> Option<ProjectId> {
        project.parse().ok().or_else(|| self.ids.borrow().get(project).copied())
    }
}

/// The id of a card that is known only by its number.
pub(crate) fn card_id(project: ProjectId, card: CardNumber) -> SubjectId {
    SubjectId::from_uuid(Uuid::new_v5(&project.to_uuid(), card.to_string().as_bytes()))
}

/// The waits between tries: a quarter of a second at first, and 5 s at most, unless the server asks for more.
pub(crate) fn wait_after(failure: &Failure, failures_before: u32) -> Duration {
    let growing = Duration::from_millis(250 << failures_before.min(5)).min(Duration::from_secs(5));
    if failure.is_passing() { growing.max(failure.retry_after()) } else { Duration::from_secs(30) }
}

/// The runs in the spool, with a warning where it cannot be listed.
pub(crate) fn keys_in(spool: &Spool) -> Vec<RunKey> {
    let unlisted = |cause| notice::warn(format_args!("cannot list the spool in {}: {cause}", spool.folder.display()));
    spool.keys().map_err(unlisted).unwrap_or_default()
}
