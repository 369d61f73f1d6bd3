//! The form with the period and the filters of a page about cost.

use super::period::Period;
use crate::{
    pages::{filter_field::FilterField, filter_specs, visit::Visit},
    request::Params,
};

pub(super) struct CostForm {
    pub(super) period: Period,
    pub(super) filters: Vec<FilterField>,
    pub(super) params: Params,
}

impl CostForm {
    /// The page must have read all of `params` by now, so that they have recorded every mistake.
    pub(super) fn new(visit: &Visit, period: Period, params: Params) -> Self {
        let filters = FilterField::all(visit, filter_specs::of_cost_pages(), &params);
        Self { period, filters, params }
    }

    pub(super) fn has_mistakes(&self) -> bool {
        self.params.check().is_err()
    }

    /// The text for the field `name`: what was typed if the form has a mistake, and otherwise what was `understood`.
    pub(super) fn typed_or(&self, visit: &Visit, name: &str, understood: &str) -> String {
        match visit.field(name) {
            Some(typed) if self.has_mistakes() => typed,
            _ => understood.to_owned(),
        }
    }
}
