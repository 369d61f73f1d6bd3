//! Cutting imported runs into bodies that stay below the megabyte which proxies let through by default.

use loupe_runs::{
    record::{Extent, Request, ToolCall},
    report::{ImportedRun, RequestBatch, ToolCallBatch},
    value::RunKey,
};

const MOST_BYTES: usize = 900_000;
/// About what the JSON of each takes, at most.
const BYTES_OF_A_RUN: usize = 3500;
const BYTES_OF_A_REQUEST: usize = 450;
const BYTES_OF_A_CALL: usize = 250;
const CALLS_IN_A_BATCH: usize = 500;

/// The runs of one body.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) runs: Vec<ImportedRun>,
    /// Those of a run that is too large to have them in its body. They are sent after it.
    pub(crate) details: Vec<Details>,
    bytes: usize,
}

pub(crate) struct Details {
    pub(crate) key: RunKey,
    requests: Vec<Request>,
    calls: Vec<ToolCall>,
}

impl Details {
    pub(crate) fn request_batches(&self) -> impl Iterator<Item = RequestBatch> {
        self.requests.chunks(RequestBatch::MAX).map(|some| RequestBatch::new(ImportedRun::BRIDGE, some.to_vec()))
    }

    pub(crate) fn call_batches(&self) -> impl Iterator<Item = ToolCallBatch> {
        self.calls.chunks(CALLS_IN_A_BATCH).map(|some| ToolCallBatch::new(some.to_vec()))
    }
}

/// Adds a run to the last of `batches`, or to a new one.
pub(crate) fn add(batches: &mut Vec<Batch>, mut run: ImportedRun, extent: Extent) {
    let mut details = None;
    if bytes_of(&run) > MOST_BYTES {
        // Those of a copy may be fewer than the server has, and would be numbered otherwise.
        if extent != Extent::Copy {
            let requests = run.requests().to_vec();
            details = Some(Details { key: run.key(), requests, calls: run.tool_calls().to_vec() });
        }
        let timing = run.timing();
        run = run.with_requests(Vec::new()).with_tool_calls(Vec::new(), timing);
    }
    let bytes = bytes_of(&run);
    let mut batch = batches.pop_if(|last| last.bytes + bytes <= MOST_BYTES).unwrap_or_default();
    batch.bytes += bytes;
    batch.runs.push(run);
    batch.details.extend(details);
    batches.push(batch);
}

fn bytes_of(run: &ImportedRun) -> usize {
    let signatures: usize = run.tool_calls().iter().flat_map(|call| &call.signatures).map(|it| it.len() + 3).sum();
    BYTES_OF_A_RUN + run.requests().len() * BYTES_OF_A_REQUEST + run.tool_calls().len() * BYTES_OF_A_CALL + signatures
}
