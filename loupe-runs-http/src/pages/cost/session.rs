//! One session: its chart, where its cost went, and its runs.

use askama::Template;
use axum::response::Response;
use loupe_runs::insight::SessionDetail;

use super::{
    session_chart::{self, SessionChart},
    split::Split,
};
use crate::pages::{
    cost,
    failure::Failure,
    format::{self, Time},
    runs,
    tone::Tone,
    visit::Visit,
};

/// The most runs that the page lists. For more, it links to the list of runs.
const MAX_RUNS: usize = 100;

#[derive(Template)]
#[template(path = "session.html")]
struct SessionPage<'a> {
    visit: &'a Visit,
    detail: &'a SessionDetail,
    /// The chart, unless the session has no requests to draw.
    chart: Option<SessionChart<'a>>,
    splits: [Split; 2],
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let id: String = visit.path_value("session")?;
    let detail = visit.api.runs.questions().session(&visit.project, &id, &visit.zone().time_zone).await?;
    let splits = Split::by_part_and_lane(&detail.parts, &detail.lanes);
    let chart = SessionChart::new(&detail.timeline);
    visit.render(&SessionPage { visit: &visit, detail: &detail, chart, splits })
}
