//! A session's timeline as two charts over one axis: its context, and its cost.
//!
//! All positions and sizes are in percent of a chart's width or height.

use std::{cmp::Reverse, fmt::Write};

use loupe_runs::{
    insight::{Mark, MarkKind, Point, Timeline},
    value::{Count, MicroUsd},
};

use crate::pages::{format, scale, tone::Tone};

/// Two flags with letters are at least this far apart, so that neither covers the other on a phone.
const MIN_FLAG_DISTANCE: f64 = 6.0;
/// A bar is drawn as if its slot were at most this wide, so that a short session has no huge bars.
const MAX_SLOT_WIDTH: f64 = 100.0 / 24.0;
/// The part of its slot that a bar fills.
const BAR_FILL: f64 = 0.8;

pub(super) struct SessionChart<'a> {
    pub(super) timeline: &'a Timeline,
    /// The tokens at the upper edge of the chart of the context.
    pub(super) top_context: Count,
    /// The cost of one request at the upper edge of the bars.
    pub(super) top_cost: MicroUsd,
    /// The outline of the context, as the points of a polygon in a box of 100 by 100.
    pub(super) context_outline: String,
    pub(super) bars: Vec<Bar>,
    /// Where each prompt begins.
    pub(super) prompts: Vec<f64>,
    pub(super) flags: Vec<Flag<'a>>,
}

/// A bar for the mean cost of the requests of one point of the timeline.
pub(super) struct Bar {
    /// The start of the point's slot, which is the whole area that shows its tooltip.
    pub(super) slot_x: f64,
    pub(super) slot_width: f64,
    pub(super) x: f64,
    pub(super) width: f64,
    pub(super) height: f64,
    /// The upper part of `height`, which stands for the requests outside the main conversation.
    pub(super) aside_height: f64,
    pub(super) has_price: bool,
    pub(super) tooltip: String,
}

/// A line across the chart at a mark of the timeline.
pub(super) struct Flag<'a> {
    pub(super) mark: &'a Mark,
    pub(super) x: f64,
    /// Whether the line has a letter on top. It has none if the flag of a dearer mark is too near.
    pub(super) has_letter: bool,
}

impl<'a> SessionChart<'a> {
    /// The chart of `timeline`, unless it has no points.
    pub(super) fn new(timeline: &'a Timeline) -> Option<Self> {
        let points = &timeline.points;
        let dearest = points.iter().map(mean_cost).max()?;
        let peak_context = points.iter().filter_map(|point| point.context_tokens).max().unwrap_or_default();
        let mut chart = Self {
            timeline,
            top_context: Count::new(scale::top_for(peak_context.get())),
            top_cost: MicroUsd::new(scale::top_for(dearest.get())),
            context_outline: String::new(),
            bars: Vec::new(),
            prompts: Vec::new(),
            flags: Vec::new(),
        };
        chart.draw_points();
        chart.place_flags();
        Some(chart)
    }

    /// Whether a bar stands for several requests.
    pub(super) fn is_condensed(&self) -> bool {
        self.timeline.requests > self.timeline.points.len() as u64
    }

    pub(super) fn has_aside(&self) -> bool {
        self.bars.iter().any(|bar| bar.aside_height > 0.0)
    }

    pub(super) fn has_unpriced(&self) -> bool {
        self.bars.iter().any(|bar| !bar.has_price)
    }

    /// The kinds of mark that the timeline has.
    pub(super) fn mark_kinds(&self) -> Vec<MarkKind> {
        let is_present = |kind: &MarkKind| self.timeline.marks.iter().any(|mark| mark.kind == *kind);
        MarkKind::ALL.iter().copied().filter(is_present).collect()
    }

    /// Where the slot of a request begins. Requests are counted from 1.
    fn x_of(&self, request: u64) -> f64 {
        (request - 1) as f64 * 100.0 / self.timeline.requests as f64
    }

    /// Adds each point to the outline of the context, to the bars and to the prompts.
    fn draw_points(&mut self) {
        // A point without a context keeps the last height, since the context stays as it is while only subagents work.
        let mut y = 100.0;
        self.context_outline.push_str("0,100");
        for point in &self.timeline.points {
            let start = self.x_of(point.request);
            let end = self.x_of(point.request + point.requests);
            if let Some(tokens) = point.context_tokens {
                y = 100.0 - scale::percent(tokens.get(), self.top_context.get());
            }
            write!(self.context_outline, " {start:.2},{y:.1} {end:.2},{y:.1}").ok();

            self.bars.push(self.bar(point, start, end));
            if point.prompts > 0 {
                self.prompts.push(start);
            }
        }
        self.context_outline.push_str(" 100,100");
    }

    /// The bar of a point whose slot goes from `start` to `end`.
    fn bar(&self, point: &Point, start: f64, end: f64) -> Bar {
        let width = (end - start).min(MAX_SLOT_WIDTH) * BAR_FILL;
        let height = scale::percent(mean_cost(point).get(), self.top_cost.get());
        let aside_percent = scale::percent(point.aside.get(), point.cost.unwrap_or_default().get()).min(100.0);
        Bar {
            slot_x: start,
            slot_width: end - start,
            x: (start + end - width) / 2.0,
            width,
            height,
            aside_height: height * aside_percent / 100.0,
            has_price: point.cost.is_some(),
            tooltip: tooltip(point),
        }
    }

    /// Places the flags from the dearest mark down, so that the dearer of two near marks gets the letter.
    fn place_flags(&mut self) {
        let mut marks: Vec<_> = self.timeline.marks.iter().collect();
        marks.sort_by_key(|mark| Reverse(mark.cost));
        for mark in marks {
            let x = self.x_of(mark.request).midpoint(self.x_of(mark.request + 1));
            let has_letter =
                self.flags.iter().all(|other| !other.has_letter || (other.x - x).abs() >= MIN_FLAG_DISTANCE);
            self.flags.push(Flag { mark, x, has_letter });
        }
    }
}

fn mean_cost(point: &Point) -> MicroUsd {
    MicroUsd::new(point.cost.unwrap_or_default().get() / point.requests.max(1))
}

fn tooltip(point: &Point) -> String {
    let requests = match point.requests {
        1 => format!("Request {}", point.request),
        count => format!("Requests {} to {}", point.request, point.request + count - 1),
    };
    let cost = match point.cost {
        Some(cost) => format::money(cost),
        None => "no price".to_owned(),
    };
    match point.context_tokens {
        Some(tokens) => format!("{requests}: {cost}, with a context of {} tokens", format::rough(tokens)),
        None => format!("{requests}: {cost}"),
    }
}

pub(super) fn tone(kind: &MarkKind) -> Tone {
    match kind {
        MarkKind::Compaction => Tone::Good,
        MarkKind::ModelSwitch => Tone::Busy,
        MarkKind::CacheExpired => Tone::Warn,
        _ => Tone::Bad,
    }
}
