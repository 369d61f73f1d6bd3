//! Where a period's spend went, and what would save some.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    Error,
    insight::{GroupBy, ModelSwap, Savings, SpendQuery},
    report::Violations,
};

use super::{form::CostForm, period::Period, split::Split};
use crate::{
    download,
    pages::{failure::Failure, format, visit::Visit},
    request::Params,
};

#[derive(Template)]
#[template(path = "savings.html")]
struct SavingsPage<'a> {
    visit: &'a Visit,
    form: CostForm,
    /// What the page shows below its form, or the mistakes in the form.
    content: Result<Figures, Violations>,
}

struct Figures {
    savings: Savings,
    splits: [Split; 2],
    /// The models of the period, the dearest first.
    models: Vec<String>,
    /// The swap of models that was asked for.
    swap: Option<ModelSwap>,
    /// Whether the new model of `swap` has no prices, so that nothing was repriced.
    lacks_prices: bool,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let period = Period::read(&mut params, visit.now);
    let wants_csv = params.wants_csv();
    let mut query = params.savings_query();
    period.limit_filter(&mut query.filter);
    if query.as_model.is_none() {
        query.as_model = swap_in_form(&mut params);
    }

    let form = CostForm::new(&visit, period, params);
    if let Err(mistakes) = form.params.check() {
        return visit.render_mistakes(&SavingsPage { visit: &visit, form, content: Err(mistakes) });
    }

    let runs = &visit.api.runs;
    let swap = query.as_model.clone();
    let mut lacks_prices = false;
    let savings = match runs.questions().savings(&visit.project, &query).await {
        // The page still shows the savings, and says beside its form that the model has no prices.
        Err(Error::UnpricedModel) => {
            lacks_prices = true;
            query.as_model = None;
            runs.questions().savings(&visit.project, &query).await?
        }
        result => result?,
    };
    if wants_csv {
        return Ok(download::savings_as_csv(runs, &savings));
    }

    let by_model = runs.spend(&visit.project, &SpendQuery::new(GroupBy::Model).matching(query.filter)).await?;
    let models = by_model.groups.iter().filter_map(|group| group.key().map(String::from)).collect();
    let splits = Split::by_part_and_lane(&savings.parts, &savings.lanes);
    let figures = Figures { savings, splits, models, swap, lacks_prices };
    visit.render(&SavingsPage { visit: &visit, form, content: Ok(figures) })
}

/// The swap as the page's form sends it, with a field for each of the two models.
fn swap_in_form(params: &mut Params) -> Option<ModelSwap> {
    Some(ModelSwap::new(params.parse("fromModel")?, params.parse("toModel")?))
}

impl SavingsPage<'_> {
    /// The fields of the period and the filters, which the form for a swap of models must send along.
    fn other_fields(&self) -> Vec<(String, String)> {
        self.visit.fields().filter(|(name, _)| !["asModel", "fromModel", "toModel"].contains(&name.as_str())).collect()
    }
}

impl Figures {
    fn cost(&self) -> String {
        format::money_at_least(self.savings.cost, self.savings.is_lower_bound())
    }

    /// Whether `model` is the one whose tokens the swap reprices.
    fn is_swapped_out(&self, model: &str) -> bool {
        matches!(&self.swap, Some(swap) if swap.from.as_str() == model)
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
