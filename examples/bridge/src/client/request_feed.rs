//! Sending a run's requests while it goes on.

use loupe_runs::{
    record::Request,
    report::RequestBatch,
    value::{BridgeId, RunKey},
};

use super::{Failure, courier::Courier};

/// Sends one run's requests, and remembers which the server has.
#[derive(Default)]
pub(crate) struct RequestFeed {
    /// The requests that were sent, in the order of their `seq` and with no gap.
    sent: Vec<Request>,
}

impl RequestFeed {
    /// Sends those of `all` that are new or have changed.
    pub(crate) async fn send(
        &mut self,
        courier: &Courier,
        bridge: BridgeId,
        key: RunKey,
        all: Vec<Request>,
    ) -> Result<(), Failure> {
        let mut unsent = Vec::new();
        for (index, request) in all.iter().enumerate() {
            if self.sent.get(index) != Some(request) {
                unsent.push(request.clone());
            }
        }
        for chunk in unsent.chunks(RequestBatch::MAX) {
            courier.client.report_requests(&courier.project, key, &RequestBatch::new(bridge, chunk.to_vec())).await?;
        }
        self.sent = all;
        Ok(())
    }
}
