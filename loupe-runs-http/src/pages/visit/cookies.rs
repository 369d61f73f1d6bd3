//! The two cookies of the pages. Each is parsed into a known name, so a forged cookie cannot put its words on a page.

use std::time::Duration;

use axum::http::HeaderMap;
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use serde_json::{Value, json};

use super::notice::Notice;
use crate::request::Zone;

/// The cookie that carries the name of a [`Notice`] across a redirect.
const NOTICE: &str = "loupe_runs_notice";
const NOTICE_LIFETIME: Duration = Duration::from_secs(60);
/// The cookie that the script sets to the zone which its person last chose, or else to the browser's zone.
const ZONE: &str = "loupe_runs_zone";

/// The name of the browser's zone, if it is a valid one.
pub(super) fn zone(request: &HeaderMap) -> Option<String> {
    let name = value_of(request, ZONE)?;
    if name.parse::<Zone>().is_ok() { Some(name) } else { None }
}

pub(super) fn notice(request: &HeaderMap) -> Option<Notice> {
    let name = value_of(request, NOTICE)?;
    serde_json::from_value(Value::String(name)).ok()
}

/// Sets the notice for the next page below `path`.
pub(super) fn set_notice(notice: Notice, path: &str) -> CookieJar {
    let name = json!(notice).as_str().unwrap_or_default().to_owned();
    notice_cookie(name, path, NOTICE_LIFETIME)
}

pub(super) fn clear_notice(path: &str) -> CookieJar {
    notice_cookie(String::new(), path, Duration::ZERO)
}

fn notice_cookie(value: String, path: &str, lifetime: Duration) -> CookieJar {
    let cookie = Cookie::build((NOTICE, value)).path(path.to_owned()).max_age(lifetime.try_into().unwrap_or_default());
    CookieJar::new().add(cookie.http_only(true).same_site(SameSite::Lax))
}

fn value_of(request: &HeaderMap, name: &str) -> Option<String> {
    Some(CookieJar::from_headers(request).get(name)?.value().to_owned())
}
