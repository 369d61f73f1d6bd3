//! Spend and experiments.

use serde_json::{Value, json};

use super::{merged, run::token_sums};
use crate::{
    insight::{Arm, Comparison, ExperimentSummary, Metric, MetricComparison, Spend, Sums, Verdict},
    value::Subject,
};

impl Spend {
    /// The spend as `GET …/spend` shows it.
    pub fn to_json(&self) -> Value {
        let groups = self.groups.iter().map(|group| {
            let mut json = sums(&group.sums);
            json["key"] = json!(group.key);
            json["cardNumber"] = json!(group.subject.as_ref().and_then(Subject::card_number));
            json
        });
        json!({ "total": sums(&self.total), "groups": groups.collect::<Value>(), "groupCount": self.group_count })
    }
}

impl ExperimentSummary {
    /// The experiment as `GET …/experiments` shows it.
    pub fn to_json(&self) -> Value {
        let variants = self.variants.iter().map(|variant| {
            json!({
                "name": variant.name,
                "weight": variant.weight,
                "requestedModel": variant.requested_model,
                "cards": variant.cards,
                "runs": variant.runs,
            })
        });
        json!({
            "name": self.name,
            "variants": variants.collect::<Value>(),
            "switchedCards": self.switched_cards,
            "lastRunAt": self.last_run_at,
        })
    }
}

impl Comparison {
    /// The comparison as `GET …/experiments/{name}` shows it.
    pub fn to_json(&self) -> Value {
        let mut json = self.experiment.to_json();
        json["metrics"] = self.metrics.iter().map(metric).collect();
        json
    }
}

fn sums(sums: &Sums) -> Value {
    let own = json!({
        "runs": sums.runs,
        "costMicroUsd": sums.cost,
        "estimatedRuns": sums.estimated_runs,
        "unpricedRuns": sums.unpriced_runs,
        "unknownRuns": sums.unknown_runs,
    });
    merged([own, token_sums(Some(sums.tokens))])
}

fn metric(compared: &MetricComparison) -> Value {
    let (verdict, winner) = match &compared.verdict {
        Verdict::Winner(variant) => ("winner", Some(variant)),
        Verdict::TooFewVariants => ("too-few-variants", None),
        Verdict::TooFewCards => ("too-few-cards", None),
        Verdict::Overlap => ("overlap", None),
        Verdict::NeedsBoard => ("needs-board", None),
        Verdict::BoardFailed => ("board-failed", None),
        Verdict::UnknownMetric => ("unknown-metric", None),
    };
    json!({
        "key": compared.key,
        "unit": compared.metric.map(Metric::unit),
        "higherIsBetter": compared.metric.map(Metric::higher_is_better),
        "verdict": verdict,
        "winner": winner,
        "arms": compared.arms.iter().map(arm).collect::<Value>(),
    })
}

fn arm(arm: &Arm) -> Value {
    let (low, high) = arm.estimate.and_then(|estimate| estimate.interval).unzip();
    json!({
        "variant": arm.variant,
        "cards": arm.cards,
        "leftOut": arm.left_out,
        "value": arm.estimate.map(|estimate| estimate.value),
        "low": low,
        "high": high,
    })
}
