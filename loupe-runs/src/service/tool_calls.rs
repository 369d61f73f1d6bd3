//! Taking tool calls, and the bucket times that come of them.

use std::collections::{BTreeMap, HashSet};

use futures_util::TryStreamExt;

use super::Runs;
use crate::{
    Error, Project, Result,
    engine::{buckets, tool_calls},
    record::{BucketCache, Run, RunToolCall, Timing, ToolCall},
    report::ToolCallBatch,
    store::{Key, Scan, StoreError, Table},
    value::{CallSeq, Count, ProjectId, RunId, RunKey},
};

impl Runs {
    /// Stores each call whose `seq` the run does not hold yet, and returns how many those were. The run may be of any
    /// bridge, and in any state. Over 4 MiB of full text takes several commits, so after a failure some calls may be
    /// stored, and a repeat adds the others.
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::random(), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let batch = ToolCallBatch::new(vec![ToolCall::new(1.try_into()?, "Bash".parse()?, now)]);
    /// assert_eq!(runs.report_tool_calls(&project, key, batch.clone()).await?, 1);
    /// assert_eq!(runs.report_tool_calls(&project, key, batch).await?, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::RunNotFound`], also where two runs of the project share `key`; [`Error::ProjectDeleted`]; or the store
    /// failed.
    pub async fn report_tool_calls(&self, project: &Project, key: RunKey, batch: ToolCallBatch) -> Result<usize> {
        self.ensure_not_deleted(project).await?;
        let (mut calls, mut stored) = (tool_calls::admit(batch.calls, project), 0);
        loop {
            let step: Vec<_> = calls.drain(..tool_calls::in_one_commit(&calls)).collect();
            stored += self.store_calls(project, key, &step, batch.timing.filter(|_| calls.is_empty())).await?;
            if calls.is_empty() {
                return Ok(stored);
            }
        }
    }

    async fn store_calls(
        &self,
        project: &Project,
        key: RunKey,
        calls: &[ToolCall],
        timing: Option<Timing>,
    ) -> Result<usize> {
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let found = self.only_run_with_key(project.id, key).await?;
            let mut run =
                tx.adopt(found.filter(|found| tool_calls::takes_more(&found.record)).ok_or(Error::RunNotFound)?);
            // The run's guard covers its calls: each new one changes the run's tally.
            let held = self.held_seqs(&run, calls).await?;
            self.fill_tool_tallies(&mut run).await?;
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

    /// Gives its tallies to a run whose calls format 1 stored, and returns whether it was one.
    pub(super) async fn fill_tool_tallies(&self, run: &mut Run) -> Result<bool, StoreError> {
        let lacks_them = run.calls.is_some() && run.tools.is_empty();
        if lacks_them {
            let mut calls = self.walk_sound::<RunToolCall>(calls_of(run.project, run.id));
            while let Some(row) = calls.try_next().await? {
                tool_calls::count_by_tool(&mut run.tools, &row.record.call);
            }
        }
        Ok(lacks_them)
    }

    /// A run's time in each bucket under the project's present rules.
    ///
    /// They take all of its calls to compute, so that happens when they are read, and not for each batch.
    pub(super) async fn bucket_times(
        &self,
        project: &Project,
        run: &Run,
    ) -> Result<BTreeMap<String, Count>, StoreError> {
        let mut run = run.clone();
        self.fill_bucket_times(project, &mut run).await?;
        Ok(run.buckets.map(|cache| cache.ms).unwrap_or_default())
    }

    pub(super) async fn fill_bucket_times(&self, project: &Project, run: &mut Run) -> Result<(), StoreError> {
        let rules = buckets::digest(&project.buckets);
        if run.calls.is_none() || run.buckets.as_ref().is_some_and(|cache| cache.rules == rules) {
            return Ok(());
        }
        let mut times = buckets::BucketTimes::new(&project.buckets);
        let mut calls = self.walk::<RunToolCall>(calls_of(run.project, run.id));
        while let Some(row) = calls.try_next().await? {
            times.add(&row.record.call);
        }
        run.buckets = Some(BucketCache { rules, ms: times.finish() });
        Ok(())
    }
}

pub(super) fn calls_of(project: ProjectId, run: RunId) -> Scan {
    Scan::new(Table::TOOL_CALLS.key(), [project.into(), run.into()])
}
