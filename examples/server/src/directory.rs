//! The config's tokens and projects, as the routers ask for them.

use std::{
    collections::HashMap,
    ops::Deref,
    path::Path,
    sync::{Arc, Mutex, PoisonError, RwLock},
};

use loupe_runs::{
    Runs,
    value::{AccountId, ProjectId},
};
use loupe_runs_http::{Access, Grant, Handle, HostError, Projects, Role, Tokens, async_trait};

use crate::{
    config::{Config, Project, Token},
    token::{Digest, SERVER_SCOPES},
};

pub(crate) struct Directory {
    listing: RwLock<Arc<Listing>>,
    reloading: Mutex<()>,
    pub(crate) runs: Runs,
}

/// One version of the config.
pub(crate) struct Listing {
    config: Config,
    /// Each with its place among the config's tokens.
    grants: HashMap<Digest, (usize, Grant)>,
}

impl Directory {
    pub(crate) fn new(config: Config, runs: Runs) -> Self {
        Self { listing: RwLock::new(Listing::of(config)), reloading: Mutex::default(), runs }
    }

    /// Goes by the file from now on, if that is sound. Of two reloads at once, the later reading holds.
    pub(crate) fn reload(&self, file: &Path) -> anyhow::Result<()> {
        let _turn = self.reloading.lock().unwrap_or_else(PoisonError::into_inner);
        let listing = Listing::of(Config::load(file)?);
        *self.listing.write().unwrap_or_else(PoisonError::into_inner) = listing;
        Ok(())
    }

    pub(crate) fn config(&self) -> Arc<Listing> {
        Arc::clone(&self.listing.read().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Listing {
    fn of(config: Config) -> Arc<Self> {
        let grant = |(place, token): (usize, &Token)| {
            let mut grant =
                Grant::new(token.sha256.to_string(), token.account, token.scopes.iter().map(|scope| &scope.0))
                    .stamping(token.labels.clone())
                    .named(config.name_of(token.account));
            if let Some(handles) = &token.projects {
                grant = grant.limited_to(handles.iter().filter_map(|handle| Some(config.project(handle)?.id)));
                grant.scopes.retain(|scope| !SERVER_SCOPES.contains(&scope.as_str()));
            }
            (token.sha256, (place, grant))
        };
        Arc::new(Self { grants: config.tokens.iter().enumerate().map(grant).collect(), config })
    }

    pub(crate) fn token(&self, digest: &Digest) -> Option<(&Token, &Grant)> {
        self.grants.get(digest).map(|(place, grant)| (&self.tokens[*place], grant))
    }
}

impl Deref for Listing {
    type Target = Config;

    fn deref(&self) -> &Config {
        &self.config
    }
}

#[async_trait]
impl Tokens for Directory {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        Ok(self.config().token(&Digest::of(token)).map(|(_, grant)| grant.clone()))
    }
}

#[async_trait]
impl Projects for Directory {
    async fn find(&self, account: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        let is_named = |project: &&Project| handle == Handle::Id(project.id) || handle == Handle::Slug(&project.slug);
        let config = self.config();
        let found = config.projects.iter().find(is_named);
        let Some((project, role)) = found.and_then(|project| Some((project, project.role_of(account)?))) else {
            return Ok(None);
        };
        // The service itself refuses the projects of a deleted owner.
        let exists = role == Role::Owner || !self.runs.upkeep().is_account_deleted(account).await?;
        Ok(exists.then(|| Access::new(project.into(), role)))
    }

    async fn owned_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        Ok(self.config().projects_of(account).map(|project| project.id).collect())
    }

    async fn joined_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        let config = self.config();
        let joined =
            config.projects.iter().filter(|project| project.owner != account && project.members.contains(&account));
        Ok(joined.map(|project| project.id).collect())
    }

    async fn viewable_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        let config = self.config();
        let viewable = config.projects.iter().filter(|project| project.role_of(account).is_some());
        Ok(viewable.map(|project| project.id).collect())
    }
}
