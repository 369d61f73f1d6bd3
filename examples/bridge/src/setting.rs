//! What every command that records runs works with.

use crate::{
    agents::Agent,
    client::{courier::Courier, spool::Destination},
    local::LocalStore,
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

impl Setting {
    /// The store that commands go to, where that is no server.
    pub(crate) fn local_store(&self) -> Option<&dyn LocalStore> {
        self.courier.as_ref().ok()?.client.local_store()
    }

    /// Notes that this machine's imports are to leave some turns out, where they go to the server that `to` names.
    pub(crate) fn note_wrapped_turns(&self, to: &Destination, keys: &[loupe_runs::value::RunKey]) {
        if let Ok(courier) = &self.courier
            && *to == self.destination
        {
            self.state.note_wrapped_turns(courier.client.address(), keys);
        }
    }
}
