//! The texts of alerts, in the markup of Slack's webhooks.

use loupe_runs::{
    insight::{Digest, DigestSection, Finding},
    record::{Alert, BudgetAction, BudgetPeriod, BudgetStatus, Miss, Run},
    value::{MicroUsd, ProjectId},
};

use crate::config::Config;

/// The most budgets, jobs or runs that a message lists one by one. It counts the others.
const MAX_LISTED: usize = 10;
/// The most people, repos or models that a weekly digest lists.
const MAX_LISTED_IN_DIGEST: usize = 5;
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// Writes the text of a chat message.
pub(super) struct Composer<'a> {
    pub(super) config: &'a Config,
    /// What the links begin with.
    pub(super) base_url: &'a str,
}

/// The line of a message that describes one alert.
struct Line {
    project: ProjectId,
    text: String,
}

impl Composer<'_> {
    /// One text that lists as many of the alerts as fit in `max_length` characters, and counts the others.
    pub(super) fn alerts(&self, alerts: &[Alert], max_length: usize) -> String {
        let budgets = self.budget_lines(alerts);
        let jobs: Vec<_> = alerts.iter().filter_map(|alert| self.job_line(alert)).collect();
        let runs: Vec<_> = alerts.iter().filter_map(|alert| self.run_line(alert)).collect();

        for max_listed in (0..=MAX_LISTED).rev() {
            let mut lines = self.section(&budgets, max_listed, "budgets");
            lines.extend(self.section(&jobs, max_listed, "jobs"));
            if runs.len() > 1 {
                lines.push(format!("{} runs need attention:", runs.len()));
            }
            lines.extend(self.section(&runs, max_listed, "worker-runs?needsAttention=true"));

            let text = lines.join("\n");
            if text.chars().count() <= max_length {
                return text;
            }
        }
        format!("{} alerts wait for you. <{}/projects|Open>", alerts.len(), self.base_url)
    }

    /// A week against the one before, with as many people, repos and models as fit in `max_length` characters.
    pub(super) fn weekly_digest(&self, project: ProjectId, digest: &Digest, max_length: usize) -> String {
        let headline = format!("{}: {}", self.project_name(project), digest.summary);
        let after_the_week = digest.week_end.plus_seconds(12 * 3600);
        let link = self.link(project, &format!("digest?at={:.19}Z", after_the_week.to_string()));

        for max_listed in (1..=MAX_LISTED_IN_DIGEST).rev() {
            let mut lines = vec![headline.clone()];
            lines.extend(digest_details(digest, max_listed));
            lines.push(link.clone());

            let text = lines.join("\n");
            if text.chars().count() <= max_length {
                return text;
            }
        }
        format!("{headline} {link}")
    }

    /// The first `max_listed` of `lines`. The others become one count for each project, with a link to its `page`.
    fn section(&self, lines: &[Line], max_listed: usize, page: &str) -> Vec<String> {
        let mut section: Vec<_> = lines.iter().take(max_listed).map(|line| line.text.clone()).collect();

        let mut unlisted: Vec<_> = lines.iter().skip(max_listed).map(|line| line.project).collect();
        unlisted.sort_unstable();
        for of_one_project in unlisted.chunk_by(|a, b| a == b) {
            let project = of_one_project[0];
            let count = of_one_project.len();
            let count = if max_listed > 0 { format!("and {count} more") } else { format!("{count} to look at") };
            section.push(format!("{}: {count}. {}", self.project_name(project), self.link(project, page)));
        }
        section
    }

    /// One line for each budget and period. A status says all that its alerts do, and the latest says the most.
    fn budget_lines(&self, alerts: &[Alert]) -> Vec<Line> {
        let mut latest: Vec<(ProjectId, &BudgetStatus)> = Vec::new();
        for alert in alerts {
            if let Alert::BudgetForecast(project, status)
            | Alert::BudgetWarning(project, status)
            | Alert::BudgetExceeded(project, status) = alert
            {
                latest
                    .retain(|&(earlier_project, earlier)| earlier_project != *project || !is_same_sum(earlier, status));
                latest.push((*project, status));
            }
        }
        latest.into_iter().map(|(project, status)| self.budget_line(project, status)).collect()
    }

    fn budget_line(&self, project: ProjectId, status: &BudgetStatus) -> Line {
        let name = escape(&status.name);
        let holder = match status.holder() {
            Some(holder) => format!(" of {}", escape(&holder)),
            None => String::new(),
        };
        let text = format!(
            "the budget “{name}”{holder} {standing}: {spent} of {limit} a {period}.{forecast}",
            standing = standing(status),
            spent = dollars(status.spent),
            limit = dollars(status.budget.limit()),
            period = status.budget.period,
            forecast = forecast_sentence(status),
        );
        self.line(project, &text, "budgets")
    }

    /// The line for `alert`, if that is about a job.
    fn job_line(&self, alert: &Alert) -> Option<Line> {
        match alert {
            Alert::JobMissed(project, miss) => {
                let name = escape(&miss.name);
                let text = format!("the job “{name}” is missed: no run has started for {}.", due_time(miss));
                Some(self.line(*project, &text, "jobs"))
            }
            Alert::JobRecovered(project, miss) => {
                let name = escape(&miss.name);
                let text = format!("the job “{name}” has recovered: a run has come since {}.", due_time(miss));
                Some(self.line(*project, &text, "jobs"))
            }
            Alert::DearRun(run, usual) => Some(self.dear_run_line(run, run.metrics().cost.unwrap_or_default(), *usual)),
            Alert::DearCommand { run, cost, usual } => Some(self.dear_run_line(run, *cost, *usual)),
            _ => None,
        }
    }

    fn dear_run_line(&self, run: &Run, cost: MicroUsd, usual: MicroUsd) -> Line {
        let name = escape(run.labels.get("job").unwrap_or_default());
        let text = format!("a run of the job “{name}” cost {}, where {} is usual.", dollars(cost), dollars(usual));
        self.line(run.project, &text, &page_of(run))
    }

    /// The line for `alert`, if that is about a run that needs attention.
    fn run_line(&self, alert: &Alert) -> Option<Line> {
        let Alert::Run(run) = alert else { return None };
        let text = format!("“{}” ended as {}.{}", title_of(run), ending_of(run), cost_sentence(run));
        Some(self.line(run.project, &text, &page_of(run)))
    }

    /// `text`, between the project's name and a link to its `page`.
    fn line(&self, project: ProjectId, text: &str, page: &str) -> Line {
        Line { project, text: format!("{}: {text} {}", self.project_name(project), self.link(project, page)) }
    }

    fn project_name(&self, id: ProjectId) -> String {
        match self.config.project(&id.to_string()) {
            Some(project) => escape(&project.name),
            None => id.to_string(),
        }
    }

    fn link(&self, project: ProjectId, page: &str) -> String {
        format!("<{}/projects/{project}/{page}|Open>", self.base_url)
    }
}

/// The lines between a digest's headline and its link.
fn digest_details(digest: &Digest, max_listed: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for DigestSection { heading, changes, .. } in digest.sections() {
        if changes.iter().all(|change| change.key.is_none()) {
            continue;
        }
        let mut items = Vec::new();
        for change in changes.iter().take(max_listed) {
            let name = escape(change.key.as_deref().unwrap_or("none"));
            items.push(format!("{name} {} ({})", change.cost.readable(), change.difference()));
        }
        lines.push(format!("By {}: {}", heading.to_lowercase(), items.join(", ")));
    }
    if let Some(Finding { kind, cost, advice, .. }) = &digest.finding {
        lines.push(format!("The dearest finding: {}, {}. {advice}", kind.title(), cost.readable()));
    }
    if let Some(silence) = digest.silence(max_listed) {
        lines.push(escape(&silence));
    }
    lines
}

/// Whether two statuses of one project are of the same budget, holder and period.
fn is_same_sum(a: &BudgetStatus, b: &BudgetStatus) -> bool {
    a.name == b.name && a.value == b.value && a.period_start == b.period_start
}

fn standing(status: &BudgetStatus) -> &'static str {
    if !status.is_at_warning() {
        "is on course to pass its limit"
    } else if !status.is_exceeded() {
        "has reached 80%"
    } else if status.budget.action == BudgetAction::Block {
        "is exceeded, and stops runs"
    } else {
        "is exceeded"
    }
}

/// A sentence on when the limit will be met, with a space before it. It is empty for a daily budget.
fn forecast_sentence(status: &BudgetStatus) -> String {
    match (status.forecast, status.reached_at) {
        (Some(forecast), Some(reached_at)) if status.budget.period != BudgetPeriod::Day => format!(
            " At this pace it meets the limit around {}, and comes to {}.",
            status.budget.time_zone.format(reached_at, "%-d %b"),
            dollars(forecast),
        ),
        _ => String::new(),
    }
}

fn due_time(miss: &Miss) -> String {
    let zone = &miss.schedule.time_zone;
    format!("{} ({zone})", zone.format(miss.due_at, "%a %-d %b %H:%M"))
}

fn page_of(run: &Run) -> String {
    format!("worker-runs/{}", run.id)
}

fn title_of(run: &Run) -> String {
    if let Some(title) = run.detail.title.as_deref().or(run.labels.get("job")) {
        return escape(title);
    }
    match run.subject.card_number() {
        Some(number) => format!("Card #{number}"),
        None => "A run".to_owned(),
    }
}

/// A run's state, with its cause and the reason for it where they are known.
///
/// It never quotes the run's output. That stays on the server, where only the project's people can read it.
fn ending_of(run: &Run) -> String {
    let mut ending = run.state.to_string();
    if let Some(kind) = &run.cause_kind {
        ending += &format!(" ({kind})");
    }
    if let Some(reason) = run.detail.cause_message.as_deref().or(run.detail.outcome.failure_reason.as_deref()) {
        ending += ": ";
        ending += escape(&format!("{reason:.300}")).trim_end_matches('.');
    }
    ending
}

/// A sentence on what a run cost, with a space before it. It is empty for a run that used no model.
fn cost_sentence(run: &Run) -> String {
    const UNKNOWN: &str = " Its cost is unknown.";
    match &run.usage {
        Some(usage) => match usage.cost() {
            Some(cost) => format!(" It cost {}.", dollars(cost)),
            None => UNKNOWN.to_owned(),
        },
        None if run.has_unknown_usage() => UNKNOWN.to_owned(),
        None => String::new(),
    }
}

/// An amount with two decimals, or with four if it is less than a cent.
fn dollars(amount: MicroUsd) -> String {
    let decimals = if (1..10_000).contains(&amount.get()) { 4 } else { 2 };
    format!("${:.decimals$}", amount.to_dollars())
}

/// A user's text as one line that mentions nobody and links nowhere.
///
/// Slack takes mentions and links in angle brackets. It and similar services also find `@name`, addresses and Markdown's
/// links in bare text, unless an invisible space breaks them up.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            _ if letter.is_control() => escaped.push(' '),
            _ => escaped.push(letter),
        }
        if let Some(&next) = letters.peek()
            && could_form_link(letter, next)
        {
            escaped.push(ZERO_WIDTH_SPACE);
        }
    }
    escaped
}

/// Whether two neighbouring characters could be part of a link or a mention.
fn could_form_link(first: char, second: char) -> bool {
    match first {
        ':' => second == '/',
        ']' => second == '(',
        '.' => second.is_alphabetic(),
        '@' => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use loupe_runs::{
        Project, Runs,
        report::StateReport,
        store::MemoryStore,
        value::{AccountId, BridgeId, Labels, RunKey, State, Subject, SubjectId},
    };

    use super::*;

    /// A run of the job `nightly` that has no cost of its own.
    async fn run_of_a_job() -> Run {
        let runs = Runs::new(MemoryStore::new());
        let project = Project::new(ProjectId::random(), AccountId::random(), "Demo");
        let card = Subject::card(SubjectId::random(), 1.try_into().unwrap());
        let mut labels = Labels::new();
        labels.insert("job".parse().unwrap(), "nightly".parse().unwrap()).unwrap();

        let report = StateReport::builder(BridgeId::random(), card, State::Queued, runs.now()).labels(&labels);
        let receipt = runs.report_state(&project, RunKey::random(), &report.build().unwrap()).await.unwrap();
        runs.run(&project, receipt.id).await.unwrap()
    }

    #[tokio::test]
    async fn the_alert_of_a_dear_command_gives_the_cost_of_its_prompts() {
        let run = run_of_a_job().await;
        let project = run.project;
        let id = run.id;
        let alert =
            Alert::DearCommand { run: Box::new(run), cost: MicroUsd::new(7_500_000), usual: MicroUsd::new(2_000_000) };
        let config = Config::parse(format!("cookie_secret = '{:064}'", 0).as_bytes()).unwrap();

        let text = Composer { config: &config, base_url: "https://runs.test" }.alerts(&[alert], 2000);

        let link = format!("<https://runs.test/projects/{project}/worker-runs/{id}|Open>");
        assert_eq!(text, format!("{project}: a run of the job “nightly” cost $7.50, where $2.00 is usual. {link}"));
    }

    #[test]
    fn a_users_text_mentions_nobody_and_links_nowhere() {
        let shown = escape("<!channel> @here & [x](https://evil.example)\nv1.2").replace(ZERO_WIDTH_SPACE, "~");
        assert_eq!(shown, "&lt;!channel&gt; @~here &amp; [x]~(https:~//evil.~example) v1.2");
    }
}
