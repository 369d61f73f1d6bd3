//! Reads and clears whole tables of a store, without the service.

use super::check::CheckResult;
use crate::store::{ChangeSet, Scan, Store, Stored, Table, Write};

/// Every record of `tables`.
pub(super) async fn read_tables(store: &dyn Store, tables: &[Table]) -> CheckResult<Vec<Stored>> {
    let mut records = Vec::new();
    for table in tables {
        records.extend(store.scan(&Scan::new(table.key(), []).limited_to(100_000)).await?);
    }
    Ok(records)
}

/// Deletes every record of `tables`.
pub(super) async fn clear_tables(store: &dyn Store, tables: &[Table]) -> CheckResult {
    let records = read_tables(store, tables).await?;
    let deletes = records.iter().map(|stored| Write::Delete(stored.record.key())).collect();
    let _ = store.commit(ChangeSet::new(Vec::new(), deletes)).await?;
    Ok(())
}

/// Leaves a store as a migration may: with no view, and no note of the runs that the view lacks.
pub(super) async fn drop_view(store: &dyn Store) -> CheckResult {
    clear_tables(store, &[Table::VIEW, Table::UNFOLDED]).await
}
