//! A year of a job's life on a virtual clock, against a plain oracle that knows only what a zone's clocks show. The
//! other tests take one rule each, at its edges.

use fastrand::Rng;

use super::*;
use crate::{
    engine::fixtures::{at, project, run_through, usage},
    record::{TokenCounts, UsageSource},
    value::{RunKind, TimeZone},
};

/// Whether a cron line fires at the minute that a clock shows.
type Fires = fn(&Clock) -> bool;

/// Cron lines, each with a plain statement of when it fires.
const LINES: [(&str, Fires); 5] = [
    ("30 2 * * *", |clock| clock.hour == 2 && clock.minute == 30),
    ("@daily", |clock| clock.hour == 0 && clock.minute == 0),
    ("*/15 1-3 * * SUN", |clock| clock.minute % 15 == 0 && (1..=3).contains(&clock.hour) && clock.weekday == 0),
    ("0 3 1,15 * MON-FRI", |clock| {
        clock.hour == 3 && clock.minute == 0 && (clock.day == 1 || clock.day == 15 || (1..=5).contains(&clock.weekday))
    }),
    ("45 */2 * * 6-7", |clock| clock.minute == 45 && clock.hour % 2 == 0 && (clock.weekday == 6 || clock.weekday == 0)),
];

/// Zones whose clocks change at 02:00, by half an hour, at midnight, at 02:45, and never.
const ZONES: [&str; 5] = ["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Chatham", "UTC"];

/// The first second of 2026 in UTC.
const START: i64 = 1_767_225_600;
const END: i64 = START + 365 * 86_400;
/// A quarter of an hour. Every time of the lines, and every change of the zones' clocks, is on one.
const STEP: i64 = 900;

/// A run that starts up to this many seconds before a due time still meets it.
const ALLOWED_HEAD_START: i64 = 60;

/// What a clock shows. The weekday is 0 on a Sunday.
struct Clock {
    minute: i8,
    hour: i8,
    day: i8,
    weekday: i8,
}

/// The oracle. It watches the zone's clocks, and fires for each time that they reach or pass for the first time.
fn due_times(fires: Fires, zone: &TimeZone) -> Vec<i64> {
    let shown = |at: i64| at + i64::from(zone.utc_offset(Timestamp::from_unix_seconds(at)));
    let mut due = Vec::new();
    let mut furthest = shown(START);
    // It goes on past the year, so that there is always a next due time.
    for at in (START..END + 30 * 86_400).step_by(STEP as usize) {
        let mut is_due = false;
        while furthest < shown(at) {
            furthest += STEP;
            let time = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(furthest).unwrap());
            let weekday = time.weekday().to_sunday_zero_offset();
            is_due |= fires(&Clock { minute: time.minute(), hour: time.hour(), day: time.day(), weekday });
        }
        if is_due {
            due.push(at);
        }
    }
    due
}

/// A run of the job, in Unix seconds.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct JobRun {
    arrives_at: i64,
    starts_at: i64,
}

/// Up to two runs around each due time, in the order of their arrivals. Some wait in a spool for days.
fn runs_for(due: &[i64], allowed_delay: i64, random: &mut Rng) -> Vec<JobRun> {
    let mut runs = Vec::new();
    for &due_at in due {
        // A start is on either side of each limit, on time, or anywhere in the next three hours.
        let earliest = -ALLOWED_HEAD_START;
        let offsets = [earliest - 1, earliest, 0, 1, 1, 1, allowed_delay, allowed_delay + 1, random.i64(0..3 * 3600)];
        let run_count = [0, 0, 1, 1, 1, 1, 1, 2][random.usize(..8)];
        for _ in 0..run_count {
            let starts_at = due_at + offsets[random.usize(..offsets.len())];
            let spooled_for = if random.u8(..6) == 0 { random.i64(0..3 * 86_400) } else { 0 };
            runs.push(JobRun { arrives_at: starts_at + spooled_for, starts_at });
        }
    }
    runs.sort_unstable();
    runs
}

#[test]
fn over_a_year_a_job_is_missed_just_while_a_due_time_has_no_run_in_time_or_later() {
    let mut random = Rng::with_seed(0);
    for (line, fires) in LINES {
        for zone in ZONES {
            simulate_a_year(line, fires, zone, &mut random);
        }
    }
}

/// Reports runs and checks the job at random times, and compares the job with the oracle after each step.
fn simulate_a_year(line: &str, fires: Fires, zone: &str, random: &mut Rng) {
    let time = Timestamp::from_unix_seconds;
    let allowed_delay = [0, 600, 1800, 7200][random.usize(..4)];
    let mut schedule = Schedule::new(line.parse().unwrap()).late_by(allowed_delay as u64).unwrap();
    schedule.time_zone = zone.parse().unwrap();
    let due = due_times(fires, &schedule.time_zone);
    let mut runs = runs_for(&due, allowed_delay, random).into_iter().peekable();
    let mut job = ExpectedJob::new(&project(), "nightly".parse().unwrap(), schedule, None, time(START));

    // The server has always been up, so no outage excuses a miss.
    let server_up_since = Timestamp::MIN;
    let mut latest_start = i64::MIN;
    let mut was_missed = false;
    let mut misses = 0;
    let mut now = START;
    while now < END {
        let next_arrival = match runs.peek() {
            Some(run) => run.arrives_at,
            None => END,
        };
        now = next_arrival.min(now + random.i64(1..3 * 3600));

        let mut event = None;
        if let Some(run) = runs.next_if(|run| run.arrives_at == now) {
            latest_start = latest_start.max(run.starts_at);
            event = job.record_start(time(run.starts_at), time(now));
        }
        if event.is_none() {
            event = job.check(server_up_since, time(now));
        }

        // The oracle's rule: the latest run meets every due time up to a minute after its start.
        let first_unmet = due[due.partition_point(|&at| at - ALLOWED_HEAD_START <= latest_start)];
        let is_missed = first_unmet + allowed_delay < now;
        let context = format!("{line} in {zone}, at {}", time(now));
        assert_eq!((job.due_at, job.missed_at.is_some()), (time(first_unmet), is_missed), "{context}");

        let expected = match (was_missed, is_missed) {
            (false, true) => Some("job.missed"),
            (true, false) => Some("job.recovered"),
            _ => None,
        };
        assert_eq!(event.map(|event| event.event_type().as_str()), expected, "{context}");
        if expected == Some("job.missed") {
            misses += 1;
        }
        was_missed = is_missed;
    }
    assert!(misses > 10, "{line} in {zone} has tried only {misses} misses");
}

#[test]
fn a_run_is_dear_above_three_times_the_median_and_a_dollar_more() {
    let cents = |cents: u64| MicroUsd::new(cents * 10_000);
    let usual = |cost, earlier: &[u64]| usual_cost_if_dear(cents(cost), earlier.iter().copied().map(cents).collect());
    // The median is 100 cents, and three times that is the higher bar.
    assert_eq!([usual(301, &[900, 100, 1]), usual(300, &[900, 100, 1])], [Some(cents(100)), None]);
    // The median is 15 cents, and a dollar more is the higher bar.
    assert_eq!([usual(115, &[10, 10, 20, 20]), usual(114, &[10, 10, 20, 20])], [Some(cents(15)), None]);
    // Two runs are too few for a usual cost.
    assert_eq!(usual(900, &[1, 1]), None);
}

const HOUR: i64 = 3600;

/// A job that was declared at second 0, is due at each full hour, and may start half an hour late.
fn hourly_job() -> ExpectedJob {
    ExpectedJob::new(&project(), "hourly".parse().unwrap(), Schedule::new("0 * * * *".parse().unwrap()), None, at(0))
}

/// The facts of a run of a job that has started at second 0.
fn run_of_a_job(state: State) -> Facts {
    let mut facts = Facts { state, ..run_through(&[State::Running]).facts };
    facts.labels.insert(Labels::JOB.parse().unwrap(), "hourly".parse().unwrap()).unwrap();
    facts
}

#[test]
fn a_due_time_is_missed_only_if_the_server_was_up_from_a_minute_before_it() {
    // The check comes one second after the deadline of the due time 02:00.
    let is_missed = |up_since| hourly_job().check(at(up_since), at(2 * HOUR + 1801)).is_some();
    assert_eq!([2 * HOUR - 60, 2 * HOUR - 59].map(is_missed), [true, false]);
}

#[test]
fn a_spooled_run_ends_a_miss_until_the_next_due_time_is_missed_too() {
    // The run of 01:00 started in time, and its report arrives at the deadline of 02:00, or a second after it.
    let recovers = |arrival| {
        let mut job = hourly_job();
        assert!(job.check(at(0), at(HOUR + 1801)).is_some());
        job.record_start(at(HOUR), at(arrival)).is_some()
    };
    assert_eq!([2 * HOUR + 1800, 2 * HOUR + 1801].map(recovers), [true, false]);
}

#[test]
fn without_the_report_of_a_start_only_an_outcome_of_a_process_shows_that_the_job_ran() {
    for (state, expected) in [
        (State::Succeeded, Some(at(9))),
        (State::Failed, Some(at(9))),
        (State::NotStarted, None),
        (State::Stopped, None),
    ] {
        let facts = Facts { started_at: None, ended_at: Some(at(9)), ..run_of_a_job(state) };
        assert_eq!(facts.job_start().map(|start| start.at), expected, "{state}");
    }
}

#[test]
fn only_a_finished_run_of_a_job_that_cost_a_dollar_or_ran_a_command_may_be_dear() {
    let costing = |micros| Facts {
        usage: Some(usage(UsageSource::Reported, TokenCounts::new(1, 1), Some(micros))),
        ..run_of_a_job(State::Succeeded)
    };
    assert!(costing(DOLLAR).may_be_dear());
    assert!(!costing(DOLLAR - 1).may_be_dear());
    assert!(!Facts { state: State::Running, ..costing(DOLLAR) }.may_be_dear());
    assert!(!Facts { labels: Labels::new(), ..costing(DOLLAR) }.may_be_dear());

    let command = Facts { kind: RunKind::Command, ..run_of_a_job(State::Succeeded) };
    assert!(command.may_be_dear());
    assert!(!Facts { started_at: None, ..command }.may_be_dear());
}
