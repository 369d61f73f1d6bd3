//! The dates at which a run's spend counts.
//!
//! A run's usage is the total. Its requests, else its progress, tell when parts of that total were spent, to the
//! quarter hour: each such part is a *payment*. The rest counts at the run's own [date](Facts::spent_at).

use crate::{
    record::{Facts, ModelUsage, Payment, RequestGroup, TokenCounts, Usage},
    value::{Count, MicroUsd, Timestamp, UsageModel, mul_div},
};

/// How far a sender's clock may be ahead of the server's.
const CLOCK_TOLERANCE_SECONDS: i64 = 3600;

/// One model's share of a run's usage, split by the dates at which it counts.
pub(crate) struct DatedShare<'a> {
    pub(crate) model: &'a UsageModel,
    /// The part that counts at the run's date.
    pub(crate) rest: ModelUsage,
    /// The parts that were paid in other quarter hours. Together with the rest, they add up to the share.
    pub(crate) payments: Vec<DatedPayment>,
    /// The part that each of the model's payments accounts for, including those in the quarter hour of the run's date.
    parts: Vec<PaymentPart>,
}

/// A part of a model's share that counts at the time of its payment, and not at the run's date.
pub(crate) struct DatedPayment {
    pub(crate) paid_at: Timestamp,
    pub(crate) spent: ModelUsage,
}

/// The part of a model's share that one payment accounts for.
struct PaymentPart {
    /// The payment's index among all payments of the run.
    index: usize,
    spent: ModelUsage,
}

/// A group of a run's requests, as it counts in spend.
pub(crate) struct CountedGroup<'a> {
    pub(crate) group: &'a RequestGroup,
    /// The model of the run's usage that the group counts for.
    pub(crate) model: &'a UsageModel,
    /// The date at which the group counts.
    pub(crate) at: Timestamp,
    /// The group's part of the usage. It is less than the group's own sum if the requests add up to more than the
    /// usage.
    pub(crate) spent: ModelUsage,
}

impl CountedGroup<'_> {
    pub(crate) fn cost(&self) -> MicroUsd {
        self.spent.cost.unwrap_or_default()
    }

    /// Scales `amount`, which is a part of what the group's requests cost, down as the whole group is.
    pub(crate) fn scaled(&self, amount: MicroUsd) -> MicroUsd {
        let unscaled_cost = self.group.payment.spent.cost.unwrap_or_default();
        MicroUsd::new(mul_div(amount.get(), self.cost().get(), unscaled_cost.get()))
    }

    /// The micro-dollars of the group's input, output, cache reads and cache writes. They add up to at most its cost.
    pub(crate) fn parts(&self) -> Vec<u64> {
        let parts = self.group.parts.unwrap_or_default();
        let scaled_sum = self.scaled(parts.into_iter().sum());
        scale_down_to(scaled_sum.get(), parts.into_iter().map(MicroUsd::get))
    }
}

impl Facts {
    /// Splits each model's share of the run's usage by date. A run with no usage or no date has no shares.
    pub(crate) fn dated_shares(&self) -> Vec<DatedShare<'_>> {
        let Some(usage) = &self.usage else { return Vec::new() };
        let Some(run_date) = self.spent_at() else { return Vec::new() };

        // Requests tell the times better than progress does, so progress dates only a run that has none.
        let mut payments: Vec<&Payment> = self.request_payments().collect();
        if payments.is_empty() {
            payments.extend(&self.progress_payments);
        }
        let fallback_model = dearest_model_without_payments(usage, &payments);

        let mut shares = Vec::new();
        for (model, &whole) in usage.by_model() {
            let mut own_payments = Vec::new();
            for (index, &payment) in payments.iter().enumerate() {
                let falls_back = fallback_model == Some(model) && !usage.by_model().contains_key(&payment.model);
                if payment.model == *model || falls_back {
                    own_payments.push(IndexedPayment { index, payment });
                }
            }
            shares.push(DatedShare::new(model, whole, &own_payments, run_date));
        }
        shares
    }

    /// Each group of the run's requests as it counts in spend, given the run's [shares](Self::dated_shares).
    ///
    /// A group that belongs to no share has spent nothing.
    pub(crate) fn counted_groups<'a>(&'a self, shares: &[DatedShare<'a>]) -> Vec<CountedGroup<'a>> {
        let Some(run_date) = self.spent_at() else { return Vec::new() };

        let mut groups = Vec::new();
        for group in self.request_groups() {
            let Payment { at, model, .. } = &group.payment;
            // What was paid in the quarter hour of the run's date stays in the share's rest, and so has that date.
            let at = if at.quarter_hour() == run_date.quarter_hour() { run_date } else { *at };
            groups.push(CountedGroup { group, model, at, spent: ModelUsage::NOTHING });
        }

        // Each group is one payment, so a payment's index is that of its group.
        for share in shares {
            for part in &share.parts {
                if let Some(group) = groups.get_mut(part.index) {
                    group.model = share.model;
                    group.spent = part.spent;
                }
            }
        }
        groups
    }
}

/// Returns `arrival` if the time that a sender has `claimed` is over an hour after it. The sender's clock is then
/// wrong, so what it has sent is dated at its arrival.
pub(super) fn arrival_if_misdated(claimed: Timestamp, arrival: Timestamp) -> Option<Timestamp> {
    if claimed > arrival.plus_seconds(CLOCK_TOLERANCE_SECONDS) { Some(arrival) } else { None }
}

/// A payment, with its index among all payments of its run.
struct IndexedPayment<'a> {
    index: usize,
    payment: &'a Payment,
}

impl<'a> DatedShare<'a> {
    /// Splits `whole`, which is the share of `model`, among that model's `payments`.
    fn new(model: &'a UsageModel, whole: ModelUsage, payments: &[IndexedPayment<'_>], run_date: Timestamp) -> Self {
        let mut share = Self { model, rest: whole, payments: Vec::new(), parts: Vec::new() };
        for (&IndexedPayment { index, payment }, spent) in payments.iter().zip(parts_of(whole, payments)) {
            share.parts.push(PaymentPart { index, spent });
            if payment.at.quarter_hour() != run_date.quarter_hour() {
                share.move_out_of_rest(payment.at, spent);
            }
        }
        share
    }

    /// Dates a part of the share at `at`, and no longer at the run's date.
    fn move_out_of_rest(&mut self, at: Timestamp, spent: ModelUsage) {
        self.rest.tokens = self.rest.tokens.saturating_sub(spent.tokens);
        if let Some(rest_cost) = &mut self.rest.cost {
            *rest_cost = rest_cost.saturating_sub(spent.cost.unwrap_or_default());
        }
        self.payments.push(DatedPayment { paid_at: at, spent });
    }
}

/// The model that takes each payment whose own model the usage does not name, as when one of the two names is an alias.
fn dearest_model_without_payments<'a>(usage: &'a Usage, payments: &[&Payment]) -> Option<&'a UsageModel> {
    let unpaid = usage.by_model().iter().filter(|(model, _)| payments.iter().all(|payment| payment.model != **model));
    let (model, _) = unpaid.max_by_key(|(_, spent)| spent.cost)?;
    Some(model)
}

/// Each payment's part of `whole`. If the payments add up to more than `whole`, they are scaled down.
fn parts_of(whole: ModelUsage, payments: &[IndexedPayment<'_>]) -> Vec<ModelUsage> {
    let claims = payments.iter().map(|indexed| indexed.payment.spent);
    let split_tokens = |count: fn(TokenCounts) -> Count| {
        scale_down_to(count(whole.tokens).get(), claims.clone().map(|claim| count(claim.tokens).get()))
    };
    let input = split_tokens(|tokens| tokens.input);
    let output = split_tokens(|tokens| tokens.output);
    let cache_read = split_tokens(|tokens| tokens.cache_read);
    let cache_write = split_tokens(|tokens| tokens.cache_write);
    let costs = scale_down_to(whole.cost.unwrap_or_default().get(), claims.map(|claim| claimed_cost(claim, whole)));

    let mut parts = Vec::new();
    for index in 0..payments.len() {
        let tokens =
            TokenCounts::new(input[index], output[index]).cache_read(cache_read[index]).cache_write(cache_write[index]);
        let cost = if whole.cost.is_some() { Some(MicroUsd::new(costs[index])) } else { None };
        parts.push(ModelUsage::new(tokens, cost));
    }
    parts
}

/// The micro-dollars of `whole` that a payment claims. A payment with no price claims in proportion to its tokens.
fn claimed_cost(payment: ModelUsage, whole: ModelUsage) -> u64 {
    match payment.cost {
        Some(cost) => cost.get(),
        None => mul_div(whole.cost.unwrap_or_default().get(), payment.tokens.total().get(), whole.tokens.total().get()),
    }
}

/// Returns `parts` as they are if they add up to at most `limit`. Otherwise it returns parts in the same proportions
/// that add up to exactly `limit`.
fn scale_down_to(limit: u64, parts: impl Iterator<Item = u64> + Clone) -> Vec<u64> {
    let sum = parts.clone().fold(0, u64::saturating_add);
    if sum <= limit {
        return parts.collect();
    }

    // Scaling the running sum, and not each part, keeps the rounding errors from adding up.
    let mut scaled_parts = Vec::new();
    let mut running_sum = 0_u64;
    let mut previous_scaled_sum = 0;
    for part in parts {
        running_sum = running_sum.saturating_add(part);
        let scaled_sum = mul_div(limit, running_sum, sum);
        scaled_parts.push(scaled_sum - previous_scaled_sum);
        previous_scaled_sum = scaled_sum;
    }
    scaled_parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixtures::at;

    #[test]
    fn only_a_time_over_an_hour_after_its_arrival_is_dated_at_the_arrival() {
        assert_eq!([3600, 3601].map(|claimed| arrival_if_misdated(at(claimed), at(0))), [None, Some(at(0))]);
    }
}
