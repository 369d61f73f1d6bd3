//! Taking runs that ended before anyone reported them.

use std::collections::HashSet;

use super::Reports;
use crate::{
    Project, Result,
    answer::Imported,
    engine::import,
    record::{Facts, Identity, Run, SweptKey},
    report::{ImportBatch, ImportedRun, OwnRun, Violations},
    service::tx::{Abort, Found, Tx},
    store::{Key, Store, StoreError},
    value::{RunId, RunKey},
};

/// How many runs one commit takes, so that live reports get their turn in between.
pub(super) const RUNS_PER_COMMIT: usize = 64;
/// A commit takes no further run once it has this many tool calls, each of which is a record.
const CALLS_PER_COMMIT: usize = 2000;

/// A run of a batch, or the rules that it breaks.
type ParsedRun = Result<ImportedRun, Violations>;

impl Reports<'_> {
    /// Takes closed runs, and says for each what became of it, in their order.
    ///
    /// A key names one run of the project for good, whoever sends it and also after the sweep. The best
    /// [import](crate::report::Completeness::replaces) of it holds. A run that ended over an hour ago raises no event
    /// or alert, and needs no attention. A [person](crate::Person) changes only their own runs.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, answer::Imported, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let session = Subject::new("session".parse()?, SubjectId::random(), None)?;
    /// let report = StateReport::builder(ImportedRun::BRIDGE, session, State::Stopped, "2026-03-01T09:00:00Z".parse()?);
    /// let batch = ImportBatch::new([ImportedRun::new(RunKey::random(), report.build()?)?]);
    /// assert!(matches!(runs.reports().import(&project, &batch).await?[..], [Imported::Created { .. }]));
    /// assert!(matches!(runs.reports().import(&project, &batch).await?[..], [Imported::Known { .. }]));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed. Some of the runs may be stored by then.
    pub async fn import(self, project: &Project, batch: &ImportBatch) -> Result<Vec<Imported>> {
        project.check_report()?;
        self.runs.ensure_not_deleted(project).await?;

        let mut answers = Vec::new();
        let mut remaining = batch.runs.as_slice();
        while !remaining.is_empty() {
            let (runs, later) = remaining.split_at(runs_in_next_commit(remaining));
            answers.extend(self.runs.retry(|| self.import_in_one_commit(project, runs)).await?);
            remaining = later;
        }

        self.withdraw_listed(project, batch).await?;
        if let Some(OwnRun { bridge, key }) = batch.supersedes {
            let superseded = Identity::new(project.id, key, bridge);
            self.withdraw_if(project, superseded, |facts| import::may_supersede(facts, project)).await?;
        }
        Ok(answers)
    }

    async fn import_in_one_commit(self, project: &Project, runs: &[ParsedRun]) -> Result<Vec<Imported>, Abort> {
        let mut tx = self.runs.begin_report(project)?;
        tx.fetch_imports(project, runs.iter().flatten().map(ImportedRun::key)).await?;

        let mut answers = Vec::new();
        for run in runs {
            answers.push(match run {
                Ok(run) => tx.import(project, run).await?,
                Err(violations) => Imported::Refused { violations: violations.clone() },
            });
        }
        tx.commit(answers).await
    }

    /// Withdraws the imports that the batch says were no runs. Most of those keys name nothing, so one read looks them
    /// all up first.
    async fn withdraw_listed(self, project: &Project, batch: &ImportBatch) -> Result<()> {
        if batch.withdrawn.is_empty() {
            return Ok(());
        }
        let identities: Vec<_> = batch.withdrawn.iter().map(|&key| identity_of_import(project, key)).collect();
        let keys: Vec<_> = identities.iter().flat_map(|&run| [Key::run(run), Key::swept_key(run)]).collect();
        let found = self.runs.store.get(&keys).await?;

        for (&identity, live_or_swept) in identities.iter().zip(found.chunks(2)) {
            if live_or_swept.iter().any(Option::is_some) {
                self.withdraw_if(project, identity, |facts| import::may_withdraw(facts, project, batch.reader)).await?;
            }
        }
        Ok(())
    }

    /// Withdraws a run in a commit of its own, if `is_allowed` says so of its facts.
    async fn withdraw_if(self, project: &Project, run: Identity, is_allowed: impl Fn(&Facts) -> bool) -> Result<()> {
        let attempt = || async {
            let mut tx = self.runs.begin_report(project)?;
            tx.withdraw_if(run, &is_allowed).await?;
            tx.commit(()).await
        };
        self.runs.retry(attempt).await
    }
}

impl Tx<'_> {
    /// Fetches, in one read, what the store has under the keys of some imports.
    pub(super) async fn fetch_imports(
        &mut self,
        project: &Project,
        imports: impl Iterator<Item = RunKey>,
    ) -> Result<(), StoreError> {
        let mut keys = Vec::new();
        for key in imports {
            let identity = identity_of_import(project, key);
            keys.extend([Key::run(identity), Key::swept_key(identity), cover_key(project, key)]);
        }
        self.fetch(&keys).await
    }

    /// Writes a run. It raises events and alerts only if the run has ended within the last hour.
    pub(super) fn put_quietly_if_old(&mut self, run: Run) {
        if import::is_old_news(&run, self.now) {
            self.put_quietly(run);
        } else {
            self.put(run);
        }
    }

    async fn import(&mut self, project: &Project, imported: &ImportedRun) -> Result<Imported, StoreError> {
        if let Some(cover) = self.get::<SweptKey>(cover_key(project, imported.key)).await? {
            return Ok(Imported::Covered { id: cover.run });
        }
        match self.find_prefetched(identity_of_import(project, imported.key)).await? {
            Found::Nothing => {
                let mut run = import::create(project, imported, self.now);
                self.import_details(project, &mut run, imported).await?;
                let id = run.id;
                self.put_quietly_if_old(run);
                Ok(Imported::Created { id })
            }
            Found::Live(run) => self.revise_live(project, *run, imported).await,
            Found::Swept(id) => self.revise_swept(project, id, imported).await,
        }
    }

    /// Updates a run with what an import of it adds or corrects.
    async fn revise_live(
        &mut self,
        project: &Project,
        mut run: Run,
        imported: &ImportedRun,
    ) -> Result<Imported, StoreError> {
        let id = run.id;
        if !project.is_callers_run(&run) {
            return Ok(Imported::Known { id });
        }

        let before = run.clone();
        let mut have_details_changed = false;
        if import::knows_more(imported, &run) {
            self.end_progress(&mut run).await?;
            import::revise(&mut run, imported, self.now);
            have_details_changed = self.import_details(project, &mut run, imported).await?;
        } else if run.detail.title.is_none() {
            run.detail.title.clone_from(&imported.report.title);
        }

        if run != before {
            self.put_quietly_if_old(run);
        } else if have_details_changed {
            self.renew_version(run);
        } else {
            return Ok(Imported::Known { id });
        }
        Ok(Imported::Revised { id })
    }

    /// Updates the facts of a swept run with what an import of it adds or corrects.
    async fn revise_swept(
        &mut self,
        project: &Project,
        id: RunId,
        imported: &ImportedRun,
    ) -> Result<Imported, StoreError> {
        let Some(mut facts) = self.get::<Facts>(Key::facts(id)).await? else { return Ok(Imported::Known { id }) };
        if !project.is_callers_run(&facts) || !import::knows_more(imported, &facts) {
            return Ok(Imported::Known { id });
        }

        let before = facts.clone();
        import::revise_facts(&mut facts, imported, self.now);
        if facts.has_agent() && !imported.requests.is_empty() {
            self.recount_requests(&mut facts, &imported.requests);
        }
        if facts == before {
            return Ok(Imported::Known { id });
        }
        // A commit derives claims only from runs that are not swept.
        if let Some(claim) = facts.claim_on_own_session(imported.key) {
            self.add_claim(project.id, claim);
        }
        self.put(facts);
        Ok(Imported::Revised { id })
    }

    /// Takes the tool calls and the requests of an import that has any. Returns whether one of them has changed.
    async fn import_details(
        &mut self,
        project: &Project,
        run: &mut Run,
        imported: &ImportedRun,
    ) -> Result<bool, StoreError> {
        if let Some(timing) = imported.timing {
            run.timing = timing;
        }
        let mut has_changed = false;
        if !imported.tool_calls.is_empty() {
            has_changed |= self.replace_tool_calls(project, run, &imported.tool_calls).await?;
        }
        if !imported.requests.is_empty() && run.has_agent() {
            run.add_sessions_of(&imported.requests);
            has_changed |= self.replace_requests(run, &imported.requests).await?;
        }
        Ok(has_changed)
    }
}

pub(super) fn identity_of_import(project: &Project, key: RunKey) -> Identity {
    Identity::new(project.id, key, ImportedRun::BRIDGE)
}

/// The key of the record which says that another run [covers](Reports::covers) the import `key`.
pub(super) fn cover_key(project: &Project, key: RunKey) -> Key {
    Key::swept_key(Identity::covered(project.id, key))
}

/// How many of `runs` the next commit takes. A transaction does not read its own writes, so a key that comes a second
/// time begins another commit.
fn runs_in_next_commit(runs: &[ParsedRun]) -> usize {
    let mut keys = HashSet::new();
    let mut calls = 0;
    for (taken, run) in runs.iter().enumerate() {
        if taken == RUNS_PER_COMMIT || calls >= CALLS_PER_COMMIT {
            return taken;
        }
        if let Ok(run) = run {
            if !keys.insert(run.key) {
                return taken;
            }
            calls += run.tool_calls.len();
        }
    }
    runs.len()
}
