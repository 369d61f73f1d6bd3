//! The two things that a browser remembers for the pages. Neither can put words of its own on one.

use std::time::Duration;

use axum::http::HeaderMap;
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};

use super::notice::Notice;
use crate::zone::Zone;

/// Carries the name of a [`Notice`] across a redirect.
const NOTICE: &str = "loupe_runs_notice";
/// The script sets it to the browser's zone, and to the one that its person last chose.
const ZONE: &str = "loupe_runs_zone";

pub(super) fn zone(request: &HeaderMap) -> Option<String> {
    let name = CookieJar::from_headers(request).get(ZONE)?.value().to_owned();
    name.parse::<Zone>().is_ok().then_some(name)
}

pub(super) fn notice(request: &HeaderMap) -> Option<Notice> {
    serde_json::from_value(CookieJar::from_headers(request).get(NOTICE)?.value().into()).ok()
}

/// Sets the notice for the pages below `path`, or clears it.
pub(super) fn carry(notice: Option<Notice>, path: &str) -> CookieJar {
    let name = serde_json::json!(notice).as_str().unwrap_or_default().to_owned();
    let lifetime = Duration::from_secs(if notice.is_some() { 60 } else { 0 }).try_into().unwrap_or_default();
    let cookie = Cookie::build((NOTICE, name)).path(path.to_owned()).max_age(lifetime);
    CookieJar::new().add(cookie.http_only(true).same_site(SameSite::Lax))
}
