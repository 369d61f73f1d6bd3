//! Columns as bytes that are read in place, with nothing to decode first.
//!
//! A block is its columns, one after the other, and eight bytes of padding. A column is two [packed
//! lists](super::packing) and some bytes: its values, the end offset of each text of its dictionary, and those texts.
//! A column of numbers has an empty dictionary. A column of texts has each text once, in sorted order, and its values
//! are the *codes* of those texts: their indexes in that order.

use std::ops::{Range, RangeInclusive};

use super::packing::{PackedList, Packing};
use crate::store::StoreError;

/// Lets the last number of a block be read as a whole word.
const PADDING: usize = 8;

/// The columns of one part of a segment, or those of a manifest.
#[derive(Debug)]
pub(super) struct Block {
    bytes: Box<[u8]>,
    columns: Vec<ColumnHeader>,
}

impl Block {
    /// Checks that `bytes` are exactly `column_count` columns and the padding.
    pub(super) fn decode(bytes: Vec<u8>, column_count: usize) -> Result<Self, StoreError> {
        let malformed = || StoreError::corrupt("a part of the derived view is malformed; run `rebuild-run-facts`");
        let mut columns = Vec::with_capacity(column_count);
        let mut offset = 0;
        for _ in 0..column_count {
            columns.push(ColumnHeader::read(&bytes, &mut offset).ok_or_else(malformed)?);
        }
        if offset.checked_add(PADDING) != Some(bytes.len()) {
            return Err(malformed());
        }
        Ok(Self { bytes: bytes.into(), columns })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn column(&self, index: usize) -> Column<'_> {
        let ColumnHeader { values, text_ends, texts_start } = self.columns[index];
        Column {
            values: values.list_in(&self.bytes),
            text_ends: text_ends.list_in(&self.bytes),
            texts: &self.bytes[texts_start..],
        }
    }
}

/// Builds a [`Block`], a column at a time.
#[derive(Default)]
pub(super) struct BlockWriter {
    bytes: Vec<u8>,
    columns: Vec<ColumnHeader>,
}

impl BlockWriter {
    pub(super) fn push_numbers(&mut self, numbers: &[u64]) {
        self.push_column(numbers, &[]);
    }

    pub(super) fn push_texts(&mut self, texts: &[impl AsRef<[u8]>]) {
        let mut sorted: Vec<_> = texts.iter().map(AsRef::as_ref).enumerate().collect();
        sorted.sort_unstable_by_key(|&(_, text)| text);

        let mut codes = vec![0; texts.len()];
        let mut dictionary = Vec::new();
        for same_text in sorted.chunk_by(|(_, a), (_, b)| a == b) {
            for &(row, _) in same_text {
                codes[row] = dictionary.len() as u64;
            }
            let (_, text) = same_text[0];
            dictionary.push(text);
        }
        self.push_column(&codes, &dictionary);
    }

    pub(super) fn finish(mut self) -> Block {
        self.bytes.extend([0; PADDING]);
        Block { bytes: self.bytes.into(), columns: self.columns }
    }

    fn push_column(&mut self, values: &[u64], dictionary: &[&[u8]]) {
        let mut text_ends = Vec::with_capacity(dictionary.len());
        let mut end = 0;
        for text in dictionary {
            end += text.len() as u64;
            text_ends.push(end);
        }

        let values = Packing::write(values, &mut self.bytes);
        let text_ends = Packing::write(&text_ends, &mut self.bytes);
        self.columns.push(ColumnHeader { values, text_ends, texts_start: self.bytes.len() });
        for text in dictionary {
            self.bytes.extend_from_slice(text);
        }
    }
}

/// One column of a block. A row or a code that is out of range reads as an arbitrary value, and never panics.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Column<'a> {
    values: PackedList<'a>,
    text_ends: PackedList<'a>,
    texts: &'a [u8],
}

impl<'a> Column<'a> {
    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    /// A row's number, or the code of its text.
    #[inline]
    pub(crate) fn get(&self, row: usize) -> u64 {
        self.values.get(row)
    }

    /// A row's number, in a column that holds 0 for an unknown number and one more than each known one.
    #[inline]
    pub(crate) fn optional(&self, row: usize) -> Option<u64> {
        self.get(row).checked_sub(1)
    }

    /// The number or code of every row. A loop over many rows is faster with these than with [`get`](Self::get).
    pub(crate) fn all(&self) -> Vec<u64> {
        self.values.unpack()
    }

    /// The range from the smallest number or code to the largest.
    pub(crate) fn span(&self) -> RangeInclusive<u64> {
        self.values.span()
    }

    /// Whether every number of the column is in `range`.
    pub(super) fn lies_within(&self, range: &RangeInclusive<u64>) -> bool {
        let span = self.span();
        range.contains(span.start()) && range.contains(span.end())
    }

    /// The first row whose number is at least `number`. The column must be sorted.
    pub(crate) fn lower_bound(&self, number: u64) -> usize {
        partition_point(self.len(), |row| self.get(row) < number)
    }

    /// A row's text. An empty text stands for no value.
    #[inline]
    pub(crate) fn text(&self, row: usize) -> &'a [u8] {
        self.entry(self.get(row))
    }

    /// The text that has `code`.
    #[inline]
    pub(crate) fn entry(&self, code: u64) -> &'a [u8] {
        let code = code as usize;
        let start = if code == 0 { 0 } else { self.text_ends.get(code - 1) };
        let end = self.text_ends.get(code);
        self.texts.get(start as usize..end as usize).unwrap_or_default()
    }

    /// The texts of the dictionary, in the order of their codes.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.text_ends.len() as u64).map(|code| self.entry(code))
    }

    /// The code of `text`, if any row has that text.
    pub(crate) fn code_of(&self, text: &[u8]) -> Option<u64> {
        let code = self.count_entries_while(|entry| entry < text);
        let is_found = code < self.text_ends.len() as u64 && self.entry(code) == text;
        is_found.then_some(code)
    }

    /// The codes of the texts that begin with `prefix`.
    pub(crate) fn codes_with_prefix(&self, prefix: &[u8]) -> Range<u64> {
        let start = self.count_entries_while(|entry| entry < prefix);
        let end = self.count_entries_while(|entry| entry < prefix || entry.starts_with(prefix));
        start..end
    }

    /// A binary search of the dictionary for the first text that fails `predicate`.
    fn count_entries_while(&self, predicate: impl Fn(&[u8]) -> bool) -> u64 {
        partition_point(self.text_ends.len(), |code| predicate(self.entry(code as u64))) as u64
    }
}

/// Where one column lies in its block.
#[derive(Debug, Clone, Copy)]
struct ColumnHeader {
    values: Packing,
    text_ends: Packing,
    texts_start: usize,
}

impl ColumnHeader {
    /// Reads the column at `offset`, and moves `offset` past it. Returns `None` if the column is malformed.
    fn read(block: &[u8], offset: &mut usize) -> Option<Self> {
        let values = Packing::read(block, offset)?;
        let text_ends = Packing::read(block, offset)?;
        let texts_start = *offset;
        // The highest end of a text is the length of all texts together.
        *offset = texts_start.checked_add(text_ends.max().try_into().ok()?)?;
        Some(Self { values, text_ends, texts_start })
    }
}

/// As [`slice::partition_point`], over the indexes below `length`.
fn partition_point(length: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let mut low = 0;
    let mut high = length;
    while low < high {
        let middle = low.midpoint(high);
        if is_before(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::packing::MAX_LENGTH;

    fn block(numbers: &[u64], texts: &[&str]) -> Block {
        let mut writer = BlockWriter::default();
        writer.push_numbers(numbers);
        writer.push_texts(texts);
        let column_count = 2;
        Block::decode(writer.finish().bytes().to_vec(), column_count).unwrap()
    }

    #[test]
    fn numbers_of_every_width_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in 0..=64 {
            for length in [0, 1, 7, 667] {
                let max_distance = u64::MAX.checked_shr(64 - bits).unwrap_or(0);
                let min = random.u64(..=u64::MAX - max_distance);
                let numbers: Vec<_> = (0..length).map(|_| min + random.u64(..=max_distance)).collect();

                let block = block(&numbers, &[]);
                let column = block.column(0);
                assert_eq!(Vec::from_iter((0..column.len()).map(|row| column.get(row))), numbers, "{bits} bits");
                assert_eq!(column.all(), numbers, "{bits} bits");
            }
        }
    }

    #[test]
    fn texts_are_kept_once_and_found_whole_or_by_their_prefix() {
        let texts = ["b", "ab", "", "a", "ab", "abc"];
        let block = block(&[], &texts);
        let column = block.column(1);
        assert_eq!([0, 1, 2, 3, 4, 5].map(|row| column.text(row)), texts.map(str::as_bytes));
        // The dictionary is "", "a", "ab", "abc" and "b", with the codes 0 to 4.
        assert_eq!(["", "ab", "aa", "c"].map(|text| column.code_of(text.as_bytes())), [Some(0), Some(2), None, None]);
        assert_eq!([column.codes_with_prefix(b"ab"), column.codes_with_prefix(b"")], [2..4, 0..5]);
    }

    #[test]
    fn a_block_that_is_cut_is_an_error_and_one_that_is_changed_never_panics() {
        let bytes = block(&[3, 900, 41], &["a", "bc"]).bytes().to_vec();
        for offset in 0..bytes.len() {
            assert!(Block::decode(bytes[..offset].to_vec(), 2).is_err());

            let mut changed = bytes.clone();
            // This flips the byte's highest and lowest bits.
            changed[offset] ^= 0x81;
            let Ok(block) = Block::decode(changed, 2) else { continue };
            for column in [block.column(0), block.column(1)] {
                assert!(column.text(1).len() < bytes.len() && column.codes_with_prefix(b"b").end <= MAX_LENGTH);
            }
        }
    }
}
