//! The parameters that say which runs, and which spend, a request is about.

use loupe_runs::{
    insight::{GroupBy, SavingsQuery, SessionQuery, SpendQuery},
    query::{PageRequest, RunFilter},
    report::Violations,
    value::{InvalidValue, LabelKey, LabelValue, State, Timestamp},
};

use crate::{params::Params, zone::Zone};

/// The largest `limit` of groups.
pub(crate) const MOST_GROUPS: usize = 500;

impl Params {
    /// The filters of the list.
    pub(crate) fn run_filter(&mut self) -> RunFilter {
        let zone = self.zone();
        let mut filter = self.shared_filter();
        self.read_period(&mut filter, &zone);
        filter.session = self.parse("sessionId");
        filter.pool = self.lower_case("workerPool");
        filter.model = self.parse("model");
        filter.used_model = self.parse("usedModel");
        filter.received_after = self.time("receivedAfter", &zone);
        filter.received_before = self.time("receivedBefore", &zone);
        filter.ended_after = self.time("endedAfter", &zone);
        filter.ended_before = self.time("endedBefore", &zone);
        filter.search = self.parse("search").filter(|text: &String| !text.is_empty());
        let switch = |text: &str| text.parse().map_err(|_| "must be true or false");
        filter.needs_attention = self.read("needsAttention", switch).unwrap_or(false);
        filter.order = self.parse("order").unwrap_or_default();
        filter
    }

    /// The period and the filters of spend, which are of what outlives the sweep.
    pub(crate) fn spend_filter(&mut self, zone: &Zone) -> RunFilter {
        let mut filter = self.undated_spend_filter();
        self.read_period(&mut filter, zone);
        filter
    }

    pub(crate) fn undated_spend_filter(&mut self) -> RunFilter {
        let mut filter = self.shared_filter();
        filter.used_model = self.parse("model");
        filter
    }

    /// All of a question about spend but its `limit`.
    pub(crate) fn spend_query(&mut self, zone: &Zone, by_default: GroupBy) -> SpendQuery {
        let mut groupings = self.read_list("groupBy", str::parse).into_iter();
        let first = SpendQuery::new(groupings.next().unwrap_or(by_default));
        let query = groupings.try_fold(first, SpendQuery::then_by).map_err(|rule| self.refuse("groupBy", rule));
        query
            .unwrap_or_default()
            .in_time_zone(zone.0.clone())
            .matching(self.spend_filter(zone))
            .at(self.parse("cursor"))
    }

    pub(crate) fn session_query(&mut self) -> SessionQuery {
        let zone = self.zone();
        let mut query = SessionQuery::new(self.spend_filter(&zone));
        query.order = self.parse("order").unwrap_or_default();
        query.limit = self.number("limit", PageRequest::MAX_LIMIT);
        query.cursor = self.parse("cursor");
        query.zone = zone.0;
        query
    }

    pub(crate) fn savings_query(&mut self) -> SavingsQuery {
        let zone = self.zone();
        let mut query = SavingsQuery::new(self.spend_filter(&zone));
        query.as_model = self.parse("asModel");
        query.zone = zone.0;
        query
    }

    pub(crate) fn zone(&mut self) -> Zone {
        self.parse("timeZone").unwrap_or_default()
    }

    pub(crate) fn wants_csv(&mut self) -> bool {
        let is_csv = |text: &str| match text.to_lowercase().as_str() {
            "csv" => Ok(true),
            "json" => Ok(false),
            _ => Err("must be one of json, csv"),
        };
        self.read("format", is_csv).unwrap_or(false)
    }

    pub(crate) fn time(&mut self, name: &str, zone: &Zone) -> Option<Timestamp> {
        self.read(name, |text| read_time(text, zone))
    }

    fn shared_filter(&mut self) -> RunFilter {
        let mut filter = RunFilter::default();
        filter.states = self.read_list("state", |state| read_states(&as_slug(state))).concat();
        filter.kind = self.parse("kind");
        filter.subject = self.parse("subjectId");
        filter.card_number = self.read("cardNumber", |number| number.strip_prefix('#').unwrap_or(number).parse());
        filter.work_kind = self.parse("workKind");
        filter.harness = self.lower_case("harness");
        filter.account = self.parse("account");
        filter.bridge = self.parse("bridgeId");
        filter.experiment = self.lower_case("experiment");
        filter.variant = self.lower_case("variant");
        filter.cause = self.read("cause", |cause| as_slug(cause).parse());
        filter.labels = self.read_each("label", read_label);
        filter.without = self.read_list("without", str::parse);
        filter.session_name = self.parse("session");
        filter
    }

    fn read_period(&mut self, filter: &mut RunFilter, zone: &Zone) {
        filter.dated_from = self.time("from", zone);
        filter.dated_before = self.time("to", zone);
    }

    /// For a name that no report can have in capitals.
    fn lower_case(&mut self, name: &str) -> Option<String> {
        self.parse(name).map(|text: String| text.to_lowercase())
    }
}

/// What is wrong with an `asModel` whose second model has no rates.
pub(crate) fn unpriced_model() -> Violations {
    let mut violations = Violations::default();
    violations.add("asModel", "must end in a model that the server has prices for");
    violations
}

/// A name as a page shows it, such as `Usage limit`, in the form that the API has.
fn as_slug(words: &str) -> String {
    words.to_lowercase().replace(' ', "-")
}

fn read_states(name: &str) -> Result<Vec<State>, String> {
    if name == "open" {
        Ok(State::OPEN.to_vec())
    } else {
        name.parse().map(|it| vec![it]).map_err(|rule| format!("{rule}, open"))
    }
}

fn read_label(text: &str) -> Result<(LabelKey, LabelValue), String> {
    let (key, value) = text.split_once(':').ok_or("must be KEY:VALUE, such as repo:site")?;
    let key = key.trim().parse().map_err(|rule| format!("has a key that {rule}"))?;
    Ok((key, value.trim().parse().map_err(|rule| format!("has a value that {rule}"))?))
}

/// A plain date is the start of that day.
fn read_time(text: &str, zone: &Zone) -> Result<Timestamp, String> {
    if let Ok(day) = jiff::civil::Date::strptime("%Y-%m-%d", text) {
        return Ok(zone.start_of(day));
    }
    // A `+` that is pasted into a query reads as a space.
    let with_plus = text.rsplit_once(' ').and_then(|(time, offset)| format!("{time}+{offset}").parse().ok());
    let rule = |rule: InvalidValue| format!("is {text:?}, but {rule}, or be a date such as 2026-09-13");
    with_plus.map_or_else(|| text.parse().map_err(rule), Ok)
}
