//! The one thread that writes, and that owns the file.

use std::{
    iter,
    sync::mpsc::{Receiver, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use loupe_runs::store::{Commit, FORMAT, StoreError};

use crate::{
    OpenError,
    committer::{Committed, Committer, IDLE_AFTER},
    error::{Fault, contained},
    file::{Opened, StoreFile},
    queue::{Answer, Caller, Job},
    reading::{Latest, Reading, Retired},
    request::Request,
    rewrite::Rewrite,
};

/// Each try after a failure reads the whole file. The first comes at once, and the pauses then double.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LOOK_AT_A_REWRITE_EVERY: Duration = Duration::from_millis(20);

/// Dropping this waits for the writer, which ends once its queue is dropped and drained.
pub(crate) struct WriterThread(Option<JoinHandle<()>>);

impl WriterThread {
    pub(crate) fn spawn(file: StoreFile, latest: Latest, jobs: Receiver<Job>) -> Result<Self, OpenError> {
        let path = file.path.clone();
        let committer = file.open_at_start()?;
        let mut writer = Writer {
            file,
            latest,
            committer: None,
            retired: Retired::default(),
            trouble: None,
            rewrite: None,
            asked_to_rewrite: Vec::new(),
        };
        writer.take_into_use(committer).map_err(|fault| OpenError::new(&path, fault))?;
        let thread = thread::Builder::new().name("loupe-runs-redb".to_owned()).spawn(move || writer.run(&jobs));
        Ok(Self(Some(thread.map_err(|error| OpenError::new(&path, error))?)))
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        // A panic of the writer was reported when it happened.
        let _ = self.0.take().map(JoinHandle::join);
    }
}

struct Writer {
    file: StoreFile,
    latest: Latest,
    /// `None` from a failure until the file opens again.
    committer: Option<Committer>,
    retired: Retired,
    /// From a failure until a commit succeeds.
    trouble: Option<Trouble>,
    /// The one under way, with those who wait for it.
    rewrite: Option<(Rewrite, Vec<Caller>)>,
    /// What these have deleted may be in the snapshot of the one under way.
    asked_to_rewrite: Vec<Caller>,
}

struct Trouble {
    error: StoreError,
    at: Instant,
    pause: Duration,
}

impl Writer {
    fn run(mut self, jobs: &Receiver<Job>) {
        loop {
            let first = match jobs.recv_timeout(self.longest_wait()) {
                Ok(job) => Some(job),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let mut requests = Vec::new();
            let mut callers = Vec::new();
            for job in first.into_iter().chain(jobs.try_iter()) {
                match job {
                    Job::Commit(request, caller) => {
                        requests.push(request);
                        callers.push(caller);
                    }
                    Job::Rewrite(caller) => self.asked_to_rewrite.push(caller),
                }
            }
            if !requests.is_empty() {
                // Conflicts wait for the commit too: their callers must find what they lost against.
                let answers = self.write(requests).unwrap_or_else(|error| vec![Err(error); callers.len()]);
                for (caller, answer) in iter::zip(callers, answers) {
                    caller.answer(answer);
                }
            }
            self.checkpoint_if_idle();
            self.see_to_rewrites();
        }
    }

    fn longest_wait(&self) -> Duration {
        if self.rewrite.is_some() {
            LOOK_AT_A_REWRITE_EVERY
        } else if self.committer.as_ref().is_some_and(Committer::needs_log) {
            IDLE_AFTER
        } else {
            Duration::MAX
        }
    }

    fn write(&mut self, requests: Vec<Request>) -> Result<Vec<Answer>, StoreError> {
        if let Some(trouble) = &self.trouble
            && trouble.at.elapsed() < trouble.pause
        {
            return Err(trouble.error.clone());
        }
        if self.committer.is_none() {
            self.open_again().map_err(|error| self.note(StoreError::unavailable(error)))?;
        }
        contained(|| self.commit(requests)).map_err(|fault| self.recover_from(fault))
    }

    fn commit(&mut self, requests: Vec<Request>) -> Result<Vec<Answer>, Fault> {
        let (Some(committer), Some(before)) = (&mut self.committer, self.latest.get()) else { return Err(closed()) };
        let copies = self.rewrite.is_some().then(|| requests.clone());
        let may_log = self.rewrite.is_none() && !self.file.options.quick_repair;
        let Committed { answers, pending } = committer.commit(&before.pending, requests, may_log)?;
        if let Some(pending) = pending {
            self.latest.set(Some(before.following(&committer.database, pending)?));
            metrics::histogram!("loupe_runs_commit_batch_size").record(answers.len() as f64);
            if self.trouble.take().is_some() {
                tracing::info!("the store takes writes again");
            }
            if let (Some((rewrite, _)), Some(copies)) = (&mut self.rewrite, copies) {
                rewrite.note(copies);
            }
        }
        Ok(answers)
    }

    /// After a failure this waits for the next commit, so that a full disk is not read over and over.
    fn checkpoint_if_idle(&mut self) {
        if let Some(committer) = &mut self.committer
            && self.trouble.is_none()
            && committer.is_idle()
            && let Err(fault) = contained(|| committer.do_without_log())
        {
            self.recover_from(fault);
        }
    }

    /// Closes the file and opens it again, since reads can go on where writes cannot.
    fn recover_from(&mut self, fault: Fault) -> StoreError {
        let error = StoreError::from(fault);
        tracing::error!("{error}; closing the file, to open it again");
        self.latest.set(None);
        self.abandon_rewrite(&error);
        self.committer = None;
        self.open_again().ok();
        self.note(error)
    }

    fn note(&mut self, error: StoreError) -> StoreError {
        let pause = match &self.trouble {
            Some(before) => (before.pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
            None => Duration::ZERO,
        };
        self.trouble = Some(Trouble { error: error.clone(), at: Instant::now(), pause });
        error
    }

    fn see_to_rewrites(&mut self) {
        if let Some((rewrite, callers)) = self.rewrite.take_if(|(rewrite, _)| rewrite.is_due()) {
            let replaced = rewrite.finish().and_then(|copy| self.replace_with(copy));
            answer_all(callers, replaced.map_err(|fault| not_rewritten(&fault.into())));
        }
        if self.rewrite.is_none() && !self.asked_to_rewrite.is_empty() {
            let callers = std::mem::take(&mut self.asked_to_rewrite);
            match self.begin_rewrite() {
                Ok(rewrite) => self.rewrite = Some((rewrite, callers)),
                Err(cause) => answer_all(callers, Err(not_rewritten(&cause))),
            }
        }
    }

    fn begin_rewrite(&mut self) -> Result<Rewrite, StoreError> {
        let committer = self.committer.as_mut().ok_or_else(closed)?;
        // The log holds deleted data too.
        match contained(|| committer.remove_log()) {
            Ok(()) => Ok(Rewrite::begin(&committer.database, &self.file)?),
            Err(fault) => Err(self.recover_from(fault)),
        }
    }

    /// `copy` has the file's name already.
    fn replace_with(&mut self, copy: Opened) -> Result<(), Fault> {
        let retired = std::mem::take(&mut self.retired);
        if let Some(old) = self.committer.take() {
            if let Some(sums) = &old.sums {
                sums.stop_saving();
            }
            retired.set(old.database).ok();
        }
        let replaced = match self.file.disk.flush_names() {
            Ok(()) => {
                let mut committer = self.file.committer_of(copy, false);
                committer.note_measured().and_then(|()| self.take_into_use(committer))
            }
            Err(error) => Err(error.into()),
        };
        replaced.inspect_err(|_| self.latest.set(None))
    }

    fn abandon_rewrite(&mut self, error: &StoreError) {
        if let Some((rewrite, callers)) = self.rewrite.take() {
            rewrite.abandon();
            answer_all(callers, Err(error.clone()));
        }
    }

    fn open_again(&mut self) -> Result<(), OpenError> {
        let committer = self.file.open_again()?;
        self.take_into_use(committer).map_err(|fault| OpenError::new(&self.file.path, fault))
    }

    fn take_into_use(&mut self, committer: Committer) -> Result<(), Fault> {
        self.latest.set(Some(Reading::of(&committer.database, FORMAT, &self.retired)?));
        self.committer = Some(committer);
        Ok(())
    }
}

fn closed() -> Fault {
    std::io::Error::other("it is closed after a failure").into()
}

fn answer_all(callers: Vec<Caller>, answer: Result<(), StoreError>) {
    for caller in callers {
        caller.answer(answer.clone().map(|()| Commit::Applied));
    }
}

fn not_rewritten(cause: &StoreError) -> StoreError {
    StoreError::unavailable(format!(
        "deleted data is still in its file, since no new one can be written beside it: {}",
        cause.get_ref()
    ))
}

impl Drop for Writer {
    /// Without a writer, reads fail too, so that a health check notices.
    fn drop(&mut self) {
        self.abandon_rewrite(&StoreError::unavailable("it was closed"));
        self.latest.set(None);
        if let Some(committer) = self.committer.take() {
            committer.close();
        }
    }
}
