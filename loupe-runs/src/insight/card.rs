//! One card's runs in one experiment, and the value that they give it for each metric.

use std::ops::AddAssign;

use super::{CardOutcome, Metric, Unit};
use crate::{
    record::TokenCounts,
    value::{Count, MicroUsd, RunKind, State, VariantName},
    view::{Field, Flag, Segment},
};

pub(super) struct Card {
    /// The variant of one of its runs, and so of all unless it switched.
    pub(super) variant: VariantName,
    pub(super) switched: bool,
    pub(super) runs: u64,
    outcomes: u64,
    stops: u64,
    cost: Total<MicroUsd>,
    tokens: Total<TokenCounts>,
    duration_ms: Total<Count>,
}

/// What one card adds to a metric.
pub(super) enum Observation {
    Amount(f64),
    /// From 0 to 1. Each card counts once, however many runs it has: the card is what was drawn.
    Share(f64),
}

impl Card {
    pub(super) fn new(variant: VariantName) -> Self {
        let (cost, tokens, duration_ms) = (Total::Empty, Total::Empty, Total::Empty);
        Self { variant, switched: false, runs: 0, outcomes: 0, stops: 0, cost, tokens, duration_ms }
    }

    pub(super) fn add(&mut self, segment: &Segment, row: usize, state: State) {
        use State::*;
        let [flags, duration_ms, cost] =
            [Field::Flags, Field::Duration, Field::Cost].map(|it| segment.column(it).get(row));
        let is = |flag: Flag| flag.is_in(flags);
        self.switched |=
            is(Flag::SwitchedVariant) || segment.column(Field::Variant).text(row) != self.variant.as_bytes();
        self.runs += 1;
        self.outcomes += u64::from(state.is_outcome());
        self.stops += u64::from(matches!(state, Blocked | Failed | NoResult | GaveUp));

        if state.is_open() {
            // Whatever it has spent so far is only a part.
            (self.cost, self.tokens, self.duration_ms) = (Total::Growing, Total::Growing, Total::Growing);
        } else if is(Flag::HasStarted) || is(Flag::HasUsage) || (state.is_outcome() && state != NotStarted) {
            self.duration_ms.add(duration_ms.checked_sub(1).map(Count::new));
            if segment.parse(Field::Kind, row) != Some(RunKind::Command) {
                self.cost.add(cost.checked_sub(1).map(MicroUsd::new));
                self.tokens.add(is(Flag::HasUsage).then(|| tokens_of(segment, row)));
            }
        }
    }

    /// Whether its runs have ended, and one of them did not say this. Such cards are no random sample: the dearest model
    /// may be the one with no price.
    pub(super) fn lacks(&self, metric: Metric) -> bool {
        match metric.unit() {
            Unit::Usd => matches!(self.cost, Total::Unknown),
            Unit::Tokens => matches!(self.tokens, Total::Unknown),
            Unit::Milliseconds => matches!(self.duration_ms, Total::Unknown),
            _ => false,
        }
    }

    /// `None` where the card's value is unknown.
    pub(super) fn observe(&self, metric: Metric, board: CardOutcome) -> Option<Observation> {
        let amount = |count: Count| Observation::Amount(count.get() as f64);
        Some(match metric {
            Metric::Cost => Observation::Amount(self.cost.known()?.to_dollars()),
            Metric::InputTokens => amount(self.tokens.known()?.input),
            Metric::OutputTokens => amount(self.tokens.known()?.output),
            Metric::CacheReadTokens => amount(self.tokens.known()?.cache_read),
            Metric::CacheWriteTokens => amount(self.tokens.known()?.cache_write),
            Metric::Duration => amount(self.duration_ms.known()?),
            Metric::Runs => Observation::Amount(self.runs as f64),
            Metric::StopRate if self.outcomes == 0 => return None,
            Metric::StopRate => Observation::Share(self.stops as f64 / self.outcomes as f64),
            Metric::MergeRate => Observation::Share(u8::from(board.merged?).into()),
            Metric::FixRounds => Observation::Amount(board.fix_rounds?.into()),
            Metric::HoursToMerge => Observation::Amount(board.time_to_merge?.as_secs_f64() / 3600.0),
        })
    }
}

fn tokens_of(segment: &Segment, row: usize) -> TokenCounts {
    let of_shares = (Field::ShareOf, [Field::Input, Field::Output, Field::CacheRead, Field::CacheWrite]);
    let of_payments =
        (Field::PaymentOf, [Field::PaidInput, Field::PaidOutput, Field::PaidCacheRead, Field::PaidCacheWrite]);
    let mut sum = TokenCounts::default();
    for (owner, counts) in [of_shares, of_payments] {
        for item in segment.items(owner, row) {
            let [input, output, read, written] = counts.map(|field| segment.column(field).get(item));
            sum += TokenCounts::new(input, output).cache_read(read).cache_write(written);
        }
    }
    sum
}

/// A sum that one unknown part makes unknown. So is a sum of nothing: a card on which nothing ran is not a cheap one.
#[derive(Clone, Copy)]
enum Total<T> {
    Empty,
    Known(T),
    Growing,
    Unknown,
}

impl<T: AddAssign + Copy> Total<T> {
    fn add(&mut self, part: Option<T>) {
        match (&mut *self, part) {
            (Self::Empty, Some(part)) => *self = Self::Known(part),
            (Self::Known(sum), Some(part)) => *sum += part,
            (Self::Growing, _) => {}
            (Self::Unknown, _) | (_, None) => *self = Self::Unknown,
        }
    }

    fn known(self) -> Option<T> {
        if let Self::Known(sum) = self { Some(sum) } else { None }
    }
}
