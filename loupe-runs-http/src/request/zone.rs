//! Time zones, with the calendar in which plain dates are read.

use std::str::FromStr;

use jiff::civil::Date;
use loupe_runs::value::{TimeZone, Timestamp};

/// A zone of the IANA database. The default is UTC.
#[derive(Debug, Clone, Default)]
pub(crate) struct Zone {
    pub(crate) time_zone: TimeZone,
}

impl Zone {
    #[cfg(feature = "pages")]
    pub(crate) fn name(&self) -> &str {
        self.time_zone.name()
    }

    /// The local day of a moment.
    #[cfg(feature = "pages")]
    pub(crate) fn day_of(&self, at: Timestamp) -> Date {
        let local = at.plus_seconds(self.time_zone.utc_offset(at).into());
        // jiff's range of time ends a day before ours.
        let local = jiff::Timestamp::from_second(local.unix_seconds()).unwrap_or(jiff::Timestamp::MAX);
        jiff::tz::Offset::UTC.to_datetime(local).date()
    }

    /// The first moment of a local day. For a day that is out of range, it is the nearer end of time.
    pub(crate) fn start_of(&self, day: Date) -> Timestamp {
        match day.in_tz(self.time_zone.name()) {
            Ok(start) => Timestamp::from_unix_seconds(start.timestamp().as_second()),
            Err(_) if day.year() < 0 => Timestamp::MIN,
            Err(_) => Timestamp::MAX,
        }
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.parse() {
            Ok(time_zone) => Ok(Self { time_zone }),
            Err(rule) => Err(format!("is {name:?}, but {rule}")),
        }
    }
}
