//! What people do to runs, cards and bridges.

mod commands;
mod holds;
mod interactive;

pub(crate) use commands::pending_command_key;

use super::Runs;
use crate::{
    answer::{BridgeStatus, CommandStatus},
    record::Control,
};

/// What a page needs in order to offer controls, and the close of one interactive run. See [`Runs::controls`].
#[derive(Debug, Clone, Copy)]
pub struct Controls<'a> {
    runs: &'a Runs,
}

impl Runs {
    /// What a page needs in order to offer controls, and the close of one interactive run.
    pub fn controls(&self) -> Controls<'_> {
        Controls { runs: self }
    }
}

/// What a person should know of a run before they use a control on it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// Whether the caller's role lets them control, dismiss and delete the run.
    pub may_control: bool,
    /// See [`Facts::has_ended_badly`](crate::record::Facts::has_ended_badly).
    pub has_ended_badly: bool,
    /// The controls that [`Runs::control`] would accept now.
    pub controls: Vec<Control>,
    /// Its bridge, whether or not that follows the run's project; `None` if it never sent a heartbeat.
    pub bridge: Option<BridgeStatus>,
    /// Its latest stop, resume or rerun, if the bridge refused that or never answered, and the run has not moved since.
    pub failed_request: Option<CommandStatus>,
    /// [Why it ended](crate::record::Run::likeliest_reason), for people.
    pub likeliest_reason: Option<String>,
}
