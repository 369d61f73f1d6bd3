//! The way to the writer, bounded by bytes.

use std::sync::{Arc, mpsc};

use loupe_runs::store::{Commit, StoreError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::request::Request;

/// A state report takes a few KiB.
const LARGEST_SMALL_REQUEST: u32 = 64 << 10;
const ROOM_FOR_SMALL: u32 = 16 << 20;
/// Two of the largest batches of tool calls.
const ROOM_FOR_LARGE: u32 = 144 << 20;

pub(crate) type Answer = Result<Commit, StoreError>;

pub(crate) enum Job {
    Commit(Request, Caller),
    /// See [`rewrite`](crate::rewrite).
    Rewrite(Caller),
}

/// Whoever waits for a job. It keeps the job's room until the job is done, also where the caller has gone.
pub(crate) struct Caller {
    answer: oneshot::Sender<Answer>,
    room: OwnedSemaphorePermit,
}

impl Caller {
    pub(crate) fn answer(self, answer: Answer) {
        // The room is free before the caller can come back for it.
        drop(self.room);
        let _ = self.answer.send(answer);
    }
}

pub(crate) struct Queue {
    jobs: mpsc::Sender<Job>,
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Queue {
    pub(crate) fn new() -> (Self, mpsc::Receiver<Job>) {
        let (jobs, receiver) = mpsc::channel();
        let room = |bytes: u32| Arc::new(Semaphore::new(bytes as usize));
        (Self { jobs, small: room(ROOM_FOR_SMALL), large: room(ROOM_FOR_LARGE) }, receiver)
    }

    pub(crate) async fn submit(&self, request: Request) -> Answer {
        self.ask(request.bytes(), |caller| Job::Commit(request, caller)).await
    }

    pub(crate) async fn rewrite(&self) -> Result<(), StoreError> {
        self.ask(1, Job::Rewrite).await.map(drop)
    }

    async fn ask(&self, bytes: usize, job: impl FnOnce(Caller) -> Job) -> Answer {
        let room = self.reserve(bytes)?;
        let (answer, answered) = oneshot::channel();
        // A job that cannot be sent is dropped, which its caller learns on the next line.
        let _ = self.jobs.send(job(Caller { answer, room }));
        answered.await.map_err(|_| StoreError::unavailable("its writer has stopped"))?
    }

    /// A request that is larger than all the room gets in alone.
    fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, StoreError> {
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX).min(ROOM_FOR_LARGE);
        let room = if bytes <= LARGEST_SMALL_REQUEST { &self.small } else { &self.large };
        Arc::clone(room).try_acquire_many_owned(bytes).map_err(|_| StoreError::unavailable("its write queue is full"))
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
