//! Where spend went, and what of it could have been saved.

use super::Questions;
use crate::service::{Runs, view::View};
use crate::{
    Error, Project, Result,
    engine::tally::Cut,
    insight::{
        Savings, SavingsQuery, Shard,
        sessions::{
            figures::Total,
            ledger::{Scope, SessionLedger},
            repricing::RatesBySize,
        },
    },
    record::{ChunkTally, Run},
    store::StoreError,
    value::MicroUsd,
    view::{Draft, Flag, Matches, Parts, Segment, Selection},
};

/// Up to so many sessions are looked for by their names, which spares reading the segments that have none of them.
const FEW_SESSIONS: usize = 500;
/// Interleaved runs are read request by request, up to about so many requests for one question.
const MOST_INTERLEAVED_REQUESTS: usize = 100_000;
const MOST_INTERLEAVED_RUNS: usize = 2000;

/// The runs that a [`SessionLedger`] is to count.
pub(super) struct Counting<'a> {
    pub(super) project: &'a Project,
    pub(super) view: &'a View<'a>,
    pub(super) selection: &'a Selection,
    pub(super) scope: Scope<'a>,
    /// Whether the selection names its sessions. The sums of so few need no shards.
    pub(super) is_of_few: bool,
}

/// Runs whose conversations are cut at each request. They stand in for the view's rows of the same sequences.
#[derive(Default)]
struct Refined {
    sequences: Vec<i64>,
    segment: Option<Segment>,
}

impl Questions<'_> {
    /// Splits what the runs have spent by the kind of token and by lane, and finds what could have been saved. It covers
    /// the runs that the project's caller may read, swept ones too, and needs a table with [rates](crate::PriceTable::rates).
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, record::*, report::StateReport, store::MemoryStore, value::*};
    /// use loupe_runs::insight::SavingsQuery;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
    /// # let usage = Usage::new(UsageSource::Reported).with_model("opus", ModelUsage::new(TokenCounts::new(1, 1), Some(MicroUsd::from_dollars(12.0)?)))?;
    /// # let stopped = StateReport::builder(BridgeId::named("build-1"), card, State::Stopped, runs.now()).usage(usage);
    /// runs.report_state(&project, RunKey::random(), &stopped.cause(Cause::timeout()).build()?).await?;
    ///
    /// let savings = runs.questions().savings(&project, &SavingsQuery::default()).await?;
    /// assert_eq!((savings.findings[0].kind, savings.findings[0].cost), (FindingKind::FailedRuns, savings.cost));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::UnpricedModel`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn savings(self, project: &Project, query: &SavingsQuery) -> Result<Savings> {
        let runs = self.runs;
        runs.ensure_not_deleted(project).await?;
        let other_rates = match &query.as_model {
            Some(swap) => Some(RatesBySize::of(&swap.to, &*runs.prices(), runs.now()).ok_or(Error::UnpricedModel)?),
            None => None,
        };

        let selection = Selection::of_spend(std::slice::from_ref(&query.filter)).readable_in(project);
        let (view, selection) = runs.view_for_sessions(project, selection).await?;
        let scope = Scope {
            period: selection.period(),
            only_model: query.filter.used_model.as_deref(),
            replaced_model: query.as_model.as_ref().map(|swap| swap.from.as_str()),
        };
        let counting = Counting { project, view: &view, selection: &selection, scope, is_of_few: false };

        let mut total = Total::default();
        let mut replaced = MicroUsd::ZERO;
        let mut dollars_instead = 0.0;
        let mut shards = vec![Shard::default()];
        while let Some(shard) = shards.pop() {
            let Some(ledger) = runs.count_sessions(&counting, &shard).await? else {
                shards.extend(shard.quarters());
                continue;
            };
            for (name, figures) in ledger.sessions() {
                total.add(name, figures);
            }
            if let Some(rates) = &other_rates {
                replaced += ledger.repricing.cost;
                dollars_instead += ledger.repricing.dollars_at(rates);
            }
        }

        let mut savings = total.finish();
        if other_rates.is_some() {
            let instead = MicroUsd::new((dollars_instead * 1e6).round() as u64);
            savings.repriced = Some(savings.cost.saturating_sub(replaced) + instead);
            savings.replaced = Some(replaced);
        }
        let names = savings.findings.iter().flat_map(|finding| &finding.sessions).map(|session| session.id.as_bytes());
        let abouts = runs.abouts(&view, &selection.clone().in_sessions(names)).await?;
        for session in savings.findings.iter_mut().flat_map(|finding| &mut finding.sessions) {
            if let Some(about) = abouts.get(&session.id) {
                session.title = about.title(&query.zone);
                session.labels = about.labels.clone();
            }
        }
        Ok(savings)
    }
}

impl Runs {
    /// The figures of the sessions of one shard; `None` where those take too much memory.
    pub(super) async fn count_sessions<'a>(
        &self,
        counting: &Counting<'a>,
        shard: &'a Shard,
    ) -> Result<Option<SessionLedger<'a>>, StoreError> {
        let Some(mut ledger) = self.fill_ledger(counting, shard, &Refined::default()).await? else { return Ok(None) };
        let interleaved = ledger.link_stretches();
        if interleaved.is_empty() {
            return Ok(Some(ledger));
        }
        drop(ledger);
        let refined = self.refine(counting, &interleaved).await?;
        let Some(mut ledger) = self.fill_ledger(counting, shard, &refined).await? else { return Ok(None) };
        ledger.link_stretches();
        Ok(Some(ledger))
    }

    async fn fill_ledger<'a>(
        &self,
        counting: &Counting<'a>,
        shard: &'a Shard,
        refined: &Refined,
    ) -> Result<Option<SessionLedger<'a>>, StoreError> {
        let Counting { project, view, selection, is_of_few, .. } = *counting;
        let mut ledger = SessionLedger::new(counting.scope.clone(), shard);
        let mut turn = None;
        let mut walk = view.walk_for(selection, SessionLedger::parts(), is_of_few);
        while let Some(matches) = walk.next().await? {
            ledger.count(&refined.left_out_of(matches));
            if ledger.size() > self.sizes.largest_sum && !is_of_few && ledger.can_be_split() {
                return Ok(None);
            }
            if ledger.size() > self.sizes.large_sum && turn.is_none() {
                turn = Some(self.large_sum.lock().await);
            }
        }
        if let Some(matches) = refined.kept_by(selection) {
            ledger.count(&matches);
        }
        if !ledger.has_requests() {
            return Ok(Some(ledger));
        }

        ledger.end_counting();
        let mut others = Selection::default().with(Flag::CountsAsSpend).readable_in(project);
        let has_few = ledger.names().nth(FEW_SESSIONS).is_none();
        if has_few {
            others = others.in_sessions(ledger.names());
        }
        let mut walk = view.walk_for(&others, SessionLedger::parts_of_others(), has_few);
        while let Some(matches) = walk.next().await? {
            ledger.add_others(&refined.left_out_of(matches));
        }
        if let Some(matches) = refined.kept_by(&others) {
            ledger.add_others(&matches);
        }
        Ok(Some(ledger))
    }

    async fn refine(&self, counting: &Counting<'_>, sequences: &[i64]) -> Result<Refined, StoreError> {
        let latest = &sequences[sequences.len().saturating_sub(MOST_INTERLEAVED_RUNS)..];
        let mut found = self.runs_with_sequences(counting.project.id, latest.iter().copied()).await?;
        self.show_progress(found.iter_mut().map(|run| &mut run.record)).await?;
        found.drain(..first_within(&found, |run| &run.record, MOST_INTERLEAVED_REQUESTS));

        let chunks = self.request_chunks(found.iter().map(|run| &run.record)).await?;
        let prices = self.prices();
        let mut draft = Draft::new(Parts::ALL);
        let mut refined = Refined::default();
        for mut run in found {
            let own = chunks.get(&run.record.id).map_or(&[][..], Vec::as_slice);
            // Otherwise the sweep has just taken it.
            if own.len() == run.record.requests.len() {
                run.record.requests = own.iter().map(|it| ChunkTally::of(it, &*prices, Cut::AtEachRequest)).collect();
                draft.add_run(run.sequence, &run.record);
                refined.sequences.push(run.sequence);
            }
        }
        refined.segment = Some(draft.finish());
        Ok(refined)
    }
}

/// The place from which on `runs` have no more than `most` requests together.
pub(super) fn first_within<T>(runs: &[T], run_of: impl Fn(&T) -> &Run, most: usize) -> usize {
    let mut requests = 0;
    for (place, run) in runs.iter().enumerate().rev() {
        requests += run_of(run).request_count() as usize;
        if requests > most {
            return place + 1;
        }
    }
    0
}

impl Refined {
    fn left_out_of(&self, mut matches: Matches) -> Matches {
        let replaced = matches.segment.rows_of(&self.sequences);
        if !replaced.is_empty() {
            matches.rows.retain(|row| replaced.binary_search(row).is_err());
        }
        matches
    }

    fn kept_by(&self, selection: &Selection) -> Option<Matches> {
        let segment = self.segment.clone()?;
        let mut rows = (0..segment.rows()).collect();
        selection.narrow(&segment, &mut rows);
        selection.search(&segment, &mut rows);
        Some(Matches { segment, rows })
    }
}
