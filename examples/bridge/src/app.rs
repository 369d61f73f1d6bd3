//! The settings and connections that all commands which record runs share.

use loupe_runs::{
    report::Heartbeat,
    value::{ProjectId, RunKey},
};

use crate::{
    agents::Agent,
    client::{courier::Courier, spool::Destination},
    host::host_name,
    local::LocalStore,
    prices::Prices,
    secrets::Secrets,
    state::StateDir,
};

/// Makes a reader for each agent that the program knows.
pub(crate) type MakeAgents = fn() -> Vec<Box<dyn Agent>>;

/// Everything that a command needs to record runs.
pub(crate) struct AppContext {
    pub(crate) state: StateDir,
    pub(crate) destination: Destination,
    /// The connection to the destination, or the reason why there is none. A job runs without one.
    pub(crate) courier: anyhow::Result<Courier>,
    pub(crate) secrets: Secrets,
    pub(crate) prices: Prices,
    pub(crate) agents: MakeAgents,
}

impl AppContext {
    /// The local store, if commands go there and not to a server.
    pub(crate) fn local_store(&self) -> Option<&dyn LocalStore> {
        self.courier.as_ref().ok()?.client.local_store()
    }

    /// The heartbeat of this machine's wrappers and followers, which together are one bridge.
    pub(crate) fn heartbeat(&self, project: ProjectId) -> Heartbeat {
        let version = env!("CARGO_PKG_VERSION").parse().expect("Cargo checks the version");
        let mut heartbeat = Heartbeat::new(self.state.register_project(project), version);
        heartbeat.name = Some(host_name().and_then(|host| format!("{:.40}", self.secrets.mask(&host)).parse().ok()));
        heartbeat.capabilities = Some(["commands", "per-run"].into_iter().flat_map(str::parse).collect());
        heartbeat.paused = Some(self.state.is_paused());
        heartbeat
    }

    /// Notes that a wrapper reports these turns to `destination`, so that this machine's imports leave them out. It
    /// notes nothing for another destination than the present one.
    pub(crate) fn note_wrapped_turns(&self, destination: &Destination, keys: &[RunKey]) {
        if let Ok(courier) = &self.courier
            && *destination == self.destination
        {
            self.state.note_wrapped_turns(courier.client.address(), keys);
        }
    }
}
