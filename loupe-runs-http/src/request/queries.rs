//! Turning parameters into the service's filters and queries.

use loupe_runs::{
    insight::{GroupBy, SavingsQuery, SessionQuery, SpendQuery},
    query::{PageRequest, RunFilter},
    value::{InvalidValue, LabelKey, LabelValue, State, Timestamp},
};

use super::{params::Params, zone::Zone};

/// The largest `limit` of a page of spend's groups.
pub(crate) const MAX_GROUPS: usize = 500;

impl Params {
    /// The filters of the list of runs.
    pub(crate) fn run_filter(&mut self) -> RunFilter {
        let zone = self.zone();
        let mut filter = self.common_filter();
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
        filter.needs_attention = self.parse_with("needsAttention", parse_bool).unwrap_or(false);
        filter.order = self.parse("order").unwrap_or_default();
        filter
    }

    /// The period and the filters of spend. They ask only about what a run keeps after the retention sweep.
    pub(crate) fn spend_filter(&mut self, zone: &Zone) -> RunFilter {
        let mut filter = self.undated_spend_filter();
        self.read_period(&mut filter, zone);
        filter
    }

    /// The filters of spend, without a period.
    pub(crate) fn undated_spend_filter(&mut self) -> RunFilter {
        let mut filter = self.common_filter();
        filter.used_model = self.parse("model");
        filter
    }

    /// A query for spend. The caller reads its `limit`.
    pub(crate) fn spend_query(&mut self, zone: &Zone, default_grouping: GroupBy) -> SpendQuery {
        let groupings = self.parse_list("groupBy", str::parse);
        let query = match grouped_query(groupings, default_grouping) {
            Ok(query) => query,
            Err(rule) => {
                self.refuse("groupBy", rule);
                SpendQuery::default()
            }
        };
        query.in_time_zone(zone.time_zone.clone()).matching(self.spend_filter(zone)).at(self.parse("cursor"))
    }

    pub(crate) fn session_query(&mut self) -> SessionQuery {
        let zone = self.zone();
        let mut query = SessionQuery::new(self.spend_filter(&zone));
        query.order = self.parse("order").unwrap_or_default();
        query.limit = self.number("limit", PageRequest::MAX_LIMIT);
        query.cursor = self.parse("cursor");
        query.zone = zone.time_zone;
        query
    }

    pub(crate) fn savings_query(&mut self) -> SavingsQuery {
        let zone = self.zone();
        let mut query = SavingsQuery::new(self.spend_filter(&zone));
        query.as_model = self.parse("asModel");
        query.zone = zone.time_zone;
        query
    }

    /// The zone that `timeZone` names, or UTC.
    pub(crate) fn zone(&mut self) -> Zone {
        self.parse("timeZone").unwrap_or_default()
    }

    /// Whether `format` asks for CSV in place of JSON.
    pub(crate) fn wants_csv(&mut self) -> bool {
        let is_csv = self.parse_with("format", |format| match format.to_lowercase().as_str() {
            "csv" => Ok(true),
            "json" => Ok(false),
            _ => Err("must be one of json, csv"),
        });
        is_csv.unwrap_or(false)
    }

    /// A time, or a plain date, which stands for the start of that day in `zone`.
    pub(crate) fn time(&mut self, name: &str, zone: &Zone) -> Option<Timestamp> {
        self.parse_with(name, |text| parse_time(text, zone))
    }

    /// The filters that the list and spend have in common.
    fn common_filter(&mut self) -> RunFilter {
        let mut filter = RunFilter::default();
        filter.states = self.parse_list("state", |state| parse_states(&to_slug(state))).concat();
        filter.kind = self.parse("kind");
        filter.subject = self.parse("subjectId");
        filter.card_number = self.parse_with("cardNumber", |number| number.strip_prefix('#').unwrap_or(number).parse());
        filter.work_kind = self.parse("workKind");
        filter.harness = self.lower_case("harness");
        filter.account = self.parse("account");
        filter.bridge = self.parse("bridgeId");
        filter.experiment = self.lower_case("experiment");
        filter.variant = self.lower_case("variant");
        filter.cause = self.parse_with("cause", |cause| to_slug(cause).parse());
        filter.labels = self.parse_each("label", parse_label);
        filter.without = self.parse_list("without", str::parse);
        filter.session_name = self.parse("session");
        filter
    }

    fn read_period(&mut self, filter: &mut RunFilter, zone: &Zone) {
        filter.dated_from = self.time("from", zone);
        filter.dated_before = self.time("to", zone);
    }

    /// A parameter in lower case, for a value that no report can have in capitals.
    fn lower_case(&mut self, name: &str) -> Option<String> {
        self.parse(name).map(|text: String| text.to_lowercase())
    }
}

/// A query that groups by each of `groupings` in turn, or by `default` if there are none.
fn grouped_query(groupings: Vec<GroupBy>, default: GroupBy) -> Result<SpendQuery, InvalidValue> {
    let mut groupings = groupings.into_iter();
    let mut query = SpendQuery::new(groupings.next().unwrap_or(default));
    for grouping in groupings {
        query = query.then_by(grouping)?;
    }
    Ok(query)
}

/// Turns a name as a page shows it, such as `Usage limit`, into the API's form, `usage-limit`.
fn to_slug(words: &str) -> String {
    words.to_lowercase().replace(' ', "-")
}

fn parse_bool(text: &str) -> Result<bool, &'static str> {
    text.parse().map_err(|_| "must be true or false")
}

/// Parses the name of one state, or `open`, which stands for all open states.
fn parse_states(name: &str) -> Result<Vec<State>, String> {
    if name == "open" {
        return Ok(State::OPEN.to_vec());
    }
    match name.parse::<State>() {
        Ok(state) => Ok(vec![state]),
        // The rule ends in the list of the states.
        Err(rule) => Err(format!("{rule}, open")),
    }
}

fn parse_label(text: &str) -> Result<(LabelKey, LabelValue), String> {
    let (key, value) = text.split_once(':').ok_or("must be KEY:VALUE, such as repo:site")?;
    let key = key.trim().parse().map_err(|rule| format!("has a key that {rule}"))?;
    let value = value.trim().parse().map_err(|rule| format!("has a value that {rule}"))?;
    Ok((key, value))
}

fn parse_time(text: &str, zone: &Zone) -> Result<Timestamp, String> {
    if let Ok(day) = jiff::civil::Date::strptime("%Y-%m-%d", text) {
        return Ok(zone.start_of(day));
    }
    // The `+` of an offset that is pasted into a query string arrives as a space.
    if let Some((time, offset)) = text.rsplit_once(' ')
        && let Ok(time) = format!("{time}+{offset}").parse()
    {
        return Ok(time);
    }
    text.parse().map_err(|rule: InvalidValue| format!("is {text:?}, but {rule}, or be a date such as 2026-09-13"))
}
