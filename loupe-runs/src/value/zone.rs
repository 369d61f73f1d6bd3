//! Time zones.

use std::{fmt, str::FromStr, sync::LazyLock};

use jiff::{
    civil::DateTime,
    tz::{AmbiguousOffset, TimeZoneDatabase},
};
use serde::{Deserialize, Serialize};

use super::{InvalidValue, Timestamp, inline_schema};

static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

/// A zone of the IANA database, by its name in any letter case. The default is UTC.
///
/// The database is compiled in, so replicas agree on when a day begins whatever their machines hold.
///
/// ```
/// use loupe_runs::value::TimeZone;
///
/// let berlin: TimeZone = "europe/berlin".parse()?;
/// assert_eq!(berlin.name(), "Europe/Berlin");
/// assert_eq!(berlin.utc_offset("2026-07-01T00:00:00Z".parse()?), 2 * 3600);
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TimeZone(jiff::tz::TimeZone);

inline_schema!(TimeZone, { "type": "string", "examples": ["Europe/Berlin"] });

impl TimeZone {
    /// The zone's name, such as `Europe/Berlin`.
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// How many seconds the zone's clocks are ahead of UTC at a moment.
    pub fn utc_offset(&self, at: Timestamp) -> i32 {
        self.0.to_offset(to_jiff(at)).seconds()
    }

    /// What the zone's clocks show at a moment, in the form of a `strftime` pattern such as `%-d %b %H:%M`.
    pub fn format(&self, at: Timestamp, pattern: &str) -> String {
        self.clock_at(at).strftime(pattern).to_string()
    }

    /// What the zone's clocks show at a moment, to the second.
    pub(super) fn clock_at(&self, at: Timestamp) -> DateTime {
        self.0.to_datetime(to_jiff(at))
    }

    /// The first moment at which the zone's clocks show `local_time`. If they skip that time, it is the first moment
    /// after the gap.
    pub(super) fn first_moment_of(&self, local_time: DateTime) -> Timestamp {
        let moments = self.0.to_ambiguous_timestamp(local_time);
        let is_skipped = matches!(moments.offset(), AmbiguousOffset::Gap { .. });
        let Ok(mut moment) = moments.earlier() else { return Timestamp::MAX };
        // For a skipped time, `earlier` is a moment before the gap, so the next change of the clocks ends that.
        if is_skipped && let Some(change) = self.0.following(moment).next() {
            moment = change.timestamp();
        }
        Timestamp::from_unix_seconds(moment.as_second())
    }

    /// The number of the local day that a moment is in, counted from 1970.
    pub(crate) fn day_of(&self, at: Timestamp) -> i64 {
        at.plus_seconds(self.utc_offset(at).into()).unix_seconds().div_euclid(86_400)
    }

    /// The first moment of a local day, given the day's number. A change of the clocks can make that later than
    /// midnight.
    pub(crate) fn start_of_day(&self, day: i64) -> Timestamp {
        let utc_midnight = Timestamp::from_unix_seconds(day.saturating_mul(86_400));
        self.start_of_same_date(utc_midnight).unwrap_or(utc_midnight)
    }

    /// The first moment in this zone of the date that `at` has in UTC. It is `None` at the ends of jiff's range.
    fn start_of_same_date(&self, at: Timestamp) -> Option<Timestamp> {
        let at = jiff::Timestamp::from_second(at.unix_seconds()).ok()?;
        let date = jiff::tz::Offset::UTC.to_datetime(at).date();
        let start = date.to_zoned_datetime(self.0.clone()).ok()?;
        Some(Timestamp::from_unix_seconds(start.timestamp().as_second()))
    }
}

impl Default for TimeZone {
    fn default() -> Self {
        Self(jiff::tz::TimeZone::UTC)
    }
}

impl FromStr for TimeZone {
    type Err = InvalidValue;

    fn from_str(name: &str) -> Result<Self, InvalidValue> {
        match ZONES.get(name.trim()) {
            Ok(zone) if !zone.is_unknown() => Ok(Self(zone)),
            _ => Err(InvalidValue::new("must be the IANA name of a time zone, such as Europe/Berlin")),
        }
    }
}

impl TryFrom<String> for TimeZone {
    type Error = InvalidValue;

    fn try_from(name: String) -> Result<Self, InvalidValue> {
        name.parse()
    }
}

impl From<TimeZone> for String {
    fn from(zone: TimeZone) -> Self {
        zone.name().to_owned()
    }
}

impl PartialEq for TimeZone {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for TimeZone {}

impl fmt::Display for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl std::hash::Hash for TimeZone {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

/// The second of `at` in jiff's type, or jiff's last moment if it is beyond that.
fn to_jiff(at: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_second(at.unix_seconds()).unwrap_or(jiff::Timestamp::MAX)
}
