//! What each paid request of a run cost.

use std::cmp::Reverse;

use loupe_runs::{
    query::{Cursor, PageRequest},
    record::{Lane, PricedRequest},
    value::{MicroUsd, RequestSeq, RunId},
};

use super::{Failure, Visit};

/// The page shows so many requests at a time.
const MOST_REQUESTS: usize = 2500;
/// With more requests than this, one bar stands for several.
const MOST_BARS: usize = 250;
/// With fewer, the bars leave the rest of the chart empty, so that none is a slab.
const FEWEST_COLUMNS: usize = 40;
const DEAREST: usize = 10;

pub(super) struct RequestChart {
    pub(super) first: RequestSeq,
    pub(super) last: RequestSeq,
    /// Of the whole run.
    pub(super) count: u32,
    /// The part of the run's cost that no request explains, if there is one.
    pub(super) rest: Option<MicroUsd>,
    pub(super) later: Option<Cursor>,
    pub(super) columns: usize,
    pub(super) bars: Vec<Bar>,
    pub(super) lanes: Vec<LaneSum>,
    pub(super) dearest: Vec<PricedRequest>,
}

/// The dearest of some requests in a row.
pub(super) struct Bar {
    pub(super) seq: RequestSeq,
    pub(super) cost: Option<MicroUsd>,
    pub(super) tone: &'static str,
    /// Of the highest bar's height.
    pub(super) percent: f64,
}

pub(super) struct LaneSum {
    pub(super) name: &'static str,
    pub(super) tone: &'static str,
    /// `None` where a request has no price.
    pub(super) cost: Option<MicroUsd>,
}

impl RequestChart {
    /// `None` where the run has no requests from `cursor` on.
    pub(super) async fn read(visit: &Visit, run: RunId, cursor: Option<Cursor>) -> Result<Option<Self>, Failure> {
        let questions = visit.api.runs.questions();
        let full = PageRequest::new(PageRequest::MAX_LIMIT).unwrap_or_default();
        let mut page = questions.requests(&visit.project, run, full.at(cursor)).await?;
        let mut requests = std::mem::take(&mut page.items);
        while page.next.is_some() && requests.len() < MOST_REQUESTS {
            page = questions.requests(&visit.project, run, full.at(page.next)).await?;
            requests.append(&mut page.items);
        }
        let (Some(first), Some(last)) = (requests.first(), requests.last()) else { return Ok(None) };

        let bars = bars(&requests);
        Ok(Some(Self {
            first: first.request.seq,
            last: last.request.seq,
            count: page.count,
            rest: page.rest.filter(|rest| rest.get() >= 100),
            later: page.next,
            columns: bars.len().max(FEWEST_COLUMNS),
            bars,
            lanes: lane_sums(&requests),
            dearest: dearest(requests),
        }))
    }
}

fn bars(requests: &[PricedRequest]) -> Vec<Bar> {
    let highest = requests.iter().filter_map(|priced| priced.cost).max().unwrap_or_default().get().max(1);
    let mut bars = Vec::new();
    for some in requests.chunks(requests.len().div_ceil(MOST_BARS)) {
        let Some(PricedRequest { request, cost, .. }) = some.iter().max_by_key(|priced| priced.cost) else { continue };
        let percent = cost.unwrap_or_default().get() as f64 * 100.0 / highest as f64;
        bars.push(Bar { seq: request.seq, cost: *cost, tone: look_of(request.lane).1, percent: percent.max(1.0) });
    }
    bars
}

fn lane_sums(requests: &[PricedRequest]) -> Vec<LaneSum> {
    let mut sums = Vec::new();
    for &lane in Lane::ALL {
        let mut own = requests.iter().filter(|priced| priced.request.lane == lane).peekable();
        if own.peek().is_some() {
            let (name, tone) = look_of(lane);
            sums.push(LaneSum { name, tone, cost: own.map(|priced| priced.cost).sum() });
        }
    }
    sums
}

fn dearest(mut requests: Vec<PricedRequest>) -> Vec<PricedRequest> {
    requests.sort_by_key(|priced| Reverse((priced.cost, priced.request.prompt_tokens())));
    requests.truncate(DEAREST);
    requests
}

/// A lane's name and tone.
fn look_of(lane: Lane) -> (&'static str, &'static str) {
    match lane {
        Lane::Main => ("Main session", "tone-busy"),
        Lane::Subagent => ("Subagent", "tone-quiet"),
        Lane::Compaction => ("Compaction", "tone-warn"),
        _ => ("Other", "tone-good"),
    }
}
