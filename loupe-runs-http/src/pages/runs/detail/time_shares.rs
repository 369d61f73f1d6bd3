//! The bars on a run's page that show where its time went.

use std::{cmp::Reverse, collections::BTreeMap};

use loupe_runs::{answer::Metrics, value::Count};

use crate::pages::{scale, tone::Tone};

/// A span of time, as a part of a bar.
pub(super) struct TimeShare {
    pub(super) name: String,
    pub(super) tone: Tone,
    pub(super) ms: Count,
    /// Where the part begins, in percent of the bar's width.
    pub(super) x: f64,
    /// The width of the part, in percent of the bar's width.
    pub(super) percent: f64,
}

/// The time of the model, the time of tools and the idle time, side by side in one bar. The list is empty unless all
/// three are known.
pub(super) fn by_activity(metrics: &Metrics) -> Vec<TimeShare> {
    let (Some(model), Some(tools), Some(idle)) = (metrics.model_time_ms, metrics.tool_time_ms, metrics.idle_gap_ms)
    else {
        return Vec::new();
    };

    let whole = model + tools + idle;
    let mut shares = Vec::new();
    let mut x = 0.0;
    for (name, tone, ms) in [("Model", Tone::Good, model), ("Tools", Tone::Busy, tools), ("Idle", Tone::Quiet, idle)] {
        let percent = scale::percent(ms.get(), whole.get());
        shares.push(TimeShare { name: name.to_owned(), tone, ms, x, percent });
        x += percent;
    }
    shares
}

/// A bar for each bucket of tool calls. The longest comes first, and has the whole width.
pub(super) fn by_bucket(times: BTreeMap<String, Count>) -> Vec<TimeShare> {
    // A project without rules for buckets has only this one, which tells nothing.
    if times.keys().all(|name| name == "other") {
        return Vec::new();
    }

    let longest = times.values().copied().max().unwrap_or_default();
    let mut shares = Vec::new();
    for (name, ms) in times {
        let percent = scale::percent(ms.get(), longest.get());
        shares.push(TimeShare { name, tone: Tone::Busy, ms, x: 0.0, percent });
    }
    shares.sort_by_key(|share| Reverse(share.ms));
    shares
}
