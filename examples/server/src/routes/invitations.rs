//! The route that exchanges an invitation, which `person add` has printed, for a person's tokens.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, bail};
use axum::{
    Json,
    extract::{State, rejection::JsonRejection},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use loupe_runs::value::{AccountId, LabelValue, ProjectId, Timestamp};
use loupe_runs_http::{ApiError, HostError};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use toml_edit::{Array, InlineTable, value};

use crate::{
    app::App,
    config::{
        Config, Project,
        edit::{Document, edit},
        token::{self, Digest, GeneratedToken},
    },
};

/// The request's body.
#[derive(Deserialize)]
pub(super) struct Redemption {
    code: String,
}

/// The answer to a right code.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Credentials {
    name: String,
    project_id: ProjectId,
    /// The project's slug.
    project: String,
    may_report: bool,
    /// The token for the wrapper to save. A wrapped agent can read it, so it lacks the scope `control`.
    token: String,
    /// The token to sign in to the pages with.
    pages_token: String,
}

/// The code is used, expired or unknown. The answer does not say which.
#[derive(Debug, thiserror::Error)]
#[error("the invitation is used, expired or unknown")]
struct WrongCode;

pub(super) async fn redeem(
    State(app): State<Arc<App>>,
    body: Result<Json<Redemption>, JsonRejection>,
) -> Result<Response, ApiError> {
    let Ok(Json(Redemption { code })) = body else {
        return Err(ApiError::problem(StatusCode::UNPROCESSABLE_ENTITY, "the body must be JSON with a `code`"));
    };
    let now = app.runs.now();
    if !app.wrong_codes.try_admit(now) {
        let refusal = ApiError::problem(StatusCode::TOO_MANY_REQUESTS, "too many wrong invitations; wait a minute");
        return Ok(([(header::RETRY_AFTER, "60")], refusal).into_response());
    }

    // On a thread of its own, the exchange runs to its end even if the client hangs up.
    let outcome = spawn_blocking(move || exchange_and_reload(&app, &code, now)).await.map_err(HostError::from)?;
    match outcome {
        Ok(credentials) => {
            tracing::info!(name = ?credentials.name, project = %credentials.project, "an invitation was redeemed");
            Ok(([(header::CACHE_CONTROL, "no-store")], Json(credentials)).into_response())
        }
        Err(cause) if cause.is::<WrongCode>() => {
            let refusal = serde_json::json!({ "error": "invitation_not_found", "code": "invitation_not_found" });
            Ok((StatusCode::NOT_FOUND, Json(refusal)).into_response())
        }
        Err(cause) => Err(HostError::from(format!("no invitation can be redeemed: {cause:#}")).into()),
    }
}

fn exchange_and_reload(app: &App, code: &str, now: Timestamp) -> Result<Credentials> {
    let credentials = exchange_for_tokens(&app.config_file, Digest::of(code.trim()), now)?;
    app.wrong_codes.refund(now);
    app.directory.reload(&app.config_file)?;
    Ok(credentials)
}

/// Takes the invitation out of the config and puts the tokens in, in one edit.
///
/// The edit reads the file anew, so `person add` needs no reload.
fn exchange_for_tokens(file: &Path, code: Digest, now: Timestamp) -> Result<Credentials> {
    edit(file, |config, document| {
        let index = config.invitations.iter().position(|invitation| invitation.sha256 == code).ok_or(WrongCode)?;
        let invitation = &config.invitations[index];
        let account = invitation.account;
        let project = config.project(&invitation.project).ok_or(WrongCode)?;
        if invitation.expires_at <= now || project.role_of(account).is_none() {
            bail!(WrongCode);
        }
        document.remove("invitations", index);

        let name = LabelValue::cut(config.name_of(account)).context("the invited account has no name")?;
        let invitee = Invitee { account, name, project };
        let may_report = project.owner == account || project.members.contains(&account);
        let machine_scopes: &[&str] = if may_report { &["agent", "read"] } else { &["read"] };
        Ok(Credentials {
            token: invitee.add_token("machine", machine_scopes, config, document)?,
            pages_token: invitee.add_token("pages", &["web", "read", "control"], config, document)?,
            name: invitee.name.to_string(),
            project_id: project.id,
            project: project.slug.clone(),
            may_report,
        })
    })
}

/// The person whom an invitation is for.
struct Invitee<'a> {
    account: AccountId,
    name: LabelValue,
    project: &'a Project,
}

impl Invitee<'_> {
    /// Adds a token that reaches only the project, and labels runs with the person's name. Returns its secret.
    fn add_token(&self, purpose: &str, scopes: &[&str], config: &Config, document: &mut Document) -> Result<String> {
        let token_name = unused_token_name(config, &format!("{}-{purpose}", self.name));
        let GeneratedToken { secret, mut entry } = token::generate(Some(&token_name), self.account, scopes)?;
        entry["projects"] = value(Array::from_iter([&self.project.slug]));
        entry["labels"] = value(InlineTable::from_iter([("user", self.name.as_str())]));
        document.push("tokens", entry);
        Ok(secret)
    }
}

/// `wanted`, with a number after it if a token has that name already.
fn unused_token_name(config: &Config, wanted: &str) -> String {
    let mut name = wanted.to_owned();
    let mut number = 1;
    while config.tokens.iter().any(|token| token.name.as_ref() == Some(&name)) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}
