//! The list of sessions, and one session.
//!
//! A session's *figures* are its sums and findings, and its *profile* is what describes it, such as its title and
//! labels. A *swept* run is one of which the retention sweep has left only the figures.

use std::collections::{BTreeSet, HashMap};

use super::{
    Questions,
    session_figures::{LedgerInput, count_excess_runs},
};
use crate::{
    Error, Project, Result,
    insight::{
        Finding, GroupBy, Session, SessionDetail, SessionPage, SessionQuery, Shard, Spend, SpendGroup, SpendQuery,
        Timeline,
        sessions::{Figures, Profile, RunRequest, SavingsBuilder, Scope},
    },
    record::Run,
    service::{Runs, view::View},
    store::StoreError,
    value::TimeZone,
    view::{Field, Part, Selection},
};

/// The most runs that the detail of a session lists.
const MAX_RUNS: usize = 1000;
/// The most requests that the timeline of a session is made from.
const MAX_REQUESTS: usize = 100_000;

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
        // A sum of spend by session picks the page's sessions, and only those are then looked at closely.
        let ranking = runs.sum(&[project], &query.ranking()).await?;
        let names: Vec<_> = ranking.groups.iter().filter_map(SpendGroup::key).collect();

        let selection = Selection::of_spend(std::slice::from_ref(&query.filter))
            .readable_in(project)
            .in_sessions(names.iter().map(|name| name.as_bytes()));
        let (view, selection) = runs.view_for_sessions(project, selection).await?;
        let figures =
            runs.figures_of_named_sessions(project, &view, &selection, query.filter.used_model.as_deref()).await?;
        let profiles = runs.session_profiles(&view, &selection).await?;

        let mut sessions = Vec::new();
        for name in names {
            // A session that has changed since it was ranked may be gone.
            if let (Some(profile), Some(figures)) = (profiles.get(name), figures.get(name)) {
                sessions.push(profile.to_session(name, figures, &query.zone));
            }
        }
        Ok(SessionPage {
            sessions,
            session_count: ranking.group_count,
            cost: ranking.total.cost,
            unpriced_runs: ranking.total.unpriced_runs,
            unknown_runs: ranking.total.unknown_runs,
            next: ranking.next,
        })
    }

    /// One session, as far as the project's caller may read its runs. `id` is its id, or a prefix that only its id has.
    /// If the session has no title, one is made up with its start in `zone`.
    ///
    /// # Errors
    /// [`Error::SessionNotFound`], [`Error::AmbiguousSession`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn session(self, project: &Project, id: &str, zone: &TimeZone) -> Result<SessionDetail> {
        let runs = self.runs;
        runs.ensure_not_deleted(project).await?;
        let (view, readable) = runs.view_for_sessions(project, Selection::default().readable_in(project)).await?;
        let name = resolve_name(&view, &readable, id.trim()).await?;
        let selection = readable.in_sessions([name.as_bytes()]);
        let only_model = None;
        let figures = runs.figures_of_named_sessions(project, &view, &selection, only_model).await?.remove(&name);
        let profile = runs.session_profiles(&view, &selection).await?.remove(&name);
        let (Some(figures), Some(mut profile)) = (figures, profile) else { return Err(Error::SessionNotFound) };

        let sequences = profile.latest_unswept_runs(MAX_RUNS);
        let stored_runs = runs.runs_with_sequences(project.id, sequences).await?;
        let mut latest_runs: Vec<Run> = stored_runs.into_iter().map(|run| run.record).collect();
        runs.show_progress(&mut latest_runs).await?;

        let session = profile.to_session(&name, &figures, zone);
        Ok(SessionDetail {
            findings: findings_of(&session, &figures),
            session,
            parts: figures.parts(),
            lanes: figures.lanes(),
            timeline: runs.timeline(&latest_runs).await?,
            run_list: runs.with_pending_commands(latest_runs).await?,
        })
    }

    /// Gives each group of `spend` that is a session its [title](SpendGroup::session_title). `spend` is the answer to
    /// `query`, and should have no more than a page of groups.
    ///
    /// # Errors
    /// The store failed.
    pub async fn name_sessions(self, project: &Project, query: &SpendQuery, spend: &mut Spend) -> Result<()> {
        let names: BTreeSet<_> =
            spend.groups.iter().filter_map(|group| possible_session(query.group_by(), group)).collect();
        if names.is_empty() {
            return Ok(());
        }

        let selection = Selection::default().readable_in(project).in_sessions(names.into_iter().map(str::as_bytes));
        let (view, selection) = self.runs.view_for(project.id, selection, Profile::parts()).await?;
        let profiles = self.runs.session_profiles(&view, &selection).await?;
        for group in &mut spend.groups {
            if let Some(name) = possible_session(query.group_by(), group)
                && let Some(profile) = profiles.get(name)
            {
                group.session_title = Some(profile.title(&query.zone));
            }
        }
        Ok(())
    }
}

impl Runs {
    /// The figures of the few sessions that `selection` names, by their names.
    async fn figures_of_named_sessions(
        &self,
        project: &Project,
        view: &View<'_>,
        selection: &Selection,
        only_model: Option<&str>,
    ) -> Result<HashMap<String, Figures>, StoreError> {
        let scope = Scope { period: selection.period(), only_model, replaced_model: None };
        let input = LedgerInput { project, view, selection, scope, names_sessions: true };
        let mut by_name = HashMap::new();
        if let Some(ledger) = self.count_sessions(&input, &Shard::default()).await? {
            for (name, figures) in ledger.sessions() {
                if let Some(name) = name {
                    by_name.insert(name.to_owned(), figures.clone());
                }
            }
        }
        Ok(by_name)
    }

    /// The timeline of the latest of `runs`, which are in the order of their starts.
    async fn timeline(&self, runs: &[Run]) -> Result<Timeline, StoreError> {
        let latest = &runs[count_excess_runs(runs.iter(), MAX_REQUESTS)..];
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

/// The findings of one session, each of which lists just that session.
fn findings_of(session: &Session, figures: &Figures) -> Vec<Finding> {
    let mut builder = SavingsBuilder::default();
    builder.add(Some(&session.id), figures);
    let mut findings = builder.finish().findings;
    for listed in findings.iter_mut().flat_map(|finding| &mut finding.sessions) {
        listed.title.clone_from(&session.title);
        listed.labels.clone_from(&session.labels);
    }
    findings
}

/// The key of `group` that may be the name of a session.
fn possible_session<'a>(group_by: &[GroupBy], group: &'a SpendGroup) -> Option<&'a str> {
    if let Some(index) = group_by.iter().position(|by| *by == GroupBy::Session) {
        return group.keys.get(index)?.as_deref();
    }
    // An imported prompt has its session as its subject. Such a subject has neither a number nor a name.
    if group.card_number.is_some() || group.subject_name.is_some() {
        return None;
    }
    let index = group_by.iter().position(|by| *by == GroupBy::Subject)?;
    group.keys.get(index)?.as_deref()
}

/// The name of the session that is called `prefix`, or else of the only one whose name begins with it.
async fn resolve_name(view: &View<'_>, readable: &Selection, prefix: &str) -> Result<String> {
    if prefix.is_empty() {
        return Err(Error::SessionNotFound);
    }
    let selection = readable.clone().in_sessions_with_prefix(prefix);
    let mut walk = view.walk(&selection, Part::Sessions.into());
    let mut candidates = BTreeSet::new();
    while let Some(matches) = walk.next().await? {
        for &row in &matches.rows {
            let Some(name) = matches.segment.parse::<String>(Field::SessionName, row) else { continue };
            if name == prefix {
                return Ok(name);
            }
            // Two candidates are enough to show that the prefix is ambiguous.
            if candidates.len() < 2 {
                candidates.insert(name);
            }
        }
    }
    if candidates.len() > 1 {
        return Err(Error::AmbiguousSession);
    }
    candidates.pop_first().ok_or(Error::SessionNotFound)
}
