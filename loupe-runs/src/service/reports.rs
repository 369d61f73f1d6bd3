//! Taking state reports and the usage of sessions.

use super::{
    Runs,
    tx::{Abort, Tx},
};
use crate::{
    Project, Result,
    engine::{transition, usage},
    record::{Facts, Identity, Run, SweptKey},
    report::{OneTimeReport, SessionUsage, StateReport},
    store::{Key, StoreError},
    value::{RunId, RunKey, SessionId},
};

/// A report was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The server's id of the run.
    pub id: RunId,
    /// Whether the report wrote a history row (HTTP 201), as opposed to being a repeat (200).
    pub is_new: bool,
}

impl Receipt {
    pub(super) fn repeat(id: RunId) -> Self {
        Self { id, is_new: false }
    }
}

/// The usage of a session was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct UsageReceipt {
    /// How many runs it was for.
    pub runs: usize,
    /// How many of them went from unknown usage to known, or from estimated to reported.
    pub updated: usize,
}

impl Runs {
    /// Takes the report that the run which its bridge calls `key` reached a state.
    ///
    /// Reports may come in any order and any number of times: the first creates the run, and a run only moves forward.
    /// A run that the sweep has taken is remembered, so its report is a repeat however late it comes. See the
    /// [crate's example](crate).
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn report_state(&self, project: &Project, key: RunKey, report: &StateReport) -> Result<Receipt> {
        let receipt = self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let identity = Identity::new(project.id, key, report.bridge);
            let to_close = [Key::progress(identity), Key::bridge(project.owner, report.bridge)];
            let (run, is_new) = match tx.find(identity, if report.state.is_closed() { &to_close } else { &[] }).await? {
                Known::Live(mut run) => {
                    run.follow_owner(project);
                    if report.state.is_closed() {
                        tx.end_progress(&mut run).await?;
                    }
                    let is_new = transition::apply(&mut run, report, tx.now);
                    (*run, is_new)
                }
                Known::Swept(id) => {
                    if let Some(mut facts) = tx.get::<Facts>(Key::facts(id)).await? {
                        transition::apply_to_swept(&mut facts, report);
                        tx.put(facts);
                    }
                    return tx.commit(Receipt::repeat(id)).await;
                }
                Known::Not => {
                    let mut run = transition::create(project, key, report, tx.now);
                    if let Some(parent) = report.continues {
                        link(&mut tx, &mut run, Key::run(Identity::new(project.id, parent, report.bridge))).await?;
                    }
                    (run, true)
                }
            };
            self.commit_report(tx, project, run, is_new).await
        });
        counted(receipt.await)
    }

    /// Takes the single report of an old bridge. A repeat changes nothing.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn report_once(&self, project: &Project, report: &OneTimeReport) -> Result<Receipt> {
        let OneTimeReport { key, running, outcome } = report;
        let receipt = self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            match tx.find(Identity::new(project.id, *key, outcome.bridge), &[]).await? {
                Known::Live(run) => return Ok(Receipt::repeat(run.id)),
                Known::Swept(id) => return Ok(Receipt::repeat(id)),
                Known::Not => {}
            }
            let mut run = transition::create(project, *key, running.as_ref().unwrap_or(outcome), tx.now);
            transition::apply(&mut run, outcome, tx.now);
            self.commit_report(tx, project, run, true).await
        });
        counted(receipt.await)
    }

    /// Gives each process of a session its usage, all in one commit. Reported counts are never replaced.
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Runs, query::*, record::*, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::random(), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let (session, now) = (SessionId::random(), runs.now());
    /// # let running = StateReport::builder(bridge, card.clone(), State::Running, now).session(session).started_at(now);
    /// # runs.report_state(&project, key, &running.build()?).await?;
    /// let spent = ModelUsage::new(TokenCounts::new(1200, 340), Some(MicroUsd::from_dollars(0.25)?));
    /// let usage = Usage::new(UsageSource::Reported).with_model("claude-opus-5-5", spent)?;
    /// runs.report_session_usage(&project, session, &SessionUsage::of_workers(vec![usage])).await?;
    /// assert_eq!(runs.run(&project, key).await?.metrics().cost, Some(MicroUsd::new(250_000)));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ProcessCountMismatch`](crate::Error::ProcessCountMismatch),
    /// [`AmbiguousStartOrder`](crate::Error::AmbiguousStartOrder), [`ProjectDeleted`](crate::Error::ProjectDeleted), or
    /// the store failed.
    pub async fn report_session_usage(
        &self,
        project: &Project,
        session: SessionId,
        report: &SessionUsage,
    ) -> Result<UsageReceipt> {
        self.ensure_not_deleted(project).await?;
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let of_session = self.runs_of_session(project.id, session).await?.into_iter().map(|run| tx.adopt(run));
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

    pub(super) async fn commit_report(
        &self,
        mut tx: Tx<'_>,
        project: &Project,
        mut run: Run,
        is_new: bool,
    ) -> Result<Receipt, Abort> {
        run.labels.stamp(&project.stamp);
        self.measure_once(&mut tx, &mut run).await?;
        let receipt = Receipt { id: run.id, is_new };
        tx.put(run);
        tx.commit(receipt).await
    }
}

/// What the store knows of the run that a report names.
pub(super) enum Known {
    Live(Box<Run>),
    Swept(RunId),
    Not,
}

impl Tx<'_> {
    /// Costs one read of the store, which also fetches `more`.
    pub(super) async fn find(&mut self, run: Identity, more: &[Key]) -> Result<Known, StoreError> {
        self.fetch(&[&[Key::run(run), Key::swept_key(run)], more].concat()).await?;
        self.known(run).await
    }

    pub(super) async fn known(&mut self, run: Identity) -> Result<Known, StoreError> {
        Ok(match self.get(Key::run(run)).await? {
            Some(run) => Known::Live(Box::new(run)),
            None => {
                self.get::<SweptKey>(Key::swept_key(run)).await?.map_or(Known::Not, |swept| Known::Swept(swept.run))
            }
        })
    }
}

/// Makes a new run continue the one under `parent`, if there is one.
async fn link(tx: &mut Tx<'_>, run: &mut Run, parent: Key) -> Result<(), Abort> {
    if let Some(mut parent) = tx.get::<Run>(parent).await? {
        run.continues = Some(parent.id);
        parent.dependents += 1.into();
        tx.put(parent);
    }
    Ok(())
}

pub(super) fn counted(receipt: Result<Receipt>) -> Result<Receipt> {
    let result = match &receipt {
        Ok(Receipt { is_new: true, .. }) => "new",
        Ok(_) => "repeat",
        Err(crate::Error::Store(_)) => "unavailable",
        Err(_) => "refused",
    };
    metrics::counter!("loupe_runs_reports_total", "result" => result).increment(1);
    receipt
}
