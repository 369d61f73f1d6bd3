//! A snapshot: one transaction on a connection of its own.

use async_trait::async_trait;
use loupe_runs::store::{Key, Scan, Snapshot, SnapshotReader, StoreError, Stored, Table};
use sqlx::{Connection, Executor, PgConnection, PgPool};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{
    MigrateError,
    lane::{PATIENCE, patiently},
    migrate,
    read::{self, Read, Reader, Rows},
    transaction::BEGIN_SNAPSHOT,
};

/// How many reads share a statement.
const BATCH: usize = 32;

type Ask = (Read, oneshot::Sender<Result<Rows, StoreError>>);

/// A task owns the connection. Behind a lock, a read that its caller has stopped polling would hold up all others.
struct Transaction {
    asks: mpsc::Sender<Ask>,
    format: u32,
}

pub(crate) async fn begin(pool: &PgPool) -> Result<Snapshot, MigrateError> {
    // It may live for minutes, so it leaves the pool, which opens another in its place.
    let mut connection = pool.acquire().await?.detach();
    let begun = async {
        connection.execute(BEGIN_SNAPSHOT.as_str()).await?;
        // This first query also fixes what the transaction sees.
        migrate::format_of(&mut connection).await
    };
    let format = patiently(pool, begun).await?;
    if format == 0 {
        return Err(MigrateError::NoStore);
    }
    let (asks, asked) = mpsc::channel(BATCH);
    tokio::spawn(serve(connection, asked));
    Ok(Snapshot::new(Transaction { asks, format }))
}

/// Ends with the last clone of the snapshot, or at the first failure: no other connection could see the same.
async fn serve(mut connection: PgConnection, mut asked: mpsc::Receiver<Ask>) {
    let mut batch = Vec::new();
    while asked.recv_many(&mut batch, BATCH).await > 0 {
        let (reads, replies): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        let answers = timeout(PATIENCE, read::read(&mut connection, &reads)).await;
        match answers.map_err(StoreError::unavailable).and_then(|answers| answers.map_err(StoreError::unavailable)) {
            Ok(answers) => replies.into_iter().zip(answers).for_each(|(reply, rows)| drop(reply.send(Ok(rows)))),
            Err(error) => return replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
        }
    }
    let _ = timeout(PATIENCE, async {
        connection.execute("COMMIT").await?;
        connection.close().await
    })
    .await;
}

impl Transaction {
    fn has(&self, table: Table) -> bool {
        table.first_format() <= self.format
    }
}

impl Reader for Transaction {
    async fn rows(&self, read: Read) -> Result<Rows, StoreError> {
        let (reply, answer) = oneshot::channel();
        // An ask that cannot be sent is dropped, which the next line learns.
        let _ = self.asks.send((read, reply)).await;
        answer.await.map_err(|_| StoreError::unavailable("the snapshot has lost its connection"))?
    }
}

#[async_trait]
impl SnapshotReader for Transaction {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        let held: Vec<_> = keys.iter().filter(|key| self.has(key.table())).cloned().collect();
        let mut found = read::by_keys(self, &held).await?.into_iter();
        Ok(keys.iter().map(|key| if self.has(key.table()) { found.next().flatten() } else { None }).collect())
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        if self.has(scan.index().table()) { read::by_scan(self, scan).await } else { Ok(Vec::new()) }
    }
}
