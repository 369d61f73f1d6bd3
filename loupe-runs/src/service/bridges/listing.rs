//! Which bridges a project has, and whether they are live.

use futures_util::{TryStreamExt, future::try_join_all};

use super::Bridges;
use crate::{
    Project, Result,
    answer::BridgeStatus,
    engine,
    record::{Bridge, Flags},
    service::Runs,
    store::{Scan, StoreError, Table},
};

impl Bridges<'_> {
    /// The bridges of the owner and of the members that follow the project, in the order of their first heartbeats. A
    /// caller who may not read all runs gets only their own.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn list(self, project: &Project) -> Result<Vec<BridgeStatus>> {
        self.runs.ensure_not_deleted(project).await?;
        let flags = self.runs.flags().await?;
        let bridges = self.runs.readable_bridges(project).await?;
        Ok(bridges.into_iter().map(|bridge| self.runs.bridge_status(bridge, &flags)).collect())
    }
}

impl Runs {
    /// The bridges that follow the project, as far as its caller may read them.
    pub(crate) async fn readable_bridges(&self, project: &Project) -> Result<Vec<Bridge>, StoreError> {
        let mut bridges = self.bridges_of_reporters(project).await?;
        bridges.retain(|bridge| bridge.projects.contains(&project.id));
        if !project.may_read_all() {
            bridges.retain(|bridge| bridge.person() == project.person());
        }
        Ok(bridges)
    }

    /// All bridges of the accounts that may report to the project, in the order of their first heartbeats.
    pub(crate) async fn bridges_of_reporters(&self, project: &Project) -> Result<Vec<Bridge>, StoreError> {
        let mut accounts = vec![project.owner, project.person().account];
        accounts.extend(&project.members);
        accounts.sort_unstable();
        accounts.dedup();

        let reads = accounts.into_iter().map(|account| {
            self.walk::<Bridge>(Scan::new(Table::BRIDGES.key(), [account.into()])).try_collect::<Vec<_>>()
        });
        let mut stored: Vec<_> = try_join_all(reads).await?.into_iter().flatten().collect();
        stored.sort_by_key(|bridge| bridge.sequence);

        let mut bridges = stored.into_iter().map(|bridge| bridge.record).collect();
        engine::heartbeat::drop_claimed(&mut bridges);
        Ok(bridges)
    }

    /// A bridge as the API shows it, which says whether it is live now.
    pub(crate) fn bridge_status(&self, bridge: Bridge, flags: &Flags) -> BridgeStatus {
        let live = !engine::liveness::is_quiet(bridge.last_seen_at, flags.quiet_period(), self.this_second());
        BridgeStatus::new(bridge, live)
    }
}
