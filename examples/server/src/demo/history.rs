//! Four weeks of cards that were all finished in the end.

use anyhow::Result;
use loupe_runs::{
    record::{Assignment, UsageSource},
    report::PinRequest,
    value::{State, Timestamp, VariantName},
};

use super::{
    cast::{BUILD_BOX, LAPTOP, LARGE, LOCAL, MEDIUM, Model, SMALL, STUDIO, weighted},
    job::{CHECKS, Job},
    script::{DAY, HOUR, MINUTE, Script, Step},
};

/// How many cards were started on each day of the week, from Thursday, as Unix time counts.
const CARDS_A_DAY: [usize; 7] = [4, 3, 1, 0, 3, 4, 3];
const DAYS: i64 = 28;

struct Experiment {
    name: &'static str,
    variants: [(&'static str, &'static Model); 2],
    /// None stands for the default ones.
    metrics: &'static [&'static str],
}

/// One variant costs less than half as much, and there are cards enough to show it.
static IMPLEMENTER: Experiment =
    Experiment { name: "implement-model", variants: [("large", &LARGE), ("medium", &MEDIUM)], metrics: &[] };
/// The variants do not differ, and the experiment is young.
static REVIEWER: Experiment = Experiment {
    name: "review-prompt",
    variants: [("terse", &MEDIUM), ("thorough", &MEDIUM)],
    metrics: &["cost", "duration", "merge-rate"],
};
const REVIEWED_CARDS: usize = 9;

pub(super) fn write(script: &mut Script) -> Result<()> {
    // Counted from the end of the last full working day, so that the last card is finished by now.
    let today = (script.now.unix_seconds() - 2 * HOUR).div_euclid(DAY);
    let mut starts = Vec::new();
    for day in today - DAYS..today {
        let cards = CARDS_A_DAY[usize::try_from(day.rem_euclid(7))?];
        starts
            .extend((0..cards).map(|_| Timestamp::from_unix_seconds(day * DAY + script.rng.i64(8 * HOUR..17 * HOUR))));
    }
    starts.sort();
    let first_reviewed = starts.len() - REVIEWED_CARDS;
    starts.into_iter().enumerate().try_for_each(|(place, at)| card(script, at, place, place >= first_reviewed))
}

fn card(script: &mut Script, mut at: Timestamp, place: usize, reviewed: bool) -> Result<()> {
    let card = script.new_card()?;
    let machine = weighted(&mut script.rng, [(6, &STUDIO), (3, &BUILD_BOX), (1, &LAPTOP)]);
    let mut implement = Job::new(machine, &card, "implement", &mut script.rng);
    match place % 12 {
        5 => implement.model = &LOCAL,
        _ => enrol(script, &mut implement, &IMPLEMENTER, at)?,
    }
    implement.counted = match place % 25 {
        4 | 13 | 22 => Some(UsageSource::Estimated),
        _ if place % 36 == 5 => None,
        _ => Some(UsageSource::Reported),
    };
    at = until_finished(script, implement, at)?;

    if script.rng.u8(..10) < 4 {
        let red = script.rng.bool();
        let mut checks = Job::new(&BUILD_BOX, &card, CHECKS, &mut script.rng);
        at = script.run(&mut checks, at.plus_seconds(MINUTE), 3, if red { State::Failed } else { State::Succeeded })?;
        if red {
            let mut fix = Job::new(machine, &card, "fix", &mut script.rng);
            fix.model = weighted(&mut script.rng, [(2, &MEDIUM), (1, &SMALL)]);
            let minutes = script.rng.i64(3..12);
            at = script.run(&mut fix, at.plus_seconds(20), minutes, State::Succeeded)?;
        }
    }
    if reviewed {
        let mut review = Job::new(&STUDIO, &card, "review", &mut script.rng);
        enrol(script, &mut review, &REVIEWER, at)?;
        let minutes = script.rng.i64(3..10);
        script.run(&mut review, at.plus_seconds(5 * MINUTE), minutes, State::Succeeded)?;
    }
    Ok(())
}

/// Runs the job, and resumes it up to three times.
fn until_finished(script: &mut Script, mut job: Job, mut at: Timestamp) -> Result<Timestamp> {
    use State::*;
    for _ in 0..3 {
        let odds = [(60, Succeeded), (10, WaitingOnForge), (15, Unfinished), (7, Failed), (4, NoResult), (4, Blocked)];
        let (outcome, minutes) = (weighted(&mut script.rng, odds), script.rng.i64(7..30));
        at = script.run(&mut job, at, minutes, outcome)?;
        if matches!(outcome, Succeeded | WaitingOnForge) {
            return Ok(at);
        }
        at = at.plus_seconds(if outcome == Blocked { 50 * MINUTE } else { 30 });
        job = job.again(&mut script.rng);
    }
    script.run(&mut job, at, 8, Succeeded)
}

/// Cards take turns, which keeps the variants the same size.
fn enrol(script: &mut Script, job: &mut Job, experiment: &Experiment, at: Timestamp) -> Result<()> {
    let Experiment { name, variants, metrics } = experiment;
    let (variant, model) = variants[job.card.card_number().map_or(0, |number| usize::from(number.get() % 2 == 1))];
    let offered = variants.iter().map(|(name, _)| name.parse()).collect::<Result<Vec<VariantName>, _>>()?;
    let metrics = metrics.iter().map(|key| key.parse()).collect::<Result<_, _>>()?;
    let request = PinRequest::new(variant.parse()?, offered)?.with_weights(&[1, 1]).with_metrics(metrics);
    script.add(at, Step::Pin(name.parse()?, job.card.id(), request));

    let mut assignment = Assignment::new(name.parse()?, variant.parse()?);
    assignment.requested_model = Some(model.name.parse()?);
    (job.model, job.experiment) = (model, Some(assignment));
    Ok(())
}
