//! Taking state reports and the usage of sessions.

use super::Reports;
use crate::service::{
    Runs,
    tx::{Abort, Tx},
};
use crate::{
    Error, Project, Result,
    answer::{Receipt, UsageReceipt},
    engine::{transition, usage},
    record::{Facts, Identity, Run, SweptKey},
    report::{ImportedRun, OneTimeReport, SessionUsage, StateReport},
    store::{Key, StoreError},
    value::{Labels, RunId, RunKey, SessionId, State},
};

impl Reports<'_> {
    /// Takes the single report of an old bridge. A repeat changes nothing.
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn one_time(self, project: &Project, report: &OneTimeReport) -> Result<Receipt> {
        let OneTimeReport { key, running, outcome } = report;
        let receipt = self.runs.retry(|| async {
            let mut tx = self.runs.begin_report(project)?;
            match tx.find(Identity::new(project.id, *key, outcome.bridge)).await? {
                Found::Live(run) => {
                    project.check_own(&run)?;
                    return Ok(Receipt::repeat(run.id));
                }
                Found::Swept(id) => return Ok(Receipt::repeat(id)),
                Found::Nothing => {}
            }
            let mut run = transition::create(project, *key, running.as_ref().unwrap_or(outcome), tx.now);
            transition::apply(&mut run, outcome, tx.now);
            self.runs.commit_report(tx, project, run, true).await
        });
        counted(receipt.await)
    }

    /// Whether `report` closes a wrapper's run that waits for its end, or says that this is stopping. A host lets such a
    /// report pass its rate limit, since a wrapper does not stay to send it again. Its run is known by its progress, or
    /// by the capability `per-run` of its bridge.
    ///
    /// # Errors
    /// The store failed.
    pub async fn ends_wrapped_run(self, project: &Project, key: RunKey, report: &StateReport) -> Result<bool> {
        if report.state.rank() < State::Stopping.rank() {
            return Ok(false);
        }
        let mut tx = self.runs.begin();
        let run = tx.own_run(project, Identity::new(project.id, key, report.bridge)).await?;
        let Some(run) = run.filter(|run| !run.state.is_final() && run.state != report.state) else { return Ok(false) };
        let bridge = tx.bridge_of(&run, project.owner).await?;
        Ok(bridge.is_some_and(|bridge| bridge.can("per-run")) || tx.progress_of(&run).await?.is_some())
    }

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
    /// [`Error::ProcessCountMismatch`],
    /// [`Error::AmbiguousStartOrder`], [`Error::ProjectDeleted`], or
    /// the store failed.
    pub async fn session_usage(
        self,
        project: &Project,
        session: SessionId,
        report: &SessionUsage,
    ) -> Result<UsageReceipt> {
        self.runs.ensure_not_deleted(project).await?;
        self.runs
            .retry(|| async {
                let mut tx = self.runs.begin_report(project)?;
                let mut of_session = self.runs.runs_of_session(project.id, session).await?;
                let is_known = !of_session.is_empty();
                of_session.retain(|run| project.is_callers(&run.record));
                if is_known && of_session.is_empty() {
                    return Err(Error::RunNotFound.into());
                }
                let of_session = of_session.into_iter().map(|run| tx.adopt(run));
                let runs = usage::processes(of_session.collect(), report)?;
                let mut receipt = UsageReceipt { runs: runs.len(), updated: 0 };
                for (mut run, usage) in runs.into_iter().zip(&report.processes) {
                    receipt.updated += usize::from(run.offer_usage(usage));
                    tx.put(run);
                }
                tx.commit(receipt).await
            })
            .await
    }
}

impl Runs {
    /// Takes the report that the run which its bridge calls `key` reached a state.
    ///
    /// **A run is its bridge and its key.** A report that is sent again must have both as they were, or it makes a second
    /// run, whose cost counts again. [`BridgeId::named`](crate::value::BridgeId::named) gives an id that stays.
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
        if let Some(receipt) = self.report_on_a_guess(project, identity, report).await {
            return counted(receipt);
        }
        let receipt = self.retry(|| async {
            let mut tx = self.begin_report(project)?;
            tx.fetch(&likely_reads(project, identity, report)).await?;
            self.take_report(tx, project, identity, report).await
        });
        counted(receipt.await)
    }

    /// One attempt at a state report.
    pub(super) async fn take_report(
        &self,
        mut tx: Tx<'_>,
        project: &Project,
        identity: Identity,
        report: &StateReport,
    ) -> Result<Receipt, Abort> {
        let (run, is_new) = match tx.known(identity).await? {
            Found::Live(mut run) => {
                project.check_own(&run)?;
                transition::check_usage_fits(&run, report)?;
                if run.reporter.is_guess {
                    run.reporter = project.reporter();
                }
                run.follow_owner(project);
                if report.state.is_closed() {
                    tx.end_progress(&mut run).await?;
                }
                let is_new = transition::apply(&mut run, report, tx.now);
                (*run, is_new)
            }
            Found::Swept(id) => {
                if let Some(mut facts) = tx.get::<Facts>(Key::facts(id)).await? {
                    project.check_own(&facts)?;
                    transition::check_usage_fits(&facts, report)?;
                    transition::apply_to_swept(&mut facts, report, tx.now);
                    tx.put(facts);
                }
                return tx.commit(Receipt::repeat(id)).await;
            }
            Found::Nothing => {
                // A follower may see a prompt that a wrapper has recorded.
                if report.bridge == ImportedRun::BRIDGE {
                    let covered = Key::swept_key(Identity::covered(project.id, identity.key));
                    if let Some(cover) = tx.get::<SweptKey>(covered).await? {
                        return tx.commit(Receipt::repeat(cover.run)).await;
                    }
                }
                let mut run = transition::create(project, identity.key, report, tx.now);
                if let Some(parent) = report.continues {
                    link(&mut tx, project, &mut run, Identity::new(project.id, parent, report.bridge)).await?;
                }
                (run, true)
            }
        };
        self.commit_report(tx, project, run, is_new).await
    }

    pub(crate) async fn commit_report(
        &self,
        mut tx: Tx<'_>,
        project: &Project,
        mut run: Run,
        is_new: bool,
    ) -> Result<Receipt, Abort> {
        project.stamp_on(&mut run.labels);
        self.measure_once(&mut tx, &mut run).await?;
        let receipt = Receipt { id: run.id, is_new };
        tx.put(run);
        tx.commit(receipt).await
    }
}

/// What the store knows of the run that a report names.
pub(crate) enum Found {
    Live(Box<Run>),
    Swept(RunId),
    Nothing,
}

impl Tx<'_> {
    /// Costs one read of the store.
    pub(crate) async fn find(&mut self, run: Identity) -> Result<Found, StoreError> {
        self.fetch(&[Key::run(run), Key::swept_key(run)]).await?;
        self.known(run).await
    }

    pub(crate) async fn known(&mut self, run: Identity) -> Result<Found, StoreError> {
        Ok(match self.get(Key::run(run)).await? {
            Some(run) => Found::Live(Box::new(run)),
            None => {
                self.get::<SweptKey>(Key::swept_key(run)).await?.map_or(Found::Nothing, |swept| Found::Swept(swept.run))
            }
        })
    }
}

/// The records that a report is likely to read, so that one read fetches all. The first is its run.
pub(super) fn likely_reads(project: &Project, run: Identity, report: &StateReport) -> Vec<Key> {
    let mut keys = vec![Key::run(run), Key::swept_key(run)];
    if report.started_at.is_some()
        && let Some(job) = report.labels.get(Labels::JOB)
    {
        keys.push(Key::job(project.id, job));
    }
    if report.state.is_closed() {
        keys.extend([Key::progress(run), Key::bridge(&project.person(), report.bridge)]);
        keys.extend(report.harness.session_id(report.session).map(|session| Key::session_log(project.id, session)));
    }
    keys
}

/// Makes a new run continue the one under `parent`, if the caller has one there.
async fn link(tx: &mut Tx<'_>, project: &Project, run: &mut Run, parent: Identity) -> Result<(), Abort> {
    if let Some(mut parent) = tx.own_run(project, parent).await? {
        run.detail.continues = Some(parent.id);
        parent.detail.dependents += 1.into();
        tx.put(parent);
    }
    Ok(())
}

pub(crate) fn counted(receipt: Result<Receipt>) -> Result<Receipt> {
    let result = match &receipt {
        Ok(Receipt { is_new: true, .. }) => "new",
        Ok(_) => "repeat",
        Err(Error::Store(_)) => "unavailable",
        Err(_) => "refused",
    };
    metrics::counter!("loupe_runs_reports_total", "result" => result).increment(1);
    receipt
}
