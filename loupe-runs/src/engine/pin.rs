//! Which variant a card runs with.

use crate::{answer::PinnedVariant, record::Pin, report::PinRequest, value::Timestamp};

/// Refreshes a pin, and moves it to the candidate if the rule no longer offers its variant.
pub(crate) fn resolve(pin: &mut Pin, request: &PinRequest, now: Timestamp) -> PinnedVariant {
    pin.updated_at = now;
    pin.offered.clone_from(&request.variants);
    let mut switched_from = None;
    if !request.variants.contains(&pin.variant) {
        switched_from = Some(std::mem::replace(&mut pin.variant, request.candidate.clone()));
    }
    PinnedVariant { variant: pin.variant.clone(), switched_from }
}
