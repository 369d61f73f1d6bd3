//! A cache of the segments that were read lately. A segment never changes, so nothing in it can be out of date.

use hashbrown::HashMap;
use uuid::Uuid;

use super::{Entry, Part, Segment};
use crate::{store::nonpoison::Mutex, value::ProjectId};

/// About as many bytes as a million runs take.
const DEFAULT_CAPACITY: usize = 80 << 20;
/// These parts are large, and seldom needed.
const UNCACHED_PARTS: [Part; 3] = [Part::Tools, Part::Ids, Part::Text];
/// About how many bytes a block takes beside its data.
const BLOCK_OVERHEAD: usize = 1024;

#[derive(Default)]
pub(crate) struct Cache(Mutex<Contents>);

struct Contents {
    /// The key has the start of the segment's range and not its id, so that a rewritten segment evicts the old one.
    segments: HashMap<(ProjectId, i64), Cached>,
    bytes: usize,
    capacity: usize,
}

struct Cached {
    id: Uuid,
    segment: Segment,
}

impl Cache {
    /// The segment with those of its parts that are cached, which may be none.
    pub(crate) fn get(&self, project: ProjectId, entry: &Entry) -> Segment {
        match self.0.lock().segments.get(&(project, entry.start)) {
            Some(cached) if cached.id == entry.id => cached.segment.clone(),
            _ => Segment::default(),
        }
    }

    pub(crate) fn put(&self, project: ProjectId, entry: &Entry, segment: &Segment) {
        let mut segment = segment.clone();
        for part in UNCACHED_PARTS {
            segment.blocks[part as usize] = None;
        }

        let mut contents = self.0.lock();
        contents.bytes += memory_of(&segment);
        if let Some(replaced) = contents.segments.insert((project, entry.start), Cached { id: entry.id, segment }) {
            contents.bytes -= memory_of(&replaced.segment);
        }
        contents.evict_to_capacity();
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.lock().capacity
    }

    pub(crate) fn set_capacity(&self, bytes: usize) {
        let mut contents = self.0.lock();
        contents.capacity = bytes;
        contents.evict_to_capacity();
    }
}

impl Default for Contents {
    fn default() -> Self {
        Self { segments: HashMap::new(), bytes: 0, capacity: DEFAULT_CAPACITY }
    }
}

impl Contents {
    /// Evicts at random. If the least recently used went first, a scan of more than fits would get no hit at all.
    fn evict_to_capacity(&mut self) {
        while self.bytes > self.capacity
            && let Some(&key) = self.segments.keys().nth(fastrand::usize(..self.segments.len()))
            && let Some(evicted) = self.segments.remove(&key)
        {
            self.bytes -= memory_of(&evicted.segment);
        }
    }
}

/// About how many bytes the parts of `segment` take.
fn memory_of(segment: &Segment) -> usize {
    segment.blocks.iter().flatten().map(|block| block.bytes().len() + BLOCK_OVERHEAD).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::{Draft, Parts};

    #[test]
    fn it_holds_as_much_as_its_capacity() {
        let cache = Cache::default();
        let segment = Draft::new(Parts::ALL).finish();
        let entry = Entry::from_numbers(Default::default());
        let fill = || {
            for _ in 0..=DEFAULT_CAPACITY / 4096 {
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
    fn a_rewritten_segment_evicts_the_old_one_and_is_cached_without_its_large_parts() {
        let cache = Cache::default();
        let project = ProjectId::random();
        let segment = Draft::new(Parts::ALL).finish();
        let [old, new] = [Uuid::nil(), Uuid::max()].map(|id| {
            let mut entry = Entry::from_numbers(Default::default());
            entry.id = id;
            cache.put(project, &entry, &segment);
            entry
        });
        let cached = cache.get(project, &new);
        assert!(cached.has(Part::Shares.into()) && !cached.has(Part::Text.into()));
        assert!(cache.get(project, &old).parts() == Parts::NONE);
        assert_eq!(cache.0.lock().bytes, memory_of(&cached));
    }

    fn mebibytes(cache: &Cache) -> usize {
        cache.0.lock().segments.values().map(|cached| memory_of(&cached.segment)).sum::<usize>().div_ceil(1 << 20)
    }
}
