//! One person's pages on the loopback address, which every user of the machine and every web page can reach.
//!
//! A link signs one browser in. The `Host` must be the loopback's, or a web page could have its own name resolve there.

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
use crate::{demo, listen, token::Digest};

const SIGN_IN: &str = "/sign-in";

/// The pages of a [`Personal`], bound to a port and not yet served.
#[derive(Debug)]
pub struct Pages {
    personal: Personal,
    listener: TcpListener,
    door: Arc<Door>,
}

/// Who may come in. It holds only digests, so a comparison's time tells nothing of a secret.
#[derive(Debug)]
struct Door {
    address: SocketAddr,
    owner: AccountId,
    first_page: String,
    csrf_token: String,
    unused_codes: Mutex<HashSet<Digest>>,
    sessions: Mutex<HashSet<Digest>>,
}

impl Personal {
    /// Binds `port` of 127.0.0.1, or with 0 any that is free.
    ///
    /// # Errors
    /// The port is taken or forbidden.
    pub async fn pages(&self, port: u16) -> io::Result<Pages> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let door = Door {
            address: listener.local_addr()?,
            owner: self.project.owner,
            first_page: format!("/projects/{}/spend", self.project.id),
            csrf_token: secret(),
            unused_codes: Mutex::default(),
            sessions: Mutex::default(),
        };
        Ok(Pages { personal: self.clone(), listener, door: Arc::new(door) })
    }
}

impl Pages {
    /// A new link that signs in once.
    pub fn link(&self) -> String {
        let code = secret();
        locked(&self.door.unused_codes).insert(Digest::of(&code));
        format!("http://{}{SIGN_IN}?code={code}", self.door.address)
    }

    /// Serves them until it is dropped. A demo's bridges go on working meanwhile.
    pub async fn serve(self) {
        let Self { personal, listener, door } = self;
        let first_page = Redirect::to(&door.first_page);
        let router = Router::new()
            .route("/", get(async move || first_page))
            .route(SIGN_IN, get(sign_in))
            .merge(personal.api.page_routes(Arc::clone(&door)))
            .layer(from_fn_with_state(Arc::clone(&door), check_host))
            .with_state(door);
        let play = async {
            if personal.is_demo {
                demo::keep_alive(personal.runs, personal.project).await;
            }
        };
        tokio::join!(listen::serve(listener, router, CancellationToken::new()), play);
    }
}

impl Door {
    /// Cookies do not tell ports apart, so the name does.
    fn cookie_name(&self) -> String {
        format!("loupe_runs_{}", self.address.port())
    }

    fn knows(&self, headers: &HeaderMap) -> bool {
        let cookies = CookieJar::from_headers(headers);
        let Some(cookie) = cookies.get(&self.cookie_name()) else { return false };
        locked(&self.sessions).contains(&Digest::of(cookie.value()))
    }
}

#[async_trait]
impl Sessions for Door {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        Ok(self.knows(&request.headers).then(|| Person::new(self.owner, "you", &self.csrf_token)))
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

async fn sign_in(State(door): State<Arc<Door>>, Query(link): Query<Link>, request: Request) -> Response {
    let first_page = Redirect::to(&door.first_page);
    if door.knows(request.headers()) {
        return first_page.into_response();
    }
    // A preview of the link asks with HEAD, and must not use it up.
    if request.method() != Method::GET || !locked(&door.unused_codes).remove(&Digest::of(&link.code)) {
        let advice = "Open the link that `loupe-runs ui` has printed. It works once: for another, start `ui` again.\n";
        return (StatusCode::FORBIDDEN, advice).into_response();
    }
    let session = secret();
    locked(&door.sessions).insert(Digest::of(&session));
    let cookie = Cookie::build((door.cookie_name(), session)).path("/").http_only(true).same_site(SameSite::Lax);
    (CookieJar::new().add(cookie), [(header::CACHE_CONTROL, "no-store")], first_page).into_response()
}

/// Any port will do, so that one can be forwarded to this.
async fn check_host(State(door): State<Arc<Door>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name);
    if name != "127.0.0.1" && !name.eq_ignore_ascii_case("localhost") {
        return (StatusCode::FORBIDDEN, format!("These pages are only at http://{}.\n", door.address)).into_response();
    }
    next.run(request).await
}

/// 122 random bits of the system's.
fn secret() -> String {
    Uuid::new_v4().simple().to_string()
}

fn locked(digests: &Mutex<HashSet<Digest>>) -> MutexGuard<'_, HashSet<Digest>> {
    digests.lock().unwrap_or_else(PoisonError::into_inner)
}
