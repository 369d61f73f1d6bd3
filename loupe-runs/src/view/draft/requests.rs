//! The columns of a run's session and of its requests.
//!
//! A *group* is the requests of one quarter hour that are alike. A *stretch* is a series of requests with no pause in
//! which a cache could expire. A *finding* is a cost that could have been saved.

use std::collections::HashMap;

use super::{Draft, REQUESTS_WEIGHT};
use crate::{
    engine::dating::{CountedGroup, DatedShare},
    record::{Facts, Stretch},
    value::{Count, MicroUsd, UsageModel, mul_div},
    view::{Field, Part, encode_time, layout::millis_of},
};

/// The cost of one model's requests in a run. Surcharges are scaled by the ratio of the two amounts.
#[derive(Default, Clone, Copy)]
struct ModelCost {
    /// What the requests themselves say that they cost.
    claimed: MicroUsd,
    /// What they count for in the run's cost.
    counted: MicroUsd,
}

impl Draft<'_> {
    pub(super) fn add_session(&mut self, run: &Facts) {
        if !self.parts.has(Part::Sessions) {
            return;
        }
        let name = if run.is_withdrawn { None } else { run.session_name() };
        self.push_text(Field::SessionName, name.as_deref());
        self.push_number(Field::Started, encode_time(run.started_at.unwrap_or(run.received_at)));
        let peak_of_requests = run.requests.iter().map(|tally| tally.peak).filter(|&peak| peak > Count::ZERO).max();
        self.push_optional(Field::PeakContext, run.peak_context_tokens.max(peak_of_requests).map(Count::get));
    }

    /// Adds the groups of the run's requests, their findings, and the run's stretches.
    pub(super) fn add_requests(&mut self, row: u64, run: &Facts, shares: &[DatedShare<'_>]) {
        let is_wanted = self.parts.has(Part::Groups) || self.parts.has(Part::Stretches);
        if !is_wanted || run.requests.is_empty() {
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
        self.push_number(Field::GroupOf, row);
        self.push_number(Field::GroupAt, encode_time(at));
        self.push_text(Field::GroupModel, Some(model));
        self.push_number(Field::GroupLane, group.lane as u64);
        self.push_number(Field::SizeClass, group.size_class.into());
        self.push_number(Field::GroupRequests, group.requests.into());
        self.push_number(Field::HasParts, group.parts.is_some().into());
        self.push_number(Field::GroupCost, counted.cost().get());
        for (field, cost) in Field::PART_COSTS.into_iter().zip(counted.parts()) {
            self.push_number(field, cost);
        }
        self.push_tokens(Field::GROUP_TOKENS, spent.tokens);
        self.push_number(Field::GroupCacheWrite1h, group.cache_write_1h.min(spent.tokens.cache_write).get());

        for finding in &group.findings {
            self.push_number(Field::FoundOf, row);
            self.push_number(Field::FoundAt, encode_time(at));
            self.push_text(Field::FoundModel, Some(model));
            self.push_number(Field::FoundKind, finding.kind as u64);
            self.push_number(Field::FoundRequests, finding.requests.into());
            self.push_number(Field::FoundCost, counted.scaled(finding.cost).get());
        }
    }

    /// Adds a stretch. `cost` is that of its first model, and scales its surcharges down where the requests claim more
    /// than the run's usage has.
    fn add_stretch(&mut self, row: u64, stretch: &Stretch, cost: ModelCost) {
        let scaled = |surcharge: MicroUsd| mul_div(surcharge.get(), cost.counted.get(), cost.claimed.get());
        let first = stretch.first_prompt;
        self.weight += REQUESTS_WEIGHT;
        self.push_number(Field::StretchOf, row);
        self.push_number(Field::Conversation, stretch.conversation);
        self.push_number(Field::FirstSeq, stretch.first_seq.into());
        self.push_number(Field::FirstCounted, encode_time(stretch.first_arrived_at.unwrap_or(stretch.first_at)));
        self.push_number(Field::FirstMillis, millis_of(stretch.first_at));
        self.push_number(Field::LengthMillis, Count::millis(stretch.last_at.since(stretch.first_at)).get());
        self.push_text(Field::FirstModel, Some(&stretch.first_model));
        self.push_number(Field::FirstInput, first.input);
        self.push_number(Field::FirstCacheRead, first.read);
        self.push_number(Field::FirstCacheWrite, first.written);
        self.push_number(Field::InputSurcharge, scaled(first.input_surcharge));
        self.push_number(Field::WriteSurcharge, scaled(first.write_surcharge));
        self.push_text(Field::LastModel, Some(&stretch.last_model));
        self.push_number(Field::LastPrompt, stretch.last_prompt);
        self.push_number(Field::ReadsCache, stretch.reads_cache.into());
        self.push_number(Field::WritesForAnHour, stretch.writes_for_an_hour.into());
    }
}
