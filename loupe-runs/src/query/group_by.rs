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
    /// Their session. The key is its [id](crate::record::Facts::session_name).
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
    /// The name of each grouping but that by a label.
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|&(_, name)| name)
    }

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
        if let Some((named, _)) = NAMES.iter().find(|&&(_, name)| name == text) {
            return Ok(named.clone());
        }
        let names = Vec::from_iter(Self::names()).join(", ");
        Err(InvalidValue::new(format!("has {text:?}, but must be one of {names}, label:KEY")))
    }
}
