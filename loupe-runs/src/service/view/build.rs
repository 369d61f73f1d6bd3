//! Building a segment in memory from the records of runs.
//!
//! A *segment* holds runs in columns, and a *draft* is one that is being built. Its *parts* are the groups of columns
//! that it has. A *swept* run is one of which the retention sweep has left only the facts.

use crate::{
    Runs,
    record::{Kind, Record, Run, Unfolded},
    store::{Key, Store, StoreError, Stored},
    value::State,
    view::{Draft, Part, Parts, Segment},
};

impl Runs {
    /// A segment with `parts` of `records`, each of which is a run or the facts of a swept run.
    pub(crate) async fn build_segment(&self, records: Vec<Stored>, parts: Parts) -> Result<Segment, StoreError> {
        let mut draft = Draft::new(parts);
        self.add_to_draft(&mut draft, records, parts).await?;
        Ok(draft.finish())
    }

    /// Adds `records` to a draft that has `parts`. Open runs are added with their latest progress.
    pub(super) async fn add_to_draft(
        &self,
        draft: &mut Draft<'_>,
        mut records: Vec<Stored>,
        parts: Parts,
    ) -> Result<(), StoreError> {
        records.sort_unstable_by_key(|stored| stored.sequence);
        self.show_progress(records.iter_mut().filter_map(as_run_mut)).await?;
        // Only a question about costs would notice a usage that is missing.
        if parts.has(Part::Shares) || parts.has(Part::Figures) {
            self.reread_runs_without_usage(&mut records).await?;
        }

        for Stored { record: Record(kind), sequence, .. } in records {
            match kind {
                Kind::Run(run) => draft.add_run(sequence, &run),
                Kind::Facts(facts) => draft.add_swept(sequence, &facts),
                Kind::Unmigrated(_) => {
                    return Err(StoreError::read_only("it has an earlier format, so open it for writing once"));
                }
                _ => return Err(StoreError::corrupt("a table of runs holds a record of another kind")),
            }
        }
        Ok(())
    }

    /// For each note that the view is behind on a run: the record of that run, or its facts if it is swept by now.
    pub(super) async fn noted_runs(&self, notes: &[Unfolded]) -> Result<Vec<Option<Stored>>, StoreError> {
        let keys: Vec<_> = notes.iter().map(key_of_noted_run).collect();
        let mut records = self.store.get(&keys).await?;
        for (note, record) in notes.iter().zip(&mut records) {
            if record.is_none() {
                *record = self.store.get(&[Key::facts(note.run)]).await?.pop().flatten();
            }
        }
        Ok(records)
    }

    /// Reads again each run that is under way and has no usage, and replaces those that have changed.
    ///
    /// A run and its progress are two reads. If the run closed or was swept between them, its progress was gone by the
    /// second, and it would seem to have cost nothing.
    async fn reread_runs_without_usage(&self, records: &mut [Stored]) -> Result<(), StoreError> {
        let suspects: Vec<_> = records.iter_mut().filter(|stored| may_have_lost_its_progress(stored)).collect();
        if suspects.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = suspects.iter().map(|stored| stored.record.key()).collect();
        let current_records = self.store.get(&keys).await?;

        for (stored, current) in suspects.into_iter().zip(current_records) {
            let version = stored.version;
            let Some(run) = as_run_mut(stored) else { continue };
            if let Some(current) = current {
                let mut current = current.downcast::<Run>()?;
                if current.version != version {
                    self.show_progress([&mut current.record]).await?;
                    *run = current.record;
                }
            } else if let Some(facts) = self.store.get(&[Key::facts(run.id)]).await?.pop().flatten() {
                // The run was swept meanwhile, and its facts have taken its progress.
                *stored = facts;
            }
        }
        Ok(())
    }
}

fn key_of_noted_run(note: &Unfolded) -> Key {
    match note.of {
        Some(identity) => Key::run(identity),
        None => Key::facts(note.run),
    }
}

fn may_have_lost_its_progress(stored: &Stored) -> bool {
    let Kind::Run(run) = &stored.record.0 else { return false };
    run.state.is_open() && run.state != State::Queued && run.sent_usage().is_none()
}

fn as_run_mut(stored: &mut Stored) -> Option<&mut Run> {
    if let Kind::Run(run) = &mut stored.record.0 { Some(run) } else { None }
}
