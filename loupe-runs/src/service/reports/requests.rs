//! Taking the paid requests of a run.
//!
//! They are stored in *chunks* of 500. The run keeps a *tally* of each chunk, which outlives the requests.

use super::Reports;
use crate::{
    Project, Refusal, Result,
    answer::RequestsReceipt,
    engine::requests,
    record::{Facts, Identity, Request, RequestChunk},
    report::RequestBatch,
    service::tx::Tx,
    store::{Key, Scan, StoreError, Table},
    value::{ProjectId, RunId, RunKey},
};

impl Reports<'_> {
    /// Stores paid requests of the run that its bridge calls `key`, in any state. Each replaces an earlier one with its
    /// `seq`, and one with no cost is [priced](crate::Runs::with_prices).
    ///
    /// A reported usage stays the run's total, and its requests tell when it was spent. With no usage, or only an older
    /// estimate, their sum is the run's estimated usage.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # runs.report_state(&project, key, &StateReport::builder(bridge, card, State::Preparing, runs.now()).build()?).await?;
    /// let mut request = Request::new(1.try_into()?, runs.now(), "opus".parse()?, TokenCounts::new(1200, 340));
    /// request.cost = Some(MicroUsd::from_dollars(0.25)?);
    /// runs.reports().requests(&project, key, &RequestBatch::new(bridge, vec![request])).await?;
    ///
    /// assert_eq!(runs.run(&project, key).await?.metrics().cost, Some(MicroUsd::new(250_000)));
    /// assert_eq!(runs.questions().requests(&project, key, PageRequest::default()).await?.items.len(), 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`RunNotFound`](crate::Error::RunNotFound), also for the run of another bridge;
    /// [`Refusal::CommandRunHasNoUsage`]; [`ProjectDeleted`](crate::Error::ProjectDeleted); or the store failed.
    pub async fn requests(self, project: &Project, key: RunKey, batch: &RequestBatch) -> Result<RequestsReceipt> {
        let identity = Identity::new(project.id, key, batch.bridge);
        let is_capped = batch.requests.iter().any(|request| request.seq.get() > Request::MAX_PER_RUN);
        let attempt = || async {
            let mut tx = self.runs.begin_report(project)?;
            let mut run = tx.require_own_run(project, identity).await?;
            if !run.has_agent() {
                // A command run has no usage. A caller in Rust is told so, and a batch from JSON is ignored.
                if batch.origin.is_rust() {
                    return Err(Refusal::CommandRunHasNoUsage.into());
                }
                return Ok(RequestsReceipt::default());
            }

            let mut stored = 0;
            let prices = self.runs.prices();
            for (number, sent) in requests::by_chunk(&batch.requests) {
                let mut chunk = tx.request_chunk(&run, number).await?;
                for request in sent {
                    if requests::put(&mut chunk, request, &*prices, tx.now) {
                        stored += 1;
                    }
                }
                run.count_requests(&chunk, &*prices);
                tx.put(chunk);
            }
            run.recompute_usage();
            run.add_sessions_of(&batch.requests);
            tx.put(run);
            tx.commit(RequestsReceipt { stored, is_capped }).await
        };
        self.runs.retry(attempt).await
    }
}

impl Tx<'_> {
    /// One chunk of a run's requests, which is empty where the run has none there.
    pub(crate) async fn request_chunk(&mut self, run: &Facts, number: u32) -> Result<RequestChunk, StoreError> {
        let has_chunk = run.requests.iter().any(|tally| tally.chunk == number);
        if has_chunk && let Some(chunk) = self.get(Key::request_chunk(run.project, run.id, number)).await? {
            return Ok(chunk);
        }
        Ok(empty_chunk(run, number))
    }

    /// Gives a run these requests in place of all that it has. Returns whether any differs.
    pub(super) async fn replace_requests(&mut self, run: &mut Facts, sent: &[Request]) -> Result<bool, StoreError> {
        let sent = requests::by_chunk(sent);
        let prices = self.runs.prices();
        let mut has_changed = false;
        for (&number, sent) in &sent {
            let mut chunk = self.request_chunk(run, number).await?;
            let count_before = chunk.requests.len();
            chunk.requests.retain(|stored| sent.iter().any(|request| request.seq == stored.request.seq));
            has_changed |= chunk.requests.len() < count_before;
            for request in sent {
                has_changed |= requests::put(&mut chunk, request, &*prices, self.now);
            }
            run.count_requests(&chunk, &*prices);
            self.put(chunk);
        }

        for tally in run.requests.extract_if(.., |tally| !sent.contains_key(&tally.chunk)) {
            self.delete(Key::request_chunk(run.project, run.id, tally.chunk));
            has_changed = true;
        }
        run.recompute_usage();
        Ok(has_changed)
    }

    /// Counts these requests in place of those that a run had before the retention sweep. It keeps only their tally.
    pub(super) fn recount_requests(&self, run: &mut Facts, sent: &[Request]) {
        let prices = self.runs.prices();
        run.requests.clear();
        for (number, sent) in requests::by_chunk(sent) {
            let mut chunk = empty_chunk(run, number);
            for request in sent {
                requests::put(&mut chunk, request, &*prices, self.now);
            }
            run.count_requests(&chunk, &*prices);
        }
        run.recompute_usage();
    }

    /// Deletes a run's requests, and leaves their tally. A new chunk changes the run, so none is missed.
    pub(crate) fn delete_requests(&mut self, run: &Facts) {
        for tally in &run.requests {
            self.delete(Key::request_chunk(run.project, run.id, tally.chunk));
        }
    }
}

fn empty_chunk(run: &Facts, number: u32) -> RequestChunk {
    RequestChunk { project: run.project, run: run.id, number, requests: Vec::new() }
}

/// The chunks of a run's requests, in order.
pub(crate) fn requests_of(project: ProjectId, run: RunId) -> Scan {
    Scan::new(Table::REQUESTS.key(), [project.into(), run.into()])
}
