//! The list of runs, under what there is to know at a glance.

use askama::Template;
use axum::response::Response;
use loupe_runs::{query::Cursor, report::Violations};

use super::{
    Failure, Visit, budgets,
    filters::{Form, ORDERS},
    format,
    glance::Glance,
    row::{self, Row},
};
use crate::{download, zone::Zone};

#[derive(Template)]
#[template(path = "list.html")]
struct ListPage<'a> {
    visit: &'a Visit,
    glance: Glance,
    zone: Zone,
    form: Form,
    mistakes: Option<Violations>,
    rows: Vec<Row>,
    next: Option<Cursor>,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let (runs, project, mut params) = (&visit.api.runs, &visit.project, visit.params());
    let zone = params.clone().zone();
    let (filter, request, is_csv) = (params.run_filter(), params.page(), params.wants_csv());
    let (mistakes, mut rows, mut next) = (params.check().err(), Vec::new(), None);
    if mistakes.is_none() && is_csv {
        return Ok(download::runs_as_csv(runs, project, filter, request, true).await?);
    } else if mistakes.is_none() {
        let page = runs.list(project, &filter, request).await?;
        (rows, next) = (Row::read_all(&visit, page.items).await?, page.next);
        if filter.needs_attention {
            rows = rows.into_iter().map(|row| row.with_dismissal(&visit)).collect();
        }
    }
    let form = Form::of(&visit, &filter);
    let glance = Glance::read(&visit, &zone, visit.fields().next().is_none()).await?;
    let page = ListPage { visit: &visit, glance, zone, form, mistakes, rows, next };
    if page.mistakes.is_some() { visit.show_mistakes(&page) } else { visit.show(&page) }
}
