//! A *lane* is a bounded queue whose jobs one task serves in batches.
//!
//! No job waits for a timer: a batch is whatever arrived while the one before it ran. A caller only waits for its answer, so
//! dropping its future cannot interrupt a statement.

use std::{
    io,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use loupe_runs::store::StoreError;
use sqlx::{PgConnection, PgPool};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    time::timeout,
};

use crate::{
    recovery::{self, with_timeout},
    sql,
};

/// How long a lane goes on taking batches on one connection. The pool checks a connection on its way out and in, which
/// costs as much as a read, but the host wants its turn too.
const TURN: Duration = Duration::from_millis(20);
/// The length of a turn in a large pool. The next connection is another process of Postgres, whose caches are cold.
const TURN_IN_A_LARGE_POOL: Duration = Duration::from_millis(250);

/// How long a lane with nothing to do keeps its connection, if the pool is large. That delays no job, and saves the
/// three round trips between two turns.
const LINGER: Duration = Duration::from_millis(3);
/// A pool of so many connections is large: the host will not miss one.
const LARGE_POOL: u32 = 8;

/// Work that can be done together with others of its kind.
pub(crate) trait Job: Sized + Send + Sync + 'static {
    type Answer: Send;

    /// The weight at which a batch takes no more jobs.
    const BATCH_WEIGHT: u32;
    /// The weight that a lane holds. A heavier job needs the lane to itself.
    const QUEUE_WEIGHT: u32;

    /// How much work it is, in a unit that each kind of job chooses.
    fn weight(&self) -> u32;

    /// Answers each batch of `turn`. An error goes to the jobs of the batch that it left unanswered.
    fn serve(connection: &mut PgConnection, turn: &mut Turn<Self>) -> impl Future<Output = sqlx::Result<()>> + Send;
}

pub(crate) struct Lane<J: Job> {
    pool: PgPool,
    /// It has a permit for each unit of weight that the lane can still take.
    capacity: Arc<Semaphore>,
    /// Set by the first job, so that making a lane needs no runtime.
    queue: OnceLock<mpsc::UnboundedSender<(J, Caller<J>)>>,
}

impl<J: Job> Lane<J> {
    pub(crate) fn new(pool: PgPool) -> Self {
        Self { pool, capacity: Arc::new(Semaphore::new(J::QUEUE_WEIGHT as usize)), queue: OnceLock::new() }
    }

    /// Queues `job` and waits for its answer. It fails at once if the lane is full.
    pub(crate) async fn submit(&self, job: J) -> Result<J::Answer, StoreError> {
        let Ok(permit) = Arc::clone(&self.capacity).try_acquire_many_owned(job.weight().min(J::QUEUE_WEIGHT)) else {
            return Err(StoreError::unavailable("too much is queued for Postgres"));
        };
        let queue = self.queue.get_or_init(|| {
            let (queue, waiting) = mpsc::unbounded_channel();
            tokio::spawn(serve_lane(self.pool.clone(), waiting));
            queue
        });

        let stopped = || StoreError::unavailable("the runtime that served the store has shut down");
        let (reply, answer) = oneshot::channel();
        queue.send((job, Caller { reply, _permit: permit })).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

/// Where a job's answer goes. Until then, it holds the job's part of the lane's capacity.
struct Caller<J: Job> {
    reply: oneshot::Sender<Result<J::Answer, StoreError>>,
    _permit: OwnedSemaphorePermit,
}

impl<J: Job> Caller<J> {
    fn answer(self, answer: Result<J::Answer, StoreError>) {
        // A caller that has left needs no answer.
        let _ = self.reply.send(answer);
    }
}

/// The batches that a lane serves on one connection, before it gives that back to the pool.
pub(crate) struct Turn<J: Job> {
    waiting: mpsc::UnboundedReceiver<(J, Caller<J>)>,
    /// The present batch.
    jobs: Vec<J>,
    /// One for each of `jobs`.
    callers: Vec<Caller<J>>,
    began: Instant,
    has_large_pool: bool,
}

impl<J: Job> Turn<J> {
    /// The next batch, unless nothing waits or the turn is over. It must be [answered](Self::answer) before the next.
    pub(crate) async fn next(&mut self) -> Option<&[J]> {
        if self.jobs.is_empty() {
            let turn = if self.has_large_pool { TURN_IN_A_LARGE_POOL } else { TURN };
            if self.began.elapsed() > turn {
                return None;
            }
            // The callers that were just answered often have a next job. But a batch that is ready goes first: Postgres
            // would otherwise be idle until all of them have run.
            if self.waiting.is_empty() {
                tokio::task::yield_now().await;
            }
            if self.has_large_pool && self.waiting.is_empty() {
                let next = timeout(LINGER, self.waiting.recv()).await.ok()??;
                self.add(next);
            }
        }
        let mut weight: u32 = self.jobs.iter().map(J::weight).sum();
        while weight < J::BATCH_WEIGHT
            && let Ok((job, caller)) = self.waiting.try_recv()
        {
            if !caller.reply.is_closed() {
                weight = weight.saturating_add(job.weight());
                self.add((job, caller));
            }
        }
        if self.jobs.is_empty() { None } else { Some(&self.jobs) }
    }

    /// Ends the batch, with an answer for each of its jobs in order.
    pub(crate) fn answer(&mut self, answers: impl IntoIterator<Item = Result<J::Answer, StoreError>>) {
        self.jobs.clear();
        for (caller, answer) in self.callers.drain(..).zip(answers) {
            caller.answer(answer);
        }
    }

    fn add(&mut self, (job, caller): (J, Caller<J>)) {
        self.jobs.push(job);
        self.callers.push(caller);
    }

    fn fail(&mut self, error: StoreError) {
        tracing::debug!(%error, calls = self.jobs.len(), "a batch failed");
        self.answer(std::iter::repeat_with(|| Err(error.clone())));
    }

    /// Fails the waiting jobs too. Where Postgres cannot be reached, they would wait as long again for the same answer.
    fn fail_all(&mut self, error: StoreError) {
        while let Ok(waiting) = self.waiting.try_recv() {
            self.add(waiting);
        }
        self.fail(error);
    }
}

/// Serves one turn after another, until the lane is dropped.
async fn serve_lane<J: Job>(pool: PgPool, waiting: mpsc::UnboundedReceiver<(J, Caller<J>)>) {
    let has_large_pool = pool.options().get_max_connections() >= LARGE_POOL;
    let mut turn = Turn { has_large_pool, waiting, jobs: Vec::new(), callers: Vec::new(), began: Instant::now() };
    while let Some(first) = turn.waiting.recv().await {
        turn.add(first);
        let mut connection = match with_timeout(&pool, pool.acquire()).await {
            Ok(connection) => connection,
            Err(error) => {
                turn.fail_all(StoreError::unavailable(error));
                continue;
            }
        };
        turn.began = Instant::now();
        match with_timeout(&pool, J::serve(&mut connection, &mut turn)).await {
            Ok(()) => recovery::give_back(connection),
            Err(error) if leaves_connection_usable(&error) => {
                turn.fail(StoreError::unavailable(error));
                recovery::give_back(connection);
            }
            Err(error) => {
                drop(connection.detach());
                recovery::close_dead_connections(&pool).await;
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

/// A connection that is read-only (25006), or whose server is going down (57), is no longer usable.
fn leaves_connection_usable(error: &sqlx::Error) -> bool {
    match sql::state_of(error) {
        Some(state) => state != "25006" && !state.starts_with("57"),
        None => matches!(error, sqlx::Error::Configuration(_)),
    }
}
