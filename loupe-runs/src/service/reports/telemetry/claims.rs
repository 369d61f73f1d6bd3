//! Writing down which stretch of a session a run has recorded, so that the session's telemetry does not count it again.
//!
//! Such a stretch is the run's *claim*. A prompt that it covers *gives way*: the prompt's run is withdrawn.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;

use super::prompt_runs::{PromptRun, last_failure_of};
use crate::{
    engine::telemetry::{
        claims::RunClaim,
        run::{self, RunEvents},
    },
    record::{Claim, SessionLog},
    service::tx::{Abort, Found, Tx},
    store::Key,
    value::{ProjectId, RunKey},
};

impl Tx<'_> {
    /// Writes claims into the logs of their sessions, and withdraws the runs of telemetry that give way to them.
    ///
    /// The future is boxed, since it is part of the future of every commit, and most commits do not need it.
    pub(crate) fn write_claims(&mut self, claims: Vec<(ProjectId, RunClaim)>) -> BoxFuture<'_, Result<(), Abort>> {
        Box::pin(async move {
            let mut by_session = BTreeMap::<_, Vec<&RunClaim>>::new();
            for (project, claim) in &claims {
                for &session in &claim.sessions {
                    by_session.entry((*project, session)).or_default().push(claim);
                }
            }
            let keys: Vec<_> =
                by_session.keys().map(|&(project, session)| Key::session_log(project, session)).collect();
            self.fetch(&keys).await?;

            for (((project, session), claims), key) in by_session.into_iter().zip(keys) {
                let mut log = match self.get::<SessionLog>(key).await? {
                    Some(log) => log,
                    None if claims.iter().any(|claim| claim.creates_logs) => SessionLog::new(project, session),
                    None => continue,
                };
                for RunClaim { claim, .. } in claims {
                    self.apply_claim(&mut log, claim).await?;
                }
                self.put(log);
            }
            Ok(())
        })
    }

    /// Adds a claim to a log, and updates each run that may hold requests which the claim covers.
    async fn apply_claim(&mut self, log: &mut SessionLog, claim: &Claim) -> Result<(), Abort> {
        let mut affected = log.add_claim(claim, self.now);
        // The prompt before the claim keeps its run, but may have been given requests that the claim covers.
        if let Some(key) = log.prompt_before(claim) {
            affected.push(key);
        }
        for key in affected {
            self.drop_claimed_requests(log, key).await?;
        }
        Ok(())
    }

    /// Takes from the run `key` the requests that a claim covers, and withdraws the run where its prompt has given way.
    async fn drop_claimed_requests(&mut self, log: &mut SessionLog, key: RunKey) -> Result<(), Abort> {
        let PromptRun { found, requests: stored } = self.prompt_run(log, key).await?;
        let mut requests = stored.clone();
        log.keep_unclaimed(key, &mut requests);

        let Some(outline) = log.outlines().remove(&key) else { return self.withdraw_prompt_run(log, key).await };
        let Found::Live(mut run) = found else { return Ok(()) };
        if requests == stored && outline.is_prompted {
            return Ok(());
        }

        let mut events = RunEvents { requests, failure: last_failure_of(&run).cloned() };
        events.put_in_order();
        self.replace_requests(&mut run, &events.requests).await?;
        let has_new_requests = false;
        run::settle(&mut run, &outline, &events, has_new_requests, self.now);
        self.put_quietly_if_old(*run);
        Ok(())
    }
}
