//! A bounded queue whose jobs one task serves in batches.
//!
//! No job waits for a timer: a batch is whatever arrived while the one before it ran. A caller only waits for its answer, so
//! dropping its future cannot interrupt a statement.

use std::{
    io,
    pin::pin,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use loupe_runs::store::StoreError;
use sqlx::{PgConnection, PgPool};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    time::timeout,
};

use crate::recovery;

/// How long a lane goes on taking batches on one connection. The pool checks a connection on its way out and in, which
/// costs as much as a read, but the host wants its turn too.
const TURN: Duration = Duration::from_millis(20);
/// The same in a roomy pool. The next connection is another process of Postgres, whose caches are cold.
const TURN_IN_A_ROOMY_POOL: Duration = Duration::from_millis(250);

/// How long a lane with nothing to do keeps its connection, where the pool has so many that no one will miss it. It
/// delays no job, and saves the three round trips between two turns.
const LINGER: Duration = Duration::from_millis(3);
const ROOMY_POOL: u32 = 8;

/// How long a batch may take. A connection to a host that has vanished never fails by itself.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// After this, the pool's other connections are tested, so that none of them costs the same wait again.
const SUSPICION: Duration = Duration::from_secs(2);

/// Work that can be done together with others of its kind.
pub(crate) trait Job: Sized + Send + Sync + 'static {
    type Answer: Send;

    /// The weight at which a batch takes no more jobs.
    const BATCH_WEIGHT: u32;
    /// The weight that a lane holds. A heavier job needs the lane to itself.
    const QUEUE_WEIGHT: u32;

    fn weight(&self) -> u32;

    /// Answers each batch of `turn`. An error goes to the jobs of the batch that it left unanswered.
    fn serve(connection: &mut PgConnection, turn: &mut Turn<Self>) -> impl Future<Output = sqlx::Result<()>> + Send;
}

pub(crate) struct Lane<J: Job> {
    pool: PgPool,
    room: Arc<Semaphore>,
    /// Set by the first job, so that making a lane needs no runtime.
    queue: OnceLock<mpsc::UnboundedSender<(J, Ticket<J>)>>,
}

impl<J: Job> Lane<J> {
    pub(crate) fn new(pool: PgPool) -> Self {
        Self { pool, room: Arc::new(Semaphore::new(J::QUEUE_WEIGHT as usize)), queue: OnceLock::new() }
    }

    pub(crate) async fn submit(&self, job: J) -> Result<J::Answer, StoreError> {
        let room = Arc::clone(&self.room).try_acquire_many_owned(job.weight().min(J::QUEUE_WEIGHT));
        let room = room.map_err(|_| StoreError::unavailable("too much is queued for Postgres"))?;
        let queue = self.queue.get_or_init(|| {
            let (queue, waiting) = mpsc::unbounded_channel();
            tokio::spawn(work(self.pool.clone(), waiting));
            queue
        });
        let stopped = || StoreError::unavailable("the runtime that served the store has shut down");
        let (reply, answer) = oneshot::channel();
        queue.send((job, Ticket { reply, _room: room })).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

/// A job's caller, and its place in the lane.
struct Ticket<J: Job> {
    reply: oneshot::Sender<Result<J::Answer, StoreError>>,
    _room: OwnedSemaphorePermit,
}

impl<J: Job> Ticket<J> {
    fn answer(self, answer: Result<J::Answer, StoreError>) {
        // A caller that has left needs no answer.
        let _ = self.reply.send(answer);
    }
}

/// The batches that are served on one connection.
pub(crate) struct Turn<J: Job> {
    waiting: mpsc::UnboundedReceiver<(J, Ticket<J>)>,
    jobs: Vec<J>,
    tickets: Vec<Ticket<J>>,
    began: Instant,
    has_roomy_pool: bool,
}

impl<J: Job> Turn<J> {
    /// The next batch, unless nothing waits or the turn is over. It must be [answered](Self::answer) before the next.
    pub(crate) async fn next(&mut self) -> Option<&[J]> {
        if self.jobs.is_empty() {
            let turn = if self.has_roomy_pool { TURN_IN_A_ROOMY_POOL } else { TURN };
            if self.began.elapsed() > turn {
                return None;
            }
            // The callers that were just answered often have a next job. But a batch that is ready goes first: Postgres
            // would otherwise be idle until all of them have run.
            if self.waiting.is_empty() {
                tokio::task::yield_now().await;
            }
            if self.has_roomy_pool && self.waiting.is_empty() {
                let next = timeout(LINGER, self.waiting.recv()).await.ok()??;
                self.add(next);
            }
        }
        let mut weight: u32 = self.jobs.iter().map(J::weight).sum();
        while weight < J::BATCH_WEIGHT
            && let Ok((job, ticket)) = self.waiting.try_recv()
        {
            if !ticket.reply.is_closed() {
                weight = weight.saturating_add(job.weight());
                self.add((job, ticket));
            }
        }
        (!self.jobs.is_empty()).then_some(&self.jobs)
    }

    /// Ends the batch, with an answer for each of its jobs in order.
    pub(crate) fn answer(&mut self, answers: impl IntoIterator<Item = Result<J::Answer, StoreError>>) {
        self.jobs.clear();
        self.tickets.drain(..).zip(answers).for_each(|(ticket, answer)| ticket.answer(answer));
    }

    fn add(&mut self, (job, ticket): (J, Ticket<J>)) {
        self.jobs.push(job);
        self.tickets.push(ticket);
    }

    fn fail(&mut self, error: StoreError) {
        tracing::debug!(%error, calls = self.jobs.len(), "a batch failed");
        self.answer(std::iter::repeat_with(|| Err(error.clone())));
    }

    /// Where Postgres cannot be reached, those behind the batch would only wait as long again for the same answer.
    fn fail_all(&mut self, error: StoreError) {
        while let Ok(waiting) = self.waiting.try_recv() {
            self.add(waiting);
        }
        self.fail(error);
    }
}

async fn work<J: Job>(pool: PgPool, waiting: mpsc::UnboundedReceiver<(J, Ticket<J>)>) {
    let has_roomy_pool = pool.options().get_max_connections() >= ROOMY_POOL;
    let mut turn = Turn { has_roomy_pool, waiting, jobs: Vec::new(), tickets: Vec::new(), began: Instant::now() };
    while let Some(first) = turn.waiting.recv().await {
        turn.add(first);
        let mut connection = match patiently(&pool, pool.acquire()).await {
            Ok(connection) => connection,
            Err(error) => {
                turn.fail_all(StoreError::unavailable(error));
                continue;
            }
        };
        turn.began = Instant::now();
        match patiently(&pool, J::serve(&mut connection, &mut turn)).await {
            Ok(()) => recovery::give_back(connection),
            Err(error) if is_of_the_statement(&error) => {
                turn.fail(StoreError::unavailable(error));
                recovery::give_back(connection);
            }
            Err(error) => {
                drop(connection.detach());
                recovery::weed(&pool).await;
                if matches!(&error, sqlx::Error::Io(cause) if cause.kind() == io::ErrorKind::TimedOut) {
                    tokio::spawn(recovery::end_abandoned_commits(pool.clone()));
                    turn.fail_all(StoreError::unavailable(error));
                } else {
                    turn.fail(StoreError::unavailable(error));
                }
            }
        }
    }
}

/// Waits for `work`, but not for ever.
pub(crate) async fn patiently<T, E: From<sqlx::Error>>(
    pool: &PgPool,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let mut work = pin!(work);
    if let Ok(done) = timeout(SUSPICION, &mut work).await {
        return done;
    }
    let pool = pool.clone();
    tokio::spawn(async move { recovery::weed(&pool).await });
    let silence = || io::Error::new(io::ErrorKind::TimedOut, format!("Postgres gave no answer in {PATIENCE:?}"));
    timeout(PATIENCE - SUSPICION, work).await.unwrap_or_else(|_| Err(sqlx::Error::Io(silence()).into()))
}

/// Whether the connection is still good. One that is read-only (25006), or whose server is going down (57), is not.
fn is_of_the_statement(error: &sqlx::Error) -> bool {
    let state = error.as_database_error().and_then(|error| error.code());
    state.is_some_and(|state| state != "25006" && !state.starts_with("57"))
        || matches!(error, sqlx::Error::Configuration(_))
}
