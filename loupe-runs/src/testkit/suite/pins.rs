//! Experiment pins, weights and metric keys.
//!
//! A *pin* fixes which variant of an experiment a card uses. A bridge asks for it with the variants that its rule
//! offers, and with the *candidate* that it has drawn from them.

use serde_json::json;

use super::{CaseResult, world::*};
use crate::value::SubjectId;

pub(super) async fn a_card_keeps_its_variant_while_the_rule_offers_it(w: World) -> CaseResult {
    let card = SubjectId::random();
    for (candidate, variants, variant, switched_from) in [
        ("a", ["a", "b"], "a", None),
        ("b", ["a", "b"], "a", None),
        ("c", ["b", "c"], "c", Some("a")),
        ("a", ["a", "c"], "c", None),
    ] {
        let pinned = w.pin(card, json!({ "candidate": candidate, "variants": variants })).await?;
        assert_eq!(pinned.variant.as_str(), variant);
        assert_eq!(json!(pinned.switched_from), json!(switched_from));
        w.clock.advance_seconds(1);
    }

    // A pin holds only in its own project. Each request above has refreshed it, the last at second 3.
    assert_eq!(w.other_project().pin(card, offer("a")).await?.variant.as_str(), "a");
    assert_eq!(
        w.export_json().await?["experiment_pins.json"],
        json!([{
            "project": "Website", "cardId": card, "experiment": "impl-model", "variant": "c",
            "createdAt": at(0), "updatedAt": at(3),
        }]),
    );
    Ok(())
}

pub(super) async fn the_latest_valid_weights_are_kept_with_their_metrics(w: World) -> CaseResult {
    let kept = |weight_of_a, metrics, second| {
        let weights = json!([{ "name": "a", "weight": weight_of_a }, { "name": "b", "weight": 1 }]);
        json!([{ "experiment": "impl-model", "weights": weights, "metrics": metrics, "reportedAt": at(second) }])
    };

    // One request is sent each second, from second 0.
    for (sent, expected) in [
        // Each variant needs a weight of at least 1. Otherwise the weights are ignored, and the metrics with them.
        (json!({ "weights": [], "metrics": ["cost"] }), json!([])),
        (json!({ "weights": [3, 1], "metrics": ["runs", "own:key"] }), kept(3, json!(["runs", "own:key"]), 1)),
        (json!({ "weights": [0, 1], "metrics": ["cost"] }), kept(3, json!(["runs", "own:key"]), 1)),
        // A list of metrics with a repeat is ignored, but its weights are kept.
        (json!({ "weights": [5, 1], "metrics": ["cost", "cost"] }), kept(5, json!(null), 3)),
    ] {
        w.pin(SubjectId::random(), with(offer("a"), sent)).await?;
        assert_like!(w.export_json().await?["experiment_definitions.json"], expected);
        w.clock.advance_seconds(1);
    }
    Ok(())
}
