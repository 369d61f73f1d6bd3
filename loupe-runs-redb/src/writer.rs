//! The one thread that writes, and that owns the file.

use std::{
    iter,
    sync::mpsc::Receiver,
    thread::{self, JoinHandle},
};

use loupe_runs::store::{Commit, StoreError};
use redb::Database;

use crate::{
    OpenError,
    error::Fault,
    file::StoreFile,
    format::VERSION,
    queue::{Answer, Job},
    reading::{Latest, Reading},
    request::Request,
    transaction,
};

/// Dropping this waits for the writer, which ends once its queue is dropped and drained.
pub(crate) struct WriterThread(Option<JoinHandle<()>>);

impl WriterThread {
    pub(crate) fn spawn(file: StoreFile, latest: Latest, jobs: Receiver<Job>) -> Result<Self, OpenError> {
        let path = file.path.clone();
        let mut writer = Writer { file, latest, database: None };
        writer.database = Some(writer.open()?);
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
}

impl Writer {
    fn run(mut self, jobs: &Receiver<Job>) {
        while let Ok(first) = jobs.recv() {
            let waiting = iter::once(first).chain(jobs.try_iter());
            let (requests, callers): (Vec<_>, Vec<_>) = waiting.map(|job| (job.request, job.caller)).unzip();
            // Conflicts wait for the commit too: their callers must find what they lost against.
            let answers = self.write(requests).unwrap_or_else(|error| vec![Err(error); callers.len()]);
            iter::zip(callers, answers).for_each(|(caller, answer)| caller.answer(answer));
        }
    }

    fn write(&mut self, requests: Vec<Request>) -> Result<Vec<Answer>, StoreError> {
        let database = match self.database.take() {
            Some(database) => database,
            None => {
                self.open().inspect(|_| tracing::info!("the store is open again")).map_err(StoreError::unavailable)?
            }
        };
        let answers = self.commit(&database, requests).map_err(StoreError::from).inspect_err(|error| {
            tracing::error!("{error}; closing the file, to open it again");
            self.latest.set(None);
        })?;
        self.database = Some(database);
        Ok(answers)
    }

    fn commit(&self, database: &Database, requests: Vec<Request>) -> Result<Vec<Answer>, Fault> {
        let writes: Vec<_> = requests.iter().map(|request| !request.changes.is_empty()).collect();
        // Its durability is redb's default, `Immediate`.
        let mut write = database.begin_write()?;
        write.set_quick_repair(self.file.options.quick_repair);
        let answers = transaction::apply(&write, requests)?;
        if iter::zip(writes, &answers).any(|(writes, answer)| writes && matches!(answer, Ok(Commit::Applied))) {
            write.commit()?;
            self.latest.set(Some(Reading::of(database, VERSION)?));
            metrics::histogram!("loupe_runs_commit_batch_size").record(answers.len() as f64);
        } else {
            write.abort()?;
        }
        Ok(answers)
    }

    fn open(&mut self) -> Result<Database, OpenError> {
        let database = self.file.open()?;
        self.latest.set(Some(Reading::of(&database, VERSION).map_err(|fault| OpenError::new(&self.file.path, fault))?));
        Ok(database)
    }
}

impl Drop for Writer {
    /// Without a writer, reads fail too, so that a health check notices.
    fn drop(&mut self) {
        self.latest.set(None);
    }
}
