//! The JSON routes and the MCP tools, through a router that a small host has nested under a prefix.

#![allow(clippy::unwrap_used, reason = "the helpers are test code too")]

mod bodies;
mod bridge;
mod checks;
mod controls;
mod grants;
mod host;
#[cfg(feature = "mcp")]
mod mcp;
mod reads;
mod requests;
#[cfg(all(feature = "mcp", feature = "pages"))]
mod roles;
mod schemas;
mod spend;
