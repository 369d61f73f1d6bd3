//! Taking the usage of a whole session, which a bridge reads from its transcript.

use super::Reports;
use crate::{Error, Project, Result, answer::UsageReceipt, engine::usage, report::SessionUsage, value::SessionId};

impl Reports<'_> {
    /// Gives each process of a session its usage, all in one commit. Reported counts are never replaced.
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let spent = ModelUsage::new(TokenCounts::new(1200, 340), Some(MicroUsd::from_dollars(0.25)?));
    /// let usage = Usage::new(UsageSource::Reported).with_model("claude-opus-5-5", spent)?;
    /// runs.reports().session_usage(&project, session, &SessionUsage::of_workers(vec![usage])).await?;
    /// assert_eq!(runs.run(&project, key).await?.metrics().cost, Some(MicroUsd::new(250_000)));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::ProcessCountMismatch`], [`Error::AmbiguousStartOrder`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn session_usage(
        self,
        project: &Project,
        session: SessionId,
        report: &SessionUsage,
    ) -> Result<UsageReceipt> {
        self.runs.ensure_not_deleted(project).await?;
        let attempt = || async {
            let mut tx = self.runs.begin_report(project)?;
            let mut stored = self.runs.runs_of_session(project.id, session).await?;
            let has_runs = !stored.is_empty();
            stored.retain(|run| project.is_callers_run(&run.record));
            // The session is another person's. One with no runs at all fails below, as a mismatch of the count.
            if has_runs && stored.is_empty() {
                return Err(Error::RunNotFound.into());
            }

            let own_runs = stored.into_iter().map(|run| tx.adopt(run)).collect();
            let processes = usage::processes(own_runs, report)?;
            let mut receipt = UsageReceipt { runs: processes.len(), updated: 0 };
            for (mut run, usage) in processes.into_iter().zip(&report.processes) {
                if run.offer_usage(usage) {
                    receipt.updated += 1;
                }
                tx.put(run);
            }
            tx.commit(receipt).await
        };
        self.runs.retry(attempt).await
    }
}
