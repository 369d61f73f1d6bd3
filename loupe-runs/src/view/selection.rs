//! A filter of runs, as conditions on the columns of the view.
//!
//! The view is divided into *segments*, whose columns are read in groups called *parts*. A run is *swept* once the
//! retention sweep has left only its facts. A *payment* is what a run paid at another time than its own date.

mod condition;

use std::{ops::RangeInclusive, sync::Arc};

use uuid::Uuid;

use self::condition::{Condition, overlaps, retain_by_value};
use super::{
    Field, Flag, Matches, Part, Parts, Segment, SegmentEntry, bloom::BloomFilter, encode_time, layout::label_text,
    search::Term,
};
use crate::{Project, query::RunFilter, value::Timestamp};

/// Conditions that a run must all meet. The default keeps every run, swept ones too.
///
/// It is applied in two steps: [the conditions](Self::apply_conditions), and then [the search](Self::apply_search). The
/// search needs large parts, which are read only of a segment that still has rows after the first step.
#[derive(Debug, Clone, Default)]
pub(crate) struct Selection {
    /// The bits of the [`Flag`]s that must be set.
    required_flags: u64,
    /// They are applied in order. Those that name sessions or sequences keep few runs, and so are put first.
    conditions: Vec<Condition>,
    /// The ids that a run's session must have. They are part of the search, since the Bloom filter has them.
    session_ids: Vec<Uuid>,
    terms: Vec<Term>,
    /// In a selection of [spend](Self::of_spend), the period in which the spend counts.
    period: Option<RangeInclusive<u64>>,
}

impl Selection {
    /// The runs that pass `filter`. Of those that call for attention it also keeps the ones that a later run has taken
    /// over from, since only an [`Attention`](super::Attention) can tell them.
    pub(crate) fn of(filter: &RunFilter) -> Self {
        Self::default().and(filter)
    }

    /// The runs that pass all `filters` and count as spend. The dates of the filters make one [period](Self::period),
    /// which keeps a run that is dated in it or has a payment in it.
    pub(crate) fn of_spend(filters: &[RunFilter]) -> Self {
        let mut selection = Self::default().with(Flag::CountsAsSpend);
        for filter in filters {
            selection = selection.and(&RunFilter { dated_from: None, dated_before: None, ..filter.clone() });
        }

        let from = filters.iter().filter_map(|filter| filter.dated_from).max();
        let before = filters.iter().filter_map(|filter| filter.dated_before).min();
        let first = from.map_or(0, encode_time);
        match before.map(encode_time) {
            // Nothing is before the earliest time, and the range could not end there.
            Some(0) => selection.conditions.push(Condition::NEVER),
            Some(end) => selection.period = Some(first..=end - 1),
            None if from.is_some() => selection.period = Some(first..=u64::MAX),
            None => {}
        }
        selection
    }

    /// Keeps only the runs that have `flag`.
    pub(crate) fn with(mut self, flag: Flag) -> Self {
        self.required_flags |= flag.bit();
        self
    }

    /// Keeps only the runs that the caller of `project` may read.
    pub(crate) fn readable_in(mut self, project: &Project) -> Self {
        if !project.may_read_all() {
            self.conditions.push(Condition::equals(Field::Member, project.reporter().member_key()));
        }
        self
    }

    /// Keeps only the runs of the sessions that have these [names](crate::record::Facts::session_name).
    pub(crate) fn in_sessions<'a>(mut self, names: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let names = names.into_iter().filter(|name| !name.is_empty()).map(Vec::from).collect();
        self.conditions.insert(0, Condition::OneOf(Field::SessionName, names));
        self
    }

    /// Keeps only the runs of the sessions whose names begin with `prefix`.
    pub(crate) fn in_sessions_with_prefix(mut self, prefix: &str) -> Self {
        self.conditions.insert(0, Condition::StartsWith(Field::SessionName, prefix.into()));
        self
    }

    /// Keeps only the runs that have one of `sequences`, which must be sorted.
    pub(crate) fn among(mut self, sequences: Arc<[i64]>) -> Self {
        self.conditions.insert(0, Condition::SequenceIn(sequences));
        self
    }

    /// The period in which the spend of the selected runs counts, as columns hold times.
    pub(crate) fn period(&self) -> RangeInclusive<u64> {
        self.period.clone().unwrap_or(0..=u64::MAX)
    }

    pub(crate) fn requires(&self, flag: Flag) -> bool {
        flag.is_in(self.required_flags)
    }

    /// The parts that must be read of every stored segment.
    pub(crate) fn parts(&self) -> Parts {
        let mut parts = Parts::from(Part::Runs);
        for condition in &self.conditions {
            parts |= condition.field().part();
        }
        for term in &self.terms {
            parts |= term.parts();
        }
        if !self.session_ids.is_empty() {
            parts |= Part::Sieve;
        }
        if self.period.is_some() {
            parts |= Part::Payments;
        }
        parts
    }

    /// The parts that a segment needs which is built in memory. It is searched directly, with no Bloom filter.
    pub(crate) fn parts_in_memory(&self) -> Parts {
        let parts = self.parts();
        if parts.has(Part::Sieve) { parts.without(Part::Sieve.into()) | Part::Ids | Part::Text } else { parts }
    }

    /// Whether a segment may have a match, by what the manifest says of it.
    pub(crate) fn may_match(&self, entry: &SegmentEntry) -> bool {
        let needs_unswept_run = self.requires(Flag::Unswept) || self.requires(Flag::CallsForAttention);
        if needs_unswept_run && entry.unswept_rows == 0 {
            return false;
        }
        for condition in &self.conditions {
            if let Condition::Within(Field::Dated | Field::Ended, period) = condition
                && !overlaps(period, &entry.time_span)
            {
                return false;
            }
        }
        overlaps(&self.period(), &entry.time_span)
    }

    /// The further parts of `segment` that the search needs, or `None` if its Bloom filter shows that no row matches.
    pub(crate) fn search_parts(&self, segment: &Segment) -> Option<Parts> {
        let mut parts = Parts::NONE;
        for session in &self.session_ids {
            if !BloomFilter::of(segment).may_contain_id(session.as_bytes()) {
                return None;
            }
            parts |= Part::Ids;
        }
        for term in &self.terms {
            parts |= term.candidate_parts(segment)?;
        }
        Some(parts)
    }

    /// Keeps those of `rows` that meet all of the selection but its search.
    pub(crate) fn apply_conditions(&self, segment: &Segment, rows: &mut Vec<usize>) {
        if let Some(period) = &self.period {
            retain_spending_within(rows, segment, period);
        }
        for condition in &self.conditions {
            if rows.is_empty() {
                return;
            }
            condition.retain_matching(segment, rows);
        }
        if self.required_flags != 0 {
            let required = self.required_flags;
            retain_by_value(rows, segment.column(Field::Flags), |flags| flags & required == required);
        }
    }

    /// Keeps those of `rows` that the search finds.
    pub(crate) fn apply_search(&self, segment: &Segment, rows: &mut Vec<usize>) {
        for session in &self.session_ids {
            Condition::equals(Field::Session, session.as_bytes()).retain_matching(segment, rows);
        }
        for term in &self.terms {
            term.retain_matching(segment, rows);
        }
    }

    /// The matches in a segment that has the [parts in memory](Self::parts_in_memory).
    pub(crate) fn select(&self, segment: Segment) -> Matches {
        let rows = (0..segment.row_count()).collect();
        self.select_among(segment, rows)
    }

    /// As [`select`](Self::select), among only `rows`.
    pub(crate) fn select_among(&self, segment: Segment, mut rows: Vec<usize>) -> Matches {
        self.apply_conditions(&segment, &mut rows);
        self.apply_search(&segment, &mut rows);
        Matches { segment, rows }
    }

    /// Keeps only the runs that also pass `filter`.
    fn and(mut self, filter: &RunFilter) -> Self {
        if let Some(session) = filter.session {
            self.session_ids.push(session.into());
        }
        if let Some(name) = &filter.session_name {
            self = self.in_sessions([name.as_bytes()]);
        }
        self.add_names(filter);
        self.add_times(filter);
        if let Some(number) = filter.card_number {
            let number = u64::from(number.get());
            self.conditions.push(Condition::Within(Field::CardNumber, number..=number));
        }
        if let Some(model) = &filter.used_model {
            self.conditions.push(Condition::HasItem(Field::Model, model.clone().into()));
        }
        for (key, value) in &filter.labels {
            self.conditions.push(Condition::HasItem(Field::Label, label_text(key, value)));
        }
        self.conditions.extend(filter.without.iter().map(Condition::without));

        if let Some(search) = &filter.search {
            self.terms.extend(Term::parse_all(search));
        }
        // A search never finds a swept run, not even by its card's number.
        if !self.terms.is_empty() {
            self = self.with(Flag::Unswept);
        }
        if filter.needs_attention {
            self = self.with(Flag::CallsForAttention);
        }
        self
    }

    fn add_names(&mut self, filter: &RunFilter) {
        let names = [
            (Field::WorkKind, filter.work_kind.as_deref()),
            (Field::Pool, filter.pool.as_deref()),
            (Field::Harness, filter.harness.as_deref()),
            (Field::Account, filter.account.as_deref()),
            (Field::ReportedModel, filter.model.as_deref()),
            (Field::Experiment, filter.experiment.as_deref()),
            (Field::Variant, filter.variant.as_deref()),
            (Field::Cause, filter.cause.as_deref()),
            (Field::Kind, filter.kind.map(|kind| kind.as_str())),
        ];
        for (field, name) in names {
            match name {
                None => {}
                // No run has an empty name. In a column it stands for no value, and must not match that.
                Some("") => self.conditions.push(Condition::OneOf(field, Vec::new())),
                Some(name) => self.conditions.push(Condition::equals(field, name)),
            }
        }

        if let Some(subject) = filter.subject {
            self.conditions.push(Condition::equals(Field::SubjectId, Uuid::from(subject).as_bytes()));
        }
        if let Some(bridge) = filter.bridge {
            self.conditions.push(Condition::equals(Field::Bridge, Uuid::from(bridge).as_bytes()));
        }
        if !filter.states.is_empty() {
            let states = filter.states.iter().map(|state| state.as_str().into()).collect();
            self.conditions.push(Condition::OneOf(Field::State, states));
        }
    }

    fn add_times(&mut self, filter: &RunFilter) {
        if let Some(range) = time_range(filter.received_after, filter.received_before) {
            self.conditions.push(Condition::Within(Field::Received, range));
        }
        if let Some(range) = time_range(filter.ended_after, filter.ended_before) {
            self.conditions.push(Condition::Within(Field::Ended, range));
            self.required_flags |= Flag::HasEnded.bit();
        }
        if let Some(range) = time_range(filter.dated_from, None) {
            self.conditions.push(Condition::Within(Field::Dated, range));
        }
        match filter.dated_before.map(encode_time) {
            None => {}
            // Nothing is before the earliest time, and the range could not end there.
            Some(0) => self.conditions.push(Condition::NEVER),
            Some(end) => self.conditions.push(Condition::Within(Field::Dated, 0..=end - 1)),
        }
    }
}

/// The times from `first` to `last` as columns hold them, or `None` if neither end is given.
fn time_range(first: Option<Timestamp>, last: Option<Timestamp>) -> Option<RangeInclusive<u64>> {
    if first.is_none() && last.is_none() {
        return None;
    }
    Some(first.map_or(0, encode_time)..=last.map_or(u64::MAX, encode_time))
}

/// Keeps the runs that are dated in `period`, or have a payment in it.
fn retain_spending_within(rows: &mut Vec<usize>, segment: &Segment, period: &RangeInclusive<u64>) {
    let dates = segment.column(Field::Dated);
    if dates.lies_within(period) {
        return;
    }
    let mut is_kept: Vec<_> = dates.all().iter().map(|date| period.contains(date)).collect();
    is_kept.resize(segment.row_count(), false);
    for payment in segment.payments_within(period) {
        is_kept[payment.row] = true;
    }
    rows.retain(|&row| is_kept[row]);
}
