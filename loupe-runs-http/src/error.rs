//! The answers to requests that do not succeed.

use std::{fmt, time::Duration};

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use loupe_runs::{
    Error, Refusal,
    answer::{ErrorCode, Problem},
    report::{Fault, ReportError, Violations},
    store::StoreError,
    value::InvalidValue,
};

use crate::HostError;

/// How long a client should wait after a 503.
const RETRY_AFTER_UNAVAILABLE: Duration = Duration::from_secs(1);

/// A refusal in the API's own shape, which a host can also return from its routes.
///
/// Where a bridge branches on the code, the body is `{"error": code, "code": code}`: older bridges read the first key,
/// and newer ones the second. Otherwise the body is a problem object.
///
/// A failure of the store or of the host is logged and answered with 503, because a bridge retries after a 503 but
/// drops its report after a 4xx.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiError {
    status: StatusCode,
    body: Body,
    retry_after: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Body {
    Code(&'static str),
    Problem(String),
    Violations(Violations),
    Refusal(Refusal),
}

impl ApiError {
    /// A problem object with this status, whose `detail` names the cause.
    pub fn problem(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, body: Body::Problem(detail.into()), retry_after: None }
    }

    /// The status of the answer.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    fn code(status: StatusCode, code: &'static str) -> Self {
        Self { status, body: Body::Code(code), retry_after: None }
    }

    pub(crate) fn unauthorized() -> Self {
        Self::code(StatusCode::UNAUTHORIZED, "unauthorized")
    }

    pub(crate) fn insufficient_scope() -> Self {
        Self::code(StatusCode::FORBIDDEN, "insufficient_scope")
    }

    /// The 404 for a project that does not exist, is deleted, or is out of the token's reach. The three look the same.
    pub fn project_not_found() -> Self {
        Self::code(StatusCode::NOT_FOUND, "project_not_found")
    }

    pub(crate) fn experiment_not_found() -> Self {
        Self::code(StatusCode::NOT_FOUND, "experiment_not_found")
    }

    pub(crate) fn rate_limited(per_minute: u32, wait: Duration) -> Self {
        let detail = format!("the token is over its limit of {per_minute} requests a minute");
        Self { retry_after: Some(wait), ..Self::problem(StatusCode::TOO_MANY_REQUESTS, detail) }
    }

    /// A 503 with `Retry-After`, after which a client sends its request again.
    pub fn unavailable(detail: &str) -> Self {
        Self { retry_after: Some(RETRY_AFTER_UNAVAILABLE), ..Self::problem(StatusCode::SERVICE_UNAVAILABLE, detail) }
    }

    /// A 422 for one parameter that breaks its rule.
    pub(crate) fn invalid_parameter(name: &str, rule: impl fmt::Display) -> Self {
        let mut violations = Violations::default();
        violations.add(name, rule);
        violations.into()
    }

    /// The 503 for a failure of the store or the host. The cause can name a file or a machine, so only the log gets it.
    fn internal(cause: &dyn fmt::Display) -> Self {
        tracing::warn!(cause = ?cause.to_string(), "answering 503");
        Self::unavailable("the server cannot answer now; send the request again")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut problem =
            Problem::new(self.status.as_u16(), self.status.canonical_reason().unwrap_or_default(), self.to_string());
        let body = match self.body {
            Body::Code(code) => Json(ErrorCode::new(code)).into_response(),
            Body::Problem(_) => Json(problem).into_response(),
            Body::Violations(violations) => {
                problem.violations = violations;
                Json(problem).into_response()
            }
            Body::Refusal(refusal) => {
                problem.refusal = Some(refusal.into());
                Json(problem).into_response()
            }
        };
        let mut response = (self.status, body).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(wait) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, wait.as_secs().max(1).into());
        }
        response
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.body {
            Body::Code(code) => f.write_str(code),
            Body::Problem(detail) => f.write_str(detail),
            Body::Violations(violations) => violations.fmt(f),
            Body::Refusal(refusal) => refusal.fmt(f),
        }
    }
}

impl std::error::Error for ApiError {}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::ProjectDeleted => Self::project_not_found(),
            Error::AccountDeleted => Self::unauthorized(),
            Error::RunNotFound => Self::code(StatusCode::NOT_FOUND, "run_not_found"),
            Error::Forbidden => Self::code(StatusCode::FORBIDDEN, "forbidden"),
            Error::CommandNotFound => Self::code(StatusCode::NOT_FOUND, "command_not_found"),
            Error::BridgeNotInProject => Self::problem(StatusCode::NOT_FOUND, error.to_string()),
            Error::ProcessCountMismatch => Self::code(StatusCode::CONFLICT, "process_count_mismatch"),
            Error::AmbiguousStartOrder => Self::code(StatusCode::CONFLICT, "ambiguous_start_order"),
            Error::Refused(refusal) => {
                Self { status: StatusCode::CONFLICT, body: Body::Refusal(refusal), retry_after: None }
            }
            Error::SessionNotFound => Self::code(StatusCode::NOT_FOUND, "session_not_found"),
            Error::AmbiguousSession => Self::code(StatusCode::NOT_FOUND, "ambiguous_session"),
            Error::UnpricedModel => {
                Self::invalid_parameter("asModel", "must end in a model that the server has prices for")
            }
            Error::JobNotFound => Self::code(StatusCode::NOT_FOUND, "job_not_found"),
            Error::BudgetNotFound => Self::code(StatusCode::NOT_FOUND, "budget_not_found"),
            _ => Self::internal(&error),
        }
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Self::internal(&error)
    }
}

impl From<HostError> for ApiError {
    fn from(error: HostError) -> Self {
        Self::internal(&error)
    }
}

impl From<ReportError> for ApiError {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Invalid(violations) => violations.into(),
            ReportError::Fault(fault) => fault.into(),
            malformed => Self::problem(StatusCode::BAD_REQUEST, malformed.to_string()),
        }
    }
}

impl From<Violations> for ApiError {
    fn from(violations: Violations) -> Self {
        Self { status: StatusCode::UNPROCESSABLE_ENTITY, body: Body::Violations(violations), retry_after: None }
    }
}

/// A 422 that states the rule.
impl From<InvalidValue> for ApiError {
    fn from(rule: InvalidValue) -> Self {
        Self::problem(StatusCode::UNPROCESSABLE_ENTITY, format!("a value {rule}"))
    }
}

impl From<Fault> for ApiError {
    fn from(fault: Fault) -> Self {
        Self::code(StatusCode::UNPROCESSABLE_ENTITY, fault.as_str())
    }
}
