//! The sums of some runs, by group, in a form that stays small for hundreds of thousands of groups.

use std::{hash::BuildHasher, ops::Range};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::{insight::Sums, record::TokenCounts, value::MicroUsd, view::Flag};

/// The place of the first [`Group`] of a [`Subtotal`]. It takes whatever belongs to another shard, and is in no answer.
pub(super) const NO_GROUP: u32 = 0;

/// A part of all groups, chosen by some bits of the hashes of their keys. By default it has every group.
///
/// A sum with too many groups for memory is taken one shard at a time.
#[derive(Clone, Default)]
pub(crate) struct Shard {
    hasher: DefaultHashBuilder,
    /// How many bits of a hash decide.
    bits: u32,
    /// What those bits are for the groups of this shard.
    ending: u64,
}

impl Shard {
    /// Splits it into four shards.
    pub(crate) fn quarters(&self) -> [Self; 4] {
        [0, 1, 2, 3].map(|nth| Self { bits: self.bits + 2, ending: self.ending | nth << self.bits, ..self.clone() })
    }

    /// Whether it has all groups.
    pub(crate) fn is_whole(&self) -> bool {
        self.bits == 0
    }

    /// Whether the group with this key is one of its own.
    pub(in crate::insight) fn holds(&self, key: &[u8]) -> bool {
        self.is_whole() || self.holds_hash(self.hasher.hash_one(key))
    }

    /// It skips the lowest bits. The hash table of a shard needs those to differ between its groups.
    fn holds_hash(&self, hash: u64) -> bool {
        (hash >> 28) & ((1 << self.bits) - 1) == self.ending
    }
}

/// What a [`Ledger`](super::Ledger) has added up so far.
pub(crate) struct Subtotal {
    shard: Shard,
    /// The runs of all shards. A run can be in several groups, so these are not the sums of the groups' counts.
    pub(super) runs: RunCounts,
    /// A group's *place* is its index here. The first is [`NO_GROUP`].
    groups: Vec<Group>,
    /// Places in `groups`, by key.
    places: HashTable<Place>,
    /// The groups' [keys](crate::insight::keys) and the descriptions of their subjects, one after the other.
    bytes: Vec<u8>,
}

impl Subtotal {
    pub(super) fn new(shard: Shard) -> Self {
        let groups = vec![Group::default()];
        Self { shard, runs: RunCounts::default(), groups, places: HashTable::new(), bytes: Vec::new() }
    }

    /// About how much memory it takes.
    pub(crate) fn size(&self) -> usize {
        self.groups.len() * (size_of::<Group>() + 2 * size_of::<Place>()) + self.bytes.len()
    }

    /// The groups of this shard.
    pub(super) fn own_groups(&self) -> &[Group] {
        &self.groups[1..]
    }

    #[inline]
    pub(super) fn group_mut(&mut self, place: u32) -> &mut Group {
        &mut self.groups[place as usize]
    }

    /// The runs of all shards, with the amounts of this one.
    pub(super) fn total(&self) -> Sums {
        let mut total = self.runs.sums();
        for group in self.own_groups() {
            total += group.amounts();
        }
        total
    }

    /// Adds the sums of other runs. They must be of the same [grouping](crate::insight::Grouping), and have all groups.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.runs.merge(other.runs);
        for theirs in other.own_groups() {
            self.merge_group(other, theirs);
        }
    }

    /// Adds one of the groups of `other`.
    pub(super) fn merge_group(&mut self, other: &Self, theirs: &Group) {
        let place = self.place_of_key(|bytes| bytes.extend_from_slice(other.key_of(theirs)));
        let ours = self.group_mut(place);
        ours.runs.merge(theirs.runs);
        ours.add_amounts(theirs.amounts);
        ours.note_time(theirs.latest);
        self.describe_subject(place, theirs.described_by, |bytes| bytes.extend_from_slice(other.subject_of(theirs)));
    }

    /// Gives a group the description of its subject that `write` appends, which is that of the run with `sequence`. The
    /// run that arrived last describes a subject, so it does nothing where a later one has done so.
    #[inline]
    pub(super) fn describe_subject(&mut self, place: u32, sequence: u64, write: impl FnOnce(&mut Vec<u8>)) {
        let group = &mut self.groups[place as usize];
        if place != NO_GROUP && sequence > group.described_by {
            let start = self.bytes.len() as u32;
            write(&mut self.bytes);
            group.subject = start..self.bytes.len() as u32;
            group.described_by = sequence;
        }
    }

    /// The group with this key, if there is one.
    pub(super) fn find(&self, key: &[u8]) -> Option<&Group> {
        let place = self.find_by_hash(self.shard.hasher.hash_one(key) as u32, key)?;
        Some(&self.groups[place as usize])
    }

    /// The place of the group whose key `write_key` appends. A new group is added, unless it is of another shard.
    #[inline]
    pub(super) fn place_of_key(&mut self, write_key: impl FnOnce(&mut Vec<u8>)) -> u32 {
        // The key is written where a new group's key would stay, and is taken back unless the group is added.
        let start = self.bytes.len();
        write_key(&mut self.bytes);
        let key = &self.bytes[start..];
        let hash = self.shard.hasher.hash_one(key);
        let short_hash = hash as u32;
        if let Some(place) = self.find_by_hash(short_hash, key) {
            self.bytes.truncate(start);
            return place;
        }
        if !self.shard.holds_hash(hash) {
            self.bytes.truncate(start);
            return NO_GROUP;
        }

        let place = Place { group: self.groups.len() as u32, short_hash };
        self.places.insert_unique(Place::spread(short_hash), place, |place| Place::spread(place.short_hash));
        self.groups.push(Group { key: start as u32..self.bytes.len() as u32, ..Group::default() });
        place.group
    }

    pub(super) fn key_of(&self, group: &Group) -> &[u8] {
        self.slice(&group.key)
    }

    /// The bytes of a [`SubjectDescription`](super::finder::SubjectDescription), or none.
    pub(super) fn subject_of(&self, group: &Group) -> &[u8] {
        self.slice(&group.subject)
    }

    fn slice(&self, range: &Range<u32>) -> &[u8] {
        &self.bytes[range.start as usize..range.end as usize]
    }

    #[inline]
    fn find_by_hash(&self, short_hash: u32, key: &[u8]) -> Option<u32> {
        let has_key =
            |place: &Place| place.short_hash == short_hash && self.key_of(&self.groups[place.group as usize]) == key;
        self.places.find(Place::spread(short_hash), has_key).map(|place| place.group)
    }
}

/// The place of a group, with a part of its key's hash, so that the table grows and searches without reading keys.
#[derive(Clone, Copy)]
struct Place {
    group: u32,
    short_hash: u32,
}

impl Place {
    /// The hash that the table goes by. The table uses both its highest and its lowest bits, so all 64 are filled.
    fn spread(short_hash: u32) -> u64 {
        u64::from(short_hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

/// The sums of one group. Its ranges are of [`Subtotal::bytes`].
#[derive(Default)]
pub(super) struct Group {
    pub(super) runs: RunCounts,
    /// The four sums of tokens, the cost, and that of the failed runs.
    amounts: [u64; 6],
    key: Range<u32>,
    subject: Range<u32>,
    /// The sequence of the run from which the description of the subject is taken.
    described_by: u64,
    /// When it last spent, in the form of a column of times. Only an answer with the latest groups first uses it.
    pub(super) latest: u64,
}

impl Group {
    pub(super) fn note_time(&mut self, at: u64) {
        self.latest = self.latest.max(at);
    }

    /// Adds tokens and a cost. `flags` are those of the run that has spent them.
    #[inline]
    pub(super) fn add(&mut self, [input, output, read, written]: [u64; 4], cost: u64, flags: u64) {
        let failed_cost = if Flag::Failed.is_in(flags) { cost } else { 0 };
        self.add_amounts([input, output, read, written, cost, failed_cost]);
    }

    #[inline]
    fn add_amounts(&mut self, amounts: [u64; 6]) {
        for (sum, more) in self.amounts.iter_mut().zip(amounts) {
            *sum = sum.saturating_add(more);
        }
    }

    #[inline]
    pub(super) fn amounts(&self) -> Sums {
        let [input, output, read, written, cost, failed_cost] = self.amounts;
        let tokens = TokenCounts::new(input, output).cache_read(read).cache_write(written);
        Sums { tokens, cost: MicroUsd::new(cost), failed_cost: MicroUsd::new(failed_cost), ..Sums::default() }
    }
}

#[derive(Default, Clone, Copy)]
pub(super) struct RunCounts {
    all: u64,
    /// How many of them have each of [`COUNTED_FLAGS`].
    flagged: [u32; 4],
}

const COUNTED_FLAGS: [Flag; 4] = [Flag::Estimated, Flag::Unpriced, Flag::UnknownUsage, Flag::Failed];

impl RunCounts {
    /// Counts one run.
    #[inline]
    pub(super) fn add(&mut self, flags: u64) {
        self.all += 1;
        for (count, flag) in self.flagged.iter_mut().zip(COUNTED_FLAGS) {
            *count += u32::from(flag.is_in(flags));
        }
    }

    fn merge(&mut self, other: Self) {
        self.all += other.all;
        for (count, more) in self.flagged.iter_mut().zip(other.flagged) {
            *count += more;
        }
    }

    pub(super) fn sums(self) -> Sums {
        let [estimated_runs, unpriced_runs, unknown_runs, failed_runs] = self.flagged.map(u64::from);
        Sums { runs: self.all, estimated_runs, unpriced_runs, unknown_runs, failed_runs, ..Sums::default() }
    }
}
