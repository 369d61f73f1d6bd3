//! An experiment's cards, by variant.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::card::Card;
use crate::{
    record::{Experiment, Pin},
    value::{ExperimentName, ModelName, SubjectId, Timestamp, VariantName},
    view::{Field, Part, Parts, Segment, time_of},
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

/// The fold over the runs of one experiment. Their order makes no difference.
#[derive(Default)]
pub(crate) struct Trial {
    pub(crate) definition: Option<Experiment>,
    cards: HashMap<SubjectId, Card>,
    /// By variant, with the place in the order of arrival of the run that asked for it.
    requested_models: HashMap<VariantName, (i64, ModelName)>,
    /// By variant, how many pins it has, and when the latest was made.
    pins: BTreeMap<VariantName, (u64, Timestamp)>,
    /// The variants that the rule offered for the pin that was resolved last.
    last_offer: Option<Offer>,
    last_run_at: Option<Timestamp>,
}

#[derive(Debug)]
struct Offer {
    /// When that pin was last resolved, and when first.
    order: (Timestamp, Timestamp),
    variants: Vec<VariantName>,
}

impl Trial {
    pub(crate) fn parts() -> Parts {
        Part::Figures | Part::Subjects | Part::Names | Part::Shares | Part::Payments
    }

    /// Adds a run that is in the experiment.
    pub(crate) fn add(&mut self, segment: &Segment, row: usize) {
        let Some((variant, state)) =
            segment.parse::<VariantName>(Field::Variant, row).zip(segment.parse(Field::State, row))
        else {
            return;
        };
        let card = Uuid::from_slice(segment.column(Field::SubjectId).text(row)).unwrap_or_default();
        self.cards.entry(card.into()).or_insert_with(|| Card::new(variant.clone())).add(segment, row, state);
        self.last_run_at = self.last_run_at.max(Some(time_of(segment.column(Field::Received).get(row))));
        let arrival = segment.sequence(row);
        if self.requested_models.get(&variant).is_none_or(|&(latest, _)| arrival > latest)
            && let Some(model) = segment.parse(Field::RequestedModel, row)
        {
            self.requested_models.insert(variant, (arrival, model));
        }
    }

    pub(crate) fn add_pin(&mut self, pin: Pin) {
        let order = (pin.updated_at, pin.created_at);
        // Within one second the order is unknown, and a rule that has changed has most likely lost a variant.
        let is_later = |last: &Offer| (order, last.variants.len()) > (last.order, pin.offered.len());
        if !pin.offered.is_empty() && self.last_offer.as_ref().is_none_or(is_later) {
            self.last_offer = Some(Offer { order, variants: pin.offered });
        }
        let (count, latest) = self.pins.entry(pin.variant).or_insert((0, pin.created_at));
        (*count, *latest) = (*count + 1, pin.created_at.max(*latest));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.definition.is_none() && self.cards.is_empty() && self.pins.is_empty()
    }

    /// The cards that kept their variant.
    pub(crate) fn card_ids(&self) -> Vec<SubjectId> {
        self.cards.iter().filter(|(_, card)| !card.switched).map(|(&id, _)| id).collect()
    }

    pub(crate) fn summary(&self, name: ExperimentName) -> ExperimentSummary {
        let variant = |Cohort { variant, weight, is_withdrawn, cards }: Cohort<'_>| VariantSummary {
            name: variant.clone(),
            weight,
            requested_model: self.requested_models.get(variant).map(|(_, model)| model.clone()),
            cards: cards.len() as u64,
            runs: cards.iter().map(|(_, card)| card.runs).sum(),
            pinned_cards: self.pins.get(variant).map_or(0, |&(count, _)| count),
            is_withdrawn,
        };
        ExperimentSummary {
            name,
            variants: self.cohorts().into_iter().map(variant).collect(),
            switched_cards: self.cards.values().filter(|card| card.switched).count() as u64,
            last_run_at: self.last_run_at,
        }
    }

    /// In the order of [`ExperimentSummary::variants`].
    pub(super) fn cohorts(&self) -> Vec<Cohort<'_>> {
        let mut by_variant: BTreeMap<_, _> = self.pins.keys().map(|variant| (variant, Vec::new())).collect();
        for (id, card) in self.cards.iter().filter(|(_, card)| !card.switched) {
            by_variant.entry(&card.variant).or_default().push((id, card));
        }
        let offered = self.definition.iter().flat_map(|definition| &definition.weights).map(|offer| Cohort {
            variant: &offer.name,
            weight: Some(offer.weight),
            is_withdrawn: false,
            cards: by_variant.remove(&offer.name).unwrap_or_default(),
        });
        let mut cohorts: Vec<_> = offered.collect();
        cohorts.extend(by_variant.into_iter().map(|(variant, cards)| {
            let last_pinned_at = self.pins.get(variant).map(|&(_, at)| at);
            let is_withdrawn = match &self.definition {
                Some(definition) => Some(definition.reported_at) >= last_pinned_at,
                None => self.last_offer.as_ref().is_some_and(|offer| !offer.variants.contains(variant)),
            };
            Cohort { variant, weight: None, is_withdrawn, cards }
        }));
        cohorts
    }
}

/// The cards that ran with one variant alone.
pub(super) struct Cohort<'a> {
    pub(super) variant: &'a VariantName,
    weight: Option<u32>,
    pub(super) is_withdrawn: bool,
    pub(super) cards: Vec<(&'a SubjectId, &'a Card)>,
}
