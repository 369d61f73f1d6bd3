//! The keys of the groups of spend.
//!
//! A *key* is bytes. For each grouping it has a 0, the value and another 0, or only a 1 where there is no value. So
//! keys sort as their values do, with a missing value last.
//!
//! Within one segment of the view, a *code* of 64 bits stands for a key. It has one field of bits for each grouping.
//! Most rows need only their code, and no key is written for them.

use uuid::Uuid;

use super::{GroupBy, SpendQuery};
use crate::{
    value::{
        ProjectId,
        calendar::{Calendar, CalendarUnit, period_name},
    },
    view::{Column, Field, Segment, decode_time},
};

/// The width of each grouping's field in a code. No dictionary of a segment needs as many bits.
const FIELD_BITS: usize = 64 / SpendQuery::MAX_GROUPINGS;
const FIELD_MASK: u64 = (1 << FIELD_BITS) - 1;
/// The field of a label or a model that a run does not have.
const ABSENT: u64 = FIELD_MASK;

const VALUE_TAG: u8 = 0;
const NO_VALUE_TAG: u8 = 1;
/// Keeps the periods before 1970 above 0, so that their bytes sort.
const PERIOD_BIAS: i64 = 1 << 20;

/// The codes of one segment's rows, and the keys that they stand for.
pub(super) struct Codes<'a> {
    /// The code of each row. The model's field is empty, since a run can have several models.
    row_codes: Vec<u64>,
    /// Where the model's field is, if the model is one of the groupings.
    model_shift: Option<usize>,
    /// One for each grouping.
    dictionaries: Vec<Dictionary<'a>>,
}

/// What the numbers in one grouping's field stand for.
enum Dictionary<'a> {
    /// The texts of a column, without their first `prefix_length` bytes.
    Texts {
        column: Column<'a>,
        prefix_length: usize,
    },
    Periods(Periods<'a>),
    /// All runs of a segment have the same project.
    Project(Uuid),
}

impl<'a> Codes<'a> {
    /// Computes the codes of `rows`. Those of the segment's other rows mean nothing.
    pub(super) fn new(query: &'a SpendQuery, project: ProjectId, segment: &'a Segment, rows: &[usize]) -> Self {
        let mut codes = Self { row_codes: vec![0; segment.row_count()], model_shift: None, dictionaries: Vec::new() };
        for (index, grouping) in query.group_by.iter().enumerate() {
            let shift = index * FIELD_BITS;
            let dictionary = match (grouping, Field::of(grouping)) {
                (GroupBy::Model, _) => {
                    codes.model_shift = Some(shift);
                    Dictionary::Texts { column: segment.column(Field::Model), prefix_length: 0 }
                }
                (GroupBy::Project, _) => Dictionary::Project(project.into()),
                (GroupBy::Label(key), _) => {
                    codes.set_fields(shift, segment.label_codes(key).into_iter().map(|code| code.unwrap_or(ABSENT)));
                    // A label's text is its key, a NUL and its value.
                    Dictionary::Texts { column: segment.column(Field::Label), prefix_length: key.len() + 1 }
                }
                (_, Some(field)) => {
                    let column = segment.column(field);
                    codes.set_fields(shift, column.all());
                    Dictionary::Texts { column, prefix_length: 0 }
                }
                // The other groupings are those by time.
                (_, None) => {
                    let unit = grouping.calendar_unit().unwrap_or(CalendarUnit::Day);
                    let mut periods = Periods { calendar: Calendar::new(unit, &query.zone), seen: Vec::new() };
                    codes.set_fields(shift, periods.numbers_of_rows(segment, rows));
                    Dictionary::Periods(periods)
                }
            };
            codes.dictionaries.push(dictionary);
        }
        codes
    }

    /// The code of the run in `row`, or of its share of one model. `model` is a code in [`Field::Model`].
    #[inline]
    pub(super) fn of(&self, row: usize, model: Option<u64>) -> u64 {
        let model_field = match self.model_shift {
            Some(shift) => (model.unwrap_or(ABSENT) & FIELD_MASK) << shift,
            None => 0,
        };
        self.row_codes[row] | model_field
    }

    /// The code of what the run in `row` paid at another time than its date. It has the period of `paid_at` in place of
    /// that of the date.
    pub(super) fn of_payment(&mut self, row: usize, model: Option<u64>, paid_at: u64) -> u64 {
        let mut code = self.of(row, model);
        for (index, dictionary) in self.dictionaries.iter_mut().enumerate() {
            if let Dictionary::Periods(periods) = dictionary {
                let shift = index * FIELD_BITS;
                code &= !(FIELD_MASK << shift);
                code |= (periods.number_of(paid_at) & FIELD_MASK) << shift;
            }
        }
        code
    }

    /// A cheap hash of a code, whose low bits depend on all of its fields.
    #[inline]
    pub(super) fn hash(code: u64) -> usize {
        code.wrapping_add((code >> FIELD_BITS) * 67).wrapping_add((code >> (2 * FIELD_BITS)) * 521) as usize
    }

    /// Appends the key that `code` stands for.
    pub(super) fn write_key(&self, code: u64, key: &mut Vec<u8>) {
        for (index, dictionary) in self.dictionaries.iter().enumerate() {
            let value = dictionary.value((code >> (index * FIELD_BITS)) & FIELD_MASK);
            if value.is_empty() {
                key.push(NO_VALUE_TAG);
            } else {
                key.push(VALUE_TAG);
                key.extend_from_slice(value);
                key.push(0);
            }
        }
    }

    /// Sets one field of every row's code.
    #[inline]
    fn set_fields(&mut self, shift: usize, numbers: impl IntoIterator<Item = u64>) {
        for (code, number) in self.row_codes.iter_mut().zip(numbers) {
            *code |= (number & FIELD_MASK) << shift;
        }
    }
}

impl Dictionary<'_> {
    /// The value that `number` stands for. It is empty if there is none.
    #[inline]
    fn value(&self, number: u64) -> &[u8] {
        if number == ABSENT {
            return &[];
        }
        match self {
            Self::Texts { column, prefix_length } => column.entry(number).get(*prefix_length..).unwrap_or_default(),
            Self::Periods(periods) => periods.seen.get(number as usize).map(<[u8; 8]>::as_slice).unwrap_or_default(),
            Self::Project(id) => id.as_bytes(),
        }
    }
}

/// Numbers the days, weeks or months of a segment as they occur. One period may get several numbers.
struct Periods<'a> {
    calendar: Calendar<'a>,
    /// The period of each number, as a key holds it.
    seen: Vec<[u8; 8]>,
}

impl Periods<'_> {
    /// For each of the segment's rows that is among `rows`, the number of the period of its date.
    fn numbers_of_rows(&mut self, segment: &Segment, rows: &[usize]) -> Vec<u64> {
        // The dates are replaced in place.
        let mut numbers = segment.column(Field::Dated).all();
        numbers.resize(segment.row_count(), 0);
        for &row in rows {
            numbers[row] = self.number_of(numbers[row]);
        }
        numbers
    }

    /// The number of the period of `time`, which is given as a column holds it.
    #[inline]
    fn number_of(&mut self, time: u64) -> u64 {
        let period = (self.calendar.period_of(decode_time(time)) + PERIOD_BIAS).to_be_bytes();
        let count = self.seen.len() as u64;
        // Runs around a midnight go back and forth between two periods, so the last two are looked at.
        match self.seen[..] {
            [.., last] if last == period => count - 1,
            [.., before_last, _] if before_last == period => count - 2,
            _ => {
                self.seen.push(period);
                count
            }
        }
    }
}

/// The value of each grouping in `key`, as the API shows it.
pub(super) fn texts<'a>(group_by: &'a [GroupBy], mut key: &'a [u8]) -> impl Iterator<Item = Option<String>> {
    group_by.iter().map(move |grouping| text_of(grouping, take_value(grouping, &mut key)?))
}

/// The first day of the shortest period in `key`, or 0 if it has no period.
pub(super) fn period(group_by: &[GroupBy], mut key: &[u8]) -> i64 {
    let mut latest = None;
    for grouping in group_by {
        let value = take_value(grouping, &mut key);
        if grouping.is_time() {
            // Of the periods around one time, the shortest is taken to be the one that begins last.
            latest = latest.max(value.and_then(decode_period));
        }
    }
    latest.unwrap_or(0)
}

/// Removes the value of `grouping` from the start of `key`, and returns it if there is one.
fn take_value<'a>(grouping: &GroupBy, key: &mut &'a [u8]) -> Option<&'a [u8]> {
    if *key.split_off_first()? != VALUE_TAG {
        return None;
    }
    // Periods and ids may hold a 0 themselves, but have a fixed length.
    let length = if grouping.is_time() {
        8
    } else if is_id(grouping) {
        16
    } else {
        memchr::memchr(0, key)?
    };
    let value_and_terminator = key.split_off(..=length)?;
    value_and_terminator.get(..length)
}

fn text_of(grouping: &GroupBy, value: &[u8]) -> Option<String> {
    if let Some(unit) = grouping.calendar_unit() {
        Some(period_name(unit, decode_period(value)?))
    } else if is_id(grouping) {
        Some(Uuid::from_slice(value).ok()?.to_string())
    } else {
        Some(String::from_utf8_lossy(value).into_owned())
    }
}

fn is_id(grouping: &GroupBy) -> bool {
    matches!(grouping, GroupBy::Subject | GroupBy::Bridge | GroupBy::Project)
}

fn decode_period(value: &[u8]) -> Option<i64> {
    Some(i64::from_be_bytes(value.try_into().ok()?).wrapping_sub(PERIOD_BIAS))
}
