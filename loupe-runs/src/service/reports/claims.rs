//! Noting which stretch of a session a run has recorded, so that the session's telemetry does not count it again.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;

use crate::service::tx::{Abort, Tx};
use crate::{engine::telemetry::claims::RunClaim, record::SessionLog, store::Key, value::ProjectId};

impl Tx<'_> {
    /// Writes claims into the logs of their sessions, and takes back the runs of telemetry that give way to them.
    ///
    /// It is boxed, since each commit may call it and most do not.
    pub(crate) fn note_claims(&mut self, claims: Vec<(ProjectId, RunClaim)>) -> BoxFuture<'_, Result<(), Abort>> {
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
                    None if claims.iter().any(|claim| claim.waits_for_telemetry) => SessionLog::new(project, session),
                    None => continue,
                };
                for RunClaim { claim, .. } in claims {
                    let given_way = log.take_claim(claim);
                    for key in given_way.into_iter().chain(log.prompt_before(claim)) {
                        self.give_way(&mut log, key).await?;
                    }
                }
                self.put(log);
            }
            Ok(())
        })
    }
}
