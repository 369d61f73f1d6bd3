//! The pages about cost, which say what was spent and why.

pub(crate) mod digest;
mod form;
pub(crate) mod people;
mod period;
pub(crate) mod savings;
pub(crate) mod session;
mod session_chart;
pub(crate) mod sessions;
pub(crate) mod spend;
mod split;

use loupe_runs::{insight::Session, value::Labels};

use super::format;

/// `$12.30`, or `≥ $12.30` if the cost of some of the session's runs is unknown.
fn session_cost(session: &Session) -> String {
    format::money_at_least(session.cost, session.is_lower_bound())
}

/// The key and the value of those labels that say who has worked where: the person, the repo and the branch.
fn who_and_where(labels: &Labels) -> Vec<(&'static str, &str)> {
    ["user", "repo", "branch"].into_iter().filter_map(|key| Some((key, labels.get(key)?))).collect()
}
