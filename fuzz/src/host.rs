//! The service that an accepted input is handed to.

use std::{hint::black_box, str::FromStr};

use loupe_runs::{
    BucketRule, ExportPart, Project, Runs,
    record::{EventType, Run},
    report::StateReport,
    testkit::ManualClock,
    value::*,
};

use crate::store::StrictStore;

/// A new service with one project. Its ids and its time are those of the seeds.
pub(crate) struct Host {
    pub(crate) runs: Runs,
    pub(crate) project: Project,
    pub(crate) bridge: BridgeId,
    pub(crate) key: RunKey,
    pub(crate) session: SessionId,
    pub(crate) card: SubjectId,
}

impl Host {
    /// Runs `scenario` on a new host, and then checks that all it stored can be exported as JSON.
    pub(crate) fn with(scenario: impl AsyncFnOnce(&Self)) {
        let clock = ManualClock::new("2026-09-13T10:00:00Z".parse().unwrap());
        let runs = Runs::new(StrictStore::default()).with_clock(clock).with_events(EventType::ALL.iter().copied());
        let mut project = Project::new(seed_id(), seed_id(), "Fuzz");
        project.collect_full_text = true;
        project.buckets.push(BucketRule::new("g?t *", "git"));
        let host = Self { runs, project, bridge: seed_id(), key: seed_id(), session: seed_id(), card: seed_id() };

        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(async {
            scenario(&host).await;
            host.check_export().await;
        });
    }

    /// Reports a run that started a minute ago, and has stopped or still runs.
    pub(crate) async fn report_run(&self, state: State) -> RunId {
        let card = Subject::card(self.card, 1.try_into().unwrap());
        let now = self.runs.now();
        let report = StateReport::builder(self.bridge, card, state, now).session(self.session);
        let report = report.started_at(now.plus_seconds(-60)).build().unwrap();
        self.runs.report_state(&self.project, self.key, &report).await.unwrap().id
    }

    /// Reads a run back. It also computes all that a page derives from the run, so that a panic there shows.
    pub(crate) async fn read_run(&self, id: RunId) -> Run {
        let detail = self.runs.run_detail(&self.project, id).await.unwrap();
        let run = self.runs.run(&self.project, id).await.unwrap();
        black_box((serde_json::json!(detail), detail.output.plain(), run.likeliest_reason()));
        run
    }

    async fn check_export(&self) {
        let mut export = self.runs.export(self.project.owner, vec![self.project.clone()]);
        let mut files = Vec::new();
        while let Some(part) = export.next_part().await.unwrap() {
            match part {
                ExportPart::File(_) => files.push(String::new()),
                ExportPart::Text(text) => files.last_mut().unwrap().push_str(&text),
            }
        }
        for file in files {
            serde_json::from_str::<Vec<serde::de::IgnoredAny>>(&file).unwrap();
        }
    }
}

/// The seeds give everything this id, so that a body can name what the host holds.
fn seed_id<T: FromStr<Err = InvalidValue>>() -> T {
    "0199a0e2-9d4c-7c5e-9f2a-3b1c6d7e8f90".parse().unwrap()
}
