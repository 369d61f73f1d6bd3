//! The key that a run has in each grouping.

use std::sync::LazyLock;

use crate::{
    query::GroupBy,
    record::Facts,
    testkit::properties::step::DAY,
    value::{TimeZone, Timestamp},
};

/// The time zone of every question. Its clocks change, and its days begin at no full hour of UTC.
pub(crate) static ZONE: LazyLock<TimeZone> = LazyLock::new(|| "Pacific/Chatham".parse().expect("it is a zone"));

/// The key in `grouping` of what `run` paid for `model` at the time `at`.
pub(super) fn group_key(run: &Facts, grouping: &GroupBy, model: Option<&str>, at: Timestamp) -> Option<String> {
    let local_time = at.plus_seconds(ZONE.utc_offset(at).into());
    match grouping {
        GroupBy::Subject => Some(run.subject.id().to_string()),
        GroupBy::WorkKind => run.work.kind.clone(),
        GroupBy::Harness => run.harness.name.as_deref().map(String::from),
        GroupBy::Account => run.harness.account.as_deref().map(String::from),
        GroupBy::Bridge => run.bridge.map(|bridge| bridge.to_string()),
        GroupBy::Model => model.map(String::from),
        GroupBy::Day => Some(date_of(local_time)),
        GroupBy::Week => Some(date_of(monday_of(local_time))),
        GroupBy::Month => Some(date_of(local_time)[.."YYYY-MM".len()].to_owned()),
        GroupBy::State => Some(run.state.to_string()),
        GroupBy::Cause => run.cause_kind.as_deref().map(String::from),
        GroupBy::Session => run.harness.session.as_deref().map(String::from).or(run.session.map(|id| id.to_string())),
        GroupBy::Project => Some(run.project.to_string()),
        GroupBy::Label(key) => run.labels.get(key).map(String::from),
    }
}

fn date_of(time: Timestamp) -> String {
    time.to_string()[.."YYYY-MM-DD".len()].to_owned()
}

/// The start of the week that `time` is in.
fn monday_of(time: Timestamp) -> Timestamp {
    // 5 January 1970 was a Monday.
    const FIRST_MONDAY: i64 = 4 * DAY;

    let seconds_into_week = (time.unix_seconds() - FIRST_MONDAY).rem_euclid(7 * DAY);
    time.plus_seconds(-seconds_into_week)
}
