//! Which variant of an experiment a card runs with.

use crate::{answer::PinnedVariant, record::Pin, report::PinRequest, value::Timestamp};

/// Refreshes a card's pin. The card keeps its variant while the rule still offers it, and otherwise takes the
/// candidate.
pub(crate) fn resolve(pin: &mut Pin, request: &PinRequest, now: Timestamp) -> PinnedVariant {
    pin.updated_at = now;
    pin.offered.clone_from(&request.variants);

    let mut switched_from = None;
    if !request.variants.contains(&pin.variant) {
        switched_from = Some(std::mem::replace(&mut pin.variant, request.candidate.clone()));
    }
    PinnedVariant { variant: pin.variant.clone(), switched_from }
}
