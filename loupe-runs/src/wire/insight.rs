//! Spend, tools, the summary and experiments.

use serde_json::{Value, json};

use super::{merged, run::token_sums};
use crate::{
    insight::{
        Arm, Comparison, ExperimentSummary, Metric, MetricComparison, Spend, SpendGroup, Sums, ToolStats, Verdict,
    },
    query::Summary,
    value::Subject,
};

impl Spend {
    /// The spend as `GET …/spend` shows it.
    pub fn to_json(&self) -> Value {
        json!({
            "total": self.total.to_json(),
            "groups": self.groups.iter().map(SpendGroup::to_json).collect::<Value>(),
            "groupCount": self.group_count,
            "next": self.next.as_ref().map(ToString::to_string),
        })
    }
}

impl SpendGroup {
    /// The group as `GET …/spend` shows it.
    pub fn to_json(&self) -> Value {
        let mut json = self.sums.to_json();
        json["key"] = if self.further_keys.is_empty() { json!(self.key) } else { self.keys().collect() };
        json["cardNumber"] = json!(self.subject.as_ref().and_then(Subject::card_number));
        json["subjectName"] = json!(self.subject_name);
        json
    }
}

impl Sums {
    /// The sums as `GET …/spend` shows them.
    pub fn to_json(&self) -> Value {
        let own = json!({
            "runs": self.runs,
            "costMicroUsd": self.cost,
            "estimatedRuns": self.estimated_runs,
            "unpricedRuns": self.unpriced_runs,
            "unknownRuns": self.unknown_runs,
            "failedRuns": self.failed_runs,
            "failedCostMicroUsd": self.failed_cost,
        });
        merged([own, token_sums(Some(self.tokens))])
    }
}

impl ToolStats {
    /// The tool as `GET …/tool-stats` shows it.
    pub fn to_json(&self) -> Value {
        json!({
            "tool": self.tool,
            "calls": self.calls,
            "errors": self.errors,
            "durationMs": self.duration_ms,
            "longestMs": self.longest_ms,
        })
    }
}

impl Summary {
    /// The summary as `GET …/summary` shows it.
    pub fn to_json(&self) -> Value {
        json!({ "open": self.open, "needsAttention": self.needs_attention })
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
                "pinnedCards": variant.pinned_cards,
                "withdrawn": variant.is_withdrawn,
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

fn metric(compared: &MetricComparison) -> Value {
    let (verdict, winner) = match &compared.verdict {
        Verdict::Winner(variant) => ("winner", Some(variant)),
        Verdict::TooFewVariants => ("too-few-variants", None),
        Verdict::TooFewCards => ("too-few-cards", None),
        Verdict::MissingValues => ("missing-values", None),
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
        "missing": arm.missing,
        "setApart": arm.is_set_apart,
        "value": arm.estimate.map(|estimate| estimate.value),
        "low": low,
        "high": high,
    })
}
