//! Who asks: a person, and their role in a project.

use std::fmt;

use crate::value::{AccountId, BridgeId, LabelValue, Labels};

/// The person that a bridge or a run belongs to: an account, with the `user` label that their token stamps, if any. So
/// two tokens of one account that stamp two users are two persons, and a new token of the same person goes on as
/// before.
///
/// An account converts to the person whose token stamps no user.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Person {
    pub(crate) account: AccountId,
    pub(crate) user: Option<LabelValue>,
}

impl Person {
    /// The holder of a token of `account` that stamps the labels `stamp`.
    pub fn new(account: AccountId, stamp: &Labels) -> Self {
        Self { account, user: stamp.user().cloned() }
    }

    /// The id under which this person's `bridge` is stored. It has the user hashed in, so that two persons of one
    /// account can use the same bridge id. Stored keys depend on this.
    pub(crate) fn stored_id_of(&self, bridge: BridgeId) -> BridgeId {
        match &self.user {
            Some(user) => uuid::Uuid::new_v5(&bridge.to_uuid(), user.as_bytes()).into(),
            None => bridge,
        }
    }
}

impl From<AccountId> for Person {
    fn from(account: AccountId) -> Self {
        Self { account, user: None }
    }
}

/// What an account may do in a project. Roles compare by how much they may read and control.
///
/// The owner and the members report. A viewer or a manager does so only if they are among the project's
/// [members](crate::Project::members) too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Reports runs, and reads and controls their own. Of other people's runs, a member sees only the spend.
    Member,
    /// Reads all runs, their output included.
    Viewer,
    /// Also controls all runs, sets budgets, pauses bridges and cards, and reads the audit list.
    Manager,
    /// Also reports runs.
    Owner,
}

/// Writes `member`, `viewer`, `manager` or `owner`.
impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Member => "member",
            Self::Viewer => "viewer",
            Self::Manager => "manager",
            Self::Owner => "owner",
        })
    }
}

/// The account on whose behalf a call is made. Set it as a project's [`caller`](crate::Project::caller), and each call
/// goes by its role.
///
/// ```
/// # use loupe_runs::{Caller, Error, Project, Role, Runs, report::StateReport, store::MemoryStore, value::*};
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
/// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
/// # let queued = StateReport::builder(BridgeId::named("build-1"), card, State::Queued, runs.now()).build()?;
/// let owners_run = runs.report_state(&project, RunKey::random(), &queued).await?.id;
///
/// let mut for_a_member = project.clone();
/// for_a_member.caller = Some(Caller::new(AccountId::random(), Role::Member).named("intern"));
/// assert!(matches!(runs.run(&for_a_member, owners_run).await, Err(Error::RunNotFound)));
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caller {
    /// The caller's account.
    pub account: AccountId,
    /// The account's role in the project.
    pub role: Role,
    /// What the caller is called if their token stamps no `user`: in the audit list, and as the `user` of a member's
    /// runs.
    pub name: String,
}

impl Caller {
    /// A caller whose name is the account's id.
    pub fn new(account: AccountId, role: Role) -> Self {
        Self { account, role, name: account.to_string() }
    }

    /// Sets the [`name`](Self::name).
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }
}
