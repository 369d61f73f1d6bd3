//! Reading the facts of live and swept runs as one list.

use std::{collections::HashSet, future::ready, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::Runs;
use crate::{
    record::{Facts, Record, Run},
    store::{self, Index, Rows, Scan, Store, StoreError, Stored},
    value::{Label, ProjectId, SubjectId, Timestamp},
};

/// Which facts of a project to read.
pub(crate) enum FactsOf<'a> {
    Project,
    Subject(SubjectId),
    Experiment(&'a Label),
    /// Those of all experiments.
    Experiments,
    /// Those that count as spend, from the first time on. Some from the second time on may be among them.
    Spend(Timestamp, Timestamp),
}

impl Runs {
    /// The facts of live and swept runs, in no stated order, each once even while the sweep is at work.
    pub(crate) fn facts(&self, project: ProjectId, of: FactsOf<'_>) -> Rows<Stored<Facts>> {
        let scan = |live, swept| {
            [live, swept].map(|index| match of {
                FactsOf::Project | FactsOf::Experiments => Scan::new(index, [project.into()]),
                FactsOf::Subject(subject) => Scan::new(index, [project.into(), subject.into()]),
                FactsOf::Experiment(name) => Scan::new(index, [project.into(), name.into()]),
                FactsOf::Spend(from, _) => Scan::new(index, [project.into()]).since(from),
            })
        };
        let [live, swept] = match of {
            FactsOf::Project => scan(Index::RUNS_BY_PROJECT, Index::FACTS_BY_PROJECT),
            FactsOf::Subject(_) => scan(Index::RUNS_BY_SUBJECT, Index::FACTS_BY_SUBJECT),
            FactsOf::Experiment(_) | FactsOf::Experiments => {
                scan(Index::RUNS_BY_EXPERIMENT, Index::FACTS_BY_EXPERIMENT)
            }
            FactsOf::Spend(..) => scan(Index::RUNS_BY_SPEND_DATE, Index::FACTS_BY_SPEND_DATE),
        };
        let store = Arc::clone(&self.store);
        match of {
            FactsOf::Spend(_, to) => without_redated(merge(store, live, swept, Some(vec![to.into()]))),
            _ => merge(store, live, swept, None),
        }
    }
}

/// A run that ends during a walk by spend date moves from its arrival to its end, where the walk would meet it again.
fn without_redated(rows: Rows<Stored<Facts>>) -> Rows<Stored<Facts>> {
    let mut may_move = HashSet::new();
    let is_new = move |facts: &Stored<Facts>| {
        ready(if facts.record.state.is_final() {
            !may_move.contains(&facts.sequence)
        } else {
            may_move.insert(facts.sequence)
        })
    };
    rows.try_filter(is_new).boxed()
}

/// Reads a page of live runs, and then the swept ones of the same stretch of the order, until the position `end`.
///
/// The sweep moves a run from the first index to the same position in the second. So a run that moves between the two
/// reads is never missed, and is known by its sequence when it shows up again.
fn merge(store: Arc<dyn Store>, live: Scan, swept: Scan, end: Option<Vec<store::Value>>) -> Rows<Stored<Facts>> {
    let stretches = stream::try_unfold(Some(live), move |live| {
        let (store, swept, end) = (Arc::clone(&store), swept.clone(), end.clone());
        async move {
            let Some(live) = live else { return Ok::<_, StoreError>(None) };
            let page = store.scan(&live).await?;
            let next = live.following(&page)?.filter(|next| end.is_none() || next.after() < end.as_deref());
            let until = next.as_ref().and_then(Scan::after).map(<[_]>::to_vec).or(end);

            let seen: HashSet<_> = page.iter().map(|run| run.sequence).collect();
            let swept = swept.starting_after(live.after().map(<[_]>::to_vec));
            let swept = store::walk::<Record>(&store, swept.clone())
                .try_take_while(move |facts| ready(Ok(until.is_none() || swept.position_of(facts) <= until)))
                .try_filter(move |facts| ready(!seen.contains(&facts.sequence)))
                .and_then(|facts| ready(facts.downcast()));
            let live = stream::iter(page).map(|run| {
                run.downcast::<Run>().map(|run| Stored::new(Facts::from(run.record), run.version, run.sequence))
            });
            Ok(Some((swept.chain(live), next)))
        }
    });
    stretches.try_flatten().boxed()
}
