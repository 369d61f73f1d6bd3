//! Tests of the list of experiments, and of the comparison of variants.
//!
//! An *arm* is the cards of one variant, and a *pin* fixes a card's variant. An experiment that names no metrics has
//! `cost`, `stop-rate`, `duration` and `output-tokens`, in that order. Each ended run takes a minute, and each model in
//! a usage has 1 input, 20 output, 300 cache-read and 4000 cache-write tokens.

use std::{collections::HashMap, error::Error, time::Duration};

use super::*;
use crate::{
    insight::{Board, CardOutcome, Comparison, MetricComparison, Verdict},
    report::PinRequest,
};

impl World {
    /// Gives the experiment its weights and metrics, by resolving one pin to the first variant.
    async fn define(&self, variants: &[&str], metrics: &[&str]) {
        let request = PinRequest::new(parse(variants[0]), variants.iter().map(|name| parse(name)).collect()).unwrap();
        let request = request
            .with_weights(&[3, 2, 1][..variants.len()])
            .with_metrics(metrics.iter().map(|key| key.parse().unwrap()).collect());
        self.runs.reports().resolve_pin(&self.project, &parse("model"), SubjectId::random(), &request).await.unwrap();
    }

    /// Reports a card of the variant `name` for each price. The cards are numbered from `first`.
    async fn arm(&self, name: &str, first: i64, prices: &[f64]) {
        for (number, &dollars) in (first..).zip(prices) {
            self.report(run(number, State::Succeeded).experiment(variant(name)).usage(costing(dollars))).await;
        }
    }

    async fn compare(&self, board: Option<&dyn Board>) -> Comparison {
        self.runs.comparison(&self.project, &parse("model"), board).await.unwrap().unwrap()
    }
}

/// Each arm's cards, left-out cards and value.
fn arms(metric: &MetricComparison) -> Vec<(u64, u64, Option<f64>)> {
    metric.arms.iter().map(|arm| (arm.cards, arm.left_out, arm.value)).collect()
}

#[tokio::test]
async fn runs_are_summed_for_each_card_and_then_averaged() {
    let world = World::new();
    let keys = ["cost", "input-tokens", "output-tokens", "cache-read-tokens", "cache-write-tokens", "duration", "runs"];
    world.define(&["a"], &[&keys[..], &["stop-rate"]].concat()).await;
    for (card, state) in [(1, State::Failed), (1, State::Blocked), (1, State::Succeeded), (2, State::Succeeded)] {
        world.report(run(card, state).experiment(variant("a")).usage(costing(1.5))).await;
    }
    let values: Vec<_> = world.compare(None).await.metrics.iter().flat_map(arms).collect();
    // The cards have three runs and one, so each sum is on average that of two runs. Their stop rates are 2/3 and 0.
    assert_eq!(values, [3.0, 2.0, 40.0, 600.0, 8000.0, 120_000.0, 2.0, 1.0 / 3.0].map(|value| (2, 0, Some(value))));
}

#[tokio::test]
async fn a_card_whose_value_is_unknown_is_left_out_of_that_metric_alone() {
    let world = World::new();
    world.arm("a", 1, &[1.0, 3.0, 100.0, 100.0, 100.0]).await;
    for report in [
        // A run that never started adds nothing, so card 2 keeps its values and card 6 has only a stop rate. Card 3
        // gets a run with no usage, card 4 one with no price, and card 5 one that is open.
        run(2, State::NotStarted),
        run(3, State::Succeeded),
        run(4, State::Succeeded).usage(usage(UsageSource::Reported, &[("local", None)])),
        run(5, State::Running),
        run(6, State::NotStarted),
    ] {
        world.report(report.experiment(variant("a"))).await;
    }
    let comparison = world.compare(None).await;
    let found: Vec<_> = comparison.metrics.iter().map(|metric| (metric.key.as_str(), arms(metric)[0])).collect();
    let expected = [
        // Cards 1 and 2.
        ("cost", (2, 4, Some(2.0))),
        ("stop-rate", (6, 0, Some(0.0))),
        // Cards 1 and 2 took one minute, and cards 3 and 4 two.
        ("duration", (4, 2, Some(90_000.0))),
        // Cards 1 and 2 have 20 each, and card 4 has 40.
        ("output-tokens", (3, 3, Some(80.0 / 3.0))),
    ];
    assert_eq!(found, expected);
}

#[tokio::test]
async fn a_card_that_switched_variant_counts_for_none() {
    let world = World::new();
    // Card 2 runs with both variants, and card 4 says that it has switched. That leaves cards 1 and 3.
    world.arm("a", 1, &[1.0, 50.0]).await;
    world.arm("b", 2, &[50.0, 2.0]).await;
    let switched = Assignment { switched_from: Some(parse("retired")), ..variant("b") };
    world.report(run(4, State::Succeeded).experiment(switched).usage(costing(50.0))).await;

    let comparison = world.compare(None).await;
    assert_eq!(comparison.experiment.switched_cards, 2);
    assert_eq!(arms(&comparison.metrics[0]), [(1, 0, Some(1.0)), (1, 0, Some(2.0))]);
}

#[tokio::test]
async fn a_winner_needs_five_cards_in_each_arm_and_an_interval_clear_of_all_others() {
    let world = World::new();
    let verdict = async || world.compare(None).await.metrics.remove(0).verdict;
    let winner = async || world.compare(None).await.metrics.remove(0).winner;
    world.arm("dear", 10, &[10.0, 11.0, 12.0, 10.0, 11.0]).await;
    assert_eq!(verdict().await, Verdict::TooFewVariants);
    world.arm("cheap", 20, &[1.0, 1.1, 1.2, 1.3]).await;
    assert_eq!(verdict().await, Verdict::TooFewCards);
    world.arm("cheap", 24, &[1.4]).await;
    assert_eq!((verdict().await, winner().await), (Verdict::Winner, Some(parse("cheap"))));
    world.arm("middling", 30, &[5.0; 5]).await;
    assert_eq!((verdict().await, winner().await), (Verdict::Winner, Some(parse("cheap"))));
    world.arm("erratic", 40, &[0.1, 0.2, 0.1, 20.0, 30.0]).await;
    assert_eq!(verdict().await, Verdict::Overlap);
    assert_eq!(world.compare(None).await.metrics[2].verdict, Verdict::Overlap, "equal durations");
}

/// A board with fixed outcomes. With `None` it fails.
struct Outcomes(Option<HashMap<SubjectId, CardOutcome>>);

#[async_trait::async_trait]
impl Board for Outcomes {
    async fn outcomes(
        &self,
        _: &Project,
        _: &[SubjectId],
    ) -> Result<HashMap<SubjectId, CardOutcome>, Box<dyn Error + Send + Sync>> {
        Ok(self.0.clone().ok_or("the board is down")?)
    }
}

#[tokio::test]
async fn the_board_supplies_its_metrics_and_the_others_do_without_it() {
    let world = World::new();
    world.define(&["a", "b"], &["merge-rate", "fix-rounds", "hours-to-merge", "joy", "runs"]).await;
    world.arm("a", 1, &[1.0; 7]).await;
    world.arm("b", 11, &[1.0; 6]).await;
    let merged = CardOutcome::default().merged_after(Duration::from_secs(5400)).fix_rounds(2);
    let abandoned = CardOutcome::default().merged(false);
    // The board knows six cards of each variant: those of `a` were abandoned, and those of `b` merged in 1.5 hours.
    let outcomes = (1..=6).flat_map(|n| [(card(n).id(), abandoned), (card(n + 10).id(), merged)]).collect();

    let metrics = world.compare(Some(&Outcomes(Some(outcomes)))).await.metrics;
    assert_eq!(arms(&metrics[0]), [(6, 1, Some(0.0)), (6, 0, Some(1.0))]);
    assert_eq!(metrics[0].winner, Some(parse("b")));
    assert_eq!(arms(&metrics[1]), [(0, 7, None), (6, 0, Some(2.0))]);
    assert_eq!(arms(&metrics[2]), [(0, 7, None), (6, 0, Some(1.5))]);

    for (board, why) in [(None, Verdict::NeedsBoard), (Some(&Outcomes(None) as &dyn Board), Verdict::BoardFailed)] {
        let verdicts: Vec<_> = world.compare(board).await.metrics.into_iter().map(|metric| metric.verdict).collect();
        // `joy` is no metric, and every card has one run.
        assert_eq!(verdicts, [why, why, why, Verdict::UnknownMetric, Verdict::Overlap]);
    }
}

#[tokio::test]
async fn experiments_are_known_by_their_weights_or_their_runs_and_outlive_the_sweep() {
    let mut world = World::new();
    assert_eq!(world.runs.comparison(&world.project, &parse("model"), None).await.unwrap(), None);
    world.define(&["z", "unused"], &[]).await;
    world.arm("a", 1, &[1.0, 2.0, 4.0]).await;
    for model in ["old", "new"] {
        let asked = Assignment { requested_model: model.parse().ok(), ..variant("z") };
        world.report(run(9, State::Succeeded).experiment(asked)).await;
    }
    for number in 1..=40 {
        world.report(run(number, State::Running).experiment(Assignment::new(parse("effort"), parse("low")))).await;
    }

    let mut listed = world.runs.questions().experiments(&world.project).await.unwrap();
    let mut compared = world.compare(None).await;
    assert_eq!((listed.len(), listed[0].variants[0].cards, &listed[1]), (2, 40, &compared.experiment));
    let variants = serde_json::json!([
        { "name": "z", "weight": 3, "requestedModel": "new", "cards": 1, "runs": 2,
          "pinnedCards": 1, "withdrawn": false },
        { "name": "unused", "weight": 2, "requestedModel": null, "cards": 0, "runs": 0,
          "pinnedCards": 0, "withdrawn": false },
        { "name": "a", "weight": null, "requestedModel": null, "cards": 3, "runs": 3,
          "pinnedCards": 0, "withdrawn": true },
    ]);
    assert_eq!(serde_json::json!(compared)["variants"], variants);

    // Runs are kept for 180 days, so the sweep takes all 3 + 2 + 40.
    world.move_to_day(181);
    assert_eq!(world.sweep().await, 45);
    // Only the old pin has gone.
    listed[1].variants[0].pinned_cards = 0;
    compared.experiment.variants[0].pinned_cards = 0;
    assert_eq!(world.runs.questions().experiments(&world.project).await.unwrap(), listed);
    assert_eq!(world.compare(None).await, compared);
}

#[tokio::test]
async fn no_variant_wins_by_the_costs_that_it_lacks() {
    let world = World::new();
    world.arm("a", 1, &[1.0; 19]).await;
    world.arm("b", 101, &[9.0; 19]).await;
    world.report(run(50, State::Running).experiment(variant("a"))).await;
    // A twentieth of the ended cards may lack a price: one of 20, but not two of 21. The open card does not count.
    for (card, verdict, winner) in [(51, Verdict::Winner, Some(parse("a"))), (52, Verdict::MissingValues, None)] {
        let unpriced = usage(UsageSource::Reported, &[("local", None)]);
        world.report(run(card, State::Succeeded).experiment(variant("a")).usage(unpriced)).await;
        let cost = world.compare(None).await.metrics.remove(0);
        assert_eq!((cost.verdict, cost.winner), (verdict, winner));
    }
}

#[tokio::test]
async fn a_withdrawn_variant_is_set_apart_and_one_that_only_a_pin_names_is_counted() {
    let mut world = World::new();
    let pin = async |world: &World, name| {
        let request = PinRequest::new(parse(name), vec![parse(name)]).unwrap();
        world.runs.reports().resolve_pin(&world.project, &parse("model"), SubjectId::random(), &request).await.unwrap();
    };
    pin(&world, "old").await;
    assert_eq!(world.runs.questions().experiments(&world.project).await.unwrap()[0].variants[0].pinned_cards, 1);

    world.define(&["a", "b"], &["cost"]).await;
    for (name, first, prices) in [("a", 1, &[1.0; 5][..]), ("b", 11, &[9.0; 5]), ("old", 21, &[0.5; 2])] {
        world.arm(name, first, prices).await;
    }
    let cost = world.compare(None).await.metrics.remove(0);
    // The weights leave `old` out, so its two cheap cards neither win nor keep `a` from winning.
    assert_eq!((cost.winner, cost.arms[2].is_set_apart), (Some(parse("a")), true));
    // A pin that is later than the weights shows that `new` is offered, and it has no cards yet.
    world.move_to_day(1);
    pin(&world, "new").await;
    assert_eq!(world.compare(None).await.metrics[0].verdict, Verdict::TooFewCards);
}

#[tokio::test]
async fn a_variant_is_withdrawn_also_from_a_rule_with_no_weights() {
    let world = World::new();
    // Each pin takes the first variant, and the later offer no longer has `old`.
    for offered in [&["old", "a", "b"][..], &["a", "b"]] {
        let request = PinRequest::new(parse(offered[0]), offered.iter().map(|name| parse(name)).collect()).unwrap();
        world.runs.reports().resolve_pin(&world.project, &parse("model"), SubjectId::random(), &request).await.unwrap();
    }
    let variants = world.runs.questions().experiments(&world.project).await.unwrap().remove(0).variants;
    let withdrawn: Vec<_> = variants.iter().map(|variant| (variant.name.as_str(), variant.is_withdrawn)).collect();
    assert_eq!(withdrawn, [("a", false), ("old", true)]);
}
