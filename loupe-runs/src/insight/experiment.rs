//! An experiment's cards, by variant.
//!
//! A *pin* fixes which variant a card runs with. A bridge's *rule* offers the variants, and may give them *weights*:
//! their shares of the cards.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::card::Card;
use crate::{
    record::{Experiment, Pin},
    value::{ExperimentName, ModelName, SubjectId, Timestamp, VariantName},
    view::{Field, Part, Parts, Segment, decode_time},
};

/// An experiment that has weights, pins or runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExperimentSummary {
    /// Its name.
    pub name: ExperimentName,
    /// Its variants: those with a weight in the rule's order, then the others that have cards or pins, by name.
    pub variants: Vec<VariantSummary>,
    /// The cards that switched variant. They and their runs count for no variant.
    pub switched_cards: u64,
    /// When its latest run arrived.
    pub last_run_at: Option<Timestamp>,
}

/// One variant of an experiment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct VariantSummary {
    /// Its name.
    pub name: VariantName,
    /// Its weight among the latest that a bridge sent.
    pub weight: Option<u32>,
    /// The model that it last asked for.
    pub requested_model: Option<ModelName>,
    /// The cards that ran with it and with no other. A subject of another type counts as a card.
    pub cards: u64,
    /// The runs of those cards in the experiment.
    pub runs: u64,
    /// The cards that are pinned to it, whether or not they have run.
    pub pinned_cards: u64,
    /// Whether the latest weights leave it out, and no card has been pinned to it since. With no weights, whether the
    /// rule did not offer it for the latest pin.
    #[serde(rename = "withdrawn")]
    pub is_withdrawn: bool,
}

/// Collects the runs and the pins of one experiment. The order of the runs makes no difference.
#[derive(Default)]
pub(crate) struct ExperimentLedger {
    pub(crate) definition: Option<Experiment>,
    cards: HashMap<SubjectId, Card>,
    /// The model that each variant last asked for.
    requested_models: HashMap<VariantName, RequestedModel>,
    pins: BTreeMap<VariantName, PinCount>,
    /// The offer for the pin that was resolved last.
    last_offer: Option<Offer>,
    last_run_at: Option<Timestamp>,
}

/// The cards that ran with one variant alone.
pub(super) struct Cohort<'a> {
    pub(super) variant: &'a VariantName,
    weight: Option<u32>,
    pub(super) is_withdrawn: bool,
    pub(super) cards: Vec<(&'a SubjectId, &'a Card)>,
}

struct RequestedModel {
    model: ModelName,
    /// The sequence of the run that asked for the model.
    sequence: i64,
}

/// The pins of one variant.
struct PinCount {
    count: u64,
    last_created_at: Timestamp,
}

/// The variants that the rule offered for one pin.
struct Offer {
    variants: Vec<VariantName>,
    /// When the pin was last resolved.
    updated_at: Timestamp,
    /// When the pin was first resolved.
    created_at: Timestamp,
}

impl ExperimentLedger {
    /// The parts that [`add_run`](Self::add_run) reads.
    pub(crate) fn parts() -> Parts {
        Part::Figures | Part::Subjects | Part::Names | Part::Shares | Part::Payments
    }

    /// Adds the run in `row`, which is in the experiment.
    pub(crate) fn add_run(&mut self, segment: &Segment, row: usize) {
        let Some(variant) = segment.parse::<VariantName>(Field::Variant, row) else { return };
        let Some(state) = segment.parse(Field::State, row) else { return };

        let card_id = Uuid::from_slice(segment.column(Field::SubjectId).text(row)).unwrap_or_default();
        let card = self.cards.entry(card_id.into()).or_insert_with(|| Card::new(variant.clone()));
        card.add_run(segment, row, state);

        let received_at = decode_time(segment.column(Field::Received).get(row));
        self.last_run_at = self.last_run_at.max(Some(received_at));

        let sequence = segment.sequence(row);
        // Sequences number runs in the order of their arrival.
        let is_latest = self.requested_models.get(&variant).is_none_or(|latest| sequence > latest.sequence);
        if is_latest && let Some(model) = segment.parse(Field::RequestedModel, row) {
            self.requested_models.insert(variant, RequestedModel { model, sequence });
        }
    }

    pub(crate) fn add_pin(&mut self, pin: Pin) {
        let offer = Offer { variants: pin.offered, updated_at: pin.updated_at, created_at: pin.created_at };
        // A pin of an earlier format has no offer, and tells nothing of the rule.
        if !offer.variants.is_empty() && self.last_offer.as_ref().is_none_or(|last| offer.is_later_than(last)) {
            self.last_offer = Some(offer);
        }

        let pins = self.pins.entry(pin.variant).or_insert(PinCount { count: 0, last_created_at: pin.created_at });
        pins.count += 1;
        pins.last_created_at = pins.last_created_at.max(pin.created_at);
    }

    /// Whether the experiment has no weights, no run and no pin.
    pub(crate) fn is_empty(&self) -> bool {
        self.definition.is_none() && self.cards.is_empty() && self.pins.is_empty()
    }

    /// The cards that kept their variant.
    pub(crate) fn card_ids(&self) -> Vec<SubjectId> {
        self.cards.iter().filter(|(_, card)| !card.has_switched).map(|(&id, _)| id).collect()
    }

    pub(crate) fn summary(&self, name: ExperimentName) -> ExperimentSummary {
        ExperimentSummary {
            name,
            variants: self.cohorts().iter().map(|cohort| self.variant_summary(cohort)).collect(),
            switched_cards: self.cards.values().filter(|card| card.has_switched).count() as u64,
            last_run_at: self.last_run_at,
        }
    }

    /// The cohort of each variant, in the order of [`ExperimentSummary::variants`].
    pub(super) fn cohorts(&self) -> Vec<Cohort<'_>> {
        let mut cards_by_variant: BTreeMap<_, _> = self.pins.keys().map(|variant| (variant, Vec::new())).collect();
        for (id, card) in &self.cards {
            if !card.has_switched {
                cards_by_variant.entry(&card.variant).or_default().push((id, card));
            }
        }

        let mut cohorts = Vec::new();
        if let Some(definition) = &self.definition {
            for weighted in &definition.weights {
                cohorts.push(Cohort {
                    variant: &weighted.name,
                    weight: Some(weighted.weight),
                    is_withdrawn: false,
                    cards: cards_by_variant.remove(&weighted.name).unwrap_or_default(),
                });
            }
        }
        for (variant, cards) in cards_by_variant {
            cohorts.push(Cohort { variant, weight: None, is_withdrawn: self.is_withdrawn(variant), cards });
        }
        cohorts
    }

    /// [`VariantSummary::is_withdrawn`], for a variant that has no weight.
    fn is_withdrawn(&self, variant: &VariantName) -> bool {
        if let Some(definition) = &self.definition {
            let is_pinned_since =
                self.pins.get(variant).is_some_and(|pins| pins.last_created_at > definition.reported_at);
            return !is_pinned_since;
        }
        self.last_offer.as_ref().is_some_and(|offer| !offer.variants.contains(variant))
    }

    fn variant_summary(&self, cohort: &Cohort<'_>) -> VariantSummary {
        VariantSummary {
            name: cohort.variant.clone(),
            weight: cohort.weight,
            requested_model: self.requested_models.get(cohort.variant).map(|requested| requested.model.clone()),
            cards: cohort.cards.len() as u64,
            runs: cohort.cards.iter().map(|(_, card)| card.runs).sum(),
            pinned_cards: self.pins.get(cohort.variant).map_or(0, |pins| pins.count),
            is_withdrawn: cohort.is_withdrawn,
        }
    }
}

impl Offer {
    /// Within one second the order is unknown. The shorter offer then counts as the later, since a rule that has
    /// changed has most likely lost a variant.
    fn is_later_than(&self, other: &Self) -> bool {
        let order = |offer: &Self| (offer.updated_at, offer.created_at, Reverse(offer.variants.len()));
        order(self) > order(other)
    }
}
