//! Optimistic transactions: the one way in which the service writes.
//!
//! A [`Tx`] remembers the version of each record that it reads, and collects its writes. Its commit applies only if
//! none of those records has changed meanwhile. [`Runs::retry`] repeats an attempt that has lost such a race.
//!
//! Each such condition is a *guard*. A *tombstone* is the record that marks a project or an account as deleted.

mod effects;
mod lookups;
mod retry;

use hashbrown::{HashMap, HashSet, hash_map::Entry};
pub(crate) use lookups::Found;
pub(crate) use retry::Abort;

use self::effects::PendingEffects;
use super::Runs;
use crate::{
    Error, Project, Result,
    engine::effects::Effects,
    record::{Content, Kind, Owner, Record, Run},
    store::{ChangeSet, Commit, Guard, Key, Store, StoreError, Stored, Write},
    value::{ProjectId, Timestamp},
};

/// One attempt at a change. Whatever it reads becomes a guard of its commit. It does not read its own writes.
pub(crate) struct Tx<'a> {
    pub(super) runs: &'a Runs,
    /// The second in which the attempt began.
    pub(crate) now: Timestamp,
    required_owners: Vec<RequiredOwner>,
    /// The records that were [fetched](Self::fetch) ahead, and that the commit does not depend on yet.
    prefetched: HashMap<Key, Option<Stored>>,
    /// The records that the commit depends on, each `None` where it was absent.
    read: HashMap<Key, Option<Stored>>,
    /// Whether the store has only [guessed](Store::guess) the prefetched records.
    is_guessing: bool,
    writes: Vec<Write>,
    effects: PendingEffects,
}

/// A project or an account that must not be deleted when the transaction commits.
struct RequiredOwner {
    owner: Owner,
    error_if_deleted: Error,
}

/// Whether the change of a run raises its events and alerts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Notify {
    Yes,
    No,
}

impl Runs {
    /// Begins a transaction that depends on no project and no account.
    pub(crate) fn begin(&self) -> Tx<'_> {
        Tx {
            runs: self,
            now: self.this_second(),
            required_owners: Vec::new(),
            prefetched: HashMap::new(),
            read: HashMap::new(),
            is_guessing: false,
            writes: Vec::new(),
            effects: PendingEffects::default(),
        }
    }

    /// Begins a transaction that commits only while the project exists. It requires no account, since a run's owner may
    /// have handed the project on and been deleted since.
    pub(crate) fn begin_in_project(&self, project: ProjectId) -> Tx<'_> {
        let mut tx = self.begin();
        tx.require(Owner::Project(project));
        tx
    }

    /// Begins a transaction that commits only while the project and its owner's account exist.
    pub(crate) fn begin_as_owner(&self, project: &Project) -> Tx<'_> {
        let mut tx = self.begin_in_project(project.id);
        let owner = Owner::Account(project.owner);
        tx.required_owners.push(RequiredOwner { owner, error_if_deleted: Error::ProjectDeleted });
        tx
    }

    /// Begins a transaction for a report, which commits only while the caller's account exists too.
    pub(crate) fn begin_report(&self, project: &Project) -> Result<Tx<'_>> {
        project.check_report()?;
        let mut tx = self.begin_as_owner(project);
        tx.require(Owner::Account(project.person().account));
        Ok(tx)
    }
}

impl Tx<'_> {
    /// Lets the commit through only while `owner` is not deleted.
    pub(crate) fn require(&mut self, owner: Owner) {
        if self.required_owners.iter().any(|required| required.owner == owner) {
            return;
        }
        let error_if_deleted = match owner {
            Owner::Project(_) => Error::ProjectDeleted,
            Owner::Account(_) => Error::AccountDeleted,
        };
        self.required_owners.push(RequiredOwner { owner, error_if_deleted });
    }

    /// Reads, in one call of the store, records that may be needed. The commit depends only on those that
    /// [`get`](Self::get) then takes.
    pub(crate) async fn fetch(&mut self, keys: &[Key]) -> Result<(), StoreError> {
        let is_unread = |key: &&Key| !self.prefetched.contains_key(*key) && !self.read.contains_key(*key);
        let keys: Vec<Key> = keys.iter().filter(is_unread).cloned().collect();
        if !keys.is_empty() {
            let found = self.runs.store.get(&keys).await?;
            self.prefetched.extend(keys.into_iter().zip(found));
        }
        Ok(())
    }

    /// Takes the store's guesses as if they were fetched. Only the guards of a commit can prove them, so an attempt
    /// that then writes nothing ends in a conflict.
    pub(crate) fn assume(&mut self, keys: Vec<Key>, guesses: Vec<Option<Stored>>) {
        self.prefetched.extend(keys.into_iter().zip(guesses));
        self.is_guessing = true;
    }

    /// Reads a record, and makes the commit depend on its version, or on its absence.
    pub(crate) async fn get<T: Content>(&mut self, key: Key) -> Result<Option<T>, StoreError> {
        let stored = match self.read.entry(key) {
            Entry::Occupied(read) => read.get().clone(),
            Entry::Vacant(unread) => {
                let stored = match self.prefetched.remove(unread.key()) {
                    Some(prefetched) => prefetched,
                    None => self.runs.store.get(std::slice::from_ref(unread.key())).await?.pop().flatten(),
                };
                unread.insert(stored).clone()
            }
        };
        downcast(stored)
    }

    /// Takes a record that was [fetched](Self::fetch), without making the commit depend on it.
    pub(crate) fn take_unguarded<T: Content>(&mut self, key: &Key) -> Result<Option<T>, StoreError> {
        downcast(self.prefetched.remove(key).flatten())
    }

    /// Makes the commit depend on a record that came from a scan, and returns that record.
    pub(crate) fn adopt<T: Content + Clone>(&mut self, stored: Stored<T>) -> T {
        let copy = Stored::new(stored.record.clone().into_record(), stored.version, stored.sequence);
        self.read.entry(copy.record.key()).or_insert(Some(copy));
        stored.record
    }

    /// Writes a record, unless it is just as it was read. The change of a run raises its events and alerts.
    pub(crate) fn put(&mut self, record: impl Content) {
        self.put_if_changed(record.into_record(), Notify::Yes);
    }

    /// Writes a run, and raises no event and no alert.
    pub(crate) fn put_quietly(&mut self, run: Run) {
        self.put_if_changed(run.into_record(), Notify::No);
    }

    /// Writes a run that is just as it was read, because a record that its guard covers has changed.
    pub(crate) fn renew_version(&mut self, run: Run) {
        self.writes.push(Write::Put(run.into_record()));
    }

    /// Creates a record with the sequence of another, which is its number in the order of creation, so that it takes
    /// that record's place in every order.
    pub(crate) fn restore(&mut self, record: impl Content, sequence: i64) {
        let record = record.into_record();
        let state_before = None;
        self.mark_unfolded(&record, state_before);
        self.writes.push(Write::Restore(record, sequence));
    }

    pub(crate) fn delete(&mut self, key: Key) {
        self.writes.push(Write::Delete(key));
    }

    pub(crate) fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Commits the writes, and returns `answer`. With nothing to write, it does not call the store as a rule.
    pub(crate) async fn commit<T>(mut self, answer: T) -> Result<T, Abort> {
        self.write_dependent_records().await?;
        if self.writes.is_empty() {
            // Only a commit can prove a guess, so the answer must be found again from a real read.
            if self.is_guessing {
                return Err(Abort::Conflict);
            }
            // This may be the retry of a commit that failed, and that is visible without being durable.
            self.runs.confirm_durable().await?;
            return Ok(answer);
        }

        let changes = ChangeSet::new(guards(self.read, &self.required_owners), last_for_each_key(self.writes));
        match self.runs.commit(changes).await? {
            Commit::Applied => {
                self.effects.update_caches(self.runs);
                Ok(answer)
            }
            Commit::Conflict if self.is_guessing => Err(Abort::Conflict),
            Commit::Conflict => {
                check_none_is_deleted(self.runs, self.required_owners).await?;
                Err(Abort::Conflict)
            }
        }
    }

    /// Writes a record unless it is just as it was read, together with all that its change sets off.
    fn put_if_changed(&mut self, record: Record, notify: Notify) {
        let before = match self.read.get(&record.key()) {
            Some(Some(stored)) => Some(&stored.record),
            _ => None,
        };
        if before == Some(&record) {
            return;
        }
        self.effects.count_added_spend(before, &record);

        let run_before = match before {
            Some(Record(Kind::Run(run))) => Some(&**run),
            _ => None,
        };
        let state_before = run_before.map(|run| run.state);
        if let Kind::Run(run) = &record.0 {
            let effects = Effects::of(run_before, run);
            self.apply_effects(run, effects, notify);
        }
        self.mark_unfolded(&record, state_before);
        self.writes.push(Write::Put(record));
    }
}

/// Turns the error for a deleted project or account into an empty result, for work that goes over many projects.
pub(crate) fn unless_deleted<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(Error::ProjectDeleted | Error::AccountDeleted) => Ok(T::default()),
        other => other,
    }
}

/// The record in what the store has returned for one key.
pub(super) fn downcast<T: Content>(stored: Option<Stored>) -> Result<Option<T>, StoreError> {
    match stored {
        Some(stored) => Ok(Some(stored.downcast()?.record)),
        None => Ok(None),
    }
}

/// The conditions of a commit: each record that was read is unchanged, and no required owner has a tombstone.
fn guards(read: HashMap<Key, Option<Stored>>, owners: &[RequiredOwner]) -> Vec<Guard> {
    let unchanged = read.into_iter().map(|(key, stored)| Guard { key, version: stored.map(|stored| stored.version) });
    let not_deleted = owners.iter().map(|required| Guard { key: Key::tombstone(required.owner), version: None });
    unchanged.chain(not_deleted).collect()
}

/// Fails with the error of the first of `owners` that is deleted. A conflict that a deletion has caused is not retried.
async fn check_none_is_deleted(runs: &Runs, owners: Vec<RequiredOwner>) -> Result<()> {
    let keys: Vec<_> = owners.iter().map(|required| Key::tombstone(required.owner)).collect();
    let tombstones = runs.store.get(&keys).await?;
    for (required, tombstone) in owners.into_iter().zip(tombstones) {
        if tombstone.is_some() {
            return Err(required.error_if_deleted);
        }
    }
    Ok(())
}

/// Keeps only the last write of each key. A change set has each key at most once, while a decision may write it twice.
fn last_for_each_key(mut writes: Vec<Write>) -> Vec<Write> {
    if writes.len() > 1 {
        let mut later_keys = HashSet::with_capacity(writes.len());
        writes.reverse();
        writes.retain(|write| later_keys.insert(write.key()));
        writes.reverse();
    }
    writes
}
