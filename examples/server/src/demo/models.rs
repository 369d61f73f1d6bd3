//! The made-up models.

use std::ops::Range;

use fastrand::Rng;
use loupe_runs::{
    record::{ModelUsage, TokenCounts},
    value::MicroUsd,
};

pub(super) struct Model {
    pub(super) name: &'static str,
    /// The price of a million input tokens, if the bridge knows it.
    cents_per_million: Option<u64>,
}

pub(super) static LARGE: Model = Model { name: "demo-large", cents_per_million: Some(500) };
pub(super) static MEDIUM: Model = Model { name: "demo-medium", cents_per_million: Some(200) };
pub(super) static SMALL: Model = Model { name: "demo-small", cents_per_million: Some(50) };
pub(super) static LOCAL: Model = Model { name: "demo-local", cents_per_million: None };

impl Model {
    /// The model with this name, or else the medium one.
    pub(super) fn named(name: Option<&str>) -> &'static Self {
        [&LARGE, &SMALL, &LOCAL].into_iter().find(|model| Some(model.name) == name).unwrap_or(&MEDIUM)
    }

    /// What the model uses in so many seconds of work.
    pub(super) fn usage(&self, seconds: u64, rng: &mut Rng) -> ModelUsage {
        let mut tokens = |per_second: Range<u64>| seconds * rng.u64(per_second) + rng.u64(..100);
        let input = tokens(8..16);
        let output = tokens(18..32);
        let cache_read = tokens(1400..2600);
        let cache_write = tokens(60..110);

        let as_input_tokens = input + output * 5 + cache_read / 10 + cache_write * 5 / 4;
        let cost = self.cents_per_million.map(|price| MicroUsd::new(as_input_tokens * price / 100));
        ModelUsage::new(TokenCounts::new(input, output).cache_read(cache_read).cache_write(cache_write), cost)
    }
}
