//! A chart of a run's tool calls over time. Its size and the work to draw it are bounded, however many calls the run
//! has.

use std::{cmp::Reverse, collections::BTreeMap};

use loupe_runs::{
    query::{Cursor, PageRequest},
    record::{Lane, ToolCall},
    value::{CallSeq, Count, RunId, Timestamp},
};

use crate::pages::{failure::Failure, tone::Tone, visit::Visit};

/// The width of a track's `viewBox`. Calls that fall into one column are drawn as one.
pub(super) const COLUMNS: usize = 240;

/// How many pages of calls one chart covers. A link leads to the calls after them.
const MAX_PAGES: usize = 40;
/// Pages are small, since a call's full text can be truncated only after it is read.
const PAGE_SIZE: usize = 50;
const MAX_TRACKS: usize = 8;
/// How many of the longest calls are listed below the chart.
const MAX_LISTED: usize = 8;
const MAX_TEXT_CHARS: usize = 1000;

pub(super) struct CallChart {
    pub(super) first: CallSeq,
    pub(super) last: CallSeq,
    /// When the earliest call started.
    pub(super) start: Timestamp,
    /// The milliseconds from `start` until all calls have ended.
    pub(super) span: Count,
    pub(super) tracks: Vec<Track>,
    pub(super) longest: Vec<ToolCall>,
    /// Where the calls after this chart's begin, if there are any.
    pub(super) next: Option<Cursor>,
}

/// The calls of one tool, as a row of the chart.
pub(super) struct Track {
    pub(super) tool: String,
    pub(super) calls: u64,
    pub(super) failed: u64,
    pub(super) marks: Vec<Mark>,
}

/// Neighbouring columns of a track that have the same colour.
#[derive(Debug, PartialEq)]
pub(super) struct Mark {
    pub(super) x: usize,
    pub(super) width: usize,
    pub(super) tone: Tone,
}

/// How a call is drawn. If calls share a column, the later variant shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CallStyle {
    Subagent,
    Main,
    Failed,
}

impl CallChart {
    /// The chart of the calls from `cursor` on, if there are any.
    pub(super) async fn read(visit: &Visit, run: RunId, mut cursor: Option<Cursor>) -> Result<Option<Self>, Failure> {
        let request = PageRequest::new(PAGE_SIZE).unwrap_or_default();
        let mut calls = Vec::new();
        for _ in 0..MAX_PAGES {
            let page = visit.api.runs.questions().tool_calls(&visit.project, run, request.at(cursor)).await?;
            calls.extend(page.items.into_iter().map(truncate_text));
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok(Self::new(calls, cursor))
    }

    /// The milliseconds from the start of the chart to the start of `call`.
    pub(super) fn offset(&self, call: &ToolCall) -> Count {
        start_offset(call, self.start)
    }

    fn new(mut calls: Vec<ToolCall>, next: Option<Cursor>) -> Option<Self> {
        let first = calls.first()?.seq;
        let last = calls.last()?.seq;
        let start = calls.iter().map(|call| call.started_at).min()?;
        let span = calls.iter().map(|call| end_offset(call, start)).max()?;
        let tracks = group_by_tool(&calls).iter().map(|(tool, calls)| Track::new(tool, calls, start, span)).collect();

        calls.sort_by_key(|call| Reverse(call.duration_ms));
        calls.truncate(MAX_LISTED);
        Some(Self { first, last, start, span, tracks, longest: calls, next })
    }
}

impl Track {
    fn new(tool: &str, calls: &[&ToolCall], start: Timestamp, span: Count) -> Self {
        let mut columns = [None; COLUMNS];
        let mut failed = 0;
        for call in calls {
            let style = CallStyle::of(call);
            if style == CallStyle::Failed {
                failed += 1;
            }
            let first = column_at(start_offset(call, start), span);
            let last = column_at(end_offset(call, start), span);
            for column in &mut columns[first..=last] {
                *column = Some(style).max(*column);
            }
        }
        Self { tool: tool.to_owned(), calls: calls.len() as u64, failed, marks: marks(&columns) }
    }
}

impl CallStyle {
    fn of(call: &ToolCall) -> Self {
        if call.is_error == Some(true) {
            Self::Failed
        } else if call.in_subagent {
            Self::Subagent
        } else {
            Self::Main
        }
    }

    fn tone(self) -> Tone {
        match self {
            Self::Subagent => Tone::of_lane(Lane::Subagent),
            Self::Main => Tone::of_lane(Lane::Main),
            Self::Failed => Tone::Bad,
        }
    }
}

/// Each tool with its calls, the most used tool first. If there are too many, the rarest tools share the last group.
fn group_by_tool(calls: &[ToolCall]) -> Vec<(&str, Vec<&ToolCall>)> {
    let mut by_tool = BTreeMap::<_, Vec<_>>::new();
    for call in calls {
        by_tool.entry(call.tool.as_str()).or_default().push(call);
    }

    let mut groups: Vec<_> = by_tool.into_iter().collect();
    groups.sort_by_key(|(_, calls)| Reverse(calls.len()));
    if groups.len() > MAX_TRACKS {
        let rest = groups.drain(MAX_TRACKS - 1..).flat_map(|(_, calls)| calls).collect();
        groups.push(("Other tools", rest));
    }
    groups
}

/// Joins neighbouring columns of the same style into marks.
fn marks(columns: &[Option<CallStyle>]) -> Vec<Mark> {
    let mut marks = Vec::new();
    let mut x = 0;
    for stretch in columns.chunk_by(PartialEq::eq) {
        if let Some(style) = stretch[0] {
            marks.push(Mark { x, width: stretch.len(), tone: style.tone() });
        }
        x += stretch.len();
    }
    marks
}

/// The column of the moment that is `offset` milliseconds into a chart of `span` milliseconds.
fn column_at(offset: Count, span: Count) -> usize {
    let fraction = offset.get() as f64 / span.get().max(1) as f64;
    ((fraction * COLUMNS as f64) as usize).min(COLUMNS - 1)
}

/// The milliseconds from `start` to the start of `call`.
fn start_offset(call: &ToolCall, start: Timestamp) -> Count {
    Count::new(call.started_at.unix_millis().abs_diff(start.unix_millis()))
}

/// The milliseconds from `start` to the end of `call`.
fn end_offset(call: &ToolCall, start: Timestamp) -> Count {
    start_offset(call, start) + call.duration_ms.unwrap_or_default()
}

fn truncate_text(mut call: ToolCall) -> ToolCall {
    if let Some(text) = &call.full_text
        && let Some((end, _)) = text.char_indices().nth(MAX_TEXT_CHARS)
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
        let chart = CallChart::new(vec![call(1, "Bash", 0, 2400), failed], None).unwrap();
        let mark = |x, width, tone| Mark { x, width, tone };
        assert_eq!(
            chart.tracks[0].marks,
            [mark(0, 120, Tone::Accent), mark(120, 1, Tone::Bad), mark(121, 119, Tone::Accent)]
        );
    }

    #[test]
    fn many_tools_share_the_last_track_and_none_is_left_out() {
        let calls = (1..=2000).map(|n| call(n, &format!("t{}", n % 50), n * 70, 5)).collect();
        let chart = CallChart::new(calls, None).unwrap();
        assert_eq!((chart.tracks.len(), chart.longest.len()), (MAX_TRACKS, MAX_LISTED));
        assert_eq!(chart.tracks.iter().map(|track| track.calls).sum::<u64>(), 2000);
    }

    #[test]
    fn every_call_leaves_a_mark_at_the_ends_of_time_and_in_no_time() {
        for calls in [vec![call(1, "a", 0, 0)], vec![call(1, "a", i64::MAX, u64::MAX), call(2, "b", i64::MIN, 0)]] {
            assert!(CallChart::new(calls, None).unwrap().tracks.iter().all(|track| track.marks.len() == 1));
        }
    }
}
