//! Sending an import's batches, and remembering the sessions that the server then has all of.

use futures_util::{StreamExt, TryStreamExt, stream};
use loupe_runs::{report::ImportBatch, value::RunKey};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::Import;
use crate::{
    agents::READER_VERSION,
    client::{Failure, RATE_LIMIT_TIMEOUT, courier::Courier},
    notice,
    turns::batches::{Batch, Details},
};

/// How many batches the local store is given at once. It takes one to its disk while it decides on the next.
const LOCAL_CONCURRENCY: usize = 4;
/// A server gets one batch at a time, since it is shared with others.
const SERVER_CONCURRENCY: usize = 1;

/// What is read and not yet sent.
#[derive(Default)]
pub(super) struct Outbox {
    pub(super) batches: Vec<Batch>,
    /// The keys of runs that have turned out to be no turns, which the server is to drop.
    pub(super) withdrawn: Vec<RunKey>,
    /// The sessions that the server has all of once the batches are sent.
    finished_sessions: Vec<FinishedSession>,
}

struct FinishedSession {
    id: Uuid,
    /// The stamps of its files, as they were read.
    stamps: Vec<Uuid>,
}

impl Outbox {
    pub(super) fn add_finished_session(&mut self, id: Uuid, stamps: Vec<Uuid>) {
        self.finished_sessions.push(FinishedSession { id, stamps });
    }
}

impl Import<'_> {
    pub(super) fn is_outbox_full(&self) -> bool {
        self.outbox.batches.len() > self.concurrency() || self.outbox.withdrawn.len() >= ImportBatch::MAX
    }

    /// Empties the outbox. Its sessions are remembered as done unless the server has refused a run.
    pub(super) async fn send_outbox(&mut self) -> anyhow::Result<()> {
        let batches = std::mem::take(&mut self.outbox.batches);
        let withdrawn = std::mem::take(&mut self.outbox.withdrawn);
        let results = match self.courier {
            Some(courier) => self.send_batches(courier, batches, &withdrawn).await?,
            None => Vec::new(),
        };

        let mut has_refusal = false;
        for result in results.into_iter().flatten() {
            has_refusal |= result == "refused";
            self.tally.count_result(result);
        }

        let finished_sessions = std::mem::take(&mut self.outbox.finished_sessions);
        if !has_refusal {
            for session in finished_sessions {
                self.sent_files.note(session.id, &session.stamps);
            }
        }
        self.sent_files.save();
        Ok(())
    }

    fn concurrency(&self) -> usize {
        match self.courier {
            Some(courier) if courier.client.local_store().is_some() => LOCAL_CONCURRENCY,
            _ => SERVER_CONCURRENCY,
        }
    }

    /// Sends bodies that each have a batch and some of the `withdrawn` keys, until both are used up. Returns the
    /// results of each body.
    async fn send_batches(
        &self,
        courier: &Courier,
        batches: Vec<Batch>,
        withdrawn: &[RunKey],
    ) -> anyhow::Result<Vec<Vec<String>>> {
        let mut batches = batches.into_iter();
        let mut withdrawn = withdrawn.chunks(ImportBatch::MAX);
        let mut sends = Vec::new();
        for _ in 0..batches.len().max(withdrawn.len()) {
            let batch = batches.next().unwrap_or_default();
            sends.push(self.send_batch(courier, batch, withdrawn.next().unwrap_or_default()));
        }
        stream::iter(sends).buffered(self.concurrency()).try_collect().await
    }

    /// Sends one body, and then the details of its runs. Returns the server's result for each run.
    async fn send_batch(&self, courier: &Courier, batch: Batch, withdrawn: &[RunKey]) -> anyhow::Result<Vec<String>> {
        let Courier { client, project, .. } = courier;
        let keys: Vec<_> = batch.runs.iter().map(|run| run.key()).collect();
        let body = ImportBatch::new(batch.runs).withdrawing(READER_VERSION, withdrawn.iter().copied());
        let answers = self.with_retries(|| client.import(project, &body)).await?;

        let mut results = Vec::new();
        let mut stored = Vec::new();
        for (key, answer) in keys.into_iter().zip(answers) {
            match answer.result.as_str() {
                "refused" => notice::warn(format_args!("the server refuses a run: {}", answer.violations)),
                "covered" => {}
                _ => stored.push(key),
            }
            results.push(answer.result);
        }
        if client.local_store().is_none() {
            self.app.state.note_imported_turns(client.address(), courier.project_id().await?, &stored);
        }

        for details in batch.details.iter().filter(|details| stored.contains(&details.key)) {
            match self.send_details(courier, details).await {
                // The sweep has taken the run.
                Err(failure) if failure.has_code("run_not_found") => {}
                result => result?,
            }
        }
        Ok(results)
    }

    async fn send_details(&self, courier: &Courier, details: &Details) -> Result<(), Failure> {
        let Courier { client, project, .. } = courier;
        for body in details.request_batches() {
            self.with_retries(|| client.report_requests(project, details.key, &body)).await?;
        }
        for body in details.call_batches() {
            self.with_retries(|| client.report_tool_calls(project, details.key, &body)).await?;
        }
        Ok(())
    }

    /// Repeats a call while its failure is transient: for ever in a follower, and else for as long as a rate limit
    /// lasts.
    async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, Failure> {
        let began = Instant::now();
        let mut failures = 0;
        loop {
            let failure = match call().await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let has_time = self.scope.follows || began.elapsed() < RATE_LIMIT_TIMEOUT;
            if !failure.is_transient() || !has_time {
                return Err(failure);
            }
            notice::warn(format_args!("trying again, since {failure}"));
            failures += 1;
            sleep(failure.retry_delay(failures)).await;
        }
    }
}
