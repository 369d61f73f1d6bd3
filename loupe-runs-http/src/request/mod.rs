//! Reading a request: its path, its parameters and its body.

pub(crate) mod body;
mod params;
mod path;
mod queries;
mod zone;

pub(crate) use params::Params;
pub(crate) use path::{PathParams, parse_run_ref};
pub(crate) use queries::MAX_GROUPS;
#[cfg(feature = "pages")]
pub(crate) use zone::Zone;
