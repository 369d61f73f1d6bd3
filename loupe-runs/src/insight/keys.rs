//! The keys of the groups of spend.
//!
//! For each grouping a key has 0, the value and 0; or 1 where there is no value. So keys sort as their values do, with
//! none last. Within one segment a number stands for a key, which is all that most rows need.

use uuid::Uuid;

use super::{
    GroupBy, SpendQuery,
    calendar::{self, Calendar},
};
use crate::{
    value::ProjectId,
    view::{Column, Field, Segment, time_of},
};

/// Those of a code that each grouping has. No dictionary of a segment needs as many.
const BITS: usize = 64 / SpendQuery::MOST_DIMENSIONS;
/// Stands for a label or a model that a run does not have.
const NONE: u64 = (1 << BITS) - 1;
/// Keeps the periods before 1970 above 0, so that their bytes sort.
const PERIOD_BIAS: i64 = 1 << 20;

/// The keys of one segment's rows.
pub(super) struct Codes<'a> {
    /// With no model.
    of_rows: Vec<u64>,
    /// Where the model's bits are, if it is one of the groupings.
    model_shift: Option<usize>,
    values: Vec<Values<'a>>,
}

/// What one grouping's bits stand for.
enum Values<'a> {
    /// The texts of a dictionary, less so many bytes at their start.
    Texts(Column<'a>, usize),
    Periods(Periods<'a>),
    Project(Uuid),
}

impl<'a> Codes<'a> {
    pub(super) fn new(query: &'a SpendQuery, project: ProjectId, segment: &'a Segment, rows: &[usize]) -> Self {
        let mut all = Self { of_rows: vec![0; segment.rows()], model_shift: None, values: Vec::new() };
        for (by, shift) in query.group_by.iter().zip((0..).step_by(BITS)) {
            let (codes, values) = match (by, Field::of(by)) {
                (GroupBy::Model, _) => {
                    all.model_shift = Some(shift);
                    (Vec::new(), Values::Texts(segment.column(Field::Model), 0))
                }
                (GroupBy::Project, _) => (Vec::new(), Values::Project(project.into())),
                (GroupBy::Label(key), _) => of_label(segment, key),
                (_, Some(field)) => (segment.column(field).all(), Values::Texts(segment.column(field), 0)),
                (_, None) => of_periods(Calendar::new(by, &query.zone), segment, rows),
            };
            all.of_rows.iter_mut().zip(codes).for_each(|(whole, code)| *whole |= (code & NONE) << shift);
            all.values.push(values);
        }
        all
    }

    /// `model` is its code in the segment.
    #[inline]
    pub(super) fn of(&self, row: usize, model: Option<u64>) -> u64 {
        self.of_rows[row] | self.model_shift.map_or(0, |shift| (model.unwrap_or(NONE) & NONE) << shift)
    }

    /// The same for a payment of the run, at the time `at` of a column.
    pub(super) fn of_payment(&mut self, row: usize, model: Option<u64>, at: u64) -> u64 {
        let mut code = self.of(row, model);
        for (values, shift) in self.values.iter_mut().zip((0..).step_by(BITS)) {
            if let Values::Periods(periods) = values {
                code = code & !(NONE << shift) | (periods.code_of(at) & NONE) << shift;
            }
        }
        code
    }

    /// A small number that few other codes of the segment have.
    #[inline]
    pub(super) fn mixed(code: u64) -> usize {
        code.wrapping_add((code >> BITS) * 67).wrapping_add((code >> (2 * BITS)) * 521) as usize
    }

    pub(super) fn write_key(&self, code: u64, key: &mut Vec<u8>) {
        for (values, shift) in self.values.iter().zip((0..).step_by(BITS)) {
            let value = match (values, code >> shift & NONE) {
                (_, NONE) => &[],
                (Values::Texts(column, skipped), code) => column.entry(code).get(*skipped..).unwrap_or_default(),
                (Values::Periods(periods), code) => periods.met.get(code as usize).map_or(&[][..], |period| period),
                (Values::Project(id), _) => id.as_bytes(),
            };
            key.push(value.is_empty().into());
            if !value.is_empty() {
                key.extend_from_slice(value);
                key.push(0);
            }
        }
    }
}

fn of_label<'a>(segment: &'a Segment, key: &str) -> (Vec<u64>, Values<'a>) {
    let codes = segment.label_codes(key).into_iter().map(|code| code.unwrap_or(NONE)).collect();
    (codes, Values::Texts(segment.column(Field::Label), key.len() + 1))
}

fn of_periods<'a>(calendar: Calendar<'a>, segment: &Segment, rows: &[usize]) -> (Vec<u64>, Values<'a>) {
    let mut periods = Periods { calendar, met: Vec::new() };
    let mut codes = segment.column(Field::Dated).all();
    codes.resize(segment.rows(), 0);
    for &row in rows {
        codes[row] = periods.code_of(codes[row]);
    }
    (codes, Values::Periods(periods))
}

/// The days, weeks or months that were met in a segment, by their codes. One may have several.
struct Periods<'a> {
    calendar: Calendar<'a>,
    met: Vec<[u8; 8]>,
}

impl Periods<'_> {
    #[inline]
    fn code_of(&mut self, time: u64) -> u64 {
        let period = (self.calendar.period_of(time_of(time)) + PERIOD_BIAS).to_be_bytes();
        // Runs around a midnight go back and forth between two.
        let known = self.met.iter().rev().take(2).position(|&known| known == period);
        if known.is_none() {
            self.met.push(period);
        }
        (self.met.len() - 1 - known.unwrap_or(0)) as u64
    }
}

/// The value of each grouping in `key`, as the API shows it.
pub(super) fn texts<'a>(group_by: &'a [GroupBy], key: &'a [u8]) -> impl Iterator<Item = Option<String>> {
    values(group_by, key).map(|(by, value)| match by {
        _ if by.is_time() => Some(calendar::name(by, period_of(value?)?)),
        _ if is_id(by) => Some(Uuid::from_slice(value?).ok()?.to_string()),
        _ => Some(String::from_utf8_lossy(value?).into_owned()),
    })
}

/// The first day of the shortest period in `key`; 0 where it has none.
pub(super) fn period(group_by: &[GroupBy], key: &[u8]) -> i64 {
    values(group_by, key).filter(|(by, _)| by.is_time()).filter_map(|(_, value)| period_of(value?)).max().unwrap_or(0)
}

fn values<'a>(group_by: &'a [GroupBy], mut key: &'a [u8]) -> impl Iterator<Item = (&'a GroupBy, Option<&'a [u8]>)> {
    group_by.iter().map(move |by| {
        let mut take = || {
            key.split_off_first().filter(|&&tag| tag == 0)?;
            let length = if by.is_time() {
                8
            } else if is_id(by) {
                16
            } else {
                memchr::memchr(0, key)?
            };
            key.split_off(..=length)?.get(..length)
        };
        (by, take())
    })
}

fn is_id(by: &GroupBy) -> bool {
    matches!(by, GroupBy::Subject | GroupBy::Bridge | GroupBy::Project)
}

fn period_of(value: &[u8]) -> Option<i64> {
    Some(i64::from_be_bytes(value.try_into().ok()?).wrapping_sub(PERIOD_BIAS))
}
