//! Which tools take the time.

use std::cmp::Reverse;

use hashbrown::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    value::Count,
    view::{Field, Matches},
};

/// All calls of one tool, those of subagents too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolStats {
    /// The tool. The calls of a run's 257th and later tools are under `(other tools)`.
    pub tool: String,
    /// How often it was called.
    pub calls: Count,
    /// How many calls answered with an error.
    pub errors: Count,
    /// The sum of the durations that are known.
    pub duration_ms: Count,
    /// The longest of them.
    pub longest_ms: Option<Count>,
}

#[derive(Default)]
pub(crate) struct ToolLedger(HashMap<Vec<u8>, ToolStats>);

impl ToolLedger {
    pub(crate) fn add(&mut self, Matches { segment, rows }: &Matches) {
        let [owners, tools, calls, errors, ms, longest] =
            [Field::ToolOf, Field::Tool, Field::Calls, Field::Errors, Field::ToolMs, Field::LongestMs]
                .map(|field| segment.column(field));
        let mut is_kept = vec![false; segment.rows()];
        rows.iter().for_each(|&row| is_kept[row] = true);
        for item in (0..owners.len()).filter(|&item| is_kept.get(owners.get(item) as usize) == Some(&true)) {
            let stats = self.0.entry_ref(tools.text(item)).or_default();
            stats.calls += Count::new(calls.get(item));
            stats.errors += Count::new(errors.get(item));
            stats.duration_ms += Count::new(ms.get(item));
            stats.longest_ms = stats.longest_ms.max(longest.get(item).checked_sub(1).map(Count::new));
        }
    }

    pub(crate) fn finish(self) -> Vec<ToolStats> {
        let named =
            |(tool, stats): (Vec<u8>, _)| ToolStats { tool: String::from_utf8_lossy(&tool).into_owned(), ..stats };
        let mut tools: Vec<_> = self.0.into_iter().map(named).collect();
        tools.sort_unstable_by(|a, b| (Reverse(a.duration_ms), &a.tool).cmp(&(Reverse(b.duration_ms), &b.tool)));
        tools
    }
}
