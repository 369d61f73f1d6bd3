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
    machines::Machine,
    models::{MEDIUM, Model, SMALL},
    random, tool_calls,
};

/// The kind of work, and the pool, of command runs.
pub(super) const CHECKS: &str = "checks";
/// The pool of all other runs.
pub(super) const AGENTS: &str = "agents";

/// The first line of a run's output.
pub(super) const DISCLAIMER: &str = "[made-up demo data]";

/// What a card is about.
pub(super) struct Topic {
    pub(super) name: &'static str,
    /// How an agent sums up its work on the card.
    change: &'static str,
}

pub(super) const TOPICS: [Topic; 8] = [
    Topic { name: "paging of orders", change: "Added paging to the orders list" },
    Topic { name: "invoice totals", change: "Moved the invoice totals into one query" },
    Topic { name: "errors of the CSV import", change: "Made the CSV import report each bad row" },
    Topic { name: "mailer's retries", change: "Replaced the retry loop in the mailer" },
    Topic { name: "dark theme", change: "Added a dark theme to the settings page" },
    Topic { name: "cache of shipping rates", change: "Cached the shipping rates for an hour" },
    Topic { name: "rounding of refunds", change: "Mended the rounding of refunds" },
    Topic { name: "search index", change: "Split the search index by shop" },
];

/// What an agent has used so far.
pub(super) struct Spend {
    pub(super) usage: Usage,
    /// The tokens of its largest prompt.
    peak_context: u32,
}

/// A run as its bridge knows it.
#[derive(Clone)]
pub(super) struct DemoRun {
    pub(super) machine: &'static Machine,
    pub(super) key: RunKey,
    pub(super) card: Subject,
    /// The kind of work, such as `implement`.
    pub(super) kind: String,
    pub(super) model: &'static Model,
    pub(super) experiment: Option<Assignment>,
    /// `None` leaves the usage unknown.
    pub(super) usage_source: Option<UsageSource>,
    /// The longest that the agent thinks between two tool calls.
    pub(super) thinking_ms: u64,
    pub(super) started_at: Option<Timestamp>,
    /// The agent's session. A command run has none.
    session: Option<SessionId>,
    continues: Option<RunKey>,
}

impl DemoRun {
    pub(super) fn new(machine: &'static Machine, card: &Subject, kind: &str, rng: &mut Rng) -> Self {
        Self {
            machine,
            key: random::id(rng),
            card: card.clone(),
            kind: kind.to_owned(),
            model: &MEDIUM,
            experiment: None,
            usage_source: Some(UsageSource::Reported),
            thinking_ms: 45_000,
            started_at: None,
            session: if kind == CHECKS { None } else { Some(random::id(rng)) },
            continues: None,
        }
    }

    /// Takes up a run from the store. Returns `None` for an interactive one.
    pub(super) fn from_stored(run: &Run, machine: &'static Machine) -> Option<Self> {
        let new = Self::new(machine, &run.subject, run.work.kind.as_deref()?, &mut Rng::new());
        Some(Self {
            key: run.detail.key?,
            model: Model::named(run.harness.model.as_deref()),
            experiment: run.experiment.clone(),
            started_at: run.started_at,
            session: if run.kind == RunKind::Worker { run.session.or(new.session) } else { None },
            ..new
        })
    }

    /// The run that resumes this one, or runs its command again.
    pub(super) fn continuation(&self, rng: &mut Rng) -> Self {
        Self { key: random::id(rng), continues: Some(self.key), started_at: None, ..self.clone() }
    }

    pub(super) fn is_command(&self) -> bool {
        self.session.is_none()
    }

    /// The state in which the run waits to start.
    pub(super) fn first_state(&self) -> State {
        if self.continues.is_some() && !self.is_command() { State::Resumed } else { State::Queued }
    }

    /// A generator that is seeded by the run's key, so that a restarted server tells the same story of the run.
    pub(super) fn rng(&self) -> Rng {
        Rng::with_seed(self.key.to_uuid().as_u64_pair().1)
    }

    /// The tool calls up to `end`. A command, or a run that has not started, has none.
    pub(super) fn calls_until(&self, end: Timestamp) -> Result<Option<ToolCallBatch>> {
        let Some(start) = self.agent_started_at() else { return Ok(None) };
        Ok(Some(tool_calls::between(start, end, self.thinking_ms, self.rng())?))
    }

    /// What the agent has used up to `end`, if that is known.
    pub(super) fn spend_until(&self, end: Timestamp) -> Result<Option<Spend>> {
        let Some(start) = self.agent_started_at() else { return Ok(None) };
        let Some(source) = self.usage_source else { return Ok(None) };
        let seconds = end.since(start).as_secs();

        let mut rng = self.rng();
        let mut usage = Usage::new(source);
        if rng.bool() {
            usage = usage.with_model(SMALL.name, SMALL.usage(seconds / 5, &mut rng))?;
        }
        usage = usage.with_model(self.model.name, self.model.usage(seconds, &mut rng))?;
        Ok(Some(Spend { usage, peak_context: rng.u32(45_000..185_000) }))
    }

    /// The report that the run has reached `state`. A report of `Running` also sets the run's start.
    pub(super) fn report(&mut self, state: State, at: Timestamp) -> Result<StateReport> {
        let mut report = StateReport::builder(self.machine.id, self.card.clone(), state, at)
            .title(format!("{} the {}", self.verb(), self.topic().name).parse()?)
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
        report = self.with_agent(report)?;

        if state.is_outcome() || state == State::Stopped {
            let output = Output::tail(&format!("{DISCLAIMER}\n{}", self.output(state)));
            report = self.with_outcome(report, state)?.ended_at(at).output(output);
            if let Some(Spend { usage, peak_context }) = self.spend_until(at)? {
                report = report.usage(usage).peak_context_tokens(peak_context.into());
            }
        }
        Ok(report.build()?)
    }

    pub(super) fn card_number(&self) -> u32 {
        self.card.card_number().map_or(0, |number| number.get())
    }

    fn agent_started_at(&self) -> Option<Timestamp> {
        if self.is_command() { None } else { self.started_at }
    }

    fn topic(&self) -> &'static Topic {
        &TOPICS[self.card_number() as usize % TOPICS.len()]
    }

    fn pull_request(&self) -> u32 {
        self.card_number() + 300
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
        let repo = if self.card_number().is_multiple_of(3) { "demo/billing" } else { "demo/shop" };
        let mut labels = Labels::new();
        labels.insert("repo".parse()?, repo.parse()?)?;
        labels.insert("branch".parse()?, format!("card-{}", self.card_number()).parse()?)?;
        Ok(labels)
    }

    /// Says what does the work: a command, or an agent with its harness and model.
    fn with_agent(&self, mut report: StateReportBuilder) -> Result<StateReportBuilder> {
        let Some(session) = self.session else { return Ok(report.command_run().pool(CHECKS.parse()?)) };
        if self.started_at.is_some() {
            report = report.session(session);
        }
        Ok(report
            .harness(self.machine.harness.parse()?)
            .account(self.machine.account.parse()?)
            .model(self.model.name.parse()?)
            .pool(AGENTS.parse()?))
    }

    /// Adds the exit code, the result and the cause that go with ending as `state`.
    fn with_outcome(&self, report: StateReportBuilder, state: State) -> Result<StateReportBuilder> {
        let fields = json!({
            "pullRequest": self.pull_request(), "filesChanged": self.rng().u8(2..15), "madeUp": true,
        });
        Ok(match state {
            State::Succeeded if self.is_command() => report.exit_code(ExitCode::SUCCESS),
            State::Failed if self.is_command() => report.exit_code(101.try_into()?),
            State::Succeeded => {
                with_result(report, ResultStatus::Finished, ResultReason::Done).result_fields(fields.try_into()?)
            }
            State::WaitingOnForge => with_result(report, ResultStatus::Waiting, ResultReason::WaitingChecks)
                .result_fields(fields.try_into()?),
            State::Unfinished | State::GaveUp => {
                with_result(report, ResultStatus::Unfinished, ResultReason::WorkRemains)
            }
            State::Blocked => with_result(report, ResultStatus::Blocked, ResultReason::NeedsPerson),
            State::NoResult => report.exit_code(ExitCode::SUCCESS).has_result(false),
            State::Failed => {
                let (cause, message) = self.failure();
                report.exit_code(1.try_into()?).has_result(false).cause(cause.with_message(message))
            }
            State::NotStarted => {
                report.failure_reason("git worktree add failed: the branch is checked out elsewhere".parse()?)
            }
            _ => report,
        })
    }

    /// The last lines that the run prints before it ends as `state`.
    fn output(&self, state: State) -> String {
        let change = self.topic().change;
        let pull_request = self.pull_request();
        match state {
            State::Succeeded if self.is_command() => "$ cargo test\ntest result: ok. 412 passed".into(),
            State::Failed if self.is_command() => {
                "$ cargo test\ntest refunds::rounds_half_even ... \x1b[31mFAILED\x1b[0m\n\
                 test result: \x1b[31mFAILED\x1b[0m. 411 passed; 1 failed"
                    .into()
            }
            State::Succeeded => match self.kind.as_str() {
                "review" => format!("Read the diff and ran the tests.\nApproved pull request #{pull_request}."),
                "fix" => format!("Reproduced the failing test.\nPushed a fix to pull request #{pull_request}."),
                _ => format!("All 412 tests pass.\n{change}; see pull request #{pull_request}."),
            },
            State::WaitingOnForge => format!("{change}.\nPull request #{pull_request} waits for its checks."),
            State::Unfinished | State::GaveUp => {
                "The migration is written.\nThree callers still use the old column.".into()
            }
            State::Blocked => "The card and the design disagree.\nShould a refund include the shipping cost?".into(),
            State::NoResult => "Let me look at the remaining test next.".into(),
            State::Failed => {
                let (_, message) = self.failure();
                message.into()
            }
            State::NotStarted => String::new(),
            _ => "Rewriting the whole checkout module instead.".into(),
        }
    }

    /// Why the agent fails, if it does, and the message that it prints.
    fn failure(&self) -> (Cause, &'static str) {
        if self.rng().bool() {
            (Cause::provider(), "API error 529: overloaded, after 10 retries")
        } else {
            (Cause::usage_limit(), "This account has used up its allowance")
        }
    }
}

/// Says that the agent has exited cleanly, with this result.
fn with_result(report: StateReportBuilder, status: ResultStatus, reason: ResultReason) -> StateReportBuilder {
    report.exit_code(ExitCode::SUCCESS).has_result(true).result_status(status).result_reason(reason)
}
