//! When what a run has spent counts.
//!
//! Its usage is the total. Its requests, else its progress, tell when a part of that was spent, to the quarter hour. The
//! rest counts at the run's own [date](Facts::spent_at).

use crate::{
    record::{Facts, ModelUsage, Payment, RequestGroup, TokenCounts, Usage},
    value::{Count, MicroUsd, Timestamp, UsageModel},
};

/// How far a sender's clock may be ahead.
const CLOCK_TOLERANCE_SECONDS: i64 = 3600;

/// `arrival`, where something claims a time so much later that it must count then.
pub(super) fn arrival_if_misdated(claimed: Timestamp, arrival: Timestamp) -> Option<Timestamp> {
    (claimed > arrival.plus_seconds(CLOCK_TOLERANCE_SECONDS)).then_some(arrival)
}

/// One model's share of a run's usage, split by when it counts.
pub(crate) struct DatedShare<'a> {
    pub(crate) model: &'a UsageModel,
    /// What counts at the run's date.
    pub(crate) rest: ModelUsage,
    /// What was paid in other quarter hours. With the rest, they add up to the share.
    pub(crate) payments: Vec<(Timestamp, ModelUsage)>,
    /// The part of the share that each payment of any quarter hour has, by the payment's place among the run's.
    parts: Vec<(usize, ModelUsage)>,
}

/// A group of a run's requests, as it counts in spend.
pub(crate) struct CountedGroup<'a> {
    pub(crate) group: &'a RequestGroup,
    /// The model of the usage that it is a part of.
    pub(crate) model: &'a UsageModel,
    pub(crate) at: Timestamp,
    /// Its part of the usage, which is less than its own sum where the requests add up to more than the usage.
    pub(crate) spent: ModelUsage,
}

impl CountedGroup<'_> {
    pub(crate) fn cost(&self) -> MicroUsd {
        self.spent.cost.unwrap_or_default()
    }

    /// `amount`, which is some of what its requests cost, scaled down as they are.
    pub(crate) fn scaled(&self, amount: MicroUsd) -> MicroUsd {
        MicroUsd::new(scale(amount.get(), self.cost().get(), self.group.payment.spent.cost.unwrap_or_default().get()))
    }

    /// What its input, output, cache reads and cache writes cost. They add up to no more than its cost.
    pub(crate) fn parts(&self) -> Vec<u64> {
        let parts = self.group.parts.unwrap_or_default();
        fit(parts.into_iter().map(MicroUsd::get), self.scaled(parts.into_iter().sum()).get())
    }
}

impl Facts {
    /// Each model's share of its usage.
    pub(crate) fn dated_shares(&self) -> Vec<DatedShare<'_>> {
        let (Some(usage), Some(date)) = (&self.usage, self.spent_at()) else { return Vec::new() };
        let mut told: Vec<&Payment> = self.request_payments().collect();
        if told.is_empty() {
            told.extend(&self.progress_payments);
        }
        let stand_in = dearest_model_without_payments(usage, &told);

        let mut shares = Vec::new();
        for (model, &whole) in usage.by_model() {
            let mut places = Vec::new();
            for (place, payment) in told.iter().enumerate() {
                let is_alias = stand_in == Some(model) && !usage.by_model().contains_key(&payment.model);
                if payment.model == *model || is_alias {
                    places.push(place);
                }
            }
            let own: Vec<_> = places.iter().map(|&place| told[place]).collect();
            let mut share = DatedShare { model, rest: whole, payments: Vec::new(), parts: Vec::new() };
            for (place, part) in places.into_iter().zip(parts_of(whole, &own)) {
                let payment = told[place];
                share.parts.push((place, part));
                if payment.at.quarter_hour() != date.quarter_hour() {
                    share.rest.tokens = share.rest.tokens.saturating_sub(part.tokens);
                    share.rest.cost = share.rest.cost.map(|rest| rest.saturating_sub(part.cost.unwrap_or_default()));
                    share.payments.push((payment.at, part));
                }
            }
            shares.push(share);
        }
        shares
    }

    /// Each group of its requests, given its [shares](Self::dated_shares). One of a model that the usage lacks has spent
    /// nothing.
    pub(crate) fn counted_groups<'a>(&'a self, shares: &[DatedShare<'a>]) -> Vec<CountedGroup<'a>> {
        let Some(date) = self.spent_at() else { return Vec::new() };
        let mut counted = Vec::new();
        for group in self.request_groups() {
            let Payment { at, model, .. } = &group.payment;
            let at = if at.quarter_hour() == date.quarter_hour() { date } else { *at };
            counted.push(CountedGroup { group, model, at, spent: ModelUsage::NOTHING });
        }
        for share in shares {
            for &(place, part) in &share.parts {
                if let Some(group) = counted.get_mut(place) {
                    group.model = share.model;
                    group.spent = part;
                }
            }
        }
        counted
    }
}

/// The model that gets the payments whose own the usage does not name, as where one of the two uses an alias.
fn dearest_model_without_payments<'a>(usage: &'a Usage, payments: &[&Payment]) -> Option<&'a UsageModel> {
    let unpaid = usage.by_model().iter().filter(|(model, _)| payments.iter().all(|payment| payment.model != **model));
    unpaid.max_by_key(|(_, spent)| spent.cost).map(|(model, _)| model)
}

/// Each payment's part of `whole`. Where they add up to more than that, they are scaled down.
fn parts_of(whole: ModelUsage, payments: &[&Payment]) -> Vec<ModelUsage> {
    let counts = |count: fn(TokenCounts) -> Count| {
        fit(payments.iter().map(|payment| count(payment.spent.tokens).get()), count(whole.tokens).get())
    };
    let input = counts(|tokens| tokens.input);
    let output = counts(|tokens| tokens.output);
    let cache_read = counts(|tokens| tokens.cache_read);
    let cache_write = counts(|tokens| tokens.cache_write);

    let whole_cost = whole.cost.unwrap_or_default().get();
    let claimed_cost = |payment: &&Payment| match payment.spent.cost {
        Some(cost) => cost.get(),
        // With no price, its tokens tell its part.
        None => scale(whole_cost, payment.spent.tokens.total().get(), whole.tokens.total().get()),
    };
    let costs = fit(payments.iter().map(claimed_cost), whole_cost);

    let mut parts = Vec::new();
    for nth in 0..payments.len() {
        let tokens =
            TokenCounts::new(input[nth], output[nth]).cache_read(cache_read[nth]).cache_write(cache_write[nth]);
        parts.push(ModelUsage::new(tokens, whole.cost.map(|_| MicroUsd::new(costs[nth]))));
    }
    parts
}

/// `parts`, or where they add up to more than `whole`, parts in their proportions that add up to exactly that.
fn fit(parts: impl Iterator<Item = u64> + Clone, whole: u64) -> Vec<u64> {
    let sum = parts.clone().fold(0, u64::saturating_add);
    if sum <= whole {
        return parts.collect();
    }
    let mut scaled = Vec::new();
    let mut claimed = 0_u64;
    let mut given = 0;
    for part in parts {
        claimed = claimed.saturating_add(part);
        let due = scale(whole, claimed, sum);
        scaled.push(due - given);
        given = due;
    }
    scaled
}

/// `amount` times `numerator` over `denominator`, rounded down; 0 where that is 0.
pub(crate) fn scale(amount: u64, numerator: u64, denominator: u64) -> u64 {
    let scaled = (u128::from(amount) * u128::from(numerator)).checked_div(denominator.into()).unwrap_or(0);
    scaled.try_into().unwrap_or(u64::MAX)
}
