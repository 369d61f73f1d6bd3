//! The runs of one range of sequences, as far as their parts were read.

use std::{
    borrow::Cow,
    ops::{Range, RangeInclusive},
    str::FromStr,
    sync::Arc,
};

use super::{Column, Field, Part, Parts, block::Block};
use crate::{store::StoreError, value::Labels};

/// No text of a segment is nearly as large. It keeps damage from asking for all memory.
const LARGEST_TEXT: usize = 32 << 20;

#[derive(Debug, Clone, Default)]
pub(crate) struct Segment {
    pub(super) blocks: [Option<Arc<Block>>; Part::ALL.len()],
}

/// Where one of a segment's [payments](Part::Payments) is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PaymentPlace {
    /// In the columns of payments.
    pub(crate) item: usize,
    /// That of its run.
    pub(crate) row: usize,
}

impl Segment {
    pub(crate) fn rows(&self) -> usize {
        self.column(Field::Sequence).len()
    }

    /// # Panics
    /// The field's part was not read, which is a mistake in the code that asks.
    pub(crate) fn column(&self, field: Field) -> Column<'_> {
        let block = self.blocks[field.part() as usize].as_ref().expect("a question names the parts that it reads");
        block.column(field as usize - field.part().fields()[0] as usize)
    }

    pub(crate) fn sequence(&self, row: usize) -> i64 {
        self.column(Field::Sequence).get(row).cast_signed()
    }

    /// The rows that have any of `sequences`, which are in order.
    pub(crate) fn rows_of(&self, sequences: &[i64]) -> Vec<usize> {
        let held = self.column(Field::Sequence);
        let within =
            &sequences[sequences.partition_point(|sequence| sequence.cast_unsigned() < *held.span().start())..];
        let within = within.iter().map(|sequence| sequence.cast_unsigned()).take_while(|it| it <= held.span().end());
        within
            .filter_map(|it| Some(held.first_from(it)).filter(|&row| row < held.len() && held.get(row) == it))
            .collect()
    }

    /// The text of a row, as the value that it was written from.
    pub(crate) fn parse<T: FromStr>(&self, field: Field, row: usize) -> Option<T> {
        str::from_utf8(self.column(field).text(row)).ok()?.parse().ok()
    }

    /// For each row, the code in [`Field::Label`] of its label with this key.
    pub(crate) fn label_codes(&self, key: &str) -> Vec<Option<u64>> {
        let (owners, labels) = (self.column(Field::LabelOf), self.column(Field::Label));
        let wanted = labels.codes_from(&[key.as_bytes(), &[0]].concat());
        let mut codes = vec![None; self.rows()];
        for (item, code) in labels.all().into_iter().enumerate() {
            if wanted.contains(&code)
                && let Some(of_row) = codes.get_mut(owners.get(item) as usize)
            {
                *of_row = Some(code);
            }
        }
        codes
    }

    pub(crate) fn labels(&self, row: usize) -> Labels {
        let read = |item| {
            let (key, value) = str::from_utf8(self.column(Field::Label).text(item)).ok()?.split_once('\0')?;
            Some((key.parse().ok()?, value.parse().ok()?))
        };
        let mut labels = Labels::new();
        labels.insert_what_fits(self.items(Field::LabelOf, row).filter_map(read));
        labels
    }

    /// The items that a run has in the list whose first field is `owner`.
    pub(crate) fn items(&self, owner: Field, row: usize) -> Range<usize> {
        let owners = self.column(owner);
        owners.first_from(row as u64)..owners.first_from(row as u64 + 1)
    }

    /// The payments whose times are in `period`, in the order of their runs.
    pub(crate) fn payments_within(&self, period: &RangeInclusive<u64>) -> Vec<PaymentPlace> {
        let rows = self.rows();
        let times = self.column(Field::PaidAt).all();
        let mut places = Vec::new();
        for (item, (row, at)) in self.column(Field::PaymentOf).all().into_iter().zip(times).enumerate() {
            if period.contains(&at) && (row as usize) < rows {
                places.push(PaymentPlace { item, row: row as usize });
            }
        }
        places
    }

    /// Those of `rows` whose runs are dated in `period`.
    pub(crate) fn dated_within<'a>(&self, period: &RangeInclusive<u64>, rows: &'a [usize]) -> Cow<'a, [usize]> {
        let dates = self.column(Field::Dated);
        if period.contains(dates.span().start()) && period.contains(dates.span().end()) {
            return rows.into();
        }
        rows.iter().copied().filter(|&row| period.contains(&dates.get(row))).collect()
    }

    pub(crate) fn parts(&self) -> Parts {
        let held = Parts::ALL.iter().filter(|&part| self.blocks[part as usize].is_some());
        held.fold(Parts::NONE, |parts, part| parts | part)
    }

    pub(crate) fn has(&self, parts: Parts) -> bool {
        parts.without(self.parts()) == Parts::NONE
    }

    /// A part as it is stored.
    pub(crate) fn encode(&self, part: Part) -> Cow<'_, [u8]> {
        let bytes = self.blocks[part as usize].as_deref().map_or(&[][..], Block::bytes);
        if part == Part::Text { lz4_flex::block::compress_prepend_size(bytes).into() } else { bytes.into() }
    }

    /// Takes a part as it is stored.
    pub(crate) fn decode(&mut self, part: Part, mut bytes: Vec<u8>) -> Result<(), StoreError> {
        if part == Part::Text {
            let (size, packed) = lz4_flex::block::uncompressed_size(&bytes).map_err(StoreError::corrupt)?;
            bytes = lz4_flex::block::decompress(packed, size.min(LARGEST_TEXT)).map_err(StoreError::corrupt)?;
        }
        self.blocks[part as usize] = Some(Arc::new(Block::decode(bytes, part.fields().len())?));
        Ok(())
    }
}
