//! The metrics that a run takes from its surroundings: its bridge's other runs, and the load of its machine.

use crate::{
    record::{HostLoad, HostSample, Run},
    value::{Count, State, Timestamp},
};

/// Whether `other` was under way at some time within the span from `start` to `end`.
pub(crate) fn overlaps(other: &Run, (start, end): (Timestamp, Timestamp)) -> bool {
    // Without the check on its state, a lost run would overlap everything that came after it.
    let under_way = matches!(other.state, State::Preparing | State::Running | State::Stopping);
    other.started_at.is_some_and(|its_start| its_start < end)
        && other.ended_at.map_or(under_way, |its_end| its_end > start)
}

/// Folds the host samples within a run.
#[derive(Default)]
pub(crate) struct LoadMeter {
    samples: u64,
    cpu_sum: f64,
    cpu_samples: u32,
    peak_mem: Count,
    peak_swap: Count,
    on_battery: Option<bool>,
}

impl LoadMeter {
    pub(crate) fn add(&mut self, sample: &HostSample) {
        self.samples += 1;
        if !sample.cpu_pct.is_empty() {
            self.cpu_sum += sample.cpu_pct.iter().map(|core| core.get()).sum::<f64>() / sample.cpu_pct.len() as f64;
            self.cpu_samples = self.cpu_samples.saturating_add(1);
        }
        self.peak_mem = self.peak_mem.max(sample.mem_used);
        self.peak_swap = self.peak_swap.max(sample.swap_used);
        self.on_battery = self.on_battery.max(sample.on_ac.map(|on_ac| !on_ac));
    }

    /// Gives the run these values, unless its own came from more samples: the sweep has then taken some of them.
    pub(crate) fn settle(self, run: &mut Run) {
        let samples = Count::new(self.samples);
        if samples > run.host.map_or(Count::ZERO, |held| held.samples) {
            run.host = Some(HostLoad {
                samples,
                mean_cpu_pct: (self.cpu_samples > 0).then(|| self.cpu_sum / f64::from(self.cpu_samples)),
                peak_mem_bytes: self.peak_mem,
                peak_swap_bytes: self.peak_swap,
                on_battery: self.on_battery,
            });
        }
    }
}
