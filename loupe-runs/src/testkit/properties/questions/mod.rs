//! Every kind of question against a plain fold over the records, while the view is folded, lost and rebuilt.

mod dice;
mod plain;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use dice::Dice;
use fastrand::Rng;
use futures_util::future::join3;
use plain::Plain;

use super::{
    step::{DAY, START},
    trial::{Verdict, as_if_just_migrated, empty, ensure, records_in, same},
};
use crate::{
    Error, Project, Runs,
    insight::SpendQuery,
    query::{PageRequest, RunFilter},
    report::Inventory,
    store::{self, ChangeSet, Commit, Key, MemoryStore, Scan, Snapshot, Store, StoreError, Stored, Table},
    testkit::{Fixture, ManualClock},
    value::{AccountId, ProjectId, Timestamp},
};

const ROUNDS: usize = 14;

pub(super) async fn ask_amid_changes(fixture: &Fixture, seed: u64) -> Verdict {
    empty(&*fixture.store, Table::ALL).await?;
    let (mut dice, clock) = (Dice::new(seed), ManualClock::new(Timestamp::from_unix_seconds(START)));
    let [runs, replica] = [&fixture.store, &fixture.replica].map(|store| {
        let store = Hesitant(Arc::clone(store), Mutex::new(dice.rng.fork()));
        Runs::new(store).with_tiny_sizes().with_clock(clock.clone())
    });
    let new_project = || Project::new(ProjectId::random(), AccountId::random(), "Questions");
    let mut projects = [new_project(), new_project()];

    for _ in 0..ROUNDS {
        for _ in 0..dice.rng.usize(..40) {
            let project = &projects[usize::from(dice.rng.u8(..6) == 0)];
            match dice.write(&runs, project).await {
                Ok(()) | Err(Error::RunNotFound) => {}
                Err(error) => return Err(error.into()),
            }
        }
        match dice.rng.u8(..12) {
            0 => as_if_just_migrated(&*fixture.store).await?,
            1 => copy_out_and_in(&*fixture.store).await?,
            2 => runs.delete_project(std::mem::replace(&mut projects[1], new_project()).id).await?,
            3 => drop(
                runs.bridges()
                    .inventory(projects[0].owner, dice.bridge(), &Inventory::new(), &[projects[0].id])
                    .await?,
            ),
            4 | 5 => drop(runs.time_out_runs().await?),
            6 | 7 => drop(runs.purge_expired(|_| ()).await?),
            _ => {}
        }
        // Neither a fold nor a rebuild changes an answer, so each must be right beside them.
        let (plain, upkeep) = (Plain::of(records_in(&*fixture.store, Table::ALL).await?), dice.rng.u8(..6));
        let fold = async |runs: &Runs| if upkeep < 4 { runs.fold_now().await } else { Ok(0) };
        let other = async {
            if upkeep == 0 { replica.upkeep().rebuild_facts(&projects[0], |_| ()).await } else { fold(&replica).await }
        };
        let (asked, folded, other) = join3(ask(&runs, &projects, &plain, &mut dice), fold(&runs), other).await;
        asked.and(folded.and(other).map_err(Into::into))?;
        ask(&replica, &projects, &plain, &mut dice).await?;

        // Nor does the sweep change spend.
        clock.advance_seconds(dice.rng.i64(1..50 * DAY));
        if dice.rng.u8(..4) == 0 {
            let mut question = dice.question();
            question.filter = RunFilter::default();
            let spend = ask_spend(&runs, &projects, &plain, &question);
            let (asked, swept, folded) = join3(spend, replica.purge_expired(|_| ()), runs.fold_now()).await;
            asked.and(swept.and(folded).map_err(Into::into))?;
        }
    }
    Ok(())
}

async fn copy_out_and_in(store: &dyn Store) -> Verdict {
    let aside = MemoryStore::new();
    store::copy(store, &aside, |_| ()).await?;
    empty(store, Table::ALL).await?;
    Ok(store::copy(&aside, store, |_| ()).await.map(drop)?)
}

async fn ask(runs: &Runs, projects: &[Project; 2], plain: &Plain, dice: &mut Dice) -> Verdict {
    let project = &projects[0];
    let summary = runs.questions().summary(project).await?;
    same((summary.open, summary.needs_attention), plain.summary(project.id), "the summary")?;
    let experiments = runs.questions().experiments(project).await?;
    let runs_of_variants = experiments.iter().flat_map(|it| &it.variants).map(|variant| variant.runs).sum();
    same(runs_of_variants, plain.runs_of_steady_cards(project.id), "experiments")?;

    for _ in 0..4 {
        let question = dice.question();
        let (mut listed, mut next) = (Vec::new(), PageRequest::new(question.limit).ok());
        while let Some(request) = next {
            let page = runs.list(project, &question.filter, request).await?;
            ensure(page.next.is_none() || page.items.len() == question.limit, || "a page is short".into())?;
            listed.extend(page.items.iter().map(|row| row.id));
            next = page.next.map(|cursor| request.at(Some(cursor)));
        }
        same(listed, plain.list(project.id, &question.filter), &question)?;
        same(runs.tool_stats(project, &question.filter).await?, plain.tools(project.id, &question.filter), &question)?;
        ask_spend(runs, projects, plain, &question).await?;
    }
    Ok(())
}

async fn ask_spend(runs: &Runs, projects: &[Project; 2], plain: &Plain, question: &dice::Question) -> Verdict {
    let projects = &projects[..question.projects];
    let first = SpendQuery::new(question.group_by[0].clone()).in_time_zone(plain::ZONE.clone());
    let query = question.group_by[1..].iter().cloned().try_fold(first, SpendQuery::then_by)?;
    let query = query.matching(question.filter.clone()).limited_to(question.limit * 3);
    let (total, expected) = plain.spend(projects, question);
    let (mut groups, mut next) = (Vec::new(), Some(None));
    while let Some(cursor) = next {
        let page = runs.questions().spend_across(projects, &query.clone().at(cursor)).await?;
        same((page.total, page.group_count), (total, expected.len()), question)?;
        for group in page.groups {
            groups.push((group.keys, group.subject_type.map(|kind| (kind, group.card_number)), group.sums));
        }
        next = page.next.map(Some);
    }
    same(groups, expected, question)
}

/// Lets other calls go first a random number of times, so that even a store in memory has races.
struct Hesitant(Arc<dyn Store>, Mutex<Rng>);

impl Hesitant {
    async fn store(&self) -> &dyn Store {
        let turns = self.1.lock().map_or(0, |mut rng| rng.u8(..4).pow(2));
        for _ in 0..turns {
            tokio::task::yield_now().await;
        }
        &*self.0
    }
}

#[async_trait]
impl Store for Hesitant {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
        self.store().await.get(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        self.store().await.scan(scan).await
    }

    async fn commit(&self, changes: ChangeSet) -> Result<Commit, StoreError> {
        self.store().await.commit(changes).await
    }

    async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.0.snapshot().await
    }

    async fn erase_deleted(&self) -> Result<(), StoreError> {
        Ok(())
    }
}
