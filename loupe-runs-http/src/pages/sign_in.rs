//! What the pages need to know of the host's sign-in.

use std::fmt;

use async_trait::async_trait;
use axum::http::request::Parts;
use loupe_runs::value::{AccountId, ProjectId};
use subtle::ConstantTimeEq;

use crate::{Grant, HostError, Scope};

/// The host's sign-in: who is at the browser, and whether a form came from a page that they were given.
///
/// ```
/// use axum::{Router, http::request::Parts};
/// use loupe_runs::value::AccountId;
/// use loupe_runs_http::{Api, HostError, async_trait, pages::{Person, Sessions}};
///
/// /// What the host's own middleware puts on a request.
/// #[derive(Clone)]
/// struct User { id: AccountId, name: String, csrf_token: String }
///
/// struct SignIn;
///
/// #[async_trait]
/// impl Sessions for SignIn {
///     async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
///         let user = request.extensions.get::<User>();
///         Ok(user.map(|user| Person::new(user.id, &user.name, &user.csrf_token)))
///     }
///
///     fn sign_in_url(&self, _wanted: &str) -> String {
///         "/login".to_owned()
///     }
/// }
///
/// fn app(api: &Api) -> Router {
///     Router::new().nest("/ops", api.page_routes(SignIn))
/// }
/// ```
#[async_trait]
pub trait Sessions: Send + Sync + 'static {
    /// Who sent `request`; `None` where nobody is signed in.
    ///
    /// # Errors
    /// The host cannot tell now. The page answers 503.
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError>;

    /// Whether `sent`, the `_csrf_token` of a form, is valid for `person`. By default it must equal the token that
    /// [`person`](Self::person) gave, and an empty one never does.
    ///
    /// # Errors
    /// The host cannot tell now. The control answers 503.
    async fn accepts_csrf_token(&self, request: &Parts, person: &Person, sent: &str) -> Result<bool, HostError> {
        let _ = request;
        let is_equal = bool::from(sent.as_bytes().ct_eq(person.csrf_token.as_bytes()));
        Ok(is_equal && !sent.is_empty())
    }

    /// Where a page leads when nobody is signed in. `wanted` is that page's path and query, prefix included.
    fn sign_in_url(&self, wanted: &str) -> String;

    /// Where the "Sign out" button posts its `_csrf_token`. By default there is no such button.
    fn sign_out_url(&self) -> Option<String> {
        None
    }

    /// Where the logo leads. By default `/`.
    fn home_url(&self) -> String {
        "/".to_owned()
    }
}

#[async_trait]
impl<S: Sessions + ?Sized> Sessions for std::sync::Arc<S> {
    async fn person(&self, request: &Parts) -> Result<Option<Person>, HostError> {
        S::person(self, request).await
    }

    async fn accepts_csrf_token(&self, request: &Parts, person: &Person, sent: &str) -> Result<bool, HostError> {
        S::accepts_csrf_token(self, request, person, sent).await
    }

    fn sign_in_url(&self, wanted: &str) -> String {
        S::sign_in_url(self, wanted)
    }

    fn sign_out_url(&self) -> Option<String> {
        S::sign_out_url(self)
    }

    fn home_url(&self) -> String {
        S::home_url(self)
    }
}

/// Someone who is signed in.
#[derive(Clone)]
pub struct Person {
    pub(super) grant: Grant,
    pub(super) name: String,
    pub(super) csrf_token: String,
}

impl Person {
    /// The holder of `account`, shown as `name`. Their pages carry `csrf_token`, which nobody else may be able to
    /// guess.
    pub fn new(account: AccountId, name: impl Into<String>, csrf_token: impl Into<String>) -> Self {
        let grant = Grant::new(account.to_string(), account, [Scope::Control]);
        let name = name.into();
        Self::with_grant(grant.named(&name), name, csrf_token)
    }

    /// Someone who has signed in with a token, which allows `grant`. They see the token's projects as its holder does,
    /// and may use the pages' controls only if it has the scope `control`.
    pub fn with_grant(grant: Grant, name: impl Into<String>, csrf_token: impl Into<String>) -> Self {
        Self { grant, name: name.into(), csrf_token: csrf_token.into() }
    }

    /// Lets them see only these projects, of those that their account may.
    #[must_use]
    pub fn limited_to(self, projects: impl IntoIterator<Item = ProjectId>) -> Self {
        Self { grant: self.grant.limited_to(projects), ..self }
    }

    /// Whether [`limited_to`](Self::limited_to), or the limit of their grant, lets them see `project`.
    pub fn reaches(&self, project: ProjectId) -> bool {
        self.grant.reaches(project)
    }

    /// Their account.
    pub fn account(&self) -> AccountId {
        self.grant.account
    }

    /// The name that the pages show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The token that their forms carry.
    pub fn csrf_token(&self) -> &str {
        &self.csrf_token
    }
}

impl fmt::Debug for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Person").field("account", &self.account()).field("name", &self.name).finish_non_exhaustive()
    }
}
