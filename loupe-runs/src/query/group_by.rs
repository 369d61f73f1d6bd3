//! What spend can be split by.

use std::{fmt, str::FromStr};

use crate::value::{InvalidValue, LabelKey};

/// What the runs of one group of spend have in common. Its text is that of the API, such as `workKind` or `label:repo`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GroupBy {
    /// Their card or other subject. The key is its id.
    #[default]
    Subject,
    /// Their kind of work.
    WorkKind,
    /// Their harness.
    Harness,
    /// Their harness account.
    Account,
    /// Their bridge. The key is its id.
    Bridge,
    /// A model of their usage. Each model gets its own share of a run, and counts the run.
    Model,
    /// The local day that they are dated on. The key is `YYYY-MM-DD`.
    Day,
    /// The local week. The key is its Monday.
    Week,
    /// The local month. The key is `YYYY-MM`.
    Month,
    /// Their state.
    State,
    /// The kind of their cause.
    Cause,
    /// Their project. The key is its id.
    Project,
    /// The value of this label.
    Label(LabelKey),
}

const NAMES: [(GroupBy, &str); 12] = [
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
];

impl GroupBy {
    /// Whether it is the day, the week or the month.
    pub fn is_time(&self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month)
    }
}

impl fmt::Display for GroupBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label(key) => write!(f, "label:{key}"),
            plain => f.pad(NAMES.iter().find(|(named, _)| named == plain).ok_or(fmt::Error)?.1),
        }
    }
}

impl FromStr for GroupBy {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if let Some(key) = text.strip_prefix("label:") {
            let rule = |rule| InvalidValue::new(format!("has the label {key:?}, whose key {rule}"));
            return key.trim().parse().map(Self::Label).map_err(rule);
        }
        let rule = || format!("has {text:?}, but must be one of {}, label:KEY", NAMES.map(|(_, name)| name).join(", "));
        NAMES
            .into_iter()
            .find(|&(_, name)| name == text)
            .map(|(named, _)| named)
            .ok_or_else(|| InvalidValue::new(rule()))
    }
}
