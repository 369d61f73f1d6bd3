//! Withdrawing a run that turns out to have been none, or whose work another run has recorded.
//!
//! A withdrawn run is removed as by the retention sweep, which leaves only a run's facts: the run is then *swept*. The
//! facts of a withdrawn run count for nothing.

use crate::{
    engine::import,
    record::{Facts, Identity, Run},
    service::tx::{Abort, Found, Tx},
    store::Key,
};

impl Tx<'_> {
    /// Withdraws a run, swept or not, if `is_allowed` says so of its facts.
    pub(super) async fn withdraw_if(
        &mut self,
        run: Identity,
        is_allowed: impl Fn(&Facts) -> bool,
    ) -> Result<(), Abort> {
        match self.find_prefetched(run).await? {
            Found::Live(run) if is_allowed(&run) => self.withdraw(&run).await?,
            Found::Swept(id) => {
                if let Some(mut facts) = self.get::<Facts>(Key::facts(id)).await?
                    && is_allowed(&facts)
                {
                    import::withdraw(&mut facts);
                    self.put(facts);
                }
            }
            Found::Live(_) | Found::Nothing => {}
        }
        Ok(())
    }

    /// Withdraws a run that is not swept.
    pub(super) async fn withdraw(&mut self, run: &Run) -> Result<(), Abort> {
        // It is read again for its sequence, which is the place in the order of arrival that its facts keep.
        let stored = self.runs.run_by_id(run.project, run.id).await?.ok_or(Abort::Conflict)?;
        self.reduce_to_facts(stored, import::withdraw).await
    }
}
