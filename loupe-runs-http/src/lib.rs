//! axum routers for loupe-runs.

#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "pages")]
pub mod pages;
