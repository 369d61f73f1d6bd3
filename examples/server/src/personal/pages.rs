//! One person's pages on the loopback address, which every user of the machine and every web page can reach.
//!
//! So a browser must sign in, by a link that works once. And the `Host` must be the loopback's, or a web page could
//! have its own name resolve to that address.

use std::{
    collections::HashSet,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Router,
    extract::{Query, Request, State},
    http::{HeaderMap, Method, StatusCode, header, request::Parts},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use loupe_runs::value::AccountId;
use loupe_runs_http::{
    HostError, async_trait,
    pages::{Person, Sessions},
};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Personal;
use crate::{config::token::Digest, demo, net::listen};

const SIGN_IN: &str = "/sign-in";

/// The pages of a [`Personal`], bound to a port and not yet served.
#[derive(Debug)]
pub struct Pages {
    personal: Personal,
    listener: TcpListener,
    sessions: Arc<LinkSessions>,
}

/// The sign-in links and the browsers that have used one.
///
/// It holds only digests of their secrets, so the time that a comparison takes tells nothing about a secret.
#[derive(Debug)]
struct LinkSessions {
    address: SocketAddr,
    owner: AccountId,
    /// The path of the page that a browser is sent to after it has signed in.
    first_page: String,
    csrf_token: String,
    /// The codes of the links that have not been opened.
    unused_codes: Mutex<HashSet<Digest>>,
    /// The cookies of the browsers that are signed in.
    cookies: Mutex<HashSet<Digest>>,
}

impl Personal {
    /// Binds `port` of 127.0.0.1, or with 0 any that is free.
    ///
    /// # Errors
    /// The port is taken or forbidden.
    pub async fn pages(&self, port: u16) -> io::Result<Pages> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let sessions = LinkSessions {
            address: listener.local_addr()?,
            owner: self.project.owner,
            first_page: format!("/projects/{}/spend", self.project.id),
            csrf_token: random_secret(),
            unused_codes: Mutex::default(),
            cookies: Mutex::default(),
        };
        Ok(Pages { personal: self.clone(), listener, sessions: Arc::new(sessions) })
    }
}

impl Pages {
    /// A new link that signs in once.
    pub fn link(&self) -> String {
        let code = random_secret();
        lock(&self.sessions.unused_codes).insert(Digest::of(&code));
        format!("http://{}{SIGN_IN}?code={code}", self.sessions.address)
    }

    /// Serves the pages until this future is dropped. A demo's bridges go on working meanwhile.
    pub async fn serve(self) {
        let Self { personal, listener, sessions } = self;
        let first_page = Redirect::to(&sessions.first_page);
        let router = Router::new()
            .route("/", get(async move || first_page))
            .route(SIGN_IN, get(sign_in))
            .merge(personal.api.page_routes(Arc::clone(&sessions)))
            .fallback(async || (StatusCode::NOT_FOUND, "There is no such page. The first page is at /.\n"))
            .layer(from_fn_with_state(Arc::clone(&sessions), check_host))
            .with_state(sessions);
        let demo_bridges = async {
            if personal.is_demo {
                demo::keep_alive(personal.runs, personal.project).await;
            }
        };
        tokio::join!(listen::serve(listener, router, CancellationToken::new()), demo_bridges);
    }
}

impl LinkSessions {
    /// Cookies do not tell ports apart, so the name does.
    fn cookie_name(&self) -> String {
        format!("loupe_runs_{}", self.address.port())
    }

    fn is_signed_in(&self, headers: &HeaderMap) -> bool {
        let cookies = CookieJar::from_headers(headers);
        let Some(cookie) = cookies.get(&self.cookie_name()) else { return false };
        lock(&self.cookies).contains(&Digest::of(cookie.value()))
    }
}

#[async_trait]
impl Sessions for LinkSessions {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        if !self.is_signed_in(&request.headers) {
            return Ok(None);
        }
        Ok(Some(Person::new(self.owner, "you", &self.csrf_token)))
    }

    fn sign_in_url(&self, _: &str) -> String {
        SIGN_IN.to_owned()
    }
}

#[derive(Deserialize)]
struct Link {
    #[serde(default)]
    code: String,
}

async fn sign_in(State(sessions): State<Arc<LinkSessions>>, Query(link): Query<Link>, request: Request) -> Response {
    let first_page = Redirect::to(&sessions.first_page);
    if sessions.is_signed_in(request.headers()) {
        return first_page.into_response();
    }
    // A preview of the link asks with HEAD, and must not use it up.
    let is_redeemed = request.method() == Method::GET && lock(&sessions.unused_codes).remove(&Digest::of(&link.code));
    if !is_redeemed {
        let advice = "Open the link that `loupe-runs ui` has printed. It works once: for another, start `ui` again.\n";
        return (StatusCode::FORBIDDEN, advice).into_response();
    }

    let secret = random_secret();
    lock(&sessions.cookies).insert(Digest::of(&secret));
    let cookie = Cookie::build((sessions.cookie_name(), secret)).path("/").http_only(true).same_site(SameSite::Lax);
    (CookieJar::new().add(cookie), [(header::CACHE_CONTROL, "no-store")], first_page).into_response()
}

/// Refuses a request whose `Host` is not the loopback's. Any port will do, so that another can be forwarded to this one.
async fn check_host(State(sessions): State<Arc<LinkSessions>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name);
    if name != "127.0.0.1" && !name.eq_ignore_ascii_case("localhost") {
        return (StatusCode::FORBIDDEN, format!("These pages are only at http://{}.\n", sessions.address))
            .into_response();
    }
    next.run(request).await
}

/// 122 random bits of the system's, as hex digits.
fn random_secret() -> String {
    Uuid::new_v4().simple().to_string()
}

fn lock(digests: &Mutex<HashSet<Digest>>) -> MutexGuard<'_, HashSet<Digest>> {
    digests.lock().unwrap_or_else(PoisonError::into_inner)
}
