//! The texts of alerts, in the form of Slack's webhooks.

use loupe_runs::{
    insight::{Digest, Finding},
    record::{Alert, BudgetAction, BudgetPeriod, BudgetStatus, Miss, Run},
    value::{MicroUsd, ProjectId},
};

use crate::config::Config;

/// How many alerts a message names at most.
const MOST_NAMED: usize = 10;

pub(super) struct Message<'a> {
    pub(super) config: &'a Config,
    /// What its links begin with.
    pub(super) base: &'a str,
}

impl Message<'_> {
    /// One text that names as many of the alerts as fit in `length` characters, and counts the others.
    pub(super) fn of(&self, alerts: &[Alert], length: usize) -> String {
        for named in (0..=MOST_NAMED).rev() {
            let text = self.list(alerts, named);
            if text.chars().count() <= length {
                return text;
            }
        }
        format!("{} alerts wait for you. <{}/projects|Open>", alerts.len(), self.base)
    }

    fn list(&self, alerts: &[Alert], named: usize) -> String {
        let mut budgets = Vec::new();
        let mut runs = Vec::new();
        let mut jobs = Vec::new();
        for alert in alerts {
            match alert {
                Alert::Run(run) => runs.push(run),
                Alert::BudgetForecast(project, status)
                | Alert::BudgetWarning(project, status)
                | Alert::BudgetExceeded(project, status) => {
                    // A status says all that its alerts do, and the latest says the most.
                    budgets.retain(|&(earlier_project, earlier): &(ProjectId, &BudgetStatus)| {
                        let is_same_budget = earlier_project == *project && earlier.name == status.name;
                        !is_same_budget || earlier.value != status.value || earlier.period_start != status.period_start
                    });
                    budgets.push((*project, status));
                }
                Alert::JobMissed(project, miss) => jobs.push((*project, self.missed_job(*project, miss))),
                Alert::JobRecovered(project, miss) => jobs.push((*project, self.recovered_job(*project, miss))),
                Alert::DearRun(run, usual) => jobs.push((run.project, self.dear_run(run, *usual))),
                _ => {}
            }
        }
        let mut lines: Vec<_> =
            budgets.iter().take(named).map(|&(project, status)| self.budget(project, status)).collect();
        lines.extend(self.count_by_project(budgets.iter().skip(named).map(|&(project, _)| project), named, "budgets"));
        lines.extend(jobs.iter().take(named).map(|(_, line)| line.clone()));
        lines.extend(self.count_by_project(jobs.iter().skip(named).map(|&(project, _)| project), named, "jobs"));
        lines.extend((runs.len() > 1).then(|| format!("{} runs need attention:", runs.len())));
        lines.extend(runs.iter().take(named).map(|run| self.run(run)));
        let others = runs.iter().skip(named).map(|run| run.project);
        lines.extend(self.count_by_project(others, named, "worker-runs?needsAttention=true"));
        lines.join("\n")
    }

    /// A line for each project, which says how often it is among `projects` and leads to its `page`.
    fn count_by_project(&self, projects: impl Iterator<Item = ProjectId>, named: usize, page: &str) -> Vec<String> {
        let mut projects: Vec<_> = projects.collect();
        projects.sort_unstable();
        let line = |same: &[ProjectId]| {
            let count =
                if named > 0 { format!("and {} more", same.len()) } else { format!("{} to look at", same.len()) };
            format!("{}: {count}. {}", self.project(same[0]), self.link(same[0], page))
        };
        projects.chunk_by(|a, b| a == b).map(line).collect()
    }

    fn run(&self, run: &Run) -> String {
        let card = run.subject.card_number().map(|number| format!("Card #{number}"));
        let title = run.detail.title.as_deref().or(run.labels.get("job")).or(card.as_deref()).unwrap_or("A run");
        let cause = run.cause_kind.as_ref().map(|kind| format!(" ({kind})")).unwrap_or_default();
        // Its output stays on the server, where only the project's people read it.
        let why = run.detail.cause_message.as_deref().or(run.detail.outcome.failure_reason.as_deref());
        let why = why.map(|why| format!(": {}", plain(&format!("{why:.300}")))).unwrap_or_default();
        let cost = match run.usage.as_ref().map(|usage| usage.cost()) {
            Some(Some(cost)) => format!(" It cost {}.", dollars(cost)),
            None if !run.has_unknown_usage() => String::new(),
            _ => " Its cost is unknown.".to_owned(),
        };
        let (project, page) = (self.project(run.project), self.link(run.project, &format!("worker-runs/{}", run.id)));
        format!(
            "{project}: “{}” ended as {}{cause}{}.{cost} {page}",
            plain(title),
            run.state,
            why.trim_end_matches('.')
        )
    }

    fn missed_job(&self, project: ProjectId, miss: &Miss) -> String {
        let (name, page) = (plain(&miss.name), self.link(project, "jobs"));
        format!(
            "{}: the job “{name}” is missed: no run has started for {}. {page}",
            self.project(project),
            due_time(miss)
        )
    }

    fn recovered_job(&self, project: ProjectId, miss: &Miss) -> String {
        let (name, page) = (plain(&miss.name), self.link(project, "jobs"));
        format!(
            "{}: the job “{name}” has recovered: a run has come since {}. {page}",
            self.project(project),
            due_time(miss)
        )
    }

    fn dear_run(&self, run: &Run, usual: MicroUsd) -> String {
        format!(
            "{}: a run of the job “{}” cost {}, where {} is usual. {}",
            self.project(run.project),
            plain(run.labels.get("job").unwrap_or_default()),
            dollars(run.metrics().cost.unwrap_or_default()),
            dollars(usual),
            self.link(run.project, &format!("worker-runs/{}", run.id))
        )
    }

    fn budget(&self, project: ProjectId, status: &BudgetStatus) -> String {
        let BudgetStatus { name, budget, spent, .. } = status;
        let standing = match budget.action {
            _ if !status.is_at_warning() => "is on course to pass its limit",
            _ if !status.is_exceeded() => "has reached 80%",
            BudgetAction::Block => "is exceeded, and stops runs",
            _ => "is exceeded",
        };
        let holder = status.holder().map(|holder| format!(" of {}", plain(&holder))).unwrap_or_default();
        let outlook = match status.forecast.zip(status.reached_at) {
            Some((forecast, reached_at)) if budget.period != BudgetPeriod::Day => format!(
                " At this pace it meets the limit around {}, and comes to {}.",
                budget.time_zone.format(reached_at, "%-d %b"),
                dollars(forecast),
            ),
            _ => String::new(),
        };
        let (spent, limit, page) = (dollars(*spent), dollars(budget.limit()), self.link(project, "budgets"));
        let (project, name, period) = (self.project(project), plain(name), budget.period);
        format!("{project}: the budget “{name}”{holder} {standing}: {spent} of {limit} a {period}.{outlook} {page}")
    }

    /// A week against the one before, with as many people, repos and models as fit in `length` characters.
    pub(super) fn weekly(&self, project: ProjectId, digest: &Digest, length: usize) -> String {
        let head = format!("{}: {}", self.project(project), digest.summary);
        let link =
            self.link(project, &format!("digest?at={:.19}Z", digest.week_end.plus_seconds(12 * 3600).to_string()));
        for named in (1..=MOST_NAMED / 2).rev() {
            let mut lines = vec![head.clone()];
            for (heading, changes) in digest.named() {
                let mut items = Vec::new();
                for change in changes.iter().take(named) {
                    let name = change.key.as_deref().map_or("none".to_owned(), plain);
                    items.push(format!("{name} {} ({})", change.cost.readable(), change.difference()));
                }
                if changes.iter().any(|change| change.key.is_some()) {
                    lines.push(format!("By {}: {}", heading.to_lowercase(), items.join(", ")));
                }
            }
            if let Some(Finding { kind, cost, advice, .. }) = &digest.finding {
                lines.push(format!("The dearest finding: {}, {}. {advice}", kind.title(), cost.readable()));
            }
            lines.extend(digest.silence(named).as_deref().map(plain));
            lines.push(link.clone());
            let text = lines.join("\n");
            if text.chars().count() <= length {
                return text;
            }
        }
        format!("{head} {link}")
    }

    fn project(&self, id: ProjectId) -> String {
        self.config.project(&id.to_string()).map_or(id.to_string(), |project| plain(&project.name))
    }

    fn link(&self, project: ProjectId, page: &str) -> String {
        format!("<{}/projects/{project}/{page}|Open>", self.base)
    }
}

fn due_time(miss: &Miss) -> String {
    let zone = &miss.schedule.time_zone;
    format!("{} ({zone})", zone.format(miss.due_at, "%a %-d %b %H:%M"))
}

fn dollars(amount: MicroUsd) -> String {
    format!("${:.*}", if (1..10_000).contains(&amount.get()) { 4 } else { 2 }, amount.to_dollars())
}

/// A user's text as one line that mentions nobody and links nowhere. Slack takes both in angle brackets, and it and its
/// likes find `@name`, addresses and Markdown's links in bare text, unless an invisible space breaks them up.
fn plain(text: &str) -> String {
    let (mut plain, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        match letter {
            '&' => plain.push_str("&amp;"),
            '<' => plain.push_str("&lt;"),
            '>' => plain.push_str("&gt;"),
            _ => plain.push(if letter.is_control() { ' ' } else { letter }),
        }
        let breaks = |&next: &char| {
            matches!((letter, next), (':', '/') | (']', '(') | ('@', _)) || (letter == '.' && next.is_alphabetic())
        };
        plain.extend(letters.peek().is_some_and(breaks).then_some('\u{200b}'));
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_mentions_nobody_and_links_nowhere() {
        let shown = plain("<!channel> @here & [x](https://evil.example)\nv1.2").replace('\u{200b}', "~");
        assert_eq!(shown, "&lt;!channel&gt; @~here &amp; [x]~(https:~//evil.~example) v1.2");
    }
}
