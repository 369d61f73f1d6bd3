//! The last 30 days on one screen.

use jiff::{ToSpan, civil::Date};
use loupe_runs::{
    answer::BudgetList,
    insight::{Savings, Spend},
    value::{Count, MicroUsd},
};

use super::{
    Format, budget, cost_of, parts, print_csv, print_json,
    range::{self, Range},
    screen::{ACCENT, FAINT, Holds, PLAIN, STRONG, Screen, Table, columns},
};
use crate::{job::Exit, ledger::Ledger};

const CHART_LINES: usize = 4;
/// The room of the scale beside the chart.
const SCALE: usize = 10;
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

/// `hint` says what to type next. JSON and CSV are those of spend by day.
pub(crate) async fn overview(options: Options, ledger: &Ledger, hint: &str) -> anyhow::Result<Exit> {
    let range = options.range.range()?;
    let spend_by = async |range: &Range, by| ledger.spend(&range.query(&[("groupBy", by)]).pairs()).await;
    if options.format.csv {
        return print_csv(ledger, "spend", &range.query(&[("groupBy", "day")]).pairs()).await;
    }
    let by_day = spend_by(&range, "day").await?;
    if options.format.json {
        return print_json(ledger, &by_day);
    }

    let mut screen = Screen::new();
    screen.title("Spend", &range.in_words());
    if by_day.groups.is_empty() {
        let advice = if range.first.or(range.last).is_some() { " --all looks at all time." } else { "" };
        screen.paragraph(PLAIN, 0, &format!("Nothing was spent here.{advice}"));
        return screen.show(&ledger.source);
    }
    let mut against = String::new();
    if let (Some(first), Some(last)) = (range.first, range.last) {
        let days = (last - first).get_days() + 1;
        let earlier = range.on(first.saturating_sub(days.days()), first.saturating_sub(1.day()));
        against = against_earlier(by_day.total.cost, &spend_by(&earlier, "project").await?, days);
    }
    let runs = format!(" in {}{against}", Count::new(by_day.total.runs).of("run"));
    screen.line(&[(STRONG, &cost_of(&by_day.total)), (PLAIN, &runs)]);
    let by_model = spend_by(&range, "model").await?;
    parts::gaps(&mut screen, &by_model);
    screen.gap();
    chart(&mut screen, &range, &by_day);
    screen.gap();
    models_and_repos(&mut screen, &by_model, &spend_by(&range, "label:repo").await?);

    let sessions = ledger.sessions(&range.query(&[]).pairs(), TOP).await?.sessions;
    if !sessions.is_empty() {
        screen.heading("The dearest sessions");
        parts::sessions(&mut screen, &sessions, false);
    }
    findings(&mut screen, &ledger.read(&["savings"], &range.query(&[]).pairs()).await?);
    let list: BudgetList = ledger.read(&["budgets"], &[]).await?;
    if let Some(status) = budget::tightest(&list.budgets) {
        screen.gap();
        let standing = format!(
            " of {} a {}: {}",
            status.budget.limit().readable(),
            status.budget.period,
            budget::standing(status)
        );
        screen.line(&[(STRONG, &format!("The budget {}", status.name)), (PLAIN, &standing)]);
    }
    screen.gap();
    screen.paragraph(PLAIN, 0, hint);
    screen.show(&ledger.source)
}

fn against_earlier(cost: MicroUsd, earlier: &Spend, days: i32) -> String {
    let before = earlier.total.cost;
    let period = if days == 1 { "the day before".to_owned() } else { format!("the {days} days before") };
    if before.get() == 0 {
        return format!(", and nothing known in {period}");
    }
    if cost.get() / 3 >= before.get() {
        return format!(
            ", {:.0} times the {} of {period}",
            cost.to_dollars() / before.to_dollars(),
            cost_of(&earlier.total)
        );
    }
    let difference = MicroUsd::new(cost.get().abs_diff(before.get())).share_of(before);
    format!(
        ", {difference} {} the {} of {period}",
        if cost < before { "below" } else { "above" },
        cost_of(&earlier.total)
    )
}

/// A column for each day. Where those do not fit, each has several days.
fn chart(screen: &mut Screen, range: &Range, by_day: &Spend) {
    let days: Vec<(Date, u64)> =
        by_day.groups.iter().filter_map(|group| Some((group.key()?.parse().ok()?, group.sums.cost.get()))).collect();
    let (Some(&(earliest, _)), Some(&(latest, _))) = (days.first(), days.last()) else { return };
    let first = range.first.unwrap_or(earliest);
    let last = range.last.unwrap_or(latest);
    let count = (last - first).get_days().max(0) as usize + 1;
    let room = screen.width - SCALE - 1;
    let days_a_column = count.div_ceil(room);
    let mut costs = vec![0_u64; count.div_ceil(days_a_column)];
    for (day, cost) in days {
        if let Some(sum) = costs.get_mut((day - first).get_days() as usize / days_a_column) {
            *sum = sum.saturating_add(cost);
        }
    }

    let cells = (room / costs.len()).clamp(1, 4);
    let top = costs.iter().copied().max().unwrap_or(0);
    for row in 0..CHART_LINES {
        let mut line = String::new();
        for block in columns(&costs, top, CHART_LINES, row) {
            line.extend(std::iter::repeat_n(block, (cells - 1).max(1)));
            line.extend((cells > 1).then_some(' '));
        }
        let scale = if row == 0 { MicroUsd::new(top).readable() } else { String::new() };
        screen.line(&[(FAINT, &format!("{scale:>0$} ", SCALE - 1)), (ACCENT, line.trim_end())]);
    }
    let mut left = first.strftime("%-d %b").to_string();
    if days_a_column > 1 {
        left += &format!(", {days_a_column} days a bar");
    }
    let right = if last > first { last.strftime(" %-d %b").to_string() } else { String::new() };
    let rest = (costs.len() * cells - usize::from(cells > 1)).saturating_sub(left.len());
    screen.line(&[(FAINT, format!("{:SCALE$}{left}{right:>rest$}", "").trim_end())]);
}

fn models_and_repos(screen: &mut Screen, by_model: &Spend, by_repo: &Spend) {
    let cells = |spend: &Spend, place: usize| match spend.groups.get(place) {
        Some(group) => {
            let share = group.sums.cost.share_of(spend.total.cost);
            [group.key().unwrap_or("(none)").to_owned(), cost_of(&group.sums), share]
        }
        None => Default::default(),
    };
    let head = |name| [(name, Holds::Text), ("COST", Holds::Number), ("", Holds::Number)];
    let mut table = Table::new(head("MODEL").into_iter().chain([(" ", Holds::Key)]).chain(head("REPO")));
    for place in 0..by_model.groups.len().max(by_repo.groups.len()).min(TOP) {
        table.row(cells(by_model, place).into_iter().chain([String::new()]).chain(cells(by_repo, place)));
    }
    screen.table(table);
}

fn findings(screen: &mut Screen, savings: &Savings) {
    if savings.findings.is_empty() {
        return;
    }
    let mut table = Table::headless(&[Holds::Text, Holds::Number, Holds::Number]);
    for finding in savings.findings.iter().take(TOP) {
        table.row([finding.kind.title().to_owned(), finding.cost.readable(), finding.cost.share_of(savings.cost)]);
    }
    screen.heading("What could have been saved");
    screen.table(table);
}
