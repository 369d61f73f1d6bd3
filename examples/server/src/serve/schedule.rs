//! Times the library's passes by the config's cron expressions.

use std::time::Duration;

use croner::Cron;
use jiff::tz::TimeZone;
use loupe_runs::{Passes, value::Timestamp};

use crate::config::Schedule;

/// Gives each pass that has a cron expression its times. The others keep the library's.
pub(super) fn apply(schedule: &Schedule, mut passes: Passes) -> Passes {
    if let Some(cron) = schedule.time_out.clone() {
        passes = passes.time_out_after(move |now| until_next(&cron, now));
    }
    if let Some(cron) = schedule.purge.clone() {
        passes = passes.purge_after(move |now| until_next(&cron, now));
    }
    passes
}

/// The time from `now` to the next occurrence of `cron` after this second.
fn until_next(cron: &Cron, now: Timestamp) -> Option<Duration> {
    let this_second = jiff::Timestamp::from_second(now.unix_seconds()).ok()?.to_zoned_datetime(TimeZone::UTC);
    let next = cron.find_next_occurrence(&this_second, false).ok()?;
    Some(Timestamp::from_unix_seconds(next.timestamp().as_second()).since(now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_that_has_just_run_is_due_a_whole_period_later() {
        let wait = until_next(&"20 * * * *".parse().unwrap(), "2026-09-13T12:20:00+02:00".parse().unwrap());
        assert_eq!(wait, Some(Duration::from_secs(3600)));
    }
}
