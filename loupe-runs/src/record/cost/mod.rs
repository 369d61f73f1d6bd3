//! What a run spends: its usage as a whole, its paid requests, and the tallies that outlive those.

pub(super) mod payment;
pub(super) mod request;
pub(super) mod request_chunk;
pub(super) mod tally;
pub(super) mod usage;
