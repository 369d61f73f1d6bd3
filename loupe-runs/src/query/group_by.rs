//! What spend can be split by.

use std::{fmt, str::FromStr};

use crate::value::{InvalidValue, LabelKey, calendar::CalendarUnit};

/// What the runs of one group of spend have in common. Its text is that of the API, such as `workKind` or `label:repo`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GroupBy {
    /// The run's card or other subject. The key is its id.
    #[default]
    Subject,
    /// The run's kind of work.
    WorkKind,
    /// The run's harness.
    Harness,
    /// The run's harness account.
    Account,
    /// The run's bridge. The key is its id.
    Bridge,
    /// A model of the run's usage. Each model gets its own share of a run, and counts the run.
    Model,
    /// The local day that the spend is dated on. The key is `YYYY-MM-DD`.
    Day,
    /// The local week. The key is its Monday.
    Week,
    /// The local month. The key is `YYYY-MM`.
    Month,
    /// The run's state.
    State,
    /// The kind of the run's cause.
    Cause,
    /// The run's project. The key is its id.
    Project,
    /// The run's session. The key is its [id](crate::record::Facts::session_name).
    Session,
    /// The value of this label.
    Label(LabelKey),
}

const NAMES: &[(GroupBy, &str)] = &[
    (GroupBy::Subject, "subject"),
    (GroupBy::WorkKind, "workKind"),
    (GroupBy::Harness, "harness"),
    (GroupBy::Account, "account"),
    (GroupBy::Bridge, "bridge"),
    (GroupBy::Model, "model"),
    (GroupBy::Day, "day"),
    (GroupBy::Week, "week"),
    (GroupBy::Month, "month"),
    (GroupBy::State, "state"),
    (GroupBy::Cause, "cause"),
    (GroupBy::Project, "project"),
    (GroupBy::Session, "session"),
];

impl GroupBy {
    /// The names of all groupings except those by a label.
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|&(_, name)| name)
    }

    /// Whether this groups by day, week or month.
    pub fn is_time(&self) -> bool {
        self.calendar_unit().is_some()
    }

    /// The length of this grouping's periods, if it groups by time.
    pub(crate) fn calendar_unit(&self) -> Option<CalendarUnit> {
        match self {
            Self::Day => Some(CalendarUnit::Day),
            Self::Week => Some(CalendarUnit::Week),
            Self::Month => Some(CalendarUnit::Month),
            _ => None,
        }
    }
}

impl fmt::Display for GroupBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Label(key) = self {
            return write!(f, "label:{key}");
        }
        let (_, name) = NAMES.iter().find(|(grouping, _)| grouping == self).ok_or(fmt::Error)?;
        f.pad(name)
    }
}

impl FromStr for GroupBy {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if let Some(key) = text.strip_prefix("label:") {
            return match key.trim().parse() {
                Ok(key) => Ok(Self::Label(key)),
                Err(rule) => Err(InvalidValue::new(format!("has the label {key:?}, whose key {rule}"))),
            };
        }
        if let Some((grouping, _)) = NAMES.iter().find(|&&(_, name)| name == text) {
            return Ok(grouping.clone());
        }
        let names = Vec::from_iter(Self::names()).join(", ");
        Err(InvalidValue::new(format!("has {text:?}, but must be one of {names}, label:KEY")))
    }
}
