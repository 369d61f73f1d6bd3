//! Sending a run's requests while it goes on.

use loupe_runs::{
    record::Request,
    report::RequestBatch,
    value::{BridgeId, RunKey},
};

use super::{Failure, courier::Courier};

/// What the server has of one run's requests.
#[derive(Default)]
pub(crate) struct RequestFeed {
    /// By `seq`, with no gap.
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
        for (place, request) in all.iter().enumerate() {
            if self.sent.get(place) != Some(request) {
                unsent.push(request.clone());
            }
        }
        for some in unsent.chunks(RequestBatch::MAX) {
            courier.client.report_requests(&courier.project, key, &RequestBatch::new(bridge, some.to_vec())).await?;
        }
        self.sent = all;
        Ok(())
    }
}
