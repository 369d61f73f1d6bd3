//! A cache of the segments that were read lately. A segment never changes, so nothing in it can be out of date.
//!
//! A *segment* holds runs in columns, which are read in groups called *parts*.
//!
//! The text that searches read is kept apart, still compressed, and only in the room that the other parts leave.

use std::sync::Arc;

use hashbrown::HashMap;
use uuid::Uuid;

use super::{Part, Segment, SegmentEntry};
use crate::{sync::Mutex, value::ProjectId};

/// About as many bytes as a million runs take.
const DEFAULT_CAPACITY: usize = 80 << 20;
/// These parts are not cached with their segment, since they are large and seldom needed.
const UNCACHED_PARTS: [Part; 3] = [Part::Tools, Part::Ids, Part::Text];
/// About how many bytes a block takes beside its data.
const BLOCK_OVERHEAD: usize = 1024;

#[derive(Default)]
pub(crate) struct SegmentCache(Mutex<Contents>);

struct Contents {
    segments: HashMap<Slot, Cached<Segment>>,
    texts: HashMap<Slot, Cached<Arc<[u8]>>>,
    bytes: usize,
    capacity: usize,
}

/// A project, and the start of a segment's range. It is not the segment's id, so that a rewritten segment evicts the old one.
type Slot = (ProjectId, i64);

struct Cached<T> {
    segment_id: Uuid,
    bytes: usize,
    value: T,
}

impl SegmentCache {
    /// The segment with those of its parts that are cached, which may be none.
    pub(crate) fn get(&self, project: ProjectId, entry: &SegmentEntry) -> Segment {
        find(&self.0.lock().segments, project, entry).unwrap_or_default()
    }

    /// The segment's text as it is stored, if that is cached.
    pub(crate) fn get_text(&self, project: ProjectId, entry: &SegmentEntry) -> Option<Arc<[u8]>> {
        find(&self.0.lock().texts, project, entry)
    }

    pub(crate) fn put(&self, project: ProjectId, entry: &SegmentEntry, segment: &Segment) {
        let mut segment = segment.clone();
        for part in UNCACHED_PARTS {
            segment.blocks[part as usize] = None;
        }

        let cached = Cached { segment_id: entry.id, bytes: memory_of(&segment), value: segment };
        let mut contents = self.0.lock();
        contents.bytes += cached.bytes;
        if let Some(replaced) = contents.segments.insert((project, entry.start), cached) {
            contents.bytes -= replaced.bytes;
        }
        contents.evict_to_capacity();
    }

    pub(crate) fn put_text(&self, project: ProjectId, entry: &SegmentEntry, text: Arc<[u8]>) {
        let cached = Cached { segment_id: entry.id, bytes: text.len() + BLOCK_OVERHEAD, value: text };
        let mut contents = self.0.lock();
        contents.bytes += cached.bytes;
        if let Some(replaced) = contents.texts.insert((project, entry.start), cached) {
            contents.bytes -= replaced.bytes;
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
        Self { segments: HashMap::new(), texts: HashMap::new(), bytes: 0, capacity: DEFAULT_CAPACITY }
    }
}

impl Contents {
    /// Evicts texts, and only when there are none, segments.
    fn evict_to_capacity(&mut self) {
        while self.bytes > self.capacity {
            let Some(freed) = evict_any(&mut self.texts).or_else(|| evict_any(&mut self.segments)) else { return };
            self.bytes -= freed;
        }
    }
}

fn find<T: Clone>(map: &HashMap<Slot, Cached<T>>, project: ProjectId, entry: &SegmentEntry) -> Option<T> {
    let cached = map.get(&(project, entry.start))?;
    if cached.segment_id == entry.id { Some(cached.value.clone()) } else { None }
}

/// Evicts one value at random, and returns its bytes. If the least recently used went first, a scan of more than fits
/// would get no hit at all.
fn evict_any<T>(map: &mut HashMap<Slot, Cached<T>>) -> Option<usize> {
    let slot = *fastrand::choice(map.keys())?;
    Some(map.remove(&slot)?.bytes)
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
        let cache = SegmentCache::default();
        let segment = Draft::new(Parts::ALL).finish();
        let entry = SegmentEntry::from_numbers(Default::default());
        let fill = || {
            // Even an empty segment counts for over 4096 bytes, so this puts in more than fits.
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
        let cache = SegmentCache::default();
        let project = ProjectId::random();
        let segment = Draft::new(Parts::ALL).finish();
        let [old, new] = [Uuid::nil(), Uuid::max()].map(|id| {
            let mut entry = SegmentEntry::from_numbers(Default::default());
            entry.id = id;
            cache.put(project, &entry, &segment);
            entry
        });
        let cached = cache.get(project, &new);
        assert!(cached.has(Part::Shares.into()) && !cached.has(Part::Text.into()));
        assert!(cache.get(project, &old).parts() == Parts::NONE);
        assert_eq!(cache.0.lock().bytes, memory_of(&cached));
    }

    #[test]
    fn text_is_cached_only_in_the_room_that_segments_leave() {
        let cache = SegmentCache::default();
        let project = ProjectId::random();
        let segment = Draft::new(Parts::ALL).finish();
        let entry = SegmentEntry::from_numbers(Default::default());
        let text: Arc<[u8]> = Arc::from([7; 100]);
        cache.put(project, &entry, &segment);
        let one_segment = cache.0.lock().bytes;

        cache.set_capacity(2 * one_segment);
        cache.put_text(project, &entry, Arc::clone(&text));
        assert_eq!(cache.get_text(project, &entry), Some(Arc::clone(&text)));
        let mut rewritten = entry.clone();
        rewritten.id = Uuid::max();
        assert_eq!(cache.get_text(project, &rewritten), None);

        cache.put(ProjectId::random(), &entry, &segment);
        assert_eq!(cache.get_text(project, &entry), None);
        cache.put_text(project, &entry, text);
        assert_eq!(cache.get_text(project, &entry), None);
        // The second segment has filled the cache. It has evicted the text, and the text has evicted no segment.
        assert_eq!(cache.0.lock().segments.len(), 2);
    }

    fn mebibytes(cache: &SegmentCache) -> usize {
        cache.0.lock().segments.values().map(|cached| memory_of(&cached.value)).sum::<usize>().div_ceil(1 << 20)
    }
}
