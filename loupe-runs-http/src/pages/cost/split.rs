//! A cost in its parts, as one bar and a table.

use loupe_runs::{
    insight::{CostParts, LaneCosts},
    value::MicroUsd,
};

use crate::pages::format::percent;

/// The last is that of a rest.
const TONES: [&str; 5] = ["tone-accent", "tone-warn", "tone-good", "tone-busy", "tone-quiet"];

pub(super) struct Split {
    pub(super) heading: &'static str,
    pub(super) whole: MicroUsd,
    /// Those that are not nothing.
    pub(super) slices: Vec<Slice>,
}

pub(super) struct Slice {
    pub(super) name: &'static str,
    pub(super) cost: MicroUsd,
    pub(super) tone: &'static str,
    /// Where it begins in the bar, in percent.
    pub(super) start: f64,
    pub(super) width: f64,
}

impl Split {
    pub(super) fn both(parts: &CostParts, lanes: &LaneCosts) -> [Self; 2] {
        [Self::new("By kind of token", parts.named()), Self::new("By lane", lanes.named())]
    }

    fn new(heading: &'static str, named: [(&'static str, MicroUsd); 5]) -> Self {
        let whole = named.iter().map(|&(_, cost)| cost).sum();
        let mut slices = Vec::new();
        let mut start = 0.0;
        for ((name, cost), tone) in named.into_iter().zip(TONES) {
            if cost.get() > 0 {
                let width = percent(cost, whole);
                slices.push(Slice { name, cost, tone, start, width });
                start += width;
            }
        }
        Self { heading, whole, slices }
    }
}
