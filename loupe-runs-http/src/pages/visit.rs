//! The one door to every page and control: who is there, for which project, and whether they may.

use std::{borrow::Borrow, str::FromStr, sync::Arc, time::Duration};

use askama::Template;
use axum::{
    body::{Body, to_bytes},
    extract::{FromRequestParts, OriginalUri, Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use loupe_runs::{Project, Refusal, value::Timestamp};
use tokio::time::timeout;

use super::{Failure, Person, Sessions, assets, cookies, filters, format, notice::Notice};
use crate::{
    Api, Handle, Scope,
    params::{Params, Segments},
    room,
    zone::Zone,
};

/// The script sends this header with a refresh, which must leave a notice for the page that the control led to.
const REFRESH: &str = "loupe-refresh";
/// The sections that take the same period and filters.
const ABOUT_COST: [&str; 4] = ["spend", "sessions", "savings", "people"];
const MAX_FORM_BYTES: usize = 16 * 1024;
const FORM_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Site {
    pub(super) api: Api,
    pub(super) sessions: Arc<dyn Sessions>,
}

/// A request that was let in. A handler takes it as an extractor, and a template has it as the field `visit`.
#[derive(Clone)]
pub(super) struct Visit {
    pub(super) api: Api,
    pub(super) sessions: Arc<dyn Sessions>,
    pub(super) person: Person,
    pub(super) project: Project,
    /// Whether they may control any run, if only their own.
    pub(super) may_control: bool,
    /// Whether they may change budgets, and pause bridges and cards.
    pub(super) may_manage: bool,
    /// The path of the project's pages, with the host's prefix and no slash at the end.
    pub(super) base: String,
    /// The path of the assets, likewise.
    pub(super) assets: String,
    /// The query string of a page, or the form of a control.
    pub(super) query: String,
    /// What became of the control that led here.
    notice: Option<Notice>,
    pub(super) now: Timestamp,
    /// Whether the script asks, for a page that it shows already.
    pub(super) is_refresh: bool,
    section: String,
    path: Arc<Segments>,
    headers: HeaderMap,
}

/// The middleware around every route of a project. Any method that is not safe is treated as a control.
pub(super) async fn admit(State(site): State<Site>, request: Request, next: Next) -> Response {
    let whole = request.extensions().get::<OriginalUri>().map_or(request.uri(), |original| &original.0).clone();
    // `NestedPath` would not do: it gives a prefix such as `/{tenant}` as a pattern.
    let prefix = whole.path().strip_suffix(request.uri().path()).unwrap_or_default();
    let is_page = request.method().is_safe();

    let mut response = enter(&site, prefix, request, next).await.into_response();
    response = match response.extensions_mut().remove::<Failure>() {
        Some(Failure::SignedOut) if is_page => {
            let wanted = whole.path_and_query().map_or("/", |wanted| wanted.as_str());
            Redirect::to(&site.sessions.sign_in_url(wanted)).into_response()
        }
        Some(failure) => failure.page(&format!("{prefix}{}", assets::PATH), &site.sessions.home_url()),
        None => response,
    };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn enter(site: &Site, prefix: &str, request: Request, next: Next) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let is_page = parts.method.is_safe();
    let person = site.sessions.person(&parts).await?.ok_or(Failure::SignedOut)?;

    let path = Arc::new(Segments::of(&mut parts).await.map_err(|_| Failure::NotFound)?);
    let access = match path.get("project").parse() {
        Ok(id) => site.api.find(&person.grant, Handle::Id(id)).await?,
        Err(_) => None,
    };
    let access = access.ok_or(if is_page { Failure::NotFound } else { Failure::MayNotControl })?;
    let has_scope = person.grant.allows(Scope::Control);
    let mut visit = Visit {
        api: site.api.clone(),
        sessions: Arc::clone(&site.sessions),
        person,
        may_control: has_scope && (access.project.may_manage() || access.project.may_report()),
        may_manage: has_scope && access.project.may_manage(),
        base: format!("{prefix}/projects/{}", access.project.id),
        project: access.project,
        assets: format!("{prefix}{}", assets::PATH),
        query: parts.uri.query().unwrap_or_default().to_owned(),
        notice: cookies::notice(&parts.headers).filter(|_| is_page && !parts.headers.contains_key(REFRESH)),
        now: site.api.runs.now(),
        is_refresh: parts.headers.contains_key(REFRESH),
        section: parts.uri.path().split('/').nth(3).unwrap_or_default().to_owned(),
        path,
        headers: parts.headers.clone(),
    };
    if !is_page {
        if !visit.may_control {
            return Err(if has_scope { Failure::MayNotControl } else { Failure::LacksScope });
        }
        let form = timeout(FORM_WAIT, to_bytes(body, MAX_FORM_BYTES)).await;
        let form = form.ok().and_then(Result::ok).ok_or(Failure::BadCsrfToken)?;
        visit.query = String::from_utf8_lossy(&form).into_owned();
        let token = visit.field("_csrf_token").ok_or(Failure::BadCsrfToken)?;
        if !site.sessions.accepts_csrf_token(&parts, &visit.person, &token).await? {
            return Err(Failure::BadCsrfToken);
        }
    }
    // A control must go through whatever its person is reading.
    let needed = if is_page { room::FOR_SUMS.max(room::for_runs(visit.field("limit").as_deref())) } else { room::MIB };
    let (room, holder) = (&site.api.room, visit.person.grant.token_id.clone());
    let taken = room.take(&holder, needed).await.map_err(|_| Failure::Unavailable)?;
    parts.extensions.insert(visit);
    Ok(room.keep_for(&holder, taken, next.run(Request::from_parts(parts, Body::empty())).await).await)
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        parts.extensions.remove().ok_or(Failure::SignedOut)
    }
}

impl Visit {
    /// The `{name}` of the route's path. One that does not parse names nothing.
    pub(super) fn segment<T: FromStr>(&self, name: &str) -> Result<T, Failure> {
        self.path.get(name).parse().map_err(|_| Failure::NotFound)
    }

    /// The fields of the query string or form that are not empty.
    pub(super) fn fields(&self) -> impl Iterator<Item = (String, String)> {
        form_urlencoded::parse(self.query.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty())
    }

    /// The same, with the browser's time zone unless they name one.
    pub(super) fn params(&self) -> Params {
        cookies::zone(&self.headers)
            .map(|zone| ("timeZone".to_owned(), zone))
            .into_iter()
            .chain(self.fields())
            .collect()
    }

    /// Whether a form has sent the field `name` empty.
    pub(super) fn has_blank(&self, name: &str) -> bool {
        form_urlencoded::parse(self.query.as_bytes()).any(|(held, value)| held == name && value.is_empty())
    }

    pub(super) fn field(&self, name: &str) -> Option<String> {
        self.values(name).last()
    }

    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = String> {
        self.fields().filter(move |(held, _)| held == name).map(|(_, value)| value)
    }

    /// A link to this page with `name` set to `value`, or taken out for `""`, from the start of the list.
    pub(super) fn link_with(&self, name: &str, value: impl ToString) -> String {
        self.link_with_all(&[(name, value.to_string())])
    }

    pub(super) fn link_with_all(&self, changes: &[(&str, String)]) -> String {
        let others = self.fields().filter(|(held, _)| held != "cursor" && changes.iter().all(|(name, _)| name != held));
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("?{}", query.extend_pairs(others).extend_pairs(changes.iter().filter(|it| !it.1.is_empty())).finish())
    }

    /// As [`base`](Self::base), of the project that has this id.
    pub(super) fn base_of(&self, project: &str) -> String {
        format!("{}/{project}", self.base.rsplit_once('/').unwrap_or_default().0)
    }

    /// A link to this page without one value of a field that can have several, from the start of the list.
    pub(super) fn link_without(&self, name: &str, value: &str) -> String {
        let others = self.fields().filter(|(held, its_value)| (held != name || its_value != value) && held != "cursor");
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(others).finish())
    }

    /// A link to the list of the runs for which the filter `name` has `value`.
    pub(super) fn runs_with(&self, name: &str, value: &str) -> String {
        let filter = form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish();
        format!("{}/worker-runs?{filter}", self.base)
    }

    /// A link to a page about cost. From another such page it keeps the period and the filters, but for these `changes`.
    pub(super) fn cost_page(&self, section: &str, changes: &[(&str, String)]) -> String {
        let is_about_cost = ABOUT_COST.contains(&self.section.as_str());
        let mut query = form_urlencoded::Serializer::new(String::new());
        for (name, value) in self.fields() {
            let is_kept = ["from", "to", "days", "timeZone"].contains(&name.as_str()) || filters::is_of_spend(&name);
            if is_about_cost && is_kept && changes.iter().all(|(changed, _)| *changed != name) {
                query.append_pair(&name, &value);
            }
        }
        match query.extend_pairs(changes.iter().filter(|(_, value)| !value.is_empty())).finish().as_str() {
            "" => format!("{}/{section}", self.base),
            query => format!("{}/{section}?{query}", self.base),
        }
    }

    /// The same with one change.
    pub(super) fn cost_page_with(&self, section: &str, name: &str, value: &str) -> String {
        self.cost_page(section, &[(name, value.to_owned())])
    }

    /// Where the tab of a section leads.
    pub(super) fn tab(&self, section: &str) -> String {
        if ABOUT_COST.contains(&section) && section != self.section {
            self.cost_page(section, &[])
        } else {
            format!("{}/{section}", self.base)
        }
    }

    /// The id of a session has only characters that a path takes as they are.
    pub(super) fn session_page(&self, id: &str) -> String {
        format!("{}/sessions/{id}", self.base)
    }

    /// The zone that the page or the browser names.
    pub(super) fn zone(&self) -> Zone {
        self.params().zone()
    }

    /// Why the control that led here was refused.
    pub(super) fn refusal(&self) -> Option<Refusal> {
        if let Some(Notice::Refused(refusal)) = self.notice { Some(refusal) } else { None }
    }

    /// What the control that led here has done.
    pub(super) fn confirmation(&self) -> Option<&'static str> {
        if let Some(Notice::Done(deed)) = self.notice { Some(deed.message()) } else { None }
    }

    /// The page of this project that a form was sent from, below [`base`](Self::base).
    pub(super) fn referring_page(&self) -> Option<String> {
        let referrer: Uri = self.headers.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
        Some(referrer.path_and_query()?.as_str().strip_prefix(&self.base)?.strip_prefix('/')?.to_owned())
    }

    pub(super) fn is_in(&self, section: &str) -> bool {
        self.section == section || (self.section == "digest" && section == "spend")
    }

    /// A `<time>` that says how long ago `at` was.
    pub(super) fn ago(&self, at: impl Borrow<Timestamp>) -> format::Time {
        format::Time::relative(*at.borrow(), self.now)
    }

    /// Answers with a page that names what is wrong with the request, and still has its form.
    pub(super) fn show_mistakes(&self, page: &impl Template) -> Result<Response, Failure> {
        let mut response = self.show(page)?;
        if response.status() == StatusCode::OK {
            *response.status_mut() = StatusCode::UNPROCESSABLE_ENTITY;
        }
        Ok(response)
    }

    /// Answers with `page`, or with 304 where the browser holds just that.
    pub(super) fn show(&self, page: &impl Template) -> Result<Response, Failure> {
        let shown = self.notice.map(|_| cookies::carry(None, &self.base));
        let html = [(header::CONTENT_TYPE, "text/html; charset=utf-8")];
        Ok((shown, html, assets::unless_held(&self.headers, page.render()?)).into_response())
    }
}
