//! How often the comparison is wrong, on made-up cards whose truth is known. `--nocapture` shows the rates.

use fastrand::Rng;

use super::*;
use crate::{
    insight::{BoardAnswer, ExperimentLedger},
    record::{Experiment, Facts},
    view::{Draft, Segment},
};

/// The number of trials of each scenario. The default is quick, and `LOUPE_RUNS_TRIALS` asks for more.
fn trials() -> u32 {
    std::env::var("LOUPE_RUNS_TRIALS").map_or(200, |trials| trials.parse().unwrap())
}

/// Two variants. A card has one to three runs, each of which stops one time in five. Its cost is log-normal with the
/// spread `sigma`, and in the variant `b` multiplied by `factor`.
struct Scenario {
    cards: i64,
    sigma: f64,
    factor: f64,
    /// The share of cards that fail 30 times more, in either variant.
    stuck: f64,
}

impl Scenario {
    /// The shares of trials in which `a` and `b` win on `metric`.
    async fn wins(&self, metric: &str) -> [f64; 2] {
        let world = World::new();
        let id = world.report(run(1, State::Succeeded)).await;
        // One real run is the pattern for all the made-up ones.
        let mut facts = world.runs.run(&world.project, id).await.unwrap().facts;
        let definition = Experiment {
            project: world.project.id,
            name: parse("model"),
            weights: vec![],
            metrics: Some(vec![metric.parse().unwrap()]),
            reported_at: noon(),
        };

        let mut random = Rng::with_seed(5);
        let mut wins_of_a = 0;
        let mut wins_of_b = 0;
        for _ in 0..trials() {
            let segment = self.draw_runs(&mut facts, &mut random);
            let mut ledger = ExperimentLedger::default();
            ledger.definition = Some(definition.clone());
            for row in 0..segment.row_count() {
                ledger.add_run(&segment, row);
            }
            let comparison = ledger.compare(parse("model"), &BoardAnswer::NotAsked);
            match comparison.metrics[0].winner.as_deref() {
                Some("b") => wins_of_b += 1,
                Some(_) => wins_of_a += 1,
                None => {}
            }
        }

        let shares = [wins_of_a, wins_of_b].map(|wins| f64::from(wins) / f64::from(trials()));
        let Self { cards, sigma, factor, stuck } = self;
        println!(
            "{metric}, {cards} cards an arm, sigma {sigma}, {stuck} stuck, b costs {factor} of a: a and b win {shares:?}"
        );
        shares
    }

    /// The runs of one trial. Each is a variation of `facts`.
    fn draw_runs(&self, facts: &mut Facts, random: &mut Rng) -> Segment {
        let mut draft = Draft::new(ExperimentLedger::parts());
        for number in 1..=self.cards * 2 {
            let (name, factor) = if number % 2 == 0 { ("a", 1.0) } else { ("b", self.factor) };
            let cost = factor * (self.sigma * normal(random)).exp();
            let runs = random.u8(1..=3);
            facts.subject = card(number);
            facts.experiment = Some(variant(name));
            facts.usage = Some(costing(cost / f64::from(runs)));
            for _ in 0..runs {
                facts.state = if random.f64() < 0.2 { State::Failed } else { State::Succeeded };
                draft.add_swept(number, facts);
            }

            if self.stuck > 0.0 && random.f64() < self.stuck {
                facts.state = State::Failed;
                for _ in 0..30 {
                    draft.add_swept(number, facts);
                }
            }
        }
        draft.finish()
    }
}

/// A standard normal number, by Box and Muller's transform.
fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

#[tokio::test]
async fn identical_variants_get_a_winner_in_at_most_one_trial_of_twenty() {
    for (metric, sigma, stuck) in
        [("cost", 0.5, 0.0), ("cost", 1.0, 0.0), ("stop-rate", 0.5, 0.0), ("stop-rate", 0.5, 0.1)]
    {
        for cards in [5, 30] {
            let [a, b] = Scenario { cards, sigma, factor: 1.0, stuck }.wins(metric).await;
            assert!(a + b <= 0.05, "{metric} with {cards} cards");
        }
    }
}

#[tokio::test]
async fn half_the_cost_is_found_at_thirty_cards_an_arm() {
    let [expensive, cheap] = Scenario { cards: 30, sigma: 0.5, factor: 0.5, stuck: 0.0 }.wins("cost").await;
    // These are the shares of trials that each variant wins.
    assert!(cheap >= 0.9 && expensive == 0.0);
}

#[tokio::test]
async fn costs_that_vary_widely_hide_the_winner_but_do_not_reverse_it() {
    let [expensive, cheap] = Scenario { cards: 30, sigma: 1.0, factor: 0.5, stuck: 0.0 }.wins("cost").await;
    // The cheap variant wins in few trials, but the expensive one in next to none.
    assert!(cheap >= 0.15 && expensive <= 0.005);
}
