//! The host's bearer tokens, and what each allows.

use std::sync::Arc;

use async_trait::async_trait;
use loupe_runs::{
    Person,
    value::{AccountId, Labels, ProjectId},
};

use super::{HostError, Scope};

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
    /// What the token may be used for.
    pub scopes: Vec<Scope>,
    /// Limits the token to these of its account's projects. With `None` it reaches all of them.
    pub projects: Option<Vec<ProjectId>>,
    /// The labels that are stamped on each run that the token reports. They override the report's own.
    pub labels: Labels,
    /// The name of the token's holder, for a token that stamps no `user` label. It appears in the audit list, and as
    /// the `user` of a member's runs.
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

    /// The person who holds the token, to whom its bridges and runs belong.
    pub fn person(&self) -> Person {
        Person::new(self.account, &self.labels)
    }

    /// Whether [`projects`](Self::projects) lets the token reach `project`. Its account also needs a role there.
    pub fn reaches(&self, project: ProjectId) -> bool {
        match &self.projects {
            Some(projects) => projects.contains(&project),
            None => true,
        }
    }

    /// Whether the token has `scope`.
    pub fn allows(&self, scope: impl Into<Scope>) -> bool {
        self.scopes.contains(&scope.into())
    }
}

#[async_trait]
impl<T: Tokens + ?Sized> Tokens for Arc<T> {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        T::grant(self, token).await
    }
}
