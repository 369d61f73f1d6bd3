//! The made-up machines.

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    record::HostSample,
    report::Heartbeat,
    value::{BridgeId, Count, Percent, Timestamp},
};

/// A bridge and the computer under it.
pub(super) struct Machine {
    pub(super) id: BridgeId,
    name: &'static str,
    version: &'static str,
    pub(super) harness: &'static str,
    pub(super) account: &'static str,
    /// How many agents it runs at once.
    pub(super) slots: u16,
    memory_gib: u64,
    on_battery: bool,
}

pub(super) static STUDIO: Machine = Machine {
    id: BridgeId::from_uuid(uuid::uuid!("5d0c7a11-de30-4000-8000-000000000001")),
    name: "studio (demo)",
    version: "1.8.2",
    harness: "claude-code",
    account: "team",
    slots: 3,
    memory_gib: 64,
    on_battery: false,
};
pub(super) static BUILD_BOX: Machine = Machine {
    id: BridgeId::from_uuid(uuid::uuid!("b81d0b02-de30-4000-8000-000000000002")),
    name: "build-box (demo)",
    harness: "codex",
    account: "ci",
    slots: 2,
    memory_gib: 32,
    ..STUDIO
};
/// The bridge that is paused today.
pub(super) static LAPTOP: Machine = Machine {
    id: BridgeId::from_uuid(uuid::uuid!("1a970903-de30-4000-8000-000000000003")),
    name: "laptop (demo)",
    account: "personal",
    slots: 1,
    memory_gib: 16,
    on_battery: true,
    ..STUDIO
};
/// The bridge that crashed today, came back, and went quiet.
pub(super) static SPARE: Machine = Machine {
    id: BridgeId::from_uuid(uuid::uuid!("e9a4e504-de30-4000-8000-000000000004")),
    name: "spare (demo)",
    version: "1.6.0",
    slots: 2,
    memory_gib: 8,
    ..STUDIO
};
/// The bridges that still send heartbeats.
pub(super) static LIVE: [&Machine; 3] = [&STUDIO, &BUILD_BOX, &LAPTOP];

impl Machine {
    /// A heartbeat that names no project yet.
    pub(super) fn heartbeat(&self) -> Result<Heartbeat> {
        let mut beat = Heartbeat::new(Vec::new(), self.version.parse()?);
        beat.name = Some(Some(self.name.parse()?));
        beat.capabilities = Some(vec!["commands".parse()?, "rerun-command".parse()?]);
        Ok(beat)
    }

    /// The machine's load at one moment.
    pub(super) fn sample(&self, at: Timestamp, rng: &mut Rng) -> Result<HostSample> {
        let memory = self.memory_gib << 30;
        let swap = if self.memory_gib <= 16 { rng.u64(..1 << 30) } else { 0 };
        let used = Count::new(rng.u64(memory / 3..memory * 4 / 5));
        let mut sample = HostSample::new(at, used, Count::new(memory));
        sample.swap_used = Count::new(swap);
        sample.cpu_pct = (0..4).map(|_| Percent::try_from(f64::from(rng.u8(10..95)))).collect::<Result<_, _>>()?;
        sample.on_ac = Some(!self.on_battery);
        Ok(sample)
    }
}
