//! The types that are the same for every agent: the events that decoders make, and the turns that the fold makes of
//! them.

pub(crate) mod call;
pub(crate) mod calls;
pub(crate) mod event;
pub(crate) mod spend;
pub(crate) mod turn;
pub(crate) mod unreadable;
