//! The config's tokens and projects, as the routers ask for them.

use std::{collections::HashMap, sync::Arc};

use loupe_runs::{
    Runs,
    value::{AccountId, ProjectId},
};
use loupe_runs_http::{Access, Grant, Handle, HostError, Projects, Role, Tokens, async_trait};

use crate::{
    config::{Config, Project},
    token::Digest,
};

pub(crate) struct Directory {
    config: Arc<Config>,
    pub(crate) runs: Runs,
    grants: HashMap<Digest, Grant>,
}

impl Directory {
    pub(crate) fn new(config: Arc<Config>, runs: Runs) -> Self {
        let grants = config.tokens.iter();
        let grants =
            grants.map(|token| (token.sha256, Grant::new(token.sha256.to_string(), token.account, &token.scopes)));
        Self { grants: grants.collect(), config, runs }
    }

    pub(crate) fn grant_of(&self, digest: &Digest) -> Option<&Grant> {
        self.grants.get(digest)
    }
}

pub(crate) fn role_in(project: &Project, account: AccountId) -> Option<Role> {
    if project.owner == account {
        Some(Role::Owner)
    } else if project.managers.contains(&account) {
        Some(Role::Manager)
    } else {
        project.viewers.contains(&account).then_some(Role::Viewer)
    }
}

#[async_trait]
impl Tokens for Directory {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        Ok(self.grant_of(&Digest::of(token)).cloned())
    }
}

#[async_trait]
impl Projects for Directory {
    async fn find(&self, account: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        let is_named = |project: &&Project| handle == Handle::Id(project.id) || handle == Handle::Slug(&project.slug);
        let found = self.config.projects.iter().find(is_named);
        let Some((project, role)) = found.and_then(|project| Some((project, role_in(project, account)?))) else {
            return Ok(None);
        };
        // The service itself refuses the projects of a deleted owner.
        let exists = role == Role::Owner || !self.runs.is_account_deleted(account).await?;
        Ok(exists.then(|| Access::new(project.into(), role)))
    }

    async fn owned_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(self.config.projects_of(account).map(|project| project.id).collect())
    }

    async fn viewable_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        let viewable = self.config.projects.iter().filter(|project| role_in(project, account).is_some());
        Ok(viewable.map(|project| project.id).collect())
    }
}
