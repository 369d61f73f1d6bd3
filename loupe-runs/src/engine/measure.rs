//! The metrics that a run takes from its surroundings: its bridge's other runs, and the load of its machine.

use crate::{
    record::{HostLoad, HostSample, Run},
    value::{Count, RunId, Timestamp},
};

/// The time in which a run was under way. The end of a run that still is under way is [`Timestamp::MAX`].
///
/// Activities sort by their end first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Activity {
    pub(crate) end: Timestamp,
    pub(crate) start: Timestamp,
    pub(crate) run: RunId,
}

impl Activity {
    /// The activity of a run. A run with no start has none, and nor has one with no end that is not under way.
    pub(crate) fn of(run: &Run) -> Option<Self> {
        let start = run.started_at?;
        let end = match run.ended_at {
            Some(end) => end,
            None if run.is_under_way() => Timestamp::MAX,
            // A lost run has no end either, and must not overlap everything that came after it.
            None => return None,
        };
        Some(Self { end, start, run: run.id })
    }

    /// Whether `other` is of another run that was under way at the same time. Runs that only touch do not overlap.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.run != other.run && other.start < self.end && other.end > self.start
    }
}

/// The activities of all runs of one bridge, sorted by their ends.
pub(crate) struct Timeline(Vec<Activity>);

impl Timeline {
    pub(crate) fn new(mut activities: Vec<Activity>) -> Self {
        // A run that ended while the activities were read is there twice. Its real end sorts first, and is kept.
        activities.sort_unstable_by_key(|activity| (activity.run, activity.end));
        activities.dedup_by_key(|activity| activity.run);
        activities.sort_unstable();
        Self(activities)
    }

    /// How many runs overlap `run`, itself included. It is `None` unless the run had ended when the timeline was read.
    pub(crate) fn concurrent_runs(&self, run: &Run) -> Option<Count> {
        let activity = Activity::of(run)?;
        if run.ended_at.is_none() || self.0.binary_search(&activity).is_err() {
            return None;
        }
        let first_to_end_after_start = self.0.partition_point(|other| other.end <= activity.start);
        let others = self.0[first_to_end_after_start..].iter().filter(|other| activity.overlaps(other)).count();
        Some(Count::new(1 + others as u64))
    }
}

/// Adds up the host samples that were taken within a run.
#[derive(Default)]
pub(crate) struct LoadMeter {
    samples: u64,
    /// The sum of each sample's mean over its cores, in percent.
    cpu_sum: f64,
    /// How many samples are in `cpu_sum`. A sample with no cores is left out.
    cpu_samples: u32,
    peak_mem: Count,
    peak_swap: Count,
    /// Whether any sample was on battery. It is `None` while no sample knew the power source.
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
        if let Some(on_ac) = sample.on_ac {
            self.on_battery = Some(!on_ac || self.on_battery == Some(true));
        }
    }

    /// Stores the load on the run, if it comes from more samples than the load that the run has. With fewer, the
    /// retention sweep has deleted some of the samples.
    pub(crate) fn store_on(self, run: &mut Run) {
        let samples = Count::new(self.samples);
        let stored_samples = run.host.map(|load| load.samples).unwrap_or_default();
        if samples <= stored_samples {
            return;
        }
        let mean_cpu_pct = match self.cpu_samples {
            0 => None,
            count => Some(self.cpu_sum / f64::from(count)),
        };
        run.host = Some(HostLoad {
            samples,
            mean_cpu_pct,
            peak_mem_bytes: self.peak_mem,
            peak_swap_bytes: self.peak_swap,
            on_battery: self.on_battery,
        });
    }
}
