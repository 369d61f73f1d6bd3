//! The figures of the status line. They are kept in a file, since asking for them takes longer than a line may.

use std::{collections::HashMap, fs, path::PathBuf};

use anyhow::Result;
use loupe_runs::{
    answer::BudgetList,
    record::BudgetStatus,
    value::{MicroUsd, Timestamp},
};
use serde::{Deserialize, Serialize};

use super::connection;
use crate::{
    ledger::Ledger,
    now,
    reports::{budget, range},
    state::{host_name, name_for, user_name},
};

/// How many of the latest sessions are kept. One that shows a status line is among them.
const SESSIONS: usize = 50;

#[derive(Serialize, Deserialize)]
pub(super) struct Status {
    pub(super) asked_at: Timestamp,
    /// The day that `today` is of.
    day: String,
    pub(super) today: MicroUsd,
    pub(super) is_lower_bound: bool,
    /// The whole cost of each, by its id.
    pub(super) sessions: HashMap<String, MicroUsd>,
    /// The tightest.
    pub(super) budget: Option<BudgetStatus>,
}

impl Status {
    /// Of a team's server it takes what this machine has spent.
    pub(super) async fn ask(ledger: &Ledger) -> Result<Self> {
        let (asked_at, day, zone) = (now(), range::today().to_string(), range::zone_name());
        let this_machine = format!("host:{}", host_name().unwrap_or_default());
        let filter = match ledger.courier.client.local_store() {
            Some(_) => Vec::new(),
            None => vec![("label", this_machine.as_str())],
        };
        let of_today = [("groupBy", "project"), ("from", &day), ("timeZone", &zone)];
        let total = ledger.spend(&[&of_today, &filter[..]].concat()).await?.total;
        let latest = ledger.sessions(&[&[("order", "latest")], &filter[..]].concat(), SESSIONS).await?;
        let list: BudgetList = ledger.read(&["budgets"], &[]).await?;
        // A token may stamp another name than that of the login on this machine.
        let stamped = latest.sessions.first().and_then(|session| session.labels.get("user"));
        let user = stamped.map(str::to_owned).or_else(user_name);
        let mut own: Vec<_> = list.budgets.iter().flat_map(BudgetStatus::of_each_value).collect();
        own.retain(|status| is_of(status, user.as_deref()));
        Ok(Self {
            asked_at,
            day,
            today: total.cost,
            is_lower_bound: total.is_lower_bound(),
            sessions: latest.sessions.into_iter().map(|session| (session.id, session.cost)).collect(),
            budget: budget::tightest(&own).cloned(),
        })
    }

    /// The last that was saved, if it is of today.
    pub(super) fn load(connection: &connection::Options) -> Option<Self> {
        let status: Self = serde_json::from_slice(&fs::read(file(connection)).ok()?).ok()?;
        (status.day == range::today().to_string()).then_some(status)
    }

    pub(super) fn save(&self, connection: &connection::Options) -> Result<()> {
        connection.state_of_destination().draft(&serde_json::to_string(self)?)?.persist(file(connection))?;
        Ok(())
    }
}

/// Has the next status line of the local store ask anew. One of a server never waits, so it keeps what it has.
pub(super) fn forget(connection: &connection::Options) {
    if connection.is_local() && !connection.demo {
        fs::remove_file(file(connection)).ok();
    }
}

/// Of a budget for each user, another's share is not this user's concern.
fn is_of(status: &BudgetStatus, user: Option<&str>) -> bool {
    status.budget.per.as_deref() != Some("user") || status.value.as_deref() == user
}

fn file(connection: &connection::Options) -> PathBuf {
    connection.state_of_destination().path.join(name_for("status", &connection.name_of_destination()))
}
