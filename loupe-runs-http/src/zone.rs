//! Time zones, in which spend is counted by day.

use std::str::FromStr;

use jiff::tz::TimeZone;
use loupe_runs::value::Timestamp;

/// A zone of the machine's IANA database. The default is UTC.
#[derive(Debug, Clone)]
pub(crate) struct Zone(pub(crate) TimeZone);

impl Zone {
    /// In seconds east of UTC.
    pub(crate) fn offset_at(&self, at: Timestamp) -> i32 {
        self.0.to_offset(instant(at)).seconds()
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for Zone {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or("must be the IANA name of a time zone, such as Europe/Berlin")
    }
}

/// jiff's range ends a day before ours.
pub(crate) fn instant(at: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_second(at.unix_seconds()).unwrap_or(jiff::Timestamp::MAX)
}
