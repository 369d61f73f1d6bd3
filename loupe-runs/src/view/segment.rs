//! A segment: the runs of one range of sequences, in columns.
//!
//! A run's *sequence* is its number in the order of arrival, and its *row* is its index here. Columns are read in
//! groups called *parts*. A part that is a list, such as the labels, has any number of *items* for each run. A *code*
//! is the index of a text among the distinct texts of its column.

use std::{
    borrow::Cow,
    ops::{Range, RangeInclusive},
    str::FromStr,
    sync::Arc,
};

use super::{Column, Field, Part, Parts, block::Block, layout::label_text};
use crate::{
    record::TokenCounts,
    store::StoreError,
    value::{Labels, Subject},
};

/// Far more than the text of any segment. It keeps a damaged size from asking for all memory.
const MAX_TEXT_BYTES: usize = 32 << 20;

/// Those parts of a segment that have been read. A clone shares their bytes.
#[derive(Debug, Clone, Default)]
pub(crate) struct Segment {
    /// The block of each part, indexed by [`Part`].
    pub(super) blocks: [Option<Arc<Block>>; Part::ALL.len()],
}

/// The rows of one segment that a [`Selection`](super::Selection) keeps, in ascending order.
pub(crate) struct Matches {
    pub(crate) segment: Segment,
    pub(crate) rows: Vec<usize>,
}

/// Where one of a segment's [payments](Part::Payments) is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PaymentIndex {
    /// The payment's index in the columns of payments.
    pub(crate) item: usize,
    /// The row of its run.
    pub(crate) row: usize,
}

impl Segment {
    /// The number of runs.
    pub(crate) fn row_count(&self) -> usize {
        self.column(Field::Sequence).len()
    }

    /// The column of `field`.
    ///
    /// # Panics
    /// The field's part was not read, which is a mistake in the calling code.
    pub(crate) fn column(&self, field: Field) -> Column<'_> {
        let part = field.part();
        let block = self.blocks[part as usize].as_ref().expect("a question names the parts that it reads");
        block.column(field as usize - part.fields()[0] as usize)
    }

    pub(crate) fn sequence(&self, row: usize) -> i64 {
        self.column(Field::Sequence).get(row).cast_signed()
    }

    /// The rows of the runs that have one of `sequences`, which must be sorted.
    pub(crate) fn rows_of(&self, sequences: &[i64]) -> Vec<usize> {
        let column = self.column(Field::Sequence);
        let span = column.span();
        let first_in_span = sequences.partition_point(|sequence| sequence.cast_unsigned() < *span.start());

        let mut rows = Vec::new();
        for sequence in &sequences[first_in_span..] {
            let sequence = sequence.cast_unsigned();
            if sequence > *span.end() {
                break;
            }
            let row = column.lower_bound(sequence);
            if row < column.len() && column.get(row) == sequence {
                rows.push(row);
            }
        }
        rows
    }

    /// Removes from `rows` the runs that have one of `sequences`, which must be sorted.
    pub(crate) fn remove_sequences(&self, rows: &mut Vec<usize>, sequences: &[i64]) {
        let removed = self.rows_of(sequences);
        if !removed.is_empty() {
            rows.retain(|row| removed.binary_search(row).is_err());
        }
    }

    /// Parses a row's text back into the value that it was written from.
    pub(crate) fn parse<T: FromStr>(&self, field: Field, row: usize) -> Option<T> {
        str::from_utf8(self.column(field).text(row)).ok()?.parse().ok()
    }

    /// The items that the run in `row` has in the list whose first field is `owner`.
    pub(crate) fn items(&self, owner: Field, row: usize) -> Range<usize> {
        let owners = self.column(owner);
        owners.lower_bound(row as u64)..owners.lower_bound(row as u64 + 1)
    }

    /// The tokens of an item. `fields` is a set of columns such as [`Field::SHARE_TOKENS`].
    pub(crate) fn tokens(&self, fields: [Field; 4], item: usize) -> TokenCounts {
        let [input, output, cache_read, cache_write] = fields.map(|field| self.column(field).get(item));
        TokenCounts::new(input, output).cache_read(cache_read).cache_write(cache_write)
    }

    /// All labels of the run in `row`.
    pub(crate) fn labels(&self, row: usize) -> Labels {
        let texts = self.column(Field::Label);
        let pairs = self.items(Field::LabelOf, row).filter_map(|item| {
            let (key, value) = split_label(texts.text(item))?;
            Some((key.parse().ok()?, value.parse().ok()?))
        });
        let mut labels = Labels::new();
        labels.insert_what_fits(pairs);
        labels
    }

    /// The codes in [`Field::Label`] of all labels that have `key`.
    pub(crate) fn codes_of_label_key(&self, key: &str) -> Range<u64> {
        self.column(Field::Label).codes_with_prefix(&label_text(key, ""))
    }

    /// For each row, the code in [`Field::Label`] of its label with `key`, if it has one.
    pub(crate) fn label_codes(&self, key: &str) -> Vec<Option<u64>> {
        let owners = self.column(Field::LabelOf);
        let wanted = self.codes_of_label_key(key);
        let mut codes = vec![None; self.row_count()];
        for (item, code) in self.column(Field::Label).all().into_iter().enumerate() {
            if wanted.contains(&code)
                && let Some(code_of_row) = codes.get_mut(owners.get(item) as usize)
            {
                *code_of_row = Some(code);
            }
        }
        codes
    }

    /// The value of the label that has `code` in [`Field::Label`].
    pub(crate) fn label_value(&self, code: u64) -> Option<&str> {
        let (_, value) = split_label(self.column(Field::Label).entry(code))?;
        Some(value)
    }

    /// The cost of the run in `row` in micro-dollars, if that is known.
    #[inline]
    pub(crate) fn cost_micros(&self, row: usize) -> Option<u64> {
        self.column(Field::Cost).optional(row)
    }

    /// Whether the run in `row` is a prompt of a session. Among the runs with a job's label, that is a prompt of an
    /// agent that the job has started, and no run of the job itself.
    #[inline]
    pub(crate) fn is_prompt(&self, row: usize) -> bool {
        self.column(Field::SubjectKind).text(row) == Subject::SESSION.as_bytes()
    }

    /// What runs have paid apart from their own dates, at times in `period`. The payments are in the order of their
    /// runs.
    pub(crate) fn payments_within(&self, period: &RangeInclusive<u64>) -> Vec<PaymentIndex> {
        let row_count = self.row_count();
        let owners = self.column(Field::PaymentOf).all();
        let times = self.column(Field::PaidAt).all();
        let mut payments = Vec::new();
        for (item, (row, paid_at)) in owners.into_iter().zip(times).enumerate() {
            let row = row as usize;
            if period.contains(&paid_at) && row < row_count {
                payments.push(PaymentIndex { item, row });
            }
        }
        payments
    }

    /// Those of `rows` whose runs are dated in `period`.
    pub(crate) fn dated_within<'a>(&self, period: &RangeInclusive<u64>, rows: &'a [usize]) -> Cow<'a, [usize]> {
        let dates = self.column(Field::Dated);
        if dates.lies_within(period) {
            return rows.into();
        }
        rows.iter().copied().filter(|&row| period.contains(&dates.get(row))).collect()
    }

    /// The parts that have been read.
    pub(crate) fn parts(&self) -> Parts {
        let mut parts = Parts::NONE;
        for part in Part::ALL {
            if self.blocks[part as usize].is_some() {
                parts |= part;
            }
        }
        parts
    }

    /// Whether all of `parts` have been read.
    pub(crate) fn has(&self, parts: Parts) -> bool {
        self.parts().has_all(parts)
    }

    /// The stored form of a part.
    pub(super) fn encode(&self, part: Part) -> Cow<'_, [u8]> {
        let bytes = self.blocks[part as usize].as_deref().map(Block::bytes).unwrap_or_default();
        if part == Part::Text { lz4_flex::block::compress_prepend_size(bytes).into() } else { bytes.into() }
    }

    /// Adds a part, given its stored form.
    pub(crate) fn decode(&mut self, part: Part, bytes: Vec<u8>) -> Result<(), StoreError> {
        if part == Part::Text { self.decode_text(&bytes) } else { self.decode_block(part, bytes) }
    }

    /// Adds [`Part::Text`], which is stored compressed.
    pub(crate) fn decode_text(&mut self, stored: &[u8]) -> Result<(), StoreError> {
        let (size, compressed) = lz4_flex::block::uncompressed_size(stored).map_err(StoreError::corrupt)?;
        let bytes = lz4_flex::block::decompress(compressed, size.min(MAX_TEXT_BYTES)).map_err(StoreError::corrupt)?;
        self.decode_block(Part::Text, bytes)
    }

    fn decode_block(&mut self, part: Part, bytes: Vec<u8>) -> Result<(), StoreError> {
        self.blocks[part as usize] = Some(Arc::new(Block::decode(bytes, part.fields().len())?));
        Ok(())
    }
}

impl Matches {
    /// The payments of the matching runs whose times are in `period`.
    pub(crate) fn payments_within(&self, period: &RangeInclusive<u64>) -> Vec<PaymentIndex> {
        let mut payments = self.segment.payments_within(period);
        if self.rows.len() < self.segment.row_count() {
            payments.retain(|payment| self.rows.binary_search(&payment.row).is_ok());
        }
        payments
    }
}

/// The key and the value that a [`label_text`] was made from.
fn split_label(text: &[u8]) -> Option<(&str, &str)> {
    str::from_utf8(text).ok()?.split_once('\0')
}
