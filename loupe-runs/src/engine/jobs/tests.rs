//! A year of a job's life on a virtual clock, against a plain oracle that knows only what a zone's clocks show.

use fastrand::Rng;

use super::*;
use crate::value::{AccountId, ProjectId, TimeZone};

/// Whether a line fires at a minute of the clocks.
type Fires = fn(&Clock) -> bool;

const LINES: [(&str, Fires); 5] = [
    ("30 2 * * *", |it| it.hour == 2 && it.minute == 30),
    ("@daily", |it| it.hour == 0 && it.minute == 0),
    ("*/15 1-3 * * SUN", |it| it.minute % 15 == 0 && (1..=3).contains(&it.hour) && it.weekday == 0),
    ("0 3 1,15 * MON-FRI", |it| {
        it.hour == 3 && it.minute == 0 && (it.day == 1 || it.day == 15 || (1..=5).contains(&it.weekday))
    }),
    ("45 */2 * * 6-7", |it| it.minute == 45 && it.hour % 2 == 0 && (it.weekday == 6 || it.weekday == 0)),
];

/// Their clocks change at 02:00, by half an hour, at midnight, at 02:45, and never.
const ZONES: [&str; 5] = ["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Chatham", "UTC"];

const START: i64 = 1_767_225_600;
const END: i64 = START + 365 * 86_400;
/// Each of the lines' times and each of the zones' changes is on a quarter hour.
const STEP: i64 = 900;

struct Clock {
    minute: i8,
    hour: i8,
    day: i8,
    weekday: i8,
}

/// It watches the clocks, and fires for each time that they have reached or passed for the first time.
fn due_times(fires: Fires, zone: &TimeZone) -> Vec<i64> {
    let shown = |at: i64| at + i64::from(zone.utc_offset(Timestamp::from_unix_seconds(at)));
    let mut due = Vec::new();
    let mut furthest = shown(START);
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

/// The arrival and the start of each run, in the order of their arrivals.
fn runs_for(due: &[i64], late: i64, random: &mut Rng) -> Vec<(i64, i64)> {
    let mut runs = Vec::new();
    for &at in due {
        let offsets = [-61, -60, 0, 1, 1, 1, late, late + 1, random.i64(0..3 * 3600)];
        for _ in 0..[0, 0, 1, 1, 1, 1, 1, 2][random.usize(..8)] {
            let start = at + offsets[random.usize(..offsets.len())];
            let spooled_for = if random.u8(..6) == 0 { random.i64(0..3 * 86_400) } else { 0 };
            runs.push((start + spooled_for, start));
        }
    }
    runs.sort_unstable();
    runs
}

#[test]
fn over_a_year_a_job_is_missed_just_while_a_due_time_has_no_run_in_time_or_later() {
    let project = Project::new(ProjectId::random(), AccountId::random(), "Jobs");
    let time = Timestamp::from_unix_seconds;
    let mut random = Rng::with_seed(0);
    for ((line, fires), zone) in LINES.into_iter().flat_map(|line| ZONES.map(|zone| (line, zone))) {
        let late = [0, 600, 1800, 7200][random.usize(..4)];
        let mut schedule = Schedule::new(line.parse().unwrap()).late_by(late as u64).unwrap();
        schedule.time_zone = zone.parse().unwrap();
        let due = due_times(fires, &schedule.time_zone);
        let mut runs = runs_for(&due, late, &mut random).into_iter().peekable();
        let mut job = ExpectedJob::new(&project, "nightly".parse().unwrap(), schedule, None, time(START));

        let (mut latest_start, mut was_missed, mut misses) = (i64::MIN, false, 0);
        let mut now = START;
        while now < END {
            now = (now + random.i64(1..3 * 3600)).min(runs.peek().map_or(END, |run| run.0));
            let event = match runs.next_if(|run| run.0 == now) {
                Some((_, start)) => {
                    latest_start = latest_start.max(start);
                    let recovered = job.take_start(time(start), time(now));
                    recovered.or_else(|| job.check(Timestamp::MIN, time(now)))
                }
                None => job.check(Timestamp::MIN, time(now)),
            };

            let unmet = due[due.partition_point(|&at| at - 60 <= latest_start)];
            let is_missed = unmet + late < now;
            let context = format!("{line} in {zone}, at {}", time(now));
            assert_eq!((job.due_at, job.missed_at.is_some()), (time(unmet), is_missed), "{context}");
            let expected = match (was_missed, is_missed) {
                (false, true) => Some("job.missed"),
                (true, false) => Some("job.recovered"),
                _ => None,
            };
            assert_eq!(event.map(|event| event.event_type().as_str()), expected, "{context}");
            misses += usize::from(expected == Some("job.missed"));
            was_missed = is_missed;
        }
        assert!(misses > 10, "{line} in {zone} has tried only {misses} misses");
    }
}

#[test]
fn a_run_is_dear_above_three_times_the_median_and_a_dollar_more() {
    let cents = |cents: u64| MicroUsd::new(cents * 10_000);
    let usual = |cost, earlier: &[u64]| usual_cost_if_dear(cents(cost), earlier.iter().copied().map(cents).collect());
    assert_eq!([usual(301, &[900, 100, 1]), usual(300, &[900, 100, 1])], [Some(cents(100)), None]);
    assert_eq!([usual(115, &[10, 10, 20, 20]), usual(114, &[10, 10, 20, 20])], [Some(cents(15)), None]);
    assert_eq!(usual(900, &[1, 1]), None);
}
