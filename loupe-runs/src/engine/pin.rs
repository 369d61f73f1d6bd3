//! Which variant a card runs with.

use crate::{
    record::{Assignment, Pin},
    report::PinRequest,
    value::Timestamp,
};

/// Refreshes a pin, and moves it to the candidate if the rule no longer offers its variant.
pub(crate) fn resolve(pin: &mut Pin, request: &PinRequest, now: Timestamp) -> Assignment {
    pin.updated_at = now;
    let withdrawn = !request.variants.contains(&pin.variant);
    let switched_from = withdrawn.then(|| std::mem::replace(&mut pin.variant, request.candidate.clone()));
    Assignment { switched_from, ..Assignment::new(pin.experiment.clone(), pin.variant.clone()) }
}
