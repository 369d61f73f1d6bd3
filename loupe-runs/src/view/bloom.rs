//! A Bloom filter over a segment's text and ids, which lets a search skip most segments without reading their text.
//!
//! It holds every four consecutive bytes of the text, each run's key and session, and the first and last four bytes of
//! each run's id. Stored filters depend on these hashes, so a change needs a new [version](super::VERSION) of the view.

use super::{Column, Field, Segment};

/// The size of the largest filter, in words of 64 bits.
const MAX_WORDS: usize = 1 << 13;
/// How many bits an id sets. Four bytes of text set only one, since a search term has several such pieces.
const HASHES_PER_ID: u64 = 4;

/// A stored filter. Its answers can be wrong only by saying that something may be there.
pub(super) struct BloomFilter<'a> {
    words: Column<'a>,
}

impl<'a> BloomFilter<'a> {
    pub(super) fn of(segment: &'a Segment) -> Self {
        Self { words: segment.column(Field::SieveBits) }
    }

    pub(super) fn may_contain_text(&self, text: &[u8]) -> bool {
        text_hashes(text).all(|hash| self.is_set(hash))
    }

    /// `id` is a run's key, its session, or the four bytes at either end of its id.
    pub(super) fn may_contain_id(&self, id: &[u8]) -> bool {
        id_hashes(id).all(|hash| self.is_set(hash))
    }

    fn is_set(&self, hash: usize) -> bool {
        let word = self.words.get(hash / 64 % self.words.len().max(1));
        word & (1 << (hash % 64)) != 0
    }
}

/// Builds a filter at the largest size, and shrinks it at the end.
pub(super) struct BloomFilterBuilder {
    words: Vec<u64>,
}

impl BloomFilterBuilder {
    pub(super) fn new() -> Self {
        Self { words: vec![0; MAX_WORDS] }
    }

    pub(super) fn insert_text(&mut self, text: &[u8]) {
        for hash in text_hashes(text) {
            self.set(hash);
        }
    }

    pub(super) fn insert_id(&mut self, id: &[u8]) {
        for hash in id_hashes(id) {
            self.set(hash);
        }
    }

    /// Inserts the first and the last four bytes of `id`, by which people abbreviate it.
    pub(super) fn insert_id_ends(&mut self, id: &[u8]) {
        if let (Some(first), Some(last)) = (id.first_chunk::<4>(), id.last_chunk::<4>()) {
            self.insert_id(first);
            self.insert_id(last);
        }
    }

    /// The filter's words. It is halved for as long as at most a third of its bits would be set. Laying one half over
    /// the other loses no bit.
    pub(super) fn finish(self) -> Vec<u64> {
        let mut words = self.words;
        while words.len() > 1 {
            let (low, high) = words.split_at(words.len() / 2);
            let halved: Vec<_> = low.iter().zip(high).map(|(low, high)| low | high).collect();
            let set_bits: usize = halved.iter().map(|word| word.count_ones() as usize).sum();
            if set_bits * 3 > halved.len() * 64 {
                break;
            }
            words = halved;
        }
        words
    }

    fn set(&mut self, hash: usize) {
        self.words[hash / 64 % MAX_WORDS] |= 1 << (hash % 64);
    }
}

fn text_hashes(text: &[u8]) -> impl Iterator<Item = usize> {
    text.array_windows().map(|&four| mix(u32::from_le_bytes(four).into()))
}

fn id_hashes(id: &[u8]) -> impl Iterator<Item = usize> {
    let sum = id.iter().fold(0_u64, |sum, &byte| sum.wrapping_mul(257).wrapping_add(byte.into()));
    (1..=HASHES_PER_ID).map(move |nth| mix(sum.rotate_left(11 * nth as u32) ^ nth))
}

/// Fibonacci hashing to 19 bits, which address each bit of the largest filter.
fn mix(number: u64) -> usize {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 45) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::block::BlockWriter;

    #[test]
    fn the_hashes_are_those_of_stored_filters() {
        assert_eq!(Vec::from_iter(text_hashes(b"tests")), [164_186, 433_771]);
        assert_eq!(Vec::from_iter(id_hashes(&Vec::from_iter(1..=16))), [15_095, 150_305, 467_355, 261_222]);
    }

    #[test]
    fn a_small_filter_has_all_that_was_inserted_and_little_else() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut random_values = || Vec::from_iter((0..200).map(|_| random.u64(..).to_le_bytes()));
        let inserted = random_values();
        let others = random_values();

        let mut builder = BloomFilterBuilder::new();
        for bytes in &inserted {
            builder.insert_text(bytes);
            builder.insert_id(bytes);
        }
        let words = builder.finish();
        // Each of the 200 values sets five bits as a text, and four as an id.
        assert_eq!(words.len(), 128, "1,800 bits would fill over a third of half as many");

        let mut writer = BlockWriter::default();
        writer.push_numbers(&words);
        let block = writer.finish();
        let filter = BloomFilter { words: block.column(0) };
        assert!(inserted.iter().all(|bytes| filter.may_contain_text(bytes) && filter.may_contain_id(bytes)));
        let false_positives =
            others.iter().filter(|&bytes| filter.may_contain_text(bytes) || filter.may_contain_id(bytes));
        assert!(false_positives.count() < 4);
    }
}
