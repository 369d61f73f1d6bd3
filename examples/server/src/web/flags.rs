//! The feature flags as a form.

use std::{collections::HashMap, sync::Arc};

use askama::Template;
use axum::{
    Form,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Response,
};
use loupe_runs::record::Flags;
use loupe_runs_http::ApiError;
use serde_json::{Map, Value, json};

use super::{forbidden, session::Session, sign_in};
use crate::{admin, app::App};

/// Each flag, and what it does.
const FLAGS: [(&str, &str); 6] = [
    ("agent.push.enabled", "Off, the bridge routes answer 404, and bridges drop their reports."),
    ("bridge.heartbeat_interval_seconds", "A bridge is quiet after three intervals. Under 60 reads as 60."),
    ("bridge.run_retention_days", "The next sweep deletes older runs for good. Under 1 reads as 1."),
    ("bridge.command_ttl_minutes", "How long a stop, resume or rerun waits for its bridge. Under 1 reads as 15."),
    ("bridge.host_sampling_enabled", "Store the CPU and memory samples that heartbeats carry."),
    ("insights.subcommand_programs", "The programs whose signatures keep a subcommand, as a comma list."),
];

#[derive(Template)]
#[template(path = "flags.html")]
struct Page {
    session: Session,
    values: Map<String, Value>,
    /// The flags as they were stored when the form was first shown.
    shown: Value,
    /// What became of the form, once it is sent.
    outcome: Option<Result<(), ApiError>>,
}

impl Page {
    fn of(session: Session, flags: &Flags) -> Self {
        Self { session, values: values_of(flags), shown: json!(flags), outcome: None }
    }
}

pub(crate) async fn show(app: &App, headers: &HeaderMap) -> Result<Response, ApiError> {
    let Some(session) = app.sessions.of(headers).await? else { return Ok(sign_in::redirect("/admin/feature-flags")) };
    let (session, flags) = (admin_only(session)?, app.runs.flags().await?);
    super::show(StatusCode::OK, &Page::of(session, &flags))
}

pub(crate) async fn save(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Form(form): Form<HashMap<String, String>>,
) -> Result<Response, ApiError> {
    let field = |name: &str| form.get(name).map_or("", |value| value.trim());
    let session = app.sessions.of(&headers).await?.filter(|session| session.accepts(field("_csrf_token")));
    let session = admin_only(session.ok_or_else(|| forbidden("the form is out of date; reload the page"))?)?;

    let mut values = values_of(&Flags::default());
    for (name, value) in &mut values {
        *value = match value {
            // A box that is not ticked is not sent.
            Value::Bool(_) => form.contains_key(name).into(),
            Value::Number(_) => field(name).parse::<i64>().map_or_else(|_| field(name).into(), Value::from),
            _ => field(name).into(),
        };
    }
    // Only what was edited, so that a form left open undoes nobody's later change.
    let shown: Map<String, Value> = serde_json::from_str(field("_shown")).unwrap_or_default();
    let edits = values.clone().into_iter().filter(|(name, value)| shown.get(name) != Some(value)).collect();
    let page = match admin::flags::change(&app.runs, &edits).await {
        Ok(flags) => Page { outcome: Some(Ok(())), ..Page::of(session, &flags) },
        Err(error) => Page { session, values, shown: shown.into(), outcome: Some(Err(error)) },
    };
    let failure = page.outcome.as_ref().and_then(|outcome| outcome.as_ref().err());
    super::show(failure.map_or(StatusCode::OK, ApiError::status), &page)
}

fn admin_only(session: Session) -> Result<Session, ApiError> {
    if session.is_admin { Ok(session) } else { Err(forbidden("sign in with a token that also has the scope `admin`")) }
}

fn values_of(flags: &Flags) -> Map<String, Value> {
    json!(flags).as_object().cloned().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_form_has_every_flag() {
        let mut shown = FLAGS.map(|(name, _)| name);
        shown.sort_unstable();
        assert!(values_of(&Flags::default()).keys().eq(shown));
    }
}
