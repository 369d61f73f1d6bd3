//! Made-up budgets. Each limit follows from what is spent by now, so that on any day one bar is low, two warn and one
//! is full.

use anyhow::Result;
use loupe_runs::{
    Project, Runs,
    record::{Budget, BudgetAction, BudgetPeriod},
    value::MicroUsd,
};

struct DemoBudget {
    name: &'static str,
    period: BudgetPeriod,
    action: BudgetAction,
    /// The key and value of the label that a run must have to count.
    label: Option<(&'static str, &'static str)>,
    /// The label for each of whose values the limit holds.
    per: Option<&'static str>,
    /// The share of the limit that is spent by now.
    used: f64,
}

const ALL_AGENTS: DemoBudget = DemoBudget {
    name: "all agents",
    period: BudgetPeriod::Month,
    action: BudgetAction::Block,
    label: None,
    per: None,
    used: 0.45,
};
const DAILY: DemoBudget = DemoBudget {
    name: "daily",
    period: BudgetPeriod::Day,
    action: BudgetAction::Alert,
    label: None,
    per: None,
    used: 0.85,
};
const EACH_PERSON: DemoBudget = DemoBudget {
    name: "each person",
    period: BudgetPeriod::Month,
    action: BudgetAction::Alert,
    label: Some(("source", "import")),
    per: Some("user"),
    used: 0.9,
};
const SHOP: DemoBudget = DemoBudget {
    name: "shop",
    period: BudgetPeriod::Week,
    action: BudgetAction::Alert,
    label: Some(("repo", "demo/shop")),
    per: None,
    used: 1.1,
};

pub(super) async fn add(runs: &Runs, project: &Project) -> Result<()> {
    for budget in [ALL_AGENTS, DAILY, EACH_PERSON, SHOP] {
        // The budget is first set with any limit, to learn what it has spent.
        let spent = runs.set_budget(project, budget.name.parse()?, budget.with_limit(1.0)?).await?.spent;
        let limit = spent.to_dollars() / budget.used;
        runs.set_budget(project, budget.name.parse()?, budget.with_limit(limit)?).await?;
    }
    Ok(())
}

impl DemoBudget {
    /// The limit is rounded to whole dollars, and is at least one.
    fn with_limit(&self, dollars: f64) -> Result<Budget> {
        let mut budget = Budget::new(MicroUsd::from_dollars(dollars.round().max(1.0))?, self.period)?;
        budget.action = self.action;
        if let Some((key, value)) = self.label {
            budget.labels.insert(key.parse()?, value.parse()?)?;
        }
        if let Some(key) = self.per {
            budget.per = Some(key.parse()?);
        }
        Ok(budget)
    }
}
