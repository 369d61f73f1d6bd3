//! How a run's tool time splits into its project's buckets.
//!
//! A *bucket* is a named group of tool calls, such as `git`. A rule picks calls by their *signatures*: the tool's name,
//! or a shell command's program and subcommand.

use std::collections::BTreeMap;

use uuid::Uuid;
use wildmatch::WildMatch;

use crate::{BucketRule, record::ToolCall, value::Count};

/// The bucket of a call that no rule matches.
const OTHER: &str = "other";

/// Adds up the time that a run's tool calls took in each bucket. It is for a run that has at least one call, and takes
/// the calls in any order.
pub(crate) struct BucketTimes<'a> {
    rules: Vec<CompiledRule<'a>>,
    spans_by_bucket: BTreeMap<&'a str, Vec<Span>>,
}

struct CompiledRule<'a> {
    glob: WildMatch,
    bucket: &'a str,
}

/// The start and the end of a call, in Unix milliseconds.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: i128,
    end: i128,
}

impl<'a> BucketTimes<'a> {
    pub(crate) fn new(rules: &'a [BucketRule]) -> Self {
        let rules = rules.iter().map(|rule| CompiledRule { glob: WildMatch::new(&rule.glob), bucket: &rule.bucket });
        Self { rules: rules.collect(), spans_by_bucket: BTreeMap::new() }
    }

    /// Adds a call to its bucket. A call inside a subagent, or with no duration, is left out.
    pub(crate) fn add(&mut self, call: &ToolCall) {
        if call.in_subagent {
            return;
        }
        let Some(duration) = call.duration_ms else { return };

        let start = i128::from(call.started_at.unix_millis());
        let end = start + i128::from(duration.get());
        let bucket = self.bucket_of(call);
        self.spans_by_bucket.entry(bucket).or_default().push(Span { start, end });
    }

    /// The milliseconds of each bucket that took a call, with overlaps counted once. If no call counted, `other` has 0.
    pub(crate) fn finish(mut self) -> BTreeMap<String, Count> {
        if self.spans_by_bucket.is_empty() {
            self.spans_by_bucket.insert(OTHER, Vec::new());
        }
        self.spans_by_bucket.into_iter().map(|(bucket, spans)| (bucket.to_owned(), length_of_union(spans))).collect()
    }

    /// The first rule that matches any of the call's signatures takes the call.
    fn bucket_of(&self, call: &ToolCall) -> &'a str {
        for rule in &self.rules {
            if call.signatures.iter().any(|signature| rule.glob.matches(signature)) {
                return rule.bucket;
            }
        }
        OTHER
    }
}

/// A hash of `rules`, which tells whether cached bucket times were computed under them.
pub(crate) fn digest(rules: &[BucketRule]) -> Uuid {
    let mut digest = Uuid::nil();
    for rule in rules {
        digest = Uuid::new_v5(&digest, rule.glob.as_bytes());
        digest = Uuid::new_v5(&digest, rule.bucket.as_bytes());
    }
    digest
}

/// The milliseconds that at least one of `spans` covers.
fn length_of_union(mut spans: Vec<Span>) -> Count {
    spans.sort_unstable();
    let mut length = 0;
    let mut covered_until = i128::MIN;
    for Span { start, end } in spans {
        if end > covered_until {
            length += end - start.max(covered_until);
            covered_until = end;
        }
    }
    Count::new(length.try_into().unwrap_or(u64::MAX))
}
