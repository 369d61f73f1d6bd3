//! Time zones, with the calendar in which plain dates are read.

use std::str::FromStr;

use jiff::civil::Date;
use loupe_runs::value::{TimeZone, Timestamp};

/// A zone of the IANA database. The default is UTC.
#[derive(Debug, Clone, Default)]
pub(crate) struct Zone(pub(crate) TimeZone);

impl Zone {
    #[cfg(feature = "pages")]
    pub(crate) fn name(&self) -> &str {
        self.0.name()
    }

    /// The local day of a moment.
    #[cfg(feature = "pages")]
    pub(crate) fn day_of(&self, at: Timestamp) -> Date {
        let local = at.plus_seconds(self.0.utc_offset(at).into());
        jiff::tz::Offset::UTC.to_datetime(instant(local)).date()
    }

    pub(crate) fn start_of(&self, day: Date) -> Timestamp {
        let beyond = if day.year() < 0 { Timestamp::MIN } else { Timestamp::MAX };
        day.in_tz(self.0.name()).map_or(beyond, |start| Timestamp::from_unix_seconds(start.timestamp().as_second()))
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        name.parse().map(Self).map_err(|rule| format!("is {name:?}, but {rule}"))
    }
}

/// jiff's range ends a day before ours.
#[cfg(feature = "pages")]
pub(crate) fn instant(at: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_second(at.unix_seconds()).unwrap_or(jiff::Timestamp::MAX)
}
