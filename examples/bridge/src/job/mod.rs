//! `run`: one command, from its admission to its last report.
//!
//! The job comes first. Nothing that it reads or writes passes through the task that talks to the server, and no fault
//! of the wrapper's keeps it from running.
//!
//! | Module | Job |
//! |---|---|
//! | [`lifecycle`] | The steps of a run: [`admission`], [`supervision`] of the [`child`], and the last reports |
//! | [`process`] | Processes, signals and terminals |
//! | [`output`] | Passing the job's output on, and keeping its end and its log |
//! | [`agent`] | An agent's command line, and finding its sessions |
//! | [`reporting`] | Building the run's reports, and delivering them |
//!
//! All threads tell the main one what happens through one queue of [`Event`]s, the [`inbox`].
//!
//! | Thread | Does |
//! |---|---|
//! | The main one | Decides, and talks to the server |
//! | [`process::signals`] | Waits for the signals that are sent to the wrapper |
//! | [`output::stream`], one for each stream | Passes the stream on, and captures it |
//! | [`process::keyboard`] | Passes on what is typed |
//! | [`process::monitor`] | Hears what becomes of a job that has a terminal of its own |
//! | [`agent::watcher`] | Looks for an agent's sessions, and reads them |

mod admission;
mod agent;
mod child;
mod idleness;
mod inbox;
mod lifecycle;
mod output;
mod process;
mod reporting;
mod supervision;

use std::{ffi::OsString, sync::Arc, time::Duration};

pub(crate) use lifecycle::run;
use loupe_runs::{
    record::Schedule,
    value::{CardNumber, Cause, LabelKey, MicroUsd, Slug, SubjectId},
};
use nix::sys::signal::Signal;
use output::capture::SessionUpdate;
use process::{Status, signals::SentTo};
pub(crate) use process::{monitor, tree::kill_abandoned_job};
pub(crate) use reporting::orphans;

use crate::agents::Agent;

/// The exit code for a failure of the wrapper itself. `env` and `timeout` use it too, so that it is not taken for the
/// command's own code.
pub(crate) const EXIT_WRAPPER_FAILED: u8 = 125;

/// The exit code for a job that a limit of time or of money has stopped. `timeout` uses it too.
const EXIT_AT_LIMIT: u8 = 124;

/// What to run, and how.
pub(crate) struct Job {
    pub(crate) command: Vec<OsString>,
    /// The agent that the command is, or that the user has named.
    pub(crate) agent: Option<Arc<dyn Agent>>,
    /// Whether a command that is no agent is watched for one that it starts.
    pub(crate) looks_for_agents: bool,
    pub(crate) naming: Naming,
    /// Whether the job starts only once the server has taken its run.
    pub(crate) requires_server: bool,
    /// How long delivery may go on after the job's end, if the user has said.
    pub(crate) linger: Option<Duration>,
    /// The time between SIGTERM and SIGKILL in a stop.
    pub(crate) grace: Duration,
    pub(crate) schedule: Option<Schedule>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) idle_timeout: Option<Duration>,
    pub(crate) max_cost: Option<MicroUsd>,
    pub(crate) keeps_log: bool,
    pub(crate) heartbeat_interval: Duration,
}

impl Job {
    /// Whether budgets hold the job back. They do unless the user says that it starts no agent.
    fn obeys_budgets(&self) -> bool {
        self.agent.is_some() || self.looks_for_agents
    }
}

/// The subject, title and labels that the user has given a run.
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

/// Something that the main thread must act on.
enum Event {
    /// The wrapper got a signal.
    Signal { signal: Signal, sent_to: SentTo },
    /// A key was typed that sends the job this signal.
    Typed(Signal),
    /// The job has ended or was suspended.
    StatusChanged(Status),
    /// An agent's sessions were read.
    SessionsRead(Box<SessionUpdate>),
    /// The job has started an agent whose work can be neither counted nor stopped.
    AgentOutOfReach,
    /// The job is to be stopped: by a limit or a budget with this cause, or with none by a person.
    Stop(Option<Cause>),
    /// The server answers again after a long silence, or has lost the run.
    StateReportNeeded,
    /// All that the job wrote to one stream is passed on, or could not be.
    Drained { has_lost_stdout: bool },
}

type EventSender = tokio::sync::mpsc::UnboundedSender<Event>;
