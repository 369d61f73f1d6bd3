//! The parts of segments that were read lately. A segment never changes, so none can be out of date.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use hashbrown::HashMap;
use uuid::Uuid;

use super::{Entry, Part, Parts, Segment};
use crate::value::ProjectId;

/// About what a million runs take.
const MOST_BYTES: usize = 80 << 20;
/// So much can be lent before a full cache gives anything up.
const SPARE_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Cache(Mutex<Held>);

#[derive(Default)]
struct Held {
    /// By the start of their range, so that a segment takes the place of the one that it replaces.
    segments: HashMap<(ProjectId, i64), (Uuid, Segment)>,
    bytes: usize,
    lent: usize,
}

/// Memory that a service's cache does without, until this is dropped. See [`Runs::lend_memory`](crate::Runs::lend_memory).
#[must_use]
pub struct MemoryLoan {
    cache: Arc<Cache>,
    bytes: usize,
}

impl MemoryLoan {
    /// Gives back all but `bytes`.
    pub fn shrink_to(&mut self, bytes: usize) {
        let returned = self.bytes.saturating_sub(bytes);
        self.bytes -= returned;
        self.cache.held().lent -= returned;
    }
}

impl Drop for MemoryLoan {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

impl fmt::Debug for MemoryLoan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryLoan").field("bytes", &self.bytes).finish_non_exhaustive()
    }
}

impl Cache {
    /// Parts that are large, and seldom needed.
    fn never_holds() -> Parts {
        Part::Tools | Part::Ids | Part::Text
    }

    /// With whichever parts it holds.
    pub(crate) fn get(&self, project: ProjectId, entry: &Entry) -> Segment {
        let held = self.held();
        let found = held.segments.get(&(project, entry.start)).filter(|(id, _)| *id == entry.id);
        found.map(|(_, segment)| segment.clone()).unwrap_or_default()
    }

    pub(crate) fn put(&self, project: ProjectId, entry: &Entry, segment: &Segment) {
        let (mut segment, mut held) = (segment.clone(), self.held());
        Self::never_holds().iter().for_each(|part| segment.blocks[part as usize] = None);
        held.bytes += size_of(&segment);
        let replaced = held.segments.insert((project, entry.start), (entry.id, segment));
        held.bytes -= replaced.map_or(0, |(_, segment)| size_of(&segment));
        held.trim();
    }

    pub(crate) fn lend(self: &Arc<Self>, bytes: usize) -> MemoryLoan {
        let (bytes, mut held) = (bytes.min(MOST_BYTES + SPARE_BYTES), self.held());
        held.lent += bytes;
        held.trim();
        MemoryLoan { cache: Arc::clone(self), bytes }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held {
    fn trim(&mut self) {
        let most = MOST_BYTES.saturating_sub(self.lent.saturating_sub(SPARE_BYTES));
        // Any will do. Taking the least recent would leave a scan of more than fits with no hit at all.
        while self.bytes > most
            && let Some(&any) = self.segments.keys().nth(fastrand::usize(..self.segments.len()))
        {
            self.bytes -= self.segments.remove(&any).map_or(0, |(_, segment)| size_of(&segment));
        }
    }
}

/// With about what each block takes beside its bytes.
fn size_of(segment: &Segment) -> usize {
    segment.blocks.iter().flatten().map(|block| block.bytes().len() + 1024).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::Draft;

    #[test]
    fn it_does_without_what_is_lent() {
        let (cache, segment) = (Arc::new(Cache::default()), Draft::new(Parts::ALL).finish());
        let entry = Entry::from_figures(Default::default());
        let fill = || {
            (0..=MOST_BYTES / 4096).for_each(|_| cache.put(ProjectId::random(), &entry, &segment));
            mebibytes(&cache)
        };
        assert_eq!(fill(), 80);
        let (spare, mut large) = (cache.lend(8 << 20), cache.lend(usize::MAX));
        assert_eq!((mebibytes(&cache), fill()), (0, 0));
        large.shrink_to(30 << 20);
        assert_eq!(fill(), 50);
        drop(large);
        assert_eq!((fill(), spare.bytes), (80, 8 << 20));
    }

    #[test]
    fn a_segment_takes_the_place_of_the_one_that_it_replaces_without_its_large_parts() {
        let (cache, project, segment) = (Cache::default(), ProjectId::random(), Draft::new(Parts::ALL).finish());
        let [old, new] = [Uuid::nil(), Uuid::max()].map(|id| {
            let mut entry = Entry::from_figures(Default::default());
            entry.id = id;
            cache.put(project, &entry, &segment);
            entry
        });
        let held = cache.get(project, &new);
        assert!(held.has(Part::Shares.into()) && !held.has(Part::Text.into()));
        assert!(cache.get(project, &old).parts() == Parts::NONE);
        assert_eq!(cache.held().bytes, size_of(&held));
    }

    fn mebibytes(cache: &Cache) -> usize {
        cache.held().segments.values().map(|(_, segment)| size_of(segment)).sum::<usize>().div_ceil(1 << 20)
    }
}
