//! A session's timeline as two charts over one axis: its context, and its cost. Places are in percent.

use std::{cmp::Reverse, fmt::Write};

use loupe_runs::{
    insight::{Mark, MarkKind, Point, Timeline},
    value::{Count, MicroUsd},
};

use crate::pages::format::{self, percent, round_up};

/// Two flags are at least this far apart, so that neither covers the other on a phone.
const FLAG_DISTANCE: f64 = 6.0;
/// With fewer points than this, the bars are thinner than their places, so that none is a slab.
const FEWEST_WIDE_BARS: f64 = 24.0;

pub(super) struct Chart<'a> {
    pub(super) timeline: &'a Timeline,
    /// The tokens at the upper edge of the context.
    pub(super) top_context: Count,
    /// The cost of one request at the upper edge of the bars.
    pub(super) top_cost: MicroUsd,
    /// The outline of the context, as the points of a polygon in a box of 100 by 100.
    pub(super) context: String,
    pub(super) bars: Vec<Bar>,
    /// Where each prompt begins.
    pub(super) prompts: Vec<f64>,
    pub(super) flags: Vec<Flag<'a>>,
}

/// What one point cost for each of its requests.
pub(super) struct Bar {
    /// Its place among all, which answers to the pointer.
    pub(super) slot: [f64; 2],
    pub(super) x: f64,
    pub(super) width: f64,
    pub(super) height: f64,
    /// The upper part of the height, which is of requests outside the main conversation.
    pub(super) aside: f64,
    pub(super) has_price: bool,
    pub(super) tooltip: String,
}

pub(super) struct Flag<'a> {
    pub(super) mark: &'a Mark,
    pub(super) x: f64,
    /// Otherwise a dearer one is too near, and it is only a line.
    pub(super) has_letter: bool,
}

impl<'a> Chart<'a> {
    pub(super) fn of(timeline: &'a Timeline) -> Option<Self> {
        let points = &timeline.points;
        let dearest = points.iter().map(mean_cost).max()?;
        let largest = points.iter().filter_map(|point| point.context_tokens).max().unwrap_or_default();
        let mut chart = Self {
            timeline,
            top_context: Count::new(round_up(largest.get())),
            top_cost: MicroUsd::new(round_up(dearest.get())),
            context: String::new(),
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
        self.bars.iter().any(|bar| bar.aside > 0.0)
    }

    pub(super) fn has_unpriced(&self) -> bool {
        self.bars.iter().any(|bar| !bar.has_price)
    }

    /// The kinds of mark that it has.
    pub(super) fn kinds(&self) -> Vec<MarkKind> {
        let is_there = |kind: &MarkKind| self.timeline.marks.iter().any(|mark| mark.kind == *kind);
        MarkKind::ALL.iter().copied().filter(is_there).collect()
    }

    /// Where the place of the `nth` request begins, which is counted from 1.
    fn start_of(&self, nth: u64) -> f64 {
        (nth - 1) as f64 * 100.0 / self.timeline.requests as f64
    }

    fn draw_points(&mut self) {
        // The context stays as it was while only subagents work.
        let mut y = 100.0;
        self.context.push_str("0,100");
        for point in &self.timeline.points {
            let slot = [self.start_of(point.request), self.start_of(point.request + point.requests)];
            let [start, end] = slot;
            if let Some(tokens) = point.context_tokens {
                y = 100.0 - tokens.get() as f64 * 100.0 / self.top_context.get().max(1) as f64;
            }
            write!(self.context, " {start:.2},{y:.1} {end:.2},{y:.1}").ok();

            let width = (end - start).min(100.0 / FEWEST_WIDE_BARS) * 0.8;
            let height = percent(mean_cost(point), self.top_cost);
            self.bars.push(Bar {
                slot: [start, end - start],
                x: (start + end - width) / 2.0,
                width,
                height,
                aside: height * percent(point.aside, point.cost.unwrap_or_default()).min(100.0) / 100.0,
                has_price: point.cost.is_some(),
                tooltip: tooltip(point),
            });
            if point.prompts > 0 {
                self.prompts.push(start);
            }
        }
        self.context.push_str(" 100,100");
    }

    fn place_flags(&mut self) {
        let mut marks: Vec<_> = self.timeline.marks.iter().collect();
        marks.sort_by_key(|mark| Reverse(mark.cost));
        for mark in marks {
            let x = self.start_of(mark.request).midpoint(self.start_of(mark.request + 1));
            let has_letter = self.flags.iter().all(|other| !other.has_letter || (other.x - x).abs() >= FLAG_DISTANCE);
            self.flags.push(Flag { mark, x, has_letter });
        }
    }
}

fn mean_cost(point: &Point) -> MicroUsd {
    MicroUsd::new(point.cost.unwrap_or_default().get() / point.requests.max(1))
}

fn tooltip(point: &Point) -> String {
    let which = match point.requests {
        1 => format!("Request {}", point.request),
        count => format!("Requests {} to {}", point.request, point.request + count - 1),
    };
    let cost = point.cost.map_or("no price".to_owned(), format::money);
    match point.context_tokens {
        Some(tokens) => format!("{which}: {cost}, with a context of {} tokens", format::rough(tokens)),
        None => format!("{which}: {cost}"),
    }
}

pub(super) fn tone(kind: &MarkKind) -> &'static str {
    match kind {
        MarkKind::Compaction => "tone-good",
        MarkKind::ModelSwitch => "tone-busy",
        MarkKind::CacheExpired => "tone-warn",
        _ => "tone-bad",
    }
}
