//! Taking runs that ended before anyone reported them.

use std::collections::HashSet;

use super::{Reports, state::Found};
use crate::service::tx::{Abort, Tx};
use crate::{
    Error, Project, Result,
    answer::Imported,
    engine::import,
    record::{Facts, Identity, Run, SweptKey},
    report::{CoverReport, ImportBatch, ImportedRun, OwnRun, Violations},
    store::{Key, Store, StoreError},
    value::{RunId, RunKey},
};

/// How many runs one commit takes, so that live reports get their turn in between.
const STEP: usize = 64;
/// A commit takes no further run once it has so many tool calls, each of which is a record.
const CALLS_IN_A_STEP: usize = 2000;

impl Reports<'_> {
    /// Takes closed runs, and says for each what became of it, in their order.
    ///
    /// A key names one run of the project for good, whoever sends it and also after the sweep. The best
    /// [import](crate::report::Completeness::replaces) of it holds. A run that ended over an hour ago raises no event or
    /// alert, and needs no attention. A [person](crate::Person) changes only their own runs.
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
    /// [`Error::ProjectDeleted`], or the store failed. Some of the runs may be stored by then.
    pub async fn import(self, project: &Project, batch: &ImportBatch) -> Result<Vec<Imported>> {
        project.check_report()?;
        self.runs.ensure_not_deleted(project).await?;
        let (mut answers, mut rest) = (Vec::new(), batch.runs.as_slice());
        while !rest.is_empty() {
            let step;
            (step, rest) = rest.split_at(in_one_commit(rest));
            answers.extend(self.runs.retry(|| self.import_step(project, step)).await?);
        }
        self.withdraw(project, batch).await?;
        if let Some(OwnRun { bridge, key }) = batch.supersedes {
            let own = Identity::new(project.id, key, bridge);
            self.runs.retry(|| self.withdraw_if(project, own, |facts| import::may_supersede(facts, project))).await?;
        }
        Ok(answers)
    }

    /// Most keys name nothing, so they are looked up together first.
    async fn withdraw(self, project: &Project, batch: &ImportBatch) -> Result<()> {
        let identities: Vec<_> = batch.withdrawn.iter().map(|&key| identities(project, key).0).collect();
        let keys: Vec<_> = identities.iter().flat_map(|&own| [Key::run(own), Key::swept_key(own)]).collect();
        if keys.is_empty() {
            return Ok(());
        }
        let found = self.runs.store.get(&keys).await?;
        for (&own, found) in identities.iter().zip(found.chunks(2)) {
            if found.iter().any(Option::is_some) {
                let may_withdraw = |facts: &Facts| import::may_withdraw(facts, project, batch.reader);
                self.runs.retry(|| self.withdraw_if(project, own, may_withdraw)).await?;
            }
        }
        Ok(())
    }

    async fn withdraw_if(self, project: &Project, own: Identity, may: impl Fn(&Facts) -> bool) -> Result<(), Abort> {
        let mut tx = self.runs.begin_report(project)?;
        tx.withdraw_if(own, may).await?;
        tx.commit(()).await
    }

    async fn import_step(
        self,
        project: &Project,
        runs: &[Result<ImportedRun, Violations>],
    ) -> Result<Vec<Imported>, Abort> {
        let (mut tx, mut answers) = (self.runs.begin_report(project)?, Vec::new());
        tx.fetch_imports(project, runs.iter().flatten().map(ImportedRun::key)).await?;
        for run in runs {
            answers.push(match run {
                Ok(run) => tx.import(project, run).await?,
                Err(violations) => Imported::Refused { violations: violations.clone() },
            });
        }
        tx.commit(answers).await
    }

    /// Notes that the run which its bridge calls `key` has recorded the work of some imports. They are then not taken,
    /// and one that came first gives up its usage. One that a follower has only opened is taken back. In the sessions
    /// that the report names, [telemetry](Self::telemetry) of the run's time gives way to it too.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn covers(self, project: &Project, key: RunKey, report: &CoverReport) -> Result<()> {
        project.check_report()?;
        self.runs.ensure_not_deleted(project).await?;
        let note_sessions = || async {
            let mut tx = self.runs.begin_report(project)?;
            let mut run = match tx.find(Identity::new(project.id, key, report.bridge)).await? {
                Found::Live(run) if project.is_callers(&run) => *run,
                Found::Swept(id) => return Ok(id),
                Found::Live(_) | Found::Nothing => return Err(Error::RunNotFound.into()),
            };
            for session in &report.sessions {
                run.add_session(session.to_session_id());
            }
            let id = run.id;
            tx.put(run);
            tx.commit(id).await
        };
        let run = self.runs.retry(note_sessions).await?;
        let keys: Vec<_> = report.keys.iter().copied().collect::<HashSet<_>>().into_iter().collect();
        for keys in keys.chunks(STEP) {
            self.runs
                .retry(|| async {
                    let mut tx = self.runs.begin_report(project)?;
                    tx.fetch_imports(project, keys.iter().copied()).await?;
                    for &key in keys {
                        tx.cover(project, key, run).await?;
                    }
                    tx.commit(()).await
                })
                .await?;
        }
        Ok(())
    }
}

/// How many of `runs` the next commit takes. A transaction does not read its own writes, so a key that comes again
/// begins the next.
fn in_one_commit(runs: &[Result<ImportedRun, Violations>]) -> usize {
    let mut keys = HashSet::new();
    let mut calls = 0;
    for (taken, run) in runs.iter().enumerate() {
        if taken == STEP || calls >= CALLS_IN_A_STEP {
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

fn identities(project: &Project, key: RunKey) -> (Identity, Identity) {
    (Identity::new(project.id, key, ImportedRun::BRIDGE), Identity::covered(project.id, key))
}

impl Tx<'_> {
    async fn fetch_imports(&mut self, project: &Project, keys: impl Iterator<Item = RunKey>) -> Result<(), StoreError> {
        let of = |(own, covered)| [Key::run(own), Key::swept_key(own), Key::swept_key(covered)];
        self.fetch(&keys.map(|key| identities(project, key)).flat_map(of).collect::<Vec<_>>()).await
    }

    async fn import(&mut self, project: &Project, imported: &ImportedRun) -> Result<Imported, StoreError> {
        let (own, covered) = identities(project, imported.key);
        if let Some(cover) = self.get::<SweptKey>(Key::swept_key(covered)).await? {
            return Ok(Imported::Covered { id: cover.run });
        }
        let answer = |is_revised, id| if is_revised { Imported::Revised { id } } else { Imported::Known { id } };
        Ok(match self.known(own).await? {
            Found::Nothing => {
                let mut run = import::create(project, imported, self.now);
                self.import_details(project, &mut run, imported).await?;
                Imported::Created { id: self.put_unless_history(run) }
            }
            Found::Live(run) if !project.is_callers(&run) => Imported::Known { id: run.id },
            Found::Live(mut run) => {
                let before = run.clone();
                let mut has_other_requests = false;
                if import::knows_more(imported, &run) {
                    self.end_progress(&mut run).await?;
                    import::revise(&mut run, imported, self.now);
                    has_other_requests = self.import_details(project, &mut run, imported).await?;
                } else if run.detail.title.is_none() {
                    run.detail.title.clone_from(&imported.report.title);
                }
                answer(has_other_requests || run != before, self.put_unless_history(*run))
            }
            Found::Swept(id) => {
                let Some(mut facts) = self.get::<Facts>(Key::facts(id)).await? else {
                    return Ok(Imported::Known { id });
                };
                let before = facts.clone();
                if project.is_callers(&facts) && import::knows_more(imported, &facts) {
                    import::revise_facts(&mut facts, imported, self.now);
                    if facts.has_agent() && !imported.requests.is_empty() {
                        self.recount_requests(&mut facts, &imported.requests);
                    }
                }
                let is_revised = facts != before;
                self.put(facts);
                answer(is_revised, id)
            }
        })
    }

    /// Takes the tool calls and the requests of an import that has any. Returns whether a request has changed.
    async fn import_details(
        &mut self,
        project: &Project,
        run: &mut Run,
        imported: &ImportedRun,
    ) -> Result<bool, StoreError> {
        run.timing = imported.timing.unwrap_or(run.timing);
        if !imported.tool_calls.is_empty() {
            self.replace_tool_calls(project, run, &imported.tool_calls).await?;
        }
        if imported.requests.is_empty() || !run.has_agent() {
            return Ok(false);
        }
        run.add_sessions_of(&imported.requests);
        self.replace_requests(run, &imported.requests).await
    }

    /// Writes a run. One that ended over an hour ago raises no event.
    pub(super) fn put_unless_history(&mut self, run: Run) -> RunId {
        let id = run.id;
        if import::is_history(&run, self.now) {
            self.put_quietly(run);
        } else {
            self.put(run);
        }
        id
    }

    /// Takes back a run that was none, swept or not, if it `may`.
    pub(super) async fn withdraw_if(&mut self, run: Identity, may: impl Fn(&Facts) -> bool) -> Result<(), Abort> {
        match self.known(run).await? {
            Found::Live(run) if may(&run) => self.withdraw(&run).await?,
            Found::Swept(id) => {
                let facts = self.get::<Facts>(Key::facts(id)).await?;
                if let Some(mut facts) = facts.filter(may) {
                    import::withdraw(&mut facts);
                    self.put(facts);
                }
            }
            Found::Live(_) | Found::Nothing => {}
        }
        Ok(())
    }

    async fn withdraw(&mut self, run: &Run) -> Result<(), Abort> {
        let runs = self.runs;
        let found = runs.run_by_id(run.project, run.id).await?.ok_or(Abort::Conflict)?;
        let (mut facts, sequence) = runs.take_away(self, found).await?;
        import::withdraw(&mut facts);
        self.restore(facts, sequence);
        Ok(())
    }

    async fn cover(&mut self, project: &Project, key: RunKey, by: RunId) -> Result<(), Abort> {
        let (own, covered) = identities(project, key);
        if self.get::<SweptKey>(Key::swept_key(covered)).await?.is_some() {
            return Ok(());
        }
        match self.known(own).await? {
            Found::Nothing => {}
            Found::Live(run) if !project.is_callers(&run) => return Ok(()),
            Found::Live(run) if !run.state.is_final() => self.withdraw(&run).await?,
            Found::Live(mut run) => {
                self.delete_requests(&run);
                import::count_elsewhere(&mut run);
                run.detail.is_dismissed = true;
                self.put(*run);
            }
            Found::Swept(id) => {
                if let Some(mut facts) = self.get::<Facts>(Key::facts(id)).await? {
                    if !project.is_callers(&facts) {
                        return Ok(());
                    }
                    import::count_elsewhere(&mut facts);
                    self.put(facts);
                }
            }
        }
        self.put(SweptKey { of: covered, run: by });
        Ok(())
    }
}
