//! Which runs a question is about.

use super::GroupBy;
use crate::value::{
    BridgeId, CardNumber, LabelKey, LabelValue, RunKind, SessionId, Slug, State, SubjectId, Timestamp, named_enum,
};

/// Conditions on runs, all of which must hold. The default keeps every run.
///
/// A swept run is not found by its session, its pool or its text any more, and needs no attention.
///
/// ```
/// use loupe_runs::{query::RunFilter, value::State};
///
/// let failed_on_site = RunFilter::new().state(State::Failed).label("repo".parse()?, "acme/site".parse()?);
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunFilter {
    /// The run is in one of these states; any state if there are none.
    pub states: Vec<State>,
    /// Its kind.
    pub kind: Option<RunKind>,
    /// Its subject.
    pub subject: Option<SubjectId>,
    /// Its card's number.
    pub card_number: Option<CardNumber>,
    /// Its kind of work.
    pub work_kind: Option<String>,
    /// Its bridge.
    pub bridge: Option<BridgeId>,
    /// Its session.
    pub session: Option<SessionId>,
    /// The [id of the session](crate::record::Facts::session_name) that it is a part of. A swept run keeps it.
    pub session_name: Option<String>,
    /// Its worker pool.
    pub pool: Option<String>,
    /// Its harness.
    pub harness: Option<String>,
    /// Its harness account.
    pub account: Option<String>,
    /// The model that it reported, not those of its usage.
    pub model: Option<String>,
    /// A model of its usage. Spend then counts only that model's share.
    pub used_model: Option<String>,
    /// Its experiment.
    pub experiment: Option<String>,
    /// Its variant.
    pub variant: Option<String>,
    /// The kind of its cause.
    pub cause: Option<Slug>,
    /// It has each of these labels.
    pub labels: Vec<(LabelKey, LabelValue)>,
    /// It has no value for any of these, as the runs of a group of spend whose key is `None`.
    pub without: Vec<GroupBy>,
    /// It arrived at this time or later.
    pub received_after: Option<Timestamp>,
    /// It arrived at this time or earlier.
    pub received_before: Option<Timestamp>,
    /// It ended at this time or later.
    pub ended_after: Option<Timestamp>,
    /// It ended at this time or earlier.
    pub ended_before: Option<Timestamp>,
    /// Spend [dates](crate::record::Facts::spent_at) it at this time or later. One that is no spend yet has its arrival.
    pub dated_from: Option<Timestamp>,
    /// Spend dates it before this time.
    pub dated_before: Option<Timestamp>,
    /// It matches each word and each `"quoted phrase"` of this text, whatever the letter case.
    ///
    /// A word matches within its title, labels' values, work kind, cause, failure reason or output. So does its card's
    /// number (`42`, `#42` or `Card #42`), its key, its session, its id, and 8 or more characters at an end of its id.
    pub search: Option<String>,
    /// It [has ended badly](crate::record::Facts::has_ended_badly), and its subject has no later run but ones that a
    /// limit stopped, or that closed without ever starting: `dropped`, `replaced`, `skipped`, or `stopped` with no start.
    pub needs_attention: bool,
    /// What a list is sorted by.
    pub order: Order,
}

macro_rules! setters {
    ($($field:ident: $type:ty,)+) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $field(self, $field: $type) -> Self {
            Self { $field: Some($field.into()), ..self }
        }
    )+};
}

impl RunFilter {
    /// A filter that keeps every run.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds to [`states`](Self::states).
    #[must_use]
    pub fn state(mut self, state: State) -> Self {
        self.states.push(state);
        self
    }

    /// Adds every open state to [`states`](Self::states).
    #[must_use]
    pub fn open(mut self) -> Self {
        self.states.extend(State::OPEN);
        self
    }

    /// Adds to [`labels`](Self::labels).
    #[must_use]
    pub fn label(mut self, key: LabelKey, value: LabelValue) -> Self {
        self.labels.push((key, value));
        self
    }

    /// Adds to [`without`](field@Self::without).
    #[must_use]
    pub fn without(mut self, dimension: GroupBy) -> Self {
        self.without.push(dimension);
        self
    }

    /// Sets [`needs_attention`](Self::needs_attention).
    #[must_use]
    pub fn needing_attention(self) -> Self {
        Self { needs_attention: true, ..self }
    }

    /// Sets [`order`](Self::order).
    #[must_use]
    pub fn ordered_by(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Whether it picks runs by what only their readers may know, so that a sum over them would tell of single runs.
    pub(crate) fn singles_out_runs(&self) -> bool {
        let is_of_a_session = self.session.is_some() || self.session_name.is_some();
        is_of_a_session || self.subject.is_some() || self.card_number.is_some() || self.search.is_some()
    }

    setters! {
        kind: RunKind,
        subject: SubjectId,
        card_number: CardNumber,
        work_kind: &str,
        bridge: BridgeId,
        session: SessionId,
        session_name: &str,
        pool: &str,
        harness: &str,
        account: &str,
        model: &str,
        used_model: &str,
        experiment: &str,
        variant: &str,
        cause: Slug,
        received_after: Timestamp,
        received_before: Timestamp,
        ended_after: Timestamp,
        ended_before: Timestamp,
        dated_from: Timestamp,
        dated_before: Timestamp,
        search: &str,
    }
}

named_enum! {
    /// The order of a list of runs. Of two that are level, the later to arrive comes first.
    #[derive(Default)]
    pub enum Order {
        /// The latest to arrive first.
        #[default]
        Arrival = "arrival",
        /// The dearest first, and those whose cost is unknown last. A run whose cost changes during a walk may move.
        Cost = "cost",
        /// The longest first, and those that lack a start or an end last.
        Duration = "duration",
    }
}
