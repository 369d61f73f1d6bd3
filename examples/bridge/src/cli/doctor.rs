//! The command `doctor`, which says why runs do not arrive.

use std::{
    env, fs,
    path::Path,
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow, bail, ensure};
use loupe_runs::{
    answer::BridgeList,
    insight::PersonStatus,
    value::{Labels, Timestamp},
};

use super::{MakeAgents, connection::Connection};
use crate::{
    agents::{Agent, UNREAD, Variables},
    app::AppContext,
    client::{
        Address, Client, Failure,
        courier::Courier,
        spool::{Claim, Spool},
    },
    display::{print, table},
    exit::Exit,
    joining::Joined,
    notice::counted,
    now,
    prices::Prices,
    state::StateDir,
};

/// Beyond this, runs fall on the wrong minute, and a budget's period may miss them.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);

/// The makers bring out a model about this often.
const PRICES_ARE_OLD_AFTER_DAYS: u64 = 45;

pub(super) async fn doctor(connection: &Connection, agents: MakeAgents) -> Result<Exit> {
    let app = connection.app_context(Vec::new(), Prices::default(), agents);
    let mut checks = Checks::default();
    if connection.is_local() {
        checks.add("store", check_local_store(connection).await);
    } else {
        checks.add_server(connection, &app).await?;
    }
    match Joined::load(&connection.state()) {
        Ok(Some(joined)) => checks.add("collection", check_collection(connection, &joined).await),
        Ok(None) => {}
        Err(why) => checks.add("collection", Err(why)),
    }
    checks.add("spool", check_spool(&app.state));
    checks.add("prices", check_prices(&connection.state()));
    checks.add_agents(agents);
    if cfg!(not(target_os = "linux")) {
        let limit = "only Linux shows which files a job has open, so `import` must record an interactive `codex`";
        checks.pass("system", limit);
    }

    print(&table(&["CHECK", "RESULT", "DETAIL"], checks.0.iter().map(Check::to_row), &[]))?;
    Ok(if checks.0.iter().all(|check| check.has_passed) { Exit::SUCCESS } else { Exit::FAILURE })
}

/// The checks that were made, in order.
#[derive(Default)]
struct Checks(Vec<Check>);

struct Check {
    name: &'static str,
    has_passed: bool,
    detail: String,
}

impl Check {
    fn to_row(&self) -> Vec<String> {
        let result = if self.has_passed { "ok" } else { "WRONG" };
        vec![self.name.to_owned(), result.to_owned(), self.detail.clone()]
    }
}

impl Checks {
    fn pass(&mut self, name: &'static str, detail: impl ToString) {
        self.0.push(Check { name, has_passed: true, detail: detail.to_string() });
    }

    fn fail(&mut self, name: &'static str, detail: impl ToString) {
        self.0.push(Check { name, has_passed: false, detail: detail.to_string() });
    }

    fn add(&mut self, name: &'static str, result: Result<String>) {
        match result {
            Ok(detail) => self.pass(name, detail),
            Err(why) => self.fail(name, format!("{why:#}")),
        }
    }

    /// Checks the way to the server, and then the login.
    async fn add_server(&mut self, connection: &Connection, app: &AppContext) -> Result<()> {
        let saved = app.state.login().ok().flatten();
        let mut is_reached = false;
        match connection.address(saved.as_ref()) {
            Ok(address) => is_reached = self.add_address(&address).await?,
            Err(why) => self.fail("address", why),
        }
        match &app.courier {
            Ok(courier) if is_reached => self.add_login(courier).await,
            Ok(_) => {}
            Err(why) => self.fail("login", format!("{why:#}")),
        }
        Ok(())
    }

    /// Checks the address, its TLS and the server's clock. Returns whether the server answers.
    async fn add_address(&mut self, address: &Address) -> Result<bool> {
        let server_time = match Client::new(address.clone(), "")?.server_time().await {
            Ok(time) => time,
            Err(failure) => {
                self.fail(if failure.is_tls_error() { "TLS" } else { "address" }, failure);
                return Ok(false);
            }
        };
        self.pass("address", format!("{address} answers"));

        if address.is_https() {
            self.pass("TLS", "its certificate verifies");
        } else if address.is_loopback() {
            self.pass("TLS", "none, and none is needed on this machine");
        } else {
            self.pass("TLS", "none, so the token crosses the network in clear");
        }

        if let Some(server_time) = server_time {
            self.add("clock", check_clock(server_time));
        }
        Ok(true)
    }

    /// Checks the token, and then the project.
    async fn add_login(&mut self, courier: &Courier) {
        let Courier { client, project, .. } = courier;
        if let Err(failure) = client.card_holds().await {
            // A proxy passes the check of the address even if its server is down, or is at another path.
            let culprit = match failure {
                Failure::Refused { status: 401 | 403, .. } | Failure::Busy { status: 429, .. } => "token",
                _ => "server",
            };
            self.fail(culprit, failure);
            return;
        }
        self.pass("token", "it is known, and has the scope `agent`");

        match client.budget_stop(project, &Labels::new()).await {
            Ok(None) => self.pass("project", format!("{project} takes its reports")),
            Ok(Some(stop)) => {
                self.fail("project", format!("no agent starts. {}", stop.message.as_deref().unwrap_or_default()));
            }
            Err(failure) => self.fail("project", failure),
        }
    }

    /// Checks the sessions of each agent, and names the agents that are not here or that no reader knows.
    fn add_agents(&mut self, agents: MakeAgents) {
        let variables: Variables = env::vars_os().collect();
        let mut absent = Vec::new();
        for agent in agents() {
            let homes = agent.spec().homes_in(&variables);
            match homes.iter().find(|home| home.exists()) {
                Some(home) => self.add(agent.spec().harness, check_sessions(&*agent, home)),
                None => absent.push(agent.spec().name),
            }
        }
        if !absent.is_empty() {
            self.pass("not here", absent.join(", "));
        }

        let users_home = env::home_dir().unwrap_or_default();
        let unread: Vec<_> =
            UNREAD.iter().filter(|agent| users_home.join(agent.folder).exists()).map(|agent| agent.name).collect();
        if !unread.is_empty() {
            self.pass("not read", format!("no total has the spend of {}", unread.join(", ")));
        }
    }
}

fn check_clock(server_time: SystemTime) -> Result<String> {
    let skew = SystemTime::now().duration_since(server_time).unwrap_or_else(|behind| behind.duration());
    let detail = format!("{} s from the server's", skew.as_secs());
    ensure!(skew <= CLOCK_TOLERANCE, "{detail}: set one of them");
    Ok(detail)
}

fn check_sessions(agent: &dyn Agent, home: &Path) -> Result<String> {
    if let Err(cause) = fs::read_dir(home) {
        bail!("runs have no usage, since {} cannot be read: {cause}", home.display());
    }
    let mut count = 0;
    for folder in agent.spec().folders_in(home) {
        for file in agent.files_in(&folder) {
            if let Err(cause) = file {
                bail!("sessions that cannot be read do not count: {cause}");
            }
            count += 1;
        }
    }
    Ok(format!("{} in {}", counted(count, "session file"), home.display()))
}

async fn check_local_store(connection: &Connection) -> Result<String> {
    connection.ledger()?.runs(&[], 1).await?;
    Ok(format!("runs go to {}, and to no server", connection.state().local_store_file().display()))
}

/// Checks that the runs of a machine which has joined a team arrive by themselves.
async fn check_collection(connection: &Connection, joined: &Joined) -> Result<String> {
    let installed = joined.check()?;
    let list: BridgeList = connection.by_login_alone().ledger()?.read(&["bridges"], &[]).await?;
    let own_id = connection.state().bridge();
    let Some(bridge) = list.bridges.iter().find(|bridge| bridge.id == own_id) else { return Ok(installed) };

    let days = days_since(bridge.last_seen_at);
    let is_silent = days >= u64::from(PersonStatus::SILENT_AFTER_DAYS);
    ensure!(!is_silent, "{installed}, and the server has heard nothing for {days} days: run `import`");
    Ok(format!("{installed}; the server last heard this machine at {}", bridge.last_seen_at))
}

/// Checks that the table of prices loads. An old one is no fault: runs arrive all the same.
fn check_prices(state: &StateDir) -> Result<String> {
    let date = state.prices().load().map_err(|why| anyhow!("{why}"))?.date();
    let days = days_since(date);
    if days < PRICES_ARE_OLD_AFTER_DAYS {
        return Ok(format!("the table is of {:.10}", date.to_string()));
    }
    Ok(format!("the table is {days} days old, so newer models are estimated or unpriced: run `prices update`"))
}

fn check_spool(state: &StateDir) -> Result<String> {
    if let Err(cause) = state.check_writable() {
        bail!("cannot write in {}: {cause}; set --state-dir", state.path.display());
    }
    let spool = Spool::of(state);
    let keys = spool.keys().map_err(|cause| anyhow!("cannot list {}: {cause}", spool.folder.display()))?;
    let rejected = fs::read_dir(&spool.rejected_folder).map_or(0, Iterator::count);
    // A journal that is locked has a living wrapper, which will deliver it.
    let orphans =
        keys.iter().filter(|&&key| !matches!(spool.claim(key), Ok(Claim::Locked { .. } | Claim::Gone))).count();

    ensure!(orphans == 0, "the reports of {} wait: run `flush`", counted(orphans, "run"));
    ensure!(rejected == 0, "the server has refused reports; see why in {}", spool.rejected_folder.display());
    Ok(format!("nothing waits in {}", spool.folder.display()))
}

fn days_since(time: Timestamp) -> u64 {
    now().since(time).as_secs() / 86_400
}
