//! The answers to requests that do not succeed, which many operations share.

use loupe_runs::answer::{ErrorCode, Problem};
use serde_json::{Map, Value, json};

use super::schemas::{Schemas, schema_fn};

/// A response that operations refer to. The name of a variant is its name in the document.
#[derive(Debug, Clone, Copy)]
pub(super) enum Failure {
    Malformed,
    Unauthorized,
    Forbidden,
    NotFound,
    TooSlow,
    Refused,
    Mismatch,
    TooLarge,
    NotJson,
    Invalid,
    RateLimited,
    Unavailable,
}

impl Failure {
    const ALL: [Self; 12] = [
        Self::Malformed,
        Self::Unauthorized,
        Self::Forbidden,
        Self::NotFound,
        Self::TooSlow,
        Self::Refused,
        Self::Mismatch,
        Self::TooLarge,
        Self::NotJson,
        Self::Invalid,
        Self::RateLimited,
        Self::Unavailable,
    ];

    pub(super) fn status(self) -> u16 {
        match self {
            Self::Malformed => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::TooSlow => 408,
            Self::Refused | Self::Mismatch => 409,
            Self::TooLarge => 413,
            Self::NotJson => 415,
            Self::Invalid => 422,
            Self::RateLimited => 429,
            Self::Unavailable => 503,
        }
    }

    pub(super) fn reference(self) -> Value {
        json!({ "$ref": format!("#/components/responses/{self:?}") })
    }

    fn description(self) -> &'static str {
        match self {
            Self::Malformed => "The body is not JSON.",
            Self::Unauthorized => "`unauthorized`: the token is missing or unknown.",
            Self::Forbidden => {
                "`insufficient_scope`: the token lacks the scope. `forbidden`: its account may only view the project."
            }
            Self::NotFound => {
                "`project_not_found`, `run_not_found`, `command_not_found`, `budget_not_found`, `job_not_found`, \
                 `session_not_found`, `ambiguous_session` or `experiment_not_found`. A problem where push is off or \
                 the path names nothing."
            }
            Self::TooSlow => "The body came too slowly, or broke off.",
            Self::Refused => {
                "It does not apply. `error` and `code` are the refusal's name, such as `cannot-stop`, and `detail` \
                 says it in words."
            }
            Self::Mismatch => "`process_count_mismatch` or `ambiguous_start_order`. Nothing was stored.",
            Self::TooLarge => "The body is over the route's limit.",
            Self::NotJson => "The Content-Type is not `application/json`.",
            Self::Invalid => "A problem whose `violations` name each broken rule, or a code such as `invalid_run_id`.",
            Self::RateLimited => "The token is over its rate limit.",
            Self::Unavailable => "A passing fault. The request is safe to repeat.",
        }
    }

    fn describe(self, schemas: &mut Schemas) -> Value {
        let code = schemas.answer(schema_fn::<ErrorCode>());
        let problem = schemas.answer(schema_fn::<Problem>());
        let schema = match self {
            Self::Unauthorized | Self::Forbidden | Self::Mismatch => code,
            Self::NotFound | Self::Invalid => json!({ "anyOf": [code, problem] }),
            Self::Refused => json!({ "allOf": [code, problem] }),
            _ => problem,
        };
        let mut response =
            json!({ "description": self.description(), "content": { "application/json": { "schema": schema } } });
        if matches!(self, Self::RateLimited | Self::Unavailable) {
            response["headers"]["Retry-After"] =
                json!({ "description": "Seconds to wait.", "required": true, "schema": { "type": "integer" } });
        }
        response
    }
}

/// The responses of all failures, each under the name that [`Failure::reference`] points to.
pub(super) fn describe_all(schemas: &mut Schemas) -> Map<String, Value> {
    Failure::ALL.into_iter().map(|failure| (format!("{failure:?}"), failure.describe(schemas))).collect()
}
