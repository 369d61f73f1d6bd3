//! An agent's tool calls as they are reported. Every text in them is masked here.

use std::str::FromStr;

use hashbrown::HashMap;
use loupe_runs::{
    record::ToolCall,
    value::{Count, Title},
};

use crate::{
    agents::{Call, Calls},
    secrets::Secrets,
};

const MAX_NAME_BYTES: usize = 64;
const MAX_SIGNATURE_BYTES: usize = 120;
const MAX_SIGNATURES: usize = 20;

/// The size of the cache of masked names. A few hundred names of tools and programs make up nearly all calls.
const MAX_CACHED_NAMES: usize = 4096;

/// Turns an agent's calls into the records that are reported.
pub(crate) struct CallReporter<'a> {
    secrets: &'a Secrets,
    /// The masked form of each name that was met.
    masked_names: HashMap<String, String>,
}

impl<'a> CallReporter<'a> {
    pub(crate) fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, masked_names: HashMap::new() }
    }

    /// The records of the calls, numbered from 1 in the order of their starts.
    pub(crate) fn tool_calls(&mut self, calls: &Calls) -> Vec<ToolCall> {
        (1..).zip(calls.by_start()).filter_map(|(seq, call)| self.tool_call(seq, call)).collect()
    }

    fn tool_call(&mut self, seq: u32, call: &Call) -> Option<ToolCall> {
        let seq = seq.try_into().ok()?;
        let tool = self.mask_and_cut(&call.tool, MAX_NAME_BYTES)?;

        let mut record = ToolCall::new(seq, tool, call.started_at);
        record.duration_ms = call.ended_at.map(|end| Count::new(end.since(call.started_at).as_millis() as u64));
        record.kind = Some(call.kind);
        record.is_error = call.is_error;
        record.in_subagent = call.in_subagent;
        record.background_id = call.background_id.as_ref().and_then(|id| self.mask_and_cut(id, MAX_NAME_BYTES));
        record.waits_on = call.waits_on.as_ref().and_then(|id| self.mask_and_cut(id, MAX_NAME_BYTES));
        record.signatures = call
            .signatures()
            .iter()
            .take(MAX_SIGNATURES)
            .filter_map(|signature| self.mask_and_cut(signature, MAX_SIGNATURE_BYTES))
            .collect();
        Some(record)
    }

    /// Masks a name, cuts it to `max_bytes`, and parses what is left.
    fn mask_and_cut<T: FromStr>(&mut self, name: &str, max_bytes: usize) -> Option<T> {
        let cut = |masked: &str| masked[..masked.floor_char_boundary(max_bytes)].parse().ok();
        if let Some(masked) = self.masked_names.get(name) {
            return cut(masked);
        }

        if self.masked_names.len() == MAX_CACHED_NAMES {
            self.masked_names.clear();
        }
        cut(self.masked_names.entry(name.to_owned()).or_insert(self.secrets.mask(name)))
    }
}

/// Describes what an agent is doing now.
pub(crate) fn activity(calls: &Calls, secrets: &Secrets) -> Option<Title> {
    let calls = calls.by_start();
    match calls.iter().rfind(|call| call.ended_at.is_none()) {
        Some(open_call) => Title::cut(&secrets.mask(&open_call.signatures().join(", "))),
        None if calls.is_empty() => None,
        // The server keeps the last activity until it hears of another.
        None => Title::cut("between tool calls"),
    }
}
