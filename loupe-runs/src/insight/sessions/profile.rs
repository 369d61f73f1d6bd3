//! What is known of a session beside its figures: whose it is, where it worked and when.
//!
//! A run's *sequence* is its number in the order of arrival. A run is *swept* once the retention sweep has deleted its
//! detail, such as its title.

use std::collections::HashMap;

use super::{answer::Session, figures::Figures, wording};
use crate::{
    value::{Count, Labels, Slug, TimeZone, Timestamp},
    view::{Field, Flag, Matches, Part, Parts, Segment, decode_time},
};

/// The profiles of some sessions, by their names.
pub(crate) type Profiles = HashMap<String, Profile>;

/// What the runs of one session say about it. Times are as columns hold them.
#[derive(Default)]
pub(crate) struct Profile {
    first_start: Option<u64>,
    last_end: u64,
    has_open_run: bool,
    peak_context: Option<Count>,
    /// The run that the labels and the harness are from.
    latest_run: RunStart,
    labels: Labels,
    harness: Option<Slug>,
    /// The runs that are not swept, in no order.
    unswept_runs: Vec<RunStart>,
    /// The first run that has a title.
    titled_run: Option<RunStart>,
    /// That run's title, once it has been read.
    title: Option<String>,
}

/// Names a run, and sorts by its start.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct RunStart {
    started_at: u64,
    sequence: i64,
}

impl Profile {
    /// The parts that [`add_runs`](Self::add_runs) reads.
    pub(crate) fn parts() -> Parts {
        Part::Sessions | Part::Figures | Part::Names | Part::Labels
    }

    /// Adds each of the runs to the profile of its session.
    pub(crate) fn add_runs(profiles: &mut Profiles, Matches { segment, rows }: &Matches) {
        // The latest run goes first, so that a session's labels are usually read only once.
        for &row in rows.iter().rev() {
            if let Some(name) = segment.parse(Field::SessionName, row) {
                profiles.entry(name).or_default().add_run(segment, row);
            }
        }
    }

    /// The labels of the session's latest run.
    pub(crate) fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The sequence of the run whose title is the session's. The caller reads it, and [sets](Self::set_title) it.
    pub(crate) fn titled_run(&self) -> Option<i64> {
        self.titled_run.map(|run| run.sequence)
    }

    pub(crate) fn set_title(&mut self, title: String) {
        self.title = Some(title);
    }

    /// The session's title. If no run has one, it is made up from the labels, the harness and the start in `zone`.
    pub(crate) fn title(&self, zone: &TimeZone) -> String {
        match &self.title {
            Some(title) => title.clone(),
            None => self.labels.name_work(self.harness.as_deref(), self.started_at(), zone),
        }
    }

    /// The sequences of the last `count` runs that are not swept, in the order of their starts.
    pub(crate) fn latest_unswept_runs(&mut self, count: usize) -> Vec<i64> {
        self.unswept_runs.sort_unstable();
        let skipped = self.unswept_runs.len().saturating_sub(count);
        self.unswept_runs[skipped..].iter().map(|run| run.sequence).collect()
    }

    /// The session as a list shows it.
    pub(crate) fn to_session(&self, id: &str, figures: &Figures, zone: &TimeZone) -> Session {
        Session {
            id: id.to_owned(),
            title: self.title(zone),
            labels: self.labels.clone(),
            harness: self.harness.clone(),
            started_at: self.started_at(),
            ended_at: if self.has_open_run { None } else { Some(decode_time(self.last_end)) },
            runs: figures.runs,
            requests: figures.requests,
            cost: figures.cost,
            unpriced_runs: figures.unpriced_runs,
            unknown_runs: figures.unknown_runs,
            peak_context_tokens: self.peak_context,
            diagnosis: wording::diagnosis(figures, self.peak_context),
        }
    }

    fn started_at(&self) -> Timestamp {
        decode_time(self.first_start.unwrap_or_default())
    }

    fn add_run(&mut self, segment: &Segment, row: usize) {
        let flags = segment.column(Field::Flags).get(row);
        let run = RunStart { started_at: segment.column(Field::Started).get(row), sequence: segment.sequence(row) };

        if self.first_start.is_none_or(|first| run.started_at < first) {
            self.first_start = Some(run.started_at);
        }
        self.last_end = self.last_end.max(segment.column(Field::Ended).get(row));
        self.has_open_run |= Flag::Open.is_in(flags);
        self.peak_context = self.peak_context.max(segment.column(Field::PeakContext).optional(row).map(Count::new));

        if Flag::Unswept.is_in(flags) {
            self.unswept_runs.push(run);
        }
        if Flag::HasTitle.is_in(flags) && self.titled_run.is_none_or(|titled| run < titled) {
            self.titled_run = Some(run);
        }
        if run > self.latest_run {
            self.latest_run = run;
            self.harness = segment.parse(Field::Harness, row);
            self.labels = segment.labels(row);
        }
    }
}
