//! The state that the server's routes, background tasks and commands share.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use loupe_runs::{Export, Project, Runs, store::Store, value::AccountId};
use loupe_runs_agents::prices::{InstalledPrices, InvalidPrices};
use loupe_runs_http::Api;
use tokio::sync::Semaphore;

use crate::{
    access::{ConfigSnapshot, Directory, WrongCodeLimiter, sessions::CookieSessions},
    config::{self, Config},
    demo,
    otlp::AgentLogDecoder,
    storage::Storage,
};

/// The most exports and backups that are served at once. Each holds a snapshot, a thread and pages of records.
const MAX_DOWNLOADS: usize = 2;

/// The service, with all that this server puts around it.
pub(crate) struct App {
    pub(crate) runs: Runs,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) api: Api,
    pub(crate) config_file: PathBuf,
    /// The path below which people reach the server, with no slash at its end.
    pub(crate) root: String,
    pub(crate) directory: Arc<Directory>,
    pub(crate) sessions: CookieSessions,
    pub(crate) wrong_codes: WrongCodeLimiter,
    pub(crate) installed_prices: InstalledPrices,
    pub(crate) log_decoder: AgentLogDecoder,
    /// One permit for each export or backup that may be served at once.
    pub(crate) download_permits: Arc<Semaphore>,
    has_demo_prices: AtomicBool,
}

impl App {
    pub(crate) fn new(config: Config, config_file: &Path, storage: &Storage) -> Arc<Self> {
        let runs = Runs::new(Arc::clone(&storage.store))
            .with_events(config.events.wanted().iter().copied())
            .with_alerts(config.alerts.iter().map(|alerts| &alerts.webhook.0));

        let root = config.root().to_owned();
        let rate_limits = config.rate_limit;
        let directory = Arc::new(Directory::new(config, runs.clone()));
        let api = Api::new(runs.clone(), Arc::clone(&directory), Arc::clone(&directory)).with_rate_limits(rate_limits);

        Arc::new(Self {
            runs,
            store: Arc::clone(&storage.store),
            api: storage.share_rate_limits(api),
            config_file: config_file.to_owned(),
            root,
            sessions: CookieSessions::new(Arc::clone(&directory), storage.sign_ins.clone()),
            directory,
            wrong_codes: WrongCodeLimiter::default(),
            installed_prices: config::installed_prices(config_file),
            log_decoder: AgentLogDecoder::new(),
            download_permits: Arc::new(Semaphore::new(MAX_DOWNLOADS)),
            has_demo_prices: AtomicBool::new(false),
        })
    }

    /// The config as it was last loaded.
    pub(crate) fn config(&self) -> Arc<ConfigSnapshot> {
        self.directory.config()
    }

    /// Has [`Self::load_prices`] add the prices of the demo's made-up models.
    pub(crate) fn enable_demo_prices(&self) {
        self.has_demo_prices.store(true, Relaxed);
    }

    /// Prices requests from now on by the built-in table, overridden by the installed one.
    pub(crate) fn load_prices(&self) -> Result<(), InvalidPrices> {
        let mut prices = self.installed_prices.load()?;
        if self.has_demo_prices.load(Relaxed) {
            prices = demo::with_demo_prices(&prices)?;
        }
        self.log_decoder.set_prices(prices.clone());
        // All clones of `Runs` share their settings, so this changes `self.runs` too.
        drop(self.runs.clone().with_prices(prices));
        Ok(())
    }

    /// The projects that an account owns: those in the config, and those in the store that the config no longer lists.
    pub(crate) async fn projects_of(&self, account: AccountId) -> loupe_runs::Result<Vec<Project>> {
        let config = self.config();
        let mut projects: Vec<Project> = config.projects_of(account).map(Into::into).collect();
        for id in self.runs.upkeep().projects_held_for(account).await? {
            if config.projects.iter().all(|listed| listed.id != id) {
                projects.push(Project::new(id, account, id.to_string()));
            }
        }
        Ok(projects)
    }

    pub(crate) async fn export(&self, account: AccountId) -> loupe_runs::Result<Export> {
        Ok(self.runs.export(account, self.projects_of(account).await?))
    }
}
