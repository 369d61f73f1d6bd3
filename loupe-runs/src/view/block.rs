//! Columns as bytes that are read where they lie, with nothing to decode first.
//!
//! A block is its columns, one after the other, and eight bytes of padding. A column is two lists of numbers and some
//! bytes: its values, and the ends and the bytes of its dictionary. A column of numbers has an empty dictionary. One of
//! texts has each text once, in order, and its values are places in the dictionary.
//!
//! A list of numbers is its length, its least and its most, each in 8 bytes, and then each number's distance from the
//! least in the fewest bits that hold all. Every number is little-endian.

use std::ops::{Range, RangeInclusive};

use crate::store::StoreError;

/// Lets the last number be read as a whole word.
const PADDING: usize = 8;
/// Far more than a column has, and few enough to go through where damage claims it.
const LONGEST_LIST: u64 = 1 << 20;

#[derive(Debug)]
pub(super) struct Block {
    bytes: Box<[u8]>,
    columns: Vec<(Packing, Packing, usize)>,
}

impl Block {
    pub(super) fn decode(bytes: Vec<u8>, count: usize) -> Result<Self, StoreError> {
        let mut end = 0;
        let column = |_| {
            let (values, ends) = (Packing::read(&bytes, &mut end)?, Packing::read(&bytes, &mut end)?);
            let texts = end;
            end = end.checked_add(ends.most.try_into().ok()?)?;
            Some((values, ends, texts))
        };
        match (0..count).map(column).collect() {
            Some(columns) if end.checked_add(PADDING) == Some(bytes.len()) => Ok(Self { bytes: bytes.into(), columns }),
            _ => Err(StoreError::corrupt("a part of the derived view is malformed; run `rebuild-run-facts`")),
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn column(&self, place: usize) -> Column<'_> {
        let (values, ends, texts) = self.columns[place];
        Column { values: values.over(&self.bytes), ends: ends.over(&self.bytes), texts: &self.bytes[texts..] }
    }
}

/// A block that grows by a column at a time.
#[derive(Default)]
pub(super) struct BlockWriter {
    bytes: Vec<u8>,
    columns: Vec<(Packing, Packing, usize)>,
}

impl BlockWriter {
    pub(super) fn numbers(&mut self, values: &[u64]) {
        self.column(values, &[]);
    }

    pub(super) fn texts(&mut self, texts: &[impl AsRef<[u8]>]) {
        let mut sorted: Vec<_> = texts.iter().map(AsRef::as_ref).zip(0_usize..).collect();
        sorted.sort_unstable_by_key(|&(text, _)| text);
        let (mut codes, mut dictionary) = (vec![0; texts.len()], Vec::new());
        for equal in sorted.chunk_by(|(a, _), (b, _)| a == b) {
            equal.iter().for_each(|&(_, row)| codes[row] = dictionary.len() as u64);
            dictionary.push(equal[0].0);
        }
        self.column(&codes, &dictionary);
    }

    pub(super) fn finish(mut self) -> Block {
        self.bytes.extend([0; PADDING]);
        Block { bytes: self.bytes.into(), columns: self.columns }
    }

    fn column(&mut self, values: &[u64], dictionary: &[&[u8]]) {
        let mut end = 0;
        let ends = dictionary.iter().map(|text| {
            end += text.len() as u64;
            end
        });
        let ends: Vec<_> = ends.collect();
        let (values, ends) = (Packing::write(values, &mut self.bytes), Packing::write(&ends, &mut self.bytes));
        self.columns.push((values, ends, self.bytes.len()));
        dictionary.iter().for_each(|text| self.bytes.extend_from_slice(text));
    }
}

/// One column of a block. A row or a code that it lacks reads as some other value, never as a panic.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Column<'a> {
    values: Numbers<'a>,
    ends: Numbers<'a>,
    texts: &'a [u8],
}

impl<'a> Column<'a> {
    pub(crate) fn len(&self) -> usize {
        self.values.packing.length
    }

    /// A row's number, or the code of its text.
    #[inline]
    pub(crate) fn get(&self, row: usize) -> u64 {
        self.values.get(row)
    }

    /// Every row's. A loop over many rows is faster with these than with [`get`](Self::get).
    pub(crate) fn all(&self) -> Vec<u64> {
        let Numbers { packing: Packing { length, least, bits, .. }, mask, bytes } = self.values;
        let mut all = vec![least; length];
        if bits > 0 {
            // Eight numbers take `bits` bytes, so each of them lies alike in every eight.
            let places: [_; 8] = std::array::from_fn(|nth| ((nth * bits / 8) % 64, (nth * bits % 8) as u32));
            let (mut eights, mut done) = (all.as_chunks_mut::<8>().0.iter_mut(), 0);
            while let Some((window, eight)) =
                bytes.get(done / 8 * bits..).and_then(<[u8]>::first_chunk::<72>).zip(eights.next())
            {
                for (number, (byte, shift)) in eight.iter_mut().zip(places) {
                    let word = window[byte % 64..].first_chunk().copied().unwrap_or_default();
                    *number = least.wrapping_add((u64::from_le_bytes(word) >> shift) & mask);
                }
                done += 8;
            }
            (done..length).for_each(|row| all[row] = self.get(row));
        }
        all
    }

    /// From the least number or code to the most.
    pub(crate) fn span(&self) -> RangeInclusive<u64> {
        self.values.packing.least..=self.values.packing.most
    }

    /// Of a column that is in order, the first row whose number is not below `number`.
    pub(crate) fn first_from(&self, number: u64) -> usize {
        partition_point(self.len(), |row| self.get(row) < number)
    }

    /// A row's text. An empty one stands for none.
    #[inline]
    pub(crate) fn text(&self, row: usize) -> &'a [u8] {
        self.entry(self.get(row))
    }

    /// The text that has `code`.
    #[inline]
    pub(crate) fn entry(&self, code: u64) -> &'a [u8] {
        let start = (code as usize).checked_sub(1).map_or(0, |before| self.ends.get(before));
        self.texts.get(start as usize..self.ends.get(code as usize) as usize).unwrap_or_default()
    }

    /// Each text of its dictionary, by its code.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.ends.packing.length as u64).map(|code| self.entry(code))
    }

    pub(crate) fn code_of(&self, text: &[u8]) -> Option<u64> {
        let code = partition_point(self.ends.packing.length, |code| self.entry(code as u64) < text);
        (code < self.ends.packing.length && self.entry(code as u64) == text).then_some(code as u64)
    }

    /// The codes of the texts that begin with `start`.
    pub(crate) fn codes_from(&self, start: &[u8]) -> Range<u64> {
        let first_not = |is_before: &dyn Fn(&[u8]) -> bool| {
            partition_point(self.ends.packing.length, |code| is_before(self.entry(code as u64))) as u64
        };
        first_not(&|text| text < start)..first_not(&|text| text < start || text.starts_with(start))
    }
}

fn partition_point(length: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, length);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_before(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

/// Where a list of numbers lies in its block.
#[derive(Debug, Clone, Copy)]
struct Packing {
    length: usize,
    least: u64,
    most: u64,
    bits: usize,
    start: usize,
}

impl Packing {
    fn new(length: usize, least: u64, most: u64, start: usize) -> Self {
        // A number of more than 56 bits that began within a byte would not lie in one word.
        let bits = match u64::BITS - (most - least).leading_zeros() {
            bits @ ..=56 => bits as usize,
            _ => 64,
        };
        Self { length, least, most, bits, start }
    }

    fn read(bytes: &[u8], at: &mut usize) -> Option<Self> {
        let [length, least, most] = bytes.get(*at..)?.as_chunks().0.first_chunk()?.map(u64::from_le_bytes);
        let packing =
            (length <= LONGEST_LIST && least <= most).then(|| Self::new(length as usize, least, most, *at + 24))?;
        *at = packing.end();
        Some(packing)
    }

    fn write(numbers: &[u64], bytes: &mut Vec<u8>) -> Self {
        let [least, most] = [numbers.iter().min(), numbers.iter().max()].map(|end| end.copied().unwrap_or(0));
        bytes.extend([numbers.len() as u64, least, most].map(u64::to_le_bytes).as_flattened());
        let packing = Self::new(numbers.len(), least, most, bytes.len());
        let (mut waiting, mut bits) = (0_u128, 0);
        for number in numbers {
            waiting |= u128::from(number - least) << bits;
            bits += packing.bits;
            if bits >= 64 {
                bytes.extend((waiting as u64).to_le_bytes());
                (waiting, bits) = (waiting >> 64, bits - 64);
            }
        }
        bytes.extend(&waiting.to_le_bytes()[..bits.div_ceil(8)]);
        packing
    }

    fn end(&self) -> usize {
        self.start + (self.length * self.bits).div_ceil(8)
    }

    fn over(self, block: &[u8]) -> Numbers<'_> {
        let mask = u64::MAX.checked_shr(u64::BITS - self.bits as u32).unwrap_or(0);
        Numbers { packing: self, mask, bytes: &block[self.start..] }
    }
}

#[derive(Debug, Clone, Copy)]
struct Numbers<'a> {
    packing: Packing,
    mask: u64,
    bytes: &'a [u8],
}

impl Numbers<'_> {
    #[inline]
    fn get(&self, place: usize) -> u64 {
        let bit = place.wrapping_mul(self.packing.bits);
        let word = self.bytes.get(bit / 8..bit / 8 + 8).and_then(<[u8]>::first_chunk).copied().unwrap_or_default();
        self.packing.least.wrapping_add((u64::from_le_bytes(word) >> (bit % 8)) & self.mask)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(numbers: &[u64], texts: &[&str]) -> Block {
        let mut writer = BlockWriter::default();
        writer.numbers(numbers);
        writer.texts(texts);
        Block::decode(writer.finish().bytes().to_vec(), 2).unwrap()
    }

    #[test]
    fn numbers_of_every_width_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for (bits, length) in (0..=64).flat_map(|bits| [0, 1, 7, 667].map(|length| (bits, length))) {
            let most = u64::MAX.checked_shr(64 - bits).unwrap_or(0);
            let least = random.u64(..=u64::MAX - most);
            let numbers: Vec<_> = (0..length).map(|_| least + random.u64(..=most)).collect();
            let block = block(&numbers, &[]);
            let column = block.column(0);
            assert_eq!(Vec::from_iter((0..column.len()).map(|row| column.get(row))), numbers, "{bits} bits");
            assert_eq!(column.all(), numbers, "{bits} bits");
        }
    }

    #[test]
    fn texts_are_kept_once_and_found_whole_or_by_their_start() {
        let texts = ["b", "ab", "", "a", "ab", "abc"];
        let block = block(&[], &texts);
        let column = block.column(1);
        assert_eq!([0, 1, 2, 3, 4, 5].map(|row| column.text(row)), texts.map(str::as_bytes));
        assert_eq!(["", "ab", "aa", "c"].map(|text| column.code_of(text.as_bytes())), [Some(0), Some(2), None, None]);
        assert_eq!([column.codes_from(b"ab"), column.codes_from(b"")], [2..4, 0..5]);
    }

    #[test]
    fn a_block_that_is_cut_is_an_error_and_one_that_is_changed_never_panics() {
        let bytes = block(&[3, 900, 41], &["a", "bc"]).bytes().to_vec();
        for place in 0..bytes.len() {
            assert!(Block::decode(bytes[..place].to_vec(), 2).is_err());
            let mut changed = bytes.clone();
            changed[place] ^= 0x81;
            for column in Block::decode(changed, 2).iter().flat_map(|block| [block.column(0), block.column(1)]) {
                assert!(column.text(1).len() < bytes.len() && column.codes_from(b"b").end <= LONGEST_LIST);
            }
        }
    }
}
