//! Who reports, and who has gone silent.

use askama::Template;
use axum::response::Response;
use loupe_runs::{insight::PersonStatus, report::Violations};

use super::{form::CostForm, period::Period};
use crate::pages::{failure::Failure, format, visit::Visit};

#[derive(Template)]
#[template(path = "people.html")]
struct PeoplePage<'a> {
    visit: &'a Visit,
    form: CostForm,
    /// What the page shows below its form, or the mistakes in the form.
    content: Result<Vec<PersonStatus>, Violations>,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let period = Period::read(&mut params, visit.now);
    let mut filter = params.undated_spend_filter();
    period.limit_filter(&mut filter);

    let form = CostForm::new(&visit, period, params);
    if let Err(mistakes) = form.params.check() {
        return visit.render_mistakes(&PeoplePage { visit: &visit, form, content: Err(mistakes) });
    }
    let people = visit.api.runs.questions().people(&visit.project, &filter).await?.people;
    visit.render(&PeoplePage { visit: &visit, form, content: Ok(people) })
}

impl PeoplePage<'_> {
    /// A link to the sessions of `person` in the same period.
    fn sessions_of(&self, person: &PersonStatus) -> String {
        self.visit.cost_page_with("sessions", "label", &format!("user:{}", person.name))
    }
}

fn cost_of(person: &PersonStatus) -> String {
    format::money_at_least(person.cost, person.is_lower_bound)
}
