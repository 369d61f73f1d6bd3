//! The feature flags as a form.

use std::{collections::HashMap, sync::Arc};

use askama::Template;
use axum::{
    Form,
    extract::State,
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Redirect, Response},
};
use loupe_runs::{
    Error,
    query::{PageRequest, RunFilter},
    record::Flags,
    report::Violations,
};
use loupe_runs_http::ApiError;
use serde_json::{Map, Value, json};

use super::{forbidden, session::Session, sign_in};
use crate::{admin, app::App};

/// Each flag, and what it does.
const FLAGS: [(&str, &str); 6] = [
    ("agent.push.enabled", "Off, the bridge routes answer 404, and bridges drop their reports."),
    ("bridge.heartbeat_interval_seconds", "A bridge is quiet after three intervals. At least 60."),
    ("bridge.run_retention_days", "The next sweep deletes older runs for good. At least 1."),
    ("bridge.command_ttl_minutes", "How long a stop, resume or rerun waits for its bridge. At least 1."),
    ("bridge.host_sampling_enabled", "Store the CPU and memory samples that heartbeats carry."),
    ("insights.subcommand_programs", "The programs whose signatures keep a subcommand, as a comma list."),
];

const ROUTE: &str = "/admin/feature-flags";
const RETENTION: &str = "bridge.run_retention_days";
/// The API takes less, and reads it as another value.
const LEAST: [(&str, i64); 3] =
    [("bridge.heartbeat_interval_seconds", 60), (RETENTION, 1), ("bridge.command_ttl_minutes", 1)];

#[derive(Template)]
#[template(path = "flags.html")]
struct Page<'a> {
    root: &'a str,
    session: Session,
    values: Map<String, Value>,
    /// The flags as they were stored when the form was first shown.
    shown: Value,
    outcome: Outcome,
}

/// What became of the form.
enum Outcome {
    Unsent,
    Saved,
    Refused(ApiError),
    /// It waits for a yes to this retention.
    WouldDelete(i64),
}

/// A page for a browser, and JSON for a token.
pub(super) async fn show(State(app): State<Arc<App>>, uri: Uri, headers: HeaderMap) -> Result<Response, ApiError> {
    let accepts_html = headers.get(header::ACCEPT).is_some_and(|types| types.as_bytes().starts_with(b"text/html"));
    if headers.contains_key(header::AUTHORIZATION) || !(accepts_html || headers.contains_key(header::COOKIE)) {
        return admin::flags::show(&app, &headers).await;
    }
    let Some(session) = app.sessions.of(&headers).await? else { return Ok(sign_in::redirect(&app, ROUTE)) };
    let (session, flags) = (admin_only(session)?, app.runs.flags().await?);
    let outcome = if uri.query() == Some("saved") { Outcome::Saved } else { Outcome::Unsent };
    let page = Page { root: &app.root, session, values: values_of(&flags), shown: json!(*flags), outcome };
    super::show(StatusCode::OK, &page)
}

pub(super) async fn save(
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
    let edits: Map<_, _> = values.clone().into_iter().filter(|(name, value)| shown.get(name) != Some(value)).collect();
    let (number, mut too_low) = (|name| edits.get(name).and_then(Value::as_i64), Violations::default());
    for (name, least) in LEAST.into_iter().filter(|&(name, least)| number(name).is_some_and(|sent| sent < least)) {
        too_low.add(name, format_args!("must be at least {least}"));
    }
    let unconfirmed = number(RETENTION).filter(|&days| field("_delete_after").parse() != Ok(days));
    let outcome = match unconfirmed {
        _ if !too_low.is_empty() => Outcome::Refused(too_low.into()),
        Some(days) if would_delete(&app, days).await? => Outcome::WouldDelete(days),
        _ => match admin::flags::change(&app.runs, &edits).await {
            Ok(_) => return Ok(Redirect::to(&format!("{}{ROUTE}?saved", app.root)).into_response()),
            Err(error) => Outcome::Refused(error),
        },
    };
    let status = if let Outcome::Refused(error) = &outcome { error.status() } else { StatusCode::CONFLICT };
    super::show(status, &Page { root: &app.root, session, values, shown: shown.into(), outcome })
}

/// Whether a retention of `days` is shorter than the present one, and some run is past it.
async fn would_delete(app: &App, days: i64) -> Result<bool, ApiError> {
    let mut old = RunFilter::default();
    old.received_before = Some(app.runs.now().plus_seconds(days.saturating_mul(-86_400)));
    if days < app.runs.flags().await?.run_retention_days {
        for project in &app.config().projects {
            match app.runs.list(&project.into(), &old, PageRequest::default()).await {
                Ok(listed) if listed.items.is_empty() => {}
                Err(Error::ProjectDeleted) => {}
                found => return Ok(found.map(|_| true)?),
            }
        }
    }
    Ok(false)
}

fn admin_only(session: Session) -> Result<Session, ApiError> {
    if session.is_admin() {
        Ok(session)
    } else {
        Err(forbidden("sign in with a token that also has the scope `admin`"))
    }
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
