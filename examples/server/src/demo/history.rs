//! Four weeks of cards that were all finished in the end.

use anyhow::Result;
use loupe_runs::{
    record::{Assignment, UsageSource},
    report::PinRequest,
    value::{State, Subject, Timestamp, VariantName},
};

use super::{
    DAY, HOUR, MINUTE,
    machines::{BUILD_BOX, LAPTOP, Machine, STUDIO},
    models::{LARGE, LOCAL, MEDIUM, Model, SMALL},
    random::{chance, weighted},
    run::{CHECKS, DemoRun},
    script::{Script, Step},
};

/// How many cards were started on each day of the week. The week begins on a Thursday, as Unix time does.
const CARDS_A_DAY: [usize; 7] = [4, 3, 1, 0, 3, 4, 3];
const DAYS: i64 = 28;
/// How many of the latest cards get a review.
const REVIEWED_CARDS: usize = 9;

struct Experiment {
    name: &'static str,
    variants: [Variant; 2],
    /// An empty list stands for the default metrics.
    metrics: &'static [&'static str],
}

struct Variant {
    name: &'static str,
    model: &'static Model,
}

/// An experiment in which one variant costs less than half as much, with cards enough to show it.
static IMPLEMENTER: Experiment = Experiment {
    name: "implement-model",
    variants: [Variant { name: "large", model: &LARGE }, Variant { name: "medium", model: &MEDIUM }],
    metrics: &[],
};
/// A young experiment, whose variants do not differ.
static REVIEWER: Experiment = Experiment {
    name: "review-prompt",
    variants: [Variant { name: "terse", model: &MEDIUM }, Variant { name: "thorough", model: &MEDIUM }],
    metrics: &["cost", "duration", "merge-rate"],
};

pub(super) fn write(script: &mut Script) -> Result<()> {
    let starts = start_times(script)?;
    let first_reviewed = starts.len() - REVIEWED_CARDS;
    for (index, start) in starts.into_iter().enumerate() {
        let card = script.new_card()?;
        let machine = weighted(&mut script.rng, [(6, &STUDIO), (3, &BUILD_BOX), (1, &LAPTOP)]);

        let mut at = implement(script, &card, machine, index, start)?;
        if chance(&mut script.rng, 4, 10) {
            at = check_and_fix(script, &card, machine, at)?;
        }
        if index >= first_reviewed {
            review(script, &card, at)?;
        }
    }
    Ok(())
}

/// When the work on each card begins, in order.
fn start_times(script: &mut Script) -> Result<Vec<Timestamp>> {
    // The days are counted from the end of the last full working day, so that the last card is finished by now.
    let today = (script.now.unix_seconds() - 2 * HOUR).div_euclid(DAY);
    let mut starts = Vec::new();
    for day in today - DAYS..today {
        for _ in 0..CARDS_A_DAY[usize::try_from(day.rem_euclid(7))?] {
            starts.push(Timestamp::from_unix_seconds(day * DAY + script.rng.i64(8 * HOUR..17 * HOUR)));
        }
    }
    starts.sort();
    Ok(starts)
}

/// Implements a card, and returns when that ends. By its `index`, a card now and then has no price, or its usage is
/// estimated or unknown.
fn implement(
    script: &mut Script,
    card: &Subject,
    machine: &'static Machine,
    index: usize,
    at: Timestamp,
) -> Result<Timestamp> {
    let mut run = DemoRun::new(machine, card, "implement", &mut script.rng);
    if index % 12 == 5 {
        run.model = &LOCAL;
    } else {
        enrol(script, &mut run, &IMPLEMENTER, at)?;
    }
    if matches!(index % 25, 4 | 13 | 22) {
        run.usage_source = Some(UsageSource::Estimated);
    } else if index % 36 == 5 {
        run.usage_source = None;
    }
    resume_until_finished(script, run, at)
}

/// Runs a card's checks, and a fix if they fail. Returns when that ends.
fn check_and_fix(script: &mut Script, card: &Subject, machine: &'static Machine, at: Timestamp) -> Result<Timestamp> {
    let outcome = if script.rng.bool() { State::Failed } else { State::Succeeded };
    let mut checks = DemoRun::new(&BUILD_BOX, card, CHECKS, &mut script.rng);
    let checked_at = script.complete(&mut checks, at.plus_seconds(MINUTE), 3, outcome)?;
    if outcome == State::Succeeded {
        return Ok(checked_at);
    }

    let mut fix = DemoRun::new(machine, card, "fix", &mut script.rng);
    fix.model = weighted(&mut script.rng, [(2, &MEDIUM), (1, &SMALL)]);
    let minutes = script.rng.i64(3..12);
    script.complete(&mut fix, checked_at.plus_seconds(20), minutes, State::Succeeded)
}

fn review(script: &mut Script, card: &Subject, at: Timestamp) -> Result<()> {
    let mut run = DemoRun::new(&STUDIO, card, "review", &mut script.rng);
    enrol(script, &mut run, &REVIEWER, at)?;
    let minutes = script.rng.i64(3..10);
    script.complete(&mut run, at.plus_seconds(5 * MINUTE), minutes, State::Succeeded)?;
    Ok(())
}

/// Plays `run`, and resumes it up to three times. Returns when the last one ends.
fn resume_until_finished(script: &mut Script, mut run: DemoRun, mut at: Timestamp) -> Result<Timestamp> {
    use State::*;
    for _ in 0..3 {
        let odds = [(60, Succeeded), (10, WaitingOnForge), (15, Unfinished), (7, Failed), (4, NoResult), (4, Blocked)];
        let outcome = weighted(&mut script.rng, odds);
        let minutes = script.rng.i64(7..30);
        at = script.complete(&mut run, at, minutes, outcome)?;
        if matches!(outcome, Succeeded | WaitingOnForge) {
            return Ok(at);
        }
        at = at.plus_seconds(if outcome == Blocked { 50 * MINUTE } else { 30 });
        run = run.continuation(&mut script.rng);
    }
    script.complete(&mut run, at, 8, Succeeded)
}

/// Pins the run's card to a variant. Cards take turns, which keeps the variants the same size.
fn enrol(script: &mut Script, run: &mut DemoRun, experiment: &Experiment, at: Timestamp) -> Result<()> {
    let Experiment { name, variants, metrics } = experiment;
    let [for_even_cards, for_odd_cards] = variants;
    let Variant { name: variant, model } =
        if run.card_number().is_multiple_of(2) { for_even_cards } else { for_odd_cards };

    let offered = variants.iter().map(|variant| variant.name.parse()).collect::<Result<Vec<VariantName>, _>>()?;
    let metrics = metrics.iter().map(|key| key.parse()).collect::<Result<_, _>>()?;
    let request = PinRequest::new(variant.parse()?, offered)?.with_weights(&[1, 1]).with_metrics(metrics);
    script.add(at, Step::Pin(name.parse()?, run.card.id(), request));

    let mut assignment = Assignment::new(name.parse()?, variant.parse()?);
    assignment.requested_model = Some(model.name.parse()?);
    run.model = model;
    run.experiment = Some(assignment);
    Ok(())
}
