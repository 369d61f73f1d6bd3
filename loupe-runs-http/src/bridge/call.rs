//! The checks that every request of a bridge passes.

use std::{num::NonZeroU32, str::FromStr};

use axum::{
    extract::Request,
    http::{HeaderMap, StatusCode},
};
use loupe_runs::{
    Project,
    limit::Admission,
    report::{Fault, ReportError, ToolCallBatch},
};

use crate::{Api, ApiError, Grant, Scope, body::Unread, params::Segments, room::Taken};

/// Which rate limit a request counts against.
#[derive(Clone, Copy)]
pub(crate) enum Quota {
    WorkerRuns,
    Heartbeats,
    CardHolds,
    Progress,
}

/// Checks the token, its scope and its rate limit.
pub(super) async fn admit(api: &Api, headers: &HeaderMap, quota: Quota) -> Result<Grant, ApiError> {
    let grant = api.authorize(headers, Scope::Agent).await?;
    count(api, &grant, quota).await?;
    Ok(grant)
}

/// Counts a request against a rate limit of its token.
pub(crate) async fn count(api: &Api, grant: &Grant, quota: Quota) -> Result<(), ApiError> {
    let (name, per_minute) = match quota {
        Quota::WorkerRuns => ("worker-runs", api.limits.worker_runs_per_minute),
        Quota::Heartbeats => ("heartbeats", api.limits.heartbeats_per_minute),
        Quota::CardHolds => ("card-holds", api.limits.card_holds_per_minute),
        Quota::Progress => ("progress", api.limits.progress_per_minute),
    };
    if let Some(limit) = NonZeroU32::new(per_minute)
        && let Admission::RetryAfter(wait) =
            api.limiter.admit(&format!("{name}:{}", grant.token_id), limit, api.runs.now()).await?
    {
        return Err(ApiError::rate_limited(per_minute, wait));
    }
    Ok(())
}

pub(crate) async fn ensure_push_is_on(api: &Api) -> Result<(), ApiError> {
    if api.runs.flags().await?.push_enabled {
        Ok(())
    } else {
        Err(ApiError::problem(StatusCode::NOT_FOUND, "agent push is switched off on this instance"))
    }
}

/// A request that was admitted while agent push is on.
pub(super) struct Call<'a> {
    api: &'a Api,
    pub(super) grant: Grant,
    path: Segments,
    /// Held to the end of the request: what was parsed takes about as much memory as the body did.
    reservation: Option<Taken>,
}

impl<'a> Call<'a> {
    pub(super) async fn admit(api: &'a Api, request: Request, quota: Quota) -> Result<(Self, Unread), ApiError> {
        let grant = admit(api, request.headers(), quota).await?;
        Self::open(api, grant, request).await
    }

    /// Admits a state report. Over the limit of reports it counts as progress, and the limit's refusal comes with it.
    pub(super) async fn admit_state(
        api: &'a Api,
        request: Request,
    ) -> Result<(Self, Unread, Option<ApiError>), ApiError> {
        let grant = api.authorize(request.headers(), Scope::Agent).await?;
        let over_limit = count(api, &grant, Quota::WorkerRuns).await.err();
        if let Some(refusal) = &over_limit {
            count(api, &grant, Quota::Progress).await.map_err(|_| refusal.clone())?;
        }
        let (call, body) =
            Self::open(api, grant, request).await.map_err(|error| over_limit.clone().unwrap_or(error))?;
        Ok((call, body, over_limit))
    }

    async fn open(api: &'a Api, grant: Grant, request: Request) -> Result<(Self, Unread), ApiError> {
        let (mut head, body) = request.into_parts();
        ensure_push_is_on(api).await?;
        let call = Self { api, grant, path: Segments::of(&mut head).await?, reservation: None };
        Ok((call, Unread::new(&head.headers, body)))
    }

    pub(super) async fn read<T: Send + 'static>(
        &mut self,
        body: Unread,
        limit: usize,
        parse: fn(&[u8]) -> Result<T, ReportError>,
    ) -> Result<T, ApiError> {
        let (parsed, reservation) = body.parse(limit, (&self.api.room, &self.grant.token_id), parse).await?;
        self.reservation = Some(reservation);
        Ok(parsed)
    }

    pub(super) async fn read_tool_calls(&mut self, body: Unread) -> Result<ToolCallBatch, ApiError> {
        let (parsed, reservation) = body.parse_tool_calls((&self.api.room, &self.grant.token_id)).await?;
        self.reservation = Some(reservation);
        Ok(parsed)
    }

    /// An id without which the path names nothing.
    pub(super) fn id<T: FromStr>(&self, name: &str) -> Result<T, ApiError> {
        let no_id = |_| ApiError::problem(StatusCode::NOT_FOUND, format!("the {name} in the path is not a uuid"));
        self.path.get(name).parse().map_err(no_id)
    }

    pub(super) fn segment<T: FromStr>(&self, name: &str, otherwise: Fault) -> Result<T, Fault> {
        self.path.get(name).parse().map_err(|_| otherwise)
    }

    pub(super) async fn project(&self) -> Result<Project, ApiError> {
        self.api.project_to_report_to(&self.grant, self.path.get("handle")).await
    }
}
