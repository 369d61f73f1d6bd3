//! HTTP connections, inbound and outbound.

pub(crate) mod listen;
pub(crate) mod outbound;
