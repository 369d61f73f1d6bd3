//! How a run's tool time splits into its project's buckets.

use std::collections::BTreeMap;

use uuid::Uuid;
use wildmatch::WildMatch;

use crate::{BucketRule, record::ToolCall, value::Count};

const OTHER: &str = "other";

/// Folds the calls of a run that has at least one, in any order.
pub(crate) struct BucketTimes<'a> {
    rules: Vec<(WildMatch, &'a str)>,
    /// For each bucket, its calls' starts and ends in Unix milliseconds.
    spans: BTreeMap<&'a str, Vec<(i128, i128)>>,
}

impl<'a> BucketTimes<'a> {
    pub(crate) fn new(rules: &'a [BucketRule]) -> Self {
        let rules = rules.iter().map(|rule| (WildMatch::new(&rule.glob), rule.bucket.as_str())).collect();
        Self { rules, spans: BTreeMap::new() }
    }

    pub(crate) fn add(&mut self, call: &ToolCall) {
        let Some(duration) = call.duration_ms.filter(|_| !call.in_subagent) else { return };
        let rule = self.rules.iter().find(|(glob, _)| call.signatures.iter().any(|signature| glob.matches(signature)));
        let start = i128::from(call.started_at.unix_millis());
        let span = (start, start + i128::from(duration.get()));
        self.spans.entry(rule.map_or(OTHER, |&(_, bucket)| bucket)).or_default().push(span);
    }

    pub(crate) fn finish(mut self) -> BTreeMap<String, Count> {
        if self.spans.is_empty() {
            self.spans.insert(OTHER, Vec::new());
        }
        self.spans.into_iter().map(|(bucket, spans)| (bucket.to_owned(), length_of_union(spans))).collect()
    }
}

/// Differs between any two lists of rules that could give different times.
pub(crate) fn digest(rules: &[BucketRule]) -> Uuid {
    let texts = rules.iter().flat_map(|rule| [&rule.glob, &rule.bucket]);
    texts.fold(Uuid::nil(), |digest, text| Uuid::new_v5(&digest, text.as_bytes()))
}

fn length_of_union(mut spans: Vec<(i128, i128)>) -> Count {
    spans.sort_unstable();
    let (mut length, mut covered_until) = (0, i128::MIN);
    for (start, end) in spans {
        length += (end - start.max(covered_until)).max(0);
        covered_until = covered_until.max(end);
    }
    Count::new(length.try_into().unwrap_or(u64::MAX))
}
