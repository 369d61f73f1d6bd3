//! Answers the library's questions about tokens and projects from the config.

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

use crate::config::{
    Config, Project, Token,
    token::{Digest, SERVER_SCOPES},
};

/// The current config, which a reload replaces.
pub(crate) struct Directory {
    current: RwLock<Arc<ConfigSnapshot>>,
    /// Held from the reading of the file to the swap, so that of two reloads at once the later reading wins.
    reload_lock: Mutex<()>,
    pub(super) runs: Runs,
}

/// One version of the config, with its tokens indexed by digest.
pub(crate) struct ConfigSnapshot {
    config: Config,
    grants: HashMap<Digest, IndexedGrant>,
}

struct IndexedGrant {
    /// The position of the grant's token among the config's tokens.
    token_index: usize,
    grant: Grant,
}

impl Directory {
    pub(crate) fn new(config: Config, runs: Runs) -> Self {
        Self { current: RwLock::new(Arc::new(ConfigSnapshot::new(config))), reload_lock: Mutex::default(), runs }
    }

    /// Reads the config from `file` again. If that is not valid, the old config stays.
    pub(crate) fn reload(&self, file: &Path) -> anyhow::Result<()> {
        let _guard = self.reload_lock.lock().unwrap_or_else(PoisonError::into_inner);
        let snapshot = Arc::new(ConfigSnapshot::new(Config::load(file)?));
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = snapshot;
        Ok(())
    }

    pub(crate) fn config(&self) -> Arc<ConfigSnapshot> {
        Arc::clone(&self.current.read().unwrap_or_else(PoisonError::into_inner))
    }
}

impl ConfigSnapshot {
    fn new(config: Config) -> Self {
        let mut grants = HashMap::with_capacity(config.tokens.len());
        for (token_index, token) in config.tokens.iter().enumerate() {
            grants.insert(token.sha256, IndexedGrant { token_index, grant: grant_of(token, &config) });
        }
        Self { config, grants }
    }

    /// The token with this digest, and what it allows.
    pub(super) fn token(&self, digest: &Digest) -> Option<(&Token, &Grant)> {
        let IndexedGrant { token_index, grant } = self.grants.get(digest)?;
        Some((&self.config.tokens[*token_index], grant))
    }
}

/// What `token` allows. A token that is limited to projects loses the scopes that are about the whole server.
fn grant_of(token: &Token, config: &Config) -> Grant {
    let scopes = token.scopes.iter().map(|scope| &scope.0);
    let mut grant = Grant::new(token.sha256.to_string(), token.account, scopes)
        .stamping(token.labels.clone())
        .named(config.name_of(token.account));
    if let Some(handles) = &token.projects {
        grant = grant.limited_to(config.project_ids(handles));
        grant.scopes.retain(|scope| !SERVER_SCOPES.contains(&scope.as_str()));
    }
    grant
}

impl Deref for ConfigSnapshot {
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
        let config = self.config();
        let Some(project) = config.projects.iter().find(|project| has_handle(project, &handle)) else {
            return Ok(None);
        };
        let Some(role) = project.role_of(account) else { return Ok(None) };
        // An owner needs no check here, since the service itself refuses the projects of a deleted owner.
        if role != Role::Owner && self.runs.upkeep().is_account_deleted(account).await? {
            return Ok(None);
        }
        Ok(Some(Access::new(project.into(), role)))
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

fn has_handle(project: &Project, handle: &Handle<'_>) -> bool {
    *handle == Handle::Id(project.id) || *handle == Handle::Slug(&project.slug)
}
