//! A picture of a run's tool calls over time. Its cost and its size are bounded, however many calls the run has.

use std::{cmp::Reverse, collections::BTreeMap};

use loupe_runs::{
    query::{Cursor, PageRequest},
    record::ToolCall,
    value::{CallSeq, Count, RunId, Timestamp},
};

use super::{Failure, Visit};

/// How many pages of calls one picture covers. A link leads to the calls after them.
const PAGES: usize = 40;
/// Few, since a call's full text is cut only once it is read.
const PAGE: usize = 50;
/// The width of a lane's `viewBox`. Calls that fall into one column are drawn as one.
pub(super) const COLUMNS: usize = 240;
const MOST_LANES: usize = 8;
const MOST_LISTED: usize = 8;
const MOST_TEXT_CHARS: usize = 1000;

pub(super) struct CallChart {
    pub(super) first: CallSeq,
    pub(super) last: CallSeq,
    pub(super) start: Timestamp,
    pub(super) span: Count,
    pub(super) lanes: Vec<Lane>,
    pub(super) longest: Vec<ToolCall>,
}

/// The calls of one tool.
pub(super) struct Lane {
    pub(super) tool: String,
    pub(super) calls: u64,
    pub(super) failed: u64,
    pub(super) marks: Vec<Mark>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Mark {
    pub(super) x: usize,
    pub(super) width: usize,
    pub(super) tone: &'static str,
}

/// Of calls that share a column, the greatest shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ink {
    Subagent,
    Main,
    Failed,
}

impl CallChart {
    /// The picture of the calls from `cursor` on, if there are any, and where the calls after them start.
    pub(super) async fn read(
        visit: &Visit,
        run: RunId,
        mut cursor: Option<Cursor>,
    ) -> Result<(Option<Self>, Option<Cursor>), Failure> {
        let (request, mut calls) = (PageRequest::new(PAGE).unwrap_or_default(), Vec::new());
        for _ in 0..PAGES {
            let page = visit.api.runs.questions().tool_calls(&visit.project, run, request.at(cursor)).await?;
            calls.extend(page.items.into_iter().map(with_text_cut));
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok((Self::of(calls), cursor))
    }

    fn of(mut calls: Vec<ToolCall>) -> Option<Self> {
        let (first, last) = (calls.first()?.seq, calls.last()?.seq);
        let start = calls.iter().map(|call| call.started_at).min()?;
        let span = calls.iter().map(|call| offsets(call, start).1).max()?;

        let mut by_tool = BTreeMap::<_, Vec<_>>::new();
        calls.iter().for_each(|call| by_tool.entry(call.tool.as_str()).or_default().push(call));
        let mut tools: Vec<_> = by_tool.into_iter().collect();
        tools.sort_by_key(|(_, calls)| Reverse(calls.len()));
        if tools.len() > MOST_LANES {
            let rest = tools.drain(MOST_LANES - 1..).flat_map(|(_, calls)| calls).collect();
            tools.push(("Other tools", rest));
        }
        let lanes = tools.iter().map(|(tool, calls)| Lane::of(tool, calls, start, span)).collect();

        calls.sort_by_key(|call| Reverse(call.duration_ms));
        calls.truncate(MOST_LISTED);
        Some(Self { first, last, start, span, lanes, longest: calls })
    }

    /// How long after the first call `call` started.
    pub(super) fn offset(&self, call: &ToolCall) -> Count {
        offsets(call, self.start).0
    }
}

impl Lane {
    fn of(tool: &str, calls: &[&ToolCall], start: Timestamp, span: Count) -> Self {
        let column = |at: Count| (at.get() as f64 / span.get().max(1) as f64 * COLUMNS as f64) as usize;
        let (mut columns, mut failed) = ([None; COLUMNS], 0);
        for call in calls {
            let ink = match (call.is_error, call.in_subagent) {
                (Some(true), _) => Ink::Failed,
                (_, true) => Ink::Subagent,
                (_, false) => Ink::Main,
            };
            failed += u64::from(ink == Ink::Failed);
            let (from, to) = offsets(call, start);
            for held in &mut columns[column(from).min(COLUMNS - 1)..=column(to).min(COLUMNS - 1)] {
                *held = Some(ink).max(*held);
            }
        }
        let (mut marks, mut x) = (Vec::new(), 0);
        for same in columns.chunk_by(PartialEq::eq) {
            marks.extend(same[0].map(|ink| Mark { x, width: same.len(), tone: ink.tone() }));
            x += same.len();
        }
        Self { tool: tool.to_owned(), calls: calls.len() as u64, failed, marks }
    }
}

impl Ink {
    fn tone(self) -> &'static str {
        match self {
            Self::Subagent => "tone-quiet",
            Self::Main => "tone-busy",
            Self::Failed => "tone-bad",
        }
    }
}

/// The milliseconds from `start` to the call's start, and to its end.
fn offsets(call: &ToolCall, start: Timestamp) -> (Count, Count) {
    let from = Count::new(call.started_at.unix_millis().abs_diff(start.unix_millis()));
    (from, from + call.duration_ms.unwrap_or_default())
}

fn with_text_cut(mut call: ToolCall) -> ToolCall {
    if let Some(text) = &call.full_text
        && let Some((end, _)) = text.char_indices().nth(MOST_TEXT_CHARS)
    {
        call.full_text = format!("{}…", &text[..end]).parse().ok();
    }
    call
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(seq: i64, tool: &str, at_ms: i64, duration_ms: u64) -> ToolCall {
        let at = Timestamp::from_unix_millis(at_ms);
        let mut call = ToolCall::new(seq.try_into().unwrap(), tool.parse().unwrap(), at);
        call.duration_ms = Some(Count::new(duration_ms));
        call
    }

    #[test]
    fn a_failure_shows_through_the_calls_around_it() {
        let mut failed = call(2, "Bash", 1205, 1);
        failed.is_error = Some(true);
        let chart = CallChart::of(vec![call(1, "Bash", 0, 2400), failed]).unwrap();
        let mark = |x, width, tone| Mark { x, width, tone };
        assert_eq!(
            chart.lanes[0].marks,
            [mark(0, 120, "tone-busy"), mark(120, 1, "tone-bad"), mark(121, 119, "tone-busy")]
        );
    }

    #[test]
    fn many_tools_share_the_last_lane_and_none_is_left_out() {
        let chart = CallChart::of((1..=2000).map(|n| call(n, &format!("t{}", n % 50), n * 70, 5)).collect()).unwrap();
        assert_eq!((chart.lanes.len(), chart.longest.len()), (MOST_LANES, MOST_LISTED));
        assert_eq!(chart.lanes.iter().map(|lane| lane.calls).sum::<u64>(), 2000);
    }

    #[test]
    fn every_call_leaves_a_mark_at_the_ends_of_time_and_in_no_time() {
        for calls in [vec![call(1, "a", 0, 0)], vec![call(1, "a", i64::MAX, u64::MAX), call(2, "b", i64::MIN, 0)]] {
            assert!(CallChart::of(calls).unwrap().lanes.iter().all(|lane| lane.marks.len() == 1));
        }
    }
}
