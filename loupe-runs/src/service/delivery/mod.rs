//! Handing events and alerts to the host.

mod alerts;
mod digests;
mod events;

pub(crate) use alerts::receiver_id;
pub use events::Delivery;
