//! The columns of a run's session and of its requests.

use std::collections::HashMap;

use super::{Draft, REQUESTS_WEIGHT};
use crate::{
    engine::dating::{CountedGroup, DatedShare, scale},
    record::{Facts, Stretch},
    value::{Count, MicroUsd, UsageModel},
    view::{Field, Part, layout::millis_of, number_of},
};

/// What the requests of one model cost by their own account, and what they count for.
#[derive(Default, Clone, Copy)]
struct ModelCost {
    claimed: MicroUsd,
    counted: MicroUsd,
}

impl Draft<'_> {
    pub(super) fn add_session(&mut self, run: &Facts) {
        if !self.parts.has(Part::Sessions) {
            return;
        }
        let name = if run.is_withdrawn { None } else { run.session_name() };
        self.text(Field::SessionName, name.as_deref());
        self.number(Field::Started, number_of(run.started_at.unwrap_or(run.received_at)));
        let of_requests = run.requests.iter().map(|tally| tally.peak).filter(|&peak| peak > Count::ZERO).max();
        self.known(Field::PeakContext, run.peak_context_tokens.max(of_requests).map(Count::get));
    }

    pub(super) fn add_requests(&mut self, row: u64, run: &Facts, shares: &[DatedShare<'_>]) {
        if run.requests.is_empty() || !(self.parts.has(Part::Groups) || self.parts.has(Part::Stretches)) {
            return;
        }
        let mut costs = HashMap::<&UsageModel, ModelCost>::new();
        for counted in run.counted_groups(shares) {
            self.add_group(row, &counted);
            let payment = &counted.group.payment;
            if let Some(claimed) = payment.spent.cost {
                let cost = costs.entry(&payment.model).or_default();
                cost.claimed += claimed;
                cost.counted += counted.cost();
            }
        }
        for stretch in run.requests.iter().flat_map(|tally| &tally.stretches) {
            self.add_stretch(row, stretch, costs.get(&stretch.first_model).copied().unwrap_or_default());
        }
    }

    fn add_group(&mut self, row: u64, counted: &CountedGroup<'_>) {
        let CountedGroup { group, model, at, spent } = *counted;
        self.weight += REQUESTS_WEIGHT;
        self.number(Field::GroupOf, row);
        self.number(Field::GroupAt, number_of(at));
        self.text(Field::GroupModel, Some(model));
        self.number(Field::GroupLane, group.lane as u64);
        self.number(Field::SizeClass, group.size_class.into());
        self.number(Field::GroupRequests, group.requests.into());
        self.number(Field::HasParts, group.parts.is_some().into());
        self.number(Field::GroupCost, counted.cost().get());
        for (field, cost) in Field::PART_COSTS.into_iter().zip(counted.parts()) {
            self.number(field, cost);
        }
        self.tokens(Field::GROUP_TOKENS, spent.tokens);
        self.number(Field::GroupCacheWrite1h, group.cache_write_1h.min(spent.tokens.cache_write).get());

        for found in &group.findings {
            self.number(Field::FoundOf, row);
            self.number(Field::FoundAt, number_of(at));
            self.text(Field::FoundModel, Some(model));
            self.number(Field::FoundKind, found.kind as u64);
            self.number(Field::FoundRequests, found.requests.into());
            self.number(Field::FoundCost, counted.scaled(found.cost).get());
        }
    }

    fn add_stretch(&mut self, row: u64, stretch: &Stretch, cost: ModelCost) {
        let scaled = |surcharge: MicroUsd| scale(surcharge.get(), cost.counted.get(), cost.claimed.get());
        let first = stretch.first_prompt;
        self.weight += REQUESTS_WEIGHT;
        self.number(Field::StretchOf, row);
        self.number(Field::Conversation, stretch.conversation);
        self.number(Field::FirstSeq, stretch.first_seq.into());
        self.number(Field::FirstCounted, number_of(stretch.first_arrived_at.unwrap_or(stretch.first_at)));
        self.number(Field::FirstMillis, millis_of(stretch.first_at));
        self.number(Field::LengthMillis, Count::millis(stretch.last_at.since(stretch.first_at)).get());
        self.text(Field::FirstModel, Some(&stretch.first_model));
        self.number(Field::FirstInput, first.input);
        self.number(Field::FirstCacheRead, first.read);
        self.number(Field::FirstCacheWrite, first.written);
        self.number(Field::InputSurcharge, scaled(first.input_surcharge));
        self.number(Field::WriteSurcharge, scaled(first.write_surcharge));
        self.text(Field::LastModel, Some(&stretch.last_model));
        self.number(Field::LastPrompt, stretch.last_prompt);
        self.number(Field::ReadsCache, stretch.reads_cache.into());
        self.number(Field::WritesForAnHour, stretch.writes_for_an_hour.into());
    }
}
