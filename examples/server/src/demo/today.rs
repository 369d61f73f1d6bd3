//! The last few hours: one card for each thing that can go wrong, and the runs that are open now.

use anyhow::Result;
use loupe_runs::{
    record::{Control, UsageSource, WorkerPool},
    report::InteractiveReport,
    value::State::*,
};

use super::{
    MINUTE,
    machines::{BUILD_BOX, LAPTOP, SPARE, STUDIO},
    models::{LARGE, LOCAL},
    run::{AGENTS, CHECKS},
    script::{Script, Step},
};

pub(super) fn write(script: &mut Script) -> Result<()> {
    never_ran(script)?;
    gave_up(script)?;
    ended_badly(script)?;
    stopped_and_held(script)?;
    bridge_died(script)?;
    ended_well(script)?;
    interactive(script)?;
    open_now(script)
}

fn never_ran(script: &mut Script) -> Result<()> {
    for (state, minutes_ago) in
        [(Replaced, 410), (Skipped, 390), (Dropped, 370), (WaitingForPerson, 350), (NotStarted, 300)]
    {
        let mut run = script.new_run(&STUDIO, "implement")?;
        script.report(&mut run, Queued, script.minutes_ago(minutes_ago))?;
        script.report(&mut run, state, script.minutes_ago(minutes_ago - 1))?;
    }
    Ok(())
}

fn gave_up(script: &mut Script) -> Result<()> {
    let mut at = script.minutes_ago(290);
    let mut run = script.new_run(&STUDIO, "implement")?;
    run.model = &LARGE;
    for (outcome, minutes) in [(Unfinished, 38), (Failed, 12), (Unfinished, 41), (GaveUp, 35)] {
        at = script.complete(&mut run, at, minutes, outcome)?.plus_seconds(30);
        run = run.continuation(&mut script.rng);
    }
    Ok(())
}

fn ended_badly(script: &mut Script) -> Result<()> {
    let mut silent = script.new_run(&LAPTOP, "fix")?;
    silent.usage_source = Some(UsageSource::Estimated);
    script.complete(&mut silent, script.minutes_ago(200), 9, NoResult)?;

    let mut failed = script.new_run(&BUILD_BOX, "implement")?;
    failed.usage_source = None;
    script.complete(&mut failed, script.minutes_ago(130), 14, Failed)?;

    let mut blocked = script.new_run(&STUDIO, "implement")?;
    script.complete(&mut blocked, script.minutes_ago(75), 17, Blocked)?;

    let mut checks = script.new_run(&BUILD_BOX, CHECKS)?;
    checks.usage_source = None;
    script.complete(&mut checks, script.minutes_ago(35), 3, Failed)?;
    Ok(())
}

fn stopped_and_held(script: &mut Script) -> Result<()> {
    let mut run = script.new_run(&STUDIO, "implement")?;
    let stop_requested_at = script.start(&mut run, script.minutes_ago(150))?.plus_seconds(22 * MINUTE);
    script.observe(&run, stop_requested_at)?;
    script.add(stop_requested_at, Step::Control(run.key, Control::Stop));
    script.add(stop_requested_at.plus_seconds(4), Step::Heartbeat(STUDIO.id, STUDIO.heartbeat()?));
    script.report(&mut run, Stopping, stop_requested_at.plus_seconds(4))?;
    script.report(&mut run, Stopped, stop_requested_at.plus_seconds(9))?;
    script.add(stop_requested_at.plus_seconds(40), Step::Hold(run.card.id()));
    Ok(())
}

/// A bridge crashes and comes back without its first run, then goes quiet during its second. A resume waits for it.
fn bridge_died(script: &mut Script) -> Result<()> {
    let mut lost = script.new_run(&SPARE, "implement")?;
    script.start(&mut lost, script.minutes_ago(120))?;
    script.observe(&lost, script.minutes_ago(104))?;
    script.add(script.minutes_ago(102), Step::Restart(SPARE.id));

    let mut timed_out = script.new_run(&SPARE, "fix")?;
    script.start(&mut timed_out, script.minutes_ago(60))?;
    script.observe(&timed_out, script.minutes_ago(47))?;
    let mut last_beat = SPARE.heartbeat()?;
    let mut pool = WorkerPool::new(AGENTS.parse()?, SPARE.slots);
    pool.in_use = 1;
    last_beat.pools = Some(vec![pool]);
    script.add(script.minutes_ago(47), Step::Heartbeat(SPARE.id, last_beat));
    script.add(script.minutes_ago(43), Step::TimeOutPass);
    script.add(script.minutes_ago(1), Step::Control(timed_out.key, Control::Resume));
    Ok(())
}

fn ended_well(script: &mut Script) -> Result<()> {
    let mut hasty = script.new_run(&BUILD_BOX, "refactor")?;
    hasty.model = &LOCAL;
    hasty.thinking_ms = 2_000;
    script.complete(&mut hasty, script.minutes_ago(170), 85, Succeeded)?;
    for (minutes_ago, outcome) in [(95, Succeeded), (55, WaitingOnForge), (42, Succeeded)] {
        let mut run = script.new_run(&STUDIO, "implement")?;
        run.model = &LARGE;
        script.complete(&mut run, script.minutes_ago(minutes_ago), 27, outcome)?;
    }
    Ok(())
}

fn interactive(script: &mut Script) -> Result<()> {
    for (purpose, opened, closed) in [("Plan the checkout", 240, Some(195)), ("Pair on the search design", 25, None)] {
        let card = script.new_card()?;
        let mut launch = InteractiveReport::about(card.clone(), purpose.parse()?);
        launch.bridge = Some(STUDIO.id);
        launch.rule = Some("demo.interactive".parse()?);
        launch.harness.name = Some(STUDIO.harness.parse()?);
        launch.harness.model = Some(LARGE.name.parse()?);
        script.add(script.minutes_ago(opened), Step::OpenInteractive(launch));
        if let Some(closed) = closed {
            script.add(script.minutes_ago(closed), Step::CloseInteractive(card.id()));
        }
    }
    Ok(())
}

fn open_now(script: &mut Script) -> Result<()> {
    for (machine, kind, minutes_ago) in [(&STUDIO, "implement", 17), (&BUILD_BOX, "fix", 9), (&STUDIO, "review", 4)] {
        let mut run = script.new_run(machine, kind)?;
        let queued = script.minutes_ago(minutes_ago);
        script.report(&mut run, Queued, queued)?;
        script.report(&mut run, Preparing, queued.plus_seconds(3))?;
        script.report(&mut run, Running, queued.plus_seconds(25))?;
        script.observe(&run, script.now)?;
    }
    script.add(script.minutes_ago(30), Step::Pause(LAPTOP.id));
    let mut waiting = script.new_run(&LAPTOP, "implement")?;
    script.report(&mut waiting, Queued, script.minutes_ago(12))
}
