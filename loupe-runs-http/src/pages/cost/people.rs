//! Who reports, and who has gone silent.

use askama::Template;
use axum::response::Response;
use loupe_runs::{insight::PersonStatus, report::Violations};

use crate::pages::{Failure, Visit, filters::CostForm, format, period::Period};

#[derive(Template)]
#[template(path = "people.html")]
struct PeoplePage<'a> {
    visit: &'a Visit,
    form: CostForm,
    shown: Result<Vec<PersonStatus>, Violations>,
}

pub(in crate::pages) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let period = Period::read(&mut params, visit.now);
    let mut filter = params.undated_spend_filter();
    period.narrow(&mut filter);
    let form = CostForm::new(&visit, period, params);
    if let Err(mistakes) = form.params.check() {
        return visit.show_mistakes(&PeoplePage { visit: &visit, form, shown: Err(mistakes) });
    }
    let people = visit.api.runs.questions().people(&visit.project, &filter).await?.people;
    visit.show(&PeoplePage { visit: &visit, form, shown: Ok(people) })
}

impl PeoplePage<'_> {
    fn sessions_of(&self, person: &PersonStatus) -> String {
        self.visit.cost_page_with("sessions", "label", &format!("user:{}", person.name))
    }
}

fn cost_of(person: &PersonStatus) -> String {
    format::at_least(person.is_lower_bound, person.cost.get(), format::money(person.cost))
}
