//! The bodies that set a budget, and that ask whether one stands in a run's way.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    body::{self, Json, Node, Read, ReportError},
    record::Budget,
    value::{InvalidValue, LabelKey, LabelValue, Labels, MicroUsd},
};

const SETTINGS: [&str; 6] = ["limitUsd", "period", "timeZone", "labels", "per", "action"];
/// What an answer has besides, so that a budget which was read can be sent back.
const FIGURES: [&str; 12] = [
    "name",
    "limitMicroUsd",
    "spentMicroUsd",
    "unknownRuns",
    "unpricedRuns",
    "exceeded",
    "periodStart",
    "periodEnd",
    "forecastMicroUsd",
    "reachedAt",
    "value",
    "values",
];

impl Budget {
    /// Reads the body of `PUT /api/projects/{handle}/budgets/{name}`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules. An unknown key does: a mistyped one would make another budget than was meant.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |body| {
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
            let per = body.unless_blank("per");
            let mut budget = body.accept(Self::new(limit?, period?))?;
            budget.time_zone = zone.unwrap_or_default();
            budget.labels = labels.unwrap_or_default();
            budget.per = per;
            budget.action = action.unwrap_or_default();
            Some(budget)
        })
    }
}

/// A bridge asks whether a run may start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AdmissionRequest {
    /// The labels that the run would have.
    #[schemars(default)]
    pub labels: Labels,
}

impl AdmissionRequest {
    /// Asks about a run with these labels.
    pub fn new(labels: Labels) -> Self {
        Self { labels }
    }

    /// Reads the body of `POST /api/projects/{handle}/admission`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body::or_empty_object(body), |body| {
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
            _ => return node.refuse(Self::RULE),
        };
        let mut labels = Self::new();
        for (name, json) in entries {
            let entry = node.entry(name, json);
            let key = name.parse::<LabelKey>().map_err(|rule| InvalidValue::new(format!("has a key that {rule}")));
            if let (Some(key), Some(value)) = (entry.accept(key), LabelValue::read(&entry)) {
                node.accept(labels.insert(key, value))?;
            }
        }
        Some(labels)
    }
}
