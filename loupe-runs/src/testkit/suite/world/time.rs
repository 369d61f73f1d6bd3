//! The times of the cases, which count in seconds from one moment.

use crate::value::Timestamp;

pub(crate) const HOUR: i64 = 3600;
pub(crate) const DAY: i64 = 86_400;

/// The seconds of silence after which a run times out by default: three intervals of heartbeats, and one second.
pub(crate) const PAST_TIME_OUT: i64 = 181;

/// An age in seconds at which the sweep takes a run by default: a day more than the retention.
pub(crate) const PAST_RETENTION: i64 = 181 * DAY;

/// So many seconds after 10:00 UTC on 13 September 2026, when every case begins.
pub(crate) fn at(seconds: i64) -> Timestamp {
    Timestamp::from_unix_seconds(1_789_293_600 + seconds)
}

/// The seconds from the beginning of the case to `time`. It is the inverse of [`at`].
pub(crate) fn second_of(time: Timestamp) -> i64 {
    time.unix_seconds() - at(0).unix_seconds()
}
