//! The page on which an operator changes the feature flags.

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

use super::{forbidden, render, sign_in, stale_form};
use crate::{access::sessions::Session, app::App, routes::admin};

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
/// The least value that the form takes for each number. The API takes less, and reads it as another value.
const MINIMUMS: [(&str, i64); 3] =
    [("bridge.heartbeat_interval_seconds", 60), (RETENTION, 1), ("bridge.command_ttl_minutes", 1)];

#[derive(Template)]
#[template(path = "flags.html")]
struct Page<'a> {
    root: &'a str,
    session: Session,
    /// What the form's fields hold.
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
    /// A retention of so many days would delete runs, so the form asks for a confirmation.
    WouldDelete(i64),
}

/// Shows the flags: as a page to a browser, and as JSON to a program.
pub(super) async fn show(State(app): State<Arc<App>>, uri: Uri, headers: HeaderMap) -> Result<Response, ApiError> {
    if !is_from_a_browser(&headers) {
        return admin::flags::show(&app, &headers).await;
    }
    let Some(session) = app.sessions.find(&headers).await? else { return Ok(sign_in::redirect(&app, ROUTE)) };
    require_admin(&session)?;

    let flags = app.runs.flags().await?;
    let outcome = if uri.query() == Some("saved") { Outcome::Saved } else { Outcome::Unsent };
    let page = Page { root: &app.root, session, values: values_of(&flags), shown: json!(*flags), outcome };
    render(StatusCode::OK, &page)
}

pub(super) async fn save(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Form(fields): Form<HashMap<String, String>>,
) -> Result<Response, ApiError> {
    let form = Submission { fields };
    let session = match app.sessions.find(&headers).await? {
        Some(session) if session.has_csrf_token(form.field("_csrf_token")) => session,
        _ => return Err(stale_form()),
    };
    require_admin(&session)?;

    // Only what was edited is saved, so that a form that was left open undoes nobody's later change.
    let values = form.flag_values();
    let shown: Map<String, Value> = serde_json::from_str(form.field("_shown")).unwrap_or_default();
    let mut edits = values.clone();
    edits.retain(|name, value| shown.get(name) != Some(value));

    let outcome = save_edits(&app, &edits, form.confirmed_retention()).await?;
    let status = match &outcome {
        Outcome::Saved => return Ok(Redirect::to(&format!("{}{ROUTE}?saved", app.root)).into_response()),
        Outcome::Refused(error) => error.status(),
        Outcome::Unsent | Outcome::WouldDelete(_) => StatusCode::CONFLICT,
    };
    render(status, &Page { root: &app.root, session, values, shown: shown.into(), outcome })
}

/// The form as a browser has sent it.
struct Submission {
    fields: HashMap<String, String>,
}

impl Submission {
    /// A field's trimmed text, which is empty if the field was not sent.
    fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", |value| value.trim())
    }

    /// Each flag with the value that the form gives it. A number that does not parse stays text, and is refused later.
    fn flag_values(&self) -> Map<String, Value> {
        let mut values = values_of(&Flags::default());
        for (name, value) in &mut values {
            let text = self.field(name);
            *value = match value {
                // A box that is not ticked is not sent.
                Value::Bool(_) => self.fields.contains_key(name).into(),
                Value::Number(_) => match text.parse::<i64>() {
                    Ok(number) => number.into(),
                    Err(_) => text.into(),
                },
                _ => text.into(),
            };
        }
        values
    }

    /// The retention, in days, for which the person has agreed that older runs are deleted.
    fn confirmed_retention(&self) -> Option<i64> {
        self.field("_delete_after").parse().ok()
    }
}

/// Saves `edits`, unless one is invalid or a shorter retention needs a confirmation.
async fn save_edits(
    app: &App,
    edits: &Map<String, Value>,
    confirmed_retention: Option<i64>,
) -> Result<Outcome, ApiError> {
    let violations = below_minimum(edits);
    if !violations.is_empty() {
        return Ok(Outcome::Refused(violations.into()));
    }
    if let Some(days) = edits.get(RETENTION).and_then(Value::as_i64)
        && confirmed_retention != Some(days)
        && would_delete_runs(app, days).await?
    {
        return Ok(Outcome::WouldDelete(days));
    }
    match admin::flags::change(&app.runs, edits).await {
        Ok(_) => Ok(Outcome::Saved),
        Err(error) => Ok(Outcome::Refused(error)),
    }
}

fn below_minimum(edits: &Map<String, Value>) -> Violations {
    let mut violations = Violations::default();
    for (name, minimum) in MINIMUMS {
        if let Some(number) = edits.get(name).and_then(Value::as_i64)
            && number < minimum
        {
            violations.add(name, format_args!("must be at least {minimum}"));
        }
    }
    violations
}

/// Whether a retention of `days` is shorter than the present one, and some run is past it.
async fn would_delete_runs(app: &App, days: i64) -> Result<bool, ApiError> {
    if days >= app.runs.flags().await?.run_retention_days {
        return Ok(false);
    }
    let mut too_old = RunFilter::default();
    too_old.received_before = Some(app.runs.now().plus_seconds(days.saturating_mul(-86_400)));
    for project in &app.config().projects {
        match app.runs.list(&project.into(), &too_old, PageRequest::default()).await {
            Ok(page) if !page.items.is_empty() => return Ok(true),
            Ok(_) | Err(Error::ProjectDeleted) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(false)
}

/// Whether a request has no token, and either asks for HTML or has a cookie.
fn is_from_a_browser(headers: &HeaderMap) -> bool {
    let accepts_html = headers.get(header::ACCEPT).is_some_and(|types| types.as_bytes().starts_with(b"text/html"));
    !headers.contains_key(header::AUTHORIZATION) && (accepts_html || headers.contains_key(header::COOKIE))
}

fn require_admin(session: &Session) -> Result<(), ApiError> {
    if !session.is_admin() {
        return Err(forbidden("sign in with a token that also has the scope `admin`"));
    }
    Ok(())
}

/// The flags by their names.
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
