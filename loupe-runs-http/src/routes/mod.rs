//! The JSON routes. Each module adds the method of [`Api`](crate::Api) that gives its router.

mod bridge;
mod controls;
#[cfg(feature = "mcp")]
mod mcp;
mod reads;
