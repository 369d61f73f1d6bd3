//! The queue of jobs for the writer, which is bounded by bytes.

use std::sync::{Arc, mpsc};

use loupe_runs::store::StoreError;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::request::{Answer, Request};

/// A request of up to this many bytes is small. A state report takes a few KiB.
const LARGEST_SMALL_REQUEST: u32 = 64 << 10;
/// The bytes that all small requests in the queue may take.
const SMALL_BUDGET: u32 = 16 << 20;
/// The bytes that all large requests may take: two of the largest batches of tool calls.
const LARGE_BUDGET: u32 = 144 << 20;

pub(crate) enum Job {
    Commit(Request, Caller),
    /// See [`rewrite`](crate::rewrite).
    Rewrite(Caller),
}

/// Whoever waits for a job.
pub(crate) struct Caller {
    answer: oneshot::Sender<Answer>,
    /// The job's share of the queue's budget. It is held until the job is done, also where the caller has gone.
    permit: OwnedSemaphorePermit,
}

impl Caller {
    pub(crate) fn answer(self, answer: Answer) {
        // The budget is free again before the caller can come back with its next job.
        drop(self.permit);
        let _ = self.answer.send(answer);
    }
}

/// The sending end of the queue. Small requests have a budget of their own, so that large ones cannot crowd them out.
pub(crate) struct Queue {
    jobs: mpsc::Sender<Job>,
    small_budget: Arc<Semaphore>,
    large_budget: Arc<Semaphore>,
}

impl Queue {
    pub(crate) fn new() -> (Self, mpsc::Receiver<Job>) {
        let (jobs, receiver) = mpsc::channel();
        let small_budget = Arc::new(Semaphore::new(SMALL_BUDGET as usize));
        let large_budget = Arc::new(Semaphore::new(LARGE_BUDGET as usize));
        (Self { jobs, small_budget, large_budget }, receiver)
    }

    pub(crate) async fn commit(&self, request: Request) -> Answer {
        self.submit(request.bytes(), |caller| Job::Commit(request, caller)).await
    }

    pub(crate) async fn rewrite(&self) -> Result<(), StoreError> {
        self.submit(1, Job::Rewrite).await.map(drop)
    }

    /// Queues a job that takes `bytes` of the budget, and waits for its answer.
    async fn submit(&self, bytes: usize, job: impl FnOnce(Caller) -> Job) -> Answer {
        let permit = self.reserve(bytes)?;
        let (answer, receiver) = oneshot::channel();
        // A job that cannot be sent is dropped with its sender, which makes the wait below fail.
        let _ = self.jobs.send(job(Caller { answer, permit }));
        receiver.await.map_err(|_| StoreError::unavailable("its writer has stopped"))?
    }

    /// Takes `bytes` of the budget, or fails at once. A request that is larger than the whole budget takes all of it.
    fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, StoreError> {
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX).min(LARGE_BUDGET);
        let budget = if bytes <= LARGEST_SMALL_REQUEST { &self.small_budget } else { &self.large_budget };
        Arc::clone(budget).try_acquire_many_owned(bytes).map_err(|_| StoreError::unavailable("its write queue is full"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_larger_than_the_queue_gets_in_alone_and_leaves_room_for_reports() {
        let (queue, _jobs) = Queue::new();
        let huge = queue.reserve(usize::MAX).unwrap();
        assert!(queue.reserve(1 << 20).is_err());
        assert!(queue.reserve(4 << 10).is_ok());
        drop(huge);
        assert!(queue.reserve(1 << 20).is_ok());
    }
}
