//! The host's tokens and projects: all that the bridge routes, the reads and the MCP tools need from the host.

use loupe_runs::{
    Project,
    value::{AccountId, ProjectId},
};
use loupe_runs_http::{Access, Grant, Handle, HostError, Projects, Role, Tokens, async_trait};
use sha2::{Digest, Sha256};
use sqlx::PgPool;
use uuid::Uuid;

/// Looks tokens and projects up in the host's own tables.
pub(crate) struct Directory(pub(crate) PgPool);

#[async_trait]
impl Tokens for Directory {
    async fn grant(&self, token: &str) -> Result<Option<Grant>, HostError> {
        let query = sqlx::query_as("SELECT id::text, account, scopes FROM tokens WHERE sha256 = $1");
        let row: Option<(String, Uuid, Vec<String>)> = query.bind(digest(token)).fetch_optional(&self.0).await?;
        Ok(row.map(|(id, account, scopes)| Grant::new(id, account.into(), scopes)))
    }
}

#[async_trait]
impl Projects for Directory {
    async fn find(&self, account: AccountId, handle: Handle<'_>) -> Result<Option<Access>, HostError> {
        let query = sqlx::query_as("SELECT id, name FROM projects WHERE owner = $1 AND (id = $2 OR slug = $3)");
        let query = query.bind(account.to_uuid()).bind(handle.id().map(Uuid::from)).bind(handle.slug());
        let row: Option<(Uuid, String)> = query.fetch_optional(&self.0).await?;
        Ok(row.map(|(id, name)| Access::new(Project::new(id.into(), account, name), Role::Owner)))
    }

    async fn owned_by(&self, account: AccountId) -> Result<Vec<ProjectId>, HostError> {
        let query = sqlx::query_scalar::<_, Uuid>("SELECT id FROM projects WHERE owner = $1").bind(account.to_uuid());
        Ok(query.fetch_all(&self.0).await?.into_iter().map(Into::into).collect())
    }
}

/// A token's SHA-256. The token is hashed here and not in SQL, so that it cannot reach the database's log.
pub(crate) fn digest(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

/// Makes an account with the project `demo`, and returns that project and a token with every scope.
pub(crate) async fn sign_up(pool: &PgPool) -> sqlx::Result<(Uuid, String)> {
    let token = Uuid::new_v4().simple().to_string();
    let query = sqlx::query_scalar(
        "WITH account AS (INSERT INTO accounts (name) VALUES ('Owner') RETURNING id),
        token AS (INSERT INTO tokens (sha256, account, scopes) SELECT $1, id, '{agent,read,mcp,web,board}' FROM account)
        INSERT INTO projects (owner, slug, name) SELECT id, 'demo', 'Demo' FROM account RETURNING id",
    );
    let project = query.bind(digest(&token)).fetch_one(pool).await?;
    Ok((project, token))
}
