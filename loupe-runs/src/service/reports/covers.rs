//! Keeping a prompt that a wrapper has recorded from being imported too.
//!
//! The wrapper's run *covers* the import of that prompt. A *follower* is an importer that reports runs while they are
//! under way. A *swept* run is one of which the retention sweep has left only the facts.

use std::collections::HashSet;

use super::{
    Reports,
    import::{RUNS_PER_COMMIT, cover_key, identity_of_import},
};
use crate::{
    Error, Project, Result,
    engine::import,
    record::{Facts, Identity, SweptKey},
    report::CoverReport,
    service::tx::{Abort, Found, Tx},
    store::Key,
    value::{RunId, RunKey},
};

impl Reports<'_> {
    /// Notes that the run which its bridge calls `key` has recorded the work of some imports.
    ///
    /// Those imports are not taken from then on. One that came first gives up its usage, and one that a follower has
    /// only opened is withdrawn. In the sessions that the report names, [telemetry](Self::telemetry) of the run's time
    /// gives way to the run too.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn covers(self, project: &Project, key: RunKey, report: &CoverReport) -> Result<()> {
        project.check_report()?;
        self.runs.ensure_not_deleted(project).await?;
        let run = self.runs.retry(|| self.add_sessions(project, key, report)).await?;

        let distinct: HashSet<_> = report.keys.iter().copied().collect();
        for imports in Vec::from_iter(distinct).chunks(RUNS_PER_COMMIT) {
            self.runs.retry(|| self.cover_in_one_commit(project, imports, run)).await?;
        }
        Ok(())
    }

    /// Adds the report's sessions to those that the run has recorded, and returns the run's id.
    async fn add_sessions(self, project: &Project, key: RunKey, report: &CoverReport) -> Result<RunId, Abort> {
        let mut tx = self.runs.begin_report(project)?;
        let mut run = match tx.find(Identity::new(project.id, key, report.bridge)).await? {
            Found::Live(run) if project.is_callers_run(&run) => *run,
            Found::Swept(id) => return Ok(id),
            Found::Live(_) | Found::Nothing => return Err(Error::RunNotFound.into()),
        };
        for session in &report.sessions {
            run.add_session(session.to_session_id());
        }
        let id = run.id;
        tx.put(run);
        tx.commit(id).await
    }

    async fn cover_in_one_commit(self, project: &Project, imports: &[RunKey], by: RunId) -> Result<(), Abort> {
        let mut tx = self.runs.begin_report(project)?;
        tx.fetch_imports(project, imports.iter().copied()).await?;
        for &key in imports {
            tx.cover(project, key, by).await?;
        }
        tx.commit(()).await
    }
}

impl Tx<'_> {
    /// Marks the import `key` as covered `by` a run, unless it is covered already or is another person's.
    async fn cover(&mut self, project: &Project, key: RunKey, by: RunId) -> Result<(), Abort> {
        if self.get::<SweptKey>(cover_key(project, key)).await?.is_some() {
            return Ok(());
        }
        match self.find_prefetched(identity_of_import(project, key)).await? {
            Found::Nothing => {}
            Found::Live(run) if !project.is_callers_run(&run) => return Ok(()),
            Found::Live(run) if !run.state.is_final() => self.withdraw(&run).await?,
            Found::Live(mut run) => {
                // The import came first. It stays as a run, but its cost now counts in the run that covers it.
                self.delete_requests(&run);
                import::clear_spend(&mut run);
                run.detail.is_dismissed = true;
                self.put(*run);
            }
            Found::Swept(id) => {
                if let Some(mut facts) = self.get::<Facts>(Key::facts(id)).await? {
                    if !project.is_callers_run(&facts) {
                        return Ok(());
                    }
                    import::clear_spend(&mut facts);
                    self.put(facts);
                }
            }
        }
        // This record is the mark. A later import of `key` finds it, and is not taken.
        self.put(SweptKey { of: Identity::covered(project.id, key), run: by });
        Ok(())
    }
}
