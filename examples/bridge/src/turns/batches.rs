//! Packing imported runs into bodies that stay below the megabyte which proxies let through by default.

use loupe_runs::{
    record::{Extent, Request, ToolCall},
    report::{ImportedRun, RequestBatch, ToolCallBatch},
    value::RunKey,
};

const MAX_BODY_BYTES: usize = 900_000;

// Upper estimates of the size of each record as JSON.
const BYTES_PER_RUN: usize = 3500;
const BYTES_PER_REQUEST: usize = 450;
const BYTES_PER_CALL: usize = 250;

/// The runs of one body.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) runs: Vec<ImportedRun>,
    /// The details of the runs that are too large to carry them. They are sent after the body.
    pub(crate) details: Vec<Details>,
    estimated_bytes: usize,
}

/// The requests and tool calls of one run, to be sent apart from it.
pub(crate) struct Details {
    pub(crate) key: RunKey,
    requests: Vec<Request>,
    calls: Vec<ToolCall>,
}

impl Details {
    pub(crate) fn request_batches(&self) -> impl Iterator<Item = RequestBatch> {
        self.requests.chunks(RequestBatch::MAX).map(|chunk| RequestBatch::new(ImportedRun::BRIDGE, chunk.to_vec()))
    }

    pub(crate) fn call_batches(&self) -> impl Iterator<Item = ToolCallBatch> {
        self.calls.chunks(ToolCallBatch::MAX).map(|chunk| ToolCallBatch::new(chunk.to_vec()))
    }
}

/// Adds a run to the last of `batches`, or to a new one if the last has no room.
pub(crate) fn add(batches: &mut Vec<Batch>, mut run: ImportedRun, extent: Extent) {
    let mut details = None;
    if estimated_bytes(&run) > MAX_BODY_BYTES {
        // A copy may have fewer requests and calls than the server has, and would number them differently.
        if extent != Extent::Copy {
            let requests = run.requests().to_vec();
            details = Some(Details { key: run.key(), requests, calls: run.tool_calls().to_vec() });
        }
        let timing = run.timing();
        run = run.with_requests(Vec::new()).with_tool_calls(Vec::new(), timing);
    }

    let bytes = estimated_bytes(&run);
    let mut batch = batches.pop_if(|last| last.estimated_bytes + bytes <= MAX_BODY_BYTES).unwrap_or_default();
    batch.estimated_bytes += bytes;
    batch.runs.push(run);
    batch.details.extend(details);
    batches.push(batch);
}

fn estimated_bytes(run: &ImportedRun) -> usize {
    let signatures = run.tool_calls().iter().flat_map(|call| &call.signatures);
    // Each has two quotes and a comma.
    let signature_bytes: usize = signatures.map(|signature| signature.len() + 3).sum();
    BYTES_PER_RUN + run.requests().len() * BYTES_PER_REQUEST + run.tool_calls().len() * BYTES_PER_CALL + signature_bytes
}
