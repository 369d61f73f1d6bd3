//! The host's projects, and the role that an account has in each.

use std::sync::Arc;

use async_trait::async_trait;
use loupe_runs::{
    Project, Role,
    value::{AccountId, ProjectId},
};

use super::HostError;

/// The host's projects.
#[async_trait]
pub trait Projects: Send + Sync + 'static {
    /// The project that `handle` names, if `account` has a role in it. Where several such projects share a
    /// slug, the account's own project comes first.
    async fn find(&self, account: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError>;

    /// Every project that `account` owns.
    async fn owned_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError>;

    /// Every project of which `account` is a [member](Project::members). The account's bridges may report to these
    /// projects and to the ones that it owns. By default there are none.
    async fn joined_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        let _ = account;
        Ok(Vec::new())
    }

    /// The projects that spend across projects covers for `account`: all in which it has a role. By default, those
    /// that it owns or has joined. Each such answer names its projects.
    async fn viewable_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok([self.owned_by(account).await?, self.joined_by(account).await?].concat())
    }
}

/// How a path names a project.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "the API names a project in these two ways")]
pub enum Handle<'a> {
    /// By its id.
    Id(ProjectId),
    /// By its slug: any text that a client sent, other than one with a control character.
    Slug(&'a str),
}

impl<'a> Handle<'a> {
    /// The id, if the handle is one. Together with [`slug`](Self::slug), it lets one query take either kind of handle.
    pub fn id(self) -> Option<ProjectId> {
        match self {
            Self::Id(id) => Some(id),
            Self::Slug(_) => None,
        }
    }

    /// The slug, if the handle is one.
    pub fn slug(self) -> Option<&'a str> {
        match self {
            Self::Id(_) => None,
            Self::Slug(slug) => Some(slug),
        }
    }
}

/// A project, and what one account may do in it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The project.
    pub project: Project,
    /// The account's role in it.
    pub role: Role,
}

impl Access {
    /// Access to `project` in `role`.
    pub fn new(project: Project, role: Role) -> Self {
        Self { project, role }
    }
}

#[async_trait]
impl<P: Projects + ?Sized> Projects for Arc<P> {
    async fn find(&self, account: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        P::find(self, account, handle).await
    }

    async fn owned_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        P::owned_by(self, account).await
    }

    async fn joined_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        P::joined_by(self, account).await
    }

    async fn viewable_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        P::viewable_by(self, account).await
    }
}
