//! Finding a run, or its bridge, within a transaction.

use futures_util::TryStreamExt;

use super::Tx;
use crate::{
    Error, Project, Result,
    record::{Bridge, Identity, Run, SweptKey},
    service::Runs,
    store::{Index, Key, Scan, StoreError, Stored},
    value::{AccountId, ProjectId, RunId},
};

/// What the store has under the identity of a run.
pub(crate) enum Found {
    Live(Box<Run>),
    /// The run was taken by the retention sweep, deleted or withdrawn. Its facts stay under this id.
    Swept(RunId),
    Nothing,
}

impl Runs {
    /// The run that has the server's id `id`, if it is in `project`.
    pub(crate) async fn run_by_id(&self, project: ProjectId, id: RunId) -> Result<Option<Stored<Run>>, StoreError> {
        let found = self.walk::<Run>(Scan::new(Index::RUNS_BY_ID, [id.into()])).try_next().await?;
        Ok(found.filter(|found| found.record.project == project))
    }
}

impl Tx<'_> {
    /// Looks a run up by its identity, in one read of the store.
    pub(crate) async fn find(&mut self, identity: Identity) -> Result<Found, StoreError> {
        self.fetch(&[Key::run(identity), Key::swept_key(identity)]).await?;
        self.find_prefetched(identity).await
    }

    /// Like [`find`](Self::find), for a caller that has fetched the keys already. Otherwise it may take two reads.
    pub(crate) async fn find_prefetched(&mut self, identity: Identity) -> Result<Found, StoreError> {
        if let Some(run) = self.get(Key::run(identity)).await? {
            return Ok(Found::Live(Box::new(run)));
        }
        match self.get::<SweptKey>(Key::swept_key(identity)).await? {
            Some(swept) => Ok(Found::Swept(swept.run)),
            None => Ok(Found::Nothing),
        }
    }

    /// The run that has the server's id `id`, if it is in `project`.
    pub(crate) async fn run_by_id(&mut self, project: ProjectId, id: RunId) -> Result<Option<Run>, StoreError> {
        let Some(stored) = self.runs.run_by_id(project, id).await? else { return Ok(None) };
        Ok(Some(self.adopt(stored)))
    }

    /// The run with the server's id `id`, if the project's caller may control it.
    pub(crate) async fn run_to_control(&mut self, project: &Project, id: RunId) -> Result<Run> {
        let run = self.run_by_id(project.id, id).await?.ok_or(Error::RunNotFound)?;
        project.check_control(&run)?;
        Ok(run)
    }

    /// The run under `identity`, if it is that of the project's caller.
    pub(crate) async fn own_run(&mut self, project: &Project, identity: Identity) -> Result<Option<Run>, StoreError> {
        Ok(self.get::<Run>(Key::run(identity)).await?.filter(|run| project.is_callers_run(run)))
    }

    /// Like [`own_run`](Self::own_run), but a run that is not there is an error, which tells whether its project is
    /// gone.
    pub(crate) async fn require_own_run(&mut self, project: &Project, identity: Identity) -> Result<Run> {
        if let Some(run) = self.own_run(project, identity).await? {
            return Ok(run);
        }
        self.runs.ensure_not_deleted(project).await?;
        Err(Error::RunNotFound)
    }

    /// The bridge that reported a run, given the account that owns its project. Where it may be that of either of two
    /// persons, it is the one that was heard last.
    pub(crate) async fn bridge_of(&mut self, run: &Run, owner: AccountId) -> Result<Option<Bridge>, StoreError> {
        let Some(id) = run.bridge else { return Ok(None) };
        let mut candidates = Vec::new();
        for person in run.possible_reporters(owner) {
            if let Some(bridge) = self.get::<Bridge>(Key::bridge(&person, id)).await? {
                candidates.push(bridge);
            }
        }
        // At equal times, a person's own record wins over one that an earlier format stored without its person.
        Ok(candidates.into_iter().max_by_key(|bridge| (bridge.last_seen_at, !bridge.is_unclaimed)))
    }
}
