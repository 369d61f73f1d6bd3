//! Taking tool calls, and the bucket times that come of them.

use std::collections::{BTreeMap, HashSet};

use futures_util::TryStreamExt;

use super::Reports;
use crate::service::{Runs, tx::Tx};
use crate::{
    Error, Project, Result,
    answer::CallsReceipt,
    engine::{buckets, tool_calls},
    record::{BucketCache, Run, RunToolCall, Timing, ToolCall},
    report::ToolCallBatch,
    store::{Key, Scan, Store, StoreError, Table},
    value::{CallSeq, Count, ProjectId, RunId, RunKey},
};

impl Reports<'_> {
    /// Stores each call whose `seq` the run does not hold yet, and says how many those were. The run may be of any
    /// bridge of the caller, and in any state. Over 4 MiB of full text takes several commits, so after a failure some calls may be
    /// stored, and a repeat adds the others.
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
        let (mut calls, mut stored) = (tool_calls::admit(batch.calls, project), 0);
        loop {
            let step: Vec<_> = calls.drain(..tool_calls::in_one_commit(&calls)).collect();
            let timing = if calls.is_empty() { batch.timing } else { None };
            stored += self.runs.store_calls(project, key, &step, timing).await?;
            if calls.is_empty() {
                return Ok(CallsReceipt { stored });
            }
        }
    }
}

impl Tx<'_> {
    /// Gives a run these calls in place of all that it has.
    pub(super) async fn replace_tool_calls(
        &mut self,
        project: &Project,
        run: &mut Run,
        calls: &[ToolCall],
    ) -> Result<(), StoreError> {
        let calls = tool_calls::admit(calls.to_vec(), project);
        let had_calls = run.calls.is_some();
        if !tool_calls::takes_more(run) || !tool_calls::count_anew(run, &calls) {
            return Ok(());
        }
        if had_calls {
            let mut held = self.runs.walk::<RunToolCall>(calls_of(run.project, run.id));
            while let Some(row) = held.try_next().await? {
                let seq = row.record.call.seq;
                if calls.binary_search_by_key(&seq, |call| call.seq).is_err() {
                    self.delete(Key::tool_call(run.project, run.id, seq));
                }
            }
        }
        for call in calls {
            self.put(RunToolCall { project: run.project, run: run.id, call });
        }
        Ok(())
    }
}

impl Runs {
    async fn store_calls(
        &self,
        project: &Project,
        key: RunKey,
        calls: &[ToolCall],
        timing: Option<Timing>,
    ) -> Result<usize> {
        self.retry(|| async {
            let mut tx = self.begin_report(project)?;
            let found = self.only_run_with_key(project.id, key, |run| project.is_callers(run)).await?;
            let mut run =
                tx.adopt(found.filter(|found| tool_calls::takes_more(&found.record)).ok_or(Error::RunNotFound)?);
            // The run's guard covers its calls: each new one changes the run's tally.
            let held = self.held_seqs(&run, calls).await?;
            let mut stored = 0;
            for call in calls.iter().filter(|call| !held.contains(&call.seq)) {
                tool_calls::count(&mut run, call);
                tx.put(RunToolCall { project: project.id, run: run.id, call: call.clone() });
                stored += 1;
            }
            run.timing = timing.unwrap_or(run.timing);
            tx.put(run);
            tx.commit(stored).await
        })
        .await
    }

    /// Which of the `seq`s of `calls` the run holds.
    async fn held_seqs(&self, run: &Run, calls: &[ToolCall]) -> Result<HashSet<CallSeq>, StoreError> {
        let doubtful: Vec<_> =
            calls.iter().map(|call| call.seq).filter(|&seq| tool_calls::may_hold(run, seq)).collect();
        let keys: Vec<_> = doubtful.iter().map(|&seq| Key::tool_call(run.project, run.id, seq)).collect();
        Ok(doubtful.into_iter().zip(self.store.get(&keys).await?).filter_map(|(seq, held)| held.map(|_| seq)).collect())
    }

    /// A run's time in each bucket under the project's present rules.
    ///
    /// They take all of its calls to compute, so that happens when they are read, and not for each batch.
    pub(crate) async fn bucket_times(
        &self,
        project: &Project,
        run: &Run,
    ) -> Result<BTreeMap<String, Count>, StoreError> {
        let mut run = run.clone();
        self.fill_bucket_times(project, &mut run).await?;
        Ok(run.detail.buckets.map(|cache| cache.ms).unwrap_or_default())
    }

    pub(crate) async fn fill_bucket_times(&self, project: &Project, run: &mut Run) -> Result<(), StoreError> {
        let rules = buckets::digest(&project.buckets);
        if run.calls.is_none() || run.detail.buckets.as_ref().is_some_and(|cache| cache.rules == rules) {
            return Ok(());
        }
        let mut times = buckets::BucketTimes::new(&project.buckets);
        let mut calls = self.walk::<RunToolCall>(calls_of(run.project, run.id));
        while let Some(row) = calls.try_next().await? {
            times.add(&row.record.call);
        }
        run.detail.buckets = Some(BucketCache { rules, ms: times.finish() });
        Ok(())
    }
}

pub(crate) fn calls_of(project: ProjectId, run: RunId) -> Scan {
    Scan::new(Table::TOOL_CALLS.key(), [project.into(), run.into()])
}
