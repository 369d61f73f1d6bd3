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
use loupe_runs::{query::PageRequest, report::Violations};

use crate::ApiError;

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

    /// Each value of a parameter that may repeat.
    pub(crate) fn read_each<T, E: Display>(&mut self, name: &str, read: impl Fn(&str) -> Result<T, E>) -> Vec<T> {
        let values: Result<_, _> = self.all(name).iter().map(|text| read(text.trim())).collect();
        values.map_err(|rule| self.violations.add(name, rule)).unwrap_or_default()
    }

    /// Each item of a comma list, which check boxes send as several parameters.
    pub(crate) fn read_list<T, E: Display>(&mut self, name: &str, read: impl Fn(&str) -> Result<T, E>) -> Vec<T> {
        let items = |list: &str| list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(&read).collect();
        self.read_each::<Vec<T>, E>(name, items).into_iter().flatten().collect()
    }

    pub(crate) fn refuse(&mut self, name: &str, rule: impl Display) {
        self.violations.add(name, rule);
    }

    /// Notes a mistake where a period has both ends and holds no moment.
    #[cfg(feature = "pages")]
    pub(crate) fn refuse_reversed<T: PartialOrd>(&mut self, name: &str, start: Option<T>, end: Option<T>) {
        if start.zip(end).is_some_and(|(start, end)| end <= start) {
            self.refuse(name, "must be later than the start of its period");
        }
    }

    /// The rule that the parameter `name` breaks, if it breaks one.
    #[cfg(feature = "pages")]
    pub(crate) fn mistake_in(&self, name: &str) -> Option<String> {
        let broken = self.violations.as_slice().iter().find(|broken| broken.property_path == name)?;
        Some(format!("This {}.", broken.title))
    }

    pub(crate) fn page(&mut self) -> PageRequest {
        // What is no number breaks the same rule as 0.
        let first = self.read("limit", |limit| PageRequest::new(limit.parse().unwrap_or(0)));
        first.unwrap_or_default().at(self.parse("cursor"))
    }

    /// A limit that breaks its rule stays, to be refused.
    #[cfg(feature = "mcp")]
    pub(crate) fn with_limit_up_to(mut self, most: usize) -> Self {
        let is_above =
            |limit: &&mut String| limit.trim().parse().is_ok_and(|it| (most..=PageRequest::MAX_LIMIT).contains(&it));
        self.values.get_mut("limit").into_iter().flatten().filter(is_above).for_each(|limit| *limit = most.to_string());
        self
    }

    /// A place in a run's output.
    pub(crate) fn offset(&mut self, name: &str) -> Option<u64> {
        self.read(name, |text| text.parse().map_err(|_| "must be a number of bytes, from 0"))
    }

    /// A whole number from 1 to `most`.
    pub(crate) fn number(&mut self, name: &str, most: usize) -> Option<usize> {
        self.read(name, |text| {
            let number = text.parse().ok().filter(|number| (1..=most).contains(number));
            number.ok_or_else(|| format!("must be an integer from 1 to {most}"))
        })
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
