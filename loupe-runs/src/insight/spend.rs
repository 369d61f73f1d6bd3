//! What is asked about spend, and what comes back.

use std::{cmp::Reverse, fmt, ops::AddAssign, str::FromStr, sync::Arc};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use crate::{
    query::{GroupBy, NOT_A_CURSOR, RunFilter},
    record::TokenCounts,
    value::{InvalidValue, MicroUsd, Subject, SubjectId, Timestamp},
};

/// Which spend to sum, and how to group it. A run is dated at its end, else at its latest progress, else at its arrival.
///
/// ```
/// use loupe_runs::{insight::{GroupBy, SpendQuery}, query::RunFilter};
///
/// let mut filter = RunFilter::default();
/// filter.account = Some("team".into());
/// let by_month_and_repo = SpendQuery::new(GroupBy::Month).then_by("label:repo".parse()?)?.matching(filter);
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct SpendQuery {
    pub(super) group_by: Vec<GroupBy>,
    pub(crate) filter: RunFilter,
    limit: Option<usize>,
    pub(super) after: Option<GroupCursor>,
    pub(super) utc_offset: Arc<dyn Fn(Timestamp) -> i32 + Send + Sync>,
}

impl SpendQuery {
    /// The most groups that one answer has, whatever the limit. [`Spend::next`] leads to the others.
    pub const MAX_LIMIT: usize = 20_000;
    pub(super) const MOST_DIMENSIONS: usize = 3;

    /// All spend, with days in UTC. It lists every group by time, and of other groups the 100 dearest.
    pub fn new(group_by: GroupBy) -> Self {
        let filter = RunFilter::default();
        Self { group_by: vec![group_by], filter, limit: None, after: None, utc_offset: Arc::new(|_| 0) }
    }

    /// Splits each group again.
    ///
    /// # Errors
    /// It is grouped by three things already, or by this one.
    pub fn then_by(mut self, group_by: GroupBy) -> Result<Self, InvalidValue> {
        if self.group_by.len() == Self::MOST_DIMENSIONS || self.group_by.contains(&group_by) {
            return Err(InvalidValue::new("must name at most three groupings, each of them once"));
        }
        self.group_by.push(group_by);
        Ok(self)
    }

    /// Only the runs that `filter` keeps. A period or a subject that it does not have stays as it is set.
    pub fn matching(self, filter: RunFilter) -> Self {
        let filter = RunFilter {
            dated_from: filter.dated_from.or(self.filter.dated_from),
            dated_before: filter.dated_before.or(self.filter.dated_before),
            subject: filter.subject.or(self.filter.subject),
            ..filter
        };
        Self { filter, ..self }
    }

    /// Only the runs dated at `from` or later. Like every date of a run, it is cut to the second.
    pub fn since(mut self, from: Timestamp) -> Self {
        self.filter.dated_from = Some(from);
        self
    }

    /// Only the runs dated before `to`.
    pub fn before(mut self, to: Timestamp) -> Self {
        self.filter.dated_before = Some(to);
        self
    }

    /// Only the runs of one card or other subject.
    pub fn of_subject(mut self, subject: SubjectId) -> Self {
        self.filter.subject = Some(subject);
        self
    }

    /// Keeps the first `limit` groups. The total still covers all of them.
    pub fn limited_to(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Lists the groups from the [`next`](Spend::next) of an earlier answer on; from the first for `None`.
    pub fn at(self, cursor: Option<GroupCursor>) -> Self {
        Self { after: cursor, ..self }
    }

    /// Counts days in a time zone, given as its offset at each moment, in seconds east of UTC.
    pub fn in_time_zone(self, utc_offset: impl Fn(Timestamp) -> i32 + Send + Sync + 'static) -> Self {
        Self { utc_offset: Arc::new(utc_offset), ..self }
    }

    /// What it groups by, in order.
    pub fn group_by(&self) -> &[GroupBy] {
        &self.group_by
    }

    pub(crate) fn limit(&self) -> usize {
        let default = if self.group_by.iter().any(GroupBy::is_time) { Self::MAX_LIMIT } else { 100 };
        self.limit.unwrap_or(default).min(Self::MAX_LIMIT)
    }
}

impl Default for SpendQuery {
    fn default() -> Self {
        Self::new(GroupBy::default())
    }
}

impl fmt::Debug for SpendQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpendQuery")
            .field("group_by", &self.group_by)
            .field("filter", &self.filter)
            .field("limit", &self.limit)
            .field("after", &self.after)
            .finish_non_exhaustive()
    }
}

/// What the runs that are closed, or have usage, spent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spend {
    /// The sums over all of them, each run counted once.
    pub total: Sums,
    /// The groups, dearest first. Those by time are in the order of time, and dearest first within one period.
    pub groups: Vec<SpendGroup>,
    /// How many groups there are on all pages.
    pub group_count: usize,
    /// Where the groups that the limit cut off begin.
    pub next: Option<GroupCursor>,
}

/// The spend of the runs that share a key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpendGroup {
    /// What they share in the first grouping; `None` for the runs that have no such value.
    pub key: Option<String>,
    /// The same for each [further grouping](SpendQuery::then_by).
    pub further_keys: Vec<Option<String>>,
    /// For [`GroupBy::Subject`], the subject as its latest run names it.
    pub subject: Option<Subject>,
    /// For a subject that is no card, the label of that run which has the name of its type, as `job` names a job.
    pub subject_name: Option<String>,
    /// What they spent.
    pub sums: Sums,
    pub(crate) place: GroupCursor,
}

impl SpendGroup {
    /// What they share in each grouping.
    pub fn keys(&self) -> impl Iterator<Item = Option<&str>> {
        [&self.key].into_iter().chain(&self.further_keys).map(Option::as_deref)
    }
}

/// A place among the groups of spend. Its text is safe in a URL, and means nothing to a client.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupCursor {
    pub(super) period: i64,
    pub(super) cost: Reverse<u64>,
    pub(super) key: Vec<u8>,
}

impl fmt::Display for GroupCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = [&self.period.to_be_bytes()[..], &self.cost.0.to_be_bytes(), &self.key].concat();
        write!(f, "g{}", URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl FromStr for GroupCursor {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let read = || {
            let bytes = URL_SAFE_NO_PAD.decode(text.strip_prefix('g')?).ok()?;
            let (period, rest) = bytes.split_first_chunk()?;
            let (cost, key) = rest.split_first_chunk()?;
            Some(Self {
                period: i64::from_be_bytes(*period),
                cost: Reverse(u64::from_be_bytes(*cost)),
                key: key.into(),
            })
        };
        read().ok_or(InvalidValue::new(NOT_A_CURSOR))
    }
}

/// What some runs spent, and how much of that is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sums {
    /// How many runs there are.
    pub runs: u64,
    /// The sum of every known price. See [`is_lower_bound`](Self::is_lower_bound).
    pub cost: MicroUsd,
    /// Their tokens, priced or not.
    pub tokens: TokenCounts,
    /// The runs whose usage the bridge counted for itself.
    pub estimated_runs: u64,
    /// The runs that used a model with no price.
    pub unpriced_runs: u64,
    /// The runs in which an agent started, and that have no usage.
    pub unknown_runs: u64,
    /// The runs whose state is one that [can need attention](crate::value::State::needs_attention).
    pub failed_runs: u64,
    /// Their part of the cost.
    pub failed_cost: MicroUsd,
}

impl Sums {
    /// Whether more may have been spent than [`cost`](Self::cost) says.
    pub fn is_lower_bound(&self) -> bool {
        self.unpriced_runs > 0 || self.unknown_runs > 0
    }

    /// Whether some of the cost is a bridge's estimate.
    pub fn is_estimated(&self) -> bool {
        self.estimated_runs > 0
    }
}

impl AddAssign for Sums {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.cost += other.cost;
        self.tokens += other.tokens;
        self.estimated_runs += other.estimated_runs;
        self.unpriced_runs += other.unpriced_runs;
        self.unknown_runs += other.unknown_runs;
        self.failed_runs += other.failed_runs;
        self.failed_cost += other.failed_cost;
    }
}
