//! Random choices.
//!
//! The demo's generators are seeded, so its data depends on the order of all draws.

use fastrand::Rng;
use uuid::{Builder, Uuid};

pub(super) fn id<Id: From<Uuid>>(rng: &mut Rng) -> Id {
    Builder::from_random_bytes(rng.u128(..).to_be_bytes()).into_uuid().into()
}

/// True in `times` out of `total` cases.
pub(super) fn chance(rng: &mut Rng, times: u8, total: u8) -> bool {
    rng.u8(..total) < times
}

/// One of `choices`, each as often as the weight before it says.
pub(super) fn weighted<T: Copy, const N: usize>(rng: &mut Rng, choices: [(u32, T); N]) -> T {
    let total: u32 = choices.iter().map(|(weight, _)| weight).sum();
    let mut draw = rng.u32(..total);
    for (weight, choice) in choices {
        if draw < weight {
            return choice;
        }
        draw -= weight;
    }
    choices[0].1
}
