//! Which variant of an experiment a card runs with.

use crate::{
    record::Pin,
    report::PinRequest,
    value::{Timestamp, VariantName},
};

/// Refreshes the pin, which fixes a card's variant. The card keeps its variant while the request still offers it, and
/// otherwise takes the candidate that the bridge has drawn. Returns the variant that it has given up, if any.
pub(crate) fn resolve(pin: &mut Pin, request: &PinRequest, now: Timestamp) -> Option<VariantName> {
    pin.updated_at = now;
    pin.offered.clone_from(&request.variants);

    if request.variants.contains(&pin.variant) {
        return None;
    }
    Some(std::mem::replace(&mut pin.variant, request.candidate.clone()))
}
