//! The last few hours: one card for each thing that can go wrong, and the runs that are open now.

use anyhow::Result;
use loupe_runs::{
    record::{Control, UsageSource, WorkerPool},
    report::InteractiveReport,
    value::{State::*, Timestamp},
};

use super::{
    cast::{BUILD_BOX, LAPTOP, LARGE, LOCAL, Machine, SPARE, STUDIO},
    job::{AGENTS, CHECKS, Job},
    script::{MINUTE, Script, Step},
};

pub(super) fn write(script: &mut Script) -> Result<()> {
    let stories = [never_ran, gave_up, ended_badly, stopped_and_held, bridge_died, ended_well, interactive, open_now];
    stories.into_iter().try_for_each(|story| story(script))
}

impl Script {
    fn minutes_ago(&self, minutes: i64) -> Timestamp {
        self.now.plus_seconds(-minutes * MINUTE)
    }

    fn new_job(&mut self, machine: &'static Machine, kind: &str) -> Result<Job> {
        let card = self.new_card()?;
        Ok(Job::new(machine, &card, kind, &mut self.rng))
    }
}

fn never_ran(script: &mut Script) -> Result<()> {
    for (state, minutes) in
        [(Replaced, 410), (Skipped, 390), (Dropped, 370), (WaitingForPerson, 350), (NotStarted, 300)]
    {
        let mut job = script.new_job(&STUDIO, "implement")?;
        script.report(&mut job, Queued, script.minutes_ago(minutes))?;
        script.report(&mut job, state, script.minutes_ago(minutes - 1))?;
    }
    Ok(())
}

fn gave_up(script: &mut Script) -> Result<()> {
    let (mut job, mut at) = (script.new_job(&STUDIO, "implement")?, script.minutes_ago(290));
    job.model = &LARGE;
    for (outcome, minutes) in [(Unfinished, 38), (Failed, 12), (Unfinished, 41), (GaveUp, 35)] {
        at = script.run(&mut job, at, minutes, outcome)?.plus_seconds(30);
        job = job.again(&mut script.rng);
    }
    Ok(())
}

fn ended_badly(script: &mut Script) -> Result<()> {
    for (machine, kind, outcome, minutes_ago, minutes, counted) in [
        (&LAPTOP, "fix", NoResult, 200, 9, Some(UsageSource::Estimated)),
        (&BUILD_BOX, "implement", Failed, 130, 14, None),
        (&STUDIO, "implement", Blocked, 75, 17, Some(UsageSource::Reported)),
        (&BUILD_BOX, CHECKS, Failed, 35, 3, None),
    ] {
        let mut job = script.new_job(machine, kind)?;
        job.counted = counted;
        script.run(&mut job, script.minutes_ago(minutes_ago), minutes, outcome)?;
    }
    Ok(())
}

fn stopped_and_held(script: &mut Script) -> Result<()> {
    let mut job = script.new_job(&STUDIO, "implement")?;
    let asked = script.start(&mut job, script.minutes_ago(150))?.plus_seconds(22 * MINUTE);
    script.observe(&job, asked)?;
    script.add(asked, Step::Control(job.key, Control::Stop));
    script.add(asked.plus_seconds(4), Step::Beat(STUDIO.id, STUDIO.heartbeat()?));
    script.report(&mut job, Stopping, asked.plus_seconds(4))?;
    script.report(&mut job, Stopped, asked.plus_seconds(9))?;
    script.add(asked.plus_seconds(40), Step::Hold(job.card.id()));
    Ok(())
}

/// It crashes and comes back without its first run, then goes quiet during its second. A resume waits for it.
fn bridge_died(script: &mut Script) -> Result<()> {
    let mut lost = script.new_job(&SPARE, "implement")?;
    script.start(&mut lost, script.minutes_ago(120))?;
    script.observe(&lost, script.minutes_ago(104))?;
    script.add(script.minutes_ago(102), Step::Restart(SPARE.id));

    let mut timed_out = script.new_job(&SPARE, "fix")?;
    script.start(&mut timed_out, script.minutes_ago(60))?;
    script.observe(&timed_out, script.minutes_ago(47))?;
    let mut last_beat = SPARE.heartbeat()?;
    let mut pool = WorkerPool::new(AGENTS.parse()?, SPARE.slots);
    pool.in_use = 1;
    last_beat.pools = Some(vec![pool]);
    script.add(script.minutes_ago(47), Step::Beat(SPARE.id, last_beat));
    script.add(script.minutes_ago(43), Step::TimeOutPass);
    script.add(script.minutes_ago(1), Step::Control(timed_out.key, Control::Resume));
    Ok(())
}

fn ended_well(script: &mut Script) -> Result<()> {
    let mut hasty = script.new_job(&BUILD_BOX, "refactor")?;
    (hasty.model, hasty.thinking_ms) = (&LOCAL, 2_000);
    script.run(&mut hasty, script.minutes_ago(170), 85, Succeeded)?;
    for (minutes_ago, outcome) in [(95, Succeeded), (55, WaitingOnForge), (42, Succeeded)] {
        let mut job = script.new_job(&STUDIO, "implement")?;
        job.model = &LARGE;
        script.run(&mut job, script.minutes_ago(minutes_ago), 27, outcome)?;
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
        let (mut job, queued) = (script.new_job(machine, kind)?, script.minutes_ago(minutes_ago));
        script.report(&mut job, Queued, queued)?;
        script.report(&mut job, Preparing, queued.plus_seconds(3))?;
        script.report(&mut job, Running, queued.plus_seconds(25))?;
        script.observe(&job, script.now)?;
    }
    script.add(script.minutes_ago(30), Step::Pause(LAPTOP.id));
    let mut waiting = script.new_job(&LAPTOP, "implement")?;
    script.report(&mut waiting, Queued, script.minutes_ago(12))
}
