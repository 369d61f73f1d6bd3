//! Telling people in a chat of runs that need attention and of budgets, in the form of Slack's webhooks.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use loupe_runs::{
    record::{Alert, BudgetAction, BudgetStatus, Run},
    value::{MicroUsd, ProjectId},
};
use reqwest::StatusCode;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{
    app::App,
    config::{Alerts, Config},
    webhook::{Receiver, Refused},
};

const POLL: Duration = Duration::from_secs(1);
/// What comes within this after a message is one digest.
const BETWEEN_MESSAGES: Duration = Duration::from_secs(5);
/// The longest pause between tries while the receiver is down.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The lengths of a message, in characters, in the order in which they are tried. Discord takes 2,000.
const LENGTHS: [usize; 2] = [1900, 400];
/// How many alerts a digest names at most.
const MOST_NAMED: usize = 10;

/// Delivers until `stop`. Links begin with `origin` unless the config has a `public_url`.
pub(crate) fn deliver(
    app: Arc<App>,
    alerts: &Alerts,
    origin: &str,
    stop: CancellationToken,
) -> Result<impl Future<Output = ()> + use<>> {
    let (url, config) = (alerts.webhook.0.clone(), app.config());
    let base = config.public_url.as_ref().map_or(origin, |url| url.0.as_str()).trim_end_matches('/').to_owned();
    let only: Option<Vec<_>> =
        alerts.projects.as_ref().map(|handles| handles.iter().filter_map(|it| Some(config.project(it)?.id)).collect());
    let receiver = Receiver::at(&url)?;
    Ok(async move {
        let mut failures = 0;
        while !stop.is_cancelled() {
            let pass = app.runs.deliver_alerts(url.as_str(), async |mut alerts| {
                alerts.retain(|alert| only.as_ref().is_none_or(|only| only.contains(&alert.project())));
                if alerts.is_empty() {
                    return Ok(());
                }
                post(&receiver, &Message { config: &app.config(), base: &base }, &alerts).await
            });
            let pass = pass.await.inspect_err(|cause| tracing::warn!(%cause, "alerts cannot be read"));
            let pause;
            (failures, pause) = match pass {
                Ok(pass) if pass.failed == 0 => (0, if pass.delivered > 0 { BETWEEN_MESSAGES } else { POLL }),
                _ => (failures + 1, (POLL * (1 + failures / 2)).min(LONGEST_PAUSE)),
            };
            stop.run_until_cancelled(receiver.rest(pause)).await;
        }
    })
}

/// Sends a shorter message where the webhook refuses the first for what it holds.
async fn post(receiver: &Receiver, message: &Message<'_>, alerts: &[Alert]) -> Result<()> {
    let [usual, short] = LENGTHS;
    let posted = receiver.post(json!({ "text": message.of(alerts, usual) })).await;
    match posted.as_ref().err().and_then(|cause| cause.downcast_ref()) {
        Some(Refused(StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY)) => {
            receiver.post(json!({ "text": message.of(alerts, short) })).await
        }
        _ => posted,
    }
}

struct Message<'a> {
    config: &'a Config,
    base: &'a str,
}

impl Message<'_> {
    /// A digest that names as many of the alerts as fit in `length` characters, and counts the others.
    fn of(&self, alerts: &[Alert], length: usize) -> String {
        for named in (0..=MOST_NAMED).rev() {
            let text = self.digest(alerts, named);
            if text.chars().count() <= length {
                return text;
            }
        }
        format!("{} alerts wait for you. <{}/projects|Open>", alerts.len(), self.base)
    }

    fn digest(&self, alerts: &[Alert], named: usize) -> String {
        let (mut budgets, mut runs) = (Vec::new(), Vec::new());
        for alert in alerts {
            match alert {
                Alert::Run(run) => runs.push(run),
                // That it is exceeded says more.
                Alert::BudgetWarning(project, status)
                    if alerts.contains(&Alert::BudgetExceeded(*project, status.clone())) => {}
                Alert::BudgetWarning(project, status) | Alert::BudgetExceeded(project, status) => {
                    budgets.push((*project, status));
                }
                _ => {}
            }
        }
        let mut lines: Vec<_> =
            budgets.iter().take(named).map(|&(project, status)| self.budget(project, status)).collect();
        lines.extend(self.count_by_project(budgets.iter().skip(named).map(|&(project, _)| project), named, "budgets"));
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

    fn budget(&self, project: ProjectId, status: &BudgetStatus) -> String {
        let BudgetStatus { name, budget, spent, .. } = status;
        let standing = match budget.action {
            _ if !status.is_exceeded() => "has reached 80%",
            BudgetAction::Block => "is exceeded, and stops runs",
            _ => "is exceeded",
        };
        let (spent, limit, page) = (dollars(*spent), dollars(budget.limit()), self.link(project, "budgets"));
        let (project, name) = (self.project(project), plain(name));
        format!("{project}: the budget “{name}” {standing}: {spent} of {limit} a {}. {page}", budget.period)
    }

    fn project(&self, id: ProjectId) -> String {
        self.config.project(&id.to_string()).map_or(id.to_string(), |project| plain(&project.name))
    }

    fn link(&self, project: ProjectId, page: &str) -> String {
        format!("<{}/projects/{project}/{page}|Open>", self.base)
    }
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
