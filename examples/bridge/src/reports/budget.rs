//! `budget`.

use anyhow::Context;
use loupe_runs::{
    answer::BudgetList,
    record::{Budget, BudgetAction, BudgetPeriod, BudgetStatus},
    value::{BudgetName, LabelKey, MicroUsd, TimeZone},
};

use super::{
    at_least, print_json, range,
    screen::{Holds, PLAIN, Screen, Table, bar},
};
use crate::{job::Exit, ledger::Ledger, notice};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show how each budget stands, and its forecast
    List {
        /// Print the route's JSON
        #[arg(long)]
        json: bool,
    },
    /// Set a budget, in place of any of that name. On a server it needs the scope `control`
    Set(Setting),
    /// Remove a budget. On a server it needs the scope `control`
    Remove {
        /// Its name
        name: BudgetName,
    },
}

#[derive(clap::Args)]
pub(crate) struct Setting {
    /// Its name
    name: BudgetName,

    /// Its limit in US dollars
    #[arg(value_name = "USD", value_parser = dollars)]
    limit: MicroUsd,

    /// What the limit is for: day, week or month
    #[arg(long, default_value = "month")]
    period: BudgetPeriod,

    /// Stop the wrapped runs that it covers once it is used up
    #[arg(long)]
    block: bool,

    /// Hold the limit for each value of this label, such as user
    #[arg(long, value_name = "KEY")]
    per: Option<LabelKey>,

    /// Cover only the runs with this label. Repeat the option for more
    #[arg(long, value_name = "KEY:VALUE", value_parser = range::label)]
    label: Vec<String>,

    /// The zone at whose midnight it begins anew [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<TimeZone>,
}

pub(crate) async fn budget(command: Command, ledger: &Ledger) -> anyhow::Result<Exit> {
    match command {
        Command::List { json } => {
            let list: BudgetList = ledger.read(&["budgets"], &[]).await?;
            if json { print_json(ledger, &list) } else { show(ledger, &list.budgets) }
        }
        Command::Set(setting) => show(ledger, &[ledger.set_budget(&setting.name, &setting.budget()?).await?]),
        Command::Remove { name } => {
            ledger.remove_budget(&name).await?;
            notice::say(format_args!("removed the budget {name} from {}", ledger.source));
            Ok(Exit::Code(0))
        }
    }
}

impl Setting {
    fn budget(&self) -> anyhow::Result<Budget> {
        let mut budget = Budget::new(self.limit, self.period).map_err(|rule| anyhow::anyhow!("the limit {rule}"))?;
        budget.time_zone = self.time_zone.clone().or_else(|| range::zone_name().parse().ok()).unwrap_or_default();
        budget.per.clone_from(&self.per);
        if self.block {
            budget.action = BudgetAction::Block;
        }
        for label in &self.label {
            let (key, value) = label.split_once(':').unwrap_or_default();
            let mut insert = || budget.labels.insert(key.parse()?, value.parse()?);
            insert().with_context(|| format!("the label {label} is none that a run can have"))?;
        }
        Ok(budget)
    }
}

/// A comma is taken only where it parts thousands, since 1,50 is a dollar and a half in much of the world.
pub(crate) fn dollars(text: &str) -> anyhow::Result<MicroUsd> {
    let text = text.trim().trim_matches('$');
    let whole = text.split('.').next().unwrap_or_default();
    let is_plain = whole.split(',').skip(1).all(|group| group.len() == 3);
    let amount = text.replace(',', "").parse().ok().filter(|_| is_plain);
    Ok(MicroUsd::from_dollars(amount.context("write a number of dollars, such as 500 or 12.50")?)?)
}

fn show(ledger: &Ledger, budgets: &[BudgetStatus]) -> anyhow::Result<Exit> {
    let mut screen = Screen::new();
    if budgets.is_empty() {
        screen.paragraph(PLAIN, 0, "There is no budget. `budget set monthly 200 --period month` sets one.");
        return screen.show(&ledger.source);
    }
    let mut table = Table::new([
        ("BUDGET", Holds::Text),
        ("SPENT", Holds::Number),
        ("LIMIT", Holds::Key),
        ("FORECAST", Holds::Number),
        ("STANDING", Holds::Text),
        ("", Holds::Bar),
    ]);
    for whole in budgets {
        let each = if whole.values.is_empty() { vec![whole.clone()] } else { whole.of_each_value() };
        for status in each {
            let name = match status.holder() {
                Some(holder) if !whole.values.is_empty() => format!("{}, {holder}", status.name),
                _ => status.name.to_string(),
            };
            let limit = status.budget.limit();
            table.row([
                name,
                at_least(status.spent, status.unknown_runs > 0),
                format!("{} a {}", limit.readable(), status.budget.period),
                status.forecast.map_or("-".to_owned(), MicroUsd::readable),
                standing(&status),
                bar(status.spent.get(), limit.get(), 20),
            ]);
        }
    }
    table.drop_columns_for(screen.width, 5);
    screen.table(table);
    screen.show(&ledger.source)
}

/// The one of which the largest share is spent.
pub(crate) fn tightest(budgets: &[BudgetStatus]) -> Option<&BudgetStatus> {
    let used = |status: &BudgetStatus| status.spent.to_dollars() / status.budget.limit().to_dollars();
    budgets.iter().max_by(|a, b| used(a).total_cmp(&used(b)))
}

pub(crate) fn standing(status: &BudgetStatus) -> String {
    let budget = &status.budget;
    let pattern = if budget.period == BudgetPeriod::Day { "%H:00" } else { "%-d %b" };
    let used = status.spent.share_of(budget.limit());
    match status.reached_at {
        _ if status.is_exceeded() && budget.action == BudgetAction::Block => "used up, stops runs".to_owned(),
        _ if status.is_exceeded() => "used up".to_owned(),
        Some(at) => format!("{used}, full around {}", budget.time_zone.format(at, pattern)),
        None => used,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dollars_are_read_as_people_type_them_but_never_guessed() {
        let read = |text| dollars(text).ok().map(MicroUsd::to_dollars);
        assert_eq!(["500", " $1,500.50", "12.5$"].map(read), [Some(500.0), Some(1500.5), Some(12.5)]);
        assert_eq!(["1,50", "ten", "-1", "NaN", ""].map(read), [None; 5]);
    }
}
