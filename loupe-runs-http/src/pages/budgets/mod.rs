//! The page of a project's budgets, and the control that sets one.

mod form;
pub(crate) mod wording;

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    Error, Moment,
    insight::{GroupBy, SpendQuery},
    query::RunFilter,
    record::{Budget, BudgetStatus},
    value::BudgetName,
};

use self::form::BudgetForm;
use super::{
    failure::Failure,
    format::{self, Time},
    visit::{Confirmation, Visit},
};

/// The most values that the page shows of a budget that holds for each value of a label.
const MAX_VALUES: usize = 50;

#[derive(Template)]
#[template(path = "budgets.html")]
struct BudgetsPage<'a> {
    visit: &'a Visit,
    budgets: Vec<BudgetStatus>,
    /// The budgets whose labels no run has ever had.
    unmatched: Vec<BudgetName>,
    form: BudgetForm,
    /// What is wrong with the form, as sentences.
    mistakes: Vec<String>,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let moment = visit.api.runs.questions().for_one_page();
    let budgets = moment.budgets(&visit.project).await?;
    let unmatched = find_unmatched(&visit, &moment, &budgets).await?;

    let edited_name = visit.field("edit");
    let form = match budgets.iter().find(|status| Some(&*status.name) == edited_name.as_deref()) {
        Some(status) => BudgetForm::editing(status),
        None => BudgetForm::default(),
    };
    visit.render(&BudgetsPage { visit: &visit, budgets, unmatched, form, mistakes: Vec::new() })
}

/// Saves the budget in the form, or shows the form again with its mistakes.
pub(crate) async fn set(visit: Visit) -> Result<Response, Failure> {
    if !visit.may_manage {
        return Err(Failure::MayNotControl);
    }

    let form = BudgetForm::submitted(&visit);
    match form.validate() {
        Ok((name, budget)) => {
            let result = save(&visit, name, budget, form.former_name.parse().ok()).await;
            visit.redirect_after(result, "budgets", Some(Confirmation::BudgetSaved))
        }
        Err(mistakes) => {
            let budgets = visit.api.runs.budgets(&visit.project).await?;
            visit.render_mistakes(&BudgetsPage { visit: &visit, budgets, unmatched: Vec::new(), form, mistakes })
        }
    }
}

/// Sets a budget. If it was renamed in the form, the budget with its former name is removed.
async fn save(visit: &Visit, name: BudgetName, budget: Budget, former_name: Option<BudgetName>) -> Result<(), Error> {
    let renamed_from = former_name.filter(|former_name| *former_name != name);
    visit.api.runs.set_budget(&visit.project, name, budget).await?;

    let Some(former_name) = renamed_from else { return Ok(()) };
    match visit.api.runs.remove_budget(&visit.project, &former_name).await {
        Err(Error::BudgetNotFound) => Ok(()),
        result => result,
    }
}

/// The names of those `budgets` whose labels no run has ever had.
async fn find_unmatched(visit: &Visit, moment: &Moment, budgets: &[BudgetStatus]) -> Result<Vec<BudgetName>, Failure> {
    let mut unmatched = Vec::new();
    for status in budgets {
        if status.spent.get() > 0 || status.budget.labels.is_empty() {
            continue;
        }
        let mut filter = RunFilter::new();
        filter.labels = status.budget.labels.clone().into_iter().collect();
        let spend = moment.spend(&visit.project, &SpendQuery::new(GroupBy::Project).matching(filter)).await?;
        if spend.total.runs == 0 {
            unmatched.push(status.name.clone());
        }
    }
    Ok(unmatched)
}
