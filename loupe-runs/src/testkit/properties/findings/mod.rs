//! Compares savings and sessions with a plain computation from the raw requests.
//!
//! No answer may change with the *fold*, which copies runs into the view, or with the *sweep*, which removes the detail
//! and the requests of runs that are over 180 days old.

mod history;
mod plain;
mod prices;
mod sending;

use std::{cmp::Reverse, sync::Arc};

use fastrand::Rng;
use history::{GeneratedRun, HISTORY_START, RunOrder};
use plain::{Expected, Figures, Question};
use prices::ExactPrices;
use serde_json::{Value, json};

use super::{
    check::{CheckResult, check_answer, ensure},
    random::RngExt,
    step::{DAY, START},
    tables::clear_tables,
};
use crate::{
    Project, Runs,
    insight::{GroupBy, SavingsQuery, SessionQuery, SpendQuery},
    query::RunFilter,
    store::Table,
    testkit::{Fixture, ManualClock},
    value::{AccountId, ProjectId, TimeZone, Timestamp},
};

/// A quarter of an hour, in seconds.
const QUARTER_HOUR: i64 = 900;

/// Sends a random history, and checks the answers about it before a fold, after it, and after the sweep.
pub(super) async fn findings_match_the_plain_model(fixture: &Fixture, seed: u64) -> CheckResult {
    clear_tables(&*fixture.store, Table::ALL).await?;
    let mut rng = Rng::with_seed(seed);
    let clock = ManualClock::new(Timestamp::from_unix_seconds(START));
    let runs =
        Runs::new(Arc::clone(&fixture.store)).with_tiny_sizes().with_clock(clock.clone()).with_prices(ExactPrices);
    let project = Project::new(ProjectId::random(), AccountId::random(), "Findings");
    let order = if seed % 2 == 1 { RunOrder::Interleaved } else { RunOrder::Sequential };
    let history = history::generate(&mut rng, order);
    sending::send_history(&runs, &project, &history, &mut rng).await?;

    let comparison = Comparison { runs: &runs, project: &project, history: &history };
    comparison.check_all(&mut rng).await?;
    runs.fold_now().await?;
    comparison.check_all(&mut rng).await?;

    // A swept run does not keep which of its requests came right before one of another run in its midst.
    if order == RunOrder::Sequential {
        clock.advance_seconds(181 * DAY);
        let swept_count = runs.purge_expired(|_progress| ()).await?;
        ensure!(swept_count == history.len() as u64, "the sweep has left runs");
        comparison.check_all(&mut rng).await?;
    }
    Ok(())
}

/// A service, and the history that one of its projects was sent.
struct Comparison<'a> {
    runs: &'a Runs,
    project: &'a Project,
    history: &'a [GeneratedRun],
}

impl Comparison<'_> {
    /// Checks the detail of each session, the question about everything, and four random questions.
    async fn check_all(&self, rng: &mut Rng) -> CheckResult {
        // The whole history lies before `START`, at which the clock began.
        let everything = Question { period: 0..START, repo: None, model: None };
        for (name, expected) in plain::answer(self.history, &everything).sessions {
            let detail = self.runs.questions().session(self.project, &name, &TimeZone::default()).await?;
            check_answer(figures_in(&json!(detail)), expected, &name)?;
        }

        self.check_question(&everything).await?;
        for _ in 0..4 {
            self.check_question(&random_question(rng)).await?;
        }
        Ok(())
    }

    async fn check_question(&self, question: &Question) -> CheckResult {
        let expected = plain::answer(self.history, question);
        self.check_savings(question, &expected).await?;
        self.check_session_list(question, &expected).await
    }

    async fn check_savings(&self, question: &Question, expected: &Expected) -> CheckResult {
        let mut query = SavingsQuery::new(filter_of(question)?);

        // This also asks what the whole would cost if the tokens of `small` had the prices of `large`.
        query.as_model = Some("small:large".parse()?);
        let savings = self.runs.questions().savings(self.project, &query).await?;
        check_answer(savings.repriced.map(|cost| cost.get()), Some(expected.cost_with_large_for_small), question)?;
        check_answer(&figures_in(&json!(savings)), &expected.total, question)?;

        let same_runs = SpendQuery::new(GroupBy::Model).matching(filter_of(question)?);
        check_answer(savings.cost, self.runs.spend(self.project, &same_runs).await?.total.cost, question)?;

        for finding in &savings.findings {
            let sessions = finding.sessions.iter().map(|session| (session.id.clone(), session.cost.get())).collect();
            let mut top_ten = sessions_ranked_by(finding.kind.as_str(), expected);
            top_ten.truncate(10);
            check_answer(sessions, top_ten, question)?;
        }
        Ok(())
    }

    async fn check_session_list(&self, question: &Question, expected: &Expected) -> CheckResult {
        let mut query = SessionQuery::new(filter_of(question)?);
        query.limit = Some(5);

        let mut sessions = Vec::new();
        loop {
            let page = self.runs.questions().sessions(self.project, &query).await?;
            for session in page.sessions {
                if session.cost.get() > 0 {
                    sessions.push((session.id, session.cost.get()));
                }
            }
            query.cursor = page.next;
            if query.cursor.is_none() {
                break;
            }
        }
        check_answer(sessions, sessions_ranked_by("cost", expected), question)
    }
}

/// A question about less than a day. It spans whole quarter hours, since spend is dated no more exactly than that.
fn random_question(rng: &mut Rng) -> Question {
    let start = (HISTORY_START + rng.i64(0..DAY)) / QUARTER_HOUR * QUARTER_HOUR;
    Question {
        period: start..start + rng.i64(1..96) * QUARTER_HOUR,
        repo: rng.pick(&[None, None, Some("shop")]),
        model: rng.pick(&[None, None, Some("large"), Some("small")]),
    }
}

fn filter_of(question: &Question) -> CheckResult<RunFilter> {
    let mut filter = RunFilter::new()
        .dated_from(Timestamp::from_unix_seconds(question.period.start))
        .dated_before(Timestamp::from_unix_seconds(question.period.end));
    filter.used_model = question.model.map(String::from);
    if let Some(repo) = question.repo {
        filter = filter.label("repo".parse()?, repo.parse()?);
    }
    Ok(filter)
}

/// The name and the amount of each session that has any of `figure`, the highest amount first.
fn sessions_ranked_by(figure: &str, expected: &Expected) -> Vec<(String, u64)> {
    let mut sessions: Vec<_> =
        expected.sessions.iter().map(|(name, figures)| (name.clone(), figures.get(figure))).collect();
    sessions.retain(|&(_, amount)| amount > 0);
    sessions.sort_by_key(|&(_, amount)| Reverse(amount));
    sessions
}

/// The figures of an answer, under the names that the plain computation gives them.
fn figures_in(answer: &Value) -> Figures {
    let mut figures = Figures::default();
    let mut add = |name: &str, amount: &Value| figures.add(name, amount.as_u64().unwrap_or(0));

    add("cost", &answer["costMicroUsd"]);
    add("requests", &answer["requests"]);
    for breakdown in ["parts", "lanes"] {
        for (name, amount) in answer[breakdown].as_object().into_iter().flatten() {
            add(&format!("{breakdown}.{name}"), amount);
        }
    }
    for finding in answer["findings"].as_array().into_iter().flatten() {
        add(finding["kind"].as_str().unwrap_or_default(), &finding["costMicroUsd"]);
    }
    figures
}
