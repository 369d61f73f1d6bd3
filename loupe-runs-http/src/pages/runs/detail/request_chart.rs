//! A chart of what each paid request of a run cost.

use std::cmp::Reverse;

use loupe_runs::{
    query::{Cursor, PageRequest},
    record::{Lane, PricedRequest},
    value::{MicroUsd, RequestSeq, RunId},
};

use crate::pages::{failure::Failure, scale, tone::Tone, visit::Visit};

/// The most requests that one chart covers. A link leads to the requests after them.
const MAX_REQUESTS: usize = 2500;
/// With more requests than this, one bar stands for several.
const MAX_BARS: usize = 250;
/// With fewer bars than this, the rest of the chart stays empty, so that no bar gets very wide.
const MIN_COLUMNS: usize = 40;
/// How many of the dearest requests are listed below the chart.
const MAX_LISTED: usize = 10;
/// A smaller part of the cost that no request explains is not shown.
const MIN_REST_MICROS: u64 = 100;

pub(super) struct RequestChart {
    pub(super) first: RequestSeq,
    pub(super) last: RequestSeq,
    /// The number of requests in the whole run.
    pub(super) count: u32,
    /// The part of the run's cost that no request explains, if there is one.
    pub(super) rest: Option<MicroUsd>,
    /// Where the requests after this chart's begin, if there are any.
    pub(super) next: Option<Cursor>,
    /// The width of the chart, in bars.
    pub(super) columns: usize,
    pub(super) bars: Vec<Bar>,
    pub(super) lanes: Vec<LaneSum>,
    pub(super) dearest: Vec<PricedRequest>,
}

/// A bar, which shows the dearest of the consecutive requests that it stands for.
pub(super) struct Bar {
    pub(super) seq: RequestSeq,
    pub(super) cost: Option<MicroUsd>,
    pub(super) tone: Tone,
    /// The height, in percent of the highest bar's.
    pub(super) percent: f64,
}

/// The cost of the requests of one lane.
pub(super) struct LaneSum {
    pub(super) name: &'static str,
    pub(super) tone: Tone,
    /// The sum, which is `None` if a request has no price.
    pub(super) cost: Option<MicroUsd>,
}

impl RequestChart {
    /// The chart of the requests from `cursor` on, if there are any.
    pub(super) async fn read(visit: &Visit, run: RunId, cursor: Option<Cursor>) -> Result<Option<Self>, Failure> {
        let questions = visit.api.runs.questions();
        let full_page = PageRequest::new(PageRequest::MAX_LIMIT).unwrap_or_default();
        let mut page = questions.requests(&visit.project, run, full_page.at(cursor)).await?;
        let mut requests = std::mem::take(&mut page.items);
        while page.next.is_some() && requests.len() < MAX_REQUESTS {
            page = questions.requests(&visit.project, run, full_page.at(page.next)).await?;
            requests.append(&mut page.items);
        }
        let (Some(first), Some(last)) = (requests.first(), requests.last()) else { return Ok(None) };

        let bars = bars(&requests);
        Ok(Some(Self {
            first: first.request.seq,
            last: last.request.seq,
            count: page.count,
            rest: page.rest.filter(|rest| rest.get() >= MIN_REST_MICROS),
            next: page.next,
            columns: bars.len().max(MIN_COLUMNS),
            bars,
            lanes: lane_sums(&requests),
            dearest: dearest(requests),
        }))
    }
}

fn bars(requests: &[PricedRequest]) -> Vec<Bar> {
    let highest = requests.iter().filter_map(|priced| priced.cost).max().unwrap_or_default();
    let requests_per_bar = requests.len().div_ceil(MAX_BARS);

    let mut bars = Vec::new();
    for chunk in requests.chunks(requests_per_bar) {
        let Some(dearest) = chunk.iter().max_by_key(|priced| priced.cost) else { continue };
        let percent = scale::percent(dearest.cost.unwrap_or_default().get(), highest.get());
        bars.push(Bar {
            seq: dearest.request.seq,
            cost: dearest.cost,
            tone: Tone::of_lane(dearest.request.lane),
            // Even the cheapest request stays visible.
            percent: percent.max(1.0),
        });
    }
    bars
}

/// The sum of each lane that has requests.
fn lane_sums(requests: &[PricedRequest]) -> Vec<LaneSum> {
    let mut sums = Vec::new();
    for &lane in Lane::ALL {
        let mut in_lane = requests.iter().filter(|priced| priced.request.lane == lane).peekable();
        if in_lane.peek().is_some() {
            let cost = in_lane.map(|priced| priced.cost).sum();
            sums.push(LaneSum { name: lane_name(lane), tone: Tone::of_lane(lane), cost });
        }
    }
    sums
}

fn dearest(mut requests: Vec<PricedRequest>) -> Vec<PricedRequest> {
    requests.sort_by_key(|priced| Reverse((priced.cost, priced.request.prompt_tokens())));
    requests.truncate(MAX_LISTED);
    requests
}

fn lane_name(lane: Lane) -> &'static str {
    match lane {
        Lane::Main => "Main conversation",
        Lane::Subagent => "Subagents",
        Lane::Compaction => "Compaction",
        _ => "Other requests",
    }
}
