//! The sums behind [`Spend`], taken a segment at a time. The order of the segments makes no difference.

use std::{
    cmp::Reverse,
    hash::BuildHasher,
    ops::{Range, RangeInclusive},
};

use hashbrown::{DefaultHashBuilder, HashTable};

use super::{
    GroupBy, GroupCursor, SessionOrder, Spend, SpendGroup, SpendQuery, Sums,
    keys::{self, Codes},
};
use crate::{
    record::TokenCounts,
    value::{MicroUsd, ProjectId},
    view::{Column, Field, Flag, Matches, Part, Parts, Segment},
};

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

    /// Whether it has all groups.
    pub(crate) fn is_whole(&self) -> bool {
        self.bits == 0
    }

    /// Whether the group with this key is one of its own.
    pub(super) fn holds(&self, key: &[u8]) -> bool {
        self.is_whole() || self.has(self.hasher.hash_one(key))
    }

    /// By bits that a hash table does not use.
    fn has(&self, hash: u64) -> bool {
        (hash >> 28) & ((1 << self.bits) - 1) == self.ending
    }
}

/// One page of an answer, as the shards add to it.
#[derive(Default)]
pub(crate) struct SpendPage {
    total: Sums,
    group_count: usize,
    /// In order, each with its place among all groups.
    groups: Vec<(GroupCursor, SpendGroup)>,
}

impl SpendPage {
    pub(crate) fn finish(mut self, query: &SpendQuery) -> Spend {
        let mut next = None;
        if self.groups.len() > query.limit() {
            self.groups.truncate(query.limit());
            next = self.groups.last().map(|(place, _)| place.clone());
        }
        let groups = self.groups.into_iter().map(|(_, group)| group).collect();
        Spend { total: self.total, groups, group_count: self.group_count, next }
    }
}

pub(crate) struct Ledger<'a> {
    query: &'a SpendQuery,
    pub(crate) sums: Subtotal,
}

/// What a [`Ledger`] has added up so far.
#[derive(Clone)]
pub(crate) struct Subtotal {
    shard: Shard,
    /// Of all shards. A run can be in several groups, so these are no sums over groups.
    runs: RunCounts,
    /// The first takes whatever is of no group of this shard.
    groups: Vec<Group>,
    /// Places in `groups`, by key.
    places: HashTable<Place>,
    /// The groups' [keys] and subjects.
    bytes: Vec<u8>,
}

impl Subtotal {
    /// About how much memory it takes.
    pub(crate) fn size(&self) -> usize {
        self.groups.len() * (size_of::<Group>() + 2 * size_of::<Place>()) + self.bytes.len()
    }

    /// Adds the sums of other runs, which were taken for the same [grouping](super::Grouping) and in no shard.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.runs.merge(other.runs);
        for theirs in &other.groups[1..] {
            let place = self.place_of_key(|bytes| bytes.extend_from_slice(other.slice(&theirs.key)));
            let ours = &mut self.groups[place as usize];
            ours.runs.merge(theirs.runs);
            ours.add_amounts(theirs.amounts);
            ours.note_time(theirs.latest);
            if place > 0 && theirs.named_by > ours.named_by {
                let start = self.bytes.len() as u32;
                self.bytes.extend_from_slice(other.slice(&theirs.subject));
                ours.subject = start..self.bytes.len() as u32;
                ours.named_by = theirs.named_by;
            }
        }
    }

    /// The place of the group whose key `write_key` appends. A group of this shard that is new is made.
    #[inline]
    fn place_of_key(&mut self, write_key: impl FnOnce(&mut Vec<u8>)) -> u32 {
        let start = self.bytes.len();
        write_key(&mut self.bytes);
        let key = &self.bytes[start..];
        let hash = self.shard.hasher.hash_one(key);
        let short_hash = hash as u32;
        let has_key =
            |place: &Place| place.short_hash == short_hash && self.slice(&self.groups[place.group as usize].key) == key;
        let held = self.places.find(Place::spread(short_hash), has_key).map(|place| place.group);
        if held.is_some() || !self.shard.has(hash) {
            self.bytes.truncate(start);
            return held.unwrap_or(0);
        }
        let place = Place { group: self.groups.len() as u32, short_hash };
        self.places.insert_unique(Place::spread(short_hash), place, |place| Place::spread(place.short_hash));
        self.groups.push(Group { key: start as u32..self.bytes.len() as u32, ..Group::default() });
        place.group
    }

    fn slice(&self, range: &Range<u32>) -> &[u8] {
        &self.bytes[range.start as usize..range.end as usize]
    }
}

/// With a part of its key's hash, so that the table grows and searches without reading keys.
#[derive(Clone, Copy)]
struct Place {
    group: u32,
    short_hash: u32,
}

impl Place {
    /// What the table places it by, which needs both ends of the word filled.
    fn spread(short_hash: u32) -> u64 {
        u64::from(short_hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

#[derive(Default, Clone)]
struct Group {
    runs: RunCounts,
    /// The four sums of tokens, the cost, and that of the failed runs.
    amounts: [u64; 6],
    key: Range<u32>,
    /// The card number, type and name of the subject, as the run with the sequence `named_by` has them.
    subject: Range<u32>,
    named_by: u64,
    /// When it last spent, as a column holds a time. It is kept only where the latest come first.
    latest: u64,
}

/// All runs, and those with each of [`COUNTED`].
#[derive(Default, Clone, Copy)]
struct RunCounts(u64, [u32; 4]);

const COUNTED: [Flag; 4] = [Flag::Estimated, Flag::Unpriced, Flag::UnknownUsage, Flag::Failed];

/// Finds the group of a row. Most rows have the code of one shortly before, and so need no key and no hash.
struct Finder<'a> {
    codes: Codes<'a>,
    recent: Vec<(u64, u32)>,
    /// The sequence, and what names a subject, where that is one of the groupings.
    subjects: Option<[Column<'a>; 4]>,
}

impl<'a> Finder<'a> {
    const NO_CODE: (u64, u32) = (u64::MAX, 0);

    fn new(query: &'a SpendQuery, project: ProjectId, segment: &'a Segment, rows: &[usize]) -> Self {
        let naming = [Field::Sequence, Field::CardNumber, Field::SubjectKind, Field::SubjectName];
        Self {
            codes: Codes::new(query, project, segment, rows),
            recent: vec![Self::NO_CODE; rows.len().next_power_of_two()],
            subjects: query.group_by.contains(&GroupBy::Subject).then(|| naming.map(|it| segment.column(it))),
        }
    }

    fn forget(&mut self) {
        self.recent.fill(Self::NO_CODE);
    }
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(query: &'a SpendQuery, shard: &Shard) -> Self {
        let (runs, places, bytes) = Default::default();
        Self { query, sums: Subtotal { shard: shard.clone(), runs, groups: vec![Group::default()], places, bytes } }
    }

    pub(crate) fn parts(query: &SpendQuery) -> Parts {
        query
            .group_by
            .iter()
            .filter_map(Field::of)
            .fold(Part::Shares | Part::Payments, |parts, field| parts | field.part())
    }

    /// What one segment's runs have spent in `period`, by themselves.
    pub(crate) fn sum_apart(&self, project: ProjectId, matches: &Matches, period: &RangeInclusive<u64>) -> Subtotal {
        let mut apart = Ledger::new(self.query, &Shard::default());
        apart.add(project, matches, period);
        apart.sums
    }

    pub(crate) fn has_several_pages(&self) -> bool {
        self.sums.groups.len() - 1 > self.query.limit()
    }

    /// Adds what the runs have spent in `period`. Each counts as a run only where it is dated.
    pub(crate) fn add(&mut self, project: ProjectId, matches: &Matches, period: &RangeInclusive<u64>) {
        let Matches { segment, rows } = matches;
        let mut finder = Finder::new(self.query, project, segment, rows);
        let dated = segment.dated_within(period, rows);
        self.add_runs(&mut finder, segment, &dated);
        self.add_payments(&mut finder, matches, period);
        if self.is_latest_first() {
            let dates = segment.column(Field::Dated);
            for &row in dated.iter() {
                let code = finder.codes.of(row, None);
                let place = self.place_of(&mut finder, code, row);
                self.sums.groups[place as usize].note_time(dates.get(row));
            }
        }
    }

    /// A ranking of sessions needs only their costs and times.
    fn counts_tokens(&self) -> bool {
        self.query.session_order.is_none()
    }

    fn is_latest_first(&self) -> bool {
        self.query.session_order == Some(SessionOrder::Latest)
    }

    /// It goes from the latest row on, so that a subject is named once.
    fn add_runs(&mut self, finder: &mut Finder<'_>, segment: &Segment, rows: &[usize]) {
        let only_model = self.only_model(segment);
        let is_by_share = only_model.is_some() || self.query.group_by.contains(&GroupBy::Model);

        // The group of each row; where shares go to their own, anything but 0 for a row that is kept.
        let (mut flags, mut places) = (segment.column(Field::Flags).all(), vec![0; segment.rows()]);
        let owners = segment.column(Field::ShareOf).all();
        flags.resize(places.len(), 0);
        if is_by_share {
            owners.iter().for_each(|&row| flags.get_mut(row as usize).into_iter().for_each(|it| *it |= HAS_SHARES));
        }
        let mut runs = self.sums.runs;
        for &row in rows.iter().rev() {
            if only_model.is_none() {
                runs.add(flags[row]);
            }
            places[row] = if flags[row] & HAS_SHARES == 0 { self.count(finder, row, None, flags[row]) } else { 1 };
        }

        let [models, input, output, read, written, costs] =
            [Field::Model, Field::Input, Field::Output, Field::CacheRead, Field::CacheWrite, Field::ShareCost].map(
                |field| {
                    let is_needed = match field {
                        Field::Model => is_by_share,
                        Field::ShareCost => true,
                        _ => self.counts_tokens(),
                    };
                    let mut all = if is_needed { segment.column(field).all() } else { Vec::new() };
                    all.resize(owners.len(), 0);
                    all
                },
            );
        for share in (0..owners.len()).rev() {
            let row = owners[share] as usize;
            let Some(mut place) = places.get(row).copied().filter(|&place| place > 0) else { continue };
            if is_by_share {
                if only_model.is_some_and(|only| only != Some(models[share])) {
                    continue;
                }
                let own = Flag::Unpriced.set_in(flags[row], costs[share] == 0);
                if only_model.is_some() {
                    runs.add(own);
                }
                place = self.count(finder, row, Some(models[share]), own);
            }
            let cost = costs[share].saturating_sub(1);
            let tokens = [input[share], output[share], read[share], written[share]];
            self.sums.groups[place as usize].add(tokens, cost, flags[row]);
        }
        self.sums.runs = runs;
    }

    fn add_payments(&mut self, finder: &mut Finder<'_>, matches: &Matches, period: &RangeInclusive<u64>) {
        let payments = matches.payments_within(period);
        if payments.is_empty() {
            return;
        }
        let segment = &matches.segment;
        let only_model = self.only_model(segment);
        let [flags, models, paid_models, times, costs] =
            [Field::Flags, Field::Model, Field::PaidModel, Field::PaidAt, Field::PaidCost].map(|it| segment.column(it));
        let counts = Field::PAID_TOKENS.map(|field| segment.column(field));
        // Keys name a model by its code among the shares.
        let model_codes: Vec<_> = paid_models.entries().map(|name| models.code_of(name)).collect();

        // A later run of a subject may be among these, and must get to name it.
        if finder.subjects.is_some() {
            finder.forget();
        }
        let counts_tokens = self.counts_tokens();
        for payment in payments.into_iter().rev() {
            let model = model_codes.get(paid_models.get(payment.item) as usize).copied().flatten();
            if only_model.is_some_and(|only| only != model) {
                continue;
            }
            let code = finder.codes.of_payment(payment.row, model, times.get(payment.item));
            let place = self.place_of(finder, code, payment.row);
            let tokens = if counts_tokens { counts.map(|column| column.get(payment.item)) } else { [0; 4] };
            self.sums.groups[place as usize].add(tokens, costs.get(payment.item), flags.get(payment.row));
            self.sums.groups[place as usize].note_time(times.get(payment.item));
        }
    }

    /// Where only one model's shares count: its code, if the segment has it.
    fn only_model(&self, segment: &Segment) -> Option<Option<u64>> {
        match self.query.used_models()[..] {
            [] => None,
            [model, ref others @ ..] if others.iter().all(|other| *other == model) => {
                Some(segment.column(Field::Model).code_of(model.as_bytes()))
            }
            // No share is of two models.
            _ => Some(None),
        }
    }

    /// Adds its groups to `spend`, which keeps the first few after the query's cursor, and one more.
    pub(crate) fn settle(self, spend: &mut SpendPage) {
        let (groups, is_by_time) = (&self.sums.groups[1..], self.query.group_by.iter().any(GroupBy::is_time));
        let mut total = Sums {
            cost: spend.total.cost,
            tokens: spend.total.tokens,
            failed_cost: spend.total.failed_cost,
            ..self.sums.runs.sums()
        };
        for group in groups {
            total += group.amounts();
        }
        spend.total = total;
        spend.group_count += groups.len();

        let rank = |group: &Group| {
            let key = self.sums.slice(&group.key);
            let time = if is_by_time {
                keys::period(&self.query.group_by, key)
            } else if self.is_latest_first() {
                group.latest.cast_signed().wrapping_neg()
            } else {
                0
            };
            (time, Reverse(group.amounts().cost.get()), key)
        };
        let (after, kept) =
            (self.query.after.as_ref().map(|it| (it.period, it.cost, &it.key[..])), self.query.limit() + 1);
        let (mut ranked, mut bar) = (Vec::new(), None);
        for (rank, group) in groups.iter().map(|group| (rank(group), group)) {
            ranked.extend((Some(rank) > after && bar.is_none_or(|bar| rank < bar)).then_some((rank, group)));
            if ranked.len() > 2 * kept {
                bar = Some(ranked.select_nth_unstable_by_key(kept, |&(rank, _)| rank).1.0);
                ranked.truncate(kept);
            }
        }
        for ((period, cost, key), group) in ranked {
            spend.groups.push((GroupCursor { period, cost, key: key.into() }, self.publish(group)));
        }
        spend.groups.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        spend.groups.truncate(kept);
    }

    /// Counts a run for its group, and returns the place of that.
    #[inline(always)]
    fn count(&mut self, finder: &mut Finder<'_>, row: usize, model: Option<u64>, flags: u64) -> u32 {
        let place = self.place_of(finder, finder.codes.of(row, model), row);
        self.sums.groups[place as usize].runs.add(flags);
        place
    }

    #[inline(always)]
    fn place_of(&mut self, finder: &mut Finder<'_>, code: u64, row: usize) -> u32 {
        let slot = Codes::mixed(code) & (finder.recent.len() - 1);
        if finder.recent[slot].0 != code {
            finder.recent[slot] = (code, self.look_up(finder, code, row));
        }
        finder.recent[slot].1
    }

    #[inline(never)]
    fn look_up(&mut self, finder: &Finder<'_>, code: u64, row: usize) -> u32 {
        let place = self.sums.place_of_key(|bytes| finder.codes.write_key(code, bytes));
        let Subtotal { groups, bytes, .. } = &mut self.sums;
        let group = &mut groups[place as usize];
        if let Some([sequences, numbers, kinds, names]) = &finder.subjects
            && place > 0
            && sequences.get(row) > group.named_by
        {
            let start = bytes.len() as u32;
            for piece in [&(numbers.get(row) as u32).to_le_bytes(), kinds.text(row), &[0], names.text(row)] {
                bytes.extend_from_slice(piece);
            }
            (group.subject, group.named_by) = (start..bytes.len() as u32, sequences.get(row));
        }
        place
    }

    fn publish(&self, group: &Group) -> SpendGroup {
        let keys = keys::texts(&self.query.group_by, self.sums.slice(&group.key)).collect();
        let mut sums = group.runs.sums();
        sums += group.amounts();
        let mut published =
            SpendGroup { keys, card_number: None, subject_name: None, subject_type: None, session_title: None, sums };
        if let Some((number, names)) = self.sums.slice(&group.subject).split_first_chunk()
            && let Some((kind, name)) = str::from_utf8(names).ok().and_then(|names| names.split_once('\0'))
        {
            published.card_number = u32::from_le_bytes(*number).try_into().ok();
            published.subject_type = kind.parse().ok();
            published.subject_name = (!name.is_empty()).then(|| name.to_owned());
        }
        published
    }
}

/// A bit beside the [`Flag`]s.
const HAS_SHARES: u64 = 1 << 63;

impl Group {
    fn note_time(&mut self, at: u64) {
        self.latest = self.latest.max(at);
    }

    /// `flags` are those of the run that has spent it.
    #[inline]
    fn add(&mut self, [input, output, read, written]: [u64; 4], cost: u64, flags: u64) {
        let failed_cost = cost * u64::from(Flag::Failed.is_in(flags));
        self.add_amounts([input, output, read, written, cost, failed_cost]);
    }

    #[inline]
    fn add_amounts(&mut self, amounts: [u64; 6]) {
        for (sum, more) in self.amounts.iter_mut().zip(amounts) {
            *sum = sum.saturating_add(more);
        }
    }

    #[inline]
    fn amounts(&self) -> Sums {
        let [input, output, read, written, cost, failed_cost] = self.amounts;
        let tokens = TokenCounts::new(input, output).cache_read(read).cache_write(written);
        Sums { tokens, cost: MicroUsd::new(cost), failed_cost: MicroUsd::new(failed_cost), ..Sums::default() }
    }
}

impl RunCounts {
    #[inline]
    fn add(&mut self, flags: u64) {
        self.0 += 1;
        self.1.iter_mut().zip(COUNTED).for_each(|(count, flag)| *count += u32::from(flag.is_in(flags)));
    }

    fn merge(&mut self, other: Self) {
        self.0 += other.0;
        for (count, more) in self.1.iter_mut().zip(other.1) {
            *count += more;
        }
    }

    fn sums(self) -> Sums {
        let [estimated_runs, unpriced_runs, unknown_runs, failed_runs] = self.1.map(u64::from);
        Sums { runs: self.0, estimated_runs, unpriced_runs, unknown_runs, failed_runs, ..Sums::default() }
    }
}
