//! What single segments add up to, for groupings that give each of them few groups, such as day or model.
//!
//! A *segment* holds some of a project's runs, one in each row. It never changes, so its sums hold for every question
//! that groups it in the same way and keeps the same rows.

use std::sync::Arc;

use hashbrown::HashMap;
use uuid::Uuid;

use crate::{
    insight::{Grouping, Subtotal},
    sync::Mutex,
    view::Matches,
};

/// The memory that all cached sums may take together.
const MAX_BYTES: usize = 8 << 20;
/// About what one segment's entry takes beside its groups.
const OVERHEAD_BYTES: usize = 1024;

#[derive(Default)]
pub(crate) struct SegmentSums(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    sums: HashMap<SumKey, Arc<Subtotal>>,
    bytes: usize,
}

/// All that decides what a segment adds to a sum, where the sum's period covers the whole segment.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct SumKey {
    segment: Uuid,
    grouping: Arc<Grouping>,
    /// A bit for each row that counts.
    rows: Vec<u64>,
}

impl SumKey {
    pub(super) fn new(segment: Uuid, grouping: &Arc<Grouping>, matches: &Matches) -> Self {
        let mut rows = vec![0; matches.segment.row_count().div_ceil(64)];
        for &row in &matches.rows {
            rows[row / 64] |= 1 << (row % 64);
        }
        Self { segment, grouping: Arc::clone(grouping), rows }
    }
}

impl SegmentSums {
    /// With more groups than fit in this, a segment's sums are hardly quicker to add than its rows.
    pub(super) const LARGEST_WORTH_KEEPING: usize = 16 << 10;

    pub(super) fn get(&self, key: &SumKey) -> Option<Arc<Subtotal>> {
        self.0.lock().sums.get(key).cloned()
    }

    pub(super) fn keep(&self, key: SumKey, subtotal: Subtotal) {
        let mut cached = self.0.lock();
        if cached.bytes > MAX_BYTES {
            // Any half will do. Dropping the oldest would leave a sum that needs more than fits with no hit at all.
            cached.sums.retain(|_, _| fastrand::bool());
            cached.bytes = cached.sums.values().map(|sum| sum.size() + OVERHEAD_BYTES).sum();
        }
        cached.bytes += subtotal.size() + OVERHEAD_BYTES;
        cached.sums.insert(key, Arc::new(subtotal));
    }
}
