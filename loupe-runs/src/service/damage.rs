//! Going on past a damaged record, so that one cannot stop the passes of every project.

use std::future::ready;

use futures_util::StreamExt;

use super::{Runs, tx::unless_deleted};
use crate::{
    Error, Result,
    record::Content,
    store::{Rows, Scan, StoreError, Stored},
};

impl Runs {
    /// A [walk](Self::walk) that reports each damaged record and leaves it out.
    pub(super) fn walk_sound<T: Content>(&self, scan: Scan) -> Rows<Stored<T>> {
        skip_damaged(self.walk(scan))
    }
}

/// Reports each damaged record among `rows`, and leaves it out.
pub(super) fn skip_damaged<T: Send + 'static>(rows: Rows<T>) -> Rows<T> {
    rows.filter(|row| ready(!row.as_ref().is_err_and(report))).boxed()
}

/// One step of a pass. It counts for nothing where its project was deleted meanwhile, or it needs a damaged record.
pub(super) fn step<T: Default>(result: Result<T>) -> Result<T> {
    match unless_deleted(result) {
        Err(Error::Store(error)) if report(&error) => Ok(T::default()),
        other => other,
    }
}

/// Tells the operator if `error` is about one damaged record, and returns whether it is.
fn report(error: &StoreError) -> bool {
    let Some(key) = error.damaged_key() else { return false };
    tracing::error!("{error}; going on without it");
    metrics::counter!("loupe_runs_damaged_records_total", "table" => key.table().name()).increment(1);
    true
}
