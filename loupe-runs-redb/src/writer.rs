//! The one thread that writes, and that owns the file.

use std::{
    iter,
    sync::mpsc::{Receiver, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use loupe_runs::store::{Commit, FORMAT, StoreError};
use redb::Database;

use crate::{
    OpenError,
    error::{Fault, contained},
    file::{StoreFile, flush_name},
    queue::{Answer, Caller, Job},
    reading::{Latest, Reading, Retired},
    request::Request,
    rewrite::{self, Rewrite},
    transaction,
};

/// Each try after a failure reads the whole file. The first comes at once, and the pauses then double.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(10)];

/// Dropping this waits for the writer, which ends once its queue is dropped and drained.
pub(crate) struct WriterThread(Option<JoinHandle<()>>);

impl WriterThread {
    pub(crate) fn spawn(file: StoreFile, latest: Latest, jobs: Receiver<Job>) -> Result<Self, OpenError> {
        let path = file.path.clone();
        let (database, retired, trouble, rewrite, asked_to_rewrite) = Default::default();
        let mut writer = Writer { file, latest, database, retired, trouble, rewrite, asked_to_rewrite };
        let database = writer.file.open_and_shrink()?;
        writer.database = Some(writer.begin_reading(database)?);
        // A crash may have left one, with what was to be erased.
        std::fs::remove_file(rewrite::draft_of(&path)).ok();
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
    database: Option<Database>,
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
            let wait = if self.rewrite.is_some() { Duration::from_millis(20) } else { Duration::MAX };
            let first = match jobs.recv_timeout(wait) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            let mut commits = Vec::new();
            for job in first.into_iter().chain(jobs.try_iter()) {
                match job {
                    Job::Commit(request, caller) => commits.push((request, caller)),
                    Job::Rewrite(caller) => self.asked_to_rewrite.push(caller),
                }
            }
            if !commits.is_empty() {
                let (requests, callers): (Vec<_>, Vec<_>) = commits.into_iter().unzip();
                // Conflicts wait for the commit too: their callers must find what they lost against.
                let answers = self.write(requests).unwrap_or_else(|error| vec![Err(error); callers.len()]);
                iter::zip(callers, answers).for_each(|(caller, answer)| caller.answer(answer));
            }
            self.see_to_rewrites();
        }
    }

    fn write(&mut self, requests: Vec<Request>) -> Result<Vec<Answer>, StoreError> {
        let is_pausing = |trouble: &&Trouble| trouble.at.elapsed() < trouble.pause;
        if let Some(trouble) = self.trouble.as_ref().filter(is_pausing) {
            return Err(trouble.error.clone());
        }
        let database = self
            .database
            .take()
            .map_or_else(|| self.open(), Ok)
            .map_err(|error| self.note(StoreError::unavailable(error)))?;
        let (has_writes, copies) =
            (requests.iter().any(|it| !it.changes.is_empty()), self.rewrite.as_ref().map(|_| requests.clone()));
        match contained(|| self.commit(&database, requests)) {
            Ok(answers) => {
                if has_writes
                    && answers.iter().any(|it| matches!(it, Ok(Commit::Applied)))
                    && self.trouble.take().is_some()
                {
                    tracing::info!("the store takes writes again");
                }
                self.rewrite.iter_mut().zip(copies).for_each(|((rewrite, _), copies)| rewrite.note(copies));
                self.database = Some(database);
                Ok(answers)
            }
            Err(fault) => {
                let error = StoreError::from(fault);
                tracing::error!("{error}; closing the file, to open it again");
                self.latest.set(None);
                self.abandon_rewrite(&error);
                drop(database);
                // Reads can go on where writes cannot.
                self.database = self.open().ok();
                Err(self.note(error))
            }
        }
    }

    fn note(&mut self, error: StoreError) -> StoreError {
        let pause =
            self.trouble.as_ref().map_or(Duration::ZERO, |before| (before.pause * 2).clamp(PAUSES[0], PAUSES[1]));
        self.trouble = Some(Trouble { error: error.clone(), at: Instant::now(), pause });
        error
    }

    fn see_to_rewrites(&mut self) {
        if let Some((rewrite, callers)) = self.rewrite.take_if(|(rewrite, _)| rewrite.is_due()) {
            let replaced = rewrite.finish(&self.file.path).and_then(|database| self.replace_with(database));
            answer_all(callers, replaced.map_err(not_rewritten));
        }
        if self.rewrite.is_none() && !self.asked_to_rewrite.is_empty() {
            let callers = std::mem::take(&mut self.asked_to_rewrite);
            let database =
                self.database.as_ref().ok_or_else(|| std::io::Error::other("it is closed after a failure").into());
            match database.and_then(|database| Rewrite::begin(database, &self.file.path, &self.file.options)) {
                Ok(rewrite) => self.rewrite = Some((rewrite, callers)),
                Err(fault) => answer_all(callers, Err(not_rewritten(fault))),
            }
        }
    }

    /// `database` has the file's name already.
    fn replace_with(&mut self, database: Database) -> Result<(), Fault> {
        let retired = std::mem::take(&mut self.retired);
        self.database.take().map(|old| retired.set(old));
        let reading = flush_name(&self.file.path)
            .map_err(Fault::from)
            .and_then(|()| Reading::of(&database, FORMAT, &self.retired));
        self.latest.set(Some(reading.inspect_err(|_| self.latest.set(None))?));
        self.database = Some(database);
        Ok(())
    }

    fn abandon_rewrite(&mut self, error: &StoreError) {
        if let Some((rewrite, callers)) = self.rewrite.take() {
            rewrite.abandon();
            answer_all(callers, Err(error.clone()));
        }
    }

    fn commit(&self, database: &Database, requests: Vec<Request>) -> Result<Vec<Answer>, Fault> {
        let writes: Vec<_> = requests.iter().map(|request| !request.changes.is_empty()).collect();
        // Its durability is redb's default, `Immediate`.
        let mut write = database.begin_write()?;
        // With one phase, redb takes damage in the last commit before a crash for a torn write, and drops that commit.
        write.set_two_phase_commit(true);
        write.set_quick_repair(self.file.options.quick_repair);
        let before = self.latest.get().ok_or_else(|| std::io::Error::other("it is closed after a failure"))?;
        let (answers, pending) = transaction::apply(&write, &before.pending, requests)?;
        if iter::zip(writes, &answers).any(|(writes, answer)| writes && matches!(answer, Ok(Commit::Applied))) {
            write.commit()?;
            self.latest.set(Some(before.following(database, pending)?));
            metrics::histogram!("loupe_runs_commit_batch_size").record(answers.len() as f64);
        } else {
            write.abort()?;
        }
        Ok(answers)
    }

    fn open(&mut self) -> Result<Database, OpenError> {
        let database = self.file.open()?;
        self.begin_reading(database)
    }

    fn begin_reading(&mut self, database: Database) -> Result<Database, OpenError> {
        self.latest.set(Some(
            Reading::of(&database, FORMAT, &self.retired).map_err(|fault| OpenError::new(&self.file.path, fault))?,
        ));
        Ok(database)
    }
}

fn answer_all(callers: Vec<Caller>, answer: Result<(), StoreError>) {
    callers.into_iter().for_each(|caller| caller.answer(answer.clone().map(|()| Commit::Applied)));
}

fn not_rewritten(fault: Fault) -> StoreError {
    let cause = StoreError::from(fault);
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
    }
}
