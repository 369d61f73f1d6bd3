//! Experiments, and the variants that cards and runs have in them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::value::{ExperimentName, MetricKey, ModelName, ProjectId, SubjectId, Timestamp, VariantName};

/// A run's place in an experiment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Assignment {
    /// The experiment.
    #[serde(rename = "experiment")]
    pub name: ExperimentName,
    /// The variant that the run's card runs with.
    pub variant: VariantName,
    /// The model that the variant asked for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requested_model: Option<ModelName>,
    /// The variant that the card had before, which the rule no longer offers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub switched_from: Option<VariantName>,
}

impl Assignment {
    /// The variant `variant` of the experiment `name`.
    pub fn new(name: ExperimentName, variant: VariantName) -> Self {
        Self { name, variant, requested_model: None, switched_from: None }
    }
}

/// A run's place in an experiment, if it is in one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Placement {
    /// The experiment.
    pub experiment: Option<ExperimentName>,
    /// The variant that the run's card runs with.
    pub variant: Option<VariantName>,
    /// The model that the variant asked for.
    pub requested_model: Option<ModelName>,
    /// The variant that the card had before, which the rule no longer offers.
    pub switched_from: Option<VariantName>,
}

impl From<Option<Assignment>> for Placement {
    fn from(assignment: Option<Assignment>) -> Self {
        let Some(Assignment { name, variant, requested_model, switched_from }) = assignment else {
            return Self::default();
        };
        Self { experiment: Some(name), variant: Some(variant), requested_model, switched_from }
    }
}

/// The variant that a card keeps for all of its runs in one experiment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// The card's project.
    pub(crate) project: ProjectId,
    /// The experiment.
    pub(crate) experiment: ExperimentName,
    /// The card.
    pub(crate) card: SubjectId,
    /// The card's variant.
    pub(crate) variant: VariantName,
    /// The variants that the rule offered when the pin was last resolved. A pin from before format 3 has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) offered: Vec<VariantName>,
    /// When the pin was first resolved.
    pub(crate) created_at: Timestamp,
    /// When the pin was last resolved. Retention counts from here.
    pub(crate) updated_at: Timestamp,
}

/// The latest valid weights of an experiment, and the metrics that came with them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Experiment {
    /// The experiment's project.
    pub(crate) project: ProjectId,
    /// The experiment's name.
    pub(crate) name: ExperimentName,
    /// The experiment's variants, in the rule's order.
    pub(crate) weights: Vec<Weight>,
    /// The metrics to compare, in order; `None` for the default ones.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) metrics: Option<Vec<MetricKey>>,
    /// When a bridge last sent the weights.
    pub(crate) reported_at: Timestamp,
}

/// A variant's share of an experiment's cards.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Weight {
    /// The variant.
    pub(crate) name: VariantName,
    /// The variant's weight against the others, from 1 to 1,000,000.
    pub(crate) weight: u32,
}
