//! Browser sessions. A session is one signed cookie, and an entry in the [list of sign-ins](SignIns).

use std::{sync::Arc, time::Duration};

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

use super::Directory;
use crate::{
    config::token::{self, Digest},
    storage::SignIns,
};

pub(crate) const SIGN_IN_PATH: &str = "/sign-in";
pub(crate) const SIGN_OUT_PATH: &str = "/sign-out";

const LIFETIME: Duration = Duration::from_secs(30 * 86_400);

/// Begins, finds and ends sessions.
#[derive(Clone)]
pub(crate) struct CookieSessions {
    signing_key: Key,
    /// The name follows from the config's secret. Browsers keep cookies by host alone, so a server on another port must
    /// use another name.
    cookie_name: String,
    /// The path below which people reach the server, with no slash at its end.
    root: String,
    has_https_url: bool,
    directory: Arc<Directory>,
    sign_ins: SignIns,
}

/// A person who is signed in, and what their token allows.
pub(crate) struct Session {
    pub(crate) person: Person,
    pub(crate) grant: Grant,
}

impl Session {
    pub(crate) fn is_admin(&self) -> bool {
        self.grant.allows("admin")
    }

    /// Whether `csrf_token` is this session's. The comparison takes constant time.
    pub(crate) fn has_csrf_token(&self, csrf_token: &str) -> bool {
        csrf_token.as_bytes().ct_eq(self.person.csrf_token().as_bytes()).into()
    }
}

impl CookieSessions {
    pub(crate) fn new(directory: Arc<Directory>, sign_ins: SignIns) -> Self {
        let config = directory.config();
        let key = Sha512::digest(&config.cookie_secret);
        Self {
            signing_key: Key::from(&key),
            cookie_name: format!("loupe_runs_session_{}", hex::encode(&Sha512::digest(key)[..4])),
            root: config.root().to_owned(),
            has_https_url: config.public_url.as_ref().is_some_and(|url| url.0.scheme() == "https"),
            directory,
            sign_ins,
        }
    }

    /// Signs in whoever holds `token`, and returns their cookie. Returns `None` if the token may not sign in.
    ///
    /// The cookie is limited to HTTPS if `public_url` has that scheme, or if the browser `came_by_https`.
    pub(crate) async fn begin(&self, token: &str, came_by_https: bool) -> Result<Option<SignedCookieJar>, HostError> {
        let value = CookieValue {
            token: Digest::of(token),
            csrf_token: token::random_hex()?,
            ends_at: self.now().plus_seconds(LIFETIME.as_secs().cast_signed()),
        };
        if self.session_for(&value).await?.is_none() {
            return Ok(None);
        }
        self.sign_ins.add(session_id(&value.csrf_token), value.ends_at, self.now()).await?;

        let cookie = Cookie::build((self.cookie_name.clone(), value.encode()))
            .path(self.cookie_path())
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.has_https_url || came_by_https)
            .max_age(LIFETIME.try_into()?);
        Ok(Some(SignedCookieJar::new(self.signing_key.clone()).add(cookie)))
    }

    /// The session whose cookie is in `headers`, unless it has ended.
    pub(crate) async fn find(&self, headers: &HeaderMap) -> Result<Option<Session>, HostError> {
        let Some(cookie) = self.cookies(headers).get(&self.cookie_name) else { return Ok(None) };
        let Some(value) = CookieValue::decode(cookie.value()) else { return Ok(None) };
        if value.ends_at <= self.now() || !self.sign_ins.contains(session_id(&value.csrf_token)).await? {
            return Ok(None);
        }
        self.session_for(&value).await
    }

    /// Ends a session for every copy of its cookie. The returned jar removes this browser's copy.
    pub(crate) async fn end(
        &self,
        session: Option<Session>,
        headers: &HeaderMap,
    ) -> Result<SignedCookieJar, HostError> {
        if let Some(session) = session {
            self.sign_ins.remove(session_id(session.person.csrf_token())).await?;
        }
        let cookie = Cookie::build(self.cookie_name.clone()).path(self.cookie_path());
        Ok(self.cookies(headers).remove(cookie))
    }

    /// The session of a cookie whose token may use the pages.
    ///
    /// The token is looked up for each request, so taking it out of the config ends its sessions.
    async fn session_for(&self, cookie: &CookieValue) -> Result<Option<Session>, HostError> {
        let config = self.directory.config();
        let Some((token, grant)) = config.token(&cookie.token) else { return Ok(None) };
        if !grant.allows("web") || self.directory.runs.upkeep().is_account_deleted(grant.account).await? {
            return Ok(None);
        }
        let Some(account) = config.account_by_id(grant.account) else { return Ok(None) };

        let name = token.name.as_ref().unwrap_or(&account.name);
        let person = Person::with_grant(grant.clone(), name, &cookie.csrf_token);
        Ok(Some(Session { person, grant: grant.clone() }))
    }

    fn cookies(&self, headers: &HeaderMap) -> SignedCookieJar {
        SignedCookieJar::from_headers(headers, self.signing_key.clone())
    }

    fn cookie_path(&self) -> String {
        if self.root.is_empty() { "/".to_owned() } else { self.root.clone() }
    }

    fn now(&self) -> Timestamp {
        self.directory.runs.now()
    }
}

#[async_trait]
impl Sessions for CookieSessions {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        Ok(self.find(&request.headers).await?.map(|session| session.person))
    }

    fn sign_in_url(&self, wanted: &str) -> String {
        let next: String = form_urlencoded::byte_serialize(wanted.as_bytes()).collect();
        format!("{}{SIGN_IN_PATH}?next={next}", self.root)
    }

    fn sign_out_url(&self) -> Option<String> {
        Some(format!("{}{SIGN_OUT_PATH}", self.root))
    }

    fn home_url(&self) -> String {
        format!("{}/projects", self.root)
    }
}

/// What a session's cookie holds.
struct CookieValue {
    /// The digest of the token that the person signed in with.
    token: Digest,
    csrf_token: String,
    ends_at: Timestamp,
}

impl CookieValue {
    fn encode(&self) -> String {
        format!("{}.{}.{}", self.token, self.csrf_token, self.ends_at.unix_seconds())
    }

    fn decode(text: &str) -> Option<Self> {
        let (token, rest) = text.split_once('.')?;
        let (csrf_token, ends_at) = rest.split_once('.')?;
        Some(Self {
            token: token.to_owned().try_into().ok()?,
            csrf_token: csrf_token.to_owned(),
            ends_at: Timestamp::from_unix_seconds(ends_at.parse().ok()?),
        })
    }
}

/// A session's id in the list of sign-ins. It can follow from the CSRF token, since each session has a random one.
fn session_id(csrf_token: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, csrf_token.as_bytes())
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
        let account = Uuid::nil();
        let digest = Digest::of("token");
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
        assert!(sessions.find(&headers).await.unwrap().is_some());
        clock.advance_seconds(1);
        assert!(sessions.find(&headers).await.unwrap().is_none());

        let _ = sessions.begin("token", false).await.unwrap();
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "the next sign-in forgets the ended one");
    }
}
