//! The context of one request for a page or a control: who is asking, about which project, and what they may do.

mod cookies;
pub(crate) mod guard;
mod links;
mod notice;

use std::{borrow::Borrow, str::FromStr, sync::Arc};

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use loupe_runs::{Error, Project, Refusal, value::Timestamp};

pub(crate) use self::notice::Confirmation;
use self::notice::Notice;
use super::{
    assets,
    failure::Failure,
    format::Time,
    sign_in::{Person, Sessions},
};
use crate::{
    Api,
    request::{Params, PathParams, Zone},
};

/// A request that the [`guard`] has let in. A handler takes it as an extractor, and a template has it as the field
/// `visit`.
#[derive(Clone)]
pub(crate) struct Visit {
    pub(crate) api: Api,
    pub(crate) sessions: Arc<dyn Sessions>,
    pub(crate) person: Person,
    pub(crate) project: Project,
    /// Whether the person may control any run, even if only their own.
    pub(crate) may_control: bool,
    /// Whether the person may change budgets, and pause bridges and cards.
    pub(crate) may_manage: bool,
    /// The path of the project's pages, with the host's prefix and with no slash at the end.
    pub(crate) base: String,
    /// The path of the assets, in the same form.
    pub(crate) assets: String,
    pub(crate) now: Timestamp,
    /// Whether the request is the script's refresh of a page that the browser shows already.
    pub(crate) is_refresh: bool,
    /// The query string of a page, or the form of a control.
    query: String,
    /// What became of the control that led to this page.
    notice: Option<Notice>,
    /// The first segment of the path below `base`, such as `budgets`.
    section: String,
    path: Arc<PathParams>,
    headers: HeaderMap,
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        parts.extensions.remove().ok_or(Failure::SignedOut)
    }
}

impl Visit {
    /// The value of the segment `{name}` of the route's path. If it does not parse, the path names nothing.
    pub(crate) fn path_value<T: FromStr>(&self, name: &str) -> Result<T, Failure> {
        self.path.get(name).parse().map_err(|_| Failure::NotFound)
    }

    /// The name and value of each field of the query string or the form that is not empty.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (String, String)> {
        form_urlencoded::parse(self.query.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty())
    }

    /// Each value of the field `name`.
    pub(crate) fn values(&self, name: &str) -> impl Iterator<Item = String> {
        self.fields().filter(move |(key, _)| key == name).map(|(_, value)| value)
    }

    /// The last value of the field `name`.
    pub(crate) fn field(&self, name: &str) -> Option<String> {
        self.values(name).last()
    }

    /// Whether a form has sent the field `name` empty.
    pub(crate) fn has_blank(&self, name: &str) -> bool {
        form_urlencoded::parse(self.query.as_bytes()).any(|(key, value)| key == name && value.is_empty())
    }

    /// The fields as parameters. `timeZone` is the browser's zone, unless a field names another.
    pub(crate) fn params(&self) -> Params {
        let browser_zone = cookies::zone(&self.headers).map(|zone| ("timeZone".to_owned(), zone));
        browser_zone.into_iter().chain(self.fields()).collect()
    }

    /// The zone that the request names, or else the browser's.
    pub(crate) fn zone(&self) -> Zone {
        self.params().zone()
    }

    /// Why the control that led here was refused.
    pub(crate) fn refusal(&self) -> Option<Refusal> {
        match self.notice? {
            Notice::Refused(refusal) => Some(refusal),
            Notice::Done(_) => None,
        }
    }

    /// What the control that led here has done.
    pub(crate) fn confirmation(&self) -> Option<&'static str> {
        match self.notice? {
            Notice::Done(confirmation) => Some(confirmation.message()),
            Notice::Refused(_) => None,
        }
    }

    /// A `<time>` that says how long ago `at` was.
    pub(crate) fn ago(&self, at: impl Borrow<Timestamp>) -> Time {
        Time::relative(*at.borrow(), self.now)
    }

    /// Responds with `page`, or with 304 if the browser has just that page already.
    pub(crate) fn render(&self, page: &impl Template) -> Result<Response, Failure> {
        let response = assets::with_etag(&self.headers, page.render()?);
        let response = ([(header::CONTENT_TYPE, "text/html; charset=utf-8")], response);
        // A notice is shown only once.
        if self.notice.is_some() {
            return Ok((cookies::clear_notice(&self.base), response).into_response());
        }
        Ok(response.into_response())
    }

    /// Responds with 422 and a page that names what is wrong with the request, and that still has its form.
    pub(crate) fn render_mistakes(&self, page: &impl Template) -> Result<Response, Failure> {
        let mut response = self.render(page)?;
        if response.status() == StatusCode::OK {
            *response.status_mut() = StatusCode::UNPROCESSABLE_ENTITY;
        }
        Ok(response)
    }

    /// Responds to a control with a redirect to `page`, which is below [`base`](Self::base). That page shows the
    /// refusal if `result` is one, and the `confirmation` if the control was carried out.
    pub(crate) fn redirect_after(
        &self,
        result: Result<(), Error>,
        page: &str,
        confirmation: Option<Confirmation>,
    ) -> Result<Response, Failure> {
        let notice = match result {
            Ok(()) => confirmation.map(Notice::Done),
            Err(Error::Refused(refusal)) => Some(Notice::Refused(refusal)),
            Err(error) => return Err(error.into()),
        };
        let cookie = notice.map(|notice| cookies::set_notice(notice, &self.base));
        Ok((cookie, Redirect::to(&format!("{}/{page}", self.base))).into_response())
    }
}
