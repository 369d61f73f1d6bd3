//! The checks that a bridge's request passes before its handler does any work.

use std::str::FromStr;

use axum::{extract::Request, http::StatusCode};
use loupe_runs::{
    Project,
    report::{Fault, ToolCallBatch},
    value::RunKey,
};

use crate::{
    Api, ApiError, Grant, Scope,
    memory::Reservation,
    rate_limit::Quota,
    request::{
        PathParams,
        body::{JsonBody, Parser},
    },
};

/// A bridge's request that has a valid token, and that has come while agent push is on.
pub(super) struct BridgeCall<'a> {
    api: &'a Api,
    pub(super) grant: Grant,
    path: PathParams,
    /// The memory for the body. It is held to the end of the request, since the parsed value takes about as much as the
    /// body did.
    reservation: Option<Reservation>,
}

impl<'a> BridgeCall<'a> {
    /// Checks the token, its scope, its rate limit and that push is on, in this order. The body is not read yet.
    pub(super) async fn begin(api: &'a Api, request: Request, quota: Quota) -> Result<(Self, JsonBody), ApiError> {
        let grant = api.authorize(request.headers(), Scope::Agent).await?;
        api.check_rate_limit(&grant, quota).await?;
        Self::with_grant(api, grant, request).await
    }

    /// Checks only that push is on, for a caller that has checked the token and its rate limit itself.
    pub(super) async fn with_grant(api: &'a Api, grant: Grant, request: Request) -> Result<(Self, JsonBody), ApiError> {
        let (mut head, body) = request.into_parts();
        api.ensure_push_is_on().await?;
        let path = PathParams::of(&mut head).await?;
        Ok((Self { api, grant, path, reservation: None }, JsonBody::new(&head.headers, body)))
    }

    /// Reads and parses a body of up to `limit` bytes.
    pub(super) async fn read<T: Send + 'static>(
        &mut self,
        body: JsonBody,
        limit: usize,
        parser: Parser<T>,
    ) -> Result<T, ApiError> {
        let (parsed, reservation) = body.parse(limit, &self.api.memory, &self.grant.token_id, parser).await?;
        self.reservation = Some(reservation);
        Ok(parsed)
    }

    pub(super) async fn read_tool_calls(&mut self, body: JsonBody) -> Result<ToolCallBatch, ApiError> {
        let (batch, reservation) = body.parse_tool_calls(&self.api.memory, &self.grant.token_id).await?;
        self.reservation = Some(reservation);
        Ok(batch)
    }

    /// The uuid in the path's segment `{name}`. If it does not parse, the path names nothing, which is a 404.
    pub(super) fn path_id<T: FromStr>(&self, name: &str) -> Result<T, ApiError> {
        let parsed = self.path.get(name).parse();
        parsed.map_err(|_| ApiError::problem(StatusCode::NOT_FOUND, format!("the {name} in the path is not a uuid")))
    }

    /// The value in the path's segment `{name}`. If it does not parse, the request is refused with `fault`.
    pub(super) fn path_value<T: FromStr>(&self, name: &str, fault: Fault) -> Result<T, Fault> {
        self.path.get(name).parse().map_err(|_| fault)
    }

    /// The key of the run that the path names.
    pub(super) fn run_key(&self) -> Result<RunKey, Fault> {
        self.path_value("runId", Fault::InvalidRunId)
    }

    /// The project that the path names, if the token may report to it.
    pub(super) async fn project(&self) -> Result<Project, ApiError> {
        self.api.project_to_report_to(&self.grant, self.path.get("handle")).await
    }
}
