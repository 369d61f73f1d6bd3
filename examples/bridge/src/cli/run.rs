//! The command `run`: its options, and the [`Job`] that they describe.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use loupe_runs::{
    record::Schedule,
    value::{CardNumber, LabelKey, MicroUsd, Slug, SubjectId, TimeZone},
};

use super::{MakeAgents, connection::Connection, price_table};
use crate::{
    agents::{Agent, Invocation},
    exit::Exit,
    job::{self, Job, Naming},
    notice,
    prices::Prices,
    reports::budget,
    state::StateDir,
};

/// Run a command as it would run without the wrapper, and record it
///
/// It exits as the command does, with 127 or 126 if that cannot start, with 125 if the wrapper does not start it, and
/// with 124 if a limit or a budget stops it.
#[derive(clap::Args)]
#[group(id = "run")]
pub(super) struct Options {
    /// The job's name. A later run of a job clears the failure of an earlier one [default: the program, with a hash of
    /// the machine, the folder and the command line]
    #[arg(long, value_name = "NAME")]
    job: Option<String>,

    /// When the job is expected, as in a crontab and in this machine's time zone, such as '0 3 * * *'. The server
    /// alerts when no run starts in time
    #[arg(long, value_name = "CRON", allow_hyphen_values = true)]
    expect: Option<String>,

    /// How long after such a time a run may start [default: 30m]
    #[arg(long, value_name = "TIME")]
    late: Option<String>,

    /// The time zone that the scheduler goes by, such as Europe/Berlin [default: $TZ, else this machine's]
    #[arg(long, env = "CRON_TZ", value_name = "ZONE")]
    time_zone: Option<String>,

    /// The number of the card that the run is about, in place of a job
    #[arg(long, env = "LOUPE_RUNS_CARD", value_name = "NUMBER")]
    card: Option<CardNumber>,

    /// The card's id, where the server belongs to a board that has one [default: made from the project and the number]
    #[arg(long, env = "LOUPE_RUNS_CARD_ID", value_name = "UUID", requires = "card")]
    card_id: Option<SubjectId>,

    /// The run's title [default: the job's name, else the program]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    /// Where no title is given, send the first line of an agent's prompt as one. Otherwise no prompt leaves this
    /// machine
    #[arg(long)]
    titles: bool,

    /// A label, besides `job`, `repo`, `branch`, `host` and `user`. An empty value leaves one of the last four out
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_label)]
    label: Vec<(LabelKey, String)>,

    /// The kind of work, such as `review` [default: `agent` or `command`]
    #[arg(long, env = "LOUPE_RUNS_WORK_KIND", value_name = "KIND")]
    work_kind: Option<Slug>,

    /// The agent that the command runs, such as `claude-code` or `codex`, or `none` for a command that no budget is to
    /// hold back [default: told from the command, its script, its processes and its output]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Stop the command after this long, such as 30m
    #[arg(long, env = "LOUPE_RUNS_TIMEOUT", value_name = "TIME", value_parser = parse_time_limit)]
    timeout: Option<Duration>,

    /// Stop the command once it has shown no output, request or tool call for this long, such as 15m
    #[arg(long, env = "LOUPE_RUNS_IDLE_TIMEOUT", value_name = "TIME", value_parser = parse_time_limit)]
    idle_timeout: Option<Duration>,

    /// Stop the agent once it has cost this many US dollars, such as 2.50
    #[arg(long, env = "LOUPE_RUNS_MAX_COST", value_name = "DOLLARS", value_parser = parse_cost_limit)]
    max_cost: Option<MicroUsd>,

    /// Send no log while the command runs. The end of its output is still reported
    #[arg(long, env = "LOUPE_RUNS_NO_LOG", value_parser = clap::builder::BoolishValueParser::new())]
    no_log: bool,

    /// A file in LiteLLM's format, which adds to the built-in prices or overrides them
    #[arg(long, env = "LOUPE_RUNS_PRICES", value_name = "FILE")]
    prices: Option<PathBuf>,

    /// How long delivery may go on after the command [default: 10s; 4m in CI, or where this run made the state folder]
    #[arg(long, env = "LOUPE_RUNS_LINGER", value_name = "TIME", value_parser = parse_wait)]
    linger: Option<Duration>,

    /// Do not start the command unless the server has taken the run
    #[arg(long)]
    require_server: bool,

    /// Print only warnings
    #[arg(long, short)]
    quiet: bool,

    /// How long a stopped command has between SIGTERM and SIGKILL
    #[arg(long, env = "LOUPE_RUNS_GRACE", value_name = "TIME", default_value = "10s", value_parser = parse_wait)]
    grace: Duration,

    /// Seconds between heartbeats, of which a token may send 60 a minute
    #[arg(long, env = "LOUPE_RUNS_HEARTBEAT", value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=60))]
    heartbeat: u64,

    /// The program and its arguments. No shell reads them
    #[arg(last = true, required = true)]
    pub(super) command: Vec<OsString>,
}

pub(super) async fn run(options: Options, connection: &Connection, agents: MakeAgents) -> anyhow::Result<Exit> {
    if options.quiet {
        notice::be_quiet();
    }
    let invocation = Invocation::of(&options.command);
    let prices_file = options.prices.clone();
    let job = options.into_job(connection, &invocation, agents)?;
    if job.max_cost.is_some() && job.agent.is_none() {
        notice::warn("the command is no known agent, so --max-cost holds only if it starts one");
    }

    let prices = load_prices_or_warn(&connection.state(), prices_file.as_deref());
    job::run(job, &connection.app_context(invocation.variables, prices, agents)).await
}

impl Options {
    fn into_job(self, connection: &Connection, invocation: &Invocation, agents: MakeAgents) -> anyhow::Result<Job> {
        // A job runs whatever is wrong with its schedule.
        let schedule = self.schedule().unwrap_or_else(|why| {
            notice::warn(format_args!("{why:#}, so its schedule is not sent"));
            None
        });
        let agent = match self.agent.as_deref() {
            None => find_agent_of(invocation, agents()),
            Some("none") => None,
            Some(name) => Some(find_agent_named(name, agents())?),
        };
        let naming = Naming {
            card: self.card,
            card_id: self.card_id,
            job: self.job.map(|job| job.trim().to_owned()).filter(|job| !job.is_empty()),
            title: self.title,
            is_titled_by_prompt: self.titles || connection.is_local(),
            labels: self.label,
            work_kind: self.work_kind,
        };
        Ok(Job {
            command: self.command,
            agent: agent.map(Into::into),
            looks_for_agents: self.agent.is_none(),
            naming,
            requires_server: self.require_server,
            linger: self.linger,
            grace: self.grace,
            schedule,
            timeout: self.timeout,
            idle_timeout: self.idle_timeout,
            max_cost: self.max_cost,
            keeps_log: !self.no_log,
            heartbeat_interval: Duration::from_secs(self.heartbeat),
        })
    }

    /// The schedule that `--expect` and its companions give, if any.
    fn schedule(&self) -> anyhow::Result<Option<Schedule>> {
        let Some(line) = &self.expect else {
            ensure!(self.late.is_none(), "--late needs --expect");
            return Ok(None);
        };
        ensure!(self.card.is_none() || self.job.is_some(), "--expect needs --job beside --card");
        let mut schedule = Schedule::new(line.parse().map_err(|rule| anyhow!("--expect {rule}"))?);
        schedule.time_zone = match self.time_zone.as_deref().filter(|zone| !zone.is_empty()) {
            Some(zone) => zone.parse().map_err(|rule| anyhow!("--time-zone {rule}"))?,
            None => zone_of_this_machine()?,
        };
        if let Some(late) = &self.late {
            let late =
                parse_duration(late).context("--late must be a time such as 90s, 30m or 2h, in small letters")?;
            schedule = schedule.late_by(late.as_secs()).context("--late")?;
        }
        Ok(Some(schedule))
    }
}

/// Loads the prices. A job runs whatever `file` holds, so a fault in it costs only a warning.
fn load_prices_or_warn(state: &StateDir, file: Option<&Path>) -> Prices {
    price_table::load(state, file).unwrap_or_else(|why| {
        notice::warn(format_args!("{why:#}"));
        state.prices().load().unwrap_or_default()
    })
}

/// This machine's time zone. One with no name will do only where it is UTC all year, as that of a bare container is.
fn zone_of_this_machine() -> anyhow::Result<TimeZone> {
    let system = jiff::tz::TimeZone::system();
    if let Some(zone) = system.iana_name().and_then(|name| name.parse().ok()) {
        return Ok(zone);
    }
    let now = jiff::Timestamp::now();
    let is_utc = system.to_offset(now).seconds() == 0 && system.following(now).next().is_none();
    ensure!(is_utc, "--expect needs the name of this machine's time zone: give one such as --time-zone Europe/Berlin");
    Ok(TimeZone::default())
}

/// The first of the `known` agents whose program the command runs.
fn find_agent_of(invocation: &Invocation, known: Vec<Box<dyn Agent>>) -> Option<Box<dyn Agent>> {
    let programs = invocation.programs();
    known.into_iter().find(|agent| programs.iter().any(|program| agent.spec().programs.contains(&program.as_str())))
}

fn find_agent_named(name: &str, known: Vec<Box<dyn Agent>>) -> anyhow::Result<Box<dyn Agent>> {
    let names: Vec<_> = known.iter().map(|agent| agent.spec().harness).collect();
    let agent = known.into_iter().find(|agent| agent.spec().is_called(name));
    agent.with_context(|| format!("--agent must be {} or none", names.join(", ")))
}

fn parse_label(text: &str) -> Result<(LabelKey, String), String> {
    let (key, value) = text.split_once('=').ok_or("must be KEY=VALUE")?;
    Ok((key.trim().parse().map_err(|rule| format!("the key {rule}"))?, value.to_owned()))
}

fn parse_wait(text: &str) -> Result<Duration, &'static str> {
    match parse_duration(text) {
        Some(wait) if wait.as_secs() <= 86_400 => Ok(wait),
        _ => Err("must be a time such as 30s or 4m, of a day at most"),
    }
}

fn parse_time_limit(text: &str) -> Result<Duration, &'static str> {
    match parse_duration(text) {
        Some(limit) if !limit.is_zero() => Ok(limit),
        _ => Err("must be a time above 0, such as 90s, 30m or 2h, in small letters"),
    }
}

/// Reads a time such as `30m`, or a bare number of seconds.
fn parse_duration(text: &str) -> Option<Duration> {
    // To humantime `M` is a month, which nobody means.
    if text.contains('M') {
        return None;
    }
    if let Ok(seconds) = text.trim().parse()
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
    {
        return Some(duration);
    }
    humantime::parse_duration(text).ok()
}

fn parse_cost_limit(text: &str) -> Result<MicroUsd, &'static str> {
    match budget::parse_dollars(text) {
        Ok(limit) if limit.get() > 0 => Ok(limit),
        _ => Err("must be a number of dollars above 0, such as 2.50"),
    }
}
