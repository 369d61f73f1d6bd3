//! The people of a project.

use super::Questions;
use crate::{
    Project, Result,
    insight::{People, PeopleLedger, SpendGroup, SpendQuery},
    query::RunFilter,
    view::Selection,
};

impl Questions<'_> {
    /// Each person whose runs the project's caller may read: when they were last heard, and what they have spent in the
    /// runs that `filter` keeps. The filter hides nobody, since a silent person has no runs.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed.
    pub async fn people(self, project: &Project, filter: &RunFilter) -> Result<People> {
        let by_user = SpendQuery::new("label:user".parse().expect("it is a grouping")).matching(filter.clone());
        let spend = self.all_groups(project, by_user).await?;

        let readable = Selection::default().readable_in(project);
        let (view, readable) = self.runs.view_for(project.id, readable, PeopleLedger::parts()).await?;
        let mut ledger = PeopleLedger::default();
        let mut walk = view.walk(&readable, PeopleLedger::parts());
        while let Some(matches) = walk.next().await? {
            ledger.add_runs(&matches);
        }

        let bridges = self.runs.readable_bridges(project).await?;
        let users_with_bridges = bridges.iter().filter_map(|bridge| bridge.user.as_deref()).collect();
        for bridge in &bridges {
            ledger.add_bridge(bridge, &users_with_bridges);
        }
        Ok(ledger.finish(&spend, self.runs.now()))
    }

    /// The groups of all pages of the spend that `query` asks for.
    pub(super) async fn all_groups(self, project: &Project, mut query: SpendQuery) -> Result<Vec<SpendGroup>> {
        let mut groups = Vec::new();
        loop {
            let mut page = self.runs.spend(project, &query).await?;
            groups.append(&mut page.groups);
            if page.next.is_none() {
                return Ok(groups);
            }
            query = query.at(page.next);
        }
    }
}
