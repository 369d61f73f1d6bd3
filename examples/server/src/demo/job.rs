//! One made-up run, and the reports that its bridge would send.

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    record::{Assignment, Run, Usage, UsageSource},
    report::{StateReport, StateReportBuilder, ToolCallBatch},
    value::{
        Cause, ExitCode, Labels, Output, ResultReason, ResultStatus, RunKey, RunKind, SessionId, State, Subject,
        Timestamp,
    },
};
use serde_json::json;

use super::{
    calls,
    cast::{self, Machine, Model, SMALL},
};

/// The kind of work, and the pool, of command runs.
pub(super) const CHECKS: &str = "checks";
pub(super) const AGENTS: &str = "agents";

pub(super) const LABEL: &str = "[made-up demo data]";
/// What each of the changes is about.
pub(super) const TOPICS: [&str; CHANGES.len()] = [
    "paging of orders",
    "invoice totals",
    "errors of the CSV import",
    "mailer's retries",
    "dark theme",
    "cache of shipping rates",
    "rounding of refunds",
    "search index",
];
const CHANGES: [&str; 8] = [
    "Added paging to the orders list",
    "Moved the invoice totals into one query",
    "Made the CSV import report each bad row",
    "Replaced the retry loop in the mailer",
    "Added a dark theme to the settings page",
    "Cached the shipping rates for an hour",
    "Mended the rounding of refunds",
    "Split the search index by shop",
];

#[derive(Clone)]
pub(super) struct Job {
    pub(super) machine: &'static Machine,
    pub(super) key: RunKey,
    pub(super) card: Subject,
    pub(super) kind: String,
    pub(super) model: &'static Model,
    pub(super) experiment: Option<Assignment>,
    /// `None` leaves the usage unknown.
    pub(super) counted: Option<UsageSource>,
    pub(super) thinking_ms: u64,
    pub(super) started_at: Option<Timestamp>,
    /// `None` on a command run.
    session: Option<SessionId>,
    continues: Option<RunKey>,
}

impl Job {
    pub(super) fn new(machine: &'static Machine, card: &Subject, kind: &str, rng: &mut Rng) -> Self {
        Self {
            machine,
            key: cast::id(rng),
            card: card.clone(),
            kind: kind.to_owned(),
            model: &cast::MEDIUM,
            experiment: None,
            counted: Some(UsageSource::Reported),
            thinking_ms: 45_000,
            started_at: None,
            session: (kind != CHECKS).then(|| cast::id(rng)),
            continues: None,
        }
    }

    /// The job behind a stored run; `None` for an interactive one.
    pub(super) fn of(run: &Run, machine: &'static Machine) -> Option<Self> {
        let new = Self::new(machine, &run.subject, run.work.kind.as_deref()?, &mut Rng::new());
        Some(Self {
            key: run.detail.key?,
            model: Model::named(run.harness.model.as_deref()),
            experiment: run.experiment.clone(),
            started_at: run.started_at,
            session: run.session.or(new.session).filter(|_| run.kind == RunKind::Worker),
            ..new
        })
    }

    /// The run that resumes this one, or runs its command again.
    pub(super) fn again(&self, rng: &mut Rng) -> Self {
        Self { key: cast::id(rng), continues: Some(self.key), started_at: None, ..self.clone() }
    }

    pub(super) fn is_command(&self) -> bool {
        self.session.is_none()
    }

    /// The state that it waits in.
    pub(super) fn first_state(&self) -> State {
        if self.continues.is_some() && !self.is_command() { State::Resumed } else { State::Queued }
    }

    /// The same numbers each time, so that a restarted server tells the same story of a run.
    pub(super) fn rng(&self) -> Rng {
        Rng::with_seed(self.key.to_uuid().as_u64_pair().1)
    }

    pub(super) fn calls_until(&self, end: Timestamp) -> Result<Option<ToolCallBatch>> {
        let start = self.started_at.filter(|_| !self.is_command());
        start.map(|start| calls::between(start, end, self.thinking_ms, self.rng())).transpose()
    }

    pub(super) fn report(&mut self, state: State, at: Timestamp) -> Result<StateReport> {
        let mut report = StateReport::builder(self.machine.id, self.card.clone(), state, at)
            .title(format!("{} the {}", self.verb(), TOPICS[self.number() as usize % TOPICS.len()]).parse()?)
            .labels(&self.labels()?)
            .work_kind(self.kind.parse()?)
            .rule(format!("demo.{}", self.kind).parse()?);
        if state == State::Running {
            self.started_at = Some(at);
        }
        if let Some(start) = self.started_at {
            report = report.started_at(start);
        }
        if let Some(parent) = self.continues {
            report = report.continues(parent);
        }
        if let Some(experiment) = self.experiment.clone() {
            report = report.experiment(experiment);
        }
        report = match self.session {
            None => report.command_run().pool(CHECKS.parse()?),
            Some(session) => {
                let report = if self.started_at.is_some() { report.session(session) } else { report };
                let report = report.harness(self.machine.harness.parse()?).account(self.machine.account.parse()?);
                report.model(self.model.name.parse()?).pool(AGENTS.parse()?)
            }
        };
        if state.is_outcome() || state == State::Stopped {
            report = self.with_usage(self.with_outcome(report.ended_at(at), state)?, at)?;
        }
        Ok(report.build()?)
    }

    fn number(&self) -> u32 {
        self.card.card_number().map_or(0, |number| number.get())
    }

    fn verb(&self) -> &'static str {
        match self.kind.as_str() {
            CHECKS => "Test",
            "review" => "Review",
            "fix" => "Fix",
            _ => "Build",
        }
    }

    fn labels(&self) -> Result<Labels> {
        let repo = if self.number().is_multiple_of(3) { "demo/billing" } else { "demo/shop" };
        let mut labels = Labels::new();
        labels.insert("repo".parse()?, repo.parse()?)?;
        labels.insert("branch".parse()?, format!("card-{}", self.number()).parse()?)?;
        Ok(labels)
    }

    fn with_outcome(&self, report: StateReportBuilder, state: State) -> Result<StateReportBuilder> {
        let number = self.number();
        let (change, pull_request) = (CHANGES[number as usize % CHANGES.len()], number + 300);
        let clean = report.clone().exit_code(ExitCode::SUCCESS);
        let result = |status, reason| clean.clone().has_result(true).result_status(status).result_reason(reason);
        let fields = json!({ "pullRequest": pull_request, "filesChanged": self.rng().u8(2..15), "madeUp": true });

        let (report, output) = match state {
            State::Succeeded if self.is_command() => (clean, "$ cargo test\ntest result: ok. 412 passed".into()),
            State::Failed if self.is_command() => (
                report.exit_code(101.try_into()?),
                "$ cargo test\ntest refunds::rounds_half_even ... \x1b[31mFAILED\x1b[0m\n\
                 test result: \x1b[31mFAILED\x1b[0m. 411 passed; 1 failed"
                    .into(),
            ),
            State::Succeeded => (
                result(ResultStatus::Finished, ResultReason::Done).result_fields(fields.try_into()?),
                match self.kind.as_str() {
                    "review" => format!("Read the diff and ran the tests.\nApproved pull request #{pull_request}."),
                    "fix" => format!("Reproduced the failing test.\nPushed a fix to pull request #{pull_request}."),
                    _ => format!("All 412 tests pass.\n{change}; see pull request #{pull_request}."),
                },
            ),
            State::WaitingOnForge => (
                result(ResultStatus::Waiting, ResultReason::WaitingChecks).result_fields(fields.try_into()?),
                format!("{change}.\nPull request #{pull_request} waits for its checks."),
            ),
            State::Unfinished | State::GaveUp => (
                result(ResultStatus::Unfinished, ResultReason::WorkRemains),
                "The migration is written.\nThree callers still use the old column.".into(),
            ),
            State::Blocked => (
                result(ResultStatus::Blocked, ResultReason::NeedsPerson),
                "The card and the design disagree.\nShould a refund include the shipping cost?".into(),
            ),
            State::NoResult => (clean.has_result(false), "Let me look at the remaining test next.".into()),
            State::Failed => {
                let (cause, said) = if self.rng().bool() {
                    (Cause::provider(), "API error 529: overloaded, after 10 retries")
                } else {
                    (Cause::usage_limit(), "This account has used up its allowance")
                };
                (report.exit_code(1.try_into()?).has_result(false).cause(cause.with_message(said)), said.into())
            }
            State::NotStarted => {
                let reason = "git worktree add failed: the branch is checked out elsewhere";
                (report.failure_reason(reason.parse()?), String::new())
            }
            _ => (report, "Rewriting the whole checkout module instead.".into()),
        };
        Ok(report.output(Output::tail(&format!("{LABEL}\n{output}"))))
    }

    fn with_usage(&self, report: StateReportBuilder, end: Timestamp) -> Result<StateReportBuilder> {
        let Some((usage, peak_context)) = self.spent_until(end)? else { return Ok(report) };
        Ok(report.usage(usage).peak_context_tokens(peak_context.into()))
    }

    /// Its usage, and the largest of its prompts.
    pub(super) fn spent_until(&self, end: Timestamp) -> Result<Option<(Usage, u32)>> {
        let (Some(start), Some(source), false) = (self.started_at, self.counted, self.is_command()) else {
            return Ok(None);
        };
        let (seconds, mut rng) = (end.since(start).as_secs(), self.rng());
        let mut usage = Usage::new(source);
        if rng.bool() {
            usage = usage.with_model(SMALL.name, SMALL.usage(seconds / 5, &mut rng))?;
        }
        usage = usage.with_model(self.model.name, self.model.usage(seconds, &mut rng))?;
        Ok(Some((usage, rng.u32(45_000..185_000))))
    }
}
