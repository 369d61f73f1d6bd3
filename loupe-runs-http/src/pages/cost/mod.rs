//! The pages that say why spend was what it was.

pub(super) mod digest;
pub(super) mod people;
pub(super) mod savings;
pub(super) mod session;
pub(super) mod sessions;
mod split;
mod timeline;

use loupe_runs::{insight::Session, value::Labels};

use super::format;

/// `$12.30`, or `≥ $12.30` where some of its runs' cost is unknown.
fn cost_of(session: &Session) -> String {
    format::at_least(session.is_lower_bound(), session.cost.get(), format::money(session.cost))
}

/// Who worked where: each of the person, the repo and the branch that is known, with its key.
fn whereabouts(labels: &Labels) -> Vec<(&'static str, &str)> {
    ["user", "repo", "branch"].into_iter().filter_map(|key| Some((key, labels.get(key)?))).collect()
}
