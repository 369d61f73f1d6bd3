//! A field of a filter form, with what was typed into it.

use super::{filter_specs::FilterSpec, visit::Visit};
use crate::request::Params;

pub(crate) struct FilterField {
    pub(crate) spec: &'static FilterSpec,
    pub(crate) value: String,
    /// What is wrong with the value, as a sentence.
    pub(crate) mistake: Option<String>,
}

impl FilterField {
    /// A field for each value that the request has for one of `specs`, and an empty field for a filter with no value.
    /// `label` always gets an empty field too, so that another label can be added.
    ///
    /// The mistakes are those that `params` have recorded so far.
    pub(crate) fn all(visit: &Visit, specs: impl Iterator<Item = &'static FilterSpec>, params: &Params) -> Vec<Self> {
        let mut fields = Vec::new();
        for spec in specs {
            let mut values: Vec<_> = visit.values(spec.name).collect();
            if values.is_empty() || spec.name == "label" {
                values.push(String::new());
            }
            for value in values {
                fields.push(Self { spec, value, mistake: params.mistake_in(spec.name) });
            }
        }
        fields
    }
}
