//! What is asked about spend.

use super::GroupCursor;
use crate::{
    query::{GroupBy, RunFilter},
    value::{InvalidValue, SubjectId, TimeZone, Timestamp, named_enum},
};

/// Which spend to sum, and how to group it.
///
/// A run counts once, at its [date](crate::record::Facts::spent_at). Its cost counts then too, except for the parts
/// that its requests or its progress place in another quarter hour.
///
/// ```
/// use loupe_runs::{insight::{GroupBy, SpendQuery}, query::RunFilter};
///
/// let filter = RunFilter::new().account("team");
/// let by_month_and_repo = SpendQuery::new(GroupBy::Month).then_by("label:repo".parse()?)?.matching(filter);
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct SpendQuery {
    pub(super) group_by: Vec<GroupBy>,
    /// A run must pass each of them.
    pub(crate) filters: Vec<RunFilter>,
    limit: Option<usize>,
    pub(super) after: Option<GroupCursor>,
    pub(crate) zone: TimeZone,
    /// Set for a list of sessions. The runs that have no session are then left out, and the groups are in this order.
    pub(crate) session_order: Option<SessionOrder>,
}

named_enum! {
    /// The order of a list of sessions.
    #[derive(Default)]
    pub enum SessionOrder {
        /// The costliest first.
        #[default]
        Cost = "cost",
        /// The session with the most recent spend first.
        Latest = "latest",
    }
}

/// All of a [`SpendQuery`] that decides how given runs are summed. It says nothing of which runs those are.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Grouping {
    group_by: Vec<GroupBy>,
    zone: String,
    used_models: Vec<String>,
    session_order: Option<SessionOrder>,
}

impl SpendQuery {
    /// The most groups that one answer has, whatever the limit. [`Spend::next`](super::Spend::next) leads to the
    /// others.
    pub const MAX_LIMIT: usize = 20_000;
    /// The limit of a query that sets none, unless it groups by time.
    const DEFAULT_LIMIT: usize = 100;
    pub(super) const MAX_GROUPINGS: usize = 3;

    /// All spend, with days in UTC. It lists every group by time, and of other groups the 100 costliest.
    pub fn new(group_by: GroupBy) -> Self {
        Self {
            group_by: vec![group_by],
            filters: Vec::new(),
            limit: None,
            after: None,
            zone: TimeZone::default(),
            session_order: None,
        }
    }

    /// Splits each group again.
    ///
    /// # Errors
    /// It is grouped by three things already, or by this one.
    pub fn then_by(mut self, group_by: GroupBy) -> Result<Self, InvalidValue> {
        if self.group_by.len() == Self::MAX_GROUPINGS || self.group_by.contains(&group_by) {
            return Err(InvalidValue::new("must name at most three groupings, each of them once"));
        }
        self.group_by.push(group_by);
        Ok(self)
    }

    /// Only the runs that `filter` keeps. Like each call that narrows the query, it adds to the earlier ones.
    pub fn matching(mut self, filter: RunFilter) -> Self {
        self.filters.push(filter);
        self
    }

    /// Only what is dated at `from` or later. Like every date of a run, it is cut to the second.
    pub fn since(self, from: Timestamp) -> Self {
        self.matching(RunFilter::new().dated_from(from))
    }

    /// Only what is dated before `to`.
    pub fn before(self, to: Timestamp) -> Self {
        self.matching(RunFilter::new().dated_before(to))
    }

    /// Only the runs of one card or other subject.
    pub fn of_subject(self, subject: SubjectId) -> Self {
        self.matching(RunFilter::new().subject(subject))
    }

    /// Keeps the first `limit` groups. The total still covers all of them.
    pub fn limited_to(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Lists the groups from the [`next`](super::Spend::next) of an earlier answer on; from the first for `None`.
    pub fn at(self, cursor: Option<GroupCursor>) -> Self {
        Self { after: cursor, ..self }
    }

    /// Counts days, weeks and months in `zone`.
    pub fn in_time_zone(self, zone: TimeZone) -> Self {
        Self { zone, ..self }
    }

    /// What it groups by, in order.
    pub fn group_by(&self) -> &[GroupBy] {
        &self.group_by
    }

    /// Whether its answer would tell of single runs or sessions.
    pub(crate) fn singles_out_runs(&self) -> bool {
        let is_by_run = self.group_by.contains(&GroupBy::Subject) || self.group_by.contains(&GroupBy::Session);
        is_by_run || self.filters.iter().any(RunFilter::singles_out_runs)
    }

    pub(crate) fn grouping(&self) -> Grouping {
        Grouping {
            group_by: self.group_by.clone(),
            zone: self.zone.name().to_owned(),
            used_models: self.used_models().into_iter().map(str::to_owned).collect(),
            session_order: self.session_order,
        }
    }

    pub(crate) fn is_for_a_later_page(&self) -> bool {
        self.after.is_some()
    }

    /// The models that the filters ask for. If there is one, only its share of each run's usage counts.
    pub(super) fn used_models(&self) -> Vec<&str> {
        self.filters.iter().filter_map(|filter| filter.used_model.as_deref()).collect()
    }

    /// The most groups on the page.
    pub(crate) fn limit(&self) -> usize {
        let default = if self.group_by.iter().any(GroupBy::is_time) { Self::MAX_LIMIT } else { Self::DEFAULT_LIMIT };
        self.limit.unwrap_or(default).min(Self::MAX_LIMIT)
    }
}

impl Default for SpendQuery {
    fn default() -> Self {
        Self::new(GroupBy::default())
    }
}
