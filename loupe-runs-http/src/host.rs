//! What the host supplies: its tokens and its projects.

use std::sync::Arc;

use async_trait::async_trait;
use loupe_runs::{
    Person, Project, Role,
    value::{AccountId, Labels, ProjectId},
};

use crate::Scope;

/// A lookup of the host failed. It is logged, so it must not hold a token. The client gets a 503 and tries again.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// The host's bearer tokens.
#[async_trait]
pub trait Tokens: Send + Sync + 'static {
    /// What `token` allows; `None` if it is unknown, expired or revoked.
    ///
    /// Never answer `None` for a lookup that failed: a bridge throws its report away on the 401.
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError>;
}

/// What a token allows.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grant {
    /// Names the token to the rate limiter, which may store it. It is never the token itself.
    pub token_id: String,
    /// The account that the token acts for.
    pub account: AccountId,
    /// What it may be used for.
    pub scopes: Vec<Scope>,
    /// The only projects that it reaches, of those that its account does; `None` is all of them.
    pub projects: Option<Vec<ProjectId>>,
    /// The labels that each run gets which it reports, over the report's own.
    pub labels: Labels,
    /// What its holder is called where it stamps no `user`: in the audit list, and as the `user` of a member's runs.
    pub name: String,
}

impl Grant {
    /// The grant of the token that the host calls `token_id`.
    pub fn new(
        token_id: impl Into<String>,
        account: AccountId,
        scopes: impl IntoIterator<Item = impl Into<Scope>>,
    ) -> Self {
        let scopes = scopes.into_iter().map(Into::into).collect();
        Self {
            token_id: token_id.into(),
            account,
            scopes,
            projects: None,
            labels: Labels::new(),
            name: account.to_string(),
        }
    }

    /// Sets [`projects`](Self::projects).
    #[must_use]
    pub fn limited_to(self, projects: impl IntoIterator<Item = ProjectId>) -> Self {
        Self { projects: Some(projects.into_iter().collect()), ..self }
    }

    /// Sets [`labels`](Self::labels).
    #[must_use]
    pub fn stamping(self, labels: Labels) -> Self {
        Self { labels, ..self }
    }

    /// Sets the [`name`](Self::name), which is the account's id by default.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Whose bridges and runs are its holder's.
    pub fn person(&self) -> Person {
        Person::new(self.account, &self.labels)
    }

    /// Whether its own limit lets it reach `project`. Its account must do so too.
    pub fn reaches(&self, project: ProjectId) -> bool {
        self.projects.as_ref().is_none_or(|projects| projects.contains(&project))
    }

    /// Whether `scope` is among its scopes.
    pub fn allows(&self, scope: impl Into<Scope>) -> bool {
        self.scopes.contains(&scope.into())
    }
}

/// The host's projects.
#[async_trait]
pub trait Projects: Send + Sync + 'static {
    /// The project that `handle` names, if `account` has a role in it. Where several such projects share a
    /// slug, its own comes first.
    async fn find(&self, account: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError>;

    /// Every project that `account` owns.
    async fn owned_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError>;

    /// Every project of which `account` is a [member](Project::members). Its bridges follow those and the ones that it
    /// owns. By default there are none.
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
    /// The id, if it is one. With [`slug`](Self::slug), one query can take either.
    pub fn id(self) -> Option<ProjectId> {
        if let Self::Id(id) = self { Some(id) } else { None }
    }

    /// The slug, if it is one.
    pub fn slug(self) -> Option<&'a str> {
        if let Self::Slug(slug) = self { Some(slug) } else { None }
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
impl<T: Tokens + ?Sized> Tokens for Arc<T> {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        T::grant(self, token).await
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
