//! Adding up [`Spend`](super::Spend), one segment of the view at a time. The order of the segments makes no difference.
//!
//! A segment holds what a run has spent in two forms:
//!
//! - A *share* is what the run spent on one model, as far as that counts on the run's own date.
//! - A *payment* is what it spent on one model at another time, as its paid requests tell.
//!
//! A *code* is a number that stands for a model, or for a group, within one segment. A group's *place* is its index
//! among the sums.

mod finder;
mod page;
mod subtotal;

use std::ops::RangeInclusive;

use self::{finder::GroupFinder, subtotal::NO_GROUP};
pub(crate) use self::{
    page::{Ranking, SpendPage},
    subtotal::{Shard, Subtotal},
};
use super::{GroupBy, SessionOrder, SpendQuery};
use crate::{
    value::ProjectId,
    view::{Field, Flag, Matches, Part, Parts, Segment},
};

/// A bit that no [`Flag`] uses. It marks a run that counts once in the group of each of its shares.
const COUNTS_BY_SHARE: u64 = 1 << 63;
/// It stands for the group of such a run, and says only that the run is among those to add.
const GROUP_OF_EACH_SHARE: u32 = u32::MAX;

/// The running sums of one query.
pub(crate) struct Ledger<'a> {
    query: &'a SpendQuery,
    pub(crate) sums: Subtotal,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(query: &'a SpendQuery, shard: &Shard) -> Self {
        Self { query, sums: Subtotal::new(shard.clone()) }
    }

    /// The parts of a segment that a ledger of `query` reads.
    pub(crate) fn parts(query: &SpendQuery) -> Parts {
        let mut parts = Part::Shares | Part::Payments;
        for field in query.group_by.iter().filter_map(Field::of) {
            parts |= field.part();
        }
        parts
    }

    /// Adds what the matching runs have spent in `period`. A run is counted as a run only if its own date is in it.
    pub(crate) fn add(&mut self, project: ProjectId, matches: &Matches, period: &RangeInclusive<u64>) {
        let Matches { segment, rows } = matches;
        let mut finder = GroupFinder::new(self.query, project, segment, rows);
        let rows_in_period = segment.dated_within(period, rows);

        self.add_runs(&mut finder, segment, &rows_in_period);
        self.add_payments(&mut finder, matches, period);
        if self.query.session_order == Some(SessionOrder::Latest) {
            self.note_dates(&mut finder, segment, &rows_in_period);
        }
    }

    /// What [`add`](Self::add) would add, as sums of their own that have all groups.
    pub(crate) fn sum_apart(&self, project: ProjectId, matches: &Matches, period: &RangeInclusive<u64>) -> Subtotal {
        let mut apart = Ledger::new(self.query, &Shard::default());
        apart.add(project, matches, period);
        apart.sums
    }

    /// Takes the sums out. The ledger then begins again from nothing, and has all groups.
    pub(crate) fn take(&mut self) -> Subtotal {
        std::mem::replace(&mut self.sums, Subtotal::new(Shard::default()))
    }

    pub(crate) fn has_several_pages(&self) -> bool {
        self.sums.own_groups().len() > self.query.limit()
    }

    /// Counts the runs in `rows`, and adds their shares. Both loops go from the latest run to the first, so that a
    /// subject is described only once.
    fn add_runs(&mut self, finder: &mut GroupFinder<'_>, segment: &Segment, rows: &[usize]) {
        let model_filter = ModelFilter::new(self.query, segment);
        let is_filtered = model_filter != ModelFilter::All;
        // Where the model matters, a run counts once for each of its models, and not once as a whole.
        let counts_by_share = is_filtered || self.query.group_by.contains(&GroupBy::Model);
        let shares = Shares::unpack(segment, counts_by_share, self.counts_tokens());

        let mut flags = unpack(segment, Field::Flags, segment.row_count());
        if counts_by_share {
            for &row in &shares.rows {
                if let Some(flags) = flags.get_mut(row as usize) {
                    *flags |= COUNTS_BY_SHARE;
                }
            }
        }

        let mut total_runs = self.sums.runs;
        let mut group_of_row = vec![NO_GROUP; segment.row_count()];
        for &row in rows.iter().rev() {
            // With a filter on the model, a run counts in the total only once its share of that model is found, below.
            if !is_filtered {
                total_runs.add(flags[row]);
            }
            group_of_row[row] = if flags[row] & COUNTS_BY_SHARE == 0 {
                self.count_run(finder, row, None, flags[row])
            } else {
                GROUP_OF_EACH_SHARE
            };
        }

        for share in (0..shares.rows.len()).rev() {
            let row = shares.rows[share] as usize;
            let mut place = group_of_row.get(row).copied().unwrap_or(NO_GROUP);
            if place == NO_GROUP {
                continue;
            }
            if counts_by_share {
                let model = Some(shares.models[share]);
                if !model_filter.keeps(model) {
                    continue;
                }
                // In the group of one model, a run is unpriced only if that model is.
                let flags_of_share = Flag::Unpriced.set_in(flags[row], shares.is_unpriced(share));
                if is_filtered {
                    total_runs.add(flags_of_share);
                }
                place = self.count_run(finder, row, model, flags_of_share);
            }
            self.sums.group_mut(place).add(shares.tokens(share), shares.cost(share), flags[row]);
        }
        self.sums.runs = total_runs;
    }

    /// Counts the run in `row` for its group, and returns the place of that group.
    #[inline(always)]
    fn count_run(&mut self, finder: &mut GroupFinder<'_>, row: usize, model: Option<u64>, flags: u64) -> u32 {
        let code = finder.codes.of(row, model);
        let place = finder.place_of(&mut self.sums, code, row);
        self.sums.group_mut(place).runs.add(flags);
        place
    }

    fn add_payments(&mut self, finder: &mut GroupFinder<'_>, matches: &Matches, period: &RangeInclusive<u64>) {
        let payments = matches.payments_within(period);
        if payments.is_empty() {
            return;
        }
        let segment = &matches.segment;
        let model_filter = ModelFilter::new(self.query, segment);
        let counts_tokens = self.counts_tokens();
        let flags = segment.column(Field::Flags);
        let times = segment.column(Field::PaidAt);
        let costs = segment.column(Field::PaidCost);
        let token_columns = Field::PAID_TOKENS.map(|field| segment.column(field));

        // Payments and shares each have their own codes for models. A group goes by the code that the shares use.
        let share_models = segment.column(Field::Model);
        let payment_models = segment.column(Field::PaidModel);
        let share_codes: Vec<_> = payment_models.entries().map(|name| share_models.code_of(name)).collect();

        finder.begin_another_pass();
        for payment in payments.into_iter().rev() {
            let model = share_codes.get(payment_models.get(payment.item) as usize).copied().flatten();
            if !model_filter.keeps(model) {
                continue;
            }
            let paid_at = times.get(payment.item);
            let tokens = if counts_tokens { token_columns.map(|column| column.get(payment.item)) } else { [0; 4] };

            let code = finder.codes.of_payment(payment.row, model, paid_at);
            let place = finder.place_of(&mut self.sums, code, payment.row);
            let group = self.sums.group_mut(place);
            group.add(tokens, costs.get(payment.item), flags.get(payment.row));
            group.note_time(paid_at);
        }
    }

    /// Tells each group the dates of its runs, for an answer that has the latest groups first.
    fn note_dates(&mut self, finder: &mut GroupFinder<'_>, segment: &Segment, rows: &[usize]) {
        let dates = segment.column(Field::Dated);
        for &row in rows {
            let code = finder.codes.of(row, None);
            let place = finder.place_of(&mut self.sums, code, row);
            self.sums.group_mut(place).note_time(dates.get(row));
        }
    }

    /// A ranking of sessions needs only their costs and times.
    fn counts_tokens(&self) -> bool {
        self.query.session_order.is_none()
    }
}

/// Which models' shares and payments count in one segment.
#[derive(Clone, Copy, PartialEq)]
enum ModelFilter {
    All,
    /// The model that has this code among the segment's shares.
    Only(u64),
    /// The query names a model that the segment lacks, or two models, of which no share can be both.
    Nothing,
}

impl ModelFilter {
    fn new(query: &SpendQuery, segment: &Segment) -> Self {
        let models = query.used_models();
        let Some(first) = models.first() else { return Self::All };
        if models.iter().any(|other| other != first) {
            return Self::Nothing;
        }
        match segment.column(Field::Model).code_of(first.as_bytes()) {
            Some(code) => Self::Only(code),
            None => Self::Nothing,
        }
    }

    #[inline]
    fn keeps(self, model: Option<u64>) -> bool {
        match self {
            Self::All => true,
            Self::Only(code) => model == Some(code),
            Self::Nothing => false,
        }
    }
}

/// The columns of a segment's shares, unpacked. Each list has one number for each share.
struct Shares {
    /// The row of the run that the share is of.
    rows: Vec<u64>,
    models: Vec<u64>,
    /// Input, output, cache reads and cache writes.
    tokens: [Vec<u64>; 4],
    /// The cost plus one, or 0 where the model has no price.
    costs: Vec<u64>,
}

impl Shares {
    /// Models and tokens that are not needed are left as zeros, since unpacking is much of the work of a sum.
    fn unpack(segment: &Segment, needs_models: bool, needs_tokens: bool) -> Self {
        let rows = segment.column(Field::ShareOf).all();
        let column =
            |field, is_needed| if is_needed { unpack(segment, field, rows.len()) } else { vec![0; rows.len()] };
        let token_fields = [Field::Input, Field::Output, Field::CacheRead, Field::CacheWrite];
        Self {
            models: column(Field::Model, needs_models),
            tokens: token_fields.map(|field| column(field, needs_tokens)),
            costs: unpack(segment, Field::ShareCost, rows.len()),
            rows,
        }
    }

    #[inline]
    fn tokens(&self, share: usize) -> [u64; 4] {
        self.tokens.each_ref().map(|counts| counts[share])
    }

    #[inline]
    fn cost(&self, share: usize) -> u64 {
        self.costs[share].saturating_sub(1)
    }

    #[inline]
    fn is_unpriced(&self, share: usize) -> bool {
        self.costs[share] == 0
    }
}

/// Exactly `length` numbers of a column, so that no index goes out of bounds where a damaged segment has fewer.
fn unpack(segment: &Segment, field: Field, length: usize) -> Vec<u64> {
    let mut numbers = segment.column(field).all();
    numbers.resize(length, 0);
    numbers
}
