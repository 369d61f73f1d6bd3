//! What every command that records runs works with.

use loupe_runs::{report::Heartbeat, value::ProjectId};

use crate::{
    agents::Agent,
    client::{courier::Courier, spool::Destination},
    local::LocalStore,
    prices::Prices,
    secrets::Secrets,
    state::{StateDir, host_name},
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

    /// What this machine's wrappers and followers, which are one bridge, say of it.
    pub(crate) fn heartbeat(&self, project: ProjectId) -> Heartbeat {
        let version = env!("CARGO_PKG_VERSION").parse().expect("Cargo checks the version");
        let mut beat = Heartbeat::new(self.state.projects_with(project), version);
        beat.name = Some(host_name().and_then(|host| format!("{:.40}", self.secrets.mask(&host)).parse().ok()));
        beat.capabilities = Some(["commands", "per-run"].into_iter().flat_map(str::parse).collect());
        beat.paused = Some(self.state.is_paused());
        beat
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
