//! The [`Figures`] of each session, taken from the view a segment at a time.
//!
//! It takes two walks. The first counts the runs that a question keeps. The second adds the other runs of their
//! sessions. Those are not counted, but one of them may hold the request that came before a counted one.
//!
//! A run's spend is its *shares*, which count at its date, and its *payments*, which count at other times. A *stretch*
//! is a series of requests with no pause in which a cache could expire. A *finding* is a cost that could have been
//! saved. A *shard* is a part of all sessions that fits in memory. A run's *sequence* is its number in the order of
//! arrival.

use hashbrown::HashMap;

use super::{
    figures::Figures,
    repricing::Repricing,
    scope::{Item, Scope, SessionIndex, SessionRows},
    stretches::Stretches,
};
use crate::{
    insight::Shard,
    record::{FindingKind, Lane},
    value::MicroUsd,
    view::{Field, Flag, Matches, Part, Parts, Segment},
};

/// About how many bytes a session takes beside its figures, for its name and its entry in the map.
const SESSION_OVERHEAD: usize = 96;

/// Adds up the sessions of one shard.
pub(crate) struct SessionLedger<'a> {
    scope: Scope<'a>,
    shard: &'a Shard,
    /// The index in `figures` of each session, by its name.
    ///
    /// A run that has requests and no session counts as a session of its own here, whose name is a NUL and the run's
    /// sequence. All other runs with no session share the empty name.
    indexes: HashMap<Vec<u8>, SessionIndex>,
    figures: Vec<Figures>,
    stretches: Stretches,
    pub(crate) repricing: Repricing,
}

impl<'a> SessionLedger<'a> {
    pub(crate) fn new(scope: Scope<'a>, shard: &'a Shard) -> Self {
        Self {
            scope,
            shard,
            indexes: HashMap::new(),
            figures: Vec::new(),
            stretches: Stretches::default(),
            repricing: Repricing::default(),
        }
    }

    /// The parts that [`count`](Self::count) reads.
    pub(crate) fn parts() -> Parts {
        Self::parts_of_uncounted() | Part::Shares | Part::Payments | Part::Groups | Part::Findings
    }

    /// The parts that [`add_uncounted`](Self::add_uncounted) reads.
    pub(crate) fn parts_of_uncounted() -> Parts {
        Part::Sessions | Part::Stretches
    }

    /// About how many bytes of memory it takes.
    pub(crate) fn size(&self) -> usize {
        self.figures.len() * (size_of::<Figures>() + SESSION_OVERHEAD) + self.stretches.size()
    }

    /// Whether smaller shards would hold less. One session is never split.
    pub(crate) fn can_be_split(&self) -> bool {
        self.figures.len() > 1
    }

    /// The name of each session that it has counted.
    pub(crate) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.indexes.keys().map(Vec::as_slice).filter(|name| as_session_name(name).is_some())
    }

    /// Whether any counted run has requests. If none has, the second walk is not needed.
    pub(crate) fn has_requests(&self) -> bool {
        !self.stretches.counted_runs().is_empty()
    }

    /// Counts runs that the question keeps. This is the first walk.
    pub(crate) fn count(&mut self, Matches { segment, rows }: &Matches) {
        let counted = self.count_runs(segment, rows);
        self.count_shares(&counted);
        self.count_payments(&counted);
        self.count_groups(&counted);
        self.count_findings(&counted);
        self.stretches.add_counted(&counted, &self.scope);
    }

    /// Must be called between the two walks.
    pub(crate) fn end_counting(&mut self) {
        self.stretches.sort_counted_runs();
    }

    /// Adds those of the runs that are in a counted session, and were not counted themselves. This is the second walk.
    pub(crate) fn add_uncounted(&mut self, Matches { segment, rows }: &Matches) {
        let mut is_counted = vec![false; segment.row_count()];
        for row in segment.rows_of(self.stretches.counted_runs()) {
            is_counted[row] = true;
        }

        let names = segment.column(Field::SessionName);
        let mut uncounted = SessionRows::new(segment);
        for &row in rows {
            if is_counted[row] {
                continue;
            }
            let name = names.text(row);
            if !name.is_empty()
                && let Some(&session) = self.indexes.get(name)
            {
                uncounted.insert(row, session);
            }
        }
        self.stretches.add_uncounted(&uncounted);
    }

    /// Adds the rebuilds of the cache between stretches to the figures. Call it once, after both walks.
    ///
    /// Returns the sorted sequences of the live runs whose requests interleave with another run's in the same
    /// conversation. Their rebuilds are right only once they are counted again with a stretch for each request.
    pub(crate) fn link_stretches(&mut self) -> Vec<i64> {
        std::mem::take(&mut self.stretches).link(&mut self.figures)
    }

    /// The name and the figures of each session. The name is `None` for runs that are in no session.
    pub(crate) fn sessions(&self) -> impl Iterator<Item = (Option<&str>, &Figures)> {
        self.indexes.iter().map(|(name, &session)| (as_session_name(name), &self.figures[session as usize]))
    }

    /// Counts each of `rows` whose session is in the shard as a run of that session, and returns those rows.
    fn count_runs<'s>(&mut self, segment: &'s Segment, rows: &[usize]) -> SessionRows<'s> {
        let names = segment.column(Field::SessionName);
        let flags = segment.column(Field::Flags);
        let mut counted = SessionRows::new(segment);
        for &row in rows {
            let stand_in_name;
            let mut name = names.text(row);
            // A run with requests and no session gets a name of its own, so that they follow no other run's.
            if name.is_empty() && !segment.items(Field::StretchOf, row).is_empty() {
                stand_in_name = [&[0], &segment.sequence(row).to_le_bytes()[..]].concat();
                name = &stand_in_name;
            }
            if !self.shard.holds(name) {
                continue;
            }
            let session = self.index_of_session(name);
            counted.insert(row, session);

            let flags = flags.get(row);
            let figures = &mut self.figures[session as usize];
            figures.runs += 1;
            figures.unpriced_runs += u64::from(Flag::Unpriced.is_in(flags));
            figures.unknown_runs += u64::from(Flag::UnknownUsage.is_in(flags));
            figures.failed_runs += u64::from(Flag::Failed.is_in(flags));
        }
        counted
    }

    /// The index of the session with `name`, which is added if it is new.
    #[inline]
    fn index_of_session(&mut self, name: &[u8]) -> SessionIndex {
        *self.indexes.entry_ref(name).or_insert_with(|| {
            self.figures.push(Figures::default());
            self.figures.len() as SessionIndex - 1
        })
    }

    /// Adds the cost of each run's shares at the run's date, as a sum of spend does.
    fn count_shares(&mut self, counted: &SessionRows<'_>) {
        let segment = counted.segment;
        let dates = segment.column(Field::Dated);
        let models = segment.column(Field::Model);
        let costs = segment.column(Field::ShareCost);
        for Item { item, row, session } in counted.items(Field::ShareOf) {
            let model = models.text(item);
            if !self.scope.includes(dates.get(row), model) {
                continue;
            }
            let cost = MicroUsd::new(costs.optional(item).unwrap_or(0));
            self.add_cost(segment, row, session, cost);
            if self.scope.replaces(model) {
                self.repricing.add_spend(segment.tokens(Field::SHARE_TOKENS, item), cost);
            }
        }
    }

    /// Adds the cost of each payment at its own time, as a sum of spend does.
    fn count_payments(&mut self, counted: &SessionRows<'_>) {
        let segment = counted.segment;
        let times = segment.column(Field::PaidAt);
        let models = segment.column(Field::PaidModel);
        let costs = segment.column(Field::PaidCost);
        for Item { item, row, session } in counted.items(Field::PaymentOf) {
            let model = models.text(item);
            if !self.scope.includes(times.get(item), model) {
                continue;
            }
            let cost = MicroUsd::new(costs.get(item));
            self.add_cost(segment, row, session, cost);
            if self.scope.replaces(model) {
                self.repricing.add_spend(segment.tokens(Field::PAID_TOKENS, item), cost);
            }
        }
    }

    /// Adds a cost of the run in `row` to its session. If the run failed, the cost is also a finding.
    fn add_cost(&mut self, segment: &Segment, row: usize, session: SessionIndex, cost: MicroUsd) {
        let figures = &mut self.figures[session as usize];
        figures.cost += cost;
        if Flag::Failed.is_in(segment.column(Field::Flags).get(row)) {
            // The finding's requests are counted with the groups.
            let requests = 0;
            figures.finding_mut(FindingKind::FailedRuns).add(cost, requests);
        }
    }

    /// Adds the groups of requests. They add no cost, but break down the cost that the shares and payments have added.
    fn count_groups(&mut self, counted: &SessionRows<'_>) {
        let segment = counted.segment;
        let times = segment.column(Field::GroupAt);
        let models = segment.column(Field::GroupModel);
        let lanes = segment.column(Field::GroupLane);
        let size_classes = segment.column(Field::SizeClass);
        let request_counts = segment.column(Field::GroupRequests);
        let has_parts = segment.column(Field::HasParts);
        let costs = segment.column(Field::GroupCost);
        let flags = segment.column(Field::Flags);
        let part_costs = Field::PART_COSTS.map(|field| segment.column(field));

        for Item { item, row, session } in counted.items(Field::GroupOf) {
            let model = models.text(item);
            if !self.scope.includes(times.get(item), model) {
                continue;
            }
            let figures = &mut self.figures[session as usize];

            let requests = request_counts.get(item);
            figures.requests = figures.requests.saturating_add(requests);
            if has_parts.get(item) == 0 {
                figures.unrated_requests = figures.unrated_requests.saturating_add(requests);
            }
            if Flag::Failed.is_in(flags.get(row)) {
                // The finding's cost came with the shares and payments.
                figures.finding_mut(FindingKind::FailedRuns).add(MicroUsd::ZERO, requests);
            }

            for (sum, part_cost) in figures.parts.iter_mut().zip(&part_costs) {
                *sum += MicroUsd::new(part_cost.get(item));
            }
            let lane = lanes.get(item) as usize;
            if let Some(sum) = figures.lanes.get_mut(lane) {
                *sum += MicroUsd::new(costs.get(item));
            }

            let size_class = size_classes.get(item) as usize;
            if lane == Lane::Main as usize
                && let Some(count) = figures.main_requests_by_size.get_mut(size_class)
            {
                *count = count.saturating_add(requests as u32);
            }
            if self.scope.replaces(model) {
                let tokens = segment.tokens(Field::GROUP_TOKENS, item);
                let cache_write_1h = segment.column(Field::GroupCacheWrite1h).get(item);
                self.repricing.add_requests(size_class, tokens, cache_write_1h);
            }
        }
    }

    /// Adds the findings that lie within one run. Those between stretches are found later.
    fn count_findings(&mut self, counted: &SessionRows<'_>) {
        let segment = counted.segment;
        let times = segment.column(Field::FoundAt);
        let models = segment.column(Field::FoundModel);
        let kinds = segment.column(Field::FoundKind);
        let request_counts = segment.column(Field::FoundRequests);
        let costs = segment.column(Field::FoundCost);
        for Item { item, session, .. } in counted.items(Field::FoundOf) {
            if self.scope.includes(times.get(item), models.text(item))
                && let Some(amount) = self.figures[session as usize].findings.get_mut(kinds.get(item) as usize)
            {
                amount.add(MicroUsd::new(costs.get(item)), request_counts.get(item));
            }
        }
    }
}

/// The session's name that a key of the ledger is, unless the key stands for runs with no session.
fn as_session_name(key: &[u8]) -> Option<&str> {
    match key {
        [] | [0, ..] => None,
        name => str::from_utf8(name).ok(),
    }
}

#[cfg(test)]
mod tests;
