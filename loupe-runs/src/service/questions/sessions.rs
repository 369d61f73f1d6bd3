//! The list of sessions, and one session.

use std::collections::{BTreeSet, HashMap};

use super::{
    Questions,
    savings::{Counting, first_within},
};
use crate::service::{Runs, view::View};
use crate::{
    Error, Project, Result,
    insight::{
        GroupBy, Session, SessionDetail, SessionPage, SessionQuery, Shard, Spend, SpendGroup, SpendQuery, Timeline,
        sessions::{
            about::{About, Abouts},
            figures::{Figures, Total},
            ledger::{Scope, SessionLedger},
            timeline::RunRequest,
        },
    },
    record::{RequestChunk, Run},
    store::{Key, Store, StoreError},
    value::{RunId, TimeZone},
    view::{Field, Part, Selection},
};

/// How many of a session's runs its detail has.
const MOST_RUNS: usize = 1000;
/// How many requests its timeline is made from.
const MOST_REQUESTS: usize = 100_000;
const CHUNKS_A_READ: usize = 256;

impl Questions<'_> {
    /// A page of the sessions that the project's caller may read, swept runs too, each with a diagnosis of its cost.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::StateReport, store::MemoryStore, value::*};
    /// use loupe_runs::insight::SessionQuery;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let card = Subject::card(SubjectId::random(), 42.try_into()?);
    /// # let stopped = StateReport::builder(BridgeId::named("build-1"), card, State::Stopped, runs.now());
    /// runs.report_state(&project, RunKey::random(), &stopped.harness_session("thread-7".parse()?).build()?).await?;
    ///
    /// let page = runs.questions().sessions(&project, &SessionQuery::default()).await?;
    /// assert_eq!((page.sessions[0].id.as_str(), page.sessions[0].runs), ("thread-7", 1));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::ProjectDeleted`], or the store failed.
    pub async fn sessions(self, project: &Project, query: &SessionQuery) -> Result<SessionPage> {
        let runs = self.runs;
        runs.ensure_not_deleted(project).await?;
        let ranking = runs.sum(&[project], &query.ranking()).await?;
        let names: Vec<_> = ranking.groups.iter().filter_map(SpendGroup::key).collect();

        let selection = Selection::of_spend(std::slice::from_ref(&query.filter))
            .readable_in(project)
            .in_sessions(names.iter().map(|name| name.as_bytes()));
        let (view, selection) = runs.view_for_sessions(project, selection).await?;
        let figures = runs.figures_of_few(project, &view, &selection, query.filter.used_model.as_deref()).await?;
        let abouts = runs.abouts(&view, &selection).await?;

        let mut sessions = Vec::new();
        for name in names {
            // One that has changed since it was ranked may be gone.
            if let (Some(about), Some(figures)) = (abouts.get(name), figures.get(name)) {
                sessions.push(about.session(name, figures, &query.zone));
            }
        }
        Ok(SessionPage { sessions, session_count: ranking.group_count, cost: ranking.total.cost, next: ranking.next })
    }

    /// One session, as far as the project's caller may read its runs. `id` is its id, or a start that only its id has.
    /// `zone` is that of the time in a title that is made up for it.
    ///
    /// # Errors
    /// [`Error::SessionNotFound`], [`Error::AmbiguousSession`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn session(self, project: &Project, id: &str, zone: &TimeZone) -> Result<SessionDetail> {
        let runs = self.runs;
        runs.ensure_not_deleted(project).await?;
        let (view, readable) = runs.view_for_sessions(project, Selection::default().readable_in(project)).await?;
        let name = whole_name(&view, &readable, id.trim()).await?;
        let selection = readable.in_sessions([name.as_bytes()]);
        let figures = runs.figures_of_few(project, &view, &selection, None).await?.remove(&name);
        let about = runs.abouts(&view, &selection).await?.remove(&name);
        let (Some(figures), Some(mut about)) = (figures, about) else { return Err(Error::SessionNotFound) };

        about.live_runs.sort_unstable();
        let latest = &about.live_runs[about.live_runs.len().saturating_sub(MOST_RUNS)..];
        let found = runs.runs_with_sequences(project.id, latest.iter().map(|&(_, sequence)| sequence)).await?;
        let mut found: Vec<Run> = found.into_iter().map(|run| run.record).collect();
        runs.show_progress(&mut found).await?;

        let session: Session = about.session(&name, &figures, zone);
        let mut total = Total::default();
        total.add(Some(&name), &figures);
        let mut findings = total.finish().findings;
        for own in findings.iter_mut().flat_map(|finding| &mut finding.sessions) {
            own.title.clone_from(&session.title);
            own.labels.clone_from(&session.labels);
        }
        Ok(SessionDetail {
            session,
            parts: figures.parts(),
            lanes: figures.lanes(),
            findings,
            timeline: runs.timeline(&found).await?,
            run_list: runs.with_pending_commands(found).await?,
        })
    }

    /// Gives each group of `spend` that is a session its [title](SpendGroup::session_title). `spend` is the answer to
    /// `query`, and should have no more than a page of groups.
    ///
    /// # Errors
    /// The store failed.
    pub async fn name_sessions(self, project: &Project, query: &SpendQuery, spend: &mut Spend) -> Result<()> {
        let place_of = |wanted: GroupBy| query.group_by().iter().position(|by| *by == wanted);
        let Some(place) = place_of(GroupBy::Session).or(place_of(GroupBy::Subject)) else { return Ok(()) };
        // An imported prompt has its session as its subject.
        let name_of = |group: &SpendGroup| {
            let is_named = group.card_number.is_some() || group.subject_name.is_some();
            if is_named && query.group_by()[place] == GroupBy::Subject { None } else { group.keys.get(place)?.clone() }
        };
        let names: BTreeSet<_> = spend.groups.iter().filter_map(name_of).collect();
        if names.is_empty() {
            return Ok(());
        }
        let selection = Selection::default().readable_in(project).in_sessions(names.iter().map(String::as_bytes));
        let (view, selection) = self.runs.view_for(project.id, selection, About::parts()).await?;
        let abouts = self.runs.abouts(&view, &selection).await?;
        for group in &mut spend.groups {
            if let Some(about) = name_of(group).and_then(|name| abouts.get(&name)) {
                group.session_title = Some(about.title(&query.zone));
            }
        }
        Ok(())
    }
}

impl Runs {
    pub(super) async fn view_for_sessions(
        &self,
        project: &Project,
        selection: Selection,
    ) -> Result<(View<'_>, Selection), StoreError> {
        self.view_for(project.id, selection, SessionLedger::parts() | About::parts()).await
    }

    /// `selection` names the sessions.
    pub(super) async fn abouts(&self, view: &View<'_>, selection: &Selection) -> Result<Abouts, StoreError> {
        let mut abouts = Abouts::new();
        let mut walk = view.walk_for(selection, About::parts(), true);
        while let Some(matches) = walk.next().await? {
            About::gather(&mut abouts, &matches);
        }

        let titled = abouts.values().filter_map(|about| about.titled_run).map(|(_, sequence)| sequence);
        let titled: Vec<_> = titled.collect();
        let mut titles = HashMap::new();
        for run in self.runs_with_sequences(view.project, titled).await? {
            titles.insert(run.sequence, run.record.detail.title);
        }
        for about in abouts.values_mut() {
            let title = about.titled_run.and_then(|(_, sequence)| titles.remove(&sequence)?);
            about.title = title.map(|title| title.to_string());
        }
        Ok(abouts)
    }

    /// The chunks of each run's requests, as far as the sweep has not taken them meanwhile.
    pub(super) async fn request_chunks<'r>(
        &self,
        runs: impl IntoIterator<Item = &'r Run>,
    ) -> Result<HashMap<RunId, Vec<RequestChunk>>, StoreError> {
        let mut keys = Vec::new();
        for run in runs {
            keys.extend(run.requests.iter().map(|tally| Key::request_chunk(run.project, run.id, tally.chunk)));
        }
        let mut chunks = HashMap::<_, Vec<_>>::new();
        for some in keys.chunks(CHUNKS_A_READ) {
            for stored in self.store.get(some).await?.into_iter().flatten() {
                let chunk = stored.downcast::<RequestChunk>()?.record;
                chunks.entry(chunk.run).or_default().push(chunk);
            }
        }
        Ok(chunks)
    }

    /// The figures of the sessions that `selection` names, by their names.
    async fn figures_of_few(
        &self,
        project: &Project,
        view: &View<'_>,
        selection: &Selection,
        only_model: Option<&str>,
    ) -> Result<HashMap<String, Figures>, StoreError> {
        let scope = Scope { period: selection.period(), only_model, replaced_model: None };
        let counting = Counting { project, view, selection, scope, is_of_few: true };
        let mut by_name = HashMap::new();
        if let Some(ledger) = self.count_sessions(&counting, &Shard::default()).await? {
            for (name, figures) in ledger.sessions() {
                by_name.extend(name.map(|name| (name.to_owned(), figures.clone())));
            }
        }
        Ok(by_name)
    }

    async fn timeline(&self, runs: &[Run]) -> Result<Timeline, StoreError> {
        let latest = &runs[first_within(runs, |run| run, MOST_REQUESTS)..];
        let mut chunks = self.request_chunks(latest).await?;
        let mut requests = Vec::new();
        for run in latest {
            for chunk in chunks.remove(&run.id).unwrap_or_default() {
                requests.extend(chunk.requests.into_iter().map(|priced| RunRequest { run: run.id, priced }));
            }
        }
        Ok(Timeline::of(requests, &*self.prices()))
    }
}

/// The name of the session that is called `start`, else of the only one whose name begins so.
async fn whole_name(view: &View<'_>, readable: &Selection, start: &str) -> Result<String> {
    if start.is_empty() {
        return Err(Error::SessionNotFound);
    }
    let selection = readable.clone().in_sessions_from(start);
    let mut walk = view.walk(&selection, Part::Sessions.into());
    let mut names = BTreeSet::new();
    while let Some(matches) = walk.next().await? {
        for &row in &matches.rows {
            let Some(name) = matches.segment.parse::<String>(Field::SessionName, row) else { continue };
            if name == start {
                return Ok(name);
            }
            if names.len() < 2 {
                names.insert(name);
            }
        }
    }
    if names.len() > 1 { Err(Error::AmbiguousSession) } else { names.pop_first().ok_or(Error::SessionNotFound) }
}
