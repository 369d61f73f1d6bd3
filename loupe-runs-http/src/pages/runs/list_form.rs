//! The filter form of the list of runs.

use jiff::civil::Date;
use loupe_runs::{
    query::{Order, RunFilter},
    value::{State, Timestamp},
};

use crate::{
    pages::{filter_field::FilterField, filter_specs, format, visit::Visit},
    request::{Params, Zone},
};

/// The fields that take a date, whose meaning depends on the time zone.
pub(super) const DATE_FIELDS: [&str; 6] =
    ["receivedAfter", "receivedBefore", "endedAfter", "endedBefore", "from", "to"];

/// The choices of the menu for the order, each with its label.
pub(super) const ORDERS: [(Order, &str); 3] =
    [(Order::Arrival, "Latest first"), (Order::Cost, "Dearest first"), (Order::Duration, "Longest first")];

/// What the form shows.
pub(super) struct ListForm {
    pub(super) search: String,
    /// The chosen states, as a comma list.
    pub(super) state: String,
    pub(super) order: Order,
    pub(super) needs_attention: bool,
    /// The fields under "More filters".
    pub(super) more_filters: Vec<FilterField>,
}

impl ListForm {
    pub(super) fn new(visit: &Visit, filter: &RunFilter, params: &Params) -> Self {
        Self {
            search: visit.field("search").unwrap_or_default(),
            state: visit.values("state").collect::<Vec<_>>().join(","),
            order: filter.order,
            needs_attention: filter.needs_attention,
            more_filters: FilterField::all(visit, filter_specs::of_run_list(), params),
        }
    }

    /// The choices of the menu for the state, each with its label. A list of states from the URL becomes one more
    /// choice, so that it survives a submit.
    pub(super) fn state_choices(&self) -> Vec<(&str, String)> {
        let mut choices = vec![("", "Any state".to_owned()), ("open", "Any open state".to_owned())];
        choices.extend(State::ALL.iter().map(|state| (state.as_str(), format::words(state.as_str()))));
        if !choices.iter().any(|(value, _)| *value == self.state) {
            choices.push((&self.state, self.state.replace(',', ", ")));
        }
        choices
    }

    pub(super) fn first_page_label(&self) -> &'static str {
        if self.order == Order::Arrival { "Latest runs" } else { "First runs" }
    }

    pub(super) fn next_page_label(&self) -> &'static str {
        if self.order == Order::Arrival { "Older runs" } else { "More runs" }
    }

    pub(super) fn has_filter(&self) -> bool {
        self.needs_attention
            || !self.search.is_empty()
            || !self.state.is_empty()
            || self.more_filters.iter().any(|field| !field.value.is_empty())
    }
}

/// Reads the filter as the API does, with two differences: "until" a date includes that whole day, and a period that
/// holds no moment is a mistake.
pub(super) fn read_filter(params: &mut Params, zone: &Zone) -> RunFilter {
    let mut filter = params.run_filter();
    if let Some(end) = end_of_day(params, "receivedBefore", zone) {
        filter.received_before = Some(end);
    }
    if let Some(end) = end_of_day(params, "endedBefore", zone) {
        filter.ended_before = Some(end);
    }

    // These two periods include their last second, and the check takes an end that is excluded.
    let second_after = |last: Timestamp| last.plus_seconds(1);
    params.refuse_empty_period("receivedBefore", filter.received_after, filter.received_before.map(second_after));
    params.refuse_empty_period("endedBefore", filter.ended_after, filter.ended_before.map(second_after));
    params.refuse_empty_period("to", filter.dated_from, filter.dated_before);
    filter
}

/// The last second of the day in the parameter `name`, if that is a plain date.
fn end_of_day(params: &Params, name: &str, zone: &Zone) -> Option<Timestamp> {
    let day = Date::strptime("%Y-%m-%d", params.text(name)?.trim()).ok()?;
    Some(zone.start_of(day.tomorrow().ok()?).plus_seconds(-1))
}
