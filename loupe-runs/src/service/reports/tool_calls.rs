//! Taking tool calls, and computing the bucket times that follow from them.

use std::collections::{BTreeMap, HashSet};

use futures_util::TryStreamExt;

use super::Reports;
use crate::{
    Error, Project, Result,
    answer::CallsReceipt,
    engine::{buckets, tool_calls},
    record::{BucketCache, Run, RunToolCall, Timing, ToolCall},
    report::ToolCallBatch,
    service::{Runs, tx::Tx},
    store::{Key, Scan, Store, StoreError, Table},
    value::{CallSeq, Count, ProjectId, RunId, RunKey},
};

impl Reports<'_> {
    /// Stores each call whose `seq` the run does not hold yet, and says how many those were. The run may be of any
    /// bridge of the caller, and in any state. Over 4 MiB of full text takes several commits, so after a failure some
    /// calls may be stored, and a repeat adds the others.
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let batch = ToolCallBatch::new(vec![ToolCall::new(1.try_into()?, "Bash".parse()?, now)]);
    /// assert_eq!(runs.reports().tool_calls(&project, key, batch.clone()).await?.stored, 1);
    /// assert_eq!(runs.reports().tool_calls(&project, key, batch).await?.stored, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::RunNotFound`], also where two runs of the caller share `key`; [`Error::ProjectDeleted`]; or the store
    /// failed.
    pub async fn tool_calls(self, project: &Project, key: RunKey, batch: ToolCallBatch) -> Result<CallsReceipt> {
        self.runs.ensure_not_deleted(project).await?;
        let mut remaining = tool_calls::to_stored_form(batch.calls, project);
        let mut stored = 0;
        loop {
            let calls: Vec<_> = remaining.drain(..tool_calls::count_for_one_commit(&remaining)).collect();
            if remaining.is_empty() {
                // The timing goes with the last commit.
                stored += self.runs.store_calls(project, key, &calls, batch.timing).await?;
                return Ok(CallsReceipt { stored });
            }
            stored += self.runs.store_calls(project, key, &calls, None).await?;
        }
    }
}

impl Tx<'_> {
    /// Gives a run these calls in place of all that it has. Returns whether any differs.
    pub(super) async fn replace_tool_calls(
        &mut self,
        project: &Project,
        run: &mut Run,
        calls: &[ToolCall],
    ) -> Result<bool, StoreError> {
        if !tool_calls::accepts_calls(run) {
            return Ok(false);
        }
        let calls = tool_calls::to_stored_form(calls.to_vec(), project);

        // The run's guard covers its calls, since the run is written whenever one of them is.
        let mut unchanged = HashSet::new();
        let mut has_deleted = false;
        if run.calls.is_some() {
            let mut stored = self.runs.walk::<RunToolCall>(calls_of(run.project, run.id));
            while let Some(row) = stored.try_next().await? {
                let seq = row.record.call.seq;
                match calls.binary_search_by_key(&seq, |call| call.seq) {
                    Ok(index) if calls[index] == row.record.call => {
                        unchanged.insert(seq);
                    }
                    Ok(_) => {}
                    Err(_) => {
                        self.delete(Key::tool_call(run.project, run.id, seq));
                        has_deleted = true;
                    }
                }
            }
        }
        if unchanged.len() == calls.len() && !has_deleted {
            return Ok(false);
        }

        tool_calls::recount(run, &calls);
        for call in calls {
            if !unchanged.contains(&call.seq) {
                self.put(RunToolCall { project: run.project, run: run.id, call });
            }
        }
        Ok(true)
    }
}

impl Runs {
    /// Stores, in one commit, those of `calls` that the run does not hold yet. Returns how many those were.
    async fn store_calls(
        &self,
        project: &Project,
        key: RunKey,
        calls: &[ToolCall],
        timing: Option<Timing>,
    ) -> Result<usize> {
        let attempt = || async {
            let mut tx = self.begin_report(project)?;
            let mut run = match self.only_run_with_key(project.id, key, |run| project.is_callers_run(run)).await? {
                Some(run) if tool_calls::accepts_calls(&run.record) => tx.adopt(run),
                _ => return Err(Error::RunNotFound.into()),
            };

            // The run's guard covers its calls: each new one changes the run's tally.
            let repeats = self.stored_seqs(&run, calls).await?;
            let mut count = 0;
            for call in calls.iter().filter(|call| !repeats.contains(&call.seq)) {
                tool_calls::count(&mut run, call);
                tx.put(RunToolCall { project: project.id, run: run.id, call: call.clone() });
                count += 1;
            }

            if let Some(timing) = timing {
                run.timing = timing;
            }
            tx.put(run);
            tx.commit(count).await
        };
        self.retry(attempt).await
    }

    /// Which of the `seq`s of `calls` the run has stored already. It looks up only those that its tally leaves
    /// possible.
    async fn stored_seqs(&self, run: &Run, calls: &[ToolCall]) -> Result<HashSet<CallSeq>, StoreError> {
        let candidates: Vec<_> =
            calls.iter().map(|call| call.seq).filter(|&seq| tool_calls::may_hold(run, seq)).collect();
        let keys: Vec<_> = candidates.iter().map(|&seq| Key::tool_call(run.project, run.id, seq)).collect();

        let mut stored = HashSet::new();
        for (seq, record) in candidates.into_iter().zip(self.store.get(&keys).await?) {
            if record.is_some() {
                stored.insert(seq);
            }
        }
        Ok(stored)
    }

    /// A run's time in each bucket under the project's present rules.
    ///
    /// They take all of its calls to compute, so that happens when they are read, and not for each batch.
    pub(crate) async fn bucket_times(
        &self,
        project: &Project,
        run: &Run,
    ) -> Result<BTreeMap<String, Count>, StoreError> {
        if let Some(cache) = &run.detail.buckets
            && (run.calls.is_none() || cache.rules == buckets::digest(&project.buckets))
        {
            return Ok(cache.ms.clone());
        }
        if run.calls.is_none() {
            return Ok(BTreeMap::new());
        }

        let mut times = buckets::BucketTimes::new(&project.buckets);
        let mut calls = self.walk::<RunToolCall>(calls_of(run.project, run.id));
        while let Some(row) = calls.try_next().await? {
            times.add(&row.record.call);
        }
        Ok(times.finish())
    }

    /// Keeps a run's bucket times on it, for the project's present rules. A run that has no calls stays as it is.
    pub(crate) async fn fill_bucket_times(&self, project: &Project, run: &mut Run) -> Result<(), StoreError> {
        if run.calls.is_some() {
            let ms = self.bucket_times(project, run).await?;
            run.detail.buckets = Some(BucketCache { rules: buckets::digest(&project.buckets), ms });
        }
        Ok(())
    }
}

/// A run's tool calls, in the order of their `seq`.
pub(crate) fn calls_of(project: ProjectId, run: RunId) -> Scan {
    Scan::new(Table::TOOL_CALLS.key(), [project.into(), run.into()])
}
