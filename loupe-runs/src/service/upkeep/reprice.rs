//! Applying a newer table of prices to what is stored.

use futures_util::future::try_join_all;
use uuid::Uuid;

use super::Upkeep;
use crate::{
    Project, Result,
    engine::requests,
    service::{CONCURRENCY, Runs, damage, tx::Abort},
    value::RunId,
    view::{Field, Flag, Part, Selection},
};

impl Upkeep<'_> {
    /// Prices again, with the service's present [table](Runs::with_prices), each request of `project` that has no price
    /// or an estimate. Returns how many runs have changed, and tells `progress` that count as it grows.
    ///
    /// It reads only the runs that have such a request. A run whose requests the retention sweep has deleted stays as
    /// it is.
    ///
    /// # Errors
    /// [`ProjectDeleted`](crate::Error::ProjectDeleted), or the store failed. The runs before that are repriced.
    pub async fn reprice(self, project: &Project, mut progress: impl FnMut(u64)) -> Result<u64> {
        let runs = self.runs;
        runs.ensure_not_deleted(project).await?;
        let selection = Selection::default().with(Flag::Unswept).with(Flag::AwaitsPrices);
        let view = runs.view(project.id, Part::Ids.into()).await?;
        let mut walk = view.walk(&selection, Part::Ids.into());

        let mut count = 0;
        while let Some(matches) = walk.next().await? {
            let column = matches.segment.column(Field::Id);
            let ids: Vec<_> = matches.rows.iter().flat_map(|&row| Uuid::from_slice(column.text(row))).collect();
            for batch in ids.chunks(CONCURRENCY) {
                let repriced = batch.iter().map(|&id| async move {
                    damage::skip_if_damaged_or_deleted(runs.retry(|| runs.reprice(project, id.into())).await)
                });
                count += try_join_all(repriced).await?.iter().sum::<u64>();
                progress(count);
            }
        }
        Ok(count)
    }
}

impl Runs {
    /// Prices the requests of one run again. Returns 1 where that has changed it, and otherwise 0.
    async fn reprice(&self, project: &Project, id: RunId) -> Result<u64, Abort> {
        let mut tx = self.begin_in_project(project.id);
        let Some(mut run) = tx.run_by_id(project.id, id).await? else { return Ok(0) };
        let mut chunks = Vec::new();
        for tally in run.requests.iter().filter(|tally| tally.awaits_prices) {
            chunks.push(tx.request_chunk(&run, tally.chunk).await?);
        }
        if !requests::reprice(&mut run, &mut chunks, &*self.prices()) {
            return Ok(0);
        }

        for chunk in chunks {
            tx.put(chunk);
        }
        tx.put(run);
        tx.commit(1).await
    }
}
