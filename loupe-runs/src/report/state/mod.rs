//! The report of one state of one run.
//!
//! A body and the builder both fill a `Draft`, which becomes a report once it has passed the rules between its fields.

mod builder;
mod json;
mod rules;

pub use builder::StateReportBuilder;
pub(super) use json::read_draft;
pub(super) use rules::{Draft, NOT_BEFORE_START, check_outcome, ends_before_start};
use schemars::JsonSchema;
use serde::Serialize;

use super::Origin;
use crate::{
    body::{self, ReportError},
    record::{Assignment, Harness, Outcome, Usage, Work},
    value::*,
};

/// A bridge says that a run reached a state. Every report describes the work, so any of them can create the run.
///
/// ```
/// use loupe_runs::report::StateReport;
/// use loupe_runs::value::{BridgeId, ExitCode, State, Subject, SubjectId};
///
/// let card = Subject::card(SubjectId::random(), 42.try_into()?);
/// let at = "2026-09-13T10:05:00Z".parse()?;
/// let bridge = BridgeId::named("build-1");
/// let succeeded = StateReport::builder(bridge, card, State::Succeeded, at).work_kind("implement".parse()?);
///
/// let refused = succeeded.clone().exit_code(1.try_into()?).build().unwrap_err();
/// assert_eq!(refused.as_slice().len(), 3); // the wrong exit code, no end, no output
///
/// let report = succeeded.exit_code(ExitCode::SUCCESS).ended_at(at).output("Done.".parse()?).build()?;
/// assert_eq!(report.state(), State::Succeeded);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = json::RULES_IN_WORDS, transform = json::extend_schema)]
pub struct StateReport {
    #[serde(rename = "bridgeId")]
    pub(crate) bridge: BridgeId,
    pub(crate) state: State,
    pub(crate) at: Timestamp,
    #[schemars(with = "Option<String>", extend("enum" = ["worker", "command", null]))]
    pub(crate) kind: RunKind,
    #[serde(flatten)]
    pub(crate) subject: Subject,
    #[serde(flatten)]
    pub(crate) work: Work,
    /// What the run is about. Its first line is kept, cut to 200 characters. The last title sent holds.
    #[schemars(with = "Option<String>")]
    pub(crate) title: Option<Title>,
    /// Labels that are merged into those that the run has, up to 16 in all.
    #[schemars(with = "Option<Labels>")]
    pub(crate) labels: Labels,
    /// Why the run failed or was stopped. It is stored from the report that closes the run.
    pub(crate) cause: Option<Cause>,
    /// The bridge's id of the run that this one resumes.
    pub(crate) continues: Option<RunKey>,
    #[serde(rename = "sessionId")]
    pub(crate) session: Option<SessionId>,
    pub(crate) started_at: Option<Timestamp>,
    #[serde(rename = "workerPool")]
    pub(crate) pool: Option<Slug>,
    #[serde(flatten)]
    pub(crate) harness: Harness,
    #[serde(flatten)]
    #[schemars(with = "crate::record::Placement")]
    pub(crate) experiment: Option<Assignment>,
    #[serde(flatten)]
    pub(crate) ending: Option<Ending>,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

/// What an outcome or `stopped` says of the run's end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ending {
    #[serde(rename = "endedAt")]
    #[schemars(with = "Option<Timestamp>")]
    pub(crate) at: Timestamp,
    #[serde(flatten)]
    pub(crate) outcome: Outcome,
    /// The further fields of the worker's result, in at most 4000 bytes of compact JSON.
    pub(crate) result_fields: Option<ResultFields>,
    pub(crate) output: Option<Output>,
    pub(crate) usage: Option<Usage>,
    pub(crate) peak_context_tokens: Option<Count>,
}

impl StateReport {
    /// Reads the body of `PUT /api/projects/{handle}/worker-runs/{runId}`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |report| {
            let fixed_bridge = None;
            let draft = read_draft(report, fixed_bridge);
            report.between_fields(|rules| draft.finish(rules))
        })
    }

    /// The state that the report reports.
    pub fn state(&self) -> State {
        self.state
    }

    /// What the report says that the run has spent.
    pub fn usage(&self) -> Option<&Usage> {
        self.ending.as_ref()?.usage.as_ref()
    }
}
