//! The made-up machines and models.

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    record::{HostSample, ModelUsage, TokenCounts},
    report::Heartbeat,
    value::{BridgeId, Count, MicroUsd, Percent, Timestamp},
};
use uuid::{Builder, Uuid};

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
/// Paused today.
pub(super) static LAPTOP: Machine = Machine {
    id: BridgeId::from_uuid(uuid::uuid!("1a970903-de30-4000-8000-000000000003")),
    name: "laptop (demo)",
    account: "personal",
    slots: 1,
    memory_gib: 16,
    on_battery: true,
    ..STUDIO
};
/// Crashed today, came back, and went quiet.
pub(super) static SPARE: Machine = Machine {
    id: BridgeId::from_uuid(uuid::uuid!("e9a4e504-de30-4000-8000-000000000004")),
    name: "spare (demo)",
    version: "1.6.0",
    slots: 2,
    memory_gib: 8,
    ..STUDIO
};
pub(super) static LIVE: [&Machine; 3] = [&STUDIO, &BUILD_BOX, &LAPTOP];

impl Machine {
    /// It names no project yet.
    pub(super) fn heartbeat(&self) -> Result<Heartbeat> {
        let mut beat = Heartbeat::new(Vec::new(), self.version.parse()?);
        beat.name = Some(Some(self.name.parse()?));
        beat.capabilities = Some(vec!["commands".parse()?, "rerun-command".parse()?]);
        Ok(beat)
    }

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

pub(super) struct Model {
    pub(super) name: &'static str,
    /// Cents for a million input tokens, if the bridge knows.
    price: Option<u64>,
}

pub(super) static LARGE: Model = Model { name: "demo-large", price: Some(500) };
pub(super) static MEDIUM: Model = Model { name: "demo-medium", price: Some(200) };
pub(super) static SMALL: Model = Model { name: "demo-small", price: Some(50) };
pub(super) static LOCAL: Model = Model { name: "demo-local", price: None };

impl Model {
    pub(super) fn named(name: Option<&str>) -> &'static Self {
        [&LARGE, &SMALL, &LOCAL].into_iter().find(|model| Some(model.name) == name).unwrap_or(&MEDIUM)
    }

    /// What it uses in so many seconds of work.
    pub(super) fn usage(&self, seconds: u64, rng: &mut Rng) -> ModelUsage {
        let [input, output, read, write] =
            [8..16, 18..32, 1400..2600, 60..110].map(|a_second| seconds * rng.u64(a_second) + rng.u64(..100));
        let as_input_tokens = input + output * 5 + read / 10 + write * 5 / 4;
        let cost = self.price.map(|price| MicroUsd::new(as_input_tokens * price / 100));
        ModelUsage::new(TokenCounts::new(input, output).cache_read(read).cache_write(write), cost)
    }
}

pub(super) fn id<Id: From<Uuid>>(rng: &mut Rng) -> Id {
    Builder::from_random_bytes(rng.u128(..).to_be_bytes()).into_uuid().into()
}

/// One of `choices`, each as often as its weight says.
pub(super) fn weighted<T: Copy, const N: usize>(rng: &mut Rng, choices: [(u32, T); N]) -> T {
    let mut draw = rng.u32(..choices.iter().map(|(weight, _)| weight).sum::<u32>());
    for (weight, choice) in choices {
        let Some(rest) = draw.checked_sub(weight) else { return choice };
        draw = rest;
    }
    choices[0].1
}
