//! The core's durability suite, for a store whose data outlives its process.

use std::sync::Arc;

use loupe_runs::{
    async_trait,
    store::{Store, Stored},
    testkit::DurableFixture,
};
use loupe_runs_pg::{PgStore, testkit::TestDatabase};

use crate::support::execute;

struct Database(TestDatabase);

#[async_trait]
impl DurableFixture for Database {
    async fn open(&self) -> Result<Arc<dyn Store>, String> {
        Ok(Arc::new(PgStore::open(self.0.pool()).await.map_err(|refusal| refusal.to_string())?))
    }

    async fn open_as_after_a_kill(&self) -> Result<Arc<dyn Store>, String> {
        self.open().await
    }

    async fn set_format(&self, format: u32) {
        let statements = format!(
            "DELETE FROM loupe_runs.migrations WHERE version >= {format}; \
             INSERT INTO loupe_runs.migrations (version) VALUES ({format})"
        );
        execute(&self.0.pool(), &statements).await;
    }

    async fn damage(&self, stored: &Stored) {
        let (table, sequence) = (stored.record.table().name(), stored.sequence);
        execute(&self.0.pool(), &format!("UPDATE loupe_runs.{table} SET record = '5' WHERE sequence = {sequence}"))
            .await;
    }

    async fn bytes_of_files(&self) -> Vec<u8> {
        Vec::new()
    }
}

async fn fresh() -> Option<Database> {
    Some(Database(TestDatabase::create().await?))
}

loupe_runs::durability_suite!(fresh);
