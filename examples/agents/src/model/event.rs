//! What a line says, in terms that are the same for every agent.

#![expect(clippy::exhaustive_structs, reason = "each agent's decoder makes these")]

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
};

use loupe_runs::{
    record::Lane,
    value::{Cause, Timestamp},
};

use crate::{Call, Charge, Paid, Service, Tokens};

/// The model of a request whose lines name none.
pub(crate) const UNKNOWN_MODEL: &str = "unknown";

/// One thing that a line says. Unless noted otherwise, it is about the turn that its file began last.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A turn begins. One that gets no prompt, such as a compaction, is part of the turn before it.
    TurnStart(TurnStart),
    /// What a person or a script asked for.
    Prompt(String),
    /// A command of the agent's own, or of the shell. It makes a run only if something is spent on it.
    Command(String),
    /// The state of the turn from this moment on.
    TurnState(Timestamp, TurnState),
    /// A request was answered. The same request may come any number of times, from any files.
    Request(Request),
    /// The main conversation's model said this.
    Said(Timestamp, String),
    /// The tool call with this id began.
    ToolStart(String, Call),
    /// A tool call ran a shell script, besides any others.
    ToolRan {
        /// The call.
        id: String,
        /// The script.
        script: String,
    },
    /// A tool call, or a part of one, failed.
    ToolFailed(String),
    /// A tool call has its result.
    ToolEnd {
        /// The call.
        id: String,
        /// When the result came.
        at: Timestamp,
        /// The background task that it started.
        background_id: Option<String>,
    },
    /// The conversation was compacted, by a request that may be in no line.
    Compaction,
    /// A request was paid for, but no line has its counts, so the turn's usage is an estimate.
    UncountedRequest,
    /// What the session has spent since it began, as a process states it at its end.
    Totals(Totals),
    /// What the main conversation alone has spent since it began, with no cost. It is used for a run that stores
    /// nothing.
    RunningTotal(Tokens),
    /// The main conversation runs this model.
    Model(String),
    /// The turn started a subagent, whose work is in a file of its own.
    SubagentStarted {
        /// Its [thread](Request::thread).
        thread: String,
        /// Whether it has ended. Otherwise it works on in the background, perhaps during later turns.
        is_over: bool,
    },
    /// What the lines of a subagent show so far.
    SubagentSeen {
        /// Its [thread](Request::thread).
        thread: String,
        /// The tool call that started it, if that is known.
        call: Option<String>,
        /// Whether its last answer asks for no tool.
        has_answered: bool,
    },
    /// The id of the turn that a subagent's work becomes, if its session has no turn at all.
    SubagentAlone {
        /// Its [thread](Request::thread).
        thread: String,
        /// The id.
        turn: String,
    },
    /// The session is a fork of the session with this id.
    ForkOf(String),
    /// The first lines of the file are gone, so the next totals include turns that the file lacks.
    StartMissing,
    /// A person drives the session.
    Interactive,
    /// An earlier [reader](crate::READER_VERSION) mistook this for the id of a turn, and imported a run for it.
    NotATurn(String),
    /// The printed events that follow belong to the session with this id.
    Session(String),
}

impl Event {
    /// The events of a tool call's result.
    pub fn tool_result(id: &str, at: Timestamp, has_failed: bool) -> impl Iterator<Item = Self> + use<> {
        let end = Self::ToolEnd { id: id.to_owned(), at, background_id: None };
        let failure = if has_failed { Some(Self::ToolFailed(id.to_owned())) } else { None };
        std::iter::once(end).chain(failure)
    }

    /// When the event happened, if it says so. A decoder gives [`Timestamp::MIN`] to an event that has no time of its
    /// own.
    pub(crate) fn time(&self) -> Option<Timestamp> {
        let at = match self {
            Self::TurnStart(start) => start.at,
            Self::Request(request) => request.at,
            Self::TurnState(at, _) | Self::Said(at, _) | Self::ToolEnd { at, .. } => *at,
            Self::ToolStart(_, call) => call.started_at,
            _ => return None,
        };
        if at > Timestamp::MIN { Some(at) } else { None }
    }

    /// Whether the event is marked as one that a fork has copied from its parent.
    pub(crate) fn is_copy(&self) -> bool {
        match self {
            Self::TurnStart(start) => start.is_copy,
            Self::Request(request) => request.is_copy,
            _ => false,
        }
    }
}

/// The beginning of a turn.
#[derive(Debug, Clone, PartialEq)]
pub struct TurnStart {
    /// The turn's id, which is the same in every copy. Servers have stored its [key](crate::key_of_turn), so it must
    /// never change.
    pub id: String,
    /// When it began.
    pub at: Timestamp,
    /// The id that a fork of this session gives its copy of the turn, where that is not `id`.
    pub id_in_forks: Option<String>,
    /// Whether a fork has copied it from its parent.
    pub is_copy: bool,
    /// The folder that it works in.
    pub folder: Option<PathBuf>,
    /// The address of the Git repository there.
    pub origin: Option<String>,
    /// The Git branch there.
    pub branch: Option<String>,
}

impl TurnStart {
    /// A turn of which only the id and the time are known.
    pub fn new(id: String, at: Timestamp) -> Self {
        Self { id, at, id_in_forks: None, is_copy: false, folder: None, origin: None, branch: None }
    }
}

/// The state of a turn.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum TurnState {
    /// It waits for a tool or for the model. If nothing follows, it was killed.
    Working,
    /// The model has said something. If nothing follows, it has succeeded.
    Answered,
    /// It has succeeded.
    Succeeded,
    /// It has failed, or was interrupted.
    Failed(Cause),
}

/// One paid request.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// A key that is the same in every repeat of the request, and unique within its session. See [`Request::key_of`].
    pub key: u64,
    /// The provider's id of it.
    pub id: Option<String>,
    /// When it was answered.
    pub at: Timestamp,
    /// The model that answered.
    pub model: String,
    /// Its tokens. If the request is repeated, the repeat with the most output counts.
    pub tokens: Tokens,
    /// What else decides its price.
    pub service: Service,
    /// The dollars that the agent states for it.
    pub cost: Option<f64>,
    /// What it was for.
    pub lane: Lane,
    /// The subagent that made it; `None` in the main conversation's file.
    pub thread: Option<String>,
    /// The id of the turn that a subagent's request is part of. Without one, the request's time decides.
    pub turn: Option<String>,
    /// The size of its largest prompt, where that is known.
    pub context: Option<u64>,
    /// All that its conversation has spent up to and including it, with the work before a fork, if the agent says so.
    pub running_total: Option<Tokens>,
    /// Whether a fork has copied it from its parent.
    pub is_copy: bool,
    /// Whether it is known only from a running count, which can miss requests.
    pub is_inferred: bool,
}

impl Request {
    /// A request of the main conversation at the standard prices.
    pub fn new(key: u64, at: Timestamp, model: String, tokens: Tokens) -> Self {
        Self {
            key,
            id: None,
            at,
            model,
            tokens,
            service: Service::default(),
            cost: None,
            lane: Lane::Main,
            thread: None,
            turn: None,
            context: Some(tokens.context()),
            running_total: None,
            is_copy: false,
            is_inferred: false,
        }
    }

    /// Marks the request as made by the subagent `thread`, if one is given.
    #[must_use]
    pub fn by_subagent(self, thread: Option<&str>) -> Self {
        match thread {
            Some(thread) => Self { thread: Some(thread.to_owned()), lane: Lane::Subagent, ..self },
            None => self,
        }
    }

    /// A key from whatever identifies a request. It is never stored.
    pub fn key_of(identity: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        hasher.finish()
    }
}

impl From<&Request> for Charge {
    fn from(request: &Request) -> Self {
        let paid = Paid { at: request.at, lane: request.lane, thread: request.thread.clone(), id: request.id.clone() };
        Self {
            model: request.model.clone(),
            tokens: request.tokens,
            service: request.service.clone(),
            cost: request.cost,
            is_sum: false,
            paid: Some(paid),
        }
    }
}

/// What a session has spent since it began, across resumes and forks.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Totals {
    /// The totals of each model, under the name that it was asked for by. Its answers may have another name.
    pub models: BTreeMap<String, ModelTotal>,
    /// When the counting began, in Unix milliseconds. Totals that continue these have the same value.
    pub counted_since: Option<i64>,
}

/// One model's part of some [`Totals`].
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ModelTotal {
    /// Its tokens.
    pub tokens: Tokens,
    /// The dollars that the agent states.
    pub cost: Option<f64>,
    /// Whether that cost may be made up, for a model that the agent does not know.
    pub is_cost_in_doubt: bool,
}
