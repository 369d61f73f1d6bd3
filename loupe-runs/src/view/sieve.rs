//! A Bloom filter over a segment's text and ids, which lets a search pass over most segments unread.
//!
//! It has every four bytes in a row of the text, each key and session, and the first and last four bytes of each id.
//! Stored sieves depend on these hashes, so a change needs a new [version](super::VERSION) of the view.

use super::Column;

const MOST_WORDS: usize = 1 << 13;
/// How many bits an id sets. Four bytes of text set one, since a word has several of those.
const BITS_OF_AN_ID: u64 = 4;

pub(super) fn bits<'a>(
    texts: impl Iterator<Item = &'a [u8]>,
    ids: impl Iterator<Item = &'a [u8]>,
    other_ids: impl Iterator<Item = &'a [u8]>,
) -> Vec<u64> {
    let mut words = vec![0_u64; MOST_WORDS];
    let mut set = |hash: usize| words[hash / 64 % MOST_WORDS] |= 1 << (hash % 64);
    texts.for_each(|text| of_text(text).for_each(&mut set));
    let ends = ids.flat_map(|id| [id.first_chunk::<4>(), id.last_chunk()]).flatten().map(<[u8; 4]>::as_slice);
    ends.chain(other_ids).flat_map(of_id).for_each(set);

    // Halving keeps every bit, and is done while at most a third would be set.
    let is_sparse =
        |words: &[u64]| words.iter().map(|word| word.count_ones() as usize).sum::<usize>() * 3 <= words.len() * 64;
    while words.len() > 1 {
        let (low, high) = words.split_at(words.len() / 2);
        let half: Vec<_> = low.iter().zip(high).map(|(low, high)| low | high).collect();
        if !is_sparse(&half) {
            break;
        }
        words = half;
    }
    words
}

pub(super) struct Sieve<'a>(pub(super) Column<'a>);

impl Sieve<'_> {
    pub(super) fn may_hold_text(&self, text: &[u8]) -> bool {
        of_text(text).all(|hash| self.has(hash))
    }

    /// `id` is a key, a session, or four bytes at an end of a run's id.
    pub(super) fn may_hold_id(&self, id: &[u8]) -> bool {
        of_id(id).all(|hash| self.has(hash))
    }

    fn has(&self, hash: usize) -> bool {
        self.0.get(hash / 64 % self.0.len().max(1)) & 1 << (hash % 64) != 0
    }
}

fn of_text(text: &[u8]) -> impl Iterator<Item = usize> {
    text.array_windows().map(|&four| mix(u32::from_le_bytes(four).into()))
}

fn of_id(id: &[u8]) -> impl Iterator<Item = usize> {
    let sum = id.iter().fold(0_u64, |sum, &byte| sum.wrapping_mul(257).wrapping_add(byte.into()));
    (1..=BITS_OF_AN_ID).map(move |nth| mix(sum.rotate_left(11 * nth as u32) ^ nth))
}

/// The top 19 bits of a product with the golden ratio.
fn mix(number: u64) -> usize {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 45) as usize
}

#[cfg(test)]
mod tests {
    use std::iter::empty;

    use super::{super::block::BlockWriter, *};

    #[test]
    fn the_hashes_are_those_of_stored_sieves() {
        assert_eq!(Vec::from_iter(of_text(b"tests")), [164_186, 433_771]);
        assert_eq!(Vec::from_iter(of_id(&Vec::from_iter(1..=16))), [15_095, 150_305, 467_355, 261_222]);
    }

    #[test]
    fn a_small_sieve_has_all_that_was_put_in_and_little_else() {
        let mut random = fastrand::Rng::with_seed(1);
        let [held, other] = [(); 2].map(|()| Vec::from_iter((0..200).map(|_| random.u64(..).to_le_bytes())));
        let each = || held.iter().map(|bytes| &bytes[..]);
        let (words, mut block) = (bits(each(), empty(), each()), BlockWriter::default());
        assert_eq!(words.len(), 128, "1,800 bits would fill over a third of half as many");
        block.numbers(&words);
        let block = block.finish();
        let sieve = Sieve(block.column(0));
        assert!(each().all(|bytes| sieve.may_hold_text(bytes) && sieve.may_hold_id(bytes)));
        assert!(other.iter().filter(|bytes| sieve.may_hold_text(*bytes) || sieve.may_hold_id(*bytes)).count() < 4);
    }
}
