//! The list of sessions.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{DayComparison, SessionOrder, SessionPage},
    report::Violations,
};

use crate::{
    download,
    pages::{Failure, Visit, cost, filters::CostForm, format, period::Period},
};

#[derive(Template)]
#[template(path = "sessions.html")]
struct SessionsPage<'a> {
    visit: &'a Visit,
    form: CostForm,
    order: SessionOrder,
    /// Where the period is one day.
    day: Option<DayComparison>,
    shown: Result<SessionPage, Violations>,
}

pub(in crate::pages) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let period = Period::read(&mut params, visit.now);
    let is_csv = params.wants_csv();
    let mut query = params.session_query();
    period.narrow(&mut query.filter);
    let form = CostForm::new(&visit, period, params);
    if let Err(mistakes) = form.params.check() {
        return visit.show_mistakes(&SessionsPage {
            visit: &visit,
            form,
            order: query.order,
            day: None,
            shown: Err(mistakes),
        });
    }
    if is_csv {
        return Ok(download::sessions_as_csv(&visit.api.runs, &visit.project, query).await?);
    }

    let questions = visit.api.runs.questions();
    let day = match form.period.only_day() {
        Some(start) => Some(questions.compare_day(&visit.project, start, &query.zone, &query.filter).await?),
        None => None,
    };
    let shown = Ok(questions.sessions(&visit.project, &query).await?);
    visit.show(&SessionsPage { visit: &visit, form, order: query.order, day, shown })
}

fn count_of(page: &SessionPage) -> u64 {
    page.session_count as u64
}
