//! Where spend went, and what of it could have been saved.

use super::{Questions, session_figures::LedgerInput};
use crate::{
    Error, Project, Result,
    insight::{
        Savings, SavingsQuery, Shard,
        sessions::{RatesBySize, SavingsBuilder, Scope},
    },
    service::{Runs, view::View},
    store::StoreError,
    value::{MicroUsd, TimeZone},
    view::Selection,
};

impl Questions<'_> {
    /// Splits what the runs have spent by the kind of token and by lane, and finds what could have been saved. It
    /// covers the runs that the project's caller may read, swept ones too, and needs a table with
    /// [rates](crate::PriceTable::rates).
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
        let swap_rates = match &query.as_model {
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
        let input = LedgerInput { project, view: &view, selection: &selection, scope, names_sessions: false };

        let mut savings = runs.sum_savings(&input, swap_rates.as_ref()).await?;
        runs.describe_sessions_of_findings(&mut savings, &view, &selection, &query.zone).await?;
        Ok(savings)
    }
}

impl Runs {
    /// Adds up the sessions. Where they do not fit in memory at once, they are split into ever smaller *shards*.
    ///
    /// With `swap_rates`, it also finds what the runs would have cost had the replaced model's tokens had those rates.
    async fn sum_savings(
        &self,
        input: &LedgerInput<'_>,
        swap_rates: Option<&RatesBySize>,
    ) -> Result<Savings, StoreError> {
        let mut builder = SavingsBuilder::default();
        let mut replaced_cost = MicroUsd::ZERO;
        let mut dollars_at_swap_rates = 0.0;
        let mut pending_shards = vec![Shard::default()];
        while let Some(shard) = pending_shards.pop() {
            let Some(ledger) = self.count_sessions(input, &shard).await? else {
                pending_shards.extend(shard.quarters());
                continue;
            };
            for (name, figures) in ledger.sessions() {
                builder.add(name, figures);
            }
            if let Some(rates) = swap_rates {
                replaced_cost += ledger.repricing.cost;
                dollars_at_swap_rates += ledger.repricing.dollars_at(rates);
            }
        }

        let mut savings = builder.finish();
        if swap_rates.is_some() {
            let cost_at_swap_rates = MicroUsd::new((dollars_at_swap_rates * 1e6).round() as u64);
            savings.repriced = Some(savings.cost.saturating_sub(replaced_cost) + cost_at_swap_rates);
            savings.replaced = Some(replaced_cost);
        }
        Ok(savings)
    }

    /// Gives each session that a finding lists its title and its labels.
    async fn describe_sessions_of_findings(
        &self,
        savings: &mut Savings,
        view: &View<'_>,
        selection: &Selection,
        zone: &TimeZone,
    ) -> Result<(), StoreError> {
        let names = savings.findings.iter().flat_map(|finding| &finding.sessions).map(|session| session.id.as_bytes());
        let selection = selection.clone().in_sessions(names);
        let profiles = self.session_profiles(view, &selection).await?;
        for session in savings.findings.iter_mut().flat_map(|finding| &mut finding.sessions) {
            if let Some(profile) = profiles.get(&session.id) {
                session.title = profile.title(zone);
                session.labels = profile.labels().clone();
            }
        }
        Ok(())
    }
}
