//! Taking state reports.
//!
//! A run is *live* until the retention sweep deletes its detail. It is then *swept*: only its facts and its key are
//! left.

use super::Reports;
use crate::{
    Error, Project, Result,
    answer::Receipt,
    engine::transition,
    record::{Facts, Identity, Run, SweptKey},
    report::{ImportedRun, OneTimeReport, StateReport},
    service::{
        Runs,
        tx::{Abort, Found, Tx},
    },
    store::{Key, StoreError},
    value::{Labels, RunId, RunKey, State},
};

impl Runs {
    /// Takes the report that the run which its bridge calls `key` reached a state.
    ///
    /// **A run is its bridge and its key.** A report that is sent again must have both as they were, or it makes a
    /// second run, whose cost counts again. [`BridgeId::named`](crate::value::BridgeId::named) gives an id that stays.
    ///
    /// Reports may come in any order and any number of times: the first creates the run, and a run only moves forward.
    /// A run that the sweep has taken is remembered, so its report is a repeat however late it comes. See the
    /// [crate's example](crate).
    ///
    /// # Errors
    /// [`Error::RunNotFound`] for the run of another [person](crate::Person),
    /// [`CommandRunHasNoUsage`](crate::Refusal::CommandRunHasNoUsage), [`Error::ProjectDeleted`], or the store failed.
    pub async fn report_state(&self, project: &Project, key: RunKey, report: &StateReport) -> Result<Receipt> {
        let identity = Identity::new(project.id, key, report.bridge);
        let attempt = || async {
            let mut tx = self.begin_report(project)?;
            tx.fetch(&likely_reads(project, identity, report)).await?;
            tx.take_report(project, identity, report).await
        };
        // A store that can guess the run's record saves the first read. Where that fails, the attempt reads first.
        let result = match self.report_on_a_guess(project, identity, report).await {
            Some(result) => result,
            None => self.retry(attempt).await,
        };
        count_report(&result);
        result
    }
}

impl Reports<'_> {
    /// Takes the single report of an old bridge. A repeat changes nothing.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn one_time(self, project: &Project, report: &OneTimeReport) -> Result<Receipt> {
        let OneTimeReport { key, running, outcome } = report;
        let attempt = || async {
            let mut tx = self.runs.begin_report(project)?;
            match tx.find(Identity::new(project.id, *key, outcome.bridge)).await? {
                Found::Live(run) => {
                    project.check_callers_run(&run)?;
                    Ok(Receipt::repeat(run.id))
                }
                Found::Swept(id) => Ok(Receipt::repeat(id)),
                Found::Nothing => {
                    // The one report stands for two: that of the start, if the run had one, and that of the outcome.
                    let mut run = transition::create(project, *key, running.as_ref().unwrap_or(outcome), tx.now);
                    transition::apply(&mut run, outcome, tx.now);
                    let receipt = Receipt { id: run.id, is_new: true };
                    tx.put_reported(project, run).await?;
                    tx.commit(receipt).await
                }
            }
        };
        let result = self.runs.retry(attempt).await;
        count_report(&result);
        result
    }

    /// Whether `report` closes a wrapper's run, or says that the run is stopping. A host lets such a report pass its
    /// rate limit, since a wrapper does not stay to send it again. A wrapper's run is recognised by its progress, or by
    /// the capability `per-run` of its bridge.
    ///
    /// # Errors
    /// The store failed.
    pub async fn ends_wrapped_run(self, project: &Project, key: RunKey, report: &StateReport) -> Result<bool> {
        if report.state.rank() < State::Stopping.rank() {
            return Ok(false);
        }
        let mut tx = self.runs.begin();
        let identity = Identity::new(project.id, key, report.bridge);
        let Some(run) = tx.own_run(project, identity).await? else { return Ok(false) };
        if run.state.is_final() || run.state == report.state {
            return Ok(false);
        }

        if let Some(bridge) = tx.bridge_of(&run, project.owner).await?
            && bridge.has_capability("per-run")
        {
            return Ok(true);
        }
        Ok(tx.progress_of(&run).await?.is_some())
    }
}

impl Tx<'_> {
    /// Applies a state report and commits. Its [likely reads](likely_reads) are fetched or guessed already.
    pub(super) async fn take_report(
        mut self,
        project: &Project,
        identity: Identity,
        report: &StateReport,
    ) -> Result<Receipt, Abort> {
        let (run, is_new) = match self.find_prefetched(identity).await? {
            Found::Live(mut run) => {
                let is_new = self.apply_to_live(project, &mut run, report).await?;
                (*run, is_new)
            }
            Found::Swept(id) => {
                self.apply_to_swept(project, id, report).await?;
                return self.commit(Receipt::repeat(id)).await;
            }
            Found::Nothing => {
                if let Some(id) = self.run_that_covers(identity, report).await? {
                    return self.commit(Receipt::repeat(id)).await;
                }
                (self.create_run(project, identity.key, report).await?, true)
            }
        };
        let receipt = Receipt { id: run.id, is_new };
        self.put_reported(project, run).await?;
        self.commit(receipt).await
    }

    /// Writes a run that the caller has reported, with the labels that their token stamps and, once it has ended, with
    /// what is measured of it.
    pub(super) async fn put_reported(&mut self, project: &Project, mut run: Run) -> Result<(), StoreError> {
        project.stamp_labels(&mut run.labels);
        let runs = self.runs;
        runs.measure_once(self, &mut run).await?;
        self.put(run);
        Ok(())
    }

    /// Applies a report to a run that is not swept. Returns whether the report is new, and no repeat.
    async fn apply_to_live(&mut self, project: &Project, run: &mut Run, report: &StateReport) -> Result<bool> {
        project.check_callers_run(run)?;
        transition::check_usage_fits(run, report)?;
        // An earlier format did not store who reported the run, and this report settles that.
        if run.reporter.is_guess {
            run.reporter = project.reporter();
        }
        run.follow_owner(project);
        if report.state.is_closed() {
            self.end_progress(run).await?;
        }
        Ok(transition::apply(run, report, self.now))
    }

    /// Applies a report to the facts that the sweep has left of a run.
    async fn apply_to_swept(&mut self, project: &Project, id: RunId, report: &StateReport) -> Result<()> {
        let Some(mut facts) = self.get::<Facts>(Key::facts(id)).await? else { return Ok(()) };
        project.check_callers_run(&facts)?;
        transition::check_usage_fits(&facts, report)?;
        transition::apply_to_swept(&mut facts, report, self.now);
        self.put(facts);
        Ok(())
    }

    /// For the report of an importer that follows an agent's files: the wrapper's run that has recorded the same
    /// prompt, if one has.
    async fn run_that_covers(&mut self, identity: Identity, report: &StateReport) -> Result<Option<RunId>, StoreError> {
        if report.bridge != ImportedRun::BRIDGE {
            return Ok(None);
        }
        let key = Key::swept_key(Identity::covered(identity.project, identity.key));
        Ok(self.get::<SweptKey>(key).await?.map(|cover| cover.run))
    }

    /// The run that a first report creates. It is linked to the run that it continues, if the caller has that run.
    async fn create_run(&mut self, project: &Project, key: RunKey, report: &StateReport) -> Result<Run, StoreError> {
        let mut run = transition::create(project, key, report, self.now);
        if let Some(parent_key) = report.continues
            && let Some(mut parent) =
                self.own_run(project, Identity::new(project.id, parent_key, report.bridge)).await?
        {
            run.detail.continues = Some(parent.id);
            parent.detail.dependents += 1.into();
            self.put(parent);
        }
        Ok(run)
    }
}

/// The keys of the records that a report is likely to need, so that one read can fetch them all. The first is its
/// run's.
pub(super) fn likely_reads(project: &Project, run: Identity, report: &StateReport) -> Vec<Key> {
    let mut keys = vec![Key::run(run), Key::swept_key(run)];
    if report.started_at.is_some()
        && let Some(job) = report.labels.get(Labels::JOB)
    {
        keys.push(Key::job(project.id, job));
    }
    if report.state.is_closed() {
        keys.extend([Key::progress(run), Key::bridge(&project.person(), report.bridge)]);
        if let Some(session) = report.harness.session_id(report.session) {
            keys.push(Key::session_log(project.id, session));
        }
    }
    keys
}

/// Counts a report in the metrics, by what became of it.
pub(super) fn count_report(result: &Result<Receipt>) {
    let label = match result {
        Ok(Receipt { is_new: true, .. }) => "new",
        Ok(_) => "repeat",
        Err(Error::Store(_)) => "unavailable",
        Err(_) => "refused",
    };
    metrics::counter!("loupe_runs_reports_total", "result" => label).increment(1);
}
