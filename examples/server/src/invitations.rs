//! Redeeming the invitation that `person add` has printed.

use std::{
    collections::VecDeque,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result};
use axum::{
    Json,
    extract::{State, rejection::JsonRejection},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use loupe_runs::value::{LabelValue, ProjectId, Timestamp};
use loupe_runs_http::{ApiError, HostError};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use toml_edit::{Array, InlineTable, value};

use crate::{
    app::App,
    config::{
        Config,
        edit::{Document, edit},
    },
    token::{self, Digest},
};

pub(crate) const PATH: &str = "/api/invitations/redeem";
/// Of all clients together, since behind a proxy they have one address.
const MOST_WRONG_CODES_A_MINUTE: usize = 60;

/// When the codes of the last minute came that were wrong, or are still being checked.
#[derive(Default)]
pub(crate) struct Guesses(Mutex<VecDeque<Timestamp>>);

#[derive(Deserialize)]
pub(crate) struct Redemption {
    code: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Welcome {
    name: String,
    project_id: ProjectId,
    project: String,
    may_report: bool,
    /// For the wrapper to save. A wrapped agent can read it, so it has no `control`.
    token: String,
    pages_token: String,
}

/// The code is used, expired or unknown. The answer does not say which.
#[derive(Debug, thiserror::Error)]
#[error("the invitation is used, expired or unknown")]
struct WrongCode;

pub(crate) async fn redeem(
    State(app): State<Arc<App>>,
    body: Result<Json<Redemption>, JsonRejection>,
) -> Result<Response, ApiError> {
    let Ok(Json(Redemption { code })) = body else {
        return Err(ApiError::problem(StatusCode::UNPROCESSABLE_ENTITY, "the body must be JSON with a `code`"));
    };
    let now = app.runs.now();
    if !app.guesses.admit(now) {
        let refusal = ApiError::problem(StatusCode::TOO_MANY_REQUESTS, "too many wrong invitations; wait a minute");
        return Ok(([(header::RETRY_AFTER, "60")], refusal).into_response());
    }
    // On a thread of its own it also ends where the client has hung up.
    let redeem = move || {
        let welcome = exchange_for_tokens(&app.config_file, Digest::of(code.trim()), now)?;
        app.guesses.forgive(now);
        app.directory.reload(&app.config_file)?;
        anyhow::Ok(welcome)
    };
    match spawn_blocking(redeem).await.map_err(HostError::from)? {
        Ok(welcome) => {
            tracing::info!(name = ?welcome.name, project = %welcome.project, "an invitation was redeemed");
            Ok(([(header::CACHE_CONTROL, "no-store")], Json(welcome)).into_response())
        }
        Err(cause) if cause.is::<WrongCode>() => {
            let refusal = serde_json::json!({ "error": "invitation_not_found", "code": "invitation_not_found" });
            Ok((StatusCode::NOT_FOUND, Json(refusal)).into_response())
        }
        Err(cause) => Err(HostError::from(format!("no invitation can be redeemed: {cause:#}")).into()),
    }
}

/// One edit takes the invitation out and puts the tokens in. It reads the file anew, so `person add` needs no reload.
fn exchange_for_tokens(file: &Path, code: Digest, now: Timestamp) -> Result<Welcome> {
    edit(file, |config, document| {
        let place =
            config.invitations.iter().position(|it| it.sha256 == code && now < it.expires_at).ok_or(WrongCode)?;
        let (account, handle) = (config.invitations[place].account, &config.invitations[place].project);
        let project = config.project(handle).filter(|project| project.role_of(account).is_some()).ok_or(WrongCode)?;
        document.remove("invitations", place);

        let name = LabelValue::cut(config.name_of(account)).context("the invited account has no name")?;
        let may_report = project.owner == account || project.members.contains(&account);
        let add_token = |document: &mut Document, purpose: &str, scopes: &[&str]| {
            let title = free_name(config, &format!("{name}-{purpose}"));
            let (token, mut entry) = token::generate(Some(&title), account, scopes)?;
            entry["projects"] = value(Array::from_iter([&project.slug]));
            entry["labels"] = value(InlineTable::from_iter([("user", name.as_str())]));
            document.push("tokens", entry);
            anyhow::Ok(token)
        };
        Ok(Welcome {
            token: add_token(document, "machine", if may_report { &["agent", "read"] } else { &["read"] })?,
            pages_token: add_token(document, "pages", &["web", "read", "control"])?,
            name: name.to_string(),
            project_id: project.id,
            project: project.slug.clone(),
            may_report,
        })
    })
}

/// `wanted`, with a number after it where a token has that name already.
fn free_name(config: &Config, wanted: &str) -> String {
    let mut name = wanted.to_owned();
    let mut number = 1;
    while config.tokens.iter().any(|token| token.name.as_ref() == Some(&name)) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}

impl Guesses {
    /// Counts a code as wrong before it is checked, so that many at once cannot pass the limit.
    fn admit(&self, now: Timestamp) -> bool {
        let mut times = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        times.retain(|at| (now.plus_seconds(-60)..=now.plus_seconds(60)).contains(at));
        let has_room = times.len() < MOST_WRONG_CODES_A_MINUTE;
        if has_room {
            times.push_back(now);
        }
        has_room
    }

    fn forgive(&self, admitted_at: Timestamp) {
        let mut times = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(place) = times.iter().position(|&at| at == admitted_at) {
            times.remove(place);
        }
    }
}
