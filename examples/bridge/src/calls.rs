//! An agent's tool calls as they are reported. Every text in them is masked here.

use std::collections::HashMap;

use loupe_runs::{
    record::ToolCall,
    value::{Count, Title},
};

use crate::{
    agents::{Call, Calls},
    secrets::Secrets,
};

/// A few hundred names of tools and programs make up nearly all calls.
const MOST_REMEMBERED: usize = 4096;

pub(crate) struct CallReporter<'a> {
    secrets: &'a Secrets,
    /// What each name is once it is masked.
    masked: HashMap<String, String>,
}

impl<'a> CallReporter<'a> {
    pub(crate) fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, masked: HashMap::new() }
    }

    /// The calls, numbered by their starts.
    pub(crate) fn tool_calls(&mut self, calls: &Calls) -> Vec<ToolCall> {
        (1..).zip(calls.by_start()).filter_map(|(seq, call)| self.tool_call(seq, call)).collect()
    }

    fn tool_call(&mut self, seq: u32, call: &Call) -> Option<ToolCall> {
        let mut sent = ToolCall::new(seq.try_into().ok()?, self.cut(&call.tool, 64)?, call.started_at);
        sent.duration_ms = call.ended_at.map(|end| Count::new(end.since(call.started_at).as_millis() as u64));
        sent.kind = Some(call.kind);
        sent.is_error = call.is_error;
        sent.in_subagent = call.in_subagent;
        sent.background_id = call.background_id.as_ref().and_then(|id| self.cut(id, 64));
        sent.waits_on = call.waits_on.as_ref().and_then(|id| self.cut(id, 64));
        sent.signatures = call.signatures().iter().take(20).filter_map(|it| self.cut(it, 120)).collect();
        Some(sent)
    }

    /// A name, masked and cut to so many bytes.
    fn cut<T: std::str::FromStr>(&mut self, name: &str, length: usize) -> Option<T> {
        if !self.masked.contains_key(name) {
            if self.masked.len() == MOST_REMEMBERED {
                self.masked.clear();
            }
            self.masked.insert(name.to_owned(), self.secrets.mask(name));
        }
        let masked = &self.masked[name];
        masked[..masked.floor_char_boundary(length)].parse().ok()
    }
}

/// What an agent is doing. The server keeps the last activity until it hears of another.
pub(crate) fn activity(calls: &Calls, secrets: &Secrets) -> Option<Title> {
    let calls = calls.by_start();
    match calls.iter().rfind(|call| call.ended_at.is_none()) {
        Some(under_way) => Title::cut(&secrets.mask(&under_way.signatures().join(", "))),
        None if calls.is_empty() => None,
        None => Title::cut("between tool calls"),
    }
}
