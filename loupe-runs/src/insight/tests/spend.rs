//! Tests of spend, also across a retention sweep, which leaves only the facts of runs that are over 180 days old.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt};

use super::*;
use crate::insight::{GroupBy, Spend, SpendQuery};

impl World {
    async fn spend(&self, query: SpendQuery) -> Spend {
        self.runs.spend(&self.project, &query).await.unwrap()
    }

    /// The spend by subject, by model, by bridge and by day, then that of a span of time, and that of one card.
    async fn every_answer(&self) -> Vec<Spend> {
        let span = SpendQuery::default().since(noon().plus_seconds(100)).before(noon().plus_seconds(500));
        let narrowed = [span, SpendQuery::default().of_subject(card(3).id())];
        let queries = [GroupBy::Subject, GroupBy::Model, GroupBy::Bridge, GroupBy::Day]
            .into_iter()
            .map(SpendQuery::new)
            .chain(narrowed);
        futures_util::future::join_all(queries.map(|query| self.spend(query))).await
    }
}

fn costs(spend: &Spend) -> Vec<(Option<&str>, f64)> {
    spend.groups.iter().map(|group| (group.key(), group.sums.cost.to_dollars())).collect()
}

#[tokio::test]
async fn unknown_is_counted_and_never_passed_off_as_free() {
    let world = World::new();
    world.report(run(1, State::Succeeded).usage(usage(UsageSource::Estimated, &[("opus", Some(0.000_001))]))).await;
    world
        .report(run(2, State::Failed).usage(usage(UsageSource::Reported, &[("opus", Some(2.0)), ("local", None)])))
        .await;
    world.report(run(3, State::Succeeded)).await;
    world.report(run(4, State::NotStarted)).await;
    world.report(run(5, State::Running)).await;

    let spend = world.spend(SpendQuery::new(GroupBy::Model)).await;
    let total = spend.total;
    // The open run does not count yet. Three models were used in all, each with 20 output tokens.
    assert_eq!((total.runs, total.cost.get(), total.tokens.output.get()), (4, 2_000_001, 60));
    assert_eq!((total.estimated_runs, total.unpriced_runs, total.unknown_runs), (1, 1, 1));
    assert_eq!(costs(&spend), [(Some("opus"), 2.000_001), (Some("local"), 0.0), (None, 0.0)]);
    // `local` has no price, and the group with no model has the run with no usage.
    let lower_bounds: Vec<_> = spend.groups.iter().map(|group| group.sums.is_lower_bound()).collect();
    assert_eq!(lower_bounds, [false, true, true]);
}

#[tokio::test]
async fn a_limit_keeps_the_costliest_groups_and_the_whole_total() {
    let world = World::new();
    for (card, dollars) in [(1, 3.0), (2, 2.0), (2, 2.0), (3, 1.0)] {
        world.report(run(card, State::Succeeded).usage(costing(dollars))).await;
    }
    let spend = world.spend(SpendQuery::default().limited_to(2)).await;
    let subjects: Vec<_> = spend.groups.into_iter().map(|group| group.card_number).collect();
    assert_eq!((subjects, spend.group_count), (vec![card(2).card_number(), card(1).card_number()], 3));
    assert_eq!(spend.total.cost.to_dollars(), 8.0);
    assert_eq!(world.spend(SpendQuery::default().of_subject(card(2).id())).await.total.cost.to_dollars(), 4.0);
}

#[tokio::test]
async fn days_are_local_and_a_span_holds_its_start_but_not_its_end() {
    let mut world = World::new();
    world.move_to_day(1);
    let midnight = noon().plus_seconds(12 * 3600);
    for (seconds, dollars) in [(-1, 1.0), (0, 2.0), (1, 4.0)] {
        world.report(run(1, State::Succeeded).ended_at(midnight.plus_seconds(seconds)).usage(costing(dollars))).await;
    }
    let days = SpendQuery::new(GroupBy::Day);
    assert_eq!(costs(&world.spend(days.clone()).await), [(Some("2026-09-13"), 1.0), (Some("2026-09-14"), 6.0)]);
    // Cape Verde is an hour behind UTC, so there all three runs end before midnight.
    assert_eq!(
        costs(&world.spend(days.clone().in_time_zone("Atlantic/Cape_Verde".parse().unwrap())).await),
        [(Some("2026-09-13"), 7.0)]
    );
    for query in [days.clone(), days.of_subject(card(1).id())] {
        let one_second = query.since(midnight).before(midnight.plus_seconds(1));
        assert_eq!(costs(&world.spend(one_second).await), [(Some("2026-09-14"), 2.0)]);
    }
}

/// 600 runs of 7 cards. Those that arrive on day 0 and on day 100 alternate in the order of their ends.
async fn history() -> World {
    let mut world = World::new();
    for day in [0, 100] {
        world.move_to_day(day);
        for n in 0..300 {
            let report = run(n % 7 + 1, State::Succeeded).ended_at(noon().plus_seconds(n * 2 + day / 100));
            world.report(if n % 10 == 0 { report } else { report.usage(costing(0.01)) }).await;
        }
    }
    world
}

#[tokio::test]
async fn spend_is_the_same_before_and_after_a_sweep() {
    let mut world = history().await;
    let before = world.every_answer().await;
    // Nine runs in ten cost a cent each.
    assert_eq!((before[0].total.runs, before[0].total.cost.to_dollars()), (600, 5.4));
    for day in [181, 281] {
        world.move_to_day(day);
        assert_eq!(world.sweep().await, 300);
        assert_eq!(world.every_answer().await, before);
    }
}

#[tokio::test]
async fn a_sweep_in_the_middle_of_a_walk_neither_hides_nor_repeats_a_run() {
    // The walk's first page has 32 runs, so the sweep comes within a page, at its end, and just after that.
    for already_read in [1, 32, 33, 200, 599] {
        let mut world = history().await;
        let mut walk = world.runs.facts(world.project.id).map_ok(|run| run.facts);
        let mut seen: Vec<_> = walk.by_ref().take(already_read).try_collect().await.unwrap();
        world.move_to_day(181);
        assert_eq!(world.sweep().await, 300);
        seen.extend(walk.try_collect::<Vec<_>>().await.unwrap());
        let distinct: HashSet<_> = seen.iter().map(|facts| facts.id).collect();
        assert_eq!((seen.len(), distinct.len()), (600, 600), "after {already_read}");
    }
}
