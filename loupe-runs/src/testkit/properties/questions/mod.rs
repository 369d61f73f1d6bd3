//! Compares every kind of answer with a plain model of the records, while the view is folded, lost and rebuilt.
//!
//! The *view* is the copy of the runs in columns that the service answers from, and the *fold* copies changed runs into
//! it. The *sweep* removes the detail of old runs.

mod generator;
mod plain;
mod yielding_store;

use std::sync::Arc;

use futures_util::future::join3;
use generator::{Generator, Question};
use plain::{Group, PlainModel};
use yielding_store::YieldingStore;

use super::{
    check::{CheckResult, check_answer, ensure},
    random::RngExt,
    step::{DAY, START},
    tables::{clear_tables, drop_view, read_tables},
};
use crate::{
    Error, Project, Result, Runs,
    insight::SpendQuery,
    query::{PageRequest, RunFilter},
    report::Inventory,
    store::{self, MemoryStore, Store, Table},
    testkit::{Fixture, ManualClock},
    value::{AccountId, ProjectId, Timestamp},
};

const ROUNDS: usize = 14;

/// Changes the store at random for some rounds, and checks random questions on two replicas in each.
pub(super) async fn answers_match_the_plain_model(fixture: &Fixture, seed: u64) -> CheckResult {
    clear_tables(&*fixture.store, Table::ALL).await?;
    let mut scenario = Scenario::new(fixture, seed);
    for _ in 0..ROUNDS {
        scenario.send_reports().await?;
        scenario.maybe_disturb().await?;

        let model = PlainModel::new(read_tables(&*fixture.store, Table::ALL).await?);
        scenario.check_answers_during_upkeep(&model).await?;
        check_answers(&scenario.replica, &scenario.projects, &model, &mut scenario.generator).await?;

        scenario.clock.advance_seconds(scenario.generator.rng.i64(1..50 * DAY));
        if scenario.generator.rng.one_in(4) {
            scenario.check_spend_during_the_sweep(&model).await?;
        }
    }
    Ok(())
}

/// Two services on one store, and two projects.
struct Scenario<'a> {
    store: &'a dyn Store,
    clock: ManualClock,
    runs: Runs,
    replica: Runs,
    /// Questions are about the first project. Only spend may include the second.
    projects: [Project; 2],
    generator: Generator,
}

/// What one service does to the view while questions are asked.
#[derive(Clone, Copy)]
enum ViewWork {
    Nothing,
    Fold,
    Rebuild,
}

impl<'a> Scenario<'a> {
    fn new(fixture: &'a Fixture, seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let clock = ManualClock::new(Timestamp::from_unix_seconds(START));
        let [runs, replica] = [&fixture.store, &fixture.replica].map(|store| {
            let store = YieldingStore::new(Arc::clone(store), generator.rng.fork());
            Runs::new(store).with_tiny_sizes().with_clock(clock.clone())
        });
        Self { store: &*fixture.store, clock, runs, replica, projects: [new_project(), new_project()], generator }
    }

    async fn send_reports(&mut self) -> Result<()> {
        let [main_project, other_project] = &self.projects;
        for _ in 0..self.generator.rng.usize(..40) {
            let project = if self.generator.rng.one_in(6) { other_project } else { main_project };
            match self.generator.send_something(&self.runs, project).await {
                // Progress, calls and requests may be about a run that no report has created.
                Ok(()) | Err(Error::RunNotFound) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Mostly does one of the things that change many records at once.
    async fn maybe_disturb(&mut self) -> CheckResult {
        let [main_project, other_project] = &mut self.projects;
        match self.generator.rng.u8(..12) {
            0 => drop_view(self.store).await?,
            1 => copy_out_and_in(self.store).await?,
            2 => {
                self.runs.delete_project(other_project.id).await?;
                *other_project = new_project();
            }
            3 => {
                let bridge = self.generator.bridge();
                let no_runs = Inventory::new();
                self.runs.bridges().inventory(main_project.owner, bridge, &no_runs, &[main_project.id]).await?;
            }
            4 | 5 => {
                self.runs.time_out_runs().await?;
            }
            6 | 7 => {
                self.runs.purge_expired(|_progress| ()).await?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Neither a fold nor a rebuild changes an answer, so each answer must be right while they run.
    async fn check_answers_during_upkeep(&mut self, model: &PlainModel) -> CheckResult {
        let (own_work, replica_work) = match self.generator.rng.u8(..6) {
            0 => (ViewWork::Fold, ViewWork::Rebuild),
            1..4 => (ViewWork::Fold, ViewWork::Fold),
            _ => (ViewWork::Nothing, ViewWork::Nothing),
        };
        let (answers, own_work, replica_work) = join3(
            check_answers(&self.runs, &self.projects, model, &mut self.generator),
            own_work.run(&self.runs, &self.projects[0]),
            replica_work.run(&self.replica, &self.projects[0]),
        )
        .await;
        answers?;
        own_work?;
        replica_work?;
        Ok(())
    }

    /// The sweep does not change the spend of all runs, so that must be right while the sweep runs.
    async fn check_spend_during_the_sweep(&mut self, model: &PlainModel) -> CheckResult {
        let question = Question { filter: RunFilter::default(), ..self.generator.question() };
        let (spend, sweep, fold) = join3(
            check_spend(&self.runs, &self.projects, model, &question),
            self.replica.purge_expired(|_progress| ()),
            self.runs.fold_now(),
        )
        .await;
        spend?;
        sweep?;
        fold?;
        Ok(())
    }
}

impl ViewWork {
    async fn run(self, runs: &Runs, project: &Project) -> Result<u64> {
        match self {
            Self::Nothing => Ok(0),
            Self::Fold => runs.fold_now().await,
            Self::Rebuild => runs.upkeep().rebuild_facts(project, |_progress| ()).await,
        }
    }
}

/// Checks the summary, the experiments, and the list, the tools and the spend of four random questions.
async fn check_answers(
    runs: &Runs,
    projects: &[Project; 2],
    model: &PlainModel,
    generator: &mut Generator,
) -> CheckResult {
    let project = &projects[0];
    let summary = runs.questions().summary(project).await?;
    check_answer(summary.open, model.count_open(project.id), "the summary's open runs")?;
    check_answer(summary.needs_attention, model.count_needing_attention(project.id), "the summary's attention")?;

    let experiments = runs.questions().experiments(project).await?;
    let variants = experiments.iter().flat_map(|experiment| &experiment.variants);
    let runs_in_variants = variants.map(|variant| variant.runs).sum();
    check_answer(runs_in_variants, model.count_runs_in_experiments(project.id), "experiments")?;

    for _ in 0..4 {
        let question = generator.question();
        check_list(runs, project, model, &question).await?;
        let tools = runs.tool_stats(project, &question.filter).await?;
        check_answer(tools, model.tool_stats(project.id, &question.filter), &question)?;
        check_spend(runs, projects, model, &question).await?;
    }
    Ok(())
}

/// Reads every page of a list, and compares its runs and their order with the model's.
async fn check_list(runs: &Runs, project: &Project, model: &PlainModel, question: &Question) -> CheckResult {
    let mut ids = Vec::new();
    let mut request = PageRequest::new(question.page_size)?;
    loop {
        let page = runs.list(project, &question.filter, request).await?;
        ids.extend(page.items.iter().map(|run| run.id));
        if page.next.is_none() {
            break;
        }
        ensure!(page.items.len() == question.page_size, "a page is short");
        request = request.at(page.next);
    }
    check_answer(ids, model.list(project.id, &question.filter), question)
}

/// Reads every page of a sum, and compares its total and its groups with the model's.
async fn check_spend(runs: &Runs, projects: &[Project; 2], model: &PlainModel, question: &Question) -> CheckResult {
    let projects = &projects[..question.project_count];
    let expected = model.spend(projects, &question.filter, &question.group_by);

    let mut query = SpendQuery::new(question.group_by[0].clone()).in_time_zone(plain::ZONE.clone());
    for grouping in &question.group_by[1..] {
        query = query.then_by(grouping.clone())?;
    }
    query = query.matching(question.filter.clone()).limited_to(question.page_size * 3);

    let mut groups = Vec::new();
    loop {
        let page = runs.questions().spend_across(projects, &query).await?;
        check_answer(page.total, expected.total, question)?;
        check_answer(page.group_count, expected.groups.len(), question)?;
        groups.extend(page.groups.into_iter().map(Group::from));
        if page.next.is_none() {
            break;
        }
        query = query.at(page.next);
    }
    check_answer(groups, expected.groups, question)
}

/// Copies all records to another store, empties this one, and copies them back.
async fn copy_out_and_in(store: &dyn Store) -> CheckResult {
    let copy = MemoryStore::new();
    store::copy(store, &copy, |_progress| ()).await?;
    clear_tables(store, Table::ALL).await?;
    store::copy(&copy, store, |_progress| ()).await?;
    Ok(())
}

fn new_project() -> Project {
    Project::new(ProjectId::random(), AccountId::random(), "Questions")
}
