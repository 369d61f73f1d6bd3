//! The command `overview`, which shows the last 30 days on one screen.

use jiff::{ToSpan, civil::Date};
use loupe_runs::{
    answer::BudgetList,
    insight::{Savings, Spend},
    record::BudgetStatus,
    value::{Count, MicroUsd},
};

use super::{
    Format, budget, chart, cost_of, parts, print_csv, print_json,
    range::{self, Range},
    screen::{ACCENT, FAINT, PLAIN, STRONG, Screen},
    spend_by,
    table::{ColumnKind, Table},
};
use crate::{exit::Exit, ledger::Ledger};

/// The width of the scale beside the chart.
const SCALE_WIDTH: usize = 10;
/// The most cells that one column of the chart takes, with the space after it.
const MAX_COLUMN_WIDTH: usize = 4;
/// How many models, repos, sessions and findings are shown.
const TOP: usize = 3;

/// Show the last 30 days on one screen
#[derive(clap::Args)]
#[group(id = "overview")]
pub(crate) struct Options {
    #[command(flatten)]
    range: range::Options,

    #[command(flatten)]
    format: Format,
}

/// Prints the overview. `hint` says what to type next. JSON and CSV are those of spend by day.
pub(crate) async fn overview(options: Options, ledger: &Ledger, hint: &str) -> anyhow::Result<Exit> {
    let range = options.range.range()?;
    if options.format.csv {
        return print_csv(ledger, "spend", &range.query(&[("groupBy", "day")]).pairs()).await;
    }
    let by_day = spend_by(ledger, &range, "day").await?;
    if options.format.json {
        return print_json(ledger, &by_day);
    }

    let mut screen = Screen::new();
    screen.title("Spend", &range.describe());
    if by_day.groups.is_empty() {
        let is_bounded = range.first.is_some() || range.last.is_some();
        let advice = if is_bounded { " --all looks at all time." } else { "" };
        screen.paragraph(PLAIN, 0, &format!("Nothing was spent here.{advice}"));
        return screen.print(&ledger.source);
    }

    let comparison = compare_with_period_before(ledger, &range, by_day.total.cost).await?;
    let runs = format!(" in {}{comparison}", Count::new(by_day.total.runs).of("run"));
    screen.line(&[(STRONG, &cost_of(&by_day.total)), (PLAIN, &runs)]);
    let by_model = spend_by(ledger, &range, "model").await?;
    parts::unknown_costs(&mut screen, &by_model);

    screen.blank_line();
    if let Some(chart) = DailyChart::new(&range, &by_day, screen.width - SCALE_WIDTH - 1) {
        chart.draw(&mut screen);
    }
    screen.blank_line();
    models_and_repos(&mut screen, &by_model, &spend_by(ledger, &range, "label:repo").await?);

    let sessions = ledger.sessions(&range.query(&[]).pairs(), TOP).await?.sessions;
    if !sessions.is_empty() {
        screen.heading("The dearest sessions");
        parts::sessions(&mut screen, &sessions, parts::Header::Hidden);
    }
    findings(&mut screen, &ledger.read(&["savings"], &range.query(&[]).pairs()).await?);

    let list: BudgetList = ledger.read(&["budgets"], &[]).await?;
    if let Some(status) = budget::tightest(&list.budgets) {
        budget_line(&mut screen, status);
    }
    screen.blank_line();
    screen.paragraph(PLAIN, 0, hint);
    screen.print(&ledger.source)
}

/// Compares the `cost` of a range with that of as many days before it, as the end of a sentence. It is empty for a
/// range that lacks a first or a last day.
async fn compare_with_period_before(ledger: &Ledger, range: &Range, cost: MicroUsd) -> anyhow::Result<String> {
    let (Some(first), Some(last)) = (range.first, range.last) else { return Ok(String::new()) };
    let days = (last - first).get_days() + 1;
    let range_before = range.with_days(first.saturating_sub(days.days()), first.saturating_sub(1.day()));
    let before = spend_by(ledger, &range_before, "project").await?.total;

    let period = if days == 1 { "the day before".to_owned() } else { format!("the {days} days before") };
    if before.cost.get() == 0 {
        return Ok(format!(", and nothing known in {period}"));
    }
    let relation = if cost.get() / 3 >= before.cost.get() {
        format!("{:.0} times", cost.to_dollars() / before.cost.to_dollars())
    } else {
        let difference = MicroUsd::new(cost.get().abs_diff(before.cost.get())).share_of(before.cost);
        format!("{difference} {}", if cost < before.cost { "below" } else { "above" })
    };
    Ok(format!(", {relation} the {} of {period}", cost_of(&before)))
}

/// A chart with a column for each day. Where those do not fit, each column has several days.
struct DailyChart {
    first: Date,
    last: Date,
    days_per_column: usize,
    /// The cells that each column takes. If there are several, the last is a space.
    column_width: usize,
    /// The cost of each column, in micro-dollars.
    costs: Vec<u64>,
}

impl DailyChart {
    /// Fits spend by day into `width` cells. It is `None` if no day has any.
    fn new(range: &Range, by_day: &Spend, width: usize) -> Option<Self> {
        let days: Vec<(Date, u64)> = by_day
            .groups
            .iter()
            .filter_map(|group| Some((group.key()?.parse().ok()?, group.sums.cost.get())))
            .collect();
        let &(earliest, _) = days.first()?;
        let &(latest, _) = days.last()?;
        let first = range.first.unwrap_or(earliest);
        let last = range.last.unwrap_or(latest);

        let day_count = (last - first).get_days().max(0) as usize + 1;
        let days_per_column = day_count.div_ceil(width);
        let mut costs = vec![0_u64; day_count.div_ceil(days_per_column)];
        for (day, cost) in days {
            let column = (day - first).get_days() as usize / days_per_column;
            if let Some(sum) = costs.get_mut(column) {
                *sum = sum.saturating_add(cost);
            }
        }

        let column_width = (width / costs.len()).clamp(1, MAX_COLUMN_WIDTH);
        Some(Self { first, last, days_per_column, column_width, costs })
    }

    fn draw(&self, screen: &mut Screen) {
        let gap = if self.column_width > 1 { " " } else { "" };
        let max = self.costs.iter().copied().max().unwrap_or(0);
        for row in 0..chart::HEIGHT {
            let mut line = String::new();
            for block in chart::line(&self.costs, max, row) {
                line.extend(std::iter::repeat_n(block, self.column_width - gap.len()));
                line.push_str(gap);
            }
            let scale = if row == 0 { MicroUsd::new(max).readable() } else { String::new() };
            screen.line(&[(FAINT, &format!("{scale:>0$} ", SCALE_WIDTH - 1)), (ACCENT, line.trim_end())]);
        }

        let width = self.costs.len() * self.column_width - gap.len();
        screen.line(&[(FAINT, format!("{:SCALE_WIDTH$}{}", "", self.axis(width)).trim_end())]);
    }

    /// The line under the columns, with the first day at its left and the last at its right.
    fn axis(&self, width: usize) -> String {
        let mut left = self.first.strftime("%-d %b").to_string();
        if self.days_per_column > 1 {
            left += &format!(", {} days a bar", self.days_per_column);
        }
        let right = if self.last > self.first { self.last.strftime(" %-d %b").to_string() } else { String::new() };
        let rest = width.saturating_sub(left.len());
        format!("{left}{right:>rest$}")
    }
}

/// Adds the dearest models and the dearest repos, side by side.
fn models_and_repos(screen: &mut Screen, by_model: &Spend, by_repo: &Spend) {
    let mut table = Table::new([
        ("MODEL", ColumnKind::Text),
        ("COST", ColumnKind::Number),
        ("", ColumnKind::Number),
        (" ", ColumnKind::Key),
        ("REPO", ColumnKind::Text),
        ("COST", ColumnKind::Number),
        ("", ColumnKind::Number),
    ]);
    let row_count = by_model.groups.len().max(by_repo.groups.len()).min(TOP);
    for rank in 0..row_count {
        let mut cells = Vec::from(name_cost_and_share(by_model, rank));
        cells.push(String::new());
        cells.extend(name_cost_and_share(by_repo, rank));
        table.push_row(cells);
    }
    screen.table(table);
}

/// The cells of the group at `rank`. They are empty if there are fewer groups.
fn name_cost_and_share(spend: &Spend, rank: usize) -> [String; 3] {
    let Some(group) = spend.groups.get(rank) else { return Default::default() };
    [group.key().unwrap_or("(none)").to_owned(), cost_of(&group.sums), group.sums.cost.share_of(spend.total.cost)]
}

fn budget_line(screen: &mut Screen, status: &BudgetStatus) {
    let limit = status.budget.limit().readable();
    let standing = format!(" of {limit} a {}: {}", status.budget.period, budget::standing(status));
    screen.blank_line();
    screen.line(&[(STRONG, &format!("The budget {}", status.name)), (PLAIN, &standing)]);
}

fn findings(screen: &mut Screen, savings: &Savings) {
    if savings.findings.is_empty() {
        return;
    }
    let mut table = Table::headless(&[ColumnKind::Text, ColumnKind::Number, ColumnKind::Number]);
    for finding in savings.findings.iter().take(TOP) {
        table.push_row([finding.kind.title().to_owned(), finding.cost.readable(), finding.cost.share_of(savings.cost)]);
    }
    screen.heading("What could have been saved");
    screen.table(table);
}
