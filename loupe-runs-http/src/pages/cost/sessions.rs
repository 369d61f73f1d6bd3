//! The list of sessions.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{DayComparison, SessionOrder, SessionPage},
    report::Violations,
};

use super::{form::CostForm, period::Period};
use crate::{
    download,
    pages::{cost, failure::Failure, format, visit::Visit},
};

#[derive(Template)]
#[template(path = "sessions.html")]
struct SessionsPage<'a> {
    visit: &'a Visit,
    form: CostForm,
    order: SessionOrder,
    /// How the day differs from a usual one, if the period is one day.
    day: Option<DayComparison>,
    /// What the page shows below its form, or the mistakes in the form.
    content: Result<SessionPage, Violations>,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let period = Period::read(&mut params, visit.now);
    let wants_csv = params.wants_csv();
    let mut query = params.session_query();
    period.limit_filter(&mut query.filter);

    let form = CostForm::new(&visit, period, params);
    if let Err(mistakes) = form.params.check() {
        let page = SessionsPage { visit: &visit, form, order: query.order, day: None, content: Err(mistakes) };
        return visit.render_mistakes(&page);
    }
    if wants_csv {
        return Ok(download::sessions_as_csv(&visit.api.runs, &visit.project, query).await?);
    }

    let questions = visit.api.runs.questions();
    let day = match form.period.start_of_single_day() {
        Some(start) => Some(questions.compare_day(&visit.project, start, &query.zone, &query.filter).await?),
        None => None,
    };
    let content = Ok(questions.sessions(&visit.project, &query).await?);
    visit.render(&SessionsPage { visit: &visit, form, order: query.order, day, content })
}

fn session_count(page: &SessionPage) -> u64 {
    page.session_count as u64
}
