//! Lists of bit-packed numbers, which are read in place.
//!
//! A list begins with its length, its minimum and its maximum, each in 8 bytes. Each number follows as its distance
//! from the minimum, in the fewest bits that hold all of them. Everything is little-endian.

use std::ops::RangeInclusive;

/// Far more numbers than a column has, but few enough to iterate over if a damaged header claims so many.
pub(super) const MAX_LENGTH: u64 = 1 << 20;
const HEADER_BYTES: usize = 24;

/// Where a list lies in its block, and how it is packed.
#[derive(Debug, Clone, Copy)]
pub(super) struct Packing {
    length: usize,
    min: u64,
    max: u64,
    /// The width of each number.
    bits: usize,
    /// The offset of the first number in the block.
    start: usize,
}

impl Packing {
    /// Reads the header at `offset`, and moves `offset` past the list. Returns `None` if the header is malformed.
    pub(super) fn read(block: &[u8], offset: &mut usize) -> Option<Self> {
        let (words, _) = block.get(*offset..)?.as_chunks();
        let [length, min, max] = words.first_chunk()?.map(u64::from_le_bytes);
        if length > MAX_LENGTH || min > max {
            return None;
        }
        let packing = Self::new(length as usize, min, max, *offset + HEADER_BYTES);
        *offset = packing.start + (packing.length * packing.bits).div_ceil(8);
        Some(packing)
    }

    /// Appends a list of `numbers` to `block`.
    pub(super) fn write(numbers: &[u64], block: &mut Vec<u8>) -> Self {
        let min = numbers.iter().min().copied().unwrap_or(0);
        let max = numbers.iter().max().copied().unwrap_or(0);
        block.extend([numbers.len() as u64, min, max].map(u64::to_le_bytes).as_flattened());
        let packing = Self::new(numbers.len(), min, max, block.len());

        let mut buffer = 0_u128;
        let mut buffered_bits = 0;
        for number in numbers {
            buffer |= u128::from(number - min) << buffered_bits;
            buffered_bits += packing.bits;
            if buffered_bits >= 64 {
                block.extend((buffer as u64).to_le_bytes());
                buffer >>= 64;
                buffered_bits -= 64;
            }
        }
        block.extend(&buffer.to_le_bytes()[..buffered_bits.div_ceil(8)]);
        packing
    }

    pub(super) fn max(&self) -> u64 {
        self.max
    }

    /// The list itself, given the block that it was read from or written to.
    pub(super) fn list_in(self, block: &[u8]) -> PackedList<'_> {
        // With a width of 0 the shift would be by all 64 bits, and the mask is empty.
        let mask = u64::MAX.checked_shr(u64::BITS - self.bits as u32).unwrap_or(0);
        PackedList { packing: self, mask, bytes: &block[self.start..] }
    }

    fn new(length: usize, min: u64, max: u64, start: usize) -> Self {
        // A number of more than 56 bits that began within a byte would not lie in one word.
        let bits = match u64::BITS - (max - min).leading_zeros() {
            bits @ ..=56 => bits as usize,
            _ => 64,
        };
        Self { length, min, max, bits, start }
    }
}

/// A list of numbers in the bytes of its block.
#[derive(Debug, Clone, Copy)]
pub(super) struct PackedList<'a> {
    packing: Packing,
    /// Keeps the bits of one number.
    mask: u64,
    /// The block from the list's first number on.
    bytes: &'a [u8],
}

impl PackedList<'_> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.packing.length
    }

    /// The range from the smallest number to the largest.
    #[inline]
    pub(super) fn span(&self) -> RangeInclusive<u64> {
        self.packing.min..=self.packing.max
    }

    /// The number at `index`. An index beyond the end gives an arbitrary number.
    #[inline]
    pub(super) fn get(&self, index: usize) -> u64 {
        let bit = index.wrapping_mul(self.packing.bits);
        let word = self.bytes.get(bit / 8..bit / 8 + 8).and_then(<[u8]>::first_chunk).copied().unwrap_or_default();
        self.packing.min.wrapping_add((u64::from_le_bytes(word) >> (bit % 8)) & self.mask)
    }

    /// All numbers. They are unpacked eight at a time, which is faster than a call of [`get`](Self::get) for each.
    pub(super) fn unpack(&self) -> Vec<u64> {
        let Self { packing: Packing { length, min, bits, .. }, mask, bytes } = *self;
        let mut numbers = vec![min; length];
        if bits == 0 {
            return numbers;
        }

        // Eight numbers take exactly `bits` bytes, so the nth of every eight has the same byte offset and shift.
        let offsets: [_; 8] = std::array::from_fn(|nth| ((nth * bits / 8) % 64, (nth * bits % 8) as u32));
        let mut unpacked = 0;
        for eight in numbers.as_chunks_mut::<8>().0 {
            // Eight numbers take at most 64 bytes, and each is read as a word of 8.
            let Some(window) = bytes.get(unpacked / 8 * bits..).and_then(<[u8]>::first_chunk::<72>) else { break };
            for (number, (byte, shift)) in eight.iter_mut().zip(offsets) {
                // `byte` is below 64 already. The `% 64` shows the compiler that the word lies within the window.
                let word = window[byte % 64..].first_chunk().copied().unwrap_or_default();
                *number = min.wrapping_add((u64::from_le_bytes(word) >> shift) & mask);
            }
            unpacked += 8;
        }

        // The last numbers are fewer than eight, or too near the end of the block for a whole window.
        for (index, number) in numbers.iter_mut().enumerate().skip(unpacked) {
            *number = self.get(index);
        }
        numbers
    }
}
