//! Putting the groups of spend in order, and cutting a page from them.
//!
//! A sum with very many groups is taken in *shards*, each of which has a part of the groups. *Stored segments* are the
//! pieces of the view, the copy of the runs that sums read.

use std::cmp::Reverse;

use super::{
    finder::SubjectDescription,
    subtotal::{Group, Shard, Subtotal},
};
use crate::insight::{GroupBy, GroupCursor, SessionOrder, Spend, SpendGroup, SpendQuery, Sums, keys};

/// One page of an answer, as the shards add to it.
#[derive(Default)]
pub(crate) struct SpendPage {
    total: Sums,
    group_count: usize,
    /// In order, each with the cursor that points at it.
    groups: Vec<(GroupCursor, SpendGroup)>,
}

impl SpendPage {
    pub(crate) fn add_shard(&mut self, query: &SpendQuery, shard: &Subtotal) {
        // Every shard has counted all runs, but has the amounts of its own groups alone.
        let earlier_amounts = Sums {
            cost: self.total.cost,
            tokens: self.total.tokens,
            failed_cost: self.total.failed_cost,
            ..Sums::default()
        };
        self.total = shard.total();
        self.total += earlier_amounts;
        self.group_count += shard.own_groups().len();
        self.add_groups(query, shard);
    }

    pub(crate) fn finish(mut self, query: &SpendQuery) -> Spend {
        let mut next = None;
        if self.groups.len() > query.limit() {
            self.groups.truncate(query.limit());
            next = self.groups.last().map(|(cursor, _)| cursor.clone());
        }
        let groups = self.groups.into_iter().map(|(_, group)| group).collect();
        Spend { total: self.total, groups, group_count: self.group_count, next }
    }

    /// Keeps the groups of the page, and one more, which shows that there is a next page.
    fn add_groups(&mut self, query: &SpendQuery, sums: &Subtotal) {
        let kept = query.limit() + 1;
        for (rank, group) in first_after_the_cursor(query, sums, kept) {
            let cursor = GroupCursor { period: rank.period, cost: rank.cost, key: rank.key.into() };
            self.groups.push((cursor, to_answer(query, sums, group)));
        }
        self.groups.sort_by(|(one, _), (other, _)| one.cmp(other));
        self.groups.truncate(kept);
    }
}

/// The groups of the stored segments that follow a cursor, in order, from which several pages can be cut.
///
/// The *hot* runs, which are open or have just changed, are in no stored segment and may change between two pages. So
/// each page adds them anew. For that it needs the stored sums of each group with a hot run, however low that ranks.
pub(crate) struct Ranking {
    /// First the `ranked` groups that follow `after`, in order. Then the others that had hot runs.
    sums: Subtotal,
    after: Option<GroupCursor>,
    ranked: usize,
    /// Whether no group follows the ranked ones.
    reaches_the_end: bool,
    /// The groups that had hot runs, and that the segments lack.
    only_hot: Subtotal,
    /// The total of all groups of the stored segments, also of those that are not ranked.
    total: Sums,
    group_count: usize,
}

impl Ranking {
    /// Ranks `wanted` groups of `stored`, or as many as the page of `query` needs.
    pub(crate) fn new(query: &SpendQuery, stored: &Subtotal, hot: &Subtotal, wanted: usize) -> Self {
        // Each group with a hot run may leave its rank, and one group beyond the page shows that another page follows.
        let wanted = wanted.max(query.limit() + 1 + hot.own_groups().len());
        let mut sums = Subtotal::new(Shard::default());
        for (_, group) in first_after_the_cursor(query, stored, wanted) {
            sums.merge_group(stored, group);
        }
        let ranked = sums.own_groups().len();

        let mut only_hot = Subtotal::new(Shard::default());
        for group in hot.own_groups() {
            let key = hot.key_of(group);
            match stored.find(key) {
                Some(stored_group) if sums.find(key).is_none() => sums.merge_group(stored, stored_group),
                Some(_) => {}
                None => only_hot.merge_group(hot, group),
            }
        }
        Self {
            sums,
            after: query.after.clone(),
            ranked,
            reaches_the_end: ranked < wanted,
            only_hot,
            total: stored.total(),
            group_count: stored.own_groups().len(),
        }
    }

    /// About how much memory it takes.
    pub(crate) fn size(&self) -> usize {
        self.sums.size() + self.only_hot.size()
    }

    /// The page that `query` asks for, with the `hot` runs added. `None` where that needs a group which was not kept.
    pub(crate) fn page(&self, query: &SpendQuery, hot: &Subtotal) -> Option<SpendPage> {
        // The page begins before the groups that were ranked.
        if query.after < self.after {
            return None;
        }
        let mut page = SpendPage { total: self.total, group_count: self.group_count, groups: Vec::new() };
        page.total += hot.total();

        // A hot run may have moved its group anywhere, so each such group is a candidate for the page.
        let mut candidates = Subtotal::new(Shard::default());
        let has_every_group = self.sums.own_groups().len() == self.group_count;
        for group in hot.own_groups() {
            candidates.merge_group(hot, group);
            let key = hot.key_of(group);
            if let Some(stored_group) = self.sums.find(key) {
                candidates.merge_group(&self.sums, stored_group);
            } else if has_every_group || self.only_hot.find(key).is_some() {
                // The stored segments are known to lack this group, so it is one more.
                page.group_count += 1;
            } else {
                return None;
            }
        }

        // The other groups keep their order, so the first of them after the cursor are the other candidates.
        let ranked = &self.sums.own_groups()[..self.ranked];
        let after = query.after.as_ref().map(Rank::of_cursor);
        let first = ranked.partition_point(|group| Some(Rank::of(query, &self.sums, group)) <= after);
        let unchanged = ranked[first..].iter().filter(|group| hot.find(self.sums.key_of(group)).is_none());
        let mut taken = 0;
        for group in unchanged.take(query.limit() + 1) {
            candidates.merge_group(&self.sums, group);
            taken += 1;
        }
        // The ranked groups have run out before the page is full.
        if taken <= query.limit() && !self.reaches_the_end {
            return None;
        }
        page.add_groups(query, &candidates);
        Some(page)
    }
}

/// Where a group stands. It sorts as a [`GroupCursor`] does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank<'a> {
    /// The group's day, week or month. With the latest groups first, it is the negated time of its last spending.
    period: i64,
    cost: Reverse<u64>,
    key: &'a [u8],
}

impl<'a> Rank<'a> {
    #[inline]
    fn of(query: &SpendQuery, sums: &'a Subtotal, group: &Group) -> Self {
        let key = sums.key_of(group);
        let period = if query.group_by.iter().any(GroupBy::is_time) {
            keys::period(&query.group_by, key)
        } else if query.session_order == Some(SessionOrder::Latest) {
            group.latest.cast_signed().wrapping_neg()
        } else {
            0
        };
        Self { period, cost: Reverse(group.amounts().cost.get()), key }
    }

    fn of_cursor(cursor: &'a GroupCursor) -> Self {
        Self { period: cursor.period, cost: cursor.cost, key: &cursor.key }
    }
}

/// The first `count` groups of `sums` after the cursor of `query`, in order.
fn first_after_the_cursor<'a>(query: &SpendQuery, sums: &'a Subtotal, count: usize) -> Vec<(Rank<'a>, &'a Group)> {
    let after = query.after.as_ref().map(Rank::of_cursor);
    let mut found = Vec::new();
    // Once `count` groups stand before some rank, no later one is of interest.
    let mut too_late = None;
    for group in sums.own_groups() {
        let rank = Rank::of(query, sums, group);
        if Some(rank) > after && too_late.is_none_or(|too_late| rank < too_late) {
            found.push((rank, group));
        }
        // Cutting back only at twice the count keeps both the memory and the time for each group small.
        if found.len() > 2 * count {
            let (_, &mut (first_dropped, _), _) = found.select_nth_unstable_by_key(count, |&(rank, _)| rank);
            too_late = Some(first_dropped);
            found.truncate(count);
        }
    }
    found.sort_unstable_by_key(|&(rank, _)| rank);
    found.truncate(count);
    found
}

fn to_answer(query: &SpendQuery, subtotal: &Subtotal, group: &Group) -> SpendGroup {
    let keys = keys::texts(&query.group_by, subtotal.key_of(group)).collect();
    let mut sums = group.runs.sums();
    sums += group.amounts();

    let mut answer =
        SpendGroup { keys, card_number: None, subject_name: None, subject_type: None, session_title: None, sums };
    if let Some(subject) = SubjectDescription::read(subtotal.subject_of(group)) {
        answer.card_number = subject.card_number.try_into().ok();
        answer.subject_type = subject.kind.parse().ok();
        if !subject.name.is_empty() {
            answer.subject_name = Some(subject.name.to_owned());
        }
    }
    answer
}
