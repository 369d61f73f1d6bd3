//! Points in time. This is the only file that knows chrono, which is unmaintained and must stay replaceable.

use std::{
    fmt,
    str::FromStr,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use chrono::{DateTime, Datelike, FixedOffset, NaiveDateTime, SecondsFormat};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{InvalidValue, inline_schema};

/// A point in time, to the millisecond, in the years 1 to 9999 of UTC. Arithmetic saturates at those ends.
///
/// It is written as `2026-09-13T10:00:00+00:00`, with milliseconds where it has any, or where the format is `{:#}`.
/// Its serde form is that text in a human-readable format, and Unix milliseconds in a binary one.
///
/// ```
/// use loupe_runs::value::Timestamp;
///
/// let noon: Timestamp = "2026-09-13 14:00:00+0200".parse()?;
/// assert_eq!(noon.to_string(), "2026-09-13T12:00:00+00:00");
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

inline_schema!(Timestamp, { "type": "string", "format": "date-time" });

impl Timestamp {
    /// The first moment of the year 1.
    pub const MIN: Self = Self(-62_135_596_800_000);
    /// The last millisecond of the year 9999.
    pub const MAX: Self = Self(253_402_300_799_999);

    /// The moment this many milliseconds after 1970 began.
    pub fn from_unix_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// The moment this many seconds after 1970 began.
    pub fn from_unix_seconds(seconds: i64) -> Self {
        Self::from_unix_millis(seconds.saturating_mul(1000))
    }

    /// Milliseconds since 1970 began.
    pub const fn unix_millis(self) -> i64 {
        self.0
    }

    /// Whole seconds since 1970 began.
    pub const fn unix_seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// The moment `seconds` later, or earlier for a negative number.
    #[must_use]
    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self::from_unix_millis(self.0.saturating_add(seconds.saturating_mul(1000)))
    }

    /// The time that passed from `earlier` to this moment; zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.0 - earlier.0).try_into().unwrap_or(0))
    }

    /// The start of this moment's second.
    pub(crate) const fn whole_second(self) -> Self {
        Self(self.unix_seconds() * 1000)
    }

    /// The number of this moment's quarter hour, counted from 1970. In every time zone a day begins at the start of
    /// one.
    pub(crate) const fn quarter_hour(self) -> i64 {
        self.unix_seconds().div_euclid(15 * 60)
    }

    /// The day of the month in UTC, counted from 1.
    pub(crate) fn day_of_month(self) -> u32 {
        match DateTime::from_timestamp_millis(self.0) {
            Some(time) => time.day(),
            None => 1,
        }
    }

    /// The millisecond before, as the exclusive start of a scan that should include this moment.
    pub(crate) fn just_before(self) -> Option<Self> {
        if self > Self::MIN { Some(Self(self.0 - 1)) } else { None }
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let millis = |span: Duration| i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
        Self::from_unix_millis(match time.duration_since(UNIX_EPOCH) {
            Ok(after) => millis(after),
            Err(before) => -millis(before.duration()),
        })
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        let span = Duration::from_millis(time.0.unsigned_abs());
        let converted = if time.0 < 0 { UNIX_EPOCH.checked_sub(span) } else { UNIX_EPOCH.checked_add(span) };
        // Not every platform can name every year.
        converted.unwrap_or(UNIX_EPOCH)
    }
}

impl FromStr for Timestamp {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        // The strict form is the usual one, and is read several times as fast.
        let Ok(time) = DateTime::parse_from_rfc3339(text).or_else(|_| text.parse::<DateTime<FixedOffset>>()) else {
            let lacks_offset = text.replacen(' ', "T", 1).parse::<NaiveDateTime>().is_ok();
            return Err(InvalidValue::new(if lacks_offset {
                "must end in an offset from UTC, such as Z or +02:00"
            } else {
                "must be an RFC 3339 timestamp, such as 2026-09-13T10:00:00+00:00"
            }));
        };
        let time = Self(time.timestamp_millis());
        if !(Self::MIN..=Self::MAX).contains(&time) {
            return Err(InvalidValue::new("must lie in the years 1 to 9999 of UTC"));
        }
        Ok(time)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let precision = if f.alternate() || self.0 % 1000 != 0 { SecondsFormat::Millis } else { SecondsFormat::Secs };
        let time = DateTime::from_timestamp_millis(self.0).ok_or(fmt::Error)?;
        let writes_utc_as_z = false;
        f.write_str(&time.to_rfc3339_opts(precision, writes_utc_as_z))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_i64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_str(TextVisitor)
        } else {
            i64::deserialize(deserializer).map(Self::from_unix_millis)
        }
    }
}

/// Parses a timestamp without copying its text, since an import reads one for each line of a session.
struct TextVisitor;

impl de::Visitor<'_> for TextVisitor {
    type Value = Timestamp;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Timestamp, E> {
        text.parse().map_err(E::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_moment_is_the_same_moment() {
        for text in ["2026-09-13T10:00:00Z", "2026-09-13 12:00:00+0200", "2026-09-13t06:00:00.0009-04:00"] {
            assert_eq!(text.parse(), Ok(Timestamp::from_unix_seconds(1_789_293_600)), "{text}");
        }
    }

    #[test]
    fn a_missing_offset_is_named() {
        for text in ["2026-09-13T10:00:00", "2026-09-13 10:00:00.5"] {
            assert!(text.parse::<Timestamp>().unwrap_err().to_string().contains("offset"), "{text}");
        }
    }

    #[test]
    fn the_range_holds_in_utc_and_both_ends_read_back() {
        assert!("9999-12-31T23:59:59-01:00".parse::<Timestamp>().is_err());
        assert!("0001-01-01T00:00:00+01:00".parse::<Timestamp>().is_err());
        for end in [Timestamp::MIN, Timestamp::MAX] {
            assert_eq!(end.to_string().parse(), Ok(end));
            assert_eq!(Timestamp::from(SystemTime::from(end)), end);
        }
        assert_eq!(Timestamp::MAX.plus_seconds(i64::MAX), Timestamp::MAX);
    }

    #[test]
    fn a_moment_before_1970_is_cut_towards_the_past() {
        assert_eq!(Timestamp::from_unix_millis(-1).whole_second(), Timestamp::from_unix_seconds(-1));
    }
}
