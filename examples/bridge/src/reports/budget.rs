//! The command `budget`, which lists, sets and removes budgets.

use anyhow::Context;
use loupe_runs::{
    answer::BudgetList,
    record::{Budget, BudgetAction, BudgetPeriod, BudgetStatus},
    value::{BudgetName, LabelKey, MicroUsd, TimeZone},
};

use super::{
    chart::bar,
    format_cost, print_json, range,
    screen::{PLAIN, Screen},
    table::{ColumnKind, Table},
};
use crate::{exit::Exit, ledger::Ledger, notice};

const BAR_WIDTH: usize = 20;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show how each budget stands, and its forecast
    List {
        /// Print the route's JSON
        #[arg(long)]
        json: bool,
    },
    /// Set a budget, in place of any of that name. On a server it needs the scope `control`
    Set(SetOptions),
    /// Remove a budget. On a server it needs the scope `control`
    Remove {
        /// Its name
        name: BudgetName,
    },
}

#[derive(clap::Args)]
pub(crate) struct SetOptions {
    /// Its name
    name: BudgetName,

    /// Its limit in US dollars
    #[arg(value_name = "USD", value_parser = parse_dollars)]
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
    #[arg(long, value_name = "KEY:VALUE", value_parser = range::parse_label)]
    label: Vec<String>,

    /// The zone at whose midnight it begins anew [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<TimeZone>,
}

pub(crate) async fn budget(command: Command, ledger: &Ledger) -> anyhow::Result<Exit> {
    match command {
        Command::List { json } => {
            let list: BudgetList = ledger.read(&["budgets"], &[]).await?;
            if json { print_json(ledger, &list) } else { print_budgets(ledger, &list.budgets) }
        }
        Command::Set(options) => {
            let status = ledger.set_budget(&options.name, &options.to_budget()?).await?;
            print_budgets(ledger, &[status])
        }
        Command::Remove { name } => {
            ledger.remove_budget(&name).await?;
            notice::info(format_args!("removed the budget {name} from {}", ledger.source));
            Ok(Exit::SUCCESS)
        }
    }
}

impl SetOptions {
    fn to_budget(&self) -> anyhow::Result<Budget> {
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

/// Reads an amount as people type it. A comma is taken only where it parts thousands, since 1,50 is a dollar and a half
/// in much of the world.
pub(crate) fn parse_dollars(text: &str) -> anyhow::Result<MicroUsd> {
    let text = text.trim().trim_matches('$');
    let whole_dollars = text.split('.').next().unwrap_or_default();
    let commas_part_thousands = whole_dollars.split(',').skip(1).all(|group| group.len() == 3);
    match text.replace(',', "").parse() {
        Ok(amount) if commas_part_thousands => Ok(MicroUsd::from_dollars(amount)?),
        _ => anyhow::bail!("write a number of dollars, such as 500 or 12.50"),
    }
}

fn print_budgets(ledger: &Ledger, budgets: &[BudgetStatus]) -> anyhow::Result<Exit> {
    let mut screen = Screen::new();
    if budgets.is_empty() {
        screen.paragraph(PLAIN, 0, "There is no budget. `budget set monthly 200 --period month` sets one.");
        return screen.print(&ledger.source);
    }
    let mut table = Table::new([
        ("BUDGET", ColumnKind::Text),
        ("SPENT", ColumnKind::Number),
        ("LIMIT", ColumnKind::Key),
        ("FORECAST", ColumnKind::Number),
        ("STANDING", ColumnKind::Text),
        ("", ColumnKind::Bar),
    ]);
    for budget in budgets {
        if budget.values.is_empty() {
            table.push_row(cells(budget.name.to_string(), budget));
            continue;
        }
        // A budget that holds for each value of a label has a row for each.
        for status in budget.of_each_value() {
            let name = match status.holder() {
                Some(holder) => format!("{}, {holder}", status.name),
                None => status.name.to_string(),
            };
            table.push_row(cells(name, &status));
        }
    }
    // Only the bar may be dropped.
    table.drop_columns_to_fit(screen.width, 5);
    screen.table(table);
    screen.print(&ledger.source)
}

fn cells(name: String, status: &BudgetStatus) -> [String; 6] {
    let limit = status.budget.limit();
    [
        name,
        format_cost(status.spent, status.unknown_runs > 0),
        format!("{} a {}", limit.readable(), status.budget.period),
        status.forecast.map_or("-".to_owned(), MicroUsd::readable),
        standing(status),
        bar(status.spent.get(), limit.get(), BAR_WIDTH),
    ]
}

/// The budget of which the largest share is spent.
pub(crate) fn tightest(budgets: &[BudgetStatus]) -> Option<&BudgetStatus> {
    let used = |status: &BudgetStatus| status.spent.to_dollars() / status.budget.limit().to_dollars();
    budgets.iter().max_by(|a, b| used(a).total_cmp(&used(b)))
}

/// Says how a budget stands, such as `40%, full around 21 Sep`.
pub(crate) fn standing(status: &BudgetStatus) -> String {
    let budget = &status.budget;
    if status.is_exceeded() {
        return if budget.action == BudgetAction::Block { "used up, stops runs" } else { "used up" }.to_owned();
    }
    let used = status.spent.share_of(budget.limit());
    let pattern = if budget.period == BudgetPeriod::Day { "%H:00" } else { "%-d %b" };
    match status.reached_at {
        Some(at) => format!("{used}, full around {}", budget.time_zone.format(at, pattern)),
        None => used,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dollars_are_read_as_people_type_them_but_never_guessed() {
        let read = |text| parse_dollars(text).ok().map(MicroUsd::to_dollars);
        assert_eq!(["500", " $1,500.50", "12.5$"].map(read), [Some(500.0), Some(1500.5), Some(12.5)]);
        assert_eq!(["1,50", "ten", "-1", "NaN", ""].map(read), [None; 5]);
    }
}
