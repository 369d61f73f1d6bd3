//! The figures of the status line. They are kept in a file, since asking for them takes longer than a line may.

pub(super) mod gains;

use std::{collections::HashMap, fs, path::PathBuf};

use anyhow::Result;
use loupe_runs::{
    answer::BudgetList,
    record::BudgetStatus,
    value::{MicroUsd, Timestamp},
};
use serde::{Deserialize, Serialize};

use super::connection::Connection;
use crate::{
    host::{host_name, user_name},
    ledger::Ledger,
    now,
    reports::{budget, range},
};

/// How many of the latest sessions are kept. One that shows a status line is among them.
const MAX_SESSIONS: usize = 50;

/// What the ledger said was spent, at one moment.
#[derive(Serialize, Deserialize)]
pub(super) struct Status {
    pub(super) asked_at: Timestamp,
    /// The day that `today` is of.
    day: String,
    pub(super) today: MicroUsd,
    /// Whether `today` lacks some costs.
    pub(super) is_lower_bound: bool,
    /// The whole cost of each of the latest sessions, by its id.
    pub(super) sessions: HashMap<String, MicroUsd>,
    /// The user's budget of which the largest share is spent.
    pub(super) budget: Option<BudgetStatus>,
}

impl Status {
    /// Asks the ledger. Of a team's server it takes only what this machine has spent.
    pub(super) async fn fetch(ledger: &Ledger) -> Result<Self> {
        let asked_at = now();
        let day = range::today().to_string();
        let zone = range::zone_name();
        let this_machine = format!("host:{}", host_name().unwrap_or_default());
        let filter = match ledger.courier.client.local_store() {
            Some(_) => Vec::new(),
            None => vec![("label", this_machine.as_str())],
        };

        let of_today = [("groupBy", "project"), ("from", &day), ("timeZone", &zone)];
        let total = ledger.spend(&[&of_today, &filter[..]].concat()).await?.total;
        let latest = ledger.sessions(&[&[("order", "latest")], &filter[..]].concat(), MAX_SESSIONS).await?;
        let list: BudgetList = ledger.read(&["budgets"], &[]).await?;

        // A token may stamp another name than that of the login on this machine.
        let stamped_user = latest.sessions.first().and_then(|session| session.labels.get("user"));
        let user = stamped_user.map(str::to_owned).or_else(user_name);
        let mut budgets: Vec<_> = list.budgets.iter().flat_map(BudgetStatus::of_each_value).collect();
        budgets.retain(|status| concerns_user(status, user.as_deref()));

        Ok(Self {
            asked_at,
            day,
            today: total.cost,
            is_lower_bound: total.is_lower_bound(),
            sessions: latest.sessions.into_iter().map(|session| (session.id, session.cost)).collect(),
            budget: budget::tightest(&budgets).cloned(),
        })
    }

    /// Loads the status that was saved last, if it is of today.
    pub(super) fn load(connection: &Connection) -> Option<Self> {
        let bytes = fs::read(cache_path(connection)).ok()?;
        let status: Self = serde_json::from_slice(&bytes).ok()?;
        if status.day == range::today().to_string() { Some(status) } else { None }
    }

    pub(super) fn save(&self, connection: &Connection) -> Result<()> {
        connection.state_of_destination().replace_file(&cache_path(connection), &serde_json::to_string(self)?)?;
        Ok(())
    }
}

/// Drops the saved status of the local store, so that the next status line asks anew. That of a server is kept, since a
/// line never waits for a server.
pub(super) fn invalidate(connection: &Connection) {
    if connection.is_local() && !connection.demo {
        fs::remove_file(cache_path(connection)).ok();
    }
}

/// Whether a budget concerns `user`. Of a budget for each user, another's share does not.
fn concerns_user(status: &BudgetStatus, user: Option<&str>) -> bool {
    status.budget.per.as_deref() != Some("user") || status.value.as_deref() == user
}

fn cache_path(connection: &Connection) -> PathBuf {
    connection.state_of_destination().path_for_server("status", &connection.name_of_destination())
}
