//! Skipping damaged records, so that one of them cannot stop the passes of every project.

use std::future::ready;

use futures_util::StreamExt;

use super::{Runs, tx::unless_deleted};
use crate::{
    Error, Result,
    record::Content,
    store::{Rows, Scan, StoreError, Stored},
};

impl Runs {
    /// A [walk](Self::walk) that logs each damaged record and skips it.
    pub(super) fn walk_undamaged<T: Content>(&self, scan: Scan) -> Rows<Stored<T>> {
        skip_damaged(self.walk(scan))
    }
}

/// Logs each damaged record among `rows`, and skips it.
pub(super) fn skip_damaged<T: Send + 'static>(rows: Rows<T>) -> Rows<T> {
    let rows = rows.filter_map(|row| match row {
        Err(error) if error.damaged_key().is_some() => {
            log_damage(&error);
            ready(None)
        }
        row => ready(Some(row)),
    });
    rows.boxed()
}

/// Lets a pass go on after one of its steps. A step whose project was deleted meanwhile, or that has met a damaged
/// record, gets an empty result in place of its error.
pub(super) fn skip_if_damaged_or_deleted<T: Default>(result: Result<T>) -> Result<T> {
    match unless_deleted(result) {
        Err(Error::Store(error)) if error.damaged_key().is_some() => {
            log_damage(&error);
            Ok(T::default())
        }
        other => other,
    }
}

/// Tells the operator of a damaged record, in the log and in the metrics.
fn log_damage(error: &StoreError) {
    tracing::error!("{error}; going on without it");
    if let Some(key) = error.damaged_key() {
        metrics::counter!("loupe_runs_damaged_records_total", "table" => key.table().name()).increment(1);
    }
}
