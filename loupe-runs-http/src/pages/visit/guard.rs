//! The middleware before every page and control, which checks the person and builds the [`Visit`].

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, to_bytes},
    extract::{OriginalUri, Request, State},
    http::{HeaderValue, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use tokio::time::timeout;

use super::{Visit, cookies};
use crate::{
    Api, Handle, Scope,
    memory::{KIB, MIB, estimate},
    pages::{assets, failure::Failure, sign_in::Sessions},
    request::PathParams,
};

/// The script sends this header with a refresh. A refresh must not use up the notice, which is for the page that the
/// control led to.
const REFRESH_HEADER: &str = "loupe-refresh";
const FORM_LIMIT: usize = 16 * KIB;
const FORM_TIMEOUT: Duration = Duration::from_secs(10);
/// The memory that a control reserves. It is in a smaller size class than any page, so that a control goes through
/// whatever its person is reading.
const CONTROL_MEMORY: usize = MIB;

/// The state of the middleware.
#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) api: Api,
    pub(crate) sessions: Arc<dyn Sessions>,
}

/// Serves a request for a route of a project, and turns each [`Failure`] into its page. Any method that is not safe is
/// treated as a control.
pub(crate) async fn middleware(State(site): State<Site>, request: Request, next: Next) -> Response {
    let full_uri = match request.extensions().get::<OriginalUri>() {
        Some(OriginalUri(uri)) => uri.clone(),
        None => request.uri().clone(),
    };
    // `NestedPath` would not do: it gives a prefix such as `/{tenant}` as a pattern.
    let prefix = full_uri.path().strip_suffix(request.uri().path()).unwrap_or_default();
    let is_page = request.method().is_safe();

    let mut response = serve(&site, prefix, request, next).await.into_response();
    response = match response.extensions_mut().remove::<Failure>() {
        Some(Failure::SignedOut) if is_page => {
            let wanted = full_uri.path_and_query().map(|wanted| wanted.as_str()).unwrap_or("/");
            Redirect::to(&site.sessions.sign_in_url(wanted)).into_response()
        }
        Some(failure) => failure.page(&format!("{prefix}{}", assets::PATH), &site.sessions.home_url()),
        None => response,
    };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn serve(site: &Site, prefix: &str, request: Request, next: Next) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let mut visit = identify(site, prefix, &mut parts).await?;

    let bytes = if parts.method.is_safe() {
        estimate::runs(visit.field("limit").as_deref()).max(estimate::SUMS)
    } else {
        ensure_may_control(&visit)?;
        visit.query = read_form(body).await?;
        check_csrf_token(&visit, &parts).await?;
        CONTROL_MEMORY
    };

    let token_id = visit.person.grant.token_id.clone();
    let reservation = site.api.memory.reserve(&token_id, bytes).await.map_err(|_| Failure::Unavailable)?;
    parts.extensions.insert(visit);
    let response = next.run(Request::from_parts(parts, Body::empty())).await;
    Ok(site.api.memory.hold_until_sent(&token_id, reservation, response).await)
}

/// Finds the person who is signed in, and what they may do in the project that the path names.
async fn identify(site: &Site, prefix: &str, parts: &mut Parts) -> Result<Visit, Failure> {
    let is_page = parts.method.is_safe();
    let person = site.sessions.person(parts).await?.ok_or(Failure::SignedOut)?;

    let path = PathParams::of(parts).await.map_err(|_| Failure::NotFound)?;
    let access = match path.get("project").parse() {
        Ok(id) => site.api.access(&person.grant, Handle::Id(id)).await?,
        Err(_) => None,
    };
    let project = match access {
        Some(access) => access.project,
        None if is_page => return Err(Failure::NotFound),
        None => return Err(Failure::MayNotControl),
    };

    let has_scope = person.grant.allows(Scope::Control);
    let is_refresh = parts.headers.contains_key(REFRESH_HEADER);
    let notice = if is_page && !is_refresh { cookies::notice(&parts.headers) } else { None };
    // The path is `/projects/{project}/{section}`, and perhaps more.
    let section = parts.uri.path().split('/').nth(3).unwrap_or_default().to_owned();
    Ok(Visit {
        api: site.api.clone(),
        sessions: Arc::clone(&site.sessions),
        person,
        may_control: has_scope && project.may_control_any(),
        may_manage: has_scope && project.may_manage(),
        base: format!("{prefix}/projects/{}", project.id),
        project,
        assets: format!("{prefix}{}", assets::PATH),
        now: site.api.runs.now(),
        is_refresh,
        query: parts.uri.query().unwrap_or_default().to_owned(),
        notice,
        section,
        path: Arc::new(path),
        headers: parts.headers.clone(),
    })
}

fn ensure_may_control(visit: &Visit) -> Result<(), Failure> {
    if !visit.person.grant.allows(Scope::Control) {
        return Err(Failure::LacksScope);
    }
    if !visit.may_control {
        return Err(Failure::MayNotControl);
    }
    Ok(())
}

/// A form that is too large or too slow counts as one without a valid CSRF token.
async fn read_form(body: Body) -> Result<String, Failure> {
    match timeout(FORM_TIMEOUT, to_bytes(body, FORM_LIMIT)).await {
        Ok(Ok(form)) => Ok(String::from_utf8_lossy(&form).into_owned()),
        _ => Err(Failure::BadCsrfToken),
    }
}

async fn check_csrf_token(visit: &Visit, parts: &Parts) -> Result<(), Failure> {
    let token = visit.field("_csrf_token").ok_or(Failure::BadCsrfToken)?;
    if !visit.sessions.accepts_csrf_token(parts, &visit.person, &token).await? {
        return Err(Failure::BadCsrfToken);
    }
    Ok(())
}
