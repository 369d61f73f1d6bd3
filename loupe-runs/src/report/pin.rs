//! A bridge asks which variant of an experiment a card runs with. The answer is kept as the card's *pin*.

use schemars::JsonSchema;

use crate::{
    body::{self, Fault, Node, ReportError},
    record::Weight,
    value::{MetricKey, VariantName},
};

const MAX_VARIANTS: usize = 32;
const MAX_METRICS: usize = 16;
const MAX_WEIGHT: u32 = 1_000_000;

/// The variants that a rule offers now, and the one that the bridge drew for a card.
#[derive(Debug, Clone, PartialEq, Eq, JsonSchema)]
pub struct PinRequest {
    #[schemars(description = "The variant that the bridge drew. It is one of `variants`.")]
    pub(crate) candidate: VariantName,
    #[schemars(length(min = 1, max = 32), extend("uniqueItems" = true))]
    pub(crate) variants: Vec<VariantName>,
    #[schemars(with = "Option<Vec<u32>>")]
    #[schemars(description = "One integer from 1 to 1000000 for each variant. Anything else is ignored.")]
    pub(crate) weights: Option<Vec<Weight>>,
    #[schemars(description = "1 to 16 different metric keys to compare. Anything else is ignored.")]
    pub(crate) metrics: Option<Vec<MetricKey>>,
}

impl PinRequest {
    /// A request with no weights and no metrics.
    ///
    /// # Errors
    /// [`Fault::InvalidVariants`], unless there are 1 to 32 different variants and the candidate is among them.
    pub fn new(candidate: VariantName, variants: Vec<VariantName>) -> Result<Self, Fault> {
        if !is_list_of_distinct(&variants, MAX_VARIANTS) || !variants.contains(&candidate) {
            return Err(Fault::InvalidVariants);
        }
        Ok(Self { candidate, variants, weights: None, metrics: None })
    }

    /// Adds a weight from 1 to 1,000,000 for each variant, in their order. Any other list is ignored, since a fault
    /// in it must never keep a worker from starting.
    #[must_use]
    pub fn with_weights(self, weights: &[u32]) -> Self {
        let are_in_range = weights.iter().all(|weight| (1..=MAX_WEIGHT).contains(weight));
        if weights.len() != self.variants.len() || !are_in_range {
            return Self { weights: None, ..self };
        }
        let named = self.variants.iter().zip(weights).map(|(name, &weight)| Weight { name: name.clone(), weight });
        Self { weights: Some(named.collect()), ..self }
    }

    /// Adds 1 to 16 different metrics to compare. Any other list is ignored. They are stored only with valid weights.
    #[must_use]
    pub fn with_metrics(self, metrics: Vec<MetricKey>) -> Self {
        let metrics = if is_list_of_distinct(&metrics, MAX_METRICS) { Some(metrics) } else { None };
        Self { metrics, ..self }
    }

    /// Reads the body of `PUT /api/projects/{handle}/experiments/{experiment}/pins/{cardId}`.
    ///
    /// # Errors
    /// The body is not JSON, or has the fault [`Fault::InvalidVariants`].
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        // This route has an error code in place of violations, so each part is read leniently.
        let request = body::read(body::or_empty_object(body), |report| Some(Self::read_leniently(report)))?;
        request.ok_or(Fault::InvalidVariants.into())
    }

    /// Returns `None` for any fault in the candidate or the variants.
    fn read_leniently(report: &Node<'_>) -> Option<Self> {
        let candidate = report.leniently(|report| report.required("candidate"))?;
        let variants = report.leniently(|report| report.required_list("variants", 1..=MAX_VARIANTS))?;
        let weights = report.leniently(read_weights).unwrap_or_default();
        let metrics = report.leniently(|report| report.optional_list("metrics", 1..=MAX_METRICS)).unwrap_or_default();

        let request = Self::new(candidate, variants).ok()?;
        Some(request.with_weights(&weights).with_metrics(metrics))
    }
}

/// Whether there are 1 to `max` items, all different.
fn is_list_of_distinct<T: PartialEq>(items: &[T], max: usize) -> bool {
    if items.is_empty() || items.len() > max {
        return false;
    }
    items.iter().enumerate().all(|(index, item)| !items[..index].contains(item))
}

fn read_weights(report: &Node<'_>) -> Option<Vec<u32>> {
    let list = report.field("weights")?;
    let mut weights = Vec::new();
    for item in list.items(1..=MAX_VARIANTS)? {
        weights.push(item.json.as_i64()?.try_into().ok()?);
    }
    Some(weights)
}
