//! A session is one signed cookie, so it outlives a restart and holds on every replica.

use std::sync::Arc;

use axum::http::{HeaderMap, request::Parts};
use axum_extra::extract::cookie::{Cookie, Key, SameSite, SignedCookieJar};
use loupe_runs_http::{
    HostError, async_trait,
    pages::{Person, Sessions},
};
use sha2::{Digest as _, Sha512};
use subtle::ConstantTimeEq;

use super::sign_in;
use crate::{
    config::Config,
    directory::Directory,
    token::{self, Digest},
};

const COOKIE: &str = "loupe_runs_session";
const LIFETIME: std::time::Duration = std::time::Duration::from_secs(30 * 86_400);

#[derive(Clone)]
pub(crate) struct CookieSessions {
    key: Key,
    config: Arc<Config>,
    directory: Arc<Directory>,
}

pub(super) struct Session {
    pub(super) person: Person,
    pub(super) is_admin: bool,
}

impl Session {
    pub(super) fn accepts(&self, csrf_token: &str) -> bool {
        csrf_token.as_bytes().ct_eq(self.person.csrf_token().as_bytes()).into()
    }
}

impl CookieSessions {
    pub(crate) fn new(config: Arc<Config>, directory: Arc<Directory>) -> Self {
        Self { key: Key::from(&Sha512::digest(&config.cookie_secret)), config, directory }
    }

    /// The cookie for whoever holds `token`, unless it may not sign in.
    pub(super) async fn begin(&self, token: &str, is_https: bool) -> Result<Option<SignedCookieJar>, HostError> {
        let (digest, csrf_token) = (Digest::of(token), token::random_hex()?);
        if self.open(digest, &csrf_token).await?.is_none() {
            return Ok(None);
        }
        let cookie = Cookie::build((COOKIE, format!("{digest}.{csrf_token}")));
        let cookie = cookie.path("/").http_only(true).same_site(SameSite::Lax).secure(is_https);
        Ok(Some(SignedCookieJar::new(self.key.clone()).add(cookie.max_age(LIFETIME.try_into()?))))
    }

    pub(super) fn end(&self, headers: &HeaderMap) -> SignedCookieJar {
        SignedCookieJar::from_headers(headers, self.key.clone()).remove(Cookie::build(COOKIE).path("/"))
    }

    pub(super) async fn of(&self, headers: &HeaderMap) -> Result<Option<Session>, HostError> {
        let cookie = SignedCookieJar::from_headers(headers, self.key.clone()).get(COOKIE);
        if let Some((digest, csrf_token)) = cookie.as_ref().and_then(|cookie| cookie.value().split_once('.'))
            && let Ok(digest) = digest.to_owned().try_into()
        {
            return self.open(digest, csrf_token).await;
        }
        Ok(None)
    }

    /// The token is looked up for each request, so taking it out of the config ends its sessions.
    async fn open(&self, token: Digest, csrf_token: &str) -> Result<Option<Session>, HostError> {
        let Some(grant) = self.directory.grant_of(&token).filter(|grant| grant.allows("web")) else { return Ok(None) };
        let account = self.config.accounts.iter().find(|account| account.id == grant.account);
        let exists = !self.directory.runs.is_account_deleted(grant.account).await?;
        Ok(account.filter(|_| exists).map(|account| Session {
            person: Person::new(account.id, &account.name, csrf_token),
            is_admin: grant.allows("admin"),
        }))
    }
}

#[async_trait]
impl Sessions for CookieSessions {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        Ok(self.of(&request.headers).await?.map(|session| session.person))
    }

    fn sign_in_url(&self, wanted: &str) -> String {
        sign_in::url(wanted)
    }

    fn sign_out_url(&self) -> Option<String> {
        Some(sign_in::SIGN_OUT_PATH.to_owned())
    }
}
