//! Variants side by side, and whether one of them is ahead.

use std::collections::HashMap;

use super::{CardOutcome, Estimate, ExperimentSummary, Metric, Trial, card::Observation, experiment::Cohort};
use crate::value::{Label, SubjectId};

/// The variants of one experiment, compared on each of its metrics. The unit is the card.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The experiment and its variants.
    pub experiment: ExperimentSummary,
    /// The metrics that the experiment names, in its order; else `cost`, `stop-rate`, `duration` and `output-tokens`.
    pub metrics: Vec<MetricComparison>,
}

impl Comparison {
    /// The fewest cards that each variant needs before a winner is named.
    pub const MIN_CARDS: u64 = 5;
}

/// The variants on one metric.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MetricComparison {
    /// The key that the experiment gave.
    pub key: String,
    /// The metric of that key, if there is one.
    pub metric: Option<Metric>,
    /// One for each variant, in their order. Empty where the metric is unknown, or the board gave no answer.
    pub arms: Vec<Arm>,
    /// What they show.
    pub verdict: Verdict,
}

/// One variant on one metric.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Arm {
    /// The variant.
    pub variant: Label,
    /// Its cards whose value is known.
    pub cards: u64,
    /// Its cards whose value is unknown.
    pub left_out: u64,
    /// Those of them that have ended, and lack a usage, a price or a time.
    pub missing: u64,
    /// Whether it has no part in the verdict, since it is [withdrawn](super::VariantSummary::is_withdrawn) and two others
    /// are not.
    pub is_set_apart: bool,
    /// The value over the known ones, if there are any.
    pub estimate: Option<Estimate>,
}

/// Which variant is the best on a metric, or why none is named.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// This variant's whole interval is better than that of every other.
    Winner(Label),
    /// Not enough evidence: there are not two variants to compare.
    TooFewVariants,
    /// Not enough evidence: a variant has fewer than [`Comparison::MIN_CARDS`] cards with a known value.
    TooFewCards,
    /// Not enough evidence: over a twentieth of a variant's ended cards are [missing](Arm::missing).
    MissingValues,
    /// Not enough evidence: the interval of the best variant overlaps another.
    Overlap,
    /// The metric needs a [`Board`](super::Board), and the host gave none.
    NeedsBoard,
    /// The host's board answered with an error.
    BoardFailed,
    /// No [`Metric`] has the key.
    UnknownMetric,
}

/// What the board said of the cards, or the verdict of the metrics that need it.
pub(crate) type BoardAnswer = Result<HashMap<SubjectId, CardOutcome>, Verdict>;

impl Trial {
    pub(crate) fn needs_board(&self) -> bool {
        self.metric_keys().iter().any(|key| key.parse().is_ok_and(Metric::needs_board))
    }

    pub(crate) fn compare(&self, name: Label, board: &BoardAnswer) -> Comparison {
        let cohorts = self.cohorts();
        let has_two_offered = cohorts.iter().filter(|cohort| !cohort.is_withdrawn).count() >= 2;
        let compare = |key: &str| {
            let metric = key.parse::<Metric>().ok();
            let (verdict, arms) = match (metric, board) {
                (None, _) => (Verdict::UnknownMetric, Vec::new()),
                (Some(metric), Err(verdict)) if metric.needs_board() => (verdict.clone(), Vec::new()),
                (Some(metric), _) => {
                    let arm = |it: &Cohort<'_>| Arm {
                        is_set_apart: it.is_withdrawn && has_two_offered,
                        ..measure(it, metric, board)
                    };
                    let arms: Vec<_> = cohorts.iter().map(arm).collect();
                    (judge(&arms, metric), arms)
                }
            };
            MetricComparison { key: key.to_owned(), metric, arms, verdict }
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
    Arm { variant, cards, left_out, missing, is_set_apart: false, estimate }
}

fn judge(arms: &[Arm], metric: Metric) -> Verdict {
    let arms: Vec<_> = arms.iter().filter(|arm| !arm.is_set_apart).collect();
    if arms.len() < 2 {
        return Verdict::TooFewVariants;
    }
    if arms.iter().any(|arm| arm.missing * 20 > arm.cards + arm.missing) {
        return Verdict::MissingValues;
    }
    // Each interval as (its best end, its worst end), on a scale where less is better.
    let ends = |arm: &Arm| {
        let (low, high) = arm.estimate.filter(|_| arm.cards >= Comparison::MIN_CARDS)?.interval?;
        Some((if metric.higher_is_better() { (-high, -low) } else { (low, high) }, arm.variant.clone()))
    };
    let Some(mut ranked) = arms.into_iter().map(ends).collect::<Option<Vec<_>>>() else { return Verdict::TooFewCards };
    ranked.sort_by(|((a, _), _), ((b, _), _)| a.total_cmp(b));
    match ranked.as_slice() {
        [((_, worst), first), ((best_of_the_rest, _), _), ..] if worst < best_of_the_rest => {
            Verdict::Winner(first.clone())
        }
        _ => Verdict::Overlap,
    }
}
