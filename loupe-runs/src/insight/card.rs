//! One card's runs in one experiment, and the value that they give it for each metric.
//!
//! The runs are read from the view, where each is a *row* of a *segment*.

use std::ops::AddAssign;

use super::{CardOutcome, Metric, Unit};
use crate::{
    record::TokenCounts,
    value::{Count, MicroUsd, RunKind, State, VariantName},
    view::{Field, Flag, Segment},
};

/// The sums over one card's runs.
pub(super) struct Card {
    /// The variant of one of the card's runs, and so of all of them unless it has switched.
    pub(super) variant: VariantName,
    pub(super) has_switched: bool,
    pub(super) runs: u64,
    /// The number of runs whose state is an outcome.
    outcomes: u64,
    /// The number of runs that count towards [`Metric::StopRate`].
    stops: u64,
    cost: Total<MicroUsd>,
    tokens: Total<TokenCounts>,
    duration_ms: Total<Count>,
}

/// What one card adds to a metric.
pub(super) enum Observation {
    Amount(f64),
    /// A share from 0 to 1. Each card counts once, however many runs it has, since variants are drawn for cards.
    Share(f64),
}

impl Card {
    pub(super) fn new(variant: VariantName) -> Self {
        Self {
            variant,
            has_switched: false,
            runs: 0,
            outcomes: 0,
            stops: 0,
            cost: Total::Empty,
            tokens: Total::Empty,
            duration_ms: Total::Empty,
        }
    }

    /// Adds the run in `row`, which is in `state`.
    pub(super) fn add_run(&mut self, segment: &Segment, row: usize, state: State) {
        let flags = segment.column(Field::Flags).get(row);
        let has_other_variant = segment.column(Field::Variant).text(row) != self.variant.as_bytes();
        if has_other_variant || Flag::SwitchedVariant.is_in(flags) {
            self.has_switched = true;
        }

        self.runs += 1;
        if state.is_outcome() {
            self.outcomes += 1;
        }
        if matches!(state, State::Blocked | State::Failed | State::NoResult | State::GaveUp) {
            self.stops += 1;
        }

        if state.is_open() {
            self.cost = Total::Growing;
            self.tokens = Total::Growing;
            self.duration_ms = Total::Growing;
            return;
        }
        let has_usage = Flag::HasUsage.is_in(flags);
        // The report of the start may be lost, so a usage or an outcome also shows that the process ran.
        let has_run = Flag::HasStarted.is_in(flags) || has_usage || (state.is_outcome() && state != State::NotStarted);
        if !has_run {
            return;
        }
        self.duration_ms.add(segment.column(Field::Duration).optional(row).map(Count::new));
        // A command run never has a usage, and must not make the card's cost unknown.
        if segment.parse(Field::Kind, row) != Some(RunKind::Command) {
            self.cost.add(segment.column(Field::Cost).optional(row).map(MicroUsd::new));
            self.tokens.add(if has_usage { Some(tokens_of(segment, row)) } else { None });
        }
    }

    /// Whether all of the card's runs have ended, and one of them did not report what `metric` needs. Such cards are
    /// not a random sample: the costliest model may be the one with no price.
    pub(super) fn lacks(&self, metric: Metric) -> bool {
        match metric.unit() {
            Unit::Usd => matches!(self.cost, Total::Unknown),
            Unit::Tokens => matches!(self.tokens, Total::Unknown),
            Unit::Milliseconds => matches!(self.duration_ms, Total::Unknown),
            _ => false,
        }
    }

    /// The card's value for `metric`, or `None` if that is unknown. `board` is what the host's board said of the card.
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
            Metric::MergeRate => Observation::Share(if board.merged? { 1.0 } else { 0.0 }),
            Metric::FixRounds => Observation::Amount(board.fix_rounds?.into()),
            Metric::HoursToMerge => Observation::Amount(board.time_to_merge?.as_secs_f64() / 3600.0),
        })
    }
}

/// All tokens of the run in `row`: its shares, which count at its date, and its payments, which count at other times.
fn tokens_of(segment: &Segment, row: usize) -> TokenCounts {
    let mut sum = TokenCounts::default();
    for share in segment.items(Field::ShareOf, row) {
        sum += segment.tokens(Field::SHARE_TOKENS, share);
    }
    for payment in segment.items(Field::PaymentOf, row) {
        sum += segment.tokens(Field::PAID_TOKENS, payment);
    }
    sum
}

/// A sum over a card's runs, which has a value only if every run has one.
#[derive(Clone, Copy)]
enum Total<T> {
    /// Nothing has run. That is not a sum of zero, or the card would count as a cheap one.
    Empty,
    Known(T),
    /// A run is still open, so what it has spent so far is only a part.
    Growing,
    /// A run has ended without a value.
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
