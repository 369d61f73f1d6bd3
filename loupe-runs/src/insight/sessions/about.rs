//! What is said of a session beside its figures: whose it is, where it worked and when.

use std::collections::HashMap;

use super::{answer::Session, figures::Figures, words};
use crate::{
    value::{Count, Labels, Slug, TimeZone},
    view::{Field, Flag, Matches, Part, Parts, Segment, time_of},
};

/// Times are as columns hold them.
#[derive(Default)]
pub(crate) struct About {
    first_start: Option<u64>,
    last_end: u64,
    has_open_run: bool,
    peak_context: Option<Count>,
    /// The start and the sequence of the run that the labels and the harness are from.
    latest_run: (u64, i64),
    pub(crate) labels: Labels,
    harness: Option<Slug>,
    /// The start and the sequence of each run that is not swept.
    pub(crate) live_runs: Vec<(u64, i64)>,
    /// The same of the first one that has a title.
    pub(crate) titled_run: Option<(u64, i64)>,
    /// That run's, once it was read.
    pub(crate) title: Option<String>,
}

/// By the name of the session.
pub(crate) type Abouts = HashMap<String, About>;

impl About {
    /// What [`gather`](Self::gather) reads.
    pub(crate) fn parts() -> Parts {
        Part::Sessions | Part::Figures | Part::Names | Part::Labels
    }

    pub(crate) fn gather(abouts: &mut Abouts, Matches { segment, rows }: &Matches) {
        // From the latest on, so that the labels are read once as a rule.
        for &row in rows.iter().rev() {
            if let Some(name) = segment.parse(Field::SessionName, row) {
                abouts.entry(name).or_default().add(segment, row);
            }
        }
    }

    pub(crate) fn title(&self, zone: &TimeZone) -> String {
        match &self.title {
            Some(title) => title.clone(),
            None => self.labels.name_work(self.harness.as_deref(), time_of(self.first_start.unwrap_or_default()), zone),
        }
    }

    pub(crate) fn session(&self, id: &str, figures: &Figures, zone: &TimeZone) -> Session {
        Session {
            id: id.to_owned(),
            title: self.title(zone),
            labels: self.labels.clone(),
            harness: self.harness.clone(),
            started_at: time_of(self.first_start.unwrap_or_default()),
            ended_at: (!self.has_open_run).then(|| time_of(self.last_end)),
            runs: figures.runs,
            requests: figures.requests,
            cost: figures.cost,
            unpriced_runs: figures.unpriced_runs,
            unknown_runs: figures.unknown_runs,
            peak_context_tokens: self.peak_context,
            diagnosis: words::diagnosis(figures, self.peak_context),
        }
    }

    fn add(&mut self, segment: &Segment, row: usize) {
        let number = |field| segment.column(field).get(row);
        let flags = number(Field::Flags);
        let start = number(Field::Started);
        let run = (start, segment.sequence(row));

        self.first_start = Some(self.first_start.map_or(start, |first| first.min(start)));
        self.last_end = self.last_end.max(number(Field::Ended));
        self.has_open_run |= Flag::Open.is_in(flags);
        self.peak_context = self.peak_context.max(number(Field::PeakContext).checked_sub(1).map(Count::new));
        if Flag::Live.is_in(flags) {
            self.live_runs.push(run);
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
