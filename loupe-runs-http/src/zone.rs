//! Time zones, in which spend is counted by day.

use std::str::FromStr;

use jiff::{civil::Date, tz::TimeZone};
use loupe_runs::{insight::SpendQuery, value::Timestamp};

/// A zone of the IANA database. The default is UTC.
#[derive(Debug, Clone)]
pub(crate) struct Zone(pub(crate) TimeZone);

impl Zone {
    pub(crate) fn apply_to(&self, query: SpendQuery) -> SpendQuery {
        let zone = self.0.clone();
        query.in_time_zone(move |at| zone.to_offset(instant(at)).seconds())
    }

    #[cfg(feature = "pages")]
    pub(crate) fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub(crate) fn start_of(&self, day: Date) -> Timestamp {
        let beyond = if day.year() < 0 { Timestamp::MIN } else { Timestamp::MAX };
        day.to_zoned_datetime(self.0.clone())
            .map_or(beyond, |start| Timestamp::from_unix_seconds(start.timestamp().as_second()))
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self)
            .ok_or_else(|| format!("is {name:?}, but must be the IANA name of a time zone, such as Europe/Berlin"))
    }
}

/// jiff's range ends a day before ours.
pub(crate) fn instant(at: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_second(at.unix_seconds()).unwrap_or(jiff::Timestamp::MAX)
}
