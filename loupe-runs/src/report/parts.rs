//! The parts that several reports share.

use std::collections::BTreeMap;

use crate::{
    body::{Json, Node, Read, read_as_text},
    record::{BudgetAction, BudgetPeriod, CallKind, ModelUsage, TokenCounts, Usage, UsageSource},
    value::{CardNumber, Subject, SubjectId, Timestamp, UsageModel},
};

read_as_text!(BudgetAction, BudgetPeriod, CallKind, UsageSource);

/// A value that is one of a few names.
pub(super) fn one_of<T>(node: &Node<'_>, allowed: impl Iterator<Item = T> + Clone) -> Option<T>
where
    T: std::str::FromStr + std::fmt::Display + PartialEq,
{
    let named = node.json.as_str().and_then(|name| name.parse().ok());
    named.filter(|named| allowed.clone().any(|value| value == *named)).or_else(|| {
        let names: Vec<_> = allowed.map(|value| value.to_string()).collect();
        node.refuse(format_args!("must be one of {}", names.join(", ")))
    })
}

/// The three fields of `report` that name its subject.
pub(super) fn subject(report: &Node<'_>) -> Option<Subject> {
    let (kind, id) = (report.required("subjectType"), report.required::<SubjectId>("subjectId"));
    let number = match report.field("cardNumber") {
        Some(number) => Some(CardNumber::read(&number)?),
        None => None,
    };
    // The rule on the number does not read the id, so it is checked even where the id is broken.
    let subject = Subject::new(kind?, id.unwrap_or(uuid::Uuid::nil().into()), number);
    subject.map_or_else(|rule| report.refuse_field("cardNumber", rule), Some)
}

/// Whether both are known, and the end's second is before the start's.
pub(super) fn ends_before_start(started_at: Option<Timestamp>, ended_at: Option<Timestamp>) -> bool {
    started_at.zip(ended_at).is_some_and(|(start, end)| end.whole_second() < start.whole_second())
}

impl Read for Usage {
    fn read(node: &Node<'_>) -> Option<Self> {
        let usage = node.object()?;
        let source = usage.required("source");
        let models = usage.required_field("models")?;
        let entries = match models.json {
            Json::Object(entries) => &**entries,
            // PHP writes an empty map so.
            Json::List(items) if items.is_empty() => &[],
            _ => return models.refuse(Usage::MODELS_RULE),
        };
        if entries.len() > Usage::MAX_MODELS || entries.iter().any(|(name, _)| name.parse::<UsageModel>().is_err()) {
            return models.refuse(Usage::MODELS_RULE);
        }
        // Of two with one name the last counts, as for any key.
        let mut shares = BTreeMap::new();
        for (name, json) in entries {
            shares.insert(name, ModelUsage::read(&models.entry(name, json)));
        }
        let mut usage = Usage::new(source?);
        for (name, share) in shares {
            usage = models.accept(usage.with_model(name, share?))?;
        }
        Some(usage)
    }
}

impl Read for ModelUsage {
    fn read(node: &Node<'_>) -> Option<Self> {
        let model = node.object()?;
        let [input, output, cache_read, cache_write] =
            ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"].map(|name| model.required(name));
        let cost = model.optional("costUsd");
        let tokens = TokenCounts { input: input?, output: output?, cache_read: cache_read?, cache_write: cache_write? };
        Some(Self { tokens, cost })
    }
}
