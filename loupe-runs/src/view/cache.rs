//! The parts of segments that were read lately. A segment never changes, so none can be out of date.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;
use uuid::Uuid;

use super::{Entry, Part, Parts, Segment};
use crate::value::ProjectId;

/// About what a million runs take.
const USUAL_CAPACITY: usize = 80 << 20;

pub(crate) struct Cache(Mutex<Held>);

struct Held {
    /// By the start of their range, so that a segment takes the place of the one that it replaces.
    segments: HashMap<(ProjectId, i64), (Uuid, Segment)>,
    bytes: usize,
    capacity: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self(Mutex::new(Held { segments: HashMap::new(), bytes: 0, capacity: USUAL_CAPACITY }))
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
        for part in Self::never_holds().iter() {
            segment.blocks[part as usize] = None;
        }
        held.bytes += size_of(&segment);
        let replaced = held.segments.insert((project, entry.start), (entry.id, segment));
        held.bytes -= replaced.map_or(0, |(_, segment)| size_of(&segment));
        held.trim();
    }

    pub(crate) fn capacity(&self) -> usize {
        self.held().capacity
    }

    pub(crate) fn set_capacity(&self, bytes: usize) {
        let mut held = self.held();
        held.capacity = bytes;
        held.trim();
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held {
    fn trim(&mut self) {
        // Any will do. Taking the least recent would leave a scan of more than fits with no hit at all.
        while self.bytes > self.capacity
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
    fn it_holds_as_much_as_its_capacity() {
        let (cache, segment) = (Cache::default(), Draft::new(Parts::ALL).finish());
        let entry = Entry::from_figures(Default::default());
        let fill = || {
            for _ in 0..=USUAL_CAPACITY / 4096 {
                cache.put(ProjectId::random(), &entry, &segment);
            }
            mebibytes(&cache)
        };
        assert_eq!(fill(), 80);
        cache.set_capacity(30 << 20);
        assert_eq!((mebibytes(&cache), fill()), (30, 30));
        cache.set_capacity(0);
        assert_eq!(fill(), 0);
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
