//! Taking reports from the spool to the server.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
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
    spool::{Journal, Report},
};
use crate::{notice, state::StateDir};

/// The line that stands in a log for what the server has lost of it.
const GAP_MARK: &str = "[… the server has lost some of this log …]\n";

/// A client for one project, which delivers spooled reports and caches what the server has said of itself.
pub(crate) struct Courier {
    pub(crate) client: Client,
    /// The project's id or slug.
    pub(crate) project: String,
    /// Whether reports that cannot go where they were meant to go are sent to this project.
    pub(crate) redirects: bool,
    /// The id of each project whose slug was looked up.
    project_ids: RefCell<HashMap<String, ProjectId>>,
    /// Whether the server has pages. It is `None` until the server has said.
    has_pages: Cell<Option<bool>>,
    /// For each run whose log has a gap, how many bytes shorter the log is on the server than here.
    lost_log_bytes: RefCell<HashMap<RunKey, u64>>,
}

/// Why a run's reports stay in the spool.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum DeliveryError {
    #[error(transparent)]
    Server(#[from] Failure),
    #[error(
        "reports wait for the project {project} at {url}: log in there and flush, or send them to this project with \
         `flush --redirect`"
    )]
    OtherDestination { project: String, url: String },
    #[error("{0}")]
    Disk(String),
}

impl Courier {
    pub(crate) fn new(client: Client, project: String) -> Self {
        Self {
            client,
            project,
            redirects: false,
            project_ids: RefCell::default(),
            has_pages: Cell::new(None),
            lost_log_bytes: RefCell::default(),
        }
    }

    pub(crate) async fn project_id(&self) -> Result<ProjectId, Failure> {
        self.look_up_project(&self.project).await
    }

    /// Asks which store the server has, and notes it, so that nothing counts as sent that went to another store.
    pub(crate) async fn check_store(&self, state: &StateDir) -> Result<Option<Uuid>, Failure> {
        let store = self.client.store_id(&self.project).await?;
        state.note_store(self.client.address(), store);
        Ok(store)
    }

    /// Asks whether the server has pages, unless it has said already. Without an answer, no link is shown.
    pub(crate) async fn ask_if_server_has_web_pages(&self) {
        if self.has_pages.get().is_none() {
            self.has_pages.set(self.client.has_pages().await.ok());
        }
    }

    /// The address of the project's page at `path`, if the server is known to have pages.
    pub(crate) fn page_url(&self, path: &str) -> Option<String> {
        if self.has_pages.get() != Some(true) {
            return None;
        }
        Some(format!("{}/projects/{}/{path}", self.client.address(), self.cached_project_id(&self.project)?))
    }

    /// Sends a journal's reports in order, until none is pending. More may be added meanwhile.
    pub(crate) async fn deliver(&self, journal: &RefCell<Journal>) -> Result<(), DeliveryError> {
        let key = journal.borrow().key;
        loop {
            let Some(report) = journal.borrow().next_pending().cloned() else { return Ok(()) };
            match self.send(key, &report).await {
                Ok(id) => journal.borrow_mut().settle(report.number, id),
                Err(DeliveryError::Server(failure)) => handle_failure(&mut journal.borrow_mut(), &report, failure)?,
                Err(error) => return Err(error),
            }
        }
    }

    /// Reports a state at once, with no journal.
    pub(crate) async fn report_state(&self, key: RunKey, report: &StateReport) -> Result<(), Failure> {
        let mut body = json!(report);
        self.fill_in_card_id(&self.project, &mut body).await?;
        let IgnoredAny = self.client.report(&self.project, key, Route::State, &body).await?;
        Ok(())
    }

    /// Sends a report to the project that it is meant for, or else redirects it if that is allowed. For a report of a
    /// state, it returns the server's id of the run.
    async fn send(&self, key: RunKey, report: &Report) -> Result<Option<RunId>, DeliveryError> {
        let own_url = self.client.address().to_string();
        let url = report.to.url.as_ref().unwrap_or(&own_url);
        let project = report.to.project.as_ref().unwrap_or(&self.project);

        if *url == own_url || self.is_own_project_id(project).await? {
            match self.send_to(project, key, report).await {
                // A report for another project that is not found may still be redirected.
                Err(failure) if failure.has_code("project_not_found") && *project != self.project => {}
                result => return Ok(result?),
            }
        }
        if !self.redirects {
            return Err(DeliveryError::OtherDestination { project: project.clone(), url: url.clone() });
        }
        Ok(self.send_to(&self.project, key, report).await?)
    }

    /// Whether `project` is the id of this courier's project. That tells a server which has moved: the ids of its
    /// projects move with it, while a slug says nothing.
    async fn is_own_project_id(&self, project: &str) -> Result<bool, Failure> {
        if project.parse::<ProjectId>().is_err() {
            return Ok(false);
        }
        Ok(project == self.project_id().await?.to_string())
    }

    async fn send_to(&self, project: &str, key: RunKey, report: &Report) -> Result<Option<RunId>, Failure> {
        let mut body = report.body.clone();
        self.fill_in_card_id(project, &mut body).await?;
        if let Some(Value::Array(imported_runs)) = body.get_mut("runs") {
            for run in imported_runs {
                self.fill_in_card_id(project, run).await?;
            }
        }

        match report.route {
            Route::State => {
                let receipt: Receipt = self.client.report(project, key, Route::State, &body).await?;
                return Ok(Some(receipt.id));
            }
            Route::Output => self.send_log(project, key, body).await?,
            route => {
                let IgnoredAny = self.client.report(project, key, route, &body).await?;
            }
        }
        Ok(None)
    }

    /// Sends a piece of a log. If the server has less than came before the piece, as after a restore, the log goes on
    /// at the server's end.
    async fn send_log(&self, project: &str, key: RunKey, mut piece: Value) -> Result<(), Failure> {
        let own_offset = piece["offset"].as_u64().unwrap_or_default();
        let lost_bytes = self.lost_log_bytes.borrow().get(&key).copied().unwrap_or(0);
        let offset = own_offset.saturating_sub(lost_bytes);
        piece["offset"] = offset.into();
        let receipt: Value = self.client.report(project, key, Route::Output, &piece).await?;
        let Ok(OutputReceipt { length, is_capped: false, .. }) = serde_json::from_value(receipt) else { return Ok(()) };
        if length >= offset {
            return Ok(());
        }

        // The mark is no longer than the gap, so that the server is never ahead of a process that does not know of it.
        let mark = if GAP_MARK.len() as u64 <= offset - length { GAP_MARK } else { "\n" };
        piece["offset"] = length.into();
        piece["text"] = format!("{mark}{}", piece["text"].as_str().unwrap_or_default()).into();
        let IgnoredAny = self.client.report(project, key, Route::Output, &piece).await?;
        self.lost_log_bytes.borrow_mut().insert(key, own_offset - length - mark.len() as u64);
        Ok(())
    }

    /// Replaces a card's id that is nil. The id follows from the project's, which is unknown while the server is down,
    /// so the spool holds nil unless the user has given one.
    async fn fill_in_card_id(&self, project: &str, report: &mut Value) -> Result<(), Failure> {
        if report["subjectId"] == json!(Uuid::nil())
            && let Ok(card) = serde_json::from_value(report["cardNumber"].clone())
        {
            report["subjectId"] = json!(card_id(self.look_up_project(project).await?, card));
        }
        Ok(())
    }

    async fn look_up_project(&self, project: &str) -> Result<ProjectId, Failure> {
        if let Some(id) = self.cached_project_id(project) {
            return Ok(id);
        }
        let id = self.client.project_id(project).await?;
        self.project_ids.borrow_mut().insert(project.to_owned(), id);
        Ok(id)
    }

    fn cached_project_id(&self, project: &str) -> Option<ProjectId> {
        project.parse().ok().or_else(|| self.project_ids.borrow().get(project).copied())
    }
}

/// The id of a card that is known only by its number.
pub(crate) fn card_id(project: ProjectId, card: CardNumber) -> SubjectId {
    SubjectId::from_uuid(Uuid::new_v5(&project.to_uuid(), card.to_string().as_bytes()))
}

/// Drops a report that has failed, or sets it aside, so that those after it can go on. Returns an error if the report
/// must stay in the journal.
fn handle_failure(journal: &mut Journal, report: &Report, failure: Failure) -> Result<(), DeliveryError> {
    let Failure::Refused { status, .. } = failure else { return Err(failure.into()) };
    let has_project = !failure.has_code("project_not_found");
    match (report.route, status) {
        // What only adds to the picture must not keep the run's end from the server.
        (Route::Output | Route::Progress, 400 | 413 | 422) => {
            notice::warn(format_args!("some of a run's log or progress is left out, since {failure}"));
        }
        (Route::Schedule, 400 | 403..=405 | 409 | 422) if has_project => {
            notice::warn(format_args!("the job's schedule is not taken, since {failure}"));
        }
        // The server has lost the run. The log goes on after a gap once the server has the run again.
        (Route::Output, _) if failure.has_code("run_not_found") => {}
        // The run's usage says what it cost, also to a server that keeps no requests.
        (Route::Requests | Route::RequestsOf(_) | Route::ToolCallsOf(_), 400 | 404 | 405 | 413 | 422)
            if has_project =>
        {
            notice::warn(format_args!("some details of a run are left out, since {failure}"));
        }
        _ if failure.is_fault_of_report() => {
            return journal
                .reject(report, &failure.to_string())
                .map_err(|cause| DeliveryError::Disk(format!("{failure}, and it cannot be set aside: {cause}")));
        }
        _ => return Err(failure.into()),
    }
    journal.settle(report.number, None);
    Ok(())
}
