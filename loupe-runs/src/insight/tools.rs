//! Which tools take the time.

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

/// Adds up the calls of each tool, a segment at a time.
#[derive(Default)]
pub(crate) struct ToolLedger {
    /// The key is the tool's name. [`ToolStats::tool`] stays empty until the end.
    by_tool: HashMap<Vec<u8>, ToolStats>,
}

impl ToolLedger {
    pub(crate) fn add(&mut self, Matches { segment, rows }: &Matches) {
        let mut is_match = vec![false; segment.row_count()];
        for &row in rows {
            is_match[row] = true;
        }

        // Each item is one run's tally of one tool, and its owner is the row of that run.
        let owners = segment.column(Field::ToolOf);
        let tools = segment.column(Field::Tool);
        let calls = segment.column(Field::Calls);
        let errors = segment.column(Field::Errors);
        let durations = segment.column(Field::ToolMs);
        let longest = segment.column(Field::LongestMs);
        for item in 0..owners.len() {
            if is_match.get(owners.get(item) as usize) != Some(&true) {
                continue;
            }
            let stats = self.by_tool.entry_ref(tools.text(item)).or_default();
            stats.calls += Count::new(calls.get(item));
            stats.errors += Count::new(errors.get(item));
            stats.duration_ms += Count::new(durations.get(item));
            stats.longest_ms = stats.longest_ms.max(longest.optional(item).map(Count::new));
        }
    }

    /// The tools, the one that took the most time first.
    pub(crate) fn finish(self) -> Vec<ToolStats> {
        let mut tools = Vec::with_capacity(self.by_tool.len());
        for (name, stats) in self.by_tool {
            tools.push(ToolStats { tool: String::from_utf8_lossy(&name).into_owned(), ..stats });
        }
        tools.sort_unstable_by(|a, b| b.duration_ms.cmp(&a.duration_ms).then_with(|| a.tool.cmp(&b.tool)));
        tools
    }
}
