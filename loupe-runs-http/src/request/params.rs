//! The parameters of a query string, of a form, or of a call of an MCP tool.

use std::{
    collections::{BTreeSet, HashMap},
    fmt::Display,
    str::FromStr,
};

use loupe_runs::{query::PageRequest, report::Violations};

/// Parameters as text. An empty parameter counts as absent, since forms send their empty fields.
///
/// A parameter that breaks its rule reads as absent, and the violation is recorded. [`Params::check`] then refuses all
/// violations at once.
#[derive(Debug, Clone, Default)]
pub(crate) struct Params {
    values: HashMap<String, Vec<String>>,
    violations: Violations,
    /// The names that the route has read so far. They are tracked only if every other name is to be refused.
    known_names: Option<BTreeSet<String>>,
}

impl Params {
    pub(crate) fn of_query(query: Option<&str>) -> Self {
        form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect()
    }

    /// Makes [`check`](Self::check) refuse each parameter that was never read. A mistyped filter would otherwise be
    /// answered with everyone's spend.
    pub(crate) fn refusing_unknown(self) -> Self {
        Self { known_names: Some(BTreeSet::new()), ..self }
    }

    /// Fails with all violations that were recorded so far.
    pub(crate) fn check(&self) -> Result<(), Violations> {
        let mut violations = self.violations.clone();
        if let Some(known_names) = &self.known_names {
            let unknown: BTreeSet<_> = self.values.keys().filter(|&name| !known_names.contains(name)).collect();
            for name in unknown {
                let accepted = list_names(known_names);
                violations.add(name, format_args!("is no parameter of this route, which takes {accepted}"));
            }
        }
        if violations.is_empty() { Ok(()) } else { Err(violations) }
    }

    /// The text of a parameter as it was sent, without marking its name as known. If it was sent twice, the last value
    /// counts.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.last().map(String::as_str)
    }

    pub(crate) fn parse<T: FromStr<Err: Display>>(&mut self, name: &str) -> Option<T> {
        self.parse_with(name, str::parse)
    }

    /// Parses the last value of a parameter. `parse` gets it without the white space that pasting brings along, and its
    /// error states the rule that the value breaks.
    pub(crate) fn parse_with<T, E: Display>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        match parse(self.values_of(name).last()?.trim()) {
            Ok(value) => Some(value),
            Err(rule) => {
                self.refuse(name, rule);
                None
            }
        }
    }

    /// Parses each value of a parameter that may repeat.
    pub(crate) fn parse_each<T, E: Display>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Vec<T> {
        let parsed: Result<Vec<T>, E> = self.values_of(name).iter().map(|text| parse(text.trim())).collect();
        match parsed {
            Ok(values) => values,
            Err(rule) => {
                self.refuse(name, rule);
                Vec::new()
            }
        }
    }

    /// Parses each item of a comma list. The parameter may repeat, since check boxes send a list that way.
    pub(crate) fn parse_list<T, E: Display>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Vec<T> {
        let lists = self.parse_each(name, |list| {
            let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
            items.map(&parse).collect::<Result<Vec<T>, E>>()
        });
        lists.into_iter().flatten().collect()
    }

    /// The page that `limit` and `cursor` ask for.
    pub(crate) fn page(&mut self) -> PageRequest {
        // A limit that is not a number breaks the same rule as 0.
        let page = self.parse_with("limit", |limit| PageRequest::new(limit.parse().unwrap_or(0)));
        page.unwrap_or_default().at(self.parse("cursor"))
    }

    /// A byte offset in a run's output.
    pub(crate) fn offset(&mut self, name: &str) -> Option<u64> {
        self.parse_with(name, |text| text.parse().map_err(|_| "must be a number of bytes, from 0"))
    }

    /// A whole number from 1 to `max`.
    pub(crate) fn number(&mut self, name: &str, max: usize) -> Option<usize> {
        self.parse_with(name, |text| match text.parse::<usize>() {
            Ok(number) if (1..=max).contains(&number) => Ok(number),
            _ => Err(format!("must be an integer from 1 to {max}")),
        })
    }

    /// Records that the parameter `name` breaks `rule`. A page may read a parameter more than once, so a violation that
    /// is recorded already is skipped.
    pub(crate) fn refuse(&mut self, name: &str, rule: impl Display) {
        let rule = rule.to_string();
        let recorded = self.violations.as_slice();
        if !recorded.iter().any(|violation| violation.property_path == name && violation.title == rule) {
            self.violations.add(name, rule);
        }
    }

    /// Records a violation of the parameter `name` if a period has both ends and does not end after it starts.
    #[cfg(feature = "pages")]
    pub(crate) fn refuse_empty_period<T: PartialOrd>(&mut self, name: &str, start: Option<T>, end: Option<T>) {
        if let (Some(start), Some(end)) = (start, end)
            && end <= start
        {
            self.refuse(name, "must be later than the start of its period");
        }
    }

    /// The rule that the parameter `name` breaks, if it breaks one, as a sentence to show beside its field.
    #[cfg(feature = "pages")]
    pub(crate) fn mistake_in(&self, name: &str) -> Option<String> {
        let violation = self.violations.as_slice().iter().find(|violation| violation.property_path == name)?;
        Some(format!("This {}.", violation.title))
    }

    /// Lowers a valid `limit` to `max`. An invalid one stays as it is, so that it is still refused.
    #[cfg(feature = "mcp")]
    pub(crate) fn with_limit_up_to(mut self, max: usize) -> Self {
        let Some(limits) = self.values.get_mut("limit") else { return self };
        for text in limits {
            if let Ok(limit) = text.trim().parse::<usize>()
                && (max..=PageRequest::MAX_LIMIT).contains(&limit)
            {
                *text = max.to_string();
            }
        }
        self
    }

    /// All values of a parameter. This marks its name as known.
    fn values_of(&mut self, name: &str) -> &[String] {
        if let Some(known_names) = &mut self.known_names {
            known_names.insert(name.to_owned());
        }
        self.values.get(name).map(Vec::as_slice).unwrap_or_default()
    }
}

impl FromIterator<(String, String)> for Params {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let mut params = Self::default();
        for (name, value) in pairs {
            if !value.is_empty() {
                params.values.entry(name).or_default().push(value);
            }
        }
        params
    }
}

fn list_names(names: &BTreeSet<String>) -> String {
    if names.is_empty() {
        return "none".to_owned();
    }
    names.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}
