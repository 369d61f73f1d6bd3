//! The export of an account's data, as a stream of files.

mod read_ahead;
mod rows;

use std::{
    fmt,
    future::ready,
    sync::{Arc, OnceLock},
};

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde::Serialize;

use self::read_ahead::read_ahead;
use super::{Runs, reports::calls_of, view::KeyedFacts};
use crate::{
    Project, Result,
    record::{
        AuditRow, Bridge, BridgeSample, Budgets, Command, Content, ExpectedJob, Experiment, Hold, OutputPiece, Pin,
        RequestChunk, Run, RunToolCall,
    },
    store::{Index, Key, Rows, Scan, StoreError, Stored, Table},
    value::{AccountId, ProjectId, RunId, RunKey},
};

/// An account's data as eleven JSON files, and one each for requests, output, budgets, jobs and the audit list where it
/// has any. Each is a list, read from the store as it is asked for.
///
/// It holds a few pages of records in memory, however large the account. All files are of one
/// [snapshot](crate::store::Store::snapshot), which is taken when the first part is asked for.
pub struct Export(BoxStream<'static, Result<ExportPart>>);

/// The next piece of an [`Export`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a writer that skipped a new kind of part would lose data")]
pub enum ExportPart {
    /// A file of this name begins, and the one before it is complete.
    File(&'static str),
    /// More text of the present file.
    Text(String),
}

impl Export {
    /// The next piece, or `None` once all files are complete.
    pub async fn next_part(&mut self) -> Result<Option<ExportPart>> {
        self.0.try_next().await
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Export").finish_non_exhaustive()
    }
}

impl Runs {
    /// The export of `account`, which owns the projects `owned`.
    ///
    /// ```
    /// # use loupe_runs::{ExportPart, Project, Runs, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> loupe_runs::Result<()> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// let mut export = runs.export(project.owner, vec![project]);
    /// while let Some(part) = export.next_part().await? {
    ///     match part {
    ///         ExportPart::File(name) => println!("--- {name}"),
    ///         ExportPart::Text(text) => print!("{text}"),
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    pub fn export(&self, account: AccountId, owned: Vec<Project>) -> Export {
        let runs = self.clone();
        let files = async move { runs.on_snapshot().await.map(|runs| runs.exported_files(account, owned)) };
        Export(stream::once(files).try_flatten().err_into().boxed())
    }

    fn exported_files(&self, account: AccountId, owned: Vec<Project>) -> Rows<ExportPart> {
        let sources: Vec<_> = owned.into_iter().map(|project| Source::new(self, project)).collect();
        let of_projects = |rows: fn(Source) -> Rows<Row>| stream::iter(sources.clone()).flat_map(rows).boxed();
        let samples = self.walk::<BridgeSample>(Scan::new(Table::SAMPLES.key(), [account.into()]));
        // The file of runs must come first: it finds `first_with_calls` for the files of calls and of bucket times.
        let files = [
            ("worker_runs.json", of_projects(Source::runs)),
            ("worker_run_usage.json", of_projects(Source::usage)),
            ("worker_run_tool_calls.json", of_projects(Source::tool_calls)),
            ("worker_run_bucket_times.json", of_projects(Source::bucket_times)),
            ("worker_run_facts.json", of_projects(Source::facts)),
            ("experiment_pins.json", of_projects(Source::pins)),
            ("experiment_definitions.json", of_projects(Source::experiments)),
            ("bridge_card_holds.json", of_projects(Source::holds)),
            ("bridges.json", self.exported_bridges(account)),
            ("bridge_commands.json", of_projects(Source::commands)),
            ("bridge_host_samples.json", samples.map_ok(|found| row(rows::sample(found.record))).boxed()),
        ];
        let optional_files = [
            ("worker_run_requests.json", of_projects(Source::requests)),
            ("worker_run_output.json", of_projects(Source::output)),
            ("budgets.json", of_projects(Source::budgets)),
            ("jobs.json", of_projects(Source::jobs)),
            ("audit.json", of_projects(Source::audit)),
        ];
        let files = stream::iter(files).flat_map(|(name, rows)| file(name, rows));
        let optional_files = stream::iter(optional_files).then(|(name, rows)| file_unless_empty(name, rows)).flatten();
        files.chain(optional_files).boxed()
    }

    fn exported_bridges(&self, account: AccountId) -> Rows<Row> {
        let runs = self.clone();
        let rows = self.walk::<Bridge>(Scan::new(Table::BRIDGES.key(), [account.into()])).and_then(move |found| {
            let runs = runs.clone();
            async move {
                let flags = runs.get(Key::flags()).await?.unwrap_or_default();
                Ok(row(runs.bridge_status(found.record, &flags)))
            }
        });
        rows.boxed()
    }
}

/// One row of a file, as JSON.
type Row = serde_json::Result<String>;

fn row(row: impl Serialize) -> Row {
    serde_json::to_string(&row)
}

/// The parts of one file, which holds a JSON list with each row on a line of its own.
fn file(name: &'static str, rows: Rows<Row>) -> Rows<ExportPart> {
    let start = [Ok(ExportPart::File(name)), Ok(ExportPart::Text("[".to_owned()))];
    let lines = rows.enumerate().map(|(place, row)| {
        let separator = if place == 0 { "\n" } else { ",\n" };
        let json = row?.map_err(StoreError::corrupt)?;
        Ok(ExportPart::Text([separator, &json].concat()))
    });
    let end = [Ok(ExportPart::Text("\n]\n".to_owned()))];
    stream::iter(start).chain(lines).chain(stream::iter(end)).boxed()
}

async fn file_unless_empty(name: &'static str, mut rows: Rows<Row>) -> Rows<ExportPart> {
    match rows.next().await {
        Some(first) => file(name, stream::iter([first]).chain(rows).boxed()),
        None => stream::empty().boxed(),
    }
}

/// The rows that one project adds to each file.
#[derive(Clone)]
struct Source {
    runs: Runs,
    project: Arc<Project>,
    /// The sequence of the first run that has tool calls. The file of runs finds it, and the later files start there.
    first_with_calls: Arc<OnceLock<i64>>,
}

impl Source {
    fn new(runs: &Runs, project: Project) -> Self {
        Self { runs: runs.clone(), project: project.into(), first_with_calls: Arc::default() }
    }

    /// The rows of the runs. Reading them also sets `first_with_calls`.
    fn runs(self) -> Rows<Row> {
        let first_with_calls = Arc::clone(&self.first_with_calls);
        let all = read_ahead(self.walk::<Run>(Index::RUNS_BY_PROJECT)).inspect_ok(move |found| {
            if found.record.calls.is_some() {
                first_with_calls.get_or_init(|| found.sequence);
            }
        });
        self.expand(all.boxed(), |source, found| async move {
            let parent = source.key_of(found.record.detail.continues).await?;
            Ok(stream::iter([Ok(row(rows::run(&source.project, found.record, parent)))]).boxed())
        })
    }

    fn usage(self) -> Rows<Row> {
        let runs = self.all_facts();
        let rows_of = move |run: KeyedFacts| {
            let rows: Vec<_> = rows::usage(&self.project, &run.facts, run.key).into_iter().map(row).collect();
            stream::iter(rows).map(Ok)
        };
        runs.map_ok(rows_of).try_flatten().boxed()
    }

    fn tool_calls(self) -> Rows<Row> {
        self.expand(self.runs_with_calls(), |Self { runs, project, .. }, run| async move {
            let key = run.detail.key;
            let calls = runs.walk::<RunToolCall>(calls_of(run.project, run.id));
            Ok(calls.map_ok(move |found| row(rows::of_run(&project, key, found.record.call))).boxed())
        })
    }

    fn requests(self) -> Rows<Row> {
        self.expand(self.walk::<RequestChunk>(Table::REQUESTS.key()), |source, found| async move {
            let key = source.key_of(Some(found.record.run)).await?;
            let requests = stream::iter(found.record.requests);
            Ok(requests.map(move |request| Ok(row(rows::of_run(&source.project, key, request)))).boxed())
        })
    }

    fn output(self) -> Rows<Row> {
        self.walk::<OutputPiece>(Table::OUTPUT.key())
            .map_ok(move |found| row(rows::output(&self.project, &found.record)))
            .boxed()
    }

    fn jobs(self) -> Rows<Row> {
        let jobs = self.walk::<ExpectedJob>(Table::JOBS.key());
        jobs.map_ok(move |found| row(rows::job(&self.project, found.record))).boxed()
    }

    fn budgets(self) -> Rows<Row> {
        let budgets =
            self.walk::<Budgets>(Table::BUDGETS.key()).map_ok(|found| stream::iter(found.record.list).map(Ok));
        budgets.try_flatten().map_ok(move |stored| row(rows::budget(&self.project, stored))).boxed()
    }

    fn audit(self) -> Rows<Row> {
        let all = self.walk::<AuditRow>(Index::AUDIT_BY_PROJECT);
        all.map_ok(move |found| row(rows::of_project(&self.project, found.record.entry))).boxed()
    }

    fn bucket_times(self) -> Rows<Row> {
        self.expand(self.runs_with_calls(), |Self { runs, project, .. }, run| async move {
            let times = runs.bucket_times(&project, &run).await?;
            let key = run.detail.key;
            Ok(stream::iter(times)
                .map(move |(bucket, ms)| Ok(row(rows::of_run(&project, key, rows::BucketTime { bucket, ms }))))
                .boxed())
        })
    }

    fn facts(self) -> Rows<Row> {
        self.all_facts().map_ok(move |run| row(rows::facts(&self.project, &run.facts))).boxed()
    }

    fn holds(self) -> Rows<Row> {
        self.expand(self.walk::<Hold>(Table::HOLDS.key()), |source, found| async move {
            let stopped = source.key_of(found.record.run).await?;
            Ok(stream::iter([Ok(row(rows::hold(&source.project, found.record, stopped)))]).boxed())
        })
    }

    fn pins(self) -> Rows<Row> {
        self.walk::<Pin>(Table::PINS.key()).map_ok(move |found| row(rows::pin(&self.project, found.record))).boxed()
    }

    fn experiments(self) -> Rows<Row> {
        let all = self.walk::<Experiment>(Table::EXPERIMENTS.key());
        all.map_ok(move |found| row(rows::experiment(&self.project, found.record))).boxed()
    }

    fn commands(self) -> Rows<Row> {
        self.walk::<Command>(Index::COMMANDS_BY_RUN).map_ok(|found| row(rows::command(found.record))).boxed()
    }

    /// The project's runs that have tool calls. There are none until the file of runs has found the first.
    fn runs_with_calls(&self) -> Rows<Run> {
        let Some(&first) = self.first_with_calls.get() else { return stream::empty().boxed() };
        let scan = Scan::new(Index::RUNS_BY_PROJECT, [self.id().into()]).starting_after(Some(vec![(first - 1).into()]));
        let runs = self.runs.walk::<Run>(scan).map_ok(|found| found.record);
        runs.try_filter(|run| ready(run.calls.is_some())).boxed()
    }

    /// The `rows` of each of `items` in turn. The reads for several items are under way at once.
    fn expand<T: Send + 'static, F>(&self, items: Rows<T>, rows: fn(Self, T) -> F) -> Rows<Row>
    where
        F: Future<Output = Result<Rows<Row>, StoreError>> + Send + 'static,
    {
        let source = self.clone();
        items.map_ok(move |item| rows(source.clone(), item)).try_buffered(super::CONCURRENCY).try_flatten().boxed()
    }

    /// The project's records in `index`.
    fn walk<T: Content>(&self, index: Index) -> Rows<Stored<T>> {
        self.runs.walk(Scan::new(index, [self.id().into()]))
    }

    /// The facts of all runs, also those whose detail the retention sweep has deleted. A withdrawn run, which turned
    /// out to be none, is left out.
    fn all_facts(&self) -> Rows<KeyedFacts> {
        read_ahead(self.runs.facts(self.id())).try_filter(|run| ready(!run.facts.is_withdrawn)).boxed()
    }

    /// The bridge's id of a run, until the retention sweep takes it.
    async fn key_of(&self, run: Option<RunId>) -> Result<Option<RunKey>, StoreError> {
        let Some(run) = run else { return Ok(None) };
        Ok(self.runs.run_by_id(self.id(), run).await?.and_then(|found| found.record.detail.key))
    }

    fn id(&self) -> ProjectId {
        self.project.id
    }
}
