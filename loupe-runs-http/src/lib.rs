//! [axum] routers for [`loupe_runs`]: the API that bridges report to, the JSON reads and controls, the pages and the
//! MCP tools.
//!
//! The *host* is the program that serves these routers. It says what each token allows ([`Tokens`]) and who may reach
//! which project ([`Projects`]). An [`Api`] then gives routers, which the host merges into its own or nests under any
//! prefix.
//!
//! ```
//! use loupe_runs::{Project, Runs, store::MemoryStore, value::{AccountId, ProjectId}};
//! use loupe_runs_http::{Access, Api, Grant, Handle, HostError, Projects, Role, Scope, Tokens, async_trait};
//!
//! /// A host with one token and one project.
//! #[derive(Clone)]
//! struct Host { token: String, project: Project }
//!
//! #[async_trait]
//! impl Tokens for Host {
//!     async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
//!         if token != self.token {
//!             return Ok(None);
//!         }
//!         Ok(Some(Grant::new("token-1", self.project.owner, [Scope::Agent, Scope::Read])))
//!     }
//! }
//!
//! #[async_trait]
//! impl Projects for Host {
//!     async fn find(&self, _: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
//!         if handle != Handle::Id(self.project.id) && handle != Handle::Slug("website") {
//!             return Ok(None);
//!         }
//!         Ok(Some(Access::new(self.project.clone(), Role::Owner)))
//!     }
//!
//!     async fn owned_by(&self, _: AccountId) -> Result<Vec<ProjectId>, HostError> {
//!         Ok(vec![self.project.id])
//!     }
//! }
//!
//! let project = Project::new(ProjectId::random(), AccountId::random(), "Website");
//! let host = Host { token: "a long random text".into(), project };
//! let api = Api::new(Runs::new(MemoryStore::new()), host.clone(), host);
//! let app: axum::Router = axum::Router::new().nest("/agents", api.bridge_routes().merge(api.read_routes()));
//! ```
//!
//! # Features
//!
//! - `pages`: the web pages and their controls.
//! - `mcp`: the MCP tools.
//! - `otlp`: the receiver of the logs that agents export over OpenTelemetry.

#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "otlp")]
pub mod otlp;
#[cfg(feature = "pages")]
pub mod pages;

mod api;
mod download;
mod error;
mod host;
mod memory;
mod openapi;
mod rate_limit;
mod request;
mod routes;
mod spend_scope;

pub use api::Api;
/// The attribute that an implementation of a host's trait needs.
pub use async_trait::async_trait;
pub use error::ApiError;
pub use host::{Access, Grant, Handle, HostError, Projects, Scope, Tokens};
pub use loupe_runs::Role;
pub use openapi::openapi;
pub use rate_limit::RateLimits;
