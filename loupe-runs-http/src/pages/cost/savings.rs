//! Where a period's spend went, and what would save some.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    Error,
    insight::{GroupBy, ModelSwap, Savings, SpendQuery},
    report::Violations,
};

use super::split::Split;
use crate::{
    download,
    pages::{Failure, Visit, filters::CostForm, format, period::Period},
    params::Params,
};

#[derive(Template)]
#[template(path = "savings.html")]
struct SavingsPage<'a> {
    visit: &'a Visit,
    form: CostForm,
    shown: Result<Figures, Violations>,
}

struct Figures {
    savings: Savings,
    splits: [Split; 2],
    /// The models of the period, the dearest first.
    models: Vec<String>,
    swap: Option<ModelSwap>,
    /// Whether the model of `swap` has no prices, so that nothing was repriced.
    lacks_prices: bool,
}

pub(in crate::pages) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let period = Period::read(&mut params, visit.now);
    let is_csv = params.wants_csv();
    let mut query = params.savings_query();
    period.narrow(&mut query.filter);
    query.as_model = query.as_model.or_else(|| swap_of_the_form(&mut params));
    let form = CostForm::new(&visit, period, params);
    if let Err(mistakes) = form.params.check() {
        return visit.show_mistakes(&SavingsPage { visit: &visit, form, shown: Err(mistakes) });
    }

    let runs = &visit.api.runs;
    let swap = query.as_model.clone();
    let mut savings = runs.questions().savings(&visit.project, &query).await;
    let lacks_prices = matches!(savings, Err(Error::UnpricedModel));
    if lacks_prices {
        query.as_model = None;
        savings = runs.questions().savings(&visit.project, &query).await;
    }
    let savings = savings?;
    if is_csv {
        return Ok(download::savings_as_csv(runs, &savings));
    }
    let by_model = runs.spend(&visit.project, &SpendQuery::new(GroupBy::Model).matching(query.filter)).await?;
    let models = by_model.groups.iter().filter_map(|group| group.key().map(String::from)).collect();
    let splits = Split::both(&savings.parts, &savings.lanes);
    visit.show(&SavingsPage { visit: &visit, form, shown: Ok(Figures { savings, splits, models, swap, lacks_prices }) })
}

/// The form has a field for each of the two models.
fn swap_of_the_form(params: &mut Params) -> Option<ModelSwap> {
    Some(ModelSwap::new(params.parse("fromModel")?, params.parse("toModel")?))
}

impl SavingsPage<'_> {
    /// The fields that the form for another model must send along.
    fn other_fields(&self) -> Vec<(String, String)> {
        self.visit.fields().filter(|(name, _)| !["asModel", "fromModel", "toModel"].contains(&name.as_str())).collect()
    }
}

impl Figures {
    fn cost(&self) -> String {
        format::at_least(self.savings.is_lower_bound(), self.savings.cost.get(), format::money(self.savings.cost))
    }

    fn is_replaced(&self, model: &str) -> bool {
        self.swap.as_ref().is_some_and(|swap| swap.from.as_str() == model)
    }

    /// What the swap comes to, in a sentence.
    fn swap_in_words(&self) -> Option<String> {
        let swap = self.swap.as_ref()?;
        if self.lacks_prices {
            return Some(format!(
                "The server has no prices for {}. Check its spelling, or update the prices.",
                swap.to
            ));
        }
        self.savings.swap_in_words(swap)
    }
}
