//! The [`Figures`] of each session, taken from the view a segment at a time.
//!
//! It takes two walks. The first counts the runs that a question keeps. The second adds the other runs of their sessions,
//! which count for nothing, but may hold the predecessor of a request that does.

use std::ops::RangeInclusive;

use hashbrown::HashMap;

use super::{
    figures::Figures,
    repricing::Repricing,
    stretches::{Membership, Stretches},
};
use crate::{
    insight::Shard,
    record::{FindingKind, Lane, TokenCounts},
    value::MicroUsd,
    view::{Field, Flag, Matches, Part, Parts, Segment},
};

/// What of the runs that a question keeps is counted.
#[derive(Clone)]
pub(crate) struct Scope<'a> {
    /// As columns hold times.
    pub(crate) period: RangeInclusive<u64>,
    /// The model of which alone the share counts.
    pub(crate) only_model: Option<&'a str>,
    /// The model whose tokens are to be priced as another's.
    pub(crate) replaced_model: Option<&'a str>,
}

impl Scope<'_> {
    pub(super) fn counts(&self, at: u64, model: &[u8]) -> bool {
        self.period.contains(&at) && self.only_model.is_none_or(|only| only.as_bytes() == model)
    }

    fn replaces(&self, model: &[u8]) -> bool {
        self.replaced_model.is_some_and(|replaced| replaced.as_bytes() == model)
    }
}

pub(crate) struct SessionLedger<'a> {
    scope: Scope<'a>,
    shard: &'a Shard,
    /// The place in `figures` of each session, by its name. A run with requests and no session is one of its own here,
    /// under a NUL and its sequence, and all other runs with no session share the empty name.
    places: HashMap<Vec<u8>, u32>,
    figures: Vec<Figures>,
    /// The sequences of the runs whose stretches it has.
    counted: Vec<i64>,
    stretches: Stretches,
    pub(crate) repricing: Repricing,
}

/// For each row of a segment, the place of its session, if the row is taken.
type Places = Vec<Option<u32>>;

impl<'a> SessionLedger<'a> {
    pub(crate) fn new(scope: Scope<'a>, shard: &'a Shard) -> Self {
        Self {
            scope,
            shard,
            places: HashMap::new(),
            figures: Vec::new(),
            counted: Vec::new(),
            stretches: Stretches::default(),
            repricing: Repricing::default(),
        }
    }

    /// What [`count`](Self::count) reads.
    pub(crate) fn parts() -> Parts {
        Self::parts_of_others() | Part::Shares | Part::Payments | Part::Groups | Part::Findings
    }

    /// What [`add_others`](Self::add_others) reads.
    pub(crate) fn parts_of_others() -> Parts {
        Part::Sessions | Part::Stretches
    }

    /// About how much memory it takes.
    pub(crate) fn size(&self) -> usize {
        const NAME_AND_PLACE: usize = 96;
        self.figures.len() * (size_of::<Figures>() + NAME_AND_PLACE) + self.stretches.size()
    }

    /// Whether smaller shards would hold less. One session is never split.
    pub(crate) fn can_be_split(&self) -> bool {
        self.figures.len() > 1
    }

    /// The name of each session that it has counted.
    pub(crate) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.places.keys().map(AsRef::as_ref).filter(|name| as_session_name(name).is_some())
    }

    /// Whether any counted run has requests, so that the other runs of its session matter.
    pub(crate) fn has_requests(&self) -> bool {
        !self.counted.is_empty()
    }

    /// Takes runs that the question keeps.
    pub(crate) fn count(&mut self, Matches { segment, rows }: &Matches) {
        let places = self.count_runs(segment, rows);
        self.count_costs(segment, &places);
        self.count_groups(segment, &places);
        self.count_findings(segment, &places);
        self.stretches.add(segment, &places, Membership::Counted(&self.scope), &mut self.counted);
    }

    /// Comes between the two walks.
    pub(crate) fn end_counting(&mut self) {
        self.counted.sort_unstable();
    }

    /// Takes those of these runs that are of a counted session, and were not counted themselves.
    pub(crate) fn add_others(&mut self, Matches { segment, rows }: &Matches) {
        let names = segment.column(Field::SessionName);
        let mut is_counted = vec![false; segment.rows()];
        for row in segment.rows_of(&self.counted) {
            is_counted[row] = true;
        }
        let mut places = vec![None; segment.rows()];
        for &row in rows.iter().filter(|&&row| !is_counted[row]) {
            let name = names.text(row);
            if !name.is_empty() {
                places[row] = self.places.get(name).copied();
            }
        }
        self.stretches.add(segment, &places, Membership::Other, &mut Vec::new());
    }

    /// Adds the rebuilds between stretches. Returns the sequences of the runs that are not swept, and between whose
    /// requests another run has some of the same conversation: their rebuilds are only right once they are cut finer.
    pub(crate) fn link_stretches(&mut self) -> Vec<i64> {
        std::mem::take(&mut self.stretches).link(&mut self.figures)
    }

    /// The figures of each session, and under `None` those of runs that are in none.
    pub(crate) fn sessions(&self) -> impl Iterator<Item = (Option<&str>, &Figures)> {
        self.places.iter().map(|(name, &place)| (as_session_name(name), &self.figures[place as usize]))
    }

    fn count_runs(&mut self, segment: &Segment, rows: &[usize]) -> Places {
        let names = segment.column(Field::SessionName);
        let flags = segment.column(Field::Flags);
        let mut places = vec![None; segment.rows()];
        for &row in rows {
            let own_name;
            let mut name = names.text(row);
            if name.is_empty() && !segment.items(Field::StretchOf, row).is_empty() {
                own_name = [&[0], &segment.sequence(row).to_le_bytes()[..]].concat();
                name = &own_name;
            }
            if !self.shard.holds(name) {
                continue;
            }
            let place = *self.places.entry_ref(name).or_insert_with(|| {
                self.figures.push(Figures::default());
                self.figures.len() as u32 - 1
            });
            places[row] = Some(place);

            let has = |flag: Flag| u64::from(flag.is_in(flags.get(row)));
            let figures = &mut self.figures[place as usize];
            figures.runs += 1;
            figures.unpriced_runs += has(Flag::Unpriced);
            figures.unknown_runs += has(Flag::UnknownUsage);
            figures.failed_runs += has(Flag::Failed);
        }
        places
    }

    /// Adds what spend does: the runs' shares at their dates, and their payments.
    fn count_costs(&mut self, segment: &Segment, places: &Places) {
        let [dates, models, costs] = [Field::Dated, Field::Model, Field::ShareCost].map(|field| segment.column(field));
        for Item { item, row, place } in items(segment, Field::ShareOf, places) {
            if self.scope.counts(dates.get(row), models.text(item)) {
                let cost = MicroUsd::new(costs.get(item).saturating_sub(1));
                self.add_cost(segment, row, place, cost);
                if self.scope.replaces(models.text(item)) {
                    self.repricing.add_spend(tokens(segment, Field::SHARE_TOKENS, item), cost);
                }
            }
        }
        let [times, models, costs] = [Field::PaidAt, Field::PaidModel, Field::PaidCost].map(|it| segment.column(it));
        for Item { item, row, place } in items(segment, Field::PaymentOf, places) {
            if self.scope.counts(times.get(item), models.text(item)) {
                let cost = MicroUsd::new(costs.get(item));
                self.add_cost(segment, row, place, cost);
                if self.scope.replaces(models.text(item)) {
                    self.repricing.add_spend(tokens(segment, Field::PAID_TOKENS, item), cost);
                }
            }
        }
    }

    fn add_cost(&mut self, segment: &Segment, row: usize, place: u32, cost: MicroUsd) {
        let figures = &mut self.figures[place as usize];
        figures.cost += cost;
        if Flag::Failed.is_in(segment.column(Field::Flags).get(row)) {
            figures.finding_mut(FindingKind::FailedRuns).add(cost, 0);
        }
    }

    fn count_groups(&mut self, segment: &Segment, places: &Places) {
        let column = |field| segment.column(field);
        let [times, models, lanes, sizes] =
            [Field::GroupAt, Field::GroupModel, Field::GroupLane, Field::SizeClass].map(column);
        let [counts, has_parts, costs, flags] =
            [Field::GroupRequests, Field::HasParts, Field::GroupCost, Field::Flags].map(column);
        let parts = Field::PART_COSTS.map(column);
        for Item { item, row, place } in items(segment, Field::GroupOf, places) {
            let model = models.text(item);
            if !self.scope.counts(times.get(item), model) {
                continue;
            }
            let figures = &mut self.figures[place as usize];
            let requests = counts.get(item);
            figures.requests = figures.requests.saturating_add(requests);
            if has_parts.get(item) == 0 {
                figures.unrated_requests = figures.unrated_requests.saturating_add(requests);
            }
            if Flag::Failed.is_in(flags.get(row)) {
                figures.finding_mut(FindingKind::FailedRuns).add(MicroUsd::ZERO, requests);
            }
            for (sum, part) in figures.parts.iter_mut().zip(&parts) {
                *sum += MicroUsd::new(part.get(item));
            }

            let lane = lanes.get(item) as usize;
            let size_class = sizes.get(item) as usize;
            if let Some(sum) = figures.lanes.get_mut(lane) {
                *sum += MicroUsd::new(costs.get(item));
            }
            if lane == Lane::Main as usize
                && let Some(count) = figures.main_requests_by_size.get_mut(size_class)
            {
                *count = count.saturating_add(requests as u32);
            }
            if self.scope.replaces(model) {
                let for_an_hour = column(Field::GroupCacheWrite1h).get(item);
                self.repricing.add_requests(size_class, tokens(segment, Field::GROUP_TOKENS, item), for_an_hour);
            }
        }
    }

    fn count_findings(&mut self, segment: &Segment, places: &Places) {
        let [times, models, kinds, counts, costs] =
            [Field::FoundAt, Field::FoundModel, Field::FoundKind, Field::FoundRequests, Field::FoundCost]
                .map(|field| segment.column(field));
        for Item { item, place, .. } in items(segment, Field::FoundOf, places) {
            if self.scope.counts(times.get(item), models.text(item))
                && let Some(amount) = self.figures[place as usize].findings.get_mut(kinds.get(item) as usize)
            {
                amount.add(MicroUsd::new(costs.get(item)), counts.get(item));
            }
        }
    }
}

/// One item of a list in a segment.
pub(super) struct Item {
    pub(super) item: usize,
    /// That of its run.
    pub(super) row: usize,
    /// That of its run's session.
    pub(super) place: u32,
}

/// The items of the list whose first field is `owner`, as far as their runs have a place.
pub(super) fn items<'p>(
    segment: &Segment,
    owner: Field,
    places: &'p [Option<u32>],
) -> impl Iterator<Item = Item> + use<'p> {
    segment.column(owner).all().into_iter().enumerate().filter_map(|(item, row)| {
        let row = row as usize;
        Some(Item { item, row, place: (*places.get(row)?)? })
    })
}

fn tokens(segment: &Segment, fields: [Field; 4], item: usize) -> TokenCounts {
    let [input, output, read, written] = fields.map(|field| segment.column(field).get(item));
    TokenCounts::new(input, output).cache_read(read).cache_write(written)
}

fn as_session_name(key: &[u8]) -> Option<&str> {
    if matches!(key, [] | [0, ..]) { None } else { str::from_utf8(key).ok() }
}
