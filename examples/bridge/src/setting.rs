//! What every command that records runs works with.

use crate::{
    agents::Agent,
    client::{courier::Courier, spool::Destination},
    prices::Prices,
    secrets::Secrets,
    state::StateDir,
};

pub(crate) struct Setting {
    pub(crate) state: StateDir,
    pub(crate) destination: Destination,
    /// Or why there is none.
    pub(crate) courier: anyhow::Result<Courier>,
    pub(crate) secrets: Secrets,
    pub(crate) prices: Prices,
    pub(crate) agents: fn() -> Vec<Box<dyn Agent>>,
}
