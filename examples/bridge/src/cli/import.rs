//! `import`.

use std::{
    collections::HashSet,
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

use super::{Agents, connection, prices, start_again_in_background};
use crate::{
    agents::{Agent, Variables},
    client::courier::Courier,
    import::{
        Import, LocalHistory, Memory, Scope, Source, Tally,
        follower::{connect, follow},
    },
    job::Exit,
    joining::Joined,
    notice::{self, counted},
    setting::Setting,
    table::print,
};

/// An agent writes a session's totals only after it has started the hook.
const LAST_LINES_WITHIN: Duration = Duration::from_secs(2);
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
    #[arg(long, value_name = "AGENT=FOLDER", value_parser = named_home)]
    from: Vec<NamedHome>,

    /// Short for --from claude-code=FOLDER
    #[arg(long, value_name = "FOLDER")]
    claude: Option<PathBuf>,

    /// Short for --from codex=FOLDER
    #[arg(long, value_name = "FOLDER")]
    codex: Option<PathBuf>,

    /// Leave out what ended before this day of this machine's time zone, such as 2026-09-01
    #[arg(long, value_name = "DATE", value_parser = crate::reports::range::day)]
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

    #[arg(long, hide = true)]
    after_a_moment: bool,
}

#[derive(Clone)]
struct NamedHome {
    agent: String,
    home: PathBuf,
}

fn named_home(text: &str) -> Result<NamedHome, &'static str> {
    let parts = text.split_once('=').filter(|(_, home)| !home.is_empty());
    let (agent, home) = parts.ok_or("it must name an agent and a folder, such as pi=/mnt/backup/.pi/agent")?;
    // A shell leaves a tilde after `=` as it is.
    let home = match (Path::new(home).strip_prefix("~"), env::home_dir()) {
        (Ok(below), Some(user)) => user.join(below),
        _ => home.into(),
    };
    Ok(NamedHome { agent: agent.to_owned(), home })
}

pub(super) async fn import(options: Options, connection: &connection::Options, agents: Agents) -> anyhow::Result<Exit> {
    if options.after_a_moment {
        sleep(LAST_LINES_WITHIN).await;
    } else if options.in_background {
        start_again_in_background("--after-a-moment")?;
        return Ok(Exit::Code(0));
    }
    let prices = prices::load(&connection.state(), options.prices.as_deref())?;
    let setting = connection.setting(Vec::new(), prices, agents);
    let scope = options.scope(&setting)?;
    let (courier, mut memory) = match &setting.courier {
        _ if options.dry_run => (None, Memory::default()),
        Ok(courier) => (Some(courier), connect(courier, &setting, &scope).await?),
        Err(why) => anyhow::bail!("{why:#}. To add up without a server, use --dry-run"),
    };
    if options.again {
        memory.keep_only(&HashSet::new());
    }

    let mut import = Import::new(&scope, &setting, courier, memory)?;
    pass_with_progress(&mut import).await?;
    let mut history = None;
    match setting.local_store() {
        _ if options.dry_run => {}
        Some(store) => store.tidy().await?,
        // The local store does not know in which folder a run has worked.
        None if !options.named_homes().is_empty() || !scope.folders.is_empty() => {}
        None => {
            let notes = connection.state().of_local_store();
            history = connection.existing_local_ledger()?.map(|ledger| LocalHistory { ledger, notes });
        }
    }
    let mut is_all_sent = true;
    if let Some(history) = &history {
        is_all_sent = import.send_history(history).await;
    }
    say_results(&import.tally, &scope, courier);
    if options.follow {
        notice::say("following the sessions as they grow");
        until_stopped(follow(&mut import, &setting, &scope, history.as_ref())).await?;
    }
    if options.json {
        print(&format!("{}\n", import.tally.to_json()))?;
    } else if import.tally.runs() > 0 {
        print(&import.tally.to_table())?;
    }
    is_all_sent &= !import.tally.results.contains_key("refused");
    Ok(Exit::Code(if is_all_sent { 0 } else { 1 }))
}

/// Shows how far a pass has got, once it takes long enough for somebody to wonder.
pub(super) async fn pass_with_progress(import: &mut Import<'_>) -> anyhow::Result<()> {
    let style = ProgressStyle::with_template("reading sessions {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::hidden().with_style(style);
    let show = async {
        sleep(SHOW_PROGRESS_AFTER).await;
        if io::stderr().is_terminal() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        } else {
            sleep(SHOW_PROGRESS_AFTER).await;
            notice::say(format_args!("reading {} of sessions", DecimalBytes(bar.length().unwrap_or(0))));
        }
        pending().await
    };
    let passed = tokio::select! {
        passed = import.pass(&bar) => passed,
        never = show => never,
    };
    bar.finish_and_clear();
    passed
}

/// Does `work`, which ends only by failing, until Ctrl-C or SIGTERM.
pub(super) async fn until_stopped(work: impl Future<Output = anyhow::Error>) -> anyhow::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        failure = work => Err(failure),
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

impl Options {
    /// The local store gets titles, which do not leave the machine there, and what is under way.
    pub(super) fn scope(&self, setting: &Setting) -> anyhow::Result<Scope> {
        let is_local = setting.local_store().is_some();
        let midnight = self.since.map(|day| day.to_zoned_datetime(TimeZone::system())).transpose()?;
        Ok(Scope {
            sources: self.sources((setting.agents)())?,
            since: midnight.map_or(Timestamp::MIN, |it| Timestamp::from_unix_seconds(it.timestamp().as_second())),
            folders: self.folders(setting)?,
            has_titles: self.titles || is_local,
            follows: self.follow,
            has_open_turns: self.follow || is_local,
            is_anew: self.again,
        })
    }

    fn folders(&self, setting: &Setting) -> anyhow::Result<Vec<PathBuf>> {
        if self.within.is_empty() && setting.local_store().is_none() {
            return Ok(Joined::load(&setting.state)?.unwrap_or_default().only);
        }
        self.within.iter().map(|folder| absolute(folder)).collect()
    }

    fn named_homes(&self) -> Vec<NamedHome> {
        let mut homes = self.from.clone();
        for (agent, home) in [("claude-code", &self.claude), ("codex", &self.codex)] {
            homes.extend(home.clone().map(|home| NamedHome { agent: agent.to_owned(), home }));
        }
        homes
    }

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

fn usual_sources(agents: &[Arc<dyn Agent>]) -> Vec<Source> {
    let variables: Variables = env::vars_os().collect();
    let mut sources = Vec::new();
    for agent in agents {
        for (nth, home) in agent.spec().homes_in(&variables).into_iter().enumerate() {
            // The first may yet be made. The homes of earlier releases are seldom there.
            if nth == 0 || home.exists() {
                sources.push(Source { agent: Arc::clone(agent), home });
            }
        }
    }
    sources
}

/// As an agent names it. The folder may be gone, while its sessions are not.
fn absolute(folder: &Path) -> anyhow::Result<PathBuf> {
    let found = folder.canonicalize().or_else(|_| std::path::absolute(folder));
    found.with_context(|| format!("--within {} is no folder", folder.display()))
}

fn say_results(tally: &Tally, scope: &Scope, courier: Option<&Courier>) {
    let result = |name: &str| tally.results.get(name).copied().unwrap_or(0);
    let parts = [
        (result("created"), "run", "new"),
        (result("revised"), "run", "brought up to date"),
        (result("known"), "run", "imported before"),
        (result("covered"), "run", "recorded by the wrapper"),
        (result("elsewhere"), "run", "left out, since another project has them (--again sends them here too)"),
        (result("refused"), "run", "refused"),
        (if courier.is_none() { tally.runs() } else { 0 }, "run", "found, and none sent"),
        (tally.under_way, "run", "still under way"),
        (tally.unchanged_sessions, "session", "unchanged since the last import"),
        (tally.skipped_lines, "line", "skipped"),
        (tally.unreadable_files, "file", "unreadable"),
    ];
    let parts = parts.into_iter().filter(|&(count, ..)| count > 0);
    let parts: Vec<_> = parts.map(|(count, noun, what)| format!("{} {what}", counted(count, noun))).collect();
    if parts.is_empty() {
        return notice::say(format_args!("found no run in {}", scope.homes_in_words()));
    }
    notice::say(parts.join("; "));
    let imports = format!("spend?days=all&bridgeId={}", ImportedRun::BRIDGE);
    if let Some(page) = courier.filter(|_| result("created") > 0).and_then(|courier| courier.page(&imports)) {
        notice::say(format_args!("see {page}"));
    }
}
