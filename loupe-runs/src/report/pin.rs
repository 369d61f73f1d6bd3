//! A bridge asks which variant a card runs with.

use schemars::JsonSchema;

use crate::{
    body::{self, Fault, ReportError},
    record::Weight,
    value::{MetricKey, VariantName},
};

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
        let valid = are_distinct(&variants, 32) && variants.contains(&candidate);
        valid.then_some(Self { candidate, variants, weights: None, metrics: None }).ok_or(Fault::InvalidVariants)
    }

    /// Adds a weight from 1 to 1,000,000 for each variant, in their order. Any other list is ignored, since a fault
    /// in it must never keep a worker from starting.
    #[must_use]
    pub fn with_weights(mut self, weights: &[u32]) -> Self {
        let valid =
            weights.len() == self.variants.len() && weights.iter().all(|weight| (1..=1_000_000).contains(weight));
        let named = self.variants.iter().zip(weights).map(|(name, &weight)| Weight { name: name.clone(), weight });
        self.weights = valid.then(|| named.collect());
        self
    }

    /// Adds 1 to 16 different metrics to compare. Any other list is ignored. They are stored only with valid weights.
    #[must_use]
    pub fn with_metrics(mut self, metrics: Vec<MetricKey>) -> Self {
        self.metrics = are_distinct(&metrics, 16).then_some(metrics);
        self
    }

    /// Reads the body of `PUT /api/projects/{handle}/experiments/{experiment}/pins/{cardId}`.
    ///
    /// # Errors
    /// The body is not JSON, or has the fault [`Fault::InvalidVariants`].
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        let request = body::read(body::or_empty_object(body), |report| {
            let weights: Option<Vec<_>> = report.leniently(|report| {
                report.field("weights")?.items(1..=32)?.map(|weight| weight.json.as_i64()?.try_into().ok()).collect()
            });
            let metrics = report.leniently(|report| report.field("metrics")?.list(1..=16));
            let request = report.leniently(|report| {
                Self::new(report.required("candidate")?, report.field("variants")?.list(1..=32)?).ok()
            });
            let (weights, metrics) = (weights.unwrap_or_default(), metrics.unwrap_or_default());
            Some(request.map(|request| request.with_weights(&weights).with_metrics(metrics)))
        })?;
        Ok(request.ok_or(Fault::InvalidVariants)?)
    }
}

/// Whether there are 1 to `max` items, all different.
fn are_distinct<T: PartialEq>(items: &[T], max: usize) -> bool {
    (1..=max).contains(&items.len()) && items.iter().enumerate().all(|(place, item)| !items[..place].contains(item))
}
