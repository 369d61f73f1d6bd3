//! A snapshot: one transaction on a connection of its own.

use async_trait::async_trait;
use loupe_runs::store::{Key, Scan, Snapshot, SnapshotReader, StoreError, Stored, Table};
use sqlx::{Connection, Executor, PgConnection, PgPool};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{
    MigrateError, migrate,
    read::{self, Read, Reader, Rows},
    recovery::{TIMEOUT, with_timeout},
    transaction::BEGIN_SNAPSHOT,
};

/// How many reads share a statement.
const BATCH: usize = 32;

/// A read, and where its answer goes.
type Request = (Read, oneshot::Sender<Result<Rows, StoreError>>);

/// The handle of a snapshot. A task of its own has the connection: if that were behind a lock, a read that its caller
/// has stopped polling would hold up all others.
struct Transaction {
    requests: mpsc::Sender<Request>,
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
    let format = with_timeout(pool, begun).await?;
    if format == 0 {
        return Err(MigrateError::NoStore);
    }
    let (requests, waiting) = mpsc::channel(BATCH);
    tokio::spawn(serve(connection, waiting));
    Ok(Snapshot::new(Transaction { requests, format }))
}

/// Answers reads. It ends with the last clone of the snapshot, or at the first failure: no other connection could see the same.
async fn serve(mut connection: PgConnection, mut waiting: mpsc::Receiver<Request>) {
    let mut batch = Vec::new();
    while waiting.recv_many(&mut batch, BATCH).await > 0 {
        let (reads, replies): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        let answers = match timeout(TIMEOUT, read::read(&mut connection, &reads)).await {
            Ok(answers) => answers.map_err(StoreError::unavailable),
            Err(elapsed) => Err(StoreError::unavailable(elapsed)),
        };
        // A caller that has left needs no answer.
        match answers {
            Ok(answers) => {
                for (reply, rows) in replies.into_iter().zip(answers) {
                    let _ = reply.send(Ok(rows));
                }
            }
            Err(error) => {
                for reply in replies {
                    let _ = reply.send(Err(error.clone()));
                }
                return;
            }
        }
    }
    let _ = timeout(TIMEOUT, async {
        connection.execute("COMMIT").await?;
        connection.close().await
    })
    .await;
}

impl Transaction {
    /// Whether the database has `table`. One of an earlier format lacks some.
    fn has(&self, table: Table) -> bool {
        table.first_format() <= self.format
    }
}

impl Reader for Transaction {
    async fn rows(&self, read: Read) -> Result<Rows, StoreError> {
        let (reply, answer) = oneshot::channel();
        // A request that cannot be sent is dropped, which the next line learns.
        let _ = self.requests.send((read, reply)).await;
        answer.await.map_err(|_| StoreError::unavailable("the snapshot has lost its connection"))?
    }
}

#[async_trait]
impl SnapshotReader for Transaction {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        let readable: Vec<_> = keys.iter().filter(|key| self.has(key.table())).cloned().collect();
        let mut found = read::by_keys(self, &readable).await?.into_iter();
        let mut answer = Vec::with_capacity(keys.len());
        for key in keys {
            answer.push(if self.has(key.table()) { found.next().flatten() } else { None });
        }
        Ok(answer)
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        if self.has(scan.index().table()) { read::by_scan(self, scan).await } else { Ok(Vec::new()) }
    }
}
