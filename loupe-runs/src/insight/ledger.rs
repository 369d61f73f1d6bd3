//! The sums behind [`Spend`], taken a segment at a time. The order of the segments makes no difference.

use std::{cmp::Reverse, hash::BuildHasher, ops::Range};

use hashbrown::{DefaultHashBuilder, HashTable};
use uuid::Uuid;

use super::{
    GroupBy, GroupCursor, Spend, SpendGroup, SpendQuery, Sums,
    calendar::{self, Calendar},
};
use crate::{
    record::TokenCounts,
    value::{MicroUsd, ProjectId, Subject},
    view::{Column, Field, Flag, Matches, Part, Parts, Segment, time_of},
};

const DIMENSIONS: usize = SpendQuery::MOST_DIMENSIONS;
/// Stands for a label or a model that a run does not have.
const NO_CODE: u64 = u32::MAX as u64;
/// Keeps the periods before 1970 above 0.
const PERIOD_BIAS: i64 = 1 << 20;

/// Some of the groups: those whose key's hash ends in certain bits. Too many for memory are summed a shard at a time.
#[derive(Clone, Default)]
pub(crate) struct Shard {
    hasher: DefaultHashBuilder,
    bits: u32,
    ending: u64,
}

impl Shard {
    pub(crate) fn quarters(&self) -> [Self; 4] {
        [0, 1, 2, 3].map(|nth| Self { bits: self.bits + 2, ending: self.ending | nth << self.bits, ..self.clone() })
    }

    /// By bits that a hash table does not use.
    fn has(&self, hash: u64) -> bool {
        (hash >> 28) & ((1 << self.bits) - 1) == self.ending
    }
}

pub(crate) struct Ledger<'a> {
    query: &'a SpendQuery,
    shard: &'a Shard,
    total: Sums,
    groups: Vec<Group>,
    /// Places in `groups`, by key.
    places: HashTable<u32>,
    /// The groups' keys and subjects.
    bytes: Vec<u8>,
}

struct Group {
    sums: Sums,
    /// For each grouping: 0, its value and 0; or 1 where it has none. So keys sort as their values do, with none last.
    key: Range<u32>,
    /// The card number, type and name of the subject, as the run with the sequence `named_by` has them.
    subject: Range<u32>,
    named_by: u64,
}

/// One grouping, over one segment: a small number for each row, which stands for its value.
enum Codes<'a> {
    Names(Column<'a>),
    /// For a label, whose texts begin with so many bytes of its key; and for a period, with no column.
    Listed(Vec<u64>, Option<(Column<'a>, usize)>),
    Models(Column<'a>),
    Project(Uuid),
}

/// Finds the group of a row. Most rows have the codes of one shortly before, and so need no key and no hash.
struct Finder<'a> {
    codes: Vec<Codes<'a>>,
    recent: Vec<([u64; DIMENSIONS], Option<u32>)>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(query: &'a SpendQuery, shard: &'a Shard) -> Self {
        Self { query, shard, total: Sums::default(), groups: Vec::new(), places: HashTable::new(), bytes: Vec::new() }
    }

    pub(crate) fn parts(query: &SpendQuery) -> Parts {
        query.group_by.iter().filter_map(Field::of).fold(Part::Shares.into(), |parts, field| parts | field.part())
    }

    /// About how much memory it takes.
    pub(crate) fn size(&self) -> usize {
        self.groups.len() * (size_of::<Group>() + 8) + self.bytes.len()
    }

    pub(crate) fn add(&mut self, project: ProjectId, Matches { segment, rows }: &Matches) {
        let [flags, owners, models, cost] =
            [Field::Flags, Field::ShareOf, Field::Model, Field::ShareCost].map(|field| segment.column(field));
        let [input, output, read, written] =
            [Field::Input, Field::Output, Field::CacheRead, Field::CacheWrite].map(|field| segment.column(field));
        let only_model = self.query.filter.used_model.as_ref().map(|model| models.code_of(model.as_bytes()));
        let is_by_model = self.query.group_by.contains(&GroupBy::Model);
        let subjects = self.query.group_by.contains(&GroupBy::Subject).then(|| Subjects::of(segment));
        let mut finder = Finder::new(self.query, project, segment, rows);

        // From the latest on, so that a subject is named once.
        let (mut shares_left, mut total) = (owners.len(), Sums::default());
        for &row in rows.iter().rev() {
            let bare = bare_sums(flags.get(row));
            let (mut whole, mut has_share) = (bare, false);
            while let Some(share) = shares_left.checked_sub(1).filter(|&share| owners.get(share) >= row as u64) {
                shares_left = share;
                if owners.get(share) > row as u64 || only_model.is_some_and(|only| only != Some(models.get(share))) {
                    continue;
                }
                let tokens = TokenCounts::new(input.get(share), output.get(share));
                let tokens = tokens.cache_read(read.get(share)).cache_write(written.get(share));
                let price = cost.get(share).checked_sub(1).map(MicroUsd::new);
                whole = with_share(whole, tokens, price);
                has_share = true;
                if is_by_model {
                    self.book(&mut finder, (row, models.get(share)), with_share(bare, tokens, price), &subjects);
                }
            }
            total += whole;
            if !(is_by_model && has_share) {
                self.book(&mut finder, (row, NO_CODE), whole, &subjects);
            }
        }
        self.total += total;
    }

    /// Adds its groups to `spend`, which keeps the first few after the query's cursor, and one more.
    pub(crate) fn settle(self, spend: &mut Spend) {
        let rank = |group: &Group| {
            let key = self.slice(&group.key);
            let periods = values(&self.query.group_by, key).filter(|(by, _)| by.is_time());
            (periods.filter_map(|(_, value)| period_of(value?)).max().unwrap_or(0), Reverse(group.sums.cost.get()), key)
        };
        let after = self.query.after.as_ref().map(|it| (it.period, it.cost, it.key.as_slice()));
        let mut ranked: Vec<_> =
            self.groups.iter().map(|group| (rank(group), group)).filter(|it| Some(it.0) > after).collect();
        let kept = self.query.limit() + 1;
        if ranked.len() > kept {
            ranked.select_nth_unstable_by_key(kept, |&(rank, _)| rank);
            ranked.truncate(kept);
        }
        spend.groups.extend(
            ranked
                .into_iter()
                .map(|((period, cost, key), group)| self.publish(group, GroupCursor { period, cost, key: key.into() })),
        );
        spend.groups.sort_unstable_by(|a, b| a.place.cmp(&b.place));
        spend.groups.truncate(kept);
        (spend.total, spend.group_count) = (self.total, spend.group_count + self.groups.len());
    }

    #[inline]
    fn book(
        &mut self,
        finder: &mut Finder<'_>,
        (row, model): (usize, u64),
        sums: Sums,
        subjects: &Option<Subjects<'_>>,
    ) {
        let Some(place) = finder.find(row, model, self) else { return };
        let group = &mut self.groups[place as usize];
        group.sums += sums;
        if let Some(subjects) = subjects.as_ref().filter(|it| it.sequences.get(row) > group.named_by) {
            let start = self.bytes.len() as u32;
            self.bytes.extend((subjects.numbers.get(row) as u32).to_le_bytes());
            self.bytes.extend_from_slice(subjects.kinds.text(row));
            self.bytes.push(0);
            self.bytes.extend_from_slice(subjects.names.text(row));
            (group.subject, group.named_by) = (start..self.bytes.len() as u32, subjects.sequences.get(row));
        }
    }

    /// The place of the group whose key is at the end of the bytes, from `start` on; `None` where it is another shard's.
    fn place_of_last_key(&mut self, start: usize) -> Option<u32> {
        let Self { groups, bytes, places, shard, .. } = self;
        let key_of =
            |&place: &u32| &bytes[groups[place as usize].key.start as usize..groups[place as usize].key.end as usize];
        let hash = shard.hasher.hash_one(&bytes[start..]);
        let held = places.find(hash, |place| key_of(place) == &bytes[start..]).copied();
        if held.is_some() || !shard.has(hash) {
            bytes.truncate(start);
            return held;
        }
        let place = groups.len() as u32;
        places.insert_unique(hash, place, |place| shard.hasher.hash_one(key_of(place)));
        groups.push(Group { sums: Sums::default(), key: start as u32..bytes.len() as u32, subject: 0..0, named_by: 0 });
        Some(place)
    }

    fn publish(&self, group: &Group, place: GroupCursor) -> SpendGroup {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let values = || values(&self.query.group_by, self.slice(&group.key));
        let mut keys = values().map(|(by, value)| match by {
            _ if by.is_time() => Some(calendar::name(by, period_of(value?)?)),
            _ if is_id(by) => Some(Uuid::from_slice(value?).ok()?.to_string()),
            _ => value.map(text),
        });
        let named = || {
            let id = Uuid::from_slice(values().find(|(by, _)| **by == GroupBy::Subject)?.1?).ok()?;
            let (number, names) = self.slice(&group.subject).split_first_chunk()?;
            let (kind, name) = str::from_utf8(names).ok()?.split_once('\0')?;
            let subject = Subject::new(kind.parse().ok()?, id.into(), u32::from_le_bytes(*number).try_into().ok());
            Some((subject.ok(), (!name.is_empty()).then(|| name.to_owned())))
        };
        let (key, (subject, subject_name)) = (keys.next().flatten(), named().unwrap_or_default());
        SpendGroup { key, further_keys: keys.collect(), subject, subject_name, sums: group.sums, place }
    }

    fn slice(&self, range: &Range<u32>) -> &[u8] {
        &self.bytes[range.start as usize..range.end as usize]
    }
}

struct Subjects<'a> {
    sequences: Column<'a>,
    numbers: Column<'a>,
    kinds: Column<'a>,
    names: Column<'a>,
}

impl<'a> Subjects<'a> {
    fn of(segment: &'a Segment) -> Self {
        let [sequences, numbers, kinds, names] =
            [Field::Sequence, Field::CardNumber, Field::SubjectKind, Field::SubjectName].map(|it| segment.column(it));
        Self { sequences, numbers, kinds, names }
    }
}

impl<'a> Finder<'a> {
    fn new(query: &SpendQuery, project: ProjectId, segment: &'a Segment, rows: &[usize]) -> Self {
        let codes = query.group_by.iter().map(|by| match (by, Field::of(by)) {
            (GroupBy::Model, _) => Codes::Models(segment.column(Field::Model)),
            (GroupBy::Project, _) => Codes::Project(project.into()),
            (GroupBy::Label(key), _) => Codes::of_label(segment, key),
            (_, Some(field)) => Codes::Names(segment.column(field)),
            (_, None) => {
                let (mut calendar, dated) = (Calendar::new(by, &*query.utc_offset), segment.column(Field::Dated));
                let mut periods = vec![0; segment.rows()];
                for &row in rows {
                    periods[row] = (calendar.period_of(time_of(dated.get(row))) + PERIOD_BIAS).cast_unsigned();
                }
                Codes::Listed(periods, None)
            }
        });
        let unmet = ([u64::MAX; DIMENSIONS], None);
        Self { codes: codes.collect(), recent: vec![unmet; rows.len().next_power_of_two()] }
    }

    #[inline]
    fn find(&mut self, row: usize, model: u64, ledger: &mut Ledger<'_>) -> Option<u32> {
        let mut codes = [0; DIMENSIONS];
        for (code, of) in codes.iter_mut().zip(&self.codes) {
            *code = match of {
                Codes::Names(column) => column.get(row),
                Codes::Listed(codes, _) => codes[row],
                Codes::Models(_) => model,
                Codes::Project(_) => 0,
            };
        }
        let mixed = codes[0].wrapping_add(codes[1].wrapping_mul(67)).wrapping_add(codes[2].wrapping_mul(521));
        let slot = mixed as usize & (self.recent.len() - 1);
        if self.recent[slot].0 != codes {
            self.recent[slot] = (codes, self.look_up(codes, ledger));
        }
        self.recent[slot].1
    }

    fn look_up(&self, codes: [u64; DIMENSIONS], ledger: &mut Ledger<'_>) -> Option<u32> {
        let start = ledger.bytes.len();
        for (of, code) in self.codes.iter().zip(codes) {
            let value = match of {
                _ if code == NO_CODE => &[],
                Codes::Names(column) | Codes::Models(column) => column.entry(code),
                Codes::Listed(_, Some((labels, key))) => labels.entry(code).get(*key..).unwrap_or_default(),
                Codes::Listed(_, None) => &code.to_be_bytes()[..],
                Codes::Project(id) => id.as_bytes(),
            };
            ledger.bytes.push(value.is_empty().into());
            if !value.is_empty() {
                ledger.bytes.extend_from_slice(value);
                ledger.bytes.push(0);
            }
        }
        ledger.place_of_last_key(start)
    }
}

impl<'a> Codes<'a> {
    fn of_label(segment: &'a Segment, key: &str) -> Self {
        let (owners, labels) = (segment.column(Field::LabelOf), segment.column(Field::Label));
        let (wanted, mut codes) = (labels.codes_from(&[key.as_bytes(), &[0]].concat()), vec![NO_CODE; segment.rows()]);
        for item in (0..labels.len()).filter(|&item| wanted.contains(&labels.get(item))) {
            codes.get_mut(owners.get(item) as usize).into_iter().for_each(|code| *code = labels.get(item));
        }
        Self::Listed(codes, Some((labels, key.len() + 1)))
    }
}

/// One run, before any of its usage.
#[inline]
fn bare_sums(flags: u64) -> Sums {
    let [estimated_runs, unknown_runs, failed_runs] =
        [Flag::Estimated, Flag::UnknownUsage, Flag::Failed].map(|flag| flag.is_in(flags).into());
    Sums { runs: 1, estimated_runs, unknown_runs, failed_runs, ..Sums::default() }
}

#[inline]
fn with_share(mut run: Sums, tokens: TokenCounts, price: Option<MicroUsd>) -> Sums {
    run.tokens += tokens;
    run.cost += price.unwrap_or_default();
    run.unpriced_runs |= u64::from(price.is_none());
    run.failed_cost = MicroUsd::new(run.cost.get() * run.failed_runs);
    run
}

/// The value of each grouping in a [key](Group::key).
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
