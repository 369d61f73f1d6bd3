//! Exact sums of money and tokens, by group.

use std::{cmp::Reverse, collections::HashMap, fmt, ops::AddAssign, sync::Arc};

use crate::{
    record::{Facts, ModelUsage, TokenCounts, Usage, UsageSource},
    value::{Labels, MicroUsd, Subject, SubjectId, Timestamp, named_enum},
};

named_enum! {
    /// What the runs of one group of spend have in common.
    #[derive(Default)]
    pub enum GroupBy {
        /// Their card or other subject. The key is its id.
        #[default]
        Subject = "subject",
        /// Their kind of work.
        WorkKind = "workKind",
        /// Their harness.
        Harness = "harness",
        /// Their harness account.
        Account = "account",
        /// Their bridge. The key is its id.
        Bridge = "bridge",
        /// A model of their usage. Each model gets its own share of a run, and counts the run.
        Model = "model",
        /// The local day that they are dated on. The key is `YYYY-MM-DD`.
        Day = "day",
    }
}

/// Which spend to sum, and how to group it. A run is dated at its end, else at its arrival.
#[derive(Clone)]
#[must_use]
pub struct SpendQuery {
    group_by: GroupBy,
    pub(crate) from: Timestamp,
    pub(crate) to: Timestamp,
    pub(crate) subject: Option<SubjectId>,
    limit: usize,
    utc_offset: Arc<dyn Fn(Timestamp) -> i32 + Send + Sync>,
}

impl SpendQuery {
    /// All spend of a project, with days in UTC. It lists every day, and of other groups the 100 dearest.
    pub fn new(group_by: GroupBy) -> Self {
        let (from, to) = (Timestamp::MIN, Timestamp::MAX);
        let limit = if group_by == GroupBy::Day { usize::MAX } else { 100 };
        Self { group_by, from, to, subject: None, limit, utc_offset: Arc::new(|_| 0) }
    }

    /// Only the runs dated at `from` or later. Like every date of a run, it is cut to the second.
    pub fn since(self, from: Timestamp) -> Self {
        Self { from: from.whole_second(), ..self }
    }

    /// Only the runs dated before `to`.
    pub fn before(self, to: Timestamp) -> Self {
        Self { to: to.whole_second(), ..self }
    }

    /// Only the runs of one card or other subject.
    pub fn of_subject(self, subject: SubjectId) -> Self {
        Self { subject: Some(subject), ..self }
    }

    /// Keeps the first `limit` groups. The total still covers all of them.
    pub fn limited_to(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Counts days in a time zone, given as its offset at each moment, in seconds east of UTC.
    pub fn in_time_zone(self, utc_offset: impl Fn(Timestamp) -> i32 + Send + Sync + 'static) -> Self {
        Self { utc_offset: Arc::new(utc_offset), ..self }
    }

    fn local_day(&self, at: Timestamp) -> String {
        let mut wall_clock = at.plus_seconds((self.utc_offset)(at).into()).to_string();
        wall_clock.truncate("YYYY-MM-DD".len());
        wall_clock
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
            .field("from", &self.from)
            .field("to", &self.to)
            .field("subject", &self.subject)
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}

/// What the runs that are closed, or have usage, spent.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spend {
    /// The sums over all of them, each run counted once.
    pub total: Sums,
    /// The groups, dearest first; days are in their order.
    pub groups: Vec<SpendGroup>,
    /// How many groups there were before the limit cut them.
    pub group_count: usize,
}

/// The spend of the runs that share a key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpendGroup {
    /// What they share; `None` for the runs that have no such value.
    pub key: Option<String>,
    /// For [`GroupBy::Subject`], the subject as its latest run names it.
    pub subject: Option<Subject>,
    /// For [`GroupBy::Subject`], the labels of that run. A subject that is no card is known by them.
    pub labels: Labels,
    /// What they spent.
    pub sums: Sums,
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

    /// One run, as far as it spent on `models`.
    fn of<'a>(run: &Facts, models: impl IntoIterator<Item = &'a ModelUsage>) -> Self {
        let mut sums = Self {
            runs: 1,
            estimated_runs: run.usage.as_ref().is_some_and(|usage| usage.source() == UsageSource::Estimated).into(),
            unknown_runs: run.has_unknown_usage().into(),
            ..Self::default()
        };
        for model in models {
            sums.tokens += model.tokens;
            match model.cost {
                Some(cost) => sums.cost += cost,
                None => sums.unpriced_runs = 1,
            }
        }
        sums
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.cost += other.cost;
        self.tokens += other.tokens;
        self.estimated_runs += other.estimated_runs;
        self.unpriced_runs += other.unpriced_runs;
        self.unknown_runs += other.unknown_runs;
    }
}

/// The fold behind [`Spend`]. The order of the runs makes no difference.
pub(crate) struct Ledger<'a> {
    query: &'a SpendQuery,
    total: Sums,
    groups: HashMap<Option<String>, Entry>,
}

#[derive(Default)]
struct Entry {
    sums: Sums,
    subject: Option<Subject>,
    labels: Labels,
    /// The place, in the order of arrival, of the run that `subject` is from.
    named_by: i64,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(query: &'a SpendQuery) -> Self {
        Self { query, total: Sums::default(), groups: HashMap::new() }
    }

    pub(crate) fn add(&mut self, run: Facts, arrival: i64) {
        let Some(at) = run.spent_at().filter(|at| (self.query.from..self.query.to).contains(at)) else { return };
        let models = || run.usage.iter().flat_map(Usage::models);
        let whole = Sums::of(&run, models().map(|(_, share)| share));
        self.total += whole;

        let key = match self.query.group_by {
            GroupBy::Subject => Some(run.work.subject.id().to_string()),
            GroupBy::WorkKind => run.work.kind,
            GroupBy::Harness => run.harness.name.map(String::from),
            GroupBy::Account => run.harness.account.map(String::from),
            GroupBy::Bridge => run.bridge.map(|bridge| bridge.to_string()),
            GroupBy::Day => Some(self.query.local_day(at)),
            GroupBy::Model if models().next().is_none() => None,
            GroupBy::Model => {
                for (name, share) in models() {
                    self.groups.entry(Some(name.to_owned())).or_default().sums += Sums::of(&run, [share]);
                }
                return;
            }
        };
        let entry = self.groups.entry(key).or_default();
        entry.sums += whole;
        if self.query.group_by == GroupBy::Subject && arrival > entry.named_by {
            (entry.subject, entry.labels, entry.named_by) = (Some(run.work.subject), run.labels, arrival);
        }
    }

    pub(crate) fn finish(self) -> Spend {
        let group = |(key, Entry { sums, subject, labels, .. })| SpendGroup { key, subject, labels, sums };
        let mut groups: Vec<_> = self.groups.into_iter().map(group).collect();
        let rank = |group: &SpendGroup| {
            (self.query.group_by != GroupBy::Day).then_some((Reverse(group.sums.cost), group.key.is_none()))
        };
        groups.sort_unstable_by(|a, b| (rank(a), &a.key).cmp(&(rank(b), &b.key)));
        let group_count = groups.len();
        groups.truncate(self.query.limit);
        Spend { total: self.total, groups, group_count }
    }
}
