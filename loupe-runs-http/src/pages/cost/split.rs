//! A cost in its parts, as one bar and a table.

use loupe_runs::{
    insight::{CostParts, LaneCosts},
    record::Lane,
    value::MicroUsd,
};

use crate::pages::{scale, tone::Tone};

/// The tone of each kind of token, in the order of [`CostParts::named`].
const TOKEN_TONES: [Tone; 5] = [Tone::Accent, Tone::Warn, Tone::Good, Tone::Busy, Tone::Quiet];

pub(super) struct Split {
    pub(super) heading: &'static str,
    pub(super) whole: MicroUsd,
    /// The parts whose cost is above zero.
    pub(super) slices: Vec<Slice>,
}

pub(super) struct Slice {
    pub(super) name: &'static str,
    pub(super) cost: MicroUsd,
    pub(super) tone: Tone,
    /// Where the slice begins, in percent of the bar's width.
    pub(super) start: f64,
    /// The width of the slice, in percent of the bar's width.
    pub(super) width: f64,
}

impl Split {
    pub(super) fn by_part_and_lane(parts: &CostParts, lanes: &LaneCosts) -> [Self; 2] {
        // The order is that of `LaneCosts::named`, whose last part is the cost that is in no request.
        let lane_tones = [
            Tone::of_lane(Lane::Main),
            Tone::of_lane(Lane::Subagent),
            Tone::of_lane(Lane::Compaction),
            Tone::of_lane(Lane::Other),
            Tone::Warn,
        ];
        [Self::new("By kind of token", parts.named(), TOKEN_TONES), Self::new("By lane", lanes.named(), lane_tones)]
    }

    fn new(heading: &'static str, parts: [(&'static str, MicroUsd); 5], tones: [Tone; 5]) -> Self {
        let whole: MicroUsd = parts.iter().map(|&(_, cost)| cost).sum();
        let mut slices = Vec::new();
        let mut start = 0.0;
        for ((name, cost), tone) in parts.into_iter().zip(tones) {
            if cost.get() > 0 {
                let width = scale::percent(cost.get(), whole.get());
                slices.push(Slice { name, cost, tone, start, width });
                start += width;
            }
        }
        Self { heading, whole, slices }
    }
}
