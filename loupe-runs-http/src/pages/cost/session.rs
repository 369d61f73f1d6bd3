//! One session: its chart, where its cost went, and its runs.

use askama::Template;
use axum::response::Response;
use loupe_runs::insight::SessionDetail;

use super::{split::Split, timeline::Chart};
use crate::pages::{
    Failure, Visit, cost,
    format::{self, Time},
    row,
};

/// A longer list is that of the runs' own page.
const MOST_RUNS: usize = 100;

#[derive(Template)]
#[template(path = "session.html")]
struct SessionPage<'a> {
    visit: &'a Visit,
    detail: &'a SessionDetail,
    /// `None` where it has no requests to draw.
    chart: Option<Chart<'a>>,
    splits: [Split; 2],
}

pub(in crate::pages) async fn page(visit: Visit) -> Result<Response, Failure> {
    let id: String = visit.segment("session")?;
    let detail = visit.api.runs.questions().session(&visit.project, &id, &visit.zone().0).await?;
    let splits = Split::both(&detail.parts, &detail.lanes);
    visit.show(&SessionPage { visit: &visit, detail: &detail, chart: Chart::of(&detail.timeline), splits })
}
