//! `doctor`.

use std::{
    env, fs,
    path::Path,
    time::{Duration, SystemTime},
};

use loupe_runs::{answer::BridgeList, value::Labels};

use super::{Agents, connection};
use crate::{
    agents::{Agent, UNREAD, Variables},
    client::{
        Address, Client,
        courier::Courier,
        spool::{Claim, Spool},
    },
    job::Exit,
    joining::Joined,
    notice::counted,
    now,
    prices::Prices,
    setting::Setting,
    state::StateDir,
    table::{print, table},
};

/// Beyond this, runs fall on the wrong minute, and a budget's period may miss them.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);

const SILENT_AFTER_DAYS: u64 = 7;

/// The makers bring out a model about this often.
const PRICES_ARE_OLD_AFTER_DAYS: u64 = 45;

/// What was looked at, and what is well or wrong with it.
#[derive(Default)]
struct Findings(Vec<(&'static str, Result<String, String>)>);

pub(super) async fn doctor(connection: &connection::Options, agents: Agents) -> anyhow::Result<Exit> {
    let (setting, mut findings) = (connection.setting(Vec::new(), Prices::default(), agents), Findings::default());
    if connection.is_local() {
        findings.note("store", local_store(connection).await);
    } else {
        let saved = setting.state.login().ok().flatten();
        let is_reached = match connection.address(saved.as_ref()) {
            Ok(address) => findings.reach(address).await?,
            Err(why) => findings.note("address", Err(why.to_string())),
        };
        match &setting.courier {
            Ok(courier) if is_reached => findings.log_in(courier).await,
            Ok(_) => {}
            Err(why) => drop(findings.note("login", Err(format!("{why:#}")))),
        }
    }
    if let Some(finding) = collection(connection).await {
        findings.note("collection", finding);
    }
    findings.note("spool", spool(&setting));
    findings.note("prices", prices(&connection.state()));
    findings.look_for_sessions(agents);
    if cfg!(not(target_os = "linux")) {
        let unseen = "only Linux shows which files a job has open, so `import` must record an interactive `codex`";
        findings.note("system", Ok(unseen.to_owned()));
    }

    let is_well = findings.0.iter().all(|(_, finding)| finding.is_ok());
    let row = |(what, finding): (&str, Result<_, _>)| {
        let (Ok(words) | Err(words)) = finding.clone();
        vec![what.to_owned(), if finding.is_ok() { "ok" } else { "WRONG" }.to_owned(), words]
    };
    print(&table(&["CHECK", "RESULT", "DETAIL"], findings.0.into_iter().map(row), &[]))?;
    Ok(Exit::Code((!is_well).into()))
}

impl Findings {
    /// Returns whether it is well.
    fn note(&mut self, what: &'static str, finding: Result<String, String>) -> bool {
        let is_well = finding.is_ok();
        self.0.push((what, finding));
        is_well
    }

    async fn reach(&mut self, address: Address) -> anyhow::Result<bool> {
        let clock = match Client::new(address.clone(), "")?.clock().await {
            Ok(clock) => clock,
            Err(failure) => {
                return Ok(self.note(if failure.is_of_tls() { "TLS" } else { "address" }, Err(failure.to_string())));
            }
        };
        self.note("address", Ok(format!("{address} answers")));
        let tls = match (address.is_https(), address.is_loopback()) {
            (true, _) => "its certificate verifies",
            (_, true) => "none, and none is needed on this machine",
            _ => "none, so the token crosses the network in clear",
        };
        self.note("TLS", Ok(tls.to_owned()));
        if let Some(theirs) = clock {
            let apart = SystemTime::now().duration_since(theirs).unwrap_or_else(|behind| behind.duration());
            let words = format!("{} s from the server's", apart.as_secs());
            self.note("clock", if apart <= CLOCK_TOLERANCE { Ok(words) } else { Err(words + ": set one of them") });
        }
        Ok(true)
    }

    async fn log_in(&mut self, Courier { client, project, .. }: &Courier) {
        let token = client.card_holds().await.map(|_| "it is known, and has the scope `agent`".to_owned());
        if self.note("token", token.map_err(|failure| failure.to_string())) {
            let finding = match client.budget_stop(project, &Labels::new()).await {
                Ok(None) => Ok(format!("{project} takes its reports")),
                Ok(Some(stop)) => Err(format!("no agent starts. {}", stop.message.as_deref().unwrap_or_default())),
                Err(failure) => Err(failure.to_string()),
            };
            self.note("project", finding);
        }
    }

    fn look_for_sessions(&mut self, agents: Agents) {
        let variables: Variables = env::vars_os().collect();
        let mut absent = Vec::new();
        for agent in agents() {
            let homes = agent.spec().homes_in(&variables);
            match homes.iter().find(|home| home.exists()) {
                Some(home) => drop(self.note(agent.spec().harness, sessions(&*agent, home))),
                None => absent.push(agent.spec().name),
            }
        }
        if !absent.is_empty() {
            self.note("not here", Ok(absent.join(", ")));
        }

        let user = env::home_dir().unwrap_or_default();
        let unread: Vec<_> =
            UNREAD.iter().filter(|agent| user.join(agent.folder).exists()).map(|agent| agent.name).collect();
        if !unread.is_empty() {
            self.note("not read", Ok(format!("no total has the spend of {}", unread.join(", "))));
        }
    }
}

fn sessions(agent: &dyn Agent, home: &Path) -> Result<String, String> {
    fs::read_dir(home)
        .map_err(|cause| format!("runs have no usage, since {} cannot be read: {cause}", home.display()))?;
    let mut count = 0;
    for folder in agent.spec().folders_in(home) {
        for file in agent.files_in(&folder) {
            file.map_err(|cause| format!("sessions that cannot be read do not count: {cause}"))?;
            count += 1;
        }
    }
    Ok(format!("{} in {}", counted(count, "session file"), home.display()))
}

async fn local_store(connection: &connection::Options) -> Result<String, String> {
    let read = async { connection.ledger()?.runs(&[], 1).await };
    read.await.map_err(|why| format!("{why:#}"))?;
    Ok(format!("runs go to {}, and to no server", connection.state().local_store_file().display()))
}

/// Whether runs arrive by themselves; `None` on a machine that has joined no team.
async fn collection(connection: &connection::Options) -> Option<Result<String, String>> {
    let check = async |joined: Joined| {
        let installed = joined.check()?;
        let bridges: BridgeList = connection.by_login_alone().ledger()?.read(&["bridges"], &[]).await?;
        let own = connection.state().bridge();
        let Some(bridge) = bridges.bridges.iter().find(|bridge| bridge.id == own) else { return Ok(installed) };
        let days = now().since(bridge.last_seen_at).as_secs() / 86_400;
        anyhow::ensure!(
            days < SILENT_AFTER_DAYS,
            "{installed}, and the server has heard nothing for {days} days: run `import`"
        );
        Ok(format!("{installed}; the server last heard this machine at {}", bridge.last_seen_at))
    };
    let finding = match Joined::load(&connection.state()).transpose()? {
        Ok(joined) => check(joined).await,
        Err(why) => Err(why),
    };
    Some(finding.map_err(|why| format!("{why:#}")))
}

/// An old table is no fault: runs arrive all the same.
fn prices(state: &StateDir) -> Result<String, String> {
    let date = state.prices().load().map_err(|why| why.to_string())?.date();
    let days = now().since(date).as_secs() / 86_400;
    let day = format!("{:.10}", date.to_string());
    if days < PRICES_ARE_OLD_AFTER_DAYS {
        return Ok(format!("the table is of {day}"));
    }
    Ok(format!("the table is {days} days old, so newer models are estimated or unpriced: run `prices update`"))
}

fn spool(setting: &Setting) -> Result<String, String> {
    let (spool, state) = (Spool::of(&setting.state), setting.state.path.display());
    setting.state.draft("").map_err(|cause| format!("cannot write in {state}: {cause}; set --state-dir"))?;
    let keys = spool.keys().map_err(|cause| format!("cannot list {}: {cause}", spool.folder.display()))?;
    let is_left = |key: &&_| !matches!(spool.claim(**key), Ok(Claim::Held(_) | Claim::Gone));
    let rejected = fs::read_dir(&spool.rejected).map_or(0, Iterator::count);
    match (keys.iter().filter(is_left).count(), rejected) {
        (0, 0) => Ok(format!("nothing waits in {}", spool.folder.display())),
        (0, _) => Err(format!("the server has refused reports; see why in {}", spool.rejected.display())),
        (left, _) => Err(format!("the reports of {} wait: run `flush`", counted(left, "run"))),
    }
}
