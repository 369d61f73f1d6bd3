//! The command `import`, which records the sessions that agents have left on this machine.

use std::{
    convert::Infallible,
    env,
    future::pending,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use indicatif::{DecimalBytes, ProgressBar, ProgressDrawTarget, ProgressStyle};
use jiff::{civil::Date, tz::TimeZone};
use loupe_runs::{report::ImportedRun, value::Timestamp};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::sleep,
};

use super::{MakeAgents, connection::Connection, price_table, start_again_in_background};
use crate::{
    agents::{Agent, Variables},
    app::AppContext,
    client::courier::Courier,
    display::print,
    exit::Exit,
    import::{
        Import, LocalHistory, Scope, SentFiles, Source, Tally,
        follower::{connect, follow},
    },
    joining::Joined,
    notice::{self, counted},
};

/// How long an import that a hook has started waits. An agent writes a session's totals only after it has run the hook.
const HOOK_DELAY: Duration = Duration::from_secs(2);
const SHOW_PROGRESS_AFTER: Duration = Duration::from_millis(500);

/// Record the sessions that agents have left on this machine
///
/// One run is one prompt and the work that followed. Nothing counts twice, however often and from wherever it is
/// imported. With no folder named, it reads each agent's usual home, and also sends a server the older runs
/// that only the local store still has.
#[derive(clap::Args, Default)]
#[group(id = "import")]
pub(super) struct Options {
    /// Read this home of an agent, such as pi=/mnt/backup/.pi/agent. Repeat the option for more
    #[arg(long, value_name = "AGENT=FOLDER", value_parser = parse_named_home)]
    from: Vec<NamedHome>,

    /// Short for --from claude-code=FOLDER
    #[arg(long, value_name = "FOLDER")]
    claude: Option<PathBuf>,

    /// Short for --from codex=FOLDER
    #[arg(long, value_name = "FOLDER")]
    codex: Option<PathBuf>,

    /// Leave out what ended before this day of this machine's time zone, such as 2026-09-01
    #[arg(long, value_name = "DATE", value_parser = crate::reports::range::parse_day)]
    since: Option<Date>,

    /// Only what was done in or below this folder. Repeat the option for more [default: the --only of `join`]
    #[arg(long, value_name = "FOLDER")]
    within: Vec<PathBuf>,

    /// Send each prompt's first line as its run's title. Otherwise no prompt leaves this machine
    #[arg(long)]
    titles: bool,

    /// Keep going, and record each prompt while it spends
    #[arg(long)]
    follow: bool,

    /// Only add up. It needs no server
    #[arg(long)]
    dry_run: bool,

    /// Also read the sessions that have not changed, and send those that another project of the server has
    #[arg(long)]
    again: bool,

    /// End with one line of JSON, in place of the table
    #[arg(long)]
    json: bool,

    /// Prices in LiteLLM's format, over the built-in ones
    #[arg(long, env = "LOUPE_RUNS_PRICES", value_name = "FILE")]
    prices: Option<PathBuf>,

    /// For an agent's hook, which may take only a second: return at once, and import a moment later
    #[arg(long, hide = true)]
    in_background: bool,

    // The process that `--in-background` starts has this too.
    #[arg(long, hide = true)]
    after_a_moment: bool,
}

/// An agent's home that the command line names.
#[derive(Clone)]
struct NamedHome {
    agent: String,
    home: PathBuf,
}

pub(super) async fn import(options: Options, connection: &Connection, agents: MakeAgents) -> anyhow::Result<Exit> {
    if options.after_a_moment {
        sleep(HOOK_DELAY).await;
    } else if options.in_background {
        start_again_in_background("--after-a-moment")?;
        return Ok(Exit::SUCCESS);
    }

    let prices = price_table::load(&connection.state(), options.prices.as_deref())?;
    let app = connection.app_context(Vec::new(), prices, agents);
    let scope = options.scope(&app)?;
    let (courier, mut sent_files) = match &app.courier {
        _ if options.dry_run => (None, SentFiles::default()),
        Ok(courier) => (Some(courier), connect(courier, &app, &scope).await?),
        Err(why) => anyhow::bail!("{why:#}. To add up without a server, use --dry-run"),
    };
    if options.again {
        sent_files.clear();
    }

    let mut import = Import::new(&scope, &app, courier, sent_files)?;
    pass_with_progress(&mut import).await?;
    if !options.dry_run
        && let Some(store) = app.local_store()
    {
        store.tidy().await?;
    }
    let history = options.local_history(connection, &app, &scope)?;
    let is_history_sent = match &history {
        Some(history) => import.send_history(history).await,
        None => true,
    };
    print_summary(&import.tally, &scope, courier);

    if options.follow {
        notice::info("following the sessions as they grow");
        until_stopped(follow(&mut import, history.as_ref())).await?;
    }

    if options.json {
        print(&format!("{}\n", import.tally.to_json()))?;
    } else if import.tally.run_count() > 0 {
        print(&import.tally.to_table())?;
    }
    let is_all_sent = is_history_sent && import.tally.runs_with_result("refused") == 0;
    Ok(if is_all_sent { Exit::SUCCESS } else { Exit::FAILURE })
}

/// Makes a pass, and shows how far it has got once it takes long enough for somebody to wonder.
pub(super) async fn pass_with_progress(import: &mut Import<'_>) -> anyhow::Result<()> {
    let style = ProgressStyle::with_template("reading sessions {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::hidden().with_style(style);
    let show_progress = async {
        sleep(SHOW_PROGRESS_AFTER).await;
        if io::stderr().is_terminal() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        } else {
            sleep(SHOW_PROGRESS_AFTER).await;
            notice::info(format_args!("reading {} of sessions", DecimalBytes(bar.length().unwrap_or(0))));
        }
        pending().await
    };
    let result = tokio::select! {
        result = import.pass(&bar) => result,
        never = show_progress => never,
    };
    bar.finish_and_clear();
    result
}

/// Does `work`, which ends only by failing, until Ctrl-C or SIGTERM.
pub(super) async fn until_stopped(work: impl Future<Output = anyhow::Result<Infallible>>) -> anyhow::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        result = work => match result? {},
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

impl Options {
    /// What these options ask to import. The local store always gets titles, which do not leave the machine there, and
    /// the turns that are under way.
    pub(super) fn scope(&self, app: &AppContext) -> anyhow::Result<Scope> {
        let is_local = app.local_store().is_some();
        let since = match self.since {
            Some(day) => {
                let midnight = day.to_zoned_datetime(TimeZone::system())?;
                Timestamp::from_unix_seconds(midnight.timestamp().as_second())
            }
            None => Timestamp::MIN,
        };
        Ok(Scope {
            sources: self.sources((app.agents)())?,
            since,
            folders: self.folders(app)?,
            sends_titles: self.titles || is_local,
            sends_open_turns: self.follow || is_local,
            follows: self.follow,
            sends_again: self.again,
        })
    }

    /// The local store, if there is one whose older runs this import is to send to a server.
    fn local_history(
        &self,
        connection: &Connection,
        app: &AppContext,
        scope: &Scope,
    ) -> anyhow::Result<Option<LocalHistory>> {
        let goes_to_a_server = !self.dry_run && app.local_store().is_none();
        // The local store does not know in which folder a run has worked.
        let is_narrowed = !self.named_homes().is_empty() || !scope.folders.is_empty();
        if !goes_to_a_server || is_narrowed {
            return Ok(None);
        }
        let notes = connection.state().of_local_store();
        Ok(connection.existing_local_ledger()?.map(|ledger| LocalHistory { ledger, notes }))
    }

    /// The folders of `--within`, or else for a server those that the machine has joined with.
    fn folders(&self, app: &AppContext) -> anyhow::Result<Vec<PathBuf>> {
        if self.within.is_empty() && app.local_store().is_none() {
            return Ok(Joined::load(&app.state)?.unwrap_or_default().only);
        }
        self.within.iter().map(|folder| resolve_folder(folder)).collect()
    }

    fn named_homes(&self) -> Vec<NamedHome> {
        let mut homes = self.from.clone();
        for (agent, home) in [("claude-code", &self.claude), ("codex", &self.codex)] {
            if let Some(home) = home {
                homes.push(NamedHome { agent: agent.to_owned(), home: home.clone() });
            }
        }
        homes
    }

    /// The homes that are named, or else each agent's usual ones.
    fn sources(&self, agents: Vec<Box<dyn Agent>>) -> anyhow::Result<Vec<Source>> {
        let agents: Vec<Arc<dyn Agent>> = agents.into_iter().map(Arc::from).collect();
        let named_homes = self.named_homes();
        let mut sources = if named_homes.is_empty() { usual_sources(&agents) } else { Vec::new() };
        for NamedHome { agent: name, home } in named_homes {
            let Some(agent) = agents.iter().find(|agent| agent.spec().is_called(&name)) else {
                let names: Vec<_> = agents.iter().map(|agent| agent.spec().harness).collect();
                anyhow::bail!("--from knows no agent {name:?}: it must be one of {}", names.join(", "));
            };
            match home.canonicalize() {
                Ok(home) => sources.push(Source { agent: Arc::clone(agent), home }),
                Err(cause) => notice::warn(format_args!("cannot read {}: {cause}", home.display())),
            }
        }
        anyhow::ensure!(!sources.is_empty(), "there is no folder to import from");
        Ok(sources)
    }
}

fn parse_named_home(text: &str) -> Result<NamedHome, &'static str> {
    let (agent, home) = match text.split_once('=') {
        Some((agent, home)) if !home.is_empty() => (agent, home),
        _ => return Err("it must name an agent and a folder, such as pi=/mnt/backup/.pi/agent"),
    };
    // A shell leaves a tilde after `=` as it is.
    let home = match (Path::new(home).strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(users_home)) => users_home.join(rest),
        _ => home.into(),
    };
    Ok(NamedHome { agent: agent.to_owned(), home })
}

fn usual_sources(agents: &[Arc<dyn Agent>]) -> Vec<Source> {
    let variables: Variables = env::vars_os().collect();
    let mut sources = Vec::new();
    for agent in agents {
        for (nth, home) in agent.spec().homes_in(&variables).into_iter().enumerate() {
            // The first home may yet be made. The homes of earlier releases are seldom there.
            if nth == 0 || home.exists() {
                sources.push(Source { agent: Arc::clone(agent), home });
            }
        }
    }
    sources
}

/// The absolute path of a folder, as an agent names it. The folder may be gone, while its sessions are not.
fn resolve_folder(folder: &Path) -> anyhow::Result<PathBuf> {
    let found = folder.canonicalize().or_else(|_| std::path::absolute(folder));
    found.with_context(|| format!("--within {} is no folder", folder.display()))
}

/// Says in one line what became of the runs, and links to their page if any is new.
fn print_summary(tally: &Tally, scope: &Scope, courier: Option<&Courier>) {
    let mut parts = Vec::new();
    let mut mention = |count: usize, noun: &str, what: &str| {
        if count > 0 {
            parts.push(format!("{} {what}", counted(count, noun)));
        }
    };
    for (result, what) in [
        ("created", "new"),
        ("revised", "brought up to date"),
        ("known", "imported before"),
        ("covered", "recorded by the wrapper"),
        ("elsewhere", "left out, since another project has them (--again sends them here too)"),
        ("refused", "refused"),
    ] {
        mention(tally.runs_with_result(result), "run", what);
    }
    if courier.is_none() {
        mention(tally.run_count(), "run", "found, and none sent");
    }
    mention(tally.open_turns, "run", "still under way");
    mention(tally.unchanged_sessions, "session", "unchanged since the last import");
    mention(tally.skipped_lines, "line", "skipped");
    mention(tally.unreadable_files, "file", "unreadable");

    if parts.is_empty() {
        notice::info(format_args!("found no run in {}", scope.describe_homes()));
        return;
    }
    notice::info(parts.join("; "));

    if tally.runs_with_result("created") > 0
        && let Some(courier) = courier
        && let Some(page) = courier.page_url(&format!("spend?days=all&bridgeId={}", ImportedRun::BRIDGE))
    {
        notice::info(format_args!("see {page}"));
    }
}
