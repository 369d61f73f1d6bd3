//! The sums behind [`Spend`](super::Spend), taken a segment at a time. The order of the segments makes no difference.

mod page;
mod subtotal;

use std::ops::RangeInclusive;

pub(crate) use self::{
    page::{Ranking, SpendPage},
    subtotal::{Shard, Subtotal},
};
use super::{GroupBy, SessionOrder, SpendQuery, keys::Codes};
use crate::{
    value::ProjectId,
    view::{Column, Field, Flag, Matches, Part, Parts, Segment},
};

/// A bit beside the [`Flag`]s.
const HAS_SHARES: u64 = 1 << 63;

pub(crate) struct Ledger<'a> {
    query: &'a SpendQuery,
    pub(crate) sums: Subtotal,
}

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
        Self { query, sums: Subtotal::new(shard.clone()) }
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

    /// What it has added up so far, in no shard. It then begins again from nothing.
    pub(crate) fn take(&mut self) -> Subtotal {
        std::mem::replace(&mut self.sums, Subtotal::new(Shard::default()))
    }

    pub(crate) fn has_several_pages(&self) -> bool {
        self.sums.own_groups().len() > self.query.limit()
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
            for &row in &owners {
                if let Some(flags) = flags.get_mut(row as usize) {
                    *flags |= HAS_SHARES;
                }
            }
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
}
