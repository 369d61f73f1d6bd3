//! A session is one signed cookie, and an entry in the [list of sign-ins](SignIns).

use std::sync::Arc;

use axum::http::{HeaderMap, request::Parts};
use axum_extra::extract::cookie::{Cookie, Key, SameSite, SignedCookieJar};
use loupe_runs::value::Timestamp;
use loupe_runs_http::{
    Grant, HostError, async_trait,
    pages::{Person, Sessions},
};
use sha2::{Digest as _, Sha512};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::{SignIns, sign_in};
use crate::{
    directory::Directory,
    token::{self, Digest},
};

const LIFETIME: std::time::Duration = std::time::Duration::from_secs(30 * 86_400);

#[derive(Clone)]
pub(crate) struct CookieSessions {
    key: Key,
    /// Browsers keep cookies by host alone, so a server on another port must use another name.
    cookie: String,
    root: String,
    is_https: bool,
    directory: Arc<Directory>,
    sign_ins: SignIns,
}

pub(super) struct Session {
    pub(super) person: Person,
    pub(super) grant: Grant,
}

impl Session {
    pub(super) fn is_admin(&self) -> bool {
        self.grant.allows("admin")
    }

    pub(super) fn accepts(&self, csrf_token: &str) -> bool {
        csrf_token.as_bytes().ct_eq(self.person.csrf_token().as_bytes()).into()
    }
}

impl CookieSessions {
    pub(crate) fn new(directory: Arc<Directory>, sign_ins: SignIns) -> Self {
        let config = directory.config();
        let key = Sha512::digest(&config.cookie_secret);
        let cookie = format!("loupe_runs_session_{}", hex::encode(&Sha512::digest(key)[..4]));
        let is_https = config.public_url.as_ref().is_some_and(|url| url.0.scheme() == "https");
        Self { key: Key::from(&key), cookie, root: config.root().to_owned(), is_https, directory, sign_ins }
    }

    fn cookie_path(&self) -> String {
        if self.root.is_empty() { "/" } else { &self.root }.to_owned()
    }

    /// The cookie for whoever holds `token`, unless it may not sign in. It is for HTTPS alone where `public_url` or the
    /// browser says that the server has that.
    pub(super) async fn begin(&self, token: &str, is_https: bool) -> Result<Option<SignedCookieJar>, HostError> {
        let (digest, csrf_token) = (Digest::of(token), token::random_hex()?);
        if self.open(digest, &csrf_token).await?.is_none() {
            return Ok(None);
        }
        let now = self.directory.runs.now();
        let ends_at = now.plus_seconds(LIFETIME.as_secs().cast_signed());
        self.sign_ins.add(id_of(&csrf_token), ends_at, now).await?;
        let cookie = Cookie::build((self.cookie.clone(), format!("{digest}.{csrf_token}.{}", ends_at.unix_seconds())));
        let cookie =
            cookie.path(self.cookie_path()).http_only(true).same_site(SameSite::Lax).secure(self.is_https || is_https);
        Ok(Some(SignedCookieJar::new(self.key.clone()).add(cookie.max_age(LIFETIME.try_into()?))))
    }

    /// Ends a session for every copy of its cookie, and removes this one.
    pub(super) async fn end(
        &self,
        session: Option<Session>,
        headers: &HeaderMap,
    ) -> Result<SignedCookieJar, HostError> {
        if let Some(session) = session {
            self.sign_ins.remove(id_of(session.person.csrf_token())).await?;
        }
        Ok(SignedCookieJar::from_headers(headers, self.key.clone())
            .remove(Cookie::build(self.cookie.clone()).path(self.cookie_path())))
    }

    pub(super) async fn of(&self, headers: &HeaderMap) -> Result<Option<Session>, HostError> {
        let cookie = SignedCookieJar::from_headers(headers, self.key.clone()).get(&self.cookie);
        if let [digest, csrf_token, ends_at] =
            cookie.iter().flat_map(|it| it.value().split('.')).collect::<Vec<_>>()[..]
            && let (Ok(digest), Ok(ends_at)) = (digest.to_owned().try_into(), ends_at.parse())
            && self.directory.runs.now() < Timestamp::from_unix_seconds(ends_at)
            && self.sign_ins.contains(id_of(csrf_token)).await?
        {
            return self.open(digest, csrf_token).await;
        }
        Ok(None)
    }

    /// The token is looked up for each request, so taking it out of the config ends its sessions.
    async fn open(&self, token: Digest, csrf_token: &str) -> Result<Option<Session>, HostError> {
        let config = self.directory.config();
        let Some((token, grant)) = config.token(&token).filter(|(_, it)| it.allows("web")) else { return Ok(None) };
        let account = config.accounts.iter().find(|account| account.id == grant.account);
        let is_deleted = self.directory.runs.upkeep().is_account_deleted(grant.account).await?;
        Ok(account.filter(|_| !is_deleted).map(|account| {
            let person = Person::with_grant(grant.clone(), token.name.as_ref().unwrap_or(&account.name), csrf_token);
            Session { person, grant: grant.clone() }
        }))
    }
}

/// Each session has a random CSRF token of its own.
fn id_of(csrf_token: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, csrf_token.as_bytes())
}

#[async_trait]
impl Sessions for CookieSessions {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        Ok(self.of(&request.headers).await?.map(|session| session.person))
    }

    fn sign_in_url(&self, wanted: &str) -> String {
        sign_in::url(&self.root, wanted)
    }

    fn sign_out_url(&self) -> Option<String> {
        Some(format!("{}{}", self.root, sign_in::SIGN_OUT_PATH))
    }

    fn home_url(&self) -> String {
        format!("{}/projects", self.root)
    }
}

#[cfg(test)]
mod tests {
    use axum::{
        http::header::{COOKIE, SET_COOKIE},
        response::IntoResponse,
    };
    use loupe_runs::{Runs, store::MemoryStore, testkit::ManualClock};

    use super::*;
    use crate::config::Config;

    #[tokio::test]
    async fn a_cookie_that_is_kept_past_its_30_days_is_refused() {
        let (account, digest) = (Uuid::nil(), Digest::of("token"));
        let config = format!(
            "cookie_secret = '{:064}'\naccounts = [{{ id = '{account}', name = 'Owner' }}]\n\
             tokens = [{{ sha256 = '{digest}', account = '{account}', scopes = ['web'] }}]",
            0
        );
        let config = Config::parse(config.as_bytes()).unwrap();
        let clock = ManualClock::new(Timestamp::from_unix_seconds(0));
        let directory = Directory::new(config, Runs::new(MemoryStore::new()).with_clock(clock.clone()));
        let folder = tempfile::tempdir().unwrap();
        let sessions = CookieSessions::new(Arc::new(directory), SignIns::Folder(folder.path().to_owned()));
        let answer = sessions.begin("token", false).await.unwrap().unwrap().into_response();
        let headers = HeaderMap::from_iter([(COOKIE, answer.headers()[SET_COOKIE].clone())]);

        clock.advance_seconds(30 * 86_400 - 1);
        assert!(sessions.of(&headers).await.unwrap().is_some());
        clock.advance_seconds(1);
        assert!(sessions.of(&headers).await.unwrap().is_none());

        let _ = sessions.begin("token", false).await.unwrap();
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "the next sign-in forgets the ended one");
    }
}
