//! A filter, as conditions on columns.

use std::{
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use uuid::Uuid;

use super::{
    Column, Entry, Field, Flag, Part, Parts, Segment, number_of, search::Term, segment::PaymentPlace, sieve::Sieve,
};
use crate::{
    Project,
    query::{GroupBy, RunFilter},
    value::Timestamp,
};

/// The rows of one segment that a [`Selection`] keeps, in order.
pub(crate) struct Matches {
    pub(crate) segment: Segment,
    pub(crate) rows: Vec<usize>,
}

impl Matches {
    /// The payments of its runs whose times are in `period`.
    pub(crate) fn payments_within(&self, period: &RangeInclusive<u64>) -> Vec<PaymentPlace> {
        let mut places = self.segment.payments_within(period);
        if self.rows.len() < self.segment.rows() {
            places.retain(|place| self.rows.binary_search(&place.row).is_ok());
        }
        places
    }
}

/// Conditions that must all hold. The default keeps every run, swept ones too.
#[derive(Debug, Clone, Default)]
pub(crate) struct Selection {
    /// All of these [`Flag`]s are set.
    flags: u64,
    conditions: Vec<Condition>,
    sessions: Vec<Uuid>,
    terms: Vec<Term>,
    /// Of a selection of [spend](Self::of_spend): the period in which it counts.
    period: Option<RangeInclusive<u64>>,
}

#[derive(Debug, Clone)]
enum Condition {
    /// The text is one of these.
    Is(Field, Vec<Vec<u8>>),
    /// The text begins so.
    Begins(Field, Vec<u8>),
    Within(Field, RangeInclusive<u64>),
    /// The run has an item with this text in a list.
    Has(Field, Vec<u8>),
    /// It has no item whose text begins so.
    Lacks(Field, Vec<u8>),
    /// Its sequence is one of these, which are in order.
    Among(Arc<[i64]>),
}

impl Selection {
    pub(crate) fn of(filter: &RunFilter) -> Self {
        Self::default().and(filter)
    }

    /// The runs that pass all `filters` and count as spend. Their dates make one [period](Self::period), which keeps a
    /// run that is dated in it or has a payment in it.
    pub(crate) fn of_spend(filters: &[RunFilter]) -> Self {
        let mut selection = Self::default().with(Flag::CountsAsSpend);
        for filter in filters {
            selection = selection.and(&RunFilter { dated_from: None, dated_before: None, ..filter.clone() });
        }
        let from = filters.iter().filter_map(|filter| filter.dated_from).max();
        let before = filters.iter().filter_map(|filter| filter.dated_before).min();
        match before.map_or(Some(u64::MAX), |before| number_of(before).checked_sub(1)) {
            None => selection.conditions.push(Condition::NEVER),
            Some(last) if from.or(before).is_some() => selection.period = Some(from.map_or(0, number_of)..=last),
            Some(_) => {}
        }
        selection
    }

    /// The times, as columns hold them, at which the spend of the runs that it keeps counts.
    pub(crate) fn period(&self) -> RangeInclusive<u64> {
        self.period.clone().unwrap_or(0..=u64::MAX)
    }

    /// Adds all of `filter` but the look for a later run, which takes an [`Attention`](super::Attention).
    pub(crate) fn and(mut self, filter: &RunFilter) -> Self {
        self.sessions.extend(filter.session.map(Uuid::from));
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
            self.conditions.push(Condition::Has(Field::Model, model.clone().into()));
        }
        for (key, value) in &filter.labels {
            self.conditions.push(Condition::Has(Field::Label, [key.as_bytes(), value.as_bytes()].join(&0)));
        }
        self.conditions.extend(filter.without.iter().map(Condition::without));
        if let Some(search) = &filter.search {
            self.terms.extend(Term::all_of(search));
        }
        if !self.terms.is_empty() {
            self = self.with(Flag::Live);
        }
        if filter.needs_attention { self.with(Flag::CallsForAttention) } else { self }
    }

    /// Only the runs that the caller of `project` may read.
    pub(crate) fn readable_in(mut self, project: &Project) -> Self {
        if !project.may_read_all() {
            self.conditions.push(Condition::Is(Field::Member, vec![project.reporter().member_key()]));
        }
        self
    }

    /// Only the runs of the sessions that have these [names](crate::record::Facts::session_name).
    pub(crate) fn in_sessions<'a>(mut self, names: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let names = names.into_iter().filter(|name| !name.is_empty()).map(Vec::from).collect();
        self.conditions.insert(0, Condition::Is(Field::SessionName, names));
        self
    }

    /// Only the runs of the sessions whose names begin so.
    pub(crate) fn in_sessions_from(mut self, start: &str) -> Self {
        self.conditions.insert(0, Condition::Begins(Field::SessionName, start.into()));
        self
    }

    pub(crate) fn requires(&self, flag: Flag) -> bool {
        flag.is_in(self.flags)
    }

    pub(crate) fn with(self, flag: Flag) -> Self {
        Self { flags: self.flags | flag.bit(), ..self }
    }

    pub(crate) fn among(mut self, sequences: Arc<[i64]>) -> Self {
        self.conditions.insert(0, Condition::Among(sequences));
        self
    }

    /// The parts that it needs of every segment.
    pub(crate) fn parts(&self) -> Parts {
        let of_conditions = self.conditions.iter().map(|condition| condition.field().part().into());
        let of_searches = self.terms.iter().map(Term::parts).chain(self.sessions.iter().map(|_| Part::Sieve.into()));
        let of_period = self.period.iter().map(|_| Part::Payments.into());
        of_conditions.chain(of_searches).chain(of_period).fold(Part::Runs.into(), |all: Parts, parts| all | parts)
    }

    /// The parts that it needs of a segment that is searched with no sieve.
    pub(crate) fn all_parts(&self) -> Parts {
        let parts = self.parts();
        if parts.has(Part::Sieve) { parts.without(Part::Sieve.into()) | Part::Ids | Part::Text } else { parts }
    }

    /// Whether a segment is worth reading.
    pub(crate) fn may_match(&self, entry: &Entry) -> bool {
        let needs_live = [Flag::Live, Flag::CallsForAttention].iter().any(|flag| flag.is_in(self.flags));
        let is_in_period = |condition: &Condition| match condition {
            Condition::Within(Field::Dated | Field::Ended, period) => overlap(period, &entry.dated),
            _ => true,
        };
        (entry.live_rows > 0 || !needs_live)
            && overlap(&self.period(), &entry.dated)
            && self.conditions.iter().all(is_in_period)
    }

    /// The parts that [`search`](Self::search) needs of this segment; `None` where no row can match.
    pub(crate) fn further_parts(&self, segment: &Segment) -> Option<Parts> {
        let mut parts = Parts::NONE;
        for session in &self.sessions {
            if !Sieve(segment.column(Field::SieveBits)).may_hold_id(session.as_bytes()) {
                return None;
            }
            parts = Part::Ids.into();
        }
        self.terms.iter().try_fold(parts, |parts, term| Some(parts | term.further_parts(segment)?))
    }

    /// Applies all but the search.
    pub(crate) fn narrow(&self, segment: &Segment, rows: &mut Vec<usize>) {
        if let Some(period) = &self.period {
            keep_spending_within(segment, period, rows);
        }
        for condition in &self.conditions {
            if !rows.is_empty() {
                condition.narrow(segment, rows);
            }
        }
        if self.flags != 0 {
            keep(rows, segment.column(Field::Flags), |flags| flags & self.flags == self.flags);
        }
    }

    pub(crate) fn search(&self, segment: &Segment, rows: &mut Vec<usize>) {
        for session in &self.sessions {
            Condition::Is(Field::Session, vec![session.as_bytes().into()]).narrow(segment, rows);
        }
        for term in &self.terms {
            term.narrow(segment, rows);
        }
    }

    fn add_names(&mut self, filter: &RunFilter) {
        for (field, name) in [
            (Field::WorkKind, filter.work_kind.as_deref()),
            (Field::Pool, filter.pool.as_deref()),
            (Field::Harness, filter.harness.as_deref()),
            (Field::Account, filter.account.as_deref()),
            (Field::ReportedModel, filter.model.as_deref()),
            (Field::Experiment, filter.experiment.as_deref()),
            (Field::Variant, filter.variant.as_deref()),
            (Field::Cause, filter.cause.as_deref()),
            (Field::Kind, filter.kind.map(|kind| kind.as_str())),
        ] {
            // No run has an empty name: in a column, that stands for none.
            let any_of = |name: &str| Vec::from_iter((!name.is_empty()).then(|| name.into()));
            self.conditions.extend(name.map(|name| Condition::Is(field, any_of(name))));
        }
        for (field, id) in
            [(Field::SubjectId, filter.subject.map(Uuid::from)), (Field::Bridge, filter.bridge.map(Uuid::from))]
        {
            self.conditions.extend(id.map(|id| Condition::Is(field, vec![id.as_bytes().into()])));
        }
        if !filter.states.is_empty() {
            self.conditions
                .push(Condition::Is(Field::State, filter.states.iter().map(|it| it.as_str().into()).collect()));
        }
    }

    fn add_times(&mut self, filter: &RunFilter) {
        self.add_period(Field::Received, filter.received_after, filter.received_before);
        if self.add_period(Field::Ended, filter.ended_after, filter.ended_before) {
            self.flags |= Flag::HasEnded.bit();
        }
        self.add_period(Field::Dated, filter.dated_from, None);
        if let Some(end) = filter.dated_before {
            let before = number_of(end).checked_sub(1).map(|last| Condition::Within(Field::Dated, 0..=last));
            self.conditions.push(before.unwrap_or(Condition::NEVER));
        }
    }

    /// Returns whether there is one.
    fn add_period(&mut self, field: Field, first: Option<Timestamp>, last: Option<Timestamp>) -> bool {
        let period = first.map_or(0, number_of)..=last.map_or(u64::MAX, number_of);
        self.conditions.extend(first.or(last).map(|_| Condition::Within(field, period)));
        first.or(last).is_some()
    }
}

impl Condition {
    const NEVER: Self = Self::Is(Field::State, Vec::new());

    /// The run has no value for `dimension`.
    fn without(dimension: &GroupBy) -> Self {
        match (dimension, Field::of(dimension)) {
            (GroupBy::Label(key), _) => Self::Lacks(Field::Label, [key.as_bytes(), &[0]].concat()),
            (GroupBy::Model, _) => Self::Lacks(Field::Model, Vec::new()),
            (_, Some(field)) => Self::Is(field, vec![Vec::new()]),
            (_, None) => Self::NEVER,
        }
    }

    fn field(&self) -> Field {
        match *self {
            Self::Is(field, _)
            | Self::Begins(field, _)
            | Self::Within(field, _)
            | Self::Has(field, _)
            | Self::Lacks(field, _) => field,
            Self::Among(_) => Field::Sequence,
        }
    }

    fn narrow(&self, segment: &Segment, rows: &mut Vec<usize>) {
        let column = segment.column(self.field());
        match self {
            Self::Is(_, texts) => match &Vec::from_iter(texts.iter().filter_map(|text| column.code_of(text)))[..] {
                [] => rows.clear(),
                &[code] => keep(rows, column, |held| held == code),
                codes => keep(rows, column, |held| codes.contains(&held)),
            },
            Self::Begins(_, start) => match column.codes_from(start) {
                codes if codes.is_empty() => rows.clear(),
                codes => keep(rows, column, |held| codes.contains(&held)),
            },
            Self::Within(_, range) if !overlap(range, &column.span()) => rows.clear(),
            Self::Within(_, range) if range.contains(column.span().start()) && range.contains(column.span().end()) => {}
            Self::Within(_, range) => keep(rows, column, |held| range.contains(&held)),
            Self::Has(field, text) => match column.code_of(text) {
                Some(code) => keep_by_items(segment, *field, code..code + 1, true, rows),
                None => rows.clear(),
            },
            Self::Lacks(field, start) => keep_by_items(segment, *field, column.codes_from(start), false, rows),
            Self::Among(sequences) => {
                let wanted = segment.rows_of(sequences);
                if wanted.is_empty() { rows.clear() } else { rows.retain(|row| wanted.binary_search(row).is_ok()) }
            }
        }
    }
}

/// As `retain`, with no branch for the processor to guess at.
#[inline]
fn keep(rows: &mut Vec<usize>, column: Column<'_>, is_kept: impl Fn(u64) -> bool) {
    let all = if rows.len() * 2 > column.len() { column.all() } else { Vec::new() };
    let (slots, mut kept) = (rows.as_mut_slice(), 0);
    for place in 0..slots.len() {
        let row = slots[place];
        slots[kept] = row;
        kept += usize::from(is_kept(all.get(row).copied().unwrap_or_else(|| column.get(row))));
    }
    rows.truncate(kept);
}

/// Keeps the runs that are dated in `period`, or have a payment in it.
fn keep_spending_within(segment: &Segment, period: &RangeInclusive<u64>, rows: &mut Vec<usize>) {
    let dates = segment.column(Field::Dated);
    if period.contains(dates.span().start()) && period.contains(dates.span().end()) {
        return;
    }
    let mut is_kept: Vec<_> = dates.all().iter().map(|date| period.contains(date)).collect();
    is_kept.resize(segment.rows(), false);
    for payment in segment.payments_within(period) {
        is_kept[payment.row] = true;
    }
    rows.retain(|&row| is_kept[row]);
}

/// Keeps the runs that have an item with one of `codes` in a list, or those that have none.
fn keep_by_items(segment: &Segment, field: Field, codes: Range<u64>, must_have: bool, rows: &mut Vec<usize>) {
    let (column, owner) = (segment.column(field), field.part().fields()[0]);
    if rows.len() * 64 < column.len() {
        return rows
            .retain(|&row| segment.items(owner, row).any(|item| codes.contains(&column.get(item))) == must_have);
    }
    let (owners, mut has) = (segment.column(owner), vec![false; segment.rows()]);
    for (item, _) in column.all().into_iter().enumerate().filter(|(_, code)| codes.contains(code)) {
        has.get_mut(owners.get(item) as usize).into_iter().for_each(|has| *has = true);
    }
    rows.retain(|&row| has[row] == must_have);
}

fn overlap(a: &RangeInclusive<u64>, b: &RangeInclusive<u64>) -> bool {
    a.start() <= b.end() && b.start() <= a.end()
}
