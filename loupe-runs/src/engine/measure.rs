//! The metrics that a run takes from its surroundings: its bridge's other runs, and the load of its machine.

use crate::{
    record::{HostLoad, HostSample, Run},
    value::{Count, RunId, Timestamp},
};

/// When a run was under way. One that still is lasts for ever.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Activity {
    pub(crate) end: Timestamp,
    pub(crate) start: Timestamp,
    pub(crate) run: RunId,
}

impl Activity {
    pub(crate) fn of(run: &Run) -> Option<Self> {
        // Without the check on its state, a lost run would overlap everything that came after it.
        let under_way = run.is_under_way();
        Some(Self { end: run.ended_at.or(under_way.then_some(Timestamp::MAX))?, start: run.started_at?, run: run.id })
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.run != other.run && other.start < self.end && other.end > self.start
    }
}

/// The activities of all runs of one bridge, by their ends.
pub(crate) struct Timeline(Vec<Activity>);

impl Timeline {
    pub(crate) fn new(mut activities: Vec<Activity>) -> Self {
        // One that ended while they were read is there twice, and its end sorts before none.
        activities.sort_unstable_by_key(|activity| (activity.run, activity.end));
        activities.dedup_by_key(|activity| activity.run);
        activities.sort_unstable();
        Self(activities)
    }

    /// How many runs overlap an ended `run`, itself included; `None` if it ended after the timeline was read.
    pub(crate) fn concurrent_runs(&self, run: &Run) -> Option<Count> {
        let own = Activity::of(run).filter(|own| run.ended_at.is_some() && self.0.binary_search(own).is_ok())?;
        let ending_later = &self.0[self.0.partition_point(|other| other.end <= own.start)..];
        Some(Count::new(1 + ending_later.iter().filter(|other| own.overlaps(other)).count() as u64))
    }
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
