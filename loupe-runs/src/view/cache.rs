//! The parts of segments that were read lately. A segment never changes, so none can be out of date.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;
use uuid::Uuid;

use super::{Entry, Part, Parts, Segment};
use crate::value::ProjectId;

/// About what a million runs take.
const MOST_BYTES: usize = 80 << 20;

#[derive(Default)]
pub(crate) struct Cache(Mutex<Held>);

#[derive(Default)]
struct Held {
    /// By the start of their range, so that a segment takes the place of the one that it replaces.
    segments: HashMap<(ProjectId, i64), (Uuid, Segment)>,
    bytes: usize,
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
        // Any will do. Taking the least recent would leave a scan of more than fits with no hit at all.
        while held.bytes > MOST_BYTES
            && let Some(&any) = held.segments.keys().nth(fastrand::usize(..held.segments.len()))
        {
            held.bytes -= held.segments.remove(&any).map_or(0, |(_, segment)| size_of(&segment));
        }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// With about what each block takes beside its bytes.
fn size_of(segment: &Segment) -> usize {
    segment.blocks.iter().flatten().map(|block| block.bytes().len() + 1024).sum()
}
