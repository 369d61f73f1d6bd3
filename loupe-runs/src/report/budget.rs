//! The bodies that set a budget, and that ask whether one stands in a run's way.

use super::{
    ReportError,
    json::{self, Json},
    read::{self, Node, Read},
};
use crate::{
    record::Budget,
    value::{InvalidValue, LabelKey, LabelValue, Labels, MicroUsd},
};

const SETTINGS: [&str; 5] = ["limitUsd", "period", "timeZone", "labels", "action"];
/// What an answer has besides, so that a budget which was read can be sent back.
const FIGURES: [&str; 8] =
    ["name", "limitMicroUsd", "spentMicroUsd", "unknownRuns", "unpricedRuns", "exceeded", "periodStart", "periodEnd"];

impl Budget {
    /// Reads the body of `PUT /api/projects/{handle}/budgets/{name}`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules. An unknown key does: a mistyped one would make another budget than was meant.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        read::body(body, |body| {
            let keys = if let Json::Object(fields) = body.json { &**fields } else { &[] };
            for (key, _) in keys.iter().filter(|(key, _)| !SETTINGS.iter().chain(&FIGURES).any(|known| known == key)) {
                body.refuse_field::<()>(
                    key,
                    format_args!("is no key of a budget, which takes {}", SETTINGS.join(", ")),
                );
            }
            let limit = body.required_field("limitUsd").and_then(|limit| {
                let amount = limit.json.as_f64().and_then(|dollars| MicroUsd::from_dollars(dollars).ok());
                amount.filter(|amount| amount.get() > 0).or_else(|| limit.refuse(Self::LIMIT_RULE))
            });
            let (period, zone) = (body.required("period"), body.unless_blank("timeZone"));
            let (labels, action) = (body.optional("labels"), body.unless_blank("action"));
            let mut budget = body.accept(Self::new(limit?, period?))?;
            (budget.time_zone, budget.labels) = (zone.unwrap_or_default(), labels.unwrap_or_default());
            budget.action = action.unwrap_or_default();
            Some(budget)
        })
    }
}

/// A bridge asks whether a run may start.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AdmissionRequest {
    /// The labels that the run would have.
    pub labels: Labels,
}

impl AdmissionRequest {
    /// Reads the body of `POST /api/projects/{handle}/admission`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        read::body(json::or_empty_object(body), |body| {
            Some(Self { labels: body.optional("labels").unwrap_or_default() })
        })
    }
}

/// Unlike a state report's, none of these is left out or cut.
impl Read for Labels {
    fn read(node: &Node<'_>) -> Option<Self> {
        let entries = match node.json {
            Json::Object(entries) if entries.len() <= Self::MAX => &**entries,
            Json::List(items) if items.is_empty() => &[],
            _ => return node.refuse(format_args!("must be an object of at most {} labels", Self::MAX)),
        };
        let label = |(name, json): &(std::borrow::Cow<'_, str>, Json<'_>)| {
            let entry = node.entry(name, json);
            let key = name.parse::<LabelKey>().map_err(|rule| InvalidValue::new(format!("has a key that {rule}")));
            entry.accept(key).zip(LabelValue::read(&entry))
        };
        Some(entries.iter().filter_map(label).collect())
    }
}
