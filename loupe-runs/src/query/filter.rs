//! Which runs a list shows.

use uuid::Uuid;

use crate::{
    record::Run,
    value::{
        BridgeId, CardNumber, LabelKey, LabelValue, RunKind, SessionId, Slug, State, SubjectId, Timestamp, folded,
        without_escapes, without_nul,
    },
};

/// Conditions on runs, all of which must hold. The default keeps every run.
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
    /// Its worker pool.
    pub pool: Option<String>,
    /// Its harness.
    pub harness: Option<String>,
    /// Its harness account.
    pub account: Option<String>,
    /// The model that it reported, not those of its usage.
    pub model: Option<String>,
    /// Its experiment.
    pub experiment: Option<String>,
    /// Its variant.
    pub variant: Option<String>,
    /// The kind of its cause.
    pub cause: Option<Slug>,
    /// It has each of these labels.
    pub labels: Vec<(LabelKey, LabelValue)>,
    /// It arrived at this time or later.
    pub received_after: Option<Timestamp>,
    /// It arrived at this time or earlier.
    pub received_before: Option<Timestamp>,
    /// Its id, run key or card number (`42` or `#42`) is this text, or its title, a label's value, its work kind,
    /// cause, failure reason or output contains it, whatever the letter case.
    pub search: Option<String>,
    /// It [needs attention](State::needs_attention), and its subject has no later run other than `replaced` and
    /// `skipped` ones.
    pub needs_attention: bool,
}

impl RunFilter {
    pub(crate) fn admits_state(&self, state: State) -> bool {
        (self.states.is_empty() || self.states.contains(&state)) && (!self.needs_attention || state.needs_attention())
    }

    /// Every condition but the search, and the look for a later run.
    pub(crate) fn admits(&self, run: &Run) -> bool {
        fn is<T: PartialEq>(wanted: Option<T>, held: Option<T>) -> bool {
            wanted.is_none() || wanted == held
        }
        let experiment = run.experiment.as_ref();
        self.admits_state(run.state)
            && is(self.kind, Some(run.kind))
            && is(self.subject, Some(run.work.subject.id()))
            && is(self.card_number, run.work.subject.card_number())
            && is(self.work_kind.as_deref(), run.work.kind.as_deref())
            && is(self.bridge, run.bridge)
            && is(self.session, run.session)
            && is(self.pool.as_deref(), run.pool.as_deref())
            && is(self.harness.as_deref(), run.harness.name.as_deref())
            && is(self.account.as_deref(), run.harness.account.as_deref())
            && is(self.model.as_deref(), run.harness.model.as_deref())
            && is(self.experiment.as_deref(), experiment.map(|experiment| experiment.name.as_str()))
            && is(self.variant.as_deref(), experiment.map(|experiment| experiment.variant.as_str()))
            && is(self.cause.as_ref(), run.cause.as_ref().map(|cause| &cause.kind))
            && self.labels.iter().all(|(key, value)| run.labels.get(key) == Some(value))
            && self.received_after.is_none_or(|earliest| run.received_at >= earliest.whole_second())
            && self.received_before.is_none_or(|latest| run.received_at <= latest)
    }
}

/// A search text, read once in each of the ways that it can match.
pub(crate) struct Search {
    id: Option<Uuid>,
    card_number: Option<CardNumber>,
    folded: String,
}

impl Search {
    pub(crate) fn new(text: &str) -> Self {
        // An id or a number that was pasted often brings a space along.
        let name = text.trim();
        Self {
            id: Uuid::try_parse(name).ok(),
            card_number: name.strip_prefix('#').unwrap_or(name).parse().ok(),
            folded: folded(&without_nul(text.to_owned())),
        }
    }

    pub(crate) fn finds(&self, run: &Run) -> bool {
        let (title, cause) = (run.title.as_deref(), run.cause.as_ref().map(|cause| cause.kind.as_str()));
        let texts =
            [title, run.work.kind.as_deref(), cause, run.cause_message(), run.failure_reason(), Some(&run.output)];
        let mut texts = texts.into_iter().flatten().chain(run.labels.iter().map(|(_, value)| value.as_str()));
        self.id.is_some_and(|id| run.id == id.into() || run.key == Some(id.into()))
            || self.card_number.is_some_and(|number| run.work.subject.card_number() == Some(number))
            || texts.any(|text| folded(&without_escapes(text)).contains(&self.folded))
    }
}
