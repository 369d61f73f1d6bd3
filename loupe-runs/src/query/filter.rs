//! Which runs a question is about.

use super::GroupBy;
use crate::value::{
    BridgeId, CardNumber, LabelKey, LabelValue, RunKind, SessionId, Slug, State, SubjectId, Timestamp, named_enum,
};

/// Conditions on runs, all of which must hold. The default keeps every run.
///
/// A *swept* run, whose detail the retention sweep has deleted, is not found by its session, its pool or its text any
/// more, and needs no attention.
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
    /// The run is in one of these states. An empty list allows any state.
    pub states: Vec<State>,
    /// The run's kind.
    pub kind: Option<RunKind>,
    /// The run's subject.
    pub subject: Option<SubjectId>,
    /// The number of the run's card.
    pub card_number: Option<CardNumber>,
    /// The run's kind of work.
    pub work_kind: Option<String>,
    /// The run's bridge.
    pub bridge: Option<BridgeId>,
    /// The run's session.
    pub session: Option<SessionId>,
    /// The [id of the session](crate::record::Facts::session_name) that the run is a part of. A swept run keeps it.
    pub session_name: Option<String>,
    /// The run's worker pool.
    pub pool: Option<String>,
    /// The run's harness.
    pub harness: Option<String>,
    /// The run's harness account.
    pub account: Option<String>,
    /// The model that the run reported, not those of its usage.
    pub model: Option<String>,
    /// A model of the run's usage. Spend then counts only that model's share.
    pub used_model: Option<String>,
    /// The run's experiment.
    pub experiment: Option<String>,
    /// The run's variant.
    pub variant: Option<String>,
    /// The kind of the run's cause.
    pub cause: Option<Slug>,
    /// The run has each of these labels.
    pub labels: Vec<(LabelKey, LabelValue)>,
    /// The run has no value for any of these groupings, like the runs in a group of spend whose key is `None`.
    pub without: Vec<GroupBy>,
    /// The run arrived at this time or later.
    pub received_after: Option<Timestamp>,
    /// The run arrived at this time or earlier.
    pub received_before: Option<Timestamp>,
    /// The run ended at this time or later.
    pub ended_after: Option<Timestamp>,
    /// The run ended at this time or earlier.
    pub ended_before: Option<Timestamp>,
    /// Spend [dates](crate::record::Facts::spent_at) the run at this time or later. A run that does not count as spend
    /// yet is dated at its arrival.
    pub dated_from: Option<Timestamp>,
    /// Spend dates the run before this time.
    pub dated_before: Option<Timestamp>,
    /// The run matches each word and each `"quoted phrase"` of this text, whatever the letter case.
    ///
    /// A word matches within its title, labels' values, work kind, cause, failure reason or output. So does its card's
    /// number (`42`, `#42` or `Card #42`), its key, its session, its id, and 8 or more characters at an end of its id.
    pub search: Option<String>,
    /// The run [has ended badly](crate::record::Facts::has_ended_badly), and no later run of its subject has taken
    /// over. A later run does not take over if a limit stopped it, or if it closed without ever starting: as `dropped`,
    /// `replaced`, `skipped`, or `stopped` with no start.
    pub needs_attention: bool,
    /// What a list is sorted by.
    pub order: Order,
}

/// Declares a setter for each optional field of a filter.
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

    /// Whether the filter can pick single runs, by session, subject or text. A sum over those would tell of runs that
    /// the caller may not read.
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
    /// The order of a list of runs. Of two runs that tie, the one that arrived later comes first.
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
