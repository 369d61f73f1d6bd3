//! The one thread that writes, and that owns the file.

use std::{
    iter, mem,
    sync::mpsc::{Receiver, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use loupe_runs::store::{Commit, FORMAT, StoreError};

use crate::{
    OpenError,
    committer::{Committed, Committer, IDLE_AFTER},
    error::{Fault, catch_panic},
    file::{Opened, StoreFile},
    queue::{Caller, Job},
    reader::{LatestReader, Reader, RetiredFile},
    request::{Answer, Request},
    rewrite::Rewrite,
};

/// The first retry after a failure comes at once. The pauses between further ones double within these bounds, since
/// each retry reads the whole file.
const MIN_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(10);
/// How often an otherwise idle writer looks whether a rewrite's copy is done.
const REWRITE_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Dropping this waits for the writer, which ends once its queue is dropped and drained.
pub(crate) struct WriterThread(Option<JoinHandle<()>>);

impl WriterThread {
    /// Opens the file on the calling thread, and then starts the writer.
    pub(crate) fn spawn(file: StoreFile, latest: LatestReader, jobs: Receiver<Job>) -> Result<Self, OpenError> {
        let path = file.path.clone();
        let committer = file.open_at_start()?;
        let mut writer = Writer {
            file,
            latest,
            committer: None,
            retired: RetiredFile::default(),
            failure: None,
            rewrite: None,
            waiting_for_next_rewrite: Vec::new(),
        };
        writer.install(committer).map_err(|fault| OpenError::new(&path, fault))?;

        let thread = thread::Builder::new().name("loupe-runs-redb".to_owned()).spawn(move || writer.run(&jobs));
        Ok(Self(Some(thread.map_err(|error| OpenError::new(&path, error))?)))
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        if let Some(thread) = self.0.take() {
            // A panic of the writer was reported when it happened.
            let _ = thread.join();
        }
    }
}

struct Writer {
    file: StoreFile,
    latest: LatestReader,
    /// `None` from a failure until the file opens again.
    committer: Option<Committer>,
    /// Where the open file goes once a rewrite replaces it.
    retired: RetiredFile,
    /// The latest failure, until a commit succeeds.
    failure: Option<Failure>,
    rewrite: Option<RunningRewrite>,
    /// The callers who need a rewrite that has not begun. What they have deleted may be in the running one's snapshot.
    waiting_for_next_rewrite: Vec<Caller>,
}

struct Failure {
    error: StoreError,
    at: Instant,
    /// For this long, commits get the same error without a retry.
    backoff: Duration,
}

struct RunningRewrite {
    rewrite: Rewrite,
    callers: Vec<Caller>,
}

impl Writer {
    fn run(mut self, jobs: &Receiver<Job>) {
        loop {
            let first = match jobs.recv_timeout(self.longest_wait()) {
                Ok(job) => Some(job),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            self.handle(first.into_iter().chain(jobs.try_iter()));
            self.checkpoint_if_idle();
            self.finish_rewrite_if_due();
            self.begin_rewrite_if_wanted();
        }
    }

    /// How long the writer may wait for a job before it has something else to do.
    fn longest_wait(&self) -> Duration {
        if self.rewrite.is_some() {
            REWRITE_POLL_INTERVAL
        } else if self.committer.as_ref().is_some_and(Committer::needs_log) {
            IDLE_AFTER
        } else {
            Duration::MAX
        }
    }

    /// Commits all requests among `jobs` in one transaction, and answers them.
    fn handle(&mut self, jobs: impl Iterator<Item = Job>) {
        let mut requests = Vec::new();
        let mut callers = Vec::new();
        for job in jobs {
            match job {
                Job::Commit(request, caller) => {
                    requests.push(request);
                    callers.push(caller);
                }
                Job::Rewrite(caller) => self.waiting_for_next_rewrite.push(caller),
            }
        }
        if requests.is_empty() {
            return;
        }

        // Conflicts are answered only after the commit too: their callers must be able to read what they lost against.
        let answers = self.commit_or_recover(requests).unwrap_or_else(|error| vec![Err(error); callers.len()]);
        for (caller, answer) in iter::zip(callers, answers) {
            caller.answer(answer);
        }
    }

    /// Commits `requests`, unless it is backing off. It opens a closed file first, and reopens one whose commit fails.
    fn commit_or_recover(&mut self, requests: Vec<Request>) -> Result<Vec<Answer>, StoreError> {
        if let Some(failure) = &self.failure
            && failure.at.elapsed() < failure.backoff
        {
            return Err(failure.error.clone());
        }
        if self.committer.is_none()
            && let Err(cause) = self.reopen()
        {
            let error = StoreError::unavailable(cause);
            self.back_off(&error);
            return Err(error);
        }
        match catch_panic(|| self.commit(requests)) {
            Ok(answers) => Ok(answers),
            Err(fault) => Err(self.recover_from(fault)),
        }
    }

    /// Commits `requests`, and shows the result to readers and to a running rewrite.
    fn commit(&mut self, requests: Vec<Request>) -> Result<Vec<Answer>, Fault> {
        let (Some(committer), Some(reader)) = (&mut self.committer, self.latest.get()) else { return Err(closed()) };
        let for_rewrite = if self.rewrite.is_some() { requests.clone() } else { Vec::new() };
        let may_log = self.rewrite.is_none() && !self.file.options.quick_repair;

        let Committed { answers, pending } = committer.commit(&reader.pending, requests, may_log)?;
        let Some(pending) = pending else { return Ok(answers) };

        self.latest.set(Some(reader.after_commit(&committer.database, pending)?));
        metrics::histogram!("loupe_runs_commit_batch_size").record(answers.len() as f64);
        if self.failure.take().is_some() {
            tracing::info!("the store takes writes again");
        }
        if let Some(running) = &mut self.rewrite {
            running.rewrite.add_commit(for_rewrite);
        }
        Ok(answers)
    }

    /// Lets the file of an idle store take over what its log holds. After a failure that waits for the next commit, so
    /// that a full disk is not read over and over.
    fn checkpoint_if_idle(&mut self) {
        if let Some(committer) = &mut self.committer
            && self.failure.is_none()
            && committer.is_idle()
            && let Err(fault) = catch_panic(|| committer.checkpoint_log())
        {
            self.recover_from(fault);
        }
    }

    /// Closes the file and opens it again, since reads can go on where writes cannot. Returns the error for the
    /// callers.
    fn recover_from(&mut self, fault: Fault) -> StoreError {
        let error = StoreError::from(fault);
        tracing::error!("{error}; closing the file, to open it again");
        self.latest.set(None);
        self.abandon_rewrite(&error);
        self.committer = None;

        // Where this fails, the next request after the backoff tries again.
        let _ = self.reopen();
        self.back_off(&error);
        error
    }

    fn back_off(&mut self, error: &StoreError) {
        let backoff = match &self.failure {
            Some(earlier) => (earlier.backoff * 2).clamp(MIN_BACKOFF, MAX_BACKOFF),
            None => Duration::ZERO,
        };
        self.failure = Some(Failure { error: error.clone(), at: Instant::now(), backoff });
    }

    fn reopen(&mut self) -> Result<(), OpenError> {
        let committer = self.file.reopen()?;
        self.install(committer).map_err(|fault| OpenError::new(&self.file.path, fault))
    }

    /// Makes a file that was just opened the one that is read and written.
    fn install(&mut self, committer: Committer) -> Result<(), Fault> {
        self.latest.set(Some(Reader::open(&committer.database, FORMAT, &self.retired)?));
        self.committer = Some(committer);
        Ok(())
    }

    fn begin_rewrite_if_wanted(&mut self) {
        if self.rewrite.is_some() || self.waiting_for_next_rewrite.is_empty() {
            return;
        }
        let callers = mem::take(&mut self.waiting_for_next_rewrite);
        match self.begin_rewrite() {
            Ok(rewrite) => self.rewrite = Some(RunningRewrite { rewrite, callers }),
            Err(cause) => answer_all(callers, Err(not_rewritten(&cause))),
        }
    }

    fn begin_rewrite(&mut self) -> Result<Rewrite, StoreError> {
        let committer = self.committer.as_mut().ok_or_else(closed)?;
        // The log holds deleted data too.
        match catch_panic(|| committer.remove_log()) {
            Ok(()) => Ok(Rewrite::begin(&committer.database, &self.file)?),
            Err(fault) => Err(self.recover_from(fault)),
        }
    }

    fn finish_rewrite_if_due(&mut self) {
        let Some(RunningRewrite { rewrite, callers }) = self.rewrite.take_if(|running| running.rewrite.is_due()) else {
            return;
        };
        match rewrite.finish().and_then(|copy| self.switch_to(copy)) {
            Ok(()) => answer_all(callers, Ok(Commit::Applied)),
            Err(fault) => answer_all(callers, Err(not_rewritten(&fault.into()))),
        }
    }

    /// Replaces the open file with its rewritten `copy`, which has the store's name already. After an error no file is
    /// open.
    fn switch_to(&mut self, copy: Opened) -> Result<(), Fault> {
        let retired = mem::take(&mut self.retired);
        if let Some(old) = self.committer.take() {
            if let Some(sums) = &old.sums {
                sums.stop_saving();
            }
            let _ = retired.set(old.database);
        }

        let installed = self.install_copy(copy);
        if installed.is_err() {
            self.latest.set(None);
        }
        installed
    }

    fn install_copy(&mut self, copy: Opened) -> Result<(), Fault> {
        self.file.disk.sync_directory()?;
        let needs_log = false;
        let mut committer = self.file.committer_of(copy, needs_log);
        committer.reset_freed_bytes()?;
        self.install(committer)
    }

    fn abandon_rewrite(&mut self, error: &StoreError) {
        if let Some(RunningRewrite { rewrite, callers }) = self.rewrite.take() {
            rewrite.abandon();
            answer_all(callers, Err(error.clone()));
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.abandon_rewrite(&StoreError::unavailable("it was closed"));
        // Without a writer, reads must fail too, so that a health check notices.
        self.latest.set(None);
        if let Some(committer) = self.committer.take() {
            committer.close();
        }
    }
}

fn closed() -> Fault {
    std::io::Error::other("it is closed after a failure").into()
}

fn answer_all(callers: Vec<Caller>, answer: Answer) {
    for caller in callers {
        caller.answer(answer.clone());
    }
}

fn not_rewritten(cause: &StoreError) -> StoreError {
    StoreError::unavailable(format!(
        "deleted data is still in its file, since no new one can be written beside it: {}",
        cause.get_ref()
    ))
}
