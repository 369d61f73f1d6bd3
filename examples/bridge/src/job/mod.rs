//! `run`: one command, from its admission to its last report.
//!
//! The job comes first. Nothing that it reads or writes passes through the task that talks to the server, and no fault
//! of the wrapper's keeps it from running.
//!
//! | Thread | Does |
//! |---|---|
//! | The main one | [`life`] decides, and [`uplink`] delivers |
//! | [`signals`] | Waits for those that are sent to the wrapper |
//! | [`output`], one for each stream | Passes it on, and shows it to the [`capture`] |
//! | [`terminal`] | Passes on what is typed |
//! | [`watch`] | Looks for an agent's sessions, and reads them |

mod about;
mod admission;
mod agent_command;
mod capture;
mod child;
mod ending;
mod idleness;
mod inbox;
mod life;
mod log;
pub(crate) mod monitor;
pub(crate) mod orphans;
mod output;
mod process;
mod prompts;
mod record;
mod signals;
mod supervision;
mod system;
mod terminal;
mod tree;
mod uplink;
mod watch;

use std::{ffi::OsString, time::Duration};

pub(crate) use life::run;
use loupe_runs::{
    record::Schedule,
    value::{CardNumber, Cause, LabelKey, MicroUsd, Slug, SubjectId},
};
use nix::sys::signal::Signal;
pub(crate) use process::Exit;
pub(crate) use tree::kill_abandoned_job;

use crate::{agents::Agent, setting::Setting};

/// As `env` and `timeout` do, so that it is not taken for the command's own exit code.
pub(crate) const OWN_FAILURE: u8 = 125;

/// As `timeout` does, for a job that a limit of time or of money has stopped.
const AT_A_LIMIT: u8 = 124;

/// What to run, and how.
pub(crate) struct Job {
    pub(crate) command: Vec<OsString>,
    pub(crate) agent: Option<std::sync::Arc<dyn Agent>>,
    /// Whether a command that is no agent is watched for one that it starts.
    pub(crate) looks_for_agents: bool,
    pub(crate) naming: Naming,
    pub(crate) requires_server: bool,
    pub(crate) linger: Option<Duration>,
    pub(crate) grace: Duration,
    pub(crate) schedule: Option<Schedule>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) idle_timeout: Option<Duration>,
    pub(crate) max_cost: Option<MicroUsd>,
    pub(crate) keeps_log: bool,
    pub(crate) heartbeat: Duration,
}

impl Job {
    /// Whether budgets hold it back. They do unless the user says that it starts no agent.
    fn may_spend(&self) -> bool {
        self.agent.is_some() || self.looks_for_agents
    }
}

/// What the user calls a run.
#[derive(Default)]
pub(crate) struct Naming {
    pub(crate) card: Option<CardNumber>,
    /// The card's id on the host's board.
    pub(crate) card_id: Option<SubjectId>,
    pub(crate) job: Option<String>,
    pub(crate) title: Option<String>,
    pub(crate) is_titled_by_prompt: bool,
    pub(crate) labels: Vec<(LabelKey, String)>,
    pub(crate) work_kind: Option<Slug>,
}

/// What the life of a run waits for.
enum Event {
    /// The wrapper got a signal, alone or with its whole process group.
    Signal { signal: Signal, to_group: bool },
    /// A key was typed that sends the job this signal.
    Typed(Signal),
    /// The job has ended or was suspended.
    Changed(process::Status),
    /// An agent's sessions were read.
    Read(Box<capture::Reading>),
    /// The job has started an agent whose work can be neither counted nor stopped.
    OutOfReach,
    /// A person has asked for a stop, or a limit has with this cause.
    Stop(Option<Cause>),
    /// The server answers again after a long silence, or has lost the run.
    Reconnected,
    /// All that the job wrote to one stream is passed on, or could not be.
    Drained { has_lost_stdout: bool },
}

type Events = tokio::sync::mpsc::UnboundedSender<Event>;
