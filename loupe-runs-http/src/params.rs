//! The named values of a request: those of its path, and those of a query string or of a tool's arguments.

use std::{
    collections::{BTreeSet, HashMap},
    fmt::Display,
    str::FromStr,
};

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::{StatusCode, request::Parts},
};
use loupe_runs::{
    insight::SpendQuery,
    query::{PageRequest, RunFilter},
    report::Violations,
    value::{InvalidValue, LabelKey, LabelValue, State, Timestamp},
};

use crate::{ApiError, zone::Zone};

/// The most groups that one answer about spend has.
const MOST_GROUPS: usize = 500;

/// The segments of a path, by name, so that the host's prefix may have segments of its own.
pub(crate) struct Segments(RawPathParams);

impl Segments {
    pub(crate) async fn of(request: &mut Parts) -> Result<Self, ApiError> {
        let found = RawPathParams::from_request_parts(request, &()).await;
        found.map(Self).map_err(|_| ApiError::problem(StatusCode::NOT_FOUND, "the path is not valid UTF-8"))
    }

    pub(crate) fn get(&self, name: &str) -> &str {
        self.0.iter().filter(|(key, _)| *key == name).last().map_or("", |(_, value)| value)
    }
}

/// Parameters as text. An empty one is absent, since forms send those.
///
/// A parameter that breaks its rule reads as absent and is noted: [`Params::check`] then refuses all of them at once.
#[derive(Debug, Clone, Default)]
pub(crate) struct Params {
    values: HashMap<String, Vec<String>>,
    violations: Violations,
    /// The names that were asked for, where any other is refused.
    known: Option<BTreeSet<String>>,
}

impl Params {
    pub(crate) fn of_query(query: Option<&str>) -> Self {
        form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect()
    }

    /// A mistyped filter must not answer with everyone's bill.
    pub(crate) fn refusing_unknown(self) -> Self {
        Self { known: Some(BTreeSet::new()), ..self }
    }

    /// Of a parameter that is given twice, the last counts.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.last().map(String::as_str)
    }

    pub(crate) fn parse<T: FromStr<Err: Display>>(&mut self, name: &str) -> Option<T> {
        self.read(name, str::parse)
    }

    /// `read` gets the text without the white space that pasting brings along, and its error states the rule.
    pub(crate) fn read<T, E: Display>(&mut self, name: &str, read: impl FnOnce(&str) -> Result<T, E>) -> Option<T> {
        let value = read(self.all(name).last()?.trim());
        value.map_err(|rule| self.violations.add(name, rule)).ok()
    }

    pub(crate) fn check(&self) -> Result<(), Violations> {
        let mut violations = self.violations.clone();
        if let Some(known) = &self.known {
            let taken =
                if known.is_empty() { "none".to_owned() } else { Vec::from_iter(known.iter().cloned()).join(", ") };
            for name in self.values.keys().filter(|&name| !known.contains(name)).collect::<BTreeSet<_>>() {
                violations.add(name, format_args!("is no parameter of this route, which takes {taken}"));
            }
        }
        if violations.is_empty() { Ok(()) } else { Err(violations) }
    }

    fn all(&mut self, name: &str) -> &[String] {
        self.known.as_mut().map(|known| known.insert(name.to_owned()));
        self.values.get(name).map_or(&[], Vec::as_slice)
    }

    /// A `+` that is pasted into a query reads as a space.
    fn time(&mut self, name: &str) -> Option<Timestamp> {
        self.read(name, |text| {
            let with_plus = text.rsplit_once(' ').and_then(|(time, offset)| format!("{time}+{offset}").parse().ok());
            with_plus.map_or_else(|| text.parse(), Ok)
        })
    }

    pub(crate) fn page(&mut self) -> PageRequest {
        // What is no number breaks the same rule as 0.
        let first = self.read("limit", |limit| PageRequest::new(limit.parse().unwrap_or(0)));
        first.unwrap_or_default().at(self.parse("cursor"))
    }

    pub(crate) fn run_filter(&mut self) -> RunFilter {
        let mut filter = RunFilter::default();
        filter.states = self.states();
        filter.kind = self.parse("kind");
        filter.subject = self.parse("subjectId");
        filter.card_number = self.read("cardNumber", |number| number.strip_prefix('#').unwrap_or(number).parse());
        filter.bridge = self.parse("bridgeId");
        filter.session = self.parse("sessionId");
        filter.cause = self.parse("cause");
        filter.labels = self.labels();
        filter.received_after = self.time("receivedAfter");
        filter.received_before = self.time("receivedBefore");
        let switch = |text: &str| text.parse().map_err(|_| "must be true or false");
        filter.needs_attention = self.read("needsAttention", switch).unwrap_or(false);

        let mut text = |name| self.all(name).last().cloned();
        filter.work_kind = text("workKind");
        filter.pool = text("workerPool");
        filter.harness = text("harness");
        filter.account = text("account");
        filter.model = text("model");
        filter.experiment = text("experiment");
        filter.variant = text("variant");
        filter.search = text("search");
        filter
    }

    pub(crate) fn zone(&mut self) -> Zone {
        self.parse("timeZone").unwrap_or_default()
    }

    pub(crate) fn spend_query(&mut self) -> SpendQuery {
        let zone = self.zone();
        let mut query = SpendQuery::new(self.parse("groupBy").unwrap_or_default())
            .since(self.time("from").unwrap_or(Timestamp::MIN))
            .before(self.time("to").unwrap_or(Timestamp::MAX))
            .in_time_zone(move |at| zone.offset_at(at));
        if let Some(subject) = self.parse("subjectId") {
            query = query.of_subject(subject);
        }
        match self.number("limit", MOST_GROUPS) {
            Some(limit) => query.limited_to(limit),
            None => query,
        }
    }

    /// A whole number from 1 to `most`.
    pub(crate) fn number(&mut self, name: &str, most: usize) -> Option<usize> {
        self.read(name, |text| {
            let number = text.parse().ok().filter(|number| (1..=most).contains(number));
            number.ok_or_else(|| format!("must be an integer from 1 to {most}"))
        })
    }

    /// Each `label=KEY:VALUE`.
    fn labels(&mut self) -> Vec<(LabelKey, LabelValue)> {
        let read = |text: &String| {
            let (key, value) = text.split_once(':').ok_or("must be KEY:VALUE, such as repo:site")?;
            let key = key.trim().parse().map_err(|rule| format!("has a key that {rule}"))?;
            Ok((key, value.parse().map_err(|rule| format!("has a value that {rule}"))?))
        };
        let labels: Result<_, String> = self.all("label").iter().map(read).collect();
        labels.map_err(|rule| self.violations.add("label", rule)).unwrap_or_default()
    }

    /// A comma list, which check boxes send as several parameters.
    fn states(&mut self) -> Vec<State> {
        let names = self.all("state").iter().flat_map(|list| list.split(',')).map(str::trim);
        let named = names.filter(|name| !name.is_empty()).map(|name| match name {
            "open" => Ok(State::OPEN.to_vec()),
            name => Ok(vec![name.parse()?]),
        });
        let named: Result<Vec<_>, InvalidValue> = named.collect();
        named.map_err(|rule| self.violations.add("state", format_args!("{rule}, open"))).unwrap_or_default().concat()
    }
}

impl FromIterator<(String, String)> for Params {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let mut params = Self::default();
        for (name, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
            params.values.entry(name).or_default().push(value);
        }
        params
    }
}
