//! Variants side by side, and whether one of them is ahead.
//!
//! A *cohort* is the cards that ran with one variant alone, and an *arm* is a cohort's result on one metric. A variant
//! is *withdrawn* once the experiment no longer offers it.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CardOutcome, ExperimentLedger, ExperimentSummary, Metric, Unit, card::Observation, estimate::Estimate,
    experiment::Cohort,
};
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
    /// What the arms show.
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
    /// The cards that are left out although they have ended, since they lack a usage, a price or a time.
    pub missing: u64,
    /// Whether it has no part in the verdict, since it is withdrawn and two others are not.
    #[serde(rename = "setApart")]
    pub is_set_apart: bool,
    /// The mean or the rate over the cards whose value is known, if there are any.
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

/// What the host's board said of an experiment's cards.
pub(crate) enum BoardAnswer {
    Outcomes(HashMap<SubjectId, CardOutcome>),
    /// The host gave no board, or no metric needs one.
    NotAsked,
    Failed,
}

impl BoardAnswer {
    fn outcome_of(&self, card: &SubjectId) -> CardOutcome {
        match self {
            Self::Outcomes(outcomes) => outcomes.get(card).copied().unwrap_or_default(),
            Self::NotAsked | Self::Failed => CardOutcome::default(),
        }
    }
}

impl ExperimentLedger {
    /// Whether one of the experiment's metrics comes from the host's board.
    pub(crate) fn needs_board(&self) -> bool {
        self.metric_keys().iter().any(|key| key.parse().is_ok_and(Metric::needs_board))
    }

    pub(crate) fn compare(&self, name: ExperimentName, board: &BoardAnswer) -> Comparison {
        let cohorts = self.cohorts();
        let metrics = self.metric_keys().into_iter().map(|key| compare_on(key, &cohorts, board)).collect();
        Comparison { experiment: self.summary(name), metrics }
    }

    fn metric_keys(&self) -> Vec<&str> {
        match self.definition.as_ref().and_then(|definition| definition.metrics.as_ref()) {
            Some(keys) => keys.iter().map(|key| key.as_str()).collect(),
            None => Metric::DEFAULTS.map(Metric::as_str).into(),
        }
    }
}

/// Compares the cohorts on the metric that has `key`.
fn compare_on(key: &str, cohorts: &[Cohort<'_>], board: &BoardAnswer) -> MetricComparison {
    let metric = key.parse::<Metric>().ok();
    let without_arms = |verdict| MetricComparison {
        key: key.to_owned(),
        unit: metric.map(Metric::unit),
        higher_is_better: metric.map(Metric::higher_is_better),
        arms: Vec::new(),
        verdict,
        winner: None,
    };
    let Some(metric) = metric else { return without_arms(Verdict::UnknownMetric) };
    if metric.needs_board() {
        match board {
            BoardAnswer::Outcomes(_) => {}
            BoardAnswer::NotAsked => return without_arms(Verdict::NeedsBoard),
            BoardAnswer::Failed => return without_arms(Verdict::BoardFailed),
        }
    }

    // A withdrawn variant is left out of the verdict only where two others remain to be compared.
    let has_two_offered = cohorts.iter().filter(|cohort| !cohort.is_withdrawn).count() >= 2;
    let mut arms = Vec::new();
    for cohort in cohorts {
        let is_set_apart = cohort.is_withdrawn && has_two_offered;
        arms.push(Arm { is_set_apart, ..measure(cohort, metric, board) });
    }
    match find_winner(&arms, metric) {
        Ok(winner) => MetricComparison { arms, winner: Some(winner), ..without_arms(Verdict::Winner) },
        Err(verdict) => MetricComparison { arms, ..without_arms(verdict) },
    }
}

/// Estimates `metric` from the cards of one cohort.
fn measure(cohort: &Cohort<'_>, metric: Metric, board: &BoardAnswer) -> Arm {
    // A metric gives either amounts or shares, so one of the two stays empty.
    let mut amounts = Vec::new();
    let mut shares = Vec::new();
    let mut left_out = 0;
    for (id, card) in &cohort.cards {
        match card.observe(metric, board.outcome_of(id)) {
            Some(Observation::Amount(amount)) => amounts.push(amount),
            Some(Observation::Share(share)) => shares.push(share),
            None => left_out += 1,
        }
    }

    let estimate = if shares.is_empty() { Estimate::mean(amounts) } else { Estimate::rate(shares) };
    let interval = estimate.and_then(|estimate| estimate.interval);
    Arm {
        variant: cohort.variant.clone(),
        cards: cohort.cards.len() as u64 - left_out,
        left_out,
        missing: cohort.cards.iter().filter(|(_, card)| card.lacks(metric)).count() as u64,
        is_set_apart: false,
        value: estimate.map(|estimate| estimate.value),
        low: interval.map(|interval| interval.low),
        high: interval.map(|interval| interval.high),
    }
}

/// The best variant, or the reason why none is named.
fn find_winner(arms: &[Arm], metric: Metric) -> Result<VariantName, Verdict> {
    /// An arm's interval, on a scale where less is better.
    struct Contender<'a> {
        variant: &'a VariantName,
        best: f64,
        worst: f64,
    }

    let arms: Vec<_> = arms.iter().filter(|arm| !arm.is_set_apart).collect();
    if arms.len() < 2 {
        return Err(Verdict::TooFewVariants);
    }
    // No arm may lack the value of more than a twentieth of its ended cards.
    if arms.iter().any(|arm| arm.missing * 20 > arm.cards + arm.missing) {
        return Err(Verdict::MissingValues);
    }

    let mut contenders = Vec::new();
    for Arm { variant, cards, low, high, .. } in arms {
        if *cards < Comparison::MIN_CARDS {
            return Err(Verdict::TooFewCards);
        }
        let (Some(low), Some(high)) = (*low, *high) else { return Err(Verdict::TooFewCards) };
        contenders.push(if metric.higher_is_better() {
            Contender { variant, best: -high, worst: -low }
        } else {
            Contender { variant, best: low, worst: high }
        });
    }
    contenders.sort_by(|a, b| a.best.total_cmp(&b.best));

    let leader = &contenders[0];
    let runner_up = &contenders[1];
    if leader.worst < runner_up.best { Ok(leader.variant.clone()) } else { Err(Verdict::Overlap) }
}
