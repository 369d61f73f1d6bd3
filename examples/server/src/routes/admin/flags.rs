//! Reading and changing the feature flags.

use std::sync::Arc;

use axum::{
    Json,
    body::Bytes,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use loupe_runs::{Runs, record::Flags, report::Violations};
use loupe_runs_http::ApiError;
use serde_json::{Map, Value, json};

use super::Admin;
use crate::app::App;

/// The flags as JSON, for a token with the scope `admin`.
pub(crate) async fn show(app: &App, headers: &HeaderMap) -> Result<Response, ApiError> {
    app.api.authorize(headers, "admin").await?;
    Ok(Json(&*app.runs.flags().await?).into_response())
}

pub(super) async fn put(Admin(app): Admin, bytes: Bytes) -> Result<Response, ApiError> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(ApiError::problem(StatusCode::BAD_REQUEST, format!("the body is not valid {}", encoding.name())));
    }
    let changes = serde_json::from_str(&text)
        .map_err(|cause| ApiError::problem(StatusCode::BAD_REQUEST, format!("the body is no JSON object: {cause}")))?;
    Ok(Json(&*change(&app.runs, &changes).await?).into_response())
}

/// Sets the flags that `changes` names, all of them or none.
pub(crate) async fn change(runs: &Runs, changes: &Map<String, Value>) -> Result<Arc<Flags>, ApiError> {
    check_names_and_types(changes)?;
    let flags = runs.upkeep().update_flags(|flags| apply(changes, flags)).await?;
    tracing::info!(?flags, "flags changed");
    Ok(flags)
}

/// Refuses a name that is no flag's, and a value whose type is not that of its flag.
fn check_names_and_types(changes: &Map<String, Value>) -> Result<(), ApiError> {
    let defaults = json!(Flags::default());
    let mut violations = Violations::default();
    for (name, value) in changes {
        match defaults.get(name) {
            None => violations.add(name, "is no flag"),
            Some(Value::Bool(_)) if !value.is_boolean() => violations.add(name, "must be true or false"),
            Some(Value::Number(_)) if !value.is_i64() => violations.add(name, "must be an integer"),
            Some(Value::String(_)) if !value.is_string() => violations.add(name, "must be a string"),
            Some(_) => {}
        }
    }
    if violations.is_empty() { Ok(()) } else { Err(violations.into()) }
}

/// `changes` must have passed [`check_names_and_types`].
fn apply(changes: &Map<String, Value>, flags: &mut Flags) {
    let mut values = json!(flags);
    for (name, value) in changes {
        values[name] = value.clone();
    }
    *flags = serde_json::from_value(values).expect("each value has the type of its flag");
}
