//! Variants side by side, and whether one of them is ahead.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CardOutcome, Estimate, ExperimentSummary, Metric, Trial, Unit, card::Observation, experiment::Cohort};
use crate::value::{ExperimentName, SubjectId, VariantName, named_enum};

/// The variants of one experiment, compared on each of its metrics. The unit is the card.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Comparison {
    /// The experiment and its variants.
    #[serde(flatten)]
    pub experiment: ExperimentSummary,
    /// The metrics that the experiment names, in its order; else `cost`, `stop-rate`, `duration` and `output-tokens`.
    pub metrics: Vec<MetricComparison>,
}

impl Comparison {
    /// The fewest cards that each variant needs before a winner is named.
    pub const MIN_CARDS: u64 = 5;
}

/// The variants on one metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MetricComparison {
    /// The key that the experiment gave.
    pub key: String,
    /// What the metric's numbers count, if the key is a known one.
    pub unit: Option<Unit>,
    /// Whether the highest value wins, if the key is a known one.
    pub higher_is_better: Option<bool>,
    /// One for each variant, in their order. Empty where the metric is unknown, or the board gave no answer.
    pub arms: Vec<Arm>,
    /// What they show.
    pub verdict: Verdict,
    /// The best variant, where the verdict is `winner`.
    pub winner: Option<VariantName>,
}

/// One variant on one metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Arm {
    /// The variant.
    pub variant: VariantName,
    /// Its cards whose value is known.
    pub cards: u64,
    /// Its cards whose value is unknown.
    pub left_out: u64,
    /// Those of them that have ended, and lack a usage, a price or a time.
    pub missing: u64,
    /// Whether it has no part in the verdict, since it is withdrawn and two others are not.
    #[serde(rename = "setApart")]
    pub is_set_apart: bool,
    /// The mean or the rate over the known ones, if there are any.
    pub value: Option<f64>,
    /// The low end of the value's 95% interval. The mean of a single card has none.
    pub low: Option<f64>,
    /// The high end of that interval.
    pub high: Option<f64>,
}

named_enum! {
    /// Whether a variant is the best on a metric, or why none is named.
    pub enum Verdict {
        /// One variant's whole interval is better than that of every other.
        Winner = "winner",
        /// Not enough evidence: there are not two variants to compare.
        TooFewVariants = "too-few-variants",
        /// Not enough evidence: a variant has fewer than [`Comparison::MIN_CARDS`] cards with a known value.
        TooFewCards = "too-few-cards",
        /// Not enough evidence: over a twentieth of a variant's ended cards are [missing](Arm::missing).
        MissingValues = "missing-values",
        /// Not enough evidence: the interval of the best variant overlaps another.
        Overlap = "overlap",
        /// The metric needs a [`Board`](super::Board), and the host gave none.
        NeedsBoard = "needs-board",
        /// The host's board answered with an error.
        BoardFailed = "board-failed",
        /// No [`Metric`] has the key.
        UnknownMetric = "unknown-metric",
    }
}

/// What the board said of the cards, or the verdict of the metrics that need it.
pub(crate) type BoardAnswer = Result<HashMap<SubjectId, CardOutcome>, Verdict>;

impl Trial {
    pub(crate) fn needs_board(&self) -> bool {
        self.metric_keys().iter().any(|key| key.parse().is_ok_and(Metric::needs_board))
    }

    pub(crate) fn compare(&self, name: ExperimentName, board: &BoardAnswer) -> Comparison {
        let cohorts = self.cohorts();
        let has_two_offered = cohorts.iter().filter(|cohort| !cohort.is_withdrawn).count() >= 2;
        let compare = |key: &str| {
            let metric = key.parse::<Metric>().ok();
            let mut arms = Vec::new();
            let winner = match (metric, board) {
                (None, _) => Err(Verdict::UnknownMetric),
                (Some(metric), Err(verdict)) if metric.needs_board() => Err(*verdict),
                (Some(metric), _) => {
                    for cohort in &cohorts {
                        let is_set_apart = cohort.is_withdrawn && has_two_offered;
                        arms.push(Arm { is_set_apart, ..measure(cohort, metric, board) });
                    }
                    winner_of(&arms, metric)
                }
            };
            MetricComparison {
                key: key.to_owned(),
                unit: metric.map(Metric::unit),
                higher_is_better: metric.map(Metric::higher_is_better),
                arms,
                verdict: winner.as_ref().err().copied().unwrap_or(Verdict::Winner),
                winner: winner.ok(),
            }
        };
        Comparison { experiment: self.summary(name), metrics: self.metric_keys().into_iter().map(compare).collect() }
    }

    fn metric_keys(&self) -> Vec<&str> {
        match self.definition.as_ref().and_then(|definition| definition.metrics.as_ref()) {
            Some(keys) => keys.iter().map(|key| key.as_str()).collect(),
            None => Metric::DEFAULTS.map(Metric::as_str).into(),
        }
    }
}

fn measure(cohort: &Cohort<'_>, metric: Metric, board: &BoardAnswer) -> Arm {
    let (mut amounts, mut shares, mut left_out) = (Vec::new(), Vec::new(), 0);
    for (id, card) in &cohort.cards {
        let outcome = board.as_ref().ok().and_then(|outcomes| outcomes.get(id)).copied().unwrap_or_default();
        match card.observe(metric, outcome) {
            Some(Observation::Amount(amount)) => amounts.push(amount),
            Some(Observation::Share(share)) => shares.push(share),
            None => left_out += 1,
        }
    }
    let estimate = Estimate::rate(shares).or_else(|| Estimate::mean(amounts));
    let (variant, cards) = (cohort.variant.clone(), cohort.cards.len() as u64 - left_out);
    let missing = cohort.cards.iter().filter(|(_, card)| card.lacks(metric)).count() as u64;
    let value = estimate.map(|estimate| estimate.value);
    let (low, high) = estimate.and_then(|estimate| estimate.interval).unzip();
    Arm { variant, cards, left_out, missing, is_set_apart: false, value, low, high }
}

/// The best variant, or why none is named.
fn winner_of(arms: &[Arm], metric: Metric) -> Result<VariantName, Verdict> {
    /// An arm's interval, on a scale where less is better.
    struct Interval<'a> {
        variant: &'a VariantName,
        best: f64,
        worst: f64,
    }

    let arms: Vec<_> = arms.iter().filter(|arm| !arm.is_set_apart).collect();
    if arms.len() < 2 {
        return Err(Verdict::TooFewVariants);
    }
    if arms.iter().any(|arm| arm.missing * 20 > arm.cards + arm.missing) {
        return Err(Verdict::MissingValues);
    }
    let mut ranked = Vec::new();
    for arm in arms {
        let (Some(low), Some(high), Comparison::MIN_CARDS..) = (arm.low, arm.high, arm.cards) else {
            return Err(Verdict::TooFewCards);
        };
        let (best, worst) = if metric.higher_is_better() { (-high, -low) } else { (low, high) };
        ranked.push(Interval { variant: &arm.variant, best, worst });
    }
    ranked.sort_by(|a, b| a.best.total_cmp(&b.best));
    if ranked[0].worst < ranked[1].best { Ok(ranked[0].variant.clone()) } else { Err(Verdict::Overlap) }
}
